//! Read replicas.

use serde_json::json;

use super::servers::Server;
use super::{COUNT, ITEMS, address, assert_answers, assert_unavailable, create_reader, deploy, policy, url_as};
use crate::support::{Database, Deployment, Dialect, eventually, on_engines};

/// With masks, since they need settings or variables on the connection.
#[track_caller]
fn assert_follows(primary: &Database, replica_url: &str) {
    let deployment = Deployment::new(&policy(replica_url, "", "mask = { 'items.name' = 'hash' }"));
    let mut client = deployment.serve(&[]);
    assert_answers(&mut client);
    primary.execute("INSERT INTO items VALUES (4, 'a')");
    let sql = "SELECT count(*), count(DISTINCT name) FROM items";
    eventually("the replica follows", || (client.query(sql).rows() == &json!([[4, 3]])).then_some(()));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_postgres_standby_is_found_and_read() {
    let primary = Server::start("postgres", &[]);
    let database = Database::at(Dialect::Postgres, primary.url("postgres"));
    database.execute(&format!("{ITEMS} CREATE VIEW server AS SELECT pg_is_in_recovery() AS standby"));
    let replica = Server::start("replica", &[("SQLWARD_TEST_POSTGRES", &primary.url("postgres"))]);
    let urls = [primary.url("postgres"), replica.url("replica")];
    let [primary, replica] = urls.each_ref().map(|url| address(url));
    let url = |hosts: &[&str], kind: &str| {
        format!("postgres://postgres@{}/{}?target_session_attrs={kind}", hosts.join(","), database.name)
    };
    for (hosts, kind, is_standby) in [
        (&[primary, replica][..], "standby", true),
        (&[primary, replica], "read-only", true),
        (&[primary, replica], "prefer-standby", true),
        (&[primary], "prefer-standby", false),
        (&[replica, primary], "primary", false),
        (&[replica, primary], "read-write", false),
    ] {
        let deployment = deploy(&url(hosts, kind), "");
        assert_eq!(deployment.serve(&[]).query("SELECT * FROM server").rows(), &json!([[is_standby]]), "{kind}");
    }
    assert_unavailable(&deploy(&url(&[primary], "standby"), "").serve(&[]).query(COUNT), "not a standby");
    assert_follows(&database, &url(&[replica], "any"));
}

/// To a client, a MySQL replica is a server in read-only mode whose rows another session changes.
fn a_server_in_read_only_mode_is_read(dialect: Dialect) {
    let name = dialect.to_string().to_lowercase();
    let server = Server::start(&name, &[]);
    let database = Database::at(dialect, server.url(&name));
    database.execute(ITEMS);
    create_reader(&database, "reader", "secret");
    database.execute("SET GLOBAL read_only = 1");
    assert_follows(&database, &url_as(&database, "reader:secret"));
}
on_engines!(a_server_in_read_only_mode_is_read: mysql, mariadb);
