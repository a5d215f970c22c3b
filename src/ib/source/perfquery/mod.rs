//! Counters from the perfquery tool: run for a port, or saved earlier.

mod live;
pub mod saved;
mod scanner;

pub use live::ask;
pub use saved::Saved;
