//! What to ask the other end of a cable, and when to leave it alone. It is pure, but for the transport.
//!
//! A steady cycle asks three things: who the peer is, its LID, and its counters. All else is
//! remembered, and is learnt again when the link or the peer changes, or when it has grown old.

use std::time::{Duration, Instant};

use super::agent::Agent;
use super::fault::{Fault, Loss};
use super::packet::{Attribute, Data, Request, Target, Transport};
use super::subnet::{self, Endpoint, Rates};
use crate::ib::counters::{Counter, Set};
use crate::ib::peer::{NodeKind, Peer, PeerId, PeerName};
use crate::ib::sample::Port;
use crate::ib::source::pma;

/// On a protected fabric each unanswered query raises a trap at the subnet manager.
const PAUSE_AFTER_SILENCE: Duration = Duration::from_secs(3600);
/// A node can be renamed, and a speed enabled, while the link stays up.
const MAX_AGE: Duration = Duration::from_secs(300);
const LINK_DOWNED: Counter = Counter::named("link_downed");

/// The last known values of what changes when a link does. A cable may be moved between two cycles,
/// and then only the count of link downs shows it.
#[derive(Default)]
pub struct LinkHistory([Option<u64>; 4]);

#[derive(Default)]
pub struct PeerMemory {
    known: Option<Known>,
    silences: Silences,
}

/// What was learnt of one peer.
struct Known {
    id: PeerId,
    since: Instant,
    lid: Option<u16>,
    name: Option<PeerName>,
    best_megabits: Option<u64>,
    agent: Agent,
}

/// When each target last failed to answer.
#[derive(Default)]
struct Silences {
    own_node: Option<Instant>,
    neighbor: Option<Instant>,
    counters: Option<Instant>,
}

/// A transport that sends nothing to a target which was silent a short while ago.
struct Cautious<'a> {
    transport: &'a mut dyn Transport,
    silences: &'a mut Silences,
    now: Instant,
}

pub struct Question {
    pub own_port: u8,
    /// If the peer has this LID too, a query to it would return our own counters.
    pub own_lid: Option<u32>,
    pub counters: Set,
    pub now: Instant,
}

impl LinkHistory {
    /// A value that cannot be read for a cycle is no change, nor is a count that someone has cleared.
    pub fn has_changed(&mut self, Port { link, counters, .. }: &Port) -> bool {
        let downs = counters.readings().and_then(|readings| readings.raw(LINK_DOWNED));
        let values = [link.state.map(u64::from), link.lid.map(u64::from), link.megabits(), downs];
        let mut has_changed = false;
        for (known, value) in self.0.iter_mut().zip(values) {
            has_changed |= known.zip(value).is_some_and(|(before, now)| before != now && now != 0);
            *known = value.or(*known);
        }
        has_changed
    }
}

impl PeerMemory {
    /// Fails if it is not certain who the peer is. `lose` is told of each lesser fault.
    pub fn read(
        &mut self,
        transport: &mut dyn Transport,
        question: &Question,
        lose: &mut dyn FnMut(Loss, Fault),
    ) -> Result<Peer, Fault> {
        let Question { own_port, own_lid, counters: wanted, now } = *question;
        let transport = &mut Cautious { transport, silences: &mut self.silences, now };
        let id = ask_id(transport)?;
        let endpoint = ask_endpoint(transport, id);
        // Until the peer is confirmed below, nothing is remembered of it.
        let earlier = self.known.take().filter(|known| known.id == id);
        let earlier = earlier.filter(|known| now - known.since < MAX_AGE);
        let mut known = earlier.unwrap_or_else(|| Known::new(id, now));
        let before = known.progress();

        known.lid = endpoint.map(|endpoint| endpoint.lid).ok().or(known.lid);
        let name_fault = recall(&mut known.name, || ask_name(transport));
        let rate_fault =
            recall(&mut known.best_megabits, || ask_best(transport, own_port, id, endpoint?));
        // If the cable was moved in between, some of those answers were another node's.
        if known.progress() != before && ask_id(transport)? != id {
            return Err(Fault::Recabled);
        }

        let known = self.known.insert(known);
        let (counters, counter_fault) = match endpoint {
            _ if wanted.is_empty() => (None, None),
            Ok(Endpoint { lid, .. })
                if pma::is_unicast(lid.into()) && own_lid != Some(lid.into()) =>
            {
                known.agent.read(transport, lid, id.port, wanted)
            }
            Ok(_) => (None, Some(Fault::NoLid)),
            Err(fault) => (None, Some(fault)),
        };
        for (loss, fault) in [
            (Loss::PeerCounters, counter_fault),
            (Loss::BestRate, rate_fault),
            (Loss::PeerName, name_fault),
        ] {
            fault.into_iter().for_each(|fault| lose(loss, fault));
        }
        let name = known.name.clone().unwrap_or_default();
        Ok(Peer { id, name, best_megabits: known.best_megabits, counters })
    }
}

