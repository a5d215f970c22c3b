//! The hook's options, and whether Slurm runs it as health check, Prolog or Epilog.

use std::time::Duration;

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
#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    Nodes(u64),
    Percent(u64),
}

impl Limit {
    pub const OFF: Self = Self::Percent(100);
    /// A percentage always allows this many nodes. Otherwise it might allow none in a small partition.
    const LEAST_OF_A_PERCENTAGE: u64 = 4;

    pub fn of(self, partition_size: u64) -> u64 {
        match self {
            Self::Nodes(nodes) => nodes,
            Self::Percent(percent) => {
                (partition_size * percent / 100).max(Self::LEAST_OF_A_PERCENTAGE)
            }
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
