//! The ways to show a snapshot.

mod collectd;
mod influx;
mod prometheus;
mod table;

pub use collectd::Collectd;
pub use influx::Influx;
pub use prometheus::Prometheus;
pub use table::Table;

use super::config::Wanted;
use super::model::Snapshot;
use crate::collector::Cycle;
use crate::text::Out;

pub trait Format {
    fn needs(&self) -> Wanted;

    /// Asks the system what the next `render` must know, since that makes no system call.
    fn prepare(&mut self) {}

    fn render(&self, snapshot: &Snapshot, cycle: &Cycle, out: &mut Out);
}
