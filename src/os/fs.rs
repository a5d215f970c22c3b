//! Files and directories, by byte paths. Only a path of more than 255 bytes allocates.

use std::ffi::CString;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};

pub use rustix::fs::CWD;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawDir, Stat};
use rustix::io::Result;

/// The packages make this directory. It is local, a boot empties it, and only root can write to it.
pub const RUN_DIRECTORY: &[u8] = b"/run/hpc-textfile/";

pub fn join(parts: &[&[u8]]) -> Vec<u8> {
    let mut path = Vec::with_capacity(parts.iter().map(|part| part.len()).sum());
    parts.iter().for_each(|part| path.extend_from_slice(part));
    path
}

/// Arguments, variables and file names cannot hold a NUL, so nothing is lost here.
pub fn c_string(parts: &[&[u8]]) -> CString {
    CString::new(join(parts)).unwrap_or_default()
}

/// A file that this creates is private until its mode is set.
pub fn open(base: BorrowedFd, path: &[u8], flags: OFlags) -> Result<OwnedFd> {
    let flags = flags | OFlags::CLOEXEC | OFlags::NOCTTY;
    rustix::fs::openat(base, path, flags, Mode::RUSR | Mode::WUSR)
}

/// The status of what the path leads to.
pub fn status(base: BorrowedFd, path: &[u8]) -> Result<Stat> {
    status_with(base, path, AtFlags::empty())
}

/// The status of the name itself, even if it is a link.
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

/// Reads as much as one call gives, which is all of a small file of the kernel.
pub fn read_into<'a>(base: BorrowedFd, path: &[u8], buffer: &'a mut [u8]) -> Result<&'a [u8]> {
    let length = rustix::io::read(open(base, path, OFlags::RDONLY)?, &mut *buffer)?;
    Ok(&buffer[..length])
}
