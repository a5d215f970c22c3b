//! What `ib --peer` wrote on real umad devices, in each state of `guest/peer-pages.sh`.

use std::sync::LazyLock;

use super::setup::{SETUPS, Setup};
use crate::datagrams::boot_on_fabric;
use crate::support::*;

/// The fabric's one switch has this GUID in `fabric.sh`.
pub const SWITCH_GUID: &str = "0x0002c90000000100";

/// One guest serves all tests.
static PRINTED: LazyLock<String> = LazyLock::new(|| {
    let scratch = Scratch::new();
    let setups = scratch.write("setups", SETUPS.map(|setup| format!("{}\n", setup.flags)).concat());
    boot_on_fabric("peer-pages", &[&format!("{setups}:setups")])
});

pub fn peer_page(setup: &Setup, state: &str) -> &'static str {
    let (_, rest) = PRINTED.split_once(&format!("== {state} {}\n", setup.flags)).expect(state);
    rest.split_once("== end\n").unwrap().0
}
