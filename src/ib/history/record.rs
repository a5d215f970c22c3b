//! What the history holds of one port, and how a reading changes that.

use crate::ib::counters::Class;
use crate::ib::link::LinkLayer;
use crate::ib::peer::FarEnd;
use crate::ib::sample::{Device, Port, Sample};
use crate::ib::tally::{Change, Reading, Tallied, Tally};
use crate::text::Fnv;
use crate::uptime::Uptime;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub id: Identity,
    pub tier: Tier,
    pub layer: Option<LinkLayer>,
    pub kind: Option<Kind>,
    pub seen: Seen,
    /// The best rate of the link, or of a single member of a bond.
    pub best_megabits: Option<u64>,
    /// The most live members that its bond has had.
    pub members: u8,
    /// An Ethernet virtual function in a virtual machine, which a cloud may take away for a while.
    pub is_removable: bool,
    /// Where the cable led when its far end last answered.
    pub far_end: Option<FarEnd>,
    pub tally: Tally,
    /// These two let a run tell that another has overtaken it. A reset of the counters clears a record too.
    pub changed_at: Uptime,
    pub cleared_at: Uptime,
    /// Where the port is in the last sample. This is not stored.
    pub whereabouts: Whereabouts,
}

/// A driver reload may change a port's name, and a bond its GUID. The PCI address stays, if there is one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Identity {
    pub pci_address: Vec<u8>,
    pub guid: Option<u64>,
    pub device: Vec<u8>,
    pub number: u32,
}

/// How much a port says about the node, from the most to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Tier {
    #[default]
    Physical,
    /// A virtual function, sub-device or representor, which shares another port's link.
    Shared,
    Software,
}

/// Ports of one kind have the same board, link layer and place on their card.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind(pub u64);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Seen {
    #[default]
    NeverActive,
    /// It has never been active, but had a cable at the last reading.
    Cabled,
    Active,
    /// It was down or gone at `check --forget`, and has not had a link since.
    Retired,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Whereabouts {
    /// The indexes of its device and of the port itself.
    At(usize, usize),
    Gone,
    /// Its device is there, but its ports could not be read.
    Unread,
    /// A filter leaves it out, or its function serves a bond or a virtual machine.
    #[default]
    OutOfSight,
}

impl Record {
    /// Returns whether anything changed.
    pub(super) fn update(&mut self, device: &Device, port: &Port, reading: Reading) -> bool {
        let facts = |it: &Self| {
            (it.layer, it.kind, it.seen, it.best_megabits, it.members, it.is_removable, it.id.guid)
        };
        let before = facts(self);
        if self.layer.zip(port.link.layer).is_some_and(|(old, new)| old != new) {
            *self = Self {
                tier: self.tier,
                whereabouts: self.whereabouts,
                cleared_at: reading.at,
                ..Self::default()
            };
        }
        if self.id.guid.zip(port.guid).is_some_and(|(old, new)| old != new) {
            self.tally.forget_values();
        }
        self.id.guid = port.guid.or(self.id.guid);
        self.layer = port.link.layer.or(self.layer);
        self.kind = Kind::of(device, port).or(self.kind);
        self.is_removable |=
            self.layer == Some(LinkLayer::Ethernet) && device.identity.is_of_virtual_function();
        if !port.carries_no_rdma && port.link.state.is_some() {
            self.seen = self.seen.after(device, port);
            self.update_rate(port);
        }
        let mut has_changed = before != facts(self);
        if !self.id.is_named(device, port) || self.id.pci_address != device.pci_address {
            self.id.pci_address.clone_from(&device.pci_address);
            self.id.device.clone_from(&device.name);
            self.id.number = port.number;
            has_changed = true;
        }
        if let Some(far_end) = port.peer.as_ref().map(|peer| peer.far_end()) {
            has_changed |= self.far_end.as_ref() != Some(&far_end);
            self.far_end = Some(far_end);
        }
        let change = self.tally.advance(device, port, reading);
        if change == Change::Reset {
            self.cleared_at = reading.at;
        }
        // A link that goes down has been up, though no reading may have seen that.
        let has_gone_down =
            |it: &Tallied| it.class == Some(Class::LinkDown) && !it.rises.is_empty();
        if self.seen == Seen::Retired && self.tally.counters.iter().any(has_gone_down) {
            self.seen = Seen::NeverActive.after(device, port);
        }
        has_changed |= change > Change::None;
        if has_changed {
            self.changed_at = reading.at;
        }
        has_changed
    }

