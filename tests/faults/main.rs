//! The command under faults. A reader must see only whole files, and never a false value.
//! The faults that need root are in `tests/lab`.

#[path = "../support/mod.rs"]
mod support;

mod devices;
mod history;
mod limits;
mod output;
mod partial;
mod tools_and_servers;
