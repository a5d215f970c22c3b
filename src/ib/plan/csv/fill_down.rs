//! `--fill-down`. A spreadsheet saves a merged cell in its first row, and leaves the others empty.
//!
//! An empty cell also means "not checked". So a value is carried to another host only if the row makes no
//! sense without it, and what belongs to one cable is never carried.

use super::cells::Cells;
use super::columns::Column;
use super::header::Header;

/// The row above, after it was filled.
#[derive(Default)]
pub struct Above([Vec<u8>; Column::ALL.len()]);

impl Above {
    pub fn fill(&mut self, cells: &Cells, header: &Header) -> Cells<'_> {
        let lacks = |column: Column| cells[column].is_empty();
        let is_same_host = lacks(Column::Host);
        let is_same_switch = lacks(Column::Switch)
            && lacks(Column::SwitchGuid)
            && if header.has(Column::SwitchPort) {
                !lacks(Column::SwitchPort)
            } else {
                is_same_host
            };
        let mut filled = Cells::default();
        for (column, above) in Column::ALL.into_iter().zip(&mut self.0) {
            let is_merged = match column {
                Column::Host | Column::LinkLayer | Column::Rate | Column::Firmware => is_same_host,
                Column::PcieWidth | Column::PcieSpeed => is_same_host,
                Column::Device | Column::PciAddress => {
                    lacks(Column::Device) && lacks(Column::PciAddress)
                }
                Column::Switch | Column::SwitchGuid => is_same_switch,
                Column::Port | Column::State | Column::SwitchPort | Column::Cable => false,
            };
            if !(is_merged && lacks(column)) {
                cells[column].clone_into(above);
            }
            filled[column] = above;
        }
        filled
    }
}
