//! The errors and warnings of one cycle. A report is reused, so a persistent fault allocates nothing.

use crate::error::{Cause, Error};
use crate::text::{Message, put};

/// A driver that fails every read must not flood the journal.
const MAX_WARNINGS: usize = 8;
/// The limit for failures is higher than that for warnings, so that warnings cannot crowd them out.
const MAX_MESSAGES: usize = 64;

/// How a cycle failed. If it failed in several ways, the variant that is listed last wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    Failed,
    TimedOut,
    /// Standard output is closed, so there is no point in running more cycles.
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
    /// The first `used` messages belong to this cycle. The others are kept to reuse their buffers.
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
        self.errors = 0;
        self.failure = None;
        self.used = 0;
    }

    pub fn forget_messages(&mut self) {
        self.used = 0;
    }

    pub fn fail(&mut self, error: &Error) {
        self.failure = self.failure.max(Some(error.cause().into()));
        put!(self.next_message(MAX_MESSAGES), "{}", error.text());
    }

    /// Counts values that are omitted from the output.
    /// The caller writes the reason into the returned message.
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

    /// Returns an empty message to fill in. If there are already `room` messages, the new one is discarded.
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
