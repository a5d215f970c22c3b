//! The format of the history. Every later release must read each version of it.
//!
//! ```text
//! hpc-textfile history 1 5b1f6a0e-7c52-4d0b-9f3e-2a6c8d4e1b77
//! cable =0000:18:00.0 =MT2244FT01234
//! port =mlx5_0 1 =0000:18:00.0 883327160420712568 physical InfiniBand 7 active 400000 0 no 900000000 0 900000000
//! peer 783964675508480 12 =MF0;leaf07:MQM9700/U1
//! counter =symbol_error standard link sysfs narrow 912
//! rises 900000000 900 0
//! end 0x3f6c0e5d9a1b2c47
//! ```
//!
//! The first line has the version and the boot id, in every version. The last has the FNV-1a hash of all
//! before it. The words of the other lines are in the order in which `write` lists them, and the lines
//! below a `port` or a `counter` belong to it.
//!
//! Times are microseconds since the boot, and `-` is an unknown value. A text starts with `=`, and has `%`
//! and two hexadecimal digits for each byte that is a `%` or is not visible ASCII.

use std::time::Duration;

use super::History;
use super::record::{Identity, Kind, Record, Seen, Tier};
use crate::error::Result;
use crate::ib::counters::{Class, Width};
use crate::ib::error_counters::{Origin, Place};
use crate::ib::link::{LinkLayer, PortState};
use crate::ib::peer::FarEnd;
use crate::ib::peer_record::{LastLink, PeerRecord, Silence, Silences};
use crate::ib::reader_memory::{BusSearch, Mark};
use crate::ib::tally::{Rise, Tallied, Value};
use crate::limits;
use crate::scan::words::{self, Named, Reader, Writer};
use crate::uptime::Uptime;

const MAGIC: &str = "hpc-textfile history";
const VERSION: u64 = 1;

impl Named for Tier {
    const NAMES: &[(Self, &str)] =
        &[(Self::Physical, "physical"), (Self::Shared, "shared"), (Self::Software, "software")];
}

impl Named for Seen {
    const NAMES: &[(Self, &str)] = &[
        (Self::NeverActive, "never"),
        (Self::Cabled, "cabled"),
        (Self::Active, "active"),
        (Self::Retired, "retired"),
    ];
}

impl Named for Option<LinkLayer> {
    const NAMES: &[(Self, &str)] = &[
        (None, "-"),
        (Some(LinkLayer::InfiniBand), "InfiniBand"),
        (Some(LinkLayer::Ethernet), "Ethernet"),
        (Some(LinkLayer::Unknown), "Unknown"),
    ];
}

impl Named for Place {
    const NAMES: &[(Self, &str)] =
        &[(Self::Standard, "standard"), (Self::Driver, "driver"), (Self::Far, "far")];
}

impl Named for Option<Class> {
    const NAMES: &[(Self, &str)] = &[
        (None, "-"),
        (Some(Class::Link), "link"),
        (Some(Class::LinkDown), "link_down"),
        (Some(Class::Transport), "transport"),
        (Some(Class::Drop), "drop"),
        (Some(Class::Adapter), "adapter"),
    ];
}

impl Named for Width {
    const NAMES: &[(Self, &str)] = &[(Self::Narrow, "narrow"), (Self::Wide, "wide")];
}

impl History {
    /// Replaces the contents of `buffer` by the file.
    pub fn write(&self, boot_id: &[u8], buffer: &mut Vec<u8>) {
        let mut file = Writer::new(buffer, MAGIC, VERSION, boot_id);
        if let Some(time) = self.replaced_at {
            file.line("replaced").time(time);
        }
        if let Some(time) = self.forgotten_at {
            file.line("forgotten").time(time);
        }
        for address in &self.accepted {
            file.line("accepted").text(address);
        }
        for (address, serial) in &self.serials.0 {
            file.line("cable").text(address).text(serial);
        }
        if let Some(BusSearch { stamp, functions }) = &self.of_reader.bus {
            file.line("bus").number(*stamp);
            for address in functions {
                file.text(address);
            }
        }
        for mark in &self.of_reader.marks {
            file.line("mark").number(mark.inode).named(mark.is_managed);
        }
        for record in &self.of_reader.peers {
            write_silences(record, &mut file);
        }
        for record in &self.records {
            write_port(record, &mut file);
        }
        file.end();
    }

    /// Returns `None` if the file is from another boot.
    pub fn parse(text: &[u8], boot_id: &[u8]) -> Result<Option<Self>> {
        words::parse(text, MAGIC, VERSION, boot_id, Self::add_line)
    }

