//! `assess` on made-up samples. Each case gives the status, then each finding with its severity.

use std::time::Instant;

use super::*;
use crate::ib::baseline::Baseline;
use crate::ib::counters::{Counter, Readings, Width};
use crate::ib::link::PortState::{Active, Down, Init};
use crate::ib::link::{Link, LinkLayer, Rate};
use crate::ib::read_time::ReadTime;
use crate::ib::sample::{
    Counters, Coverage::*, Device, Function, Pcie, PciePath, PcieRate, Port, Source, Uplink,
};
use crate::text::message;

fn now() -> ReadTime {
    ReadTime::since(Instant::now())
}

fn port(state: Option<PortState>) -> Port {
    let (width, speed) = Default::default();
    let rate = Some(Rate { megabits: 400_000, lanes: None, width, speed, time: now() });
    let link = Link { layer: Some(LinkLayer::InfiniBand), state, rate, ..Link::default() };
    Port { link, stat_list: Complete, ..Port::new(1) }
}

fn lanes(count: u64) -> PcieRate {
    PcieRate { lanes: Some(count), megatransfers: None }
}

/// Builds a node with one single-port adapter for each state.
fn node(states: &[Option<PortState>]) -> Sample {
    let adapter = |(index, &state): (usize, &Option<PortState>)| Device {
        name: format!("d{index}").into(),
        reading: Complete,
        port_list: Complete,
        stat_list: Complete,
        has_verbs_device: Some(true),
        pcie: Pcie {
            current: lanes(16),
            maximum: lanes(16),
            coverage: Complete,
            path: PciePath { coverage: Complete, ..PciePath::default() },
        },
        ports: vec![port(state)],
        port_count: 1,
        ..Device::default()
    };
    let devices = states.iter().enumerate().map(adapter).collect();
    Sample { devices, device_list: Complete, ..Sample::default() }
}

fn with_counters(values: &[(&str, u64)]) -> Sample {
    let (mut sample, mut readings) = (node(&[Some(Active)]), Readings::default());
    for &(name, value) in values {
        readings.store(Counter::named(name), value, Width::Narrow, now());
    }
    sample.devices[0].ports[0].counters = Counters::Read(Source::Sysfs, readings);
    sample
}

fn ports(count: u64) -> Expectations {
    Expectations { ports: Some(count), ..Expectations::default() }
}

fn summary_with(sample: &Sample, expected: &Expectations, history: &History) -> String {
    let mut assessment = Assessment::default();
    assess(sample, expected, None, history, &mut assessment);
    let findings = assessment.findings.iter().map(|finding| {
        let name = finding.subject.device(sample).map_or(&b"node"[..], |device| &device.name);
        format!("; {} {} {:?}", name.escape_ascii(), finding.problem.name(), finding.severity)
    });
    assessment.status.name().to_owned() + &findings.collect::<String>()
}

fn summary(sample: &Sample, expected: &Expectations) -> String {
    summary_with(sample, expected, &History::default())
}

fn summary_since(before: &Sample, sample: &Sample, expected: &Expectations) -> String {
    let baseline = Baseline::default().advanced_to(before);
    let allowance = Allowance { link_errors: 10, link_downs: 0 };
    let history = History { is_kept: true, baseline: Some(&baseline), allowance, notes: &[] };
    summary_with(sample, expected, &history)
}

#[test]
fn a_ports_severity_depends_on_whether_the_node_needs_it() {
    let sample = node(&[Some(Active), Some(Down), Some(Init), None]);
    for (expected, text) in [
        (1, "OK; d1 down Info; d2 no_subnet_manager Info; d3 unreadable Info"),
        (2, "UNKNOWN; d1 down Info; d2 no_subnet_manager Info; d3 unreadable Undecided"),
        (3, "CRITICAL; d1 down Critical; d2 no_subnet_manager Critical; d3 unreadable Unchecked"),
    ] {
        assert_eq!(summary(&sample, &ports(expected)), text);
    }
    assert_eq!(summary(&node(&[Some(Active)]), &ports(2)), "CRITICAL; node missing Critical");
}

#[test]
fn a_sample_that_nobody_filled_in_is_unknown() {
    assert_eq!(summary(&Sample::default(), &ports(1)), "UNKNOWN; node unreadable Undecided");
    let sample = Sample { devices: vec![Device::default()], ..node(&[]) };
    assert_eq!(summary(&sample, &ports(1)), "UNKNOWN;  no_answer Undecided");
}

