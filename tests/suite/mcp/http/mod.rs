//! The shared service.

mod door;
mod oauth;
mod operation;
mod replicas;
mod tls_front;

use crate::support::{Database, Deployment, principal};

const ONE: &str = "token-of-one";
const TWO: &str = "token-of-two";
const TENANTS: &str = "allow = ['orders', 'users']\nfilter = { orders = 'tenant_id = :tenant' }\n";
const OWN_TENANT: &str = "SELECT DISTINCT tenant_id FROM orders";

/// With the principals `one` and `two`, of the tenants 1 and 2, and `more` of the policy.
fn team(shop: &Database, more: &str) -> Deployment {
    Deployment::on(shop, &[TENANTS, more, &principal("one", "tester", 1), &principal("two", "tester", 2)].concat())
}

fn edit_policy(deployment: &Deployment, from: &str, to: &str) {
    let policy = deployment.read("sqlward.toml");
    assert!(policy.contains(from), "{policy}");
    deployment.write("sqlward.toml", policy.replacen(from, to, 1));
}
