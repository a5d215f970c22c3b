//! What to read, and from where.

use std::sync::Mutex;

use super::counters::Set;
use super::link::LinkLayer;
use super::name_filter::NameFilter;
use super::plan::PlanConfig;
use crate::os::tool::Tool;
use crate::text::Message;

pub struct Config {
    /// The path at which sysfs is mounted.
    pub sysfs: &'static str,
    pub names: NameFilter,
    pub link_layer: Option<LinkLayer>,
    /// Whether to leave out the ports that share another's link.
    pub skip_shared: bool,
    pub include_managed: bool,
    /// False forbids any read of `hw_counters/`, even for traffic.
    pub hw_counters: bool,
    /// These files of `hw_counters/` are not read. The standard ones are simply not wanted.
    pub skipped_counters: Vec<&'static str>,
    pub source: SourceFlag,
    pub perfquery: Tool,
    /// No flag asks for perfquery, so datagrams take its place where it is not installed.
    pub is_perfquery_optional: bool,
    /// Whether to ask the other end of each active link.
    pub peer: bool,
    /// A command that keeps state between its runs keeps these too.
    pub peer_records: Option<&'static Mutex<Vec<PeerRecord>>>,
    #[cfg(feature = "formats")]
    pub plan: Option<PlanConfig>,
    pub wanted: Wanted,
    /// There will be more than one reading, so descriptors are worth keeping.
    pub repeats: bool,
}

/// Whether one port's peer has been silent, as plain numbers that can be stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PeerRecord {
    pub port: Message,
    /// The values that show a change of the link, each plus one. Zero is an unknown value.
    pub link: [u64; 4],
    pub silences: [[u64; 3]; 3],
}

/// What `--source` asks for. `source::choose` makes each port's source of it.
#[derive(Clone, Copy, PartialEq)]
pub enum SourceFlag {
    Auto,
    Sysfs,
    Perfquery,
    Mad,
}

/// What the output uses. On mlx5 most reads are firmware commands, so nothing else is read.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub link_layer: bool,
    /// The logical state, and the physical one of a port that is not active.
    pub state: bool,
    /// The physical state of an active port too, which can only be LinkUp.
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
}

/// Which files of `hw_counters/` are wanted, apart from those that hold a port's traffic.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum HwCounterSet {
    #[default]
    None,
    /// The files that have an error class, and the CRC errors of a RoCE port's interface.
    Errors,
    Lean,
    /// Every file, a device's own too.
    All,
}
