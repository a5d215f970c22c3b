//! Lets `q` on the terminal stop the process, as SIGTERM would.

use std::time::Duration;

use rustix::process::{Signal, getpgrp, getpid, kill_process};
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

use super::deadline::{Deadline, Halt};
use super::thread;

/// Holds the terminal's original settings, and restores them when dropped.
pub struct QuitKey(Termios);

impl QuitKey {
    /// Returns `None` unless standard input and output are terminals, and we are in the foreground.
    pub fn listen() -> Option<Self> {
        let original = termios::tcgetattr(stdin())
            .ok()
            .filter(|_| is_in_foreground() && termios::isatty(stdout()))?;
        let mut by_key = original.clone();
        by_key.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
        by_key.special_codes[SpecialCodeIndex::VMIN] = 1;
        termios::tcsetattr(stdin(), OptionalActions::Now, &by_key).ok()?;
        let guard = Self(original);
        thread::start(Box::new(await_key)).ok().map(|()| guard)
    }
}

impl Drop for QuitKey {
    fn drop(&mut self) {
        if is_in_foreground() {
            let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.0);
        }
    }
}

fn await_key() {
    let mut key = [0];
    while !matches!(key, [b'q' | b'Q']) {
        let is_over = match Deadline::after(Duration::from_secs(3600)).readable(stdin()) {
            Ok(()) if is_in_foreground() => rustix::io::read(stdin(), &mut key) != Ok(1),
            // We are in the background, so the key is meant for the shell.
            Ok(()) => Deadline::after(Duration::from_millis(200)).sleep().is_err(),
            Err(halt) => halt == Halt::Stopped,
        };
        if is_over {
            return;
        }
    }
    let _ = kill_process(getpid(), Signal::TERM);
}

/// A process in the background is suspended if it reads from the terminal or changes it.
fn is_in_foreground() -> bool {
    termios::tcgetpgrp(stdin()) == Ok(getpgrp())
}
