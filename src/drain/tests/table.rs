//! Table-driven tests of the drain decision.

use super::controller::{Call, Delivery, PendingHook, Slurm};
use super::host::{DEAD, HUNG, Host, INIT, MINUTE, SLOW, UP};
use crate::drain::rules::decision::{Action, decide, notice};
use crate::drain::rules::limit::Change;
use crate::drain::rules::memory::{Contact, State};
use crate::drain::rules::node::Node;
use crate::drain::rules::options::{Limit, Options, Role};
use crate::drain::rules::seal::{NO_REASON, sealed, unsealed};
use crate::ib::verdict::Flaps;
use crate::ib::verdict::tests::node::minutes;
use crate::slurm::nodes::state::States;

const FAULT: &str = "d0/1 DOWN (Polling); 1 of 2 ports healthy; needs 1x400 IB, 1xany IB";
const ERRORS: &str =
    "d0/1 added 900 symbol_error; 2 of 2 ports healthy; new errors; needs 2x400 IB";

/// In `reason`, a `$` stands for the seal of the text before it.
fn node(states: &str, reason: &str, next_state: &str) -> Node {
    let mut parsed = States::default();
    parsed.add(states.as_bytes());
    let reason = match reason.split_once('$') {
        Some((text, rest)) => format!("{}{rest}", &*sealed(text.as_bytes())),
        None => reason.to_owned(),
    };
    Node {
        states: parsed.mask,
        reason: reason.into(),
        next_state: next_state.into(),
        ..Node::default()
    }
}

#[test]
fn the_first_health_check_of_a_boot_decides_by_the_nodes_state_in_slurm() {
    let (ours, ours_issued) = (&format!("{FAULT}$"), &format!("{FAULT}$ : reboot issued"));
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
        ("MIXED+REBOOT_REQUESTED",      "new kernel",           "",       "drain",         "in_service"),
        ("IDLE",                        "new cable",            "",       "drain",         "in_service"),
        ("IDLE",                        marked,                 "",       "drain",         "in_service"),
        ("IDLE+DRAIN",                  "reboot requested",     "",       "not_ours",      "not_ours"),
        ("MIXED+DRAIN+REBOOT_REQUESTED", NO_REASON,             "",       "drain",         "in_service"),
        ("MIXED+DRAIN+POWER_DOWN",      ours,                   "",       "drained",       "drained"),
        ("MIXED+DRAIN+REBOOT_REQUESTED", ours,                  "RESUME", "drained",       "drained"),
        ("DOWN+REBOOT_ISSUED",          issued,                 "",       "drain",         "in_service"),
        ("DOWN+REBOOT_ISSUED",          "new kernel : reboot issued", "", "drain",         "in_service"),
        ("DOWN+REBOOT_ISSUED",          "new kernel : reboot issued", "DOWN", "not_ours",  "not_ours"),
        ("DOWN+REBOOT_ISSUED",          issued,                 "DOWN",   "waiting",       "in_service"),
        ("DOWN+DRAIN+REBOOT_ISSUED",    asap,                   "RESUME", "drain",         "in_service"),
        ("DOWN+DRAIN+REBOOT_ISSUED",    "new kernel : reboot issued", "RESUME", "not_ours", "not_ours"),
        ("DOWN+DRAIN+REBOOT_ISSUED",    ours_issued,            "",       "drained",       "drained"),
        ("DOWN+DRAIN+REBOOT_ISSUED",    ours_issued,            "RESUME", "renew",         "drained"),
        ("DOWN+DRAIN+REBOOT_ISSUED",    marked_issued,          "RESUME", "renew",         "renew"),
    ];
    for &(states, reason, next_state, if_dead, if_sound) in cases {
        for (link, expected) in [(DEAD, if_dead), (UP, if_sound)] {
            let (mut host, options) = (Host::new(), Options::default());
            host.cables[0].link = link;
            let mut health = host.check(&options, MINUTE);
            let node = node(states, reason, next_state);
            notice(&node, &mut health, &mut host.memory);
            let action = match decide(&health, &node, &host.memory, &options) {
                Action::Leave(state, _) => state.name(),
                Action::Drain(_) => "drain",
                Action::Renew(_) => "renew",
                Action::Reword(_) => "reword",
                Action::Resume => "resume",
            };
            assert_eq!(action, expected, "{states} {reason:?} {next_state}, port {link}");
        }
    }
}

