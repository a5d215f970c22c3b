//! Parses `sacctmgr show stats`, in the layout of Slurm 20.02 and later, and in the older one.
//!
//! A cut cannot be detected in the last number of a last row whose `ave_time` is 0, or in the older layout
//! between two users' rows.

use super::stats::{Figure, Period, Rollup, Scope, Stats};
use crate::error::{Result, error};
use crate::limits;
use crate::scan::cursor::{Cursor, contains, number, split};
use crate::scan::lines::Lines;
use crate::scan::window::Window;
use crate::slurm::collector::Context;
use crate::slurm::report::{Author, LineOutcome, unix_time};

const FIGURES: [(&str, Figure); 5] = [
    ("Last cycle:", Figure::Last),
    ("Max cycle:", Figure::Max),
    ("Total time:", Figure::Total),
    ("Total cycles:", Figure::Cycles),
    ("Mean cycle:", Figure::Mean),
];

/// A row of the old layout holds these, in this order.
const OLD_FIGURES: [(&str, Figure); 4] = [
    ("count:", Figure::Cycles),
    ("ave_time:", Figure::Mean),
    ("max_time:", Figure::Max),
    ("total_time:", Figure::Total),
];

/// Scans the lines that come before the tables of RPCs.
struct RollupScanner<'a> {
    stats: &'a mut Stats,
    /// The Hour, Day and Month blocks that follow belong to this scope.
    owner: Option<Scope>,
    /// While this is true, a line such as `Last cycle:` belongs to the last rollup.
    in_block: bool,
}

pub fn scan(window: &mut Window, stats: &mut Stats, context: &mut Context) -> Result<()> {
    let mut scanner = RollupScanner { stats, owner: None, in_block: false };
    let mut lines = Lines::of_tool(window);
    let mut line_number: usize = 0;
    while let Some(line) = lines.next()? {
        line_number += 1;
        let outcome = match (scanner.stats.rpcs.scan_line(line)?, line.text.trim_ascii()) {
            (Some(outcome), _) => outcome,
            (None, []) => LineOutcome::Unknown,
            (None, text) => scanner.rollup_line(text)?,
        };
        outcome.record(line, line_number, context)?;
    }
    stats.rpcs.require_both_tables("sacctmgr show stats")?;
    // The old layout, which has no date, lists only the first users, so its tables need not add up.
    if window.is_saved() && stats.since.is_some() {
        stats.rpcs.warn_if_truncated(context);
    }
    Ok(())
}

impl RollupScanner<'_> {
    fn rollup_line(&mut self, text: &[u8]) -> Result<LineOutcome> {
        let mut cursor = Cursor::new(text);
        if Author::of(text) == Some(Author::Sdiag) {
            return Err(error!("this is the output of sdiag; expected sacctmgr show stats"));
        }
        if let Some(&(_, figure)) = FIGURES.iter().find(|(label, _)| cursor.eat(label)) {
            return Ok(self.set(figure, number(cursor.skip_spaces().rest())));
        }
        // Any other line ends the block, and any line but a period also ends the cluster. Otherwise
        // the values under a heading that we cannot parse would be attributed to the previous heading.
        self.in_block = false;
        let owner = self.owner.take();
        let periods = [("Hour", Period::Hour), ("Day", Period::Day), ("Month", Period::Month)];
        if let Some(&(_, period)) = periods.iter().find(|(name, _)| cursor.eat(name)) {
            self.owner = owner;
            return owner
                .map_or(Ok(LineOutcome::Garbled), |owner| self.begin(owner, Some(period), text));
        }
        if cursor.eat("Internal DBD rollup") {
            self.begin(Scope::Internal, None, text)
        } else if cursor.eat("User RPC rollup") {
            self.begin(Scope::User, None, text)
        } else if cursor.eat("Rollup statistics") {
            self.owner = Some(Scope::Internal);
            Ok(LineOutcome::Used)
        } else if cursor.eat("Cluster '") {
            let name = cursor.rest().strip_suffix(b"' rollup statistics");
            if let Some((index, true)) = name.map(|name| self.stats.clusters.insert(&[name])) {
                limits::ROLLUPS.allow(index + 1)?;
                self.owner = Some(Scope::Cluster(index));
            }
            Ok(LineOutcome::used_if(self.owner.is_some()))
        } else if cursor.eat("Data since") {
            self.stats.since = unix_time(text);
            Ok(LineOutcome::used_if(self.stats.since.is_some()))
        } else {
            Ok(LineOutcome::Unknown)
        }
    }

    /// Begins a rollup at `Day   last ran Fri Mar 01 00:00:00 2024 (1709251200)`. In the old layout,
    /// this line holds the whole rollup.
    fn begin(&mut self, scope: Scope, period: Option<Period>, text: &[u8]) -> Result<LineOutcome> {
        // A cluster's blocks are adjacent, because a repeated cluster name is rejected.
        let is_own =
            |rollup: &&Rollup| rollup.scope == scope || !matches!(scope, Scope::Cluster(_));
        let mut earlier = self.stats.rollups.iter().rev().take_while(is_own);
        if earlier.any(|rollup| (rollup.scope, rollup.period) == (scope, period)) {
            self.owner = None;
            self.in_block = false;
            return Ok(LineOutcome::Garbled);
        }
        let rollup = if contains(text, "count:") {
            let Some(rollup) = old_row(text, scope, period) else {
                return Ok(LineOutcome::Garbled);
            };
            rollup
        } else {
            self.in_block = true;
            Rollup::new(scope, period)
        };
        self.stats.rollups.push(rollup);
        limits::ROLLUPS.allow(self.stats.rollups.len())?;
        Ok(if self.in_block {
            self.set(Figure::LastRun, unix_time(text))
        } else {
            LineOutcome::Used
        })
    }

    fn set(&mut self, figure: Figure, value: Option<u64>) -> LineOutcome {
        let rollup = self.stats.rollups.last_mut().filter(|_| self.in_block);
        let both = rollup.zip(value);
        LineOutcome::used_if(both.is_some_and(|(rollup, value)| rollup.set(figure, value)))
    }
}

/// Parses `Hour       count:8      ave_time:150000 max_time:300000 total_time:1200000`.
fn old_row(text: &[u8], scope: Scope, period: Option<Period>) -> Option<Rollup> {
    let mut rollup = Rollup::new(scope, period);
    let mut cursor = Cursor::new(&text[split(text, "count:")?.0.len()..]);
    for (label, figure) in OLD_FIGURES {
        rollup.set(figure, cursor.labelled(label)?);
    }
    cursor.rest().is_empty().then_some(rollup)
}
