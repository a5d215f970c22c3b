//! The files of one network interface, which are read one at a time as they are needed.

use super::directory::{Content, Directory, Item};
use crate::ib::source::context::ReadContext;
use crate::os::fs;
use crate::scan::cursor::number;

#[derive(Clone, Copy, PartialEq)]
pub enum NetItem {
    Flags,
    Mtu,
    OperationalState,
    CarrierUps,
    CarrierDowns,
    CarrierChanges,
    CrcErrors,
    Speed,
    BondMembers,
    BondMode,
    BondStatus,
    MemberStatus,
    MemberFailures,
}

const FILES: [(&str, NetItem); 13] = [
    ("flags", NetItem::Flags),
    ("mtu", NetItem::Mtu),
    ("operstate", NetItem::OperationalState),
    ("carrier_up_count", NetItem::CarrierUps),
    ("carrier_down_count", NetItem::CarrierDowns),
    ("carrier_changes", NetItem::CarrierChanges),
    ("statistics/rx_crc_errors", NetItem::CrcErrors),
    ("speed", NetItem::Speed),
    ("bonding/slaves", NetItem::BondMembers),
    ("bonding/mode", NetItem::BondMode),
    ("bonding/mii_status", NetItem::BondStatus),
    ("bonding_slave/mii_status", NetItem::MemberStatus),
    ("bonding_slave/link_failure_count", NetItem::MemberFailures),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Reading<T> {
    Value(T),
    /// The error has been reported, or the deadline has passed.
    Failed,
    Absent,
}

/// An error counter of an interface, or the sum of several.
pub struct Count {
    /// Two values can be compared only if this is the same.
    pub origin: u32,
    pub value: Option<u64>,
}

pub struct NetFiles {
    directory: Directory,
    index: Option<u32>,
}

impl NetFiles {
    /// Returns `None` if there is no such interface in our network namespace.
    pub fn open(path: Vec<u8>, context: &ReadContext) -> Option<Self> {
        let mut directory = Directory::open(path, context)?;
        directory.reserve(FILES.len());
        for (name, item) in FILES {
            directory.add(name, Item::Net(item));
        }
        let text = directory.descriptor().and_then(|own| fs::read_short(own, b"ifindex").ok());
        let index = text.and_then(|text| number(&text)?.try_into().ok());
        directory.release(context);
        Some(Self { directory, index })
    }

    pub fn path(&self) -> &[u8] {
        self.directory.path()
    }

    /// The kernel gives a new `ifindex` to an interface that is made anew, and keeps it over a rename.
    pub fn index(&self) -> Option<u32> {
        self.index
    }

    /// This is also true after it has joined or left a bond, which adds or removes `bonding_slave/`.
    pub fn has_changed(&mut self) -> bool {
        self.directory.has_changed()
    }

    pub fn report_fault(&self, context: &ReadContext) {
        self.directory.report_fault(context);
    }

    /// `parse` returns `None` if the text is garbled.
    pub fn read<T>(
        &mut self,
        item: NetItem,
        context: &mut ReadContext,
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> Reading<T> {
        let mut value = None;
        let is_sound = self.directory.read_some(
            &|other| other == Item::Net(item),
            context,
            &mut |_, _, content: Content| {
                value = content.text().and_then(&parse);
                value.is_some()
            },
        );
        match value {
            Some(value) => Reading::Value(value),
            None if is_sound => Reading::Absent,
            None => Reading::Failed,
        }
    }

    pub fn number(&mut self, item: NetItem, context: &mut ReadContext) -> Reading<u64> {
        self.read(item, context, number)
    }

    /// Returns `None` if the interface has no such counter.
    pub fn count(&mut self, item: NetItem, context: &mut ReadContext) -> Option<Count> {
        let reading = self.number(item, context);
        let origin = self.index.unwrap_or(0);
        (reading != Reading::Absent).then(|| Count { origin, value: reading.value() })
    }
}

impl<T> Reading<T> {
    pub fn value(self) -> Option<T> {
        match self {
            Self::Value(value) => Some(value),
            Self::Failed | Self::Absent => None,
        }
    }
}
