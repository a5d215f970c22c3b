//! What to read, and from where.

use std::sync::{Arc, Mutex};

use super::counters::Set;
use super::error_counters::Place;
use super::link::LinkLayer;
use super::name_filter::NameFilter;
use super::reader_memory::ReaderMemory;
use crate::os::tool::Tool;

pub struct Config {
    /// The path at which sysfs is mounted.
    pub sysfs: &'static str,
    pub names: NameFilter,
    pub link_layer: Option<LinkLayer>,
    /// Whether to skip virtual functions, sub-devices and representors, which share another port's link.
    pub skip_shared: bool,
    pub include_managed: bool,
    /// False forbids any read of `hw_counters/`, even for traffic.
    pub hw_counters: bool,
    /// The files of `hw_counters/` to skip. A skipped standard counter is left out of `wanted` instead.
    pub skipped_counters: Vec<&'static str>,
    pub source: SourceFlag,
    pub perfquery: Tool,
    /// No flag asks for perfquery, so we send MADs ourselves if it is not installed.
    pub is_perfquery_optional: bool,
    /// Whether to query the peer, which is the port at the other end of each link.
    pub peer: bool,
    pub memory: Arc<Mutex<ReaderMemory>>,
    pub wanted: Wanted,
    /// There will be more than one reading, so file descriptors are worth keeping open.
    pub repeats: bool,
}

/// What the flags leave out. The history is shared, so it knows of ports and counters that a run does not read.
pub trait Filter {
    /// `device` is empty for a PCI function that has none. `shares_link` is true for a virtual function and its like.
    fn admits_port(&self, device: &[u8], layer: Option<LinkLayer>, shares_link: bool) -> bool;
    fn admits_counter(&self, name: &[u8], place: Place) -> bool;
}

impl Filter for Config {
    fn admits_port(&self, device: &[u8], layer: Option<LinkLayer>, shares_link: bool) -> bool {
        (device.is_empty() || self.names.admits(device))
            && self.link_layer.is_none_or(|wanted| layer == Some(wanted))
            && !(self.skip_shared && shares_link)
    }

    fn admits_counter(&self, name: &[u8], place: Place) -> bool {
        (self.hw_counters || place != Place::Driver)
            && self.skipped_counters.iter().all(|skipped| skipped.as_bytes() != name)
    }
}

/// Leaves nothing out.
#[cfg(any(test, feature = "fuzzing"))]
pub struct NoFilter;

#[cfg(any(test, feature = "fuzzing"))]
impl Filter for NoFilter {
    fn admits_port(&self, _: &[u8], _: Option<LinkLayer>, _: bool) -> bool {
        true
    }

    fn admits_counter(&self, _: &[u8], _: Place) -> bool {
        true
    }
}

/// The value of `--source`. `source::choose` uses it to pick each port's source.
#[derive(Clone, Copy, PartialEq)]
pub enum SourceFlag {
    Auto,
    Sysfs,
    Perfquery,
    Mad,
}

/// The values that the output needs. Nothing else is read, because on mlx5 most reads are firmware commands.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub link_layer: bool,
    /// The logical state, and the physical one of a port that is not active.
    pub state: bool,
    /// Also read the physical state of an active port, although that can only be LinkUp.
    pub physical_state: bool,
    pub rate: bool,
    pub lid: bool,
    pub guid: bool,
    pub identity: bool,
    pub pcie: bool,
    pub pcie_maximum: bool,
    pub counters: Set,
    pub stats: HwCounterSet,
    pub rates: bool,
    /// What tells whether a port is in use or an adapter is lost: interfaces, bonds, the subnet manager's LID
    /// and the PCI bus.
    pub evidence: bool,
}

impl Wanted {
    /// What the verdict and the history need.
    pub fn for_verdict() -> Self {
        Self {
            link_layer: true,
            state: true,
            physical_state: false,
            rate: true,
            lid: true,
            guid: true,
            identity: true,
            pcie: true,
            pcie_maximum: true,
            counters: Set::errors(),
            stats: HwCounterSet::Errors,
            rates: false,
            evidence: true,
        }
    }
}

/// Which files of `hw_counters/` are wanted, apart from those that hold a port's traffic.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum HwCounterSet {
    #[default]
    None,
    /// The files that have an error class, and the CRC errors of a RoCE port's interface.
    Errors,
    Lean,
    /// Every file, including those in the device's own `hw_counters/`.
    All,
}
