//! The official SDKs and MCP Inspector see what the suite's own client sees, on both transports.

use serde_json::{Value, json};

use super::{ROOT, RULES, finish, interpreter};
use crate::support::{Database, Deployment, Dialect, Output, Reply, Service, principal, shop, variable};

const READ: &str = "SELECT name, email FROM users WHERE id IN (3, 4) ORDER BY id";
const WRITE: &str = "DELETE FROM users";

struct Site {
    _service: Service,
    deployment: Deployment,
    _shop: Database,
    /// Entries of a client's configuration, for stdio and for HTTP.
    servers: [Value; 2],
    tools: Value,
}

impl Site {
    fn start() -> Self {
        let shop = shop(Dialect::Sqlite);
        let deployment = Deployment::on(&shop, &format!("{RULES}\n{}", principal("agent", "tester", 1)));
        let service = Service::start(&deployment, &[]);
        let stdio = deployment.run(&["config", "claude-desktop"]).json()["mcpServers"]["sqlward"].take();
        let url = format!("http://{}/mcp", service.address);
        let http = json!({"type": "http", "url": url, "headers": {"Authorization": "Bearer token-of-agent"}});
        let tools = tool_names(&deployment.serve(&[]).request("tools/list", json!({}))["result"]);
        Self { _service: service, deployment, _shop: shop, servers: [stdio, http], tools }
    }
}

fn tool_names(listing: &Value) -> Value {
    listing["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect()
}

#[track_caller]
fn assert_read_and_refused(results: &Value) {
    let [read, write] = [0, 1].map(|position| Reply::of(&json!({"result": results[position]})));
    assert_eq!(read.rows(), &json!([["Chloé Martin", "***@example.com"], ["大輔", null]]));
    assert_eq!((read.is_error, write.is_error, write.code()), (false, true, Some("not_a_query")));
}

fn converses(interpreter_variable: &str, script: &str) {
    let site = Site::start();
    let calls = [READ, WRITE].map(|sql| json!({"name": "run_query", "arguments": {"sql": sql}}));
    for server in &site.servers {
        let plan = json!({"server": server, "calls": calls}).to_string();
        let sessions = finish(interpreter(interpreter_variable, &site.deployment).args([script, &plan]));
        let sessions = sessions.expect_status(0).json();
        for (position, protocol) in ["2025-11-25", "2026-07-28"].into_iter().enumerate() {
            let session = &sessions[position];
            assert_eq!((&session["protocol"], &session["tools"]), (&json!(protocol), &site.tools), "{server}");
            assert_read_and_refused(&session["results"]);
        }
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn the_python_sdk_converses() {
    converses("SQLWARD_TEST_SDK_PYTHON", &format!("{ROOT}/tests/clients/python/session.py"));
}

#[test]
#[ignore = "needs scripts/test"]
fn the_typescript_sdk_converses() {
    converses("SQLWARD_TEST_NODE", &format!("{}/session.ts", variable("SQLWARD_TEST_NODE_CLIENTS")));
}

fn inspect(site: &Site, arguments: &[&str]) -> Output {
    finish(
        interpreter("SQLWARD_TEST_NODE", &site.deployment)
            .arg(format!("{}/node_modules/.bin/mcp-inspector", variable("SQLWARD_TEST_NODE_CLIENTS")))
            .args(["--cli", "--config", "mcp.json", "--server", "sqlward", "--method"])
            .args(arguments),
    )
}

#[test]
#[ignore = "needs scripts/test"]
fn the_inspector_calls_tools_and_finds_their_schemas_portable() {
    let site = Site::start();
    for server in &site.servers {
        site.deployment.write("mcp.json", json!({"mcpServers": {"sqlward": server}}).to_string());
        assert_eq!(tool_names(&inspect(&site, &["tools/list", "--strict"]).expect_status(0).json()), site.tools);
        let query = |sql| inspect(&site, &["tools/call", "--tool-name=run_query", &format!("--tool-arg=sql={sql}")]);
        assert_read_and_refused(&json!([query(READ).expect_status(0).json(), query(WRITE).json()]));
    }
}
