//! A node as Slurm shows it, and who keeps it out of service.

use super::seal;
use crate::slurm::nodes::state::{
    DOWN, DRAIN, FAIL, Mask, POWER_DOWN, POWERING_DOWN, REBOOT_ISSUED, REBOOT_REQUESTED,
};

/// Someone has asked for a reboot or a power down. A RESUME would cancel that, and an UNDRAIN its ASAP.
pub const PENDING: Mask = REBOOT_REQUESTED | REBOOT_ISSUED | POWER_DOWN | POWERING_DOWN;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub states: Mask,
    /// The reason without Slurm's ` [user@time]`. Empty if the node has none.
    pub reason: Vec<u8>,
    /// The state that `scontrol reboot` will set after the reboot, such as `RESUME`. May be empty.
    pub next_state: Vec<u8>,
    /// In Unix seconds by the controller's clock. It changes when the node registers after a boot.
    pub boot_time: Option<u64>,
    /// When the reason was set, by the same clock.
    pub reason_time: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    /// The node is in service, or will be after its reboot.
    Nobody,
    Us,
    SomeoneElse,
}

/// The result of one query to Slurm: this node, and the counts that `--limit` needs.
#[derive(Clone, Default)]
pub struct ClusterView {
    pub node: Node,
    /// The number of other nodes that this tool keeps drained.
    pub others_held: u64,
    /// The partitions that this node is in.
    pub partitions: Vec<Partition>,
}

/// Both numbers include the nodes that are powered down.
#[derive(Clone, Copy, Default)]
pub struct Partition {
    pub size: u64,
    pub others_held: u64,
}

impl Node {
    pub fn has(&self, states: Mask) -> bool {
        self.states & states != 0
    }

    pub fn holder(&self) -> Holder {
        if self.is_sealed() && self.has(DRAIN) {
            Holder::Us
        } else if !self.has(DOWN | DRAIN | FAIL)
            || self.is_down_only_for_reboot()
            || (self.has(REBOOT_REQUESTED | REBOOT_ISSUED) && seal::is_of_reboot(&self.reason))
            || (self.has(REBOOT_ISSUED) && self.is_sealed())
        {
            Holder::Nobody
        } else {
            Holder::SomeoneElse
        }
    }

    /// Our reason has outlived a resume. A DRAIN that keeps it, as that of `reboot ASAP`, would revive it.
    pub fn has_stale_seal(&self) -> bool {
        self.is_sealed() && !self.has(DOWN | DRAIN | FAIL)
    }

    /// Whether Slurm will lift any drain when the node registers.
    pub fn is_undrained_by_registering(&self) -> bool {
        self.has(REBOOT_ISSUED) && !self.next_state.is_empty()
    }

    /// Slurm returns such a node to service when it registers, whatever its reason says.
    fn is_down_only_for_reboot(&self) -> bool {
        self.has(REBOOT_ISSUED) && !self.has(DRAIN | FAIL) && !self.next_state.starts_with(b"DOWN")
    }

    fn is_sealed(&self) -> bool {
        seal::unsealed(&self.reason).is_some()
    }
}
