//! Talks to Slurm through scontrol.

use std::time::Duration;

use super::action::{Change, Controller};
use super::node::ClusterView;
use crate::error::{Cause, Error, Result, error};
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::os::process;
use crate::os::tool::Tool;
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
            ClusterView::scan(&mut Window::new(&mut Buffer::default(), &mut fill), self.node)
        });
        view.map_err(|error| self.failure(error, arguments))
    }

    fn update(&mut self, change: Change) -> Result<()> {
        let (state, reason): (&[u8], _) = match change {
            Change::Drain(reason) | Change::Undo(Some(reason)) => (b"State=DRAIN", Some(reason)),
            Change::Resume => (b"State=RESUME", None),
            // A RESUME would also cancel a reboot.
            Change::Undo(None) => (b"State=UNDRAIN", None),
        };
        let deadline = match change {
            Change::Undo(_) => Deadline::grace(self.end.within(LONGEST_CALL).remaining()),
            _ => self.deadline(),
        };
        let node = [b"NodeName=", self.node].concat();
        let reason = [b"Reason=", reason.unwrap_or_default()].concat();
        let arguments: &[&[u8]] = &[b"update", &node, state, &reason];
        let arguments = if state == b"State=DRAIN" { arguments } else { &arguments[..3] };
        let output = Input::tool(self.tool, arguments, deadline);
        let result = output.and_then(|output| output.read_all(&limits::TEXT));
        result.map(drop).map_err(|error| self.failure(error, &arguments[..3]))
    }

    fn pause(&mut self) {
        let latest = self.end.earlier_by(3 * TIME_FOR_A_STEP);
        let _ = latest.within(process::random_span(LONGEST_PAUSE)).sleep();
    }

    fn has_time(&self) -> bool {
        !self.end.earlier_by(2 * TIME_FOR_A_STEP).has_passed()
    }
}
