//! Which counters there are, and what a reading of them holds.

pub mod hardware;
pub mod lean;
mod readings;
mod set;
mod table;
mod traffic;

pub use self::readings::{Readings, Total, Width};
pub use self::set::Set;
use self::table::TABLE;
pub use self::table::{Class, CounterSpec, Group, Role};
pub use self::traffic::{Flow, Traffic};

const COUNT: usize = TABLE.len();

/// A row of the table of standard counters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counter(u8);

pub const TRAFFIC: Traffic<Counter> = Traffic {
    bytes_in: Counter::named("port_rcv_data"),
    bytes_out: Counter::named("port_xmit_data"),
    packets_in: Counter::named("port_rcv_packets"),
    packets_out: Counter::named("port_xmit_packets"),
};

pub const EXTENDED_TRAFFIC: Traffic<Counter> = Traffic {
    bytes_in: Counter::named("port_rcv_data_64"),
    bytes_out: Counter::named("port_xmit_data_64"),
    packets_in: Counter::named("port_rcv_packets_64"),
    packets_out: Counter::named("port_xmit_packets_64"),
};

impl Counter {
    pub const LINK_DOWNED: Self = Self::named("link_downed");

    /// Finds a counter by its file name. Use it in constants, where an unknown name is a compile error.
    pub const fn named(file: &str) -> Self {
        let mut index = 0;
        while !TABLE[index].file.eq_ignore_ascii_case(file) {
            index += 1;
        }
        Self(index as u8)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..COUNT as u8).map(Self)
    }

    pub fn from_field(field: &[u8]) -> Option<Self> {
        let field = str::from_utf8(field).ok()?;
        Self::all().find(|counter| counter.row().fields.contains(&field))
    }

    pub fn row(self) -> &'static CounterSpec {
        &TABLE[usize::from(self.0)]
    }

    pub fn class(self) -> Option<Class> {
        if let Role::Error(class) = self.row().role { Some(class) } else { None }
    }

    /// The flow that this counter counts, if it is a traffic counter.
    pub fn flow(self) -> Option<Flow> {
        let is_own = |&flow: &Flow| self == TRAFFIC.get(flow) || self == EXTENDED_TRAFFIC.get(flow);
        matches!(self.row().role, Role::Data | Role::Packets)
            .then(|| Flow::ALL.into_iter().find(is_own))?
    }

    /// The value at which the counter saturates in PortCounters. `None` if it is always 64-bit.
    pub fn ceiling(self) -> Option<u64> {
        1_u64.checked_shl(self.row().bits.into()).map(|past| past - 1)
    }
}
