//! The Slurm collectors, each in its own folder, and the parts that they share.

mod collector;
pub mod dbd;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod gres;
mod hints;
pub mod jobs;
mod json;
mod names;
pub mod nodes;
mod program;
pub mod queue;
mod report;
pub mod rest;
mod rpc;
pub mod scheduler;
mod source;

pub use collector::{Snapshot, SourceCollector};
pub use program::Program;
pub use source::Source;
