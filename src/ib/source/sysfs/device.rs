//! The files of one device, and which of its ports are read.

use super::directory::{Content, DeviceItem, Directory, Item, LinkItem};
use super::fabric_manager::Ownership;
use super::function::{self, Driver};
use super::hw_counters::{self, HwCounters, Owner};
use super::netdev::{self, Netdevs};
use super::pcie_path::PathMemory;
use super::port::{PortFiles, store_link};
use super::values;
use crate::ib::config::HwCounterSet;
use crate::ib::link::{Link, LinkLayer};
use crate::ib::sample::{Counters, Coverage, Device, Doubt, Function, PciePath, Port};
use crate::ib::source::context::{ReadContext, Stage};
use crate::limits;
use crate::os::fs::{self, CWD};
use crate::scan::cursor::number;

pub struct DeviceFiles {
    root: Directory,
    /// The `device` link, which leads to the PCI function.
    pci: Option<Directory>,
    pcie_path: PathMemory,
    has_sought_pci_id: bool,
    port_list: Option<Directory>,
    hardware: Option<HwCounters>,
    netdevs: Option<Netdevs>,
    /// With `--link-layer`, one entry for each port, including the ports that are filtered out.
    layer_filters: Vec<LayerFilter>,
    /// In the same order as `Device::ports`.
    pub ports: Vec<PortFiles>,
    /// A flag leaves the whole device out.
    pub is_filtered_out: bool,
}

#[allow(clippy::large_enum_variant)] // The caller unpacks the value at once.
pub enum Discovered {
    Files(DeviceFiles),
    /// The device was removed since the listing, or the entry is not a device.
    Gone,
    /// The device's symlink in `class/infiniband` is broken.
    Dangling,
}

/// A port's `link_layer` file and its value at discovery. It is read again because the layer can change.
struct LayerFilter {
    directory: Directory,
    layer: Option<LinkLayer>,
}

impl DeviceFiles {
    /// Finds the device's files under `path`, and fills in the ports of the device in `context`.
    /// `has_sibling` means that another RDMA device is on the same PCI function.
    pub fn discover(
        path: &[u8],
        has_sibling: bool,
        ownership: &mut Ownership,
        context: &mut ReadContext,
    ) -> Discovered {
        let Some(root) = Directory::open(path.to_vec(), context) else {
            let dangles = fs::link_status(CWD, path).is_ok() && fs::status(CWD, path).is_err();
            return if dangles { Discovered::Dangling } else { Discovered::Gone };
        };
        let (config, pci) = (context.config, root.child(b"device", context));
        let mut device = context.lock().device.bare();
        let pci_directory = pci.as_ref().and_then(Directory::descriptor);
        let driver = Driver::of(&device.name, pci_directory);
        if let Some(root) = root.descriptor() {
            function::identify(root, b".", &mut device);
        }
        if device.function == Function::Physical
            && has_sibling
            && driver.may_be_mlx5()
            && function::is_sub_device(&root)
        {
            device.function = Function::SubDevice;
        }
        device.is_software |= pci.is_none() && function::is_soft_iwarp(&root);
        let is_filtered_out = (config.skip_shared && device.function != Function::Physical)
            || (!config.include_managed
                && pci_directory.is_some_and(|pci| {
                    ownership.is_managed(pci, &[path, b"/device"].concat(), &config.memory)
                }));

        let mut files = Self {
            root,
            pci,
            pcie_path: PathMemory::default(),
            has_sought_pci_id: false,
            port_list: None,
            hardware: None,
            netdevs: None,
            layer_filters: Vec::new(),
            ports: Vec::new(),
            is_filtered_out,
        };
        if !is_filtered_out {
            let has_left_out_all = files.discover_ports(&mut device, driver, has_sibling, context);
            files.is_filtered_out = has_left_out_all && files.knows_all_ports();
            if !has_left_out_all {
                files.choose_own_files(&mut device, context);
            }
        }
        [Some(&mut files.root), files.pci.as_mut()]
            .into_iter()
            .flatten()
            .for_each(|own| own.release(context));
        context.lock().device = device;
        Discovered::Files(files)
    }

