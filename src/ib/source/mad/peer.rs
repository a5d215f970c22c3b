//! Decides which queries to send to the other end of a cable. All I/O goes through the `Transport`.
//!
//! A normal cycle sends four queries: the peer's identity, its LID, its counters, and its LID again.
//! Everything else is cached until the link or the peer changes, or for five minutes.

use std::time::{Duration, SystemTime};

use super::agent::Agent;
use super::fault::{Fault, Loss};
use super::packet::{Attribute, Request, Target, Transport};
use super::silence::{SilenceBackoff, distance};
use super::subnet::{self, Endpoint, LinkAbilities};
use crate::ib::counters::{Readings, Set};
use crate::ib::link::is_unicast;
use crate::ib::peer::{NodeKind, Peer, PeerId, PeerName};
use crate::ib::peer_record::Silences;

/// The cache expires because a node can be renamed, or a speed enabled, while the link stays up.
const MAX_AGE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct PeerMemory {
    known: Option<Known>,
    pub silences: Silences,
}

/// The cached facts about one peer.
struct Known {
    id: PeerId,
    /// An old name or best rate stays until a new one has been read.
    name: PeerName,
    best_megabits: Option<u64>,
    recent: Recent,
}

/// The answers that expire after `MAX_AGE`.
#[derive(Default)]
struct Recent {
    since: Option<SystemTime>,
    /// The LID at which the peer was last confirmed.
    lid: Option<u16>,
    has_name: bool,
    has_best_rate: bool,
    agent: Agent,
}

pub struct PeerQuery {
    pub own_port: u8,
    /// If the peer has this LID too, a query to it would return our own counters.
    pub own_lid: Option<u32>,
    pub counters: Set,
    pub now: SystemTime,
}

impl PeerMemory {
    /// The peer as it was last confirmed, without counters. The peer cannot change unless the link does, so a
    /// cycle whose queries fail can still compare the link with its best rate.
    pub fn last_known(&self) -> Option<Peer> {
        let Known { id, ref name, best_megabits, .. } = *self.known.as_ref()?;
        Some(Peer { id, name: name.clone(), best_megabits, counters: None })
    }

    /// Call this when the link has changed.
    pub fn forget_peer(&mut self) {
        self.known = None;
        self.silences.end_rests();
    }

    /// Returns the peer's counters, or an error if the peer could not be identified. `on_loss` is called for
    /// each fault that loses only its name, best rate or counters.
    pub fn read(
        &mut self,
        transport: &mut dyn Transport,
        query: &PeerQuery,
        on_loss: &mut dyn FnMut(Loss, Fault),
    ) -> Result<Option<Readings>, Fault> {
        let PeerQuery { own_port, own_lid, counters: wanted, now } = *query;
        let transport = &mut SilenceBackoff::new(transport, &mut self.silences, now);
        let id = ask_id(transport)?;
        let endpoint = ask_endpoint(transport, id);
        let Known { name, best_megabits, recent, .. } = match &mut self.known {
            Some(known) if known.id == id => known,
            other => other.insert(Known::new(id)),
        };
        if recent.since.is_none_or(|since| distance(now, since) >= MAX_AGE) {
            *recent = Recent { since: Some(now), ..Recent::default() };
        }
        let before = (recent.lid, recent.has_name, recent.has_best_rate);

        let lid = endpoint.map(|endpoint| endpoint.lid).ok().or(recent.lid.take());
        let name_fault =
            ask_once(&mut recent.has_name, || ask_name(transport).map(|new| *name = new));
        let rate_fault = ask_once(&mut recent.has_best_rate, || {
            ask_best(transport, own_port, id, endpoint?).map(|new| *best_megabits = Some(new))
        });
        // If the cable was moved in between, some of those answers came from another node.
        if (lid, recent.has_name, recent.has_best_rate) != before && ask_id(transport)? != id {
            self.known = None;
            return Err(Fault::Recabled);
        }
        recent.lid = lid;

        let (mut counters, mut counter_fault) = match endpoint {
            _ if wanted.is_empty() => (None, None),
            Ok(Endpoint { lid, .. }) if is_unicast(lid.into()) && own_lid != Some(lid.into()) => {
                recent.agent.read(transport, lid, id.port, wanted)
            }
            Ok(_) => (None, Some(Fault::NoLid)),
            Err(fault) => (None, Some(fault)),
        };
        // The subnet manager may have given the LID to another node in between.
        if counters.is_some()
            && ask_endpoint(transport, id).ok().map(|endpoint| endpoint.lid) != lid
        {
            (counters, counter_fault) = (None, Some(Fault::LidChanged));
        }
        for (loss, fault) in [
            (Loss::PeerCounters, counter_fault),
            (Loss::BestRate, rate_fault),
            (Loss::PeerName, name_fault),
        ] {
            fault.into_iter().for_each(|fault| on_loss(loss, fault));
        }
        Ok(counters)
    }
}

