//! The faults that the state of a port or an adapter gives, and their grace.

use std::time::Duration;

use super::errors;
use super::faults::{Due, Ends, Fault, Occasion, Rank, Reading, once_known};
use super::memory::{Memory, PortMemory};
use super::options::Options;
use super::reason::Words;
use crate::ib::verdict::{Effect, Finding, Gap, Problem, Role, Severity, Status};
use crate::uptime::Uptime;

/// The start time of a fault that the first run after a boot finds. That run has already waited for
/// the links, so the fault gets no grace period.
const SINCE_THE_BOOT: Uptime = Uptime::BOOT;

/// Notes since when each port has awaited the subnet manager, and when a flapping one last went down.
pub fn follow_links(reading: &Reading, memory: &mut Memory, options: &Options, window: Duration) {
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
            port.in_init_since.get_or_insert(start_of_faults(reading));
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

/// Call this after `follow_links`. `window` is that of `--flaps`.
pub fn faults(
    reading: &Reading,
    memory: &mut Memory,
    options: &Options,
    window: Duration,
) -> Vec<Fault> {
    let Reading { verdict, past, .. } = *reading;
    let is_in_grace = |since: Option<Uptime>| {
        since.is_some_and(|it| it != SINCE_THE_BOOT && past.now.since(it) < options.grace)
    };
    let is_unreadable =
        verdict.status == Status::Unknown && verdict.findings.iter().any(is_unreadable_part);
    memory.unreadable_since =
        is_unreadable.then(|| memory.unreadable_since.unwrap_or(start_of_faults(reading)));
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
        !verdict.count.is_stated && role == Some(Role::Fabric)
    };
    let mut faults = Vec::new();
    for finding in &verdict.findings {
        let is_flapping = matches!(finding.problem, Problem::Flapping(_));
        let due = match finding.severity {
            _ if matches!(finding.problem, Problem::NewErrors(_)) => continue,
            _ if !drains(finding, options) => {
                if !(options.drains_unreadable && is_unreadable && is_unreadable_part(finding)) {
                    continue;
                }
                if is_in_grace(memory.unreadable_since) { Due::AfterGrace } else { Due::Now }
            }
            _ if awaits_manager(finding) => Due::AfterGrace,
            Severity::Critical if is_short || is_flapping || is_needed(finding) => Due::Now,
            Severity::Critical => Due::AfterGrace,
            _ => once_known(verdict.status),
        };
        let ends = if is_flapping { Ends::AfterQuiet(window) } else { Ends::WhenFixed };
        faults.push(Fault { rank: rank(finding), due, ends, words: Words::of(reading, finding) });
    }
    faults
}

fn start_of_faults(reading: &Reading) -> Uptime {
    if reading.run == Occasion::FirstOfBoot { SINCE_THE_BOOT } else { reading.past.now }
}

fn drains(finding: &Finding, options: &Options) -> bool {
    finding.severity == Severity::Critical
        || (finding.severity == Severity::Warning && options.drains_on_warning)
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
