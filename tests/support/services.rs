//! Real daemons on loopback, for the lab and the benchmark.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use super::{Launch, Metrics, Process, eventually};

/// A loopback address that was free a moment ago.
pub fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

/// The body of a reply with a status of 2xx.
pub fn request(address: &str, method_and_path: &str, body: &str) -> Option<String> {
    let (mut stream, mut reply) = (TcpStream::connect(address).ok()?, String::new());
    let kind = "Content-Type: application/x-www-form-urlencoded";
    write!(
        stream,
        "{method_and_path} HTTP/1.0\r\n{kind}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .ok()?;
    stream.read_to_string(&mut reply).ok()?;
    let (head, body) = reply.split_once("\r\n\r\n")?;
    head[9..].starts_with('2').then(|| body.to_owned())
}

pub fn url_encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

/// Starts a program, with arguments split at spaces, and drops its log.
pub fn daemon(line: &str) -> Process {
    let mut words = line.split_whitespace();
    Command::new(words.next().unwrap())
        .args(words)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .start()
}

pub struct NodeExporter {
    pub process: Process,
    pub address: String,
}

impl NodeExporter {
    pub const INSTALLED: &str = "prometheus-node-exporter";

    /// With only the collectors that `flags` enable. `NODE_EXPORTER` names another build.
    pub fn start(flags: &str) -> Self {
        let program = std::env::var("NODE_EXPORTER").unwrap_or(Self::INSTALLED.into());
        Self::start_build(&program, flags)
    }

    pub fn start_build(program: &str, flags: &str) -> Self {
        let address = free_address();
        let process = daemon(&format!(
            "{program} --web.listen-address={address} --collector.disable-defaults {flags}"
        ));
        eventually("node_exporter", || request(&address, "GET /metrics", ""));
        Self { process, address }
    }

    pub fn text(&self) -> String {
        request(&self.address, "GET /metrics", "").unwrap()
    }

    pub fn scrape(&self) -> Metrics {
        Metrics::parse_loosely(&self.text())
    }
}
