//! Queries at the guard's limits, analysed on a small stack.

use std::sync::Arc;

use serde_json::json;
use sqlward::analysis::Explanation;
use sqlward::analysis::plan::Outline;
use sqlward::catalog::Catalog;
use sqlward::grant::Grant;
use sqlward::guard::{self, Page};

use super::codes;

fn explain(sql: String) -> serde_json::Value {
    let columns =
        ["id", "parent"].map(|name| json!({"name": name, "type": "integer", "kind": "integer", "nullable": true}));
    let key = json!({"columns": [1], "target": {"schema": "s", "name": "t"}, "target_columns": ["id"]});
    let schema = json!({
        "dialect": "postgres", "version": [18, 0, 0], "database": "d", "search_path": ["s"], "case_sensitive_tables": true,
        "tables": [{"schema": "s", "name": "t", "columns": columns, "primary_key": [0], "foreign_keys": [key]}],
    });
    let grant = Grant::everything(Arc::new(Catalog::new(serde_json::from_value(schema).unwrap())), &[]);
    let work = move || {
        let query = guard::approve(&sql, &grant, Page { offset: 0, rows: 10 }).unwrap();
        let outline = Outline::new(Arc::new(query), Arc::new(grant));
        (json!(Explanation::new(&sql, &outline, None)), outline)
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap().join().unwrap().0
}

fn chain(first: &str, length: usize, link: impl Fn(&str) -> String, last: &str) -> String {
    let links: String = (1..=length).map(|own| format!(", c{own} AS ({})", link(&format!("c{}", own - 1)))).collect();
    format!("WITH c0 AS ({first}){links} SELECT {last} FROM c{length}")
}

#[test]
fn a_chain_of_thousands_of_ctes_is_seen_through() {
    let first = "SELECT a.id AS n FROM t a JOIN t b ON b.parent = a.id";
    let body = explain(chain(first, 3000, |before| format!("SELECT n + n AS n FROM {before}"), "sum(n), max(n) / 7"));
    assert_eq!(codes(&body["findings"]), ["fan_out", "integer_division"]);
    assert_eq!(body["lineage"], json!([["t.id"], ["t.id"]]));
}

#[test]
fn doubling_columns_and_sources_does_not_blow_up() {
    let body = explain(chain("SELECT * FROM t", 12, |before| format!("SELECT *, * FROM {before}"), "*"));
    assert_eq!(body["lineage"].as_array().unwrap().len(), 1 << 13);
    let twice = |before: &str| format!("SELECT a.id + b.id AS id FROM {before} a JOIN {before} b ON a.id = b.id");
    assert_eq!(explain(chain("SELECT id FROM t", 1000, twice, "sum(id)"))["lineage"], json!([["t.id"]]));
}

#[test]
fn a_mistake_made_hundreds_of_times_is_told_twice() {
    let terms: Vec<_> = (0..450).map(|own| format!("id + {own} = NULL")).collect();
    let body = explain(format!("SELECT 1 FROM t WHERE {}", terms.join(" OR ")));
    assert_eq!(body["findings"].as_array().unwrap().len(), 2);
}
