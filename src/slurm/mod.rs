//! The Slurm collectors, each in its own folder, and the parts that they share.

mod collector;
pub mod dbd;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod gres;
mod hints;
mod json;
mod names;
pub mod nodes;
pub mod rest;
mod rpc;
mod source;

pub use collector::{Snapshot, SourceCollector};
pub use source::{Program, Source};
