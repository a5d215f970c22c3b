//! The one judgement of a sample, which `check`, the metrics and the table all show. It is pure.
//!
//! The rules in `devices`, `ports` and `errors` each say what they find and what effect that has.
//! `finding` turns an effect into a severity, and the status is the highest severity.

mod count;
mod devices;
mod errors;
mod expectations;
mod finding;
mod ports;
mod problem;
#[cfg(test)]
mod tests;

pub use self::count::Count;
pub use self::errors::{Allowance, History, saturated_errors};
pub use self::expectations::Expectations;
pub use self::finding::{Effect, Finding, Severity, Status, Subject};
pub use self::problem::{Gap, NewErrors, Problem};
use super::link::DOWN;
use super::peer::{FarEnd, Peer};
use super::sample::Sample;

#[derive(Clone, Default)]
pub struct Assessment {
    pub status: Status,
    pub count: Count,
    /// Each device comes before its ports, and the findings about the whole node come last.
    pub findings: Vec<Finding>,
}

/// What a rule is given, and where it reports.
struct Inspection<'a> {
    expected: &'a Expectations,
    history: &'a History<'a>,
    count: Count,
    subject: Subject,
    far_end: Option<FarEnd>,
    findings: &'a mut Vec<Finding>,
}

/// Replaces what `assessment` holds. Its memory is used again, so a resident cycle allocates nothing.
pub fn assess(
    sample: &Sample,
    expected: &Expectations,
    history: &History,
    assessment: &mut Assessment,
) {
    let (count, findings) = (Count::of(sample, expected), &mut assessment.findings);
    findings.clear();
    let (subject, far_end) = (Subject::Node, None);
    let mut inspection = Inspection { expected, history, count, subject, far_end, findings };
    let records = history.baseline.map(|baseline| baseline.records_of(sample)).unwrap_or_default();
    let mut records = records.iter();
    for (device_index, device) in sample.devices.iter().enumerate() {
        (inspection.subject, inspection.far_end) = (Subject::Device(device_index), None);
        inspection.device(device);
        for (port_index, port) in device.ports.iter().enumerate() {
            let record = records.next();
            // A link that is up may have been moved since the baseline was saved.
            let remembered = record.filter(|_| port.link.state == Some(DOWN));
            inspection.subject = Subject::Port(device_index, port_index);
            inspection.far_end =
                port.peer.as_ref().map(Peer::far_end).or_else(|| remembered?.far_end.clone());
            inspection.port(device, port);
            inspection.errors(device, port, record);
        }
    }
    (inspection.subject, inspection.far_end) = (Subject::Node, None);
    inspection.node(sample);
    let worst = findings.iter().map(|finding| finding.severity).max();
    (assessment.status, assessment.count) = (worst.map_or(Status::Ok, Severity::status), count);
}

impl Assessment {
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
        if self.count.is_short() && self.count.missing() > 0 {
            self.report(Problem::Missing(self.count.missing()), Effect::CostsPort);
        }
        let is_explained = self.findings.iter().any(|it| it.severity == Severity::Undecided);
        if !sample.device_list.is_complete() || (self.count.is_open() && !is_explained) {
            self.report(Problem::Unreadable, self.effect_of_unseen_ports());
        }
        for (effect, note) in self.history.notes {
            self.report(Problem::Note(note.clone()), *effect);
        }
    }
}
