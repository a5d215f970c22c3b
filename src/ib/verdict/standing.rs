//! What is asked of one port, and whether it meets that. The count and the findings both follow from this.

use std::time::Duration;

use super::bounds::Bounds;
use super::expectations::{Expectations, Flaps};
use super::inference::{Inference, Role};
use super::problem::{Basis, Flapping, Slowness};
use super::subject::Subject;
use crate::ib::counters::{Class, Counter};
use crate::ib::error_counters::End;
use crate::ib::history::Record;
use crate::ib::link::PortState;
use crate::ib::sample::{Device, Doubt, Port};
use crate::uptime::Uptime;

/// A switch's upgrade or a repair takes a link down several times, but not for longer than this.
const LONGEST_REPAIR: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
pub struct Standing {
    pub subject: Subject,
    pub role: Role,
    /// Its index in the history.
    pub record: Option<usize>,
    /// What it adds to the number of healthy ports.
    pub health: Bounds,
    /// The rate of a single link below which it is not healthy.
    pub goal: Option<(u64, Basis)>,
    pub slowness: Option<Slowness>,
    pub flapping: Option<Flapping>,
    /// When its link last went down, unless that was while the node booted.
    pub last_down: Option<Uptime>,
    /// A flag or the plan asks for another link layer.
    pub is_of_other_layer: bool,
    pub may_be_real_fabric: bool,
}

/// The times between which link downs are judged.
#[derive(Clone, Copy)]
pub struct Period {
    pub start: Uptime,
    pub now: Uptime,
}

impl Standing {
    pub fn of_absent(inference: &Inference, subject: Subject) -> Self {
        Self {
            record: inference.record,
            may_be_real_fabric: inference.may_be_real_fabric,
            ..Self::absent(subject, inference.role)
        }
    }

    pub fn absent(subject: Subject, role: Role) -> Self {
        Self {
            subject,
            role,
            record: None,
            health: Bounds::ZERO,
            goal: None,
            slowness: None,
            flapping: None,
            last_down: None,
            is_of_other_layer: false,
            may_be_real_fabric: false,
        }
    }

    /// `expected` includes what the plan says of this port.
    pub fn of_port(
        inference: &Inference,
        (device, port): (&Device, &Port),
        record: Option<&Record>,
        expected: &Expectations,
        period: Period,
    ) -> Self {
        let is_fabric = inference.role == Role::Fabric;
        let goal = goal(port, record, expected);
        let members = members_sharing(port, record, expected);
        let rate = port.single_link_megabits().filter(|_| port.link.is_active());
        let shortfall = |goal: Option<(u64, Basis)>| {
            let (found, (goal, basis)) = rate.zip(goal)?;
            let members = if basis == Basis::Stated { members } else { 1 };
            (found.saturating_mul(members) < goal).then_some(Slowness { found, goal, basis })
        };
        let slowness = shortfall(goal);
        // A stated rate replaces what the like ports suggest.
        let of_like_ports = inference.faster_megabits.filter(|_| expected.megabits.is_none());
        let flapping = record
            .zip(expected.limits.flaps)
            .and_then(|(record, flaps)| flapping(record, flaps, period))
            .map(|it| Flapping { is_lasting: it.is_lasting && !may_be_harmless(port), ..it });
        let conditions = [
            port.link.state.map(|state| state == PortState::Active),
            if goal.is_some() && rate.is_none() { None } else { Some(slowness.is_none()) },
            expected.meets_best_rate(port),
            expected.has_expected_layer(port),
            device.is_usable(),
            // A Fabric Manager link leads to the NVSwitches, not to the fabric.
            matches!(device.doubt, None | Some(Doubt::UnlikelyManaged)).then_some(true),
            Some(!(is_fabric && flapping.is_some_and(|flapping| flapping.is_lasting))),
        ];
        Self {
            subject: inference.subject,
            role: inference.role,
            record: inference.record,
            health: Bounds::one_if(&conditions),
            goal: goal.map(|(rate, basis)| match basis {
                Basis::Stated => (rate.div_ceil(members), basis),
                _ => (rate, basis),
            }),
            slowness: slowness.or(shortfall(of_like_ports.map(|rate| (rate, Basis::LikePorts)))),
            flapping,
            last_down: record
                .and_then(|record| downs(record, period.start).map(|(at, ..)| at).max()),
            is_of_other_layer: expected.is_of_other_layer(port),
            may_be_real_fabric: inference.may_be_real_fabric,
        }
    }

    /// It is healthy, but slower than the ports that are like it.
    pub fn is_outvoted(&self) -> bool {
        self.slowness.is_some_and(|slowness| slowness.basis == Basis::LikePorts)
    }
}

/// The rate below which the port is not healthy.
fn goal(port: &Port, record: Option<&Record>, expected: &Expectations) -> Option<(u64, Basis)> {
    match expected.megabits.filter(|_| !expected.is_of_other_layer(port)) {
        Some(stated) => Some((stated, Basis::Stated)),
        None => Some((record?.best_megabits?, Basis::Earlier)),
    }
}

/// A stated rate may be that of a whole bond, unless each member has reached it. Dead members count too,
/// since they are a finding of their own.
fn members_sharing(port: &Port, record: Option<&Record>, expected: &Expectations) -> u64 {
    let is_of_one = record.is_some_and(|record| record.best_megabits >= expected.megabits);
    let bond = port.bond().filter(|bond| bond.adds_up && !is_of_one);
    bond.map_or(1, |bond| bond.members.len().max(1) as u64)
}

/// A bond stays up while the two switches of a pair are upgraded in turn. And an interface also loses its
/// carrier when its MTU or its rings are changed, which the port's own counter would not count.
fn may_be_harmless(port: &Port) -> bool {
    let own = port.counters.readings().and_then(|readings| readings.raw(Counter::LINK_DOWNED));
    port.bond().is_some() || (port.interface.is_some() && own == Some(0))
}

/// The time, number and gap of each rise. Only our end counts, since the peer counts the same link downs.
fn downs(record: &Record, start: Uptime) -> impl Iterator<Item = (Uptime, u64, Duration)> + Clone {
    let counters = record.tally.counters.iter();
    let counters = counters.filter(|it| it.class == Some(Class::LinkDown) && it.end() == End::Near);
    counters.flat_map(move |it| it.rises_since(start)).map(|rise| (rise.at, rise.added, rise.gap))
}

fn flapping(record: &Record, flaps: Flaps, period: Period) -> Option<Flapping> {
    let recent =
        downs(record, period.start).filter(|&(at, ..)| period.now.since(at) < flaps.window);
    // Link downs between two readings that are far apart may have been spread evenly over that time.
    let windows = |gap: Duration| gap.as_micros().div_ceil(flaps.window.as_micros().max(1)).max(1);
    let counted = recent.clone().map(|(_, added, gap)| added.div_ceil(windows(gap) as u64));
    let downs = counted.fold(0, u64::saturating_add);
    let times = recent.map(|(at, ..)| at);
    let span = times.clone().max()?.since(times.min()?);
    (downs >= flaps.downs).then_some(Flapping { downs, is_lasting: span > LONGEST_REPAIR })
}
