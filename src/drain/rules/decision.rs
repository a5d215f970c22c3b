//! Decides whether to drain the node, resume it or leave it alone.

use super::faults::{Due, Ends, Fault, Health, Occasion};
use super::memory::{Contact, Memory, State};
use super::node::{Holder, Node, PENDING};
use super::options::{Options, Role};
use super::reason::{Reason, Words};
use super::seal::{self, Contents};
use crate::ib::verdict::Status;
use crate::slurm::nodes::state::{DOWN, FAIL, POWERING_UP, REBOOT_ISSUED};

/// Slurm works out a node's boot time anew at each registration, and it may differ by a second or two.
const BOOT_TIME_JITTER: u64 = 5;

pub enum Action {
    /// Change no state in Slurm.
    Leave(State, Option<Why>),
    /// Drain the node, if `--limit` allows.
    Drain(Reason),
    /// End the reboot of a node that we hold, and drain it again. Its registration would lift the drain.
    Renew(Reason),
    /// Keep the node drained, and update its reason to name the current faults.
    Reword(Reason),
    Resume,
}

/// Why a faulty node is not drained, or a drained one is not resumed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Why {
    Unknown,
    InGrace,
    Rebooting,
    NotOurs,
    NewErrors,
    NotQuiet,
    Lacking,
    Incomplete,
    OtherStates,
    Unregistered,
    NoHealthCheck,
}

/// What has happened to the node since the last run.
#[derive(Debug, PartialEq)]
pub enum Surprise {
    Resumed,
    /// It has registered under our drain, after a reboot that Slurm did not expect.
    Crashed,
}

/// Whether this run must query the node's state in Slurm. A healthy node normally need not.
pub fn needs_slurm(health: &Health, memory: &Memory, options: &Options) -> bool {
    // A Prolog never resumes a node, so it can leave the first query after a boot to another hook.
    let may_hold = match memory.contact {
        Contact::NotYet => options.role != Role::Prolog,
        Contact::Unsure => true,
        Contact::Sure => memory.state == State::Drained,
    };
    may_hold
        || (memory.confirmations > 0 && options.role == Role::HealthCheck)
        // A resume that is noticed only after a job has started would forgive that job's errors.
        || (awaits_resume(health, memory) && options.role != Role::Epilog)
        || due(&health.faults(memory, options)) == Due::Now
}

/// Someone else holds the node, and their resume will forgive its errors and link downs.
pub fn awaits_resume(health: &Health, memory: &Memory) -> bool {
    memory.state == State::NotOurs && health.has_events
}

/// The state of a node that we do not hold, and that this run does not drain.
pub fn undrained(health: &Health, memory: &Memory, options: &Options) -> (State, Option<Why>) {
    match due(&health.faults(memory, options)) {
        _ if awaits_resume(health, memory) => (State::NotOurs, None),
        Due::Never => (State::InService, None),
        _ if memory.state == State::HeldBack && memory.has_errors() => (State::HeldBack, None),
        _ if health.status == Status::Unknown => (State::Waiting, Some(Why::Unknown)),
        Due::AfterGrace => (State::Waiting, Some(Why::InGrace)),
        Due::AtNextHook | Due::WhenKnown | Due::Now => (State::Waiting, None),
    }
}

/// Updates `health` and `memory` with what Slurm shows. Call this before `decide`.
pub fn notice(node: &Node, health: &mut Health, memory: &mut Memory) -> Option<Surprise> {
    let holder = node.holder();
    if health.run == Occasion::FirstOfBoot {
        memory.slurm_boot = node.boot_time.filter(|_| !node.has(REBOOT_ISSUED | POWERING_UP));
    } else if holder != Holder::Us {
        memory.slurm_boot = None;
    }
    match holder {
        Holder::Nobody if matches!(memory.state, State::Drained | State::NotOurs) => {
            memory.forgive(health.now);
            Some(Surprise::Resumed)
        }
        Holder::Nobody => None,
        // Repairs add errors, so those need no person. The history keeps them until the resume.
        Holder::SomeoneElse => {
            memory.forgive(health.now);
            health.news.is_excused = true;
            None
        }
        Holder::Us => {
            recall(Contents::of(&node.reason)?, health, memory);
            // If the node registered before any run reached Slurm, the reason is from an earlier boot.
            let is_unexplained = memory.contact == Contact::NotYet
                && !node.has(POWERING_UP)
                && !seal::has_seen_reboot(&node.reason);
            let of_reason = node.reason_time.filter(|_| is_unexplained);
            let before = memory.slurm_boot.into_iter().chain(of_reason).min()?;
            let before = before.saturating_add(BOOT_TIME_JITTER);
            (node.boot_time? > before).then_some(Surprise::Crashed)
        }
    }
}

