//! The `nodes` collector. Two scanners, for text and for JSON, fill the same record.

pub mod cluster;
mod endpoint;
mod gres;
mod json;
pub mod metrics;
mod record;
mod rest;
mod state;
mod text;

pub use self::cluster::Options;
use self::cluster::{Cluster, ClusterBuilder};
pub use self::endpoint::Endpoint;
pub use self::rest::Rest;
use super::Feed;
use crate::error::{Result, error};
use crate::exposition::Page;
use crate::os::deadline::Deadline;
use crate::run::Report;
use crate::run::{Collector, Cycle};
use crate::scan::lines::Lines;
use crate::scan::window::{Buffer, Window};
use crate::text::{Message, Out};

/// `-a` shows hidden partitions, and `-d` the GRES in use.
const SCONTROL_ARGUMENTS: &[&[u8]] = &[b"-a", b"-d", b"show", b"nodes"];
/// Lines of prompts and the like that may come before the list.
const LONGEST_PREAMBLE: usize = 100;

pub enum Source {
    Feed(Feed),
    Rest(Rest),
}

pub struct Nodes {
    source: Source,
    options: Options,
    buffer: Buffer,
    cluster: Cluster,
    is_whole: bool,
}

impl Nodes {
    pub const LABELS: &[&str] = &["node", "state", "reason", "features", "status"];

    pub fn new(source: Source, options: Options) -> Self {
        Self {
            source,
            options,
            buffer: Buffer::default(),
            cluster: Cluster::default(),
            is_whole: false,
        }
    }
}

impl Collector for Nodes {
    fn input_name(&self) -> Message {
        match &self.source {
            Source::Feed(feed) => feed.name(SCONTROL_ARGUMENTS),
            Source::Rest(rest) => rest.name(),
        }
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        let Self { source, options, buffer, cluster, .. } = self;
        let scan = &mut |window: &mut Window, place: &str| {
            scan(window, ClusterBuilder::new(cluster, options, place, report))
        };
        let result = match source {
            Source::Feed(feed) => feed.read(SCONTROL_ARGUMENTS, deadline, buffer, scan),
            Source::Rest(rest) => rest.read(deadline, buffer, scan),
        };
        self.is_whole = result.map_err(|error| report.fail(&error)).is_ok();
    }

    fn render(&self, cycle: &Cycle, out: &mut Out) {
        if self.is_whole {
            metrics::render(&self.cluster, &mut Page::new(out, "slurm_", cycle.labels));
        }
    }
}

pub fn scan(window: &mut Window, mut builder: ClusterBuilder) -> Result<()> {
    scan_either_form(window, &mut builder)?;
    builder.finish()
}

/// Tells text from JSON by the first line that starts like either.
fn scan_either_form(window: &mut Window, builder: &mut ClusterBuilder) -> Result<()> {
    const NO_NODES: &[u8] = b"No nodes in the system";
    window.begin_text()?;
    for lines_skipped in 0..LONGEST_PREAMBLE {
        let indent = skip_blanks(window)?;
        match window.peek(NO_NODES.len())? {
            [] if lines_skipped == 0 => return Err(error!("empty; expected a list of nodes")),
            [] => break,
            [b'{', ..] => return json::scan(window, builder),
            [b'<', ..] => return Err(error!("an HTML page, not a list of nodes")),
            start if start.starts_with(b"NodeName=") => return text::scan(window, indent, builder),
            start if start.starts_with(NO_NODES) => return text::scan_empty(window),
            _ => {
                let mut lines = Lines::of_tool(window, &text::LAYOUT);
                lines.next()?.map(|line| line.require_whole()).transpose()?;
            }
        }
    }
    Err(error!("not a list of nodes; expected scontrol show nodes, as text or JSON"))
}

/// Moves to the next byte that shows, and says how far it is indented.
fn skip_blanks(window: &mut Window) -> Result<usize> {
    let mut indent = 0;
    while let &[byte, ..] = window.peek(1)?
        && byte.is_ascii_whitespace()
    {
        indent = if byte == b'\n' { 0 } else { indent + 1 };
        window.skip(1);
    }
    Ok(indent)
}
