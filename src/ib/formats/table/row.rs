//! What the table says about one port.

use super::cells::{Cell, Column, in_human_units};
use super::screen::Colour;
use super::trend::Trend;
use crate::ib::counters::{Class, Set};
use crate::ib::error_counters::{self, End};
use crate::ib::link::{LinkLayer, PortState};
use crate::ib::peer::FarEnd;
use crate::ib::rates::Rates;
use crate::ib::sample::{Device, Port};
use crate::ib::verdict::{
    Assessment, NewErrors, Problem, Role, Severity, Subject, saturated_errors,
};
use crate::text::{Fixed, Lossy, put};

pub struct Row<'a> {
    pub trend: &'a Trend,
    pub assessment: &'a Assessment,
    pub subject: Subject,
    pub device: &'a Device,
    pub port: &'a Port,
    pub rates: Rates,
    pub role: Role,
    /// False for saved output.
    pub has_states: bool,
    pub far_end: Option<FarEnd>,
}

/// If the screen is too small for all rows, they are sorted in this order.
#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    Faulty,
    Disabled,
    Healthy,
}

/// The sums over a port's error counters. A sum is `None` if no counter contributed to it.
#[derive(Default)]
struct ErrorSums {
    total: Option<u128>,
    rising: Option<u128>,
}

