//! The file of `--save` and `--since`: the error counters of one reading.
//!
//! ```text
//! hpc-textfile baseline 1
//! boot 5b1f6a0e-7c52-4d0b-9f3e-2a6c8d4e1b77
//! mlx5_0 1 sysfs narrow symbol_error 12
//! mlx5_0 1 peer:0x0002c90000000100:12 narrow symbol_error 900
//! end 0x3f6c0e5d9a1b2c47
//! ```
//!
//! Each counter's line has its device, port, origin, width, name and value. All but the value is its
//! key, so readings of different origins or widths never meet. The last line has the FNV-1a hash of
//! the counters' lines, each with its newline. Every later release must read this format.

use crate::error::{Cause, Error, Result, error};
use crate::ib::error_counters::{End, ErrorCounter};
use crate::ib::sample::{Device, Port, Sample};
use crate::limits;
use crate::scan::cursor::{Cursor, number, split_last};
use crate::scan::lines::Lines;
use crate::scan::window::Window;
use crate::text::{Fixed, Fnv, Lossy, Out, hexadecimal, message};

const MAGIC: &str = "hpc-textfile baseline ";
const VERSION: u64 = 1;

#[derive(Clone, Default)]
pub struct Baseline {
    pub boot_id: Vec<u8>,
    /// The counters' lines, sorted.
    lines: Vec<Vec<u8>>,
}

/// The start of a counter's line, up to its value.
pub fn key(device: &Device, port: &Port, counter: &ErrorCounter) -> Vec<u8> {
    let width = if counter.is_narrow { "narrow" } else { "wide" };
    let (device, port, name) = (Lossy(&device.name), Lossy(&port.label), Lossy(counter.name));
    message!("{} {} {} {} {} ", device, port, Lossy(counter.origin), width, name)
        .trim_ascii_start()
        .into()
}

pub fn line(mut key: Vec<u8>, value: u64) -> Vec<u8> {
    key.extend_from_slice(Fixed::whole(value).format(&mut [0; 41]));
    key
}

impl Baseline {
    pub fn new(boot_id: Vec<u8>, mut lines: Vec<Vec<u8>>) -> Self {
        lines.sort_unstable();
        Self { boot_id, lines }
    }

    pub fn of(sample: &Sample, boot_id: Vec<u8>) -> Self {
        let mut lines = Vec::new();
        for (device, port) in sample.ports() {
            for end in End::BOTH {
                end.for_each(port, &mut |counter| {
                    lines.extend(
                        counter.value.map(|value| line(key(device, port, &counter), value)),
                    );
                });
            }
        }
        Self::new(boot_id, lines)
    }

    pub fn get(&self, key: &[u8]) -> Option<u64> {
        // The key of `Nak Error` also begins the line of `Nak Error Implied`. The right line goes on
        // with a digit and the other with a letter, so the right one sorts first.
        let line = self.lines.get(self.lines.partition_point(|line| **line < *key))?;
        number(line.strip_prefix(key)?)
    }

    /// Keeps those lines of `older` whose counters are not here.
    pub fn fill_gaps_from(self, older: &Self) -> Self {
        let is_gap = |line: &&Vec<u8>| {
            split_last(line, " ").is_some_and(|(key, _)| self.get(&line[..=key.len()]).is_none())
        };
        let mut lines: Vec<Vec<u8>> = older.lines.iter().filter(is_gap).cloned().collect();
        lines.extend(self.lines);
        Self::new(self.boot_id, lines)
    }

    pub fn write(&self, out: &mut Out) {
        let mut write_line = |start: &str, rest: &[u8]| {
            [start.as_bytes(), rest, b"\n"].iter().for_each(|part| out.bytes(part))
        };
        write_line(MAGIC, Fixed::whole(VERSION).format(&mut [0; 41]));
        write_line("boot ", &self.boot_id);
        self.lines.iter().for_each(|line| write_line("", line));
        write_line("end ", &hexadecimal(checksum(&self.lines), 16));
    }

    pub fn scan(window: &mut Window) -> Result<Self> {
        window.begin_text()?;
        let (mut input, mut size) = (Lines::new(window), 0);
        let mut next = || -> Result<Option<Vec<u8>>> {
            while let Some(line) = input.next()? {
                size += line.text.len() + 1;
                line.require_whole().and(limits::BASELINE.allow(size))?;
                if let text @ [_, ..] = line.text.trim_ascii() {
                    return Ok(Some(text.to_vec()));
                }
            }
            Ok(None)
        };
        match next()?.as_deref().and_then(|first| number(first.strip_prefix(MAGIC.as_bytes())?)) {
            Some(VERSION) => {}
            Some(later @ VERSION..) => {
                let error = error!(
                    "its format is version {}, of a later release; upgrade, or remove it",
                    later
                );
                return Err(error.with_cause(Cause::LaterVersion));
            }
            _ => return Err(error!("empty, or not written by check --save")),
        }
        let boot_id = next()?.and_then(|line| Some(line.strip_prefix(b"boot ")?.to_vec()));
        let boot_id = boot_id.filter(|id| is_boot_id(id)).ok_or_else(damaged)?;
        let mut lines = Vec::new();
        while let Some(line) = next()? {
            lines.push(line);
        }
        let stated = lines
            .pop()
            .and_then(|last| Cursor::whole(&last, |cursor| cursor.expect("end ")?.integer()));
        if stated == Some(checksum(&lines)) {
            Ok(Self::new(boot_id, lines))
        } else {
            Err(damaged())
        }
    }
}

pub fn is_boot_id(text: &[u8]) -> bool {
    text.len() == 36 && text.iter().all(|&byte| byte == b'-' || byte.is_ascii_hexdigit())
}

fn checksum(lines: &[Vec<u8>]) -> u64 {
    lines.iter().fold(Fnv::START, |hash, line| hash.add(line).add(b"\n")).0
}

fn damaged() -> Error {
    error!("damaged or cut off; save it again")
}
