//! Decides whether a sample is healthy, without I/O. `check`, `drain`, the metrics and the table all show the
//! result.
//!
//! `inference` works out which ports are in use, and `survey` gives each its `standing` and counts them. The
//! rules in `devices`, `ports`, `errors` and `plan` then say what they find and what effect that has.
//! `finding` turns an effect into a severity, and the status is the highest severity.

mod assessment;
mod bounds;
mod count;
mod devices;
mod errors;
mod expectations;
mod finding;
mod inference;
mod location;
mod plan;
mod ports;
mod problem;
mod serials;
mod standing;
mod subject;
mod survey;
#[cfg(test)]
pub mod tests;

pub use self::assessment::Assessment;
pub use self::count::Count;
pub use self::errors::saturated_errors;
pub use self::expectations::{Expectations, Flaps, Limits};
pub use self::finding::{Effect, Finding, Severity, Status};
pub use self::inference::Role;
use self::inference::Scope;
use self::location::Planned;
pub use self::problem::{Basis, Gap, NewErrors, Problem};
pub use self::standing::Standing;
pub use self::subject::Subject;
use super::baseline::Baseline;
use super::config::Filter;
use super::history::{History, RECENT, Record};
use super::link::PortState;
use super::peer::{FarEnd, Peer};
use super::plan::Plan;
use super::sample::Sample;
use crate::text::Message;
use crate::uptime::Uptime;

/// What the flags and the plan say.
#[derive(Clone, Copy)]
pub struct Stated<'a> {
    pub expectations: &'a Expectations,
    pub plan: Option<&'a Plan>,
    pub filter: &'a dyn Filter,
}

/// What is known besides the sample.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    /// The history and the baseline have both taken in the sample.
    pub history: &'a History,
    pub baseline: Option<&'a Baseline>,
    pub now: Uptime,
    /// Links add errors while they train, so those up to this time are only named.
    pub end_of_boot: Uptime,
    /// The file of the history is there, but this run could not load it.
    pub is_history_lost: bool,
    /// What went wrong outside the sample, such as a baseline that could not be loaded.
    pub notes: &'a [(Effect, Message)],
}

/// What a rule is given, and where it reports.
struct Inspection<'a> {
    expected: &'a Expectations,
    filter: &'a dyn Filter,
    past: &'a Past<'a>,
    count: Count,
    scope: Scope,
    planned: &'a [Planned],
    subject: Subject,
    far_end: Option<FarEnd>,
    findings: &'a mut Vec<Finding>,
}

/// Overwrites `assessment`, reusing its memory so that a steady cycle allocates nothing.
pub fn assess(sample: &Sample, stated: &Stated, past: &Past, assessment: &mut Assessment) {
    assessment.survey(sample, stated, past);
    assessment.find_serials(sample, past.history);
    let Assessment { status, count, scope, findings, planned, standings, lost, .. } = assessment;
    findings.clear();
    let mut inspection = Inspection {
        expected: stated.expectations,
        filter: stated.filter,
        past,
        count: *count,
        scope: *scope,
        planned,
        subject: Subject::Node,
        far_end: None,
        findings,
    };
    let last_far_end =
        |standing: &Standing| past.history.records.get(standing.record?)?.far_end.clone();
    let mut of_baseline = past.baseline.iter().flat_map(|baseline| &baseline.records);
    let mut rest = &standings[..];
    for (device_index, device) in sample.devices.iter().enumerate() {
        let of_device = rest.split_off(..device.ports.len()).unwrap_or_default();
        inspection.turn_to(Subject::Device(device_index), None);
        inspection.device(device, of_device);
        inspection.firmware(device_index, device);
        for (port, standing) in device.ports.iter().zip(of_device) {
            let record = of_baseline.next();
            // Use an earlier far end only for a link that is down. One that is up may have been recabled.
            let far_end = match port.link.state {
                Some(PortState::Down) => last_far_end(standing).or_else(|| record?.far_end.clone()),
                _ => None,
            };
            inspection.turn_to(standing.subject, port.peer.as_ref().map(Peer::far_end).or(far_end));
            inspection.port(port, standing);
            if port.carries_no_rdma {
                inspection.lost_rdma(sample, device, standing);
            }
            if let Some(plan) = stated.plan.filter(|_| sample.has_asked_peers) {
                inspection.cable(plan, device, port);
            }
            inspection.errors(device, port, standing, record.map(|record| &record.tally));
        }
    }
    for standing in rest.iter().filter(|standing| standing.health.at_most == 0) {
        inspection.turn_to(standing.subject, last_far_end(standing));
        match standing.subject {
            Subject::Lost(index) => inspection.lost(&lost[index], standing),
            Subject::Planned(_) => {
                inspection.report(Problem::Absent, inspection.effect_of_loss(standing))
            }
            Subject::Node | Subject::Device(_) | Subject::Port(..) => {}
        }
    }
    inspection.turn_to(Subject::Node, None);
    if let Some(plan) = stated.plan {
        inspection.plan_itself(plan);
    }
    inspection.node(sample);
    *status =
        findings.iter().map(|finding| finding.severity).max().map_or(Status::Ok, Severity::status);
}

impl<'a> Inspection<'a> {
    fn record(&self, standing: &Standing) -> Option<&'a Record> {
        self.past.history.records.get(standing.record?)
    }

    /// Sets what the next findings are about.
    fn turn_to(&mut self, subject: Subject, far_end: Option<FarEnd>) {
        self.subject = subject;
        self.far_end = far_end;
    }

    fn report(&mut self, problem: Problem, effect: Effect) {
        let severity = effect.severity(&self.count);
        let far_end = self.far_end.clone();
        self.findings.push(Finding { subject: self.subject, far_end, problem, effect, severity });
    }

    /// Any port that could not be read may have errors, and unless the needed ones are stated it may be dead.
    fn effect_of_unseen_ports(&self) -> Effect {
        if self.count.is_stated { Effect::MayHideWarning } else { Effect::HidesAnything }
    }

    fn has(&self, severity: Severity) -> bool {
        self.findings.iter().any(|finding| finding.severity == severity)
    }

    fn node(&mut self, sample: &Sample) {
        let count = self.count;
        if count.has_too_few() && count.missing() > 0 {
            self.report(Problem::Missing(count.missing()), Effect::CostsPort);
        } else if count.has_too_few() && !self.has(Severity::Critical) {
            self.report(
                Problem::Missing(count.expected - count.healthy.at_most),
                Effect::CostsPort,
            );
        }
        let is_explained = self.has(Severity::Undecided) || self.has(Severity::Critical);
        if !sample.device_list.is_complete() || (count.is_uncertain() && !is_explained) {
            self.report(Problem::Unreadable, self.effect_of_unseen_ports());
        }
        if self.past.is_history_lost {
            self.report(Problem::NotChecked(Gap::History), Effect::MayHideWarning);
        } else if self
            .past
            .history
            .replaced_at
            .is_some_and(|time| self.past.now.since(time) < RECENT)
        {
            self.report(Problem::NotChecked(Gap::History), Effect::Remark);
        }
        for (effect, note) in self.past.notes {
            self.report(Problem::Note(note.clone()), *effect);
        }
    }
}
