//! A streaming pull parser for JSON of any size.
//!
//! The whole document must follow RFC 8259, even the skipped parts, with two exceptions. Strings
//! need not be UTF-8, since Slurm passes any byte through. An unpaired surrogate becomes U+FFFD.

mod fast_skip;
#[cfg(test)]
mod tests;
mod token;

use std::cell::Cell;

use self::token::{decode_escape, literal_length, number_length};
use super::cursor::number;
use super::search::{leading_spaces, unescaped_length};
use super::window::Window;
use crate::error::{Error, Result, error};
use crate::limits;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Object,
    Array,
    String,
    Number,
    Boolean,
    Null,
}

pub struct Json<'w, 'a> {
    window: &'w mut Window<'a>,
    /// A string is copied here if it has escapes, or continues past the end of the window.
    spill: &'w mut Vec<u8>,
    depth: usize,
    /// An object or array was just entered, so no comma is expected.
    at_first_member: bool,
}

impl<'w, 'a> Json<'w, 'a> {
    pub fn new(window: &'w mut Window<'a>, spill: &'w mut Vec<u8>) -> Self {
        Self { window, spill, depth: 0, at_first_member: false }
    }

    /// Returns the kind of the next value. The caller must then call the method for that kind, or `skip`.
    pub fn kind(&mut self) -> Result<Kind> {
        Ok(match self.next_token()? {
            b'{' => Kind::Object,
            b'[' => Kind::Array,
            b'"' => Kind::String,
            b'-' | b'0'..=b'9' => Kind::Number,
            b't' | b'f' => Kind::Boolean,
            b'n' => Kind::Null,
            _ => return Err(self.invalid()),
        })
    }

    /// Steps into an object or array.
    pub fn enter(&mut self) -> Result<()> {
        self.window.skip(1);
        self.depth += 1;
        self.at_first_member = true;
        limits::JSON_DEPTH.allow(self.depth)
    }

    /// Moves to the next value of an object whose key `recognise` knows, skipping the others.
    /// Returns `None` once the object has ended.
    pub fn member<K>(&mut self, recognise: impl Fn(&[u8]) -> Option<K>) -> Result<Option<K>> {
        let known = Cell::new(None);
        let is_known =
            |key: &[u8]| recognise(key).map(|meaning| known.set(Some(meaning))).is_some();
        Ok(if self.find_member(&is_known)? { known.take() } else { None })
    }

    /// Not generic, so that the inlined fast path is compiled only once.
    fn find_member(&mut self, is_wanted: &dyn Fn(&[u8]) -> bool) -> Result<bool> {
        loop {
            if !self.at_first_member {
                let unread = self.window.unread();
                let levels_left = limits::JSON_DEPTH.max - self.depth;
                let (rest, is_found) = fast_skip::members(unread, levels_left, is_wanted);
                self.window.skip(unread.len() - rest.len());
                if is_found {
                    return Ok(true);
                }
            }
            let Some(key) = self.key()? else { return Ok(false) };
            let is_found = is_wanted(key);
            self.expect(b':')?;
            if is_found {
                return Ok(true);
            }
            self.skip()?;
        }
    }

    /// Whether an array has another element.
    pub fn element(&mut self) -> Result<bool> {
        self.next_member(b']')
    }

    /// Returns a string, or an error if it is longer than `limits::TEXT`.
    pub fn string(&mut self) -> Result<&[u8]> {
        let text = self.string_start()?;
        limits::TEXT.allow(text.len()).map(|()| text)
    }

    /// Consumes a string of any length. A string longer than `limits::TEXT` may be truncated, but
    /// stays longer than that limit, so that the caller can detect it.
    pub fn string_start(&mut self) -> Result<&[u8]> {
        self.window.skip(1);
        let unread = self.window.unread();
        let length = unescaped_length(unread);
        if unread.get(length) == Some(&b'"') {
            return Ok(&self.window.take(length + 1)[..length]);
        }
        self.rest_of_string(limits::TEXT.max + 1)?;
        Ok(self.spill)
    }

    /// Consumes a number. Returns `None` unless it is written as an integer that fits in a `u64`.
    pub fn number(&mut self) -> Result<Option<u64>> {
        self.number_text().map(number)
    }

    pub fn boolean(&mut self) -> Result<bool> {
        let value = self.next_token()? == b't';
        self.skip().map(|()| value)
    }

