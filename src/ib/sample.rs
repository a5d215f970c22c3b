//! What one cycle read, and nothing else: no filter state and no history.
//!
//! `None` is a value that is absent or could not be read.

use std::borrow::Cow;

use super::counters::hardware::Family;
use super::counters::{Class, Flow, Readings, Total};
use super::link::{ACTIVE, Link, LinkLayer, ShortText};
use super::peer::Peer;
use super::plan::Plan;
use crate::text::decimal;

/// Whether all of some part was read. The default is the safe one: a part that nobody got to may
/// hide anything.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Coverage {
    #[default]
    Partial,
    Complete,
}

#[derive(Clone, Default)]
pub struct Sample {
    /// These are in the natural order of their names.
    pub devices: Vec<Device>,
    /// It is partial if there may be devices that are not here, as when the listing failed.
    pub device_list: Coverage,
    /// This many devices are listed, and are not here since they could not be read.
    pub unread_devices: u64,
    /// Saved output has no link state, so its ports cannot be judged.
    pub is_saved: bool,
    /// It is partial if saved output tells of a query that failed, and does not say for which port.
    pub answers: Coverage,
    /// The far ends of the cables were asked, so a port without a peer has a silent one.
    pub has_asked_peers: bool,
    #[cfg(feature = "formats")]
    pub plan: Option<std::sync::Arc<Plan>>,
}

#[derive(Clone, Default)]
pub struct Device {
    pub name: Vec<u8>,
    /// A device that takes over another's name has another id.
    pub id: u64,
    pub function: Function,
    /// The inode of the function in sysfs. Devices on the same function have the same.
    pub bus_id: Option<u64>,
    /// It is partial if the reading had not ended by the deadline.
    pub reading: Coverage,
    /// It is partial if there may be ports that are not here, or if `function` is in doubt.
    pub port_list: Coverage,
    /// It has at least this many ports, of which some may be filtered out or unread.
    pub port_count: usize,
    pub doubt: Option<Doubt>,
    /// This is also true where no adapter has one, since the site then needs none.
    pub has_verbs_device: Option<bool>,
    pub pci_address: Vec<u8>,
    pub identity: Identity,
    pub pcie: Pcie,
    pub stats: Vec<HwCounter>,
    /// It is partial if `hw_counters/` could not be listed, so that `stats` may lack files.
    pub stat_list: Coverage,
    pub ports: Vec<Port>,
}

/// Only a physical function has links of its own. The others share those of one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Function {
    #[default]
    Physical,
    /// An SR-IOV function or a scalable one. It has the `bus_id` of its parent, where that is known.
    Virtual(Option<u64>),
    /// The SMI sub-device of a multi-plane adapter, which shows each plane as a port.
    SubDevice,
}

/// Why it is not certain that a function is an adapter of the fabric.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    /// Only root can read its VPD, and it looks like one of Fabric Manager's functions.
    LikelyManaged,
    /// Only root can read its VPD, and it looks like an ordinary adapter.
    UnlikelyManaged,
    /// Its VPD or its `device` link failed, so it may be managed or virtual.
    Unreadable,
}

/// A text is empty if its file is absent or failed.
#[derive(Clone, Default)]
pub struct Identity {
    /// It is partial if the files were not reached, or the source has none.
    pub coverage: Coverage,
    pub board_id: Vec<u8>,
    pub firmware: Vec<u8>,
    pub hca_type: Vec<u8>,
    pub description: Vec<u8>,
}

#[derive(Clone, Default)]
pub struct Pcie {
    pub current: PcieRate,
    pub maximum: PcieRate,
    /// It is partial if one of those values may be missing because its file failed.
    pub coverage: Coverage,
    pub path: PciePath,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct PcieRate {
    pub lanes: Option<u64>,
    pub megatransfers: Option<u64>,
}

/// What lies between an adapter and its root port. It may be some minutes old.
#[derive(Clone, Default)]
pub struct PciePath {
    /// What the far end of the adapter's own link can do.
    pub slot_maximum: PcieRate,
    /// The nearest comes first. No server has more PCIe switches in a row than this holds.
    pub uplinks: heapless::Vec<Uplink, 4>,
    pub coverage: Coverage,
}

/// The link that leads from a PCIe switch towards the root port.
#[derive(Clone)]
pub struct Uplink {
    /// The PCI address of the switch's upstream port.
    pub bridge: ShortText,
    pub current: PcieRate,
    /// What each of its ends can do.
    pub maxima: [PcieRate; 2],
}

/// A name from our tables is borrowed, which saves most of discovery's allocations.
pub type FileName = Cow<'static, [u8]>;

/// A file of `hw_counters/`.
#[derive(Clone)]
pub struct HwCounter {
    pub name: FileName,
    /// There is none if the file is read only for the traffic that it holds.
    pub family: Option<Family>,
    pub class: Option<Class>,
    /// The index of the network interface, for a file that is the interface's and not the driver's.
    pub interface: Option<u32>,
    pub value: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Port {
    pub number: u32,
    /// The number as text, which each of its sixty series needs.
    pub label: ShortText,
    pub link: Link,
    /// It is a port of a switchdev switch, and stands for a function and not for a cable.
    pub is_representor: bool,
    pub guid: Option<u64>,
    pub netdev: ShortText,
    pub counters: Counters,
    pub stats: Vec<HwCounter>,
    /// It is partial if `hw_counters/` could not be listed, so that `stats` may lack files.
    pub stat_list: Coverage,
    /// There is none without `--peer`, or if it is not certain who is at the other end.
    pub peer: Option<Peer>,
}

#[derive(Clone, Default)]
#[allow(clippy::large_enum_variant)] // A box would allocate in each cycle.
pub enum Counters {
    /// The port has none, or none were wanted.
    #[default]
    Absent,
    /// None could be read. The source is unknown if what decides it could not be read either.
    Unreadable(Option<Source>),
    Read(Source, Readings),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Sysfs,
    Perfquery,
    Mad,
}

impl Coverage {
    pub fn complete_if(is_complete: bool) -> Self {
        if is_complete { Self::Complete } else { Self::Partial }
    }

