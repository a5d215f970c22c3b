//! UFM's list of all cables, in which either end of a cable may come first.
//!
//! An adapter's end is `n01` and `n01 mlx5_0`, or `n01 mlx5_0` and `Port 1` in a list made from a live fabric.

use super::cells::Cells;
use super::columns::Column;
use super::device::{is_description, looks_like_a_port};
use crate::scan::cursor::split_last;

/// Puts the adapter's end into the columns of the host. Returns false if the cable has no such end.
pub fn start_at_adapter(cells: &mut Cells) -> bool {
    let is_switch = |name, port| is_numbered(port) && !is_description(name);
    let (start, end) = (
        (cells[Column::Host], cells[Column::Device]),
        (cells[Column::Switch], cells[Column::SwitchPort]),
    );
    let starts_at_switch = is_switch(start.0, start.1);
    if starts_at_switch && (is_switch(end.0, end.1) || (end.0.is_empty() && end.1.is_empty())) {
        return false;
    }
    let ends_at_adapter = is_description(end.0) || is_description(end.1);
    let is_reversed = starts_at_switch
        || (ends_at_adapter && !is_description(start.0) && !looks_like_a_port(start.1));
    let ((name, port), far_end) = if is_reversed { (end, start) } else { (start, end) };
    (cells[Column::Switch], cells[Column::SwitchPort]) = far_end;
    (cells[Column::Host], cells[Column::Device]) = (name, port);
    if let Some((host, device)) = split_last(name, " ").filter(|_| is_numbered(port)) {
        (cells[Column::Host], cells[Column::Device], cells[Column::Port]) = (host, device, port);
    }
    true
}

fn is_numbered(port: &[u8]) -> bool {
    port.starts_with(b"Port ") || port.starts_with(b"Blade ")
}
