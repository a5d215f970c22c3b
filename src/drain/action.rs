//! Carries out a decision, and keeps to the limit. It is pure, but for the controller.
//!
//! The limit needs no coordinator. A node counts the drained nodes, drains itself if there is room,
//! counts again, and undoes its drain if there are too many. The last node to count sees all the
//! drains that stayed, so the limit holds even when every node fails at once.

use super::decision::{Action, decide, learn, needs_slurm, undrained};
use super::health::Health;
use super::log::{Log, Priority};
use super::memory::{Contact, Event, Memory, State};
use super::node::{Census, Holder, Node};
use super::options::{Limit, Options};
use super::reason;
use crate::error::{Result, error};
use crate::slurm::nodes::state::DRAIN;
use crate::text::{Lossy, Message, message};

pub trait Controller {
    /// Without `with_others`, the census has only this node.
    fn show(&mut self, with_others: bool) -> Result<Census>;
    fn update(&mut self, change: Change) -> Result<()>;
    /// Waits for a random time. Without that, nodes that fail together would all undo their drains.
    fn pause(&mut self);
    /// Whether there is time for a drain, a count and an undo.
    fn has_time(&self) -> bool;
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    Drain(&'a [u8]),
    Resume,
    /// Takes back a drain. A node that was drained before gets this reason back.
    Undo(Option<&'a [u8]>),
}

pub struct Run<'a> {
    pub health: &'a mut Health,
    pub memory: &'a mut Memory,
    pub options: &'a Options,
    pub slurm: &'a mut dyn Controller,
    pub log: &'a mut Log,
}

impl Run<'_> {
    /// Leaves the outcome in the memory, also after a failure.
    pub fn settle(&mut self) -> Result<()> {
        if !needs_slurm(self.health, self.memory, self.options) {
            let action = undrained(self.health, self.memory, self.options);
            return self.carry_out(action, &Census::default());
        }
        let result = self.look_and_act();
        if result.is_ok() {
            self.memory.contact = Contact::Sure;
            return result;
        }
        self.memory.count(Event::Failure);
        if let Action::Leave(state, _) = undrained(self.health, self.memory, self.options)
            && !matches!(self.memory.state, State::Drained | State::HeldBack)
        {
            self.memory.state = state;
        }
        result
    }

    fn look_and_act(&mut self) -> Result<()> {
        // A node that is held back still takes jobs, so its hooks must not pause while there is no room.
        let counts_first = self.memory.state == State::HeldBack;
        let (mut action, mut census) = self.look(counts_first)?;
        if matches!(action, Action::Drain { .. })
            && self.options.limit != Limit::OFF
            && !(counts_first && self.is_full(&census))
        {
            if !self.options.is_dry_run {
                self.slurm.pause();
            }
            // Someone may have drained the node meanwhile, so this decides again.
            (action, census) = self.look(true)?;
        }
        self.carry_out(action, &census)
    }

    fn look(&mut self, with_others: bool) -> Result<(Action, Census)> {
        let census = self.slurm.show(with_others)?;
        learn(&census.node, self.health, self.memory);
        if census.node.holder() == Holder::Nobody && self.memory.state == State::Drained {
            self.memory.state = State::InService;
            self.log.add(
                Priority::Notice,
                message!("someone has resumed the node, so its errors are forgiven"),
            );
        }
        Ok((decide(self.health, &census.node, self.memory, self.options), census))
    }

