//! Parsing that the reports of sacctmgr and sdiag share. Their RPC tables are in `rpc.rs`.

use super::collector::Context;
use crate::error::Result;
use crate::scan::cursor::{number, split_last};
use crate::scan::lines::Line;
use crate::text::put;

/// The tool that printed a report. The two reports share many labels, but describe different daemons.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Sacctmgr,
    Sdiag,
}

/// The result of parsing one line of a report.
#[derive(Clone, Copy, PartialEq)]
pub enum LineOutcome {
    Used,
    Garbled,
    /// The line is part of the banner, a prompt, or something that a later Slurm has added.
    Unknown,
}

impl Author {
    /// Identifies the tool from a line that only one of the two prints.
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
    pub fn used_if(is_valid: bool) -> Self {
        if is_valid { Self::Used } else { Self::Garbled }
    }

    /// Counts a garbled line as an error. Fails on an overlong line, unless the line is `Unknown`.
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

/// Parses the Unix time that ends a line, such as `(1709251200)`. The date before it is in local time.
pub fn unix_time(text: &[u8]) -> Option<u64> {
    number(split_last(text, "(")?.1.strip_suffix(b")")?)
}
