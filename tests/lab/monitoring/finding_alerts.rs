//! Each finding that affects the status raises one alert, which a missed scrape does not resolve.

use std::collections::BTreeSet;

use super::history::{History, critical, warning};
use super::machine::{Machine, pci_address};
use super::peer_pages::peer_page;
use super::setup::{ADAPTED, DEFAULT, SETUPS, Setup};
use crate::support::node::*;
use crate::support::*;

const TOO_FEW: &str = "InfinibandTooFewHealthyPorts";
const PORT_DOWN: &str = "InfinibandPortDown";
const BOND: &str = "InfinibandBondDegraded";
const UNREADABLE: &str = "InfinibandAdapterUnreadable";
const HALF_WIDTH: &str = "200 Gb/sec (2X NDR)";
/// Every wait of an alert is over by this step.
const MISSED_STEP: usize = 35;

/// The fault's name, its finding's problem and severity, and its alert.
type Outcome = (&'static str, &'static str, &'static str);
/// It changes a node of four adapters, and is told the step.
type Fault = fn(&Scratch, u64);

fn write_pcie(tree: &Scratch, file: &str, text: &str) {
    tree.write(&format!("devices/{}/current_link_{file}", pci_address(0)), text);
}

/// Makes the first port a slower Ethernet port, as a front end is.
fn front_end(tree: &Scratch) -> Port<'_> {
    tree.port("mlx5_0", 1).layer("Ethernet").file("rate", "25 Gb/sec (1X EDR)")
}

fn bond_with_a_dead_member(tree: &Scratch) {
    front_end(tree).file("gid_attrs/ndevs/0", "bond0");
    tree.write("class/net/bond0/bonding/slaves", "eth0 eth1\n");
    for (member, status) in [("eth0", "up\n"), ("eth1", "down\n")] {
        tree.write(&format!("class/net/{member}/bonding_slave/mii_status"), status);
        tree.write(&format!("class/net/{member}/speed"), "25000\n");
    }
}

fn remove_once(tree: &Scratch, step: u64, path: &str) {
    if step == 1 {
        tree.remove(path);
    }
}

#[rustfmt::skip]
const FAULTS: &[(Outcome, Fault)] = &[
    (("dead", "down critical", TOO_FEW), |tree, _| _ = tree.port("mlx5_0", 1).state(POLLING)),
    (("switched-off", "disabled critical", TOO_FEW), |tree, step| {
        tree.port("mlx5_0", 1).state(if step == 0 { ACTIVE } else { DISABLED });
    }),
    (("orphan", "no_subnet_manager critical", TOO_FEW), |tree, step| {
        tree.port("mlx5_0", 1).state(if step == 0 { ACTIVE } else { INIT });
    }),
    (("gone", "missing critical", TOO_FEW), |tree, step| {
        remove_once(tree, step, "class/infiniband/mlx5_0");
    }),
    (("slowed", "slow critical", TOO_FEW), |tree, step| {
        tree.port("mlx5_0", 1).file("rate", if step == 0 { "400 Gb/sec (4X NDR)" } else { HALF_WIDTH });
    }),
    (("no-verbs", "no_verbs_device critical", TOO_FEW), |tree, _| {
        (1..4).for_each(|index| tree.add_verbs_device(&format!("mlx5_{index}"), index));
    }),
    (("flapping", "flapping critical", "InfinibandLinkFlapping"), |tree, step| {
        tree.port("mlx5_0", 1).counter("link_downed", step / 6);
    }),
    (("flapped-to-death", "down critical, flapping critical", "InfinibandLinkFlapping"), |tree, step| {
        let port = tree.port("mlx5_0", 1).counter("link_downed", (step / 6).min(3));
        port.state(if step < 18 { ACTIVE } else { POLLING });
    }),
    (("repaired", "flapping warning", "InfinibandLinkFlapping"), |tree, step| {
        tree.port("mlx5_0", 1).counter("link_downed", step.min(3));
    }),
    (("never-up", "down warning", PORT_DOWN), |tree, _| {
        tree.port("mlx5_0", 1).state(POLLING).file("lid", "0xffff").file("sm_lid", "0x0");
    }),
    (("never-managed", "no_subnet_manager warning", PORT_DOWN), |tree, _| {
        tree.port("mlx5_0", 1).state(INIT).file("lid", "0xffff").file("sm_lid", "0x0");
    }),
    (("dead-front-end", "down warning", PORT_DOWN), |tree, step| {
        front_end(tree).state(if step == 0 { ACTIVE } else { DISABLED });
    }),
    (("gone-front-end", "missing warning", PORT_DOWN), |tree, step| {
        if step == 0 {
            front_end(tree);
        }
        remove_once(tree, step, "class/infiniband/mlx5_0");
    }),
    (("half-bond", "bond_degraded warning", BOND), |tree, _| bond_with_a_dead_member(tree)),
    (("outvoted", "slow warning", "InfinibandSlowerThanSiblings"), |tree, _| {
        tree.port("mlx5_0", 1).file("rate", HALF_WIDTH);
    }),
    (("noisy", "link_errors warning", "InfinibandErrorsRising"), |tree, step| {
        tree.port("mlx5_0", 1).counter("symbol_error", 2 * step);
    }),
    (("mute", "adapter_errors warning", "InfinibandAdapterErrorsRising"), |tree, step| {
        tree.write("class/infiniband/mlx5_0/hw_counters/no_completion_cmds", format!("{step}\n"));
    }),
    (("full", "saturated warning", "InfinibandCounterSaturated"), |tree, _| {
        tree.port("mlx5_0", 1).counter("symbol_error", 65535);
    }),
    (("narrow", "pcie_narrow warning", "InfinibandPcieLinkNarrow"), |tree, _| write_pcie(tree, "width", "4\n")),
    (("gen1", "pcie_slow warning", "InfinibandPcieLinkSlow"), |tree, _| write_pcie(tree, "speed", "2.5 GT/s PCIe\n")),
    (("garbled", "not_checked unknown", "HpcTextfileValuesUnreadable"), |tree, _| {
        tree.port("mlx5_0", 1).file("counters/symbol_error", "garbage");
    }),
    (("blind", "unreadable unknown", "HpcTextfileCollectionFailed"), |tree, step| {
        if step == 0 {
            tree.break_directory("class/infiniband");
        }
    }),
];

