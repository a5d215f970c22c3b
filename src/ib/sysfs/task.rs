//! One device's part of a cycle. This is the work that may hang, so it runs on a worker.

use std::os::fd::RawFd;
use std::sync::Arc;

use super::device::DeviceReader;
use super::fabric_manager::Ownership;
use super::folder::{Folder, Pass};
use crate::ib::config::Config;
use crate::ib::model::Device;
use crate::ib::perfquery;
use crate::os::deadline::Deadline;
use crate::os::fs::{self, CWD};
use crate::os::worker_pool::Task;
use crate::run::Report;

pub struct DeviceTask {
    pub device: Device,
    pub report: Report,
    pub presence: Presence,
    pub deadline: Deadline,
    config: Arc<Config>,
    path: Vec<u8>,
    keep_below: RawFd,
    /// `None` until discovered, and after a change.
    reader: Option<DeviceReader>,
    ownership: Ownership,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Whole,
    /// It may have ports that were not found.
    Partial,
    /// Removed since the listing, or no device at all.
    Gone,
    /// Its link in the class folder leads nowhere.
    Dangling,
}

impl DeviceTask {
    pub fn new(class: &[u8], name: &[u8], config: Arc<Config>, keep_below: RawFd) -> Self {
        Self {
            device: Device { name: name.to_vec(), ..Device::default() },
            report: Report::default(),
            presence: Presence::Gone,
            deadline: Deadline::after(std::time::Duration::ZERO),
            config,
            path: fs::join(&[class, b"/", name]),
            keep_below,
            reader: None,
            ownership: Ownership::default(),
        }
    }

    pub fn forget_files(&mut self) {
        self.reader = None;
    }

    fn read(&mut self) -> Presence {
        let Self { device, config, .. } = self;
        let pass =
            &mut Pass { report: &mut self.report, keep_below: self.keep_below, stale: false };
        let mut reader = match self.reader.take().filter(|reader| !reader.has_changed()) {
            Some(mut reader) => {
                reader.read_ports(device, config, pass);
                reader
            }
            None => {
                *device = Device { name: std::mem::take(&mut device.name), ..Device::default() };
                let Some(root) = Folder::open(self.path.clone(), pass) else {
                    return absence(&self.path);
                };
                DeviceReader::discover(root, device, &mut self.ownership, config, pass)
            }
        };
        reader.read_own_files(device, config, pass);
        let is_whole = reader.knows_all_ports(device);
        self.reader = Some(reader).filter(|_| !pass.stale);
        if is_whole { Presence::Whole } else { Presence::Partial }
    }
}

impl Task for DeviceTask {
    fn run(&mut self) {
        self.report.clear();
        self.presence = self.read();
        perfquery::ask_device(&mut self.device, &self.config, self.deadline, &mut self.report);
        for port in &mut self.device.ports {
            port.meter.advance(port.live_traffic(), port.read_at);
        }
    }
}

fn absence(path: &[u8]) -> Presence {
    let dangles = fs::link_status(CWD, path).is_ok() && fs::status(CWD, path).is_err();
    if dangles { Presence::Dangling } else { Presence::Gone }
}