impl Row<'_> {
    pub fn cell(&self, column: Column) -> Cell {
        let (mut cell, link) = (Cell::default(), &self.port.link);
        match column {
            Column::Port => put!(cell, "{}", self.device.name_of(self.port)),
            Column::Layer => match link.layer {
                Some(LinkLayer::InfiniBand) => put!(cell, "IB"),
                Some(LinkLayer::Ethernet) => put!(cell, "Eth"),
                Some(LinkLayer::Unknown) => put!(cell, "other"),
                None => {}
            },
            Column::Role => put!(cell, "{}", self.role.name()),
            Column::State => {
                if let Some(state) = link.state {
                    cell = Cell::new(
                        link.state_name(),
                        if state == PortState::Active { Colour::Green } else { Colour::Red },
                    );
                }
            }
            Column::Rate => {
                if let Some(megabits) = link.megabits() {
                    put!(cell, "{}", Fixed::thousandths(megabits));
                }
                if self
                    .problems()
                    .any(|it| matches!(it, Problem::Slow(_) | Problem::BelowBestRate { .. }))
                {
                    cell.colour = Colour::Red;
                } else if link.state.is_some_and(|state| state != PortState::Active) {
                    cell.colour = Colour::Faint;
                }
            }
            Column::Receive | Column::Transmit => {
                if let Some((number, prefix)) = self.bits_a_second(column).map(in_human_units) {
                    put!(cell, "{} {}b/s", number, if prefix.is_empty() { " " } else { prefix });
                }
            }
            Column::Errors => {
                let has_stopped = !saturated_errors(self.port).is_empty();
                let is_lower_bound =
                    has_stopped || error_counters::are_incomplete(self.device, self.port);
                cell = count_cell(
                    self.error_sums(End::Near).total,
                    if is_lower_bound { "+" } else { "" },
                    if has_stopped { Colour::Red } else { Colour::Yellow },
                );
            }
            Column::Rising => cell = count_cell(self.error_sums(End::Near).rising, "", Colour::Red),
            Column::FarEnd => {
                self.far_end.iter().for_each(|far_end| put!(cell, "{}", far_end));
                // Dim a far end that comes only from the plan.
                cell.colour = if self.port.peer.is_some() { Colour::Plain } else { Colour::Faint };
            }
        }
        if cell.text.is_empty() { Cell::new("-", Colour::Faint) } else { cell }
    }

    /// Says what is wrong with the port and its device.
    pub fn notes(&self) -> Cell {
        let mut notes = Cell::default();
        for problem in self.problems().chain(self.device_problems()) {
            let colour = match problem {
                Problem::PcieNarrow(_) | Problem::PcieSlow(_) | Problem::Disabled => Colour::Yellow,
                Problem::Miscabled(_) | Problem::WrongFirmware { .. } => Colour::Yellow,
                _ => Colour::Red,
            };
            match (problem, problem.cause_of_down(&self.port.link)) {
                // The state has its own column.
                (Problem::Down | Problem::Disabled, Some(physical)) => {
                    put!(notes.note(colour), "{}", physical)
                }
                _ => problem.describe(Some(self.port), notes.note(colour)),
            }
        }
        for errors in self.too_many_errors() {
            put!(
                notes.note(Colour::Red),
                "{}lately ",
                if errors.end == End::Far { "far " } else { "" }
            );
            errors.describe(&mut notes);
        }
        if let Some(cable) = self.faulty_cable() {
            put!(notes.note(Colour::Plain), "cable {}", Lossy(cable));
        }
        self.note_errors(End::Near, "", &mut notes);
        self.note_errors(End::Far, "far ", &mut notes);
        let readings = self.port.counters.readings();
        for counter in readings
            .map_or(Set::EMPTY, |readings| readings.saturated().without(Set::errors()))
            .iter()
        {
            put!(notes.note(Colour::Yellow), "{} saturated", counter.row().file);
        }
        if error_counters::are_incomplete(self.device, self.port)
            || readings.is_some_and(|readings| !readings.missing.is_empty())
        {
            put!(notes.note(Colour::Yellow), "unreadable counters");
        }
        notes
    }

    /// A port that is below its best rate says so only if it has no worse problem.
    fn problems(&self) -> impl Iterator<Item = &Problem> {
        let all = self.assessment.states_of(self.subject).filter(|_| self.has_states).enumerate();
        all.filter(|(index, it)| *index == 0 || !matches!(it, Problem::BelowBestRate { .. }))
            .map(|(_, it)| it)
    }

    /// The plan's label for the cable, if the port has a fault.
    fn faulty_cable(&self) -> Option<&[u8]> {
        let own = self.assessment.findings.iter().filter(|it| it.subject == self.subject);
        let mut faults = own.filter(|it| it.problem.is_state() || it.severity == Severity::Warning);
        faults.find_map(|fault| self.assessment.cable_of(fault))
    }

    fn too_many_errors(&self) -> impl Iterator<Item = &NewErrors> {
        let own = |subject: Subject| subject == self.subject || subject == self.subject.of_device();
        self.assessment.findings.iter().filter_map(move |finding| match &finding.problem {
            Problem::NewErrors(errors)
                if finding.severity > Severity::Info && own(finding.subject) =>
            {
                Some(errors)
            }
            _ => None,
        })
    }

    fn device_problems(&self) -> impl Iterator<Item = &Problem> {
        self.assessment.states_of(self.subject.of_device())
    }

    fn note_errors(&self, end: End, prefix: &str, notes: &mut Cell) {
        // Adapter and cable errors come first, because the others may be another node's fault.
        for class in [Class::Adapter, Class::LinkDown, Class::Link, Class::Transport, Class::Drop] {
            end.for_each(self.device, self.port, &mut |counter| {
                let name = Lossy(counter.name);
                match (counter.value, self.trend.growth(self.device, self.port, &counter)) {
                    _ if counter.class != class => {}
                    _ if counter.is_saturated => {
                        put!(notes.note(Colour::Red), "{}{} saturated", prefix, name)
                    }
                    (Some(count), Some(added @ 1..)) => {
                        put!(notes.note(Colour::Red), "{}{} {} (+{})", prefix, name, count, added)
                    }
                    (Some(count @ 1..), _) => {
                        put!(notes.note(Colour::Yellow), "{}{} {}", prefix, name, count)
                    }
                    _ => {}
                }
            });
        }
    }

    pub fn urgency(&self) -> Urgency {
        let is_faulty = self.device_problems().next().is_some()
            || self.too_many_errors().next().is_some()
            || !saturated_errors(self.port).is_empty()
            || End::BOTH.iter().any(|&end| self.error_sums(end).rising > Some(0));
        match self.problems().next() {
            Some(Problem::Disabled | Problem::Down) if self.role == Role::Unused => {
                Urgency::Disabled
            }
            None if !is_faulty => Urgency::Healthy,
            _ => Urgency::Faulty,
        }
    }

    /// The traffic in this column as a share of the link's rate, in thousandths.
    pub fn utilisation(&self, column: Column) -> Option<usize> {
        let per_mille = self
            .bits_a_second(column)?
            .checked_div(u128::from(self.port.link.megabits()?) * 1000)?;
        Some(per_mille.min(10_000) as usize)
    }

    fn bits_a_second(&self, column: Column) -> Option<u128> {
        let millibytes =
            if column == Column::Transmit { self.rates.bytes_out } else { self.rates.bytes_in };
        Some(millibytes? / 125)
    }

    fn error_sums(&self, end: End) -> ErrorSums {
        let mut sums = ErrorSums::default();
        end.for_each(self.device, self.port, &mut |counter| {
            let growth = self.trend.growth(self.device, self.port, &counter);
            for (sum, part) in [(&mut sums.total, counter.value), (&mut sums.rising, growth)] {
                if let Some(part) = part {
                    *sum = Some(sum.unwrap_or(0) + u128::from(part));
                }
            }
        });
        sums
    }
}

/// Any count above zero has the colour `alarm`.
fn count_cell(count: Option<u128>, suffix: &str, alarm: Colour) -> Cell {
    let mut cell = Cell::new("", if count > Some(0) { alarm } else { Colour::Plain });
    if let Some((number, prefix)) = count.map(in_human_units) {
        put!(cell, "{}{}{}", number, prefix, suffix);
    }
    cell
}
