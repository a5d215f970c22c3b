//! Writes `hpc_drain.prom`.

use std::time::Duration;

use crate::drain::rules::memory::{Actions, Memory, State};
use crate::error::{Cause, Result};
use crate::exposition::{Page, Type};
use crate::os::blocking;
use crate::os::deadline::Deadline;
use crate::os::output::Output;
use crate::run::status::StatusSeries;
use crate::run::{Cycle, Report, Reporter};
use crate::scan::words::Named;
use crate::text::{Fixed, Out};

const STATUS: StatusSeries = StatusSeries { collector: "drain", slurm_exporter: false };

/// `memory` is `None` if the run failed before loading its state. Only the status series are written then.
pub fn publish(
    path: &'static str,
    memory: Option<Memory>,
    report: Report,
    duration: Duration,
    deadline: Deadline,
) -> Result<()> {
    let publish = move || {
        Output::Textfile(path).publish(&|| deadline, &|out| {
            memory.iter().for_each(|memory| render(memory, out));
            STATUS.render(&Cycle::ending_now(&report, &[], duration), out);
        })
    };
    blocking::run(deadline, Box::new(publish)).map_err(|error| match error.cause() {
        Cause::TimedOut => error.at(path),
        _ => error,
    })
}

fn render(memory: &Memory, out: &mut Out) {
    let mut page = Page::new(out, "hpc_textfile_drain_", &[]);
    let mut family =
        page.family(Type::Gauge, "state", "1 for the state in which the last run left the node.");
    for &(state, name) in State::NAMES {
        family.sample(&[("state", name.as_bytes())], Fixed::whole(state == memory.state));
    }
    let mut family =
        page.family(Type::Counter, "actions_total", "Drains, resumes and failures since the boot.");
    let Actions { drains, resumes, failures } = memory.actions;
    for (action, count) in [("drain", drains), ("resume", resumes), ("failed", failures)] {
        family.sample(&[("action", action.as_bytes())], Fixed::whole(count));
    }
}
