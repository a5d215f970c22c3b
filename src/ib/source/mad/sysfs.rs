//! Reads from sysfs what is needed to send MADs through a port: its umad device, its P_Key and its LID.
//!
//! Each cycle checks the P_Key entry in use. The others are searched only at the start, and when the link changes.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{FileType, OFlags, major, minor};
use rustix::io::{self, Errno};

use super::fault::Fault;
use crate::ib::source::context::ReadContext;
use crate::os::fs::{self, CWD};
use crate::scan::cursor::{Cursor, number};
use crate::text::decimal;

const DEFAULT_PARTITION: u16 = 0x7fff;
const FULL_MEMBER: u16 = 0x8000;

/// The paths of one port. They are made once, so that a steady cycle allocates nothing.
pub struct PortPaths {
    pub device: Vec<u8>,
    pub port: Vec<u8>,
    umad_class: Vec<u8>,
    directory: Vec<u8>,
    /// The N of the port's `umadN` when it was last found. The kernel reuses these numbers.
    umad: Option<u32>,
}

/// An entry of a port's P_Key table.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct PKey {
    pub index: u16,
    key: u16,
}

type ShortPath = heapless::Vec<u8, 48>;

impl PortPaths {
    pub fn new(sysfs: &[u8], device: &[u8], port: &[u8]) -> Self {
        Self {
            device: device.to_vec(),
            port: port.to_vec(),
            umad_class: [sysfs, b"/class/infiniband_mad"].concat(),
            directory: [sysfs, b"/class/infiniband/", device, b"/ports/", port].concat(),
            umad: None,
        }
    }

    pub fn open_umad(&mut self) -> Result<OwnedFd, Fault> {
        let class = open_directory(&self.umad_class).map_err(|_| Fault::NoDevice)?;
        let class = class.as_fd();
        self.umad = self.umad.filter(|&umad| self.owns(class, umad)).or_else(|| self.search(class));
        let umad = self.umad.ok_or(Fault::NoDevice)?;
        open_node(class, umad).map_err(|errno| Fault::Open(umad, errno))
    }

    fn search(&self, class: BorrowedFd) -> Option<u32> {
        let mut found = None;
        let _ = fs::list(class, &mut |entry| {
            let umad = entry.name.strip_prefix(b"umad").and_then(number);
            found = umad.and_then(|n| n.try_into().ok()).filter(|&umad| self.owns(class, umad));
            found.is_none()
        });
        found
    }

    fn owns(&self, class: BorrowedFd, umad: u32) -> bool {
        let says = |file: &str, expected: &[u8]| {
            read(class, &numbered("umad", umad, file), &mut [0; 80]) == Some(expected)
        };
        says("/ibdev", &self.device) && says("/port", &self.port)
    }

    /// Finds the P_Key of the default partition, preferring full membership. If the table has none, this
    /// returns the first entry, as perfquery does.
    pub fn find_pkey(&self, context: &mut ReadContext) -> PKey {
        let mut best = PKey::default();
        for entry in (0..=u16::MAX).map_while(|index| self.pkey(index, context)) {
            if entry.is_full_member() {
                return entry;
            } else if entry.key == DEFAULT_PARTITION || entry.index == 0 {
                best = entry;
            }
        }
        best
    }

    pub fn pkey(&self, index: u16, context: &mut ReadContext) -> Option<PKey> {
        Some(PKey { index, key: self.read_u16(&numbered("pkeys/", index.into(), ""), context)? })
    }

    pub fn lid(&self, context: &mut ReadContext) -> Option<u16> {
        self.read_u16(b"lid", context)
    }

    /// Each of these reads calls the driver, and so may block.
    fn read_u16(&self, file: &[u8], context: &mut ReadContext) -> Option<u16> {
        let directory = open_directory(&self.directory).ok().filter(|_| !context.is_late())?;
        let mut buffer = [0; 80];
        let text = read(directory.as_fd(), file, &mut buffer);
        drop(context.call_returned());
        Cursor::whole(text?, Cursor::integer)?.try_into().ok()
    }
}

impl PKey {
    pub fn is_full_member(self) -> bool {
        self.key == FULL_MEMBER | DEFAULT_PARTITION
    }
}

/// Opens `/dev/infiniband/umadN` only if it has the device number that sysfs gives. A container may have
/// another port's device under this name, and `--sysfs` may point to a copy.
fn open_node(class: BorrowedFd, umad: u32) -> io::Result<OwnedFd> {
    let path = numbered("/dev/infiniband/umad", umad, "");
    let status = fs::status(CWD, &path)?;
    let actual = (major(status.st_rdev).into(), minor(status.st_rdev).into());
    let listed = read(class, &numbered("umad", umad, "/dev"), &mut [0; 80]).and_then(device_number);
    if fs::file_type(&status) != FileType::CharacterDevice || listed != Some(actual) {
        return Err(Errno::NODEV);
    }
    fs::open(CWD, &path, OFlags::RDWR | OFlags::NONBLOCK)
}

/// Reads `231:0`.
fn device_number(text: &[u8]) -> Option<(u64, u64)> {
    Cursor::whole(text, |cursor| Some((cursor.decimal()?, cursor.expect(":")?.decimal()?)))
}

fn open_directory(path: &[u8]) -> io::Result<OwnedFd> {
    fs::open(CWD, path, OFlags::RDONLY | OFlags::DIRECTORY)
}

fn read<'a>(directory: BorrowedFd, path: &[u8], buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    fs::read_into(directory, path, buffer).ok()?.strip_suffix(b"\n")
}

fn numbered(start: &str, number: u32, end: &str) -> ShortPath {
    let mut path = ShortPath::new();
    for part in [start.as_bytes(), &decimal(number), end.as_bytes()] {
        // The longest path here has 30 bytes.
        let _ = path.extend_from_slice(part);
    }
    path
}
