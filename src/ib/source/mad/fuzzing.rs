//! Reads a port and its peer from replies that the fuzzer or a property test has made up.

use std::time::SystemTime;

use super::agent::Agent;
use super::fault::Fault;
use super::packet::{Data, Envelope, PACKET, Request, Transport};
use super::peer::{PeerMemory, PeerQuery};
use crate::ib::counters::Set;
use crate::ib::peer::Peer;
use crate::ib::sample::{Counters, Port, Source};
use crate::run::Report;

/// Answers each request with the next packet of the input.
struct Script<'a>(std::slice::Chunks<'a, u8>);

impl Transport for Script<'_> {
    fn get(&mut self, request: Request) -> Result<Data<'_>, Fault> {
        let mut sent = [0; PACKET];
        request.encode(&Envelope::default(), &mut sent);
        assert_eq!(sent[67], 1, "no reply can lead to a method other than Get");
        request.decode(self.0.next().ok_or(Fault::Silent)?)
    }
}

pub fn port(packets: &[u8], report: &mut Report) -> Port {
    let (script, mut port) = (&mut Script(packets.chunks(PACKET)), Port::new(1));
    let query = PeerQuery {
        own_port: 1,
        own_lid: None,
        counters: Set::of_peers(),
        now: SystemTime::UNIX_EPOCH,
    };
    let mut memory = PeerMemory::default();
    let counters = memory.read(script, &query, &mut |loss, fault| {
        fault.describe(loss, report.skip_values(1));
    });
    port.peer = memory.last_known().map(|peer| Peer { counters: counters.ok().flatten(), ..peer });
    if let (Some(readings), _) = Agent::default().read(script, 11, 1, Set::ALL) {
        port.counters = Counters::Read(Source::Mad, readings);
    }
    port
}
