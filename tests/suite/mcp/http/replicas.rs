//! Replicas that share their budgets through Valkey.

use std::net::{TcpListener, TcpStream};

use serde_json::json;

use super::edit_policy;
use super::tls_front::{sound_and_unsound, trusting};
use crate::support::certificates::Authority;
use crate::support::{Database, Deployment, Dialect, Service, eventually, principal, shop, variable};

/// The principal and the local user are named after the database, so that no other test shares their budgets.
fn replica(shop: &Database, store: &str, limits: &str) -> Deployment {
    let rules = format!("allow = ['*']\n[roles.tester.limits]\n{limits}{}", principal(&shop.name, "tester", 1));
    let deployment = Deployment::on(shop, &rules).variable("USER", &shop.name);
    edit_policy(&deployment, "[limits]", &format!("[limits]\nshared = '{store}'"));
    deployment
}

/// Makes 200 calls on two replicas at once, and sums `measure` over their replies.
fn on_two_replicas(limits: &str, measure: fn(&serde_json::Value) -> u64) -> (u64, f64) {
    let shop = shop(Dialect::Sqlite);
    let deployments = [(); 2].map(|()| replica(&shop, &variable("SQLWARD_TEST_VALKEY"), limits));
    let services = deployments.each_ref().map(|deployment| Service::start(deployment, &[]));
    let token = &format!("token-of-{}", shop.name);
    let started = std::time::Instant::now();
    let total = std::thread::scope(|scope| {
        let clients = services.iter().cycle().take(20).map(|service| {
            scope.spawn(move || (0..10).map(|_| measure(&service.query(token, "SELECT 1").body)).sum::<u64>())
        });
        clients.collect::<Vec<_>>().into_iter().map(|client| client.join().unwrap()).sum()
    });
    (total, started.elapsed().as_secs_f64())
}

#[test]
#[ignore = "needs scripts/test"]
fn a_budget_of_100_calls_admits_100() {
    let (answered, seconds) = on_two_replicas("requests_per_minute = 100", |reply| reply["rows"].is_array().into());
    let refilled = (seconds * 100.0 / 60.0) as u64;
    assert!((100..=100 + refilled).contains(&answered), "{answered} in {seconds} s");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_budget_of_100_rows_gives_100() {
    let (rows, seconds) =
        on_two_replicas("rows_per_hour = 100\nmax_rows = 1", |reply| reply["count"].as_u64().unwrap_or(0));
    assert!((100..=100 + seconds as u64 / 36).contains(&rows), "{rows} in {seconds} s");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_short_lived_process_gives_back_the_rows_that_it_did_not_use() {
    let shop = shop(Dialect::Sqlite);
    let deployment = replica(&shop, &variable("SQLWARD_TEST_VALKEY"), "rows_per_hour = 3");
    assert_eq!([(); 4].map(|()| deployment.run(&["query", "SELECT 1"]).status), [0, 0, 0, 1]);
}

#[test]
#[ignore = "needs scripts/test"]
fn calls_are_refused_while_the_store_is_down() {
    let (shop, front) = (shop(Dialect::Sqlite), TcpListener::bind("127.0.0.1:0").unwrap());
    let deployment = replica(&shop, &format!("redis://{}", front.local_addr().unwrap()), "");
    let service = Service::start(&deployment, &[]);
    let token = format!("token-of-{}", shop.name);
    assert_eq!(service.query(&token, "SELECT 1").code(), Some("unavailable"));
    assert_eq!(service.get("/readyz", &[]).status, 503);

    let store = variable("SQLWARD_TEST_VALKEY").replace("redis://", "");
    std::thread::spawn(move || {
        for near in front.incoming().map(Result::unwrap) {
            let far = TcpStream::connect(&store).unwrap();
            for (mut from, mut to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    eventually("calls are answered", || (service.query(&token, "SELECT 1").body["rows"] == json!([[1]])).then_some(()));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_store_behind_tls_is_used_only_if_it_is_verified() {
    let (shop, authority) = (shop(Dialect::Sqlite), Authority::new("Our authority"));
    for (front, is_sound) in sound_and_unsound(&variable("SQLWARD_TEST_VALKEY").replace("redis://", ""), &authority) {
        let deployment = trusting(replica(&shop, &format!("rediss://{}", front.address), ""), &authority);
        let output = deployment.run(&["query", "SELECT 1"]).expect_status(if is_sound { 0 } else { 1 });
        assert_eq!(output.stderr.contains("certificate"), !is_sound, "{output:?}");
    }
}
