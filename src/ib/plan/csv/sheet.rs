//! Finds the rows of a plan, as `ib --format csv` prints it or a spreadsheet saves it.
//!
//! Skipping a row by mistake would give a false OK. So a row is skipped only if it is clearly a note or for
//! other hosts, and anything that might hide a row is an error.

use super::cells::Cells;
use super::columns::{Column, Rename};
use super::device::{is_description, is_drivers_name, looks_like_a_port, split_host};
use super::fill_down::Above;
use super::header::{Header, SEPARATORS, separator_of};
use super::hosts::{self, EVERY_HOST};
use super::notes::{is_note, may_be_header};
use super::ufm;
use crate::error::{Error, Result, error};
use crate::limits;
use crate::scan::csv::{self, RowParser};
use crate::scan::lines::{Line, Lines};
use crate::scan::search::count_unless_quoted;
use crate::scan::window::{Buffer, Fill, Window};
use crate::text::message;

/// If this many lines come before any header, the file is not a plan.
const LONGEST_TITLE: usize = 100;
const OPEN_QUOTE: &str = "a quote is not closed";

/// What the flags of `plan` mend while the file is read.
#[derive(Default)]
pub struct Repairs {
    pub renames: Vec<Rename>,
    pub fills_down: bool,
}

/// Takes the rows of a plan. They are numbered as in a spreadsheet, where a cell may span several lines.
pub trait Rows {
    /// Whether the rows for this host list are wanted. Returns `None` if it is malformed, and they may be.
    fn wants(&mut self, hosts: &[u8]) -> Option<bool>;
    /// The cell of the host is never empty.
    fn take(&mut self, number: usize, cells: &Cells) -> Result<()>;
    /// Returns the error to stop the reading.
    fn refuse(&mut self, number: usize, error: Error) -> Result<()>;
    fn skip_note(&mut self, _number: usize) {}
    /// Whether rows that are not wanted may be skipped without parsing them.
    fn allows_fast_path(&self) -> bool;
}

struct Table<'a> {
    repairs: &'a Repairs,
    rows: &'a mut dyn Rows,
    row: RowParser,
    header: Header,
    /// The header as it was written, if that took one line.
    header_line: Vec<u8>,
    count: usize,
    hosts: HostsSoFar,
    above: Above,
    /// A row since the header may have been that of another table, whose hosts are in another column.
    may_be_in_other_table: bool,
}

/// Whether any row has had a host, and any has had none.
#[derive(Default)]
struct HostsSoFar {
    are_named: bool,
    are_unnamed: bool,
}

/// Returns the last header.
pub fn read(source: &mut Fill, repairs: &Repairs, rows: &mut dyn Rows) -> Result<Header> {
    let mut buffer = Buffer::default();
    let mut source = csv::with_line_feeds(source);
    let mut window = Window::text(&mut buffer, &mut source)?;
    let mut lines = Lines::new(&mut window);
    let no_header = || {
        error!(
            "no header names a column device or pci_address; save the plan as CSV, and rename its columns"
        )
    };
    let mut title = Vec::new();
    let mut table = loop {
        let line = lines.next()?.filter(|_| title.len() < LONGEST_TITLE).ok_or_else(no_header)?;
        if let Some(separator) = separator_of(line.text, &repairs.renames) {
            let mut table = Table::new(separator, repairs, rows);
            table.add_line(&line, title.len() + 1).map_err(|it| at_row(title.len() + 1, it))?;
            break table;
        }
        title.push(line.text.to_vec());
    };
    let mut number = title.len() + 1;
    while let Some(line) = lines.next()? {
        if table.is_swallowing(line.text) {
            table.rows.refuse(number, Error::new(OPEN_QUOTE))?;
            table.row = RowParser::new(table.row.separator);
        }
        number += usize::from(!table.row.is_open);
        if let Err(error) = table.add_line(&line, number) {
            if table.header.columns.is_empty() || table.count > limits::PLAN_ROWS.max {
                return Err(at_row(number, error));
            }
            table.rows.refuse(number, error)?;
        }
    }
    if table.row.is_open {
        table.rows.refuse(number, Error::new(OPEN_QUOTE))?;
    }
    for (index, line) in title.iter().enumerate() {
        if table.looks_like_a_wanted_row(line) || table.has_a_host_and_its_device(line) {
            table.rows.refuse(index + 1, error!("it comes before the header"))?;
        }
    }
    Ok(table.header)
}