impl Known {
    fn new(id: PeerId) -> Self {
        Self { id, name: PeerName::new(), best_megabits: None, recent: Recent::default() }
    }
}

/// Runs `ask` unless an earlier try has succeeded. Returns the fault if it fails.
fn ask_once(is_done: &mut bool, ask: impl FnOnce() -> Result<(), Fault>) -> Option<Fault> {
    let fault = if *is_done { None } else { ask().err() };
    *is_done = fault.is_none();
    fault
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
    let own =
        transport.get(request).map(|info| LinkAbilities::decode(info, Endpoint::decode(info)))?;
    let far =
        LinkAbilities::decode(transport.get(neighbor(Attribute::PortInfo, id.port))?, endpoint);
    own.best_megabits(far).ok_or(Fault::Garbled)
}

#[cfg(test)]
mod tests {
    use super::super::captures::Replay;
    use super::*;

    const STEADY: [Attribute; 4] =
        [Attribute::NodeInfo, Attribute::PortInfo, Attribute::PortCounters, Attribute::PortInfo];

    /// The captured switch, and our cached state for it.
    struct Fixture {
        fabric: Replay,
        memory: PeerMemory,
    }

    impl Fixture {
        fn new() -> Self {
            Self { fabric: Replay::of_peer(), memory: PeerMemory::default() }
        }