    pub fn is_complete(self) -> bool {
        self == Self::Complete
    }
}

impl Sample {
    /// Every port, with its device.
    pub fn ports(&self) -> impl Iterator<Item = (&Device, &Port)> + Clone {
        self.devices.iter().flat_map(|device| device.ports.iter().map(move |port| (device, port)))
    }

    /// A build without `--plan` never has one, so the compiler drops all that depends on it.
    #[inline(always)]
    pub fn plan(&self) -> Option<&Plan> {
        #[cfg(feature = "formats")]
        return self.plan.as_deref();
        #[cfg(not(feature = "formats"))]
        None
    }

    pub fn has_all_ports(&self) -> bool {
        self.device_list.is_complete()
            && self.devices.iter().all(|device| device.port_list.is_complete())
    }
}

impl Device {
    /// A copy that knows only which device and function it is.
    pub fn bare(&self) -> Self {
        Self {
            name: self.name.clone(),
            id: self.id,
            function: self.function,
            bus_id: self.bus_id,
            ..Self::default()
        }
    }

    pub fn has_own_link(&self, port: &Port) -> bool {
        self.function == Function::Physical && !port.is_representor
    }

    /// Whether `--peer` can ask the other end of the port's cable.
    pub fn may_have_peer(&self, port: &Port) -> bool {
        port.link.layer == Some(LinkLayer::InfiniBand) && self.has_own_link(port)
    }

    /// False if a job could not open it although a link is up. A sub-device is never opened.
    pub fn is_usable(&self) -> Option<bool> {
        let is_up = self.ports.iter().any(|port| port.link.state == Some(ACTIVE));
        if is_up && self.function != Function::SubDevice {
            self.has_verbs_device
        } else {
            Some(true)
        }
    }

    /// Makes every value unknown, and keeps the memory for the next reading.
    pub fn forget_values(&mut self, wants_counters: bool) {
        (self.reading, self.port_list, self.identity.coverage, self.pcie) = Default::default();
        self.stats.iter_mut().for_each(|stat| stat.value = None);
        for port in &mut self.ports {
            (port.link, port.guid, port.peer) = (Link::default(), None, None);
            if wants_counters {
                port.counters = Counters::Unreadable(port.counters.source());
            }
            port.stats.iter_mut().for_each(|stat| stat.value = None);
        }
    }
}

impl Port {
    pub fn new(number: u32) -> Self {
        let label = ShortText::from_slice(&decimal(number)).unwrap_or_default();
        Self { number, label, ..Self::default() }
    }

    pub fn best_megabits(&self) -> Option<u64> {
        self.peer.as_ref()?.best_megabits
    }

    pub fn total(&self, flow: Flow) -> Option<Total> {
        self.counters.readings()?.total(flow)
    }
}

impl Counters {
    pub fn readings(&self) -> Option<&Readings> {
        match self {
            Self::Absent | Self::Unreadable(_) => None,
            Self::Read(_, readings) => Some(readings),
        }
    }

    pub fn readings_mut(&mut self) -> Option<&mut Readings> {
        match self {
            Self::Absent | Self::Unreadable(_) => None,
            Self::Read(_, readings) => Some(readings),
        }
    }

    pub fn source(&self) -> Option<Source> {
        match self {
            // It is sysfs that says that there are none.
            Self::Absent => Some(Source::Sysfs),
            Self::Unreadable(source) => *source,
            Self::Read(source, _) => Some(*source),
        }
    }
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sysfs => "sysfs",
            Self::Perfquery => "perfquery",
            Self::Mad => "mad",
        }
    }
}
