//! The `device` cell: `mlx5_0`, `mlx5_0:1`, `mlx5_0/1`, `mlx5_[0-7]`, or one of those after its host.
//!
//! A name that no device has makes its node CRITICAL. So a cell is refused if it is more likely to be a
//! vendor's label, such as `HCA-1`, or a placeholder.

use super::hosts;
use crate::ib::peer::PeerName;
use crate::limits;
use crate::scan::cursor::number;
use crate::scan::host_list;

const PLACEHOLDERS: [&[u8]; 10] =
    [b"mlx5", b"port1", b"port2", b"na", b"none", b"tbd", b"empty", b"spare", b"unused", b"x"];

pub struct Devices {
    pub names: Vec<PeerName>,
    pub port: Option<u64>,
}

impl Devices {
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
    (name.first()?.is_ascii_lowercase() && !PLACEHOLDERS.contains(&&*name)).then_some(name)
}

/// Spreadsheets turn `mlx5_0` into `Mlx5_0`, and UFM turns it into `MLX5_0`.
fn is_capitalised(name: &[u8]) -> bool {
    matches!(name, [b'M', b'L' | b'l', b'X' | b'x', ..])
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
