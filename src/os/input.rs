//! Reads from a file, a child process or a socket, with a deadline.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{OFlags, fstat};
use rustix::io::{self, Errno};

use super::child::Child;
use super::deadline::Deadline;
use super::fs;
use super::spawn::Fate;
use super::tool::Tool;
use crate::error::Result;
use crate::limits::{self, Limit};

pub struct Input {
    origin: Origin,
    deadline: Deadline,
}

enum Origin {
    Descriptor(OwnedFd),
    Child(Box<Child>),
}

impl Input {
    /// The path `-` is standard input.
    pub fn file(path: &str, deadline: Deadline) -> Result<Self> {
        let file = match path {
            "-" => io::fcntl_dupfd_cloexec(rustix::stdio::stdin(), 0)?,
            // Without NONBLOCK, opening a FIFO would block until it has a writer, ignoring the deadline.
            _ => fs::open(fs::CWD, path.as_bytes(), OFlags::RDONLY | OFlags::NONBLOCK)?,
        };
        limits::INPUT.allow(fstat(&file)?.st_size.try_into().unwrap_or(usize::MAX))?;
        Ok(Self::descriptor(file, deadline))
    }

    /// Runs a tool and reads its standard output. The last read fails unless the tool exits with 0.
    pub fn tool(tool: &Tool, arguments: &[&[u8]], deadline: Deadline) -> Result<Self> {
        Self::child(tool, arguments, Fate::Killed, deadline)
    }

    /// The same, for a tool that must never be interrupted. It gets no signal, and holds `lock` until it ends.
    pub fn fragile_tool(
        tool: &Tool,
        arguments: &[&[u8]],
        lock: BorrowedFd,
        deadline: Deadline,
    ) -> Result<Self> {
        Self::child(tool, arguments, Fate::LeftRunning(lock), deadline)
    }

    fn child(tool: &Tool, arguments: &[&[u8]], fate: Fate, deadline: Deadline) -> Result<Self> {
        let child = Child::start(&tool.command_line(arguments), fate)?;
        Ok(Self { origin: Origin::Child(Box::new(child)), deadline })
    }

    pub(super) fn descriptor(descriptor: OwnedFd, deadline: Deadline) -> Self {
        Self { origin: Origin::Descriptor(descriptor), deadline }
    }

    pub fn read_all(mut self, limit: &Limit) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        self.append_to(&mut text, limit).map(|()| text)
    }

    /// After a failure, `text` has what was read until then.
    pub fn append_to(&mut self, text: &mut Vec<u8>, limit: &Limit) -> Result<()> {
        let mut buffer = [0; 1024];
        while let length @ 1.. = self.read(&mut buffer)? {
            text.extend_from_slice(&buffer[..length]);
            limit.allow(text.len())?;
        }
        Ok(())
    }

    /// Returns 0 at the end of the input.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        match &mut self.origin {
            Origin::Child(child) => child.read(buffer, self.deadline),
            Origin::Descriptor(descriptor) => loop {
                self.deadline.readable(descriptor.as_fd())?;
                match io::read(&descriptor, &mut *buffer) {
                    Err(Errno::AGAIN | Errno::INTR) => {}
                    other => return Ok(other?),
                }
            },
        }
    }
}

/// The name that messages use for a path given to [`Input::file`].
pub fn file_name(path: &str) -> &str {
    if path == "-" { "standard input" } else { path }
}
