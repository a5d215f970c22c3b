//! Describes one of Slurm's tools.

use crate::os::tool::Environment;

/// How one of Slurm's tools is called, and what a hint about it needs to know.
pub struct Program {
    /// The flag that gives its path. That is `--` and the tool's usual name.
    pub flag: &'static str,
    pub arguments: &'static [&'static [u8]],
    pub environment: Environment,
    /// The daemon that the tool asks.
    pub daemon: &'static str,
    /// What to do if that daemon denies access.
    pub access_hint: &'static str,
}
