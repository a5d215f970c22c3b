//! Where a port's standard counters come from. Each source has a folder here.
//!
//! All else about a device, its link state and `hw_counters/` too, always comes from `sysfs`.

pub mod context;
pub mod perfquery;
mod pma;
pub mod sysfs;

use self::context::ReadContext;
use super::config::{Config, SourceFlag};
use super::link::{Link, LinkLayer};
use super::sample::{Counters, Source};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    From(Source),
    /// No source has counters for this port.
    Nothing,
    /// What decides could not be read in this cycle.
    Undecided,
}

/// What the sources remember of one port. It lasts as long as the device does.
#[derive(Default)]
pub struct PortMemory {
    widths: pma::Widths,
    /// Whether its `counters/` never answers. This is decided once, so the source cannot flip.
    has_dead_counters: Option<bool>,
}

/// The only place that decides a port's source. It goes by what exists and never by what answered,
/// since the same counter may have another width or meaning in another source.
pub fn choose(flag: SourceFlag, has_sysfs_counters: bool, link: &Link) -> Choice {
    let sysfs = if has_sysfs_counters { Choice::From(Source::Sysfs) } else { Choice::Nothing };
    if !may_query(flag, has_sysfs_counters) {
        return sysfs;
    }
    match (link.layer, link.lid) {
        // Only InfiniBand has management datagrams.
        (Some(LinkLayer::Ethernet | LinkLayer::Unknown), _) => sysfs,
        (Some(LinkLayer::InfiniBand), Some(lid)) if pma::is_unicast(lid) => {
            Choice::From(Source::Perfquery)
        }
        (Some(LinkLayer::InfiniBand), Some(_)) => Choice::Nothing,
        (Some(LinkLayer::InfiniBand), None) | (None, _) => Choice::Undecided,
    }
}

/// Whether [`choose`] looks at the link layer and the LID, which must then be read.
pub fn may_query(flag: SourceFlag, has_sysfs_counters: bool) -> bool {
    match flag {
        SourceFlag::Auto => !has_sysfs_counters,
        SourceFlag::Sysfs => false,
        SourceFlag::Perfquery => true,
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
    let Config { source, wanted, .. } = context.config;
    let choice = if wanted.counters.is_empty() {
        Choice::Nothing
    } else {
        choose(*source, files.has_counters(), &context.lock().device.ports[index].link)
    };
    let counters = match choice {
        Choice::From(Source::Sysfs) => {
            return files.read_counters(&mut memory.has_dead_counters, index, context);
        }
        Choice::From(Source::Perfquery) => {
            perfquery::ask(&mut memory.widths, index, ports_left, context)
        }
        Choice::Nothing => Counters::Absent,
        Choice::Undecided => Counters::Unreadable(None),
    };
    context.lock().device.ports[index].counters = counters;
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
            assert_eq!(choose(flag, has_counters, &link), expected, "{layer:?} {lid:?}");
        }
    }
}
