//! What the reader has found out at some cost, and need not find out again in this boot. The node's history
//! passes it from run to run.

use super::link::ShortText;
use super::peer_record::PeerRecord;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReaderMemory {
    pub peers: Vec<PeerRecord>,
    pub marks: Vec<Mark>,
    pub bus: Option<BusSearch>,
}

/// Whether a PCI function's VPD says that it is Fabric Manager's. VPD is slow, and only root can read it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    /// The inode of the `vpd` file, which no other file gets in this boot.
    pub inode: u64,
    pub is_managed: bool,
}

/// The result of the last search of the PCI bus.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BusSearch {
    /// A hash of the bus's listing. While that is the same, so is the result.
    pub stamp: u64,
    /// The addresses of the physical functions of the InfiniBand class.
    pub functions: Vec<ShortText>,
}

impl ReaderMemory {
    /// Takes in what `newer` knows. Returns whether anything changed.
    pub fn merge(&mut self, newer: &Self) -> bool {
        if self == newer {
            return false;
        }
        let before = self.clone();
        for peer in &newer.peers {
            match self
                .peers
                .iter_mut()
                .find(|it| it.device == peer.device && it.number == peer.number)
            {
                Some(known) => known.clone_from(peer),
                None => self.peers.push(peer.clone()),
            }
        }
        for mark in &newer.marks {
            if self.marks.iter().all(|known| known.inode != mark.inode) {
                self.marks.push(*mark);
            }
        }
        if newer.bus.is_some() {
            self.bus.clone_from(&newer.bus);
        }
        *self != before
    }
}
