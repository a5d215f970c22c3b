//! A device's files under `class/infiniband`.
//!
//! `device` and `port` choose the files once, `directory` reads them in each cycle, and `values` parses their
//! text.

mod backoff;
mod bond;
mod device;
mod directory;
mod fabric_manager;
mod file;
mod function;
mod hw_counters;
mod interface;
mod lid_memory;
mod net_files;
mod netdev;
mod pcie_path;
mod port;
pub mod values;
mod wiring;

pub use device::{DeviceFiles, Discovered};
pub use fabric_manager::Ownership;
pub use function::outline;
pub use port::{CounterMemory, PortFiles};
