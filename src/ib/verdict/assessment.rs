//! The result of `assess`, and what the outputs ask of it.

use super::count::Count;
use super::finding::{Finding, Severity, Status};
use super::inference::{Inference, Scope};
use super::location::{Location, Planned};
use super::problem::Problem;
use super::standing::Standing;
use super::subject::Subject;
use crate::ib::history::Serial;
use crate::ib::link::ShortText;
use crate::ib::name::Name;
use crate::ib::peer::{FarEnd, PeerName};
use crate::ib::plan::{self, PlannedPort};
use crate::ib::sample::{Device, Port, Sample};

#[derive(Default)]
pub struct Assessment {
    pub status: Status,
    pub count: Count,
    /// Each device comes before its ports, and the findings about the whole node come last.
    pub findings: Vec<Finding>,
    /// One for each port of the sample, in its order, and then one for each port that it lacks.
    pub standings: Vec<Standing>,
    pub(super) scope: Scope,
    pub(super) inferences: Vec<Inference>,
    pub(super) planned: Vec<Planned>,
    pub(super) lost: Vec<Lost>,
    pub(super) serials: Vec<(Subject, Serial)>,
}

/// A port whose RDMA device is gone, or an adapter that has none.
pub struct Lost {
    /// The name that its device had, or else its PCI address.
    pub name: PeerName,
    pub pci_address: ShortText,
    pub port: Option<u32>,
}

impl Assessment {
    /// Names shift when an adapter is missing, so a missing adapter is shown by its PCI address if another
    /// adapter now has its name.
    pub fn name_of<'a>(&'a self, sample: &'a Sample, subject: Subject) -> Option<Name<'a>> {
        if let Some(lost) = self.lost_of(subject) {
            return Some(Name { device: &lost.name, port: lost.port });
        }
        let Subject::Planned(index) = subject else {
            let port = subject.port(sample).map(|port| port.number);
            return Some(Name { device: &subject.device(sample)?.name, port });
        };
        let PlannedPort { device, pci_address, number, .. } = &self.planned.get(index)?.row;
        let has_passed_on =
            |other: &Device| *device == *other.name && *pci_address != *other.pci_address;
        let has_name = pci_address.is_empty()
            || !(device.is_empty() || sample.devices.iter().any(has_passed_on));
        Some(Name::of_port(if has_name { device } else { pci_address }, *number))
    }

    pub fn lost_of(&self, subject: Subject) -> Option<&Lost> {
        if let Subject::Lost(index) = subject { self.lost.get(index) } else { None }
    }

    /// Whether the port counts towards the number of healthy ports when it is healthy.
    pub fn counts(&self, device: &Device, port: &Port) -> bool {
        self.scope.counts(device, port)
    }

    /// Whether another reading may have a better status, with nothing done but waiting.
    pub fn may_mend(&self) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.severity > Severity::Info && finding.problem.may_pass())
    }

    /// Each port of the plan, whether it is there or missing.
    pub fn planned_subjects(&self) -> impl Iterator<Item = Subject> {
        self.planned.iter().enumerate().map(|(index, planned)| match planned.location {
            Location::At(subject) => subject,
            Location::Missing | Location::Unknown => Subject::Planned(index),
        })
    }

    /// The plan's rows for a port, whether it is there or missing.
    fn rows_of(&self, subject: Subject) -> impl Iterator<Item = &PlannedPort> {
        let own = self.planned_subjects().zip(&self.planned).filter(move |&(it, _)| it == subject);
        own.map(|(_, planned)| &planned.row)
    }

    /// Where the plan says that the port's cable leads.
    pub fn planned_end(&self, subject: Subject) -> Option<&FarEnd> {
        self.rows_of(subject).find_map(PlannedPort::far_end)
    }

    /// The plan's label for the port's cable.
    pub fn planned_cable(&self, subject: Subject) -> Option<&[u8]> {
        self.rows_of(subject).map(|row| &*row.cable).find(|cable| !cable.is_empty())
    }

    /// Each member of a bond has its own cable, and may have its own row.
    pub fn cable_of(&self, finding: &Finding) -> Option<&[u8]> {
        let Problem::BondDegraded(member) = &finding.problem else {
            return self.planned_cable(finding.subject);
        };
        // A row that names another interface is for the sound member's cable.
        let is_for_it = |row: &&PlannedPort| row.device == *member || !row.may_name_an_interface();
        let rows = self.rows_of(finding.subject).filter(is_for_it);
        rows.map(|row| &*row.cable).find(|cable| !cable.is_empty())
    }

    /// The far end to display: the one that was found, or else the planned one.
    pub fn shown_end(&self, subject: Subject, found: Option<&FarEnd>) -> Option<FarEnd> {
        match found {
            Some(found) => Some(plan::named(self.planned.iter().map(|it| &it.row), found)),
            None => self.planned_end(subject).cloned(),
        }
    }

    pub fn end_of(&self, finding: &Finding) -> Option<FarEnd> {
        self.shown_end(finding.subject, finding.far_end.as_ref())
    }

    /// The problems of one subject that the `problem` metric and the table show.
    pub fn states_of(&self, subject: Subject) -> impl Iterator<Item = &Problem> {
        let own = self.findings.iter().filter(move |finding| finding.subject == subject);
        own.map(|finding| &finding.problem).filter(|problem| problem.is_state())
    }
}
