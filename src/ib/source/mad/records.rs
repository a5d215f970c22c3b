//! Passes what a client knows of a silent peer to and from the records that outlast a run.

use super::Client;
use crate::ib::peer_record::PeerRecord;

impl Client {
    pub(super) fn restore(&mut self, records: &[PeerRecord]) {
        if let Some(record) = records.iter().find(|record| self.owns(record)) {
            self.link = record.link;
            self.peer.silences = record.silences;
        }
    }

    pub(super) fn store(&self, records: &mut Vec<PeerRecord>) {
        let index = records.iter().position(|record| self.owns(record)).unwrap_or_else(|| {
            let device = self.paths.device.clone();
            records.push(PeerRecord {
                device,
                number: self.number.into(),
                ..PeerRecord::default()
            });
            records.len() - 1
        });
        records[index].link = self.link;
        records[index].silences = self.peer.silences;
    }

    fn owns(&self, record: &PeerRecord) -> bool {
        record.device == self.paths.device && record.number == u32::from(self.number)
    }
}
