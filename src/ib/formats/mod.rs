//! The ways to show a snapshot.

#[cfg(feature = "formats")]
mod collectd;
#[cfg(feature = "formats")]
mod influx;
mod prometheus;
#[cfg(feature = "formats")]
mod table;

#[cfg(feature = "formats")]
pub use collectd::Collectd;
#[cfg(feature = "formats")]
pub use influx::Influx;
pub use prometheus::Prometheus;
#[cfg(feature = "formats")]
pub use table::Table;

use super::config::Wanted;
use super::model::Snapshot;
use crate::run::Cycle;
use crate::text::Out;

pub trait Format: Send {
    fn needs(&self) -> Wanted;

    /// Asks the system what the next `render` must know, since that makes no system call.
    fn prepare(&mut self) {}

    fn render(&self, snapshot: &Snapshot, cycle: &Cycle, out: &mut Out);
}
