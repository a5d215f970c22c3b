//! Parses the RPC tables that end the reports of both sacctmgr and sdiag: by message type and by
//! user. sdiag has a third table, of the RPCs that wait to be sent.

use super::collector::Context;
use super::names::Table;
use super::report::LineOutcome;
use crate::error::{Result, error};
use crate::exposition::{Page, Type};
use crate::limits;
use crate::scan::cursor::{Cursor, contains, number, split_last};
use crate::scan::lines::Line;
use crate::text::{Fixed, put};

#[derive(Default)]
pub struct RpcStats {
    by_operation: Table<Calls>,
    /// Slurm prints a row for each uid. The rows of uids that share a name are added up.
    by_user: Table<Calls>,
    pending: Table<Calls>,
    section: Section,
    rows: usize,
    has_garbled_row: bool,
}

#[derive(Clone, Copy, Default)]
struct Calls {
    count: u128,
    microseconds: u128,
}

/// The part of the report that the scanner is in.
#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    BeforeTables,
    ByOperation,
    ByUser,
    /// Only sdiag has this table. Its rows have no times.
    Pending,
    /// sdiag ends with a list of single pending RPCs.
    AfterTables,
}

/// The label of a table's series, and the names of its three families.
struct Families {
    label: &'static str,
    count: &'static str,
    average: &'static str,
    total: &'static str,
}

const BY_OPERATION: Families = Families {
    label: "operation",
    count: "rpc_stats_count",
    average: "rpc_stats_avg_time",
    total: "rpc_stats_total_time",
};
const BY_USER: Families = Families {
    label: "user",
    count: "user_rpc_stats",
    average: "user_rpc_stats_avg_time",
    total: "user_rpc_stats_total_time",
};

impl RpcStats {
    pub fn clear(&mut self) {
        self.by_operation.clear();
        self.by_user.clear();
        self.pending.clear();
        self.section = Section::BeforeTables;
        self.rows = 0;
        self.has_garbled_row = false;
    }

    /// Parses the next line of a report. Returns `None` if the tables have not begun yet.
    pub fn scan_line(&mut self, line: Line) -> Result<Option<LineOutcome>> {
        let text = line.text.trim_ascii();
        if let Some(subject) = text.strip_prefix(b"Remote Procedure Call statistics by ") {
            self.section = match (self.section, subject) {
                (Section::BeforeTables, b"message type") => Section::ByOperation,
                (Section::ByOperation, b"user") => Section::ByUser,
                _ => return Err(error!("RPC headings out of order; expected one whole report")),
            };
            return Ok(Some(LineOutcome::Used));
        }
        if matches!(self.section, Section::ByUser | Section::Pending)
            && text.starts_with(b"Pending RPC")
        {
            let is_table = text.ends_with(b"statistics");
            self.section = if is_table { Section::Pending } else { Section::AfterTables };
            return Ok(Some(LineOutcome::Unknown));
        }
        let table = match self.section {
            Section::AfterTables => return Ok(Some(LineOutcome::Unknown)),
            Section::BeforeTables => return Ok(None),
            Section::ByOperation => &mut self.by_operation,
            Section::ByUser => &mut self.by_user,
            Section::Pending => &mut self.pending,
        };
        let is_indented = line.text.first().is_some_and(u8::is_ascii_whitespace);
        let says_none = matches!(text, b"" | b"No RPCs recorded yet." | b"No pending RPCs");
        if says_none || !(is_indented || contains(text, "count:")) {
            return Ok(Some(LineOutcome::Unknown));
        }
        self.rows += 1;
        limits::RPC_ROWS.allow(self.rows)?;
        let has_times = self.section != Section::Pending;
        // Without a newline, only trailing padding shows that a pending row has all its digits.
        let is_complete = |row: &RpcRow| {
            line.ended || if has_times { !row.has_lost_digits() } else { line.text.ends_with(b" ") }
        };
        let Some(row) = RpcRow::parse(text, has_times).filter(is_complete) else {
            self.has_garbled_row = true;
            return Ok(Some(LineOutcome::Garbled));
        };
        let calls = table.entry(&[row.name], &limits::RPC_ROWS)?;
        calls.count += u128::from(row.count);
        calls.microseconds += u128::from(row.total);
        Ok(Some(LineOutcome::Used))
    }

