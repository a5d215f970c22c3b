//! Starts a program, without ever waiting for the file system.
//!
//! The child process searches for the program and executes it. On a dead network mount only the child
//! hangs, and we can kill it. `std::process` and `posix_spawn` would block until `execve` has finished.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::ptr::null;

use rustix::fs::{Access, FileType};
use rustix::io::{self, Errno, FdFlags};
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{self, Pid, Signal};
use rustix::stdio;

use super::tool::CommandLine;
use super::{crash, errno, fs, signals};
use crate::error::{Cause, Error, error};

/// A pipe on which the child reports a failure to start, in two bytes: `SUDO` or `TOOL`, and an errno.
pub struct StartFailure(OwnedFd);

const SUDO: u8 = 0;
const TOOL: u8 = 1;
const NOT_ON_PATH: u8 = 0;

/// What becomes of a tool when we stop waiting for it.
#[derive(Clone, Copy)]
pub enum Fate<'a> {
    Killed,
    /// It runs to its end, whatever becomes of us or of our terminal.
    /// It inherits the descriptor, so a lock on that lasts for as long as the tool lives.
    LeftRunning(BorrowedFd<'a>),
}

/// Runs the command in a process group of its own, with these standard streams.
pub fn spawn(
    command: &CommandLine,
    streams: [BorrowedFd; 3],
    fate: Fate,
) -> io::Result<(Pid, StartFailure)> {
    let (failure, their_failure) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
    // The child fills in the paths of sudo and the tool. sudo gets the full path, which sudoers rules name.
    let mut words = pointers(&[null(), c"-n".as_ptr(), null()], &command.arguments);
    let environment = pointers(&[], &command.environment);
    // SAFETY: until it calls `execve` or exits, the child makes only system calls. It neither
    // allocates nor locks, so it does not matter which locks the other threads held.
    match unsafe { libc::fork() } {
        0 => {
            detach(streams, fate);
            let _ = io::write(their_failure, &execute(command, &mut words, &environment));
            // SAFETY: it ends the child, and runs nothing of the parent's.
            unsafe { libc::_exit(127) }
        }
        number => {
            let pid = Pid::from_raw(number.max(0)).ok_or_else(errno::last)?;
            // Parent and child both set the process group, so that it exists whichever runs first.
            // But the leader of a group could not start a session.
            if matches!(fate, Fate::Killed) {
                let _ = process::setpgid(Some(pid), Some(pid));
            }
            Ok((pid, StartFailure(failure)))
        }
    }
}

impl StartFailure {
    /// Returns the error if the program could not be started. Call this after the child has exited.
    pub fn error(&self) -> Option<Error> {
        let mut words = [0; 2];
        io::read(&self.0, &mut words).ok().filter(|&length| length == words.len())?;
        let [program, number] = words;
        let error = match number {
            NOT_ON_PATH => error!("not found on PATH or in /usr/sbin and /sbin"),
            _ => Error::from(Errno::from_raw_os_error(number.into())).at("cannot run it"),
        };
        Some(match program {
            SUDO => error.at("sudo").with_cause(Cause::SudoMissing),
            _ => error.with_cause(Cause::ToolMissing),
        })
    }
}

/// Builds a null-terminated array of pointers for `execve`.
fn pointers(first: &[*const c_char], rest: &[CString]) -> Vec<*const c_char> {
    first.iter().copied().chain(rest.iter().map(|word| word.as_ptr())).chain([null()]).collect()
}

fn detach([stdin, stdout, stderr]: [BorrowedFd; 3], fate: Fate) {
    crash::stop_catching();
    match fate {
        Fate::Killed => {
            let _ = process::setpgid(None, None);
            // Have the kernel kill the tool if we crash or are killed.
            let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
            signals::restore_defaults();
        }
        Fate::LeftRunning(lock) => {
            let _ = process::setsid();
            let _ = io::fcntl_setfd(lock, FdFlags::empty());
            signals::shield();
        }
    }
    let _ = stdio::dup2_stdin(stdin);
    let _ = stdio::dup2_stdout(stdout);
    let _ = stdio::dup2_stderr(stderr);
}

/// Executes the program. Returns only on failure, with the two bytes for [`StartFailure`].
fn execute(
    command: &CommandLine,
    words: &mut [*const c_char],
    environment: &[*const c_char],
) -> [u8; 2] {
    let (program, first_word) = match command.sudo_paths.as_deref().map(locate) {
        Some(None) => return [SUDO, NOT_ON_PATH],
        Some(Some(sudo)) => {
            words[0] = sudo.as_ptr();
            (SUDO, 0)
        }
        None => (TOOL, 2),
    };
    let Some(tool) = locate(&command.tool_paths) else { return [TOOL, NOT_ON_PATH] };
    words[2] = tool.as_ptr();
    let words = &words[first_word..];
    // SAFETY: both lists end in a null pointer, and their strings end in NUL and are still alive.
    unsafe { libc::execve(words[0], words.as_ptr(), environment.as_ptr()) };
    [program, errno::last().raw_os_error() as u8]
}

/// Finds the first executable path. A single path is not checked, so that `execve` reports what is wrong.
fn locate(paths: &[CString]) -> Option<&CStr> {
    let is_executable = |path: &CStr| {
        rustix::fs::stat(path).is_ok_and(|status| fs::file_type(&status) == FileType::RegularFile)
            && rustix::fs::access(path, Access::EXEC_OK).is_ok()
    };
    paths.iter().map(CString::as_c_str).find(|path| paths.len() == 1 || is_executable(path))
}
