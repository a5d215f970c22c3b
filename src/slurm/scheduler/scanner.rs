//! Scans the report of sdiag.
//!
//! A cut cannot be detected after the 200th user, or in the last number of a last row whose `ave_time` is 0.

use super::Scheduler;
use super::table::{LINES, Section, Unit};
use crate::error::{Result, error};
use crate::scan::cursor::{contains, number};
use crate::scan::lines::Lines;
use crate::scan::window::Window;
use crate::slurm::collector::Context;
use crate::slurm::report::{Author, LineOutcome, unix_time};

/// slurmctld counts the RPCs of only this many users.
const MAX_USERS: usize = 200;

pub fn scan(window: &mut Window, scheduler: &mut Scheduler, context: &mut Context) -> Result<()> {
    let mut lines = Lines::of_tool(window);
    let mut section = Some(Section::General);
    let mut saw_scheduler = false;
    let mut line_number = 0;
    while let Some(line) = lines.next()? {
        line_number += 1;
        let outcome = match scheduler.rpcs.scan_line(line)? {
            Some(outcome) => outcome,
            None => figure_line(line.text, &mut section, scheduler)?,
        };
        saw_scheduler |= section == Some(Section::Main);
        outcome.record(line, line_number, context)?;
    }
    scheduler.rpcs.require_both_tables("sdiag")?;
    if !saw_scheduler {
        return Err(error!("no \"Main schedule statistics\"; expected the text of sdiag"));
    }
    if window.is_saved() && scheduler.rpcs.users() < MAX_USERS {
        scheduler.rpcs.warn_if_truncated(context);
    }
    Ok(())
}

/// Parses a line before the RPC tables. `section` is `None` under an unknown heading.
fn figure_line(
    line: &[u8],
    section: &mut Option<Section>,
    scheduler: &mut Scheduler,
) -> Result<LineOutcome> {
    let text = line.trim_ascii();
    if Author::of(text) == Some(Author::Sacctmgr) {
        return Err(error!("this is the output of sacctmgr; expected sdiag"));
    }
    let mut outcome = LineOutcome::Unknown;
    let mut is_known_label = false;
    for (line, place) in LINES.iter().zip(&mut scheduler.values) {
        let Some(value) = text.strip_prefix(line.label.as_bytes()) else { continue };
        is_known_label = true;
        if Some(line.section) == *section {
            outcome = store(value.trim_ascii(), line.unit, place);
        }
    }
    if is_known_label && outcome == LineOutcome::Unknown {
        // A heading is missing. Do not attribute the following lines to the previous scheduler.
        *section = None;
        return Ok(LineOutcome::Garbled);
    }
    if text.starts_with(b"Main schedule statistics") {
        *section = Some(Section::Main);
    } else if text.starts_with(b"Backfilling stats") {
        *section = Some(Section::Backfill);
    } else if text.starts_with(b"Main scheduler exit") {
        *section = Some(Section::MainExits);
    } else if text.starts_with(b"Backfill exit") {
        *section = Some(Section::BackfillExits);
    } else if *section != Some(Section::General) && !is_known_label && ends_section(text) {
        // An indented line is a row that has lost its number.
        let is_row = line.first().is_some_and(u8::is_ascii_whitespace);
        if is_row && text.ends_with(b":") && exits_of(*section).is_some() {
            return Ok(LineOutcome::Garbled);
        }
        *section = None;
    } else if let Some(name) = exits_of(*section).filter(|_| !text.is_empty()) {
        return scheduler.exits.scan_row(name, text);
    }
    Ok(outcome)
}

/// The label of the scheduler whose exits this section counts.
fn exits_of(section: Option<Section>) -> Option<&'static str> {
    match section? {
        Section::MainExits => Some("main"),
        Section::BackfillExits => Some("backfill"),
        Section::General | Section::Main | Section::Backfill => None,
    }
}

/// A section ends at a heading, or at the `Latency for` line that follows the last section.
fn ends_section(text: &[u8]) -> bool {
    let is_heading = !text.is_empty() && (text.ends_with(b":") || !contains(text, ":"));
    is_heading || text.starts_with(b"Latency for ")
}

fn store(text: &[u8], unit: Unit, place: &mut Option<u64>) -> LineOutcome {
    let value = match unit {
        // The backfill scheduler has not run yet.
        Unit::UnixTime if text == b"N/A" || unix_time(text) == Some(0) => return LineOutcome::Used,
        Unit::UnixTime => unix_time(text),
        Unit::Plain | Unit::Counter | Unit::Seconds => number(text),
    };
    let is_valid = value.is_some() && place.is_none();
    *place = place.or(value);
    LineOutcome::used_if(is_valid)
}
