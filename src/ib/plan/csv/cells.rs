//! Turns the cells of one row into a planned port.

use super::PlannedPort;
use crate::error::{Result, error};
use crate::ib::link::LinkLayer;
use crate::ib::peer::PeerName;
use crate::ib::source::sysfs::values::is_pci_address;
use crate::scan::cursor::Cursor;
use crate::text::{Lossy, hexadecimal};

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

/// `cell` gives a column's text by its name. Returns `None` for a row that expects nothing.
pub fn planned_port<'a>(
    cell: &dyn Fn(&str) -> &'a [u8],
    expected_layer: Option<LinkLayer>,
) -> Result<Option<PlannedPort>> {
    let bad = |column: &str, expected: &str| {
        error!("{} is '{}', and must be {}", column, Lossy(cell(column)), expected)
    };
    let parsed = |column: &str, expected: &str, parse: fn(&[u8]) -> Option<u64>| match cell(column)
    {
        [] => Ok(None),
        text => parse(&text.to_ascii_lowercase()).map(Some).ok_or_else(|| bad(column, expected)),
    };
    let text = |column: &str| {
        let text = PeerName::from_slice(cell(column))
            .ok()
            .filter(|text| text.iter().all(|&byte| byte >= b' '));
        text.ok_or_else(|| bad(column, "one line of at most 64 bytes"))
    };

    let layer = match cell("link_layer") {
        [] => None,
        name => Some(
            LinkLayer::named(name)
                .ok_or_else(|| bad("link_layer", "InfiniBand, Ethernet or Unknown"))?,
        ),
    };
    if parsed("state", "ACTIVE, or a state such as DOWN", is_active)? == Some(0)
        || layer.zip(expected_layer).is_some_and(|(planned, expected)| planned != expected)
    {
        return Ok(None);
    }
    let mut port = PlannedPort {
        layer,
        device: text("device")?,
        firmware: text("firmware")?,
        ..PlannedPort::default()
    };
    port.number = parsed("port", "a number", port_number)?.unwrap_or(1) as u32;
    port.megabits = parsed("rate", "Gb/s, such as 400 or 2.5", megabits)?.unwrap_or(0);
    port.far_end.name = text("switch")?;
    port.far_end.port =
        parsed("switch_port", "the port's number from 1 to 254", switch_port)?.unwrap_or(0);
    port.far_end.guid =
        parsed("switch_guid", "16 hexadecimal digits; format it as text", guid)?.unwrap_or(0);
    if !cell("pci_address").is_empty() {
        port.pci_address = pci_address(cell("pci_address"))
            .ok_or_else(|| bad("pci_address", "like 0000:3b:00.0; format it as text"))?;
    }
    // Require ASCII, because two other names could give the same label and so a duplicate series.
    if is_pci_address(&port.device) || !port.device.is_ascii() {
        return Err(bad("device", "a name such as mlx5_0"));
    } else if port.device.is_empty() && port.pci_address.is_empty() {
        return Err(error!("it has neither a device nor a pci_address"));
    }
    Ok(Some(port))
}

fn is_active(text: &[u8]) -> Option<u64> {
    let is_known = text == b"active" || OTHER_STATES.contains(&str::from_utf8(text).ok()?);
    is_known.then_some((text == b"active").into())
}

/// Accepts `400`, `2.5` or `400,00`. Three decimals are refused, because `1,000` could mean a thousand.
fn thousandths(cursor: &mut Cursor) -> Option<u64> {
    let mut thousandths = cursor.decimal()?.checked_mul(1000)?;
    if cursor.eat(".") || cursor.eat(",") {
        let digits = cursor.take_while(|byte| byte.is_ascii_digit());
        let scale = [None, Some(100), Some(10)].get(digits.len()).copied()??;
        thousandths = thousandths.checked_add(Cursor::new(digits).decimal()? * scale)?;
    }
    Some(thousandths)
}

fn port_number(text: &[u8]) -> Option<u64> {
    let thousandths = Cursor::whole(text, thousandths)?;
    Some(thousandths / 1000).filter(|&number| thousandths % 1000 == 0 && number <= u32::MAX.into())
}

fn switch_port(text: &[u8]) -> Option<u64> {
    port_number(text).filter(|number| (1..=254).contains(number))
}

fn megabits(text: &[u8]) -> Option<u64> {
    let mut cursor = Cursor::new(text);
    let megabits = thousandths(&mut cursor)?;
    let unit = cursor.skip_spaces().rest();
    UNITS_OF_RATE.contains(&str::from_utf8(unit).ok()?).then_some(megabits)
}

/// Without `0x`, a GUID must have all 16 digits, because a spreadsheet may have changed it as a number.
fn guid(text: &[u8]) -> Option<u64> {
    let digits: Vec<u8> = text.iter().copied().filter(|&byte| byte != b':').collect();
    let digits = digits.strip_prefix(b"0x").or(Some(&digits[..]).filter(|all| all.len() == 16))?;
    Cursor::whole(digits, Cursor::hexadecimal).filter(|&guid| guid != 0)
}

/// Spells the address as sysfs does. lspci leaves out a domain of zero, and nvidia-smi gives it eight digits.
fn pci_address(text: &[u8]) -> Option<PeerName> {
    let mut cursor = Cursor::new(text);
    let has_domain = is_pci_address(text);
    let domain =
        if has_domain { Cursor::whole(cursor.until(":")?, Cursor::hexadecimal)? } else { 0 };
    let mut address = PeerName::from_slice(&hexadecimal(domain, 4)[2..]).ok()?;
    address.push(b':').ok()?;
    address.extend_from_slice(&cursor.rest().to_ascii_lowercase()).ok()?;
    (cursor.rest().len() == "3b:00.0".len() && is_pci_address(&address)).then_some(address)
}
