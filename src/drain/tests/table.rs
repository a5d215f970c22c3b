//! Table-driven tests of the drain decision.

use super::controller::{Delivery, PendingHook, Slurm};
use super::host::{Host, MINUTE};
use crate::drain::action::Change;
use crate::drain::decision::{Action, decide, note_manual_changes};
use crate::drain::memory::{Contact, State};
use crate::drain::node::Node;
use crate::drain::options::{Limit, Options, Role};
use crate::drain::reason::{sealed, unsealed};
use crate::ib::link::PortState::{Active, Down, Init};
use crate::slurm::nodes::state::States;

const DEAD: &str = "d0/1 DOWN; 1 of 2 ports healthy";
const ERRORS: &str = "d0/1 added 900 symbol_error; 2 of 2 ports healthy; new errors";

/// In `reason`, a `$` stands for the seal of the text before it.
fn node(states: &str, reason: &str, next_state: &str) -> Node {
    let mut parsed = States::default();
    parsed.add(states.as_bytes());
    let reason = match reason.split_once('$') {
        Some((text, rest)) => format!("{}{rest}", &*sealed(text.as_bytes())),
        None => reason.to_owned(),
    };
    Node { states: parsed.mask, reason: reason.into(), next_state: next_state.into() }
}

#[test]
fn the_first_health_check_of_a_boot_decides_by_the_nodes_state_in_slurm() {
    let (ours, ours_issued) = (&format!("{DEAD}$"), &format!("{DEAD}$ : reboot issued"));
    let (marked, marked_issued) = (&format!("{ERRORS}$"), &format!("{ERRORS}$ : reboot issued"));
    let (issued, asap) = ("reboot requested : reboot issued", "Reboot ASAP : reboot issued");
    #[rustfmt::skip]
    let cases: &[(&str, &str, &str, &str, &str)] = &[
        // States, reason and next state; then the action with a dead port, and with a healthy one.
        ("IDLE",                        "",                     "",       "drain",         "in_service"),
        ("ALLOCATED+POWERING_UP",       "",                     "",       "drain",         "in_service"),
        ("IDLE+DRAIN",                  ours,                   "",       "drained",       "resume"),
        ("IDLE+DRAIN",                  ours_issued,            "",       "drained",       "resume"),
        ("IDLE+DRAIN",                  "d1/1 INIT$",           "",       "reword",        "resume"),
        ("IDLE+DRAIN",                  marked,                 "",       "reword",        "drained"),
        ("IDLE+DRAIN",                  "new memory",           "",       "not_ours",      "not_ours"),
        ("IDLE+DRAIN",                  "d0/1 DOWN$ : ticket",  "",       "not_ours",      "not_ours"),
        ("IDLE+DRAIN",                  "",                     "",       "not_ours",      "not_ours"),
        ("DOWN",                        "Not responding",       "",       "not_ours",      "not_ours"),
        ("DOWN+DRAIN",                  ours,                   "",       "drained",       "drained"),
        ("IDLE+DRAIN+FAIL",             ours,                   "",       "drained",       "drained"),
        ("MIXED+REBOOT_REQUESTED",      "reboot requested",     "",       "drain",         "in_service"),
        ("MIXED+REBOOT_REQUESTED",      "new kernel",           "",       "not_ours",      "not_ours"),
        ("MIXED+DRAIN+REBOOT_REQUESTED", ours,                  "RESUME", "drained",       "drained"),
        ("DOWN+REBOOT_ISSUED",          issued,                 "",       "drain",         "in_service"),
        ("DOWN+REBOOT_ISSUED",          issued,                 "DOWN",   "waiting",       "in_service"),
        ("DOWN+DRAIN+REBOOT_ISSUED",    asap,                   "RESUME", "resume, drain", "in_service"),
        ("DOWN+DRAIN+REBOOT_ISSUED",    "new kernel : reboot issued", "RESUME", "not_ours", "not_ours"),
        ("DOWN+DRAIN+REBOOT_ISSUED",    ours_issued,            "",       "drained",       "drained"),
        ("DOWN+DRAIN+REBOOT_ISSUED",    ours_issued,            "RESUME", "resume, drain", "drained"),
        ("DOWN+DRAIN+REBOOT_ISSUED",    marked_issued,          "RESUME", "resume, drain", "resume, drain"),
    ];
    for &(states, reason, next_state, if_dead, if_sound) in cases {
        for (state, expected) in [(Down, if_dead), (Active, if_sound)] {
            let (mut host, options) = (Host::booted(), Options::default());
            host.cables[0].state = Some(state);
            let (mut health, node) =
                (host.check(&options, MINUTE), node(states, reason, next_state));
            note_manual_changes(&node, &mut health, &mut host.memory);
            let action = match decide(&health, &node, &host.memory, &options) {
                Action::Leave(state, _) => state.name(),
                Action::Drain { resumes_first: false, .. } => "drain",
                Action::Drain { resumes_first: true, .. } => "resume, drain",
                Action::Reword(_) => "reword",
                Action::Resume => "resume",
            };
            assert_eq!(action, expected, "{states} {reason:?} {next_state}, port state {state:?}");
        }
    }
}

