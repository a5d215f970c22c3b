//! Replaces a file atomically, so that a reader sees either the old or the new file in full.
//!
//! We write a temporary file beside the target, and rename it. Its name is the first free one of
//! `TARGET.tmp0`, `TARGET.tmp1` and so on. The writer locks it with `flock`, and only the lock's
//! holder may rename or remove it. So concurrent writers never mix their output or wait for each
//! other, and the file that a killed run left behind is removed by the next run that tries its name.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsFd, IntoRawFd, OwnedFd};
use std::time::SystemTime;

use rustix::fs::{FlockOperation, Mode, OFlags, fchmod, flock, fstat};
use rustix::io::{self, Errno};

use super::errno;
use super::fs::{self, CWD};
use crate::error::{Error, Result, error};
use crate::text::{Out, decimal, since_epoch};

/// The number of temporary names to try. There will never be this many concurrent writers.
const TEMP_NAMES: u64 = 1000;

type Name = heapless::Vec<u8, { libc::PATH_MAX as usize }>;

pub fn replace(target: &[u8], render: &dyn Fn(&mut Out)) -> Result<()> {
    let mut name = Name::new();
    let mut temp_file = File::from(create_temp_file(target, &mut name)?);
    let result = Out::stream(&mut |bytes| temp_file.write_all(bytes), render)
        .map_err(Error::from)
        .and_then(|()| Ok(put_in_place(&temp_file, &name, target)?));
    if result.is_err() {
        let _ = remove(&name);
    }
    result
}

fn create_temp_file(target: &[u8], name: &mut Name) -> Result<OwnedFd> {
    for number in 0..TEMP_NAMES {
        name.clear();
        // node_exporter reads only `*.prom`, so it ignores a file with this suffix.
        for part in [target, b".tmp", &decimal(number)] {
            name.extend_from_slice(part).map_err(|_| Errno::NAMETOOLONG)?;
        }
        let mut temp_file = create(name)?;
        if temp_file.is_none() && remove_if_abandoned(name) == Ok(true) {
            temp_file = create(name)?;
        }
        if let Some(temp_file) = temp_file {
            return Ok(temp_file);
        }
    }
    Err(error!("every temporary name is taken; remove the .tmp files beside it"))
}

/// Creates and locks the file, or returns `None` if another writer has the name.
/// `EXCL` never follows a link.
fn create(name: &[u8]) -> io::Result<Option<OwnedFd>> {
    let temp_file = match fs::open(CWD, name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL) {
        Err(Errno::EXIST) => return Ok(None),
        other => other?,
    };
    // Until we hold the lock, another writer may think that the file is abandoned, and remove it.
    let contested =
        flock(&temp_file, FlockOperation::NonBlockingLockExclusive) == Err(Errno::AGAIN);
    Ok((!contested && fstat(&temp_file)?.st_nlink > 0).then_some(temp_file))
}

fn remove_if_abandoned(name: &[u8]) -> io::Result<bool> {
    let temp_file = fs::open(CWD, name, OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK)?;
    match flock(&temp_file, FlockOperation::NonBlockingLockExclusive) {
        Ok(()) => {}
        // If the file system does not support locks, only the file's age shows that it is abandoned.
        Err(errno) if errno != Errno::AGAIN && is_older_than_an_hour(&temp_file) => {}
        Err(errno) => return Err(errno),
    }
    Ok(is_named(&temp_file, name) && remove(name).is_ok())
}

fn is_older_than_an_hour(file: &OwnedFd) -> bool {
    let now = since_epoch(SystemTime::now()).as_secs() as i64;
    fstat(file).is_ok_and(|status| status.st_mtime < now - 3600)
}

fn is_named(file: &OwnedFd, name: &[u8]) -> bool {
    matches!((fstat(file), fs::link_status(CWD, name)), (Ok(a), Ok(b)) if a.st_ino == b.st_ino)
}

fn remove(name: &[u8]) -> io::Result<()> {
    rustix::fs::unlink(name)
}

/// There is no fsync: after a crash, the next cycle writes the file again.
fn put_in_place(temp_file: &File, name: &[u8], target: &[u8]) -> io::Result<()> {
    fchmod(temp_file, Mode::from_raw_mode(0o644))?;
    // NFS reports a full disk only on close.
    // Closing a duplicate descriptor detects that, and keeps the lock.
    let copy = io::fcntl_dupfd_cloexec(temp_file.as_fd(), 0)?;
    // SAFETY: we own the duplicate, and do not use it again.
    if unsafe { libc::close(copy.into_raw_fd()) } != 0 {
        return Err(errno::last());
    }
    rustix::fs::rename(name, target)
}
