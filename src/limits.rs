//! Size limits on input. Users rely on them, so a release may raise a limit but must never lower one.

use crate::error::{Error, Result, error};

pub struct Limit {
    pub max: usize,
    /// The limit in words. It completes the error message "more than ...".
    name: &'static str,
}

pub const PORTS: Limit = Limit { max: 4096, name: "4096 ports" };
pub const HW_COUNTERS: Limit = Limit { max: 1024, name: "1024 hw_counters a port" };
pub const NODES: Limit = Limit { max: 250_000, name: "250000 nodes" };
pub const PARTITIONS: Limit = Limit { max: 10_000, name: "10000 partitions" };
pub const GPU_TYPES: Limit = Limit { max: 1000, name: "1000 GPU types" };
pub const PAIRS: Limit =
    Limit { max: 1_000_000, name: "1000000 pairs of a partition and a GPU type or a reason" };
pub const QUEUE_ROWS: Limit = Limit { max: 10_000_000, name: "10000000 queue rows" };
pub const TASKS: Limit = Limit { max: 4_000_001, name: "4000001 tasks in one row" };
pub const JOB_STATES: Limit = Limit { max: 1000, name: "1000 job states" };
pub const REASONS: Limit = Limit { max: 10_000, name: "10000 reasons" };
pub const USERS: Limit = Limit { max: 100_000, name: "100000 users" };
pub const ACCOUNTS: Limit = Limit { max: 100_000, name: "100000 accounts" };
pub const JOBS: Limit = Limit { max: 10_000, name: "10000 jobs on a node" };
pub const CGROUPS: Limit = Limit { max: 200_000, name: "200000 cgroups" };
pub const CGROUP_DEPTH: Limit = Limit { max: 32, name: "32 levels of cgroups" };
pub const RPC_ROWS: Limit = Limit { max: 100_000, name: "100000 RPC rows" };
pub const ROLLUPS: Limit = Limit { max: 100_000, name: "100000 rollups" };
/// Applies only to text that we use. A longer line that we do not need, such as a comment, is skipped.
pub const TEXT: Limit = Limit { max: 64 << 10, name: "64 KiB in one line or string" };
pub const JSON_DEPTH: Limit = Limit { max: 64, name: "64 levels of JSON depth" };
pub const INPUT: Limit = Limit { max: 2 << 30, name: "2 GiB of input" };
pub const BASELINE: Limit = Limit { max: 32 << 20, name: "32 MiB in a baseline" };
pub const PLAN_ROWS: Limit = Limit { max: 1_000_000, name: "1000000 rows in a plan" };
/// For `plan`, which counts a row once for each of its hosts and devices.
pub const PLAN_PORTS: Limit = Limit { max: 4_000_000, name: "4000000 ports in a plan" };
pub const LINK_REPLY: Limit = Limit { max: 1 << 20, name: "1 MiB in a reply of mlxlink" };
pub const SETTINGS: Limit = Limit { max: 1 << 20, name: "1 MiB of settings" };

impl Limit {
    pub fn allow(&self, size: usize) -> Result<()> {
        if size <= self.max { Ok(()) } else { Err(self.exceeded()) }
    }

    #[cold]
    pub fn exceeded(&self) -> Error {
        error!("past the limit: more than {}", self.name)
    }
}