/// Runs a scenario in steps of five minutes. Each step applies its events, by default to port 0, and
/// runs the hook. The expected text is the state, followed by the reason without its port counts.
#[track_caller]
fn scenario(options: Options, steps: &[(&str, &str)]) {
    let (mut host, mut slurm) = (Host::booted(), Slurm::of(8));
    for (&(events, expected), now) in steps.iter().zip((MINUTE..).step_by(5 * MINUTE as usize)) {
        let mut options = options;
        for event in events.split_whitespace() {
            let [cable, other] = &mut host.cables;
            match event {
                "up" => cable.state = Some(Active),
                "init" => cable.state = Some(Init),
                "down" => (cable.state, cable.downs) = (Some(Down), cable.downs + 1),
                "hang" => cable.state = None,
                "errors" => cable.errors += 900,
                "other-down" => other.state = Some(Down),
                "other-up" => other.state = Some(Active),
                "other-errors" => other.errors += 50,
                "reboot" => host = Host::booted(),
                "resume" => slurm.update(0, Change::Resume),
                "prolog" => options.role = Role::Prolog,
                "full" => (1..5).for_each(|other| slurm.update(other, Change::Drain(b"x [seal]"))),
                "room" => slurm.update(1, Change::Resume),
                _ => panic!("{event}"),
            }
        }
        host.memory = PendingHook::new(0, host.check(&options, now), &host.memory, &options)
            .finish(&mut slurm);
        let text = String::from_utf8_lossy(unsealed(&slurm.nodes[0].reason).unwrap_or_default());
        let clauses =
            text.split("; ").filter(|clause| !clause.is_empty() && !clause.ends_with("healthy"));
        let found: Vec<&str> = [host.memory.state.name()].into_iter().chain(clauses).collect();
        assert_eq!(found.join("; "), expected, "at minute {}, after {events:?}", now / MINUTE);
    }
}

fn strict() -> Options {
    Options { drains_on_warning: true, ..Options::default() }
}

const OK: &str = "in_service";
const IS_DOWN: &str = "drained; d0/1 DOWN";
const IS_INIT: &str = "drained; d0/1 INIT (no subnet manager)";
const HAS_ERRORS: &str = "drained; d0/1 added 900 symbol_error; new errors";
const WENT_DOWN: &str = "drained; d0/1 added 1 link_downed";
const IS_FLAPPING: &str = "drained; d0/1 flapping";

#[test]
fn a_lost_subnet_manager_gets_a_grace_but_not_at_boot_or_beside_a_dead_port() {
    scenario(strict(), &[("", OK), ("down init", "waiting"), ("", "waiting"), ("up", OK)]);
    scenario(
        strict(),
        &[("", OK), ("init", "waiting"), ("hang", OK), ("init", IS_INIT), ("up", OK)],
    );
    scenario(strict(), &[("init", IS_INIT)]);
    scenario(
        strict(),
        &[("", OK), ("init other-down", "drained; d1/1 DOWN; d0/1 INIT (no subnet manager)")],
    );
    scenario(strict(), &[("", OK), ("down", IS_DOWN), ("init", IS_INIT), ("up", OK)]);
}

