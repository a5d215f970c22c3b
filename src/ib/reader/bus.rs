//! Finds the PCI functions that have no RDMA device, though they should have one or once had.
//!
//! The kernel serves these files without asking a driver or a card, so the reads cannot hang.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;

use rustix::fs::{OFlags, readlinkat_raw};
use rustix::io::{self, Errno};

use crate::ib::link::ShortText;
use crate::ib::reader_memory::{BusSearch, ReaderMemory};
use crate::ib::sample::{BareFunction, Listed, Sample};
use crate::os::errno::Strerror;
use crate::os::fs::{self, CWD};
use crate::os::thread::lock;
use crate::run::Report;
use crate::scan::cursor::{contains, split_last};
use crate::text::{Fnv, Lossy, put};

/// The starts of the classes of an InfiniBand network controller and of an InfiniBand serial bus controller.
const INFINIBAND_CLASSES: [&[u8]; 2] = [b"0x0207", b"0x0c06"];

pub struct Bus {
    path: Vec<u8>,
    /// The physical functions of the InfiniBand class.
    infiniband: Vec<ShortText>,
    watched: Vec<ShortText>,
    /// Those of both kinds that have no listed device, sorted. `None` if they must be picked again.
    unlisted: Option<Vec<ShortText>>,
    /// The version of the devices' listing at the last search.
    searched_at: Option<u64>,
}

impl Bus {
    pub fn new(mount: &str) -> Self {
        Self {
            path: [mount.as_bytes(), b"/bus/pci/devices"].concat(),
            infiniband: Vec::new(),
            watched: Vec::new(),
            unlisted: None,
            searched_at: None,
        }
    }

    pub fn watch(&mut self, address: &[u8]) {
        if let Ok(address) = ShortText::from_slice(address)
            && !address.is_empty()
            && let Err(place) = self.watched.binary_search(&address)
        {
            self.watched.insert(place, address);
            self.unlisted = None;
        }
    }

    /// Fills in the sample's `bare_functions`, from its `listed`.
    pub fn read(
        &mut self,
        listing_version: u64,
        memory: &Mutex<ReaderMemory>,
        sample: &mut Sample,
        report: &mut Report,
    ) {
        let result = self.search(listing_version, memory).and_then(|()| self.check(sample));
        if let Err(errno) = result {
            put!(report.skip_values(1), "{}: {}; left out", Lossy(&self.path), Strerror(errno));
        }
    }

    /// Containers and some virtual machines have no PCI bus.
    fn open(&self) -> io::Result<Option<OwnedFd>> {
        match fs::open(CWD, &self.path, OFlags::RDONLY | OFlags::DIRECTORY) {
            Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
            result => result.map(Some),
        }
    }

    fn search(&mut self, listing_version: u64, memory: &Mutex<ReaderMemory>) -> io::Result<()> {
        if self.searched_at != Some(listing_version) {
            self.infiniband = match self.open()? {
                Some(bus) => infiniband_functions(bus.as_fd(), memory)?,
                None => Vec::new(),
            };
            self.unlisted = None;
            self.searched_at = Some(listing_version);
        }
        Ok(())
    }

    fn check(&mut self, sample: &mut Sample) -> io::Result<()> {
        let unlisted = self.unlisted.get_or_insert_with(|| {
            let mut all = [&self.infiniband[..], &self.watched].concat();
            all.retain(|address| !sample.listed.iter().any(|it| it.pci_address == **address));
            all.sort_unstable();
            all.dedup();
            all
        });
        if unlisted.is_empty() {
            return Ok(());
        }
        let Some(bus) = self.open()? else { return Ok(()) };
        for address in self.unlisted.iter().flatten() {
            let function = match fs::open(bus.as_fd(), address, OFlags::PATH) {
                Err(Errno::NOENT | Errno::NOTDIR) => continue,
                function => function?,
            };
            sample.bare_functions.push(BareFunction {
                address: address.clone(),
                is_infiniband: self.infiniband.contains(address),
                is_lent: is_passed_through(function.as_fd())
                    || is_in_served_bond(bus.as_fd(), address, &sample.listed),
            });
        }
        Ok(())
    }
}

