//! The serial numbers of the cables, as `cables` last read them.
//!
//! They are kept by PCI function and not in a port's record, since `cables` may run before any port has one.

use crate::ib::link::ShortText;

pub type Serial = heapless::Vec<u8, 64>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Serials(pub(super) Vec<(ShortText, Serial)>);

impl Serials {
    /// A function has one cable, which is that of its first port.
    pub fn of(&self, pci_address: &[u8], port: u32) -> Option<&Serial> {
        let found = self.0.iter().find(|(address, _)| address == pci_address);
        found.filter(|_| port == 1).map(|(_, serial)| serial)
    }

    /// An empty serial number erases the old one. Returns whether anything changed.
    pub fn set(&mut self, pci_address: &[u8], serial: &[u8]) -> bool {
        let Ok(address) = ShortText::from_slice(pci_address) else { return false };
        let new =
            Serial::from_slice(serial).ok().filter(|it| !it.is_empty() && !address.is_empty());
        if self.of(pci_address, 1) == new.as_ref() {
            return false;
        }
        self.0.retain(|(other, _)| *other != address);
        self.0.extend(new.map(|serial| (address, serial)));
        true
    }
}
