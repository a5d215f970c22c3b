//! An external program: where it is, and how it is called.

use rustix::fs::{Access, FileType};

use super::fs::{self, CWD};
use super::process;
use crate::error::{Cause, Result, error};
use crate::text::{Lossy, Message, message, put};

/// Searched after `PATH`, which in a timer or for an ordinary user often lacks them.
const FALLBACK_PATH: &[u8] = b"/usr/sbin:/sbin";
/// Stands in for an unset `PATH`, as in an initramfs.
const DEFAULT_PATH: &[u8] = b"/usr/local/bin:/usr/bin:/bin";

pub struct Tool {
    /// A path, or a name to look up.
    pub program: String,
    pub sudo: bool,
}

impl Tool {
    /// The call as a person would type it.
    pub fn describe(&self, arguments: &[&[u8]]) -> Message {
        let mut text = message!("{}{}", if self.sudo { "sudo -n " } else { "" }, *self.program);
        arguments.iter().for_each(|argument| put!(text, " {}", Lossy(argument)));
        text
    }

    /// sudo gets the tool's full path, since that is what a sudoers rule names.
    pub(super) fn command_line(&self, arguments: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let mut words = Vec::new();
        if self.sudo {
            words.extend([
                locate("sudo").map_err(|e| e.with_cause(Cause::SudoMissing))?,
                b"-n".to_vec(),
            ]);
        }
        words.push(locate(&self.program)?);
        words.extend(arguments.iter().map(|argument| argument.to_vec()));
        Ok(words)
    }
}

fn locate(program: &str) -> Result<Vec<u8>> {
    if program.as_bytes().contains(&b'/') {
        return Ok(program.into());
    }
    let path = fs::join(&[
        process::variable("PATH").as_deref().unwrap_or(DEFAULT_PATH),
        b":",
        FALLBACK_PATH,
    ]);
    path.split(|&byte| byte == b':')
        .filter(|directory| !directory.is_empty())
        .map(|directory| fs::join(&[directory, b"/", program.as_bytes()]))
        .find(|candidate| is_executable(candidate))
        .ok_or_else(|| {
            error!("{} not found on PATH or in /usr/sbin and /sbin", program)
                .with_cause(Cause::ToolMissing)
        })
}

fn is_executable(path: &[u8]) -> bool {
    fs::status(CWD, path).is_ok_and(|status| fs::file_type(&status) == FileType::RegularFile)
        && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}
