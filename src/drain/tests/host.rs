//! A fake node with two ports. It keeps in memory what the real hook keeps in files.

use std::time::Instant;

use crate::drain::health::{Health, Reading};
use crate::drain::memory::Memory;
use crate::drain::options::Options;
use crate::ib::baseline::Baseline;
use crate::ib::counters::{Counter, Readings, Width};
use crate::ib::link::PortState::Active;
use crate::ib::link::{Link, PortState};
use crate::ib::read_time::ReadTime;
use crate::ib::sample::{Counters, Coverage::Complete, Device, Port, Sample, Source};
use crate::ib::verdict::tests::node::Node;
use crate::run::fuzz_target::page;
use crate::uptime::Uptime;

pub const MINUTE: u64 = 60_000;

#[derive(Clone, Copy)]
pub struct Cable {
    /// The port state, or `None` while the adapter cannot be read.
    pub state: Option<PortState>,
    pub downs: u64,
    pub errors: u64,
}

#[derive(Clone)]
pub struct Host {
    pub cables: [Cable; 2],
    pub memory: Memory,
    node: Node,
    baseline: Option<Baseline>,
}

impl Host {
    pub fn booted() -> Self {
        let cables = [Cable { state: Some(Active), downs: 0, errors: 0 }; 2];
        Self { cables, memory: Memory::default(), node: Node::default(), baseline: None }
    }

    /// Does the part of a run that comes before Slurm is asked.
    pub fn check(&mut self, options: &Options, now: u64) -> Health {
        let stored = page(&|out| self.memory.write(b"boot", out));
        assert_eq!(Memory::parse(&stored, b"boot").unwrap().as_ref(), Some(&self.memory));

        self.node.sample = self.sample();
        self.node.expected.ports = Some(2);
        self.node.now = Uptime::from_millis(now);
        self.node.read();
        let is_first_of_boot = self.baseline.is_none();
        let baseline = self.baseline.get_or_insert_default();
        baseline.records.iter_mut().for_each(|record| record.tally.forget_rises());
        baseline.advance(&self.node.sample);
        let reading = Reading {
            sample: &self.node.sample,
            stated: self.node.stated(),
            past: self.node.past(),
            assessment: &self.node.assess(Some(baseline)),
            of_job: &[],
            suspects: &[],
            is_first_of_boot,
            now: self.node.now,
        };
        Health::of(&reading, &mut self.memory, options)
    }

    fn sample(&self) -> Sample {
        let device = |(index, cable): (usize, &Cable)| {
            let mut readings = Readings::default();
            for (name, value) in [("link_downed", cable.downs), ("symbol_error", cable.errors)] {
                readings.store(
                    Counter::named(name),
                    value,
                    Width::Wide,
                    ReadTime::since(Instant::now()),
                );
            }
            let link = Link { state: cable.state, ..Link::default() };
            let counters = Counters::Read(Source::Sysfs, readings);
            Device {
                name: format!("d{index}").into(),
                reading: Complete,
                port_list: Complete,
                stat_list: Complete,
                has_verbs_device: Some(true),
                ports: vec![Port { link, counters, stat_list: Complete, ..Port::new(1) }],
                port_count: 1,
                ..Device::default()
            }
        };
        let devices = self.cables.iter().enumerate().map(device).collect();
        Sample { devices, device_list: Complete, ..Sample::default() }
    }
}
