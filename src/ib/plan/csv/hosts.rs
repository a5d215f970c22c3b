//! The `host` cell: a Slurm host list, or `*`.

use crate::error::{Error, error};
use crate::scan::cursor::number;
use crate::scan::host_list;
use crate::text::Lossy;

pub const EVERY_HOST: &[u8] = b"*";

/// A range as people write it and Slurm does not, such as `n001-n064`. Slurm takes that for one name.
pub struct Span<'a> {
    /// The first name, and the digits of the last.
    pub first: &'a [u8],
    last: &'a [u8],
    /// False for `c101-102`, since some clusters have such names.
    pub is_certain: bool,
}

/// Whether `list` names `host`. Returns `None` if it is malformed, and may be meant to name it.
pub fn names(list: &[u8], host: &[u8]) -> Option<bool> {
    if list.eq_ignore_ascii_case(b"all") {
        return None;
    } else if is_one_name(list) {
        return Some(list.eq_ignore_ascii_case(host));
    }
    let is_named = list == EVERY_HOST || host_list::contains(list, host)?;
    (is_named || !spans(list).any(|span| span.covers(host))).then_some(is_named)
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
    // The ranges inside brackets are Slurm's own.
    let may_have_one =
        (1..list.len()).any(|at| is_mark(list[at - 1], list[at])) && !list.contains(&b'[');
    let entries = may_have_one.then(|| list.split(|&byte| byte == b','));
    entries.into_iter().flatten().filter_map(|entry| {
        let mut marks = (1..entry.len()).filter(|&at| is_mark(entry[at - 1], entry[at]));
        marks.find_map(|at| Span::around(entry[..at].trim_ascii_start(), &entry[at..]))
    })
}

impl<'a> Span<'a> {
    fn around(first: &'a [u8], rest: &'a [u8]) -> Option<Self> {
        let marks: [&[u8]; 4] = [b"-", b" - ", b"..", b" to "];
        let (mark, end) = marks.iter().find_map(|&mark| Some((mark, rest.strip_prefix(mark)?)))?;
        let ((prefix, start), (again, last)) = (split_digits(first), split_digits(end));
        let is_range = number(start)? < number(last)? && !prefix.is_empty();
        (is_range && (again.is_empty() || again.eq_ignore_ascii_case(prefix))).then_some(Self {
            first,
            last,
            is_certain: mark != b"-" || !again.is_empty(),
        })
    }

    fn covers(&self, host: &[u8]) -> bool {
        let ((prefix, start), (own_prefix, own)) = (split_digits(self.first), split_digits(host));
        prefix.eq_ignore_ascii_case(own_prefix)
            && (number(start)..=number(self.last)).contains(&number(own))
    }
}

fn is_mark(before: u8, byte: u8) -> bool {
    matches!((before, byte), (b'0'..=b'9', b'-' | b'.' | b' '))
}

/// Splits a name before the digits at its end.
fn split_digits(name: &[u8]) -> (&[u8], &[u8]) {
    name.split_at(name.len() - name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count())
}
