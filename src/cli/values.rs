//! The types of flag values. argh parses them, and names the flag in the error if a value is invalid.

use std::time::Duration;

use crate::error::{self, error};
use crate::exposition::{Label, is_valid_name};
use crate::ib::sample::PcieRate;
use crate::scan::cursor::{Cursor, number};

/// Implements argh's parsing for a type, given a description of valid values and a
/// parser that returns `Option`.
macro_rules! flag_value {
    ($name:ty, $expected:literal, |$text:ident| $parse:expr) => {
        impl argh::FromArgValue for $name {
            fn from_arg_value($text: &str) -> std::result::Result<Self, String> {
                $parse.ok_or_else(|| concat!("expected ", $expected).to_owned())
            }
        }
    };
}
pub(super) use flag_value;

/// A path, a program or a name.
#[derive(Clone, Copy)]
pub struct Text(pub &'static str);
#[derive(Clone, Copy)]
pub struct Span(pub Duration);
#[derive(Clone, Copy)]
pub struct Whole(pub u64);
#[derive(Clone, Copy)]
pub struct Positive(pub u64);
/// A decimal number, times 1000.
#[derive(Clone, Copy)]
pub struct Thousandths(pub u64);
/// Megatransfers a second.
#[derive(Clone, Copy)]
pub struct PcieSpeed(pub u64);

#[derive(Clone, Copy, PartialEq)]
pub enum FormatName {
    Prometheus,
    Collectd,
    Influx,
    Table,
    Csv,
}

// An empty value is most often a variable that was not set.
flag_value!(Text, "a value that is not empty", |text| (!text.is_empty()).then(|| Self(keep(text))));
flag_value!(Span, "a duration above zero, such as 10, 0.5, 250ms, 15s, 1m or 1h", |text| duration(
    text.as_bytes()
)
.map(Self));
flag_value!(Whole, "a whole number", |text| number(text.as_bytes()).map(Self));
flag_value!(Positive, "a whole number above zero", |text| number(text.as_bytes())
    .filter(|&count| count > 0)
    .map(Self));
flag_value!(Thousandths, "a number, such as 200 or 2.5", |text| thousandths(text).map(Self));
flag_value!(
    Label,
    "NAME=VALUE, where NAME has letters, digits and _, and starts with no digit or __",
    |text| label(text)
);

flag_value!(PcieSpeed, "GT/s, such as 32, or gen1 to gen7", |text| pcie_speed(text).map(Self));

flag_value!(FormatName, "prometheus|collectd|influx|table|csv", |text| match text {
    "prometheus" => Some(Self::Prometheus),
    "collectd" => Some(Self::Collectd),
    "influx" => Some(Self::Influx),
    "table" => Some(Self::Table),
    "csv" => Some(Self::Csv),
    _ => None,
});

/// Leaks a copy of `text`. Arguments are needed until the process exits,
/// and any thread can then borrow them.
pub fn keep(text: &str) -> &'static str {
    Box::leak(text.into())
}

pub fn duration(text: &[u8]) -> Option<Duration> {
    let mut cursor = Cursor::new(text);
    let billionths = cursor.fixed(9)?;
    let nanoseconds = match cursor.rest() {
        b"" | b"s" => billionths,
        b"ms" => billionths / 1000,
        b"m" => billionths.checked_mul(60)?,
        b"h" => billionths.checked_mul(3600)?,
        _ => return None,
    };
    (nanoseconds > 0).then_some(Duration::from_nanos(nanoseconds))
}

fn pcie_speed(text: &str) -> Option<u64> {
    match text.as_bytes() {
        [name @ .., generation @ b'1'..=b'7'] if name.eq_ignore_ascii_case(b"gen") => {
            PcieRate::of_generation((generation - b'0').into())
        }
        _ => thousandths(text),
    }
}

fn thousandths(text: &str) -> Option<u64> {
    Cursor::whole(text.as_bytes(), |cursor| cursor.fixed(3))
}

fn label(text: &str) -> Option<Label> {
    let (name, value) = text.split_once('=').filter(|(name, _)| is_valid_name(name))?;
    Some(Label { name: keep(name), value: keep(value) })
}

/// Returns a usage error if `is_wrong`, for a flag that conflicts with another flag or needs one.
pub fn refuse(is_wrong: bool, flag: &str, fault: &str) -> error::Result<()> {
    if is_wrong { Err(error!("{} {}", flag, fault)) } else { Ok(()) }
}
