//! File and directory operations on paths given as bytes.
//! A path is copied to the heap only above 255 bytes.

use std::ffi::CString;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};

pub use rustix::fs::CWD;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawDir, Stat};
use rustix::io::Result;

/// The packages make this directory. It is local, a boot empties it, and only root can write to it.
pub const RUN_DIRECTORY: &[u8] = b"/run/hpc-textfile/";

/// Joins the parts into a C string.
/// Arguments, variables and file names never hold a NUL, so this cannot fail.
pub fn c_string(parts: &[&[u8]]) -> CString {
    CString::new(parts.concat()).unwrap_or_default()
}

/// Opens a file with `O_CLOEXEC`. A new file gets mode 0600.
pub fn open(base: BorrowedFd, path: &[u8], flags: OFlags) -> Result<OwnedFd> {
    let flags = flags | OFlags::CLOEXEC | OFlags::NOCTTY;
    rustix::fs::openat(base, path, flags, Mode::RUSR | Mode::WUSR)
}

/// `stat`, which follows symbolic links.
pub fn status(base: BorrowedFd, path: &[u8]) -> Result<Stat> {
    status_with(base, path, AtFlags::empty())
}

/// `lstat`, which does not follow a symbolic link.
pub fn link_status(base: BorrowedFd, path: &[u8]) -> Result<Stat> {
    status_with(base, path, AtFlags::SYMLINK_NOFOLLOW)
}

fn status_with(base: BorrowedFd, path: &[u8], flags: AtFlags) -> Result<Stat> {
    rustix::fs::statat(base, path, flags)
}

pub fn file_type(status: &Stat) -> FileType {
    FileType::from_raw_mode(status.st_mode)
}

/// The last component of a link's target, if the path is a link.
pub fn link_name(base: BorrowedFd, path: &[u8]) -> Option<Vec<u8>> {
    let mut buffer = [MaybeUninit::uninit(); 512];
    let (target, _) = rustix::fs::readlinkat_raw(base, path, &mut buffer).ok()?;
    target.rsplit(|&byte| byte == b'/').find(|name| !name.is_empty()).map(<[u8]>::to_vec)
}

pub struct Entry<'a> {
    pub name: &'a [u8],
    pub kind: FileType,
    pub inode: u64,
}

/// Calls `each` with the entries of a freshly opened directory, until it returns false.
pub fn list(directory: BorrowedFd, each: &mut dyn FnMut(Entry) -> bool) -> Result<()> {
    let mut buffer = [MaybeUninit::uninit(); 2048];
    let mut entries = RawDir::new(directory, &mut buffer);
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if name != b"."
            && name != b".."
            && !each(Entry { name, kind: entry.file_type(), inode: entry.ino() })
        {
            break;
        }
    }
    Ok(())
}

/// The first 255 bytes of a file, without the white space around them.
pub fn read_short(base: BorrowedFd, path: &[u8]) -> Result<Vec<u8>> {
    read_into(base, path, &mut [0; 255]).map(|text| text.trim_ascii().to_vec())
}

/// Reads a file with a single `read`, which returns all of a small sysfs or procfs file.
pub fn read_into<'a>(base: BorrowedFd, path: &[u8], buffer: &'a mut [u8]) -> Result<&'a [u8]> {
    let length = rustix::io::read(open(base, path, OFlags::RDONLY)?, &mut *buffer)?;
    Ok(&buffer[..length])
}

/// A file's inode, size and ctime. One of them changes when the file is written or replaced.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Stamp([u64; 4]);

impl Stamp {
    // The fields' types differ between architectures.
    #[allow(clippy::unnecessary_cast)]
    pub fn of(status: Stat) -> Self {
        Self([
            status.st_ino as u64,
            status.st_size as u64,
            status.st_ctime as u64,
            status.st_ctime_nsec as u64,
        ])
    }
}
