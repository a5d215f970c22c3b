//! Reads one device: its ports, and its own files.

use super::fabric_manager::Ownership;
use super::folder::{Folder, Item, Pass};
use super::hw_counters::{self, Owner};
use super::port::PortReader;
use super::values::{self, NO_COUNTER};
use crate::ib::config::Config;
use crate::ib::model::{Device, Port};
use crate::limits;
use crate::os::fs;
use crate::scan::cursor::number;
use crate::text::{Lossy, message};

pub struct DeviceReader {
    folders: Vec<Folder>,
    ports: Vec<PortReader>,
    /// Filtered out whole.
    skipped: bool,
    /// A directory that tells of its ports could not be read.
    damaged: bool,
}

impl DeviceReader {
    /// Also reads each port as it is found, so that few directories are open at once.
    pub fn discover(
        root: Folder,
        device: &mut Device,
        ownership: &mut Ownership,
        config: &Config,
        pass: &mut Pass,
    ) -> Self {
        let pci = root.child(b"device", pass);
        let pci_directory = pci.as_ref().and_then(Folder::directory);
        let mut reader = Self {
            damaged: root.directory().is_none() || (pci.is_some() && pci_directory.is_none()),
            folders: Vec::with_capacity(4),
            ports: Vec::new(),
            skipped: false,
        };
        device.virtual_function =
            pci_directory.is_some_and(|d| fs::link_status(d, b"physfn").is_ok());
        reader.skipped = (config.skip_virtual && device.virtual_function)
            || (!config.include_managed && pci_directory.is_some_and(|d| ownership.is_managed(d)));
        let driver = pci_directory.and_then(|directory| fs::link_name(directory, b"driver"));
        let is_omni_path = driver.map_or(device.name.starts_with(b"hfi1"), |name| name == b"hfi1");

        if !reader.skipped
            && let Some(mut ports) = root.listable_child(b"ports", pass)
        {
            reader.discover_ports(&ports, device, if is_omni_path { 8 } else { 4 }, config, pass);
            ports.release(pass);
            reader.folders.push(ports);
        }
        reader.choose_files(root, pci, device, config, pass);
        reader
    }

    pub fn read_ports(&mut self, device: &mut Device, config: &Config, pass: &mut Pass) {
        for (reader, port) in self.ports.iter_mut().zip(&mut device.ports) {
            reader.read(port, config, pass);
        }
    }

    /// After the ports, since a device of which none is shown is not read either.
    pub fn read_own_files(&mut self, device: &mut Device, config: &Config, pass: &mut Pass) {
        let no_port_shown = device.ports.iter().all(|port| port.hidden);
        device.hidden = self.skipped || (config.link_layer.is_some() && no_port_shown);
        device.pcie.unreadable = false;
        for folder in &mut self.folders {
            if device.hidden {
                folder.release(pass);
            } else {
                folder.read(pass, &mut |item, text| store(device, item, text));
            }
        }
    }

    /// False if a port may be missing, or may have been counted as the wrong kind.
    pub fn knows_all_ports(&self, device: &Device) -> bool {
        !self.damaged && !device.ports.iter().any(|port| port.hidden && port.link.layer.is_none())
    }

    fn discover_ports(
        &mut self,
        ports: &Folder,
        device: &mut Device,
        word_bytes: u8,
        config: &Config,
        pass: &mut Pass,
    ) {
        let mut numbers: Vec<u32> = Vec::new();
        self.damaged |= !ports.list(pass, &mut |entry| {
            if let Some(number) = number(entry.name).and_then(|number| number.try_into().ok())
                && let Err(place) = numbers.binary_search(&number)
            {
                numbers.insert(place, number);
            }
            numbers.len() <= limits::PORTS.max
        });
        if let Err(error) = limits::PORTS.allow(numbers.len()) {
            (self.damaged, pass.stale) = (true, true);
            return pass.report.fail(&error.at(&message!("{}", Lossy(ports.path()))));
        }
        device.ports.reserve_exact(numbers.len());
        self.ports.reserve_exact(numbers.len());
        for number in numbers {
            let mut port = Port::new(number);
            port.counters.word_bytes = word_bytes;
            if let Some(mut reader) = PortReader::discover(ports, &mut port, config, pass) {
                reader.read(&mut port, config, pass);
                self.ports.push(reader);
                device.ports.push(port);
            }
        }
    }

    fn choose_files(
        &mut self,
        mut root: Folder,
        pci: Option<Folder>,
        device: &mut Device,
        config: &Config,
        pass: &mut Pass,
    ) {
        let needs = config.needs;
        if let Some(mut pci) = pci.filter(|_| needs.pcie) {
            pci.add("current_link_width", Item::PcieLanes(0));
            pci.add("current_link_speed", Item::PcieSpeed(0));
            if needs.everything {
                pci.add("max_link_width", Item::PcieLanes(1));
                pci.add("max_link_speed", Item::PcieSpeed(1));
            }
            self.folders.push(pci);
        }
        if needs.everything
            && !self.skipped
            && let Some(directory) = root.directory()
        {
            let parent = fs::link_name(directory, b"device");
            device.pci_address =
                parent.filter(|name| values::is_pci_address(name)).unwrap_or_default();
            if config.hw_counters
                && let Some(mut folder) = root.listable_child(hw_counters::NAME, pass)
            {
                hw_counters::discover(&mut folder, Owner::Device, needs, &mut device.stats, pass);
                self.folders.push(folder);
            }
            device.identity = Some(Default::default());
            for (index, file) in (0..).zip(["board_id", "fw_ver", "hca_type"]) {
                root.add(file, Item::Identity(index));
            }
        }
        self.folders.push(root);
    }

    pub fn has_changed(&self) -> bool {
        self.folders.iter().any(Folder::has_changed)
            || self.ports.iter().any(PortReader::has_changed)
    }
}

fn store(device: &mut Device, item: Item, text: Option<&[u8]>) -> bool {
    let Device { identity, pcie, stats, .. } = device;
    let (place, value) = match item {
        Item::Identity(index) => {
            let field = &mut identity.get_or_insert_default()[usize::from(index)];
            field.clear();
            field.extend_from_slice(text.unwrap_or_default());
            return true;
        }
        Item::Stat(index, _) => {
            let value = text.and_then(number);
            stats[usize::from(index)].value = value;
            return value.is_some() || text == Some(NO_COUNTER);
        }
        Item::PcieLanes(index) => {
            (&mut pcie.lanes[usize::from(index)], text.and_then(values::pcie_lanes))
        }
        Item::PcieSpeed(index) => {
            (&mut pcie.megatransfers[usize::from(index)], text.and_then(values::pcie_megatransfers))
        }
        _ => return false,
    };
    *place = value.flatten();
    pcie.unreadable |= value.is_none();
    value.is_some()
}
