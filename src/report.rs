//! What went wrong in one cycle. Cleared and reused, so a standing fault allocates nothing.

use crate::error::{Error, Kind};
use crate::text::{Message, put};

/// A driver that fails every read must not flood the journal.
const MAX_WARNINGS: usize = 8;
/// Failures have room beyond the warnings, so they are never crowded out by them.
const MAX_MESSAGES: usize = 64;

#[derive(Default)]
pub struct Report {
    /// Values or rows that exist but could not be read.
    pub errors: u64,
    pub failure: Option<Kind>,
    /// The first `used` are this cycle's; the rest keep their memory.
    messages: Vec<Message>,
    used: usize,
}

impl Report {
    pub fn clear(&mut self) {
        (self.errors, self.failure, self.used) = (0, None, 0);
    }

    pub fn fail(&mut self, error: &Error) {
        self.failure = self.failure.max(Some(error.kind()));
        put!(self.next_message(MAX_MESSAGES), "{}", error.text());
    }

    /// Counts values that are left out, and returns the message in which to say why.
    pub fn skip_values(&mut self, values: u64) -> &mut Message {
        self.errors += values;
        self.warn()
    }

    /// A message that counts as nothing.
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