pub fn at_row(number: usize, error: Error) -> Error {
    error.at(&message!("row {}", number))
}

impl<'a> Table<'a> {
    fn new(separator: u8, repairs: &'a Repairs, rows: &'a mut dyn Rows) -> Self {
        let (header, header_line, count, hosts, above) = Default::default();
        let row = RowParser::new(separator);
        Self {
            repairs,
            rows,
            row,
            header,
            header_line,
            count,
            hosts,
            above,
            may_be_in_other_table: false,
        }
    }

    fn add_line(&mut self, line: &Line, number: usize) -> Result<()> {
        line.require_whole()?;
        let starts_row = !self.row.is_open;
        if !starts_row {
            limits::TEXT.allow(self.row.size())?;
        } else if line.text.is_empty() || line.text == self.header_line {
            // The concatenated output of many nodes repeats the header for each node.
            return Ok(());
        } else if line.ended && self.is_for_others(line.text) {
            return self.count_row();
        }
        self.row.add_line(line.text);
        if self.row.is_open || self.row.cells().all(<[u8]>::is_empty) {
            return Ok(());
        }
        let cells = self.header.cells(self.row.cells());
        if self.header.columns.is_empty()
            || self.header.is_followed_by(&self.row, &cells, &self.repairs.renames)
        {
            self.take_header(if starts_row { line.text } else { &[] })
        } else {
            self.count_row()?;
            self.take_row(line.ended, number)
        }
    }

    /// The fast path for other hosts' rows, which are most of a large plan. Parsing is ten times slower.
    fn is_for_others(&mut self, line: &[u8]) -> bool {
        if !self.rows.allows_fast_path() || self.may_be_in_other_table {
            return false;
        }
        let (host, device) = self.header.plain_cells(line, self.row.separator);
        looks_like_a_port(device)
            && !host.is_empty()
            && count_unless_quoted(line, self.row.separator)
                .is_some_and(|it| it < self.header.columns.len())
            && wants(self.rows, host, device) == Some(false)
            && !is_a_host(self.rows, device)
            && self.hosts.of_row(host, device, &self.header).is_ok()
    }

    /// Whether a stray quote would take this line into its cell, and with it all rows up to the next quote.
    fn is_swallowing(&mut self, line: &[u8]) -> bool {
        let (width, separator) = (self.header.columns.len(), self.row.separator);
        if !self.row.is_open || width == 0 {
            return false;
        }
        let (inside, after) = csv::split_at_closing_quote(line);
        // A quote that does not end the cell was meant to open another.
        after.iter().find(|&&byte| byte != b' ').is_some_and(|&byte| byte != separator)
            || count_unless_quoted(line, separator) >= Some(width.max(2) - 1)
            || (inside.contains(&separator) && self.looks_like_a_wanted_row(inside))
    }

    /// For a line that was taken for a title, or for part of a cell.
    fn looks_like_a_wanted_row(&mut self, line: &[u8]) -> bool {
        let (host, device) = self.header.plain_cells(line, self.row.separator);
        let filled = line.split(|&byte| byte == self.row.separator).filter(|it| !it.is_empty());
        let is_title =
            filled.count() == 1 && (device.contains(&b' ') || !self.header.has(Column::Host));
        looks_like_a_port(device)
            && !is_title
            && (host.is_empty() || wants(self.rows, host, device) == Some(true))
    }

    /// For a title that may be a row of another table, with its columns in any order.
    fn has_a_host_and_its_device(&mut self, line: &[u8]) -> bool {
        let mut cells = line.split(|byte| SEPARATORS.contains(byte)).map(csv::clean);
        cells
            .clone()
            .any(|cell| cell.contains(&b'_') && is_drivers_name(cell) && looks_like_a_port(cell))
            && cells.any(|cell| looks_like_a_port(cell) && is_a_host(self.rows, cell))
    }

    fn count_row(&mut self) -> Result<()> {
        self.count += 1;
        limits::PLAN_ROWS.allow(self.count)
    }

    fn take_header(&mut self, line: &[u8]) -> Result<()> {
        let header = Header::of(&self.row, &self.repairs.renames)?;
        // What came before the first row may have been a title.
        let is_expected = self.count == 0 || header.has_columns_of(&self.header);
        let names_the_port = header.columns.iter().flatten().any(|it| it.names_the_port());
        if names_the_port {
            self.header = header;
            self.header_line = line.to_vec();
            self.may_be_in_other_table = false;
        }
        if is_expected && names_the_port {
            Ok(())
        } else {
            Err(error!("it is a second header, with other columns; join the two tables"))
        }
    }

