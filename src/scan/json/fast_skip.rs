//! The fast path for skipping JSON members that we do not need, which are most of a node's record.
//!
//! Each function consumes one element and returns the remaining bytes. It returns `None` at the end
//! of the buffer and on anything unusual. The full scanner then parses that member, and only the
//! full scanner reports errors.
//!
//! The binary is optimised for size, so these functions need `#[inline]` hints.

use super::token::{literal_length, number_length};
use crate::scan::search::{leading_spaces, unescaped_length};

/// Skips `, "key": value` until it finds a wanted key. Returns the remaining bytes, and true if it
/// found such a key and consumed it with its colon.
#[inline(always)]
pub fn members<'a>(
    mut bytes: &'a [u8],
    levels_left: usize,
    is_wanted: &dyn Fn(&[u8]) -> bool,
) -> (&'a [u8], bool) {
    while let [b',', member @ ..] = bytes
        && let Some((key, rest)) = key(member)
    {
        if is_wanted(key) {
            return (gap(rest), true);
        }
        let Some(rest) = value(rest, levels_left) else { break };
        bytes = rest;
    }
    (bytes, false)
}

#[inline(always)]
fn value(bytes: &[u8], levels_left: usize) -> Option<&[u8]> {
    match gap(bytes) {
        [b'"', rest @ ..] => Some(string(rest)?.1),
        [b'{', rest @ ..] => container(rest, b'}', levels_left.checked_sub(1)?),
        [b'[', rest @ ..] => container(rest, b']', levels_left.checked_sub(1)?),
        rest @ [b'a'..=b'z', ..] => rest.get(literal_length(rest)?..),
        rest => match number_length(rest) {
            (length, true) if length < rest.len() => rest.get(length..),
            _ => None,
        },
    }
}

fn container(bytes: &[u8], closer: u8, levels_left: usize) -> Option<&[u8]> {
    let mut bytes = gap(bytes);
    if bytes.first() == Some(&closer) {
        return bytes.get(1..);
    }
    loop {
        if closer == b'}' {
            bytes = key(bytes)?.1;
        }
        match gap(value(bytes, levels_left)?) {
            [b',', rest @ ..] => bytes = rest,
            [last, rest @ ..] if *last == closer => return Some(rest),
            _ => return None,
        }
    }
}

/// Returns the key, and what follows its colon.
#[inline(always)]
fn key(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let [b'"', rest @ ..] = gap(bytes) else { return None };
    let (key, [b':', rest @ ..]) = string(rest)? else { return None };
    Some((key, rest))
}

/// `bytes` starts after an opening quote. Returns the text, and what follows the closing quote.
#[inline(always)]
fn string(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (text, [b'"', rest @ ..]) = bytes.split_at_checked(unescaped_length(bytes))? else {
        return None;
    };
    Some((text, rest))
}

/// Skips one space, or a newline and its indent. Slurm writes no other whitespace.
#[inline(always)]
fn gap(bytes: &[u8]) -> &[u8] {
    match bytes {
        [b' ', rest @ ..] => rest,
        [b'\n', rest @ ..] => rest.get(leading_spaces(rest)..).unwrap_or(rest),
        _ => bytes,
    }
}
