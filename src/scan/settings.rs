//! Parses a settings file by the rules of systemd's `EnvironmentFile=`, so that the systemd units
//! and the commands that read the file themselves see the same values.

use super::window::BYTE_ORDER_MARK;

/// Each assignment of the file, in its order.
#[derive(Default)]
pub struct Settings(Vec<(Vec<u8>, Vec<u8>)>);

type Bytes<'a> = std::iter::Peekable<std::iter::Copied<std::slice::Iter<'a, u8>>>;

impl Settings {
    /// Parsing cannot fail, because systemd ignores whatever it does not understand.
    pub fn parse(text: &[u8]) -> Self {
        // Skip a byte order mark. systemd does not, and loses the first line.
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let bytes = &mut text.iter().copied().peekable();
        let mut settings = Self::default();
        while let Some(first) = bytes.find(|&byte| !is_space(byte)) {
            let is_comment = matches!(first, b'#' | b';');
            let mut name = vec![first];
            while let Some(byte) = bytes.next().filter(|&byte| !is_newline(byte)) {
                if byte == b'=' && !is_comment {
                    settings.0.push((name.trim_ascii_end().to_vec(), value(bytes)));
                    break;
                }
                name.push(byte);
            }
        }
        settings
    }

    /// The value as systemd expands `${NAME}`. The last assignment wins, and a missing setting is empty.
    pub fn value(&self, name: &str) -> &[u8] {
        self.0.iter().rfind(|(key, _)| key == name.as_bytes()).map_or(&[], |(_, value)| value)
    }

    /// The value split into words, as systemd expands `$NAME`. That removes quotes and backslashes again.
    pub fn words(&self, name: &str) -> Vec<Vec<u8>> {
        let mut words = Vec::new();
        let mut word = None::<Vec<u8>>;
        let mut quote = None;
        let mut bytes = self.value(name).iter().copied();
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
        words
    }
}

/// A value is any number of quoted parts, and then the rest of the line. In that rest, quotes are
/// ordinary characters.
fn value(bytes: &mut Bytes) -> Vec<u8> {
    let mut value = Vec::new();
    loop {
        while bytes.next_if(|&byte| matches!(byte, b' ' | b'\t')).is_some() {}
        let Some(quote) = bytes.next_if(|&byte| matches!(byte, b'"' | b'\'')) else { break };
        while let Some(byte) = bytes.next().filter(|&byte| byte != quote) {
            let is_escaped =
                |next: &u8| (byte, quote) == (b'\\', b'"') && b"\"\\`$\n".contains(next);
            match bytes.next_if(is_escaped) {
                Some(b'\n') => {}
                escaped => value.push(escaped.unwrap_or(byte)),
            }
        }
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