    /// Returns true if flags have left the device without a port.
    fn discover_ports(
        &mut self,
        device: &mut Device,
        driver: Driver,
        has_sibling: bool,
        context: &mut ReadContext,
    ) -> bool {
        let config = context.config;
        let wanted = config.wanted;
        let Some(mut list) = self.root.listable_child(b"ports", context) else {
            return config.link_layer.is_some();
        };
        let mut numbers: Vec<u32> = Vec::new();
        for name in list.list(&limits::PORTS, &mut |entry| {
            number(entry.name).map(|_| entry.name.to_vec().into())
        }) {
            if let Some(number) = number(&name).and_then(|number| number.try_into().ok())
                && let Err(place) = numbers.binary_search(&number)
            {
                numbers.insert(place, number);
            }
        }
        if (wanted.identity || wanted.evidence || wanted.stats != HwCounterSet::None)
            && device.function != Function::SubDevice
        {
            self.netdevs = self.pci.as_ref().and_then(|pci| Netdevs::discover(pci, context));
        }
        let parent = device.is_software.then(|| netdev::of_software_device(&self.root)).flatten();
        let may_represent = driver.may_be_mlx5() && (numbers.len() > 1 || has_sibling);
        device.port_count = numbers.len();
        device.ports.reserve_exact(numbers.len());
        self.ports.reserve_exact(numbers.len());
        for &number in &numbers {
            let counters = if Stage::Counters.is_wanted(config) {
                Counters::Unreadable(None)
            } else {
                Counters::Absent
            };
            let mut port = Port { counters, ..Port::new(number) };
            if self.admits(&list, &port, context)
                && let Some(directory) = list.child(&port.label, context)
            {
                port.is_representor =
                    may_represent && netdev::is_representor(&directory, config.sysfs);
                port.carries_no_rdma = (wanted.evidence || config.skip_shared)
                    && driver == Driver::Mlx5
                    && function::carries_no_rdma(&directory);
                if !(config.skip_shared && (port.is_representor || port.carries_no_rdma)) {
                    let of_function = || Some(self.netdevs.as_ref()?.of_port(number));
                    port.netdev = parent.clone().or_else(of_function).unwrap_or_default();
                    self.ports.push(PortFiles::discover(directory, &mut port, driver, context));
                    device.ports.push(port);
                }
            }
        }
        list.release(context);
        self.port_list = Some(list);
        device.ports.is_empty()
            && (config.link_layer.is_some() || (config.skip_shared && !numbers.is_empty()))
    }

    fn admits(&mut self, list: &Directory, port: &Port, context: &mut ReadContext) -> bool {
        let Some(wanted) = context.config.link_layer else { return true };
        let Some(mut directory) = list.child(&port.label, context) else { return false };
        directory.add("link_layer", Item::Link(LinkItem::Layer));
        let layer = read_layer(&mut directory, context);
        self.layer_filters.push(LayerFilter { directory, layer });
        layer == Some(wanted)
    }

    fn choose_own_files(&mut self, device: &mut Device, context: &ReadContext) {
        let wanted = context.config.wanted;
        for (is_wanted, name, item) in [
            (wanted.pcie, "current_link_width", DeviceItem::PcieLanes),
            (wanted.pcie, "current_link_speed", DeviceItem::PcieSpeed),
            (wanted.pcie_maximum, "max_link_width", DeviceItem::PcieMaxLanes),
            (wanted.pcie_maximum, "max_link_speed", DeviceItem::PcieMaxSpeed),
        ] {
            if let (true, Some(pci)) = (is_wanted, &mut self.pci) {
                pci.add(name, Item::Device(item));
            }
        }
        if wanted.identity {
            self.root.add("board_id", Item::Device(DeviceItem::BoardId));
            self.root.add("fw_ver", Item::Device(DeviceItem::Firmware));
            self.root.add("hca_type", Item::Device(DeviceItem::HcaType));
            self.root.add("node_desc", Item::Device(DeviceItem::Description));
        }
        if wanted.stats != HwCounterSet::None && context.config.hw_counters {
            let directory = self.root.listable_child(hw_counters::NAME, context);
            self.hardware = directory
                .map(|own| HwCounters::discover(own, Owner::Device, &mut device.stats, context));
        }
        let has_fault = self.hardware.as_ref().is_some_and(|own| own.directory.has_fault());
        device.stat_list = Coverage::complete_if(!has_fault);
    }

    /// Whether the device must be discovered again.
    pub fn has_changed(&mut self, ownership: &mut Ownership, context: &mut ReadContext) -> bool {
        let hardware = self.hardware.as_mut().map(|hardware| &mut hardware.directory);
        let own = [Some(&mut self.root), self.pci.as_mut(), self.port_list.as_mut(), hardware];
        own.into_iter().flatten().any(Directory::has_changed)
            || self.netdevs.as_mut().is_some_and(Netdevs::has_changed)
            || self.ports.iter_mut().any(PortFiles::has_changed)
            || self
                .pci
                .as_ref()
                .is_some_and(|pci| ownership.retry(pci.path(), &context.config.memory))
            || self.layer_filters.iter_mut().any(|filter| {
                filter.directory.has_changed()
                    || read_layer(&mut filter.directory, context) != filter.layer
            })
    }

