//! The syntax of JSON numbers, literals and escapes.

use crate::scan::cursor::Cursor;

/// The length of the `true`, `false` or `null` at the start of `text`.
#[inline(always)]
pub fn literal_length(text: &[u8]) -> Option<usize> {
    match text {
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => Some(4),
        [b'f', b'a', b'l', b's', b'e', ..] => Some(5),
        _ => None,
    }
}

/// Returns the length of the number at the start of `text`, and whether those bytes are a valid number.
#[inline(always)]
pub fn number_length(text: &[u8]) -> (usize, bool) {
    let mut start = usize::from(text.first() == Some(&b'-'));
    let mut end =
        if text.get(start) == Some(&b'0') { start + 1 } else { after_digits(text, start) };
    if end > start && text.get(end) == Some(&b'.') {
        start = end + 1;
        end = after_digits(text, start);
    }
    if end > start && matches!(text.get(end), Some(b'e' | b'E')) {
        start = end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-')));
        end = after_digits(text, start);
    }
    (end, end > start)
}

#[inline(always)]
fn after_digits(text: &[u8], mut at: usize) -> usize {
    while let Some(b'0'..=b'9') = text.get(at) {
        at += 1;
    }
    at
}

/// Decodes the escape at the start of `text`. Returns the character, and the length of the escape.
pub fn decode_escape(text: &[u8]) -> Option<(char, usize)> {
    let short = match *text.get(1)? {
        b'u' => None,
        b'b' => Some('\u{8}'),
        b'f' => Some('\u{c}'),
        b'n' => Some('\n'),
        b'r' => Some('\r'),
        b't' => Some('\t'),
        itself @ (b'"' | b'\\' | b'/') => Some(itself.into()),
        _ => return None,
    };
    if let Some(character) = short {
        return Some((character, 2));
    }
    let unit_at = |start: usize| {
        let unit = Cursor::whole(text.get(start..start + 6)?, |c| c.expect("\\u")?.hexadecimal());
        unit.map(|unit| unit as u16)
    };
    let units = [unit_at(0)?, unit_at(6).unwrap_or(0)];
    let character = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((character, 6 * character.len_utf16()))
}
