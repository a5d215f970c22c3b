//! The captured MADs in `fixtures/umad`, for unit tests.

use super::fault::Fault;
use super::packet::{Attribute, Data, Envelope, PACKET, Request, Transport};

/// A request and its reply. Each starts with a zeroed umad header.
pub struct Exchange {
    pub request: [u8; PACKET],
    pub reply: [u8; PACKET],
}

/// Answers each request as the captured fabric answered the tools.
#[derive(Default)]
pub struct Replay {
    exchanges: Vec<Exchange>,
    pub asked: Vec<Attribute>,
    pub fault: Option<(Attribute, Fault)>,
    /// After this many requests, NodeInfo has another GUID.
    pub other_node_from: Option<usize>,
    /// After this many requests, PortInfo has another LID.
    pub other_lid_from: Option<usize>,
    /// The retries that the last request was allowed.
    pub retries: u32,
    reply: Vec<u8>,
}

impl Replay {
    pub fn of(names: &[&str]) -> Self {
        Self { exchanges: names.iter().flat_map(|name| all(name)).collect(), ..Self::default() }
    }

    pub fn of_peer() -> Self {
        Self::of(&[
            "peer-nodedesc",
            "peer-portinfo",
            "peer-portinfo-0",
            "local-portinfo",
            "peer-counters",
        ])
    }
}

impl Transport for Replay {
    fn get(&mut self, request: Request) -> Result<Data<'_>, Fault> {
        self.asked.push(request.attribute);
        if let Some((_, fault)) = self.fault.filter(|(failing, _)| *failing == request.attribute) {
            return Err(fault);
        }
        let mut sent = [0; PACKET];
        request.encode(&Envelope { own_port: 1, ..Envelope::default() }, &mut sent);
        // Compare from the attribute ID onwards, because earlier bytes differ from run to run.
        let same = self.exchanges.iter().find(|exchange| exchange.request[80..] == sent[80..]);
        self.reply = same.ok_or(Fault::Silent)?.reply.into();
        if request.attribute == Attribute::NodeInfo
            && self.other_node_from.is_some_and(|count| self.asked.len() > count)
        {
            self.reply[140] ^= 1;
        }
        if request.attribute == Attribute::PortInfo
            && self.other_lid_from.is_some_and(|count| self.asked.len() > count)
        {
            self.reply[145] ^= 2;
        }
        request.decode(&self.reply)
    }

    fn set_retries(&mut self, retries: u32) {
        self.retries = retries;
    }
}

/// The MADs of one run of a tool.
fn all(name: &str) -> Vec<Exchange> {
    let exchange = |line: &str| {
        let words: Vec<&str> = line.split(' ').collect();
        Exchange { request: packet(words[1]), reply: packet(words[2]) }
    };
    read(name, "hex").lines().skip(1).map(exchange).collect()
}

pub fn last(name: &str) -> Exchange {
    all(name).pop().unwrap()
}

/// The fields that the tool printed in that run.
pub fn printed(name: &str) -> Vec<(String, String)> {
    let field = |(name, value): (&str, &str)| (name.into(), value.trim_start_matches('.').into());
    read(name, "txt").lines().filter_map(|line| line.split_once(":.")).map(field).collect()
}

fn read(name: &str, ending: &str) -> String {
    let path = format!("{}/fixtures/umad/{name}.{ending}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

fn packet(hex: &str) -> [u8; PACKET] {
    let hex = format!("{hex:0>digits$}", digits = 2 * PACKET);
    std::array::from_fn(|at| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap())
}