/// The problems and severities of the machine's last page.
fn findings(machine: &Machine) -> String {
    let series = machine.scrapes.last().unwrap().as_ref().unwrap().page.series.keys();
    let findings = series.filter(|(name, _)| name.ends_with("infiniband_finding"));
    let words = findings.map(|(_, labels)| format!("{} {}", labels["problem"], labels["severity"]));
    Vec::from_iter(words.collect::<BTreeSet<_>>()).join(", ")
}

fn each_raises_just_its_alert(setup: &Setup, mut cases: Vec<(Outcome, Machine)>) {
    let mut firing = Vec::new();
    for ((name, finding, alert), machine) in &mut cases {
        assert_eq!(findings(machine), *finding, "{name}");
        machine.scrapes[MISSED_STEP] = None;
        firing.push((format!("{{alertname={alert:?}, instance={name:?}}}"), 1.0));
    }
    let count = |alerts| format!("count by (alertname, instance) ({alerts})");
    let mut history = History::of(setup, cases.iter().map(|(_, machine)| machine));
    for step in MISSED_STEP - 1..MISSED_STEP + 3 {
        history = history.gives(step, &count("ALERTS{alertstate='firing'}"), &firing);
    }
    let ever = "group without (severity) (present_over_time(ALERTS{alertstate='firing'}[1h]))";
    history.gives(MISSED_STEP + 3, &count(ever), &firing).holds();
}

#[test]
fn each_fault_of_a_node_without_flags_raises_one_alert() {
    for setup in [&DEFAULT, &ADAPTED] {
        let case = |&(outcome, fault): &(Outcome, Fault)| {
            let mut machine = Machine::new(setup, outcome.0, 4, "");
            machine.tree.port("mlx5_0", 1).file("sm_lid", "0x1");
            for step in 0..40 {
                fault(&machine.tree, step);
                machine.run_for(1);
            }
            (outcome, machine)
        };
        each_raises_just_its_alert(setup, FAULTS.iter().map(case).collect());
    }
}

