//! Carries out a decision through a [`Controller`], and enforces `--limit`.
//!
//! The limit needs no coordinator. A node counts the drained nodes, drains itself if there is room,
//! counts again, and undoes its drain if there are too many. The last node to count sees all the
//! drains that stayed, so the limit holds even when every node fails at once.
//!
//! Slurm has no compare-and-set. So each change comes straight after a look at this node alone, with no
//! count, pause or file in between.

use super::decision::{Action, Surprise, Why, decide, needs_slurm, notice, undrained};
use super::faults::Health;
use super::memory::{Contact, Memory, State};
use super::needs::Needs;
use super::node::{ClusterView, Holder, Node, PENDING};
use super::options::{Excess, Limit, Options, Role};
use super::reason::Reason;
use super::seal::{self, NO_REASON};
use crate::error::{Result, error};
use crate::slurm::nodes::state::DRAIN;
use crate::text::Message;

/// A resume is confirmed at this many health checks.
const CONFIRMATIONS: u8 = 2;

pub trait Controller {
    /// Queries the state of this node. With `with_others`, also counts the other nodes that we have drained.
    fn show(&mut self, with_others: bool) -> Result<ClusterView>;
    fn update(&mut self, change: Change) -> Result<()>;
    /// Whether Slurm returns a node to service after an unexpected reboot, as with `ReturnToService=2`.
    fn forgives_crashes(&mut self) -> Result<bool>;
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
    /// Changes the reason of a node in service.
    Relabel(&'a [u8]),
}

/// What a run did, for the log. The texts are reasons.
pub enum Event {
    Forgiven,
    Left(State, Why),
    Drained(Message),
    WouldDrain(Message),
    HeldBack(Excess, Message),
    Reworded(Message),
    Resumed(Vec<u8>),
    WouldResume,
}

/// One run's exchange with Slurm.
pub struct Run<'a> {
    pub health: Health,
    pub memory: &'a mut Memory,
    pub options: &'a Options,
    pub slurm: &'a mut dyn Controller,
    /// Clears the errors and link downs in the node's history, and judges the node again.
    pub forgive: &'a mut dyn FnMut(&mut Memory) -> Health,
    pub events: Vec<Event>,
    /// The node's reason, as it was last seen or set.
    pub reason: Vec<u8>,
}

struct Look {
    view: ClusterView,
    action: Action,
    /// Nothing that takes time has happened since Slurm answered.
    is_fresh: bool,
}

