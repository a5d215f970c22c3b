//! Writes output, either by replacing a file atomically or to a stream such as standard output.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::fs::{FileType, Mode, OFlags, fcntl_getfl, fcntl_setfl};
use rustix::io::{self, Errno};
use rustix::stdio;
use rustix::termios::isatty;

use super::atomic_file;
use super::deadline::{Deadline, Halt};
use super::fs::{self, CWD};
use crate::error::{Cause, Error, Result, error};
use crate::text::{Out, put, whole_lines};

/// The timeout for a write to standard error.
pub const LOG_STALL: Duration = Duration::from_secs(1);

/// Returns the deadline for the next write. Each write gets a new one, so a slow reader is not an error.
pub type NextWrite<'a> = dyn Fn() -> Deadline + 'a;

#[derive(Clone, Copy)]
pub enum Output {
    Stdout,
    /// The file is replaced atomically.
    /// If the path is a symbolic link, FIFO or device, we write to it instead.
    File(&'static str),
    /// The file is always replaced,
    /// so that a symbolic link planted in a shared directory is never followed.
    Textfile(&'static str),
}

impl Output {
    pub fn name(&self) -> &str {
        match self {
            Self::Stdout => "standard output",
            Self::File(path) | Self::Textfile(path) => path,
        }
    }

    pub fn publish(&self, next_write: &NextWrite, render: &dyn Fn(&mut Out)) -> Result<()> {
        let deadline = next_write();
        let result = match self {
            Self::Stdout => stream(stdio::stdout(), next_write, render),
            Self::File(path) if is_special(path) => {
                let file = open_special(path, deadline);
                file.and_then(|file| stream(file.as_fd(), next_write, render))
            }
            Self::File(path) | Self::Textfile(path) => {
                let result = atomic_file::replace(path.as_bytes(), render);
                let remedy = "its directory must exist, be writable and have room";
                result.map_err(|error| error.remedy(remedy))
            }
        };
        result.map_err(|error| {
            error!("cannot write {}: {}", self.name(), error.text()).with_cause(error.cause())
        })
    }

    /// Removes the file that `publish` replaces.
    /// A link, FIFO or device that it only writes to is left alone.
    pub fn remove(&self) -> Result<()> {
        match self {
            Self::Stdout => Ok(()),
            Self::File(path) if is_special(path) => Ok(()),
            Self::File(path) | Self::Textfile(path) => match rustix::fs::unlink(path.as_bytes()) {
                Ok(()) | Err(Errno::NOENT) => Ok(()),
                Err(errno) => Err(errno.into()),
            },
        }
    }
}

/// Writes to standard output. If that fails, logs the error and returns false.
pub fn print(render: &dyn Fn(&mut Out)) -> bool {
    Output::Stdout
        .publish(&|| Deadline::after(Duration::from_secs(10)), render)
        .map_err(|error| log_error(error.text()))
        .is_ok()
}

/// Writes one line to standard error. Returns false if that fails, since there is nowhere to report it.
pub fn log_error(message: &str) -> bool {
    stream(stdio::stderr(), &|| Deadline::after(LOG_STALL), &|out| {
        put!(out, "hpc-textfile: {}\n", message)
    })
    .is_ok()
}

fn is_special(path: &str) -> bool {
    fs::link_status(CWD, path.as_bytes())
        .is_ok_and(|status| fs::file_type(&status) != FileType::RegularFile)
}

fn open_special(path: &str, deadline: Deadline) -> Result<OwnedFd> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC | OFlags::NONBLOCK;
    let flags = flags | OFlags::CLOEXEC | OFlags::NOCTTY;
    loop {
        match rustix::fs::openat(fs::CWD, path.as_bytes(), flags, Mode::from(0o644)) {
            Err(Errno::NXIO) => match deadline.pause() {
                Err(Halt::TimedOut) => return Err(error!("nobody reads it")),
                other => other?,
            },
            other => return Ok(other?),
        }
    }
}

fn stream(descriptor: BorrowedFd, next_write: &NextWrite, render: &dyn Fn(&mut Out)) -> Result<()> {
    Out::stream(&mut |bytes| write_all(descriptor, bytes, next_write), render)
}

/// Writes whole lines where it can, so that output after a timeout does not continue half a line in a pipe.
pub(super) fn write_all(
    descriptor: BorrowedFd,
    bytes: &[u8],
    next_write: &NextWrite,
) -> Result<()> {
    let mut rest = bytes;
    while !rest.is_empty() {
        match next_write().writable(descriptor) {
            // After a stop signal, finish the output as long as the reader keeps up.
            Err(Halt::Stopped) => Deadline::grace(Duration::from_millis(100))
                .writable(descriptor)
                .map_err(|_| Halt::Stopped)?,
            other => other?,
        }
        let piece = &rest[..rest.len().min(libc::PIPE_BUF)];
        match write_without_blocking(descriptor, whole_lines(piece)) {
            Ok(length) => rest = &rest[length..],
            Err(Errno::AGAIN | Errno::INTR) => {}
            // Unlike a path, standard output cannot be reopened, so this error is permanent.
            Err(errno @ (Errno::PIPE | Errno::BADF))
                if descriptor.as_raw_fd() == stdio::raw_stdout() =>
            {
                return Err(Error::from(errno).with_cause(Cause::Disconnected));
            }
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(())
}

/// The descriptor may be blocking, and shared with other processes. A pipe or socket that polls as writable
/// accepts `PIPE_BUF` bytes. A terminal may accept fewer, so we set `O_NONBLOCK` just for this write.
fn write_without_blocking(descriptor: BorrowedFd, bytes: &[u8]) -> io::Result<usize> {
    if !isatty(descriptor) {
        return io::write(descriptor, bytes);
    }
    let flags = fcntl_getfl(descriptor)?;
    fcntl_setfl(descriptor, flags | OFlags::NONBLOCK)?;
    let result = io::write(descriptor, bytes);
    fcntl_setfl(descriptor, flags).and(result)
}
