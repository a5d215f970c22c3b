//! Discovers `hw_counters/`, whose files each driver names for itself.

use rustix::fs::FileType;

use super::folder::{Folder, Item, Pass};
use crate::ib::config::Wanted;
use crate::ib::counters::{self, Set, TRAFFIC};
use crate::ib::model::Stat;
use crate::limits;
use crate::os::fs::Entry;
use crate::text::{Lossy, is_plain, look_alike, message, put};

pub const NAME: &[u8] = b"hw_counters";

/// What EFA and bnxt_re call the four traffic counters.
const TRAFFIC_FILES: [&[u8]; 4] = [b"rx_bytes", b"tx_bytes", b"rx_pkts", b"tx_pkts"];

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Device,
    Port,
    /// Has no `counters/`, so its traffic comes from here.
    PortWithoutCounters,
}

/// Chooses the files to read, and makes a place in `stats` for each that has no metric of its own.
pub fn discover(
    folder: &mut Folder,
    owner: Owner,
    needs: Wanted,
    stats: &mut Vec<Stat>,
    pass: &mut Pass,
) {
    let mut known = Set::default();
    let mut others: Vec<Vec<u8>> = Vec::new();
    let hardware = Set::in_folder(counters::Folder::Hardware);
    folder.list(pass, &mut |Entry { name, kind, .. }| {
        match hardware.iter().find(|counter| counter.row().file.as_bytes() == name) {
            _ if kind == FileType::Directory => {}
            Some(counter) if owner != Owner::Device => known.set(counter, true),
            _ => others.insert(others.partition_point(|other| **other < *name), name.to_vec()),
        }
        known.len() + others.len() <= limits::HW_COUNTERS.max
    });
    if let Err(error) = limits::HW_COUNTERS.allow(known.len() + others.len()) {
        pass.stale = true;
        let place = message!("{}", Lossy(folder.path()));
        return pass.report.fail(&error.at(&place).remedy("use --no-hw-counters"));
    }

    folder.reserve(known.len() + others.len());
    for counter in known.intersection(needs.counters).iter() {
        folder.add(counter.row().file, Item::Counter(counter));
    }
    // Comparing every pair is slow for a driver with hundreds of names, and plain ones never collide.
    let may_collide = !others.iter().all(|name| is_plain(name));
    for name in others {
        let place = TRAFFIC_FILES.iter().position(|file| *file == name);
        let fills = place.map(|place| TRAFFIC[place]).filter(|&counter| {
            owner == Owner::PortWithoutCounters && needs.counters.contains(counter)
        });
        if may_collide && stats.iter().any(|stat| look_alike(&stat.name, &name)) {
            pass.stale = true;
            let path = Lossy(folder.path());
            put!(
                pass.report.skip_values(1),
                "{}: two files read as {}; one left out",
                path,
                Lossy(&name)
            );
        } else if needs.everything || fills.is_some() {
            folder.add_owned(name.clone().into(), Item::Stat(stats.len() as u16, fills));
            stats.push(Stat { is_level: is_level(&name), name, value: None });
        }
    }
}

fn is_level(name: &[u8]) -> bool {
    name.starts_with(b"active_")
        || name.starts_with(b"watermark_")
        || matches!(name, b"current_rate" | b"lifespan")
}