    fn update_rate(&mut self, port: &Port) {
        let is_known = match port.bond() {
            Some(bond) => {
                // The backup of an active-backup bond may be slower by design.
                let live = bond.speeds().count() as u8;
                if live > self.members {
                    self.members = live;
                    self.best_megabits.take_if(|_| !bond.adds_up);
                }
                live == self.members
            }
            // A slower Ethernet link that dies between the reads of its state and its rate seems to speed up.
            None => self.best_megabits.is_none() || !port.link.has_placeholder_rate(),
        };
        if is_known && port.link.is_active() {
            self.best_megabits = self.best_megabits.max(port.single_link_megabits());
        }
    }

    pub(super) fn forget(&mut self, sample: &Sample, now: Uptime) {
        let port = self.whereabouts.port(sample).map(|(_, port)| port);
        let is_lost = match port {
            Some(port) if port.link.state.is_some() => {
                !port.link.is_active() || port.carries_no_rdma
            }
            _ if self.whereabouts == Whereabouts::Gone => true,
            // Nobody can accept what could not be read.
            _ => return,
        };
        if is_lost {
            self.seen = Seen::Retired;
        }
        self.best_megabits = None;
        self.members = 0;
        if let Some(port) = port {
            self.update_rate(port);
        }
        self.tally.forget_rises();
        self.changed_at = now;
        self.cleared_at = now;
    }
}

impl Seen {
    fn after(self, device: &Device, port: &Port) -> Self {
        match self {
            _ if port.link.is_active() => Self::Active,
            Self::Active | Self::Retired => self,
            _ if port.has_had_link() => Self::Active,
            _ if device.has_cable(port) => Self::Cabled,
            _ => Self::NeverActive,
        }
    }
}

impl Identity {
    pub(super) fn is_named(&self, device: &Device, port: &Port) -> bool {
        self.number == port.number && self.device == device.name
    }

    pub(super) fn may_be(&self, other: &Self) -> bool {
        let is_same_device = if self.pci_address.is_empty() || other.pci_address.is_empty() {
            self.device == other.device
        } else {
            self.pci_address == other.pci_address
        };
        self.number == other.number
            && (is_same_device || (self.guid.is_some() && self.guid == other.guid))
    }
}

impl Tier {
    pub fn of(device: &Device, port: &Port) -> Self {
        if !device.has_own_link(port) {
            Self::Shared
        } else if device.is_software {
            Self::Software
        } else {
            Self::Physical
        }
    }
}

impl Kind {
    /// Returns `None` if the board or the link layer could not be read.
    pub fn of(device: &Device, port: &Port) -> Option<Self> {
        let identity = Some(&device.identity).filter(|identity| identity.coverage.is_complete())?;
        let function = device.pci_address.last().copied().unwrap_or(0);
        let hash = Fnv::START
            .add(&identity.board_id)
            .add(&identity.pci_id.unwrap_or(0).to_le_bytes())
            .add(port.link.layer?.name().as_bytes())
            .add(&[function])
            .add(&port.number.to_le_bytes());
        Some(Self(hash.0))
    }
}

impl Whereabouts {
    pub fn port(self, sample: &Sample) -> Option<(&Device, &Port)> {
        let Self::At(device, port) = self else { return None };
        let device = sample.devices.get(device)?;
        Some((device, device.ports.get(port)?))
    }
}
