//! One call with its output and its exit code, as text that is the same in every run.

use std::fmt;

use crate::support::compute_node::ComputeNode;
use crate::support::server::Server;
use crate::support::{Scratch, project, run};

pub struct Transcript {
    call: String,
    /// Standard output, then standard error behind `! `, then the exit code.
    lines: Vec<String>,
}

impl Transcript {
    /// `serve:PATH` in a call stands for a server that gives that reply, and `node:START` for the
    /// cgroups and processes in those listings of `fixtures/jobs`. `file:TEXT` stands for a file that
    /// holds the rest of the call, in which `\n` ends a line.
    pub fn record(call: &str) -> Self {
        let scratch = Scratch::new();
        let mut arguments = call.to_owned();
        let mut url = None;
        let mut node = None;
        if let Some((head, path)) = call.split_once("serve:") {
            let server = Server::replying(std::fs::read(project(path)).unwrap());
            arguments = format!("{head}{}", url.insert(server.url));
        } else if let Some((head, listings)) = call.split_once("node:") {
            let ComputeNode(tree) = node.insert(ComputeNode::captured(listings));
            arguments = format!("{head}--sysfs {tree}/sys --procfs {tree}/proc");
        } else if let Some((head, text)) = call.split_once("file:") {
            let path = scratch.write("FILE", text.replace("\\n", "\n") + "\n");
            arguments = format!("{head}{path}");
        }
        let result = run(&arguments);
        let stderr = url.map_or(result.stderr.clone(), |url| result.stderr.replace(&url, "URL"));
        let mut lines: Vec<String> = result.stdout.lines().map(without_what_varies).collect();
        if node.is_some() {
            // Jobs come in the order of the directory, which each file system chooses for itself.
            let is_series = |line: &String| !line.starts_with('#');
            lines.chunk_by_mut(|a, b| is_series(a) && is_series(b)).for_each(<[String]>::sort);
        }
        lines.extend(stderr.lines().map(|line| format!("! {line}")));
        lines.push(format!("exit {}", result.code));
        let lines = lines.iter().map(|line| line.replace(&scratch.path(""), "")).collect();
        Self { call: call.to_owned(), lines }
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "$ hpc-textfile {}\n{}\n", self.call, self.lines.join("\n"))
    }
}

/// Hides clock readings, the host and the version. musl and glibc word their errors alike in these calls.
fn without_what_varies(line: &str) -> String {
    let (head, last) = line.rsplit_once(' ').unwrap_or((line, ""));
    let is_clock = ["hpc_textfile_collect_duration", "hpc_textfile_collect_timestamp"];
    if line.starts_with("PUTVAL ") {
        format!("{head} TIME:{}", last.split_once(':').unwrap().1)
    } else if line.starts_with("ib_") || is_clock.iter().any(|name| line.starts_with(name)) {
        format!("{head} TIME")
    } else if let Some((start, rest)) = line.split_once("\"hostname\":\"") {
        format!("{start}\"hostname\":\"HOST\"{}", rest.split_once('"').unwrap().1)
    } else {
        line.replace(concat!("version=\"", env!("CARGO_PKG_VERSION"), "\""), "version=\"VERSION\"")
    }
}