    /// Skips the next value. The depth limit bounds the recursion.
    pub fn skip(&mut self) -> Result<()> {
        match self.kind()? {
            Kind::Object => {
                self.enter()?;
                while self.key()?.is_some() {
                    self.expect(b':')?;
                    self.skip()?;
                }
            }
            Kind::Array => {
                self.enter()?;
                while self.element()? {
                    self.skip()?;
                }
            }
            Kind::String => {
                self.window.skip(1);
                self.rest_of_string(0)?;
            }
            Kind::Number => drop(self.number_text()?),
            Kind::Boolean | Kind::Null => self.literal()?,
        }
        Ok(())
    }

    /// Reads to the end of the input. Only there does the source report a failed tool or a truncated reply.
    pub fn finish(&mut self) -> Result<()> {
        match self.skip_whitespace()? {
            None => Ok(()),
            Some(_) => Err(error!("text follows the end of the JSON document")),
        }
    }

    fn key(&mut self) -> Result<Option<&[u8]>> {
        if !self.next_member(b'}')? {
            return Ok(None);
        }
        if self.next_token()? != b'"' {
            return Err(self.invalid());
        }
        self.string().map(Some)
    }

    fn next_member(&mut self, closer: u8) -> Result<bool> {
        let token = self.next_token()?;
        let is_first = std::mem::take(&mut self.at_first_member);
        if token == closer {
            self.window.skip(1);
            self.depth -= 1;
            return Ok(false);
        }
        if !is_first {
            self.expect(b',')?;
        }
        Ok(true)
    }

    fn expect(&mut self, token: u8) -> Result<()> {
        if self.next_token()? != token {
            return Err(self.invalid());
        }
        self.window.skip(1);
        Ok(())
    }

    /// Returns the next byte that is not whitespace, without consuming it.
    #[inline(always)]
    fn next_token(&mut self) -> Result<u8> {
        match self.window.unread() {
            &[token @ b'!'..=0xff, ..] => Ok(token),
            _ => self.skip_whitespace()?.ok_or_else(cut_off),
        }
    }

    fn skip_whitespace(&mut self) -> Result<Option<u8>> {
        loop {
            match self.window.unread() {
                [b' ' | b'\n' | b'\r' | b'\t', later @ ..] => {
                    self.window.skip(1 + leading_spaces(later));
                }
                &[token, ..] => return Ok(Some(token)),
                [] => {
                    if !self.window.fill()? {
                        return Ok(None);
                    }
                }
            }
        }
    }

    fn number_text(&mut self) -> Result<&[u8]> {
        loop {
            let (length, is_valid) = number_length(self.window.unread());
            // A number that reaches the end of the window may continue in the next read.
            if length < self.window.unread().len() || !self.window.fill()? {
                limits::TEXT.allow(length)?;
                if is_valid {
                    return Ok(self.window.take(length));
                }
                self.window.skip(length);
                return Err(self.invalid());
            }
        }
    }

    fn literal(&mut self) -> Result<()> {
        let text = self.window.peek("false".len())?;
        let Some(length) = literal_length(text) else {
            return Err(if text.len() < "false".len() { cut_off() } else { self.invalid() });
        };
        self.window.skip(length);
        Ok(())
    }

    /// Consumes a string up to its closing quote, decoding at least `wanted` bytes into `spill`.
    fn rest_of_string(&mut self, wanted: usize) -> Result<()> {
        self.spill.clear();
        loop {
            let run = self.window.take(unescaped_length(self.window.unread()));
            if self.spill.len() < wanted {
                self.spill.extend_from_slice(run);
            }
            match self.window.peek(1)?.first() {
                Some(b'"') => {
                    self.window.skip(1);
                    return Ok(());
                }
                Some(b'\\') => {
                    let character = self.escape()?;
                    if self.spill.len() < wanted {
                        self.spill.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                    }
                }
                Some(b' '..) => {}
                _ => return Err(self.invalid()),
            }
        }
    }

    fn escape(&mut self) -> Result<char> {
        /// The longest escape is a surrogate pair, such as `\ud83d\udd25`.
        const LONGEST: usize = 12;
        let text = self.window.peek(LONGEST)?;
        let Some((character, length)) = decode_escape(text) else {
            return Err(if text.len() < LONGEST / 2 { cut_off() } else { self.invalid() });
        };
        self.window.skip(length);
        Ok(character)
    }

    #[cold]
    fn invalid(&self) -> Error {
        if self.window.unread().is_empty() {
            return cut_off();
        }
        error!("invalid JSON at byte {}", self.window.offset())
    }
}

#[cold]
fn cut_off() -> Error {
    error!("the JSON is cut off before its end")
}
