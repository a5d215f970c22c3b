//! The `host` cell: a Slurm host list, or `*`.

use crate::error::{Error, error};
use crate::os::process::short_name;
use crate::scan::cursor::{Cursor, number};
use crate::scan::host_list;
use crate::text::Lossy;

pub const EVERY_HOST: &[u8] = b"*";
/// As in DNS. It bounds the search for a range.
const LONGEST_NAME: usize = 255;

/// A range as people write it and Slurm does not, such as `n001-n064`. Slurm takes that for one name.
pub struct Span<'a> {
    /// The first name, and the last one or its end.
    pub first: &'a [u8],
    last: &'a [u8],
    /// False for `c101-102`, since some clusters have such names.
    pub is_certain: bool,
}

/// Whether `list` names `host`. Returns `None` if it is malformed, and may be meant to name it.
pub fn names(list: &[u8], host: &[u8]) -> Option<bool> {
    if is_one_name(list) && !is_all(list) {
        return Some(list.eq_ignore_ascii_case(host));
    } else if list == EVERY_HOST || host_list::contains(list, host)? {
        return Some(true);
    }
    // `n01,02` lacks its brackets.
    let (prefix, digits) = split_digits(host);
    let is_bare_number = |word: &[u8]| {
        !digits.is_empty()
            && word == digits
            && !list.contains(&b'[')
            && split_digits(first_word(list)).0.eq_ignore_ascii_case(prefix)
    };
    let may_name_it = list.split(is_gap).any(|word| is_all(word) || is_bare_number(word))
        || spans(list).any(|span| span.covers(host));
    (!may_name_it).then_some(false)
}

fn is_all(word: &[u8]) -> bool {
    word.eq_ignore_ascii_case(b"all")
}

/// Whether the list has words such as `GPU nodes`, which Slurm would take for two names.
pub fn has_prose(list: &[u8]) -> bool {
    let entries = list.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
    let mut words = entries.filter(|it| it.contains(&b' ')).flat_map(|it| it.split(is_gap));
    words.any(|word| !word.is_empty() && !word.iter().any(u8::is_ascii_digit))
}

/// True for most cells of a large plan, which then need none of the other searches.
fn is_one_name(mut list: &[u8]) -> bool {
    loop {
        list = match list {
            [] => return true,
            [b'0'..=b'9', b'-', ..] => return false,
            [b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'_', rest @ ..] => rest,
            _ => return false,
        };
    }
}

pub fn malformed(list: &[u8]) -> Error {
    error!("host is '{}', and must be like n[01-08], or *; quote it if it has a comma", Lossy(list))
}

pub fn spans(list: &[u8]) -> impl Iterator<Item = Span<'_>> {
    let starts_mark = |&at: &usize| is_mark(&list[at]) && !is_mark(&list[at - 1]);
    (1..list.len()).filter(starts_mark).filter_map(|at| {
        let before = &list[at.saturating_sub(LONGEST_NAME)..at];
        let after = &list[at..list.len().min(at + LONGEST_NAME)];
        Span::around(before.rsplit(is_gap).next().unwrap_or_default(), after)
    })
}

impl<'a> Span<'a> {
    /// Two names of one shape are a range if a dash, dots or a word such as `to` stand between them.
    fn around(first: &'a [u8], rest: &'a [u8]) -> Option<Self> {
        let mut cursor = Cursor::new(rest);
        let mark = cursor.take_while(|byte| is_mark(&byte));
        if mark.trim_ascii().is_empty() {
            cursor.take_while(|byte| byte.is_ascii_alphabetic());
            cursor.expect(" ")?.skip_spaces();
        }
        let has_domain = first.contains(&b'.');
        let (first, last) = (short_name(first), short_name(first_word(cursor.rest())));
        let (length, is_whole) = (shape(last).count(), shape(first).eq(shape(last)));
        // The `u12` of `gpu1-u12` is not the end of another `gpu`.
        let splits_word = last.first()?.is_ascii_alphabetic()
            && shape(first).nth(length).is_some_and(|byte| byte.is_ascii_alphabetic());
        let is_end = shape(first).take(length).eq(shape(last)) && !splits_word && !has_domain;
        // The ranges inside brackets are Slurm's own.
        let is_range = (is_whole || is_end)
            && mark != b"."
            && numbers(first)
                .skip(numbers(first).count() - numbers(last).count())
                .lt(numbers(last))
            && first.iter().any(u8::is_ascii_alphabetic)
            && !first.iter().any(|byte| matches!(byte, b'[' | b']'));
        is_range.then_some(Self { first, last, is_certain: is_whole || mark != b"-" })
    }

    fn covers(&self, host: &[u8]) -> bool {
        let kept = numbers(self.first).count() - numbers(self.last).count();
        shape(host).eq(shape(self.first))
            && numbers(host).ge(numbers(self.first))
            && numbers(host).le(numbers(self.first).take(kept).chain(numbers(self.last)))
    }
}

fn is_mark(byte: &u8) -> bool {
    matches!(byte, b'-' | b'.' | b' ')
}

fn is_gap(byte: &u8) -> bool {
    matches!(byte, b',' | b' ' | b'\n')
}

fn first_word(list: &[u8]) -> &[u8] {
    list.split(is_gap).next().unwrap_or_default()
}

/// Each number of a name, and each of its other bytes.
fn parts(name: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    name.chunk_by(|one, next| one.is_ascii_digit() && next.is_ascii_digit())
}

/// The name from its end, with one `0` for each number.
fn shape(name: &[u8]) -> impl Iterator<Item = u8> {
    let bytes = parts(name).rev().map(|part| part[0].to_ascii_lowercase());
    bytes.map(|byte| if byte.is_ascii_digit() { b'0' } else { byte })
}

fn numbers(name: &[u8]) -> impl Iterator<Item = u64> {
    parts(name).filter(|part| part[0].is_ascii_digit()).map(|it| number(it).unwrap_or(u64::MAX))
}

/// Splits a name before the digits at its end.
pub fn split_digits(name: &[u8]) -> (&[u8], &[u8]) {
    name.split_at(name.len() - name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count())
}
