//! Simulates a cluster for a day, with random faults, jobs, people, reboots and lost messages.

use std::ops::Range;

use fastrand::Rng;

use super::controller::{Call, Delivery, PendingHook, Slurm, is_ours};
use super::host::{DARK, DEAD, Host, INIT, MINUTE, SLOW, UP};
use crate::drain::rules::limit::Change;
use crate::drain::rules::memory::{Contact, State};
use crate::drain::rules::node::{Node, PENDING};
use crate::drain::rules::options::{Options, Role};
use crate::scan::cursor::contains;
use crate::slurm::nodes::state::{
    DOWN, DRAIN, POWER_DOWN, POWERED_DOWN, POWERING_UP, REBOOT_ISSUED,
};

const NODES: usize = 28;
/// Each partition, and what the default limit allows in it.
const PARTITIONS: [(Range<usize>, usize); 3] = [(0..NODES, 7), (0..8, 4), (4..24, 5)];
/// There is a round of health checks every five minutes.
const ROUNDS: u64 = 288;
const HOUR: u64 = 12;
/// After this many rounds without trouble, the window of `--flaps` and the confirmations have passed.
const QUIET_ROUNDS: u64 = HOUR + 4;
const THEIR_REASON: &[u8] = b"new memory, ask before use";

/// The true state of a node, which the code under test cannot see. The times are rounds.
#[derive(Clone, Default)]
struct Truth {
    dead_until: u64,
    slow_until: u64,
    init_until: u64,
    flapping_until: u64,
    asleep_until: u64,
    last_trouble: u64,
    last_down: u64,
    /// The hook has drained it for flapping, and no person has dealt with that.
    has_flapped: bool,
    /// Errors have come without a link down, and no person has dealt with them.
    has_bad_cable: bool,
    /// It has been faulty since a boot, and neither flags nor a reason say what it should have.
    is_fault_unknowable: bool,
    is_faulty_since_boot: bool,
    /// It has booted in this round, and registers at its end.
    is_booting: bool,
    /// It rebooted unexpectedly, and no person has resumed it since.
    has_crashed: bool,
    /// It has crashed since it was last in service. A person's drain that is lost releases `has_crashed`.
    may_need_person: bool,
    /// A reboot or a power down was pending under our drain, which then stays whatever the count is.
    is_exempt: bool,
    job: Option<u64>,
    has_succeeded: bool,
}

struct Cluster {
    random: Rng,
    options: Options,
    slurm: Slurm,
    /// What slurmctld would come back with after a crash.
    saved: Vec<Node>,
    hosts: Vec<Host>,
    truths: Vec<Truth>,
    round: u64,
    silent_until: u64,
    /// How often each state was the outcome of a run.
    seen: [u64; 6],
    resumes_after_a_boot: u64,
}

fn is_theirs(node: &Node) -> bool {
    node.has(DRAIN) && node.reason.starts_with(THEIR_REASON)
}

impl Truth {
    fn release(&mut self) {
        self.has_bad_cable = false;
        self.has_flapped = false;
        self.has_crashed = false;
        self.is_fault_unknowable |= self.is_faulty_since_boot;
    }
}

impl Cluster {
    fn one_in(&mut self, chances: u32) -> bool {
        self.random.u32(..chances) == 0
    }

    /// Returns a round that is at most `most_rounds` away, or 0.
    fn perhaps_until(&mut self, chances: u32, most_rounds: u64) -> u64 {
        if self.one_in(chances) { self.round + self.random.u64(1..=most_rounds) } else { 0 }
    }

    fn now(&self) -> u64 {
        (5 * self.round + 1) * MINUTE
    }

