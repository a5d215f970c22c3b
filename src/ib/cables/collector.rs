//! One cycle of `cables`: takes its turn, reads and judges each port, and keeps the recent errors.

use std::io::Read;
use std::os::fd::AsFd;
use std::sync::Mutex;

use super::formats::Format;
use super::functions::{Function, Selection};
use super::numbers::Ratio;
use super::reading::Stages;
use super::scanner::{self, Reply};
use super::state::State;
use super::survey::Survey;
use super::tool::{LinkTool, Turn, explain};
use crate::error::{Cause, Result};
use crate::ib::history::Store;
use crate::ib::reader_memory::ReaderMemory;
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::input::{Input, file_name};
use crate::os::thread::lock;
use crate::run::{Collector, Cycle, Report};
use crate::scan::cursor::split;
use crate::scan::window::{Buffer, Window};
use crate::text::{Message, Out, message, put};
use crate::uptime::Uptime;

pub enum Source {
    Adapters(Selection, LinkTool),
    /// The path of one saved reply, or `-` for standard input.
    Saved(&'static str),
}

pub struct Cables {
    source: Source,
    state_directory: Option<&'static str>,
    history: Store,
    format: Format,
    buffer: Buffer,
    survey: Survey,
}

impl Cables {
    pub fn new(
        source: Source,
        state_directory: Option<&'static str>,
        limits: Stages<Option<Ratio>>,
        format: Format,
    ) -> Self {
        let survey = Survey { limits, ..Survey::default() };
        let history = Store::new(state_directory);
        Self { source, state_directory, history, format, buffer: Buffer::default(), survey }
    }

    fn read(&mut self, deadline: Deadline, report: &mut Report) -> Result<()> {
        let Self { source, state_directory, history, buffer, survey, .. } = self;
        let (selection, tool) = match source {
            Source::Adapters(selection, tool) => (&*selection, tool),
            Source::Saved(path) => {
                let reply = read_saved(path, deadline, buffer)
                    .map_err(|error| error.at(file_name(path)))?;
                survey.add(Function::saved(), reply, Uptime::now(), report);
                return Ok(());
            }
        };
        history.refresh();
        let memory = Mutex::new(history.history.of_reader.clone());
        let functions = selection.functions(&memory, report)?;
        if functions.is_empty() {
            return Ok(());
        }
        let mut state = state_directory.map(State::open).transpose().unwrap_or_else(|error| {
            put!(report.skip_values(1), "earlier readings are not used: {}", error.text());
            None
        });
        let lock = selection.open_lock()?;
        let turn = Turn::take(lock.as_fd(), deadline)?;
        if let Some(stored) = state.as_mut().and_then(|state| state.load(deadline, report)) {
            survey.recent = stored;
        }
        let ask = &mut |address: &[u8]| read_live(tool, selection, address, turn, deadline, buffer);
        survey.add_each(functions, ask, report);
        if let Some(state) = state {
            state.save(&survey.recent, report);
            self.update_history(&memory, report);
        }
        Ok(())
    }

    /// Leaves the serial numbers for `check` and `drain`, and Fabric Manager's marks for the next run.
    fn update_history(&mut self, memory: &Mutex<ReaderMemory>, report: &mut Report) {
        self.history.change(&mut |history| {
            history.of_reader.merge(&lock(memory)) | self.survey.note_serials(&mut history.serials)
        });
        if !self.history.is_saved() {
            self.history.explain(report.skip_values(1));
        }
    }
}

impl Collector for Cables {
    fn input_name(&self) -> Message {
        match &self.source {
            Source::Adapters(selection, _) => message!("{}", selection.sysfs),
            Source::Saved(path) => message!("{}", file_name(path)),
        }
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        self.survey.ports.clear();
        if let Err(error) = self.read(deadline, report) {
            report.fail(&error);
        }
    }

    fn render(&self, cycle: &Cycle, out: &mut Out) {
        self.format.render(&self.survey.ports, cycle.labels, out);
    }
}

fn read_saved(path: &str, deadline: Deadline, buffer: &mut Buffer) -> Result<Reply> {
    scan(&Input::file(path, deadline)?.read_all(&limits::LINK_REPLY)?, buffer)
}

/// The reply is scanned only once the tool has ended, so that a fault in it never leaves a tool behind.
fn read_live(
    tool: &mut LinkTool,
    selection: &Selection,
    address: &[u8],
    turn: Turn,
    deadline: Deadline,
    buffer: &mut Buffer,
) -> Result<Reply> {
    let mut text = Vec::new();
    let Err(failure) = tool.ask(address, turn, deadline, &mut text) else {
        return scan(&text, buffer).map_err(|error| error.with_cause(Cause::ErrorReply));
    };
    if failure.cause() != Cause::ToolFailed {
        return Err(failure);
    }
    // The tool exits with 1 if one section fails, and still gives the others.
    match scan(&text, buffer) {
        Ok(mut reply) => {
            if reply.gaps.is_empty() {
                reply.gaps.push(message!("{}", failure.text()));
            }
            Ok(reply)
        }
        Err(error) if error.cause() == Cause::ErrorReply => Err(explain(error, selection, address)),
        Err(_) => Err(explain(failure, selection, address)),
    }
}

fn scan(mut text: &[u8], buffer: &mut Buffer) -> Result<Reply> {
    // A prompt or a warning may stand above the JSON.
    if let Some((above, _)) = split(text, "{").filter(|(above, _)| above.ends_with(b"\n")) {
        text = &text[above.len()..];
    }
    scanner::scan(&mut Window::text(buffer, &mut |room| Ok(text.read(room)?))?)
}
