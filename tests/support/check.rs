//! Runs `check` on a tree: `tree.check("--expect-ports 4").has_status(CRITICAL).says("DOWN")`.

use super::{Run, Scratch, run};

/// These are the exit codes of a monitoring plugin.
pub const OK: i32 = 0;
pub const WARNING: i32 = 1;
pub const CRITICAL: i32 = 2;
pub const UNKNOWN: i32 = 3;

pub struct Checked(Run);

impl Scratch {
    #[must_use]
    pub fn check(&self, flags: &str) -> Checked {
        Checked(run(&format!("check --sysfs {self} {flags}")))
    }
}

impl Checked {
    /// The exit code and the first word must both give the status, and there must be one line.
    #[track_caller]
    pub fn has_status(self, status: i32) -> Self {
        let run = self.0.exits(status);
        let word = ["OK: ", "WARNING: ", "CRITICAL: ", "UNKNOWN: "][status as usize];
        assert!(run.stdout.starts_with(word) && run.stdout.lines().count() == 1, "{}", run.stdout);
        Self(run)
    }

    #[track_caller]
    pub fn says(self, words: &str) {
        assert!(!words.is_empty(), "every output has the empty text");
        assert!(self.0.stdout.contains(words), "no {words:?} in: {}", self.0.stdout);
    }
}
