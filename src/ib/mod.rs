//! InfiniBand and RDMA ports.
//!
//! The `reader` reads each device from a `source` into a `sample`. The `ib` command prints the sample in one
//! of its `formats`, and `check` decides whether it is healthy.

pub mod baseline;
#[cfg(feature = "full")]
pub mod cables;
pub mod check;
mod collector;
pub mod config;
pub mod counters;
pub mod error_counters;
pub mod formats;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod history;
pub mod inspector;
pub mod interface;
pub mod link;
pub mod name;
pub mod name_filter;
pub mod peer;
pub mod peer_record;
pub mod plan;
mod rates;
pub mod read_time;
mod reader;
pub mod reader_memory;
pub mod sample;
mod source;
pub mod tally;
pub mod verdict;

pub use self::collector::Infiniband;
