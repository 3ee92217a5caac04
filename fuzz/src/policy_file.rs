//! Any text as a policy file. No variable is read, and no database opened.

use std::path::Path;
use std::sync::Arc;

use sqlward::guard::Values;
use sqlward::policy::Policy;
use sqlward::policy::authoring::grants::{self, Account};
use sqlward::policy::authoring::{Catalogs, cases, diff, lint};

use crate::shop::shop;
use crate::support::Dialect;

pub fn check(bytes: &[u8]) {
    let (text, file) = (String::from_utf8_lossy(bytes), Path::new("sqlward.toml"));
    let policy = match Policy::parse(&text, file) {
        Ok(policy) => policy,
        Err(error) => {
            let message = error.to_string();
            let is_printable = message.chars().all(|character| character == '\n' || !character.is_control());
            return assert!(message.starts_with("sqlward.toml") && is_printable, "{message:?}");
        }
    };
    let catalog = shop(Dialect::ALL[bytes.len() % Dialect::ALL.len()]).open.catalog();
    let catalogs: Catalogs = policy.databases().map(|name| (name.to_owned(), Arc::clone(catalog))).collect();
    cases::run(&policy, &catalogs, &Values::new());
    lint::lint(&policy, &catalogs, &Values::new());
    grants::scripts(&policy, &catalogs, Account { name: "sqlward", host: "%" }).ok();

    let plain = text.trim_start_matches('\u{feff}').replace('\r', "");
    if plain == text {
        let saved_on_windows = Policy::parse(&format!("\u{feff}{}", plain.replace('\n', "\r\n")), file).unwrap();
        let changes = diff::diff((&policy, &catalogs), (&saved_on_windows, &catalogs));
        assert!(changes.gains.is_empty() && changes.losses.is_empty(), "{changes:?}");
    }
}
