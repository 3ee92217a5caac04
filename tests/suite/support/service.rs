//! `sqlward serve --http` on a free loopback port, and an HTTP client that sends exactly what it is given.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Client, Deployment, Reply, eventually};

/// Ends its server when dropped.
pub struct Service {
    /// `127.0.0.1:PORT`
    pub address: String,
    /// For the process and its log.
    pub server: parking_lot::Mutex<Client>,
}

pub struct HttpConnection<Stream = TcpStream> {
    pub stream: BufReader<Stream>,
    host: String,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: String,
}

/// The policy's lines for a principal whose token is `token-of-NAME`.
pub fn principal(name: &str, role: &str, tenant: u32) -> String {
    let hash = hex::encode(Sha256::digest(format!("token-of-{name}")));
    format!("\n[principals.{name}]\ntoken_sha256 = '{hash}'\nrole = '{role}'\nattributes = {{ tenant = {tenant} }}\n")
}

pub fn query_message(sql: &str) -> Value {
    message("tools/call", json!({"name": "run_query", "arguments": {"sql": sql}}))
}

pub fn message(method: &str, parameters: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters})
}

impl Service {
    pub fn start(deployment: &Deployment, arguments: &[&str]) -> Self {
        let arguments = [&["serve", "--policy", "sqlward.toml", "--http", "0"], arguments].concat();
        let mut server = Client::spawn(deployment.command(&arguments));
        let address = eventually("the server listens", || {
            assert!(server.process.try_wait().unwrap().is_none(), "the server ended: {}", server.stderr());
            let log = server.stderr();
            Some(log.split_once("listening on ")?.1.split_once("://")?.1.split_once("/mcp")?.0.to_owned())
        });
        Self { address, server: server.into() }
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    pub fn log(&self) -> String {
        self.server.lock().stderr()
    }

    pub fn socket(&self) -> TcpStream {
        let socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
        socket.set_nodelay(true).unwrap();
        socket
    }

    pub fn connect(&self) -> HttpConnection {
        HttpConnection::new(self.socket(), &self.address)
    }

    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> Response {
        self.connect().request("GET", path, headers, "")
    }

    pub fn post(&self, token: &str, headers: &[(&str, &str)], message: &Value) -> Response {
        let mut connection = self.connect();
        connection.send_message(token, headers, message);
        connection.receive().unwrap()
    }

    #[track_caller]
    pub fn query(&self, token: &str, sql: &str) -> Reply {
        self.post(token, &[], &query_message(sql)).reply()
    }

    pub fn ping(&self, token: &str, headers: &[(&str, &str)]) -> Response {
        self.post(token, headers, &message("ping", json!({})))
    }

    /// The value of the sample that starts with `name`, or 0.
    pub fn metric(&self, token: &str, name: &str) -> f64 {
        let text = self.get("/metrics", &[("Authorization", &format!("Bearer {token}"))]).body;
        text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or(0.0)
    }
}

impl<Stream: Read + Write> HttpConnection<Stream> {
    pub fn new(stream: Stream, host: &str) -> Self {
        Self { stream: BufReader::new(stream), host: host.to_owned() }
    }

    pub fn request(&mut self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Response {
        self.send(method, path, headers, body);
        self.receive().unwrap()
    }

    /// An empty token sends no `Authorization`.
    pub fn send_message(&mut self, token: &str, headers: &[(&str, &str)], message: &Value) {
        let bearer = format!("Bearer {token}");
        let mut all = vec![("Content-Type", "application/json"), ("Accept", "application/json, text/event-stream")];
        all.extend((!token.is_empty()).then_some(("Authorization", bearer.as_str())));
        self.send("POST", "/mcp", &[&all, headers].concat(), &message.to_string());
    }

    /// `headers` may replace `Host` and `Content-Length`.
    pub fn send(&mut self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) {
        let length = body.len().to_string();
        let defaults = [("Host", self.host.as_str()), ("Content-Length", length.as_str())];
        let defaults = defaults.iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name));
        let lines: String = defaults.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        self.stream.get_mut().write_all(format!("{method} {path} HTTP/1.1\r\n{lines}\r\n{body}").as_bytes()).unwrap();
    }

    pub fn receive(&mut self) -> io::Result<Response> {
        let mut lines = self.stream.by_ref().lines();
        let status_line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let status = status_line.split(' ').nth(1).and_then(|status| status.parse().ok());
        let headers = lines
            .map_while(|line| line.ok()?.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned())));
        let status = status.ok_or(io::ErrorKind::InvalidData)?;
        let mut response = Response { status, headers: headers.collect(), body: String::new() };
        if response.header("transfer-encoding") == "chunked" {
            response.body = self.receive_chunks()?;
        }
        let length = response.header("content-length").parse().unwrap_or(0);
        self.stream.by_ref().take(length).read_to_string(&mut response.body)?;
        Ok(response)
    }

    fn receive_chunks(&mut self) -> io::Result<String> {
        let mut body = Vec::new();
        loop {
            let size = self.stream.by_ref().lines().next().ok_or(io::ErrorKind::UnexpectedEof)??;
            let size = u64::from_str_radix(&size, 16).map_err(io::Error::other)?;
            self.stream.by_ref().take(size).read_to_end(&mut body)?;
            self.stream.skip_until(b'\n')?;
            if size == 0 {
                return String::from_utf8(body).map_err(io::Error::other);
            }
        }
    }
}

impl Response {
    /// Empty where it is absent. `name` is in lower case.
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(found, _)| found == name).map_or("", |(_, value)| value)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn reply(&self) -> Reply {
        Reply::of(&self.json())
    }
}
