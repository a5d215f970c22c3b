//! Adds a timeout to a blocking call, for callers that must carry on even if the call hangs.

use std::sync::{Arc, Mutex};

use super::deadline::Deadline;
use super::event_fd::EventFd;
use super::thread::{self, lock};
use crate::error::Result;

/// Runs `work` on a new thread. If it has not finished by the deadline, the thread is abandoned.
pub fn run<T: Default + Send + 'static>(
    deadline: Deadline,
    work: Box<dyn FnOnce() -> Result<T> + Send>,
) -> Result<T> {
    let state = Arc::new((EventFd::new()?, Mutex::new(Ok(T::default()))));
    let theirs = Arc::clone(&state);
    thread::start(Box::new(move || {
        let (done, result) = &*theirs;
        *lock(result) = work();
        done.notify();
    }))?;
    let (done, result) = &*state;
    done.wait(deadline).inspect_err(|_| thread::note_left_behind())?;
    std::mem::replace(&mut lock(result), Ok(T::default()))
}
