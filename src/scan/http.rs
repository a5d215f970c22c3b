//! Parses an HTTP/1 reply. Its body may have a Content-Length, be chunked, or end with the connection.

use super::cursor::{Cursor, number, split};
use super::lines::Lines;
use super::window::Window;
use crate::error::{Error, Result, error};
use crate::limits;

/// The most header lines in a reply, including those of informational (1xx) responses.
const MAX_HEADER_LINES: usize = 1000;

pub struct Reply<'w, 'a> {
    pub status: u64,
    window: &'w mut Window<'a>,
    framing: Framing,
    /// This many bytes of the body, or of its current chunk, are still to come.
    left: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Framing {
    Length,
    FirstChunk,
    LaterChunk,
    UntilClose,
}

impl<'w, 'a> Reply<'w, 'a> {
    /// Reads up to the start of the body.
    pub fn begin(window: &'w mut Window<'a>) -> Result<Self> {
        let mut reply = Self { status: 100, window, framing: Framing::UntilClose, left: u64::MAX };
        let mut lines_left = MAX_HEADER_LINES;
        while (100..200).contains(&reply.status) {
            reply.read_head(&mut lines_left)?;
        }
        Ok(reply)
    }

    /// Reads the body, decoding any chunks. This method can serve as a [`super::window::Fill`].
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        if self.left == 0 && self.framing != Framing::Length {
            self.begin_chunk()?;
        }
        if self.left == 0 {
            return Ok(0);
        }
        let available = self.window.peek(1)?.len();
        if available == 0 && self.framing != Framing::UntilClose {
            return Err(closed_early());
        }
        let length = (available.min(buffer.len()) as u64).min(self.left) as usize;
        buffer[..length].copy_from_slice(self.window.take(length));
        self.left -= length as u64;
        Ok(length)
    }

    fn read_head(&mut self, lines_left: &mut usize) -> Result<()> {
        let mut lines = Lines::new(self.window);
        self.status = status(next_line(&mut lines)?)
            .ok_or_else(|| error!("the reply is not HTTP; is this slurmrestd's port?"))?;
        let mut length = None;
        let mut chunked = false;
        loop {
            *lines_left = lines_left.checked_sub(1).ok_or_else(|| malformed("too many headers"))?;
            let line = next_line(&mut lines)?;
            if line.is_empty() {
                break;
            }
            let Some((name, value)) = split(line, ":") else { continue };
            let value = value.trim_ascii();
            if same(name, "content-length") {
                let stated = number(value).filter(|&stated| length.is_none_or(|l| l == stated));
                length = Some(stated.ok_or_else(|| malformed("Content-Length"))?);
            } else if same(name, "transfer-encoding") && same(value, "chunked") {
                chunked = true;
            } else if (same(name, "transfer-encoding") || same(name, "content-encoding"))
                && !same(value, "identity")
            {
                return Err(error!("the reply is compressed; turn that off in the proxy"));
            }
        }
        (self.framing, self.left) = match length {
            _ if chunked => (Framing::FirstChunk, 0),
            _ if matches!(self.status, 204 | 304) => (Framing::Length, 0),
            Some(length) => (Framing::Length, length),
            None => (Framing::UntilClose, u64::MAX),
        };
        limits::INPUT.allow(length.unwrap_or(0).try_into().unwrap_or(usize::MAX))
    }

    fn begin_chunk(&mut self) -> Result<()> {
        let mut lines = Lines::new(self.window);
        if self.framing == Framing::LaterChunk && !next_line(&mut lines)?.is_empty() {
            return Err(malformed("end of a chunk"));
        }
        let line = next_line(&mut lines)?;
        let size = split(line, ";").map_or(line, |(size, _extensions)| size);
        self.left = Cursor::whole(size.trim_ascii(), Cursor::hexadecimal)
            .ok_or_else(|| malformed("chunk size"))?;
        // Trailers may follow the last chunk. We do not need them, so they are not read.
        self.framing = if self.left == 0 { Framing::Length } else { Framing::LaterChunk };
        Ok(())
    }
}

fn status(line: &[u8]) -> Option<u64> {
    let mut cursor = Cursor::new(line);
    cursor.expect("HTTP/1.")?.decimal()?;
    number(cursor.word()?).filter(|status| (100..1000).contains(status))
}

fn next_line<'l>(lines: &'l mut Lines) -> Result<&'l [u8]> {
    let line = lines.next()?.filter(|line| line.ended).ok_or_else(closed_early)?;
    line.require_whole()?;
    Ok(line.text)
}

fn same(text: &[u8], lower_case: &str) -> bool {
    text.eq_ignore_ascii_case(lower_case.as_bytes())
}

fn closed_early() -> Error {
    error!("the connection closed before the end of the reply")
}

fn malformed(part: &str) -> Error {
    error!("malformed HTTP reply: {}", part)
}
