//! Parses one row of CSV, which may span several lines, into cells, and writes one.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};
use memchr::memchr;

use super::window::Fill;
use crate::error::Result;
use crate::text::{Out, characters, is_plain};

/// A spreadsheet runs a cell that starts with one of these as a formula, unless `GUARD` is put in
/// front. `GUARD` itself is in the list, so that removing one guard always restores the original cell.
const NEEDS_GUARD: &[u8] = b"=+-@'";
const GUARD: u8 = b'\'';

pub struct RowParser {
    reader: Reader,
    pub separator: u8,
    /// All cells, and where each of them ends.
    text: Vec<u8>,
    ends: Vec<usize>,
    /// The row is incomplete, because a quoted cell continues on the next line.
    pub is_open: bool,
}

impl RowParser {
    pub fn new(separator: u8) -> Self {
        let reader =
            ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(b'\n')).build();
        Self { reader, separator, text: Vec::new(), ends: Vec::new(), is_open: false }
    }

    /// A line that starts a row must not be empty.
    pub fn add_line(&mut self, line: &[u8]) {
        if !std::mem::replace(&mut self.is_open, true) {
            self.text.clear();
            self.ends.clear();
        }
        let (mut text, mut ends) = ([0; 256], [0; 16]);
        for mut input in [line, b"\n"] {
            while !input.is_empty() {
                let (result, read, written, ended) =
                    self.reader.read_record(input, &mut text, &mut ends);
                self.text.extend_from_slice(&text[..written]);
                self.ends.extend_from_slice(&ends[..ended]);
                input = &input[read..];
                self.is_open = result != ReadRecordResult::Record;
            }
        }
    }

    /// The cells that have ended.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        let mut start = 0;
        self.ends.iter().map(move |&end| clean(&self.text[std::mem::replace(&mut start, end)..end]))
    }

    pub fn size(&self) -> usize {
        self.text.len() + self.ends.len()
    }
}

/// Splits a line that continues a quoted cell. The second part is empty if the cell goes on.
pub fn split_at_closing_quote(line: &[u8]) -> (&[u8], &[u8]) {
    let mut rest = line;
    loop {
        rest = match rest {
            [b'"', b'"', rest @ ..] => rest,
            [b'"', after @ ..] => return (&line[..line.len() - rest.len()], after),
            [_, rest @ ..] => rest,
            [] => return (line, rest),
        };
    }
}

/// Turns each CR that ends a line on its own into LF. Excel for the Mac saves such files.
pub fn with_line_feeds(source: &mut Fill) -> impl FnMut(&mut [u8]) -> Result<usize> {
    let mut ended_in_cr = false;
    move |buffer| loop {
        let mut length = source(buffer)?;
        // The CR at the end of the last piece has become LF already.
        if std::mem::take(&mut ended_in_cr) && buffer[..length].starts_with(b"\n") {
            buffer.copy_within(1..length, 0);
            length -= 1;
            if length == 0 {
                continue;
            }
        }
        let mut rest = &mut buffer[..length];
        ended_in_cr = rest.ends_with(b"\r");
        while let Some(at) = memchr(b'\r', rest) {
            if rest.get(at + 1) != Some(&b'\n') {
                rest[at] = b'\n';
            }
            rest = &mut rest[at + 1..];
        }
        return Ok(length);
    }
}

/// A row never spans lines, because pdsh interleaves the lines of its hosts.
pub fn write_row(cells: &mut dyn Iterator<Item = &[u8]>, out: &mut Out) {
    for (index, cell) in cells.enumerate() {
        if index > 0 {
            out.text(",");
        }
        write_cell(cell, out);
    }
    out.text("\n");
}

pub fn write_cell(cell: &[u8], out: &mut Out) {
    // Spreadsheets detect a formula even after leading spaces, and may split the row at a semicolon.
    let cell = &cell[cell.iter().take_while(|&&byte| byte <= b' ').count()..];
    let quote = if cell.iter().any(|byte| matches!(byte, b'"' | b',' | b';')) { "\"" } else { "" };
    if quote.is_empty() && !needs_guard(cell) && is_plain(cell) {
        return out.bytes(cell);
    }
    out.text(quote);
    if needs_guard(cell) {
        out.bytes(&[GUARD]);
    }
    for character in characters(cell) {
        match character {
            '"' => out.text("\"\""),
            '\n' => out.text(" "),
            _ => out.character(character),
        }
    }
    out.text(quote);
}

fn needs_guard(cell: &[u8]) -> bool {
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
