//! What one cycle read, and nothing else: no filter state and no history.
//!
//! `None` is a value that is absent or could not be read.

use std::borrow::Cow;

use super::counters::hardware::Family;
use super::counters::{Class, Flow, Readings, Total};
use super::interface::{Bond, Interface};
use super::link::{Link, LinkLayer, PhysicalState, ShortText, is_unicast};
use super::name::Name;
use super::peer::Peer;
use crate::scan::cursor::number;
use crate::text::decimal;

/// Whether some part of the sample was read completely. The default is `Partial`, so that a part that was
/// never reached is not taken for healthy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Coverage {
    #[default]
    Partial,
    Complete,
}

#[derive(Clone, Default)]
pub struct Sample {
    /// Sorted by name in natural order: `mlx5_9` comes before `mlx5_10`.
    pub devices: Vec<Device>,
    /// Partial if `devices` may be incomplete, for example because the listing failed.
    pub device_list: Coverage,
    /// The number of devices that sysfs lists, but that are not in `devices` because they could not be read.
    pub unread_devices: u64,
    /// The sample comes from saved perfquery output. That has no link state, so port health is unknown.
    pub is_saved: bool,
    /// Partial if saved output shows that a query failed, but not for which port.
    pub answers: Coverage,
    /// The peers were queried in this cycle, so a missing `Port::peer` means that there was no usable reply.
    pub has_asked_peers: bool,
    /// Every RDMA device that sysfs lists, whether or not it was read.
    pub listed: Vec<Listed>,
    /// The PCI functions that are on the bus without an RDMA device, and that are of the InfiniBand class or
    /// had such a device earlier.
    pub bare_functions: Vec<BareFunction>,
}

#[derive(Clone)]
pub struct Listed {
    pub name: Vec<u8>,
    /// Empty if the device is not a PCI function.
    pub pci_address: Vec<u8>,
}

#[derive(Clone)]
pub struct BareFunction {
    pub address: ShortText,
    /// It is a physical function of the InfiniBand class.
    pub is_infiniband: bool,
    /// It was given to `vfio-pci`, or its interface is a member of a bond. So it needs no RDMA device.
    pub is_lent: bool,
}

#[derive(Clone, Default)]
pub struct Device {
    pub name: Vec<u8>,
    /// A new device gets a new id, even if it reuses the name of an old one.
    pub id: u64,
    pub function: Function,
    /// Soft-RoCE or Soft-iWARP, which runs on any network interface.
    pub is_software: bool,
    pub is_mlx5: bool,
    /// A virtual function of an adapter in switchdev mode, whose own ports carry no RDMA.
    pub stands_for_parent: bool,
    /// The sysfs inode of the PCI function. Devices on the same function have the same `bus_id`.
    pub bus_id: Option<u64>,
    /// Partial if reading the device did not finish by the deadline.
    pub reading: Coverage,
    /// Partial if `ports` may be incomplete, or if `function` may be wrong.
    pub port_list: Coverage,
    /// The device has at least this many ports, including any that are filtered out or unread.
    pub port_count: usize,
    pub doubt: Option<Doubt>,
    /// Also true if no adapter has a verbs device, because the site then needs none.
    pub has_verbs_device: Option<bool>,
    pub pci_address: Vec<u8>,
    pub identity: Identity,
    pub pcie: Pcie,
    pub stats: Vec<HwCounter>,
    /// Partial if `hw_counters/` could not be listed, so that `stats` may be incomplete.
    pub stat_list: Coverage,
    pub ports: Vec<Port>,
}

/// Identifies a port from one cycle of a process to the next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PortKey {
    device: u64,
    number: u32,
}

/// The kind of a device. Only a physical function has its own links, which the other kinds share.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Function {
    #[default]
    Physical,
    /// An SR-IOV virtual function or a scalable function, with its parent's `bus_id` if that is known.
    Virtual(Option<u64>),
    /// The SMI sub-device of a multi-plane adapter, which shows each plane as a port.
    SubDevice,
}

/// Why a function may not be an ordinary HCA on the fabric. "Managed" means owned by NVIDIA's Fabric Manager.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    /// We may not read its VPD (only root can), and it looks like one of Fabric Manager's functions.
    LikelyManaged,
    /// We may not read its VPD (only root can), and it looks like an ordinary HCA.
    UnlikelyManaged,
    /// Its VPD or its `device` link could not be read, so it may be managed or virtual.
    Unreadable,
}

