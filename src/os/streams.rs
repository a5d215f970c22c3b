//! The standard streams. Their numbers must never pass to another file, which would get our output.

use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};

use rustix::fs::OFlags;
use rustix::{io, stdio};

use super::fs;

/// Puts a placeholder in each stream that is closed. It must run before anything is opened.
pub fn reserve() {
    while let Ok(placeholder) = placeholder()
        && placeholder.as_raw_fd() <= stdio::raw_stderr()
    {
        let _keep_open = placeholder.into_raw_fd();
    }
}

/// Ends the streams, so that their readers need not wait for a thread that delays our exit.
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
