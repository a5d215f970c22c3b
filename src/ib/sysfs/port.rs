//! Reads one `ports/N`.

use std::time::Instant;

use super::folder::{Folder, Item, Pass};
use super::hw_counters::{self, Owner};
use super::values::{self, NO_COUNTER};
use crate::ib::config::{Config, Sources};
use crate::ib::counters::{self, Set};
use crate::ib::model::{Link, LinkLayer, Port};
use crate::ib::rates::Moment;
use crate::os::fs;
use crate::scan::cursor::number;

pub struct PortReader {
    /// `link_layer` alone, when it decides whether the rest is read.
    gate: Option<Folder>,
    /// The port's own directory, then those of its counters.
    folders: Vec<Folder>,
    /// Exists only where the traffic counters are 64 bits wide.
    unicast_file: Vec<u8>,
    /// A folder could not be opened.
    damaged: bool,
}

impl PortReader {
    pub fn discover(
        ports: &Folder,
        port: &mut Port,
        config: &Config,
        pass: &mut Pass,
    ) -> Option<Self> {
        let mut link = ports.child(&port.label, pass)?;
        let mut folders = Vec::with_capacity(3);
        if config.sources != Sources::Perfquery && !config.needs.counters.is_empty() {
            discover_counters(&link, &mut folders, port, config, pass);
        }
        let may_ask_perfquery = config.falls_back_on_perfquery(port);

        let needs = config.needs;
        let mut gate = config.link_layer.and_then(|_| ports.child(&port.label, pass));
        if let Some(gate) = &mut gate {
            gate.add("link_layer", Item::LinkLayer);
        }
        let has_no_gate = gate.is_none();
        for (needed, file, item) in [
            (has_no_gate && (needs.everything || may_ask_perfquery), "link_layer", Item::LinkLayer),
            (needs.state, "state", Item::State),
            (needs.state, "phys_state", Item::PhysicalState),
            (needs.rate, "rate", Item::Rate),
            (needs.lid || may_ask_perfquery, "lid", Item::Lid),
        ] {
            if needed {
                link.add(file, item);
            }
        }
        let unicast_file = fs::join(&[link.path(), b"/counters/unicast_rcv_packets"]);
        folders.insert(0, link);
        let damaged = folders.iter().any(|folder| folder.directory().is_none());
        Some(Self { gate, folders, unicast_file, damaged })
    }

    pub fn has_changed(&self) -> bool {
        self.folders.iter().any(Folder::has_changed)
    }

    pub fn read(&mut self, port: &mut Port, config: &Config, pass: &mut Pass) {
        // Kernels from before RoCE have no `link_layer`.
        let layer = (!self.damaged).then_some(LinkLayer::InfiniBand);
        port.link = Link { layer, ..Link::default() };
        port.counters.clear();
        port.counters_unreadable = self.damaged;
        if let Some(gate) = &mut self.gate {
            gate.read(pass, &mut |item, text| store(port, item, text));
        }
        port.hidden = config.link_layer.is_some() && port.link.layer != config.link_layer;
        let start = Instant::now();
        for folder in &mut self.folders {
            if port.hidden {
                folder.release(pass);
            } else {
                folder.read(pass, &mut |item, text| store(port, item, text));
            }
        }
        port.read_at = Moment::since(start);

        let at_ceiling = port.counters.saturated.intersection(Set::traffic());
        if !at_ceiling.is_empty() && fs::status(fs::CWD, &self.unicast_file).is_ok() {
            port.counters.saturated = port.counters.saturated.without(at_ceiling);
        }
    }
}

fn discover_counters(
    link: &Folder,
    folders: &mut Vec<Folder>,
    port: &mut Port,
    config: &Config,
    pass: &mut Pass,
) {
    let mut add_standard = |name: &[u8], kind: counters::Folder| {
        let mut folder = link.child(name, pass)?;
        let wanted = config.needs.counters.intersection(Set::in_folder(kind));
        folder.reserve(wanted.len());
        wanted.iter().for_each(|counter| folder.add(counter.row().file, Item::Counter(counter)));
        folders.push(folder);
        Some(())
    };
    let has_standard = add_standard(b"counters", counters::Folder::Counters).is_some();
    add_standard(b"counters_ext", counters::Folder::Extended);

    port.has_counters = has_standard;
    let wanted = config.hw_counters && (config.needs.everything || !has_standard);
    if (wanted || !has_standard)
        && let Some(mut folder) = link.listable_child(hw_counters::NAME, pass)
    {
        port.has_counters = true;
        let owner = if folders.is_empty() { Owner::PortWithoutCounters } else { Owner::Port };
        if owner == Owner::PortWithoutCounters {
            port.counters.word_bytes = 1;
        }
        if wanted {
            hw_counters::discover(&mut folder, owner, config.needs, &mut port.stats, pass);
            folders.push(folder);
        }
    }
}

fn store(port: &mut Port, item: Item, text: Option<&[u8]>) -> bool {
    let Port { link, counters, stats, .. } = port;
    let value = text.and_then(number);
    match item {
        Item::LinkLayer => return fill(&mut link.layer, text.and_then(values::link_layer)),
        Item::State => return fill(&mut link.state, text.and_then(values::state)),
        Item::PhysicalState => return fill(&mut link.physical_state, text.and_then(values::state)),
        Item::Rate => return fill(&mut link.rate, text.and_then(values::rate)),
        Item::Lid => return fill(&mut link.lid, text.and_then(values::lid)),
        Item::Counter(counter) => {
            if let Some(value) = value {
                counters.store(counter, value, true);
            }
        }
        Item::Stat(index, also_fills) => {
            stats[usize::from(index)].value = value;
            if let Some((counter, value)) = also_fills.zip(value) {
                counters.store(counter, value, false);
            }
        }
        Item::Identity(_) | Item::PcieLanes(_) | Item::PcieSpeed(_) => {}
    }
    let understood = value.is_some() || text == Some(NO_COUNTER);
    port.counters_unreadable |= !understood;
    understood
}

fn fill<T>(place: &mut Option<T>, value: Option<T>) -> bool {
    *place = value;
    place.is_some()
}
