//! What went wrong in one cycle. A report is reused, so a standing fault allocates nothing.

use crate::error::{Cause, Error};
use crate::text::{Message, put};

/// A driver that fails every read must not flood the journal.
const MAX_WARNINGS: usize = 8;
/// Failures have room beyond the warnings, so they are never crowded out by them.
const MAX_MESSAGES: usize = 64;

/// How a cycle failed. Where it failed in several ways, the last of these counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    Failed,
    TimedOut,
    /// Standard output is gone, so there is no point in staying resident.
    Disconnected,
    Stopped,
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::TimedOut => Self::TimedOut,
            Cause::Disconnected => Self::Disconnected,
            Cause::Stopped => Self::Stopped,
            _ => Self::Failed,
        }
    }
}

#[derive(Default)]
pub struct Report {
    /// Values or rows that exist but could not be read.
    pub errors: u64,
    pub failure: Option<Failure>,
    /// The first `used` messages are this cycle's. The others are kept for their memory.
    messages: Vec<Message>,
    used: usize,
}

impl Report {
    pub fn failed(error: &Error) -> Self {
        let mut report = Self::default();
        report.fail(error);
        report
    }

    pub fn clear(&mut self) {
        (self.errors, self.failure, self.used) = (0, None, 0);
    }

    pub fn forget_messages(&mut self) {
        self.used = 0;
    }

    pub fn fail(&mut self, error: &Error) {
        self.failure = self.failure.max(Some(error.cause().into()));
        put!(self.next_message(MAX_MESSAGES), "{}", error.text());
    }

    /// Counts values that are left out, and returns the message in which to say why.
    pub fn skip_values(&mut self, values: u64) -> &mut Message {
        self.errors += values;
        self.warn()
    }

    /// Returns a message that is logged, but is neither an error nor a failure.
    pub fn warn(&mut self) -> &mut Message {
        self.next_message(MAX_WARNINGS)
    }

    pub fn absorb(&mut self, part: &Self) {
        self.errors += part.errors;
        self.failure = self.failure.max(part.failure);
        let room = if part.failure.is_some() { MAX_MESSAGES } else { MAX_WARNINGS };
        for message in part.messages() {
            put!(self.next_message(room), "{}", message);
        }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages[..self.used]
    }

    /// Without room, the message is written to a spare place and not kept.
    fn next_message(&mut self, room: usize) -> &mut Message {
        let index = self.used;
        if index == self.messages.len() {
            self.messages.push(Message::default());
        }
        self.used += usize::from(index < room);
        let message = &mut self.messages[index];
        message.clear();
        message
    }
}
