//! Runs work in a child process, and returns its result even if the child cannot exit.
//!
//! A process cannot exit while one of its threads is stuck in a driver, so a caller such as Slurm would
//! hang waiting for it. With the work in a child, the process that the caller waits for has no such thread.

#![allow(unsafe_code)]

use std::os::fd::AsFd;
use std::time::Duration;

use rustix::io;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::deadline::{Deadline, Halt};
use super::{errno, streams, thread};
use crate::error::{Cause, Result, error};

/// After a stop signal, the child has this long to clean up.
const STOP_GRACE: Duration = Duration::from_secs(5);

/// Returns the exit code that `work` gives.
///
/// # Safety
///
/// No other thread may have been started. The child would inherit the locks that such a thread
/// holds, and the data that it has half changed.
pub unsafe fn run(deadline: Deadline, work: &mut dyn FnMut() -> u8) -> Result<u8> {
    let (reader, writer) = pipe_with(PipeFlags::CLOEXEC)?;
    // SAFETY: the caller promises that this is the only thread.
    let number = unsafe { libc::fork() };
    if number == 0 {
        let code = work();
        streams::release();
        let _ = io::write(&writer, &[code, thread::any_left_behind().into()]);
        // SAFETY: it ends the child, and runs nothing of the parent's.
        unsafe { libc::_exit(0) }
    }
    let child = Pid::from_raw(number.max(0)).ok_or_else(errno::last)?;
    drop(writer);
    let mut wait = deadline.readable(reader.as_fd());
    if wait == Err(Halt::Stopped) {
        let _ = kill_process(child, Signal::TERM);
        wait = Deadline::grace(STOP_GRACE.min(deadline.remaining())).readable(reader.as_fd());
    }
    if wait.is_err() {
        let _ = kill_process(child, Signal::KILL);
        return Err(error!("timed out; look for a mount that hangs").with_cause(Cause::TimedOut));
    }
    let mut result = [0; 2];
    if io::read(&reader, &mut result) != Ok(result.len()) {
        return Err(error!("crashed, or was killed; see dmesg"));
    }
    let [code, stuck_threads] = result;
    if stuck_threads == 0 {
        let _ = waitpid(Some(child), WaitOptions::empty());
    }
    Ok(code)
}
