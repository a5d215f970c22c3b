//! Runs perfquery for one of the node's own ports. No option that resets counters is ever passed.

use std::time::Duration;

use super::scanner::{Event, scan};
use crate::error::{Cause, Error, Result, error};
use crate::ib::counters::{Counter, Readings, Width};
use crate::ib::sample::{Counters, Source};
use crate::ib::source::context::ReadContext;
use crate::ib::source::pma::{Answer, Widths};
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::scan::window::{Buffer, Window};
use crate::text::{Lossy, Message, message, put};

/// perfquery must end this long before the deadline, so that its timeout is not mistaken for a hung device.
const MARGIN: Duration = Duration::from_millis(250);

struct Query<'c, 'a> {
    context: &'c mut ReadContext<'a>,
    device: Vec<u8>,
    port: Vec<u8>,
    deadline: Deadline,
}

/// Returns the counters of the device's port at `index`, or `None` if the tool is optional and missing.
pub fn ask(
    widths: &mut Widths,
    is_optional: bool,
    index: usize,
    ports_left: usize,
    context: &mut ReadContext,
) -> Option<Counters> {
    let mut progress = context.lock();
    progress.device.ports[index].counters = Counters::Unreadable(Some(Source::Perfquery));
    let (device, port) =
        (progress.device.name.clone(), progress.device.ports[index].label.to_vec());
    drop(progress);
    // A slow port must not use up the time of its device's other ports.
    let margin = MARGIN.min(context.deadline.remaining() / 2);
    let deadline = context.deadline.earlier_by(margin).share(ports_left);
    let mut query = Query { context, device, port, deadline };
    match query.both_attributes(widths) {
        Ok(readings) => Some(Counters::Read(Source::Perfquery, readings)),
        Err(error) if is_optional && error.cause() == Cause::ToolMissing => None,
        Err(error) => {
            query.fail(error);
            Some(Counters::Unreadable(Some(Source::Perfquery)))
        }
    }
}

impl Query<'_, '_> {
    /// Queries PortCountersExtended, then PortCounters if needed. Fails if the port gave no answer at all.
    fn both_attributes(&mut self, widths: &mut Widths) -> Result<Readings> {
        let wanted = self.context.config.wanted.counters;
        let (extended, mut failure) = match self.run(Width::Wide) {
            Ok(answer) => (Some(answer), None),
            Err(error) if is_out_of_time(&error) => return Err(error),
            Err(error) => (None, Some(error)),
        };
        let mut plain = None;
        if Widths::needs_plain(extended.as_ref(), wanted) {
            match self.run(Width::Narrow) {
                Ok(answer) => plain = Some(answer),
                Err(error) if extended.is_none() => return Err(error),
                Err(error) => failure = Some(error),
            }
        }
        let mut readings = widths.merge(extended.as_ref(), plain.as_ref(), wanted);
        readings.keep_only(wanted);
        let lost = readings.missing.len() as u64;
        match (failure, readings.missing.iter().next().map(Counter::row)) {
            (Some(error), _) if is_out_of_time(&error) => self.fail(error),
            (_, None) => {}
            (Some(error), _) => {
                put!(
                    self.context.lock().report.skip_values(lost),
                    "{}; some counters left out",
                    error.text()
                );
            }
            (None, Some(row)) => {
                let (report, place) = (&mut self.context.lock().report, self.place());
                put!(
                    report.skip_values(lost),
                    "{}: perfquery's {} is garbled or missing; left out",
                    place,
                    row.file
                );
            }
        }
        Ok(readings)
    }

    /// Selects the port by device and number, never by LID, because a LID is unique only within one subnet.
    fn run(&mut self, width: Width) -> Result<Answer> {
        let arguments: [&[u8]; 5] = [b"-x", b"-C", &self.device, b"-P", &self.port];
        let arguments = &arguments[usize::from(width == Width::Narrow)..];
        let tool = &self.context.config.perfquery;
        let mut fields: Vec<(Counter, Option<u64>, Width)> = Vec::new();
        let (mut answer, mut cause) = (Answer::default(), Message::default());
        let result = Input::tool(tool, arguments, self.deadline).and_then(|mut input| {
            let (mut buffer, mut fill) = (Buffer::default(), |b: &mut [u8]| input.read(b));
            scan(&mut Window::text(&mut buffer, &mut fill)?, &mut |event| {
                match event {
                    Event::Block(heading) => answer.capabilities = heading.capabilities,
                    Event::Field(heading, counter, value) => {
                        // Keep one value per counter, so that endless output cannot use up memory.
                        fields.retain(|&(known, ..)| known != counter);
                        fields.push((counter, value, heading.width));
                    }
                    Event::Garbled => {}
                    Event::Failure(text) => cause = message!("{}", Lossy(text)),
                }
                Ok(())
            })
        });
        let time = self.context.call_returned().0;
        for (counter, value, width) in fields {
            match value {
                Some(value) => answer.counters.store(counter, value, width, time),
                None => answer.counters.missing.set(counter, true),
            }
        }
        let error: Error = match result {
            Err(error) if cause.is_empty() => error,
            Err(error) => error.at(&cause),
            Ok(()) if !cause.is_empty() => cause.into(),
            Ok(()) if answer.counters.present.is_empty() => error!("its output has no counters"),
            Ok(()) => return Ok(answer),
        };
        Err(error.at(&tool.describe(arguments)).at(&self.place()))
    }

    fn fail(&self, error: Error) {
        let remedy = match error.cause() {
            Cause::ToolMissing => {
                "install infiniband-diags and load ib_umad, or mount the host's /sys and give that to --sysfs"
            }
            Cause::SudoMissing => "install sudo, or leave out --sudo",
            Cause::SudoRefused => "allow exactly this command in sudoers, with NOPASSWD",
            Cause::TimedOut => {
                "check that the port answers and that the tool's file system does, or raise --timeout"
            }
            _ => {
                "check that it may open /dev/infiniband/umad* (or use --sudo), or mount the host's /sys and give that to --sysfs"
            }
        };
        let report = &mut self.context.lock().report;
        report.errors += 1;
        report.fail(&error.remedy(remedy));
    }

    fn place(&self) -> Message {
        message!("{} port {}", Lossy(&self.device), Lossy(&self.port))
    }
}

fn is_out_of_time(error: &Error) -> bool {
    matches!(error.cause(), Cause::TimedOut | Cause::Stopped)
}
