//! Where a collector's input comes from: a Slurm tool, its saved output, or slurmrestd.

use super::rest::Rest;
use super::{Program, hints};
use crate::error::Result;
use crate::os::deadline::Deadline;
use crate::os::input::{Input, file_name};
use crate::os::tool::Tool;
use crate::scan::window::{Buffer, Scan, Window};
use crate::text::{Message, message};

pub enum Source {
    Tool(Tool, &'static Program),
    /// The path of a file, or `-` for standard input.
    Saved(&'static str),
    Rest(Box<Rest>),
}

impl Source {
    /// The name of the input, for messages.
    pub fn name(&self) -> Message {
        match self {
            Self::Tool(tool, program) => tool.describe(program.arguments),
            Self::Saved(path) => message!("{}", file_name(path)),
            Self::Rest(rest) => message!("{}", rest.url()),
        }
    }

    pub fn read(&mut self, deadline: Deadline, buffer: &mut Buffer, scan: &mut Scan) -> Result<()> {
        let result = match self {
            Self::Tool(tool, program) => read_tool(tool, program, deadline, buffer, scan),
            Self::Saved(path) => Input::file(path, deadline).and_then(|mut input| {
                scan(&mut Window::saved(buffer, &mut |buffer| input.read(buffer))?)
            }),
            // The errors of `Rest` already name the URL or the token file.
            Self::Rest(rest) => return rest.read(deadline, buffer, scan),
        };
        result.map_err(|error| error.at(&self.name()))
    }
}

/// Adds advice only to the tool's own failures, because a parse error says nothing about the daemon.
fn read_tool(
    tool: &Tool,
    program: &Program,
    deadline: Deadline,
    buffer: &mut Buffer,
    scan: &mut Scan,
) -> Result<()> {
    let with_hint = |error| hints::for_tool(error, program);
    let mut input = Input::tool(tool, program.arguments, deadline).map_err(with_hint)?;
    scan(&mut Window::text(buffer, &mut |buffer| input.read(buffer).map_err(with_hint))?)
}
