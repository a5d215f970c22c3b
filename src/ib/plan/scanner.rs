//! Finds this node's rows in a plan, as `ib --format csv` prints it or a spreadsheet saves it.

use super::cells::planned_port;
use super::{COLUMNS, PlanConfig, PlannedPort};
use crate::error::{Error, Result, error};
use crate::limits;
use crate::scan::csv::{self, RowParser};
use crate::scan::host_list;
use crate::scan::lines::Lines;
use crate::scan::search::has_quote;
use crate::scan::window::Window;
use crate::text::{Lossy, message};

const SEPARATORS: [u8; 3] = *b",;\t";
/// If this many lines come before any header, the file is something else.
const LONGEST_TITLE: usize = 100;
const OPEN_QUOTE: &str = "a quote is not closed, or a cell has a line break";

struct Table<'a> {
    config: &'a PlanConfig,
    parser: RowParser,
    /// The name of each column. It is empty for one that we do not know.
    columns: Vec<&'static str>,
    host_column: Option<usize>,
    rows: usize,
    has_own_row: bool,
    ports: Vec<PlannedPort>,
}

pub fn scan(window: &mut Window, config: &PlanConfig) -> Result<Vec<PlannedPort>> {
    window.begin_text()?;
    let (mut lines, mut table, mut row) = (Lines::new(window), None::<Table>, 0);
    let at_row = |row: usize, error: Error| error.at(&message!("row {}", row));
    while let Some(line) = lines.next()? {
        // Rows are numbered as in a spreadsheet, where one may have several lines.
        row += usize::from(!table.as_ref().is_some_and(|table| table.parser.is_open));
        line.require_whole().map_err(|error| at_row(row, error))?;
        if table.is_none() && row <= LONGEST_TITLE {
            table = SEPARATORS
                .into_iter()
                .find_map(|separator| Table::starting(line.text, separator, config));
        }
        if let Some(table) = &mut table {
            table.add_line(line.text, line.ended, row).map_err(|error| at_row(row, error))?;
        } else if row > LONGEST_TITLE {
            break;
        }
    }
    match table {
        None => Err(error!("no header names a column device or pci_address; save the plan as CSV")),
        Some(table) if table.parser.is_open => Err(at_row(row, Error::new(OPEN_QUOTE))),
        Some(table) if table.has_own_row => Ok(table.ports),
        Some(_) => Err(error!(
            "no row is for the host {}",
            Lossy(config.hosts.first().map_or(&[], |host| host))
        )),
    }
}

/// Letter case does not matter, and a space may stand for the `_`.
fn column_named(cell: &[u8]) -> &'static str {
    let is_same = |(&given, known): (&u8, u8)| {
        given.to_ascii_lowercase() == known || (known == b'_' && given.is_ascii_whitespace())
    };
    let is_named =
        |name: &&str| name.len() == cell.len() && cell.iter().zip(name.bytes()).all(is_same);
    COLUMNS.into_iter().find(is_named).unwrap_or_default()
}

fn is_header(parser: &RowParser) -> bool {
    parser.cells().any(|cell| matches!(column_named(cell), "device" | "pci_address"))
}

impl<'a> Table<'a> {
    /// Returns a table if the line is a header with this separator. The line is still to be added.
    fn starting(line: &[u8], separator: u8, config: &'a PlanConfig) -> Option<Self> {
        let mut trial = RowParser::new(separator);
        trial.add_line(line);
        let (columns, ports) = Default::default();
        is_header(&trial).then(|| {
            let parser = RowParser::new(separator);
            Self { config, parser, columns, host_column: None, rows: 0, has_own_row: false, ports }
        })
    }

    fn add_line(&mut self, line: &[u8], is_ended: bool, row: usize) -> Result<()> {
        let separator = self.parser.separator;
        let mut plain_cells = line.split(|&byte| byte == separator);
        if self.parser.is_open {
            // One stray quote would otherwise swallow all rows up to the next.
            if self.columns.len() > 1
                && plain_cells.count() >= self.columns.len()
                && !has_quote(line)
            {
                return Err(Error::new(OPEN_QUOTE));
            }
            limits::TEXT.allow(self.parser.size())?;
        } else if line.is_empty() {
            return Ok(());
        } else if let Some(host) = self.host_column.and_then(|index| plain_cells.nth(index))
            && !has_quote(line)
            && self.is_for_us(csv::clean(host)) == Some(false)
            && column_named(csv::clean(host)).is_empty()
        {
            // Nearly all rows of a large plan end here, and parsing them would take five times as long.
            return self.count_row();
        }
        self.parser.add_line(line);
        if self.parser.is_open || self.parser.cells().all(<[u8]>::is_empty) {
            Ok(())
        } else if is_header(&self.parser) && (self.columns.is_empty() || self.has_only_names()) {
            self.take_header()
        } else {
            self.count_row().and_then(|()| self.take_row(is_ended, row))
        }
    }

