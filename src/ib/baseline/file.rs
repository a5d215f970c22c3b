//! The file of `--save` and `--since`. Every later release must read each version of it.
//!
//! ```text
//! hpc-textfile baseline 3
//! boot 5b1f6a0e-7c52-4d0b-9f3e-2a6c8d4e1b77
//! port 0x0c42a1030017c078 mlx5_0 1
//! peer 0x0002c90000000100 12 leaf07
//! sysfs narrow symbol_error 12
//! peer:0x0002c90000000100:12 narrow symbol_error 900
//! active =mlx5_0 1 =0000:18:00.0 883327160420712568 physical InfiniBand 7 active 400000 0 no 900000000 0 0
//! end 0x3f6c0e5d9a1b2c47
//! ```
//!
//! A `port` line has the GUID, or zero if that is unknown, and the name. The lines below it belong to that
//! port: the far end, and each counter's origin, size (`wide` is 64-bit), name and value. An `active` line has
//! the words of a `port` line of the history. The last line has the FNV-1a hash of all lines before it, each
//! with its newline.
//!
//! Version 2 has no `active` lines. Version 1 has no `port` or `peer` lines either. There each counter's line
//! starts with the port's name, and the hash covers only those lines.

use super::{Baseline, PortId, Record};
use crate::error::{Cause, Error, Result, error};
use crate::ib::counters::Width;
use crate::ib::error_counters::Origin;
use crate::ib::history;
use crate::ib::peer::FarEnd;
use crate::ib::tally::Value;
use crate::limits;
use crate::scan::cursor::{Cursor, number, split_last};
use crate::scan::lines::Lines;
use crate::scan::window::Window;
use crate::scan::words::{Reader, Writer};
use crate::text::{Fnv, Lossy, Message, Out, hexadecimal, message, put};

const MAGIC: &str = "hpc-textfile baseline ";
const VERSION: u64 = 3;

impl Baseline {
    pub fn write(&self, out: &mut Out) {
        let mut hash = Fnv::START;
        let mut write = |line: Message| {
            // `scan` trims each line, so the hash must cover the trimmed line.
            let line = line.trim_ascii();
            hash = hash.add(line.as_bytes()).add(b"\n");
            put!(out, "{}\n", line);
        };
        write(message!("{}{}", MAGIC, VERSION));
        write(message!("boot {}", Lossy(&self.boot_id)));
        for Record { id, far_end, tally } in &self.records {
            let guid = hexadecimal(id.guid.unwrap_or(0), 16);
            write(message!("port {} {} {}", Lossy(&guid), Lossy(&id.device), id.number));
            if let Some(FarEnd { guid, port, name, .. }) = far_end {
                let guid = hexadecimal(*guid, 16);
                write(message!("peer {} {} {}", Lossy(&guid), *port, Lossy(name)));
            }
            for counter in &tally.counters {
                for Value { origin, width, value } in &counter.values {
                    let width = if *width == Width::Narrow { "narrow" } else { "wide" };
                    write(message!(
                        "{} {} {} {}",
                        Lossy(&origin.to_word()),
                        width,
                        Lossy(&counter.name),
                        *value
                    ));
                }
            }
        }
        for port in &self.active_ports {
            let mut words = Vec::new();
            port.write(&mut Writer::of_line(&mut words));
            write(message!("active{}", Lossy(&words)));
        }
        put!(out, "end {}\n", Lossy(&hexadecimal(hash.0, 16)));
    }