    fn let_things_happen(&mut self) {
        let round = self.round;
        self.silent_until = self.silent_until.max(self.perhaps_until(100, 4));
        let manager_is_back = self.perhaps_until(150, 4);
        let switch_is_back = self.perhaps_until(80, 4);
        for index in 0..NODES {
            let of_switch = if index < NODES / 2 { switch_is_back } else { 0 };
            let dead_until = of_switch.max(self.perhaps_until(400, 60));
            let slow_until = self.perhaps_until(600, 60);
            let flapping_until = self.perhaps_until(700, 20);
            let flaps_now = round < self.truths[index].flapping_until && self.one_in(2);
            let gets_errors = self.one_in(500) && !self.slurm.nodes[index].has(POWERED_DOWN);
            let truth = &mut self.truths[index];
            let [cable, other] = &mut self.hosts[index].cables;
            truth.has_flapped &= round < truth.last_down + HOUR;
            truth.init_until = truth.init_until.max(manager_is_back);
            truth.dead_until = truth.dead_until.max(dead_until);
            truth.slow_until = truth.slow_until.max(slow_until);
            truth.flapping_until = truth.flapping_until.max(flapping_until);
            if (dead_until > 0 || flaps_now) && ![DEAD, DARK].contains(&cable.link) {
                cable.downs += 1;
                cable.errors += 300;
                truth.last_down = round;
                truth.last_trouble = round;
            }
            if gets_errors {
                other.errors += 900;
                truth.has_bad_cable |= self.options.drains_on_warning;
            }
            other.link = if round < truth.init_until { INIT } else { UP };
            cable.link = match cable.link {
                DARK if round < truth.dead_until => DARK,
                _ if round < truth.dead_until => DEAD,
                _ if round < truth.slow_until && other.link == UP => SLOW,
                _ => other.link,
            };
            if gets_errors || cable.link != UP {
                truth.last_trouble = round;
            }
            truth.is_faulty_since_boot &= cable.link != UP;
            truth.is_fault_unknowable &= cable.link != UP;
        }
    }

    fn let_people_act(&mut self, index: usize) {
        let node = self.slurm.nodes[index].clone();
        if node.has(POWERED_DOWN) {
            if self.round >= self.truths[index].asleep_until {
                self.slurm.nodes[index].states ^= POWERED_DOWN | POWERING_UP;
                self.boot(index);
            }
        } else if node.has(POWER_DOWN) {
            if self.one_in(3) {
                self.slurm.nodes[index].states ^= POWER_DOWN | POWERED_DOWN;
                self.truths[index].asleep_until = self.perhaps_until(1, 20);
            }
        } else if node.has(DRAIN | DOWN) && self.one_in(if is_ours(&node) { 60 } else { 10 }) {
            self.slurm.update(index, Change::Resume);
            self.truths[index].release();
        } else if self.one_in(700) {
            self.drain_by_hand(index);
        } else if is_theirs(&node) || node.has(DOWN) {
            // Their node is neither rebooted nor powered down.
        } else if self.one_in(if is_ours(&node) { 25 } else { 400 }) {
            match self.random.u32(..4) {
                0 => self.slurm.issue_reboot(index, "RESUME"),
                1 => self.slurm.issue_reboot(index, ""),
                2 => return self.slurm.nodes[index].states |= POWER_DOWN,
                _ => {
                    self.boot(index);
                    return self.truths[index].has_crashed |= !self.slurm.forgives_crashes;
                }
            }
            self.boot(index);
        }
    }

    fn drain_by_hand(&mut self, index: usize) {
        self.slurm.update(index, Change::Drain(THEIR_REASON));
        self.saved[index] = self.slurm.nodes[index].clone();
    }

    /// A reboot clears the counters, so only what a reason says is still known.
    fn boot(&mut self, index: usize) {
        let now = self.now();
        let (node, truth) = (&self.slurm.nodes[index], &mut self.truths[index]);
        truth.has_bad_cable &= is_ours(node) && contains(&node.reason, "new errors");
        truth.has_flapped &= is_ours(node);
        truth.has_crashed &= contains(&node.reason, "a person");
        truth.is_faulty_since_boot = self.hosts[index].cables[0].link != UP;
        truth.is_fault_unknowable |= truth.is_faulty_since_boot && !is_ours(node);
        truth.is_booting = true;
        truth.last_trouble = self.round;
        truth.job = None;
        self.hosts[index].reboot(now);
    }

    /// All hooks start at once, and their calls reach Slurm in any order.
    fn run_hooks(&mut self, role: Role, nodes: &[usize]) {
        let options = Options { role, ..self.options };
        let now = self.now()
            + [Role::Epilog, Role::Prolog].iter().position(|it| *it == role).unwrap_or(2) as u64;
        // Each hook, and how many calls it had made when a person last drained its node.
        let mut hooks: Vec<(PendingHook, Option<usize>)> = Vec::new();
        for &index in nodes {
            self.hosts[index].job = self.truths[index].job;
            hooks.push((PendingHook::start(index, &mut self.hosts[index], &options, now), None));
        }
        while !hooks.is_empty() {
            let place = self.random.usize(..hooks.len());
            let (hook, drained_at) = &mut hooks[place];
            let index = hook.node;
            let delivery = match self.random.u32(..60) {
                // A node whose first check of a boot does not reach Slurm registers like any other.
                _ if self.truths[index].is_booting => Delivery::Answered,
                _ if self.round < self.silent_until => Delivery::RequestLost,
                0 => Delivery::RequestLost,
                1 => Delivery::ReplyLost,
                _ => Delivery::Answered,
            };
            if !hook.calls.is_empty() && !self.truths[index].is_booting && self.one_in(60) {
                self.drain_by_hand(index);
                *drained_at = Some(hook.calls.len());
            }
            let before = self.slurm.nodes[index].clone();
            let is_settled = self.is_settled(index);
            let outcome = hook.step(&mut self.hosts[index], &mut self.slurm, delivery);
            assert!(
                !is_settled || hook.calls.is_empty(),
                "a sound node asks; {}",
                self.context(index)
            );
            if before != self.slurm.nodes[index] {
                self.check_the_change(index, &before, &hook.calls, *drained_at);
            }
            if let Some(has_succeeded) = outcome {
                self.seen[self.hosts[index].memory.state as usize] += 1;
                self.truths[index].has_succeeded = has_succeeded;
                hooks.swap_remove(place);
            }
        }
    }

