//! The scanners of `ib`, as targets for the fuzzer and the property tests.

use std::time::{Duration, Instant};

use super::baseline::Baseline;
use super::counters::{Readings, TRAFFIC, Width, hardware};
use super::formats::{Format, Prometheus, View};
use super::link::{Link, PhysicalState, PortState};
use super::plan::Plan;
use super::read_time::ReadTime;
use super::sample::{Counters, Coverage, Device, HwCounter, Identity, Port, Sample, Source};
use super::source::mad;
use super::source::perfquery::saved::SavedPorts;
use super::source::sysfs::values;
use super::verdict::{Assessment, Expectations, History, assess};
use crate::error::Result;
use crate::run::fuzz_target::{Target, in_pieces, page};
use crate::run::{Cycle, Report};
use crate::scan::cursor::number;
use crate::scan::window::Window;

pub const TARGETS: &[(&str, Target)] = &[
    ("sysfs", sysfs),
    ("perfquery", perfquery),
    ("baseline", baseline),
    ("datagrams", datagrams),
    #[cfg(feature = "full")]
    ("plan", plan),
];

/// Checks a node without ports against the plan's rows for host `n017`, so that every row gives a series.
#[cfg(feature = "full")]
fn plan(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    use super::plan::csv::{PlanConfig, scanner};
    let config = PlanConfig { path: "", hosts: vec![b"n017".into()], link_layer: None };
    let plan = scanner::scan(window, &config)?;
    let sample = Sample { device_list: Coverage::Complete, ..Sample::default() };
    Ok(metrics(&sample, Some(&plan), report))
}

fn metrics(sample: &Sample, plan: Option<&Plan>, report: &Report) -> Vec<u8> {
    let cycle = &Cycle::ending_now(report, &[], Duration::ZERO);
    let mut assessment = Assessment::default();
    assess(sample, &Expectations::default(), plan, &History::default(), &mut assessment);
    let mut format = Prometheus::new("infiniband", Expectations::default(), false);
    format.prepare(sample);
    page(&|out| format.render(&View { sample, assessment: &assessment, rates: None, cycle }, out))
}

fn perfquery(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    Ok(metrics(&SavedPorts::default().read(window, "", report)?, None, report))
}

/// The input holds MAD replies: first for one reading of a peer, then for our own port.
fn datagrams(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    const LENGTH: usize = 4096;
    let replies = window.peek(LENGTH)?;
    let port = mad::fuzzing::port(&replies[..replies.len().min(LENGTH)], report);
    let device = Device { name: b"sim0".into(), ports: vec![port], ..Device::default() };
    Ok(metrics(&Sample { devices: vec![device], ..Sample::default() }, None, report))
}

/// A baseline has no metrics, so the output is empty. Any baseline that parses must parse again after saving.
fn baseline(window: &mut Window, _: &mut Report) -> Result<Vec<u8>> {
    let baseline = Baseline::scan(window)?;
    let written = page(&|out| baseline.write(out));
    assert!(in_pieces(&written, &|| usize::MAX, Baseline::scan).is_ok());
    Ok(Vec::new())
}

/// A device in which every name and every file is the input.
fn sysfs(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    let text = window.peek(255)?;
    let (text, time) = (text[..text.len().min(255)].trim_ascii(), ReadTime::since(Instant::now()));
    let mut readings = Readings::default();
    if let Some(value) = number(text) {
        readings.store(TRAFFIC.bytes_in, value, Width::Narrow, time);
    }
    let (layer, state) = (values::link_layer(text), values::state(text));
    let port = Port {
        link: Link {
            layer,
            state: state.map(PortState::from_id),
            physical_state: state.map(PhysicalState::from_id),
            rate: values::rate(text, time),
            lid: values::lid(text),
            manager_lid: values::lid(text),
        },
        counters: Counters::Read(Source::Sysfs, readings),
        stats: vec![HwCounter {
            name: text.to_vec().into(),
            family: Some(hardware::family(text, true)),
            class: hardware::class(text),
            interface: None,
            value: Some(1),
        }],
        guid: values::guid(text),
        ..Port::new(1)
    };
    let [name, board_id, firmware, hca_type, description] = [text; 5].map(Vec::from);
    let identity = Identity {
        coverage: Coverage::Complete,
        board_id,
        pci_id: None,
        firmware,
        hca_type,
        description,
    };
    let mut device = Device {
        name,
        identity,
        port_list: Coverage::Complete,
        ports: vec![port],
        ..Device::default()
    };
    device.pcie.current.lanes = values::pcie_lanes(text).flatten();
    device.pcie.current.megatransfers = values::pcie_megatransfers(text).flatten();
    device.pci_address = if values::is_pci_address(text) { text.into() } else { Vec::new() };
    Ok(metrics(
        &Sample { devices: vec![device], device_list: Coverage::Complete, ..Sample::default() },
        None,
        report,
    ))
}
