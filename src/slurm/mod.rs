//! The Slurm collectors: `slurmdbd` and `nodes`.

pub mod dbd;
mod feed;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod names;
pub mod nodes;
mod remedy;

pub use feed::Feed;