/// A field is empty if its file is absent or could not be read.
#[derive(Clone, Default)]
pub struct Identity {
    /// Partial if the cycle did not get to these files, or if the source has none.
    pub coverage: Coverage,
    pub board_id: Vec<u8>,
    /// The PCI vendor and device, if the driver gives no `board_id`.
    pub pci_id: Option<u32>,
    pub firmware: Vec<u8>,
    pub hca_type: Vec<u8>,
    pub description: Vec<u8>,
}

#[derive(Clone, Default)]
pub struct Pcie {
    pub current: PcieRate,
    pub maximum: PcieRate,
    /// Partial if a value in `current` or `maximum` may be missing because its file could not be read.
    pub coverage: Coverage,
    pub path: PciePath,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct PcieRate {
    pub lanes: Option<u64>,
    pub megatransfers: Option<u64>,
}

/// The PCIe links between an adapter and its root port. The values are cached for up to five minutes.
#[derive(Clone, Default)]
pub struct PciePath {
    /// The maximum width and speed of the slot that the adapter is plugged into.
    pub slot_maximum: PcieRate,
    /// Ordered from the adapter upwards. No server has more than four PCIe switches in a row.
    pub uplinks: heapless::Vec<Uplink, 4>,
    pub coverage: Coverage,
}

/// The link that leads from a PCIe switch towards the root port.
#[derive(Clone)]
pub struct Uplink {
    /// The PCI address of the switch's upstream port.
    pub bridge: ShortText,
    pub current: PcieRate,
    /// The maximum width and speed of each end of the link.
    pub maxima: [PcieRate; 2],
}

/// A name from our tables is borrowed, which saves most of discovery's allocations.
pub type FileName = Cow<'static, [u8]>;

/// A file of `hw_counters/`.
#[derive(Clone)]
pub struct HwCounter {
    pub name: FileName,
    /// `None` if the file gets no series of its own, as when it is read only for the port's traffic.
    pub family: Option<Family>,
    pub class: Option<Class>,
    /// The network interface's `ifindex`, if the file belongs to the interface and not to the RDMA driver.
    /// For the sum of a bond's members, it is a hash of theirs.
    pub interface: Option<u32>,
    pub value: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Port {
    pub number: u32,
    /// The port number as text, formatted once because about sixty series need it.
    pub label: ShortText,
    pub link: Link,
    /// The port is a switchdev representor: it stands for a PCI function and has no cable.
    pub is_representor: bool,
    /// An mlx5 Ethernet port with an empty GID table, as in switchdev mode or with RoCE switched off.
    pub carries_no_rdma: bool,
    pub guid: Option<u64>,
    /// Only an Ethernet port has one, and only if it is in our network namespace.
    pub interface: Option<Interface>,
    pub netdev: ShortText,
    pub counters: Counters,
    pub stats: Vec<HwCounter>,
    /// Partial if `hw_counters/` could not be listed, so that `stats` may be incomplete.
    pub stat_list: Coverage,
    /// `None` without `--peer`, or if the peer could not be identified with certainty.
    pub peer: Option<Peer>,
}

#[derive(Clone, Default)]
#[allow(clippy::large_enum_variant)] // A box would allocate in each cycle.
pub enum Counters {
    /// The port has no counters, or none were wanted.
    #[default]
    Absent,
    /// No counter could be read. The source is `None` if it is not yet chosen, as when the LID is unreadable.
    Unreadable(Option<Source>),
    Read(Source, Readings),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

impl PcieRate {
    /// The megatransfers a second of PCIe 1 to 7.
    pub fn of_generation(generation: u64) -> Option<u64> {
        let index = usize::try_from(generation).ok()?.checked_sub(1)?;
        [2500, 5000, 8000, 16_000, 32_000, 64_000, 128_000].get(index).copied()
    }

    /// The higher of each part.
    pub fn max(self, other: Self) -> Self {
        let megatransfers = self.megatransfers.max(other.megatransfers);
        Self { lanes: self.lanes.max(other.lanes), megatransfers }
    }
}

impl Sample {
    /// Every port, with its device.
    pub fn ports(&self) -> impl Iterator<Item = (&Device, &Port)> + Clone {
        self.devices.iter().flat_map(|device| device.ports.iter().map(move |port| (device, port)))
    }

    /// Call this once all devices have been read.
    pub fn find_switchdev_functions(&mut self) {
        for index in 0..self.devices.len() {
            let Function::Virtual(parent @ Some(_)) = self.devices[index].function else {
                continue;
            };
            let is_of_switchdev = |it: &Device| {
                it.bus_id == parent && it.ports.first().is_some_and(|port| port.carries_no_rdma)
            };
            self.devices[index].stands_for_parent = self.devices.iter().any(is_of_switchdev);
        }
    }

