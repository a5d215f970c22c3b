//! The Slurm scanners, as targets for the fuzzer and the property tests.

use std::time::Duration;

use super::collector::Context;
use super::jobs::values::{self, JobName};
use super::{Snapshot, dbd, nodes, queue, scheduler};
use crate::error::Result;
use crate::exposition::Page;
use crate::os::deadline::Deadline;
use crate::run::Report;
use crate::run::fuzz_target::{Target, page};
use crate::scan::http::Reply;
use crate::scan::window::{Buffer, Window};

pub const TARGETS: &[(&str, Target)] = &[
    ("sacctmgr", |window, report| page_of(dbd::Stats::default(), window, report)),
    ("scontrol", node_list),
    ("json", node_list),
    ("http", http),
    ("squeue", |window, report| page_of(queue::Queue::new(false), window, report)),
    ("squeue-owners", |window, report| page_of(queue::Queue::new(true), window, report)),
    ("sdiag", |window, report| page_of(scheduler::Scheduler::new(true), window, report)),
    ("process", process),
];

fn page_of(
    mut snapshot: impl Snapshot,
    window: &mut Window,
    report: &mut Report,
) -> Result<Vec<u8>> {
    let deadline = Deadline::after(Duration::from_secs(3600));
    snapshot.scan(window, &mut Context { input_name: "", deadline, now: 1_800_000_000, report })?;
    Ok(page(&|out| snapshot.render(&[], out)))
}

fn node_list(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    let detail = nodes::Detail { states: true, resources: true };
    page_of(nodes::Nodes::new(detail, None), window, report)
}

fn http(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    let mut reply = Reply::begin(window)?;
    node_list(&mut Window::text(&mut Buffer::default(), &mut |buffer| reply.read(buffer))?, report)
}

/// Parses the same input as a cgroup's name, and as each file of `/proc` that `jobs` reads.
fn process(window: &mut Window, _: &mut Report) -> Result<Vec<u8>> {
    let text = window.peek_at_most(1024)?;
    let id_in_name = match values::job_name(text) {
        Some(JobName::Id(id)) => Some(id),
        Some(JobName::Sluid) | None => None,
    };
    let values = [
        ("id_in_name", id_in_name),
        ("id_in_title", values::job_id_in_title(text)),
        ("uid", values::uid(text)),
        ("start_ticks", values::start_ticks(text)),
        ("boot_time", values::boot_time(text)),
    ];
    Ok(page(&|out| {
        let mut page = Page::new(out, "", &[]);
        for &(name, value) in values.iter() {
            page.gauge(name, "What was parsed.", value);
        }
    }))
}
