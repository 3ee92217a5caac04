//! Any text, in each dialect: no panic, no stack overflow, and what is printed is accepted again. The fuzzer's own
//! `-timeout` bounds the time.

use sqlward::grant::Grant;
use sqlward::guard::{self, ApprovedQuery};
use sqlward::refusal::Code;

use crate::shop::{self, shop};
use crate::sqlite_properties::Authorizer;
use crate::support::{Dialect, PAGE};

thread_local! {
    static AUTHORIZER: Authorizer = Authorizer::new(shop::database());
}

pub fn check(bytes: &[u8]) {
    let sql = String::from_utf8_lossy(bytes);
    for dialect in Dialect::ALL {
        let shop = shop(dialect);
        let Ok(open) = guard::approve(&sql, &shop.open, PAGE) else { continue };
        assert_accepted_again(&open, &shop.open);
        let Ok(governed) = guard::approve(&sql, &shop.governed, PAGE) else { continue };
        sqlward::analysis::warnings(&sql, &governed, &shop.governed);
        if dialect == Dialect::Sqlite {
            AUTHORIZER.with(|authorizer| authorizer.assert_granted(&governed, &shop.governed));
        }
    }
}

fn assert_accepted_again(query: &ApprovedQuery, grant: &Grant) {
    let (dialect, printed) = (grant.dialect(), query.sql());
    match guard::approve(printed, grant, PAGE) {
        Ok(again) => assert_eq!(again.labels().len(), query.labels().len(), "{dialect}: {printed}"),
        // Printing makes a query longer, and may nest it deeper.
        Err(refusal) => assert_eq!(refusal.code, Code::TooLarge, "{dialect}: {refusal}\n{printed}"),
    }
}
