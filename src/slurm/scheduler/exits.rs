//! Counts why the cycles of the main and backfill schedulers ended. sdiag prints this since Slurm 23.11.

use crate::error::Result;
use crate::exposition::{Page, Type};
use crate::limits;
use crate::scan::cursor::{number, split_last};
use crate::slurm::names::{Table, labels};
use crate::slurm::report::LineOutcome;

/// The key is the scheduler and the reason.
#[derive(Default)]
pub struct Exits(Table<Option<u64>>);

impl Exits {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Parses a row such as `Hit max_rpc_cnt:4317`.
    pub fn scan_row(&mut self, scheduler: &str, text: &[u8]) -> Result<LineOutcome> {
        let (phrase, digits) = split_last(text, ":").unwrap_or_default();
        let Some(count) = number(digits.trim_ascii()).filter(|_| !phrase.is_empty()) else {
            return Ok(LineOutcome::Garbled);
        };
        let place = self.0.entry(&[scheduler.as_bytes(), &reason(phrase)], &limits::REASONS)?;
        let is_new = place.is_none();
        place.get_or_insert(count);
        Ok(LineOutcome::used_if(is_new))
    }

    pub fn render(&self, page: &mut Page) {
        let mut family = page.family(Type::Counter, "cycle_exits_total", "Why cycles ended.");
        for (key, &count) in self.0.iter() {
            family.sample_if_known(&labels(&["scheduler", "reason"], key), count);
        }
    }
}

/// Returns the label for a phrase: the setting that it names, as in `Hit max_rpc_cnt` and
/// `Timeout (bf_max_time)`, or else the phrase in snake case. So new reasons need no change here.
fn reason(phrase: &[u8]) -> Vec<u8> {
    let setting = phrase.strip_suffix(b")").and_then(|rest| Some(split_last(rest, "(")?.1));
    let words = setting.or(phrase.strip_prefix(b"Hit ")).unwrap_or(phrase);
    let plain =
        |byte: &u8| if byte.is_ascii_alphanumeric() { byte.to_ascii_lowercase() } else { b'_' };
    words.iter().map(plain).collect()
}
