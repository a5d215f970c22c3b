//! The Slurm scanners, as targets for the fuzzer and the property tests.

use std::time::Duration;

use super::collector::Context;
use super::{Snapshot, dbd, nodes};
use crate::error::Result;
use crate::fuzzing::{Target, page};
use crate::os::deadline::Deadline;
use crate::run::Report;
use crate::scan::http::Reply;
use crate::scan::window::{Buffer, Window};

pub const TARGETS: &[(&str, Target)] = &[
    ("sacctmgr", |window, report| page_of(dbd::Stats::default(), window, report)),
    ("scontrol", node_list),
    ("json", node_list),
    ("http", http),
];

fn page_of(
    mut snapshot: impl Snapshot,
    window: &mut Window,
    report: &mut Report,
) -> Result<Vec<u8>> {
    let deadline = Deadline::after(Duration::from_secs(3600));
    snapshot.scan(window, &mut Context { input_name: "", deadline, report })?;
    Ok(page(&|out| snapshot.render(&[], out)))
}

fn node_list(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    let detail = nodes::Detail { states: true, resources: true };
    page_of(nodes::Nodes::new(detail, None), window, report)
}

fn http(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    let mut reply = Reply::begin(window)?;
    node_list(&mut Window::new(&mut Buffer::default(), &mut |buffer| reply.read(buffer)), report)
}
