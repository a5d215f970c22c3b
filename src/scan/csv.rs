//! Parses one row of CSV, which may span several lines, into cells.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

/// A spreadsheet runs a cell that starts with one of these as a formula, unless `GUARD` is put in
/// front. `GUARD` itself is in the list, so that removing one guard always restores the original cell.
const NEEDS_GUARD: &[u8] = b"=+-@'";
pub const GUARD: u8 = b'\'';

pub struct RowParser {
    reader: Reader,
    pub separator: u8,
    cells: Vec<Vec<u8>>,
    /// The row is incomplete, because a quoted cell continues on the next line.
    pub is_open: bool,
}

impl RowParser {
    pub fn new(separator: u8) -> Self {
        let reader =
            ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(b'\n')).build();
        Self { reader, separator, cells: Vec::new(), is_open: false }
    }

    /// A line that starts a row must not be empty.
    pub fn add_line(&mut self, line: &[u8]) {
        if !std::mem::replace(&mut self.is_open, true) {
            self.cells = vec![Vec::new()];
        }
        let mut buffer = [0; 256];
        for mut input in [line, b"\n"] {
            while !input.is_empty()
                && let Some(cell) = self.cells.last_mut()
            {
                let (result, read, written) = self.reader.read_field(input, &mut buffer);
                cell.extend_from_slice(&buffer[..written]);
                input = &input[read..];
                match result {
                    ReadFieldResult::Field { record_end: true } => self.is_open = false,
                    ReadFieldResult::Field { record_end: false } => self.cells.push(Vec::new()),
                    _ => {}
                }
            }
        }
    }

    pub fn cells(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.cells.iter().map(|cell| clean(cell))
    }

    pub fn size(&self) -> usize {
        self.cells.iter().map(|cell| cell.len() + 1).sum()
    }
}

pub fn needs_guard(cell: &[u8]) -> bool {
    cell.first().is_some_and(|first| NEEDS_GUARD.contains(first))
}

/// Removes the spaces around a cell, any quotes inside those spaces, and a leading `GUARD`.
pub fn clean(mut cell: &[u8]) -> &[u8] {
    loop {
        cell = match cell {
            [b' ' | b'\t' | b'\n', rest @ ..] | [rest @ .., b' ' | b'\t' | b'\n'] => rest,
            // These are a no-break space, and the byte order mark of a file that was appended to another.
            [0xc2, 0xa0, rest @ ..] | [rest @ .., 0xc2, 0xa0] | [0xef, 0xbb, 0xbf, rest @ ..] => {
                rest
            }
            [b'"', rest @ .., b'"'] => rest,
            [GUARD, rest @ ..] if needs_guard(rest) => return rest,
            _ => return cell,
        };
    }
}
