//! Reads version 1 of the file `state`, which release c96cb4c wrote.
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
//! Each line has a key, numbers, a colon and a text. Times are milliseconds since the boot. An optional value
//! is stored plus one, and 0 means none.

use crate::drain::rules::memory::{Actions, Contact, Memory, State};
use crate::drain::rules::reason::Words;
use crate::scan::cursor::Cursor;
use crate::text::{Lossy, message};
use crate::uptime::Uptime;

pub const START: &[u8] = b"hpc-textfile drain 1 ";

const STATES: [State; 6] = [
    State::InService,
    State::Waiting,
    State::Drained,
    State::WouldDrain,
    State::HeldBack,
    State::NotOurs,
];
const CONTACTS: [Contact; 3] = [Contact::NotYet, Contact::Unsure, Contact::Sure];

/// `text` is what follows `START`. Returns `None` if it is damaged, and `Some(None)` if it is of another boot.
pub fn parse(text: &[u8], boot_id: &[u8]) -> Option<Option<Memory>> {
    let mut cursor = Cursor::new(text);
    let mut memory = Memory::default();
    let is_of_this_boot = cursor.until("\n")? == boot_id;
    while cursor.rest() != b"end:\n" {
        add_line(&mut memory, Cursor::new(cursor.until("\n")?))?;
    }
    Some(is_of_this_boot.then_some(memory))
}

fn add_line(memory: &mut Memory, mut line: Cursor) -> Option<()> {
    let key = line.take_while(|byte| byte.is_ascii_lowercase());
    let mut numbers = Vec::new();
    while line.eat(" ") {
        numbers.push(line.decimal()?);
    }
    let text = line.expect(":")?.rest();
    let words = (!text.is_empty()).then(|| Words::stored(text.strip_suffix(b"; ").unwrap_or(text)));
    let time = |stored: u64| stored.checked_sub(1).map(Uptime::from_millis);
    match (key, &numbers[..]) {
        (b"node", &[state, contact, last_run, unreadable_since, drains, resumes, failures]) => {
            memory.state = *STATES.get(state as usize)?;
            memory.contact = *CONTACTS.get(contact as usize)?;
            memory.last_run = (last_run > 0).then_some(Uptime::from_millis(last_run));
            memory.unreadable_since = time(unreadable_since);
            memory.actions = Actions { drains, resumes, failures };
            memory.earlier = words;
        }
        (b"jobs", _) => memory.blamed = numbers,
        (b"port", &[was_faulty, in_init_since, is_flapping, ref downs @ ..]) => {
            let port = memory.port(message!("{}", Lossy(text)));
            port.was_faulty = was_faulty > 0;
            port.in_init_since = time(in_init_since);
            let last_down = downs.iter().copied().max().filter(|_| is_flapping > 0);
            let words = Words::stored(&[text, b" flapping"].concat());
            port.flapping = last_down.map(|time| (Uptime::from_millis(time), words));
        }
        (b"errors", []) => memory.ports.last_mut()?.errors = words,
        // The node's history now knows which peers are silent, and finds that out again.
        (b"peer", _) => {}
        _ => return None,
    }
    Some(())
}
