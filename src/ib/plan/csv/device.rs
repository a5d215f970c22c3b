//! The `device` cell: `mlx5_0`, `mlx5_0:1`, `mlx5_0/1`, `mlx5_[0-7]`, or one of those after its host.
//!
//! A name that no device has makes its node CRITICAL. So a cell is refused if it is more likely to be a
//! vendor's label, such as `HCA-1`, or a placeholder. Only a node that has a device of that name accepts it.

use super::hosts;
use crate::ib::peer::PeerName;
use crate::limits;
use crate::scan::cursor::{number, split_last};
use crate::scan::host_list;

const PLACEHOLDERS: [&[u8]; 8] =
    [b"mlx5", b"na", b"none", b"tbd", b"empty", b"spare", b"unused", b"x"];
/// Vendors put a number after these.
const LABELS: [&[u8]; 6] = [b"adapter", b"card", b"hca", b"nic", b"port", b"slot"];
/// How drivers and udev begin the names of RDMA devices and of their interfaces.
const PREFIXES: [&str; 18] = [
    "mlx", "ib", "roce", "rdma", "en", "eth", "bond", "hfi", "opa", "qib", "mthca", "bnxt",
    "irdma", "iw", "efa", "ionic", "rxe", "siw",
];

pub struct Devices {
    pub names: Vec<PeerName>,
    pub port: Option<u64>,
}

impl Devices {
    pub fn one(name: PeerName) -> Self {
        Self { names: vec![name], port: None }
    }

    pub fn parse(cell: &[u8]) -> Option<Self> {
        let (_, word) = split_host(cell);
        let (list, port) = match word.iter().position(|byte| matches!(byte, b':' | b'/')) {
            Some(at) => {
                // ibdiagnet writes `mlx5_0/P1`.
                let ([b'P' | b'p', digits @ ..] | digits) = &word[at + 1..];
                (&word[..at], Some(number(digits)?))
            }
            None => (word, None),
        };
        if list.iter().any(|byte| matches!(byte, b' ' | b'\n' | b'.'))
            || hosts::spans(list).next().is_some()
        {
            return None;
        }
        let mut names = Vec::new();
        host_list::expand(list, &mut |text| {
            names.push(name(text)?);
            (names.len() <= limits::PORTS.max).then_some(())
        })?;
        Some(Self { names, port })
    }
}

fn name(text: &[u8]) -> Option<PeerName> {
    let mut name = PeerName::from_slice(text).ok()?;
    if is_capitalised(text) {
        name.make_ascii_lowercase();
    }
    let word = &name[..=name.iter().rposition(u8::is_ascii_alphabetic)?];
    let is_label = PLACEHOLDERS.contains(&&*name) || LABELS.contains(&word);
    (name.first()?.is_ascii_lowercase() && !is_label).then_some(name)
}

/// False for a name that a site has chosen.
pub fn is_drivers_name(name: &[u8]) -> bool {
    is_capitalised(name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
}

/// Whether the cell is an adapter's description, such as `n01 mlx5_0` or `n01 HCA-1`.
pub fn is_description(cell: &[u8]) -> bool {
    split_last(cell, " ").is_some_and(|(_, word)| {
        (is_drivers_name(word) && looks_like_a_name(word)) || word.starts_with(b"HCA-")
    })
}

/// Spreadsheets turn `mlx5_0` into `Mlx5_0`, and UFM turns it into `MLX5_0`.
fn is_capitalised(name: &[u8]) -> bool {
    matches!(name, [b'M', b'L' | b'l', b'X' | b'x', b'4' | b'5', ..])
}

/// Splits `n01 mlx5_0`, which is how an adapter describes itself to the fabric. The host may be empty.
pub fn split_host(cell: &[u8]) -> (&[u8], &[u8]) {
    match cell.iter().rposition(|&byte| byte == b' ') {
        Some(at) if looks_like_a_name(&cell[at + 1..]) => {
            (cell[..at].trim_ascii_end(), &cell[at + 1..])
        }
        _ => (&[], cell),
    }
}

/// Whether the cell ends like a device's name or a PCI address, as headings and titles do not.
pub fn looks_like_a_port(cell: &[u8]) -> bool {
    let word = cell.rsplit(|&byte| byte == b' ').next().unwrap_or_default();
    looks_like_a_name(word) || matches!(word, [.., b':', _, _, b'.', b'0'..=b'7'])
}

fn looks_like_a_name(word: &[u8]) -> bool {
    (word.first().is_some_and(u8::is_ascii_lowercase) || is_capitalised(word))
        && word.iter().any(u8::is_ascii_digit)
}
