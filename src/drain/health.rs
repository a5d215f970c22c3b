//! Compares an assessment with earlier runs, to find how long a fault has lasted and what caused
//! new errors. This module does no I/O.

use super::memory::{Memory, PortMemory, State};
use super::options::Options;
use super::reason;
use crate::ib::check::line;
use crate::ib::counters::Class;
use crate::ib::error_counters::End;
use crate::ib::link::PortState;
use crate::ib::sample::Sample;
use crate::ib::verdict::{
    Assessment, Effect, Finding, Flaps, Gap, Past, Problem, Severity, Stated, Status, Subject,
    assess,
};
use crate::text::{Message, message, put};
use crate::uptime::Uptime;

/// The start time of a fault that the first run after a boot finds. That run has already waited for
/// the links, so the fault gets no grace period.
const SINCE_THE_BOOT: Uptime = Uptime::BOOT;

pub struct Reading<'a> {
    pub sample: &'a Sample,
    pub stated: Stated<'a>,
    pub past: Past<'a>,
    /// The assessment of `sample`. Its new errors are those since the last run.
    pub assessment: &'a Assessment,
    /// In an Epilog, these are the findings since the job's baseline.
    pub of_job: &'a [Finding],
    /// The jobs to name in the reason if there are new errors.
    pub suspects: &'a [u64],
    pub is_first_of_boot: bool,
    pub now: Uptime,
}

/// How soon a fault requires a drain, in ascending order.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Urgency {
    #[default]
    Never,
    Later,
    Now,
}

/// The node's health in this run. Each `Message` but `counts` is a list of clauses that end in `; `.
#[derive(Clone, Default)]
pub struct Health {
    pub status: Status,
    pub is_first_of_boot: bool,
    /// An earlier run saved a state file. After an upgrade from the shell script there is only a baseline.
    pub has_history: bool,
    /// The urgency of faults that persist after a person resumes the node, such as a dead port.
    pub urgency: Urgency,
    /// The node has no such fault, and nothing went unchecked that could hide one.
    pub is_healthy: bool,
    /// Some counter rose by more than its limit, for whatever cause.
    pub has_new_errors: bool,
    /// This run found errors that keep the node drained until a person resumes it.
    pub has_found_errors: bool,
    /// Some errors are excused, because their link went down or is faulty, or a person has dealt with them.
    pub has_excused_errors: bool,
    pub link_downs: Message,
    faults: Message,
    counts: Message,
}

impl Health {
    /// Computes the node's health from a reading, and updates `memory`.
    pub fn of(reading: &Reading, memory: &mut Memory, options: &Options) -> Self {
        let Reading { sample, assessment, .. } = *reading;
        let mut health = Self {
            status: assessment.status,
            is_first_of_boot: reading.is_first_of_boot,
            has_history: memory.last_run.is_some(),
            ..Self::default()
        };
        line::counts(&assessment.count, &mut health.counts);
        if !options.drains_on_warning && memory.state != State::Drained {
            memory.forget_errors();
        }
        follow_link_downs(reading, memory);
        health.add_states(reading, memory, options);
        health.add_errors(reading, false, memory, options);
        health.add_errors(reading, true, memory, options);
        for (subject, name) in ports(sample) {
            let is_known = subject.port(sample).is_some_and(|port| port.link.state.is_some());
            let port = memory.port(name);
            // A link that went down counts as faulty until the subnet manager has brought it up again.
            let went_down = link_downs(&assessment.findings, subject, End::Near) > 0;
            let is_coming_up = port.in_init_since.is_some() && (port.was_faulty || went_down);
            port.was_faulty = is_faulty(&assessment.findings, subject)
                || is_coming_up
                || (port.was_faulty && !is_known);
        }
        memory
            .ports
            .retain(|port| *port != PortMemory { name: port.name.clone(), ..Default::default() });
        memory.last_run = Some(reading.now);
        health
    }

    /// Forgets the new errors and link downs, because a person has dealt with the node.
    pub fn forgive(&mut self) {
        (self.has_new_errors, self.has_found_errors) = (false, false);
        self.has_excused_errors = true;
        self.link_downs.clear();
    }

