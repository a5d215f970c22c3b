//! Writes and parses the file `state`, which holds [`Memory`]. Every later release must be able to read it.
//!
//! ```text
//! hpc-textfile drain 1 5b1f6a0e-7c52-4d0b-9f3e-2a6c8d4e1b77
//! node 2 2 86400000 0 1 0 0:
//! jobs 4711:
//! port 0 0 0 86100000:mlx5_0/1
//! errors:mlx5_0/1 added 900 symbol_error;
//! peer 5 8 400001 2 1 0 0 1 0 0 1 0 0:mlx5_0/1
//! end:
//! ```
//!
//! The first line has the format version and the boot id. Every other line has a key, numbers, a
//! colon and a text. These are the fields of [`Memory`], in the order in which `write` lists them.
//! Times are milliseconds since the boot. An optional value is stored plus one, and 0 means none.

use super::memory::{Actions, Contact, Memory, State};
use crate::error::{Result, error};
use crate::ib::link::PortState;
use crate::ib::name::Name;
use crate::ib::peer_record::{LastLink, PeerRecord, Silence, Silences};
use crate::scan::cursor::Cursor;
use crate::text::{Lossy, Out, message, put};
use crate::uptime::Uptime;

const MAGIC: &str = "hpc-textfile drain 1 ";

impl Memory {
    pub fn write(&self, boot_id: &[u8], out: &mut Out) {
        put!(out, "{}{}\n", MAGIC, Lossy(boot_id));
        let mut line = |key: &str, first: &[u64], second: &[u64], text: &str| {
            out.text(key);
            first.iter().chain(second).for_each(|number| put!(out, " {}", *number));
            put!(out, ":{}\n", text);
        };
        let time = |time: Option<Uptime>| optional(time.map(Uptime::as_millis));
        let last_run = self.last_run.map_or(0, Uptime::as_millis);
        let node = [self.state as u64, self.contact as u64, last_run, time(self.unreadable_since)];
        let Actions { drains, resumes, failures } = self.actions;
        line("node", &node, &[drains, resumes, failures], &self.earlier_reason);
        line("jobs", &self.jobs, &[], "");
        for port in &self.ports {
            let numbers =
                [port.was_faulty.into(), time(port.in_init_since), port.is_flapping.into()];
            let downs: Vec<u64> = port.downs.iter().map(|time| time.as_millis()).collect();
            line("port", &numbers, &downs, &port.name);
            line("errors", &[], &[], &port.errors);
        }
        for PeerRecord { device, number, link, silences } in &self.peers {
            let state = link.state.map(|state| state.id().into());
            let link = [state, link.lid.map(u64::from), link.megabits, link.downs].map(optional);
            let silences = [silences.own_node, silences.neighbor, silences.counters].map(|it| {
                let rest_start = it.rest_start_in_seconds().unwrap_or(0);
                [it.has_answered.into(), it.cycles.into(), rest_start]
            });
            line(
                "peer",
                &link,
                silences.as_flattened(),
                &message!("{}", Name::of_port(device, *number)),
            );
        }
        line("end", &[], &[], "");
    }

    /// Returns `None` if the file is from another boot.
    pub fn parse(text: &[u8], boot_id: &[u8]) -> Result<Option<Self>> {
        let (mut cursor, mut memory) = (Cursor::new(text), Self::default());
        let mut parse = || {
            let is_of_this_boot = cursor.expect(MAGIC)?.until("\n")? == boot_id;
            while cursor.rest() != b"end:\n" {
                memory.add_line(Cursor::new(cursor.until("\n")?))?;
            }
            Some(is_of_this_boot)
        };
        let is_of_this_boot = parse().ok_or_else(|| error!("damaged, or of a later release"))?;
        Ok(is_of_this_boot.then_some(memory))
    }

    fn add_line(&mut self, mut line: Cursor) -> Option<()> {
        let (key, mut numbers) = (line.take_while(|byte| byte.is_ascii_lowercase()), Vec::new());
        while line.eat(" ") {
            numbers.push(line.decimal()?);
        }
        let text = message!("{}", Lossy(line.expect(":")?.rest()));
        let time = |stored: u64| stored.checked_sub(1).map(Uptime::from_millis);
        match (key, &numbers[..]) {
            (b"node", &[state, contact, last_run, unreadable_since, drains, resumes, failures]) => {
                self.state = *State::ALL.get(state as usize)?;
                self.contact = *Contact::ALL.get(contact as usize)?;
                self.last_run = (last_run > 0).then_some(Uptime::from_millis(last_run));
                self.unreadable_since = time(unreadable_since);
                self.actions = Actions { drains, resumes, failures };
                self.earlier_reason = text;
            }
            (b"jobs", _) => self.jobs = numbers,
            (b"port", &[was_faulty, in_init_since, is_flapping, ref downs @ ..]) => {
                let port = self.port(text);
                port.was_faulty = was_faulty > 0;
                port.is_flapping = is_flapping > 0;
                port.in_init_since = time(in_init_since);
                port.downs = downs.iter().copied().map(Uptime::from_millis).collect();
            }
            (b"errors", []) => self.ports.last_mut()?.errors = text,
            (b"peer", &[state, lid, megabits, downs, ref silences @ ..]) => {
                let link = LastLink {
                    state: state.checked_sub(1).map(|id| PortState::from_id(id as u8)),
                    lid: lid.checked_sub(1).map(|lid| lid as u32),
                    megabits: megabits.checked_sub(1),
                    downs: downs.checked_sub(1),
                };
                let silences: [[u64; 3]; 3] = silences.as_chunks().0.try_into().ok()?;
                let [own_node, neighbor, counters] = silences.map(silence);
                let silences = Silences { own_node, neighbor, counters };
                let (device, port) = text.rsplit_once('/')?;
                self.peers.push(PeerRecord {
                    device: device.into(),
                    number: port.parse().ok()?,
                    link,
                    silences,
                });
            }
            _ => return None,
        }
        Some(())
    }
}

fn optional(value: Option<u64>) -> u64 {
    value.map_or(0, |value| value.wrapping_add(1))
}

/// A rest's start is in Unix seconds, and 0 if there was none.
fn silence([has_answered, cycles, rest_start]: [u64; 3]) -> Silence {
    Silence::new(has_answered > 0, cycles as u8, Some(rest_start).filter(|&start| start > 0))
}
