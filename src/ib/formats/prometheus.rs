//! The Prometheus metrics. Those that node_exporter also has use the same names, labels and values.

use super::{Format, View, verdict_metrics};
use crate::exposition::{Family, LabelText, Page, Type};
use crate::ib::config::{HwCounterSet, Wanted};
use crate::ib::counters::{Readings, Set, hardware, lean};
use crate::ib::link::{Link, LinkLayer};
use crate::ib::name::Name;
use crate::ib::peer::Peer;
use crate::ib::sample::{Device, HwCounter, Pcie, Port, Sample, Source};
use crate::ib::verdict::{Assessment, Expectations, Status};
use crate::run::status::StatusSeries;
use crate::run::{Cycle, Reporter};
use crate::text::{Fixed, Out, decimal, hexadecimal};

const BYTES_A_MEGABIT: u128 = 125_000;

#[derive(Clone)]
pub struct Prometheus {
    /// The prefix of all metric names, including its trailing underscore.
    prefix: &'static str,
    expectations: Expectations,
    is_lean: bool,
    /// The `device` and `port` labels of each port of the sample, which most series have.
    port_labels: Vec<LabelText>,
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

    pub const STATUS: StatusSeries = StatusSeries { collector: "ib", slurm_exporter: false };

    pub fn new(prefix: &str, expectations: Expectations, is_lean: bool) -> Self {
        Self {
            prefix: [prefix, "_"].concat().leak(),
            expectations,
            is_lean,
            port_labels: Vec::new(),
        }
    }

    fn shown_counters(&self) -> Set {
        if self.is_lean { lean::standard() } else { Set::ALL }
    }

    fn totals(&self, sample: &Sample, assessment: &Assessment, page: &mut Page) {
        let ports = sample.has_all_ports().then(|| sample.ports().count() as u64);
        page.gauge("ports", "Ports found.", ports);
        page.gauge(
            "ports_healthy",
            "Ports that are active and fast enough.",
            assessment.count.healthy.exact(),
        );
        let count = &assessment.count;
        page.gauge(
            "ports_expected",
            "Healthy ports expected.",
            count.is_stated.then_some(count.expected),
        );
        if let Some(megabits) = self.expectations.megabits {
            page.family(Type::Gauge, "rate_expected_bytes_per_second", "Link rate expected.")
                .sample(&[], bytes_a_second(megabits));
        }
        verdict_metrics::check_status(assessment.status, page);
    }

    fn planned_ends(&self, sample: &Sample, assessment: &Assessment, page: &mut Page) {
        let mut family = page.family(
            Type::Gauge,
            "plan_info",
            "A planned port, and where its cable should lead.",
        );
        // Two rows may refer to the same port, one by device name and one by PCI address.
        let subjects = || assessment.planned_subjects();
        for (index, subject) in subjects().enumerate() {
            let name = assessment.name_of(sample, subject);
            if subjects().take(index).any(|earlier| assessment.name_of(sample, earlier) == name) {
                continue;
            }
            let Some(Name { device, port: Some(port) }) = name else { continue };
            let end = assessment.planned_end(subject).cloned().unwrap_or_default();
            let (name, guid) = (end.short_name(), hexadecimal(end.guid, 16));
            let cable = assessment.planned_cable(subject);
            let labels = [
                ("device", device),
                ("port", &decimal(port)),
                ("switch", if end.has_own_name() || end.guid == 0 { &name } else { &guid }),
                ("switch_port", &end.port_text()),
                ("cable", cable.unwrap_or_default()),
            ];
            family.info(&labels[..labels.len() - usize::from(cable.is_none())]);
        }
    }

    fn links(&self, sample: &Sample, page: &mut Page) {
        let mut gauge = |name: &str, help: &str, value: fn(&Link) -> Option<Fixed>| {
            self.each_port(sample, page.family(Type::Gauge, name, help), &|port| value(&port.link));
        };
        gauge("state_id", "Port state: 1 down, 2 init, 3 armed, 4 active.", |link| {
            link.state.map(|state| Fixed::whole(state.id()))
        });
        if !self.is_lean {
            gauge(
                "physical_state_id",
                "Physical state: 2 polling, 3 disabled, 5 link up.",
                |link| link.physical_state.map(|state| Fixed::whole(state.id())),
            );
        }
        gauge("rate_bytes_per_second", "Link rate.", |link| link.megabits().map(bytes_a_second));
    }

