//! Recognises the functions that NVIDIA's Fabric Manager owns. Reading them floods the kernel's log.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{OFlags, fstat};
use rustix::io::{self, Errno};

use super::backoff::Backoff;
use super::values::is_pci_address;
use crate::ib::sample::Doubt;
use crate::ib::source::context::ReadContext;
use crate::os::errno::Strerror;
use crate::os::fs::{self, CWD};
use crate::scan::cursor::contains;
use crate::text::{Lossy, decimal, put};

/// The PCI standard lets vital product data hold no more than this.
const VPD_SIZE: usize = 32 << 10;
const MELLANOX: &[u8] = b"0x15b3";
const CONNECTX_7: &[u8] = b"0x1021";

/// Asking is slow, so an answer is remembered. A failure is no answer, and is tried again.
#[derive(Default)]
pub struct Ownership {
    /// The inode of the PCI function that was asked, and what came of it.
    last: Option<(u64, io::Result<bool>)>,
    looks_like_bridge: bool,
    backoff: Backoff,
}

impl Ownership {
    /// A function that cannot be asked is read like any other, since nearly all are not managed.
    pub fn is_managed(&mut self, pci: BorrowedFd, pci_path: &[u8]) -> bool {
        let inode = fstat(pci).map_or(0, |status| status.st_ino);
        self.last.take_if(|(known, _)| *known != inode);
        let result = self.last.get_or_insert_with(|| (inode, slot_has_mark(pci, pci_path))).1;
        self.looks_like_bridge = result.is_err() && looks_like_bridge(pci, pci_path);
        result == Ok(true)
    }

    /// What is left in doubt about the function that was last asked.
    pub fn doubt(&self) -> Option<Doubt> {
        Some(match self.last?.1.err()? {
            errno if !is_refusal(errno) => Doubt::Unreadable,
            _ if self.looks_like_bridge => Doubt::LikelyManaged,
            _ => Doubt::UnlikelyManaged,
        })
    }

    /// After a failure this asks again, and returns true if the function turns out to be managed.
    pub fn retry(&mut self, pci_path: &[u8]) -> bool {
        let Some((_, result @ Err(_))) = &mut self.last else { return false };
        if !result.is_err_and(is_refusal) && self.backoff.is_due() {
            let pci = fs::open(CWD, pci_path, OFlags::PATH | OFlags::DIRECTORY);
            *result = pci.and_then(|pci| slot_has_mark(pci.as_fd(), pci_path));
            self.backoff.note(result.is_ok());
        }
        *result == Ok(true)
    }

    pub fn report_fault(&self, pci_path: &[u8], context: &ReadContext) {
        if let Some((_, Err(errno))) = self.last
            && !is_refusal(errno)
        {
            let (report, path) = (&mut context.lock().report, Lossy(pci_path));
            put!(
                report.skip_values(1),
                "{}/vpd: {}; if this node has no NVSwitch, pass --include-managed",
                path,
                Strerror(errno)
            );
        }
    }
}

/// Only root may read the mark. For anyone else that is no fault, and will not change.
fn is_refusal(errno: Errno) -> bool {
    matches!(errno, Errno::ACCESS | Errno::PERM)
}

/// The bridge to the NVSwitches is a ConnectX-7 with four physical functions, as few adapters are.
fn looks_like_bridge(pci: BorrowedFd, pci_path: &[u8]) -> bool {
    fs::read_short(pci, b"device").is_ok_and(|id| id == CONNECTX_7)
        && address(pci_path).is_some_and(|own| physical_function(pci, &own, b'3').is_some())
}

fn address(pci_path: &[u8]) -> Option<Vec<u8>> {
    fs::link_name(CWD, pci_path).filter(|name| is_pci_address(name))
}

/// Opens the function with this number in the slot of `address`, unless that is a virtual one.
fn physical_function(pci: BorrowedFd, address: &[u8], digit: u8) -> Option<OwnedFd> {
    let path = fs::join(&[b"../", address.split_last()?.1, &[digit]]);
    let function = fs::open(pci, &path, OFlags::PATH).ok()?;
    fs::link_status(function.as_fd(), b"physfn").is_err().then_some(function)
}

/// Some firmware marks only two of the bridge's four functions, so one mark holds for the slot.
fn slot_has_mark(pci: BorrowedFd, pci_path: &[u8]) -> io::Result<bool> {
    // Only in the real sysfs does an inode stand for one file until the next boot.
    let remembers = pci_path.starts_with(b"/sys/");
    let mut result = has_mark(pci, remembers);
    let own = address(pci_path).filter(|_| fs::link_status(pci, b"physfn").is_err());
    for digit in b'0'..=b'3' {
        if let Some(own) =
            own.as_ref().filter(|own| result != Ok(true) && own.last() != Some(&digit))
            && let Some(other) = physical_function(pci, own, digit)
            && let mark_or_failure @ (Ok(true) | Err(_)) = has_mark(other.as_fd(), remembers)
        {
            result = mark_or_failure;
        }
    }
    result
}

/// The kernel reads VPD four bytes at a time, and waits for the card each time. So with `remembers`, an
/// empty file tells later runs that this function has no mark.
fn has_mark(pci: BorrowedFd, remembers: bool) -> io::Result<bool> {
    // Some other vendors' cards stall or log an error when their data is read.
    if fs::read_short(pci, b"vendor").is_ok_and(|id| id.starts_with(b"0x") && id != MELLANOX) {
        return Ok(false);
    }
    let file = match fs::open(pci, b"vpd", OFlags::RDONLY) {
        Err(Errno::NOENT) => return Ok(false),
        other => other?,
    };
    let note = fs::join(&[fs::RUN_DIRECTORY, b"unmanaged.", &decimal(fstat(&file)?.st_ino)]);
    if remembers && fs::link_status(CWD, &note).is_ok() {
        return Ok(false);
    }
    let is_marked = holds_mark(&file)?;
    if remembers && !is_marked {
        let _ = fs::open(CWD, &note, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL);
    }
    Ok(is_marked)
}

fn holds_mark(file: &OwnedFd) -> io::Result<bool> {
    let (mut data, mut chunk) = (Vec::new(), [0; 1024]);
    while data.len() < VPD_SIZE && !contains(&data, "SW_MNG") {
        match io::read(file, &mut chunk)? {
            0 => return Ok(false),
            length => data.extend_from_slice(&chunk[..length]),
        }
    }
    Ok(contains(&data, "SW_MNG"))
}
