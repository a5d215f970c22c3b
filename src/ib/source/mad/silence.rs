//! When to stop asking a peer that does not answer.
//!
//! On a fabric with an M_Key, each unanswered query raises a trap at the subnet manager. So if a target has
//! never answered, one timeout starts a "rest": an hour without queries. If the target has answered before, a
//! packet was probably just lost, and we try again.

use super::fault::Fault;
use super::packet::{Data, Request, Target, Transport};

const REST_SECONDS: u64 = 3600;
/// A target that has answered before is rested after this many cycles in a row without a reply.
const MAX_SILENT_CYCLES: u8 = 3;

// The index of each target in `Silences`.
const OWN_NODE: usize = 0;
const NEIGHBOR: usize = 1;
const COUNTERS: usize = 2;

/// One port's record of unanswered queries. It is plain data, so it can be saved for another process.
#[derive(Clone, Copy, Default)]
pub struct Silences([Silence; 3]);

#[derive(Clone, Copy, Default)]
struct Silence {
    /// The target has answered since its last rest.
    has_answered: bool,
    /// The number of cycles in a row in which a query got no reply.
    cycles: u8,
    /// When the last rest began, in Unix seconds. It is 0 if there was none.
    rest_start: u64,
}

/// Wraps a transport for one cycle. It sends nothing to a target that is resting or timed out in this cycle.
pub struct SilenceBackoff<'a> {
    transport: &'a mut dyn Transport,
    silences: &'a mut Silences,
    /// The state when the cycle began. A cycle with a timeout counts as silent even if it had replies first.
    earlier: Silences,
    now: u64,
}

impl Silences {
    pub fn to_numbers(self) -> [[u64; 3]; 3] {
        self.0.map(|it| [it.has_answered.into(), it.cycles.into(), it.rest_start])
    }

    pub fn from_numbers(numbers: [[u64; 3]; 3]) -> Self {
        Self(numbers.map(|[answers, cycles, rest_start]| Silence {
            has_answered: answers > 0,
            cycles: cycles as u8,
            rest_start,
        }))
    }

    /// Call this after the link has changed, to query all targets again. A link that has just retrained often
    /// loses a packet, so targets that answered before still get several cycles to reply.
    pub fn end_rests(&mut self) {
        for silence in &mut self.0 {
            (silence.cycles, silence.rest_start) = (0, 0);
        }
    }
}

impl<'a> SilenceBackoff<'a> {
    /// `now` is in Unix seconds.
    pub fn new(transport: &'a mut dyn Transport, silences: &'a mut Silences, now: u64) -> Self {
        Self { transport, earlier: *silences, silences, now }
    }
}

impl Transport for SilenceBackoff<'_> {
    fn get(&mut self, request: Request) -> Result<Data<'_>, Fault> {
        let target = match request.target {
            Target::OwnNode => OWN_NODE,
            Target::Neighbor => NEIGHBOR,
            Target::Lid(_) => COUNTERS,
        };
        // If the neighbor does not answer, the other targets' answers are useless, so check both.
        for needed in [NEIGHBOR, target] {
            let Silence { cycles, rest_start, .. } = self.silences.0[needed];
            if rest_start != 0 && self.now.abs_diff(rest_start) < REST_SECONDS {
                return Err(Fault::Resting);
            } else if cycles > self.earlier.0[needed].cycles {
                return Err(Fault::Silent);
            }
        }
        // If the neighbor has answered, no M_Key blocks us, so treat every target as having answered.
        let has_answered = [NEIGHBOR, target].iter().any(|&it| self.silences.0[it].has_answered);
        let silence = &mut self.silences.0[target];
        // Such a target also gets one immediate retry, because a one-shot run has no next cycle.
        self.transport.set_retries(has_answered.into());
        let reply = self.transport.get(request);
        match reply {
            Ok(_) => (silence.has_answered, silence.cycles) = (true, 0),
            Err(Fault::Silent) => {
                silence.cycles = self.earlier.0[target].cycles.saturating_add(1);
                if !has_answered || silence.cycles >= MAX_SILENT_CYCLES {
                    (silence.has_answered, silence.rest_start) = (false, self.now);
                    return Err(Fault::Resting);
                }
            }
            Err(_) => {}
        }
        reply
    }
}
