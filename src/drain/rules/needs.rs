//! What a drained node must have again. A reboot erases the history and settings can get lost, and the
//! verdict may then see nothing wrong with a port that is still dead. So the reason records this.

use std::cmp::Reverse;
use std::time::Duration;

use super::faults::Reading;
use super::memory::Memory;
use crate::ib::history::{Record, Seen, Whereabouts};
use crate::ib::link::LinkLayer;
use crate::ib::verdict::{Basis, Role, Standing};
use crate::limits;
use crate::uptime::Uptime;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    /// From the most demanding to the least.
    pub ports: Vec<Link>,
    /// No link may have gone down for this long.
    pub quiet: Duration,
    /// The node rebooted unexpectedly, and Slurm would have kept it DOWN but for our drain.
    pub is_after_crash: bool,
}

/// A healthy port. The rate of a bond is that of one member, and 0 is any rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub is_infiniband: bool,
    pub megabits: u64,
}

/// The ports that the verdict asks for. `with_sides` adds the side ports, if one of those is lost.
pub fn wanted_ports(reading: &Reading, with_sides: bool) -> Vec<Link> {
    let count = reading.verdict.count;
    let stated = reading.stated.expectations;
    let with_role = |role| reading.verdict.standings.iter().filter(move |it| it.role == role);
    let link = |standing: &Standing| {
        let record = standing.record.and_then(|index| reading.past.history.records.get(index));
        let best = record.and_then(|record| record.best_megabits);
        let of_absent = best.into_iter().chain(stated.megabits).min();
        let layer = layer(reading, standing).or(record.and_then(|record| record.layer));
        Link {
            is_infiniband: layer == Some(LinkLayer::InfiniBand),
            megabits: standing.goal.map(|(megabits, _)| megabits).or(of_absent).unwrap_or(0),
        }
    };
    let mut ports: Vec<Link> = with_role(Role::Fabric).map(link).collect();
    ports.sort_unstable();
    // A flag may ask for more ports than the fabric has.
    let mut sides: Vec<Link> = with_role(Role::Side).map(link).collect();
    sides.sort_unstable();
    ports.extend(sides.into_iter().filter(|_| count.is_stated));
    let unseen = Link {
        is_infiniband: stated.link_layer == Some(LinkLayer::InfiniBand),
        megabits: stated.megabits.unwrap_or(0),
    };
    ports.resize(count.expected.min(limits::PORTS.max as u64) as usize, unseen);
    if with_sides && !count.is_stated && with_role(Role::Side).any(|it| it.health.at_most == 0) {
        ports.extend(with_role(Role::Side).map(|_| Link::default()));
    }
    ports.sort_unstable_by_key(|&link| Reverse(link));
    ports
}

/// The healthy ports, and how far flags or a plan have replaced what a reason asks for.
#[derive(Clone, Default)]
pub struct Supply {
    /// From the slowest to the fastest.
    ports: Vec<Link>,
    stated_count: Option<u64>,
}

impl Supply {
    pub fn of(reading: &Reading) -> Self {
        let verdict = reading.verdict;
        let has_plan = verdict.planned_subjects().next().is_some();
        let is_layer_stated = has_plan || reading.stated.expectations.link_layer.is_some();
        let link = |standing: &Standing| Link {
            is_infiniband: is_layer_stated
                || layer(reading, standing) == Some(LinkLayer::InfiniBand),
            megabits: match (standing.goal, standing.subject.port(reading.sample)) {
                (Some((_, Basis::Stated)), _) => u64::MAX,
                (_, port) => port.and_then(|port| port.single_link_megabits()).unwrap_or(0),
            },
        };
        // If a plan names all the ports that are needed, no other may stand in for one of them.
        let of_fabric = verdict.standings.iter().filter(|it| it.role == Role::Fabric).count();
        let is_all_planned = has_plan && of_fabric as u64 >= verdict.count.expected;
        let counts = |it: &&Standing| {
            it.health.at_least > 0
                && (it.role == Role::Fabric || (it.role != Role::Uncounted && !is_all_planned))
        };
        let mut ports: Vec<Link> = verdict.standings.iter().filter(counts).map(link).collect();
        ports.sort_unstable_by_key(|link| link.megabits);
        Self { ports, stated_count: verdict.count.is_stated.then_some(verdict.count.expected) }
    }

    /// Each need takes the slowest port that meets it.
    pub fn meets(&self, needs: &[Link]) -> bool {
        let spare = self.stated_count.map_or(0, |count| (needs.len() as u64).saturating_sub(count));
        let mut left = self.ports.clone();
        needs.iter().skip(spare as usize).all(|need| {
            let meets_it = |port: &Link| {
                port.megabits >= need.megabits && port.is_infiniband >= need.is_infiniband
            };
            left.iter().position(meets_it).map(|index| left.remove(index)).is_some()
        })
    }
}

/// Drops the needs that have run out.
pub fn follow(reading: &Reading, memory: &mut Memory, judges_flaps: bool) {
    let of_fabric = reading.verdict.standings.iter().filter(|it| it.role == Role::Fabric);
    memory.quiet_since =
        of_fabric.clone().filter_map(|it| it.last_down).fold(memory.quiet_since, Uptime::max);
    if !judges_flaps || reading.past.now.since(memory.quiet_since) >= memory.needs.quiet {
        memory.needs.quiet = Duration::ZERO;
    }
    // A port that has left for a bond, or that a new filter leaves out, is not lacking.
    let fabric_ports = of_fabric.count() as u64;
    let have_left = memory.fabric_ports.saturating_sub(fabric_ports) as usize;
    // While InfiniBand is dead, Ethernet ports pass for the fabric. Their leaving must not excuse it.
    let has_infiniband = out_of_sight(reading).any(|it| it.layer == Some(LinkLayer::InfiniBand));
    let needs = &mut memory.needs.ports;
    let first = needs.partition_point(|need| need.is_infiniband && !has_infiniband);
    needs.drain(first..needs.len().min(first + out_of_sight(reading).take(have_left).count()));
    memory.fabric_ports = fabric_ports;
}

/// The ports that were in use, and have been left out by a filter or given to a bond or a virtual machine.
fn out_of_sight<'a>(reading: &Reading<'a>) -> impl Iterator<Item = &'a Record> {
    let records = reading.past.history.records.iter();
    records.filter(|it| (it.whereabouts, it.seen) == (Whereabouts::OutOfSight, Seen::Active))
}

fn layer(reading: &Reading, standing: &Standing) -> Option<LinkLayer> {
    standing.subject.port(reading.sample)?.link.layer
}