impl Known {
    fn new(id: PeerId, since: Instant) -> Self {
        Self { id, since, lid: None, name: None, best_megabits: None, agent: Agent::default() }
    }

    /// It changes whenever something new is learnt.
    fn progress(&self) -> (Option<u16>, bool, bool) {
        (self.lid, self.name.is_some(), self.best_megabits.is_some())
    }
}

/// Asks only for what is not known yet, and returns the fault if that fails.
fn recall<T>(known: &mut Option<T>, ask: impl FnOnce() -> Result<T, Fault>) -> Option<Fault> {
    if known.is_some() {
        return None;
    }
    ask().map(|answer| *known = Some(answer)).err()
}

fn neighbor(attribute: Attribute, port: u8) -> Request {
    Request { target: Target::Neighbor, attribute, port }
}

fn ask_id(transport: &mut dyn Transport) -> Result<PeerId, Fault> {
    subnet::peer_id(transport.get(neighbor(Attribute::NodeInfo, 0))?)
}

fn ask_name(transport: &mut dyn Transport) -> Result<PeerName, Fault> {
    transport.get(neighbor(Attribute::NodeDescription, 0)).map(subnet::peer_name)
}

/// The LID is asked for in each cycle, since the subnet manager may give it to another node.
fn ask_endpoint(transport: &mut dyn Transport, id: PeerId) -> Result<Endpoint, Fault> {
    let port = match id.kind {
        NodeKind::Switch => 0,
        NodeKind::Adapter | NodeKind::Router => id.port,
    };
    transport.get(neighbor(Attribute::PortInfo, port)).map(Endpoint::decode)
}

fn ask_best(
    transport: &mut dyn Transport,
    own_port: u8,
    id: PeerId,
    endpoint: Endpoint,
) -> Result<u64, Fault> {
    let request =
        Request { target: Target::OwnNode, attribute: Attribute::PortInfo, port: own_port };
    let own = transport.get(request).map(|info| Rates::decode(info, Endpoint::decode(info)))?;
    let far = Rates::decode(transport.get(neighbor(Attribute::PortInfo, id.port))?, endpoint);
    own.best_megabits(far).ok_or(Fault::Garbled)
}

impl Transport for Cautious<'_> {
    fn get(&mut self, request: Request) -> Result<Data<'_>, Fault> {
        let is_recent = |silence: Option<Instant>| {
            silence.is_some_and(|since| self.now - since < PAUSE_AFTER_SILENCE)
        };
        let Silences { own_node, neighbor, counters } = self.silences;
        let is_neighbor_silent = is_recent(*neighbor);
        let silence = match request.target {
            Target::OwnNode => own_node,
            Target::Neighbor => neighbor,
            Target::Lid(_) => counters,
        };
        if is_neighbor_silent || is_recent(*silence) {
            return Err(Fault::Silent);
        }
        let reply = self.transport.get(request);
        *silence = matches!(reply, Err(Fault::Silent)).then_some(self.now);
        reply
    }
}

