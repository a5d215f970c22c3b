//! Tells a note, such as a heading for one rack or a footer, from a row that is wrong.
//!
//! A note is skipped, and a wrong row is an error. So a row is a note only if nothing in it is like a port.

use super::cells::Cells;
use super::columns::Column;
use super::device::{Devices, looks_like_a_port};
use super::header::{Header, SEPARATORS};
use super::{hosts, values};
use crate::scan::csv::RowParser;

pub fn is_note(row: &RowParser, cells: &Cells, header: &Header) -> bool {
    let (host, device) = (cells[Column::Host], cells[Column::Device]);
    // The row may be one of another table, with another separator.
    let is_one_cell = |cell: &[u8]| !cell.iter().any(|byte| SEPARATORS.contains(byte));
    if device.is_empty() && cells[Column::PciAddress].is_empty() {
        let is_no_list = hosts::names(host, b"").is_none() && !host.contains(&b'[');
        if (is_no_list && is_one_cell(host)) || host.eq_ignore_ascii_case(b"total") {
            return true;
        }
    }
    if row.cells().any(looks_like_a_port) || Devices::parse(device).is_some() || has_value(cells) {
        return false;
    }
    let Some((index, first)) = row.cells().enumerate().find(|(_, cell)| !cell.is_empty()) else {
        return true;
    };
    // A merged host or device leaves only the cable's own cells. A heading begins in the first column.
    let of_cable = [Column::Switch, Column::SwitchGuid, Column::SwitchPort, Column::Cable];
    let is_filled = |&it: &Column| !cells[it].is_empty() && header.position(it) != Some(0);
    let starts_at_host = header.position(Column::Host) == Some(index);
    if of_cable.iter().any(is_filled) && !starts_at_host && !first.ends_with(b":") {
        return false;
    }
    let has_digit = |cell: &[u8]| cell.iter().any(u8::is_ascii_digit);
    let says_nothing = host.is_empty()
        && device.is_empty()
        && !Column::ALL.iter().any(|&column| has_digit(cells[column]));
    if says_nothing && row.cells().all(is_one_cell) {
        return true;
    }
    // "HCA 8" may be a device and "N017" a host, but "Rack 8" in the place of a host is neither.
    let may_be_name = |cell: &[u8]| {
        cell.first().is_some_and(u8::is_ascii_alphabetic)
            && has_digit(cell)
            && after_word(cell) != Some(b':')
    };
    matches!(after_word(first), Some(b' ' | b':'))
        && !may_be_name(device)
        && (starts_at_host || !may_be_name(host))
}

/// Whether the row may be the header of another table, none of whose headings is known.
pub fn may_be_header(row: &RowParser, cells: &Cells) -> bool {
    row.cells().filter(|cell| !cell.is_empty()).count() > 2
        && !row.cells().flatten().any(u8::is_ascii_digit)
        && Devices::parse(cells[Column::Device]).is_none()
}

fn has_value(cells: &Cells) -> bool {
    let text = |column: Column| cells[column].to_ascii_lowercase();
    values::megabits(&text(Column::Rate)).is_some()
        || values::is_active(&text(Column::State)).is_some()
        || [Column::Port, Column::SwitchPort]
            .iter()
            .any(|&it| values::port_number(&text(it)).is_some())
}

/// The byte that follows the letters at the start of the cell.
fn after_word(cell: &[u8]) -> Option<u8> {
    let length =
        cell.iter().take_while(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii()).count();
    cell.get(length).copied().filter(|_| length > 0)
}