    /// Returns the drain reason without its checksum, or `None` if all faults are fixed. Link downs
    /// are past events, so they are a reason only for a new drain (`is_first`).
    pub fn reason(&self, memory: &Memory, is_first: bool) -> Option<Message> {
        let mut text = self.faults.clone();
        for port in &memory.ports {
            put!(text, "{}", port.errors);
            if port.is_flapping {
                put!(text, "{} flapping; ", port.name);
            }
        }
        if text.is_empty() && !memory.earlier_reason.is_empty() {
            return Some(memory.earlier_reason.clone());
        } else if text.is_empty() {
            text = is_first.then(|| self.link_downs.clone())?;
        }
        put!(text, "{}", self.counts);
        if !memory.earlier_reason.is_empty() {
            put!(text, "; earlier: {}", memory.earlier_reason);
        }
        Some(reason::compose(&text, memory.needs_person().then_some(&memory.jobs)))
    }

    fn add_states(&mut self, reading: &Reading, memory: &mut Memory, options: &Options) {
        let Reading { sample, assessment, now, .. } = *reading;
        let start = if reading.is_first_of_boot { SINCE_THE_BOOT } else { now };
        let is_due = |since: Uptime| since == SINCE_THE_BOOT || now.since(since) >= options.grace;

        // Drain now only if the node would be CRITICAL even with the ports in their grace period ACTIVE.
        let mut best_sample = sample.clone();
        for ((subject, name), port) in
            ports(sample).zip(best_sample.devices.iter_mut().flat_map(|device| &mut device.ports))
        {
            let since = &mut memory.port(name).in_init_since;
            if assessment.states_of(subject).any(|problem| *problem == Problem::NoSubnetManager) {
                if !is_due(*since.get_or_insert(start)) {
                    port.link.state = Some(PortState::Active);
                }
            } else if port.link.state.is_some() {
                *since = None;
            }
        }
        if self.status == Status::Critical {
            let mut best_case = Assessment::default();
            assess(&best_sample, &reading.stated, &reading.past, &mut best_case);
            self.raise(best_case.status == Status::Critical);
        }

        let is_unreadable =
            self.status == Status::Unknown && assessment.findings.iter().any(is_unreadable_part);
        memory.unreadable_since = is_unreadable.then(|| memory.unreadable_since.unwrap_or(start));
        let drains_unreadable = memory.unreadable_since.filter(|_| options.drains_unreadable);
        if let Some(since) = drains_unreadable {
            self.raise(is_due(since));
        }

        self.is_healthy = self.status != Status::Critical;
        let mut lesser_faults = Message::default();
        for finding in &assessment.findings {
            let is_warning = options.drains_on_warning
                && finding.severity == Severity::Warning
                && !matches!(finding.problem, Problem::NewErrors(_));
            if is_warning {
                self.raise(self.status != Status::Unknown);
            }
            self.is_healthy &= !is_warning && !may_hide_a_fault(sample, finding);
            if is_warning
                || finding.severity == Severity::Critical
                || (drains_unreadable.is_some() && is_unreadable_part(finding))
            {
                let is_lesser = is_warning
                    || matches!(finding.problem, Problem::Disabled | Problem::NoSubnetManager);
                add_clause(
                    reading,
                    finding,
                    if is_lesser { &mut lesser_faults } else { &mut self.faults },
                );
            }
        }
        put!(self.faults, "{}", lesser_faults);
    }

    fn raise(&mut self, is_due: bool) {
        if self.urgency != Urgency::Now {
            self.urgency = if is_due { Urgency::Now } else { Urgency::Later };
        }
    }

    fn add_errors(
        &mut self,
        reading: &Reading,
        is_of_job: bool,
        memory: &mut Memory,
        options: &Options,
    ) {
        let findings = if is_of_job { reading.of_job } else { &reading.assessment.findings };
        for of_subject in findings.chunk_by(|a, b| a.subject == b.subject) {
            let (subject, mut errors) = (of_subject[0].subject, Message::default());
            let port = memory.port(name_of(reading, subject));
            let is_explained = port.was_faulty
                || is_faulty(findings, subject)
                || End::BOTH.into_iter().any(|end| link_downs(findings, subject, end) > 0);
            for finding in of_subject {
                let Problem::NewErrors(new) = &finding.problem else { continue };
                let is_excused = is_explained && new.class == Class::Link && !new.is_saturated;
                self.has_excused_errors |= is_excused && !is_of_job;
                let is_link_down = new.class == Class::LinkDown && !new.is_saturated;
                // The run that first saw a link down has already counted it,
                // so do not count it for the job.
                if finding.effect != Effect::Warns || (is_of_job && (is_link_down || is_excused)) {
                    continue;
                }
                self.has_new_errors = true;
                if is_link_down && port.in_init_since.is_none() {
                    add_clause(reading, finding, &mut self.link_downs);
                } else if !is_link_down && !is_excused {
                    add_clause(reading, finding, &mut errors);
                }
            }
            if options.drains_on_warning && !errors.is_empty() {
                self.has_found_errors = true;
                if port.errors.is_empty() {
                    port.errors = errors;
                }
            } else if !is_of_job {
                // These errors do not drain the node, but they keep a drained node from being resumed.
                put!(self.faults, "{}", errors);
            }
        }
        for job in reading.suspects.iter().filter(|_| self.has_found_errors) {
            if !memory.jobs.contains(job) {
                memory.jobs.push(*job);
            }
        }
    }
}

