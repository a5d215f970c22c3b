//! Simulates a cluster for several days, with random faults, reboots and lost messages.

use fastrand::Rng;

use super::controller::{Delivery, PendingHook, Slurm, is_ours};
use super::host::{Host, MINUTE};
use crate::drain::action::Change;
use crate::drain::memory::{Contact, State};
use crate::drain::options::{Limit, Options, Role};
use crate::ib::link::PortState::{Active, Down, Init};
use crate::slurm::nodes::state::{self, DRAIN};

const NODES: usize = 24;
const LIMIT: usize = 6;
/// There is a round of health checks every five minutes, for three days.
const ROUNDS: u64 = 3 * 288;
/// After this many rounds without trouble, the flap window of an hour and one clean check have passed.
const QUIET_ROUNDS: u64 = 14;
const THEIR_REASON: &[u8] = b"new memory, ask before use";

/// The true state of a node, which the code under test cannot see.
#[derive(Clone, Default)]
struct Truth {
    /// The rounds in which each fault ends, and the last round that had any trouble.
    dead_until: u64,
    init_until: u64,
    flapping_until: u64,
    last_trouble: u64,
    /// Errors have come without a link down, and no person has dealt with them.
    has_bad_cable: bool,
    ever_had_errors: bool,
    has_succeeded: bool,
}

struct Cluster {
    random: Rng,
    options: Options,
    slurm: Slurm,
    hosts: Vec<Host>,
    truths: Vec<Truth>,
    round: u64,
    silent_until: u64,
    /// How often each state was the outcome of a run.
    seen: [u64; 6],
}

impl Cluster {
    fn one_in(&mut self, chances: u32) -> bool {
        self.random.u32(..chances) == 0
    }

    fn soon(&mut self, most_rounds: u64) -> u64 {
        self.round + self.random.u64(1..=most_rounds)
    }

    fn let_things_happen(&mut self) {
        let round = self.round;
        if self.one_in(100) {
            self.silent_until = self.soon(4);
        }
        let manager_is_back = self.one_in(150).then(|| self.soon(4));
        let switch_is_back = self.one_in(80).then(|| self.soon(4) - 1);
        for index in 0..NODES {
            let is_on_switch = index < NODES / 2;
            let dead_until =
                switch_is_back.filter(|_| is_on_switch).or(self.one_in(600).then(|| self.soon(40)));
            let flapping_until = self.one_in(900).then(|| self.soon(20));
            let flaps_now = round < self.truths[index].flapping_until && self.one_in(2);
            let gets_errors = self.one_in(500);
            let (truth, [cable, other]) = (&mut self.truths[index], &mut self.hosts[index].cables);
            truth.init_until = truth.init_until.max(manager_is_back.unwrap_or(0));
            truth.dead_until = truth.dead_until.max(dead_until.unwrap_or(0));
            truth.flapping_until = flapping_until.unwrap_or(truth.flapping_until);
            if dead_until.is_some() || flaps_now {
                (cable.downs, cable.errors, truth.last_trouble) =
                    (cable.downs + 1, cable.errors + 300, round);
            }
            if gets_errors {
                other.errors += 900;
                truth.ever_had_errors = true;
                truth.has_bad_cable |= self.options.drains_on_warning;
            }
            other.state = Some(if round < truth.init_until { Init } else { Active });
            cable.state = if round < truth.dead_until { Some(Down) } else { other.state };
            if gets_errors || cable.state != Some(Active) {
                truth.last_trouble = round;
            }
        }
    }

    fn let_people_act(&mut self) {
        for index in 0..NODES {
            let node = &self.slurm.nodes[index];
            let (is_theirs, is_held) = (node.reason.starts_with(THEIR_REASON), is_ours(node));
            if (is_theirs || is_held) && self.one_in(30) {
                self.slurm.update(index, Change::Resume);
                self.truths[index].has_bad_cable = false;
            } else if self.one_in(700) {
                self.slurm.update(index, Change::Drain(THEIR_REASON));
            } else if !is_theirs && self.one_in(400) {
                let next_state = if self.random.bool() { "RESUME" } else { "" };
                self.slurm.issue_reboot(index, next_state);
                // A reboot clears the counters, so only a drain that stays keeps the errors.
                let keeps_errors =
                    self.slurm.nodes[index].reason.windows(10).any(|it| it == b"new errors")
                        && next_state.is_empty();
                self.truths[index].has_bad_cable &= keeps_errors;
                let states = self.hosts[index].cables.map(|cable| cable.state);
                self.hosts[index] = Host::booted();
                self.hosts[index]
                    .cables
                    .iter_mut()
                    .zip(states)
                    .for_each(|(cable, state)| cable.state = state);
            }
            // Under someone else's reason, errors are only logged.
            let was_theirs = self.hosts[index].memory.state == State::NotOurs;
            self.truths[index].has_bad_cable &=
                !(was_theirs || self.slurm.nodes[index].reason.starts_with(THEIR_REASON));
        }
    }

