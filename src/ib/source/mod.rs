//! Where a port's standard counters come from. Each source has a folder here.
//!
//! Everything else about a device, including its link state and `hw_counters/`, always comes from `sysfs`.
//!
//! A new source is a function that returns one port's `Counters`. Add a variant to `sample::Source` and to
//! `config::SourceFlag`, and the compiler leads you to `choose()`, `may_query()`, `read_counters()` and the label.
//! Give the flag its word in `cli/node.rs`. Report each blocking call with `ReadContext::call_returned`, and keep
//! what must outlast a cycle in `PortMemory`.

pub mod context;
pub mod mad;
pub mod perfquery;
mod pma;
pub mod sysfs;

use self::context::ReadContext;
use super::config::{Config, SourceFlag};
use super::link::{Link, LinkLayer, is_unicast};
use super::sample::{Counters, Function, Source};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    From(Source),
    /// No source has counters for this port.
    Nothing,
    /// The port's link layer or LID could not be read in this cycle, so no source can be chosen.
    Undecided,
}

/// What the sources remember of one port. It lasts as long as the device does.
#[derive(Default)]
pub struct PortMemory {
    widths: pma::Widths,
    files: sysfs::CounterMemory,
    /// Whether perfquery is installed. The first attempt to run it decides this permanently.
    has_perfquery: Option<bool>,
    datagrams: Option<Box<mad::Client>>,
}

/// What `choose` needs to know about a port, apart from its link.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    has_sysfs_counters: bool,
    lacks_perfquery: bool,
    is_omni_path: bool,
    function: Function,
}

/// The only place that decides a port's source. The choice depends on what exists, never on whether a read
/// succeeded, because the same counter may have another size or meaning in another source.
pub fn choose(flag: SourceFlag, facts: Facts, link: &Link) -> Choice {
    let sysfs =
        if facts.has_sysfs_counters { Choice::From(Source::Sysfs) } else { Choice::Nothing };
    let query = match flag {
        SourceFlag::Sysfs => return sysfs,
        SourceFlag::Auto if facts.has_sysfs_counters => return sysfs,
        SourceFlag::Auto if facts.lacks_perfquery => Source::Mad,
        SourceFlag::Auto | SourceFlag::Perfquery => Source::Perfquery,
        SourceFlag::Mad if facts.suits_mads() => Source::Mad,
        SourceFlag::Mad => return sysfs,
    };
    match (link.layer, link.lid) {
        // Only InfiniBand has MADs.
        (Some(LinkLayer::Ethernet | LinkLayer::Unknown), _) => sysfs,
        (Some(LinkLayer::InfiniBand), Some(lid)) if is_unicast(lid) => Choice::From(query),
        (Some(LinkLayer::InfiniBand), Some(_)) => Choice::Nothing,
        (Some(LinkLayer::InfiniBand), None) | (None, _) => Choice::Undecided,
    }
}

impl Facts {
    /// Whether to read this port with MADs. Omni-Path has its own MAD formats, and a sub-device has no QP1.
    /// For a virtual function, sysfs counts its own traffic, but a MAD may show the whole physical port's.
    fn suits_mads(self) -> bool {
        match self.function {
            _ if self.is_omni_path => false,
            Function::Physical => true,
            Function::Virtual(_) => !self.has_sysfs_counters,
            Function::SubDevice => false,
        }
    }
}

/// Whether [`choose`] may look at the link layer and the LID, which must then be read.
pub fn may_query(flag: SourceFlag, has_sysfs_counters: bool) -> bool {
    match flag {
        SourceFlag::Auto => !has_sysfs_counters,
        SourceFlag::Sysfs => false,
        SourceFlag::Perfquery | SourceFlag::Mad => true,
    }
}

