//! Catches the program's own death, so that it is never silent.
//!
//! Running out of memory and a panic both end in an abort, which is a signal. The handler parks
//! the thread that got it and wakes the main thread, which can still publish the failure.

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

static CRASH: OnceLock<Crash> = OnceLock::new();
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

/// A descriptor that stays readable after a crash.
pub fn notice() -> Option<BorrowedFd<'static>> {
    WAKE_MAIN.get().map(EventFd::descriptor)
}

pub fn happened() -> Option<Crash> {
    CRASH.get().copied()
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
    let crash =
        CRASH.get_or_init(|| if is_out_of_memory { Crash::OutOfMemory } else { Crash::Bug });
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