    /// Refuses a report that lacks a table. `command` is the one that should have printed it.
    pub fn require_both_tables(&self, command: &str) -> Result<()> {
        match self.section {
            Section::ByUser | Section::Pending | Section::AfterTables => Ok(()),
            Section::ByOperation => Err(error!("cut off before the RPC statistics by user")),
            Section::BeforeTables => {
                Err(error!("no RPC statistics; expected the text of {}", command))
            }
        }
    }

    pub fn users(&self) -> usize {
        self.by_user.len()
    }

    /// Counts an error if saved text was truncated between two rows of the user table. Every call is
    /// in both tables, so we detect this when the users' totals are below the operations' totals.
    pub fn warn_if_truncated(&self, context: &mut Context) {
        let all = sum(&self.by_operation);
        let users = sum(&self.by_user);
        let may_be_cut = self.section == Section::ByUser && !self.has_garbled_row;
        if may_be_cut && users.count < all.count && users.microseconds < all.microseconds {
            put!(
                context.skip_values(1),
                "the RPCs of some users are missing; is the text cut off?"
            );
        }
    }

    pub fn render_by_operation(&self, page: &mut Page) {
        render(&self.by_operation, &BY_OPERATION, page);
    }

    pub fn render_by_user(&self, page: &mut Page) {
        render(&self.by_user, &BY_USER, page);
    }

    pub fn render_pending(&self, page: &mut Page) {
        let mut family = page.family(Type::Gauge, "rpc_pending", "Outgoing RPCs that wait.");
        for (name, calls) in self.pending.iter() {
            family.sample(&[(BY_OPERATION.label, name)], Fixed::whole(calls.count));
        }
    }
}

struct RpcRow<'a> {
    name: &'a [u8],
    count: u64,
    average: u64,
    total: u64,
}

impl<'a> RpcRow<'a> {
    /// Parses `jane doe (ext)(     62002) count:6      ave_time:1118   total_time:6709`. It is read
    /// from the right, because a name may hold anything.
    fn parse(text: &'a [u8], has_times: bool) -> Option<Self> {
        let (name_and_id, figures) = split_last(text, "count:")?;
        let (name, id) = split_last(name_and_id.trim_ascii_end().strip_suffix(b")")?, "(")?;
        number(id.trim_ascii())?;
        let mut cursor = Cursor::new(figures);
        let row = Self {
            name: name.trim_ascii_end(),
            count: cursor.decimal()?,
            average: if has_times { cursor.labelled("ave_time:")? } else { 0 },
            total: if has_times { cursor.labelled("total_time:")? } else { 0 },
        };
        // With its RPC queue enabled, slurmctld adds figures about that queue.
        let is_complete = cursor.rest().is_empty() || cursor.labelled("queued:").is_some();
        (is_complete && !row.name.is_empty()).then_some(row)
    }

    /// Detects a truncated total, which is too small for the row's count and average.
    fn has_lost_digits(&self) -> bool {
        self.total.checked_div(self.count).is_some_and(|quotient| quotient < self.average)
    }
}

fn sum(table: &Table<Calls>) -> Calls {
    table.iter().fold(Calls::default(), |sum, (_, calls)| Calls {
        count: sum.count + calls.count,
        microseconds: sum.microseconds + calls.microseconds,
    })
}

fn render(table: &Table<Calls>, families: &Families, page: &mut Page) {
    let mut write = |kind: Type, name: &str, help: &str, value: fn(&Calls) -> Option<u128>| {
        let mut family = page.family(kind, name, help);
        for (name, calls) in table.iter() {
            if let Some(value) = value(calls) {
                family.sample(&[(families.label, name)], Fixed::whole(value));
            }
        }
    };
    write(Type::Counter, families.count, "Remote procedure calls served.", |calls| {
        Some(calls.count)
    });
    write(Type::Gauge, families.average, "Mean time of a call, in microseconds.", |calls| {
        calls.microseconds.checked_div(calls.count)
    });
    write(Type::Counter, families.total, "Time spent on calls, in microseconds.", |calls| {
        Some(calls.microseconds)
    });
}
