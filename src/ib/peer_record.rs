//! What must outlast a run so that a silent peer is left alone.
//!
//! The drain hook starts anew for every job. Without these records, each run would raise an M_Key trap.

use std::time::{Duration, SystemTime};

use super::counters::Counter;
use super::link::PortState;
use super::sample::Port;
use crate::text::since_epoch;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PeerRecord {
    pub device: Vec<u8>,
    pub number: u32,
    pub link: LastLink,
    pub silences: Silences,
}

/// The last known values of a link, to detect a change. If a cable is moved between two cycles, only
/// `link_downed` may show it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LastLink {
    pub state: Option<PortState>,
    pub lid: Option<u32>,
    pub megabits: Option<u64>,
    pub downs: Option<u64>,
}

/// One port's unanswered queries, by their target.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Silences {
    pub own_node: Silence,
    pub neighbor: Silence,
    pub counters: Silence,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Silence {
    /// The target has answered since its last rest.
    pub has_answered: bool,
    /// The number of cycles in a row in which a query got no reply.
    pub cycles: u8,
    /// When the last rest began.
    pub rest_start: Option<SystemTime>,
}

impl LastLink {
    /// A value that is unreadable for a cycle does not count as a change, nor does a counter reset to zero.
    pub fn has_changed(&mut self, Port { link, counters, .. }: &Port) -> bool {
        fn follow<T: Copy + PartialEq>(known: &mut Option<T>, value: Option<T>, zero: T) -> bool {
            let has_changed =
                known.zip(value).is_some_and(|(before, now)| before != now && now != zero);
            *known = value.or(*known);
            has_changed
        }
        let downs = counters.readings().and_then(|readings| readings.raw(Counter::LINK_DOWNED));
        follow(&mut self.state, link.state, PortState::from_id(0))
            | follow(&mut self.lid, link.lid, 0)
            | follow(&mut self.megabits, link.megabits(), 0)
            | follow(&mut self.downs, downs, 0)
    }
}

impl Silence {
    /// `rest_start` is in Unix seconds, as the stored files have it.
    pub fn new(has_answered: bool, cycles: u8, rest_start: Option<u64>) -> Self {
        let time = |seconds: u64| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds));
        Self { has_answered, cycles, rest_start: rest_start.and_then(time) }
    }

    pub fn rest_start_in_seconds(self) -> Option<u64> {
        self.rest_start.map(|time| since_epoch(time).as_secs())
    }
}

impl Silences {
    /// Call this after the link has changed, to query all targets again. A link that has just retrained often
    /// loses a packet, so targets that answered before still get several cycles to reply.
    pub fn end_rests(&mut self) {
        for silence in [&mut self.own_node, &mut self.neighbor, &mut self.counters] {
            *silence = Silence { has_answered: silence.has_answered, ..Silence::default() };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_that_is_unreadable_for_a_cycle_is_no_change_of_the_link() {
        let (active, down) = (Some(PortState::Active), Some(PortState::Down));
        let (mut last, mut port) = (LastLink::default(), Port::new(1));
        let changes = [active, None, active, None, down, active].map(|state| {
            port.link.state = state;
            last.has_changed(&port)
        });
        assert_eq!(changes, [false, false, false, false, true, true]);
    }
}
