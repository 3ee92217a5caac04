//! What is printed for PostgreSQL, read by PostgreSQL's own parser: one SELECT, on granted tables only.
//!
//! The input is SQL or, after a first byte that is not ASCII, the generator's choices.

use std::sync::LazyLock;

use serde_json::Value;
use sqlward::generate::Generator;
use sqlward::grant::Grant;
use sqlward::guard::{self, ApprovedQuery};

use crate::shop::shop;
use crate::support::{Dialect, PAGE};

static GENERATOR: LazyLock<Generator> = LazyLock::new(|| Generator::new(&shop(Dialect::Postgres).open));

pub fn check(bytes: &[u8]) {
    let sql = match bytes {
        [128..=255, choices @ ..] => GENERATOR.query(choices),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    let grant = &shop(Dialect::Postgres).governed;
    let Ok(query) = guard::approve(&sql, grant, PAGE) else { return };
    let printed = query.sql();
    let parsed = match pg_query::parse(printed, 0) {
        Ok(parsed) => parsed,
        Err(pg_query::Error::Parse(error)) => {
            // The guard leaves some mistakes for the engine to name, but must add none.
            let is_the_callers = pg_query::parse(&sql, 0).is_err();
            return assert!(is_the_callers, "{error}\n{printed}");
        }
        // The tree is deeper than pg_query can decode.
        Err(_) => return,
    };
    assert_eq!(parsed.statement_types(), ["SelectStmt"], "{printed}");
    assert_reads_granted_tables(&serde_json::to_value(&parsed.protobuf).unwrap(), &query, grant);
}

/// Walks the tree as JSON, since pg_query's own list of tables leaves out some places.
fn assert_reads_granted_tables(node: &Value, query: &ApprovedQuery, grant: &Grant) {
    let printed = query.sql();
    match node {
        Value::Array(items) => items.iter().for_each(|item| assert_reads_granted_tables(item, query, grant)),
        Value::Object(fields) => {
            for (name, field) in fields {
                assert!(name == "SelectStmt" || !name.ends_with("Stmt"), "holds a {name}: {printed}");
                assert!(name != "LockingClause" && (name != "into_clause" || field.is_null()), "{name}: {printed}");
                assert_reads_granted_tables(field, query, grant);
            }
            if let Some(table) = fields.get("RangeVar") {
                let [schema, name] = ["schemaname", "relname"].map(|part| table[part].as_str().unwrap());
                assert!(may_read(schema, name, query, grant), "reads {schema}.{name}: {printed}");
            }
        }
        _ => {}
    }
}

fn may_read(schema: &str, name: &str, query: &ApprovedQuery, grant: &Grant) -> bool {
    // Only a CTE goes without a schema, under a name that the printer made up.
    if schema.is_empty() {
        return name.starts_with('_');
    }
    grant.find(Some(schema), name).is_some() && query.may_touch(name)
}
