//! A tool running as a child process: reads its output and exit status, and kills it when dropped,
//! unless its `Fate` forbids that.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Mutex;
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::io;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, WaitOptions};

use super::deadline::{Deadline, Halt};
use super::spawn::{Fate, StartFailure, spawn};
use super::thread::lock;
use super::tool::CommandLine;
use crate::error::{Cause, Error, Result, error};
use crate::text::{Lossy, message, put};

/// How long a tool has to exit after SIGTERM, and again after SIGKILL.
const GRACE: Duration = Duration::from_millis(50);
/// After the tool exits, this much silence ends its output, even if a grandchild keeps the pipe open.
const QUIET: Duration = Duration::from_millis(100);
/// How often we poll for the exit status. A pidfd would avoid polling, but many clusters run Linux 4.18.
const POLL_INTERVAL: Duration = Duration::from_micros(500);
/// Once this many children cannot be killed, we start no more.
const MAX_UNREAPED: usize = 64;

/// Children that were left running, or that survived SIGKILL.
/// Those are stuck in a driver, or run under sudo where we cannot signal them.
static UNREAPED: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

pub struct Child {
    pid: Pid,
    may_be_killed: bool,
    start_failure: StartFailure,
    /// Each pipe becomes `None` at end of file.
    stdout: Option<OwnedFd>,
    stderr: Option<OwnedFd>,
    /// The start of standard error. The rest is read and dropped, so the tool never blocks on it.
    error_text: heapless::Vec<u8, 320>,
}

impl Child {
    pub fn start(command: &CommandLine, fate: Fate) -> Result<Self> {
        let mut unreaped = lock(&UNREAPED);
        unreaped.retain(|&pid| !reap(pid));
        if unreaped.len() >= MAX_UNREAPED {
            return Err(error!(
                "not started, since {} earlier runs cannot be killed",
                MAX_UNREAPED
            ));
        }
        drop(unreaped);
        let pipe = || pipe_with(PipeFlags::CLOEXEC);
        // A pipe without a writer reads like /dev/null, which an initramfs may lack.
        let (stdin, _) = pipe()?;
        let (stdout, their_stdout) = pipe()?;
        let (stderr, their_stderr) = pipe()?;
        let streams = [stdin.as_fd(), their_stdout.as_fd(), their_stderr.as_fd()];
        let (pid, start_failure) = spawn(command, streams, fate)
            .map_err(|errno| Error::from(errno).at("cannot start a process"))?;
        Ok(Self {
            pid,
            may_be_killed: matches!(fate, Fate::Killed),
            start_failure,
            stdout: Some(stdout),
            stderr: Some(stderr),
            error_text: heapless::Vec::new(),
        })
    }

    /// Reads standard output. Returns 0 only after the tool has exited with 0,
    /// and an error if the tool failed.
    pub fn read(&mut self, buffer: &mut [u8], deadline: Deadline) -> Result<usize> {
        let mut pause = POLL_INTERVAL;
        loop {
            let exit = self.exit();
            let span = match (&self.stdout, &self.stderr, exit) {
                (None, None, Some(exit)) => return self.outcome(exit),
                (None, None, None) => pause,
                _ => QUIET,
            };
            pause = (pause * 2).min(QUIET);
            let streams = [&self.stdout, &self.stderr].map(|pipe| pipe.as_ref().map(AsFd::as_fd));
            let [has_output, has_errors] =
                match deadline.within(span).wait_any(streams, PollFlags::IN) {
                    Err(Halt::TimedOut) if !deadline.has_passed() => match exit {
                        Some(exit) if self.is_drained() => return self.outcome(exit),
                        _ => continue,
                    },
                    other => other?,
                };
            if has_errors {
                let length = read_pipe(&mut self.stderr, buffer)?;
                let room = self.error_text.capacity() - self.error_text.len();
                let _ = self.error_text.extend_from_slice(&buffer[..length.min(room)]);
            }
            if has_output && let length @ 1.. = read_pipe(&mut self.stdout, buffer)? {
                return Ok(length);
            }
        }
    }

    /// A timeout does not prove that the pipe is empty: this process may not have been scheduled.
    fn is_drained(&self) -> bool {
        self.stdout.as_ref().is_none_or(|pipe| io::ioctl_fionread(pipe) == Ok(0))
    }

    /// Polls for the exit status without reaping the child,
    /// so that no other process group can reuse its pid.
    fn exit(&self) -> Option<WaitIdStatus> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        process::waitid(WaitId::Pid(self.pid), options).ok().flatten()
    }

    fn outcome(&self, exit: WaitIdStatus) -> Result<usize> {
        if let Some(error) = self.start_failure.error() {
            return Err(error);
        }
        let mut text = match exit.exit_status() {
            Some(0) => return Ok(0),
            Some(code) => message!("exit status {}", code as usize),
            None => {
                message!("killed by signal {}", exit.terminating_signal().unwrap_or(0) as usize)
            }
        };
        if !self.error_text.trim_ascii().is_empty() {
            put!(text, ": {}", Lossy(&without_process_ids(self.error_text.trim_ascii())));
        }
        // sudo exits with 1 when it denies a command, but so may the tool.
        // Only the message tells them apart.
        let is_refusal = self.error_text.starts_with(b"sudo: ") && exit.exit_status() == Some(1);
        Err(Error::from(text).with_cause(if is_refusal {
            Cause::SudoRefused
        } else {
            Cause::ToolFailed
        }))
    }

    fn signal_and_wait(&self, signal: Signal) {
        let _ = process::kill_process_group(self.pid, signal);
        // The tool may have left its process group.
        if process::getpgid(Some(self.pid)) != Ok(self.pid) {
            let _ = process::kill_process(self.pid, signal);
        }
        let deadline = Deadline::grace(GRACE);
        while self.exit().is_none() && !deadline.has_passed() {
            let _ = deadline.within(POLL_INTERVAL).sleep();
        }
    }
}

impl Drop for Child {
    /// Kills the whole process group, whether or not the tool has finished.
    fn drop(&mut self) {
        if self.may_be_killed {
            self.signal_and_wait(Signal::TERM);
            self.signal_and_wait(Signal::KILL);
        }
        if !reap(self.pid) {
            lock(&UNREAPED).push(self.pid);
        }
    }
}

fn reap(pid: Pid) -> bool {
    !matches!(process::waitpid(Some(pid), WaitOptions::NOHANG), Ok(None))
}

fn read_pipe(pipe: &mut Option<OwnedFd>, buffer: &mut [u8]) -> io::Result<usize> {
    let length = pipe.as_ref().map_or(Ok(0), |pipe| io::read(pipe, buffer))?;
    if length == 0 {
        *pipe = None;
    }
    Ok(length)
}

/// Removes each pid such as `[1234] `.
/// It would make a repeated message look new, and be logged every cycle.
fn without_process_ids(text: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut rest = text;
    while let Some((&first, later)) = rest.split_first() {
        let digits = later.iter().take_while(|byte| byte.is_ascii_digit()).count();
        rest = match later[digits..].strip_prefix(b"] ") {
            Some(after) if first == b'[' && digits > 0 => after,
            _ => {
                kept.push(first);
                later
            }
        };
    }
    kept
}