    pub fn scan(window: &mut Window) -> Result<Self> {
        let (mut input, mut size) = (Lines::new(window), 0);
        let (mut baseline, mut version, mut hash) = (Self::default(), None, Fnv::START);
        let mut has_ended = false;
        while let Some(line) = input.next()? {
            size += line.text.len() + 1;
            line.require_whole().and(limits::BASELINE.allow(size))?;
            let text @ [_, ..] = line.text.trim_ascii() else { continue };
            let stated = Cursor::whole(text, |cursor| cursor.expect("end ")?.integer());
            let hash_so_far = hash;
            hash = hash.add(text).add(b"\n");
            match version {
                None => version = Some(version_of(text)?),
                _ if has_ended => return Err(damaged()),
                Some(version) if baseline.boot_id.is_empty() => {
                    let id = text.strip_prefix(b"boot ").filter(|id| is_boot_id(id));
                    baseline.boot_id = id.ok_or_else(damaged)?.to_vec();
                    hash = if version == 1 { Fnv::START } else { hash };
                }
                _ if stated == Some(hash_so_far.0) => has_ended = true,
                Some(version) => baseline.add_line(text, version).ok_or_else(damaged)?,
            }
        }
        match version {
            None => Err(not_a_baseline()),
            Some(_) if has_ended => Ok(baseline),
            Some(_) => Err(damaged()),
        }
    }

    fn add_line(&mut self, text: &[u8], version: u64) -> Option<()> {
        let mut cursor = Cursor::new(text);
        if version > 1 && cursor.eat("port ") {
            let guid = Some(cursor.integer()?).filter(|&guid| guid != 0);
            let id = PortId { guid, ..port_id(cursor.skip_spaces().rest())? };
            self.records.push(Record { id, ..Record::default() });
        } else if version > 2 && cursor.eat("active") {
            limits::PORTS.allow(self.active_ports.len()).ok()?;
            self.active_ports.push(history::Record::read(&mut Reader::of_line(cursor.rest()))?);
        } else if version > 1 && cursor.eat("peer ") {
            let (guid, port) = (cursor.integer()?, cursor.skip_spaces().decimal()?);
            let far_end = FarEnd::new(guid, port, cursor.skip_spaces().rest());
            self.records.last_mut()?.far_end = Some(far_end);
        } else {
            // Device and counter names may hold spaces, so split at the last ` narrow ` or ` wide `.
            let (rest, value) = split_last(text, " ")?;
            let narrow = split_last(rest, " narrow ");
            let wide = split_last(rest, " wide ");
            let is_narrow = narrow.map(|(head, _)| head.len()) > wide.map(|(head, _)| head.len());
            let (mut origin, counter) = if is_narrow { narrow } else { wide }?;
            if version == 1 {
                let name;
                (name, origin) = split_last(origin, " ")?;
                let id = port_id(name)?;
                if self.records.last().is_none_or(|last| last.id != id) {
                    self.records.push(Record { id, ..Record::default() });
                }
            }
            let origin = Origin::from_word(origin)?;
            let width = if is_narrow { Width::Narrow } else { Width::Wide };
            let tally = &mut self.records.last_mut()?.tally;
            limits::HW_COUNTERS.allow(tally.counters.len()).ok()?;
            tally
                .entry(counter, origin.place(), &mut 0)?
                .store(Value { origin, width, value: number(value)? }, 0);
        }
        Some(())
    }
}

/// Reads `mlx5_0 1`. Nothing is left of a device's name that has only spaces.
fn port_id(text: &[u8]) -> Option<PortId> {
    let (device, port) = split_last(text, " ").unwrap_or((b"", text));
    Some(PortId { guid: None, device: device.to_vec(), number: number(port)?.try_into().ok()? })
}

fn version_of(first_line: &[u8]) -> Result<u64> {
    match first_line.strip_prefix(MAGIC.as_bytes()).and_then(number) {
        Some(version @ 1..=VERSION) => Ok(version),
        Some(later) if later > VERSION => {
            let error = error!(
                "its format is version {}, of a later release; upgrade, or remove it",
                later
            );
            Err(error.with_cause(Cause::LaterVersion))
        }
        _ => Err(not_a_baseline()),
    }
}

pub fn is_boot_id(text: &[u8]) -> bool {
    text.len() == 36 && text.iter().all(|&byte| byte == b'-' || byte.is_ascii_hexdigit())
}

fn not_a_baseline() -> Error {
    error!("empty, or not written by check --save")
}

fn damaged() -> Error {
    error!("damaged or cut off; save it again")
}
