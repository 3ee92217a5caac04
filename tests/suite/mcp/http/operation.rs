//! Running the service: reloads, fairness, probes and stopping.

use serde_json::{Value, json};

use super::{ONE, OWN_TENANT, TWO, edit_policy, team};
use crate::mcp::{ENDLESS, records, wait_for_requests};
use crate::support::{
    Deployment, Dialect, HttpConnection, Service, eventually, message, on_engines, principal, query_message, shop,
};

const PATIENT: &str = "[roles.tester.limits]\ntimeout = '10m'\n";

fn start_endless(service: &Service) -> HttpConnection {
    let mut connection = service.connect();
    connection.send_message(ONE, &[], &query_message(ENDLESS));
    connection
}

#[test]
fn a_changed_policy_takes_effect_and_a_broken_one_does_not() {
    let shop = shop(Dialect::Sqlite);
    let deployment = team(&shop, "");
    let service = Service::start(&deployment, &[]);
    edit_policy(&deployment, "allow", "alow");
    eventually("the mistake is counted", || (service.metric(ONE, "sqlward_policy_stale") == 1.0).then_some(()));
    assert_eq!(service.query(TWO, "SELECT count(*) FROM users").rows(), &json!([[5]]));

    edit_policy(&deployment, &principal("two", "tester", 2), "");
    edit_policy(&deployment, "alow = ['orders', 'users']", "allow = ['orders']");
    eventually("the token is refused", || (service.ping(TWO, &[]).status == 401).then_some(()));
    assert_eq!(service.query(ONE, "SELECT count(*) FROM users").code(), Some("unknown_table"));
    assert!(service.log().contains("alow is not a setting"), "{}", service.log());
    let requests = records(&deployment, "request");
    assert_ne!(requests[0]["policy"], requests[1]["policy"]);

    edit_policy(&deployment, &principal("one", "tester", 1), "");
    eventually("the last token is refused", || (service.ping(ONE, &[]).status == 401).then_some(()));
    assert_eq!(service.ping("", &[]).status, 401);
}

#[test]
fn a_saved_query_is_vetted_before_it_becomes_a_tool() {
    let shop = shop(Dialect::Sqlite);
    let deployment = team(&shop, "# Queries\n");
    let service = Service::start(&deployment, &[]);
    let saved = "[queries.tenants]\ndatabase = 'shop'\nroles = ['tester']\ndescription = 'Mine'\n\
                 sql = 'SELECT DISTINCT tenant FROM orders'";
    edit_policy(&deployment, "# Queries", saved);
    eventually("the policy is refused", || service.log().contains("last good policy").then_some(()));
    edit_policy(&deployment, "tenant FROM", "tenant_id FROM");
    eventually("the policy is reloaded", || service.log().contains("reloaded").then_some(()));
    let call = message("tools/call", json!({"name": "tenants"}));
    assert_eq!(service.post(TWO, &[], &call).reply().rows(), &json!([[2]]));
}

#[test]
fn each_principal_has_a_budget_that_a_reload_does_not_refill() {
    let shop = shop(Dialect::Sqlite);
    let deployment = team(&shop, "[roles.tester.limits]\nrows_per_hour = 5\n");
    let service = Service::start(&deployment, &[]);
    assert_eq!(service.query(ONE, "SELECT id FROM users").body["count"], 5);
    edit_policy(&deployment, "[audit]", "# Changed.\n[audit]");
    eventually("the policy is reloaded", || service.log().contains("reloaded").then_some(()));
    assert_eq!([ONE, TWO].map(|token| service.query(token, OWN_TENANT).is_error), [true, false]);
    assert_eq!(service.metric(ONE, "sqlward_calls_total{tool=\"run_query\",code=\"rate_limited\"}"), 1.0);
    assert_eq!(service.metric(ONE, "sqlward_rows_total"), 6.0);
}

