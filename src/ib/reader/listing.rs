//! Tracks the entries of `class/infiniband`. Listing calls no driver, so a hung device cannot block it.

use std::cmp::Ordering;
use std::os::fd::AsFd;

use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;

use super::mount;
use super::slot::Slot;
use crate::error::{Error, Result};
use crate::ib::config::Config;
use crate::ib::sample::{Device, Listed};
use crate::ib::source::sysfs;
use crate::limits;
use crate::os::deadline::{Deadline, Halt};
use crate::os::fs::{self, CWD};
use crate::text::{Lossy, is_plain, look_alike, message};

pub struct Listing {
    pub path: Vec<u8>,
    /// Sorted by `natural_order`.
    pub entries: Vec<Entry>,
    next_id: u64,
    version: u64,
}

pub struct Entry {
    pub name: Vec<u8>,
    /// If the inode changes, another device has taken over the name.
    inode: u64,
    is_listed: bool,
    /// False for a stray file.
    is_device: bool,
    bus_id: Option<u64>,
    pci_address: Vec<u8>,
    /// The name would give the same label as another device's, so this device is not read.
    pub is_ambiguous: bool,
    /// `None` if the device filters exclude this name.
    pub slot: Option<Slot>,
}

impl Listing {
    pub fn new(mount: &str) -> Self {
        Self {
            path: [mount.as_bytes(), b"/class/infiniband"].concat(),
            entries: Vec::new(),
            next_id: 0,
            version: 0,
        }
    }

    /// A number that changes whenever a device appears, goes or is renamed.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Every device, whether or not it is read.
    pub fn devices(&self) -> Vec<Listed> {
        let devices = self.entries.iter().filter(|entry| entry.is_device);
        devices
            .map(|it| Listed { name: it.name.clone(), pci_address: it.pci_address.clone() })
            .collect()
    }

    pub fn slot(&mut self, name: &[u8]) -> Option<&mut Slot> {
        find(&mut self.entries, name)?.slot.as_mut()
    }

    /// After a failure the entries stay as they were, so that no stuck thread is forgotten.
    pub fn refresh(&mut self, config: &Config, deadline: Deadline) -> Result<()> {
        self.entries.iter_mut().for_each(|entry| entry.is_listed = false);
        let (mut added, mut wanted, mut result) = (Vec::new(), 0, Ok(()));
        let mut note = |fs::Entry { name, inode, kind }: fs::Entry| {
            match find(&mut self.entries, name).filter(|known| known.inode == inode) {
                Some(known) => {
                    known.is_listed = true;
                    wanted += usize::from(known.slot.is_some());
                }
                // A pattern can be slow to match.
                None if deadline.has_passed() => result = Err(Halt::TimedOut.into()),
                None => {
                    self.next_id += 1;
                    let path = [&self.path[..], b"/", name].concat();
                    let outline = Device { id: self.next_id, ..sysfs::outline(&path, name) };
                    let is_admitted = config.names.admits(name);
                    wanted += usize::from(is_admitted);
                    added.push(Entry {
                        name: name.to_vec(),
                        inode,
                        is_listed: true,
                        is_device: kind != FileType::RegularFile,
                        bus_id: outline.bus_id,
                        pci_address: outline.pci_address.clone(),
                        is_ambiguous: false,
                        slot: is_admitted.then(|| Slot::new(outline, path, inode)),
                    });
                }
            }
            result.is_ok() && wanted <= limits::PORTS.max
        };
        let listed = match fs::open(CWD, &self.path, OFlags::RDONLY | OFlags::DIRECTORY) {
            Ok(directory) => fs::list(directory.as_fd(), &mut note),
            Err(Errno::NOENT | Errno::NOTDIR) => Ok(mount::check(config.sysfs)?),
            Err(errno) => Err(errno),
        };
        let result = listed.map_err(Error::from).and(result).and(limits::PORTS.allow(wanted));
        result.map_err(|error| error.at(&message!("{}", Lossy(&self.path))))?;
        if !added.is_empty() || self.entries.iter().any(|entry| !entry.is_listed) {
            self.entries.retain(|entry| entry.is_listed);
            self.entries.append(&mut added);
            self.entries.sort_unstable_by(|left, right| natural_order(&left.name, &right.name));
            // A directory that changes during its listing may show a name twice.
            self.entries.dedup_by(|later, earlier| later.name == earlier.name);
            self.find_ambiguous_names();
            self.find_siblings();
            self.version += 1;
        }
        Ok(())
    }

    /// Filtered devices count too. Otherwise, excluding its parent would make a sub-device look physical.
    fn find_siblings(&mut self) {
        let mut ids: Vec<u64> = self.entries.iter().filter_map(|entry| entry.bus_id).collect();
        ids.sort_unstable();
        for Entry { slot, bus_id, .. } in &mut self.entries {
            let (Some(slot), Some(id)) = (slot, *bus_id) else { continue };
            slot.has_sibling = ids.get(ids.partition_point(|&other| other < id) + 1) == Some(&id);
        }
    }

    /// If several names give the same label, keeps the one that needs no escaping, or else the first.
    fn find_ambiguous_names(&mut self) {
        for index in 0..self.entries.len() {
            let name = &self.entries[index].name;
            let is_preferred = |(place, other): (usize, &Entry)| {
                other.slot.is_some()
                    && (place < index || is_plain(&other.name))
                    && look_alike(&other.name, name)
            };
            self.entries[index].is_ambiguous =
                !is_plain(name) && self.entries.iter().enumerate().any(is_preferred);
        }
    }
}

fn find<'a>(entries: &'a mut [Entry], name: &[u8]) -> Option<&'a mut Entry> {
    entries.get_mut(entries.binary_search_by(|entry| natural_order(&entry.name, name)).ok()?)
}

/// In this order `mlx5_9` comes before `mlx5_10`.
fn natural_order(left: &[u8], right: &[u8]) -> Ordering {
    fn stem(name: &[u8]) -> &[u8] {
        &name[..name.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)]
    }
    stem(left).cmp(stem(right)).then(left.len().cmp(&right.len())).then_with(|| left.cmp(right))
}
