//! A sysfs tree laid out as the kernel does it, and a resident reader of it.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use crate::ib::config::{Config, HwCounterSet, SourceFlag, Wanted};
use crate::ib::counters::{Class, Set};
use crate::ib::error_counters::{End, Origin};
use crate::ib::name_filter::NameFilter;
use crate::ib::reader::Reader;
use crate::ib::sample::{Port, Sample};
use crate::os::deadline::Deadline;
use crate::os::tool::Tool;
use crate::run::Report;

pub struct Tree(tempfile::TempDir);

impl Tree {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text.to_string() + "\n").unwrap();
    }

    pub fn link(&self, name: &str, target: &str) {
        fs::create_dir_all(self.path(target)).unwrap();
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(self.path(target), self.path(name)).unwrap();
    }

    pub fn remove(&self, name: &str) {
        let path = self.path(name);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }

    pub fn function(&self, address: &str, class: &str) {
        self.write(&format!("devices/{address}/class"), class);
        self.link(&format!("bus/pci/devices/{address}"), &format!("devices/{address}"));
    }

    /// An adapter with one active port of 200 Gb/s.
    pub fn adapter(&self, name: &str, address: &str, layer: &str) {
        self.function(address, if layer == "Ethernet" { "0x020000" } else { "0x020700" });
        let directory = format!("devices/{address}/infiniband/{name}");
        self.link(&format!("class/infiniband/{name}"), &directory);
        self.link(&format!("{directory}/device"), &format!("devices/{address}"));
        self.set(name, "link_layer", layer);
        self.set(name, "state", "4: ACTIVE");
        self.set(name, "rate", "200 Gb/sec (4X HDR)");
        self.set(name, "lid", if layer == "Ethernet" { "0x0" } else { "0x7" });
        self.set(name, "counters/link_downed", 0);
    }

    /// Writes a file of the device's first port.
    pub fn set(&self, device: &str, file: &str, text: impl ToString) {
        self.write(&format!("class/infiniband/{device}/ports/1/{file}"), text);
    }

    /// `parent` is a PCI address, or `virtual`.
    pub fn interface(&self, name: &str, parent: &str, index: u32) {
        self.link(&format!("class/net/{name}"), &format!("devices/{parent}/net/{name}"));
        self.net(name, "ifindex", index);
        self.net(name, "flags", "0x1003");
        self.net(name, "mtu", 4200);
        self.net(name, "speed", 200_000);
        self.net(name, "operstate", "up");
        self.net(name, "statistics/rx_crc_errors", index);
    }

    pub fn net(&self, interface: &str, file: &str, text: impl ToString) {
        self.write(&format!("class/net/{interface}/{file}"), text);
    }

    /// Makes `bond0` of these interfaces.
    pub fn bond(&self, members: &[&str]) {
        self.interface("bond0", "virtual", 100);
        self.net("bond0", "bonding/mode", "802.3ad 4");
        self.net("bond0", "bonding/slaves", members.join(" "));
        for member in members {
            self.net(member, "bonding_slave/mii_status", "up");
            self.net(member, "bonding_slave/link_failure_count", 0);
            self.link(&format!("class/net/{member}/master"), "devices/virtual/net/bond0");
        }
    }

    pub fn config(&self) -> Config {
        Config {
            sysfs: self.0.path().to_str().unwrap().to_owned().leak(),
            names: NameFilter { include: Vec::new(), exclude: Vec::new() },
            link_layer: None,
            skip_shared: false,
            include_managed: false,
            hw_counters: true,
            skipped_counters: Vec::new(),
            source: SourceFlag::Sysfs,
            perfquery: Tool { program: "false", sudo: false, environment: Default::default() },
            is_perfquery_optional: false,
            peer: false,
            memory: Default::default(),
            wanted: Wanted {
                link_layer: true,
                state: true,
                rate: true,
                lid: true,
                guid: true,
                identity: true,
                counters: Set::errors(),
                stats: HwCounterSet::Errors,
                evidence: true,
                ..Wanted::default()
            },
            repeats: true,
        }
    }

    pub fn reader(&self) -> Reader {
        Reader::new(self.config())
    }
}

/// Returns the sample and the number of errors.
pub fn read_within(reader: &mut Reader, time: Duration) -> (Sample, u64) {
    let mut report = Report::default();
    let sample = reader.read(false, Deadline::after(time), &mut report).clone();
    (sample, report.errors)
}

/// A reading in which nothing may go wrong.
#[track_caller]
pub fn read(reader: &mut Reader) -> Sample {
    let (sample, errors) = read_within(reader, Duration::from_secs(60));
    assert_eq!(errors, 0);
    sample
}

#[track_caller]
pub fn first_port(reader: &mut Reader) -> Port {
    read(reader).devices[0].ports[0].clone()
}

/// The name, value and origin of each counter of this class, on the first port of the device at `index`.
pub fn errors(sample: &Sample, index: usize, class: Class) -> Vec<(String, Option<u64>, Origin)> {
    let device = &sample.devices[index];
    let mut found = Vec::new();
    End::Near.for_each(device, &device.ports[0], &mut |counter| {
        if counter.class == class {
            found.push((text(counter.name), counter.value, counter.origin));
        }
    });
    found
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}
