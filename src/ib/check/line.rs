//! `check`'s one line: the status, the faults from the worst down, the counts, and any remarks.

use crate::ib::sample::{Counters, Device, ManagerDoubt, Port, Sample};
use crate::ib::verdict::{
    Expectations, Problem, Status, Verdict, lacks_standard_errors, saturated_errors,
};
use crate::text::{Lossy, Message, message, plural, put};

/// A clause names no more ports than this, since a switchdev device may have hundreds.
const MAX_SUBJECTS: usize = 16;

/// Clauses come in this order, except that the ones which decided the status come first.
#[derive(Clone, Copy, PartialEq)]
pub enum Rank {
    /// A port that is down or slow.
    Unhealthy,
    /// Ports that are not there, or not of the expected layer.
    Missing,
    Unreadable,
    Warning,
    Disabled,
    /// This changes no status, and comes after the counts.
    Remark,
}

#[derive(Default)]
pub struct Line {
    clauses: Vec<Clause>,
}

/// The ports or devices of which the same is said.
struct Clause {
    rank: Rank,
    subjects: Message,
    subject_count: usize,
    text: Message,
}

impl Line {
    /// Says `text` of a port, or without one of the device.
    pub fn add(&mut self, rank: Rank, device: &Device, port: Option<&Port>, text: &str) {
        let known = self.clauses.iter().position(|clause| {
            clause.subject_count > 0 && clause.rank == rank && *clause.text == *text
        });
        if known.is_none() {
            self.add_alone(rank, text);
        }
        let index = known.unwrap_or(self.clauses.len() - 1);
        let Clause { subjects, subject_count, .. } = &mut self.clauses[index];
        *subject_count += 1;
        if *subject_count <= MAX_SUBJECTS {
            let separator = if *subject_count > 1 { ", " } else { "" };
            let (slash, label) = port.map_or(("", &[][..]), |port| ("/", &port.label));
            put!(subjects, "{}{}{}{}", separator, Lossy(&device.name), slash, Lossy(label));
            if let Some(peer) = port.and_then(|port| port.peer.as_ref()) {
                put!(subjects, " to {}", peer);
            }
        }
    }

    pub fn add_alone(&mut self, rank: Rank, text: &str) {
        self.clauses.push(Clause {
            rank,
            subjects: Message::default(),
            subject_count: 0,
            text: message!("{}", text),
        });
    }

    /// Adds all that the verdict rests on, and whatever was to be checked and could not be.
    pub fn explain(&mut self, sample: &Sample, expected: &Expectations, verdict: &Verdict) {
        for device in &sample.devices {
            for problem in expected.device_problems(device) {
                self.add_problem(problem, device, None, expected);
            }
            if let Some(doubt) = device.manager_doubt {
                let rank =
                    if doubt == ManagerDoubt::Likely { Rank::Unreadable } else { Rank::Remark };
                self.add(
                    rank,
                    device,
                    None,
                    "may belong to Fabric Manager, which only root can tell",
                );
            }
            if expected.misses_pcie_value(device)
                && device.pcie.coverage.is_complete()
                && device.ports.iter().any(|port| verdict.counts(device, port))
            {
                self.add(Rank::Remark, device, None, "without a PCIe link to check");
            }
        }
        for (device, port) in sample.ports() {
            match (verdict.counts(device, port), expected.port_problem(port), port.link.layer) {
                (true, Some(problem), _) => self.add_problem(problem, device, Some(port), expected),
                (true, None, Some(layer))
                    if verdict.status == Status::Critical
                        && expected.has_expected_layer(port) == Some(false) =>
                {
                    self.add(
                        Rank::Missing,
                        device,
                        Some(port),
                        &message!("not counted ({})", layer.name()),
                    );
                }
                _ => {}
            }
            if expected.misses_best_rate(port) && verdict.counts(device, port) {
                self.add(Rank::Remark, device, Some(port), "without a best rate to check");
            }
            if expected.warn_saturated {
                self.explain_saturation(device, port);
            }
        }
        let missing =
            expected.ports.unwrap_or(1).saturating_sub(candidates(sample, expected, verdict))
                as usize;
        if missing > 0 && verdict.status == Status::Critical {
            self.add_alone(Rank::Missing, &message!("{} port{} missing", missing, plural(missing)));
        }
    }

