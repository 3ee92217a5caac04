//! An MCP client that adds little to what it times: it has no thread, and handles JSON off the clock.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use url::{Position, Url};

use super::{Deployment, HttpConnection, Reply, message, timed};

const LOG: &str = "stderr.log";
const PROTOCOL: &str = "2025-06-18";

pub struct Caller {
    /// What the server calls itself.
    pub server_name: String,
    transport: Transport,
    last_id: u64,
}

enum Transport {
    Stdio { server: Child, log: PathBuf, input: Box<dyn Write + Send>, output: BufReader<Box<dyn Read + Send>> },
    Http { connection: HttpConnection, path: String, headers: Vec<(&'static str, String)> },
}

/// The parameters of `tools/call`.
pub fn tool_call(tool: &str, arguments: Value) -> Value {
    json!({"name": tool, "arguments": arguments})
}

impl Caller {
    pub fn over_pipes(deployment: &Deployment) -> Self {
        Self::of_command(deployment, serve(deployment))
    }

    pub fn of_command(deployment: &Deployment, mut command: Command) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log(deployment));
        let mut server = command.spawn().unwrap();
        let (input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        Self::over_stdio(deployment, server, Box::new(input), Box::new(output))
    }

    /// Node gives a child process a pair of sockets for each stream.
    #[cfg(unix)]
    pub fn over_sockets(deployment: &Deployment) -> Self {
        use std::os::{fd::OwnedFd, unix::net::UnixStream};
        let [(input, stdin), (output, stdout)] = [(); 2].map(|()| UnixStream::pair().unwrap());
        let mut command = serve(deployment);
        let server =
            command.stdin(OwnedFd::from(stdin)).stdout(OwnedFd::from(stdout)).stderr(log(deployment)).spawn().unwrap();
        Self::over_stdio(deployment, server, Box::new(input), Box::new(output))
    }

    fn over_stdio(
        deployment: &Deployment,
        server: Child,
        input: Box<dyn Write + Send>,
        output: Box<dyn Read + Send>,
    ) -> Self {
        Self::greet(Transport::Stdio { server, log: deployment.path(LOG), input, output: BufReader::new(output) })
    }

    /// On one connection, without TLS.
    pub fn over_http(url: &str, token: Option<&str>) -> Self {
        let url = Url::parse(url).unwrap_or_else(|error| panic!("{url}: {error}"));
        assert_eq!(url.scheme(), "http", "{url}: only http:// is measured");
        let socket = TcpStream::connect(&*url.socket_addrs(|| None).unwrap());
        let socket = socket.unwrap_or_else(|error| panic!("cannot reach {url}: {error}"));
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
        let mut headers = vec![
            ("Content-Type", "application/json".to_owned()),
            ("Accept", "application/json, text/event-stream".to_owned()),
            ("MCP-Protocol-Version", PROTOCOL.to_owned()),
        ];
        headers.extend(token.map(|token| ("Authorization", format!("Bearer {token}"))));
        let connection = HttpConnection::new(socket, url.authority());
        Self::greet(Transport::Http { connection, path: url[Position::BeforePath..].to_owned(), headers })
    }

    fn greet(transport: Transport) -> Self {
        let mut caller = Self { server_name: String::new(), transport, last_id: 0 };
        let client = json!({"name": "benchmark", "version": "1"});
        let hello = json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client});
        let (_, response) = caller.request("initialize", hello);
        caller.server_name = response["result"]["serverInfo"]["name"].as_str().unwrap_or_default().to_owned();
        caller.transport.notify(&format!("{}\n", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})));
        caller
    }

    /// Lets a server on stdio end by itself. Dropping the caller kills it.
    pub fn leave(mut self) {
        if let Transport::Stdio { server, input, .. } = &mut self.transport {
            *input = Box::new(std::io::sink());
            assert!(server.wait().unwrap().success());
        }
    }

    pub fn query(&mut self, sql: &str) -> (Duration, Reply) {
        let (time, response) = self.request("tools/call", tool_call("run_query", json!({"sql": sql})));
        (time, Reply::of(&response))
    }

    /// The whole JSON-RPC response. Fails on an error or a refusal.
    pub fn request(&mut self, method: &str, parameters: Value) -> (Duration, Value) {
        self.last_id += 1;
        let mut request = message(method, parameters);
        request["id"] = self.last_id.into();
        let line = format!("{request}\n");
        let (time, text) = timed(|| self.transport.exchange(&line));
        // In a stream of events, the response is the last one.
        let json = text.rsplit_once("\ndata:").map_or(text.trim_start_matches("data:"), |(_, data)| data);
        let response: Value = serde_json::from_str(json).unwrap_or_default();
        let is_answered = response["result"].is_object() && response["result"]["isError"] != true;
        assert!(
            is_answered && response["id"] == self.last_id,
            "{} answered {line:.300}: {text:.500}",
            self.server_name
        );
        (time, response)
    }
}

fn serve(deployment: &Deployment) -> Command {
    deployment.command(&["serve", "--policy", "sqlward.toml"])
}

fn log(deployment: &Deployment) -> File {
    File::options().create(true).append(true).open(deployment.path(LOG)).unwrap()
}

impl Transport {
    fn notify(&mut self, line: &str) {
        match self {
            Self::Stdio { input, .. } => input.write_all(line.as_bytes()).unwrap(),
            Self::Http { .. } => drop(self.exchange(line)),
        }
    }

    fn exchange(&mut self, line: &str) -> String {
        match self {
            Self::Stdio { input, output, log, .. } => {
                input.write_all(line.as_bytes()).unwrap();
                let answer = output.lines().next().and_then(Result::ok);
                answer.unwrap_or_else(|| panic!("the server ended: {}", fs::read_to_string(log).unwrap()))
            }
            Self::Http { connection, path, headers } => {
                let sent: Vec<_> = headers.iter().map(|(name, value)| (*name, value.as_str())).collect();
                let response = connection.request("POST", path, &sent, line);
                let session = response.header("mcp-session-id");
                if !session.is_empty() && headers.iter().all(|(name, _)| *name != "Mcp-Session-Id") {
                    headers.push(("Mcp-Session-Id", session.to_owned()));
                }
                response.body
            }
        }
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        if let Self::Stdio { server, .. } = self {
            // Both fail only where the process has ended already.
            let _ = server.kill();
            let _ = server.wait();
        }
    }
}