    /// A later header has a column's name where a row has its device. A note that says "device" has not.
    fn has_only_names(&self) -> bool {
        let mut cells = self.parser.cells().zip(&self.columns);
        cells.any(|(cell, column)| !column.is_empty() && !column_named(cell).is_empty())
    }

    fn take_header(&mut self) -> Result<()> {
        self.columns.clear();
        for cell in self.parser.cells() {
            let name = column_named(cell);
            if cell.contains(&b'"') {
                return Err(Error::new(OPEN_QUOTE));
            } else if !name.is_empty() && self.columns.contains(&name) {
                return Err(error!("two columns are named {}; rename one", name));
            }
            self.columns.push(name);
        }
        self.host_column = self.columns.iter().position(|&name| name == "host");
        Ok(())
    }

    fn count_row(&mut self) -> Result<()> {
        self.rows += 1;
        limits::PLAN_ROWS.allow(self.rows)
    }

    /// Returns `None` if that cannot be told.
    fn is_for_us(&self, list: &[u8]) -> Option<bool> {
        let mut is_for_us = list.is_empty();
        for host in &self.config.hosts {
            is_for_us |= host_list::contains(list, host)?;
        }
        Some(is_for_us)
    }

    fn take_row(&mut self, is_ended: bool, row: usize) -> Result<()> {
        let cell = |name: &str| {
            let index = self.columns.iter().position(|&column| column == name);
            index.and_then(|index| self.parser.cells().nth(index)).unwrap_or_default()
        };
        let malformed = || {
            error!(
                "host is '{}', and must be like n[01-08]; quote it if it has a comma",
                Lossy(cell("host"))
            )
        };
        let has_extra_cells =
            self.parser.cells().skip(self.columns.len()).any(|cell| !cell.is_empty());
        if !self.is_for_us(cell("host")).ok_or_else(malformed)? {
            return Ok(());
        } else if has_extra_cells {
            return Err(error!(
                "it has more cells than the header; quote a cell that has the separator"
            ));
        } else if !is_ended && self.parser.cells().len() < self.columns.len() {
            return Err(error!("the file ends in the middle of it"));
        }
        let port = planned_port(&cell, self.config.link_layer)?;
        self.has_own_row = true;
        port.map_or(Ok(()), |port| self.add_port(PlannedPort { row, ..port }))
    }

    /// One row may give the rate for all hosts, and another the switch for this one.
    fn add_port(&mut self, mut port: PlannedPort) -> Result<()> {
        let is_shared = |own: &[u8], other: &[u8]| !own.is_empty() && own == other;
        while let Some(index) = self.ports.iter().position(|other| {
            other.number == port.number
                && (is_shared(&port.device, &other.device)
                    || is_shared(&port.pci_address, &other.pci_address))
        }) {
            let other = self.ports.remove(index);
            let (far_end, other_end) = (&mut port.far_end, &other.far_end);
            let agrees = merge(&mut port.device, &other.device)
                && merge(&mut port.pci_address, &other.pci_address)
                && merge(&mut port.layer, &other.layer)
                && merge(&mut port.firmware, &other.firmware)
                && merge(&mut far_end.name, &other_end.name)
                && merge(&mut far_end.guid, &other_end.guid)
                && merge(&mut far_end.port, &other_end.port);
            if !agrees {
                let error = error!("it is for the same port as row {}, and differs", other.row);
                return Err(error.remedy("give each row its host, in a column named host"));
            }
            port.megabits = port.megabits.max(other.megabits);
        }
        self.ports.push(port);
        limits::PORTS.allow(self.ports.len())
    }
}

/// Fills an empty value from the other. Returns false if both are given, and differ.
fn merge<T: Clone + Default + PartialEq>(own: &mut T, other: &T) -> bool {
    if *own == T::default() {
        own.clone_from(other);
    }
    own == other || *other == T::default()
}