    /// False if a directory or a `link_layer` was unreadable, so that a port may be missing or misclassified.
    pub fn knows_all_ports(&self) -> bool {
        let own = [Some(&self.root), self.pci.as_ref(), self.port_list.as_ref()];
        !own.into_iter().flatten().any(Directory::has_fault)
            && self.layer_filters.iter().all(|filter| filter.layer.is_some())
    }

    /// Reads the device's own files for a stage. Call it after the ports' files have been read.
    pub fn read_own(&mut self, stage: Stage, ownership: &Ownership, context: &mut ReadContext) {
        match stage {
            Stage::States => {
                for directory in [Some(&self.root), self.pci.as_ref(), self.port_list.as_ref()]
                    .into_iter()
                    .flatten()
                {
                    directory.report_fault(context);
                }
                self.pci.iter().for_each(|pci| ownership.report_fault(pci.path(), context));
                let is_broken = self.pci.as_ref().is_some_and(Directory::is_broken);
                context.lock().device.doubt =
                    if is_broken { Some(Doubt::Unreadable) } else { ownership.doubt() };
                context.lock().device.port_list =
                    Coverage::complete_if(self.knows_all_ports() && !context.is_late());
            }
            Stage::Pcie => {
                let has_read_all = self
                    .pci
                    .as_mut()
                    .is_none_or(|pci| pci.read_some(&|_| true, context, &mut store));
                context.lock().device.pcie.coverage = Coverage::complete_if(has_read_all);
                // Only a physical function has its own PCIe link.
                let is_physical = context.lock().device.function == Function::Physical;
                let path = match self.pci.as_ref().filter(|_| is_physical) {
                    Some(pci) if pci.has_fault() => PciePath::default(),
                    Some(pci) => self.pcie_path.read(pci.path(), context),
                    None => PciePath { coverage: Coverage::Complete, ..PciePath::default() },
                };
                context.lock().device.pcie.path = path;
            }
            Stage::Identity => {
                self.root.read_some(&|_| true, context, &mut store);
                self.seek_pci_id(context);
                let is_shown = context.config.link_layer.is_none() || !self.ports.is_empty();
                context.lock().device.identity.coverage =
                    Coverage::complete_if(is_shown && !self.root.has_fault() && !context.is_late());
            }
            Stage::HwCounters => {
                self.hardware.iter_mut().for_each(|own| own.read(None, false, context))
            }
            Stage::Waiting
            | Stage::Discovery
            | Stage::Rates
            | Stage::Addresses
            | Stage::Counters
            | Stage::Peers
            | Stage::Done => {}
        }
    }

    /// Call this after the identity has been read, which shows whether there is a `board_id`.
    fn seek_pci_id(&mut self, context: &ReadContext) {
        if context.config.wanted.evidence
            && !self.has_sought_pci_id
            && !self.root.items().any(|item| item == Item::Device(DeviceItem::BoardId))
        {
            self.has_sought_pci_id = true;
            let id = self.pci.as_ref().and_then(|pci| function::pci_id(pci.path()));
            context.lock().device.identity.pci_id = id;
        }
    }
}

fn read_layer(directory: &mut Directory, context: &mut ReadContext) -> Option<LinkLayer> {
    // Once the file is known to be absent, it is not looked for again.
    let is_absent = directory.items().next().is_none();
    let mut link = Link { layer: is_absent.then_some(LinkLayer::InfiniBand), ..Link::default() };
    directory.read(context, &mut |_, _, content| store_link(&mut link, LinkItem::Layer, content));
    link.layer
}

fn store(device: &mut Device, item: Item, content: Content) -> bool {
    let (Device { identity, pcie, .. }, Item::Device(item)) = (device, item) else { return false };
    let text = |place: &mut Vec<u8>| {
        content.text().unwrap_or_default().clone_into(place);
        true
    };
    let number = |place: &mut Option<u64>, parse: fn(&[u8]) -> Option<Option<u64>>| {
        let value = content.text().and_then(parse);
        *place = value.flatten();
        value.is_some() || matches!(content, Content::Absent)
    };
    match item {
        DeviceItem::BoardId => text(&mut identity.board_id),
        DeviceItem::Firmware => text(&mut identity.firmware),
        DeviceItem::HcaType => text(&mut identity.hca_type),
        DeviceItem::Description => text(&mut identity.description),
        DeviceItem::PcieLanes => number(&mut pcie.current.lanes, values::pcie_lanes),
        DeviceItem::PcieMaxLanes => number(&mut pcie.maximum.lanes, values::pcie_lanes),
        DeviceItem::PcieSpeed => {
            number(&mut pcie.current.megatransfers, values::pcie_megatransfers)
        }
        DeviceItem::PcieMaxSpeed => {
            number(&mut pcie.maximum.megatransfers, values::pcie_megatransfers)
        }
    }
}
