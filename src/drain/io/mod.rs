//! Gives the rules their files, scontrol and syslog. `hook` performs one run.

pub mod directory;
pub mod hook;
mod job_log;
pub mod metrics;
mod scontrol;
mod show_node;
mod state_file;
mod state_file_1;
pub mod syslog;
