//! Asks perfquery about the node's own ports. It is never told to reset anything.

use std::time::Instant;

use super::scanner::{Event, Heading, scan};
use crate::error::{Cause, Error, Result, error};
use crate::ib::config::Config;
use crate::ib::counters::{Readings, Role, Set};
use crate::ib::model::{Device, LinkLayer, Port, Source};
use crate::ib::rates::Moment;
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::run::Report;
use crate::scan::window::{Buffer, Window};
use crate::text::{Lossy, Message, message, put};

const REMEDY: &str = "give it infiniband-diags and access to /dev/infiniband/umad* (or --sudo), \
    or mount the host's /sys and give that to --sysfs";

/// The counters of one run.
#[derive(Default)]
struct Answer {
    heading: Option<Heading>,
    counters: Readings,
    garbled: Option<(u64, Message)>,
    read_at: Moment,
}

struct Query<'a> {
    config: &'a Config,
    device: &'a [u8],
    deadline: Deadline,
}

pub fn ask_device(device: &mut Device, config: &Config, deadline: Deadline, report: &mut Report) {
    let is_due = |port: &Port| {
        config.falls_back_on_perfquery(port)
            && !port.hidden
            && port.link.layer == Some(LinkLayer::InfiniBand)
            && matches!(port.link.lid, Some(1..=0xbfff))
    };
    let mut ports_left = device.ports.iter().filter(|port| is_due(port)).count();
    for port in &mut device.ports {
        port.source = if is_due(port) { Source::Perfquery } else { Source::Sysfs };
        let is_undecided = port
            .link
            .layer
            .is_none_or(|layer| layer == LinkLayer::InfiniBand && port.link.lid.is_none());
        port.counters_unreadable |= is_undecided && config.falls_back_on_perfquery(port);
        if port.source == Source::Perfquery {
            // A slow port must not use up the time of its device's other ports.
            let query =
                Query { config, device: &device.name, deadline: deadline.share(ports_left) };
            ports_left -= 1;
            let errors_before = report.errors;
            let result = query.ask_port(port, report);
            port.counters_unreadable = result.is_err() || report.errors > errors_before;
            if let Err(error) = result {
                report.errors += 1;
                report.fail(&error.remedy(REMEDY));
            }
        }
    }
}

impl Query<'_> {
    /// Fails if the port gave no answer at all, or ran out of time.
    fn ask_port(&self, port: &mut Port, report: &mut Report) -> Result<()> {
        let needed = self.config.needs.counters;
        let errors = needed.intersection(Set::with_role(Role::Error));
        let extended = match self.run(port, true) {
            Err(error) if matches!(error.cause(), Cause::TimedOut | Cause::Stopped) => {
                return Err(error);
            }
            other => other.map(|answer| answer.merge_into(port, report, Set::ALL)),
        };
        let has_errors = !port.counters.present.intersection(errors).is_empty();
        if extended.is_ok() && (has_errors || errors.is_empty()) {
            return Ok(());
        }
        match (extended, self.run(port, false)) {
            (extended, Err(error))
                if extended.is_err()
                    || matches!(error.cause(), Cause::TimedOut | Cause::Stopped) =>
            {
                return Err(error);
            }
            (_, Err(error)) => {
                let missing =
                    errors.iter().filter(|counter| !counter.row().fields.is_empty()).count();
                put!(
                    report.skip_values(missing as u64),
                    "{}; error counters left out",
                    error.text()
                );
            }
            (extended, Ok(plain)) => {
                let mut allowed = Set::ALL;
                // Narrow traffic counters in place of the usual wide ones would look like a reset.
                if !plain.heading.is_some_and(Heading::has_only_narrow_traffic) {
                    allowed = allowed.without(Set::traffic());
                    let missing = plain
                        .counters
                        .present
                        .intersection(needed)
                        .intersection(Set::traffic())
                        .len();
                    if let (Err(error), 1..) = (extended, missing) {
                        put!(
                            report.skip_values(missing as u64),
                            "{}; traffic left out",
                            error.text()
                        );
                    }
                }
                plain.merge_into(port, report, allowed);
            }
        }
        Ok(())
    }

    /// The local port is named, never its LID: that is unique only within one subnet.
    fn run(&self, port: &Port, extended: bool) -> Result<Answer> {
        let arguments: [&[u8]; 5] = [b"-x", b"-C", self.device, b"-P", &port.label];
        let arguments = &arguments[usize::from(!extended)..];
        let (mut answer, start) = (Answer::default(), Instant::now());
        let mut cause = Message::default();
        let result =
            Input::tool(&self.config.perfquery, arguments, self.deadline).and_then(|mut input| {
                let (mut buffer, mut source) = (Buffer::default(), |b: &mut [u8]| input.read(b));
                scan(&mut Window::new(&mut buffer, &mut source), &mut |event| {
                    answer.note(event, &mut cause);
                    Ok(())
                })
            });
        answer.read_at = Moment::since(start);
        let error: Error = match result {
            Err(error) if cause.is_empty() => error,
            Err(error) => error.at(&cause),
            Ok(()) if !cause.is_empty() => cause.into(),
            Ok(()) if answer.counters.present.is_empty() => error!("its output has no counters"),
            Ok(()) => return Ok(answer),
        };
        let place = message!("{} port {}", Lossy(self.device), Lossy(&port.label));
        Err(error.at(&self.config.perfquery.describe(arguments)).at(&place))
    }
}

impl Answer {
    fn note(&mut self, event: Event, cause: &mut Message) {
        match event {
            Event::Block(heading) => self.heading = Some(heading),
            Event::Value(heading, counter, value) => {
                self.counters.store(counter, value, !heading.extended);
            }
            Event::Garbled(field) => {
                self.garbled.get_or_insert_with(|| (0, message!("{}", Lossy(field)))).0 += 1;
            }
            Event::Failure(text) => *cause = message!("{}", Lossy(text)),
        }
    }

    /// Counters that the port has already are the wider ones, and stay.
    fn merge_into(&self, port: &mut Port, report: &mut Report, allowed: Set) {
        if let Some((count, field)) = &self.garbled {
            let label = Lossy(&port.label);
            put!(
                report.skip_values(*count),
                "perfquery: {} of port {} is garbled; left out",
                field,
                label
            );
        }
        if port.counters.present.is_empty() {
            port.read_at = self.read_at;
        }
        for counter in self.counters.present.intersection(allowed).iter() {
            if let (None, Some(value)) = (port.counters.raw(counter), self.counters.raw(counter)) {
                port.counters.store(counter, value, self.counters.saturated.contains(counter));
            }
        }
    }
}