#[test]
fn a_warning_outranks_a_hidden_one_but_not_an_open_count() {
    let mut sample = node(&[Some(Active), Some(Active), None]);
    let expected = |count| Expectations { pcie: lanes(16), ..ports(count) };
    sample.devices[1].pcie = Pcie::default();
    assert!(summary(&sample, &expected(2)).starts_with("UNKNOWN; d1 unreadable Unchecked"));
    sample.devices[0].pcie.current = lanes(8);
    assert!(summary(&sample, &expected(2)).starts_with("WARNING; d0 pcie_narrow Warning"));
    assert!(summary(&sample, &expected(3)).starts_with("UNKNOWN; d0 pcie_narrow Warning"));
}

#[test]
fn an_open_count_always_has_a_finding() {
    // If the dead port is InfiniBand, only that port counts. If not, the virtual function counts.
    let mut sample = node(&[Some(Down), Some(Active)]);
    sample.devices[0].ports[0].link.layer = None;
    sample.devices[1].function = Function::Virtual(None);
    let expected = Expectations { link_layer: Some(LinkLayer::InfiniBand), ..ports(1) };
    assert_eq!(summary(&sample, &expected), "UNKNOWN; d0 down Info; node unreadable Undecided");
}

#[test]
fn each_class_of_errors_is_held_to_its_own_allowance() {
    let counters = |symbols, received, downs, discards| {
        with_counters(&[
            ("symbol_error", symbols),
            ("link_downed", downs),
            ("port_rcv_errors", received),
            ("port_xmit_discards", discards),
        ])
    };
    for (after, text) in [
        (counters(5, 5, 0, 999), "OK; d0 link_errors Info; d0 link_errors Info; d0 drops Info"),
        (counters(5, 6, 0, 0), "WARNING; d0 link_errors Warning; d0 link_errors Warning"),
        (counters(5, 0, 1, 0), "WARNING; d0 link_errors Info; d0 link_downs Warning"),
    ] {
        assert_eq!(summary_since(&counters(0, 0, 0, 0), &after, &ports(1)), text);
    }
}

#[test]
fn a_baseline_that_cannot_be_loaded_outranks_a_warning_and_a_failed_save_does_not() {
    let expected = Expectations { pcie: lanes(32), ..ports(1) };
    for (effect, status) in
        [(Effect::HidesAnything, "UNKNOWN"), (Effect::MayHideWarning, "WARNING")]
    {
        let history = History { notes: &[(effect, message!("failed"))], ..History::default() };
        assert!(summary_with(&node(&[Some(Active)]), &expected, &history).starts_with(status));
        assert!(summary_with(&node(&[Some(Down)]), &expected, &history).starts_with("CRITICAL"));
    }
}

#[test]
fn an_unreadable_adapter_counts_for_as_many_ports_as_the_largest_readable_one() {
    let mut sample = node(&[Some(Active), Some(Down), None]);
    sample.devices[2] = Device { name: b"d2".into(), reading: Complete, ..Device::default() };
    for (expected, text) in [
        (2, "UNKNOWN; d1 down Info; d2 unreadable Undecided"),
        (3, "CRITICAL; d1 down Critical; d2 unreadable Unchecked"),
        (4, "CRITICAL; d1 down Critical; d2 unreadable Unchecked; node missing Critical"),
    ] {
        assert_eq!(summary(&sample, &ports(expected)), text);
    }
    // A filter has left out the second port.
    sample.devices[1].port_count = 2;
    assert!(summary(&sample, &ports(3)).starts_with("UNKNOWN"));
    sample.devices[2].port_count = 4;
    assert!(summary(&sample, &ports(5)).starts_with("UNKNOWN"));
    sample.devices[..2].iter_mut().for_each(|device| device.function = Function::Virtual(None));
    assert!(summary(&sample, &ports(1000)).starts_with("UNKNOWN"));
}

#[test]
fn an_uplink_is_held_to_its_own_ends_and_warns_only_below_the_flag() {
    for (current, maxima, flag, text) in [
        (8, [8, 16], Some(16), "OK"),
        (8, [16, 16], None, "OK; d0 pcie_narrow Info"),
        (8, [16, 16], Some(8), "OK; d0 pcie_narrow Info"),
        (8, [16, 16], Some(16), "WARNING; d0 pcie_narrow Warning"),
    ] {
        let mut sample = node(&[Some(Active)]);
        let (current, maxima) = (lanes(current), maxima.map(lanes));
        let uplink = Uplink { bridge: Default::default(), current, maxima };
        sample.devices[0].pcie.path.uplinks.extend([uplink]);
        let expected = Expectations { pcie: flag.map(lanes).unwrap_or_default(), ..ports(1) };
        assert_eq!(summary(&sample, &expected), text);
    }
}
