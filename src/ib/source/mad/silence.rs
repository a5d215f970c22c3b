//! When to stop asking a peer that does not answer.
//!
//! On a fabric with an M_Key, each unanswered query raises a trap at the subnet manager. So a target
//! that has never answered is left alone at once. One that has answered has probably lost a packet.

use super::fault::Fault;
use super::packet::{Data, Request, Target, Transport};

const REST_SECONDS: u64 = 3600;
/// A target that has answered before rests after this many silent cycles in a row.
const MAX_SILENT_CYCLES: u8 = 3;

// The places of the targets in `Silences`.
const OWN_NODE: usize = 0;
const NEIGHBOR: usize = 1;
const COUNTERS: usize = 2;

/// All that one port remembers about silence. It is plain data, and does not depend on this process.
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

/// A transport for one cycle. It sends nothing to a target that rests, or was silent in this cycle.
pub struct SilenceBackoff<'a> {
    transport: &'a mut dyn Transport,
    silences: &'a mut Silences,
    /// The state when the cycle began. Replies to a cycle's first queries do not excuse a later silence.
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

    /// After a change of the link, all targets are asked again. A link that has just retrained is
    /// likely to lose a packet, so those that answered before are still given several cycles.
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
        // Without the neighbor's answers, those of the other targets are of no use.
        for needed in [NEIGHBOR, target] {
            let Silence { cycles, rest_start, .. } = self.silences.0[needed];
            if rest_start != 0 && self.now.abs_diff(rest_start) < REST_SECONDS {
                return Err(Fault::Resting);
            } else if cycles > self.earlier.0[needed].cycles {
                return Err(Fault::Silent);
            }
        }
        // A peer that answers has no M_Key in the way, so the other targets get its benefit of the doubt.
        let has_answered = [NEIGHBOR, target].iter().any(|&it| self.silences.0[it].has_answered);
        let silence = &mut self.silences.0[target];
        // A single run has no next cycle, so a lost packet is also made up for at once.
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
