//! The output of a Slurm command, live or saved.

use super::remedy;
use crate::error::Result;
use crate::os::deadline::Deadline;
use crate::os::input::{Input, file_name};
use crate::os::tool::Tool;
use crate::scan::window::{Buffer, Window};
use crate::text::{Message, message};

pub enum Feed {
    Tool(Tool),
    /// A path.
    Saved(String),
}

/// Scans a whole input. Its second argument names that input, for messages.
pub type Scan<'a> = dyn FnMut(&mut Window, &str) -> Result<()> + 'a;

impl Feed {
    pub fn name(&self, arguments: &[&[u8]]) -> Message {
        match self {
            Self::Tool(tool) => tool.describe(arguments),
            Self::Saved(path) => message!("{}", file_name(path)),
        }
    }

    pub fn read(
        &self,
        arguments: &[&[u8]],
        deadline: Deadline,
        buffer: &mut Buffer,
        scan: &mut Scan,
    ) -> Result<()> {
        let place = self.name(arguments);
        let input = match self {
            Self::Tool(tool) => Input::tool(tool, arguments, deadline),
            Self::Saved(path) => Input::file(path, deadline),
        };
        let result = input.and_then(|mut input| {
            let fill = &mut |buffer: &mut [u8]| input.read(buffer);
            match self {
                Self::Tool(_) => scan(&mut Window::new(buffer, fill), &place),
                Self::Saved(_) => scan(&mut Window::saved(buffer, fill), &place),
            }
        });
        result.map_err(|error| match self {
            Self::Tool(_) => remedy::add(error, remedy::FOR_TOOLS).at(&place),
            Self::Saved(_) => error.at(&place),
        })
    }
}
