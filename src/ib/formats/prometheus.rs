//! The metrics. Those that node_exporter has too keep its names, labels and values.

use super::Format;
use crate::exposition::{Family, Page, Type};
use crate::ib::config::Wanted;
use crate::ib::counters::{Counter, Role, Set};
use crate::ib::health::Expectation;
use crate::ib::model::{Device, Link, LinkLayer, Port, Snapshot, Source, Stat};
use crate::run::Cycle;
use crate::text::{Fixed, Out};

const BYTES_A_MEGABIT: u128 = 125_000;

pub struct Prometheus {
    /// With its final underscore.
    pub prefix: String,
    pub expectation: Expectation,
}

impl Prometheus {
    pub const LABELS: &[&str] = &[
        "device",
        "port",
        "counter",
        "board_id",
        "firmware_version",
        "hca_type",
        "link_layer",
        "lid",
        "width",
        "speed",
        "pci_address",
        "source",
    ];

    fn totals(&self, snapshot: &Snapshot, page: &mut Page) {
        let ports = snapshot.complete.then(|| snapshot.ports().count() as u64);
        page.gauge("ports", "Ports found.", ports);
        let healthy = self.expectation.tally(snapshot).exact();
        page.gauge("ports_healthy", "Ports that are active and fast enough.", healthy);
        page.gauge("ports_expected", "Healthy ports expected.", self.expectation.ports);
        if let Some(megabits) = self.expectation.megabits {
            page.family(Type::Gauge, "rate_expected_bytes_per_second", "Link rate expected.")
                .sample(&[], bytes_a_second(megabits));
        }
    }
}

impl Format for Prometheus {
    fn needs(&self) -> Wanted {
        Wanted {
            state: true,
            rate: true,
            lid: true,
            pcie: true,
            counters: Set::ALL,
            everything: true,
        }
    }

    fn render(&self, snapshot: &Snapshot, cycle: &Cycle, out: &mut Out) {
        let page = &mut Page::new(out, &self.prefix, cycle.labels);
        self.totals(snapshot, page);
        identities(snapshot, page);
        links(snapshot, page);
        counters(snapshot, page);
        stats(snapshot, page);
        pcie(snapshot, page);
    }
}

fn identities(snapshot: &Snapshot, page: &mut Page) {
    let mut family = page.family(Type::Gauge, "info", "What the device is.");
    for device in snapshot.devices() {
        if let Some([board, firmware, kind]) = &device.identity {
            family.info(&[
                ("device", &device.name),
                ("board_id", board),
                ("firmware_version", firmware),
                ("hca_type", kind),
            ]);
        }
    }
    let mut family = page.family(Type::Gauge, "port_info", "What the port is, and its link.");
    for (device, port) in snapshot.ports() {
        let rate = port.link.rate.as_ref();
        family.info(&[
            ("device", &device.name),
            ("port", &port.label),
            ("link_layer", port.link.layer.map_or("", LinkLayer::name).as_bytes()),
            ("lid", &port.link.lid_label()),
            ("width", rate.map_or(&[], |rate| &rate.width)),
            ("speed", rate.map_or(&[], |rate| &rate.speed)),
            ("pci_address", &device.pci_address),
            ("source", if port.source == Source::Sysfs { b"sysfs" } else { b"perfquery" }),
        ]);
    }
}

fn links(snapshot: &Snapshot, page: &mut Page) {
    let mut gauge = |name: &str, help: &str, value: fn(&Link) -> Option<Fixed>| {
        each_port(snapshot, page.family(Type::Gauge, name, help), &|port| value(&port.link));
    };
    gauge("state_id", "Port state: 1 down, 2 init, 3 armed, 4 active.", |link| {
        link.state.map(Fixed::whole)
    });
    gauge("physical_state_id", "Physical state: 2 polling, 3 disabled, 5 link up.", |link| {
        link.physical_state.map(Fixed::whole)
    });
    gauge("rate_bytes_per_second", "Link rate.", |link| link.megabits().map(bytes_a_second));
}

fn counters(snapshot: &Snapshot, page: &mut Page) {
    for counter in Counter::all() {
        let row = counter.row();
        let kind = if row.role == Role::Milliseconds { Type::Gauge } else { Type::Counter };
        let family = page.family(kind, row.metric, row.help);
        each_port(snapshot, family, &|port| port.counters.value(counter));
    }
    let mut family = page.family(
        Type::Gauge,
        "saturated",
        "A narrow counter is full, and has stopped counting.",
    );
    for (device, port) in snapshot.ports() {
        for counter in port.counters.saturated.iter() {
            let file = counter.row().file.as_bytes();
            family.info(&[("device", &device.name), ("port", &port.label), ("counter", file)]);
        }
    }
}

fn stats(snapshot: &Snapshot, page: &mut Page) {
    for (is_level, kind, name, help) in [
        (false, Type::Counter, "hw_stat_total", "A counter of the driver's hw_counters."),
        (true, Type::Gauge, "hw_level", "A gauge of the driver's hw_counters."),
    ] {
        let mut family = page.family(kind, name, help);
        let mut samples = |device: &Device, port: Option<&Port>, stats: &[Stat]| {
            for stat in stats.iter().filter(|stat| stat.is_level == is_level) {
                let Some(value) = stat.value.map(Fixed::whole) else { continue };
                let (device, counter) = (("device", &*device.name), ("counter", &*stat.name));
                match port {
                    Some(port) => family.sample(&[device, ("port", &port.label), counter], value),
                    None => family.sample(&[device, counter], value),
                }
            }
        };
        snapshot.devices().for_each(|device| samples(device, None, &device.stats));
        snapshot.ports().for_each(|(device, port)| samples(device, Some(port), &port.stats));
    }
}

fn pcie(snapshot: &Snapshot, page: &mut Page) {
    let mut gauge = |name: &str, help: &str, scale: u128, value: fn(&Device) -> Option<u64>| {
        let mut family = page.family(Type::Gauge, name, help);
        for device in snapshot.devices() {
            if let Some(value) = value(device) {
                family.sample(&[("device", &device.name)], Fixed::whole(u128::from(value) * scale));
            }
        }
    };
    gauge("pcie_link_width", "PCIe lanes in use.", 1, |device| device.pcie.lanes[0]);
    gauge("pcie_max_link_width", "PCIe lanes of the device.", 1, |device| device.pcie.lanes[1]);
    gauge("pcie_link_speed_transfers_per_second", "PCIe speed in use.", 1_000_000, |device| {
        device.pcie.megatransfers[0]
    });
    gauge("pcie_max_link_speed_transfers_per_second", "Top PCIe speed.", 1_000_000, |device| {
        device.pcie.megatransfers[1]
    });
}

#[inline(never)]
fn each_port(snapshot: &Snapshot, mut family: Family, value: &dyn Fn(&Port) -> Option<Fixed>) {
    for (device, port) in snapshot.ports() {
        if let Some(value) = value(port) {
            family.sample(&[("device", &device.name), ("port", &port.label)], value);
        }
    }
}

fn bytes_a_second(megabits: u64) -> Fixed {
    Fixed::whole(u128::from(megabits) * BYTES_A_MEGABIT)
}
