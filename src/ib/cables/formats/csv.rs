//! The inventory of cables: one row for each port.

use super::columns::Column;
use crate::ib::cables::reading::Stage;
use crate::ib::cables::survey::Port;
use crate::scan::csv::write_cell;
use crate::text::{Out, put};

const COLUMNS: [(&str, Column); 16] = [
    ("device", Column::Device),
    ("port", Column::Port),
    ("pci_address", Column::Address),
    ("state", Column::State),
    ("speed", Column::Speed),
    ("type", Column::Kind),
    ("vendor", Column::Vendor),
    ("part_number", Column::PartNumber),
    ("serial_number", Column::SerialNumber),
    ("firmware_version", Column::Firmware),
    ("raw_ber", Column::Ratio(Stage::Raw)),
    ("effective_ber", Column::Ratio(Stage::Effective)),
    ("symbol_ber", Column::Ratio(Stage::Symbol)),
    ("temperature_celsius", Column::Temperature),
    ("lowest_rx_dbm", Column::Dimmest),
    ("problem", Column::Problems),
];

pub fn render(ports: &[Port], host: &[u8], out: &mut Out) {
    out.text("host");
    for (title, _) in COLUMNS {
        put!(out, ",{}", title);
    }
    for port in ports {
        out.text("\n");
        write_cell(host, out);
        for (_, column) in COLUMNS {
            out.text(",");
            let cell = column.cell(port);
            // The guard against formulas would turn a negative number into text.
            if column.is_number() { out.text(&cell) } else { write_cell(cell.as_bytes(), out) }
        }
    }
    out.text("\n");
}
