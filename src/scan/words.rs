//! The lines of words in which this program stores its state for one boot.
//!
//! The first line has the file's name, its version and the boot id, and the last a hash of all before it.
//! Each other line has a key, and then its words.

use super::cursor::{Cursor, number, split_last};
use crate::error::{Cause, Error, Result, error};
use crate::text::{Fnv, decimal, hexadecimal};
use crate::uptime::Uptime;

/// A type whose values are stored as words. A release may add words, but never changes one.
pub trait Named: Copy + PartialEq + 'static {
    const NAMES: &[(Self, &str)];
}

impl Named for bool {
    const NAMES: &[(Self, &str)] = &[(false, "no"), (true, "yes")];
}

pub struct Writer<'a>(&'a mut Vec<u8>);

/// Reads the lines of a file, or the words of one line. A method returns `None` if the word is missing or
/// is of another kind.
pub struct Reader<'a>(Cursor<'a>);

impl<'a> Writer<'a> {
    /// Replaces the contents of `buffer`.
    pub fn new(buffer: &'a mut Vec<u8>, name: &str, version: u64, boot_id: &[u8]) -> Self {
        buffer.clear();
        buffer.extend_from_slice(name.as_bytes());
        let mut writer = Self(buffer);
        writer.number(version).word(boot_id);
        writer
    }

    /// Appends words to one line of a file that has its own first and last line.
    pub fn of_line(line: &'a mut Vec<u8>) -> Self {
        Self(line)
    }

    pub fn line(&mut self, key: &str) -> &mut Self {
        self.0.push(b'\n');
        self.0.extend_from_slice(key.as_bytes());
        self
    }

    pub fn word(&mut self, word: &[u8]) -> &mut Self {
        self.0.push(b' ');
        self.0.extend_from_slice(word);
        self
    }

    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        self.word(&decimal(number.into()))
    }

    pub fn optional(&mut self, number: Option<impl Into<u64>>) -> &mut Self {
        match number {
            Some(number) => self.number(number),
            None => self.word(b"-"),
        }
    }

    pub fn time(&mut self, time: Uptime) -> &mut Self {
        self.number(time.as_micros())
    }

    pub fn named<T: Named>(&mut self, value: T) -> &mut Self {
        let name = T::NAMES.iter().find(|(known, _)| *known == value).map_or("?", |(_, name)| name);
        self.word(name.as_bytes())
    }

    pub fn text(&mut self, text: &[u8]) -> &mut Self {
        self.word(b"=");
        for &byte in text {
            if byte.is_ascii_graphic() && byte != b'%' {
                self.0.push(byte);
            } else {
                self.0.push(b'%');
                self.0.extend_from_slice(&hexadecimal(byte.into(), 2)[2..]);
            }
        }
        self
    }

    pub fn end(mut self) {
        let hash = Fnv::START.add(self.0).add(b"\n").0;
        self.line("end").word(&hexadecimal(hash, 16)).line("");
    }
}

/// Builds a value from a file, by calling `add_line` with the key and the words of every line. The file is
/// damaged if that refuses a line, or leaves words over. Returns `None` if it is from another boot.
pub fn parse<T: Default>(
    text: &[u8],
    name: &str,
    version: u64,
    boot_id: &[u8],
    add_line: fn(&mut T, &[u8], &mut Reader) -> Option<()>,
) -> Result<Option<T>> {
    let Some(Reader(mut lines)) = Reader::open(text, name, version, boot_id)? else {
        return Ok(None);
    };
    let mut value = T::default();
    while let Some(line) = lines.until("\n") {
        let mut words = Reader::of_line(line);
        if words.word().and_then(|key| add_line(&mut value, key, &mut words)).is_none()
            || words.has_more()
        {
            return Err(damaged());
        }
    }
    Ok(Some(value))
}

fn damaged() -> Error {
    error!("damaged").with_cause(Cause::Damaged)
}

impl<'a> Reader<'a> {
    /// Returns `None` if the file is from another boot, whatever its version.
    fn open(text: &'a [u8], name: &str, version: u64, boot_id: &[u8]) -> Result<Option<Self>> {
        let mut cursor = Cursor::new(text);
        let mut head = Self(Cursor::new(
            cursor.expect(name).and_then(|it| it.until("\n")).ok_or_else(damaged)?,
        ));
        let (stored_version, stored_boot) =
            head.number::<u64>().zip(head.word()).ok_or_else(damaged)?;
        if stored_version > version && stored_boot == boot_id {
            let error = error!(
                "its format is version {}, of a later release; upgrade, or remove it",
                stored_version
            );
            return Err(error.with_cause(Cause::LaterVersion));
        } else if stored_version > version {
            return Ok(None);
        }
        let (body, end) = split_last(text, "\nend ").ok_or_else(damaged)?;
        if Cursor::whole(end.trim_ascii_end(), Cursor::integer)
            != Some(Fnv::START.add(body).add(b"\n").0)
        {
            return Err(damaged());
        }
        let lines = text.get(text.len() - cursor.rest().len()..=body.len()).unwrap_or_default();
        Ok((stored_boot == boot_id).then_some(Self(Cursor::new(lines))))
    }

    pub fn of_line(line: &'a [u8]) -> Self {
        Self(Cursor::new(line))
    }

    pub fn has_more(&self) -> bool {
        !self.0.rest().is_empty()
    }

    pub fn word(&mut self) -> Option<&'a [u8]> {
        self.0.word()
    }

    pub fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        number(self.word()?)?.try_into().ok()
    }

    pub fn optional<T: TryFrom<u64>>(&mut self) -> Option<Option<T>> {
        if self.0.eat(" -") { Some(None) } else { self.number().map(Some) }
    }

    pub fn time(&mut self) -> Option<Uptime> {
        self.number().map(Uptime::from_micros)
    }

    pub fn named<T: Named>(&mut self) -> Option<T> {
        let word = self.word()?;
        T::NAMES.iter().find(|(_, name)| name.as_bytes() == word).map(|&(value, _)| value)
    }

    pub fn text(&mut self) -> Option<Vec<u8>> {
        let mut parts = self.word()?.strip_prefix(b"=")?.split(|&byte| byte == b'%');
        let mut text = parts.next()?.to_vec();
        for part in parts {
            let (digits, rest) = part.split_at_checked(2)?;
            text.push(Cursor::whole(digits, Cursor::hexadecimal)? as u8);
            text.extend_from_slice(rest);
        }
        Some(text)
    }

    pub fn short_text<const N: usize>(&mut self) -> Option<heapless::Vec<u8, N>> {
        heapless::Vec::from_slice(&self.text()?).ok()
    }
}
