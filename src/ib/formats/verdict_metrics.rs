//! The metrics that show the verdict, and the recent errors behind it.

use std::time::Duration;

use super::View;
use crate::exposition::{Family, Page, Type};
use crate::ib::counters::Class;
use crate::ib::history::RECENT;
use crate::ib::name::Name;
use crate::ib::verdict::{Finding, Severity, Status, Subject};
use crate::text::{Fixed, decimal, look_alike};

const WINDOWS: [(&str, Duration); 2] = [("5m", Duration::from_secs(300)), ("15m", RECENT)];

type Label<'a> = (&'a str, &'a [u8]);

pub fn check_status(status: Status, page: &mut Page) {
    let help = "What check would exit with: 0 OK, 1 WARNING, 2 CRITICAL, 3 UNKNOWN.";
    page.gauge("check_status", help, Some(status as u64));
}

pub fn problems(view: &View, page: &mut Page) {
    let family = page.family(Type::Gauge, "problem", "What is wrong with a port or a device.");
    let is_shown =
        |finding: &Finding| finding.problem.is_state() && finding.subject != Subject::Node;
    // Saved output has no link states, which is no fault of any port.
    findings(view, family, &|finding| (is_shown(finding) && !view.sample.is_saved).then_some(""));
}

pub fn affecting_status(view: &View, page: &mut Page) {
    let family = page.family(Type::Gauge, "finding", "A finding that affects the status.");
    findings(view, family, &|finding| {
        let is_shown = finding.severity > Severity::Info
            && !(view.sample.is_saved && finding.severity.status() == Status::Unknown);
        is_shown.then(|| finding.severity.status().severity_name())
    });
}

/// `severity` gives `None` for a finding that has no series, and an empty text for one without that label.
fn findings(view: &View, mut family: Family, severity: &dyn Fn(&Finding) -> Option<&'static str>) {
    let View { sample, assessment, .. } = *view;
    let labels_of = |finding: &Finding| {
        Some((
            severity(finding)?,
            finding.problem.name(),
            assessment.name_of(sample, finding.subject),
        ))
    };
    for (index, finding) in assessment.findings.iter().enumerate() {
        let Some((severity, problem, name)) = labels_of(finding) else { continue };
        // Several counters or PCIe links may have the same problem, and must give only one series.
        let is_in_sample = finding.subject.device(sample).is_some();
        let earlier = assessment.findings[..index].iter().rev();
        let mut nearby = earlier.take_while(|it| {
            !is_in_sample || it.subject.of_device() == finding.subject.of_device()
        });
        let is_same = |other: (&str, &str, Option<Name>)| {
            (other.0, other.1) == (severity, problem) && have_same_labels(other.2, name)
        };
        if !nearby.any(|other| labels_of(other).is_some_and(is_same)) {
            let labels = [("problem", problem.as_bytes()), ("severity", severity.as_bytes())];
            write(&mut family, name, &labels[..if severity.is_empty() { 1 } else { 2 }], 1);
        }
    }
}

/// Two lost devices may have had names that differ only in bytes which a label cannot show.
fn have_same_labels(one: Option<Name>, other: Option<Name>) -> bool {
    let is_alike =
        |(one, other): (Name, Name)| one.port == other.port && look_alike(one.device, other.device);
    one == other || one.zip(other).is_some_and(is_alike)
}

pub fn recent_errors(view: &View, page: &mut Page) {
    let View { sample, past, filter, .. } = *view;
    let mut family =
        page.family(Type::Gauge, "recent_errors", "What an error counter added in the window.");
    for record in &past.history.records {
        let Some((device, port)) = record.whereabouts.port(sample) else { continue };
        for counter in record.tally.counters.iter().filter(|counter| !counter.rises.is_empty()) {
            let Some(class) =
                counter.class.filter(|_| filter.admits_counter(&counter.name, counter.place))
            else {
                continue;
            };
            let name = Name {
                device: &device.name,
                port: (class != Class::Adapter).then_some(port.number),
            };
            for (window, span) in WINDOWS {
                let labels = [
                    ("end", counter.end().name().as_bytes()),
                    ("class", class.name().as_bytes()),
                    ("counter", &counter.name),
                    ("window", window.as_bytes()),
                ];
                if let added @ 1.. = counter.added_since(past.now.before(span)) {
                    write(&mut family, Some(name), &labels, added);
                }
            }
        }
    }
}

/// Writes a sample whose first labels are the device and the port, as far as `name` has them.
fn write(family: &mut Family, name: Option<Name>, labels: &[Label], value: u64) {
    let port = name.and_then(|name| name.port).map(decimal);
    let device = name.map(|name| ("device", name.device));
    let subject = device.into_iter().chain(port.as_deref().map(|port| ("port", port)));
    let all: heapless::Vec<Label, 6> = subject.chain(labels.iter().copied()).collect();
    family.sample(&all, Fixed::whole(value));
}
