//! What warnings add to a query, beside what the guard takes.
//!
//! `cargo bench --bench analysis`. Each figure is the best of many rounds, which other work disturbs least.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use sqlward::analysis::warnings;
use sqlward::catalog::Catalog;
use sqlward::grant::Grant;
use sqlward::guard::{self, Page};

const SNAPSHOT: &str = include_str!("../policies/shop.snapshot.json");
const JOIN: &str = "SELECT u.name, sum(o.amount) FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.name";

fn main() -> Result<()> {
    let mut snapshot: serde_json::Value = serde_json::from_str(SNAPSHOT)?;
    let schema = serde_json::from_value(snapshot["databases"]["shop"].take())?;
    let grant = Grant::everything(Arc::new(Catalog::new(schema)), &[]);
    let page = Page { offset: 0, rows: 200 };
    for (name, sql, calls) in [
        ("key lookup", "SELECT id, amount, status FROM orders WHERE id = 5".to_owned(), 200),
        ("join and sum", JOIN.to_owned(), 50),
        ("chain of 300 CTEs", chain(300), 1),
        ("chain of 3,000 CTEs", chain(3000), 1),
    ] {
        let query = guard::approve(&sql, &grant, page)?;
        let guarding = best(calls, || drop(black_box(guard::approve(&sql, &grant, page))));
        let warning = best(calls, || drop(black_box(warnings(&sql, &query, &grant))));
        println!("{name:<20} guard {guarding:>10.2?}   warnings {warning:>10.2?}");
    }
    Ok(())
}

fn chain(length: usize) -> String {
    let links: String = (1..=length).map(|own| format!(", c{own} AS (SELECT * FROM c{})", own - 1)).collect();
    format!("WITH c0 AS (SELECT id, amount FROM orders){links} SELECT sum(amount) FROM c{length}")
}

fn best(calls: u32, mut work: impl FnMut()) -> Duration {
    let round = |_| {
        let started = Instant::now();
        (0..calls).for_each(|_| work());
        started.elapsed() / calls
    };
    (0..10).map(round).min().unwrap_or_default()
}
