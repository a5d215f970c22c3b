//! Scans `sacctmgr show stats`, in the layout since Slurm 20.02 and in the one before.

use super::stats::{Figure, Period, Rollup, Scope, Stats};
use crate::error::{Result, error};
use crate::limits;
use crate::run::Report;
use crate::scan::cursor::{Cursor, contains, number, split, split_last};
use crate::scan::lines::{Line, Lines};
use crate::scan::paste::Layout;
use crate::scan::window::Window;
use crate::text::put;

const LAYOUT: Layout = Layout::new(&["Data since", "last ran", "cycle", "time:", " statistics"]);

const FIGURES: [(&str, Figure); 5] = [
    ("Last cycle:", Figure::Last),
    ("Max cycle:", Figure::Max),
    ("Total time:", Figure::Total),
    ("Total cycles:", Figure::Cycles),
    ("Mean cycle:", Figure::Mean),
];

/// Rows of the old layout hold these, in this order.
const OLD_FIGURES: [(&str, Figure); 4] = [
    ("count:", Figure::Cycles),
    ("ave_time:", Figure::Mean),
    ("max_time:", Figure::Max),
    ("total_time:", Figure::Total),
];

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Rollups,
    ByOperation,
    ByUser,
}

struct Scanner<'a> {
    stats: &'a mut Stats,
    section: Section,
    /// Whose Hour, Day and Month follow.
    owner: Option<Scope>,
    /// Figures belong to the last rollup.
    in_block: bool,
    rows: usize,
}

/// What became of a line.
#[derive(PartialEq)]
enum LineOutcome {
    Used,
    Garbled,
    /// The banner, a prompt, or something of a later Slurm.
    Unknown,
}

pub fn scan(
    window: &mut Window,
    stats: &mut Stats,
    place: &str,
    report: &mut Report,
) -> Result<()> {
    window.begin_text()?;
    let mut scanner =
        Scanner { stats, section: Section::Rollups, owner: None, in_block: false, rows: 0 };
    let mut lines = Lines::of_tool(window, &LAYOUT);
    let mut line_number: usize = 0;
    while let Some(line) = lines.next()? {
        line_number += 1;
        let outcome = scanner.line(line)?;
        if outcome != LineOutcome::Unknown {
            line.require_whole()?;
        }
        if outcome == LineOutcome::Garbled {
            put!(
                report.skip_values(1),
                "{}: line {} is garbled or repeated; left out",
                place,
                line_number
            );
        }
    }
    match scanner.section {
        Section::ByUser => Ok(()),
        Section::ByOperation => Err(error!("cut off before the RPC statistics by user")),
        Section::Rollups => {
            Err(error!("no RPC statistics; expected the text of sacctmgr show stats"))
        }
    }
}

