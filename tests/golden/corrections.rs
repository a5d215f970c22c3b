//! The results of a release that were wrong, and are no longer given.

pub struct Correction {
    /// A part of the call.
    pub call: &'static str,
    /// A part of each line that is gone.
    pub lines: &'static [&'static str],
    pub reason: &'static str,
}

pub const ALL: &[Correction] = &[];

impl Correction {
    pub fn covers(&self, call: &str, line: &str) -> bool {
        call.contains(self.call) && self.lines.iter().any(|part| line.contains(part))
    }
}