/// Runs a scenario in steps of five minutes. Each step applies its events, by default to port 0, and runs the
/// hook. The expected text is the state, followed by the reason without its counts and needs.
#[track_caller]
fn scenario(options: Options, steps: &[(&str, &str)]) {
    let (mut host, mut slurm) = (Host::new(), Slurm::of(8));
    host.node.expected.limits.flaps = Some(Flaps { downs: 3, window: minutes(20) });
    let mut saved = Node::default();
    for (&(events, expected), now) in steps.iter().zip((MINUTE..).step_by(5 * MINUTE as usize)) {
        let mut options = options;
        for event in events.split_whitespace() {
            let [cable, other] = &mut host.cables;
            match event {
                "up" => cable.link = UP,
                "init" => cable.link = INIT,
                "slow" => cable.link = SLOW,
                "down" => (cable.link, cable.downs) = (DEAD, cable.downs + 1),
                "hang" => cable.link = HUNG,
                "errors" => cable.errors += 900,
                "drip" => cable.errors += 4,
                "other-down" => other.link = DEAD,
                "other-slow" => other.link = SLOW,
                "other-up" => other.link = UP,
                "other-errors" => other.errors += 50,
                "reboot" => host.reboot(now),
                "training" => host.node.end_of_boot = host.node.end_of_boot.after(minutes(7)),
                "forget" => {
                    host.read(now - 1);
                    host.node.forget();
                }
                "no-flags" => host.node.expected.ports = None,
                "expect-1" => host.node.expected.ports = Some(1),
                "expect-200" => host.node.expected.megabits = Some(200_000),
                "prolog" => (options.role, host.job) = (Role::Prolog, Some(7)),
                "epilog" => options.role = Role::Epilog,
                "resume" => slurm.update(0, Change::Resume),
                "theirs" => slurm.update(0, Change::Drain(b"keep out")),
                "asap" => slurm.issue_reboot(0, "RESUME"),
                "register" => slurm.register(0, now, false),
                "returns" => slurm.forgives_crashes = true,
                "save" => saved = slurm.nodes[0].clone(),
                "restore" => slurm.nodes[0] = saved.clone(),
                "full" => (1..5).for_each(|other| slurm.update(other, Change::Drain(b"x [seal]"))),
                "room" => slurm.update(1, Change::Resume),
                _ => panic!("{event}"),
            }
        }
        PendingHook::start(0, &mut host, &options, now).finish(&mut host, &mut slurm);
        let text = String::from_utf8_lossy(unsealed(&slurm.nodes[0].reason).unwrap_or_default());
        let is_shown =
            |it: &&str| !it.is_empty() && !it.ends_with("healthy") && !it.starts_with("needs");
        let clauses = text.split("; ").filter(is_shown);
        let found: Vec<&str> = [host.memory.state.name()].into_iter().chain(clauses).collect();
        let found = found.join("; ").replace(" (Polling)", "").replace(" (Disabled)", "");
        assert_eq!(found, expected, "at minute {}, after {events:?}", now / MINUTE);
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
const IS_SLOW: &str = "drained; d0/1 at 200 Gb/s, was 400";
const CAME_WITH_IT: &str = "drained; d0/1 added 900 symbol_error";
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
    scenario(strict(), &[("", OK), again, ("up errors", CAME_WITH_IT)]);
}

#[test]
fn each_change_comes_straight_after_a_look_at_the_node() {
    use Call::{Count, Look, Update};
    let (mut host, mut slurm, options) = (Host::new(), Slurm::of(8), Options::default());
    host.cables[0].link = DEAD;
    let mut hook = PendingHook::start(0, &mut host, &options, MINUTE);
    while hook.calls.last() != Some(&Update) {
        hook.step(&mut host, &mut slurm, Delivery::Answered);
    }
    (1..5).for_each(|other| slurm.update(other, Change::Drain(b"x [seal]")));
    assert_eq!(
        hook.finish(&mut host, &mut slurm),
        [Look, Count, Look, Update, Count, Look, Update]
    );
    assert_eq!((host.memory.state, &slurm.nodes[0]), (State::HeldBack, &Node::default()));
}

#[test]
fn an_undo_leaves_what_a_person_did_while_the_count_hung() {
    use Delivery::{Answered, RequestLost};
    let ours = format!("{FAULT}$");
    for theirs in [node("DRAIN", "keep out", ""), node("DRAIN+POWER_DOWN", &ours, "")] {
        for last_look in [Answered, RequestLost] {
            let (mut host, mut slurm, options) = (Host::new(), Slurm::of(8), Options::default());
            host.cables[0].link = DEAD;
            let mut hook = PendingHook::start(0, &mut host, &options, MINUTE);
            for delivery in [Answered, Answered, Answered, Answered, RequestLost] {
                assert!(hook.step(&mut host, &mut slurm, delivery).is_none());
            }
            slurm.nodes[0] = theirs.clone();
            assert!(hook.step(&mut host, &mut slurm, last_look).is_some());
            assert_eq!(slurm.nodes[0], theirs);
        }
    }
}

#[test]
fn a_link_down_heals_itself_and_its_errors_do_after_15_minutes() {
    scenario(strict(), &[("", OK), ("down up", WENT_DOWN), ("prolog", WENT_DOWN), ("", OK)]);
    let wait = [("", CAME_WITH_IT), ("", CAME_WITH_IT), ("", OK)];
    scenario(strict(), &[&[("", OK), ("down up errors", CAME_WITH_IT)], &wait[..]].concat());
    let repair = [("", OK), ("down", IS_DOWN), ("up errors", CAME_WITH_IT)];
    scenario(strict(), &[repair, wait].concat());
    scenario(strict(), &[&repair[..], &[("reboot", CAME_WITH_IT)], &wait].concat());
    scenario(Options::default(), &[("", OK), ("down up errors", OK)]);
}

#[test]
fn errors_that_drip_need_a_person_but_not_those_of_a_boot() {
    let dripped = "drained; d0/1 added 12 symbol_error; new errors during job 7";
    let start = [("prolog", OK), ("drip", OK), ("drip", OK), ("drip", dripped)];
    scenario(strict(), &[start, [("", dripped); 4]].concat());
    scenario(strict(), &[("training", OK), ("prolog errors", OK), ("", OK), ("epilog", OK)]);
    // The verdict dates these after the boot, but they may be from its end.
    let late = [("training", OK), ("", OK), ("errors", CAME_WITH_IT), ("", CAME_WITH_IT)];
    scenario(strict(), &[&late[..], &[("", CAME_WITH_IT), ("", OK)]].concat());
}

#[test]
fn forgetting_is_not_fixing() {
    let options = Options::default();
    for (fault, reason, release) in [("down", IS_DOWN, "expect-1"), ("slow", IS_SLOW, "expect-200")]
    {
        for end in ["up", "forget", "resume", release] {
            let held = [("no-flags", OK), (fault, reason), ("reboot", reason), ("", reason)];
            scenario(options, &[&held[..], &[("reboot", reason), (end, OK), ("", OK)]].concat());
        }
    }
    // A stated number says nothing about the rate, and a forget from before the drain accepts nothing.
    scenario(options, &[("", OK), ("slow", IS_SLOW), ("reboot", IS_SLOW), ("up", OK)]);
    let lost = "drained; d0/1 DOWN";
    scenario(options, &[("down reboot forget", lost), ("no-flags", lost), ("up", OK)]);
    let other = "drained; d1/1 DOWN";
    scenario(
        options,
        &[
            ("no-flags", OK),
            ("down", IS_DOWN),
            ("reboot", IS_DOWN),
            ("other-down", other),
            ("other-up", other),
            ("up", OK),
        ],
    );
}

#[test]
fn a_drain_outlasts_a_reboot_that_would_lift_it_even_if_the_status_is_unknown() {
    let errors = [("", OK), ("errors", HAS_ERRORS), ("asap reboot hang", HAS_ERRORS)];
    scenario(
        strict(),
        &[&errors[..], &[("register up", HAS_ERRORS), ("forget", HAS_ERRORS)]].concat(),
    );
    let dead = [("no-flags", OK), ("down", IS_DOWN), ("full asap reboot", IS_DOWN)];
    scenario(strict(), &[&dead[..], &[("register", IS_DOWN), ("up", OK)]].concat());
}

#[test]
fn a_drain_does_not_hide_a_crash_unless_slurm_would_have_returned_the_node() {
    let crashed = "drained; unexpectedly rebooted";
    let late_link = [("register", OK), ("", OK), ("reboot init", IS_INIT)];
    let held = [("register up", crashed), ("asap reboot", crashed), ("register", crashed)];
    scenario(Options::default(), &[&late_link[..], &held, &[("resume", OK)]].concat());
    scenario(Options::default(), &[&late_link[..], &[("returns register up", OK)]].concat());
    let mended =
        [("register", OK), ("down", IS_DOWN), ("up reboot", IS_DOWN), ("register", crashed)];
    scenario(Options::default(), &mended);
}

#[test]
fn a_crash_is_noticed_even_if_the_node_has_registered_before_the_first_look() {
    for (suffix, boot_time, state) in [
        ("", 2000, State::Drained),
        ("", 500, State::InService),
        (" : reboot issued", 2000, State::InService),
    ] {
        let (mut host, mut slurm, options) = (Host::new(), Slurm::of(8), Options::default());
        let ours = node("IDLE+DRAIN", &format!("{FAULT}${suffix}"), "");
        slurm.nodes[0] = Node { boot_time: Some(boot_time), reason_time: Some(1000), ..ours };
        let mut first = PendingHook::start(0, &mut host, &options, MINUTE);
        assert_eq!(first.step(&mut host, &mut slurm, Delivery::RequestLost), Some(false));
        PendingHook::start(0, &mut host, &options, 6 * MINUTE).finish(&mut host, &mut slurm);
        assert_eq!(host.memory.state, state, "{suffix:?} {boot_time}");
    }
}

#[test]
fn a_resume_does_not_forgive_the_errors_of_the_next_job() {
    let repair = [("", OK), ("theirs down", "not_ours"), ("up", "not_ours")];
    let blamed = "drained; d1/1 added 50 symbol_error; new errors during job 7";
    let job = [("resume prolog", OK), ("other-errors epilog", blamed)];
    scenario(strict(), &[&repair[..], &job].concat());
}

#[test]
fn a_port_that_slows_down_while_another_is_lacking_is_not_forgotten() {
    let both = "drained; d0/1 at 200 Gb/s, was 400; d1/1 DOWN";
    let start = [
        ("down other-down", "drained; d0/1 DOWN; d1/1 DOWN"),
        ("up", "drained; d1/1 DOWN"),
        ("slow", both),
    ];
    let end = [("other-slow reboot", both), ("", both), ("up", OK)];
    scenario(Options::default(), &[start, end].concat());
}

#[test]
fn a_resume_that_the_controller_loses_is_sent_again() {
    let start = [("", OK), ("down", IS_DOWN), ("save up", OK), ("", OK), ("restore", OK)];
    scenario(Options::default(), &start);
}

#[test]
fn a_seal_that_outlives_a_resume_is_overwritten() {
    let (mut host, mut slurm) = (Host::new(), Slurm::of(8));
    slurm.keeps_reasons = true;
    slurm.nodes[0] = node("IDLE", &format!("{ERRORS}$"), "");
    PendingHook::start(0, &mut host, &strict(), MINUTE).finish(&mut host, &mut slurm);
    assert_eq!(slurm.nodes[0], node("IDLE", NO_REASON, ""));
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
    let flap = ("down up", OK);
    let lasting = [("no-flags", OK), flap, flap, flap, ("down up", IS_FLAPPING)];
    scenario(Options::default(), &[&lasting[..], &quiet].concat());
    scenario(Options::default(), &[&lasting[..], &[("reboot", IS_FLAPPING)], &quiet].concat());
    let again = [("reboot", IS_FLAPPING), ("down up", IS_FLAPPING)];
    scenario(Options::default(), &[&lasting[..], &again, &quiet].concat());
    scenario(Options::default(), &[&lasting[..], &[("resume", OK), flap]].concat());
    // A switch's upgrade is only a warning.
    scenario(
        Options::default(),
        &[("", OK), ("down up down up", OK), ("down", IS_DOWN), ("up", OK)],
    );
}

#[test]
fn a_persons_resume_forgives_the_work_on_the_cable_but_not_a_dead_port() {
    scenario(
        strict(),
        &[
            ("", OK),
            ("errors", HAS_ERRORS),
            ("down down down up other-errors resume", OK),
            ("", OK),
            ("errors", HAS_ERRORS),
        ],
    );
    scenario(strict(), &[("", OK), ("errors", HAS_ERRORS), ("down resume", IS_DOWN)]);
    let repair = ("down up errors", "not_ours");
    let theirs = [("", OK), ("down", IS_DOWN), ("theirs", "not_ours"), repair, repair];
    for options in [strict(), Options::default()] {
        scenario(options, &[&theirs[..], &[("resume", OK), ("", OK)]].concat());
    }
    scenario(Options::default(), &[&theirs[..], &[("resume", OK), ("down up", OK)]].concat());
    scenario(strict(), &[("", OK), ("down up errors other-errors forget", OK)]);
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
            ("", "would_drain"),
            ("", "would_drain"),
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
    // The calls are a look, a count, a look, the drain, a count, a look and the undo.
    let sent = [Answered, Answered, Answered, Answered, RequestLost];
    for (before, rest) in [
        (Node::default(), &[Answered, Answered][..]),
        (asap, &[Answered, Answered]),
        (Node::default(), &[Answered, RequestLost]),
        (Node::default(), &[RequestLost]),
    ] {
        let (mut host, mut slurm, options) = (Host::new(), Slurm::of(8), Options::default());
        host.cables[0].link = DEAD;
        slurm.nodes[0] = before.clone();
        let mut hook = PendingHook::start(0, &mut host, &options, MINUTE);
        let outcome = sent.iter().chain(rest).find_map(|it| hook.step(&mut host, &mut slurm, *it));
        assert_eq!(outcome, Some(false));
        assert_eq!((host.memory.state, host.memory.contact), (State::Waiting, Contact::Unsure));
        assert_eq!(slurm.nodes[0] == before, !rest.contains(&RequestLost));

        (1..5).for_each(|other| slurm.update(other, Change::Drain(b"x [seal]")));
        PendingHook::start(0, &mut host, &options, 2 * MINUTE).finish(&mut host, &mut slurm);
        assert_eq!((host.memory.state, &slurm.nodes[0]), (State::HeldBack, &before));
    }
}
