//! The `nodes` collector. Two scanners, for text and for JSON, fill the same record.

mod builder;
mod cluster;
mod features;
mod inventory;
mod json;
mod metrics;
pub mod reason;
mod record;
pub mod state;
mod text;
mod totals;

use self::builder::ClusterBuilder;
use self::cluster::Cluster;
pub use self::cluster::Detail;
use self::features::FeatureFilter;
pub use self::text::REASON_INDENT;
use super::collector::Context;
use super::{Program, Snapshot, hints};
use crate::error::{Result, error};
use crate::exposition::{Label, Page};
use crate::os::tool::Environment;
use crate::scan::cursor::contains;
use crate::scan::lines::Lines;
use crate::scan::paste;
use crate::scan::pattern::Pattern;
use crate::scan::window::Window;
use crate::text::Out;

/// The names that `--label` rejects.
/// Labels of newer metrics are not listed, because releases accepted them.
pub const LABELS: &[&str] = &["node", "state", "reason", "features", "status"];

pub const SCONTROL: Program = Program {
    flag: "--scontrol",
    // `-a` shows the nodes of hidden partitions, and `-d` the GRES in use.
    arguments: &[b"-a", b"-d", b"show", b"nodes"],
    environment: Environment { set: &[], remove: &[] },
    daemon: "slurmctld",
    access_hint: hints::PRIVATE_NODES,
};

/// The most lines, such as shell prompts, that may come before the list.
const LONGEST_PREAMBLE: usize = 100;
/// This many bytes of a line are enough to tell text from JSON, even with colour codes.
const LONGEST_START: usize = 64;

pub struct Nodes {
    features: FeatureFilter,
    cluster: Cluster,
}

impl Nodes {
    pub fn new(detail: Detail, ignore_features: Option<Pattern>) -> Self {
        // Features are written only with the per-node states, so do not filter them otherwise.
        let features = FeatureFilter::new(ignore_features.filter(|_| detail.states));
        Self { features, cluster: Cluster::new(detail) }
    }
}

impl Snapshot for Nodes {
    fn scan(&mut self, window: &mut Window, context: &mut Context) -> Result<()> {
        let mut builder = ClusterBuilder::new(&mut self.cluster, &mut self.features, context);
        scan_either_form(window, &mut builder)?;
        builder.finish()
    }

    fn render(&self, labels: &[Label], out: &mut Out) {
        metrics::render(&self.cluster, &mut Page::new(out, "slurm_", labels));
    }
}

/// Detects whether the input is text or JSON by the first line that starts like either, and parses it.
fn scan_either_form(window: &mut Window, builder: &mut ClusterBuilder) -> Result<()> {
    const NO_NODES: &[u8] = b"No nodes in the system";
    let mut saw_record = false;
    for lines_skipped in 0..LONGEST_PREAMBLE {
        let indent = skip_blanks(window)?;
        let mut start = window.peek_at_most(LONGEST_START)?.to_vec();
        let length = paste::clean(&mut start, false);
        match &start[..length] {
            [] if lines_skipped == 0 => return Err(error!("empty; expected a list of nodes")),
            [] => break,
            [b'{', ..] => return json::scan(window, builder),
            [b'<', ..] => return Err(error!("an HTML page, not a list of nodes")),
            start if start.starts_with(b"NodeName=") => {
                if saw_record {
                    // The first record has lost its start, so count it as garbled.
                    builder.end_record()?;
                }
                return text::scan(window, indent, builder);
            }
            start if start.starts_with(NO_NODES) => return text::scan_empty(window),
            _ => {
                let mut lines = Lines::of_tool(window);
                let Some(line) = lines.next()? else { break };
                line.require_whole()?;
                saw_record |= contains(line.text, "Watts=");
            }
        }
    }
    Err(error!("not a list of nodes; expected scontrol show nodes, as text or JSON"))
}

/// Skips whitespace and colour codes, and returns the indent of the next visible byte.
fn skip_blanks(window: &mut Window) -> Result<usize> {
    let mut indent = 0;
    while let start @ &[byte, ..] = window.peek_at_most(LONGEST_START)?
        && let (length, shown) = paste::mark(start).unwrap_or((1, Some(byte)))
        && shown.is_none_or(|byte| byte.is_ascii_whitespace())
    {
        indent = if matches!(byte, b'\n' | b'\r') {
            0
        } else {
            indent + shown.as_ref().map_or(0, text::width)
        };
        window.skip(length);
    }
    Ok(indent)
}
