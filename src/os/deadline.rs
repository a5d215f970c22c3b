//! Timeouts. Every wait ends at a deadline, or on a stop signal (SIGTERM, SIGINT or SIGHUP).

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::signals;
use crate::error::{Cause, Error, error};

#[derive(Clone, Copy, PartialEq)]
pub struct Deadline {
    at: Instant,
    ends_on_stop_signal: bool,
}

/// Why a wait ended without what it waited for.
#[derive(Clone, Copy, PartialEq)]
pub enum Halt {
    TimedOut,
    Stopped,
}

impl Deadline {
    pub fn after(span: Duration) -> Self {
        Self { at: Instant::now() + span, ends_on_stop_signal: true }
    }

    /// A deadline that ignores stop signals, for short clean-up work.
    pub fn grace(span: Duration) -> Self {
        Self { ends_on_stop_signal: false, ..Self::after(span) }
    }

    pub fn remaining(self) -> Duration {
        self.at.saturating_duration_since(Instant::now())
    }

    pub fn has_passed(self) -> bool {
        self.remaining().is_zero()
    }

    pub fn has_passed_at(self, moment: Instant) -> bool {
        moment >= self.at
    }

    /// This deadline, or `span` from now if that is sooner.
    pub fn within(self, span: Duration) -> Self {
        Self { at: self.at.min(Self::after(span).at), ..self }
    }

    pub fn earlier_by(self, span: Duration) -> Self {
        Self { at: self.at.checked_sub(span).unwrap_or(self.at), ..self }
    }

    /// The first of `parts` equal shares of the remaining time.
    pub fn share(self, parts: usize) -> Self {
        self.within(self.remaining() / parts.max(1) as u32)
    }

    /// Sleeps until the deadline. Returns an error only on a stop signal.
    pub fn sleep(self) -> Result<(), Halt> {
        match self.wait_any([None, None], PollFlags::IN) {
            Err(Halt::Stopped) => Err(Halt::Stopped),
            _ => Ok(()),
        }
    }

    /// Sleeps up to 10 ms before a retry of something that cannot be polled.
    /// Fails if the deadline has passed.
    pub fn pause(self) -> Result<(), Halt> {
        if self.has_passed() {
            Err(Halt::TimedOut)
        } else {
            self.within(Duration::from_millis(10)).sleep()
        }
    }

    pub fn readable(self, descriptor: BorrowedFd) -> Result<(), Halt> {
        self.wait_any([Some(descriptor), None], PollFlags::IN).map(drop)
    }

    pub fn writable(self, descriptor: BorrowedFd) -> Result<(), Halt> {
        self.wait_any([Some(descriptor), None], PollFlags::OUT).map(drop)
    }

    /// Waits until a descriptor is ready, and returns which ones are. After the deadline it always
    /// times out, so that endless input cannot keep the caller running.
    pub fn wait_any(
        self,
        descriptors: [Option<BorrowedFd>; 2],
        events: PollFlags,
    ) -> Result<[bool; 2], Halt> {
        let stop = signals::stop_request().filter(|_| self.ends_on_stop_signal);
        let wanted = [(stop, PollFlags::IN), (descriptors[0], events), (descriptors[1], events)];
        loop {
            let mut polled: heapless::Vec<PollFd, 3> = heapless::Vec::new();
            polled.extend(wanted.iter().filter_map(|&(descriptor, events)| {
                Some(PollFd::from_borrowed_fd(descriptor?, events))
            }));
            let span = self.remaining();
            let timeout =
                Timespec { tv_sec: span.as_secs() as _, tv_nsec: span.subsec_nanos() as _ };
            // After an error nothing is marked ready, and the loop tries again.
            let _ = poll(&mut polled, Some(&timeout));
            let mut answers = polled.iter().map(|entry| !entry.revents().is_empty());
            let [stopped, first, second] =
                wanted.map(|(descriptor, _)| descriptor.is_some() && answers.next() == Some(true));
            if stopped {
                return Err(Halt::Stopped);
            }
            if !span.is_zero() && (first || second) {
                return Ok([first, second]);
            }
            if self.has_passed() {
                return Err(Halt::TimedOut);
            }
        }
    }
}

impl From<Halt> for Error {
    #[cold]
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::TimedOut => {
                error!("timed out at the --timeout deadline").with_cause(Cause::TimedOut)
            }
            Halt::Stopped => error!("stopped by a signal").with_cause(Cause::Stopped),
        }
    }
}
