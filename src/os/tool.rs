//! Builds the command line for an external program: its possible paths, arguments and environment.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;

use super::fs::c_string;
use super::process;
use crate::text::{Lossy, Message, message, put};

/// Searched after `PATH`, which often lacks these directories in a timer or for an ordinary user.
const FALLBACK_PATH: &[u8] = b"/usr/sbin:/sbin";
/// Used if `PATH` is not set, as in an initramfs.
const DEFAULT_PATH: &[u8] = b"/usr/local/bin:/usr/bin:/bin";

pub struct Tool {
    /// A path, or a name to look up.
    pub program: &'static str,
    pub sudo: bool,
    pub environment: Environment,
}

/// How a tool's environment differs from ours, beside `LC_ALL=C`.
#[derive(Clone, Copy, Default)]
pub struct Environment {
    /// Each entry is `NAME=VALUE`.
    pub set: &'static [&'static str],
    /// An entry that starts with one of these is removed: `SQUEUE_` or `SLURM_JWT=`.
    pub remove: &'static [&'static str],
}

/// Everything that is needed to start a tool. Building it does not access the file system.
pub(super) struct CommandLine {
    /// The places where sudo may be, if it is used.
    pub sudo_paths: Option<Vec<CString>>,
    pub tool_paths: Vec<CString>,
    pub arguments: Vec<CString>,
    pub environment: Vec<CString>,
}

impl Tool {
    /// The call as a person would type it.
    pub fn describe(&self, arguments: &[&[u8]]) -> Message {
        let mut text = message!("{}{}", if self.sudo { "sudo -n " } else { "" }, *self.program);
        for argument in arguments {
            put!(text, " {}", Lossy(argument));
        }
        text
    }

    pub(super) fn command_line(&self, arguments: &[&[u8]]) -> CommandLine {
        CommandLine {
            sudo_paths: self.sudo.then(|| possible_paths("sudo")),
            tool_paths: possible_paths(self.program),
            arguments: arguments.iter().map(|argument| c_string(&[argument])).collect(),
            environment: self.environment.entries(),
        }
    }
}

impl Environment {
    fn entries(self) -> Vec<CString> {
        let set = || self.set.iter().chain(&["LC_ALL=C"]).map(|entry| entry.as_bytes());
        let mut entries: Vec<CString> = set().map(|entry| c_string(&[entry])).collect();
        for (name, value) in std::env::vars_os() {
            let entry = c_string(&[name.as_bytes(), b"=", value.as_bytes()]);
            let text = entry.as_bytes();
            let is_replaced = set().any(|own| own.starts_with(&text[..=name.len()]));
            if !is_replaced && !self.remove.iter().any(|start| text.starts_with(start.as_bytes())) {
                entries.push(entry);
            }
        }
        entries
    }
}

fn possible_paths(program: &str) -> Vec<CString> {
    let program = program.as_bytes();
    if program.contains(&b'/') {
        return vec![c_string(&[program])];
    }
    let path = process::variable("PATH");
    [path.as_deref().unwrap_or(DEFAULT_PATH), FALLBACK_PATH]
        .join(&b':')
        .split(|&byte| byte == b':')
        .filter(|directory| !directory.is_empty())
        .map(|directory| c_string(&[directory, b"/", program]))
        .collect()
}
