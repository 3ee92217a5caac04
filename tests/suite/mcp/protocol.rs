//! The conversation on standard input and output.

use serde_json::json;

use super::{ENDLESS, EVERYTHING, records, wait_for_requests};
use crate::support::{Client, Deployment, Dialect, Reply, eventually, message, on_engines, query_message, shop};

#[test]
fn tools_are_flat_read_only_and_short() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let mut client = deployment.serve(&[]);
    let instructions = client.hello["instructions"].as_str().unwrap().to_owned();
    assert!(instructions.contains("SQLite") && instructions.contains("200 rows"), "{instructions}");

    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    assert!(tools.to_string().len() < 5_000);
    for tool in tools.as_array().unwrap() {
        assert_eq!(tool["annotations"]["readOnlyHint"], true);
        for (name, property) in tool["inputSchema"]["properties"].as_object().unwrap() {
            assert!(property["type"].is_string() && name != "database", "{tool}");
        }
    }
}

#[test]
fn the_loudest_log_and_bad_lines_leave_only_protocol_on_standard_output() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let mut client = deployment.serve(&["--log-level", "trace"]);
    for line in [&b""[..], b"not json", b"\xff\xfe", b"[]", br#"{"jsonrpc":"2.0","id":"x","method":"none"}"#] {
        client.write_line(line);
        assert_eq!(client.query("SELECT name FROM users WHERE id = 1").rows(), &json!([["Ada Okafor"]]));
    }
    assert!(client.close().success());
    let log = client.stderr();
    assert!(log.contains("DEBUG") && !log.contains("Ada"), "{log}");
}

#[test]
fn bad_arguments_are_named_and_an_unknown_tool_is_a_protocol_error() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let mut client = deployment.serve(&[]);
    for (arguments, named) in [
        (json!({}), "sql"),
        (json!({"sql": 5}), "sql"),
        (json!({"sql": "SELECT 1", "max_rows": -1}), "max_rows"),
        (json!({"sql": "SELECT 1", "ofset": 1}), "offset"),
        (json!({"sql": "SELECT 1", "database": "other"}), "other"),
    ] {
        let reply = client.call("run_query", arguments);
        assert!(reply.code() == Some("invalid_arguments") && reply.text.contains(named), "{reply:?}");
    }
    let lenient = json!({"sql": "SELECT id FROM users ORDER BY id", "max_rows": "2", "offset": 1.0, "database": null});
    assert_eq!(client.call("run_query", lenient).rows(), &json!([[2], [3]]));

    let error = client.request("tools/call", json!({"name": "drop_table"}))["error"].take();
    assert_eq!(error["code"], -32602);
    assert!(error["message"].as_str().unwrap().contains("list_tables, describe_table, run_query"), "{error}");
    assert_eq!(records(&deployment, "request").last().unwrap()["tool"], "drop_table");
}

#[test]
fn a_client_without_a_handshake_is_served() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let mut client = Client::spawn(deployment.command(&["serve", "--policy", "sqlward.toml"]));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "modern", "version": "1"},
    });
    let call = json!({"name": "run_query", "arguments": {"sql": "SELECT 1"}, "_meta": meta});
    assert_eq!(Reply::of(&client.request("tools/call", call)).rows(), &json!([[1]]));
    assert_eq!(records(&deployment, "request")[0]["client"], "modern");
}

fn conversation() -> String {
    let client = json!({"name": "script", "version": "1"});
    let hello =
        message("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    format!("{hello}\n{}\n", query_message("SELECT 41 + 1"))
}

#[test]
fn a_script_that_closes_its_input_still_gets_its_answers() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let output = deployment.run_with_input(&["serve", "--policy", "sqlward.toml"], conversation().as_bytes());
    assert!(output.expect_status(0).stdout.contains("[[42]]"));
}

#[test]
fn a_client_that_reads_late_loses_no_reply() {
    use std::io::Write;
    use std::process::Stdio;

    const CALLS: usize = 8;
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let mut command = deployment.command(&["serve", "--policy", "sqlward.toml"]);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut requests = server.stdin.take().unwrap();
    requests.write_all(conversation().as_bytes()).unwrap();
    let long =
        json!({"name": "run_query", "arguments": {"sql": "SELECT hex(zeroblob(150)) FROM generate_series(1, 200)"}});
    for id in 100..100 + CALLS {
        writeln!(requests, "{}", json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": long})).unwrap();
    }
    drop(requests);
    // Longer than the server lets calls go on.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    let output = String::from_utf8(server.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(
        output.lines().filter(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()).count(),
        CALLS + 2
    );
}

#[cfg(unix)]
#[test]
fn sockets_serve_as_well_as_pipes() {
    use std::io::{BufRead, BufReader, Write};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let [(mut requests, input), (responses, output)] = [(); 2].map(|()| UnixStream::pair().unwrap());
    let mut server = (deployment.command(&["serve", "--policy", "sqlward.toml"]))
        .stdin(OwnedFd::from(input))
        .stdout(OwnedFd::from(output))
        .spawn()
        .unwrap();
    requests.write_all(conversation().as_bytes()).unwrap();
    assert!(BufReader::new(responses).lines().nth(1).unwrap().unwrap().contains("[[42]]"));
    drop(requests);
    assert!(server.wait().unwrap().success());
}

fn cancelling_or_leaving_ends_a_call_and_is_recorded(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::on(&shop, "allow = ['*']\n[roles.tester.limits]\ntimeout = '10m'\nmax_concurrent = 1");
    let mut client = deployment.serve(&[]);
    let endless = json!({"name": "run_query", "arguments": {"sql": ENDLESS}});
    let running = client.send("tools/call", endless.clone());
    let waiting = client.send("tools/call", endless.clone());
    wait_for_requests(&deployment, 2);
    client.notify("notifications/cancelled", json!({"requestId": waiting}));
    eventually("the waiting call ends", || records(&deployment, "outcome").pop());
    client.notify("notifications/cancelled", json!({"requestId": running}));
    assert_eq!(client.query("SELECT 1").rows(), &json!([[1]]));

    client.send("tools/call", endless);
    assert!(client.close().success());
    let outcomes = records(&deployment, "outcome");
    assert_eq!((outcomes.len(), outcomes.iter().filter(|outcome| outcome["reason"] == "cancelled").count()), (4, 3));
}

on_engines!(cancelling_or_leaving_ends_a_call_and_is_recorded);

#[test]
fn a_stray_answer_before_the_handshake_does_not_end_the_server() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let mut client = Client::spawn(deployment.command(&["serve", "--policy", "sqlward.toml"]));
    client.write_line(r#"{"jsonrpc":"2.0","id":7,"result":{}}"#);
    client.write_line(r#"{"jsonrpc":"2.0","id":8,"error":{"code":1,"message":"no"}}"#);
    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
    assert_eq!(client.request("initialize", hello)["result"]["serverInfo"]["name"], "sqlward");
}
