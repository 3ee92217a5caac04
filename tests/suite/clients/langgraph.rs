//! The programs in `examples/`, run as they are, from the question to the answer.

use std::process::Command;

use serde_json::{Value, json};

use super::scripted_model::ScriptedModel;
use super::{ROOT, RULES, finish, interpreter};
use crate::support::{Deployment, Dialect, Service, on_engines, principal, shop};

/// The model lists the tables, is refused, corrects itself and answers. The audit log agrees.
fn answers(program: &str, deployment: &Deployment, source: &[&str], connect: impl FnOnce(&mut Command)) {
    let model = ScriptedModel::start();
    let mut python = interpreter("SQLWARD_TEST_EXAMPLES_PYTHON", deployment);
    python.arg(format!("{ROOT}/examples/{program}")).args(["--model", "scripted", "--base-url", &model.base_url]);
    connect(&mut python);
    let steps = finish(&mut python).expect_status(0).stdout;
    assert!(steps.ends_with("The top customers are Bruno D'Souza (138.25) and Ada Okafor (127.25).\n"), "{steps}");

    let log = deployment.run(&[&["audit", "log", "--format", "json"], source].concat()).expect_status(0).stdout;
    let calls = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let calls: Value = calls.map(|call| json!([call["tool"], call["code"]])).collect();
    assert_eq!(calls, json!([["list_tables", null], ["run_query", "unknown_column"], ["run_query", null]]));
}

fn the_prebuilt_agent_answers_over_stdio(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::empty();
    answers("react_agent.py", &deployment, &["--url", &shop.url()], |python| {
        python.env("SQLWARD_URL", shop.url()).env("XDG_STATE_HOME", deployment.path("state"));
    });
}

fn the_state_graph_answers_over_http(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::on(&shop, &format!("{RULES}\n{}", principal("agent", "tester", 1)));
    let service = Service::start(&deployment, &[]);
    answers("state_graph.py", &deployment, &[], |python| {
        python.args(["--server", &format!("http://{}/mcp", service.address)]).env("SQLWARD_TOKEN", "token-of-agent");
    });
}

on_engines!(the_prebuilt_agent_answers_over_stdio: mysql);
on_engines!(the_state_graph_answers_over_http: postgres);
