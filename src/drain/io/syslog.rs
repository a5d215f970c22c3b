//! The hook's log. It goes to standard error and also to syslog, because Slurm discards standard error.

use std::time::Duration;

use crate::drain::rules::limit::Event;
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::os::output;
use crate::os::tool::{Environment, Tool};
use crate::text::{Message, message};

const TAG: &[u8] = b"hpc-textfile-drain";
const LONGEST_CALL: Duration = Duration::from_secs(2);
/// `logger` cuts an entry at 1,024 bytes, with its header. A longer text goes on in the next entry.
const LONGEST_PIECE: usize = 800;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority {
    Error,
    Warning,
    Notice,
    Info,
}

/// The entries are kept until the run ends, so that a slow syslog cannot delay a drain.
#[derive(Default)]
pub struct Log(Vec<Entry>);

struct Entry {
    priority: Priority,
    /// Each piece of the text starts with this.
    topic: Message,
    text: Message,
}

impl Log {
    pub fn add(&mut self, priority: Priority, text: &str) {
        self.add_about(priority, Message::default(), text);
    }

    pub fn add_about(&mut self, priority: Priority, topic: Message, text: &str) {
        self.0.push(Entry { priority, topic, text: message!("{}", text) });
    }

    pub fn add_events(&mut self, events: &[Event]) {
        for event in events {
            let priority = match event {
                Event::HeldBack(..) => Priority::Error,
                Event::Drained(_) | Event::WouldDrain(_) | Event::Reworded(_) => Priority::Warning,
                Event::Forgiven | Event::Left(..) | Event::Resumed(_) | Event::WouldResume => {
                    Priority::Notice
                }
            };
            self.add(priority, &event.text());
        }
    }

    pub fn send(&self, deadline: Deadline) {
        let logger = Tool { program: "logger", sudo: false, environment: Environment::default() };
        for Entry { priority, topic, text } in &self.0 {
            let priority = match priority {
                Priority::Error => "user.err",
                Priority::Warning => "user.warning",
                Priority::Notice => "user.notice",
                Priority::Info => "user.info",
            };
            for (index, piece) in pieces(text).enumerate() {
                let entry = message!("{}{}{}", topic, if index > 0 { "... " } else { "" }, piece);
                let arguments = [b"-p", priority.as_bytes(), b"-t", TAG, b"--", entry.as_bytes()];
                // Ignore a failure of `logger`. The messages still go to standard error below.
                let call = Input::tool(&logger, &arguments, deadline.within(LONGEST_CALL));
                let _ = call.and_then(|call| call.read_all(&limits::TEXT));
            }
        }
        let _ = self.0.iter().all(|it| output::log_error(&message!("{}{}", it.topic, it.text)));
    }
}

/// Splits a text after a clause if it can, and else after a word.
fn pieces(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = (0..=LONGEST_PIECE.min(rest.len())).rfind(|&end| rest.is_char_boundary(end))?;
        let after = |mark: &str| Some(rest[..end].rfind(mark)? + mark.len());
        let end = if end == rest.len() { end } else { after("; ").or(after(" ")).unwrap_or(end) };
        let piece;
        (piece, rest) = rest.split_at(end);
        Some(piece).filter(|piece| !piece.is_empty())
    })
}
