//! The network interface of a RoCE or iWARP port, as one cycle read it. `None` is a value that is absent or
//! could not be read.

use super::link::ShortText;

#[derive(Clone, Default)]
pub struct Interface {
    /// Whether it is administratively up, with or without a carrier.
    pub is_up: Option<bool>,
    /// It has had a carrier at some time in this boot.
    pub had_carrier: bool,
    pub mtu: Option<u32>,
    /// The bond that this port stands for, with hardware LAG or in software.
    pub bond: Option<Bond>,
    /// Without hardware LAG each member of a bond keeps its own port. This is the bond of such a port.
    pub member_of: Option<Membership>,
}

#[derive(Clone, Default)]
pub struct Bond {
    /// The members share the traffic. In active-backup or broadcast mode they do not.
    pub adds_up: bool,
    pub members: heapless::Vec<Member, 8>,
}

#[derive(Clone, Default)]
pub struct Member {
    pub name: ShortText,
    pub is_live: Option<bool>,
    /// The speed of a live member.
    pub megabits: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Membership {
    /// The name of the port's own interface.
    pub name: ShortText,
    /// The bond still has a link, through any member.
    pub is_bond_live: bool,
}

impl Bond {
    /// The speeds of the live members.
    pub fn speeds(&self) -> impl Iterator<Item = u64> {
        self.members.iter().filter(|it| it.is_live == Some(true)).filter_map(|it| it.megabits)
    }
}
