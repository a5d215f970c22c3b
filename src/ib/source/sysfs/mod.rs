//! A device's files under `class/infiniband`.
//!
//! `device` and `port` choose the files once, `directory` reads them in each cycle, and `values` parses their
//! text.

mod backoff;
mod device;
mod directory;
mod fabric_manager;
mod file;
mod function;
mod hw_counters;
mod netdev;
mod pcie_path;
mod port;
pub mod values;

pub use device::{DeviceFiles, Discovered};
pub use fabric_manager::Ownership;
pub use function::identify;
pub use port::{CounterMemory, PortFiles};
