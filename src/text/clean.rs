//! Sanitises untrusted bytes, so that they cannot control a terminal or confuse a parser.

use ufmt::{Formatter, uDisplay, uWrite};

/// Decodes the bytes. Invalid UTF-8 becomes U+FFFD,
/// and every control character but newline becomes a space.
pub fn characters(bytes: &[u8]) -> impl Iterator<Item = char> {
    let mut rest = bytes;
    std::iter::from_fn(move || next_character(&mut rest))
}

fn next_character(rest: &mut &[u8]) -> Option<char> {
    let chunk = rest[..rest.len().min(4)].utf8_chunks().next()?;
    let (character, length) = match chunk.valid().chars().next() {
        Some(character) => (character, character.len_utf8()),
        None => (char::REPLACEMENT_CHARACTER, chunk.invalid().len()),
    };
    *rest = &rest[length..];
    Some(if character.is_control() && character != '\n' { ' ' } else { character })
}

/// Whether the bytes need no cleaning or escaping, even between double quotes. Nearly all text is plain.
pub fn is_plain(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, b']'..=b'~' | b'#'..=b'[' | b' ' | b'!'))
}

/// Cleans and escapes text for use between double quotes. Prometheus and JSON share these three escapes.
pub fn write_escaped(bytes: &[u8], write: &mut dyn FnMut(&[u8])) {
    if is_plain(bytes) {
        return write(bytes);
    }
    for character in characters(bytes) {
        match character {
            '\n' => write(b"\\n"),
            '"' => write(b"\\\""),
            '\\' => write(b"\\\\"),
            _ => write(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

/// Whether two different names would give the same label.
pub fn look_alike(left: &[u8], right: &[u8]) -> bool {
    !(is_plain(left) && is_plain(right)) && characters(left).eq(characters(right))
}

/// Appends the cleaned bytes, truncated at a character boundary to at most `room` bytes.
pub fn push_clean(target: &mut Vec<u8>, bytes: &[u8], room: usize) {
    if is_plain(bytes) {
        return target.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }
    let start = target.len();
    for character in characters(bytes) {
        if target.len() - start + character.len_utf8() > room {
            break;
        }
        target.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// Formats untrusted bytes as clean text on one line.
pub struct Lossy<'a>(pub &'a [u8]);

impl uDisplay for Lossy<'_> {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        if is_plain(self.0)
            && let Ok(text) = str::from_utf8(self.0)
        {
            return f.write_str(text);
        }
        characters(self.0).try_for_each(|c| f.write_char(if c == '\n' { ' ' } else { c }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repairs_utf8_as_the_standard_library_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let pool = b"a \x1b\n\xc3\xa9\xe6\xb8\xf0\x9f\x94\xa5\xff\xed\xa0\xc2\x9b";
        for _ in 0..20_000 {
            let bytes: Vec<u8> =
                (0..random.usize(..8)).map(|_| pool[random.usize(..pool.len())]).collect();
            let expected =
                String::from_utf8_lossy(&bytes).replace(|c: char| c.is_control() && c != '\n', " ");
            assert_eq!(characters(&bytes).collect::<String>(), expected);
        }
    }

    #[test]
    fn cuts_at_a_characters_edge() {
        let mut target = Vec::new();
        push_clean(&mut target, "a温度".as_bytes(), 6);
        assert_eq!(target, "a温".as_bytes());
    }
}
