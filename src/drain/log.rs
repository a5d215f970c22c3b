//! The hook's log. It goes to standard error and also to syslog, because Slurm discards standard error.

use std::time::Duration;

use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::os::output;
use crate::os::tool::{Environment, Tool};
use crate::text::Message;

const TAG: &[u8] = b"hpc-textfile-drain";
const LONGEST_CALL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority {
    Error,
    Warning,
    Notice,
    Info,
}

/// The entries are kept until the run ends, so that a slow syslog cannot delay a drain.
#[derive(Default)]
pub struct Log(pub Vec<(Priority, Message)>);

impl Log {
    pub fn add(&mut self, priority: Priority, text: Message) {
        if !text.is_empty() {
            self.0.push((priority, text));
        }
    }

    pub fn send(&self, deadline: Deadline) {
        let logger = Tool { program: "logger", sudo: false, environment: Environment::default() };
        for (priority, text) in &self.0 {
            let priority = match priority {
                Priority::Error => "user.err",
                Priority::Warning => "user.warning",
                Priority::Notice => "user.notice",
                Priority::Info => "user.info",
            };
            let arguments = [b"-p", priority.as_bytes(), b"-t", TAG, b"--", text.as_bytes()];
            // Ignore a failure of `logger`. The messages still go to standard error below.
            let call = Input::tool(&logger, &arguments, deadline.within(LONGEST_CALL));
            let _ = call.and_then(|call| call.read_all(&limits::TEXT));
        }
        let _ = self.0.iter().all(|(_, text)| output::log_error(text));
    }
}
