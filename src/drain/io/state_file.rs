//! The format of the file `state`, which holds [`Memory`]. Every later release must read each version of it.
//!
//! ```text
//! hpc-textfile drain 2 5b1f6a0e-7c52-4d0b-9f3e-2a6c8d4e1b77
//! node drained sure 0 86400000000 - - -
//! actions 1 0 0
//! needs 0 0 no 2 yes 400000 yes 400000
//! blamed 4711
//! port =mlx5_0/1 no - -
//! errors =mlx5_0/1%20added%20900%20symbol_error
//! end 0x3f6c0e5d9a1b2c47
//! ```
//!
//! It is made of lines of words, like the node's history. The words are in the order in which `write` lists
//! them, and the lines below a `port` belong to it.

use std::time::Duration;

use super::state_file_1;
use crate::drain::rules::memory::{Actions, Contact, Memory, State};
use crate::drain::rules::needs::Link;
use crate::drain::rules::reason::Words;
use crate::error::{Result, error};
use crate::scan::words::{self, Named, Reader, Writer};
use crate::text::{Lossy, message};
use crate::uptime::Uptime;

const MAGIC: &str = "hpc-textfile drain";
const VERSION: u64 = 2;

impl Named for Contact {
    const NAMES: &[(Self, &str)] =
        &[(Self::NotYet, "not_yet"), (Self::Unsure, "unsure"), (Self::Sure, "sure")];
}

impl Memory {
    pub fn write(&self, boot_id: &[u8]) -> Vec<u8> {
        let mut buffer = Vec::new();
        let mut file = Writer::new(&mut buffer, MAGIC, VERSION, boot_id);
        let micros = |time: Option<Uptime>| time.map(Uptime::as_micros);
        file.line("node").named(self.state).named(self.contact).number(self.confirmations);
        for time in [self.last_run, self.unreadable_since, self.excused_at] {
            file.optional(micros(time));
        }
        file.optional(self.slurm_boot);
        let Actions { drains, resumes, failures } = self.actions;
        file.line("actions").number(drains).number(resumes).number(failures);
        file.line("needs").number(self.needs.quiet.as_secs()).time(self.quiet_since);
        file.named(self.needs.is_after_crash).number(self.fabric_ports);
        for link in &self.needs.ports {
            file.named(link.is_infiniband).number(link.megabits);
        }
        file.line("blamed");
        for job in &self.blamed {
            file.number(*job);
        }
        if let Some(words) = &self.earlier {
            file.line("earlier").text(words.to_store());
        }
        for port in &self.ports {
            file.line("port").text(port.name.as_bytes()).named(port.was_faulty);
            file.optional(micros(port.excused_at)).optional(micros(port.in_init_since));
            if let Some((time, words)) = &port.flapping {
                file.line("flapping").time(*time).text(words.to_store());
            }
            if let Some(words) = &port.errors {
                file.line("errors").text(words.to_store());
            }
        }
        file.end();
        buffer
    }

    /// Returns `None` if the file is from another boot.
    pub fn parse(text: &[u8], boot_id: &[u8]) -> Result<Option<Self>> {
        if let Some(rest) = text.strip_prefix(state_file_1::START) {
            return state_file_1::parse(rest, boot_id).ok_or_else(|| error!("damaged"));
        }
        words::parse(text, MAGIC, VERSION, boot_id, Self::add_line)
    }

    fn add_line(&mut self, key: &[u8], line: &mut Reader) -> Option<()> {
        let time = |line: &mut Reader| Some(line.optional()?.map(Uptime::from_micros));
        let words = |line: &mut Reader| Some(Words::stored(&line.text()?));
        match key {
            b"node" => {
                self.state = line.named::<State>()?;
                self.contact = line.named()?;
                self.confirmations = line.number()?;
                self.last_run = time(line)?;
                self.unreadable_since = time(line)?;
                self.excused_at = time(line)?;
                self.slurm_boot = line.optional()?;
            }
            b"actions" => {
                self.actions = Actions {
                    drains: line.number()?,
                    resumes: line.number()?,
                    failures: line.number()?,
                }
            }
            b"needs" => {
                self.needs.quiet = Duration::from_secs(line.number()?);
                self.quiet_since = line.time()?;
                self.needs.is_after_crash = line.named()?;
                self.fabric_ports = line.number()?;
                while line.has_more() {
                    let link = Link { is_infiniband: line.named()?, megabits: line.number()? };
                    self.needs.ports.push(link);
                }
            }
            b"blamed" => {
                while line.has_more() {
                    self.blamed.push(line.number()?);
                }
            }
            b"earlier" => self.earlier = Some(words(line)?),
            b"port" => {
                let port = self.port(message!("{}", Lossy(&line.text()?)));
                port.was_faulty = line.named()?;
                port.excused_at = time(line)?;
                port.in_init_since = time(line)?;
            }
            b"flapping" => self.ports.last_mut()?.flapping = Some((line.time()?, words(line)?)),
            b"errors" => self.ports.last_mut()?.errors = Some(words(line)?),
            _ => return None,
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_2_is_read_whole() {
        let text = include_bytes!("../../../fixtures/drain/state-2");
        let boot_id = b"c7689129-21e6-4899-950c-00ec2169caa4";
        let memory = Memory::parse(text, boot_id).unwrap().unwrap();
        assert_eq!((memory.state, &memory.blamed[..]), (State::Drained, &[7][..]));
        assert_eq!(memory.needs.ports, [Link { is_infiniband: true, megabits: 400_000 }; 2]);
        assert!(memory.ports[0].flapping.is_some() && memory.ports[1].errors.is_some());
        assert_eq!(memory.write(boot_id), text);
        assert_eq!(Memory::parse(text, b"another").unwrap(), None);
        assert!((0..text.len() - 1).all(|end| Memory::parse(&text[..end], boot_id).is_err()));
    }
}
