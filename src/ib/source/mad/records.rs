//! Saves which peers did not answer, so that the next run does not query them again.
//!
//! The drain hook starts anew for every job. Without these records, each run would raise an M_Key trap.

use std::sync::Mutex;

use super::Client;
use super::silence::Silences;
use crate::ib::config::PeerRecord;
use crate::os::thread::lock;
use crate::text::{Lossy, Message, message};

impl Client {
    pub(super) fn restore(&mut self, records: &Mutex<Vec<PeerRecord>>) {
        let name = self.name();
        if let Some(record) = lock(records).iter().find(|record| record.port == name) {
            self.link.0 = record.link.map(|value| value.checked_sub(1));
            self.peer.silences = Silences::from_numbers(record.silences);
        }
    }

    pub(super) fn store(&self, records: &Mutex<Vec<PeerRecord>>) {
        let link = self.link.0.map(|value| value.map_or(0, |value| value.wrapping_add(1)));
        let (port, silences, mut records) =
            (self.name(), self.peer.silences.to_numbers(), lock(records));
        records.retain(|record| record.port != port);
        records.push(PeerRecord { port, link, silences });
    }

    fn name(&self) -> Message {
        message!("{}/{}", Lossy(&self.paths.device), Lossy(&self.paths.port))
    }
}
