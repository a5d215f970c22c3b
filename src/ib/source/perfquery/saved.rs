//! Makes a sample of saved perfquery output, in which each LID is a device.

use std::time::Instant;

use super::scanner::{Event, Heading, scan};
use crate::error::{Result, error};
use crate::ib::config::Config;
use crate::ib::counters::{Set, Width};
use crate::ib::link::LinkLayer;
use crate::ib::name_filter::NameFilter;
use crate::ib::read_time::ReadTime;
use crate::ib::sample::{Counters, Coverage, Device, Port, Sample, Source};
use crate::ib::source::pma::{Answer, Widths};
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::input::{Input, file_name};
use crate::run::Report;
use crate::scan::cursor::contains;
use crate::scan::window::{Buffer, Window};
use crate::text::{Lossy, Message, message, put};

/// This port number stands for a switch's sum over all its ports.
const ALL_PORTS: u32 = 255;

pub struct Saved {
    path: &'static str,
    config: Config,
    buffer: Buffer,
    ports: SavedPorts,
    sample: Sample,
}

/// The ports of the input, sorted by LID and number. Their counter sizes are remembered across cycles.
#[derive(Default)]
pub struct SavedPorts(Vec<SavedPort>);

#[derive(Default)]
struct SavedPort {
    lid: u32,
    number: u32,
    widths: Widths,
    extended: Option<Box<Answer>>,
    plain: Option<Box<Answer>>,
}

impl Saved {
    pub fn new(path: &'static str, config: Config) -> Self {
        let (buffer, ports, sample) = Default::default();
        Self { path, config, buffer, ports, sample }
    }

    pub fn name(&self) -> Message {
        message!("{}", file_name(self.path))
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn sample(&self) -> &Sample {
        &self.sample
    }

    pub fn read(&mut self, deadline: Deadline, report: &mut Report) -> &Sample {
        let Self { path, config, buffer, ports, sample } = self;
        let name = file_name(path);
        let result = Input::file(path, deadline).and_then(|mut input| {
            ports.read(&mut Window::saved(buffer, &mut |buffer| input.read(buffer))?, name, report)
        });
        *sample = result.map_err(|error| report.fail(&error.at(name))).unwrap_or_default();
        let other_layer = config.link_layer.is_some_and(|layer| layer != LinkLayer::InfiniBand);
        let had_devices = !sample.devices.is_empty();
        sample.devices.retain(|device| config.names.admits(&device.name));
        if had_devices && sample.devices.is_empty() {
            put!(report.warn(), "{}: {}", name, NameFilter::ADMITS_NONE);
        }
        sample.devices.retain(|_| !other_layer);
        for port in sample.devices.iter_mut().flat_map(|device| &mut device.ports) {
            port.counters
                .readings_mut()
                .into_iter()
                .for_each(|readings| readings.keep_only(config.wanted.counters));
        }
        sample
    }
}

impl SavedPorts {
    pub fn read(&mut self, window: &mut Window, name: &str, report: &mut Report) -> Result<Sample> {
        self.0.iter_mut().for_each(|port| (port.extended, port.plain) = (None, None));
        let (time, errors_before) = (ReadTime::since(Instant::now()), report.errors);
        let mut has_failed_extended = false;
        scan(window, &mut |event| {
            match event {
                Event::Block(heading) => self.answer(heading)?.capabilities = heading.capabilities,
                Event::Field(heading, counter, Some(value)) => {
                    self.answer(heading)?.counters.store(counter, value, heading.width, time);
                }
                Event::Field(heading, counter, None) => {
                    let counters = &mut self.answer(heading)?.counters;
                    // Drop any value from an earlier block for the same port, because it is out of date.
                    counters.present.set(counter, false);
                    counters.missing.set(counter, true);
                    let file = counter.row().file;
                    put!(
                        report.skip_values(1),
                        "{}: {} is garbled, or ends the input without a newline; left out",
                        name,
                        file
                    );
                }
                Event::Garbled => {
                    has_failed_extended = true;
                    put!(
                        report.skip_values(1),
                        "{}: a heading is garbled, or the last line is cut off",
                        name
                    );
                }
                Event::Failure(cause) => {
                    has_failed_extended |= contains(cause, "perfextquery");
                    put!(report.skip_values(1), "{}: perfquery {}", name, Lossy(cause));
                }
            }
            Ok(())
        })?;
        let has_values = |answer: &Answer| !answer.counters.present.is_empty();
        if !self
            .0
            .iter()
            .flat_map(|port| port.extended.iter().chain(&port.plain))
            .any(|a| has_values(a))
        {
            return Err(error!(
                "no \"# Port counters:\" block with values; give it perfquery's output"
            ));
        }
        self.0.retain(|port| port.extended.is_some() || port.plain.is_some());
        let devices = self.devices(has_failed_extended, name, report);
        Ok(Sample {
            devices,
            device_list: Coverage::Complete,
            is_saved: true,
            answers: Coverage::complete_if(report.errors == errors_before),
            ..Sample::default()
        })
    }

