//! Lines of text, ended by LF or CRLF.

use memchr::memchr;

use super::paste;
use super::window::Window;
use crate::error::Result;
use crate::limits;

pub struct Lines<'w, 'a> {
    window: &'w mut Window<'a>,
    /// The rest of an overlong line is still to be skipped.
    inside_line: bool,
    cleans_pastes: bool,
    has_cleaned: bool,
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// The line without its ending. If the line is overlong, this is only its start.
    pub text: &'a [u8],
    /// False for a last line without a newline, which may have been truncated.
    pub ended: bool,
    /// No-break spaces or colour codes were removed from the line.
    pub was_cleaned: bool,
    overlong: bool,
}

impl Line<'_> {
    /// Fails if the line is overlong. Call this before using a line; a skipped line may have any length.
    pub fn require_whole(&self) -> Result<()> {
        if self.overlong { Err(limits::TEXT.exceeded()) } else { Ok(()) }
    }
}

impl<'w, 'a> Lines<'w, 'a> {
    pub fn new(window: &'w mut Window<'a>) -> Self {
        Self { window, inside_line: false, cleans_pastes: false, has_cleaned: false }
    }

    /// Reads a tool's output. Saved output is cleaned of no-break spaces and colour codes; see [`paste`].
    pub fn of_tool(window: &'w mut Window<'a>) -> Self {
        Self { cleans_pastes: window.is_saved(), ..Self::new(window) }
    }

    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        self.finish_line()?;
        let (length, ended) = self.find_end()?;
        if length == 0 && !ended {
            return Ok(None);
        }
        self.inside_line = !ended;
        let text = &mut self.window.take(length + usize::from(ended))[..length];
        let overlong = text.strip_suffix(b"\r").unwrap_or(text).len() > limits::TEXT.max;
        let clean_length =
            if self.cleans_pastes { paste::clean(text, !self.has_cleaned) } else { length };
        self.has_cleaned |= clean_length < length;
        let text = &text[..clean_length];
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        let text = &text[..text.len().min(limits::TEXT.max)];
        Ok(Some(Line {
            text,
            ended: ended || overlong,
            was_cleaned: clean_length < length,
            overlong,
        }))
    }

    /// Moves to the start of the next line, if the last one was overlong.
    pub fn finish_line(&mut self) -> Result<()> {
        while self.inside_line {
            let (length, ended) = self.find_end()?;
            self.window.skip(length + usize::from(ended));
            self.inside_line = length > 0 && !ended;
        }
        Ok(())
    }

    /// Returns the length of the line, as far as it fits in the window, and whether a newline follows.
    fn find_end(&mut self) -> Result<(usize, bool)> {
        let mut length = 0;
        loop {
            let unread = self.window.unread();
            if let Some(more) = memchr(b'\n', &unread[length..]) {
                return Ok((length + more, true));
            }
            length = unread.len();
            if !self.window.fill()? {
                return Ok((length, false));
            }
        }
    }
}
