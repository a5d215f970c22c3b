//! The files of one `ports/N`.

use std::cell::Cell;

use rustix::io::Errno;

use super::directory::{Content, Directory, Item, LinkItem};
use super::function::Driver;
use super::hw_counters::{self, HwCounters, Owner};
use super::interface::InterfaceFiles;
use super::lid_memory::LidMemory;
use super::values::{self, NO_COUNTER};
use crate::ib::config::HwCounterSet;
use crate::ib::counters::{Counter, EXTENDED_TRAFFIC, Flow, Group, Readings, Set, Width};
use crate::ib::link::{Link, LinkLayer, PhysicalState, PortState, ShortText};
use crate::ib::sample::{Counters, Coverage, Device, Port, Source};
use crate::ib::source::context::{ReadContext, Stage};
use crate::ib::source::may_query;
use crate::os::fs::{self, CWD};
use crate::scan::cursor::number;

pub struct PortFiles {
    own: Directory,
    standard: Option<Directory>,
    extended: Option<Directory>,
    hardware: Option<HwCounters>,
    interface: InterfaceFiles,
    lids: LidMemory,
    /// The port has a `counters/` or a `hw_counters/`, whether or not we read it.
    has_counters: bool,
    driver: Driver,
    /// This file exists only where the traffic counters are 64 bits wide.
    unicast_file: Vec<u8>,
}

/// Facts about a port's counters that survive rediscovery, so that a series always comes from the same files.
#[derive(Default)]
pub struct CounterMemory {
    /// Whether the port's `counters/` refuses every read. This is decided once.
    refuses_reads: Option<bool>,
    /// Traffic has been read from `counters_ext/`, so we never fall back to the 32-bit files.
    had_extended_traffic: bool,
}

impl PortFiles {
    /// `own` is the port's directory.
    pub fn discover(
        own: Directory,
        port: &mut Port,
        driver: Driver,
        context: &ReadContext,
    ) -> Self {
        let (config, wanted) = (context.config, context.config.wanted);
        let unicast_file = [own.path(), b"/counters/unicast_rcv_packets"].concat();
        let mut files = Self {
            own,
            unicast_file,
            standard: None,
            extended: None,
            hardware: None,
            interface: InterfaceFiles::new(port.netdev.clone()),
            lids: LidMemory::default(),
            has_counters: false,
            driver,
        };
        if !wanted.counters.is_empty() {
            files.discover_counters(port, context);
        }
        let has_fault = files.hardware.as_ref().is_some_and(|own| own.directory.has_fault());
        port.stat_list = Coverage::complete_if(!has_fault);
        let has_choice =
            !wanted.counters.is_empty() && may_query(config.source, files.has_counters);
        let wants_layer = wanted.link_layer || has_choice || Stage::Rates.is_wanted(config);
        for (is_wanted, name, item) in [
            (config.link_layer.is_none() && wants_layer, "link_layer", LinkItem::Layer),
            (wanted.state, "state", LinkItem::State),
            (wanted.state, "phys_state", LinkItem::PhysicalState),
            (wanted.rate, "rate", LinkItem::Rate),
            (wanted.lid || has_choice, "lid", LinkItem::Lid),
            (wanted.evidence, "sm_lid", LinkItem::ManagerLid),
        ] {
            if is_wanted {
                files.own.add(name, Item::Link(item));
            }
        }
        // The kernel answers these two from its cache, without the driver.
        if wanted.guid {
            files.own.add("gids/0", Item::Gid);
        }
        if Stage::Rates.is_wanted(config) {
            files.own.add("gid_attrs/ndevs/0", Item::Netdev);
        }
        files.own.release(context);
        files
    }

    fn discover_counters(&mut self, port: &mut Port, context: &ReadContext) {
        let (config, wanted) = (context.config, context.config.wanted);
        let with_files = |name: &[u8], group: Group| {
            let mut directory = self.own.child(name, context)?;
            let counters = wanted
                .counters
                .intersection(Set::matching(|row| row.group == group))
                .without(self.driver.always_zero_counters());
            directory.reserve(counters.len());
            counters
                .iter()
                .for_each(|counter| directory.add(counter.row().file, Item::Counter(counter)));
            directory.release(context);
            Some(directory)
        };
        self.standard = with_files(b"counters", Group::Standard);
        self.extended = with_files(b"counters_ext", Group::Extended);
        self.has_counters = self.standard.is_some();
        let may_hold_traffic = !self.has_standard_files() || self.driver == Driver::BnxtRe;
        let is_read =
            config.hw_counters && (wanted.stats != HwCounterSet::None || may_hold_traffic);
        if (is_read || !self.has_counters)
            && let Some(directory) = self.own.listable_child(hw_counters::NAME, context)
        {
            let owner = if may_hold_traffic { Owner::PortWithoutCounters } else { Owner::Port };
            self.has_counters = true;
            self.hardware =
                is_read.then(|| HwCounters::discover(directory, owner, &mut port.stats, context));
        }
    }

