//! Parses a settings file by the rules of systemd's `EnvironmentFile=`, so that the systemd units
//! and the commands that read the file themselves see the same values.

use super::cursor::Cursor;
use super::window::BYTE_ORDER_MARK;

/// Each line of the file that is no comment, in its order.
#[derive(Default)]
pub struct Settings(Vec<Line>);

pub struct Line {
    pub number: usize,
    /// As it is written, with the lines that a quote or a backslash has joined to it.
    pub text: Vec<u8>,
    /// All before the `=`, or else the whole line.
    pub name: Vec<u8>,
    value: Option<Vec<u8>>,
    has_open_quote: bool,
}

/// What makes systemd read a line in another way than it was meant, without a word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    NoAssignment,
    OpenQuote,
    /// The value has taken in the assignment below it.
    RunsOn,
}

/// The text that is left to parse.
struct Bytes<'a>(&'a [u8]);

impl Settings {
    /// Parsing cannot fail, because systemd ignores whatever it does not understand.
    pub fn parse(text: &[u8]) -> Self {
        // Skip a byte order mark. systemd does not, and loses the first line.
        let bytes = &mut Bytes(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text));
        let mut settings = Self::default();
        let mut number = 1;
        let mut counted = bytes.0;
        loop {
            while bytes.next_if(is_space).is_some() {}
            let start = bytes.0;
            let Some(first) = bytes.next() else { return settings };
            let is_comment = matches!(first, b'#' | b';');
            while bytes.next_if(|byte| !is_newline(byte) && (is_comment || byte != b'=')).is_some()
            {
            }
            if is_comment {
                continue;
            }
            let name = bytes.taken_from(start).trim_ascii_end().to_vec();
            let mut has_open_quote = false;
            let value =
                bytes.next_if(|byte| byte == b'=').map(|_| value(bytes, &mut has_open_quote));
            number +=
                Bytes(start).taken_from(counted).iter().filter(|&&byte| byte == b'\n').count();
            counted = start;
            let text = bytes.taken_from(start).trim_ascii_end().to_vec();
            settings.0.push(Line { number, text, name, value, has_open_quote });
        }
    }

    pub fn lines(&self) -> &[Line] {
        &self.0
    }

    /// The value as systemd expands `${NAME}`. The last assignment wins, and a missing setting is empty.
    pub fn value(&self, name: &str) -> &[u8] {
        let lines = self.0.iter().rev().filter(|line| line.name == name.as_bytes());
        lines.filter_map(|line| line.value.as_deref()).next().unwrap_or_default()
    }

    /// The value split into words, as systemd expands `$NAME`. That removes quotes and backslashes again.
    pub fn words(&self, name: &str) -> Vec<Vec<u8>> {
        split(self.value(name)).0
    }
}

impl Line {
    pub fn flaw(&self) -> Option<Flaw> {
        let is_name = self.name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && self.name.first().is_some_and(|first| !first.is_ascii_digit());
        let Some(value) = self.value.as_ref().filter(|_| is_name) else {
            return Some(Flaw::NoAssignment);
        };
        if self.text.split(|&byte| is_newline(byte)).skip(1).any(looks_like_a_setting) {
            return Some(Flaw::RunsOn);
        }
        let has_open_word = self.name.ends_with(b"_OPTIONS") && split(value).1.is_some();
        (self.has_open_quote || has_open_word).then_some(Flaw::OpenQuote)
    }
}

/// A flag's value may have a `=` too, but no name in capitals with an underscore.
fn looks_like_a_setting(line: &[u8]) -> bool {
    let mut cursor = Cursor::new(line);
    cursor.take_while(|byte| matches!(byte, b' ' | b'\t' | b'#'));
    let name = cursor.take_while(|byte| byte.is_ascii_uppercase() || byte == b'_');
    (name.contains(&b'_') || name == b"SCONTROL") && cursor.skip_spaces().eat("=")
}

/// Also returns the quote that is left open.
fn split(value: &[u8]) -> (Vec<Vec<u8>>, Option<u8>) {
    let mut words = Vec::new();
    let mut word = None::<Vec<u8>>;
    let mut quote = None;
    let mut bytes = value.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && is_space(byte) {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ => word.push(byte),
        }
    }
    words.extend(word);
    (words, quote)
}

impl<'a> Bytes<'a> {
    fn next_if(&mut self, is_wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let (&first, rest) = self.0.split_first().filter(|(first, _)| is_wanted(**first))?;
        self.0 = rest;
        Some(first)
    }

    fn next(&mut self) -> Option<u8> {
        self.next_if(|_| true)
    }

    /// What has been parsed since `start` was left.
    fn taken_from(&self, start: &'a [u8]) -> &'a [u8] {
        &start[..start.len() - self.0.len()]
    }
}

/// A value is any number of quoted parts, and then the rest of the line. In that rest, quotes are
/// ordinary characters.
fn value(bytes: &mut Bytes, has_open_quote: &mut bool) -> Vec<u8> {
    let mut value = Vec::new();
    loop {
        while bytes.next_if(|byte| matches!(byte, b' ' | b'\t')).is_some() {}
        let Some(quote) = bytes.next_if(|byte| matches!(byte, b'"' | b'\'')) else { break };
        while let Some(byte) = bytes.next_if(|byte| byte != quote) {
            let is_escaped =
                |next: u8| (byte, quote) == (b'\\', b'"') && b"\"\\`$\n".contains(&next);
            match bytes.next_if(is_escaped) {
                Some(b'\n') => {}
                escaped => value.push(escaped.unwrap_or(byte)),
            }
        }
        *has_open_quote = bytes.next().is_none();
    }
    let mut length_without_spaces = value.len();
    while let Some(byte) = bytes.next().filter(|&byte| !is_newline(byte)) {
        match byte {
            b'\\' => value.extend(bytes.next().filter(|&next| !is_newline(next))),
            _ => value.push(byte),
        }
        if !is_space(byte) {
            length_without_spaces = value.len();
        }
    }
    value.truncate(length_without_spaces);
    value
}

fn is_newline(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t') || is_newline(byte)
}