    fn is_quiet(&self, index: usize) -> bool {
        self.round > self.truths[index].last_trouble + QUIET_ROUNDS
    }

    fn is_settled(&self, index: usize) -> bool {
        let memory = &self.hosts[index].memory;
        self.is_quiet(index)
            && (memory.contact, memory.state, memory.confirmations)
                == (Contact::Sure, State::InService, 0)
    }

    /// Whether the first port is dead or slow, and anything can tell.
    fn has_known_fault(&self, index: usize) -> bool {
        let host = &self.hosts[index];
        let is_stated = host.node.expected.ports.is_some();
        [DEAD, DARK, SLOW].contains(&host.cables[0].link)
            && (is_stated || !self.truths[index].is_fault_unknowable)
    }

    /// The last of `calls` has changed the node from `before`.
    fn check_the_change(
        &mut self,
        index: usize,
        before: &Node,
        calls: &[Call],
        drained_at: Option<usize>,
    ) {
        let context = self.context(index);
        let is_faulty = self.has_known_fault(index);
        let (node, truth) = (&self.slurm.nodes[index], &mut self.truths[index]);
        if is_theirs(before) {
            let is_in_window =
                drained_at == Some(calls.len() - 1) && calls[calls.len() - 2] == Call::Look;
            assert!(is_in_window, "a person's drain is lost after {calls:?}; {context}");
            return truth.release();
        }
        assert_eq!(node.has(POWER_DOWN), before.has(POWER_DOWN), "{context}");
        truth.has_flapped |= is_ours(node) && contains(&node.reason, "flapping");
        if calls.last() == Some(&Call::Resume) && !before.has(REBOOT_ISSUED) {
            let is_unsteady = truth.has_flapped && self.round < truth.last_down + HOUR;
            assert!(
                !is_faulty && !is_unsteady && !truth.has_bad_cable,
                "resumed too soon; {context}"
            );
            assert!(!truth.has_crashed && !before.has(DOWN), "resumed after a crash; {context}");
            truth.has_flapped = false;
            self.resumes_after_a_boot += u64::from(self.hosts[index].memory.actions.drains == 0);
        }
    }

    fn context(&self, index: usize) -> String {
        let (node, host) = (&self.slurm.nodes[index], &self.hosts[index]);
        let reason = String::from_utf8_lossy(&node.reason);
        let link = host.cables[0].link;
        format!(
            "round {}, node {index}, {link}: {:#x} {reason:?}, {:?}",
            self.round, node.states, host.memory
        )
    }

    fn check_the_promises(&self) {
        // A drain whose count or undo was lost stays until Slurm answers that node again.
        let counts = |index: &usize| {
            let truth = &self.truths[*index];
            is_ours(&self.slurm.nodes[*index])
                && !truth.is_exempt
                && (truth.has_succeeded || self.hosts[*index].memory.state == State::Drained)
        };
        for (nodes, limit) in PARTITIONS {
            assert!(
                nodes.filter(counts).count() <= limit,
                "round {}: the limit is passed",
                self.round
            );
        }
        for (index, truth) in self.truths.iter().enumerate() {
            let (node, state) = (&self.slurm.nodes[index], self.hosts[index].memory.state);
            if !truth.has_succeeded || node.has(POWERED_DOWN) {
                continue;
            }
            if (truth.has_bad_cable || self.has_known_fault(index)) && !node.has(DRAIN | DOWN) {
                // A node that has booted under someone else's reason is drained only by its next run.
                let has_just_booted = self.hosts[index].node.now.as_micros() < 2000 * MINUTE;
                let is_excused =
                    state == State::HeldBack || (state == State::NotOurs && has_just_booted);
                assert!(is_excused, "a faulty node is in service; {}", self.context(index));
            }
            let needs_person = (self.options.drains_on_warning
                && contains(&node.reason, "new errors"))
                || truth.may_need_person;
            if self.is_quiet(index) && !needs_person && !node.has(PENDING) {
                assert!(!is_ours(node), "a sound node stays drained; {}", self.context(index));
            }
        }
    }

