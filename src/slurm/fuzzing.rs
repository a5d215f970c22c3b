//! The Slurm scanners, as targets for the fuzzer and the property tests.

use super::nodes::cluster::{Cluster, ClusterBuilder, Options};
use super::{dbd, nodes};
use crate::error::Result;
use crate::exposition::Page;
use crate::fuzzing::{Target, page};
use crate::run::Report;
use crate::scan::http::Reply;
use crate::scan::window::{Buffer, Window};

pub const TARGETS: &[(&str, Target)] =
    &[("sacctmgr", sacctmgr), ("scontrol", node_list), ("json", node_list), ("http", http)];

fn sacctmgr(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    let mut stats = dbd::stats::Stats::default();
    dbd::scanner::scan(window, &mut stats, "", report)?;
    Ok(page(&|out| dbd::metrics::render(&stats, &mut Page::new(out, "slurm_dbd_", &[]))))
}

fn node_list(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    let (mut cluster, options) =
        (Cluster::default(), Options { ignore_features: None, per_node: true });
    nodes::scan(window, ClusterBuilder::new(&mut cluster, &options, "", report))?;
    Ok(page(&|out| nodes::metrics::render(&cluster, &mut Page::new(out, "slurm_", &[]))))
}

fn http(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    let mut reply = Reply::begin(window)?;
    node_list(&mut Window::new(&mut Buffer::default(), &mut |buffer| reply.read(buffer)), report)
}