    fn carry_out(&mut self, action: Action, census: &Census) -> Result<()> {
        let (is_dry_run, old_reason) = (self.options.is_dry_run, Lossy(&census.node.reason));
        self.memory.state = match action {
            Action::Leave(state, why) => {
                self.log.add(Priority::Notice, message!("{}", why));
                state
            }
            Action::Drain { reason, resumes_first } => {
                self.drain(&reason, resumes_first, census)?
            }
            Action::Reword(_) if is_dry_run => State::Drained,
            Action::Reword(reason) => {
                self.memory.state = State::Drained;
                self.slurm.update(Change::Drain(reason::sealed(reason.as_bytes()).as_bytes()))?;
                self.log.add(Priority::Warning, message!("still drained: {}", reason));
                State::Drained
            }
            Action::Resume if is_dry_run => {
                self.log.add(Priority::Notice, message!("dry run: would resume"));
                State::Drained
            }
            Action::Resume => {
                self.change(Change::Resume)?;
                self.memory.count(Event::Resume);
                self.log.add(
                    Priority::Notice,
                    message!("resumed; it had been drained for: {}", old_reason),
                );
                State::InService
            }
        };
        Ok(())
    }

    fn drain(&mut self, text: &Message, resumes_first: bool, before: &Census) -> Result<State> {
        let (node, is_held) = (&before.node, before.node.holder() == Holder::Us);
        if let Some(refusal) = self.refusal(text, before) {
            if is_held && !resumes_first && !self.options.is_dry_run {
                self.change(Change::Undo(None))?;
            }
            self.log.add(Priority::Error, refusal);
            return Ok(State::HeldBack);
        } else if self.options.is_dry_run {
            self.log.add(Priority::Warning, message!("dry run: would drain: {}", text));
            self.memory.forget_errors();
            return Ok(State::WouldDrain);
        } else if !self.slurm.has_time() {
            return Err(error!("not drained, since there is no time left to undo it: {}", text));
        }
        if resumes_first {
            self.change(Change::Resume)?;
        }
        let mut outcome = self.change(Change::Drain(reason::sealed(text.as_bytes()).as_bytes()));
        // Even a drain that seems to have failed may have reached Slurm, so it is checked too.
        if self.options.limit != Limit::OFF {
            // A count that fails may have taken long enough for a person to drain the node.
            let after = self.slurm.show(true).or_else(|error| {
                let own = self.slurm.show(false).ok();
                own.filter(|own| own.node.holder() != Holder::Us).ok_or(error)
            });
            let refusal = match after {
                Ok(after) if after.node.holder() != Holder::Us => {
                    return outcome.and(Err(error!(
                        "someone else changed the node while it was being drained"
                    )));
                }
                Ok(after) => self.refusal(text, &after).map(Ok),
                Err(error) => Some(Err(
                    error.remedy("the drain is taken back, since the limit cannot be checked")
                )),
            };
            if let Some(refusal) = refusal {
                self.change(Change::Undo(reason_to_restore(node).filter(|_| !resumes_first)))?;
                self.log.add(Priority::Error, refusal?);
                return Ok(State::HeldBack);
            }
            outcome = Ok(());
        }
        outcome?;
        self.memory.count(Event::Drain);
        self.log.add(Priority::Warning, message!("drained: {}", text));
        Ok(State::Drained)
    }

    fn is_full(&self, census: &Census) -> bool {
        let limit = self.options.limit;
        limit != Limit::OFF && census.others_held >= limit.of(census.partition_size)
    }

    /// Says why the limit leaves no room for this node, if so.
    fn refusal(&self, text: &Message, census: &Census) -> Option<Message> {
        let (limit, others) = (self.options.limit.of(census.partition_size), census.others_held);
        self.is_full(census).then(|| {
            message!(
                "held back, since {} nodes are drained and --limit allows {}: {}",
                others,
                limit,
                text
            )
        })
    }

    /// Until Slurm has confirmed the change, the next run must ask what became of it. That run must
    /// not take our own resume for a person's.
    fn change(&mut self, change: Change) -> Result<()> {
        (self.memory.contact, self.memory.state) = (Contact::Unsure, State::Waiting);
        self.slurm.update(change)
    }
}

/// `scontrol reboot ASAP` drains a node, and undoing our drain must not undo that one.
fn reason_to_restore(node: &Node) -> Option<&[u8]> {
    (node.has(DRAIN) && node.holder() == Holder::Nobody).then_some(&node.reason)
}
