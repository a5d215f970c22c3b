//! Finds this node's rows in a plan, as `ib --format csv` prints it or a spreadsheet saves it.
//!
//! Skipping a row by mistake would give a false OK. So a row is skipped only if it is clearly for other
//! hosts, and anything that might hide one of this node's rows is an error.

use super::cells::planned_port;
use super::header::{Header, SEPARATORS, column_named, separator_of};
use super::{Plan, PlanConfig, PlannedPort};
use crate::error::{Error, Result, error};
use crate::limits;
use crate::scan::csv::{self, RowParser};
use crate::scan::host_list;
use crate::scan::lines::Lines;
use crate::scan::search::count_unless_quoted;
use crate::scan::window::Window;
use crate::text::{Lossy, message};

/// If this many lines come before any header, the file is not a plan.
const LONGEST_TITLE: usize = 100;
const OPEN_QUOTE: &str = "a quote is not closed";

struct Table<'a> {
    config: &'a PlanConfig,
    row: RowParser,
    header: Header,
    /// The header as it was written, if that took one line.
    header_line: Vec<u8>,
    rows: usize,
    has_own_row: bool,
    plan: Plan,
}

pub fn scan(window: &mut Window, config: &PlanConfig) -> Result<Plan> {
    let (mut lines, mut table, mut title) = (Lines::new(window), None::<Table>, Vec::new());
    let at_row = |number: usize, error: Error| error.at(&message!("row {}", number));
    let mut number = 0;
    while let Some(line) = lines.next()? {
        // Rows are numbered as in a spreadsheet, where a quoted cell may span several lines.
        number += usize::from(!table.as_ref().is_some_and(|table| table.row.is_open));
        line.require_whole().map_err(|error| at_row(number, error))?;
        if table.is_none() {
            table = separator_of(line.text).map(|separator| Table::new(separator, config));
        }
        match &mut table {
            Some(table) => table
                .add_line(line.text, line.ended, number)
                .map_err(|error| at_row(number, error))?,
            None if number < LONGEST_TITLE => title.push(line.text.to_vec()),
            None => break,
        }
    }
    let table = table.ok_or_else(|| {
        error!("no header names a column device or pci_address; save the plan as CSV")
    })?;
    if table.row.is_open {
        Err(at_row(number, Error::new(OPEN_QUOTE)))
    } else if let Some(index) = title.iter().position(|line| table.is_own_row(line)) {
        Err(at_row(index + 1, error!("it comes before the header")))
    } else if !table.has_own_row {
        Err(error!(
            "no row is for the host {}",
            Lossy(config.hosts.first().map_or(&[], |host| host))
        ))
    } else {
        let of_nothing = table.plan.ports.is_empty().then(|| message!("the plan expects no port"));
        Ok(Plan { remark: of_nothing.or(table.header.remark), ..table.plan })
    }
}

impl<'a> Table<'a> {
    fn new(separator: u8, config: &'a PlanConfig) -> Self {
        let (row, (header, plan)) = (RowParser::new(separator), Default::default());
        Self { config, row, header, header_line: Vec::new(), rows: 0, has_own_row: false, plan }
    }

