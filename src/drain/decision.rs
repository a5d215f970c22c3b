//! Decides whether to drain the node, resume it or leave it alone. This module does no I/O.

use super::health::{Health, Urgency};
use super::memory::{Contact, Memory, State};
use super::node::{Holder, Node};
use super::options::{Options, Role};
use super::reason;
use crate::ib::verdict::Status;
use crate::slurm::nodes::state::{DOWN, FAIL, REBOOT_ISSUED};
use crate::text::{Lossy, Message, message};

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Change nothing in Slurm. The text is the explanation to log, and may be empty.
    Leave(State, &'static str),
    /// Drain the node, if `--limit` allows.
    Drain {
        reason: Message,
        /// Send RESUME first. That clears a reboot's NextState,
        /// which would erase the drain when the node registers.
        resumes_first: bool,
    },
    /// Keep the node drained, and update its reason to name the current faults.
    Reword(Message),
    Resume,
}

/// Whether this run must query the node's state in Slurm. A healthy node normally need not.
pub fn needs_slurm(health: &Health, memory: &Memory, options: &Options) -> bool {
    // A Prolog never resumes a node, so it can leave the first query after a boot to another hook.
    let may_hold = match memory.contact {
        Contact::NotYet => options.role != Role::Prolog,
        Contact::Unsure => true,
        Contact::Sure => memory.state == State::Drained,
    };
    may_hold || urgency(health, memory, options) == Urgency::Now
}

/// Returns the state of a node that nobody has taken out of service, and that this run does not drain.
pub fn undrained(health: &Health, memory: &Memory, options: &Options) -> Action {
    match urgency(health, memory, options) {
        Urgency::Never => Action::Leave(State::InService, ""),
        _ if memory.state == State::HeldBack && memory.needs_person() => {
            Action::Leave(State::HeldBack, "")
        }
        _ if health.status == Status::Unknown => {
            Action::Leave(State::Waiting, "not drained yet, since the status is UNKNOWN")
        }
        _ if health.urgency == Urgency::Later => {
            Action::Leave(State::Waiting, "not drained yet, since the grace has not passed")
        }
        _ => Action::Leave(State::Waiting, ""),
    }
}

/// Updates `health` and `memory` for what people have done since the last run. Call this before `decide`.
pub fn note_manual_changes(node: &Node, health: &mut Health, memory: &mut Memory) {
    let own_text = reason::unsealed(&node.reason).unwrap_or_default();
    let is_forgiven = match node.holder() {
        Holder::Nobody => matches!(memory.state, State::Drained | State::NotOurs),
        // Repairs on a node that someone else has drained add errors, so those are only logged.
        Holder::SomeoneElse => true,
        // NextState=RESUME is not a person's resume, because `scontrol reboot ASAP` sets it by itself.
        Holder::Us => false,
    };
    if is_forgiven {
        health.forgive();
        memory.forget_errors();
        memory.forget_flaps();
    } else if node.holder() == Holder::Us && reason::needs_person(own_text) {
        if memory.contact == Contact::NotYet || !memory.needs_person() {
            memory.earlier_reason = message!("{}", Lossy(own_text));
        }
    } else if node.holder() == Holder::Us && !health.has_history {
        // We have no record of which port caused this drain, and repairing that port adds errors.
        memory.forget_errors();
        health.has_excused_errors = true;
    }
}

pub fn decide(health: &Health, node: &Node, memory: &Memory, options: &Options) -> Action {
    let urgency = urgency(health, memory, options);
    let is_erased_by_registering = node.has(REBOOT_ISSUED) && !node.next_state.is_empty();
    // Only the first run after a boot can be sure that the reboot is over,
    // and may clear its state in Slurm.
    let may_end_reboot = health.is_first_of_boot && !node.next_state.starts_with(b"DOWN");
    let drain = || Action::Drain {
        reason: health.reason(memory, true).unwrap_or_default(),
        resumes_first: is_erased_by_registering,
    };
    match (node.holder(), urgency) {
        (Holder::SomeoneElse, _) if health.urgency == Urgency::Never => {
            Action::Leave(State::NotOurs, "")
        }
        (Holder::SomeoneElse, _) => {
            Action::Leave(State::NotOurs, "not drained, since the node has someone else's reason")
        }
        (Holder::Nobody, Urgency::Now) if is_erased_by_registering && !may_end_reboot => {
            Action::Leave(State::Waiting, "not drained yet, since the node is rebooting")
        }
        (Holder::Nobody, Urgency::Now) => drain(),
        (Holder::Nobody, _) => undrained(health, memory, options),
        (Holder::Us, Urgency::Now) if is_erased_by_registering && may_end_reboot => drain(),
        // An earlier run could neither confirm nor undo this drain, so check it against the limit again.
        (Holder::Us, _)
            if is_unconfirmed(memory) && !node.has_reboot() && !is_fixed(health, memory) =>
        {
            let own_text = Lossy(reason::unsealed(&node.reason).unwrap_or_default());
            let reason = health.reason(memory, false).unwrap_or(message!("{}", own_text));
            Action::Drain { reason, resumes_first: false }
        }
        (Holder::Us, _) => keep_or_resume(health, node, memory, options, urgency),
    }
}

fn keep_or_resume(
    health: &Health,
    node: &Node,
    memory: &Memory,
    options: &Options,
    urgency: Urgency,
) -> Action {
    let keep = |why: &'static str| Action::Leave(State::Drained, why);
    if !is_fixed(health, memory) {
        let is_new = |text: &Message| reason::unsealed(&node.reason) != Some(text.as_bytes());
        match health.reason(memory, false) {
            _ if health.status == Status::Unknown && urgency != Urgency::Now => {
                keep("not resumed, since the status is UNKNOWN")
            }
            Some(text) if is_new(&text) => Action::Reword(text),
            Some(_) => keep(""),
            None if health.is_healthy => keep("not resumed until a check finds no new errors"),
            None => keep("not resumed, since the check was incomplete"),
        }
    } else if node.has_reboot() || node.has(DOWN | FAIL) {
        // A RESUME would also clear these states, and even UNDRAIN cancels a reboot's ASAP.
        keep("not resumed, since the node is also DOWN, FAIL or to be rebooted")
    } else if options.role == Role::HealthCheck || is_unconfirmed(memory) {
        Action::Resume
    } else {
        keep("")
    }
}

fn urgency(health: &Health, memory: &Memory, options: &Options) -> Urgency {
    let is_warned = options.drains_on_warning;
    let has_link_downs = is_warned && (memory.is_flapping() || !health.link_downs.is_empty());
    // An Epilog answers for its own job, and leaves older errors to the next other hook.
    let answers_for_errors = options.role != Role::Epilog || health.has_found_errors;
    if health.urgency == Urgency::Now || !(has_link_downs || memory.needs_person()) {
        health.urgency
    } else if health.status != Status::Unknown && (has_link_downs || answers_for_errors) {
        Urgency::Now
    } else {
        Urgency::Later
    }
}

fn is_fixed(health: &Health, memory: &Memory) -> bool {
    health.is_healthy && !health.has_new_errors && !memory.needs_person() && !memory.is_flapping()
}

fn is_unconfirmed(memory: &Memory) -> bool {
    memory.contact == Contact::Unsure && memory.state != State::Drained
}