        fn read_at(&mut self, seconds: u64) -> Result<Peer, Fault> {
            self.fabric.asked.clear();
            let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000 + seconds);
            let query = PeerQuery { own_port: 1, own_lid: None, counters: Set::of_peers(), now };
            let counters = self.memory.read(&mut self.fabric, &query, &mut |_, _| {})?;
            Ok(Peer { counters, ..self.memory.last_known().unwrap() })
        }
    }

    #[test]
    fn what_seldom_changes_is_asked_once_in_five_minutes() {
        let mut fixture = Fixture::new();
        let first = fixture.read_at(0).unwrap();
        assert_eq!(
            first.id,
            PeerId { guid: 0x0002_c900_0000_0100, port: 2, kind: NodeKind::Switch }
        );
        let first_queries = fixture.fabric.asked.clone();

        let steady = fixture.read_at(299).unwrap();
        assert_eq!(fixture.fabric.asked, STEADY);
        assert_eq!((&*steady.name, steady.best_megabits), (&b"switch"[..], Some(200_000)));
        fixture.read_at(300).unwrap();
        assert_eq!(fixture.fabric.asked, first_queries);
    }

    #[test]
    fn a_peer_that_has_never_answered_is_left_alone_at_once() {
        let mut fixture = Fixture::new();
        fixture.fabric.fault = Some((Attribute::NodeInfo, Fault::Silent));
        assert_eq!(fixture.read_at(0).err(), Some(Fault::Resting));
        assert_eq!((fixture.fabric.asked.len(), fixture.fabric.retries), (1, 0));

        fixture.fabric.fault = None;
        assert_eq!(fixture.read_at(3599).err(), Some(Fault::Resting));
        assert_eq!(fixture.fabric.asked, []);
        assert!(fixture.read_at(3600).is_ok_and(|peer| peer.counters.is_some()));
    }

    #[test]
    fn a_peer_that_has_answered_rests_after_three_silent_cycles_in_a_row() {
        for lost in [Attribute::NodeInfo, Attribute::PortInfo, Attribute::PortCounters] {
            // Each character is one cycle, and `x` loses the reply. The last cycle loses nothing.
            for (cycles, is_resting) in [(".x.", false), (".xx.xx.", false), (".xxx.", true)] {
                let (mut fixture, mut has_counters) = (Fixture::new(), false);
                for (time, cycle) in (0..).step_by(15).zip(cycles.chars()) {
                    fixture.fabric.fault = (cycle == 'x').then_some((lost, Fault::Silent));
                    has_counters = fixture.read_at(time).is_ok_and(|peer| peer.counters.is_some());
                }
                assert_eq!(has_counters, !is_resting, "{lost:?} {cycles}");
                assert!(fixture.read_at(3700).unwrap().counters.is_some());
            }
        }
    }

    #[test]
    fn a_first_counter_query_that_is_lost_starts_no_rest_if_the_peer_has_just_answered() {
        let mut fixture = Fixture::new();
        fixture.fabric.fault = Some((Attribute::ClassPortInfo, Fault::Silent));
        assert!(fixture.read_at(0).unwrap().counters.is_none());
        fixture.fabric.fault = None;
        assert!(fixture.read_at(15).unwrap().counters.is_some());
    }

    #[test]
    fn a_busy_agent_never_rests() {
        let mut fixture = Fixture::new();
        fixture.fabric.fault = Some((Attribute::PortCounters, Fault::Busy));
        (0..5).for_each(|time| assert!(fixture.read_at(time).unwrap().counters.is_none()));
        fixture.fabric.fault = None;
        assert!(fixture.read_at(5).unwrap().counters.is_some());
    }

    #[test]
    fn no_failed_query_loses_the_best_rate_of_a_link_that_has_not_changed() {
        for lost in [Attribute::NodeInfo, Attribute::NodeDescription, Attribute::PortInfo] {
            for fault in [Fault::Silent, Fault::Busy, Fault::NoTime] {
                let mut fixture = Fixture::new();
                fixture.read_at(0).unwrap();
                fixture.fabric.fault = Some((lost, fault));
                for time in [15, 300, 315, 330, 5000] {
                    let _ = fixture.read_at(time);
                    let peer = fixture.memory.last_known().unwrap();
                    assert_eq!((&*peer.name, peer.best_megabits), (&b"switch"[..], Some(200_000)));
                }
                fixture.memory.forget_peer();
                assert!(fixture.memory.last_known().is_none());
            }
        }
    }

    #[test]
    fn a_reply_that_is_lost_just_after_the_link_has_retrained_starts_no_rest() {
        let mut fixture = Fixture::new();
        fixture.read_at(0).unwrap();
        fixture.memory.forget_peer();
        fixture.fabric.fault = Some((Attribute::NodeInfo, Fault::Silent));
        assert_eq!((fixture.read_at(15).err(), fixture.fabric.retries), (Some(Fault::Silent), 1));
        fixture.fabric.fault = None;
        assert!(fixture.read_at(30).is_ok());
    }

    #[test]
    fn a_remembered_lid_is_not_used_when_it_cannot_be_confirmed() {
        let mut fixture = Fixture::new();
        fixture.read_at(0).unwrap();
        fixture.fabric.fault = Some((Attribute::PortInfo, Fault::Busy));
        assert!(fixture.read_at(15).unwrap().counters.is_none());
        assert_eq!(fixture.fabric.asked, STEADY[..2]);
    }

    #[test]
    fn counters_are_discarded_if_the_peer_lost_its_lid_while_they_were_read() {
        let mut fixture = Fixture::new();
        assert!(fixture.read_at(0).unwrap().counters.is_some());
        fixture.fabric.other_lid_from = Some(2);
        assert!(fixture.read_at(15).unwrap().counters.is_none());
        assert_eq!(fixture.fabric.asked, STEADY);
    }

    #[test]
    fn a_cable_that_is_moved_during_a_reading_gives_no_peer() {
        let mut fixture = Fixture::new();
        fixture.fabric.other_node_from = Some(2);
        assert_eq!(fixture.read_at(0).err(), Some(Fault::Recabled));
        assert!(!fixture.fabric.asked.contains(&Attribute::PortCounters));
        assert!(fixture.memory.last_known().is_none());
    }
}