#[test]
fn each_outage_has_its_own_grace_and_init_alone_excuses_no_errors() {
    let again = ("down init", "waiting");
    scenario(
        Options::default(),
        &[("", OK), ("init", "waiting"), ("", "waiting"), again, ("", "waiting"), ("", IS_INIT)],
    );
    scenario(
        Options::default(),
        &[
            ("", OK),
            again,
            again,
            again,
            ("down init", "drained; d0/1 INIT (no subnet manager); d0/1 flapping"),
        ],
    );
    scenario(strict(), &[("", OK), ("init", "waiting"), ("up errors", HAS_ERRORS)]);
    scenario(strict(), &[("", OK), again, ("up errors", OK)]);
}

#[test]
fn an_undo_leaves_a_drain_that_a_person_made_while_the_count_hung() {
    let (mut host, mut slurm, options) = (Host::booted(), Slurm::of(8), Options::default());
    host.cables[0].state = Some(Down);
    let mut hook = PendingHook::new(0, host.check(&options, MINUTE), &host.memory, &options);
    for delivery in
        [Delivery::Answered, Delivery::Answered, Delivery::Answered, Delivery::RequestLost]
    {
        assert!(hook.step(&mut slurm, delivery).is_none());
    }
    slurm.update(0, Change::Drain(b"keep out"));
    hook.finish(&mut slurm);
    assert_eq!(slurm.nodes[0], node("DRAIN", "keep out", ""));
}

#[test]
fn a_link_down_heals_itself_with_the_errors_that_it_caused() {
    scenario(strict(), &[("", OK), ("down up errors", WENT_DOWN), ("prolog", WENT_DOWN), ("", OK)]);
    scenario(strict(), &[("", OK), ("down", IS_DOWN), ("up errors", IS_DOWN), ("", OK)]);
    scenario(Options::default(), &[("", OK), ("down up errors", OK)]);
}

#[test]
fn errors_need_a_person_even_after_a_reboot() {
    let both = "drained; d1/1 DOWN; d0/1 added 900 symbol_error; new errors";
    scenario(
        strict(),
        &[
            ("", OK),
            ("errors", HAS_ERRORS),
            ("other-down", both),
            ("other-up", HAS_ERRORS),
            ("reboot", HAS_ERRORS),
            ("", HAS_ERRORS),
            ("resume", OK),
        ],
    );
    let later = "drained; d1/1 DOWN; earlier: d0/1 added 900 symbol_error; 2 of 2 ports healthy, new errors; new errors";
    scenario(
        strict(),
        &[("", OK), ("errors", HAS_ERRORS), ("reboot other-down", later), ("other-up", HAS_ERRORS)],
    );
    scenario(
        strict(),
        &[
            ("", OK),
            ("down other-errors", "drained; d0/1 DOWN; d1/1 added 50 symbol_error; new errors"),
        ],
    );
}

#[test]
fn without_drain_on_warning_errors_only_put_off_a_resume() {
    scenario(Options::default(), &[("", OK), ("errors", OK), ("down", IS_DOWN), ("up", OK)]);
    scenario(
        Options::default(),
        &[("down", IS_DOWN), ("up other-errors", "drained; d1/1 added 50 symbol_error"), ("", OK)],
    );
}

#[test]
fn a_flapping_port_stays_drained_until_it_has_been_quiet_for_the_window() {
    let quiet = [("", IS_FLAPPING), ("", IS_FLAPPING), ("", IS_FLAPPING), ("", OK)];
    let start =
        [("", OK), ("down up", WENT_DOWN), ("down up", WENT_DOWN), ("down up", IS_FLAPPING)];
    scenario(strict(), &[start, quiet].concat());
    let start = [
        ("", OK),
        ("down up down up", OK),
        ("down", "drained; d0/1 DOWN; d0/1 flapping"),
        ("up", IS_FLAPPING),
    ];
    scenario(Options::default(), &[&start, &quiet[1..]].concat());
    // These three link downs may have been minutes apart, so they are not flapping.
    scenario(strict(), &[("", OK), ("down down down up", "drained; d0/1 added 3 link_downed")]);
}

