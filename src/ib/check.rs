//! The health check: one line, and the exit code of a monitoring plugin.

use super::config::{Config, Wanted};
use super::counters::Set;
use super::health::{Expectation, Health};
use super::reader::Reader;
use super::sample::{Device, Port, Sample};
use crate::os::deadline::Deadline;
use crate::run::{Collector, Cycle, Report, Reporter};
use crate::text::{Fixed, Lossy, Message, Out, message, plural, put};

/// A site drains nodes on the answer, so each warning has to be asked for.
#[derive(Clone, Copy)]
pub struct Criteria {
    pub expectation: Expectation,
    pub warn_saturated: bool,
    pub pcie_lanes: Option<u64>,
    pub pcie_megatransfers: Option<u64>,
}

pub struct Check {
    reader: Reader,
    criteria: Criteria,
    verdict: Verdict,
    line: Message,
}

/// Reports as a monitoring plugin does: in its one line, and with UNKNOWN for its own failures.
pub struct Plugin;

/// The values are the exit codes.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Ok = 0,
    Warning = 1,
    Critical = 2,
    Unknown = 3,
}

impl Check {
    pub fn new(config: Config, criteria: Criteria) -> Self {
        Self {
            reader: Reader::new(config),
            criteria,
            verdict: Verdict::Unknown,
            line: Message::default(),
        }
    }
}

impl Collector for Check {
    fn input_name(&self) -> Message {
        self.reader.name()
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        let sample = self.reader.read(deadline, report);
        (self.verdict, self.line) = self.criteria.judge(sample);
        report.messages().iter().for_each(|message| put!(self.line, "; {}", message));
    }

    fn render(&self, _: &Cycle, out: &mut Out) {
        out.text(&plugin_line(self.verdict, &self.line));
    }

    fn finish(&mut self) {
        self.reader.mark_stuck_threads();
    }

    fn exit_code(&self) -> Option<u8> {
        Some(self.verdict as u8)
    }
}

impl Reporter for Plugin {
    fn render_alone(&self, cycle: &Cycle, out: &mut Out) {
        cycle.report.messages().iter().take(1).for_each(|text| put!(out, "UNKNOWN: {}\n", text));
    }

    fn failure_code(&self) -> u8 {
        Verdict::Unknown as u8
    }

    fn logs_messages(&self) -> bool {
        false
    }
}

pub fn unknown_line(text: &str) -> String {
    plugin_line(Verdict::Unknown, text)
}

fn plugin_line(verdict: Verdict, text: &str) -> String {
    // After a bar, Nagios would read performance data.
    let text: String = text.chars().map(|c| if c == '|' { '/' } else { c }).collect();
    [["OK", "WARNING", "CRITICAL", "UNKNOWN"][verdict as usize], ": ", &text, "\n"].concat()
}

impl Criteria {
    pub fn wanted(&self) -> Wanted {
        Wanted {
            state: true,
            rate: self.expectation.megabits.is_some(),
            pcie: self.checks_pcie(),
            counters: if self.warn_saturated { Set::errors() } else { Set::default() },
            ..Wanted::default()
        }
    }

    fn checks_pcie(&self) -> bool {
        self.pcie_lanes.is_some() || self.pcie_megatransfers.is_some()
    }

    fn judge(&self, sample: &Sample) -> (Verdict, Message) {
        let (tally, expected) =
            (self.expectation.tally(sample), self.expectation.ports.unwrap_or(1));
        let bound = if tally.exact().is_some() { "" } else { "at least " };
        let ending = plural(tally.least as usize);
        let mut line =
            message!("{}{} healthy port{}, expected {}", bound, tally.least, ending, expected);
        if tally.least < expected {
            sample.counted_ports().for_each(|(device, port)| self.explain(device, port, &mut line));
        }
        let length_without_warnings = line.len();
        sample.devices.iter().for_each(|device| self.warn_of_pcie(device, &mut line));
        sample.ports().for_each(|(device, port)| warn_of_saturation(device, port, &mut line));

        let verdict = if tally.most < expected {
            Verdict::Critical
        } else if tally.least < expected {
            Verdict::Unknown
        } else if line.len() > length_without_warnings {
            Verdict::Warning
        } else if self.may_hide_a_warning(sample) {
            put!(line, "; not all that was to be checked could be read");
            Verdict::Unknown
        } else {
            Verdict::Ok
        };
        (verdict, line)
    }

    fn explain(&self, device: &Device, port: &Port, line: &mut Message) {
        let health = self.expectation.judge(port);
        if health != Health::Healthy {
            name_port(device, port, line);
        }
        match health {
            Health::Healthy => {}
            Health::Unknown => put!(line, "could not be read"),
            Health::Inactive => {
                put!(line, "is {}", port.link.state_name());
                if let Some(physical) = port.link.physical_state_name() {
                    put!(line, " ({})", physical);
                }
                put!(line, ", expected ACTIVE");
            }
            Health::Slow => {
                let [found, expected] = [port.link.megabits(), self.expectation.megabits]
                    .map(|megabits| Fixed::thousandths(megabits.unwrap_or(0)));
                put!(line, "runs at {} Gb/s, expected {}", found, expected);
            }
        }
    }

    fn warn_of_pcie(&self, device: &Device, line: &mut Message) {
        for (found, expected, decimals, unit) in [
            (device.pcie.lanes, self.pcie_lanes, 0, "lanes"),
            (device.pcie.megatransfers, self.pcie_megatransfers, 3, "GT/s"),
        ] {
            if let Some((found, expected)) =
                found.zip(expected).filter(|(found, expected)| found < expected)
            {
                let [found, expected] = [found, expected].map(|value| Fixed::new(value, decimals));
                let name = Lossy(&device.name);
                put!(
                    line,
                    "; {} has a PCIe link of {} {}, expected {}",
                    name,
                    found,
                    unit,
                    expected
                );
            }
        }
    }

    /// A device that has no such file hides nothing; one whose file failed may.
    fn may_hide_a_warning(&self, sample: &Sample) -> bool {
        let lacks_pcie_value = |device: &Device| {
            (self.pcie_lanes.is_some() && device.pcie.lanes.is_none())
                || (self.pcie_megatransfers.is_some() && device.pcie.megatransfers.is_none())
        };
        ((self.warn_saturated || self.checks_pcie()) && !sample.has_all_ports())
            || sample
                .devices
                .iter()
                .any(|device| device.pcie.is_unreadable && lacks_pcie_value(device))
            || (self.warn_saturated
                && sample.ports().any(|(_, port)| port.counters.are_incomplete()))
    }
}

fn warn_of_saturation(device: &Device, port: &Port, line: &mut Message) {
    let Some(counters) = port.counters.readings() else { return };
    for counter in counters.saturated().intersection(Set::errors()).iter() {
        name_port(device, port, line);
        let value = counters.raw(counter).unwrap_or(0);
        put!(line, "has {} saturated at {}", counter.row().file, value);
    }
}

fn name_port(device: &Device, port: &Port, line: &mut Message) {
    put!(line, "; {} port {} ", Lossy(&device.name), Lossy(&port.label));
}
