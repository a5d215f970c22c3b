//! What to read, and from where.

use std::sync::{Arc, Mutex};

use super::counters::Set;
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
