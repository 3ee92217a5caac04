//! Time against the size of the SQL, up to where the guard refuses it as too large.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use sqlward::grant::Grant;
use sqlward::refusal::Code;

use super::Costs;
use super::support::microseconds;

/// The quickest counts, since other work on the machine disturbs it least.
const CALLS: usize = 3;
/// Of the largest accepted number of terms.
const FRACTIONS: [usize; 3] = [16, 4, 1];

/// Gives SQL with so many terms.
type Shape = fn(usize) -> String;

const SHAPES: [(&str, Shape); 8] = [
    ("IN list", |count| format!("SELECT id FROM sales WHERE id IN ({})", terms(count, ", ", |n| format!("1{n:05}")))),
    ("OR chain", |count| {
        format!("SELECT id FROM sales WHERE {}", terms(count, " OR ", |n| format!("(id = {n} AND channel LIKE 'w%')")))
    }),
    ("AND chain", |count| {
        let conditions = terms(count, " AND ", |n| format!("s.id <> {n}"));
        format!(
            "SELECT s.id FROM sales s JOIN customers c ON c.id = s.customer_id WHERE c.email LIKE 'a%' AND {conditions}"
        )
    }),
    ("UNION", |count| terms(count, " UNION ", |n| format!("SELECT id, amount FROM sales WHERE id = {n}"))),
    ("select list", |count| format!("SELECT {} FROM sales", terms(count, ", ", |n| format!("amount + {n} AS c{n}")))),
    ("subqueries", |count| {
        let sums = terms(count, ", ", |n| format!("(SELECT sum(amount) FROM sales WHERE customer_id = c.id + {n})"));
        format!("SELECT {sums} FROM customers c")
    }),
    ("CTE chain", |count| {
        let links = terms(count, ", ", |n| format!("c{n} AS (SELECT * FROM c{})", n - 1));
        format!("WITH c0 AS (SELECT id, amount FROM sales), {links} SELECT sum(amount) FROM c{count}")
    }),
    ("joins", |count| {
        let joins = terms(count, " ", |n| format!("JOIN sales s{n} ON s{n}.id = s{}.quantity", n - 1));
        format!("SELECT sum(s0.amount) FROM sales s0 {joins} WHERE s0.channel LIKE 'w%'")
    }),
];

fn terms(count: usize, separator: &str, term: impl Fn(usize) -> String) -> String {
    (1..=count).map(term).collect::<Vec<_>>().join(separator)
}

pub fn measure(grants: &[(&str, Arc<Grant>)]) -> Result<()> {
    println!(
        "\nµs for each KiB of SQL, with the warnings, at fractions of the largest size. Growth is 1 where time is linear.\n"
    );
    println!(
        "| engine | shape | policy | most terms | KiB | ms | guard alone, ms | at 1/16 | at 1/4 | in full | growth |"
    );
    println!("|---|---|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    for (policy, grant) in grants {
        for (name, shape) in SHAPES {
            let figures = figures(shape, grant).context(name)?;
            println!("| {} | {name} | {policy} | {figures} |", grant.dialect());
        }
    }
    Ok(())
}

fn figures(shape: Shape, grant: &Grant) -> Result<String> {
    let most = most_terms(shape, grant)?;
    let [small, middle, full] = FRACTIONS.map(|fraction| {
        let sql = shape(most.div_ceil(fraction));
        Costs::of(&sql, grant, CALLS).map(|costs| (sql.len() as f64 / 1024.0, costs))
    });
    let sizes = [small?, middle?, full?];
    let [small, middle, full] = sizes.each_ref().map(|(size, costs)| microseconds(costs.warned.percentile(0)) / size);
    let (size, costs) = &sizes[2];
    let [warned, alone] = [&costs.warned, &costs.alone].map(|times| microseconds(times.percentile(0)) / 1e3);
    let growth = full / small.min(middle);
    Ok(format!("{most} | {size:.0} | {warned:.1} | {alone:.1} | {small:.0} | {middle:.0} | {full:.0} | {growth:.1}"))
}

/// To within a few percent.
fn most_terms(shape: Shape, grant: &Grant) -> Result<usize> {
    let (mut accepted, mut refused) = (1, 1 << 16);
    while refused - accepted > 1 + accepted / 20 {
        let count = usize::isqrt(accepted * refused).max(accepted + 1);
        match Costs::of(&shape(count), grant, 1) {
            Ok(_) => accepted = count,
            Err(refusal) => {
                ensure!(refusal.code == Code::TooLarge, "{count} terms: {refusal}");
                refused = count;
            }
        }
    }
    Ok(accepted)
}
