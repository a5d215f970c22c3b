//! InfluxDB's line protocol, with ClusterCockpit's names and its single field.

use std::time::{Duration, Instant};

use super::{Format, View};
use crate::ib::config::Wanted;
use crate::ib::counters::{Flow, Set};
use crate::ib::read_time::{ReadTime, allows_rate};
use crate::ib::sample::{Counters, Device, Function, Port, Sample, Source};
use crate::text::{Fixed, Out, characters, put};

/// Each measurement is the sum of these flows.
const MEASUREMENTS: [(&str, &[Flow]); 6] = [
    ("ib_recv", &[Flow::BytesIn]),
    ("ib_xmit", &[Flow::BytesOut]),
    ("ib_recv_pkts", &[Flow::PacketsIn]),
    ("ib_xmit_pkts", &[Flow::PacketsOut]),
    ("ib_total", &[Flow::BytesIn, Flow::BytesOut]),
    ("ib_total_pkts", &[Flow::PacketsIn, Flow::PacketsOut]),
];

pub struct Influx {
    pub host: Vec<u8>,
    /// Whether to sum the ports, and write one line per measurement for the whole node.
    pub sum: bool,
    /// The time between two lines of a series. A consumer may divide by it to get a rate.
    pub interval: Duration,
    pub parts: SummedPorts,
}

/// Detects when a port drops out of the sum, for example because it lost its LID or its driver.
#[derive(Default)]
pub struct SummedPorts {
    /// The device name and port number of each port that is normally in the sum, in the sample's order.
    usual: Vec<(Vec<u8>, u32)>,
    /// When one of those ports went missing. No totals are written while this is set.
    missing_since: Option<Instant>,
}

/// After this long, a missing port is taken to be gone. The totals then resume, and look like a reset once.
const LONGEST_ABSENCE: Duration = Duration::from_secs(600);

/// Calls its argument with each port that belongs to a line.
type Ports<'a> = dyn Fn(&mut dyn FnMut(&Device, &Port)) + 'a;

impl Format for Influx {
    fn wanted(&self) -> Wanted {
        Wanted { lid: !self.sum, counters: Set::traffic(), rates: true, ..Wanted::default() }
    }

    fn prepare(&mut self, sample: &Sample) {
        if self.sum {
            self.parts.update(sample);
        }
    }

    fn render(&self, view: &View, out: &mut Out) {
        let sample = view.sample;
        if !self.sum {
            for (device, port) in sample.ports() {
                let lid = port.link.lid_label();
                let tags: [(&str, &[u8]); 3] =
                    [("device", &device.name), ("port", &port.label), ("lid", &lid)];
                self.write_lines(&tags, &|each| each(device, port), view, out);
            }
        } else if sample.has_all_ports() && sample.answers.is_complete() {
            let ports: &Ports =
                &|each| summed_ports(sample).for_each(|(device, port)| each(device, port));
            self.write_lines(&[], ports, view, out);
        }
    }
}

impl SummedPorts {
    /// Ports are compared by name, because with a count a new port could hide the loss of another.
    fn update(&mut self, sample: &Sample) {
        let current = || summed_ports(sample).map(|(device, port)| (&device.name, port.number));
        let usual = || self.usual.iter().map(|(name, number)| (name, *number));
        if !usual().eq(current()) {
            let is_any_missing = usual().any(|part| {
                !sample.ports().any(|(device, port)| {
                    (&device.name, port.number) == part && is_summed(device, port, sample)
                })
            });
            if is_any_missing
                && self.missing_since.get_or_insert_with(Instant::now).elapsed() <= LONGEST_ABSENCE
            {
                return;
            }
            self.usual = current().map(|(name, number)| (name.clone(), number)).collect();
        }
        self.missing_since = None;
    }
}

impl Influx {
    pub const LABELS: &[&str] = &["hostname", "type", "device", "port", "lid", "value", "time"];

    fn write_lines(&self, tags: &[(&str, &[u8])], ports: &Ports, view: &View, out: &mut Out) {
        let mut line = |name: &str, suffix: &str, value: Fixed, time: ReadTime| {
            put!(out, "{}{}", name, suffix);
            write_tag("hostname", &self.host, out);
            out.text(",type=node");
            tags.iter().for_each(|(name, value)| write_tag(name, value, out));
            view.cycle.labels.iter().for_each(|tag| write_tag(tag.name, tag.value.as_bytes(), out));
            let nanoseconds = view.cycle.unix_time(time.midpoint()).as_nanos();
            put!(out, " value={} {}\n", value, Fixed::whole(nanoseconds));
        };
        for (name, flows) in MEASUREMENTS {
            let sum = add_up(ports, flows, &|_, port, flow| Some(port.total(flow)?.value));
            if let Some((value, time)) = sum.filter(|(_, time)| {
                self.parts.missing_since.is_none() && allows_rate(time.uncertainty(), self.interval)
            }) {
                line(name, "", Fixed::whole(value), time);
            }
        }
        for (name, flows) in MEASUREMENTS {
            if let Some((value, time)) =
                add_up(ports, flows, &|device, port, flow| view.rates_of(device, port).get(flow))
            {
                line(name, "_bw", Fixed::thousandths(value), time);
            }
        }
    }
}

fn summed_ports(sample: &Sample) -> impl Iterator<Item = (&Device, &Port)> {
    sample.ports().filter(|(device, port)| is_summed(device, port, sample))
}

fn is_summed(device: &Device, port: &Port, sample: &Sample) -> bool {
    may_have_traffic(port) && has_own_traffic(device, port, sample)
}

/// False if another port of the sample counts the same packets.
fn has_own_traffic(device: &Device, port: &Port, sample: &Sample) -> bool {
    let mut physical = sample.devices.iter().filter(|other| other.function == Function::Physical);
    match device.function {
        // Each representor repeats the counters of its physical function.
        _ if port.is_representor => false,
        Function::Physical | Function::Virtual(None) => true,
        // sysfs counts each function separately, but a PMA query counts all traffic of the physical port.
        Function::Virtual(parent) => !physical.any(|other| {
            other.bus_id == parent
                && other.ports.iter().any(|port| port.counters.source() != Some(Source::Sysfs))
        }),
        Function::SubDevice => !physical.any(|other| other.bus_id == device.bus_id),
    }
}

fn may_have_traffic(port: &Port) -> bool {
    match &port.counters {
        Counters::Absent => false,
        Counters::Unreadable(_) => true,
        Counters::Read(_, readings) => {
            !readings.present.union(readings.missing).intersection(Set::traffic()).is_empty()
        }
    }
}

/// Returns `None` if any part is missing, because a partial sum would look like a counter reset.
fn add_up(
    ports: &Ports,
    flows: &[Flow],
    part: &dyn Fn(&Device, &Port, Flow) -> Option<u128>,
) -> Option<(u128, ReadTime)> {
    let (mut sum, mut time) = (Some(0_u128), None);
    ports(&mut |device, port| {
        for &flow in flows {
            sum = sum.zip(part(device, port, flow)).map(|(sum, part)| sum.saturating_add(part));
            time = port.total(flow).map(|total| total.time.spanning(time));
        }
    });
    sum.zip(time)
}

/// The protocol allows no empty tag and no newline. It also cannot escape a backslash, so a backslash is
/// replaced if it would come before a delimiter.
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
