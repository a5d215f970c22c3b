//! Recognises the functions that NVIDIA's Fabric Manager owns. Reading them floods the kernel's log.

use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::{OFlags, fstat};
use rustix::io::{self, Errno};

use super::backoff::Backoff;
use crate::ib::sample::ManagerDoubt;
use crate::ib::source::context::ReadContext;
use crate::os::errno::Strerror;
use crate::os::fs::{self, CWD};
use crate::scan::cursor::contains;
use crate::text::{Lossy, put};

/// The PCI standard lets vital product data hold no more than this.
const VPD_SIZE: usize = 32 << 10;
const MELLANOX: &[u8] = b"0x15b3";
const CONNECTX_7: &[u8] = b"0x1021";

/// Asking is slow, so an answer is remembered. A failure is no answer, and is tried again.
#[derive(Default)]
pub struct Ownership {
    /// The inode of the PCI function that was asked, and what came of it.
    last: Option<(u64, io::Result<bool>)>,
    backoff: Backoff,
}

impl Ownership {
    /// A function that cannot be asked is read like any other, since nearly all are not managed.
    pub fn is_managed(&mut self, pci: BorrowedFd) -> bool {
        let inode = fstat(pci).map_or(0, |status| status.st_ino);
        self.last.take_if(|(known, _)| *known != inode);
        self.last.get_or_insert_with(|| (inode, has_mark(pci))).1 == Ok(true)
    }

    /// What is left in doubt about the function that was last asked.
    pub fn doubt(&self, pci: BorrowedFd, path: &[u8]) -> Option<ManagerDoubt> {
        let is_refused = self.last.is_some_and(|(_, result)| result.is_err_and(is_refusal));
        is_refused.then(|| {
            if looks_like_bridge(pci, path) { ManagerDoubt::Likely } else { ManagerDoubt::Unlikely }
        })
    }

    /// After a failure this asks again, and returns true if the function turns out to be managed.
    pub fn retry(&mut self, pci_path: &[u8]) -> bool {
        let Some((_, result @ Err(_))) = &mut self.last else { return false };
        if !result.is_err_and(is_refusal) && self.backoff.is_due() {
            let pci = fs::open(CWD, pci_path, OFlags::PATH | OFlags::DIRECTORY);
            *result = pci.and_then(|pci| has_mark(pci.as_fd()));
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
                "{}/vpd: {}; taken for a function that Fabric Manager does not own",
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
fn looks_like_bridge(pci: BorrowedFd, device_path: &[u8]) -> bool {
    let mut address = fs::link_name(CWD, &fs::join(&[device_path, b"/device"])).unwrap_or_default();
    address.pop();
    let fourth_has =
        |name: &[u8]| fs::status(pci, &fs::join(&[b"../", &address, b"3", name])).is_ok();
    fs::read_short(pci, b"device").is_ok_and(|id| id == CONNECTX_7)
        && fourth_has(b"")
        && !fourth_has(b"/physfn")
}

fn has_mark(pci: BorrowedFd) -> io::Result<bool> {
    // Some other vendors' cards stall or log an error when their data is read.
    if fs::read_short(pci, b"vendor").is_ok_and(|id| id.starts_with(b"0x") && id != MELLANOX) {
        return Ok(false);
    }
    let file = match fs::open(pci, b"vpd", OFlags::RDONLY) {
        Err(Errno::NOENT) => return Ok(false),
        other => other?,
    };
    let (mut data, mut chunk) = (Vec::new(), [0; 1024]);
    while data.len() < VPD_SIZE && !contains(&data, "SW_MNG") {
        match io::read(&file, &mut chunk)? {
            0 => return Ok(false),
            length => data.extend_from_slice(&chunk[..length]),
        }
    }
    Ok(contains(&data, "SW_MNG"))
}
