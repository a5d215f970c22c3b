//! The scanners of `ib`, as targets for the fuzzer and the property tests.

use std::time::{Duration, Instant};

use super::baseline::Baseline;
use super::config::NoFilter;
use super::counters::{Readings, TRAFFIC, Width, hardware};
use super::formats::{Format, Prometheus, View};
use super::history::{History, Timing};
use super::link::{Link, PhysicalState, PortState};
use super::plan::Plan;
use super::read_time::ReadTime;
use super::sample::{Counters, Coverage, Device, HwCounter, Identity, Port, Sample, Source};
use super::source::mad;
use super::source::perfquery::saved::SavedPorts;
use super::source::sysfs::values;
use super::verdict::{Assessment, Expectations, Past, Stated, assess};
use crate::error::Result;
use crate::run::fuzz_target::{Target, in_pieces, page, pieces};
use crate::run::{Cycle, Report};
use crate::scan::cursor::number;
use crate::scan::window::Window;
use crate::uptime::Uptime;

pub const TARGETS: &[(&str, Target)] = &[
    ("sysfs", sysfs),
    ("perfquery", perfquery),
    ("baseline", baseline),
    ("history", history),
    ("datagrams", datagrams),
    #[cfg(feature = "full")]
    ("plan", plan),
];

/// Checks a node without ports against the plan's rows for host `n017`, so that every row gives a series.
#[cfg(feature = "full")]
fn plan(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    use super::plan::csv::{PlanConfig, Repairs, Review, own};
    let config = PlanConfig { path: "", hosts: vec![b"n017".into()], link_layer: None };
    let text = window.peek_at_most(crate::limits::TEXT.max)?;
    let repairs = Repairs { renames: Vec::new(), fills_down: true };
    if let Ok(review) = Review::read(&mut pieces(text, &|| usize::MAX), &repairs) {
        page(&|out| review.write(out));
    }
    let mut plan = own::read(&mut pieces(text, &|| usize::MAX), &config);
    plan.error.take().map_or(Ok(()), Err)?;
    let sample = Sample { device_list: Coverage::Complete, ..Sample::default() };
    Ok(metrics(&sample, Some(&plan), report))
}

fn metrics(sample: &Sample, plan: Option<&Plan>, report: &Report) -> Vec<u8> {
    metrics_after(History::default(), sample, plan, report)
}

fn metrics_after(
    mut history: History,
    sample: &Sample,
    plan: Option<&Plan>,
    report: &Report,
) -> Vec<u8> {
    let cycle = &Cycle::ending_now(report, &[], Duration::ZERO);
    let now = Uptime::from_millis(1_000_000);
    history.update(sample, &NoFilter, Timing { started: now, now, slack: Duration::ZERO });
    let stated = Stated { expectations: &Expectations::default(), plan, filter: &NoFilter };
    let past = Past {
        history: &history,
        baseline: None,
        now,
        end_of_boot: Uptime::BOOT,
        is_history_lost: false,
        notes: &[],
    };
    let mut assessment = Assessment::default();
    assess(sample, &stated, &past, &mut assessment);
    let mut format = Prometheus::new("infiniband", Expectations::default(), false);
    format.prepare(sample);
    let view =
        View { sample, assessment: &assessment, past, filter: &NoFilter, rates: None, cycle };
    page(&|out| format.render(&view, out))
}

/// The input is a history without its first and last line, since no fuzzer could find the right hash. It must
/// be the same after it has been stored again, and is then held against a node with one port.
fn history(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    let lines = window.peek_at_most(crate::limits::TEXT.max)?;
    let _ = History::parse(lines, b"boot");
    let mut text = [b"hpc-textfile history 1 boot\n", lines].concat();
    text.extend(format!("end {:#x}\n", crate::text::Fnv::START.add(&text).0).bytes());
    let history = History::parse(&text, b"boot")?.unwrap_or_default();
    history.write(b"boot", &mut text);
    assert_eq!(History::parse(&text, b"boot")?.as_ref(), Some(&history));
    let device = Device { name: b"mlx5_0".into(), ports: vec![Port::new(1)], ..Device::default() };
    let sample =
        Sample { devices: vec![device], device_list: Coverage::Complete, ..Sample::default() };
    Ok(metrics_after(history, &sample, None, report))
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
