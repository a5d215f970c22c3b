//! The alerts and the panels of `cables`.

use super::dashboards::query_of;
use super::history::{Alert, History, warning};
use super::machine::Machine;
use super::setup::{ADAPTED, DEFAULT, Setup};
use crate::support::*;

const HIGH_BER: &str = "InfinibandHighBitErrorRate";
const OPTICS: &str = "InfinibandOpticsOutOfRange";

fn run_with(machine: &mut Machine, setup: &Setup, reply: &str, minutes: usize) {
    let cables = Metrics::parse(&machine.cables_page(setup, reply));
    machine.run_beside(&[&cables], minutes);
}

/// Its plan gives the switch port and the cable's label.
fn planned(setup: &Setup, name: &str) -> Machine {
    let mut machine = Machine::new(setup, name, 1, "");
    let plan = machine
        .tree
        .write("plan.csv", "device,switch,switch_port,cable\nmlx5_0,leaf07,12,R7-C12\n");
    machine.add_flags(&format!("--plan {plan}"));
    machine
}

fn alerts(machine: &Machine) -> [Alert; 2] {
    let port = format!("{} mlx5_0 port 1", machine.name);
    let errors = format!("{port} receives more bit errors than its limit allows");
    let optics = format!("The temperature or the light of {port} is outside its module's limits");
    [
        warning(HIGH_BER, &errors).with("problem", "high_ber"),
        warning(OPTICS, &optics).with("problem", "optics"),
    ]
    .map(|alert| alert.on(machine).port_of("mlx5_0").saying("serial_number", "MT0000FAKE01"))
}

#[test]
fn a_bad_cable_is_named_across_a_flap_until_it_is_replaced_and_sound_ones_stay_quiet() {
    let bad = fixture_text("mlxlink/4.33-bad.json");
    let new = fixture_text("mlxlink/4.21-ndr.json").replace("FAKE01", "FAKE02");
    let down = fixture_text("mlxlink/4.21-down.json");
    for setup in [&DEFAULT, &ADAPTED] {
        let mut known = planned(setup, "known");
        let mut unknown = Machine::new(setup, "unknown", 1, "");
        let mut sound = Machine::new(setup, "sound", 1, "");
        for (reply, minutes) in [(&bad, 10), (&down, 6), (&bad, 5), (&new, 12)] {
            run_with(&mut known, setup, reply, minutes);
            run_with(&mut unknown, setup, reply, minutes);
        }
        unknown.scrapes[7] = None;
        for name in ["copper", "down", "unplugged", "eth"] {
            run_with(&mut sound, setup, &fixture_text(&format!("mlxlink/4.21-{name}.json")), 9);
        }

        let mut history = History::of(setup, [&known, &unknown, &sound]);
        for step in [2, 7, 15, 22] {
            let named = alerts(&known)
                .map(|it| it.saying("switch_port", "leaf07 port 12").saying("cable", "R7-C12"));
            history = named
                .into_iter()
                .chain(alerts(&unknown))
                .fold(history, |all, alert| all.fires(step, alert));
        }
        history.stays_quiet(32, HIGH_BER).stays_quiet(32, OPTICS).and_nothing_else();
    }
}

#[test]
fn the_fabrics_tables_name_the_cable_and_leave_out_dark_links_and_old_files() {
    let mut bad = planned(&DEFAULT, "bad");
    run_with(&mut bad, &DEFAULT, &fixture_text("mlxlink/4.33-bad.json"), 3);
    bad.serve_old_file(12);
    let mut down = Machine::new(&DEFAULT, "down", 1, "");
    run_with(
        &mut down,
        &DEFAULT,
        &fixture_text("mlxlink/4.21-down.json").replace("-40,", "-30,"),
        15,
    );

    let files = DEFAULT.installed_files();
    let mut history = History::of(&DEFAULT, [&bad, &down]);
    for (title, nodes, value) in [
        ("Worst raw BER", ".*", 2e-5),
        ("Dimmest lanes", ".*", -15.0),
        ("Hottest modules", "bad", 54.0),
    ] {
        let query = query_of(&files, "fabric.json", title, nodes);
        let query = format!("min by (instance, peer_port, serial_number) ({query})");
        let row = "{instance='bad', peer_port='12', serial_number='MT0000FAKE01'}".to_owned();
        history = history.gives(2, &query, &[(row, value)]).gives(14, &query, &[]);
    }
    history.holds();
}
