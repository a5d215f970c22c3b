//! `PUTVAL` lines for collectd's exec plugin. `dist/collectd/types.db` defines the gauges.

use std::time::Duration;

use super::Format;
use crate::ib::config::Wanted;
use crate::ib::counters::{Counter, Set};
use crate::ib::model::{Device, Port, Rate, Snapshot};
use crate::run::Cycle;
use crate::text::{Fixed, Lossy, Out, characters, put, since_epoch};

const GAUGES: [(&str, &[Counter]); 3] = [
    (
        "ib_linkerror",
        &Counter::each([
            "symbol_error",
            "link_error_recovery",
            "link_downed",
            "local_link_integrity_errors",
        ]),
    ),
    (
        "ib_rcverror",
        &Counter::each([
            "port_rcv_errors",
            "port_rcv_remote_physical_errors",
            "excessive_buffer_overrun_errors",
        ]),
    ),
    ("ib_pkgerror", &Counter::each(["VL15_dropped", "port_xmit_discards"])),
];

pub struct Collectd {
    pub host: Vec<u8>,
    pub interval: Duration,
}

impl Format for Collectd {
    fn needs(&self) -> Wanted {
        let errors = GAUGES.iter().flat_map(|(_, counters)| counters.iter().copied());
        Wanted { rate: true, counters: Set::traffic().plus(errors), ..Wanted::default() }
    }

    fn render(&self, snapshot: &Snapshot, cycle: &Cycle, out: &mut Out) {
        for (device, port) in snapshot.ports() {
            let mut line = |kind: &str, values: &mut dyn Iterator<Item = Option<Fixed>>| {
                self.begin_line(device, port, kind, cycle, out);
                for value in values {
                    match value {
                        Some(value) => put!(out, ":{}", value),
                        None => out.text(":U"),
                    }
                }
                out.text("\n");
            };
            // These two are DERIVE, which cannot be unknown, and is clamped at 63 bits.
            let totals = port.live_traffic();
            for (kind, pair) in [("ib_octets", &totals[..2]), ("ib_packets", &totals[2..])] {
                if pair.iter().all(|total| total.is_some_and(|total| total <= i64::MAX as u128)) {
                    line(kind, &mut pair.iter().map(|total| total.map(Fixed::whole)));
                }
            }
            for (kind, counters) in GAUGES {
                line(kind, &mut counters.iter().map(|&counter| port.counters.value(counter)));
            }
            let lane_megabits = |rate: &Rate| rate.megabits.checked_div(rate.lanes?.into());
            let speed = port.link.rate.as_ref().and_then(lane_megabits).map(Fixed::thousandths);
            line("ib_speed", &mut [speed].into_iter());
        }
    }
}

impl Collectd {
    fn begin_line(&self, device: &Device, port: &Port, kind: &str, cycle: &Cycle, out: &mut Out) {
        let is_bare = |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
        let quote = if self.host.iter().chain(&device.name).all(is_bare) { "" } else { "\"" };
        put!(out, "PUTVAL {}", quote);
        write_name(&self.host, out);
        out.text("/infiniband-");
        write_name(&device.name, out);
        put!(out, "/{}-port{}{} ", kind, Lossy(&port.label), quote);
        // Whole seconds would put up to one of them into the span that collectd divides by.
        let time = Fixed::seconds(since_epoch(cycle.ended), 3);
        put!(out, "interval={} {}", Fixed::seconds(self.interval, 9), time);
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
