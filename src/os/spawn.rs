//! Starts a program. `std::process` would pass on our blocked signals, and weighs more.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::null;

use rustix::io::{Errno, Result};
use rustix::process::Pid;

use super::{fs, signals};

unsafe extern "C" {
    static environ: *const *const c_char;
}

/// Runs `words` in a process group of its own, with `LC_ALL=C` and these standard streams.
pub fn spawn(words: &[Vec<u8>], streams: [BorrowedFd; 3]) -> Result<Pid> {
    let words: Vec<Vec<u8>> = words.iter().map(|word| fs::join(&[word, b"\0"])).collect();
    let mut arguments: Vec<*const c_char> = words.iter().map(|word| word.as_ptr().cast()).collect();
    arguments.push(null());
    let environment = environment();
    let flags =
        libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
    let mut actions = MaybeUninit::uninit();
    let mut attributes = MaybeUninit::uninit();
    let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
    let mut pid = 0;
    // SAFETY: both structures are initialised before use and destroyed after it. Both lists end in
    // a null pointer, and their strings, which end in NUL, outlive the call.
    let code = unsafe {
        // If our parent left SIGCHLD ignored, the kernel would discard the exit status.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::posix_spawn_file_actions_init(actions);
        libc::posix_spawnattr_init(attributes);
        libc::posix_spawnattr_setflags(attributes, flags as _);
        libc::posix_spawnattr_setsigmask(attributes, &signals::signal_set(&[]));
        let to_default = signals::signal_set(&[libc::SIGTERM, libc::SIGPIPE]);
        libc::posix_spawnattr_setsigdefault(attributes, &to_default);
        let mut code = 0;
        for (number, stream) in (0..).zip(streams) {
            code = code.max(libc::posix_spawn_file_actions_adddup2(
                actions,
                stream.as_raw_fd(),
                number,
            ));
        }
        if code == 0 {
            let (argv, envp) = (arguments.as_ptr().cast(), environment.as_ptr().cast());
            code = libc::posix_spawn(&mut pid, arguments[0], actions, attributes, argv, envp);
        }
        libc::posix_spawnattr_destroy(attributes);
        libc::posix_spawn_file_actions_destroy(actions);
        code
    };
    match code {
        0 => Pid::from_raw(pid).ok_or(Errno::CHILD),
        _ => Err(Errno::from_raw_os_error(code)),
    }
}

fn environment() -> Vec<*const c_char> {
    let mut entries = vec![c"LC_ALL=C".as_ptr()];
    // SAFETY: `environ` is a list of strings that ends in a null pointer, and we never change it.
    unsafe {
        let mut entry = environ;
        while !entry.is_null() && !(*entry).is_null() {
            if !CStr::from_ptr(*entry).to_bytes().starts_with(b"LC_ALL=") {
                entries.push(*entry);
            }
            entry = entry.add(1);
        }
    }
    entries.push(null());
    entries
}
