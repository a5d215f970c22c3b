//! Detects the PCI functions that NVIDIA's Fabric Manager owns. Reading their ports floods the kernel's log.
//! They are marked by `SW_MNG` in their vital product data (VPD).

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;

use rustix::fs::{OFlags, fstat, fstatfs};
use rustix::io::{self, Errno};

use super::backoff::Backoff;
use super::values::is_pci_address;
use crate::ib::reader_memory::{Mark, ReaderMemory};
use crate::ib::sample::Doubt;
use crate::ib::source::context::ReadContext;
use crate::limits;
use crate::os::errno::Strerror;
use crate::os::fs::{self, CWD};
use crate::os::thread::lock;
use crate::scan::cursor::contains;
use crate::text::{Lossy, put};

/// The largest VPD that the PCI standard allows.
const VPD_SIZE: u64 = 32 << 10;
const MELLANOX: &[u8] = b"0x15b3";
const CONNECTX_7: &[u8] = b"0x1021";
const SYSFS_MAGIC: rustix::fs::FsWord = 0x6265_6572;

type Memory = Mutex<ReaderMemory>;

/// Caches whether a function is Fabric Manager's, because reading VPD is slow. A failed read is retried.
#[derive(Default)]
pub struct Ownership {
    /// The inode of the PCI function that was last checked, and the result.
    last: Option<(u64, io::Result<bool>)>,
    looks_like_bridge: bool,
    backoff: Backoff,
    /// The number of marks at the last check. Root may add the one that another user lacks.
    marks_seen: usize,
}

impl Ownership {
    /// Returns false if the VPD cannot be read, because very few functions are Fabric Manager's.
    pub fn is_managed(&mut self, pci: BorrowedFd, pci_path: &[u8], memory: &Memory) -> bool {
        let inode = fstat(pci).map_or(0, |status| status.st_ino);
        self.last.take_if(|(known, _)| *known != inode);
        let result = match self.last {
            Some((_, result)) => result,
            None => self.check(pci, pci_path, memory),
        };
        self.last = Some((inode, result));
        self.looks_like_bridge = result.is_err() && looks_like_bridge(pci, pci_path);
        result == Ok(true)
    }

    fn check(&mut self, pci: BorrowedFd, pci_path: &[u8], memory: &Memory) -> io::Result<bool> {
        self.marks_seen = lock(memory).marks.len();
        // Only on a real sysfs does an inode identify the same file until the next boot.
        let is_sysfs = fstatfs(pci).is_ok_and(|mount| mount.f_type == SYSFS_MAGIC);
        slot_has_mark(pci, pci_path, is_sysfs.then_some(memory))
    }

    /// Why the last result of `is_managed` is uncertain, if it is.
    pub fn doubt(&self) -> Option<Doubt> {
        Some(match self.last?.1.err()? {
            errno if !is_permission_error(errno) => Doubt::Unreadable,
            _ if self.looks_like_bridge => Doubt::LikelyManaged,
            _ => Doubt::UnlikelyManaged,
        })
    }

    /// Retries a failed VPD read. Returns true if the function turns out to be Fabric Manager's.
    pub fn retry(&mut self, pci_path: &[u8], memory: &Memory) -> bool {
        let Some((inode, Err(errno))) = self.last else { return false };
        let is_due = if is_permission_error(errno) {
            lock(memory).marks.len() != self.marks_seen
        } else {
            self.backoff.is_due()
        };
        if !is_due {
            return false;
        }
        let pci = fs::open(CWD, pci_path, OFlags::PATH | OFlags::DIRECTORY);
        let result = pci.and_then(|pci| self.check(pci.as_fd(), pci_path, memory));
        self.backoff.note(result.is_ok());
        self.last = Some((inode, result));
        result == Ok(true)
    }

