//! Blocks signals, so that they stay pending and never interrupt the program.
//!
//! A broken pipe or a file size limit then gives an ordinary error. A stop signal (SIGTERM, SIGINT
//! or SIGHUP) makes a signalfd readable, which the waits of all threads poll.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::OnceLock;

const STOP: [libc::c_int; 3] = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP];

static STOP_REQUEST: OnceLock<OwnedFd> = OnceLock::new();

/// This must run before any thread starts, since threads inherit the mask.
pub fn block() {
    // If SIGHUP is ignored, as under nohup, the user wants us to keep running after the terminal closes.
    let stop = signal_set(if is_ignored(libc::SIGHUP) { &STOP[..2] } else { &STOP });
    let errors = signal_set(&[libc::SIGPIPE, libc::SIGXFSZ]);
    // SAFETY: both sets are initialised, and the new descriptor has no other owner.
    unsafe {
        // If our parent left SIGCHLD ignored, the kernel would discard our tools' exit statuses.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_BLOCK, &errors, null_mut());
        let descriptor = libc::signalfd(-1, &stop, libc::SFD_CLOEXEC);
        if descriptor >= 0 {
            libc::sigprocmask(libc::SIG_BLOCK, &stop, null_mut());
            let _ = STOP_REQUEST.set(OwnedFd::from_raw_fd(descriptor));
        }
    }
}

/// A file descriptor that becomes readable on a stop signal, and stays so.
pub(super) fn stop_request() -> Option<BorrowedFd<'static>> {
    STOP_REQUEST.get().map(AsFd::as_fd)
}

/// Unblocks the stop signals, so that they end the process at once.
pub(super) fn unblock_stop() {
    // SAFETY: the set is initialised.
    unsafe { libc::sigprocmask(libc::SIG_UNBLOCK, &signal_set(&STOP), null_mut()) };
}

/// Gives a new child the signal handling that a tool expects.
pub(super) fn restore_defaults() {
    // SAFETY: the set is initialised, and no handler is installed.
    unsafe {
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_SETMASK, &signal_set(&[]), null_mut());
    }
}

/// Makes a new child deaf to the signals that a terminal, a closed pipe or systemd would end it with.
/// They are both ignored and blocked, since a tool may set its own handlers and a wrapper script may clear the mask.
pub(super) fn shield() {
    const ENDING: [libc::c_int; 5] =
        [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGPIPE];
    // SAFETY: the set is initialised, and no handler is installed.
    unsafe {
        for signal in ENDING {
            libc::signal(signal, libc::SIG_IGN);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &signal_set(&ENDING), null_mut());
    }
}

fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid action, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

fn signal_set(signals: &[libc::c_int]) -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: a set of zeros is a valid one, and `sigemptyset` makes it the empty one.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}
