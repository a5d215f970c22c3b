//! Decides whether a sample is healthy, without I/O. `check`, the metrics and the table all show the result.
//!
//! The rules in `devices`, `ports`, `errors` and `plan` each say what they find and what effect that has.
//! `finding` turns an effect into a severity, and the status is the highest severity.

mod count;
mod devices;
mod errors;
mod expectations;
mod finding;
mod plan;
mod ports;
mod problem;
#[cfg(test)]
mod tests;

pub use self::count::Count;
pub use self::errors::{Allowance, History, saturated_errors};
pub use self::expectations::Expectations;
pub use self::finding::{Effect, Finding, Severity, Status, Subject};
use self::plan::Location;
pub use self::problem::{Gap, NewErrors, Problem};
use super::link::DOWN;
use super::peer::{FarEnd, Peer};
use super::plan::PlannedPort;
use super::sample::Sample;

#[derive(Default)]
pub struct Assessment {
    pub status: Status,
    pub count: Count,
    /// Each device comes before its ports, and the findings about the whole node come last.
    pub findings: Vec<Finding>,
    /// Where each port of the plan was found.
    locations: Vec<Location>,
}

/// What a rule is given, and where it reports.
struct Inspection<'a> {
    expected: &'a Expectations,
    history: &'a History<'a>,
    count: Count,
    locations: &'a [Location],
    subject: Subject,
    far_end: Option<FarEnd>,
    findings: &'a mut Vec<Finding>,
}

/// Overwrites `assessment`, reusing its memory so that a steady cycle allocates nothing.
pub fn assess(
    sample: &Sample,
    expected: &Expectations,
    history: &History,
    assessment: &mut Assessment,
) {
    let (mut count, Assessment { findings, locations, .. }) =
        (Count::of(sample, expected), &mut *assessment);
    findings.clear();
    if let Some(plan) = sample.plan() {
        locations.clear();
        locations
            .extend(plan.ports.iter().map(|port| plan::locate(port, sample, expected, &count)));
        count.apply_plan(plan, locations, sample, expected);
    }
    let (subject, far_end) = (Subject::Node, None);
    let mut inspection =
        Inspection { expected, history, count, locations, subject, far_end, findings };
    let records = history.baseline.map(|baseline| baseline.records_of(sample)).unwrap_or_default();
    let mut records = records.iter();
    for (device_index, device) in sample.devices.iter().enumerate() {
        (inspection.subject, inspection.far_end) = (Subject::Device(device_index), None);
        inspection.device(device);
        sample.plan().inspect(|plan| inspection.firmware(plan, device_index, device));
        for (port_index, port) in device.ports.iter().enumerate() {
            let record = records.next();
            // Use the baseline's far end only for a link that is down. One that is up may have been recabled.
            let remembered = record.filter(|_| port.link.state == Some(DOWN));
            inspection.subject = Subject::Port(device_index, port_index);
            inspection.far_end =
                port.peer.as_ref().map(Peer::far_end).or_else(|| remembered?.far_end.clone());
            let planned = sample.plan().and_then(|plan| {
                plan::expectations_of(plan, inspection.locations, inspection.subject, expected)
            });
            inspection.port(device, port, planned.as_ref());
            if let Some(plan) = sample.plan().filter(|_| sample.has_asked_peers) {
                inspection.cable(plan, device, port);
            }
            inspection.errors(device, port, record);
        }
    }
    (inspection.subject, inspection.far_end) = (Subject::Node, None);
    sample.plan().inspect(|plan| inspection.missing_ports(plan));
    inspection.node(sample);
    let worst = findings.iter().map(|finding| finding.severity).max();
    (assessment.status, assessment.count) = (worst.map_or(Status::Ok, Severity::status), count);
}

impl Assessment {
    /// Each port of the plan, whether it is there or missing.
    pub fn planned_subjects(&self) -> impl Iterator<Item = Subject> {
        self.locations.iter().enumerate().map(|(index, location)| match *location {
            Location::At(subject) => subject,
            Location::Missing | Location::Unknown => Subject::Planned(index),
        })
    }

    /// Where the plan says that the port's cable leads.
    pub fn planned_end<'a>(&'a self, sample: &'a Sample, subject: Subject) -> Option<&'a FarEnd> {
        match subject {
            Subject::Planned(index) => sample.plan()?.ports.get(index)?.far_end(),
            _ => plan::rows_of(sample.plan()?, &self.locations, subject)
                .find_map(PlannedPort::far_end),
        }
    }

    /// The far end to display: the one that was found, or else the planned one.
    pub fn shown_end(
        &self,
        sample: &Sample,
        subject: Subject,
        found: Option<&FarEnd>,
    ) -> Option<FarEnd> {
        match (found, sample.plan()) {
            (Some(found), Some(plan)) => Some(plan.named(found)),
            _ => found.or(self.planned_end(sample, subject)).cloned(),
        }
    }

    pub fn end_of(&self, sample: &Sample, finding: &Finding) -> Option<FarEnd> {
        self.shown_end(sample, finding.subject, finding.far_end.as_ref())
    }

    /// The problems of one subject that the `problem` metric and the table show.
    pub fn states_of(&self, subject: Subject) -> impl Iterator<Item = &Problem> {
        let own = self.findings.iter().filter(move |finding| finding.subject == subject);
        own.map(|finding| &finding.problem).filter(|problem| problem.is_state())
    }
}

impl Inspection<'_> {
    fn report(&mut self, problem: Problem, effect: Effect) {
        let (severity, far_end) = (effect.severity(&self.count), self.far_end.clone());
        self.findings.push(Finding { subject: self.subject, far_end, problem, effect, severity });
    }

    /// The effect of not knowing all the ports, each of which might have given a warning.
    fn effect_of_unseen_ports(&self) -> Effect {
        let may_warn =
            self.expected.warn_saturated || self.expected.checks_pcie() || self.history.is_kept;
        if may_warn { Effect::MayHideWarning } else { Effect::MayCostPort }
    }

    fn node(&mut self, sample: &Sample) {
        if self.count.has_too_few() && self.count.missing() > 0 {
            self.report(Problem::Missing(self.count.missing()), Effect::CostsPort);
        }
        let is_explained = self.findings.iter().any(|it| it.severity == Severity::Undecided);
        if !sample.device_list.is_complete() || (self.count.is_uncertain() && !is_explained) {
            self.report(Problem::Unreadable, self.effect_of_unseen_ports());
        }
        for (effect, note) in self.history.notes {
            self.report(Problem::Note(note.clone()), *effect);
        }
    }
}
