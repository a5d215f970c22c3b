//! Finds out which adapters have a verbs device, without which no job can open them.
//!
//! The kernel serves these files without calling a driver, so the reads cannot hang.

use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::OFlags;

use crate::ib::sample::Coverage;
use crate::os::fs::{self, CWD};
use crate::text::Fnv;

pub struct VerbsDevices {
    path: Vec<u8>,
    /// The hashes of the adapters' names. Unlike the names, they can be replaced without allocating.
    owners: Vec<u64>,
    coverage: Coverage,
    /// A hash of the listing that `owners` was read from.
    stamp: u64,
}

impl VerbsDevices {
    pub fn new(mount: &str) -> Self {
        let path = [mount.as_bytes(), b"/class/infiniband_verbs"].concat();
        Self { path, owners: Vec::new(), coverage: Coverage::Partial, stamp: 0 }
    }

    /// `generation` changes when an adapter is added or renamed, which this listing may not show.
    pub fn refresh(&mut self, generation: u64) {
        let mut stamp = Fnv(generation);
        let is_listed = list(&self.path, &mut |_, entry| {
            stamp = stamp.add(entry.name).add(&entry.inode.to_ne_bytes());
        });
        if stamp.0 == self.stamp && is_listed && self.coverage.is_complete() {
            return;
        }
        self.owners.clear();
        let mut has_all = true;
        let is_listed = is_listed
            && list(&self.path, &mut |directory, entry| {
                let mut buffer = [0; 255];
                let device = fs::open(directory, entry.name, OFlags::PATH);
                let text =
                    device.and_then(|open| fs::read_into(open.as_fd(), b"ibdev", &mut buffer));
                match text.map(<[u8]>::trim_ascii) {
                    Ok(name @ [_, ..]) => self.owners.push(Fnv::START.add(name).0),
                    _ => has_all = false,
                }
            });
        (self.stamp, self.coverage) = (stamp.0, Coverage::complete_if(is_listed && has_all));
    }

    /// Whether the adapter has a verbs device. Storage servers and containers may have no verbs devices at
    /// all, and then this is true for every adapter.
    pub fn serves(&self, adapter: &[u8]) -> Option<bool> {
        let is_served = self.owners.is_empty() || self.owners.contains(&Fnv::START.add(adapter).0);
        (is_served || self.coverage.is_complete()).then_some(is_served)
    }
}

/// Returns false if the listing failed.
fn list(path: &[u8], each: &mut dyn FnMut(BorrowedFd, fs::Entry)) -> bool {
    let Ok(directory) = fs::open(CWD, path, OFlags::RDONLY | OFlags::DIRECTORY) else {
        return false;
    };
    let listed = fs::list(directory.as_fd(), &mut |entry| {
        if entry.name.starts_with(b"uverbs") {
            each(directory.as_fd(), entry);
        }
        true
    });
    listed.is_ok()
}
