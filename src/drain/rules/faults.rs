//! Turns the verdict into faults. A fault says when it drains the node, and what ends it.

use std::time::Duration;

use super::memory::{Memory, PortMemory, State};
use super::needs::{self, Link, Needs, Supply};
use super::options::{Options, Role};
use super::reason::Words;
use super::{errors, states};
use crate::ib::history::RECENT;
use crate::ib::sample::Sample;
use crate::ib::verdict::{
    Assessment, Finding, Flaps, Gap, Past, Problem, Standing, Stated, Status, Subject,
};
use crate::text::{Message, message};
use crate::uptime::Uptime;

pub struct Reading<'a> {
    pub sample: &'a Sample,
    pub stated: Stated<'a>,
    pub past: Past<'a>,
    /// The same as that of `check` and `ib`.
    pub verdict: &'a Assessment,
    /// The findings since the last run, and in an Epilog those since its job's baseline.
    pub since_last_run: &'a [Finding],
    pub of_job: &'a [Finding],
    /// The jobs to blame if there are new errors.
    pub suspects: &'a [u64],
    pub run: Occasion,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Occasion {
    #[default]
    Usual,
    FirstOfBoot,
    /// This run has just seen that a person has resumed the node.
    AfterResume,
    /// The memory cannot be saved, so no run could notice that a person has resumed the node.
    WithoutMemory,
}

#[derive(Clone)]
pub struct Fault {
    pub rank: Rank,
    pub due: Due,
    pub ends: Ends,
    pub words: Words,
}

/// The order in a reason. `sinfo -R` shows only its first 20 characters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// A port that the node needs is dead, slow or gone.
    Failed,
    /// It is switched off, flapping or without a subnet manager.
    Unfit,
    /// Too few ports are healthy, and this is not one of them.
    Unhealthy,
    Warning,
    Errors,
    /// It is from the reason before a reboot.
    Earlier,
    /// It is named only if a new drain has no other cause, so that it does not replace a better reason.
    Aside,
}

/// When a fault drains the node, in rising order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Due {
    /// It only keeps a drained node from being resumed.
    #[default]
    Never,
    /// An Epilog drains only for errors of its own job. The next health check or Prolog handles older ones.
    AtNextHook,
    AfterGrace,
    /// The status is UNKNOWN.
    WhenKnown,
    Now,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ends {
    WhenFixed,
    /// The node has the ports that its reason asks for.
    WhenComplete,
    AfterCleanCheck,
    AfterQuiet(Duration),
    ByPerson,
}

/// What one run has found. [`Health::faults`] adds what is remembered.
#[derive(Clone, Default)]
pub struct Health {
    pub status: Status,
    pub now: Uptime,
    pub run: Occasion,
    /// False in the first run of a boot, and after a release that kept no memory.
    pub has_run_before: bool,
    /// Someone has run `check --forget` in this boot.
    pub is_accepted: bool,
    /// Something went unchecked that could hide a fault.
    pub has_gaps: bool,
    /// The history has errors or link downs that a person's resume would forgive.
    pub has_events: bool,
    pub news: errors::News,
    pub counts: Words,
    found: Vec<Fault>,
    wanted_ports: Vec<Link>,
    supply: Supply,
    flap_window: Duration,
}

impl Health {
    /// Also updates `memory`.
    pub fn of(reading: &Reading, memory: &mut Memory, options: &Options) -> Self {
        let Reading { verdict, past, .. } = *reading;
        let flaps = reading.stated.expectations.limits.flaps;
        let flap_window = flaps.map_or(Duration::ZERO, |flaps| flaps.window);
        let is_recent = |time| past.now.since(time) < flap_window.max(Flaps::DEFAULT.window);
        let mut health = Self {
            status: verdict.status,
            now: past.now,
            run: reading.run,
            has_run_before: memory.last_run.is_some(),
            is_accepted: past.history.forgotten_at.is_some(),
            has_gaps: verdict.findings.iter().any(|it| may_hide_a_fault(reading.sample, it)),
            has_events: verdict.standings.iter().filter_map(|it| it.last_down).any(is_recent)
                || verdict.findings.iter().any(|it| matches!(it.problem, Problem::NewErrors(_))),
            counts: Words::of_counts(verdict),
            wanted_ports: needs::wanted_ports(reading, options.drains_on_warning),
            supply: Supply::of(reading),
            flap_window,
            ..Self::default()
        };
        let is_just_accepted = past.history.forgotten_at > memory.last_run;
        if is_just_accepted {
            // `check --forget` is no resume, so what needs a person stays in the reason.
            let is_after_crash = memory.needs.is_after_crash;
            memory.forgive(past.history.forgotten_at.unwrap_or(past.now));
            memory.needs.is_after_crash = is_after_crash;
        } else if !options.drains_on_warning && memory.state != State::Drained {
            memory.forget_errors();
        }
        needs::follow(reading, memory, flaps.is_some());
        states::follow_links(reading, memory, options, flap_window);
        health.found = states::faults(reading, memory, options, flap_window);
        // Links add errors while they train.
        let was_booting = memory.last_run.is_some_and(|time| time < past.end_of_boot);
        if was_booting {
            memory.excused_at = Some(past.now);
        }
        let is_excused = was_booting || is_just_accepted || reading.run == Occasion::AfterResume;
        health.news = errors::judge(reading, is_excused, memory, options, &mut health.found);
        for port in &mut memory.ports {
            port.excused_at.take_if(|time| past.now.since(*time) > RECENT);
        }
        memory
            .ports
            .retain(|port| *port != PortMemory { name: port.name.clone(), ..Default::default() });
        memory.last_run = Some(past.now);
        health
    }

