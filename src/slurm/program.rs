//! Describes one of Slurm's tools.

use crate::os::tool::Environment;

/// How to run one of Slurm's tools, and the details for the advice in its error messages.
pub struct Program {
    /// The flag that sets the tool's path, such as `--squeue`.
    pub flag: &'static str,
    pub arguments: &'static [&'static [u8]],
    pub environment: Environment,
    /// The daemon that the tool asks.
    pub daemon: &'static str,
    /// What to do if that daemon denies access.
    pub access_hint: &'static str,
}
