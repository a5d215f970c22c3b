//! Catches crashes, so that the program can still report that it failed.
//!
//! Running out of memory and a panic both abort, which raises a signal. The handler suspends the
//! thread that crashed and wakes the main thread, which publishes the failure.
//!
//! A stack overflow is not caught, since the handler would need a stack of its own. Instead, every
//! recursion has a limit on its depth.

#![allow(unsafe_code)]

use std::os::fd::BorrowedFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::time::Duration;

use rustix::io::{self, Errno};
use rustix::stdio;

use super::event_fd::EventFd;
use super::{errno, signals};

#[derive(Clone, Copy, PartialEq)]
pub enum Crash {
    OutOfMemory,
    Bug,
}

/// An abort raises one of the first three, depending on the build and the processor.
const SIGNALS: [libc::c_int; 5] =
    [libc::SIGABRT, libc::SIGILL, libc::SIGTRAP, libc::SIGSEGV, libc::SIGBUS];

const NO_CRASH: u8 = 0;
const OUT_OF_MEMORY: u8 = 1;
const BUG: u8 = 2;

/// The first crash. A `OnceLock<Crash>` would not be safe in a signal handler.
static CRASH: AtomicU8 = AtomicU8::new(NO_CRASH);
static EXIT_CODE: AtomicU8 = AtomicU8::new(1);
static WAKE_MAIN: OnceLock<EventFd> = OnceLock::new();

thread_local! {
    /// How many crash signals the main thread has received. `None` on all other threads.
    static SIGNALS_ON_MAIN: std::cell::Cell<Option<u8>> = const { std::cell::Cell::new(None) };
}

impl Crash {
    pub fn text(self) -> &'static str {
        match self {
            Self::OutOfMemory => "out of memory; raise the limit, or collect less",
            Self::Bug => "crashed; this is a bug in hpc-textfile, so please report it",
        }
    }
}

/// Installs the handler. Call this on the main thread.
/// If that thread crashes, the process exits with `code`.
pub fn catch(code: u8) {
    EXIT_CODE.store(code, SeqCst);
    SIGNALS_ON_MAIN.set(Some(0));
    if let Ok(event) = EventFd::new() {
        let _ = WAKE_MAIN.set(event);
    }
    for signal in SIGNALS {
        // SAFETY: the handler uses only atomics and system calls.
        unsafe { libc::signal(signal, handle as *const () as libc::sighandler_t) };
    }
}

/// Removes the handler in a forked child, whose crash would otherwise be reported as the parent's.
pub(super) fn stop_catching() {
    for signal in SIGNALS {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

/// A file descriptor that becomes readable after a crash, and stays so.
pub fn notice() -> Option<BorrowedFd<'static>> {
    WAKE_MAIN.get().map(EventFd::descriptor)
}

pub fn happened() -> Option<Crash> {
    match CRASH.load(SeqCst) {
        NO_CRASH => None,
        OUT_OF_MEMORY => Some(Crash::OutOfMemory),
        _ => Some(Crash::Bug),
    }
}

/// Makes sure that the process ends even if it blocks: on a stop signal, or by SIGALRM after `span`.
pub fn limit_remaining_life(span: Duration) {
    signals::unblock_stop();
    // SAFETY: it only sets a timer.
    unsafe { libc::alarm(span.as_secs().min(3600) as u32 + 1) };
}

extern "C" fn handle(_signal: libc::c_int) {
    // A failed allocation leaves ENOMEM in this thread's errno.
    let crash = if errno::last() == Errno::NOMEM { OUT_OF_MEMORY } else { BUG };
    let _ = CRASH.compare_exchange(NO_CRASH, crash, SeqCst, SeqCst);
    if let Some(event) = WAKE_MAIN.get() {
        event.notify();
    }
    match SIGNALS_ON_MAIN.get() {
        // If another process sent the signal, the main thread goes on and reports it.
        Some(0) => SIGNALS_ON_MAIN.set(Some(1)),
        // The same instruction has faulted again. The main thread cannot publish the failure, so exit.
        Some(_) => {
            for text in ["hpc-textfile: ", happened().unwrap_or(Crash::Bug).text(), "\n"] {
                let _ = io::write(stdio::stderr(), text.as_bytes());
            }
            // SAFETY: it ends the process, and runs nothing that may be damaged.
            unsafe { libc::_exit(EXIT_CODE.load(SeqCst).into()) }
        }
        None => loop {
            rustix::event::pause();
        },
    }
}
