//! Finds two cables in one switch port.

use hashbrown::HashMap;

use super::PlannedPort;
use crate::error::{Result, error};
use crate::text::Lossy;

pub struct SwitchPorts<'a> {
    /// From a switch's name or GUID, and its port, to an index in `cables`.
    indexes: HashMap<Vec<u8>, usize>,
    cables: Vec<Cable<'a>>,
}

struct Cable<'a> {
    host: &'a [u8],
    row: usize,
    has_guid: bool,
    has_name: bool,
    has_address: bool,
}

impl<'a> SwitchPorts<'a> {
    pub fn with_capacity(cables: usize) -> Self {
        Self { indexes: HashMap::with_capacity(2 * cables), cables: Vec::with_capacity(cables) }
    }

    pub fn plug(&mut self, host: &'a [u8], port: &PlannedPort) -> Result<()> {
        let far_end = &port.far_end;
        if !far_end.has_port() {
            return Ok(());
        }
        let (has_name, has_address) = (!port.device.is_empty(), !port.pci_address.is_empty());
        let has_guid = far_end.guid != 0;
        let index = self.cables.len();
        self.cables.push(Cable { host, row: port.row, has_guid, has_name, has_address });
        let (guid, mut name) = (far_end.guid.to_be_bytes(), far_end.short_name());
        name.make_ascii_lowercase();
        let guid = has_guid.then_some((true, &guid[..]));
        let name = far_end.has_own_name().then_some((false, &name[..]));
        for (is_guid, switch) in guid.into_iter().chain(name) {
            let key = [switch, &[is_guid.into()], &far_end.port_text()].concat();
            let first = *self.indexes.entry(key).or_insert(index);
            let other = &self.cables[first];
            // Beside a GUID, a name is only for display.
            let is_same_switch = is_guid || !(has_guid && other.has_guid);
            // One row may give a port by its name, and another by its address.
            let may_be_same_port = other.host == host
                && other.has_name != has_name
                && other.has_address != has_address;
            if first != index && is_same_switch && !may_be_same_port {
                return Err(error!(
                    "{} also has a cable from {}, in row {}",
                    far_end,
                    Lossy(other.host),
                    other.row
                ));
            }
        }
        Ok(())
    }
}
