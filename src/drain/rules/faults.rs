//! Turns the verdict into faults. A fault says when it drains the node, and what ends it.

use std::time::Duration;

use super::errors;
use super::memory::{Memory, PortMemory, State};
use super::needs::{self, Link, Needs, Supply};
use super::options::{Options, Role};
use super::reason::Words;
use crate::ib::history::RECENT;
use crate::ib::sample::Sample;
use crate::ib::verdict::{
    self, Assessment, Effect, Finding, Flaps, Gap, Past, Problem, Severity, Standing, Stated,
    Status, Subject,
};
use crate::text::{Message, message};
use crate::uptime::Uptime;

/// The start time of a fault that the first run after a boot finds. That run has already waited for
/// the links, so the fault gets no grace period.
const SINCE_THE_BOOT: Uptime = Uptime::BOOT;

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
        follow_needs(reading, memory, flaps.is_some());
        follow_links(reading, memory, options, flap_window);
        health.add_states(reading, memory, options);
        // Links add errors while they train.
        let is_excused = is_just_accepted
            || reading.run == Occasion::AfterResume
            || memory.last_run.is_some_and(|time| time < past.end_of_boot);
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
        Needs {
            ports: if is_lacking { &memory.needs.ports } else { &self.wanted_ports }.clone(),
            quiet: quiet.max().unwrap_or_default(),
            is_after_crash: memory.needs.is_after_crash,
        }
    }

    fn add_states(&mut self, reading: &Reading, memory: &mut Memory, options: &Options) {
        let Reading { verdict, past, .. } = *reading;
        let is_in_grace = |since: Option<Uptime>| {
            since.is_some_and(|it| it != SINCE_THE_BOOT && past.now.since(it) < options.grace)
        };
        let is_unreadable =
            self.status == Status::Unknown && verdict.findings.iter().any(is_unreadable_part);
        memory.unreadable_since =
            is_unreadable.then(|| memory.unreadable_since.unwrap_or(reading.start_of_faults()));
        let awaits_manager = |finding: &Finding| {
            let is_it = |port: &&PortMemory| port.name == reading.name_of(finding.subject);
            finding.problem == Problem::NoSubnetManager
                && is_in_grace(memory.ports.iter().find(is_it).and_then(|it| it.in_init_since))
        };
        let critical = verdict.findings.iter().filter(|it| it.severity == Severity::Critical);
        let awaited = critical.filter(|finding| awaits_manager(finding)).count() as u64;
        // Other ports may be CRITICAL only because those that await the subnet manager leave too few.
        let is_short = awaited == 0
            || verdict.count.healthy.at_most.saturating_add(awaited) < verdict.count.expected;
        let is_needed = |finding: &Finding| {
            let role = reading.standing(finding.subject).map(|standing| standing.role);
            !verdict.count.is_stated && role == Some(verdict::Role::Fabric)
        };
        for finding in &verdict.findings {
            let is_flapping = matches!(finding.problem, Problem::Flapping(_));
            let due = match finding.severity {
                _ if matches!(finding.problem, Problem::NewErrors(_)) => continue,
                _ if !drains(finding, options) => {
                    if !(options.drains_unreadable && is_unreadable && is_unreadable_part(finding))
                    {
                        continue;
                    }
                    if is_in_grace(memory.unreadable_since) { Due::AfterGrace } else { Due::Now }
                }
                _ if awaits_manager(finding) => Due::AfterGrace,
                Severity::Critical if is_short || is_flapping || is_needed(finding) => Due::Now,
                Severity::Critical => Due::AfterGrace,
                _ => once_known(self.status),
            };
            let ends =
                if is_flapping { Ends::AfterQuiet(self.flap_window) } else { Ends::WhenFixed };
            self.found.push(Fault {
                rank: rank(finding),
                due,
                ends,
                words: Words::of(reading, finding),
            });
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

    fn start_of_faults(&self) -> Uptime {
        if self.run == Occasion::FirstOfBoot { SINCE_THE_BOOT } else { self.past.now }
    }
}

/// Notes since when each port has awaited the subnet manager, and when a flapping one last went down.
fn follow_links(reading: &Reading, memory: &mut Memory, options: &Options, window: Duration) {
    let verdict = reading.verdict;
    for standing in verdict.standings.iter().filter(|it| it.subject.port(reading.sample).is_some())
    {
        let subject = standing.subject;
        let port = memory.port(reading.name_of(subject));
        // A link down restarts the grace, except on a flapping port, where it would never pass.
        if errors::went_down(reading, subject) && standing.flapping.is_none() {
            port.in_init_since = None;
        }
        if verdict.states_of(subject).any(|problem| *problem == Problem::NoSubnetManager) {
            port.in_init_since.get_or_insert(reading.start_of_faults());
        } else if subject.port(reading.sample).is_some_and(|port| port.link.state.is_some()) {
            port.in_init_since = None;
        }
        let is_flapping = |it: &&Finding| {
            it.subject == subject
                && matches!(it.problem, Problem::Flapping(_))
                && drains(it, options)
        };
        if let Some(finding) = verdict.findings.iter().find(is_flapping) {
            port.flapping = Some((Uptime::BOOT, Words::of(reading, finding)));
        }
        if let Some((time, _)) = &mut port.flapping {
            *time = standing.last_down.unwrap_or(*time).max(*time);
        }
    }
    for port in &mut memory.ports {
        port.flapping.take_if(|(time, _)| reading.past.now.since(*time) >= window);
    }
}

fn follow_needs(reading: &Reading, memory: &mut Memory, judges_flaps: bool) {
    let of_fabric = reading.verdict.standings.iter().filter(|it| it.role == verdict::Role::Fabric);
    memory.quiet_since =
        of_fabric.filter_map(|it| it.last_down).fold(memory.quiet_since, Uptime::max);
    if !judges_flaps || reading.past.now.since(memory.quiet_since) >= memory.needs.quiet {
        memory.needs.quiet = Duration::ZERO;
    }
    // A port that has left for a bond, or that a new filter leaves out, is not lacking.
    let out_of_sight = needs::out_of_sight(reading);
    let have_left = out_of_sight.saturating_sub(memory.out_of_sight) as usize;
    memory.needs.ports.drain(..have_left.min(memory.needs.ports.len()));
    memory.out_of_sight = out_of_sight;
}

fn drains(finding: &Finding, options: &Options) -> bool {
    finding.severity == Severity::Critical
        || (finding.severity == Severity::Warning && options.drains_on_warning)
}

pub(super) fn once_known(status: Status) -> Due {
    if status == Status::Unknown { Due::WhenKnown } else { Due::Now }
}

fn rank(finding: &Finding) -> Rank {
    let is_lesser = matches!(
        finding.problem,
        Problem::Disabled | Problem::NoSubnetManager | Problem::Flapping(_)
    );
    match finding.effect {
        Effect::Fails if is_lesser => Rank::Unfit,
        Effect::Fails => Rank::Failed,
        _ if is_lesser || finding.severity == Severity::Warning => Rank::Warning,
        _ => Rank::Unhealthy,
    }
}

/// Whether the finding is UNKNOWN because of an unreadable or hung adapter, and not because of a file.
fn is_unreadable_part(finding: &Finding) -> bool {
    finding.severity.status() == Status::Unknown
        && matches!(
            finding.problem,
            Problem::Unreadable | Problem::NoAnswer | Problem::NotChecked(Gap::UnreadableCounters)
        )
}

/// A peer that does not answer never drains a node. But without it, we cannot tell that a slow link is fixed.
fn may_hide_a_fault(sample: &Sample, finding: &Finding) -> bool {
    let has_peer =
        |subject: Subject| Some(subject.device(sample)?.may_have_peer(subject.port(sample)?));
    finding.severity.status() == Status::Unknown
        || (finding.problem == Problem::NotChecked(Gap::BestRate)
            && has_peer(finding.subject) == Some(true))
}
