//! The `scheduler` collector: slurmctld's cycles, job counts and RPCs, from sdiag.

mod exits;
mod scanner;
mod table;

use self::exits::Exits;
use self::table::{LINES, Unit};
use super::collector::Context;
use super::rpc::RpcStats;
use super::{Program, Snapshot};
use crate::error::Result;
use crate::exposition::{Label, Page};
use crate::os::tool::Environment;
use crate::scan::window::Window;
use crate::text::{Fixed, Out};

pub const LABELS: &[&str] = &["operation", "user"];

pub const SDIAG: Program = Program {
    flag: "--sdiag",
    arguments: &[],
    // SLURM_CLUSTERS would silently select another cluster.
    environment: Environment { set: &[], remove: &["SLURM_CLUSTERS="] },
    daemon: "slurmctld",
    access_hint: "run as root or an operator, or use --sudo",
};

pub struct Scheduler {
    wants_owners: bool,
    /// One value for each row of `LINES`, or `None` if the report lacks that line.
    values: [Option<u64>; LINES.len()],
    exits: Exits,
    rpcs: RpcStats,
}

impl Scheduler {
    pub fn new(wants_owners: bool) -> Self {
        Self { wants_owners, values: [None; _], exits: Exits::default(), rpcs: RpcStats::default() }
    }
}

impl Snapshot for Scheduler {
    fn scan(&mut self, window: &mut Window, context: &mut Context) -> Result<()> {
        self.values.fill(None);
        self.exits.clear();
        self.rpcs.clear();
        scanner::scan(window, self, context)
    }

    fn render(&self, labels: &[Label], out: &mut Out) {
        let mut page = Page::new(out, "slurm_scheduler_", labels);
        for (line, value) in LINES.iter().zip(&self.values) {
            let Some(value) = *value else { continue };
            let decimals = if line.unit == Unit::Seconds { 6 } else { 0 };
            let mut family = page.family(line.unit.metric_type(), line.metric, line.help);
            family.sample(&[], Fixed::new(value, decimals));
        }
        self.exits.render(&mut page);
        let page = &mut Page::new(out, "slurm_", labels);
        self.rpcs.render_by_operation(page);
        self.rpcs.render_pending(page);
        if self.wants_owners {
            self.rpcs.render_by_user(page);
        }
    }
}
