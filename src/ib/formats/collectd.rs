//! `PUTVAL` lines for collectd's exec plugin. `dist/collectd/types.db` defines the gauges.

use std::time::{Duration, Instant};

use super::{Format, View};
use crate::ib::config::Wanted;
use crate::ib::counters::{Counter, Flow, Set};
use crate::ib::read_time::allows_rate;
use crate::ib::sample::{Device, Port};
use crate::text::{Fixed, Lossy, Out, characters, put};

const TOTALS: [(&str, [Flow; 2]); 2] = [
    ("ib_octets", [Flow::BytesIn, Flow::BytesOut]),
    ("ib_packets", [Flow::PacketsIn, Flow::PacketsOut]),
];

const GAUGES: [(&str, &[Counter]); 3] = [
    (
        "ib_linkerror",
        &[
            Counter::named("symbol_error"),
            Counter::named("link_error_recovery"),
            Counter::LINK_DOWNED,
            Counter::named("local_link_integrity_errors"),
        ],
    ),
    (
        "ib_rcverror",
        &[
            Counter::named("port_rcv_errors"),
            Counter::named("port_rcv_remote_physical_errors"),
            Counter::named("excessive_buffer_overrun_errors"),
        ],
    ),
    ("ib_pkgerror", &[Counter::named("VL15_dropped"), Counter::named("port_xmit_discards")]),
];

pub struct Collectd {
    pub host: Vec<u8>,
    pub interval: Duration,
}

impl Format for Collectd {
    fn wanted(&self) -> Wanted {
        let errors = GAUGES.iter().flat_map(|(_, counters)| counters.iter().copied()).collect();
        Wanted { rate: true, counters: Set::traffic().union(errors), ..Wanted::default() }
    }

    fn render(&self, view: &View, out: &mut Out) {
        for (device, port) in view.sample.ports() {
            let mut line =
                |kind: &str,
                 time: Option<Instant>,
                 values: &mut dyn Iterator<Item = Option<Fixed>>| {
                    let time = view.cycle.unix_time(time.unwrap_or(view.cycle.ended));
                    self.begin_line(device, port, kind, time, out);
                    for value in values {
                        match value {
                            Some(value) => put!(out, ":{}", value),
                            None => out.text(":U"),
                        }
                    }
                    out.text("\n");
                };
            for (kind, flows) in TOTALS {
                if let Some((time, values)) = self.totals(port, flows) {
                    line(kind, Some(time), &mut values.into_iter().map(Some));
                }
            }
            let readings = port.counters.readings();
            for (kind, counters) in GAUGES {
                let time = readings.and_then(|readings| Some(readings.other_time?.midpoint()));
                line(
                    kind,
                    time,
                    &mut counters.iter().map(|&counter| readings?.value(counter).map(Fixed::whole)),
                );
            }
            let rate = port.link.rate.as_ref();
            let lane_megabits = rate.and_then(|rate| rate.megabits.checked_div(rate.lanes?.into()));
            let time = rate.map(|rate| rate.time.midpoint());
            line("ib_speed", time, &mut [lane_megabits.map(Fixed::thousandths)].into_iter());
        }
    }
}

impl Collectd {
    /// collectd computes a rate from these totals and their time. Its type for them has no unknown value and
    /// is limited to 63 bits, so return `None` if either total is unusable.
    fn totals(&self, port: &Port, flows: [Flow; 2]) -> Option<(Instant, [Fixed; 2])> {
        let usable = |flow: Flow| {
            port.total(flow).filter(|total| !total.is_saturated && total.value <= i64::MAX as u128)
        };
        let (received, sent) = (usable(flows[0])?, usable(flows[1])?);
        let time = received.time.spanning(Some(sent.time));
        allows_rate(time.uncertainty(), self.interval)
            .then(|| (time.midpoint(), [received.value, sent.value].map(Fixed::whole)))
    }

    fn begin_line(&self, device: &Device, port: &Port, kind: &str, time: Duration, out: &mut Out) {
        let is_bare = |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
        let quote = if self.host.iter().chain(&device.name).all(is_bare) { "" } else { "\"" };
        put!(out, "PUTVAL {}", quote);
        write_name(&self.host, out);
        out.text("/infiniband-");
        write_name(&device.name, out);
        put!(out, "/{}-port{}{} ", kind, Lossy(&port.label), quote);
        // Print milliseconds, or the time span that collectd divides by could be off by up to a second.
        put!(out, "interval={} {}", Fixed::seconds(self.interval, 9), Fixed::seconds(time, 3));
    }
}

fn write_name(name: &[u8], out: &mut Out) {
    for character in characters(name) {
        match character {
            '/' | '\n' => out.text("_"),
            '"' => out.text("\\\""),
            '\\' => out.text("\\\\"),
            _ => out.character(character),
        }
    }
}