impl Run<'_> {
    /// Decides what to do, and does it. The outcome is stored in `memory`, even after a failure.
    pub fn settle(&mut self) -> Result<()> {
        if !needs_slurm(&self.health, self.memory, self.options) {
            let (state, why) = undrained(&self.health, self.memory, self.options);
            self.memory.state = self.leave(state, why);
            return Ok(());
        }
        match self.look_and_act() {
            Ok(state) => {
                self.memory.state = state;
                self.memory.contact = Contact::Sure;
                Ok(())
            }
            Err(error) => {
                self.memory.actions.failures = self.memory.actions.failures.saturating_add(1);
                if !matches!(self.memory.state, State::Drained | State::HeldBack) {
                    self.memory.state = undrained(&self.health, self.memory, self.options).0;
                }
                Err(error)
            }
        }
    }

    fn look_and_act(&mut self) -> Result<State> {
        let Options { limit, is_dry_run, role, .. } = *self.options;
        // A node that is held back still runs jobs. It counts first, so that its hooks need not pause.
        let counts_first = self.memory.state == State::HeldBack;
        let mut look = self.look(counts_first)?;
        if role == Role::HealthCheck {
            self.memory.confirmations = self.memory.confirmations.saturating_sub(1);
        }
        let mut excess = limit.excess(&look.view).filter(|_| counts_first);
        if matches!(look.action, Action::Drain(_)) && limit != Limit::OFF && excess.is_none() {
            if !is_dry_run {
                self.slurm.pause();
            }
            look = self.look(true)?;
            excess = limit.excess(&look.view);
        }
        let changes_slurm = match look.action {
            Action::Leave(..) => look.view.node.has_stale_seal(),
            Action::Drain(_) if excess.is_some() => {
                seal::unsealed(&look.view.node.reason).is_some()
            }
            _ => true,
        };
        if changes_slurm && !look.is_fresh && !is_dry_run {
            look = self.look(false)?;
        }
        self.carry_out(look.action, &look.view.node, excess)
    }

    fn look(&mut self, with_others: bool) -> Result<Look> {
        let view = self.slurm.show(with_others)?;
        self.reason.clone_from(&view.node.reason);
        let surprise = notice(&view.node, &mut self.health, self.memory);
        match surprise {
            Some(Surprise::Resumed) => {
                if self.memory.state == State::Drained {
                    self.events.push(Event::Forgiven);
                    self.memory.confirmations = CONFIRMATIONS;
                }
                self.memory.state = State::InService;
                self.health = (self.forgive)(self.memory);
            }
            Some(Surprise::Crashed) => {
                self.memory.needs.is_after_crash |= !self.slurm.forgives_crashes()?;
                self.memory.slurm_boot = None;
            }
            None => {}
        }
        let action = decide(&self.health, &view.node, self.memory, self.options);
        Ok(Look { view, action, is_fresh: !with_others && surprise.is_none() })
    }

    fn carry_out(&mut self, action: Action, node: &Node, excess: Option<Excess>) -> Result<State> {
        let is_dry_run = self.options.is_dry_run;
        let state = match (action, excess) {
            (Action::Leave(state, why), _) => self.leave(state, why),
            (Action::Drain(reason), Some(excess)) => {
                if node.holder() == Holder::Us && !is_dry_run {
                    self.release(Change::Undo(None))?;
                }
                self.events.push(Event::HeldBack(excess, reason.text));
                State::HeldBack
            }
            (Action::Drain(reason), None) if is_dry_run => {
                self.events.push(Event::WouldDrain(reason.text));
                self.memory.forget_errors();
                State::WouldDrain
            }
            (Action::Drain(reason), None) => return self.drain(reason, node),
            (Action::Renew(_) | Action::Reword(_), _) if is_dry_run => State::Drained,
            (Action::Renew(reason), _) => {
                self.change(Change::Resume)?;
                self.seal(&reason)?;
                self.events.push(Event::Reworded(reason.text));
                State::Drained
            }
            (Action::Reword(reason), _) => {
                self.memory.state = State::Drained;
                self.seal(&reason)?;
                self.events.push(Event::Reworded(reason.text));
                State::Drained
            }
            (Action::Resume, _) if is_dry_run => {
                self.events.push(Event::WouldResume);
                State::Drained
            }
            (Action::Resume, _) => {
                self.release(Change::Resume)?;
                self.memory.actions.resumes = self.memory.actions.resumes.saturating_add(1);
                self.events.push(Event::Resumed(node.reason.clone()));
                State::InService
            }
        };
        if node.has_stale_seal() && !is_dry_run {
            self.memory.state = state;
            self.memory.contact = Contact::Unsure;
            self.slurm.update(Change::Relabel(NO_REASON.as_bytes()))?;
        }
        Ok(state)
    }

    fn leave(&mut self, state: State, why: Option<Why>) -> State {
        self.events.extend(why.map(|why| Event::Left(state, why)));
        if state == State::InService {
            self.memory.needs = Needs::default();
        }
        state
    }

    fn drain(&mut self, reason: Reason, before: &Node) -> Result<State> {
        if !self.slurm.has_time() {
            return Err(error!(
                "not drained, since there is no time left to undo it: {}",
                reason.text
            ));
        }
        // This clears the NextState of a reboot, which would lift our drain when the node registers.
        let ends_reboot = before.is_undrained_by_registering();
        if ends_reboot {
            self.change(Change::Resume)?;
        }
        self.expect_change();
        let outcome = self.seal(&reason);
        if self.options.limit == Limit::OFF {
            outcome?;
        } else {
            // A drain that reported a failure may still have reached Slurm, so count in that case too.
            let count = self.slurm.show(true);
            let excess = count.as_ref().map(|view| self.options.limit.excess(view));
            let after = match (&count, excess) {
                (Ok(view), Ok(None)) => view.node.clone(),
                _ => self.slurm.show(false)?.node,
            };
            if after.holder() != Holder::Us {
                outcome?;
                return Err(error!("someone else changed the node while it was being drained"));
            }
            // Someone who has asked for a reboot or a power down meanwhile may rely on the drain.
            let may_undo = after.states & PENDING & !before.states == 0;
            if may_undo && !matches!(excess, Ok(None)) {
                // `scontrol reboot ASAP` drains a node, and undoing our drain must not undo that one.
                let was_drained = before.has(DRAIN) && before.holder() == Holder::Nobody;
                self.release(Change::Undo(
                    (was_drained && !ends_reboot).then_some(&before.reason),
                ))?;
                let remedy = "the drain is undone, since the limit cannot be checked";
                let excess = self.options.limit.excess(&count.map_err(|it| it.remedy(remedy))?);
                self.events.extend(excess.map(|excess| Event::HeldBack(excess, reason.text)));
                return Ok(State::HeldBack);
            }
        }
        self.memory.actions.drains = self.memory.actions.drains.saturating_add(1);
        self.events.push(Event::Drained(reason.text));
        Ok(State::Drained)
    }

    fn seal(&mut self, reason: &Reason) -> Result<()> {
        self.memory.needs.ports.clone_from(&reason.needs.ports);
        self.reason = seal::sealed(reason.text.as_bytes()).as_bytes().into();
        self.slurm.update(Change::Drain(&self.reason))
    }

    fn release(&mut self, change: Change) -> Result<()> {
        self.memory.needs.ports.clear();
        self.memory.confirmations = CONFIRMATIONS;
        self.change(change)
    }

    fn change(&mut self, change: Change) -> Result<()> {
        self.expect_change();
        self.slurm.update(change)
    }

    /// `Unsure` makes the next run ask Slurm for the outcome, unless this run confirms it. `Waiting` keeps the
    /// next run from mistaking our own resume for a person's.
    fn expect_change(&mut self) {
        self.memory.contact = Contact::Unsure;
        self.memory.state = State::Waiting;
    }
}
