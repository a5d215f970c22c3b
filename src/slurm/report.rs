//! What the reports of sacctmgr and sdiag have in common, beside their tables of RPCs.

use super::collector::Context;
use crate::error::Result;
use crate::scan::cursor::{number, split_last};
use crate::scan::lines::Line;
use crate::text::put;

/// The two reports share many labels, but are about different daemons.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Sacctmgr,
    Sdiag,
}

/// What became of a line of a report.
#[derive(Clone, Copy, PartialEq)]
pub enum LineOutcome {
    Used,
    Garbled,
    /// The line is part of the banner, a prompt, or something that a later Slurm has added.
    Unknown,
}

impl Author {
    /// Tells who printed a line, if only one of the two prints such a line.
    pub fn of(text: &[u8]) -> Option<Self> {
        const OWN_LINES: [(&str, Author); 7] = [
            ("sacctmgr show stats output", Author::Sacctmgr),
            ("Internal DBD rollup", Author::Sacctmgr),
            ("Rollup statistics", Author::Sacctmgr),
            ("sdiag output", Author::Sdiag),
            ("Server thread count", Author::Sdiag),
            ("Main schedule statistics", Author::Sdiag),
            ("Latency for ", Author::Sdiag),
        ];
        let own = OWN_LINES.iter().find(|(start, _)| text.starts_with(start.as_bytes()));
        own.map(|&(_, author)| author)
    }
}

impl LineOutcome {
    pub fn used_if(is_sound: bool) -> Self {
        if is_sound { Self::Used } else { Self::Garbled }
    }

    /// Counts a garbled line, and refuses an overlong one unless it was of no interest.
    pub fn record(self, line: Line, line_number: usize, context: &mut Context) -> Result<()> {
        if self != Self::Unknown {
            line.require_whole()?;
        }
        if self == Self::Garbled {
            put!(context.skip_values(1), "line {} is garbled or repeated; left out", line_number);
        }
        Ok(())
    }
}

/// The `(1709251200)` that ends a line. The date before it is in local time.
pub fn unix_time(text: &[u8]) -> Option<u64> {
    number(split_last(text, "(")?.1.strip_suffix(b")")?)
}