    /// All hooks start at once, and their calls reach Slurm in any order.
    fn run_hooks(&mut self, role: Role, nodes: &[usize]) {
        let (options, now) = (Options { role, ..self.options }, (self.round + 1) * 5 * MINUTE);
        let mut hooks: Vec<PendingHook> = Vec::new();
        for &index in nodes {
            let health = self.hosts[index].check(&options, now);
            hooks.push(PendingHook::new(index, health, &self.hosts[index].memory, &options));
        }
        while !hooks.is_empty() {
            let delivery = match self.random.u32(..60) {
                _ if self.round < self.silent_until => Delivery::RequestLost,
                0 => Delivery::RequestLost,
                1 => Delivery::ReplyLost,
                _ => Delivery::Answered,
            };
            let place = self.random.usize(..hooks.len());
            let (index, calls) = (hooks[place].node, self.slurm.calls);
            let before = self.slurm.nodes[index].clone();
            let outcome = hooks[place].step(&mut self.slurm, delivery);
            if before.reason.starts_with(THEIR_REASON) {
                assert_eq!(self.slurm.nodes[index], before, "someone else's reason was touched");
            }
            let (truth, old) = (&mut self.truths[index], &self.hosts[index].memory);
            if self.round > truth.last_trouble + QUIET_ROUNDS
                && !truth.ever_had_errors
                && !is_ours(&before)
            {
                let is_settled = old.contact == Contact::Sure && old.state != State::Drained;
                assert!(!is_settled || self.slurm.calls == calls, "a sound node asked Slurm");
            }
            if let Some((memory, has_succeeded)) = outcome {
                self.seen[memory.state as usize] += 1;
                (self.hosts[index].memory, truth.has_succeeded) = (memory, has_succeeded);
                hooks.swap_remove(place);
            }
        }
    }

    fn check_the_promises(&mut self) {
        // A drain whose undo was lost too stays until Slurm answers that node again.
        let is_unconfirmed = |index: &usize| {
            let memory = &self.hosts[*index].memory;
            is_ours(&self.slurm.nodes[*index])
                && memory.contact == Contact::Unsure
                && memory.state != State::Drained
        };
        let unconfirmed = (0..NODES)
            .filter(is_unconfirmed)
            .inspect(|&index| assert!(!self.truths[index].has_succeeded))
            .count();
        assert!(self.slurm.held() - unconfirmed <= LIMIT, "the limit was passed");
        for (index, truth) in self.truths.iter().enumerate() {
            let (node, host) = (&self.slurm.nodes[index], &self.hosts[index]);
            let context = format!(
                "round {}, node {index}: {:?}, {:?}",
                self.round,
                String::from_utf8_lossy(&node.reason),
                host.memory
            );
            let is_broken =
                truth.has_bad_cable || host.cables.iter().any(|cable| cable.state != Some(Active));
            let is_in_service = !node.has(DRAIN | state::DOWN);
            if is_broken && is_in_service && truth.has_succeeded {
                assert_ne!(host.memory.state, State::InService, "{context}");
                // Only a port in INIT may wait while Slurm answers.
                let must_drain = truth.has_bad_cable || host.cables[0].state == Some(Down);
                assert!(!must_drain || host.memory.state == State::HeldBack, "{context}");
            }
            let needs_person =
                truth.ever_had_errors && node.reason.windows(10).any(|it| it == b"new errors");
            let is_quiet = self.round > truth.last_trouble + QUIET_ROUNDS;
            if is_quiet && truth.has_succeeded && !needs_person && !node.has_reboot() {
                assert!(!is_ours(node), "a sound node stays drained; {context}");
            }
        }
    }
}

#[test]
fn the_promises_hold_whatever_happens() {
    for seed in 0..4 {
        let options = Options {
            limit: Limit::Percent(25),
            drains_on_warning: seed % 2 == 0,
            ..Options::default()
        };
        let mut cluster = Cluster {
            random: Rng::with_seed(seed),
            options,
            slurm: Slurm::of(NODES),
            hosts: vec![Host::booted(); NODES],
            truths: vec![Truth::default(); NODES],
            round: 0,
            silent_until: 0,
            seen: [0; 6],
        };
        let all: Vec<usize> = (0..NODES).collect();
        for round in 0..ROUNDS {
            cluster.round = round;
            if round > 0 {
                cluster.let_things_happen();
                cluster.let_people_act();
            }
            let starting: Vec<usize> = (0..NODES)
                .filter(|&index| {
                    cluster.slurm.nodes[index].states == 0 && index as u64 % 9 == round % 9
                })
                .collect();
            cluster.run_hooks(Role::Prolog, &starting);
            cluster.run_hooks(Role::HealthCheck, &all);
            cluster.check_the_promises();
            all.iter().for_each(|&index| cluster.slurm.register(index));
        }
        for state in [State::Waiting, State::Drained, State::HeldBack, State::NotOurs] {
            assert!(cluster.seen[state as usize] > 2, "seed {seed} seldom gave {state:?}");
        }
    }
}