    pub fn report_fault(&self, pci_path: &[u8], context: &ReadContext) {
        if let Some((_, Err(errno))) = self.last
            && !is_permission_error(errno)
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

/// Only root can read `vpd`. For other users, a permission error is expected and not worth retrying.
fn is_permission_error(errno: Errno) -> bool {
    matches!(errno, Errno::ACCESS | Errno::PERM)
}

/// The bridge to the NVSwitches is a ConnectX-7 with four physical functions, which few other HCAs have.
fn looks_like_bridge(pci: BorrowedFd, pci_path: &[u8]) -> bool {
    fs::read_short(pci, b"device").is_ok_and(|id| id == CONNECTX_7)
        && address(pci_path).is_some_and(|own| physical_function(pci, &own, b'3').is_some())
}

fn address(pci_path: &[u8]) -> Option<Vec<u8>> {
    fs::link_name(CWD, pci_path).filter(|name| is_pci_address(name))
}

/// Opens function number `digit` in the same PCI slot as `address`, unless it is a virtual function.
fn physical_function(pci: BorrowedFd, address: &[u8], digit: u8) -> Option<OwnedFd> {
    let path = [b"../", address.split_last()?.1, &[digit]].concat();
    let function = fs::open(pci, &path, OFlags::PATH).ok()?;
    fs::link_status(function.as_fd(), b"physfn").is_err().then_some(function)
}

/// Some firmware puts `SW_MNG` in only two of the bridge's four functions, so one match counts for all four.
fn slot_has_mark(pci: BorrowedFd, pci_path: &[u8], memory: Option<&Memory>) -> io::Result<bool> {
    let may_be_bridge = || looks_like_bridge(pci, pci_path);
    let mut result = has_mark(pci, memory, &may_be_bridge);
    let own = address(pci_path).filter(|_| fs::link_status(pci, b"physfn").is_err());
    for digit in b'0'..=b'3' {
        if let Some(own) =
            own.as_ref().filter(|own| result != Ok(true) && own.last() != Some(&digit))
            && let Some(other) = physical_function(pci, own, digit)
            && let mark_or_failure @ (Ok(true) | Err(_)) =
                has_mark(other.as_fd(), memory, &may_be_bridge)
        {
            result = mark_or_failure;
        }
    }
    result
}

/// Reading VPD is slow, since the kernel waits for the card after every four bytes, and only root may do it.
/// So the answer is kept in `memory`, under an inode that any user can see.
fn has_mark(
    pci: BorrowedFd,
    memory: Option<&Memory>,
    may_be_bridge: &dyn Fn() -> bool,
) -> io::Result<bool> {
    let inode = match fs::status(pci, b"vpd") {
        Err(Errno::NOENT) => return Ok(false),
        status => status.ok().map(|status| status.st_ino),
    };
    let memory = memory.zip(inode);
    if let Some((memory, inode)) = memory
        && let Some(mark) = lock(memory).marks.iter().find(|mark| mark.inode == inode)
    {
        return Ok(mark.is_managed);
    }
    // Some other vendors' cards stall or log an error when their VPD is read.
    if fs::read_short(pci, b"vendor").is_ok_and(|id| id.starts_with(b"0x") && id != MELLANOX) {
        return Ok(false);
    }
    let is_managed = match read_mark(pci) {
        Ok(is_managed) => is_managed,
        Err(errno) if is_permission_error(errno) || may_be_bridge() => return Err(errno),
        // A blank VPD fails like this until the next boot. Any other failure may pass, and is not kept.
        Err(Errno::NODEV) => false,
        Err(_) => return Ok(false),
    };
    if let Some((memory, inode)) = memory {
        let marks = &mut lock(memory).marks;
        // The worker of another function in this slot may have read the same file.
        if marks.len() < limits::PORTS.max && marks.iter().all(|mark| mark.inode != inode) {
            marks.push(Mark { inode, is_managed });
        }
    }
    Ok(is_managed)
}

fn read_mark(pci: BorrowedFd) -> io::Result<bool> {
    let file = File::from(fs::open(pci, b"vpd", OFlags::RDONLY)?);
    let mut data = Vec::new();
    let result = file.take(VPD_SIZE).read_to_end(&mut data);
    if contains(&data, "SW_MNG") {
        return Ok(true);
    }
    result.map_err(crate::os::errno::of)?;
    // An empty VPD says nothing about the mark, since the card may not be ready.
    if data.is_empty() { Err(Errno::NODATA) } else { Ok(false) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_answers_for_its_own_file_without_a_read() {
        let directory = tempfile::tempdir().unwrap();
        let pci = File::open(directory.path()).unwrap();
        let [vpd, old] = ["vpd", "old"].map(|name| directory.path().join(name));
        let memory = Memory::default();
        let ask = |memory| has_mark(pci.as_fd(), memory, &|| true);
        for (text, is_managed) in [("SW_MNG", true), ("plain", false)] {
            std::fs::write(&vpd, text).unwrap();
            assert_eq!(ask(Some(&memory)), Ok(is_managed));
            std::fs::write(&vpd, "").unwrap();
            assert_eq!(ask(None), Err(Errno::NODATA));
            assert_eq!(ask(Some(&memory)), Ok(is_managed));
            // The old file is kept, so that the next one gets another inode.
            std::fs::rename(&vpd, &old).unwrap();
        }
        assert_eq!(lock(&memory).marks.len(), 2);
    }
}
