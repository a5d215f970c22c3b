//! Detects a device's kind of function (physical, virtual or sub-device) and its driver, without calling it.

use std::os::fd::BorrowedFd;

use super::directory::Directory;
use crate::ib::counters::{Counter, Set};
use crate::ib::sample::Function;
use crate::os::fs;
use crate::scan::cursor::contains;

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

/// Returns the kind of function behind the device at `path`, and that function's sysfs inode.
pub fn identify(base: BorrowedFd, path: &[u8]) -> (Function, Option<u64>) {
    let at = |rest: &[u8]| [path, b"/device", rest].concat();
    let inode = |rest: &[u8]| fs::status(base, &at(rest)).ok().map(|status| status.st_ino);
    let function = if fs::link_status(base, &at(b"/physfn")).is_ok() {
        Function::Virtual(inode(b"/physfn"))
    } else if fs::link_name(base, &at(b"")).is_some_and(|name| contains(&name, ".sf.")) {
        Function::Virtual(inode(b"/.."))
    } else {
        Function::Physical
    };
    (function, inode(b""))
}

/// Call this only for an mlx5 device that shares its PCI function. No name or file identifies a sub-device,
/// but unlike its parent it has several ports and no `hw_counters/`.
pub fn is_sub_device(root: &Directory) -> bool {
    root.has(b"ports/2") && !root.has(b"ports/1/hw_counters")
}
