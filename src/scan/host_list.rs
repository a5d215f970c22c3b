//! Slurm's host lists, such as `login1,r[1-4]n[001-016,020]`.

use std::ops::RangeInclusive;

use super::cursor::Cursor;
use crate::text::decimal;

/// Limits backtracking: each pair of brackets multiplies the ways to split a host name's digits.
const MAX_BRACKETS: usize = 4;

/// Whether `list` names `host`, ignoring case. A name in the list ends at its first dot, unless
/// `host` has a dot too. Returns `None` if the list has an invalid character, or a malformed entry
/// that might name `host`.
pub fn contains(list: &[u8], host: &[u8]) -> Option<bool> {
    entries(list)?
        .try_fold(false, |is_found, entry| Some(is_found | matches(entry, host, MAX_BRACKETS)?))
}

/// Calls `add` for each name in `list`. Returns `None` if the list is malformed or has no names, or as soon as
/// `add` does.
pub fn expand(list: &[u8], add: &mut dyn FnMut(&[u8]) -> Option<()>) -> Option<()> {
    let mut entries = entries(list)?.filter(|entry| !entry.is_empty()).peekable();
    entries.peek()?;
    entries.try_for_each(|entry| add_names(&mut Vec::new(), entry, MAX_BRACKETS, add))
}

/// Splits the list at the commas and spaces outside brackets.
fn entries(list: &[u8]) -> Option<impl Iterator<Item = &[u8]>> {
    let is_valid = |byte: &u8| {
        byte.is_ascii_alphanumeric()
            || matches!(byte, b'-' | b'_' | b'.' | b'[' | b']' | b',' | b' ' | b'\n')
    };
    let mut depth = 0_usize;
    list.iter().all(is_valid).then_some(list.split(move |&byte| {
        depth = (depth + usize::from(byte == b'[')).saturating_sub(usize::from(byte == b']'));
        depth == 0 && matches!(byte, b',' | b' ' | b'\n')
    }))
}

/// Adds each name that begins with `name`, and goes on as `pattern` says.
fn add_names(
    name: &mut Vec<u8>,
    pattern: &[u8],
    brackets_left: usize,
    add: &mut dyn FnMut(&[u8]) -> Option<()>,
) -> Option<()> {
    let mut cursor = Cursor::new(pattern);
    name.extend_from_slice(cursor.take_while(|byte| byte != b'[' && byte != b']'));
    if cursor.rest().is_empty() {
        return add(name);
    }
    let length = name.len();
    for text in cursor.expect("[")?.until("]")?.split(|&byte| byte == b',') {
        let (numbers, width) = range(text)?;
        for digits in numbers.map(decimal) {
            name.truncate(length);
            name.resize(length + width.saturating_sub(digits.len()), b'0');
            name.extend_from_slice(&digits);
            add_names(name, cursor.rest(), brackets_left.checked_sub(1)?, add)?;
        }
    }
    Some(())
}

fn matches(mut pattern: &[u8], mut host: &[u8], brackets_left: usize) -> Option<bool> {
    while let ([wanted, more @ ..], [byte, rest @ ..]) = (pattern, host)
        && wanted.eq_ignore_ascii_case(byte)
    {
        pattern = more;
        host = rest;
    }
    let mut cursor = Cursor::new(pattern);
    match pattern {
        [] | [b'.', ..] => return Some(host.is_empty()),
        [b']', ..] => return None,
        _ if !cursor.eat("[") => return Some(false),
        _ => {}
    }
    let (ranges, mut is_found) = (cursor.until("]")?, false);
    // Length 0 matches no range. It is tried so that a malformed range is always detected.
    for length in 0..=host.iter().take_while(|byte| byte.is_ascii_digit()).count() {
        let (digits, rest) = host.split_at(length);
        if is_in_ranges(ranges, digits)? {
            is_found |= matches(cursor.rest(), rest, brackets_left.checked_sub(1)?)?;
        }
    }
    Some(is_found)
}

fn is_in_ranges(ranges: &[u8], digits: &[u8]) -> Option<bool> {
    let number = Cursor::new(digits).decimal();
    let mut is_found = false;
    for text in ranges.split(|&byte| byte == b',') {
        let (numbers, width) = range(text)?;
        let has_width = digits.len() == width || (digits.len() > width && digits[0] != b'0');
        is_found |= has_width && number.is_some_and(|number| numbers.contains(&number));
    }
    Some(is_found)
}

/// Slurm pads each number of a range with zeros, to the width in which the first one is written.
fn range(text: &[u8]) -> Option<(RangeInclusive<u64>, usize)> {
    let mut cursor = Cursor::new(text);
    let first = cursor.decimal()?;
    let width = text.len() - cursor.rest().len();
    let last = if cursor.eat("-") { cursor.decimal()? } else { first };
    (first <= last && cursor.rest().is_empty()).then_some((first..=last, width))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(list: &[u8], max: usize) -> Option<Vec<Vec<u8>>> {
        let mut names = Vec::new();
        expand(list, &mut |name| (names.len() < max).then(|| names.push(name.to_vec())))?;
        Some(names)
    }

    #[test]
    fn a_list_names_just_its_hosts() {
        for (list, hosts, others) in [
            ("n[008-011,020]", "n008 n010 n020 N011", "n8 n0010 n012 n n008x"),
            ("n[9-11]", "n9 n10", "n09 n010 n1"),
            (
                "r[1-2]n[1-12]-ib, login.example.org",
                "r1n12-ib login",
                "r12n1-ib r1n1 login2 example",
            ),
            ("[1-12][01-02]", "101 1202", "11 1301"),
            ("10.0.0.[1-3]", "10.0.0.2", "10.0.0.4"),
        ] {
            let all = expanded(list.as_bytes(), 100).unwrap();
            assert!(all.iter().all(|name| contains(list.as_bytes(), name) == Some(true)), "{list}");
            for (names, expected) in [(hosts, true), (others, false)] {
                for name in names.split(' ') {
                    assert_eq!(
                        contains(list.as_bytes(), name.as_bytes()),
                        Some(expected),
                        "{list} {name}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_list_expands_up_to_a_limit() {
        let list = b"r[1,3]n[09-10], login";
        assert_eq!(expanded(list, 5).unwrap().join(&b' '), b"r1n09 r1n10 r3n09 r3n10 login");
        assert_eq!(expanded(list, 4), None);
        assert_eq!(expanded(b"n[0-18446744073709551615]", 4), None);
    }

    #[test]
    fn a_malformed_list_troubles_only_the_hosts_that_it_may_name() {
        for list in
            ["n[1", "n[]", "n[2-1]", "n[1-]", "n[a]", "n[1,,2]", "n1]", "n[1 - 2]", "n[[1]]"]
        {
            assert_eq!(contains(list.as_bytes(), b"n1"), None, "{list}");
            assert_eq!(expanded(list.as_bytes(), 100), None, "{list}");
            assert_eq!(contains(list.as_bytes(), b"gpu1"), Some(false), "{list}");
        }
    }
}
