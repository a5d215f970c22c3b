//! When to stop asking a peer that does not answer.
//!
//! On a fabric with an M_Key, each unanswered query raises a trap at the subnet manager. So if a target has
//! never answered, one timeout starts a "rest": an hour without queries. If the target has answered before, a
//! packet was probably just lost, and we try again.
//!
//! If only the counter query or our own adapter is silent, only that target rests. A port remembers a past answer
//! across re-cabling, so a new, silent peer gets six queries. Clearing the count of link downs does not end a rest.

use std::time::{Duration, SystemTime};

use super::fault::Fault;
use super::packet::{Data, Request, Target, Transport};
use crate::ib::peer_record::{Silence, Silences};

const REST: Duration = Duration::from_secs(3600);
/// A target that has answered before is rested after this many cycles in a row without a reply.
const MAX_SILENT_CYCLES: u8 = 3;

/// Wraps a transport for one cycle. It sends nothing to a target that is resting or timed out in this cycle.
pub struct SilenceBackoff<'a> {
    transport: &'a mut dyn Transport,
    silences: &'a mut Silences,
    /// The state when the cycle began. A cycle with a timeout counts as silent even if it had replies first.
    earlier: Silences,
    now: SystemTime,
}

impl<'a> SilenceBackoff<'a> {
    pub fn new(
        transport: &'a mut dyn Transport,
        silences: &'a mut Silences,
        now: SystemTime,
    ) -> Self {
        Self { transport, earlier: *silences, silences, now }
    }
}

impl Transport for SilenceBackoff<'_> {
    fn get(&mut self, request: Request) -> Result<Data<'_>, Fault> {
        // If the neighbor does not answer, the other targets' answers are useless, so check both.
        for needed in [Target::Neighbor, request.target] {
            let Silence { cycles, rest_start, .. } = *of(self.silences, needed);
            if rest_start.is_some_and(|start| distance(self.now, start) < REST) {
                return Err(Fault::Resting);
            } else if cycles > of(&mut self.earlier, needed).cycles {
                return Err(Fault::Silent);
            }
        }
        // If the neighbor has answered, no M_Key blocks us, so treat every target as having answered.
        let has_answered =
            self.silences.neighbor.has_answered || of(self.silences, request.target).has_answered;
        let silence = of(self.silences, request.target);
        // Such a target also gets one immediate retry, because a one-shot run has no next cycle.
        self.transport.set_retries(has_answered.into());
        let reply = self.transport.get(request);
        match reply {
            Ok(_) => *silence = Silence { has_answered: true, cycles: 0, ..*silence },
            Err(Fault::Silent) => {
                silence.cycles = of(&mut self.earlier, request.target).cycles.saturating_add(1);
                if !has_answered || silence.cycles >= MAX_SILENT_CYCLES {
                    silence.has_answered = false;
                    silence.rest_start = Some(self.now);
                    return Err(Fault::Resting);
                }
            }
            Err(_) => {}
        }
        reply
    }
}

fn of(silences: &mut Silences, target: Target) -> &mut Silence {
    match target {
        Target::OwnNode => &mut silences.own_node,
        Target::Neighbor => &mut silences.neighbor,
        Target::Lid(_) => &mut silences.counters,
    }
}

/// The time between two moments in either order, since the clock may have been set back.
pub fn distance(one: SystemTime, other: SystemTime) -> Duration {
    one.duration_since(other).unwrap_or_else(|error| error.duration())
}
