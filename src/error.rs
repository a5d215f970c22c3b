//! A failure: its cause as a value for the code, and a message for the person who has to mend it.

use rustix::io::Errno;

use crate::text::{Message, message, put};

pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. Code decides by this, and never by the words of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Only the message tells, as with input that makes no sense.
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
    /// A reply came whole, but reports an error. The message quotes it.
    ErrorReply,
    /// A file that we store was read to its end, and makes no sense.
    Damaged,
    /// A file was stored by a later release.
    LaterVersion,
    /// Our own deadline passed.
    TimedOut,
    /// Standard output is gone for good.
    Disconnected,
    /// A signal asked the process to stop.
    Stopped,
}

/// It is boxed, so that the scanners' results fit in registers.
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

    /// Names the file, tool or URL in front of the message.
    pub fn at(mut self, place: &str) -> Self {
        self.0.message = message!("{}: {}", place, self.text());
        self
    }

    /// Says what to do, behind the message.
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
