//! A plan's header: which column is where, and with which separator.

use super::COLUMNS;
use crate::error::{Result, error};
use crate::scan::csv::RowParser;
use crate::scan::cursor::contains;
use crate::text::{Lossy, Message, message};

pub const SEPARATORS: [u8; 3] = *b",;\t";

/// If an unknown column's name contains the first word, the user probably meant the second.
const NEAR_MISSES: [(&str, &str); 8] = [
    ("host", "host"),
    ("node", "host"),
    ("guid", "switch_guid"),
    ("switch", "switch"),
    ("port", "port"),
    ("rate", "rate"),
    ("speed", "rate"),
    ("firmware", "firmware"),
];

#[derive(Default)]
pub struct Header {
    /// The name of each column, or an empty string for an unknown column.
    pub columns: Vec<&'static str>,
    pub host_column: Option<usize>,
    /// A remark about an ignored column that the user probably wanted checked.
    pub remark: Option<Message>,
}

/// Letter case does not matter, and a space or a dash may stand for the `_`.
pub fn column_named(cell: &[u8]) -> &'static str {
    let is_same = |(&given, known): (&u8, u8)| {
        given.to_ascii_lowercase() == known
            || (known == b'_' && matches!(given, b' ' | b'\n' | b'-'))
    };
    let is_named =
        |name: &&str| name.len() == cell.len() && cell.iter().zip(name.bytes()).all(is_same);
    COLUMNS.iter().copied().find(is_named).unwrap_or_default()
}

/// Returns the separator with which the line is a header, if there is one.
pub fn separator_of(line: &[u8]) -> Option<u8> {
    SEPARATORS.into_iter().find(|&separator| {
        let mut row = RowParser::new(separator);
        row.add_line(line);
        names_a_port(&row)
    })
}

fn names_a_port(row: &RowParser) -> bool {
    row.cells().any(|cell| matches!(column_named(cell), "device" | "pci_address"))
}

impl Header {
    pub fn of(row: &RowParser) -> Result<Self> {
        let mut header = Self::default();
        for cell in row.cells() {
            let name = column_named(cell);
            if cell.contains(&b'"') {
                return Err(error!("the header has a line break or a stray quote"));
            } else if !name.is_empty() && header.has(name) {
                return Err(error!("two columns are named {}; rename one", name));
            }
            header.columns.push(name);
        }
        header.host_column = header.columns.iter().position(|&name| name == "host");
        for cell in row.cells().filter(|cell| column_named(cell).is_empty()) {
            let lower_case = cell.to_ascii_lowercase();
            let near_miss = NEAR_MISSES.iter().find(|(word, _)| contains(&lower_case, word));
            let Some(&(_, name)) = near_miss.filter(|(_, name)| !header.has(name)) else {
                continue;
            };
            let text = message!(
                "the plan's column '{}' is ignored; rename it to {} if it means that",
                Lossy(cell),
                name
            );
            // This one is an error: without a host column, every node would be checked against all rows.
            if name == "host" {
                return Err(text.into());
            }
            header.remark = Some(text);
        }
        Ok(header)
    }

    fn has(&self, name: &str) -> bool {
        self.columns.contains(&name)
    }

    /// Whether `row` is a new header. After the first header, it must have a column name in a known column,
    /// so that a row with "device" in a notes column is not mistaken for a header.
    pub fn is_followed_by(&self, row: &RowParser) -> bool {
        let mut cells = row.cells().zip(&self.columns);
        names_a_port(row)
            && (self.columns.is_empty()
                || cells.any(|(cell, column)| !column.is_empty() && !column_named(cell).is_empty()))
    }

    /// Returns an empty cell if there is no such column, or if the row is too short.
    pub fn cell<'a>(&self, row: &'a RowParser, name: &str) -> &'a [u8] {
        let index = self.columns.iter().position(|&column| column == name);
        index.and_then(|index| row.cells().nth(index)).unwrap_or_default()
    }
}
