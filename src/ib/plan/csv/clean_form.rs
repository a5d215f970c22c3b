//! Writes a plan in its clean form: commas, the columns' own names, and one port in each row.

use super::PlannedPort;
use super::cells::Cells;
use super::columns::Column;
use super::header::Header;
use crate::ib::link::LinkLayer;
use crate::scan::csv::write_row;
use crate::text::{Fixed, Out, decimal, hexadecimal};

pub enum CleanRow {
    Port {
        hosts: Vec<u8>,
        port: Box<PlannedPort>,
    },
    /// A row that expects no port keeps its cells, in the order of `Column::ALL`.
    Unused(Vec<Vec<u8>>),
}

pub fn write(header: &Header, rows: &[CleanRow], out: &mut Out) {
    let is_shown =
        |&column: &Column| matches!(column, Column::Host | Column::Port) || header.has(column);
    let columns: Vec<Column> = Column::ALL.into_iter().filter(is_shown).collect();
    write_row(&mut columns.iter().map(|column| column.name().as_bytes()), out);
    for row in rows {
        match row {
            CleanRow::Port { hosts, port } => write_port(hosts, port, &columns, out),
            CleanRow::Unused(cells) => {
                write_row(&mut columns.iter().map(|&column| &*cells[column as usize]), out)
            }
        }
    }
}

pub fn unused(cells: &Cells) -> CleanRow {
    CleanRow::Unused(Column::ALL.iter().map(|&column| cells[column].to_vec()).collect())
}

fn write_port(hosts: &[u8], port: &PlannedPort, columns: &[Column], out: &mut Out) {
    let digits = |value: Option<Fixed>| value.map(Fixed::digits).unwrap_or_default();
    let rate = digits((port.megabits > 0).then_some(Fixed::thousandths(port.megabits)));
    let width = digits(port.pcie.lanes.map(Fixed::whole));
    let speed = digits(port.pcie.megatransfers.map(Fixed::thousandths));
    let far_end = &port.far_end;
    let guid = if far_end.guid == 0 { Default::default() } else { hexadecimal(far_end.guid, 16) };
    let (number, switch_port) = (decimal(port.number), far_end.port_text());
    let cell = |column: &Column| -> &[u8] {
        match column {
            Column::Host => hosts,
            Column::Device => &port.device,
            Column::Port => &number,
            Column::PciAddress => &port.pci_address,
            Column::LinkLayer => port.layer.map_or("", LinkLayer::name).as_bytes(),
            Column::State => b"ACTIVE",
            Column::Rate => &rate,
            Column::Firmware => &port.firmware,
            Column::PcieWidth => &width,
            Column::PcieSpeed => &speed,
            Column::Switch => &far_end.name,
            Column::SwitchGuid => &guid,
            Column::SwitchPort => &switch_port,
            Column::Cable => &port.cable,
        }
    };
    write_row(&mut columns.iter().map(cell), out);
}
