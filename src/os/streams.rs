//! Keeps file descriptors 0 to 2 in use. Otherwise another file could get one, and receive our output.

use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};

use rustix::fs::OFlags;
use rustix::{io, stdio};

use super::fs;

/// Opens a placeholder for each standard stream that is closed. Call this before opening anything else.
pub fn reserve() {
    while let Ok(placeholder) = placeholder()
        && placeholder.as_raw_fd() <= stdio::raw_stderr()
    {
        let _keep_open = placeholder.into_raw_fd();
    }
}

/// Closes the standard streams,
/// so that their readers see end of file even if a stuck thread delays our exit.
pub fn release() {
    if let Ok(placeholder) = placeholder() {
        let _ = stdio::dup2_stdin(&placeholder);
        let _ = stdio::dup2_stdout(&placeholder);
        let _ = stdio::dup2_stderr(&placeholder);
    }
}

/// A descriptor on which every read and write fails. An initramfs may have no `/dev/null`.
fn placeholder() -> io::Result<OwnedFd> {
    fs::open(fs::CWD, b"/", OFlags::PATH)
}
