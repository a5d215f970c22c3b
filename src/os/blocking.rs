//! Gives a deadline to a call that has none, where the caller has something to say even without it.

use std::sync::{Arc, Mutex};

use super::deadline::Deadline;
use super::event_fd::EventFd;
use super::thread::{self, lock};
use crate::error::Result;

/// Runs `work` on a thread, which is left behind if it has not ended by the deadline.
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
