//! Finds the serial number of each port's cable, also if the port is down or gone.

use super::assessment::Assessment;
use super::subject::Subject;
use crate::ib::history::{History, Serial, Whereabouts};
use crate::ib::sample::Sample;

impl Assessment {
    /// The serial number of the cable that `cables` last saw in this port.
    pub fn serial_of(&self, subject: Subject) -> Option<&[u8]> {
        self.serials.iter().find(|(known, _)| *known == subject).map(|(_, serial)| &serial[..])
    }

    pub(super) fn find_serials(&mut self, sample: &Sample, history: &History) {
        self.serials.clear();
        for subject in self.standings.iter().map(|standing| standing.subject) {
            if let Some(serial) = self.look_up(subject, sample, history) {
                self.serials.push((subject, serial.clone()));
            }
        }
    }

    fn look_up<'a>(
        &self,
        subject: Subject,
        sample: &Sample,
        history: &'a History,
    ) -> Option<&'a Serial> {
        let (pci_address, port): (&[u8], u32) = match subject {
            Subject::Node | Subject::Device(_) => return None,
            Subject::Port(..) => {
                // A bond has several cables, and its function's may be the sound one.
                let port = subject.port(sample).filter(|port| port.bond().is_none())?;
                (&subject.device(sample)?.pci_address, port.number)
            }
            Subject::Lost(index) => {
                let lost = self.lost.get(index)?;
                (&lost.pci_address, lost.port.unwrap_or(1))
            }
            Subject::Planned(index) => {
                let row = &self.planned.get(index)?.row;
                if row.pci_address.is_empty() {
                    let mut gone =
                        history.records.iter().filter(|it| it.whereabouts == Whereabouts::Gone);
                    (&gone.find(|it| row.device == *it.id.device)?.id.pci_address, row.number)
                } else {
                    (&row.pci_address, row.number)
                }
            }
        };
        history.serials.of(pci_address, port)
    }
}
