//! The `slurmdbd` collector. It reads text, since Slurm's JSON lacks the clusters' rollups.

pub mod metrics;
pub mod scanner;
pub mod stats;

use self::stats::Stats;
use super::Feed;
use crate::exposition::Page;
use crate::os::deadline::Deadline;
use crate::run::Report;
use crate::run::{Collector, Cycle};
use crate::scan::window::Buffer;
use crate::text::{Message, Out};

pub struct Slurmdbd {
    feed: Feed,
    buffer: Buffer,
    stats: Stats,
    is_whole: bool,
}

impl Slurmdbd {
    pub const LABELS: &[&str] = &["cluster", "operation", "user", "scope", "period"];

    pub fn new(feed: Feed) -> Self {
        Self { feed, buffer: Buffer::default(), stats: Stats::default(), is_whole: false }
    }
}

impl Collector for Slurmdbd {
    fn input_name(&self) -> Message {
        self.feed.name(&[b"show", b"stats"])
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        self.stats.clear();
        let result = self.feed.read(
            &[b"show", b"stats"],
            deadline,
            &mut self.buffer,
            &mut |window, place| scanner::scan(window, &mut self.stats, place, report),
        );
        self.is_whole = result.map_err(|error| report.fail(&error)).is_ok();
    }

    fn render(&self, cycle: &Cycle, out: &mut Out) {
        if self.is_whole {
            metrics::render(&self.stats, &mut Page::new(out, "slurm_dbd_", cycle.labels));
        }
    }
}