fn slow_queries_starve_nobody_else_and_end_when_their_client_leaves(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = team(&shop, PATIENT);
    edit_policy(&deployment, "[databases.shop]", "[databases.shop]\nmax_connections = 2");
    let service = Service::start(&deployment, &[]);
    let slow: Vec<_> = (0..4).map(|_| start_endless(&service)).collect();
    wait_for_requests(&deployment, 4);
    for _ in 0..3 {
        assert_eq!(service.query(TWO, OWN_TENANT).rows(), &json!([[2]]));
    }
    drop(slow);
    let cancelled =
        || records(&deployment, "outcome").iter().filter(|outcome| outcome["reason"] == "cancelled").count();
    eventually("the calls end", || (cancelled() == 4).then_some(()));
}

on_engines!(slow_queries_starve_nobody_else_and_end_when_their_client_leaves);

#[cfg(unix)]
#[test]
fn stopping_cancels_what_does_not_finish_and_records_it() {
    let shop = shop(Dialect::Sqlite);
    let deployment = team(&shop, PATIENT);
    let service = Service::start(&deployment, &["--log-format", "json"]);
    let mut slow = start_endless(&service);
    wait_for_requests(&deployment, 1);
    let process = service.server.lock().process.id();
    assert!(std::process::Command::new("sh").args(["-c", &format!("kill {process}")]).status().unwrap().success());
    assert_eq!(slow.receive().unwrap().reply().code(), Some("timeout"));
    assert!(service.server.lock().close().success());
    assert_eq!(records(&deployment, "outcome")[0]["reason"], "cancelled");
    let lines: Vec<Value> = service.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["message"] == "stopping"));
}

#[test]
fn it_is_ready_while_a_database_can_be_reached() {
    let shop = shop(Dialect::Sqlite);
    let (deployment, elsewhere) = (team(&shop, ""), shop.path().with_extension("moved"));
    std::fs::rename(shop.path(), &elsewhere).unwrap();
    let service = Service::start(&deployment, &[]);
    assert_eq!(["/healthz", "/readyz"].map(|path| service.get(path, &[]).status), [200, 503]);
    std::fs::rename(&elsewhere, shop.path()).unwrap();
    eventually("it is ready", || (service.get("/readyz", &[]).status == 200).then_some(()));
}

fn an_asker_who_hangs_up_does_not_make_it_unready(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = team(&shop, "");
    for _ in 0..5 {
        let service = Service::start(&deployment, &[]);
        let mut hasty = service.connect();
        hasty.send("GET", "/readyz", &[], "");
        assert_eq!(service.get("/healthz", &[]).status, 200);
        drop(hasty);
        assert_eq!(service.get("/readyz", &[]).status, 200);
    }
}

on_engines!(an_asker_who_hangs_up_does_not_make_it_unready: postgres);

#[test]
fn a_saved_query_that_the_schema_broke_does_not_keep_a_token_alive() {
    let shop = shop(Dialect::Sqlite);
    let saved = "[queries.names]\ndatabase = 'shop'\nroles = ['tester']\ndescription = 'Names'\n\
                 sql = 'SELECT name FROM users'\n";
    let deployment = team(&shop, saved);
    let service = Service::start(&deployment, &[]);
    shop.execute("ALTER TABLE users RENAME COLUMN name TO full_name");
    edit_policy(&deployment, &principal("two", "tester", 2), "");
    eventually("the token is refused", || (service.ping(TWO, &[]).status == 401).then_some(()));
    assert!(service.log().contains("the saved query names is refused"), "{}", service.log());
}

#[test]
fn removing_the_last_principal_does_not_open_the_door_again() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, "allow = ['users']\n# Callers\n");
    let service = Service::start(&deployment, &["--no-auth"]);
    edit_policy(&deployment, "# Callers", &principal("one", "tester", 1));
    eventually("a token is needed", || (service.ping("", &[]).status == 401).then_some(()));
    edit_policy(&deployment, &principal("one", "tester", 1), "");
    eventually("the token is refused", || (service.ping(ONE, &[]).status == 401).then_some(()));
    assert_eq!(service.ping("", &[]).status, 401);
}
