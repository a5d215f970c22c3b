//! Reads a plan from a CSV file.
//!
//! `sheet` finds the rows, and `cells` turns each into ports. A node keeps its `own` rows, and the command
//! `plan` makes a `review` of all.

mod cells;
mod clean_form;
mod columns;
mod device;
mod file;
mod fill_down;
mod header;
mod hosts;
mod merge;
mod notes;
pub mod own;
mod review;
mod sheet;
mod switch_ports;
#[cfg(test)]
mod tests;
mod ufm;
mod values;

pub use self::columns::{Column, Rename};
pub use self::file::PlanFile;
pub use self::review::Review;
pub use self::sheet::Repairs;
use super::{Plan, PlanSource, PlannedPort};
use crate::ib::link::LinkLayer;

#[derive(Clone)]
pub struct PlanConfig {
    pub path: &'static str,
    /// The names of this node, each cut at its first dot.
    pub hosts: Vec<Vec<u8>>,
    /// Rows for any other link layer are ignored.
    pub link_layer: Option<LinkLayer>,
}