    /// All the faults, in the order of a reason.
    pub fn faults(&self, memory: &Memory, options: &Options) -> Vec<Fault> {
        let mut faults = self.found.clone();
        let mut add = |rank, due, ends, words: &Words| {
            faults.push(Fault { rank, due, ends, words: words.clone() })
        };
        let now = once_known(self.status);
        let is_of_other_job = options.role == Role::Epilog && !self.news.needs_person;
        let of_errors = if is_of_other_job { Due::AtNextHook } else { now };
        for port in &memory.ports {
            if let Some(words) = &port.errors {
                add(Rank::Errors, of_errors, Ends::ByPerson, words);
            }
            if let Some((_, words)) = &port.flapping
                && self.found.iter().all(|fault| fault.words != *words)
            {
                add(Rank::Warning, Due::Never, Ends::AfterQuiet(self.flap_window), words);
            }
        }
        if let Some(words) = &memory.earlier {
            add(Rank::Earlier, of_errors, Ends::ByPerson, words);
        }
        if memory.needs.is_after_crash {
            add(Rank::Warning, now, Ends::ByPerson, &Words::of_crash());
        }
        if !self.supply.meets(&memory.needs.ports) {
            add(Rank::Aside, now, Ends::WhenComplete, &Words::of_lack());
        }
        if !memory.needs.quiet.is_zero() {
            add(Rank::Aside, now, Ends::AfterQuiet(memory.needs.quiet), &Words::of_unrest());
        }
        faults.sort_by_key(|fault| fault.rank);
        faults
    }

    /// What a reason for these faults must record. Ports that are still lacking stay in it.
    pub fn needs(&self, faults: &[Fault], memory: &Memory) -> Needs {
        let is_lacking = faults.iter().any(|fault| fault.ends == Ends::WhenComplete);
        let quiet = faults.iter().filter_map(|fault| match fault.ends {
            Ends::AfterQuiet(span) => Some(span),
            _ => None,
        });
        let lacking = if is_lacking { &memory.needs.ports[..] } else { &[] };
        // Both lists begin with the most demanding port.
        let higher = |index| lacking.get(index).max(self.wanted_ports.get(index)).copied();
        Needs {
            ports: (0..).map_while(higher).collect(),
            quiet: quiet.max().unwrap_or_default(),
            is_after_crash: memory.needs.is_after_crash,
        }
    }
}

impl Reading<'_> {
    pub(super) fn name_of(&self, subject: Subject) -> Message {
        let name = self.verdict.name_of(self.sample, subject);
        name.map(|name| message!("{}", name)).unwrap_or_default()
    }

    pub(super) fn standing(&self, subject: Subject) -> Option<&Standing> {
        self.verdict.standings.iter().find(|standing| standing.subject == subject)
    }
}

pub(super) fn once_known(status: Status) -> Due {
    if status == Status::Unknown { Due::WhenKnown } else { Due::Now }
}

/// A peer that does not answer never drains a node. But without it, we cannot tell that a slow link is fixed.
fn may_hide_a_fault(sample: &Sample, finding: &Finding) -> bool {
    let has_peer =
        |subject: Subject| Some(subject.device(sample)?.may_have_peer(subject.port(sample)?));
    finding.severity.status() == Status::Unknown
        || (finding.problem == Problem::NotChecked(Gap::BestRate)
            && has_peer(finding.subject) == Some(true))
}
