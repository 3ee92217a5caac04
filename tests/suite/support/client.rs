//! An MCP client over stdio, with no SDK between the tests and the server.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(90);

/// Ends its server when dropped.
pub struct Client {
    /// The result of `initialize`.
    pub hello: Value,
    pub process: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    stderr: tempfile::NamedTempFile,
    early_answers: HashMap<u64, Value>,
    last_id: u64,
}

/// A tool's result.
#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    pub is_error: bool,
    pub text: String,
    pub body: Value,
}

impl Client {
    /// Starts the server and shakes hands.
    pub fn start(command: Command) -> Self {
        let mut client = Self::spawn(command);
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "suite", "version": "1"}});
        client.hello = client.request("initialize", hello)["result"].take();
        client.notify("notifications/initialized", json!({}));
        client
    }

    /// Starts the server and says nothing.
    pub fn spawn(mut command: Command) -> Self {
        let stderr = tempfile::NamedTempFile::new().unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.reopen().unwrap());
        let mut process = command.spawn().unwrap();
        let stdout = BufReader::new(process.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let stdin = process.stdin.take();
        Self { hello: Value::Null, process, stdin, lines, stderr, early_answers: HashMap::new(), last_id: 0 }
    }

    #[track_caller]
    pub fn query(&mut self, sql: &str) -> Reply {
        self.call("run_query", json!({"sql": sql}))
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        Reply::of(&self.request("tools/call", json!({"name": tool, "arguments": arguments})))
    }

    /// The whole JSON-RPC response.
    #[track_caller]
    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        let id = self.send(method, parameters);
        self.receive(id)
    }

    /// Sends a request without waiting, and gives its id.
    pub fn send(&mut self, method: &str, parameters: Value) -> u64 {
        self.last_id += 1;
        self.write_line(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": parameters}).to_string(),
        );
        self.last_id
    }

    pub fn notify(&mut self, method: &str, parameters: Value) {
        self.write_line(json!({"jsonrpc": "2.0", "method": method, "params": parameters}).to_string());
    }

    pub fn write_line(&mut self, line: impl AsRef<[u8]>) {
        let written = self.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat());
        written.unwrap_or_else(|error| panic!("the server stopped reading ({error}): {}", self.stderr()));
    }

    #[track_caller]
    pub fn receive(&mut self, id: u64) -> Value {
        loop {
            if let Some(answer) = self.early_answers.remove(&id) {
                return answer;
            }
            let message = self.next_message();
            if let (None, Some(answered)) = (message.get("method"), message["id"].as_u64()) {
                self.early_answers.insert(answered, message);
            }
        }
    }

    /// Fails on a line that is not JSON-RPC.
    #[track_caller]
    pub fn next_message(&mut self) -> Value {
        let line = match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => line,
            Err(error) => panic!("no answer from the server ({error}): {}", self.stderr()),
        };
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        assert_eq!(message["jsonrpc"], "2.0", "not protocol on standard output: {line:.300}");
        message
    }

    /// Whether the answer to this request arrived while another was awaited.
    pub fn has_answered(&self, id: u64) -> bool {
        self.early_answers.contains_key(&id)
    }

    /// What the server has logged so far.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy_owned(std::fs::read(self.stderr.path()).unwrap())
    }

    /// Closes the server's standard input, and waits for it to end.
    #[track_caller]
    pub fn close(&mut self) -> ExitStatus {
        self.stdin = None;
        eventually("the server ends", || self.process.try_wait().unwrap())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // A killed process writes no coverage, so it gets time to end by itself.
        if std::env::var_os("LLVM_PROFILE_FILE").is_some() && self.stdin.take().is_some() {
            let _ = self.process.wait();
        }
        // Both fail only where the process has ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Reply {
    /// From the response to `tools/call`.
    #[track_caller]
    pub fn of(response: &Value) -> Self {
        let result = &response["result"];
        let Some(text) = result["content"][0]["text"].as_str() else { panic!("not a tool's result: {response}") };
        Self { is_error: result["isError"] == true, text: text.to_owned(), body: serde_json::from_str(text).unwrap() }
    }

    /// `None` where the call was answered.
    pub fn code(&self) -> Option<&str> {
        self.body["error"]["code"].as_str()
    }

    /// Fails on a refusal.
    #[track_caller]
    pub fn rows(&self) -> &Value {
        assert!(!self.is_error, "refused: {}", self.text);
        &self.body["rows"]
    }
}

/// Polls until `attempt` gives a value, and fails if that takes far too long.
#[track_caller]
pub fn eventually<T>(expectation: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "waited in vain until {expectation}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A field of the process's status on Linux: `VmRSS:` for now, `VmHWM:` for the peak.
pub fn memory_mib(process: &Child, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).expect("Linux");
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    kibibytes.unwrap().parse::<f64>().unwrap() / 1024.0
}
