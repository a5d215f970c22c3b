//! A made-up node with a clock and a history, for the tests of the verdict and of the drain hook.

use std::time::{Duration, Instant};

use crate::ib::baseline::Baseline;
use crate::ib::check::line::line;
use crate::ib::config::NoFilter;
use crate::ib::counters::{Counter, Readings, Width};
use crate::ib::history::{History, Timing};
use crate::ib::interface::Interface;
use crate::ib::link::PhysicalState::{Disabled, LinkUp, Polling};
use crate::ib::link::PortState::{Active, Down, Init};
use crate::ib::link::{Link, LinkLayer, Rate, ShortText};
use crate::ib::read_time::ReadTime;
use crate::ib::sample::Coverage::Complete;
use crate::ib::sample::{
    BareFunction, Counters, Device, Function, Identity, Listed, Pcie, PciePath, PcieRate, Port,
    Sample, Source,
};
use crate::ib::verdict::{Assessment, Expectations, Past, Stated, assess};
use crate::uptime::Uptime;

#[derive(Clone, Default)]
pub struct Node {
    pub sample: Sample,
    pub history: History,
    pub expected: Expectations,
    pub now: Uptime,
    pub end_of_boot: Uptime,
}

pub fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

pub fn pcie(lanes: u64, gigatransfers: u64) -> PcieRate {
    PcieRate { lanes: Some(lanes), megatransfers: Some(1000 * gigatransfers) }
}

/// `ib400`, `eth100` and `efa100` are active at that rate. The other words are listed here.
pub fn port(word: &str) -> Port {
    let (layer, rest) =
        [("ib", LinkLayer::InfiniBand), ("eth", LinkLayer::Ethernet), ("efa", LinkLayer::Unknown)]
            .into_iter()
            .find_map(|(name, layer)| Some((layer, word.strip_prefix(name)?)))
            .unwrap();
    let interface = |is_up, had_carrier, mtu| {
        Some(Interface { is_up: Some(is_up), had_carrier, mtu: Some(mtu), ..Interface::default() })
    };
    let (state, physical_state, has_lids, gigabits, interface) = match (layer, rest) {
        (_, "-unreadable") => (None, Polling, false, 10, None),
        (LinkLayer::InfiniBand, "-disabled") => (Some(Down), Disabled, false, 10, None),
        (LinkLayer::InfiniBand, "-polling") => (Some(Down), Polling, false, 10, None),
        (LinkLayer::InfiniBand, "-died") => (Some(Down), Polling, true, 10, None),
        (LinkLayer::InfiniBand, "-init") => (Some(Init), LinkUp, false, 400, None),
        // Its interface is down.
        (LinkLayer::Ethernet, "-off") => {
            (Some(Down), Disabled, false, 40, interface(false, false, 9000))
        }
        // Its interface is up and has never had a carrier, with the MTU of the others or with the default.
        (LinkLayer::Ethernet, "-idle") => {
            (Some(Down), Disabled, false, 40, interface(true, false, 9000))
        }
        (LinkLayer::Ethernet, "-spare") => {
            (Some(Down), Disabled, false, 40, interface(true, false, 1500))
        }
        (LinkLayer::Ethernet, "-died") => {
            (Some(Down), Disabled, false, 40, interface(true, true, 9000))
        }
        // Its interface is in another network namespace.
        (LinkLayer::Ethernet, "-hidden") => (Some(Down), Disabled, false, 40, None),
        (LinkLayer::Ethernet, rate) => {
            (Some(Active), LinkUp, false, rate.parse().unwrap(), interface(true, true, 9000))
        }
        (_, rate) => (Some(Active), LinkUp, true, rate.parse().unwrap(), None),
    };
    let (width, speed) = Default::default();
    let link = Link {
        layer: Some(layer),
        state,
        physical_state: Some(physical_state),
        rate: Some(Rate { megabits: 1000 * gigabits, lanes: None, width, speed, time: time() }),
        lid: Some(if has_lids { 868 } else { 0xffff }),
        manager_lid: Some(if has_lids { 334 } else { 0 }),
    };
    let mut port = Port { link, interface, stat_list: Complete, ..Port::new(1) };
    port.counters = Counters::Read(Source::Sysfs, Readings::default());
    for name in ["symbol_error", "link_downed", "port_rcv_errors", "port_xmit_discards"] {
        set(&mut port, name, 0);
    }
    port
}

fn time() -> ReadTime {
    ReadTime::since(Instant::now())
}

