//! Servers that hang, and connections that die.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use serde_json::json;

use super::forward::Forward;
use super::{
    COUNT, ITEMS, address, assert_answers, assert_unavailable, create_slow_view, deploy, kill_sessions, send_query,
    sessions, start_slow_query,
};
use crate::support::{Client, Database, Dialect, Reply, eventually, on_engines};

/// Opens as many connections as the pool may.
fn ask_many_at_once(client: &mut Client) {
    let requests: Vec<u64> = (0..30).map(|_| send_query(client, COUNT)).collect();
    for request in requests {
        assert_eq!(Reply::of(&client.receive(request)).rows(), &json!([[3]]));
    }
}

#[test]
fn a_silent_listener_is_unavailable_in_time_and_the_step_is_named() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    for (url, step) in [
        (format!("postgres://ann@{address}/shop"), "while waiting for the server's first reply"),
        (format!("postgres://ann@{address}/shop?sslmode=disable"), "while logging in"),
        (format!("mysql://ann@{address}/shop"), "logging in"),
    ] {
        let deployment = deploy(&url, "timeout = '1s'");
        let mut client = deployment.serve(&[]);
        let started = Instant::now();
        assert_unavailable(&client.query("SELECT 1"), step);
        assert!(started.elapsed() < Duration::from_secs(10));
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn the_port_of_another_engine_is_unavailable() {
    let [postgres, mariadb] = [Dialect::Postgres, Dialect::MariaDb].map(crate::support::server_url);
    for url in [mariadb.replace("mysql:", "postgres:") + "/shop", postgres.replace("postgres:", "mysql:") + "/shop"] {
        assert_unavailable(&deploy(&url, "timeout = '1s'").serve(&[]).query("SELECT 1"), "cannot connect");
    }
}

fn the_next_host_is_tried(dialect: Dialect) {
    let database = Database::with(dialect, ITEMS);
    let (silent, closed) = (TcpListener::bind("127.0.0.1:0").unwrap(), Forward::to(address(&database.url())));
    closed.cut();
    let url = database.url().replace('@', &format!("@{},{},", silent.local_addr().unwrap(), closed.address));
    assert_answers(&mut deploy(&format!("{url}?connect_timeout=2"), "").serve(&[]));
}
on_engines!(the_next_host_is_tried: postgres, mysql, mariadb);

fn connections_are_capped_and_replaced_when_killed_idle(dialect: Dialect) {
    let database = Database::with(dialect, ITEMS);
    let deployment = deploy(&database.url(), "max_connections = 3");
    let mut client = deployment.serve(&[]);
    for _ in 0..2 {
        ask_many_at_once(&mut client);
        assert!((1..=3).contains(&sessions(&database, false).len()));
        kill_sessions(&database);
        eventually("the sessions end", || sessions(&database, false).is_empty().then_some(()));
    }
}
on_engines!(connections_are_capped_and_replaced_when_killed_idle: postgres, mysql, mariadb);

fn a_query_whose_connection_is_killed_fails_and_is_not_run_again(dialect: Dialect) {
    let database = Database::with(dialect, ITEMS);
    create_slow_view(&database);
    let deployment = deploy(&database.url(), "");
    let mut client = deployment.serve(&[]);
    assert_answers(&mut client);
    let request = start_slow_query(&mut client, &database);
    std::thread::sleep(Duration::from_millis(1100));
    kill_sessions(&database);
    assert_unavailable(&Reply::of(&client.receive(request)), "was lost");
    assert_answers(&mut client);
}
on_engines!(a_query_whose_connection_is_killed_fails_and_is_not_run_again: postgres, mysql, mariadb);

fn a_port_forward_may_drop_and_return(dialect: Dialect) {
    let database = Database::with(dialect, ITEMS);
    let url = database.url();
    let forward = Forward::to(address(&url));
    let deployment = deploy(&url.replace(address(&url), &forward.address), "timeout = '5s'");
    let mut client = deployment.serve(&[]);
    ask_many_at_once(&mut client);

    forward.cut();
    forward.restore();
    assert_answers(&mut client);

    forward.cut();
    assert_unavailable(&client.query(COUNT), &forward.address);
    forward.restore();
    ask_many_at_once(&mut client);

    forward.silence();
    assert_eq!(client.query(COUNT).code(), Some("timeout"));
    ask_many_at_once(&mut client);
}
on_engines!(a_port_forward_may_drop_and_return: postgres, mysql, mariadb);
