//! Carries out a decision, and enforces `--limit`. All I/O goes through the `Controller` trait.
//!
//! The limit needs no coordinator. A node counts the drained nodes, drains itself if there is room,
//! counts again, and undoes its drain if there are too many. The last node to count sees all the
//! drains that stayed, so the limit holds even when every node fails at once.

use super::decision::{Action, decide, needs_slurm, note_manual_changes, undrained};
use super::health::Health;
use super::log::{Log, Priority};
use super::memory::{Contact, Memory, State};
use super::node::{ClusterView, Holder, Node};
use super::options::{Limit, Options};
use super::reason;
use crate::error::{Result, error};
use crate::slurm::nodes::state::DRAIN;
use crate::text::{Lossy, Message, message};

pub trait Controller {
    /// Queries the state of this node.
    /// With `with_others`, also counts the other nodes that we have drained.
    fn show(&mut self, with_others: bool) -> Result<ClusterView>;
    fn update(&mut self, change: Change) -> Result<()>;
    /// Waits for a random time. Without that, nodes that fail together would all undo their drains.
    fn pause(&mut self);
    /// Whether there is time left to drain the node, count the drained nodes, and undo the drain.
    fn has_time(&self) -> bool;
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    Drain(&'a [u8]),
    Resume,
    /// Undoes our drain. If the node was already drained before it, the value is the reason to restore.
    Undo(Option<&'a [u8]>),
}

/// One run's exchange with Slurm.
pub struct Run<'a> {
    pub health: &'a mut Health,
    pub memory: &'a mut Memory,
    pub options: &'a Options,
    pub slurm: &'a mut dyn Controller,
    pub log: &'a mut Log,
}

impl Run<'_> {
    /// Decides what to do, and does it. The outcome is stored in `memory`, even after a failure.
    pub fn settle(&mut self) -> Result<()> {
        if !needs_slurm(self.health, self.memory, self.options) {
            let action = undrained(self.health, self.memory, self.options);
            return self.carry_out(action, &ClusterView::default());
        }
        let result = self.query_and_act();
        if result.is_ok() {
            self.memory.contact = Contact::Sure;
            return result;
        }
        self.memory.actions.failures = self.memory.actions.failures.saturating_add(1);
        if let Action::Leave(state, _) = undrained(self.health, self.memory, self.options)
            && !matches!(self.memory.state, State::Drained | State::HeldBack)
        {
            self.memory.state = state;
        }
        result
    }

    fn query_and_act(&mut self) -> Result<()> {
        // A node that --limit holds back still runs jobs. Count first, so that its hooks do not
        // pause while the limit is reached.
        let counts_first = self.memory.state == State::HeldBack;
        let (mut action, mut view) = self.query(counts_first)?;
        if matches!(action, Action::Drain { .. })
            && self.options.limit != Limit::OFF
            && !(counts_first && self.is_full(&view))
        {
            if !self.options.is_dry_run {
                self.slurm.pause();
            }
            // Someone may have drained the node during the pause, so decide again.
            (action, view) = self.query(true)?;
        }
        self.carry_out(action, &view)
    }

    fn query(&mut self, with_others: bool) -> Result<(Action, ClusterView)> {
        let view = self.slurm.show(with_others)?;
        note_manual_changes(&view.node, self.health, self.memory);
        if view.node.holder() == Holder::Nobody && self.memory.state == State::Drained {
            self.memory.state = State::InService;
            self.log.add(
                Priority::Notice,
                message!("someone has resumed the node, so its errors are forgiven"),
            );
        }
        Ok((decide(self.health, &view.node, self.memory, self.options), view))
    }

    fn carry_out(&mut self, action: Action, view: &ClusterView) -> Result<()> {
        let (is_dry_run, old_reason) = (self.options.is_dry_run, Lossy(&view.node.reason));
        self.memory.state = match action {
            Action::Leave(state, why) => {
                self.log.add(Priority::Notice, message!("{}", why));
                state
            }
            Action::Drain { reason, resumes_first } => self.drain(&reason, resumes_first, view)?,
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
                self.memory.actions.resumes = self.memory.actions.resumes.saturating_add(1);
                self.log.add(
                    Priority::Notice,
                    message!("resumed; it had been drained for: {}", old_reason),
                );
                State::InService
            }
        };
        Ok(())
    }

    fn drain(
        &mut self,
        text: &Message,
        resumes_first: bool,
        before: &ClusterView,
    ) -> Result<State> {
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
        // A drain that reported a failure may still have reached Slurm, so count in that case too.
        if self.options.limit != Limit::OFF {
            // A person may have drained the node while a failing count hung, so check whose drain it is.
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
                    error.remedy("the drain is undone, since the limit cannot be checked")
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
        self.memory.actions.drains = self.memory.actions.drains.saturating_add(1);
        self.log.add(Priority::Warning, message!("drained: {}", text));
        Ok(State::Drained)
    }

    fn is_full(&self, view: &ClusterView) -> bool {
        let limit = self.options.limit;
        limit != Limit::OFF && view.others_held >= limit.of(view.partition_size)
    }

    /// Returns the message to log if `--limit` does not allow draining this node.
    fn refusal(&self, text: &Message, view: &ClusterView) -> Option<Message> {
        let (limit, others) = (self.options.limit.of(view.partition_size), view.others_held);
        self.is_full(view).then(|| {
            message!(
                "held back, since {} nodes are drained and --limit allows {}: {}",
                others,
                limit,
                text
            )
        })
    }

    /// Sends a change to Slurm. `Unsure` makes the next run ask Slurm for the outcome, unless this
    /// run confirms it. `Waiting` keeps the next run from mistaking our own resume for a person's.
    fn change(&mut self, change: Change) -> Result<()> {
        (self.memory.contact, self.memory.state) = (Contact::Unsure, State::Waiting);
        self.slurm.update(change)
    }
}

/// `scontrol reboot ASAP` drains a node, and undoing our drain must not undo that one.
fn reason_to_restore(node: &Node) -> Option<&[u8]> {
    (node.has(DRAIN) && node.holder() == Holder::Nobody).then_some(&node.reason)
}
