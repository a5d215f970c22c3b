//! The numbers in a plan's cells, as people and spreadsheets write them. The text is in lower case.

use crate::ib::peer::PeerName;
use crate::ib::sample::PcieRate;
use crate::ib::source::sysfs::values::is_pci_address;
use crate::scan::cursor::{Cursor, split};
use crate::text::hexadecimal;

/// The accepted states besides ACTIVE. Other words are errors, so that a typo cannot disable a row.
const OTHER_STATES: [&str; 10] = [
    "down",
    "init",
    "armed",
    "active_defer",
    "nop",
    "unknown",
    "polling",
    "disabled",
    "unused",
    "spare",
];
const UNITS_OF_RATE: [&str; 8] = ["", "g", "gb", "gb/s", "gbps", "gb/sec", "gbit/s", "gbe"];
/// What the kernel shows for four lanes of each generation, in Gb/s.
const GENERATIONS: [(&str, u64); 9] = [
    ("sdr", 10),
    ("ddr", 20),
    ("qdr", 40),
    ("fdr10", 40),
    ("fdr", 56),
    ("edr", 100),
    ("hdr", 200),
    ("ndr", 400),
    ("xdr", 800),
];
/// A higher rate was meant in Mb/s, and would make every port slow.
const MAX_MEGABITS: u64 = 9_999_000;

pub fn is_active(text: &[u8]) -> Option<bool> {
    let is_known = text == b"active" || OTHER_STATES.contains(&str::from_utf8(text).ok()?);
    is_known.then_some(text == b"active")
}

/// Accepts `400`, `2.5`, `400,00` or `4.00e+02`. Three decimals are refused, because `1,000` could mean a
/// thousand.
fn thousandths(cursor: &mut Cursor) -> Option<u64> {
    let mut thousandths = cursor.decimal()?.checked_mul(1000)?;
    if cursor.eat(".") || cursor.eat(",") {
        let digits = cursor.take_while(|byte| byte.is_ascii_digit());
        let scale = [None, Some(100), Some(10)].get(digits.len()).copied()??;
        thousandths = thousandths.checked_add(Cursor::new(digits).decimal()? * scale)?;
    }
    let exponent = if cursor.eat("e+") { cursor.decimal()?.try_into().ok()? } else { 0 };
    thousandths.checked_mul(10_u64.checked_pow(exponent)?)
}

fn whole(text: &[u8]) -> Option<u64> {
    let thousandths = Cursor::whole(text, thousandths)?;
    thousandths.is_multiple_of(1000).then_some(thousandths / 1000)
}

/// Accepts `7` or `port 7`.
pub fn port_number(text: &[u8]) -> Option<u64> {
    whole(text.strip_prefix(b"port").unwrap_or(text).trim_ascii_start())
}

/// Accepts `400`, `400 gb/s`, `ndr`, `4x ndr` or `ndr200`.
pub fn megabits(text: &[u8]) -> Option<u64> {
    // sysfs and ibstatus write `400 Gb/sec (4X NDR)`.
    let text = split(text, "/sec (").map_or(text, |(rate, _)| rate);
    let of_four_lanes = text.strip_prefix(b"4x").map(<[u8]>::trim_ascii_start);
    let mut cursor = Cursor::new(of_four_lanes.unwrap_or(text));
    let full = GENERATIONS.iter().find(|(name, _)| cursor.eat(name)).map(|(_, rate)| rate * 1000);
    if cursor.rest().is_empty() || of_four_lanes.is_some() {
        return full.filter(|_| cursor.rest().is_empty());
    } else if full.is_some() {
        cursor.take_while(|byte| matches!(byte, b' ' | b'-'));
    }
    let megabits = thousandths(&mut cursor).filter(|&rate| rate <= MAX_MEGABITS)?;
    let unit = str::from_utf8(cursor.skip_spaces().rest()).ok()?;
    let is_of_lanes = full.is_none_or(|full| [full, full / 2, full / 4].contains(&megabits));
    (is_of_lanes && UNITS_OF_RATE.contains(&unit)).then_some(megabits)
}

/// Accepts `16`, `x16` or `16x`.
pub fn pcie_lanes(text: &[u8]) -> Option<u64> {
    let ([b'x', digits @ ..] | [digits @ .., b'x'] | digits) = text;
    whole(digits).filter(|&lanes| lanes <= 32)
}

/// Accepts `32`, `32 gt/s` or `gen5`.
pub fn pcie_megatransfers(text: &[u8]) -> Option<u64> {
    let mut cursor = Cursor::new(text);
    if cursor.eat("gen") {
        return PcieRate::of_generation(whole(cursor.skip_spaces().rest())?);
    }
    let megatransfers = thousandths(&mut cursor)?;
    // A 4 is meant as a generation, and would check nothing.
    let is_speed = (1..=7).any(|it| PcieRate::of_generation(it) == Some(megatransfers));
    let unit = cursor.skip_spaces().rest();
    (is_speed && matches!(unit, b"" | b"gt/s" | b"gt/s pcie")).then_some(megatransfers)
}

/// Without `0x`, a GUID must have all 16 digits, because a spreadsheet may have changed it as a number.
pub fn guid(text: &[u8]) -> Option<u64> {
    let mut digits = text.to_vec();
    digits.retain(|&byte| byte != b':');
    let digits = digits.strip_prefix(b"0x").or(Some(&digits[..]).filter(|all| all.len() == 16))?;
    Cursor::whole(digits, Cursor::hexadecimal).filter(|&guid| guid != 0)
}

/// Spells the address as sysfs does. lspci leaves out a domain of zero, and nvidia-smi gives it eight digits.
pub fn pci_address(text: &[u8]) -> Option<PeerName> {
    let mut cursor = Cursor::new(text);
    let has_domain = is_pci_address(text);
    let domain =
        if has_domain { Cursor::whole(cursor.until(":")?, Cursor::hexadecimal)? } else { 0 };
    let mut address = PeerName::from_slice(&hexadecimal(domain, 4)[2..]).ok()?;
    address.push(b':').ok()?;
    address.extend_from_slice(cursor.rest()).ok()?;
    (cursor.rest().len() == "3b:00.0".len() && is_pci_address(&address)).then_some(address)
}
