//! Makes the hook's text: the reason for Slurm, and the lines for the log.

use super::decision::Why;
use super::faults::{Fault, Health, Rank, Reading};
use super::jobs::MOST_NAMED;
use super::limit::Event;
use super::memory::{Memory, State};
use super::needs::Needs;
use super::node::{Holder, Node};
use super::seal::{self, Contents, MARKER};
use crate::ib::check::line;
use crate::ib::verdict::{Assessment, Finding, Status};
use crate::text::{Lossy, Message, message, put};

/// The faults are cut after this many characters, so that no reason floods `sinfo` or the database.
const LONGEST_FAULTS: usize = 400;

/// A part of a reason. The rules pass it on, and cannot look into it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Words(Message);

pub struct Reason {
    /// Without the seal.
    pub text: Message,
    pub needs: Needs,
}

impl Words {
    /// `sinfo -R` shows only 20 characters, so the fault comes before the far end.
    pub fn of(reading: &Reading, finding: &Finding) -> Self {
        let mut text = line::sentence(reading.sample, reading.verdict, finding, None);
        if let Some(far_end) = reading.verdict.end_of(finding) {
            put!(text, ", cabled to {}", far_end);
        }
        Self(text)
    }

    pub fn of_all(reading: &Reading, findings: &[&Finding]) -> Self {
        let mut text = Message::default();
        for (index, finding) in findings.iter().enumerate() {
            put!(text, "{}{}", if index > 0 { "; " } else { "" }, Self::of(reading, finding).0);
        }
        Self(text)
    }

    pub fn of_counts(verdict: &Assessment) -> Self {
        let mut text = Message::default();
        line::counts(&verdict.count, &mut text);
        Self(text)
    }

    pub fn of_crash() -> Self {
        Self(message!("unexpectedly rebooted"))
    }

    pub fn of_lack() -> Self {
        Self(message!("fewer or slower ports than before"))
    }

    pub fn of_unrest() -> Self {
        Self(message!("links were unsteady before the reboot"))
    }

    pub fn stored(text: &[u8]) -> Self {
        Self(message!("{}", Lossy(text)))
    }

    pub fn to_store(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl Reason {
    pub fn of(faults: &[Fault], health: &Health, memory: &Memory, node: &Node) -> Self {
        let named = &faults[..faults.partition_point(|fault| fault.rank < Rank::Earlier)];
        let own = Contents::of(&node.reason).filter(|_| node.holder() == Holder::Us);
        let needs = health.needs(faults, memory);
        let mut text = match (named, &memory.earlier, own) {
            ([], Some(earlier), _) => earlier.0.clone(),
            ([], None, Some(own)) => message!("{}", Lossy(own.words)),
            ([], None, None) => compose(faults, health, memory),
            _ => compose(named, health, memory),
        };
        seal::write_needs(&needs, &mut text);
        Self { text, needs }
    }
}

fn compose(faults: &[Fault], health: &Health, memory: &Memory) -> Message {
    let mut words = Message::default();
    for fault in faults {
        put!(words, "{}; ", fault.words.0);
    }
    put!(words, "{}", health.counts.0);
    if let Some(earlier) = &memory.earlier {
        put!(words, "; earlier: {}", earlier.0);
    }
    let mut text = seal::harmless(&words, LONGEST_FAULTS);
    if memory.has_errors() {
        put!(text, "{}", MARKER);
        name_jobs(&memory.blamed, &mut text);
    }
    text
}

/// Appends the last jobs, as in ` during job 7, job 12`.
pub fn name_jobs(jobs: &[u64], text: &mut Message) {
    let unnamed = jobs.len().saturating_sub(MOST_NAMED);
    for (index, job) in jobs[unnamed..].iter().enumerate() {
        put!(text, "{} job {}", if index == 0 { " during" } else { "," }, *job);
    }
    if unnamed > 0 {
        put!(text, " and others");
    }
}

/// The line on standard output. `line` is that of `check`, which may not show why the node is held.
pub fn summary(
    state: State,
    reason: &[u8],
    events: &[Event],
    status: Status,
    line: &str,
) -> Message {
    let mut text = message!("{}: ", state.name());
    if state == State::Drained && status != Status::Critical {
        put!(text, "{}; ", Lossy(seal::unsealed(reason).unwrap_or(b"Slurm did not answer")));
        for event in events.iter().filter(|event| matches!(event, Event::Left(..))) {
            put!(text, "{}; ", event.text());
        }
        put!(text, "the check says ");
    }
    put!(text, "{}", line);
    text
}

impl Event {
    pub fn text(&self) -> Message {
        match self {
            Self::Forgiven => message!("someone has resumed the node, so its errors are forgiven"),
            Self::Left(State::Drained, why) => message!("not resumed{}", why.text()),
            Self::Left(State::NotOurs, why) => message!("not drained{}", why.text()),
            Self::Left(_, why) => message!("not drained yet{}", why.text()),
            Self::Drained(reason) => message!("drained: {}", reason),
            Self::WouldDrain(reason) => message!("dry run: would drain: {}", reason),
            Self::HeldBack(excess, reason) => message!(
                "held back, since {} nodes are drained and --limit allows {}: {}",
                excess.held,
                excess.allowed,
                reason
            ),
            Self::Reworded(reason) => message!("still drained: {}", reason),
            Self::Resumed(reason) => {
                message!("resumed; it had been drained for: {}", Lossy(reason))
            }
            Self::WouldResume => message!("dry run: would resume"),
        }
    }
}

impl Why {
    fn text(self) -> &'static str {
        match self {
            Self::Unknown => ", since the status is UNKNOWN",
            Self::InGrace => ", since the grace has not passed",
            Self::Rebooting => ", since the node is rebooting",
            Self::NotOurs => ", since the node has someone else's reason",
            Self::NewErrors => " until a check finds no new errors",
            Self::NotQuiet => " until the links have been quiet for the time in the reason",
            Self::Lacking => {
                " until the node has the ports in the reason; check --forget accepts it as it is"
            }
            Self::Incomplete => ", since the check was incomplete",
            Self::OtherStates => {
                ", since the node is also DOWN, FAIL, or to be rebooted or powered down"
            }
            Self::NoHealthCheck => " until the next health check",
            Self::Unregistered => " by the first check of a boot",
        }
    }
}
