//! Talks to Slurm through scontrol.

use std::time::Duration;

use super::show_node;
use crate::drain::rules::limit::{Change, Controller};
use crate::drain::rules::node::ClusterView;
use crate::error::{Cause, Error, Result, error};
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::os::process;
use crate::os::tool::Tool;
use crate::scan::cursor::Cursor;
use crate::scan::window::{Buffer, Window};

/// The timeout of one call. It is just above Slurm's `MessageTimeout`,
/// so that scontrol can say what failed.
const LONGEST_CALL: Duration = Duration::from_secs(12);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The time for a drain with its count, or for an undo.
/// Other calls end early enough to leave it for an undo.
const TIME_FOR_A_STEP: Duration = Duration::from_millis(4500);

pub struct Scontrol<'a> {
    pub tool: &'a Tool,
    pub node: &'a [u8],
    pub end: Deadline,
}

impl Scontrol<'_> {
    fn deadline(&self) -> Deadline {
        self.end.earlier_by(TIME_FOR_A_STEP).within(LONGEST_CALL)
    }

    fn failure(&self, error: Error, arguments: &[&[u8]]) -> Error {
        let error =
            if error.cause() == Cause::TimedOut { error!("no answer in time") } else { error };
        error.at(&self.tool.describe(arguments))
    }
}

impl Controller for Scontrol<'_> {
    fn show(&mut self, with_others: bool) -> Result<ClusterView> {
        let arguments: &[&[u8]] =
            if with_others { &[b"show", b"nodes"] } else { &[b"show", b"node", self.node] };
        let view = Input::tool(self.tool, arguments, self.deadline()).and_then(|mut input| {
            let mut fill = |buffer: &mut [u8]| input.read(buffer);
            show_node::scan(&mut Window::new(&mut Buffer::default(), &mut fill), self.node)
        });
        view.map_err(|error| self.failure(error, arguments))
    }

    fn update(&mut self, change: Change) -> Result<()> {
        let (state, reason): (Option<&[u8]>, _) = match change {
            Change::Drain(reason) | Change::Undo(Some(reason)) => {
                (Some(b"State=DRAIN"), Some(reason))
            }
            Change::Resume => (Some(b"State=RESUME"), None),
            // A RESUME would also cancel a reboot.
            Change::Undo(None) => (Some(b"State=UNDRAIN"), None),
            Change::Relabel(reason) => (None, Some(reason)),
        };
        let deadline = match change {
            Change::Undo(_) => Deadline::grace(self.end.within(LONGEST_CALL).remaining()),
            _ => self.deadline(),
        };
        let node = [b"NodeName=", self.node].concat();
        let reason = reason.map(|reason| [b"Reason=", reason].concat());
        let mut arguments: Vec<&[u8]> = vec![b"update", &node];
        arguments.extend(state.into_iter().chain(reason.as_deref()));
        let output = Input::tool(self.tool, &arguments, deadline);
        let result = output.and_then(|output| output.read_all(&limits::TEXT));
        result.map(drop).map_err(|error| self.failure(error, &arguments[..3]))
    }

    fn forgives_crashes(&mut self) -> Result<bool> {
        let arguments: &[&[u8]] = &[b"show", b"config"];
        let output = Input::tool(self.tool, arguments, self.deadline());
        let text = output.and_then(|output| output.read_all(&limits::SETTINGS));
        let value = text.and_then(|text| {
            return_to_service(&text).ok_or_else(|| error!("ReturnToService is not in the output"))
        });
        Ok(value.map_err(|error| self.failure(error, arguments))? == 2)
    }

    fn pause(&mut self) {
        let latest = self.end.earlier_by(3 * TIME_FOR_A_STEP);
        let _ = latest.within(process::random_span(LONGEST_PAUSE)).sleep();
    }

    fn has_time(&self) -> bool {
        !self.end.earlier_by(2 * TIME_FOR_A_STEP).has_passed()
    }
}

fn return_to_service(configuration: &[u8]) -> Option<u64> {
    let mut cursor = Cursor::new(configuration);
    cursor.until("\nReturnToService ")?;
    cursor.skip_spaces().expect("=")?.skip_spaces().decimal()
}
