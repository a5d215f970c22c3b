//! Makes a snapshot of saved perfquery output, in which each LID is a device.

use super::scanner::{Event, Heading, scan};
use crate::error::{Result, error};
use crate::ib::config::Config;
use crate::ib::counters::Set;
use crate::ib::model::{Device, LinkLayer, Port, Snapshot, Source};
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::input::{Input, file_name};
use crate::run::Report;
use crate::scan::window::{Buffer, Window};
use crate::text::{Lossy, message, put};

/// A switch's sum over all its ports.
const ALL_PORTS: u32 = 255;

pub struct Saved {
    path: String,
    config: Config,
    buffer: Buffer,
}

/// In the order of LID and port.
#[derive(Default)]
struct Blocks(Vec<Block>);

struct Block {
    lid: u32,
    port: Box<Port>,
    /// The counters that came from an extended block.
    wide: Set,
}

impl Saved {
    pub fn new(path: String, config: Config) -> Self {
        Self { path, config, buffer: Buffer::default() }
    }

    pub fn collect(&mut self, snapshot: &mut Snapshot, deadline: Deadline, report: &mut Report) {
        let name = file_name(&self.path);
        let result = Input::file(&self.path, deadline).and_then(|mut input| {
            read(
                &mut Window::saved(&mut self.buffer, &mut |buffer| input.read(buffer)),
                name,
                report,
            )
        });
        *snapshot = result.map_err(|error| report.fail(&error.at(name))).unwrap_or_default();
        let other_layer =
            self.config.link_layer.is_some_and(|layer| layer != LinkLayer::InfiniBand);
        snapshot.devices.retain(|device| !other_layer && self.config.names.admits(&device.name));
    }
}

pub fn read(window: &mut Window, name: &str, report: &mut Report) -> Result<Snapshot> {
    let (mut blocks, mut lacks_answers) = (Blocks::default(), false);
    scan(window, &mut |event| {
        lacks_answers |= matches!(event, Event::Garbled(_) | Event::Failure(_));
        match event {
            Event::Block(heading) => drop(blocks.entry(heading)?),
            Event::Value(heading, counter, value) => {
                let block = blocks.entry(heading)?;
                if heading.extended || !block.wide.contains(counter) {
                    block.port.counters.store(counter, value, !heading.extended);
                    block.wide.set(counter, heading.extended);
                }
            }
            Event::Garbled(field) => {
                put!(report.skip_values(1), "{}: {} is garbled; left out", name, Lossy(field));
            }
            Event::Failure(cause) => {
                put!(report.skip_values(1), "{}: perfquery {}", name, Lossy(cause))
            }
        }
        Ok(())
    })?;
    if blocks.0.iter().all(|block| block.port.counters.present.is_empty()) {
        return Err(error!(
            "no \"# Port counters:\" block with values; give it perfquery's output"
        ));
    }
    Ok(Snapshot { devices: blocks.into_devices(), complete: true, lacks_answers })
}

impl Blocks {
    fn entry(&mut self, heading: Heading) -> Result<&mut Block> {
        let Heading { lid, port: number, .. } = heading;
        let index = match self.0.binary_search_by_key(&(lid, number), |b| (b.lid, b.port.number)) {
            Ok(index) => index,
            Err(index) => {
                limits::PORTS.allow(self.0.len() + 1)?;
                let mut port = Box::new(Port::new(number));
                (port.source, port.has_counters) = (Source::Perfquery, true);
                (port.link.layer, port.link.lid) = (Some(LinkLayer::InfiniBand), Some(lid));
                self.0.insert(index, Block { lid, port, wide: Set::default() });
                index
            }
        };
        Ok(&mut self.0[index])
    }

    fn into_devices(self) -> Vec<Device> {
        let mut devices: Vec<Device> = Vec::new();
        for Block { lid, port, .. } in self.0 {
            let name = message!("lid-{}", u64::from(lid));
            match devices.last_mut().filter(|device| device.name == name.as_bytes()) {
                // Beside the single ports, the sum would count their traffic twice.
                Some(_) if port.number == ALL_PORTS => {}
                Some(device) => device.ports.push(*port),
                None => {
                    let name = name.as_bytes().to_vec();
                    devices.push(Device { name, ports: vec![*port], ..Device::default() });
                }
            }
        }
        devices
    }
}
