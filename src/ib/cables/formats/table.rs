//! A table for a person at the rack, with each finding in words below it.

use super::columns::Column;
use crate::ib::cables::reading::Stage;
use crate::ib::cables::survey::Port;
use crate::text::{Lossy, Out, put};

const COLUMNS: [(&str, Column); 11] = [
    ("DEVICE", Column::Device),
    ("STATE", Column::State),
    ("SPEED", Column::Speed),
    ("RAW BER", Column::Ratio(Stage::Raw)),
    ("EFFECTIVE", Column::Ratio(Stage::Effective)),
    ("SYMBOL", Column::Ratio(Stage::Symbol)),
    ("TEMP C", Column::Temperature),
    ("RX dBm", Column::Dimmest),
    ("PART", Column::PartNumber),
    ("SERIAL", Column::SerialNumber),
    ("PROBLEM", Column::Problems),
];
const GAP: usize = 2;

pub fn render(ports: &[Port], out: &mut Out) {
    let widths = COLUMNS.map(|(title, column)| {
        ports.iter().map(|port| column.cell(port).chars().count()).fold(title.len(), usize::max)
    });
    for row in [None].into_iter().chain(ports.iter().map(Some)) {
        let mut padding = 0;
        for (&(title, column), width) in COLUMNS.iter().zip(widths) {
            let cell = row.map(|port| column.cell(port));
            let text =
                cell.as_deref().map_or(title, |text| if text.is_empty() { "-" } else { text });
            put!(out, "{}{}", *" ".repeat(padding), text);
            padding = width + GAP - text.chars().count();
        }
        out.text("\n");
    }
    let mut separator = "\n";
    for Port { function, judged } in ports {
        for finding in judged.iter().flat_map(|(_, verdict)| &verdict.findings) {
            put!(
                out,
                "{}{}: {}\n",
                std::mem::take(&mut separator),
                Lossy(&function.device),
                finding
            );
        }
    }
    if ports.iter().flat_map(|port| &port.judged).any(|(_, verdict)| verdict.has_no_limit) {
        put!(
            out,
            "{}Bit errors are judged only on NDR and faster; see --max-effective-ber.\n",
            separator
        );
    }
}