    fn counters(&self, sample: &Sample, page: &mut Page) {
        for counter in self.shown_counters().iter() {
            let family = page.family(Type::Counter, counter.row().metric, counter.row().help);
            self.each_port(sample, family, &|port| {
                port.counters.readings()?.value(counter).map(Fixed::whole)
            });
        }
        for (index, row) in hardware::OWN_METRICS.iter().enumerate() {
            let (kind, decimals) =
                if row.file == hardware::LIFESPAN { (Type::Gauge, 3) } else { (Type::Counter, 0) };
            self.each_port(sample, page.family(kind, row.metric, row.help), &|port| {
                let stat = port
                    .stats
                    .iter()
                    .find(|stat| stat.family == Some(hardware::Family::Own(index)))?;
                Some(Fixed::new(stat.value?, decimals))
            });
        }
        let help = "A narrow counter is full, and has stopped counting.";
        saturated(sample, page.family(Type::Gauge, "saturated", help), |port| {
            port.counters.readings()
        });
    }

    fn peers(&self, sample: &Sample, page: &mut Page) {
        fn readings(port: &Port) -> Option<&Readings> {
            port.peer.as_ref()?.counters.as_ref()
        }
        let mut family =
            page.family(Type::Gauge, "peer_info", "Who is at the other end of the cable.");
        for (device, port) in sample.ports() {
            if let Some(Peer { id, name, .. }) = &port.peer {
                family.info(&[
                    ("device", &device.name),
                    ("port", &port.label),
                    ("peer_guid", &hexadecimal(id.guid, 16)),
                    ("peer_name", name),
                    ("peer_port", &decimal(id.port)),
                    ("peer_type", id.kind.name().as_bytes()),
                ]);
            }
        }
        let help = "The highest rate that both ends support and have enabled.";
        let family = page.family(Type::Gauge, "best_rate_bytes_per_second", help);
        self.each_port(sample, family, &|port| port.best_megabits().map(bytes_a_second));
        for counter in Set::of_peers().intersection(self.shown_counters()).iter() {
            let (row, mut name) = (counter.row(), heapless::String::<64>::new());
            let _ = name.push_str("peer_").and_then(|()| name.push_str(row.metric));
            let family = page.family(Type::Counter, &name, row.help);
            self.each_port(sample, family, &|port| {
                readings(port)?.value(counter).map(Fixed::whole)
            });
        }
        let help = "A narrow counter of the far port is full.";
        saturated(sample, page.family(Type::Gauge, "peer_saturated", help), readings);
    }

    fn each_port(
        &self,
        sample: &Sample,
        mut family: Family,
        value: &dyn Fn(&Port) -> Option<Fixed>,
    ) {
        let mut labels = self.port_labels.iter();
        for device in &sample.devices {
            for (port, labels) in device.ports.iter().zip(&mut labels) {
                if let Some(value) = value(port) {
                    family.sample_with(labels, value);
                }
            }
        }
    }
}

/// When the collector is stuck, `check_status` must be UNKNOWN and not absent, so that alerts on it fire.
impl Reporter for Prometheus {
    fn render(&self, cycle: &Cycle, out: &mut Out) {
        Self::STATUS.render(cycle, out);
    }

    fn render_alone(&self, cycle: &Cycle, out: &mut Out) {
        verdict_metrics::check_status(
            Status::Unknown,
            &mut Page::new(out, self.prefix, cycle.labels),
        );
        Self::STATUS.render(cycle, out);
    }
}

impl Format for Prometheus {
    fn wanted(&self) -> Wanted {
        let full = if self.expectations.warn_saturated { Set::errors() } else { Set::EMPTY };
        Wanted {
            physical_state: !self.is_lean,
            counters: self.shown_counters().union(full),
            stats: if self.is_lean { HwCounterSet::Lean } else { HwCounterSet::All },
            ..Wanted::for_verdict()
        }
    }

    fn prepare(&mut self, sample: &Sample) {
        self.port_labels.resize_with(sample.ports().count(), LabelText::default);
        for (labels, (device, port)) in self.port_labels.iter_mut().zip(sample.ports()) {
            labels.set(&[("device", &device.name), ("port", &port.label)]);
        }
    }

    fn render(&self, view: &View, out: &mut Out) {
        let View { sample, assessment, cycle, .. } = *view;
        let page = &mut Page::new(out, self.prefix, cycle.labels);
        self.totals(sample, assessment, page);
        verdict_metrics::problems(view, page);
        verdict_metrics::affecting_status(view, page);
        verdict_metrics::recent_errors(view, page);
        identities(sample, page);
        self.links(sample, page);
        self.counters(sample, page);
        stats(sample, page);
        pcie(sample, page);
        self.peers(sample, page);
        self.planned_ends(sample, assessment, page);
    }
}

