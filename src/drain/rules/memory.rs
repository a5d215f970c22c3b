//! The state that one run of the hook passes to the next. A reboot discards it.

use super::needs::Needs;
use super::reason::Words;
use crate::scan::words::Named;
use crate::text::Message;
use crate::uptime::Uptime;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    pub state: State,
    pub contact: Contact,
    /// How many more health checks must ask whether a resume has lasted. slurmctld loses its last changes
    /// if it crashes.
    pub confirmations: u8,
    pub last_run: Option<Uptime>,
    pub unreadable_since: Option<Uptime>,
    /// Errors on any port up to this time need no person.
    pub excused_at: Option<Uptime>,
    /// Only the ports and adapters that have something to remember.
    pub ports: Vec<PortMemory>,
    /// The last of the jobs that ran while the errors of `ports` appeared.
    pub blamed: Vec<u64>,
    /// Our reason from before a reboot or an upgrade, if it is for errors that need a person.
    pub earlier: Option<Words>,
    /// What our reason asks of the node. Its quiet time is here only if it is from before a reboot.
    pub needs: Needs,
    pub quiet_since: Uptime,
    /// How many ports the fabric had at the last run, healthy or not.
    pub fabric_ports: u64,
    /// The boot time that Slurm had for the node at the first run of this boot, if it expected no reboot.
    pub slurm_boot: Option<u64>,
    pub actions: Actions,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PortMemory {
    /// A port such as `mlx5_0/1`, or an adapter such as `efa0` for errors that belong to no port.
    pub name: Message,
    /// The last run found the link down or unhealthy, so repairing it may add errors.
    pub was_faulty: bool,
    /// Its errors up to this time came with a link down or a repair.
    pub excused_at: Option<Uptime>,
    pub in_init_since: Option<Uptime>,
    /// The last link down of a port that has been flapping.
    pub flapping: Option<(Uptime, Words)>,
    /// Errors that keep the node drained until a person resumes it.
    pub errors: Option<Words>,
}

/// How the last run left the node.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    InService,
    /// The node has a fault, but the drain is postponed.
    Waiting,
    Drained,
    WouldDrain,
    /// The node is faulty, but stays in service because `--limit` is reached.
    HeldBack,
    NotOurs,
}

/// Whether we know that Slurm has our drain, or does not.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Contact {
    /// Slurm has not been asked since the boot.
    #[default]
    NotYet,
    /// A change was sent to Slurm, and its outcome is unknown.
    Unsure,
    Sure,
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

    /// Whether there are errors that need a person.
    pub fn has_errors(&self) -> bool {
        self.earlier.is_some() || self.ports.iter().any(|port| port.errors.is_some())
    }

    /// Forgets the errors of this boot.
    pub fn forget_errors(&mut self) {
        self.blamed.clear();
        for port in &mut self.ports {
            port.errors = None;
        }
    }

    /// Forgets all that the node was held for, because a person has dealt with it.
    pub fn forgive(&mut self, now: Uptime) {
        self.forget_errors();
        for port in &mut self.ports {
            port.flapping = None;
        }
        self.earlier = None;
        self.needs = Needs::default();
        self.excused_at = Some(now);
    }
}

/// These are also the values of the metric's label.
impl Named for State {
    const NAMES: &[(Self, &str)] = &[
        (Self::InService, "in_service"),
        (Self::Waiting, "waiting"),
        (Self::Drained, "drained"),
        (Self::WouldDrain, "would_drain"),
        (Self::HeldBack, "held_back"),
        (Self::NotOurs, "not_ours"),
    ];
}

impl State {
    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(state, _)| *state == self).map_or("", |(_, name)| name)
    }
}