/// Reads the counters of the device's port at `index`. `ports_left` includes this one.
pub fn read_counters(
    files: &mut sysfs::PortFiles,
    memory: &mut PortMemory,
    index: usize,
    ports_left: usize,
    context: &mut ReadContext,
) {
    let Config { source, is_perfquery_optional, .. } = context.config;
    let progress = context.lock();
    let (function, link) = (progress.device.function, progress.device.ports[index].link.clone());
    drop(progress);
    let facts = Facts {
        has_sysfs_counters: files.has_counters(),
        lacks_perfquery: memory.has_perfquery == Some(false),
        is_omni_path: files.is_omni_path(),
        function,
    };
    let lid = link.lid.unwrap_or_default() as u16;
    let mut counters = match choose(*source, facts, &link) {
        Choice::From(Source::Sysfs) => {
            return files.read_counters(&mut memory.files, index, context);
        }
        Choice::From(Source::Perfquery) => {
            // We detect a missing perfquery by trying to run it, because searching PATH here may hang.
            let is_optional =
                *is_perfquery_optional && facts.suits_mads() && memory.has_perfquery.is_none();
            let answer =
                perfquery::ask(&mut memory.widths, is_optional, index, ports_left, context);
            memory.has_perfquery = Some(answer.is_some());
            match answer {
                Some(counters) => counters,
                None => return read_counters(files, memory, index, ports_left, context),
            }
        }
        Choice::From(Source::Mad) => {
            memory.client(index, context).read_counters(lid, ports_left, context)
        }
        Choice::Nothing => Counters::Absent,
        Choice::Undecided => Counters::Unreadable(None),
    };
    memory.client(index, context).confirm_lid(lid, &mut counters, context);
    context.lock().device.ports[index].counters = counters;
}

/// Queries the port's peer, if the port has its own InfiniBand link.
pub fn read_peer(
    files: &sysfs::PortFiles,
    memory: &mut PortMemory,
    index: usize,
    context: &mut ReadContext,
) {
    let progress = context.lock();
    let has_peer = progress.device.may_have_peer(&progress.device.ports[index]);
    drop(progress);
    if has_peer && !files.is_omni_path() {
        memory.client(index, context).read_peer(index, context);
    }
}

impl PortMemory {
    fn client(&mut self, index: usize, context: &ReadContext) -> &mut mad::Client {
        self.datagrams.get_or_insert_with(|| Box::new(mad::Client::new(index, context)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_follows_from_the_flag_and_from_what_exists() {
        use LinkLayer::{Ethernet, InfiniBand};
        let (sysfs, perfquery) = (Choice::From(Source::Sysfs), Choice::From(Source::Perfquery));
        for (flag, has_counters, layer, lid, expected) in [
            (SourceFlag::Auto, true, None, None, sysfs),
            (SourceFlag::Auto, false, Some(InfiniBand), Some(0xbfff), perfquery),
            (SourceFlag::Auto, false, Some(InfiniBand), Some(0xc000), Choice::Nothing),
            (SourceFlag::Auto, false, Some(Ethernet), Some(1), Choice::Nothing),
            (SourceFlag::Sysfs, false, Some(InfiniBand), Some(1), Choice::Nothing),
            (SourceFlag::Perfquery, true, Some(Ethernet), Some(0), sysfs),
            (SourceFlag::Perfquery, true, Some(InfiniBand), Some(0), Choice::Nothing),
            (SourceFlag::Perfquery, true, Some(InfiniBand), None, Choice::Undecided),
            (SourceFlag::Perfquery, true, None, Some(1), Choice::Undecided),
        ] {
            let link = Link { layer, lid, ..Link::default() };
            let facts = Facts { has_sysfs_counters: has_counters, ..Facts::default() };
            assert_eq!(choose(flag, facts, &link), expected, "{layer:?} {lid:?}");
        }
    }

    #[test]
    fn datagrams_serve_the_ports_that_they_suit() {
        let (sysfs, mad) = (Choice::From(Source::Sysfs), Choice::From(Source::Mad));
        let bare = Facts { lacks_perfquery: true, ..Facts::default() };
        let full = Facts { has_sysfs_counters: true, ..bare };
        let function = Function::Virtual(None);
        for (flag, facts, expected) in [
            (SourceFlag::Auto, full, sysfs),
            (SourceFlag::Auto, bare, mad),
            (SourceFlag::Mad, full, mad),
            (SourceFlag::Mad, Facts { is_omni_path: true, ..full }, sysfs),
            (SourceFlag::Mad, Facts { function, ..full }, sysfs),
            (SourceFlag::Mad, Facts { function, ..bare }, mad),
            (SourceFlag::Mad, Facts { function: Function::SubDevice, ..bare }, Choice::Nothing),
        ] {
            let link = Link { layer: Some(LinkLayer::InfiniBand), lid: Some(1), ..Link::default() };
            assert_eq!(choose(flag, facts, &link), expected);
        }
    }
}