fn identities(sample: &Sample, page: &mut Page) {
    let mut family = page.family(Type::Gauge, "info", "What the device is.");
    for device in &sample.devices {
        let identity = &device.identity;
        if identity.coverage.is_complete() {
            family.info(&[
                ("device", &device.name),
                ("board_id", &identity.board_id),
                ("firmware_version", &identity.firmware),
                ("hca_type", &identity.hca_type),
            ]);
        }
    }
    let mut family = page.family(Type::Gauge, "port_info", "What the port is, and its link.");
    for (device, port) in sample.ports() {
        let rate = port.link.rate.as_ref();
        family.info(&[
            ("device", &device.name),
            ("port", &port.label),
            ("link_layer", port.link.layer.map_or("", LinkLayer::name).as_bytes()),
            ("lid", &port.link.lid_label()),
            ("width", rate.map_or(&[], |rate| &rate.width)),
            ("speed", rate.map_or(&[], |rate| &rate.speed)),
            ("pci_address", &device.pci_address),
            ("source", port.counters.source().map_or("", Source::name).as_bytes()),
        ]);
    }
    let mut family = page.family(
        Type::Gauge,
        "port_identity_info",
        "How the fabric and the network stack know the port.",
    );
    for (device, port) in
        sample.ports().filter(|(device, _)| device.identity.coverage.is_complete())
    {
        family.info(&[
            ("device", &device.name),
            ("port", &port.label),
            ("guid", &port.guid.map(|guid| hexadecimal(guid, 16)).unwrap_or_default()),
            ("node_description", &device.identity.description),
            ("netdev", &port.netdev),
        ]);
    }
}

fn saturated(sample: &Sample, mut family: Family, readings: fn(&Port) -> Option<&Readings>) {
    for (device, port) in sample.ports() {
        for counter in readings(port).map_or(Set::EMPTY, Readings::saturated).iter() {
            let file = counter.row().file.as_bytes();
            family.info(&[("device", &device.name), ("port", &port.label), ("counter", file)]);
        }
    }
}

fn stats(sample: &Sample, page: &mut Page) {
    for (own, kind, name, help) in [
        (
            hardware::Family::Total,
            Type::Counter,
            "hw_stat_total",
            "A counter of the driver's hw_counters.",
        ),
        (hardware::Family::Level, Type::Gauge, "hw_level", "A gauge of the driver's hw_counters."),
    ] {
        let mut family = page.family(kind, name, help);
        let mut samples = |device: &Device, port: Option<&Port>, stats: &[HwCounter]| {
            for stat in stats.iter().filter(|stat| stat.family == Some(own)) {
                let Some(value) = stat.value.map(Fixed::whole) else { continue };
                let (device, counter) = (("device", &*device.name), ("counter", &*stat.name));
                match port {
                    Some(port) => family.sample(&[device, ("port", &port.label), counter], value),
                    None => family.sample(&[device, counter], value),
                }
            }
        };
        sample.devices.iter().for_each(|device| samples(device, None, &device.stats));
        sample.ports().for_each(|(device, port)| samples(device, Some(port), &port.stats));
    }
}

fn pcie(sample: &Sample, page: &mut Page) {
    let mut gauge = |name: &str, help: &str, scale: u128, value: fn(&Pcie) -> Option<u64>| {
        let mut family = page.family(Type::Gauge, name, help);
        for device in &sample.devices {
            if let Some(value) = value(&device.pcie) {
                family.sample(&[("device", &device.name)], Fixed::whole(u128::from(value) * scale));
            }
        }
    };
    gauge("pcie_link_width", "PCIe lanes in use.", 1, |pcie| pcie.current.lanes);
    gauge("pcie_max_link_width", "PCIe lanes of the device.", 1, |pcie| pcie.maximum.lanes);
    gauge("pcie_link_speed_transfers_per_second", "PCIe speed in use.", 1_000_000, |pcie| {
        pcie.current.megatransfers
    });
    gauge("pcie_max_link_speed_transfers_per_second", "Top PCIe speed.", 1_000_000, |pcie| {
        pcie.maximum.megatransfers
    });
}

fn bytes_a_second(megabits: u64) -> Fixed {
    Fixed::whole(u128::from(megabits) * BYTES_A_MEGABIT)
}