    fn answer(&mut self, heading: Heading) -> Result<&mut Answer> {
        let Heading { lid, port: number, .. } = heading;
        let place = self.0.binary_search_by_key(&(lid, number), |port| (port.lid, port.number));
        if let Err(index) = place {
            limits::PORTS.allow(self.0.len() + 1)?;
            self.0.insert(index, SavedPort { lid, number, ..SavedPort::default() });
        }
        let port = &mut self.0[place.unwrap_or_else(|index| index)];
        Ok(match heading.width {
            Width::Wide => port.extended.get_or_insert_default(),
            Width::Narrow => port.plain.get_or_insert_default(),
        })
    }

    fn devices(
        &mut self,
        has_failed_extended: bool,
        name: &str,
        report: &mut Report,
    ) -> Vec<Device> {
        let mut devices: Vec<Device> = Vec::new();
        for saved in &mut self.0 {
            let port = saved.port(has_failed_extended, name, report);
            let device = message!("lid-{}", u64::from(saved.lid)).as_bytes().to_vec();
            match devices.last_mut().filter(|last| last.name == device) {
                // Skip the sum if single ports are present, or their traffic would be counted twice.
                Some(_) if port.number == ALL_PORTS => {}
                Some(last) => last.ports.push(port),
                None => devices.push(Device {
                    name: device,
                    ports: vec![port],
                    reading: Coverage::Complete,
                    stat_list: Coverage::Complete,
                    port_list: Coverage::Complete,
                    ..Device::default()
                }),
            }
        }
        devices
    }
}

impl SavedPort {
    fn port(&mut self, has_failed_extended: bool, name: &str, report: &mut Report) -> Port {
        let (extended, plain) = (self.extended.as_deref(), self.plain.as_deref());
        // Nothing shows that `perfquery -x` was ever tried, so the user wanted only PortCounters.
        if !self.widths.is_known() && !has_failed_extended {
            self.widths = Widths::ALL_NARROW;
        }
        let mut readings = self.widths.merge(extended, plain, Set::EMPTY);
        let garbled = extended
            .iter()
            .chain(&plain)
            .fold(Set::EMPTY, |all, answer| all.union(answer.counters.missing));
        let refused = plain
            .map_or(Set::EMPTY, |plain| plain.counters.present)
            .without(readings.present)
            .without(garbled);
        if !refused.is_empty() {
            let (message, lid) = (report.skip_values(refused.len() as u64), u64::from(self.lid));
            put!(
                message,
                "{}: LID {} lacks 64-bit counters (-x); their smaller forms are left out",
                name,
                lid
            );
        }
        readings.missing = garbled.union(refused).without(readings.present);
        let mut port = Port {
            counters: Counters::Read(Source::Perfquery, readings),
            stat_list: Coverage::Complete,
            ..Port::new(self.number)
        };
        (port.link.layer, port.link.lid) = (Some(LinkLayer::InfiniBand), Some(self.lid));
        port
    }
}
