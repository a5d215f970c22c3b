//! The hook's rules. They do no I/O, and reach Slurm only through [`limit::Controller`].
//!
//! ```text
//! verdict + memory -> faults -> decision -> limit -> Slurm
//! ```
//!
//! `states`, `errors` and `needs` each add their kind of fault, and `jobs` says which jobs are blamed.
//! `reason` makes the text, and `seal` is the format in which Slurm keeps it.

pub mod decision;
mod errors;
pub mod faults;
pub mod jobs;
pub mod limit;
pub mod memory;
pub mod needs;
pub mod node;
pub mod options;
pub mod reason;
pub mod seal;
mod states;
