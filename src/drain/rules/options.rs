//! The hook's options, and whether Slurm runs it as health check, Prolog or Epilog.

use std::time::Duration;

use super::node::ClusterView;

#[derive(Clone, Copy)]
pub struct Options {
    pub role: Role,
    pub is_dry_run: bool,
    pub limit: Limit,
    pub grace: Duration,
    pub drains_on_warning: bool,
    pub drains_unreadable: bool,
    pub fails_prolog: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    HealthCheck,
    Prolog,
    Epilog,
}

/// How many nodes this tool may keep drained.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    /// In the whole cluster.
    Nodes(u64),
    /// Of each partition.
    Percent(u64),
}

/// The other nodes that are drained, where the limit is reached.
#[derive(Clone, Copy)]
pub struct Excess {
    pub held: u64,
    pub allowed: u64,
}

impl Limit {
    pub const OFF: Self = Self::Percent(100);
    /// A percentage always allows this many nodes. Otherwise it might allow none in a small partition.
    const LEAST_OF_A_PERCENTAGE: u64 = 4;

    /// Returns `None` if there is room to drain this node.
    pub fn excess(self, view: &ClusterView) -> Option<Excess> {
        let excess =
            |held: u64, allowed: u64| (held >= allowed).then_some(Excess { held, allowed });
        match self {
            Self::OFF => None,
            Self::Nodes(allowed) => excess(view.others_held, allowed),
            Self::Percent(percent) => view.partitions.iter().find_map(|partition| {
                let share = partition.size * percent / 100;
                excess(partition.others_held, share.max(Self::LEAST_OF_A_PERCENTAGE))
            }),
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            role: Role::HealthCheck,
            is_dry_run: false,
            limit: Limit::Percent(25),
            grace: Duration::from_secs(600),
            drains_on_warning: false,
            drains_unreadable: false,
            fails_prolog: false,
        }
    }
}