pub fn set(port: &mut Port, counter: &str, value: u64) {
    port.counters.readings_mut().unwrap().store(
        Counter::named(counter),
        value,
        Width::Narrow,
        time(),
    );
}

pub fn adapter(name: &str, board: &str, address: &str, port: Port) -> Device {
    let path = PciePath { coverage: Complete, ..PciePath::default() };
    Device {
        name: name.into(),
        pci_address: address.into(),
        is_mlx5: !board.starts_with("mlx4"),
        is_software: board == "rxe",
        function: if board.starts_with("vf") {
            Function::Virtual(None)
        } else {
            Function::Physical
        },
        identity: Identity {
            coverage: Complete,
            board_id: board.into(),
            hca_type: if board == "guest" { "MT4126" } else { "MT4129" }.into(),
            ..Identity::default()
        },
        reading: Complete,
        port_list: Complete,
        stat_list: Complete,
        has_verbs_device: Some(true),
        pcie: Pcie { current: pcie(16, 32), maximum: pcie(16, 32), coverage: Complete, path },
        ports: vec![port],
        port_count: 1,
        ..Device::default()
    }
}

impl Node {
    pub fn of(cards: &str) -> Self {
        let mut node = Self::default();
        node.change_to(cards);
        node
    }

    /// `8xA:ib400 B:eth100+eth-off` is eight cards of board A, and one of board B with two functions. The
    /// devices are `d0`, `d1` and so on. A function may also be `gone` from the bus, `bare` of its RDMA
    /// device, or `lent` to a bond or a virtual machine.
    pub fn change_to(&mut self, cards: &str) {
        self.sample = Sample { device_list: Complete, ..Sample::default() };
        let cards = cards.split_whitespace().flat_map(|word| {
            let counted =
                word.split_once('x').and_then(|(count, card)| Some((count.parse().ok()?, card)));
            let (count, card) = counted.unwrap_or((1, word));
            std::iter::repeat_n(card.split_once(':').unwrap(), count)
        });
        let functions = cards.enumerate().flat_map(|(bus, (board, ports))| {
            let ports = ports.split('+').enumerate();
            ports
                .map(move |(function, word)| (board, format!("0000:{bus:02x}:00.{function}"), word))
        });
        for (index, (board, address, word)) in functions.enumerate() {
            match word {
                "gone" => {}
                "bare" | "lent" => self.sample.bare_functions.push(BareFunction {
                    address: ShortText::from_slice(address.as_bytes()).unwrap(),
                    is_infiniband: true,
                    is_lent: word == "lent",
                }),
                _ => self.sample.devices.push(adapter(
                    &format!("d{index}"),
                    board,
                    &address,
                    port(word),
                )),
            }
        }
    }

    pub fn port(&mut self, device: usize) -> &mut Port {
        &mut self.sample.devices[device].ports[0]
    }

    pub fn add(&mut self, device: usize, counter: &str, count: u64) {
        let port = self.port(device);
        let before = port.counters.readings().unwrap().raw(Counter::named(counter)).unwrap();
        set(port, counter, before + count);
    }

    pub fn wait(&mut self, span: Duration) {
        self.now = self.now.after(span);
    }

    /// Takes the sample into the history.
    pub fn read(&mut self) {
        let listed = |device: &Device| Listed {
            name: device.name.clone(),
            pci_address: device.pci_address.clone(),
        };
        self.sample.listed = self.sample.devices.iter().map(listed).collect();
        let timing = Timing { started: self.now, now: self.now, slack: Duration::ZERO };
        self.history.update(&self.sample, &NoFilter, timing);
        if self.now < self.end_of_boot {
            self.history.accept_setup(&self.sample);
        }
    }

    pub fn stated(&self) -> Stated<'_> {
        Stated { expectations: &self.expected, plan: None, filter: &NoFilter }
    }

    pub fn past(&self) -> Past<'_> {
        Past {
            history: &self.history,
            baseline: None,
            now: self.now,
            end_of_boot: self.end_of_boot,
            is_history_lost: false,
            notes: &[],
        }
    }

    pub fn assess(&self, baseline: Option<&Baseline>) -> Assessment {
        let mut assessment = Assessment::default();
        assess(&self.sample, &self.stated(), &Past { baseline, ..self.past() }, &mut assessment);
        assessment
    }

    /// Reads the node, and returns the line of `check`.
    pub fn check(&mut self) -> String {
        self.read();
        let assessment = self.assess(None);
        format!("{}: {}", assessment.status.name(), &*line(&self.sample, &assessment))
    }

    pub fn forget(&mut self) {
        self.read();
        self.history.forget(&self.sample, self.now);
    }
}