/// A server has hundreds of functions, so their classes are read only if the listing is a new one.
fn infiniband_functions(
    bus: BorrowedFd,
    memory: &Mutex<ReaderMemory>,
) -> io::Result<Vec<ShortText>> {
    let mut stamp = Fnv::START;
    fs::list(bus, &mut |entry| {
        stamp = stamp.add(entry.name).add(&entry.inode.to_le_bytes());
        true
    })?;
    if let Some(known) = lock(memory).bus.as_ref().filter(|known| known.stamp == stamp.0) {
        return Ok(known.functions.clone());
    }
    let mut functions = Vec::new();
    let mut has_read_all = true;
    rustix::fs::seek(bus, rustix::fs::SeekFrom::Start(0))?;
    fs::list(bus, &mut |entry| {
        match fs::read_into(bus, &path_of(&[entry.name, b"/class"]), &mut [0; 16]) {
            Ok(class) if INFINIBAND_CLASSES.iter().any(|start| class.starts_with(start)) => {
                if fs::link_status(bus, &path_of(&[entry.name, b"/physfn"])).is_err() {
                    functions.extend(ShortText::from_slice(entry.name));
                }
            }
            Ok(_) | Err(Errno::NOENT | Errno::NOTDIR) => {}
            Err(_) => has_read_all = false,
        }
        true
    })?;
    functions.sort_unstable();
    lock(memory).bus =
        has_read_all.then(|| BusSearch { stamp: stamp.0, functions: functions.clone() });
    Ok(functions)
}

/// Whether the function is set aside for a virtual machine. A variant of `vfio-pci` is `mlx5_vfio_pci`.
fn is_passed_through(function: BorrowedFd) -> bool {
    let mut buffer = [MaybeUninit::uninit(); 512];
    let Ok((target, _)) = readlinkat_raw(function, "driver", &mut buffer) else { return false };
    let driver = split_last(target, "/").map_or(&*target, |(_, name)| name);
    contains(driver, "vfio") || matches!(driver, b"pci-stub" | b"pciback")
}

/// With hardware LAG, one function of a card has the RDMA device for all members of a bond. A bond with
/// another card's port excuses nothing, unless the driver has named that device as a bond's: a virtual
/// machine may show one card in two slots.
fn is_in_served_bond(bus: BorrowedFd, address: &[u8], listed: &[Listed]) -> bool {
    let may_serve = |device: &&Listed| {
        !device.pci_address.is_empty()
            && (slot(&device.pci_address) == slot(address) || contains(&device.name, "bond"))
    };
    has_bond(bus, address, &|bond| {
        let mut devices = listed.iter().filter(may_serve);
        devices.any(|device| has_bond(bus, &device.pci_address, &|other| other == bond))
    })
}

fn slot(address: &[u8]) -> Option<&[u8]> {
    split_last(address, ".").map(|(slot, _)| slot)
}

/// Whether an interface of the function is in a bond that `fits`, which is given an inode of that bond.
fn has_bond(bus: BorrowedFd, address: &[u8], fits: &dyn Fn(u64) -> bool) -> bool {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY;
    let Ok(net) = fs::open(bus, &path_of(&[address, b"/net"]), flags) else { return false };
    let mut is_found = false;
    let _ = fs::list(net.as_fd(), &mut |entry| {
        let bond = fs::status(net.as_fd(), &path_of(&[entry.name, b"/master/bonding"]));
        is_found = bond.is_ok_and(|bond| fits(bond.st_ino));
        !is_found
    });
    is_found
}

/// Joins the parts without allocating. If they are too long, the path is empty and names no file.
fn path_of(parts: &[&[u8]]) -> heapless::Vec<u8, 64> {
    let mut path = heapless::Vec::new();
    if parts.iter().try_for_each(|part| path.extend_from_slice(part)).is_err() {
        path.clear();
    }
    path
}
