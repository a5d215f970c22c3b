//! InfluxDB's line protocol, with ClusterCockpit's names and its single field.

use super::Format;
use crate::ib::config::Wanted;
use crate::ib::counters::Set;
use crate::ib::model::{Port, Snapshot};
use crate::run::Cycle;
use crate::text::{Fixed, Out, characters, put, since_epoch};

/// Each with the traffic counters that it adds up.
const MEASUREMENTS: [(&str, &[usize]); 6] = [
    ("ib_recv", &[0]),
    ("ib_xmit", &[1]),
    ("ib_recv_pkts", &[2]),
    ("ib_xmit_pkts", &[3]),
    ("ib_total", &[0, 1]),
    ("ib_total_pkts", &[2, 3]),
];

type Traffic = [Option<u128>; 4];

pub struct Influx {
    pub host: Vec<u8>,
    /// One line a measurement for the whole node.
    pub sum: bool,
}

impl Format for Influx {
    fn needs(&self) -> Wanted {
        Wanted { lid: !self.sum, counters: Set::traffic(), ..Wanted::default() }
    }

    fn render(&self, snapshot: &Snapshot, cycle: &Cycle, out: &mut Out) {
        if self.sum {
            if let Some((totals, rates)) = node_sum(snapshot) {
                self.write_lines(&[], &totals, &rates, cycle, out);
            }
            return;
        }
        for (device, port) in snapshot.ports() {
            let lid = port.link.lid_label();
            let tags: [(&str, &[u8]); 3] =
                [("device", &device.name), ("port", &port.label), ("lid", &lid)];
            self.write_lines(&tags, &port.traffic(), &port.meter.rates, cycle, out);
        }
    }
}

impl Influx {
    pub const LABELS: &[&str] = &["hostname", "type", "device", "port", "lid", "value", "time"];

    fn write_lines(
        &self,
        tags: &[(&str, &[u8])],
        totals: &Traffic,
        rates: &Traffic,
        cycle: &Cycle,
        out: &mut Out,
    ) {
        for (suffix, traffic, decimals) in [("", totals, 0), ("_bw", rates, 3)] {
            for (name, parts) in MEASUREMENTS {
                let Some(value) = parts.iter().try_fold(0, |sum, &part| Some(sum + traffic[part]?))
                else {
                    continue;
                };
                put!(out, "{}{}", name, suffix);
                write_tag("hostname", &self.host, out);
                out.text(",type=node");
                tags.iter().for_each(|(name, value)| write_tag(name, value, out));
                cycle.labels.iter().for_each(|tag| write_tag(&tag.name, tag.value.as_bytes(), out));
                put!(
                    out,
                    " value={} {}\n",
                    Fixed::new(value, decimals),
                    Fixed::whole(since_epoch(cycle.ended).as_nanos())
                );
            }
        }
    }
}

/// Totals and rates. A sum that lacks a part would look like a reset, so it is left out.
fn node_sum(snapshot: &Snapshot) -> Option<(Traffic, Traffic)> {
    let takes_part = |port: &Port| port.counters_unreadable || port.traffic() != [None; 4];
    let mut sums = None;
    for (_, port) in snapshot.counted_ports().filter(|(_, port)| takes_part(port)) {
        let (totals, rates) = sums.get_or_insert(([Some(0); 4], [Some(0); 4]));
        add(totals, &port.traffic());
        add(rates, &port.meter.rates);
    }
    sums.filter(|_| snapshot.complete && !snapshot.lacks_answers)
}

fn add(sums: &mut Traffic, parts: &Traffic) {
    for (sum, part) in sums.iter_mut().zip(parts) {
        *sum = sum.zip(*part).map(|(sum, part)| sum.saturating_add(part));
    }
}

/// The protocol has no empty tag and no newline. Nor has it an escape for a backslash, which is
/// therefore replaced where it would run into a delimiter.
fn write_tag(name: &str, value: &[u8], out: &mut Out) {
    if value.is_empty() {
        return;
    }
    put!(out, ",{}=", name);
    let is_delimiter = |character: char| matches!(character, ',' | '=' | ' ' | '\n');
    let mut rest = characters(value).peekable();
    while let Some(character) = rest.next() {
        if is_delimiter(character) {
            out.text("\\");
        }
        out.character(match character {
            '\n' => ' ',
            '\\' if rest.peek().copied().is_none_or(is_delimiter) => char::REPLACEMENT_CHARACTER,
            _ => character,
        });
    }
}
