//! The error type: a cause that code can match on, and a message for the person who must fix the problem.

use rustix::io::Errno;

use crate::text::{Message, message, put};

pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. Code matches on the cause, and never on the text of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Any other failure, such as input that cannot be parsed. The message has the details.
    Other,
    /// A system call failed.
    System(Errno),
    /// A tool is not installed, or cannot be run.
    ToolMissing,
    /// A tool ran and failed. The message quotes its standard error.
    ToolFailed,
    SudoMissing,
    /// sudo did not let the tool run.
    SudoRefused,
    /// No connection to a server could be made.
    Unreachable,
    /// A server replied with this status.
    Http(u16),
    /// A reply was complete, but reports an error. The message quotes that error.
    ErrorReply,
    /// A file that this program stored was read to its end, but its contents are invalid.
    Damaged,
    /// A file was stored by a later release.
    LaterVersion,
    /// Our own deadline passed.
    TimedOut,
    /// Standard output is closed, or is a broken pipe.
    Disconnected,
    /// A signal asked the process to stop.
    Stopped,
}

/// The details are boxed, so that a scanner's `Result` fits in registers.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    cause: Cause,
    message: Message,
}

macro_rules! error {
    ($text:literal) => { $crate::error::Error::new($text) };
    ($($format:tt)*) => { $crate::error::Error::from($crate::text::message!($($format)*)) };
}
pub(crate) use error;

impl Error {
    #[cold]
    pub fn new(text: &str) -> Self {
        message!("{}", text).into()
    }

    pub fn with_cause(mut self, cause: Cause) -> Self {
        self.0.cause = cause;
        self
    }

    /// Puts the name of a file, tool or URL in front of the message.
    pub fn at(mut self, place: &str) -> Self {
        self.0.message = message!("{}: {}", place, self.text());
        self
    }

    /// Appends advice on how to fix the problem to the message.
    pub fn remedy(mut self, remedy: &str) -> Self {
        put!(self.0.message, "; {}", remedy);
        self
    }

    pub fn cause(&self) -> Cause {
        self.0.cause
    }

    pub fn text(&self) -> &str {
        &self.0.message
    }
}

impl From<Message> for Error {
    fn from(message: Message) -> Self {
        Self(Box::new(Details { cause: Cause::Other, message }))
    }
}
