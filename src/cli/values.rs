//! The kinds of value that flags take. Each function names the flag when it refuses one.

use std::time::Duration;

use regex_lite::Regex;

use crate::error::{Result, error};
use crate::scan::cursor::{self, Cursor};

type Given<'a> = &'a Option<String>;

#[inline(never)]
fn parse<T>(
    flag: &str,
    given: Given,
    expected: &str,
    scan: fn(&[u8]) -> Option<T>,
) -> Result<Option<T>> {
    let Some(text) = given else { return Ok(None) };
    scan(text.as_bytes())
        .map(Some)
        .ok_or_else(|| error!("{} {}: expected {}", flag, **text, expected))
}

pub fn duration(flag: &str, given: Given) -> Result<Option<Duration>> {
    parse(flag, given, "a duration above zero, such as 10, 0.5, 250ms, 15s or 1m", nanoseconds)
}

pub fn nanoseconds(text: &[u8]) -> Option<Duration> {
    let mut cursor = Cursor::new(text);
    let billionths = cursor.fixed(9)?;
    let span = match cursor.rest() {
        b"" | b"s" => billionths,
        b"ms" => billionths / 1000,
        b"m" => billionths.checked_mul(60)?,
        _ => return None,
    };
    (span > 0).then_some(Duration::from_nanos(span))
}

pub fn whole(flag: &str, given: Given) -> Result<Option<u64>> {
    parse(flag, given, "a whole number", cursor::number)
}

pub fn positive(flag: &str, given: Given) -> Result<Option<u64>> {
    parse(flag, given, "a whole number above zero", |text| cursor::number(text).filter(|&n| n > 0))
}

pub fn thousandths(flag: &str, given: Given) -> Result<Option<u64>> {
    parse(flag, given, "a number, such as 200 or 2.5", |text| Cursor::whole(text, |c| c.fixed(3)))
}

/// The N of `v0.0.N`.
pub fn api_version(flag: &str, given: Given) -> Result<Option<u64>> {
    parse(flag, given, "v0.0.37 or later", |text| {
        cursor::number(text.strip_prefix(b"v0.0.")?).filter(|&version| version >= 37)
    })
}

/// The place of the value among `choices`, which are separated by `|`.
pub fn choice(flag: &str, given: Given, choices: &str) -> Result<Option<usize>> {
    let Some(text) = given else { return Ok(None) };
    let place = choices.as_bytes().split(|&byte| byte == b'|').position(|c| c == text.as_bytes());
    place.map(Some).ok_or_else(|| error!("{} {}: expected {}", flag, **text, choices))
}

pub fn pattern(flag: &str, text: &str) -> Result<Regex> {
    Regex::new(text).map_err(|cause| error!("{} {}: {}", flag, text, *cause.to_string()))
}

pub fn whole_name_patterns(flag: &str, texts: &[String]) -> Result<Vec<Regex>> {
    let mut patterns = Vec::new();
    for text in texts {
        // First alone, since `a)|(b` would be valid inside the brackets.
        pattern(flag, text)?;
        patterns.push(pattern(flag, &["^(?:", text, ")$"].concat())?);
    }
    Ok(patterns)
}

/// A path, a program or a name. An empty one is most often an unset variable.
pub fn text(flag: &str, given: Option<String>) -> Result<Option<String>> {
    refuse(given.as_deref() == Some(""), flag, "has an empty value")?;
    Ok(given)
}

#[inline(never)]
pub fn refuse(is_wrong: bool, flag: &str, fault: &str) -> Result<()> {
    if is_wrong { Err(error!("{} {}", flag, fault)) } else { Ok(()) }
}

pub fn split_at_equals(text: &str) -> Option<(&str, &str)> {
    let (before, after) = text.split_at_checked(text.bytes().position(|byte| byte == b'=')?)?;
    Some((before, after.get(1..)?))
}
