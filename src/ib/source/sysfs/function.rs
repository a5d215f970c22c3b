//! Detects a device's kind of function (physical, virtual or sub-device) and its driver, without calling it.
//!
//! A virtual function has a `physfn` link, and the `device` of a scalable function is named `*.sf.N`. `netdev`
//! detects representors, but those of Linux 6.12 show only by their empty `gids/`.

use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::OFlags;

use super::directory::Directory;
use super::values::is_pci_address;
use crate::ib::counters::{Counter, Set};
use crate::ib::sample::{Device, Function};
use crate::os::fs::{self, CWD};
use crate::scan::cursor::{Cursor, contains};

/// The drivers that need special handling.
#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    Mlx5,
    Hfi1,
    BnxtRe,
    Other,
    Unknown,
}

impl Driver {
    /// Uses the `driver` symlink. If that cannot be read, guesses from the device's name, such as `mlx5_0`.
    pub fn of(device_name: &[u8], bus_device: Option<BorrowedFd>) -> Self {
        let link = bus_device.and_then(|directory| fs::link_name(directory, b"driver"));
        Self::named(device_name, link)
    }

    fn named(device_name: &[u8], link: Option<Vec<u8>>) -> Self {
        let known = [
            ("mlx5", Self::Mlx5),
            ("hfi1", Self::Hfi1),
            ("opa", Self::Hfi1),
            ("bnxt", Self::BnxtRe),
        ];
        let name = link.as_deref().unwrap_or(device_name);
        let found = known.into_iter().find(|(start, _)| name.starts_with(start.as_bytes()));
        found.map_or(if link.is_some() { Self::Other } else { Self::Unknown }, |(_, driver)| driver)
    }

    /// Only mlx5 has sub-devices and representors.
    pub fn may_be_mlx5(self) -> bool {
        matches!(self, Self::Mlx5 | Self::Unknown)
    }

    /// Omni-Path counts flits, which are twice as large as InfiniBand's words.
    pub fn word_bytes(self) -> u8 {
        if self == Self::Hfi1 { 8 } else { 4 }
    }

    /// The counters whose files exist with this driver, but always read 0.
    pub fn always_zero_counters(self) -> Set {
        const OF_HFI1: [Counter; 3] = [
            Counter::named("port_xmit_wait"),
            Counter::named("symbol_error"),
            Counter::named("VL15_dropped"),
        ];
        if self == Self::Hfi1 { OF_HFI1.into_iter().collect() } else { Set::EMPTY }
    }
}

/// What sysfs shows of the device at `path` without calling its driver: all that `Device::bare` keeps, but
/// for the id.
pub fn outline(path: &[u8], name: &[u8]) -> Device {
    let mut device = Device { name: name.to_vec(), ..Device::default() };
    identify(CWD, path, &mut device);
    device.bus_id = fs::status(CWD, &[path, b"/device"].concat()).ok().map(|status| status.st_ino);
    let driver = fs::link_name(CWD, &[path, b"/device/driver"].concat());
    device.is_mlx5 = Driver::named(name, driver) == Driver::Mlx5;
    device.is_software = name.starts_with(b"rxe")
        || name.starts_with(b"siw")
        || fs::link_status(CWD, &[path, b"/parent"].concat()).is_ok();
    device
}

/// Fills in the kind and the address of the function behind the device at `path`.
pub fn identify(base: BorrowedFd, path: &[u8], device: &mut Device) {
    let at = |rest: &[u8]| [path, b"/device", rest].concat();
    let inode = |rest: &[u8]| fs::status(base, &at(rest)).ok().map(|status| status.st_ino);
    let name = fs::link_name(base, &at(b"")).unwrap_or_default();
    device.function = if fs::link_status(base, &at(b"/physfn")).is_ok() {
        Function::Virtual(inode(b"/physfn"))
    } else if contains(&name, ".sf.") {
        Function::Virtual(inode(b"/.."))
    } else {
        Function::Physical
    };
    device.pci_address = if is_pci_address(&name) { name } else { Vec::new() };
}

/// Call this only for a device without a `device` link. siw has no `parent`, and its name is the site's choice.
pub fn is_soft_iwarp(root: &Directory) -> bool {
    let kind = root.descriptor().and_then(|root| fs::read_short(root, b"node_type").ok());
    kind.is_some_and(|kind| kind.ends_with(b"RNIC"))
}

/// Call this only for a port of mlx5, which gets a GID table on Ethernet only if it can carry RoCE.
pub fn carries_no_rdma(port: &Directory) -> bool {
    let Some(own) = port.descriptor().filter(|_| !port.has(b"gids/0")) else { return false };
    let mut is_empty = true;
    let listed = fs::open(own, b"gids", OFlags::RDONLY | OFlags::DIRECTORY).and_then(|gids| {
        fs::list(gids.as_fd(), &mut |_| {
            is_empty = false;
            false
        })
    });
    listed.is_ok()
        && is_empty
        && fs::read_short(own, b"link_layer").is_ok_and(|layer| layer == b"Ethernet")
}

/// The vendor and the device of the PCI function at `path`, as in `0x15b3_1021`.
pub fn pci_id(path: &[u8]) -> Option<u32> {
    let read = |name: &[u8]| {
        let text = fs::read_short(CWD, &[path, name].concat()).ok()?;
        u16::try_from(Cursor::whole(&text, Cursor::integer)?).ok().map(u32::from)
    };
    Some(read(b"/vendor")? << 16 | read(b"/device")?)
}

/// Call this only for an mlx5 device that shares its PCI function. No name or file identifies a sub-device,
/// but unlike its parent it has several ports and no `hw_counters/`.
pub fn is_sub_device(root: &Directory) -> bool {
    root.has(b"ports/2") && !root.has(b"ports/1/hw_counters")
}