    pub fn has_counters(&self) -> bool {
        self.has_counters
    }

    pub fn is_omni_path(&self) -> bool {
        self.driver == Driver::Hfi1
    }

    fn has_standard_files(&self) -> bool {
        self.standard.is_some() || self.extended.is_some()
    }

    pub fn has_changed(&mut self) -> bool {
        let hardware = self.hardware.as_mut().map(|hardware| &mut hardware.directory);
        let directories =
            [Some(&mut self.own), self.standard.as_mut(), self.extended.as_mut(), hardware];
        directories.into_iter().flatten().any(Directory::has_changed)
    }

    /// `index` is the port's index in `Device::ports`, here and below.
    pub fn read_link(&mut self, stage: Stage, index: usize, context: &mut ReadContext) {
        match stage {
            Stage::States => self.read_states(index, context),
            Stage::Rates => self.read_rate(index, context),
            _ => self.read_addresses(index, context),
        }
    }

    fn read_states(&mut self, index: usize, context: &mut ReadContext) {
        self.own.report_fault(context);
        let has_layer_file = self.own.items().any(|item| item == Item::Link(LinkItem::Layer));
        if !has_layer_file && !self.own.has_fault() {
            let layer = context.config.link_layer.unwrap_or(LinkLayer::InfiniBand);
            context.lock().device.ports[index].link.layer = Some(layer);
        }
        // Each of the states costs up to five firmware commands. `state` is read first, so that `phys_state`
        // can be skipped for an active port.
        let is_active = Cell::new(false);
        let wanted = context.config.wanted;
        let pick = |item| match item {
            Item::Link(LinkItem::Layer | LinkItem::State) => true,
            Item::Link(LinkItem::PhysicalState) => wanted.physical_state || !is_active.get(),
            _ => false,
        };
        self.own.read_some(&pick, context, &mut |device, item, content| {
            let is_valid = store(&mut device.ports[index], item, content);
            is_active.set(device.ports[index].link.is_active());
            is_valid
        });
    }

    /// The interface comes first, since the rate of a bond follows from its members.
    fn read_rate(&mut self, index: usize, context: &mut ReadContext) {
        let layer = context.lock().device.ports[index].link.layer;
        if context.config.wanted.identity || layer == Some(LinkLayer::Ethernet) {
            self.own.read_some(&|item| item == Item::Netdev, context, &mut |device, _, content| {
                device.ports[index].netdev = match content.text() {
                    Some(name @ [_, ..]) => ShortText::from_slice(name).unwrap_or_default(),
                    _ => self.interface.claimed.clone(),
                };
                true
            });
        }
        self.interface.read(self.own.path(), index, context);
        let pick = |item| item == Item::Link(LinkItem::Rate);
        self.own.read_some(&pick, context, &mut |device, item, content| {
            let is_valid = store(&mut device.ports[index], item, content);
            self.interface.correct_rate(&mut device.ports[index]);
            is_valid
        });
    }

    fn read_addresses(&mut self, index: usize, context: &mut ReadContext) {
        let needs_lid = self.lids.recall_own(&mut context.lock().device.ports[index].link);
        let pick = |item| item == Item::Gid || (needs_lid && item == Item::Link(LinkItem::Lid));
        let store = &mut |device: &mut Device, item, content: Content| {
            store(&mut device.ports[index], item, content)
        };
        self.own.read_some(&pick, context, store);
        if self.lids.recall_manager(&mut context.lock().device.ports[index].link) {
            self.own.read_some(&|item| item == Item::Link(LinkItem::ManagerLid), context, store);
        }
        self.lids.remember(&context.lock().device.ports[index].link);
    }

    pub fn read_counters(
        &mut self,
        memory: &mut CounterMemory,
        index: usize,
        context: &mut ReadContext,
    ) {
        if self.driver == Driver::BnxtRe
            && *memory.refuses_reads.get_or_insert_with(|| self.refuses_all_reads())
        {
            self.standard = None;
        }
        context.lock().device.ports[index].counters =
            Counters::Read(Source::Sysfs, self.unread(memory));
        for directory in [&mut self.standard, &mut self.extended].into_iter().flatten() {
            directory.read(context, &mut |device, item, content| {
                let (Item::Counter(counter), Some(readings)) =
                    (item, device.ports[index].counters.readings_mut())
                else {
                    return false;
                };
                match (content, content.text().and_then(number)) {
                    (Content::Text(_, time), Some(value)) => {
                        readings.store(counter, value, Width::Narrow, time)
                    }
                    (Content::Absent | Content::Text(NO_COUNTER, _), _) => {
                        readings.missing.set(counter, false)
                    }
                    _ => return false,
                }
                true
            });
        }
        self.detect_widths(memory, index, context);
    }

