//! Catches a crash, so that the program can write that it failed.
//!
//! Running out of memory and a panic both end in an abort, which is a signal. The handler parks
//! the thread that got it and wakes the main thread, which can still publish the failure.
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

/// An abort is one of the first three, by the build and the processor.
const SIGNALS: [libc::c_int; 5] =
    [libc::SIGABRT, libc::SIGILL, libc::SIGTRAP, libc::SIGSEGV, libc::SIGBUS];

const NO_CRASH: u8 = u8::MAX;

/// The first crash, as its place in `Crash::ALL`. A handler may not take the lock of a `OnceLock`.
static CRASH: AtomicU8 = AtomicU8::new(NO_CRASH);
static EXIT_CODE: AtomicU8 = AtomicU8::new(1);
static WAKE_MAIN: OnceLock<EventFd> = OnceLock::new();

thread_local! {
    /// The main thread counts its signals. The other threads have no count.
    static SIGNALS_ON_MAIN: std::cell::Cell<Option<u8>> = const { std::cell::Cell::new(None) };
}

impl Crash {
    pub const ALL: [Self; 2] = [Self::OutOfMemory, Self::Bug];

    pub fn text(self) -> &'static str {
        match self {
            Self::OutOfMemory => "out of memory; raise the limit, or collect less",
            Self::Bug => "crashed; this is a bug in hpc-textfile, so please report it",
        }
    }
}

/// The calling thread becomes the main one. If that itself crashes, the process exits with `code`.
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

/// A forked child calls this. With the handler, its crash would be taken for its parent's.
pub(super) fn stop_catching() {
    for signal in SIGNALS {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

/// A descriptor that stays readable after a crash.
pub fn notice() -> Option<BorrowedFd<'static>> {
    WAKE_MAIN.get().map(EventFd::descriptor)
}

pub fn happened() -> Option<Crash> {
    Crash::ALL.get(usize::from(CRASH.load(SeqCst))).copied()
}

/// Lets a signal, or else an alarm after `span`, end the process whatever it then waits for.
pub fn limit_remaining_life(span: Duration) {
    signals::unblock_stop();
    // SAFETY: it only sets a timer.
    unsafe { libc::alarm(span.as_secs().min(3600) as u32 + 1) };
}

extern "C" fn handle(_signal: libc::c_int) {
    // The allocation that failed has left its error number in this thread.
    let is_out_of_memory = errno::last() == Errno::NOMEM;
    let crash = if is_out_of_memory { Crash::OutOfMemory } else { Crash::Bug };
    let _ = CRASH.compare_exchange(NO_CRASH, crash as u8, SeqCst, SeqCst);
    WAKE_MAIN.get().inspect(|event| event.notify());
    match SIGNALS_ON_MAIN.get() {
        // If another process sent the signal, the main thread goes on and reports it.
        Some(0) => SIGNALS_ON_MAIN.set(Some(1)),
        // The same instruction has faulted again, so nobody is left to publish.
        Some(_) => {
            for text in ["hpc-textfile: ", crash.text(), "\n"] {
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
