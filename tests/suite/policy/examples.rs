//! The files in `policies/` stay true.

use std::fs;

use sqlward::policy::Policy;

use crate::support::{Deployment, Dialect, on_engines, shop};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/policies");

pub fn files() -> Vec<String> {
    let files = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path().to_str().unwrap().to_owned());
    let examples: Vec<_> = files.filter(|file| file.ends_with(".toml")).collect();
    assert!(examples.len() >= 4);
    examples
}

pub fn snapshot() -> String {
    format!("{FOLDER}/shop.snapshot.json")
}

fn pass_their_tests_and_lint(deployment: &Deployment, more: &[&str]) {
    for example in files() {
        let run =
            |command| deployment.run(&[&["policy", command, "--format", "json", "--policy", &example], more].concat());
        assert!(run("test").expect_status(0).json()["passed"].as_u64() >= Some(3), "{example} needs tests");
        run("lint").expect_status(0);
    }
}

#[test]
fn the_examples_hold_with_no_database() {
    pass_their_tests_and_lint(&Deployment::empty(), &["--schema", &snapshot()]);
}

fn the_examples_hold_on_each_engine(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::empty().variable("SHOP_URL", &shop.url()).variable("ARCHIVE_URL", &shop.url());
    pass_their_tests_and_lint(&deployment, &[]);
}

on_engines!(the_examples_hold_on_each_engine);

#[test]
fn the_stored_json_schema_is_current() {
    let stored: serde_json::Value =
        serde_json::from_slice(&fs::read(format!("{FOLDER}/policy.schema.json")).unwrap()).unwrap();
    assert!(stored == Policy::json_schema(), "run: cargo run -- policy json-schema > policies/policy.schema.json");
}