#[cfg(test)]
mod tests {
    use super::super::captures::Replay;
    use super::*;

    const STEADY: [Attribute; 3] =
        [Attribute::NodeInfo, Attribute::PortInfo, Attribute::PortCounters];

    /// The switch of the captures, and a memory of it.
    struct Scene {
        fabric: Replay,
        memory: PeerMemory,
        start: Instant,
    }

    impl Scene {
        fn new() -> Self {
            Self { fabric: Replay::of_peer(), memory: PeerMemory::default(), start: Instant::now() }
        }

        fn read_at(&mut self, seconds: u64) -> Result<Peer, Fault> {
            self.fabric.asked.clear();
            let now = self.start + Duration::from_secs(seconds);
            let question = Question { own_port: 1, own_lid: None, counters: Set::of_peers(), now };
            self.memory.read(&mut self.fabric, &question, &mut |_, _| {})
        }
    }

    #[test]
    fn what_seldom_changes_is_asked_once_in_five_minutes() {
        let mut scene = Scene::new();
        let first = scene.read_at(0).unwrap();
        assert_eq!(
            first.id,
            PeerId { guid: 0x0002_c900_0000_0100, port: 2, kind: NodeKind::Switch }
        );
        let first_queries = scene.fabric.asked.clone();

        let steady = scene.read_at(299).unwrap();
        assert_eq!(scene.fabric.asked, STEADY);
        assert_eq!((&*steady.name, steady.best_megabits), (&b"switch"[..], Some(200_000)));
        scene.read_at(300).unwrap();
        assert_eq!(scene.fabric.asked, first_queries);
    }

    #[test]
    fn a_silent_peer_is_left_alone_for_an_hour() {
        let mut scene = Scene::new();
        scene.fabric.fault = Some((Attribute::NodeDescription, Fault::Silent));
        assert_eq!(scene.read_at(0).err(), Some(Fault::Silent));
        assert_eq!(scene.fabric.asked.last(), Some(&Attribute::NodeDescription));

        scene.fabric.fault = None;
        assert_eq!(scene.read_at(3599).err(), Some(Fault::Silent));
        assert_eq!(scene.fabric.asked, []);
        assert!(scene.read_at(3600).is_ok_and(|peer| peer.counters.is_some()));
    }

    #[test]
    fn silent_counters_rest_for_an_hour_and_a_busy_agent_does_not() {
        for (fault, is_asked_again) in [(Fault::Silent, false), (Fault::Busy, true)] {
            let mut scene = Scene::new();
            scene.fabric.fault = Some((Attribute::PortCounters, fault));
            assert!(scene.read_at(0).unwrap().counters.is_none());
            scene.fabric.fault = None;
            assert_eq!(scene.read_at(15).unwrap().counters.is_some(), is_asked_again);
        }
    }

    #[test]
    fn a_remembered_lid_is_not_used_when_it_cannot_be_confirmed() {
        let mut scene = Scene::new();
        scene.read_at(0).unwrap();
        scene.fabric.fault = Some((Attribute::PortInfo, Fault::Busy));
        assert!(scene.read_at(15).unwrap().counters.is_none());
        assert_eq!(scene.fabric.asked, STEADY[..2]);
    }

    #[test]
    fn a_cable_that_is_moved_during_a_reading_gives_no_peer() {
        let mut scene = Scene::new();
        scene.fabric.other_node_from = Some(2);
        assert_eq!(scene.read_at(0).err(), Some(Fault::Recabled));
        assert!(!scene.fabric.asked.contains(&Attribute::PortCounters));
    }

    #[test]
    fn a_state_that_is_unreadable_for_a_cycle_is_no_change_of_the_link() {
        let (mut history, mut port) = (LinkHistory::default(), Port::new(1));
        let changes = [Some(4), None, Some(4), None, Some(1), Some(4)].map(|state| {
            port.link.state = state;
            history.has_changed(&port)
        });
        assert_eq!(changes, [false, false, false, false, true, true]);
    }
}
