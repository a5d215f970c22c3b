//! Finds the end of a reason in scontrol's text.
//! Slurm ends its first line with a signature, ` [user@time]`.

use crate::scan::cursor::{Cursor, contains, split, split_last};

/// Returns the reason without its signature, or `None` if it has none. `text` is the rest of the
/// line after `Reason=`. `is_one_line` says whether other fields may follow, as with `scontrol -o`.
pub fn signed(text: &[u8], is_one_line: bool) -> Option<&[u8]> {
    if is_one_line { signed_among_fields(text) } else { without_signature(text) }
}

/// The text before the ` [user@time]` that ends it.
fn without_signature(text: &[u8]) -> Option<&[u8]> {
    let (reason, signature) = split_last(text.trim_ascii_end().strip_suffix(b"]")?, " [")?;
    contains(signature, "@").then_some(reason)
}

/// With `-o`, a signature is followed by the reason's indented next line, a field, or nothing.
fn signed_among_fields(text: &[u8]) -> Option<&[u8]> {
    let mut cursor = Cursor::new(text);
    loop {
        let start = text.len() - cursor.rest().len();
        cursor.until("]")?;
        let end = text.len() - cursor.rest().len();
        let mut after = cursor;
        let ends_line = cursor.rest().starts_with(b"  ")
            || after.skip_spaces().rest().is_empty()
            || (after.take_while(|byte| byte.is_ascii_alphabetic()).len() > 3 && after.eat("="));
        if ends_line && let Some(last_part) = without_signature(&text[start..end]) {
            return Some(&text[..start + last_part.len()]);
        }
    }
}

/// Returns a reason that has no signature, as may happen with one from `slurm.conf`.
pub fn unsigned(text: &[u8], is_one_line: bool) -> &[u8] {
    let later_fields =
        [" Comment=", " Extra=", " ReservationName="].into_iter().filter(|_| is_one_line);
    later_fields.fold(text, |text, key| split(text, key).map_or(text, |(before, _)| before))
}