fn follow_link_downs(reading: &Reading, memory: &mut Memory) {
    let (now, flaps) =
        (reading.now, reading.stated.expectations.limits.flaps.unwrap_or(Flaps::DEFAULT));
    // If the last run was N windows ago, only 1/N of the new link downs are certain to fall in one window.
    let gap = now.since(memory.last_run.unwrap_or(now));
    let windows = gap.as_millis().div_ceil(flaps.window.as_millis()).max(1) as u64;
    for port in &mut memory.ports {
        port.downs.retain(|&time| now.since(time) < flaps.window);
        port.is_flapping &= !port.downs.is_empty();
    }
    for (subject, name) in ports(reading.sample) {
        // Count only our end. The peer counts the same link downs, and may show them one run later.
        let new = link_downs(&reading.assessment.findings, subject, End::Near).div_ceil(windows);
        let port = memory.port(name);
        for _ in 0..new.min(flaps.downs) {
            port.downs.insert(0, now);
        }
        port.downs.truncate(flaps.downs as usize);
        port.is_flapping |= port.downs.len() as u64 == flaps.downs;
        // A new link down restarts the grace period, except on a flapping port, where
        // it would never expire.
        if new > 0 && !port.is_flapping {
            port.in_init_since = None;
        }
    }
}

fn link_downs(findings: &[Finding], subject: Subject, end: End) -> u64 {
    let added = findings.iter().map(|finding| match &finding.problem {
        Problem::NewErrors(new)
            if (finding.subject, new.end, new.class, new.is_judged)
                == (subject, end, Class::LinkDown, true) =>
        {
            new.added
        }
        _ => 0,
    });
    added.max().unwrap_or(0)
}

/// A slow port on a node that has enough others stays in use, so its errors are not excused.
fn is_faulty(findings: &[Finding], subject: Subject) -> bool {
    findings.iter().filter(|finding| finding.subject == subject).any(|finding| {
        (finding.severity == Severity::Critical && finding.problem != Problem::NoSubnetManager)
            || matches!(finding.problem, Problem::Down | Problem::Disabled)
    })
}

/// Whether the finding is UNKNOWN because of an unreadable or hung adapter,
/// and not because of our own files.
fn is_unreadable_part(finding: &Finding) -> bool {
    finding.severity.status() == Status::Unknown
        && matches!(
            finding.problem,
            Problem::Unreadable | Problem::NoAnswer | Problem::NotChecked(Gap::UnreadableCounters)
        )
}

/// A peer that does not answer never drains a node.
/// But without it, we cannot tell that a slow link is fixed.
fn may_hide_a_fault(sample: &Sample, finding: &Finding) -> bool {
    let has_peer =
        |subject: Subject| Some(subject.device(sample)?.may_have_peer(subject.port(sample)?));
    finding.severity.status() == Status::Unknown
        || (finding.problem == Problem::NotChecked(Gap::BestRate)
            && has_peer(finding.subject) == Some(true))
}

/// Appends a finding to a reason. `sinfo -R` shows only 20 characters, so the fault comes before the peer.
fn add_clause(reading: &Reading, finding: &Finding, text: &mut Message) {
    put!(text, "{}", line::sentence(reading.sample, reading.assessment, finding, None));
    if let Some(far_end) = reading.assessment.end_of(finding) {
        put!(text, ", cabled to {}", far_end);
    }
    put!(text, "; ");
}

fn ports(sample: &Sample) -> impl Iterator<Item = (Subject, Message)> {
    Subject::ports(sample)
        .map(|(subject, device, port)| (subject, message!("{}", device.name_of(port))))
}

fn name_of(reading: &Reading, subject: Subject) -> Message {
    let name = reading.assessment.name_of(reading.sample, subject);
    name.map(|name| message!("{}", name)).unwrap_or_default()
}
