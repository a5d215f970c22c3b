//! Each scanner as a function from bytes to a page, for the fuzzer and the seeded tests.
//! It is compiled into the library, to reach the private scanners.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/exposition.rs"]
#[allow(dead_code)]
mod exposition;
#[cfg(test)]
#[path = "seeded.rs"]
mod seeded;

use std::cell::Cell;

use crate::error::Result;
use crate::exposition::Page;
use crate::ib::counters::TRAFFIC;
use crate::ib::formats::{Format, Prometheus};
use crate::ib::model::{Device, Link, Port, Snapshot, Stat};
use crate::ib::{perfquery, sysfs::values};
use crate::run::Cycle;
use crate::run::Report;
use crate::scan::cursor::number;
use crate::scan::http::Reply;
use crate::scan::window::{Buffer, Window};
use crate::slurm::nodes::cluster::{Cluster, ClusterBuilder, Options};
use crate::slurm::{dbd, nodes};
use crate::text::Out;

/// The page, or `None` if the input was refused; and the number of errors.
type Outcome = (Option<String>, u64);
type Target = fn(&mut Window, &mut Report) -> Result<String>;

/// Panics unless the page is valid, and the same however the reads split the input.
pub fn check(name: &str, input: &[u8]) {
    let seed =
        input.iter().fold(1_usize, |sum, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    let whole = outcome(name, input, &|| usize::MAX);
    let state = Cell::new(seed);
    let in_pieces = outcome(name, input, &|| {
        1 + (state.replace(state.get().wrapping_mul(69069).wrapping_add(1)) >> 8) % 40
    });
    assert_eq!(whole, in_pieces);
    if let (Some(page), _) = whole {
        exposition::Metrics::parse(&page);
    }
}

fn outcome(name: &str, input: &[u8], piece: &dyn Fn() -> usize) -> Outcome {
    let target: Target = match name {
        "sysfs" => sysfs,
        "perfquery" => |window, report| Ok(ib_page(&perfquery::saved::read(window, "", report)?)),
        "sacctmgr" => sacctmgr,
        "scontrol" | "json" => node_list,
        "http" => http,
        _ => panic!("no target {name}"),
    };
    let mut report = Report::default();
    let page = in_pieces(input, piece, |window| target(window, &mut report));
    let errors = if page.is_ok() { report.errors } else { 0 };
    (page.ok(), errors)
}

fn in_pieces<T>(
    mut input: &[u8],
    piece: &dyn Fn() -> usize,
    scan: impl FnOnce(&mut Window) -> T,
) -> T {
    let mut source = |buffer: &mut [u8]| {
        let (now, later) = input.split_at(piece().min(buffer.len()).min(input.len()));
        buffer[..now.len()].copy_from_slice(now);
        input = later;
        Ok(now.len())
    };
    scan(&mut Window::new(&mut Buffer::default(), &mut source))
}

fn page(render: &dyn Fn(&mut Out)) -> String {
    let mut bytes = Vec::new();
    let mut sink = |part: &[u8]| {
        bytes.extend_from_slice(part);
        Ok(())
    };
    Out::stream::<()>(&mut sink, render).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn ib_page(snapshot: &Snapshot) -> String {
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
fn sysfs(window: &mut Window, _: &mut Report) -> Result<String> {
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

fn sacctmgr(window: &mut Window, report: &mut Report) -> Result<String> {
    let mut stats = dbd::stats::Stats::default();
    dbd::scanner::scan(window, &mut stats, "", report)?;
    Ok(page(&|out| dbd::metrics::render(&stats, &mut Page::new(out, "slurm_dbd_", &[]))))
}

fn node_list(window: &mut Window, report: &mut Report) -> Result<String> {
    let (mut cluster, options) =
        (Cluster::default(), Options { ignore_features: None, per_node: true });
    nodes::scan(window, ClusterBuilder::new(&mut cluster, &options, "", report))?;
    Ok(page(&|out| nodes::metrics::render(&cluster, &mut Page::new(out, "slurm_", &[]))))
}

fn http(window: &mut Window, report: &mut Report) -> Result<String> {
    let mut reply = Reply::begin(window)?;
    node_list(&mut Window::new(&mut Buffer::default(), &mut |buffer| reply.read(buffer)), report)
}
