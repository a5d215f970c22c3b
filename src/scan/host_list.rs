//! Slurm's host lists, such as `login1,r[1-4]n[001-016,020]`. A list is matched and never expanded.

use super::cursor::Cursor;

/// Limits backtracking: each pair of brackets multiplies the ways to split a host name's digits.
const MAX_BRACKETS: usize = 4;

/// Whether `list` names `host`, ignoring case. A name in the list ends at its first dot, unless
/// `host` has a dot too. Returns `None` if the list has an invalid character, or a malformed entry
/// that might name `host`.
pub fn contains(list: &[u8], host: &[u8]) -> Option<bool> {
    let mut depth = 0_usize;
    let mut start = 0;
    let mut is_found = false;
    for (index, &byte) in list.iter().enumerate() {
        match byte {
            b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'_' | b'.' => {}
            b'[' => depth += 1,
            b']' => depth = depth.saturating_sub(1),
            b',' | b' ' | b'\n' if depth > 0 => {}
            b',' | b' ' | b'\n' => {
                is_found |= matches(&list[start..index], host, MAX_BRACKETS)?;
                start = index + 1;
            }
            _ => return None,
        }
    }
    Some(is_found | matches(&list[start..], host, MAX_BRACKETS)?)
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

/// Slurm pads each number of a range with zeros, to the width in which the first one is written.
fn is_in_ranges(ranges: &[u8], digits: &[u8]) -> Option<bool> {
    let number = Cursor::new(digits).decimal();
    let mut is_found = false;
    for range in ranges.split(|&byte| byte == b',') {
        let mut cursor = Cursor::new(range);
        let first = cursor.decimal()?;
        let width = range.len() - cursor.rest().len();
        let last = if cursor.eat("-") { cursor.decimal()? } else { first };
        if last < first || !cursor.rest().is_empty() {
            return None;
        }
        let has_width = digits.len() == width || (digits.len() > width && digits[0] != b'0');
        is_found |= has_width && number.is_some_and(|number| (first..=last).contains(&number));
    }
    Some(is_found)
}

#[cfg(test)]
mod tests {
    use super::*;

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
    fn a_malformed_list_troubles_only_the_hosts_that_it_may_name() {
        for list in
            ["n[1", "n[]", "n[2-1]", "n[1-]", "n[a]", "n[1,,2]", "n1]", "n[1 - 2]", "n[[1]]"]
        {
            assert_eq!(contains(list.as_bytes(), b"n1"), None, "{list}");
            assert_eq!(contains(list.as_bytes(), b"gpu1"), Some(false), "{list}");
        }
    }
}