    /// Some releases of bnxt_re offer `counters/`, and refuse every read of it.
    fn refuses_all_reads(&self) -> bool {
        let Some(directory) = &self.standard else { return false };
        let mut results = Counter::all()
            .map(|counter| {
                fs::read_short(
                    CWD,
                    &[directory.path(), b"/", counter.row().file.as_bytes()].concat(),
                )
            })
            .filter(|result| *result != Err(Errno::NOENT))
            .peekable();
        results.peek().is_some() && results.all(|result| result == Err(Errno::INVAL))
    }

    /// The initial readings of a cycle, in which every counter that is thought to exist is marked as missing.
    fn unread(&self, memory: &CounterMemory) -> Readings {
        let mut readings = Readings::default();
        let directories = [&self.standard, &self.extended].into_iter().flatten();
        for item in directories.flat_map(Directory::items) {
            if let Item::Counter(counter) = item {
                readings.missing.set(counter, true);
            }
        }
        readings.word_bytes = self.driver.word_bytes();
        if let Some(hardware) = self.hardware.as_ref().filter(|_| !self.has_standard_files()) {
            (readings.missing, readings.word_bytes) = (hardware.traffic_counters(), 1);
        }
        readings.has_extended_traffic = self.has_extended_traffic(memory);
        readings
    }

    fn has_extended_traffic(&self, memory: &CounterMemory) -> bool {
        let is_traffic = |item: Item| {
            Flow::ALL.iter().any(|&flow| item == Item::Counter(EXTENDED_TRAFFIC.get(flow)))
        };
        memory.had_extended_traffic
            || self.extended.iter().flat_map(Directory::items).any(is_traffic)
    }

    /// Decides whether the traffic counters are 32-bit or 64-bit. That depends on which files exist, which is
    /// known only after they have been read.
    fn detect_widths(&self, memory: &mut CounterMemory, index: usize, context: &ReadContext) {
        let mut progress = context.lock();
        let Some(readings) = progress.device.ports[index].counters.readings_mut() else { return };
        readings.has_extended_traffic = self.has_extended_traffic(memory);
        memory.had_extended_traffic |=
            Flow::ALL.iter().any(|&flow| readings.present.contains(EXTENDED_TRAFFIC.get(flow)));
        let at_ceiling = readings.saturated().intersection(Set::traffic());
        drop(progress);
        if !at_ceiling.is_empty()
            && fs::status(CWD, &self.unicast_file).is_ok()
            && let Some(readings) = context.lock().device.ports[index].counters.readings_mut()
        {
            readings.narrow = readings.narrow.without(at_ceiling);
        }
    }

    pub fn read_hw_counters(&mut self, index: usize, context: &mut ReadContext) {
        let fills_traffic = !self.has_standard_files();
        if let Some(hardware) = &mut self.hardware {
            hardware.read(Some(index), fills_traffic, context);
        }
        self.interface.read_errors(index, context);
    }
}

fn store(port: &mut Port, item: Item, content: Content) -> bool {
    if let Item::Link(item) = item {
        return store_link(&mut port.link, item, content);
    }
    let guid = content.text().and_then(values::guid);
    port.guid = guid.filter(|&guid| guid != 0);
    guid.is_some()
}

pub fn store_link(link: &mut Link, item: LinkItem, content: Content) -> bool {
    fn fill<T>(place: &mut Option<T>, value: Option<T>) -> bool {
        *place = value;
        place.is_some()
    }
    match (item, content) {
        // Kernels from before RoCE have no such file.
        (LinkItem::Layer, Content::Absent) => fill(&mut link.layer, Some(LinkLayer::InfiniBand)),
        (_, Content::Absent | Content::Failed) => false,
        (LinkItem::Layer, Content::Text(text, _)) => {
            fill(&mut link.layer, values::link_layer(text))
        }
        (LinkItem::State, Content::Text(text, _)) => {
            fill(&mut link.state, values::state(text).map(PortState::from_id))
        }
        (LinkItem::PhysicalState, Content::Text(text, _)) => {
            fill(&mut link.physical_state, values::state(text).map(PhysicalState::from_id))
        }
        (LinkItem::Rate, Content::Text(text, time)) => {
            fill(&mut link.rate, values::rate(text, time))
        }
        (LinkItem::Lid, Content::Text(text, _)) => fill(&mut link.lid, values::lid(text)),
        (LinkItem::ManagerLid, Content::Text(text, _)) => {
            fill(&mut link.manager_lid, values::lid(text))
        }
    }
}
