//! Replaces a file so that a reader sees the old one or the new one, whole.
//!
//! The draft is written beside the target, under the first free one of a fixed series of names, and
//! is locked while its writer lives. Only the holder of the lock renames or removes a draft. So
//! writers never mix and never wait for each other, and a killed run's draft is cleared by
//! the next run that comes to its name.

#![allow(unsafe_code)]

use std::os::fd::{AsFd, IntoRawFd, OwnedFd};
use std::time::SystemTime;

use rustix::fs::{FlockOperation, Mode, OFlags, fchmod, flock, fstat};
use rustix::io::{self, Errno};

use super::errno;
use super::fs::{self, CWD};
use crate::error::{Result, error};
use crate::text::{Out, decimal, since_epoch};

/// More than there will ever be writers at one moment.
const DRAFT_NAMES: u64 = 1000;

type Name = heapless::Vec<u8, { libc::PATH_MAX as usize }>;

pub fn replace(target: &[u8], render: &dyn Fn(&mut Out)) -> Result<()> {
    let mut name = Name::new();
    let draft = claim_draft(target, &mut name)?;
    let result = Out::stream(&mut |bytes| write_all(&draft, bytes), render)
        .and_then(|()| Ok(put_in_place(&draft, &name, target)?));
    if result.is_err() {
        let _ = remove(&name);
    }
    result
}

fn claim_draft(target: &[u8], name: &mut Name) -> Result<OwnedFd> {
    for number in 0..DRAFT_NAMES {
        name.clear();
        // The ending keeps node_exporter, which reads `*.prom`, away from it.
        for part in [target, b".tmp", &decimal(number)] {
            name.extend_from_slice(part).map_err(|_| Errno::NAMETOOLONG)?;
        }
        let mut draft = create(name)?;
        if draft.is_none() && remove_if_abandoned(name) == Ok(true) {
            draft = create(name)?;
        }
        if let Some(draft) = draft {
            return Ok(draft);
        }
    }
    Err(error!("every temporary name is taken; remove the .tmp files beside it"))
}

/// `None` if the name is someone else's. `EXCL` never follows a link.
fn create(name: &[u8]) -> io::Result<Option<OwnedFd>> {
    let draft = match fs::open(CWD, name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL) {
        Err(Errno::EXIST) => return Ok(None),
        other => other?,
    };
    // Until it is locked, another writer may take it for abandoned.
    let contested = flock(&draft, FlockOperation::NonBlockingLockExclusive) == Err(Errno::AGAIN);
    Ok((!contested && fstat(&draft)?.st_nlink > 0).then_some(draft))
}

fn remove_if_abandoned(name: &[u8]) -> io::Result<bool> {
    let draft = fs::open(CWD, name, OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK)?;
    match flock(&draft, FlockOperation::NonBlockingLockExclusive) {
        Ok(()) => {}
        // Where the file system has no locks, only its age can tell.
        Err(errno) if errno != Errno::AGAIN && is_older_than_an_hour(&draft) => {}
        Err(errno) => return Err(errno),
    }
    Ok(is_named(&draft, name) && remove(name).is_ok())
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

fn write_all(file: &OwnedFd, mut bytes: &[u8]) -> Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[io::write(file, bytes)?..];
    }
    Ok(())
}

/// There is no fsync: after a crash, the next cycle writes the file again.
fn put_in_place(draft: &OwnedFd, name: &[u8], target: &[u8]) -> io::Result<()> {
    fchmod(draft, Mode::from_raw_mode(0o644))?;
    // NFS reports a full disk only at a close. Closing a copy asks, and keeps the lock.
    let copy = io::fcntl_dupfd_cloexec(draft.as_fd(), 0)?;
    // SAFETY: the copy is ours, and is given up here.
    if unsafe { libc::close(copy.into_raw_fd()) } != 0 {
        return Err(errno::last());
    }
    rustix::fs::rename(name, target)
}
