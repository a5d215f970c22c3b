//! The ways to show a sample.

#[cfg(feature = "full")]
pub mod collectd;
#[cfg(feature = "full")]
pub mod csv;
#[cfg(feature = "full")]
pub mod influx;
mod prometheus;
#[cfg(feature = "full")]
pub mod table;
mod verdict_metrics;

pub use prometheus::Prometheus;

use super::config::{Filter, Wanted};
use super::rates::{RateTracker, Rates};
use super::sample::{Device, Port, Sample};
use super::verdict::{Assessment, Past};
use crate::run::Cycle;
use crate::text::Out;

pub trait Format: Send {
    fn wanted(&self) -> Wanted;

    /// Computes what the next `render` needs besides the sample. `render` itself makes no system call.
    fn prepare(&mut self, _sample: &Sample) {}

    fn render(&self, view: &View, out: &mut Out);
}

/// All that a format may show.
pub struct View<'a> {
    pub sample: &'a Sample,
    pub assessment: &'a Assessment,
    pub past: Past<'a>,
    pub filter: &'a dyn Filter,
    pub rates: Option<&'a RateTracker>,
    pub cycle: &'a Cycle<'a>,
}

impl View<'_> {
    pub fn rates_of(&self, device: &Device, port: &Port) -> Rates {
        self.rates.map(|tracker| tracker.of(device, port)).unwrap_or_default()
    }
}
