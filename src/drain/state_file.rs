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
//! An optional time is stored as the time plus one, and 0 means none.

use super::memory::{Contact, Memory, State};
use crate::error::{Result, error};
use crate::ib::config::PeerRecord;
use crate::scan::cursor::Cursor;
use crate::text::{Lossy, Out, message, put};

const MAGIC: &str = "hpc-textfile drain 1 ";

impl Memory {
    pub fn write(&self, boot_id: &[u8], out: &mut Out) {
        put!(out, "{}{}\n", MAGIC, Lossy(boot_id));
        let mut line = |key: &str, first: &[u64], second: &[u64], text: &str| {
            out.text(key);
            first.iter().chain(second).for_each(|number| put!(out, " {}", *number));
            put!(out, ":{}\n", text);
        };
        let time = |time: Option<u64>| time.map_or(0, |time| time + 1);
        let node =
            [self.state as u64, self.contact as u64, self.last_run, time(self.unreadable_since)];
        line("node", &node, &self.events, &self.earlier_reason);
        line("jobs", &self.jobs, &[], "");
        for port in &self.ports {
            let numbers =
                [port.was_faulty.into(), time(port.in_init_since), port.is_flapping.into()];
            line("port", &numbers, &port.downs, &port.name);
            line("errors", &[], &[], &port.errors);
        }
        for peer in &self.peers {
            line("peer", &peer.link, peer.silences.as_flattened(), &peer.port);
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
        match (key, &numbers[..]) {
            (b"node", &[state, contact, last_run, unreadable_since, ref events @ ..]) => {
                self.state = *State::ALL.get(state as usize)?;
                self.contact = *Contact::ALL.get(contact as usize)?;
                (self.last_run, self.unreadable_since) =
                    (last_run, unreadable_since.checked_sub(1));
                (self.events, self.earlier_reason) = (events.try_into().ok()?, text);
            }
            (b"jobs", _) => self.jobs = numbers,
            (b"port", &[was_faulty, in_init_since, is_flapping, ref downs @ ..]) => {
                let port = self.port(text);
                (port.was_faulty, port.is_flapping) = (was_faulty > 0, is_flapping > 0);
                (port.in_init_since, port.downs) = (in_init_since.checked_sub(1), downs.to_vec());
            }
            (b"errors", []) => self.ports.last_mut()?.errors = text,
            (b"peer", _) => {
                let (&link, silences) = numbers.split_first_chunk()?;
                let silences = silences.as_chunks().0.try_into().ok()?;
                self.peers.push(PeerRecord { port: text, link, silences });
            }
            _ => return None,
        }
        Some(())
    }
}