    fn take_row(&mut self, is_ended: bool, number: usize) -> Result<()> {
        let Self { repairs, rows, row, header, hosts, above, may_be_in_other_table, .. } = self;
        let mut cells = header.cells(row.cells());
        *may_be_in_other_table |= may_be_header(row, &cells);
        if (header.lists_all_cables && !ufm::start_at_adapter(&mut cells))
            || is_note(row, &cells, header)
        {
            rows.skip_note(number);
            return Ok(());
        }
        // Beside an address, a label such as `slot a1` is not a host and its device.
        let device = cells[Column::Device];
        if !cells[Column::PciAddress].is_empty()
            && device.contains(&b' ')
            && !is_description(device)
        {
            cells[Column::Device] = b"";
        }
        if repairs.fills_down {
            cells = above.fill(&cells, header);
        }
        let host = hosts.of_row(cells[Column::Host], cells[Column::Device], header)?;
        cells[Column::Host] = host;
        let is_wanted =
            wants(*rows, host, cells[Column::Device]).ok_or_else(|| hosts::malformed(host))?;
        // An unquoted separator has shifted the cells, so a wanted host may be in any of them.
        if row.cells().skip(header.columns.len()).any(|cell| !cell.is_empty())
            && (is_wanted || row.cells().any(|cell| rows.wants(cell) == Some(true)))
        {
            Err(error!("it has more cells than the header; quote a cell that has the separator"))
        } else if !is_ended && row.cells().len() < header.columns.len() {
            Err(error!("the file ends in the middle of it"))
        } else if is_wanted {
            rows.take(number, &cells)
        } else if has_slipped(*rows, row, &cells, *may_be_in_other_table) {
            Err(error!("its host is not in the column host"))
        } else {
            Ok(())
        }
    }
}

/// If the device's cell names another host than the host's cell, both must learn of that error.
fn wants(rows: &mut dyn Rows, host: &[u8], device: &[u8]) -> Option<bool> {
    let (of_device, _) = split_host(device);
    Some(rows.wants(host)? || (!of_device.is_empty() && rows.wants(of_device) == Some(true)))
}

/// Whether a row that seems to be another host's has a wanted host in the wrong column.
fn has_slipped(
    rows: &mut dyn Rows,
    row: &RowParser,
    cells: &Cells,
    may_be_in_other_table: bool,
) -> bool {
    let names_no_port = cells[Column::Device].is_empty() && cells[Column::PciAddress].is_empty();
    let has_host = if names_no_port || may_be_in_other_table {
        row.cells().any(|cell| is_a_host(rows, cell))
    } else {
        is_a_host(rows, cells[Column::Device])
    };
    has_host && !matches!(cells.expects_a_port(), Ok(false))
}

/// No host has a `_` in its name, and nearly every device has.
fn is_a_host(rows: &mut dyn Rows, cell: &[u8]) -> bool {
    !cell.is_empty()
        && !cell.iter().any(|byte| matches!(byte, b'_' | b' ' | b'*'))
        && rows.wants(cell) == Some(true)
}

impl HostsSoFar {
    /// A row without a host is for every host, unless it may have been meant for the one above.
    fn of_row<'a>(
        &mut self,
        host: &'a [u8],
        device: &'a [u8],
        header: &Header,
    ) -> Result<&'a [u8]> {
        let has_column = !host.is_empty() || header.has(Column::Host);
        let host = if has_column { host } else { split_host(device).0 };
        self.are_named |= !host.is_empty();
        self.are_unnamed |= host.is_empty();
        if !has_column && self.are_named && self.are_unnamed {
            Err(error!("only some devices have a host before their name; add a column host"))
        } else if !has_column && host.is_empty() && header.may_hide_hosts {
            Err(error!(
                "no column is named host; rename the one that means that, or add one with *"
            ))
        } else if host.is_empty() && self.are_named {
            Err(error!(
                "host is empty below a filled one; write * for every host, or fill merged cells with \
                hpc-textfile plan --fill-down"
            ))
        } else {
            Ok(if host.is_empty() { EVERY_HOST } else { host })
        }
    }
}