    pub fn has_all_ports(&self) -> bool {
        self.device_list.is_complete()
            && self.devices.iter().all(|device| device.port_list.is_complete())
    }
}

impl Device {
    /// A copy that has only what is known of the device without calling its driver.
    pub fn bare(&self) -> Self {
        Self {
            name: self.name.clone(),
            id: self.id,
            function: self.function,
            is_software: self.is_software,
            is_mlx5: self.is_mlx5,
            bus_id: self.bus_id,
            pci_address: self.pci_address.clone(),
            ..Self::default()
        }
    }

    pub fn name_of(&self, port: &Port) -> Name<'_> {
        Name::of_port(&self.name, port.number)
    }

    pub fn key_of(&self, port: &Port) -> PortKey {
        PortKey { device: self.id, number: port.number }
    }

    /// The functions of one card have the same PCI address but for its last digit.
    pub fn shares_card_with(&self, other: &Self) -> bool {
        match self.pci_address.split_last().zip(other.pci_address.split_last()) {
            Some(((_, own), (_, others))) => own == others,
            None => self.name == other.name,
        }
    }

    pub fn has_own_link(&self, port: &Port) -> bool {
        self.function == Function::Physical && !port.is_representor
    }

    /// An mlx5 port without a cable is Disabled. Other adapters poll without one too.
    pub fn has_cable(&self, Port { link, .. }: &Port) -> bool {
        let is_polling = link.physical_state == Some(PhysicalState::Polling);
        link.is_up() || (self.is_mlx5 && link.layer == Some(LinkLayer::InfiniBand) && is_polling)
    }

    /// Whether `--peer` can query the other end of the port's cable.
    pub fn may_have_peer(&self, port: &Port) -> bool {
        port.link.layer == Some(LinkLayer::InfiniBand) && self.has_own_link(port)
    }

    /// False if a link is up but jobs have no verbs device to open. Jobs never open a sub-device.
    pub fn is_usable(&self) -> Option<bool> {
        let is_up = self.ports.iter().any(|port| port.link.is_active());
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
            port.interface = None;
            if wants_counters {
                port.counters = Counters::Unreadable(port.counters.source());
            }
            port.stats.iter_mut().for_each(|stat| stat.value = None);
        }
    }
}

impl Identity {
    /// In a virtual machine, only its PCI device id shows that a function is virtual.
    pub fn is_of_virtual_function(&self) -> bool {
        const OF_MANA: u32 = 0x1414_00ba;
        // `hca_type` has the id in decimal. These are from ConnectX-3 to the one that all newer cards share.
        let id = self.hca_type.strip_prefix(b"MT").and_then(number);
        matches!(id, Some(0x1004 | 0x1014 | 0x1016 | 0x1018 | 0x101a | 0x101c | 0x101e))
            || self.pci_id == Some(OF_MANA)
    }
}

impl Port {
    pub fn new(number: u32) -> Self {
        let label = ShortText::from_slice(&decimal(number)).unwrap_or_default();
        Self { number, label, ..Self::default() }
    }

    /// Whether the port itself shows that it has had a working link since its driver was loaded.
    pub fn has_had_link(&self) -> bool {
        // A port keeps both LIDs when its link dies.
        let lids = self.link.lid.zip(self.link.manager_lid);
        self.link.is_active()
            || lids.is_some_and(|(own, its)| is_unicast(own) && is_unicast(its))
            || self.interface.as_ref().is_some_and(|it| it.is_up == Some(true) && it.had_carrier)
    }

    pub fn is_switched_off(&self) -> bool {
        let is_up = self.interface.as_ref().and_then(|interface| interface.is_up);
        is_up == Some(false) && !self.link.is_active()
    }

    pub fn bond(&self) -> Option<&Bond> {
        self.interface.as_ref()?.bond.as_ref()
    }

    /// The rate of the link, or of the slowest live member of a bond.
    pub fn single_link_megabits(&self) -> Option<u64> {
        self.bond().and_then(|bond| bond.speeds().min()).or(self.link.megabits())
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
            // We learn from sysfs that a port has no counters.
            Self::Absent => Some(Source::Sysfs),
            Self::Unreadable(source) => *source,
            Self::Read(source, _) => Some(*source),
        }
    }
}

impl Source {
    pub const ALL: [Self; 3] = [Self::Sysfs, Self::Perfquery, Self::Mad];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sysfs => "sysfs",
            Self::Perfquery => "perfquery",
            Self::Mad => "mad",
        }
    }
}