    fn add_line(&mut self, key: &[u8], line: &mut Reader) -> Option<()> {
        match key {
            b"replaced" => self.replaced_at = Some(line.time()?),
            b"forgotten" => self.forgotten_at = Some(line.time()?),
            b"accepted" => self.accepted.push(line.short_text()?),
            b"cable" => self.serials.0.push((line.short_text()?, line.short_text()?)),
            b"bus" => {
                let bus = self
                    .of_reader
                    .bus
                    .insert(BusSearch { stamp: line.number()?, functions: Vec::new() });
                while line.has_more() {
                    bus.functions.push(line.short_text()?);
                }
            }
            b"mark" => {
                self.of_reader.marks.push(Mark { inode: line.number()?, is_managed: line.named()? })
            }
            b"silences" => self.of_reader.peers.push(read_silences(line)?),
            b"port" if self.records.len() < limits::PORTS.max => {
                self.records.push(Record::read(line)?)
            }
            _ => add_to_port(self.records.last_mut()?, key, line)?,
        }
        Some(())
    }
}

impl Record {
    /// Writes the words of a `port` line. A baseline has them too.
    pub fn write(&self, line: &mut Writer) {
        let Identity { pci_address, guid, device, number } = &self.id;
        line.text(device).number(*number).text(pci_address).optional(*guid);
        line.named(self.tier).named(self.layer).optional(self.kind.map(|kind| kind.0));
        line.named(self.seen).optional(self.best_megabits);
        line.number(self.members).named(self.is_removable);
        line.time(self.changed_at).time(self.cleared_at).time(self.tally.downs_read_at);
    }

    pub fn read(line: &mut Reader) -> Option<Self> {
        let mut record = Self {
            id: Identity {
                device: line.text()?,
                number: line.number()?,
                pci_address: line.text()?,
                guid: line.optional()?,
            },
            tier: line.named()?,
            layer: line.named()?,
            kind: line.optional()?.map(Kind),
            seen: line.named()?,
            best_megabits: line.optional()?,
            members: line.number()?,
            is_removable: line.named()?,
            changed_at: line.time()?,
            cleared_at: line.time()?,
            ..Self::default()
        };
        record.tally.downs_read_at = line.time()?;
        Some(record)
    }
}

fn write_port(record: &Record, file: &mut Writer) {
    record.write(file.line("port"));
    if let Some(FarEnd { guid, port, name, .. }) = &record.far_end {
        file.line("peer").number(*guid).number(*port).text(name);
    }
    for Tallied { name, place, class, values, rises, .. } in &record.tally.counters {
        file.line("counter").text(name).named(*place).named(*class);
        for value in values {
            file.word(&value.origin.to_word()).named(value.width).number(value.value);
        }
        if !rises.is_empty() {
            file.line("rises");
        }
        for rise in rises {
            file.time(rise.at).number(rise.added).time(Uptime::BOOT.after(rise.gap));
        }
    }
}

fn add_to_port(record: &mut Record, key: &[u8], line: &mut Reader) -> Option<()> {
    let counters = &mut record.tally.counters;
    match key {
        b"peer" => {
            record.far_end = Some(FarEnd {
                guid: line.number()?,
                port: line.number()?,
                name: line.short_text()?,
                ..FarEnd::default()
            })
        }
        b"counter" if counters.len() < limits::HW_COUNTERS.max => {
            let mut counter = Tallied::new(line.short_text()?, line.named()?);
            counter.class = line.named()?;
            while line.has_more() {
                let value = Value {
                    origin: Origin::from_word(line.word()?)?,
                    width: line.named()?,
                    value: line.number()?,
                };
                counter.values.push(value).ok()?;
            }
            counters.push(counter);
        }
        b"rises" => {
            while line.has_more() {
                let rise = Rise {
                    at: line.time()?,
                    added: line.number()?,
                    gap: Duration::from_micros(line.number()?),
                };
                counters.last_mut()?.rises.push(rise);
            }
        }
        _ => return None,
    }
    Some(())
}

fn write_silences(PeerRecord { device, number, link, silences }: &PeerRecord, file: &mut Writer) {
    file.line("silences").text(device).number(*number);
    file.optional(link.state.map(PortState::id))
        .optional(link.lid)
        .optional(link.megabits)
        .optional(link.downs);
    for silence in [silences.own_node, silences.neighbor, silences.counters] {
        file.named(silence.has_answered)
            .number(silence.cycles)
            .optional(silence.rest_start_in_seconds());
    }
}

fn read_silences(line: &mut Reader) -> Option<PeerRecord> {
    let silence =
        |line: &mut Reader| Some(Silence::new(line.named()?, line.number()?, line.optional()?));
    Some(PeerRecord {
        device: line.text()?,
        number: line.number()?,
        link: LastLink {
            state: line.optional()?.map(PortState::from_id),
            lid: line.optional()?,
            megabits: line.optional()?,
            downs: line.optional()?,
        },
        silences: Silences {
            own_node: silence(line)?,
            neighbor: silence(line)?,
            counters: silence(line)?,
        },
    })
}