    fn add_problem(
        &mut self,
        problem: Problem,
        device: &Device,
        port: Option<&Port>,
        expected: &Expectations,
    ) {
        let is_of_other_layer = port.map_or(!expected.applies_to(device), |port| {
            expected.has_expected_layer(port) == Some(false)
        });
        let rank = match problem {
            // It must not come before the port for which the node is drained.
            _ if is_of_other_layer => Rank::Remark,
            Problem::Down | Problem::NoSubnetManager | Problem::Slow => Rank::Unhealthy,
            Problem::BelowBestRate if expected.best_rate => Rank::Unhealthy,
            Problem::BelowBestRate => Rank::Remark,
            Problem::Unreadable | Problem::NoAnswer => Rank::Unreadable,
            Problem::PcieNarrow | Problem::PcieSlow => Rank::Warning,
            Problem::Disabled => Rank::Disabled,
        };
        let mut text = Message::default();
        problem.describe(
            port.unwrap_or(&Port::default()),
            &device.pcie,
            &expected.for_device(device),
            &mut text,
        );
        self.add(rank, device, port, &text);
    }

    fn explain_saturation(&mut self, device: &Device, port: &Port) {
        for counter in saturated_errors(port).iter() {
            self.add(
                Rank::Warning,
                device,
                Some(port),
                &message!("{} saturated", counter.row().file),
            );
        }
        if lacks_standard_errors(port) {
            self.add(Rank::Unreadable, device, Some(port), "with unreadable error counters");
        } else if matches!(port.counters, Counters::Absent) {
            self.add(Rank::Remark, device, Some(port), "without counters to check");
        }
    }

    /// The line, without its status.
    pub fn finish(&self, status: Status, counts: &str) -> Message {
        let first = match status {
            Status::Ok | Status::Critical => Rank::Unhealthy,
            Status::Warning => Rank::Warning,
            Status::Unknown => Rank::Unreadable,
        };
        let rest =
            [Rank::Unhealthy, Rank::Missing, Rank::Unreadable, Rank::Warning, Rank::Disabled];
        let mut line = Message::default();
        for rank in [first].into_iter().chain(rest.into_iter().filter(|&rank| rank != first)) {
            self.with_rank(rank).for_each(|clause| put!(line, "{}; ", clause.sentence()));
        }
        put!(line, "{}", counts);
        self.with_rank(Rank::Remark).for_each(|clause| put!(line, "; {}", clause.sentence()));
        line
    }

    fn with_rank(&self, rank: Rank) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(move |clause| clause.rank == rank)
    }
}

impl Clause {
    fn sentence(&self) -> Message {
        match self.subject_count {
            0 => self.text.clone(),
            1..=MAX_SUBJECTS => message!("{} {}", self.subjects, self.text),
            count => message!("{} and {} more {}", self.subjects, count - MAX_SUBJECTS, self.text),
        }
    }
}

/// Says `7 of 8 ports healthy`. The 8 are the expected ports, or without that flag those that count.
pub fn counts(sample: &Sample, expected: &Expectations, verdict: &Verdict) -> Message {
    let healthy = verdict.healthy.min;
    let whole =
        expected.ports.unwrap_or_else(|| candidates(sample, expected, verdict).max(1)).max(healthy);
    let bound = if verdict.healthy.exact().is_some() { "" } else { "at least " };
    message!("{}{} of {} port{} healthy", bound, healthy, whole, plural(whole as usize))
}

/// The number of ports that would be healthy if they were up and fast enough.
fn candidates(sample: &Sample, expected: &Expectations, verdict: &Verdict) -> u64 {
    let is_candidate = |&(device, port): &(&Device, &Port)| {
        verdict.counts(device, port) && expected.has_expected_layer(port) != Some(false)
    };
    sample.ports().filter(is_candidate).count() as u64
}
