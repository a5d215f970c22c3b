//! The state that one run of the hook passes to the next. A reboot discards it.

use crate::ib::peer_record::PeerRecord;
use crate::text::Message;
use crate::uptime::Uptime;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    pub state: State,
    pub contact: Contact,
    pub last_run: Option<Uptime>,
    pub unreadable_since: Option<Uptime>,
    /// Only the ports and adapters that have something to remember.
    pub ports: Vec<PortMemory>,
    /// The jobs that ran while the errors of `ports` appeared.
    pub jobs: Vec<u64>,
    /// Our drain reason from before a reboot or an upgrade, if it says that a person must resume the node.
    pub earlier_reason: Message,
    pub actions: Actions,
    pub peers: Vec<PeerRecord>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PortMemory {
    /// A port such as `mlx5_0/1`, or an adapter such as `efa0` for errors that belong to no port.
    pub name: Message,
    /// The last run found the link down or unhealthy, so repairing it may add errors.
    pub was_faulty: bool,
    pub in_init_since: Option<Uptime>,
    /// The times of its last link downs.
    pub downs: Vec<Uptime>,
    pub is_flapping: bool,
    /// Errors that keep the node drained until a person resumes it, worded as in the drain reason.
    pub errors: Message,
}

/// How the last run left the node. The state file stores these numbers, so do not change them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    InService = 0,
    /// The node has a fault, but the drain is postponed.
    Waiting = 1,
    Drained = 2,
    WouldDrain = 3,
    /// The node is faulty, but stays in service because `--limit` is reached.
    HeldBack = 4,
    NotOurs = 5,
}

/// Whether we know that Slurm has our drain, or does not. The state file stores these numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Contact {
    /// Slurm has not been asked since the boot.
    #[default]
    NotYet = 0,
    /// A change was sent to Slurm, and its outcome is unknown.
    Unsure = 1,
    Sure = 2,
}

/// How often the hook has acted in this boot.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Actions {
    pub drains: u64,
    pub resumes: u64,
    pub failures: u64,
}

impl Memory {
    pub fn port(&mut self, name: Message) -> &mut PortMemory {
        let index = self.ports.iter().position(|port| port.name == name).unwrap_or_else(|| {
            self.ports.push(PortMemory { name, ..PortMemory::default() });
            self.ports.len() - 1
        });
        &mut self.ports[index]
    }

    pub fn needs_person(&self) -> bool {
        !self.earlier_reason.is_empty() || self.ports.iter().any(|port| !port.errors.is_empty())
    }

    pub fn is_flapping(&self) -> bool {
        self.ports.iter().any(|port| port.is_flapping)
    }

    pub fn forget_errors(&mut self) {
        self.jobs.clear();
        self.earlier_reason.clear();
        self.ports.iter_mut().for_each(|port| port.errors.clear());
    }

    pub fn forget_flaps(&mut self) {
        for port in &mut self.ports {
            port.downs.clear();
            port.is_flapping = false;
        }
    }
}

impl State {
    pub const ALL: [Self; 6] = [
        Self::InService,
        Self::Waiting,
        Self::Drained,
        Self::WouldDrain,
        Self::HeldBack,
        Self::NotOurs,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::InService => "in_service",
            Self::Waiting => "waiting",
            Self::Drained => "drained",
            Self::WouldDrain => "would_drain",
            Self::HeldBack => "held_back",
            Self::NotOurs => "not_ours",
        }
    }
}

impl Contact {
    pub const ALL: [Self; 3] = [Self::NotYet, Self::Unsure, Self::Sure];
}