impl Scanner<'_> {
    fn line(&mut self, line: Line) -> Result<LineOutcome> {
        let text = line.text.trim_ascii();
        if let Some(subject) = text.strip_prefix(b"Remote Procedure Call statistics by ") {
            self.section = match (self.section, subject) {
                (Section::Rollups, b"message type") => Section::ByOperation,
                (Section::ByOperation, b"user") => Section::ByUser,
                _ => return Err(error!("RPC headings out of order; expected one whole report")),
            };
            return Ok(LineOutcome::Used);
        }
        match self.section {
            _ if text.is_empty() => Ok(LineOutcome::Unknown),
            Section::Rollups => self.rollup_line(text),
            Section::ByOperation | Section::ByUser => self.call_row(line),
        }
    }

    fn rollup_line(&mut self, text: &[u8]) -> Result<LineOutcome> {
        let mut cursor = Cursor::new(text);
        if let Some(&(_, figure)) = FIGURES.iter().find(|(label, _)| cursor.eat(label)) {
            let rollup = self.stats.rollups.last_mut().filter(|_| self.in_block);
            let both = rollup.zip(number(cursor.skip_spaces().rest()));
            return Ok(outcome(both.is_some_and(|(rollup, value)| rollup.set(figure, value))));
        }
        // Any other line ends the block, and one that is no period ends the cluster: what follows
        // a heading that we cannot read must not pass for the previous one's.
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
            if let Some((index, true)) = name.map(|name| self.stats.clusters.insert(name)) {
                limits::ROLLUPS.allow(index + 1)?;
                self.owner = Some(Scope::Cluster(index));
            }
            Ok(outcome(self.owner.is_some()))
        } else if cursor.eat("Data since") {
            self.stats.since = unix_time(text);
            Ok(outcome(self.stats.since.is_some()))
        } else {
            Ok(LineOutcome::Unknown)
        }
    }

    /// `Day   last ran Fri Mar 01 00:00:00 2024 (1709251200)`, or in the old layout a whole rollup.
    fn begin(&mut self, scope: Scope, period: Option<Period>, text: &[u8]) -> Result<LineOutcome> {
        // A cluster's blocks are adjacent, since a cluster's name is taken only once.
        let is_own =
            |rollup: &&Rollup| rollup.scope == scope || !matches!(scope, Scope::Cluster(_));
        let mut earlier = self.stats.rollups.iter().rev().take_while(is_own);
        if earlier.any(|rollup| (rollup.scope, rollup.period) == (scope, period)) {
            (self.owner, self.in_block) = (None, false);
            return Ok(LineOutcome::Garbled);
        }
        let mut rollup = Rollup::new(scope, period);
        let is_sound = if contains(text, "count:") {
            let Some(figures) = old_figures(text) else { return Ok(LineOutcome::Garbled) };
            OLD_FIGURES.iter().zip(figures).all(|(&(_, figure), value)| rollup.set(figure, value))
        } else {
            self.in_block = true;
            unix_time(text).is_some_and(|time| rollup.set(Figure::LastRun, time))
        };
        self.stats.rollups.push(rollup);
        limits::ROLLUPS.allow(self.stats.rollups.len())?;
        Ok(outcome(is_sound))
    }

    fn call_row(&mut self, line: Line) -> Result<LineOutcome> {
        let is_indented = line.text.first().is_some_and(u8::is_ascii_whitespace);
        if !is_indented && !contains(line.text, "count:") {
            return Ok(LineOutcome::Unknown);
        }
        self.rows += 1;
        limits::RPC_ROWS.allow(self.rows)?;
        let Some((name, [count, average, total])) = call(line.text.trim_ascii()) else {
            return Ok(LineOutcome::Garbled);
        };
        // Without its newline the row may have lost digits, which its own average then gives away.
        if !line.ended && total.checked_div(count).is_some_and(|quotient| quotient < average) {
            return Ok(LineOutcome::Garbled);
        }
        let Stats { by_operation, by_user, .. } = self.stats;
        if self.section == Section::ByUser { by_user } else { by_operation }
            .add(name, count, total);
        Ok(LineOutcome::Used)
    }
}

fn outcome(is_sound: bool) -> LineOutcome {
    if is_sound { LineOutcome::Used } else { LineOutcome::Garbled }
}

/// The `(1709251200)` that ends a line. The date before it is in local time.
fn unix_time(text: &[u8]) -> Option<u64> {
    number(split_last(text, "(")?.1.strip_suffix(b")")?)
}

fn old_figures(text: &[u8]) -> Option<[u64; 4]> {
    labelled_numbers(&text[split(text, "count:")?.0.len()..], OLD_FIGURES.map(|(label, _)| label))
}

/// `jane doe (ext)(     62002) count:6      ave_time:1118   total_time:6709`, read from the right
/// because a name may hold anything.
fn call(text: &[u8]) -> Option<(&[u8], [u64; 3])> {
    let (name_and_id, _) = split_last(text, "count:")?;
    let figures =
        labelled_numbers(&text[name_and_id.len()..], ["count:", "ave_time:", "total_time:"])?;
    let (name, id) = split_last(name_and_id.trim_ascii_end().strip_suffix(b")")?, "(")?;
    number(id.trim_ascii())?;
    Some((name.trim_ascii_end(), figures)).filter(|(name, _)| !name.is_empty())
}

fn labelled_numbers<const N: usize>(text: &[u8], labels: [&str; N]) -> Option<[u64; N]> {
    Cursor::whole(text, |cursor| {
        let mut numbers = [0; N];
        for (number, label) in numbers.iter_mut().zip(labels) {
            *number = cursor.skip_spaces().expect(label)?.decimal()?;
        }
        Some(numbers)
    })
}
