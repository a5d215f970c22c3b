//! The format of the file `bit-errors`. Every later release must read each version of it.
//!
//! ```text
//! hpc-textfile bit-errors 1 5b1f6a0e-7c52-4d0b-9f3e-2a6c8d4e1b77
//! link =0000:18:00.0 =MT2244FT01234 900000000 6300000 7 1200 -
//! rise 900000000 300000 2 40 0
//! end 0x3f6c0e5d9a1b2c47
//! ```
//!
//! A `link` has its PCI address, its serial number, and the time, the age and the counts of its last reading. Each
//! `rise` below it has its end, its length and what was added. Times are microseconds since the boot, and
//! lengths are milliseconds. The counts are of symbol, effective and raw errors.

use std::time::Duration;

use super::{Counts, Link, Recent, Rise};
use crate::error::Result;
use crate::ib::cables::reading::{Stage, Stages};
use crate::scan::words::{self, Reader, Writer};

const NAME: &str = "hpc-textfile bit-errors";
const VERSION: u64 = 1;

impl Recent {
    pub fn to_file(&self, boot_id: &[u8]) -> Vec<u8> {
        let mut buffer = Vec::new();
        let mut file = Writer::new(&mut buffer, NAME, VERSION, boot_id);
        for Link { address, serial_number, last, rises } in &self.links {
            file.line("link")
                .text(address)
                .text(serial_number)
                .time(last.at)
                .number(millis(last.age));
            for stage in Stage::ALL {
                file.optional(last.errors.at(stage));
            }
            for rise in rises {
                file.line("rise").time(rise.ended).number(millis(rise.span));
                for stage in Stage::ALL {
                    file.number(rise.added.at(stage));
                }
            }
        }
        file.end();
        buffer
    }

    /// A file from another boot is empty.
    pub fn from_file(text: &[u8], boot_id: &[u8]) -> Result<Self> {
        Ok(words::parse(text, NAME, VERSION, boot_id, Self::add_line)?.unwrap_or_default())
    }

    fn add_line(&mut self, key: &[u8], words: &mut Reader) -> Option<()> {
        match key {
            b"link" => self.links.push(Link {
                address: words.text()?,
                serial_number: words.text()?,
                last: Counts {
                    at: words.time()?,
                    age: Duration::from_millis(words.number()?),
                    errors: Stages {
                        symbol: words.optional()?,
                        effective: words.optional()?,
                        raw: words.optional()?,
                    },
                },
                rises: Vec::new(),
            }),
            b"rise" => self.links.last_mut()?.rises.push(Rise {
                ended: words.time()?,
                span: Duration::from_millis(words.number()?),
                added: Stages {
                    symbol: words.number()?,
                    effective: words.number()?,
                    raw: words.number()?,
                },
            }),
            _ => return None,
        }
        Some(())
    }
}

fn millis(span: Duration) -> u64 {
    span.as_millis().try_into().unwrap_or(u64::MAX)
}
