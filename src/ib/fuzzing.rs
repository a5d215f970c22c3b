//! The scanners of `ib`, as targets for the fuzzer and the property tests.

use super::counters::TRAFFIC;
use super::formats::{Format, Prometheus};
use super::model::{Device, Link, Port, Snapshot, Stat};
use super::{perfquery, sysfs::values};
use crate::error::Result;
use crate::fuzzing::{Target, page};
use crate::run::{Cycle, Report};
use crate::scan::cursor::number;
use crate::scan::window::Window;

pub const TARGETS: &[(&str, Target)] = &[
    ("sysfs", sysfs),
    ("perfquery", |window, report| Ok(ib_page(&perfquery::saved::read(window, "", report)?))),
];

fn ib_page(snapshot: &Snapshot) -> Vec<u8> {
    let cycle = Cycle {
        report: &Report::default(),
        labels: &[],
        ended: std::time::UNIX_EPOCH,
        duration: Default::default(),
    };
    let format = Prometheus { prefix: "infiniband_".into(), expectation: Default::default() };
    page(&|out| format.render(snapshot, &cycle, out))
}

/// A device in which every name and every file is the input.
fn sysfs(window: &mut Window, _: &mut Report) -> Result<Vec<u8>> {
    let text = window.peek(255)?;
    let text = text[..text.len().min(255)].trim_ascii();
    let (mut device, mut port) = (Device::default(), Port::new(1));
    let state = values::state(text);
    port.link = Link {
        layer: values::link_layer(text),
        state,
        physical_state: state,
        rate: values::rate(text),
        lid: values::lid(text),
    };
    if let Some(value) = number(text) {
        port.counters.store(TRAFFIC[0], value, true);
    }
    port.stats.push(Stat { name: text.into(), is_level: false, value: Some(1) });
    device.pcie.lanes = [values::pcie_lanes(text).flatten(); 2];
    device.pcie.megatransfers = [values::pcie_megatransfers(text).flatten(); 2];
    device.pci_address = if values::is_pci_address(text) { text.into() } else { Vec::new() };
    (device.name, device.identity, device.ports) =
        (text.into(), Some([text; 3].map(Vec::from)), vec![port]);
    Ok(ib_page(&Snapshot { devices: vec![device], complete: true, lacks_answers: false }))
}
