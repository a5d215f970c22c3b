//! The `slurmdbd` collector. It parses text, because Slurm's JSON lacks the rollups of each cluster.

mod metrics;
mod scanner;
mod stats;

pub use self::stats::Stats;
use super::collector::Context;
use super::{Program, Snapshot};
use crate::error::Result;
use crate::exposition::{Label, Page};
use crate::os::tool::Environment;
use crate::scan::window::Window;
use crate::text::Out;

pub const LABELS: &[&str] = &["cluster", "operation", "user", "scope", "period"];

pub const SACCTMGR: Program = Program {
    flag: "--sacctmgr",
    arguments: &[b"show", b"stats"],
    environment: Environment { set: &[], remove: &[] },
    daemon: "slurmdbd",
    access_hint: "run as root, SlurmUser or a user with AdminLevel=Admin, or use --sudo",
};

impl Snapshot for Stats {
    fn scan(&mut self, window: &mut Window, context: &mut Context) -> Result<()> {
        self.clear();
        scanner::scan(window, self, context)
    }

    fn render(&self, labels: &[Label], out: &mut Out) {
        metrics::render(self, &mut Page::new(out, "slurm_dbd_", labels));
    }
}
