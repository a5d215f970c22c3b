//! Decides whether a sample is healthy, without I/O. `check`, the metrics and the table all show the result.
//!
//! The rules in `devices`, `ports`, `errors` and `plan` each say what they find and what effect that has.
//! `finding` turns an effect into a severity, and the status is the highest severity.

mod assessment;
mod bounds;
mod count;
mod devices;
mod errors;
mod expectations;
mod finding;
mod location;
mod plan;
mod ports;
mod problem;
mod subject;
#[cfg(test)]
mod tests;

pub use self::assessment::Assessment;
pub use self::count::Count;
pub use self::errors::{Allowance, History, saturated_errors};
pub use self::expectations::Expectations;
pub use self::finding::{Effect, Finding, Severity, Status};
use self::location::Planned;
pub use self::problem::{Gap, NewErrors, Problem};
pub use self::subject::Subject;
use super::link::PortState;
use super::peer::{FarEnd, Peer};
use super::plan::Plan;
use super::sample::Sample;

/// What a rule is given, and where it reports.
struct Inspection<'a> {
    expected: &'a Expectations,
    history: &'a History<'a>,
    count: Count,
    planned: &'a [Planned],
    subject: Subject,
    far_end: Option<FarEnd>,
    findings: &'a mut Vec<Finding>,
}

/// Overwrites `assessment`, reusing its memory so that a steady cycle allocates nothing.
pub fn assess(
    sample: &Sample,
    expected: &Expectations,
    plan: Option<&Plan>,
    history: &History,
    assessment: &mut Assessment,
) {
    let Assessment { status, count, findings, planned } = assessment;
    *count = Count::of(sample, expected);
    findings.clear();
    planned.clear();
    if let Some(plan) = plan {
        for row in &plan.ports {
            let location = location::locate(row, sample, expected, &|device, port| {
                count.includes(device, port)
            });
            planned.push(Planned { row: row.clone(), location });
        }
        count.apply_plan(plan, planned, sample, expected);
    }
    let mut inspection = Inspection {
        expected,
        history,
        count: *count,
        planned,
        subject: Subject::Node,
        far_end: None,
        findings,
    };
    let records = history.baseline.map(|baseline| baseline.records_of(sample)).unwrap_or_default();
    let mut records = records.iter();
    for (device_index, device) in sample.devices.iter().enumerate() {
        inspection.turn_to(Subject::Device(device_index), None);
        inspection.device(device);
        inspection.firmware(device_index, device);
        for (port_index, port) in device.ports.iter().enumerate() {
            let subject = Subject::Port(device_index, port_index);
            let record = records.next();
            // Use the baseline's far end only for a link that is down. One that is up may have been recabled.
            let remembered = record.filter(|_| port.link.state == Some(PortState::Down));
            let found = port.peer.as_ref().map(Peer::far_end);
            inspection.turn_to(subject, found.or_else(|| remembered?.far_end.clone()));
            inspection.port(
                device,
                port,
                location::expectations_of(planned, subject, expected).as_ref(),
            );
            if let Some(plan) = plan.filter(|_| sample.has_asked_peers) {
                inspection.cable(plan, device, port);
            }
            inspection.errors(device, port, record);
        }
    }
    inspection.turn_to(Subject::Node, None);
    if let Some(plan) = plan {
        inspection.missing_ports(plan);
    }
    inspection.node(sample);
    *status =
        findings.iter().map(|finding| finding.severity).max().map_or(Status::Ok, Severity::status);
}

impl Inspection<'_> {
    /// Sets what the next findings are about.
    fn turn_to(&mut self, subject: Subject, far_end: Option<FarEnd>) {
        self.subject = subject;
        self.far_end = far_end;
    }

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
