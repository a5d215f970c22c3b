//! One call with its output and its exit code, as text that is the same in every run.

use std::fmt;

use crate::support::server::Server;
use crate::support::{project, run};

pub struct Transcript {
    pub call: String,
    /// Standard output, then standard error behind `! `, then the exit code.
    lines: Vec<String>,
}

impl Transcript {
    pub fn record(call: &str) -> Self {
        let (arguments, url) = match call.split_once("serve:") {
            Some((head, path)) => {
                let url = Server::replying(std::fs::read(project(path)).unwrap()).url;
                (format!("{head}{url}"), Some(url))
            }
            None => (call.to_owned(), None),
        };
        let result = run(&arguments);
        let stderr = url.map_or(result.stderr.clone(), |url| result.stderr.replace(&url, "URL"));
        let mut lines: Vec<String> = result.stdout.lines().map(without_what_varies).collect();
        lines.extend(stderr.lines().map(|line| format!("! {line}")));
        lines.push(format!("exit {}", result.code));
        Self { call: call.to_owned(), lines }
    }

    pub fn parse_all(text: &str) -> Vec<Self> {
        let parse = |part: &str| {
            let mut lines = part.trim_end().lines().map(String::from);
            Self { call: lines.next().unwrap(), lines: lines.collect() }
        };
        text.split("$ hpc-textfile ").skip(1).map(parse).collect()
    }

    /// The lines that a program may rely on. Messages and the table are for people, and of
    /// `check`'s line only the first word is fixed.
    pub fn promises(&self) -> Vec<String> {
        let promise = |line: &String| match line.split_once(':') {
            _ if line.starts_with("exit ") => Some(line.clone()),
            _ if line.starts_with("! ") || self.call.contains("--format table") => None,
            Some((status, _)) if self.call.starts_with("check") => Some(status.to_owned()),
            _ => Some(line.clone()),
        };
        self.lines.iter().filter_map(promise).collect()
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "$ hpc-textfile {}\n{}\n", self.call, self.lines.join("\n"))
    }
}

/// Hides clock readings and the version. musl and glibc word their errors alike in these calls.
fn without_what_varies(line: &str) -> String {
    let (head, last) = line.rsplit_once(' ').unwrap_or((line, ""));
    let is_clock = ["hpc_textfile_collect_duration", "hpc_textfile_collect_timestamp"];
    if line.starts_with("PUTVAL ") {
        format!("{head} TIME:{}", last.split_once(':').unwrap().1)
    } else if line.starts_with("ib_") || is_clock.iter().any(|name| line.starts_with(name)) {
        format!("{head} TIME")
    } else {
        line.replace(concat!("version=\"", env!("CARGO_PKG_VERSION"), "\""), "version=\"VERSION\"")
    }
}