/// Takes from our reason what a reboot or an upgrade has erased from the memory.
fn recall(mut reason: Contents, health: &mut Health, memory: &mut Memory) {
    let is_first_look = memory.contact == Contact::NotYet;
    if reason.has_errors && (is_first_look || !memory.has_errors()) {
        memory.earlier = Some(Words::stored(reason.words));
    } else if !reason.has_errors && !health.has_run_before {
        // We have no record of which port caused this drain, and repairing that port adds errors.
        memory.forget_errors();
        memory.excused_at = Some(health.now);
        health.news.is_excused = true;
    }
    if is_first_look {
        if health.is_accepted {
            reason.needs.ports.clear();
            reason.needs.quiet = Default::default();
        }
        reason.needs.is_after_crash |= memory.needs.is_after_crash;
        memory.needs = reason.needs;
        memory.quiet_since = health.now;
    }
    if memory.needs.ports.is_empty() && !health.is_accepted {
        memory.needs.ports = reason.implied_ports;
    }
}

pub fn decide(health: &Health, node: &Node, memory: &Memory, options: &Options) -> Action {
    let faults = health.faults(memory, options);
    let due = due(&faults);
    let is_fixed = faults.is_empty() && !health.has_gaps;
    let reason = || Reason::of(&faults, health, memory, node);
    // Only the first run after a boot can be sure that the reboot is over, and may end it in Slurm.
    let may_end_reboot =
        health.run == Occasion::FirstOfBoot && !node.next_state.starts_with(b"DOWN");
    let would_be_lifted = node.is_undrained_by_registering();
    // No run has counted this drain against the limit, or slurmctld has lost the change that ended it.
    let is_unconfirmed = memory.contact != Contact::NotYet && memory.state != State::Drained;
    let keep = |why| Action::Leave(State::Drained, why);
    match node.holder() {
        Holder::SomeoneElse => {
            Action::Leave(State::NotOurs, (due > Due::Never).then_some(Why::NotOurs))
        }
        Holder::Nobody if due < Due::Now => {
            let (state, why) = undrained(health, memory, options);
            Action::Leave(state, why)
        }
        Holder::Nobody if would_be_lifted && !may_end_reboot => {
            Action::Leave(State::Waiting, Some(Why::Rebooting))
        }
        Holder::Nobody => Action::Drain(reason()),
        Holder::Us if !is_fixed && would_be_lifted && may_end_reboot => Action::Renew(reason()),
        Holder::Us if !is_fixed && is_unconfirmed && !node.has(PENDING) => Action::Drain(reason()),
        Holder::Us if health.status == Status::Unknown && due < Due::Now => {
            keep(Some(Why::Unknown))
        }
        Holder::Us if !is_fixed => match reason() {
            new if seal::unsealed(&node.reason) != Some(new.text.as_bytes()) => Action::Reword(new),
            _ => keep(why_held(&faults)),
        },
        // A RESUME would also end these states.
        Holder::Us if node.has(PENDING | DOWN | FAIL) => keep(Some(Why::OtherStates)),
        // A RESUME before the node has registered would hide an unexpected reboot from Slurm.
        Holder::Us if health.run == Occasion::FirstOfBoot && memory.slurm_boot.is_some() => {
            keep(Some(Why::Unregistered))
        }
        Holder::Us if options.role == Role::HealthCheck || is_unconfirmed => Action::Resume,
        Holder::Us => keep(Some(Why::NoHealthCheck)),
    }
}

/// Returns `None` if the reason itself says it.
fn why_held(faults: &[Fault]) -> Option<Why> {
    match faults.first().map(|fault| fault.ends) {
        None => Some(Why::Incomplete),
        Some(Ends::WhenComplete) => Some(Why::Lacking),
        Some(Ends::AfterCleanCheck) => Some(Why::NewErrors),
        Some(Ends::AfterQuiet(_)) => Some(Why::NotQuiet),
        Some(Ends::WhenFixed | Ends::ByPerson) => None,
    }
}

fn due(faults: &[Fault]) -> Due {
    faults.iter().map(|fault| fault.due).max().unwrap_or_default()
}
