//! Retries a failing read less and less often, because each attempt may add a line to the kernel's log.

/// After this many failures in a row, cycles are skipped between tries.
const FAILURES_BEFORE_BACKOFF: u8 = 3;
/// The pause doubles at most this many times, so that a recovery is detected soon.
const MAX_DOUBLINGS: u8 = 3;

#[derive(Default)]
pub struct Backoff {
    failures: u8,
    cycles_to_skip: u8,
}

impl Backoff {
    /// Whether to try in this cycle. Call it once per cycle, because it counts the skipped cycles.
    pub fn is_due(&mut self) -> bool {
        let is_due = self.cycles_to_skip == 0;
        self.cycles_to_skip = self.cycles_to_skip.saturating_sub(1);
        is_due
    }

    pub fn note(&mut self, succeeded: bool) {
        self.failures = if succeeded { 0 } else { self.failures.saturating_add(1) };
        if let Some(doublings) = self.failures.checked_sub(FAILURES_BEFORE_BACKOFF) {
            self.cycles_to_skip = 1 << doublings.min(MAX_DOUBLINGS);
        }
    }
}
