//! Connections as they are in production, through the real binary and against real servers.

mod engines;
mod forward;
mod logins;
mod outages;
mod pooler;
mod replica;
mod servers;
mod tls;

use serde_json::json;

use crate::support::{Client, Database, Deployment, Dialect, MASK_KEY, Reply, eventually};

/// One small table, and a query that counts its rows.
const ITEMS: &str = "CREATE TABLE items (id int, name text); INSERT INTO items VALUES (1, 'a'), (2, 'b'), (3, 'c');";
const COUNT: &str = "SELECT count(*) FROM items";

/// `settings` go into the database's table, and `rules` into the role's. Views that call unlisted functions
/// must be named.
fn policy(url: &str, settings: &str, rules: &str) -> String {
    format!(
        "[audit]\npath = 'audit'\n[limits]\nrequests_per_minute = 100000\ntimeout = '60s'\nmax_concurrent = 50\n\
         [masks]\nkey = '{MASK_KEY}'\n[databases.shop]\nurl = {}\n{settings}\n\
         [roles.tester.databases.shop]\nallow = ['*', 'slow', 'server']\n{rules}\n",
        json!(url)
    )
}

fn deploy(url: &str, settings: &str) -> Deployment {
    Deployment::new(&policy(url, settings, ""))
}

#[track_caller]
fn assert_answers(client: &mut Client) {
    assert_eq!(client.query(COUNT).rows(), &json!([[3]]));
}

#[track_caller]
fn assert_unavailable(reply: &Reply, words: &str) {
    assert!(reply.code() == Some("unavailable") && reply.text.contains(words), "no {words:?} in {}", reply.text);
}

/// `HOST:PORT`
fn address(url: &str) -> &str {
    url.rsplit('@').next().unwrap().split('/').next().unwrap()
}

/// The database's URL, with these credentials in place of the superuser's.
fn url_as(database: &Database, credentials: &str) -> String {
    let scheme = if database.dialect == Dialect::Postgres { "postgres" } else { "mysql" };
    format!("{scheme}://{credentials}@{}/{}", address(&database.url()), database.name)
}

fn create_reader(database: &Database, name: &str, password: &str) {
    let password = database.dialect.string(password);
    database.execute(&match database.dialect {
        Dialect::Postgres => format!("CREATE USER {name} PASSWORD {password}; GRANT SELECT ON items TO {name}"),
        _ => format!("CREATE USER {name} IDENTIFIED BY {password}; GRANT SELECT ON {}.* TO {name}", database.name),
    });
}

/// The ids of the database's other sessions; with `busy`, of those that run the query of [`start_slow_query`].
fn sessions(database: &Database, busy: bool) -> Vec<String> {
    if database.dialect == Dialect::Postgres {
        return database.column(&format!(
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sqlward' {}",
            if busy { "AND state = 'active' AND query LIKE '%424242%'" } else { "" }
        ));
    }
    let is_slow = |statement: Option<String>| statement.is_some_and(|statement| statement.contains("424242"));
    let sessions = database.mysql_sessions().into_iter();
    sessions.filter_map(|(id, statement)| (!busy || is_slow(statement)).then_some(id)).collect()
}

fn kill_sessions(database: &Database) {
    for id in sessions(database, false) {
        database.execute(&match database.dialect {
            Dialect::Postgres => format!("SELECT pg_terminate_backend({id})"),
            _ => format!("KILL {id}"),
        });
    }
}

/// A view that takes a minute to read, and no processor time.
fn create_slow_view(database: &Database) {
    database.execute(match database.dialect {
        Dialect::Postgres => "CREATE VIEW slow AS SELECT id FROM items WHERE pg_sleep(20)::text = ''",
        _ => "CREATE VIEW slow AS SELECT id FROM items WHERE sleep(20) = 0",
    });
}

/// Returns the request's id once the database is at work on it.
fn start_slow_query(client: &mut Client, database: &Database) -> u64 {
    let request = send_query(client, "SELECT sum(id) + 424242, '😀' FROM slow");
    eventually("the query runs", || sessions(database, true).pop());
    request
}

fn send_query(client: &mut Client, sql: &str) -> u64 {
    client.send("tools/call", json!({"name": "run_query", "arguments": {"sql": sql}}))
}

#[track_caller]
fn assert_cancelling_ends_the_work(client: &mut Client, database: &Database) {
    let request = start_slow_query(client, database);
    let started = std::time::Instant::now();
    client.notify("notifications/cancelled", json!({"requestId": request}));
    eventually("the query ends", || sessions(database, true).is_empty().then_some(()));
    assert!(started.elapsed().as_secs() < 30, "the query ran to its end");
    assert_answers(client);
}
