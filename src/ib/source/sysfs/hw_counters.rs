//! Reads a `hw_counters/` directory, of a device or of a port.

use rustix::fs::FileType;

use super::directory::{Content, Directory, Item};
use super::values::NO_COUNTER;
use crate::ib::config::{Config, HwCounterSet};
use crate::ib::counters::hardware::{self, TRAFFIC_FILES};
use crate::ib::counters::{Class, Flow, Set, TRAFFIC, Traffic, Width, lean};
use crate::ib::read_time::ReadTime;
use crate::ib::sample::{Counters, Device, FileName, HwCounter, Port, Source};
use crate::ib::source::context::ReadContext;
use crate::limits;
use crate::scan::cursor::number;

pub const NAME: &[u8] = b"hw_counters";

pub struct HwCounters {
    pub directory: Directory,
    /// The files to sum for each flow, if the port's traffic comes from this directory.
    traffic: Traffic<&'static [&'static str]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Device,
    Port,
    /// The port has no `counters/`, or one that may refuse all reads, so its traffic may come from here.
    PortWithoutCounters,
}

impl HwCounters {
    /// Chooses the files to read, and adds an entry for each to `stats`.
    pub fn discover(
        mut directory: Directory,
        owner: Owner,
        stats: &mut Vec<HwCounter>,
        context: &ReadContext,
    ) -> Self {
        let Config { wanted, skipped_counters, .. } = context.config;
        let mut names = directory.list(&limits::HW_COUNTERS, &mut |entry| {
            let is_skipped = skipped_counters.iter().any(|file| file.as_bytes() == entry.name);
            // Real names are ASCII. Two names with invalid UTF-8 or control bytes could give the same label.
            let is_text =
                str::from_utf8(entry.name).is_ok_and(|name| !name.chars().any(char::is_control));
            (entry.kind != FileType::Directory && is_text && !is_skipped)
                .then(|| file_name(entry.name))
        });
        directory.release(context);
        names.sort_unstable();
        let traffic = Traffic::from_fn(|flow| {
            let is_here = |files: &&[&str]| {
                files.iter().all(|file| names.iter().any(|name| **name == *file.as_bytes()))
            };
            let is_wanted =
                owner == Owner::PortWithoutCounters && wanted.counters.contains(TRAFFIC.get(flow));
            TRAFFIC_FILES
                .get(flow)
                .iter()
                .copied()
                .filter(|_| is_wanted)
                .find(is_here)
                .unwrap_or_default()
        });
        let mut own = Self { directory, traffic };
        // A device's files may repeat its ports' errors, so at device level only class `Adapter` counts.
        let class = |name: &[u8]| {
            let is_here = |&class: &Class| (class == Class::Adapter) == (owner == Owner::Device);
            hardware::class(name).filter(is_here)
        };
        let is_wanted = |name: &[u8]| match wanted.stats {
            HwCounterSet::None => false,
            HwCounterSet::Errors => class(name).is_some(),
            HwCounterSet::Lean if owner == Owner::Device => class(name).is_some(),
            HwCounterSet::Lean => lean::has_stat(name),
            HwCounterSet::All => true,
        };
        names.retain(|name| is_wanted(name) || flow_of(&traffic, name).is_some());
        own.directory.reserve(names.len());
        stats.reserve_exact(names.len());
        for name in names {
            own.directory.add_owned(name.clone(), Item::HwCounter(stats.len()));
            let family = is_wanted(&name).then(|| hardware::family(&name, owner != Owner::Device));
            stats.push(HwCounter {
                family,
                class: class(&name),
                name,
                interface: None,
                value: None,
            });
        }
        own
    }

    /// The traffic counters that come from this directory. If it cannot be listed, assume all four do.
    pub fn traffic_counters(&self) -> Set {
        let is_here =
            |&flow: &Flow| self.directory.has_fault() || !self.traffic.get(flow).is_empty();
        Flow::ALL.into_iter().filter(is_here).map(|flow| TRAFFIC.get(flow)).collect()
    }

    /// `port` is the port's index in `Device::ports`, or `None` for the device's own directory.
    pub fn read(&mut self, port: Option<usize>, fills_traffic: bool, context: &mut ReadContext) {
        let traffic = if fills_traffic { self.traffic } else { Traffic::default() };
        let mut times: Traffic<Option<ReadTime>> = Traffic::default();
        self.directory.read(context, &mut |device, item, content| {
            let Item::HwCounter(index) = item else { return false };
            let stat = &mut stats_of(device, port)[index];
            stat.value = content.text().and_then(number);
            let is_valid = stat.value.is_some() || content.text() == Some(NO_COUNTER);
            if let (Some(flow), Content::Text(_, time), Some(port)) =
                (flow_of(&traffic, &stat.name), content, port)
            {
                let time = time.spanning(times.get(flow));
                *times.get_mut(flow) = Some(time);
                add_up(&mut device.ports[port], flow, traffic.get(flow), time);
            }
            is_valid
        });
    }
}

fn file_name(name: &[u8]) -> FileName {
    let known = hardware::OWN_METRICS.iter().find(|row| row.file.as_bytes() == name);
    known.map_or_else(|| name.to_vec().into(), |row| row.file.as_bytes().into())
}

fn flow_of(traffic: &Traffic<&[&str]>, name: &[u8]) -> Option<Flow> {
    Flow::ALL.into_iter().find(|&flow| traffic.get(flow).iter().any(|file| file.as_bytes() == name))
}

fn stats_of(device: &mut Device, port: Option<usize>) -> &mut [HwCounter] {
    match port {
        Some(index) => &mut device.ports[index].stats,
        None => &mut device.stats,
    }
}

/// Fills in a flow's standard counter once all its files have been read.
fn add_up(port: &mut Port, flow: Flow, files: &[&str], time: ReadTime) {
    let value = |file: &str| port.stats.iter().find(|stat| stat.name == file.as_bytes())?.value;
    let sum = files.iter().try_fold(0_u64, |sum, file| sum.checked_add(value(file)?));
    if let (Some(sum), Counters::Read(Source::Sysfs, readings)) = (sum, &mut port.counters) {
        readings.store(TRAFFIC.get(flow), sum, Width::Wide, time);
    }
}
