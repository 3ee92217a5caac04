//! Just enough of an MCP client to call a server's tools, one at a time.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::Context;
use serde_json::{Value, json};

pub struct Client {
    server: Child,
    requests: ChildStdin,
    responses: BufReader<ChildStdout>,
    last_id: u32,
}

impl Client {
    pub fn start(program: &Path, arguments: &[&str]) -> anyhow::Result<Self> {
        let mut command = Command::new(program);
        command.args(arguments).args(["--log-level", "warn"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().context("cannot start the server")?;
        let (requests, responses) = server.stdin.take().zip(server.stdout.take()).context("the server has no pipes")?;
        let mut client = Self { server, requests, responses: BufReader::new(responses), last_id: 0 };
        let name = json!({ "name": "demo", "version": env!("CARGO_PKG_VERSION") });
        client.request(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": name }),
        )?;
        client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        Ok(client)
    }

    /// The text of the tool's answer or refusal.
    pub fn call(&mut self, tool: &str, arguments: Value) -> anyhow::Result<String> {
        let response = self.request("tools/call", json!({ "name": tool, "arguments": arguments }))?;
        let text = response["result"]["content"][0]["text"].as_str();
        Ok(text.with_context(|| format!("the server answered {response}"))?.to_owned())
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        drop(self.requests);
        self.server.wait()?;
        Ok(())
    }

    fn request(&mut self, method: &str, parameters: Value) -> anyhow::Result<Value> {
        self.last_id += 1;
        self.send(&json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": parameters }))?;
        let mut line = String::new();
        self.responses.read_line(&mut line)?;
        serde_json::from_str(&line).context("the server stopped")
    }

    fn send(&mut self, message: &Value) -> anyhow::Result<()> {
        self.requests.write_all(format!("{message}\n").as_bytes()).ok().context("the server stopped")
    }
}
