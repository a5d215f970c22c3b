//! The PCIe links between an adapter and its root port.
//!
//! sysfs nests each PCI function in the bridge above it. The adapter's parent directory is the other end of
//! its own link. Above that, each pair of levels is one more link: a PCIe switch's upstream port, and the
//! port that it is plugged into.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::fs::{OFlags, fstat};
use rustix::io::{self, Errno};

use super::values;
use crate::ib::link::ShortText;
use crate::ib::sample::{Coverage, PciePath, PcieRate, Uplink};
use crate::ib::source::context::ReadContext;
use crate::os::errno::Strerror;
use crate::os::fs::{self, CWD};
use crate::text::{Lossy, put};

/// The result is cached this long, because these links seldom retrain and reading them wakes each bridge.
const MAX_AGE: Duration = Duration::from_secs(300);
const CURRENT: [&[u8]; 2] = [b"current_link_width", b"current_link_speed"];
const MAXIMUM: [&[u8]; 2] = [b"max_link_width", b"max_link_speed"];

#[derive(Default)]
pub struct PathMemory {
    path: PciePath,
    /// `None` before the first reading, and after one that failed.
    read_at: Option<Instant>,
}

impl PathMemory {
    /// `function` is the directory of the adapter's PCI function.
    pub fn read(&mut self, function: &[u8], context: &ReadContext) -> PciePath {
        if self.read_at.is_none_or(|time| context.last_step - time >= MAX_AGE) {
            self.path = PciePath::default();
            let result = read_uplinks(function, &mut self.path);
            self.path.coverage = Coverage::complete_if(result.is_ok());
            self.read_at = result.is_ok().then_some(context.last_step);
            if let Err(errno) = result {
                let (report, path) = (&mut context.lock().report, Lossy(function));
                put!(
                    report.skip_values(1),
                    "{}: a PCIe bridge above it: {}",
                    path,
                    Strerror(errno)
                );
            }
        }
        self.path.clone()
    }
}

fn read_uplinks(function: &[u8], path: &mut PciePath) -> io::Result<()> {
    let mut port = parent(fs::open(CWD, function, OFlags::PATH)?.as_fd())?;
    let mut port_maximum = rate(port.as_fd(), MAXIMUM)?;
    path.slot_maximum = port_maximum;
    while port_maximum != PcieRate::default() {
        let switch = parent(port.as_fd())?;
        let switch_maximum = rate(switch.as_fd(), MAXIMUM)?;
        if switch_maximum == PcieRate::default() {
            break;
        }
        port = parent(switch.as_fd())?;
        port_maximum = rate(port.as_fd(), MAXIMUM)?;
        let uplink = Uplink {
            bridge: name_of(switch.as_fd(), port.as_fd())?,
            current: rate(switch.as_fd(), CURRENT)?,
            maxima: [switch_maximum, port_maximum],
        };
        if path.uplinks.push(uplink).is_err() {
            break;
        }
    }
    Ok(())
}

fn parent(directory: BorrowedFd) -> io::Result<OwnedFd> {
    fs::open(directory, b"..", OFlags::PATH)
}

/// Above the root port there are no such files, and both values are `None`.
fn rate(bridge: BorrowedFd, [width, speed]: [&[u8]; 2]) -> io::Result<PcieRate> {
    let read = |name: &[u8], parse: fn(&[u8]) -> Option<Option<u64>>| match fs::read_into(
        bridge,
        name,
        &mut [0; 255],
    ) {
        Err(Errno::NOENT) => Ok(None),
        text => parse(text?.trim_ascii()).ok_or(Errno::BADMSG),
    };
    Ok(PcieRate {
        lanes: read(width, values::pcie_lanes)?,
        megatransfers: read(speed, values::pcie_megatransfers)?,
    })
}

/// Finds a directory's name by searching its parent for its inode.
fn name_of(directory: BorrowedFd, parent: BorrowedFd) -> io::Result<ShortText> {
    let (inode, mut name) = (fstat(directory)?.st_ino, ShortText::new());
    fs::list(fs::open(parent, b".", OFlags::RDONLY)?.as_fd(), &mut |entry| {
        if values::is_pci_address(entry.name)
            && fs::status(parent, entry.name).is_ok_and(|status| status.st_ino == inode)
        {
            name = ShortText::from_slice(entry.name).unwrap_or_default();
        }
        name.is_empty()
    })?;
    Ok(name)
}