#[test]
fn so_does_each_fault_that_a_flag_a_plan_or_the_far_end_shows() {
    let setup = &ADAPTED;
    let told = |outcome: Outcome, flags: &str, plan: &str| {
        let mut machine = Machine::new(setup, outcome.0, 1, flags);
        if !plan.is_empty() {
            machine.add_flags(&format!("--plan {}", machine.tree.write("plan.csv", plan)));
        }
        machine.stay_for(40);
        (outcome, machine)
    };
    let cabled = |outcome: Outcome| {
        let mut machine = Machine::new(setup, outcome.0, 0, "");
        machine.serve(Metrics::parse(peer_page(setup, outcome.0)), 40);
        (outcome, machine)
    };
    let old = ("old", "wrong_firmware warning", "InfinibandWrongFirmware");
    let unconfirmed = ("unconfirmed", "not_checked unknown", "InfinibandHealthUnknown");
    let cases = vec![
        told(("short", "missing critical", TOO_FEW), "--expect-ports 2", ""),
        told(old, "", "device,firmware\nmlx5_0,28.1.1\n"),
        told(("bad-plan", "not_checked unknown", "HpcTextfileValuesUnreadable"), "", "rate\nx\n"),
        cabled(unconfirmed),
        cabled(("miscabled", "miscabled warning", "InfinibandMiscabled")),
        cabled(("half-width-refused", "below_best_rate critical", TOO_FEW)),
        cabled(("far-errors", "link_errors warning", "InfinibandFarEndErrorsRising")),
    ];
    each_raises_just_its_alert(setup, cases);
}

#[test]
fn an_adapter_that_cannot_be_read_is_not_also_of_unknown_health() {
    let mut node = Machine::new(&DEFAULT, "n1", 2, "");
    node.tree.port("mlx5_0", 1).file("state", "garbage");
    node.stay_for(25);
    assert_eq!(findings(&node), "unreadable unknown");
    let alert = warning(UNREADABLE, "n1 mlx5_0 port 1 cannot be read").on(&node);
    let alert = alert.with("device", "mlx5_0").with("port", "1").with("problem", "unreadable");
    History::of(&DEFAULT, [&node]).fires(10, alert).and_nothing_else();
}

#[test]
fn the_nodes_own_limit_of_errors_holds() {
    let node = |name, limit: u64, errors| {
        let mut machine = Machine::new(&DEFAULT, name, 1, &format!("--max-link-errors {limit}"));
        machine.run_for(1);
        machine.tree.port("mlx5_0", 1).counter("symbol_error", errors);
        machine.run_for(5);
        machine
    };
    let (strict, lax) = (node("strict", 0, 2), node("lax", 1000, 900));
    let summary = "strict mlx5_0 port 1 counted 2 link errors in 15 minutes, mostly symbol_error";
    History::of(&DEFAULT, [&strict, &lax])
        .fires(1, warning("InfinibandErrorsRising", summary).on(&strict).port_of("mlx5_0"))
        .and_nothing_else();
}

#[test]
fn a_front_end_and_a_bond_are_named() {
    for setup in SETUPS {
        let mut node = Machine::new(setup, "n1", 3, "");
        bond_with_a_dead_member(&node.tree);
        node.tree.port("mlx5_1", 1).layer("Ethernet");
        node.run_for(1);
        node.tree.port("mlx5_1", 1).state(DISABLED);
        node.stay_for(20);
        let down = "n1 mlx5_1 port 1 seems to be in use, but has no working link";
        let bond = warning(BOND, "The bond of n1 mlx5_0 has a dead member").on(&node);
        History::of(setup, [&node])
            .fires(16, warning(PORT_DOWN, down).on(&node).port_of("mlx5_1"))
            .fires(16, bond.with("device", "mlx5_0").with("port", "1"))
            .and_nothing_else();
    }
}

#[test]
fn the_plans_label_of_a_cable_is_named() {
    for setup in SETUPS {
        let mut node = Machine::new(setup, "n1", 2, "");
        let rows = "device,switch,switch_port,cable\nmlx5_0,leaf07,12,R7-C12\nmlx5_1,,,R7-C13\n";
        node.add_flags(&format!("--plan {}", node.tree.write("plan.csv", rows)));
        node.run_for(1);
        node.tree.port("mlx5_0", 1).state(POLLING);
        node.tree.port("mlx5_1", 1).counter("symbol_error", 50);
        node.run_for(6);
        let down = "n1 lacks 1 healthy InfiniBand port; \
            mlx5_0 port 1 to leaf07 port 12, cable R7-C12: down";
        let errors = "n1 mlx5_1 port 1 counted 50 link errors in 15 minutes, mostly symbol_error";
        let errors = warning("InfinibandErrorsRising", errors).on(&node).port_of("mlx5_1");
        History::of(setup, [&node])
            .fires(6, critical(TOO_FEW, down).on(&node))
            .fires(6, errors.saying("cable", "R7-C13"))
            .and_nothing_else();
    }
}
