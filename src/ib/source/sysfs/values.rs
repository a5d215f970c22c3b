//! Parsers for sysfs files. Each takes trimmed text, and returns `None` if it is garbled.

use crate::ib::link::{LinkLayer, Rate, ShortText};
use crate::ib::read_time::ReadTime;
use crate::scan::cursor::{Cursor, number, split_last};

/// Old kernels put this text in an unsupported counter's file. New kernels omit the file.
pub const NO_COUNTER: &[u8] = b"N/A (no PMA)";

/// Reads `4: ACTIVE`.
pub fn state(text: &[u8]) -> Option<u8> {
    number(Cursor::new(text).until(":")?)?.try_into().ok()
}

/// Reads `0x58`.
pub fn lid(text: &[u8]) -> Option<u32> {
    Cursor::whole(text, Cursor::integer)?.try_into().ok()
}

pub fn link_layer(text: &[u8]) -> Option<LinkLayer> {
    [LinkLayer::InfiniBand, LinkLayer::Ethernet, LinkLayer::Unknown]
        .into_iter()
        .find(|layer| layer.name().as_bytes() == text)
}

/// Reads `2.5 Gb/sec (1X SDR)`, or on old kernels `10 Gb/sec (4X)`.
pub fn rate(text: &[u8], time: ReadTime) -> Option<Rate> {
    Cursor::whole(text, |cursor| {
        let mut rate = Rate {
            megabits: cursor.fixed(3)?,
            lanes: None,
            width: ShortText::new(),
            speed: ShortText::new(),
            time,
        };
        if cursor.expect(" Gb/sec")?.eat(" (") {
            let name = |byte: u8| byte.is_ascii_alphanumeric();
            let width = cursor.take_while(name);
            rate.lanes = Some(number(width.strip_suffix(b"X")?)?.try_into().ok()?);
            rate.width = ShortText::from_slice(width).ok()?;
            rate.speed = ShortText::from_slice(cursor.skip_spaces().take_while(name)).ok()?;
            cursor.expect(")")?;
        }
        Some(rate)
    })
}

/// Returns `Some(None)` if the function has no PCIe link of its own, or if the link is down. A function
/// that no longer answers reads as all ones, which sysfs shows as 63 lanes. That counts as garbled.
pub fn pcie_lanes(text: &[u8]) -> Option<Option<u64>> {
    let lanes = number(text).filter(|&lanes| lanes != 63)?;
    Some(Some(lanes).filter(|lanes| !matches!(lanes, 0 | 255)))
}

/// Reads an interface's `speed`. Returns `Some(None)` if the driver does not know it, which old kernels show
/// as all ones in 16 or 32 bits.
pub fn net_megabits(text: &[u8]) -> Option<Option<u64>> {
    if matches!(text, b"" | b"-1") {
        return Some(None);
    }
    number(text).map(|speed| Some(speed).filter(|speed| !matches!(speed, 0 | 0xffff | 0xffff_ffff)))
}

/// Reads the number of `802.3ad 4`.
pub fn bond_mode(text: &[u8]) -> Option<u64> {
    number(split_last(text, " ")?.1)
}

/// Reads a `mii_status`. A member that is going down or coming back carries nothing.
pub fn is_link_up(text: &[u8]) -> Option<bool> {
    match text {
        b"up" => Some(true),
        b"down" | b"going down" | b"going back" => Some(false),
        _ => None,
    }
}

/// Reads `16.0 GT/s PCIe`, `8 GT/s`, `Unknown` or `Unknown speed`.
pub fn pcie_megatransfers(text: &[u8]) -> Option<Option<u64>> {
    let mut cursor = Cursor::new(text);
    if cursor.eat("Unknown") {
        return Some(None);
    }
    let speed = cursor.fixed(3)?;
    cursor.expect(" GT/s").map(|_| Some(speed))
}

/// Whether the name has the form of `0000:3b:00.0`.
pub fn is_pci_address(name: &[u8]) -> bool {
    let address = Cursor::whole(name, |cursor| {
        [":", ":", "."].iter().try_for_each(|mark| {
            cursor.hexadecimal()?;
            cursor.expect(mark).map(drop)
        })?;
        cursor.decimal()
    });
    address.is_some()
}

/// Reads the port's GUID from `fe80:0000:0000:0000:0c42:a103:0017:c078`. An unused entry gives zero.
pub fn guid(text: &[u8]) -> Option<u64> {
    let mut groups = text.split(|&byte| byte == b':');
    let guid = groups.by_ref().take(8).try_fold((0, 0_u64), |(count, guid), group| {
        let group = Cursor::whole(group, Cursor::hexadecimal).filter(|&group| group <= 0xffff)?;
        Some((count + 1, guid << 16 | group))
    });
    guid.filter(|&(count, _)| count == 8 && groups.next().is_none()).map(|(_, guid)| guid)
}
