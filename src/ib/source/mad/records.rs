//! Passes what a client knows of a silent peer to and from the records that outlast a run.

use std::sync::Mutex;

use super::Client;
use crate::ib::name::Name;
use crate::ib::peer_record::PeerRecord;
use crate::os::thread::lock;
use crate::text::{Message, message};

impl Client {
    pub(super) fn restore(&mut self, records: &Mutex<Vec<PeerRecord>>) {
        let name = self.name();
        if let Some(record) = lock(records).iter().find(|record| record.port == name) {
            self.link = record.link;
            self.peer.silences = record.silences;
        }
    }

    pub(super) fn store(&self, records: &Mutex<Vec<PeerRecord>>) {
        let port = self.name();
        let mut records = lock(records);
        records.retain(|record| record.port != port);
        records.push(PeerRecord { port, link: self.link, silences: self.peer.silences });
    }

    fn name(&self) -> Message {
        message!("{}", Name::of_port(&self.paths.device, self.number.into()))
    }
}
