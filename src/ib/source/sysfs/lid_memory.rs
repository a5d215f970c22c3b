//! Spares the reads of LIDs that cannot have changed, since each costs up to five firmware commands.

use crate::ib::link::{Link, LinkLayer, PortState, is_unicast};

#[derive(Default)]
pub struct LidMemory {
    /// An Ethernet port's LID, which is always 0.
    of_ethernet: Option<u32>,
    manager: Option<(Episode, u32)>,
}

/// A time in which an InfiniBand port has a LID and is not active.
#[derive(Clone, Copy, PartialEq)]
struct Episode {
    state: PortState,
    lid: u32,
}

impl LidMemory {
    /// Fills in the port's own LID if it is known. Returns true if it must be read.
    pub fn recall_own(&self, link: &mut Link) -> bool {
        link.lid = self.of_ethernet.filter(|_| link.layer == Some(LinkLayer::Ethernet));
        link.lid.is_none()
    }

    /// Fills in the subnet manager's LID if it is known. Returns true if it must be read.
    pub fn recall_manager(&self, link: &mut Link) -> bool {
        let Some(episode) = Episode::of(link) else { return false };
        link.manager_lid = self.manager.filter(|(known, _)| *known == episode).map(|(_, lid)| lid);
        link.manager_lid.is_none()
    }

    pub fn remember(&mut self, link: &Link) {
        self.of_ethernet = link.lid.filter(|_| link.layer == Some(LinkLayer::Ethernet));
        self.manager = Episode::of(link).zip(link.manager_lid);
    }
}

impl Episode {
    fn of(link: &Link) -> Option<Self> {
        let episode = Self { state: link.state?, lid: link.lid.filter(|&lid| is_unicast(lid))? };
        (link.layer == Some(LinkLayer::InfiniBand) && !link.is_active()).then_some(episode)
    }
}
