//! A plan's header: which column is where, and with which separator.

use super::cells::Cells;
use super::columns::{Claim, Column, Rename, START_PORT, is_named};
use super::device::looks_like_a_port;
use super::hosts::split_digits;
use crate::error::{Result, error};
use crate::scan::csv::{self, RowParser};
use crate::scan::cursor::contains;
use crate::text::Lossy;

pub const SEPARATORS: [u8; 3] = *b",;\t";

#[derive(Default)]
pub struct Header {
    /// The column of each cell of a row, or `None` for one that is ignored.
    pub columns: Vec<Option<Column>>,
    headings: Vec<Vec<u8>>,
    /// This is UFM's list of all cables, in which either end of a cable may come first.
    pub lists_all_cables: bool,
    /// A vendor's sheet has an ignored column, which may well be the hosts'.
    pub may_hide_hosts: bool,
}

/// Returns the separator with which the line is a plan's first header, if there is one.
pub fn separator_of(line: &[u8], renames: &[Rename]) -> Option<u8> {
    SEPARATORS.into_iter().find(|&separator| {
        let mut row = RowParser::new(separator);
        row.add_line(line);
        let known: Vec<_> = row.cells().filter_map(|cell| Column::named(cell, renames)).collect();
        // A word such as "HCA" on its own is more often part of a title.
        known.iter().any(|&(column, claim)| {
            column.names_the_port() && (claim >= Claim::OwnName || known.len() > 1)
        })
    })
}

/// Whether the heading is like "HCA 2", as in a sheet that has all of a host's adapters in one row.
fn is_numbered_device(heading: &[u8]) -> bool {
    let (word, digits) = split_digits(heading);
    !digits.is_empty() && Column::named(word, &[]).is_some_and(|(it, _)| it.names_the_port())
}

impl Header {
    pub fn of(row: &RowParser, renames: &[Rename]) -> Result<Self> {
        let mut claims: Vec<_> = row.cells().map(|cell| Column::named(cell, renames)).collect();
        // In a plan with our own headings, a column such as "Adapter" or "HCA port" only tells of the card.
        let is_own = |column| claims.contains(&Some((column, Claim::OwnName)));
        let has_hosts = claims.iter().flatten().any(|&(column, _)| column == Column::Host);
        let is_ours = (is_own(Column::Device) || is_own(Column::PciAddress))
            && is_own(Column::Host) == has_hosts;
        for claim in claims.iter_mut().filter(|_| is_ours) {
            claim.take_if(|&mut (column, claim)| {
                (column.names_the_port() || column == Column::Port) && claim < Claim::OwnName
            });
        }
        let is_renamed =
            |heading: &[u8]| renames.iter().any(|rename| is_named(heading, rename.from));
        let mut header = Self::default();
        for (heading, claim) in row.cells().zip(&claims) {
            let is_outranked = |&(column, claim): &(Column, Claim)| {
                claims.iter().flatten().any(|&(other, higher)| other == column && higher > claim)
            };
            let column = claim.filter(|claim| !is_outranked(claim)).map(|(column, _)| column);
            match column {
                _ if heading.contains(&b'"') => {
                    return Err(error!("the header has a line break or a stray quote"));
                }
                Some(column) if header.has(column) => {
                    return Err(error!("two columns are named {}; rename one", column.name()));
                }
                Some(Column::Device) => header.lists_all_cables = is_named(heading, START_PORT),
                None if is_renamed(heading) || heading.is_empty() => {}
                None if is_numbered_device(heading) => {
                    return Err(error!(
                        "'{}' has more devices; give each its own row",
                        Lossy(heading)
                    ));
                }
                None => header.may_hide_hosts = !is_ours,
                _ => {}
            }
            header.columns.push(column);
            header.headings.push(heading.to_vec());
        }
        // Without a host column, every node would be checked against all rows.
        let may_be_host = |heading: &&[u8]| {
            let lower_case = heading.to_ascii_lowercase();
            ["host", "node"].iter().any(|word| contains(&lower_case, word)) && !is_renamed(heading)
        };
        match row.cells().find(may_be_host) {
            Some(heading) if !header.has(Column::Host) => {
                Err(error!("no column is named host; rename '{}' if it means that", Lossy(heading)))
            }
            _ => Ok(header),
        }
    }

    pub fn position(&self, column: Column) -> Option<usize> {
        self.columns.iter().position(|&other| other == Some(column))
    }

    pub fn has(&self, column: Column) -> bool {
        self.position(column).is_some()
    }

    pub fn has_heading(&self, name: &str) -> bool {
        self.headings.iter().any(|heading| is_named(heading, name))
    }

    pub fn ignored(&self) -> impl Iterator<Item = Lossy<'_>> {
        let all = self.headings.iter().zip(&self.columns);
        all.filter(|(heading, column)| column.is_none() && !heading.is_empty())
            .map(|(heading, _)| Lossy(heading))
    }

    /// Their order does not matter, nor do the ignored ones.
    pub fn has_columns_of(&self, other: &Self) -> bool {
        Column::ALL.into_iter().all(|column| self.has(column) == other.has(column))
    }

    /// Whether `row` is another header. A row for a port may have words such as "HCA" in its notes.
    pub fn is_followed_by(&self, row: &RowParser, cells: &Cells, renames: &[Rename]) -> bool {
        let ports = [cells[Column::Device], cells[Column::PciAddress]];
        let is_heading = |cell: &&[u8]| Column::named(cell, renames).is_some();
        !ports.into_iter().any(looks_like_a_port)
            && (ports.iter().any(is_heading) || row.cells().filter(is_heading).count() > 1)
    }

    /// A cell is empty if there is no such column, or if the row is too short.
    pub fn cells<'a>(&self, row: impl Iterator<Item = &'a [u8]>) -> Cells<'a> {
        let mut cells = Cells::default();
        for (column, cell) in self.columns.iter().zip(row) {
            if let Some(column) = *column {
                cells[column] = cell;
            }
        }
        cells
    }

    /// Finds the host's and the device's cell by plain splitting, which is right only if no cell is quoted.
    /// The PCI address stands in for an empty device.
    pub fn plain_cells<'a>(&self, line: &'a [u8], separator: u8) -> (&'a [u8], &'a [u8]) {
        let (mut host, mut device, mut address): (&[u8], &[u8], &[u8]) = Default::default();
        let mut lacks_host = self.has(Column::Host);
        for (column, cell) in self.columns.iter().zip(line.split(|&byte| byte == separator)) {
            match column {
                Some(Column::Host) => (host, lacks_host) = (csv::clean(cell), false),
                Some(Column::Device) => device = csv::clean(cell),
                Some(Column::PciAddress) => address = csv::clean(cell),
                _ => {}
            }
            if !lacks_host && !device.is_empty() {
                break;
            }
        }
        (host, if device.is_empty() { address } else { device })
    }
}