    fn add_line(&mut self, line: &[u8], is_ended: bool, number: usize) -> Result<()> {
        let separators = count_unless_quoted(line, self.row.separator);
        if self.row.is_open {
            // One stray quote would otherwise swallow all rows up to the next.
            let is_whole_row =
                separators > Some(0) && separators >= self.header.columns.len().checked_sub(1);
            if !self.header.columns.is_empty() && (is_whole_row || self.is_own_row(line)) {
                return Err(Error::new(OPEN_QUOTE));
            }
            limits::TEXT.allow(self.row.size())?;
        } else if line.is_empty() || line == self.header_line {
            // The concatenated output of many nodes repeats the header for each node.
            return Ok(());
        } else if let (Some(index), Some(separators)) = (self.header.host_column, separators)
            && (is_ended && separators < self.header.columns.len())
            && let Some(host) = self.plain_cell(line, index).filter(|host| !host.is_empty())
            && self.names_us(host) == Some(false)
            && column_named(host).is_empty()
        {
            // Fast path for other hosts' rows, which are most of a large plan. Parsing is ten times slower.
            return self.count_row();
        }
        let starts_row = !self.row.is_open;
        self.row.add_line(line);
        if self.row.is_open || self.row.cells().all(<[u8]>::is_empty) {
            Ok(())
        } else if self.header.is_followed_by(&self.row) {
            self.header_line = if starts_row { line.to_vec() } else { Vec::new() };
            Header::of(&self.row).map(|header| self.header = header)
        } else {
            self.count_row().and_then(|()| self.take_row(is_ended, number))
        }
    }

    /// Returns cell `index` by plain splitting, which is correct only if no separator is quoted.
    fn plain_cell<'l>(&self, line: &'l [u8], index: usize) -> Option<&'l [u8]> {
        line.split(|&byte| byte == self.row.separator).nth(index).map(csv::clean)
    }

    /// Whether a line that was taken for a title, or for part of a cell, looks like a row for this host.
    fn is_own_row(&self, line: &[u8]) -> bool {
        let cell = |name: &str| {
            let index = self.header.columns.iter().position(|&column| column == name);
            index.and_then(|index| self.plain_cell(line, index)).unwrap_or_default()
        };
        let is_name = |cell: &[u8]| {
            cell.iter().all(u8::is_ascii_graphic) && cell.last().is_some_and(u8::is_ascii_digit)
        };
        let is_ours = match self.header.host_column {
            Some(_) => cell("host").is_empty() || self.names_us(cell("host")) == Some(true),
            None => {
                line.split(|&byte| byte == self.row.separator)
                    .filter(|cell| !cell.is_empty())
                    .count()
                    > 1
            }
        };
        is_ours && (is_name(cell("device")) || is_name(cell("pci_address")))
    }

    fn count_row(&mut self) -> Result<()> {
        self.rows += 1;
        limits::PLAN_ROWS.allow(self.rows)
    }

    /// Whether the host list includes this node. Returns `None` if the list cannot be parsed.
    fn names_us(&self, list: &[u8]) -> Option<bool> {
        let mut names_us = false;
        for host in &self.config.hosts {
            names_us |= host_list::contains(list, host)?;
        }
        Some(names_us)
    }

    fn take_row(&mut self, is_ended: bool, number: usize) -> Result<()> {
        let (row, columns) = (&self.row, self.header.columns.len());
        let cell = |name: &str| self.header.cell(row, name);
        let (host, is_footer) =
            (cell("host"), cell("device").is_empty() && cell("pci_address").is_empty());
        let is_ours = match self.names_us(host) {
            Some(names_us) => names_us || host.is_empty(),
            None if is_footer
                && !host.iter().any(|byte| SEPARATORS.contains(byte) || *byte == b'[') =>
            {
                false
            }
            None => {
                return Err(error!(
                    "host is '{}', and must be like n[01-08]; quote it if it has a comma",
                    Lossy(host)
                ));
            }
        };
        // An unquoted separator has shifted the cells, so this node's name may be in any of them.
        if row.cells().skip(columns).any(|cell| !cell.is_empty())
            && (is_ours || row.cells().any(|cell| self.names_us(cell) == Some(true)))
        {
            return Err(error!(
                "it has more cells than the header; quote a cell that has the separator"
            ));
        } else if !is_ended && row.cells().len() < columns {
            return Err(error!("the file ends in the middle of it"));
        } else if !is_ours {
            return Ok(());
        }
        let port = planned_port(&cell, self.config.link_layer)?;
        self.has_own_row = true;
        port.map_or(Ok(()), |port| self.plan.add(PlannedPort { row: number, ..port }))
    }
}
