//! What a row filter costs: queries on a filtered table of a million rows, against the same queries with the filter
//! written by hand under a policy that has none. Both go through the real server, in turns.
//!
//!     eval "$(scripts/servers start postgres mysql mariadb)"; cargo bench --bench governed; scripts/servers stop
//!
//! Further arguments pick engines: `cargo bench --bench governed -- sqlite postgres`.

mod support;

use std::time::{Duration, Instant};

use support::{Caller, Database, Deployment, Dialect, Picks, Times, microseconds};

const CUSTOMERS: u32 = 100_000;
const MOST_CALLS: u32 = 300;
const TIME_PER_QUERY: Duration = Duration::from_secs(3);

/// `{filter}` is the filter or nothing, and `{key}` changes with each call. `abs` can fail, so the guard has to
/// keep it away from filtered rows, which is the harder case.
const QUERIES: [(&str, &str); 14] = [
    ("key lookup", "SELECT * FROM orders o WHERE {filter} o.id = {key}"),
    ("key lookup, LIKE", "SELECT * FROM orders o WHERE {filter} o.id = {key} AND o.note LIKE '%e%'"),
    (
        "key join",
        "SELECT c.name, o.id FROM customers c JOIN orders o ON o.customer_id = c.id WHERE {filter} c.id = {key} ORDER BY o.id",
    ),
    (
        "key join, LIKE",
        "SELECT c.name, o.id FROM customers c JOIN orders o ON o.customer_id = c.id
         WHERE {filter} c.id = {key} AND o.note LIKE '%e%' ORDER BY o.id",
    ),
    (
        "join by name, LIKE",
        "SELECT c.name, o.id FROM customers c JOIN orders o ON o.customer_id = c.id
         WHERE {filter} c.name = 'customer {key}' AND o.note LIKE '%e%' ORDER BY o.id",
    ),
    (
        "latest 10",
        "SELECT o.id, upper(o.note) FROM orders o WHERE {filter} o.amount > 0 ORDER BY o.placed DESC LIMIT 10",
    ),
    ("latest 10, LIKE", "SELECT o.id FROM orders o WHERE {filter} o.note LIKE '%e%' ORDER BY o.placed DESC LIMIT 10"),
    (
        "correlated sum",
        "SELECT c.id, (SELECT sum(o.amount) FROM orders o WHERE {filter} o.customer_id = c.id) FROM customers c
         WHERE c.id BETWEEN {key} AND {key} + 9 ORDER BY c.id",
    ),
    (
        "correlated EXISTS",
        "SELECT c.id FROM customers c WHERE c.id BETWEEN {key} AND {key} + 9
         AND EXISTS (SELECT 1 FROM orders o WHERE {filter} o.customer_id = c.id AND o.amount > 500) ORDER BY c.id",
    ),
    (
        "correlated count, LIKE",
        "SELECT c.id, (SELECT count(*) FROM orders o WHERE {filter} o.customer_id = c.id AND o.note LIKE '%e%')
         FROM customers c WHERE c.id BETWEEN {key} AND {key} + 9 ORDER BY c.id",
    ),
    ("key lookup, function", "SELECT * FROM orders o WHERE {filter} o.id = {key} AND abs(o.amount) > 1"),
    (
        "key join, function",
        "SELECT c.name, o.id FROM customers c JOIN orders o ON o.customer_id = c.id
         WHERE {filter} c.id = {key} AND abs(o.amount) > 1 ORDER BY o.id",
    ),
    (
        "latest 10, arithmetic",
        "SELECT o.id FROM orders o WHERE {filter} o.amount * 2 > 1 ORDER BY o.placed DESC LIMIT 10",
    ),
    (
        "latest 10, function",
        "SELECT o.id FROM orders o WHERE {filter} abs(o.amount) > 1 ORDER BY o.placed DESC LIMIT 10",
    ),
];

fn main() {
    let picks = Picks::of_engines_and_sizes();
    println!("| engine | query | by hand, µs | by the policy, µs | ratio |\n|---|---|--:|--:|--:|");
    picks.engines.into_iter().for_each(measure);
}

fn measure(dialect: Dialect) {
    let database = Database::with(dialect, &script(dialect));
    let deployments = ["", "filter = { orders = 'tenant_id = 1' }"].map(|filter| {
        Deployment::on(&database, &format!("allow = ['*']\n{filter}\n[roles.tester.limits]\ntimeout = '80s'"))
    });
    let [mut open, mut governed] = deployments.each_ref().map(Caller::over_pipes);
    for (name, template) in QUERIES {
        let (mut by_hand, mut by_policy, started) = (Times::default(), Times::default(), Instant::now());
        for call in (0..MOST_CALLS).take_while(|&call| call < 3 || started.elapsed() < TIME_PER_QUERY) {
            let sql = template.replace("{key}", &(1 + call * 7919 % CUSTOMERS).to_string());
            let expected = rows(&mut open, &sql.replace("{filter}", "o.tenant_id = 1 AND"), &mut by_hand);
            assert_eq!(rows(&mut governed, &sql.replace("{filter}", ""), &mut by_policy), expected, "{sql}");
        }
        let [by_hand, by_policy] = [by_hand, by_policy].map(|times| microseconds(times.median()));
        println!("| {dialect} | {name} | {by_hand:.0} | {by_policy:.0} | {:.2} |", by_policy / by_hand);
    }
}

fn rows(caller: &mut Caller, sql: &str, times: &mut Times) -> serde_json::Value {
    let (time, reply) = caller.query(sql);
    times.push(time);
    reply.rows().clone()
}

/// Each customer has ten orders, of which a third belong to tenant 1.
fn script(dialect: Dialect) -> String {
    let analyze = if dialect.is_mysql_family() { "ANALYZE TABLE customers, orders" } else { "ANALYZE" };
    format!(
        "CREATE TABLE digits (d integer);
         INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
         CREATE TABLE orders (id integer PRIMARY KEY, tenant_id integer NOT NULL, customer_id integer NOT NULL,
             placed integer NOT NULL, amount integer NOT NULL, note varchar(40));
         INSERT INTO orders SELECT n, n % 3, n % {CUSTOMERS}, n, n % 997, concat('note ', n) FROM (
             SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d + 100000 * f.d AS n
             FROM digits a, digits b, digits c, digits d, digits e, digits f) numbers ORDER BY n;
         CREATE TABLE customers (id integer PRIMARY KEY, name varchar(40));
         INSERT INTO customers SELECT id, concat('customer ', id) FROM orders WHERE id < {CUSTOMERS};
         CREATE INDEX customers_by_name ON customers (name);
         CREATE INDEX orders_by_customer ON orders (customer_id);
         CREATE INDEX orders_by_time ON orders (placed);
         {analyze}"
    )
}
