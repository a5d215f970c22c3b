//! The fast way past members that nobody wants, which are most of a node.
//!
//! Each function takes bytes and returns what follows its part of them. It gives up, with `None`, at
//! the end of the bytes and at anything unusual. The careful scanner then takes that member, and it
//! alone decides what is an error.
//!
//! The binary is built for size, so this path asks to be inlined.

use super::token::{literal_length, number_length};
use crate::scan::search::{leading_spaces, unescaped_length};

/// Passes over `, "key": value` for as long as the keys are not wanted. Returns true if it has come
/// to a wanted key, and has passed that and its colon.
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

/// Starts behind an opening quote. Returns the text, and what follows the closing quote.
#[inline(always)]
fn string(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (text, [b'"', rest @ ..]) = bytes.split_at_checked(unescaped_length(bytes))? else {
        return None;
    };
    Some((text, rest))
}

/// Passes over one space, or over a newline and its indent, which is all that Slurm writes.
#[inline(always)]
fn gap(bytes: &[u8]) -> &[u8] {
    match bytes {
        [b' ', rest @ ..] => rest,
        [b'\n', rest @ ..] => rest.get(leading_spaces(rest)..).unwrap_or(rest),
        _ => bytes,
    }
}
