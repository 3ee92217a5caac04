//! SQL below the limit on bytes whose tree, or whose work, is far larger than its tokens suggest.

use crate::support::{Deployment, Dialect, on_engines, shop};

fn assert_too_large(dialect: Dialect, queries: &[String]) {
    let database = shop(dialect);
    let deployment = Deployment::on(&database, "allow = ['*']");
    let mut client = deployment.serve(&[]);
    for sql in queries {
        assert_eq!(client.query(sql).code(), Some("too_large"), "{}…", &sql[..40]);
    }
}

fn a_keyword_that_is_a_name_ends_no_chain(dialect: Dialect) {
    let chain = |link: &str| format!("SELECT 1{}", format!("{}{link}", "+1".repeat(900)).repeat(130));
    let nested = format!("SELECT {}1{}", "CASE end WHEN 1 THEN ".repeat(9_000), " END".repeat(9_000));
    let links = ["+xor", "+t.xor", "::or", "::when", " COLLATE and", "+:union", " BETWEEN 1::and AND 1"];
    let links = links.into_iter().filter(|link| dialect == Dialect::Postgres || !link.contains("::"));
    assert_too_large(dialect, &links.map(chain).chain([nested]).collect::<Vec<_>>());
}
on_engines!(a_keyword_that_is_a_name_ends_no_chain: sqlite, postgres, mysql);

fn an_interval_holds_no_chain_of_or(dialect: Dialect) {
    let database = shop(dialect);
    let sql = format!("SELECT {}1{}", format!("{}INTERVAL 1 OR ", "- ".repeat(900)).repeat(130), " DAY".repeat(130));
    assert_eq!(Deployment::on(&database, "allow = ['*']").serve(&[]).query(&sql).code(), Some("syntax"));
}
on_engines!(an_interval_holds_no_chain_of_or: mysql);

#[test]
fn stars_do_not_multiply_a_long_alias() {
    let sql = format!("SELECT {}* FROM (SELECT 1 AS {})", "*, ".repeat(1_500), "a".repeat(100_000));
    assert_too_large(Dialect::Sqlite, &[sql]);
}

fn a_whole_row_has_a_bounded_width(dialect: Dialect) {
    assert_too_large(dialect, &[format!("SELECT t, * FROM (SELECT {}1) t", "1, ".repeat(30_000))]);
}
on_engines!(a_whole_row_has_a_bounded_width: postgres);

#[test]
fn nested_series_do_not_multiply_the_sql() {
    let nested = (0..7).fold("1".to_owned(), |inner, _| format!("(SELECT 1 FROM generate_series(1, {inner}))"));
    let database = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&database, "allow = ['*']");
    let reply = deployment.serve(&[]).query(&format!("SELECT {}", vec![nested; 900].join(", ")));
    assert_eq!(reply.code(), Some("unsupported"));
}

/// The binder indexes the names of a long join's tables.
fn a_long_join_resolves_names_as_a_short_one(dialect: Dialect) {
    let database = shop(dialect);
    let deployment = Deployment::on(&database, "allow = ['*']");
    let mut client = deployment.serve(&[]);
    let links: String = (1..20).map(|n| format!(" JOIN users U{n} ON U{n}.id = U{}.id", n - 1)).collect();
    let from = format!("users U0{links} JOIN products p ON p.id = U19.id");
    let mut ask = |items: &str, from: &str| client.query(&format!("SELECT {items} FROM {from} ORDER BY 1 LIMIT 1"));

    assert_eq!(*ask("U0.name, U18.country, p.name", &from).rows(), serde_json::json!([["Ada Okafor", "NG", "Kettle"]]));
    assert!(ask("U20.name", &from).is_error);
    assert!(ask("U3.name", &format!("{from} JOIN products U3 ON true")).is_error);
    let aliased = format!("({from}) j");
    match dialect {
        Dialect::Postgres => assert!(ask("U0.name", &aliased).is_error && !ask("j.price", &aliased).is_error),
        _ => assert_eq!(ask("u0.name", &from).rows()[0][0], "Ada Okafor"),
    }
}
on_engines!(a_long_join_resolves_names_as_a_short_one: sqlite, postgres);