#[test]
fn a_persons_resume_forgives_the_work_on_the_cable_but_not_a_dead_port() {
    scenario(
        strict(),
        &[
            ("", OK),
            ("errors", HAS_ERRORS),
            ("down down down up other-errors resume prolog", OK),
            ("", OK),
            ("errors", HAS_ERRORS),
        ],
    );
    scenario(strict(), &[("", OK), ("errors", HAS_ERRORS), ("down resume", IS_DOWN)]);
}

#[test]
fn unknown_changes_nothing_and_loses_nothing_unless_the_site_asks() {
    scenario(
        strict(),
        &[("", OK), ("hang", OK), ("", OK), ("", OK), ("down", IS_DOWN), ("hang", IS_DOWN)],
    );
    scenario(
        strict(),
        &[
            ("", OK),
            ("hang other-errors", "waiting"),
            ("up", "drained; d1/1 added 50 symbol_error; new errors"),
        ],
    );
    let options = Options { drains_unreadable: true, ..Options::default() };
    scenario(
        options,
        &[
            ("", OK),
            ("hang", "waiting"),
            ("up", OK),
            ("hang", "waiting"),
            ("", "waiting"),
            ("", "drained; d0/1 could not be read"),
            ("up", OK),
        ],
    );
}

#[test]
fn a_node_that_is_held_back_keeps_its_errors() {
    scenario(
        strict(),
        &[("", OK), ("full errors", "held_back"), ("", "held_back"), ("room", HAS_ERRORS)],
    );
    scenario(strict(), &[("", OK), ("full down", "held_back"), ("up", OK)]);
    scenario(Options { limit: Limit::OFF, ..strict() }, &[("full down", IS_DOWN)]);
    scenario(Options { limit: Limit::Nodes(5), ..strict() }, &[("full down", IS_DOWN)]);
}

#[test]
fn a_dry_run_changes_nothing() {
    let options = Options { is_dry_run: true, ..strict() };
    scenario(
        options,
        &[
            ("", OK),
            ("errors", "would_drain"),
            ("", OK),
            ("down", "would_drain"),
            ("full", "held_back"),
        ],
    );
}

#[test]
fn a_drain_that_cannot_be_counted_is_taken_back_now_or_by_the_next_run() {
    use Delivery::{Answered, RequestLost};
    let asap = node("MIXED+DRAIN+REBOOT_REQUESTED", "Reboot ASAP", "RESUME");
    // The calls are: show the node, count, drain, count again, show the node again, undo.
    for (before, undo) in
        [(Node::default(), Answered), (asap, Answered), (Node::default(), RequestLost)]
    {
        let (mut host, mut slurm, options) = (Host::booted(), Slurm::of(8), Options::default());
        (host.cables[0].state, slurm.nodes[0]) = (Some(Down), before.clone());
        let mut hook = PendingHook::new(0, host.check(&options, MINUTE), &host.memory, &options);
        let deliveries = [Answered, Answered, Answered, RequestLost, RequestLost, undo];
        (host.memory, _) =
            deliveries.into_iter().find_map(|delivery| hook.step(&mut slurm, delivery)).unwrap();
        assert_eq!((host.memory.state, host.memory.contact), (State::Waiting, Contact::Unsure));
        assert_eq!(slurm.nodes[0] == before, undo == Answered);

        (1..5).for_each(|other| slurm.update(other, Change::Drain(b"x [seal]")));
        let memory = PendingHook::new(0, host.check(&options, 2 * MINUTE), &host.memory, &options)
            .finish(&mut slurm);
        assert_eq!((memory.state, &slurm.nodes[0]), (State::HeldBack, &before));
    }
}