    fn run_a_round(&mut self) {
        if self.round > 0 {
            self.let_things_happen();
            (0..NODES).for_each(|index| self.let_people_act(index));
        }
        self.saved.clone_from(&self.slurm.nodes);
        let is_awake = |index: &usize| !self.slurm.nodes[*index].has(POWERED_DOWN);
        let awake: Vec<usize> = (0..NODES).filter(is_awake).collect();
        for (index, truth) in self.truths.iter_mut().enumerate() {
            let node = &self.slurm.nodes[index];
            truth.is_exempt = is_ours(node) && (truth.is_exempt || node.has(PENDING));
        }

        let mut due = awake.clone();
        due.retain(|&index| index as u64 % 7 == self.round % 7 && !self.truths[index].is_booting);
        let ending: Vec<usize> =
            due.iter().copied().filter(|&it| self.truths[it].job.is_some()).collect();
        self.run_hooks(Role::Epilog, &ending);
        for &index in &due {
            self.truths[index].job = (self.slurm.nodes[index].states == 0).then_some(self.round);
        }
        due.retain(|&index| self.truths[index].job.is_some());
        self.run_hooks(Role::Prolog, &due);
        self.run_hooks(Role::HealthCheck, &awake);

        let is_state_lost = self.one_in(40);
        for index in awake {
            self.end_round(index);
        }
        self.check_the_promises();
        for index in (0..NODES).filter(|_| is_state_lost) {
            self.lose_changes(index);
        }
    }

    fn end_round(&mut self, index: usize) {
        let boot_time = self.now() / 1000;
        let truth = &mut self.truths[index];
        let is_held = is_ours(&self.slurm.nodes[index]) || is_ours(&self.saved[index]);
        truth.may_need_person = truth.has_crashed || (truth.may_need_person && is_held);
        if std::mem::take(&mut truth.is_booting) {
            self.slurm.register(index, boot_time, truth.has_crashed);
            self.saved[index] = self.slurm.nodes[index].clone();
        }
        // Under someone else's reason, errors are only logged.
        if is_theirs(&self.slurm.nodes[index]) || self.hosts[index].memory.state == State::NotOurs {
            truth.release();
        }
    }

    /// A drain that slurmctld has lost cannot be told from one that a person has resumed.
    fn lose_changes(&mut self, index: usize) {
        if is_ours(&self.slurm.nodes[index]) && !is_ours(&self.saved[index]) {
            self.truths[index].release();
        }
        self.slurm.nodes[index] = self.saved[index].clone();
    }
}

fn simulate(seed: u64) {
    let mut slurm = Slurm::of(NODES);
    slurm.partitions = PARTITIONS.map(|(nodes, _)| nodes).into();
    slurm.keeps_reasons = seed & 2 > 0;
    slurm.forgives_crashes = seed.is_multiple_of(3);
    let mut hosts = vec![Host::new(); NODES];
    for (index, host) in hosts.iter_mut().enumerate() {
        let is_stated = index % 3 == 0;
        host.node.expected.ports = is_stated.then_some(2);
        host.node.expected.megabits = is_stated.then_some(400_000);
    }
    let mut cluster = Cluster {
        random: Rng::with_seed(seed),
        options: Options { drains_on_warning: seed & 1 > 0, ..Options::default() },
        slurm,
        saved: Vec::new(),
        hosts,
        truths: vec![Truth { is_booting: true, ..Truth::default() }; NODES],
        round: 0,
        silent_until: 0,
        seen: [0; 6],
        resumes_after_a_boot: 0,
    };
    for round in 0..ROUNDS {
        cluster.round = round;
        cluster.run_a_round();
    }
    for state in [State::Waiting, State::Drained, State::HeldBack, State::NotOurs] {
        assert!(cluster.seen[state as usize] > 2, "seed {seed} seldom gave {state:?}");
    }
    assert!(cluster.resumes_after_a_boot > 2, "seed {seed} seldom rebooted a drained node");
}

/// `DRAIN_SEEDS=500` tries more than the usual four.
#[test]
fn the_promises_hold_whatever_happens() {
    for seed in 0..std::env::var("DRAIN_SEEDS").map_or(4, |count| count.parse().unwrap()) {
        println!("seed {seed}");
        simulate(seed);
    }
}
