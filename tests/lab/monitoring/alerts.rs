//! The alerts about ports and adapters. Each machine is named after what happens to it.

use super::history::{Alert, History, critical, warning};
use super::machine::{Machine, pci_address};
use super::peer_pages::{SWITCH_GUID, peer_page};
use super::setup::{LEAN, SETUPS, Setup};
use crate::support::node::*;
use crate::support::*;

const TOO_FEW: &str = "InfinibandTooFewHealthyPorts";
const HALF_WIDTH: &str = "200 Gb/sec (2X NDR)";
const EIGHT_FAST_PORTS: &str = "--expect-ports 8 --expect-rate 400";
const UNKNOWN_CAUSE: &str = "the cause is unknown, and may be a missing adapter";

fn lacks_a_port(machine: &Machine, causes: &str) -> Alert {
    let summary = format!("{} lacks 1 healthy InfiniBand port; {causes}", machine.name);
    critical(TOO_FEW, &summary).on(machine)
}

/// It is healthy for 20 minutes, and then stays for 40 as `change` leaves it.
fn changed(mut machine: Machine, change: impl FnOnce(&Scratch)) -> Machine {
    machine.stay_for(20);
    change(&machine.tree);
    machine.run_for(40);
    machine
}

fn with_unused_ports(setup: &Setup, name: &str, flags: &str) -> Machine {
    let machine = Machine::new(setup, name, 2, flags);
    for device in ["mlx5_0", "mlx5_1"] {
        let port = machine.tree.add_port(device, 2).state(DISABLED);
        port.file("rate", "10 Gb/sec (4X SDR)").file("lid", "0xffff");
    }
    machine
}

/// It serves the pages of these states of the far end, each for so many minutes.
fn with_peer(setup: &Setup, name: &str, states: &[(&str, usize)]) -> Machine {
    let mut machine = Machine::new(setup, name, 0, "");
    for &(state, minutes) in states {
        machine.serve(Metrics::parse(peer_page(setup, state)), minutes);
    }
    machine
}

fn flaps(machine: &Machine) -> Alert {
    let summary = format!("{} mlx5_0 port 1 keeps losing its link", machine.name);
    critical("InfinibandLinkFlapping", &summary).on(machine).port_of("mlx5_0")
}

fn switch_port(number: u8) -> String {
    format!("switch port {number} ({SWITCH_GUID})")
}

#[test]
fn a_healthy_node_an_unused_port_and_a_reboot_stay_quiet() {
    for setup in SETUPS {
        let mut machines = Vec::new();
        for (kind, flags) in [("told", "--expect-ports 2 --expect-rate 400"), ("untold", "")] {
            let mut busy = Machine::new(setup, &format!("{kind}-busy"), 2, flags);
            for tenth in 0..10 {
                let port = busy.tree.port("mlx5_0", 1).counter("port_rcv_data", tenth << 40);
                port.counter("port_xmit_wait", tenth << 20).counter("symbol_error", 900 + tenth);
                busy.run_for(6);
            }
            let mut unused = with_unused_ports(setup, &format!("{kind}-unused"), flags);
            unused.run_for(60);

            let mut rebooted = Machine::new(setup, &format!("{kind}-rebooted"), 2, flags);
            rebooted.tree.port("mlx5_0", 1).counter("symbol_error", 900).counter("link_downed", 9);
            rebooted.run_for(10);
            rebooted.tree.port("mlx5_0", 1).state(POLLING).counter("link_downed", 10);
            rebooted.run_for(1);
            rebooted.switch_off_for(6);
            // The link's training leaves some errors behind.
            rebooted.tree.port("mlx5_0", 1).counter("symbol_error", 40).counter("link_downed", 1);
            for (state, minutes) in [(POLLING, 1), (INIT, 2), (ACTIVE, 40)] {
                rebooted.tree.port("mlx5_0", 1).state(state);
                rebooted.run_for(minutes);
            }
            machines.extend([busy, unused, rebooted]);
        }
        History::of(setup, &machines).and_nothing_else();
    }
}

#[test]
fn a_rough_boot_stays_quiet_and_a_link_that_goes_on_flapping_does_not() {
    for setup in SETUPS {
        let boot = |name, errors_at_first_scrape| {
            let mut node = Machine::new(setup, name, 1, "--expect-ports 1");
            node.tree.port("mlx5_0", 1).counter("link_downed", 9);
            node.run_for(10);
            node.switch_off_for(4);
            for (errors, downs, minutes) in [(errors_at_first_scrape, 3, 2), (40, 4, 4)] {
                let port = node.tree.port("mlx5_0", 1);
                port.counter("symbol_error", errors).counter("link_downed", downs);
                node.run_for(minutes);
            }
            node.miss_a_scrape();
            node
        };
        let (mut early, mut late, mut flapping) =
            (boot("early", 40), boot("late", 0), boot("flapping", 40));
        for downs in 5..9 {
            flapping.tree.port("mlx5_0", 1).counter("link_downed", downs);
            [&mut early, &mut late, &mut flapping].into_iter().for_each(|node| node.run_for(6));
        }
        History::of(setup, [&early, &late, &flapping])
            .stays_quiet(32, "InfinibandLinkFlapping")
            .fires(33, flaps(&flapping))
            .and_nothing_else();
    }
}

#[test]
fn a_dead_port_half_width_and_a_missing_adapter_are_told_apart() {
    for (setup, flags) in SETUPS.into_iter().flat_map(|it| [(it, EIGHT_FAST_PORTS), (it, "")]) {
        let node = |name| Machine::new(setup, name, 8, flags);
        let dead = changed(node("dead"), |tree| _ = tree.port("mlx5_3", 1).state(POLLING));
        let half =
            changed(node("half"), |tree| _ = tree.port("mlx5_4", 1).file("rate", HALF_WIDTH));
        let gone = changed(node("gone"), |tree| tree.remove("class/infiniband/mlx5_5"));
        let mut never_whole = Machine::new(setup, "never-whole", 7, EIGHT_FAST_PORTS);
        never_whole.stay_for(60);
        History::of(setup, [&dead, &half, &gone, &never_whole])
            .fires(24, lacks_a_port(&never_whole, UNKNOWN_CAUSE))
            .fires(25, lacks_a_port(&never_whole, UNKNOWN_CAUSE))
            .fires(25, lacks_a_port(&dead, "mlx5_3 port 1: down"))
            .fires(25, lacks_a_port(&half, "mlx5_4 port 1: slow at 200 Gb/s"))
            .fires(25, lacks_a_port(&gone, "mlx5_5 port 1: missing"))
            .and_nothing_else();
    }
}

#[test]
fn unused_ports_are_not_blamed_and_a_changing_fault_is_one_alert() {
    for setup in SETUPS {
        let mut node = with_unused_ports(setup, "n1", "--expect-ports 2");
        node.run_for(5);
        for state in [POLLING, INIT].repeat(20) {
            node.tree.port("mlx5_1", 1).state(state);
            node.run_for(1);
        }
        History::of(setup, [&node])
            .fires(10, lacks_a_port(&node, "mlx5_1 port 1: no subnet manager"))
            .fires(43, lacks_a_port(&node, "mlx5_1 port 1: down"))
            .holds();
    }
}

#[test]
fn an_adapter_that_looks_active_and_cannot_work_is_named() {
    for setup in SETUPS {
        let machine = Machine::new(setup, "no-verbs", 2, "--expect-ports 2");
        machine.tree.add_verbs_device("mlx5_0", 0);
        machine.tree.add_verbs_device("mlx5_1", 1);
        let no_verbs = changed(machine, |tree| tree.remove("class/infiniband_verbs/uverbs1"));
        History::of(setup, [&no_verbs])
            .fires(25, lacks_a_port(&no_verbs, "mlx5_1: no verbs device"))
            .holds();

        let mut efa = Machine::new(setup, "efa", 1, "");
        for (unanswered, minutes) in [(3, 20), (4, 10)] {
            efa.tree.write(
                "class/infiniband/mlx5_0/hw_counters/no_completion_cmds",
                format!("{unanswered}\n"),
            );
            efa.run_for(minutes);
        }
        let summary = "The firmware of efa mlx5_0 has left commands unanswered";
        let alert = warning("InfinibandAdapterErrorsRising", summary).on(&efa);
        let alert = alert.with("device", "mlx5_0").with("counter", "no_completion_cmds");
        History::of(setup, [&efa]).fires(20, alert).holds();
    }
}

#[test]
fn a_dead_port_beside_an_unreadable_or_hung_adapter_is_critical() {
    for setup in SETUPS {
        let node = |name| Machine::new(setup, name, 3, "--expect-ports 3 --timeout 3");
        let unreadable = changed(node("unreadable"), |tree| {
            tree.port("mlx5_0", 1).state(POLLING);
            tree.break_directory("class/infiniband/mlx5_2/ports");
        });
        let mut hung = node("hung");
        hung.stay_for(20);
        hung.tree.port("mlx5_0", 1).state(POLLING);
        hung.tree.hang("class/infiniband/mlx5_2/ports/1/state");
        hung.stay_for(40);
        let only_unreadable =
            changed(with_unused_ports(setup, "only-unreadable", "--expect-ports 2"), |tree| {
                tree.break_directory("class/infiniband/mlx5_1/ports")
            });
        let silent = |machine: &Machine, device, problem, words| {
            let summary = format!("{} {device} {words}", machine.name);
            let alert = warning("InfinibandAdapterUnreadable", &summary).on(machine);
            alert.with("device", device).with("problem", problem)
        };
        History::of(setup, [&unreadable, &only_unreadable])
            .fires(25, lacks_a_port(&unreadable, "mlx5_0 port 1: down; mlx5_2: unreadable"))
            .fires(30, silent(&unreadable, "mlx5_2", "unreadable", "cannot be read"))
            .fires(30, silent(&only_unreadable, "mlx5_1", "unreadable", "cannot be read"))
            .holds();
        History::of(setup, [&hung])
            .fires(25, lacks_a_port(&hung, "mlx5_0 port 1: down; mlx5_2: no answer"))
            .fires(30, silent(&hung, "mlx5_2", "no_answer", "gives no answer in time"))
            .holds();
    }
}

/// Its second card is off the bus after a reboot, so that only the rules can miss it.
fn losing_a_card(steps_before: usize, steps_after: usize) -> Machine {
    let mut node = Machine::new(&LEAN, "n1", 2, "");
    node.stay_for(steps_before);
    node.switch_off_for(0);
    node.tree.remove("class/infiniband/mlx5_1");
    node.stay_for(steps_after);
    node
}

#[test]
fn a_card_that_is_lost_in_a_reboot_is_remembered_for_a_week() {
    let (minutes_a_step, day) = (20, 72);
    let node = losing_a_card(1, 8 * day);
    History::of(&LEAN, [&node])
        .with_minutes_a_step(minutes_a_step)
        .fires(7 * day - 1, lacks_a_port(&node, UNKNOWN_CAUSE))
        .stays_quiet(7 * day + 3, TOO_FEW)
        .and_nothing_else();
}

#[test]
fn a_lost_card_is_not_forgotten_when_prometheus_stops() {
    let node = losing_a_card(24, 24);
    // Rules that run once an hour never find their own last result.
    History::of(&LEAN, [&node])
        .with_minutes_a_step(60)
        .fires(47, lacks_a_port(&node, UNKNOWN_CAUSE))
        .and_nothing_else();
}

#[test]
fn a_front_end_that_is_up_before_the_fabric_sets_no_best_count() {
    let mut node = Machine::new(&LEAN, "n1", 3, "");
    for device in ["mlx5_1", "mlx5_2"] {
        node.tree.port(device, 1).layer("Ethernet");
    }
    for (state, minutes) in [(POLLING, 4), (ACTIVE, 30)] {
        node.tree.port("mlx5_0", 1).state(state);
        node.run_for(minutes);
    }
    let healthy = |count| [("{}".to_owned(), count)];
    History::of(&LEAN, [&node])
        .gives(3, "sum(infiniband_ports_healthy)", &healthy(2.0))
        .gives(4, "sum(infiniband_ports_healthy)", &healthy(1.0))
        .and_nothing_else();
}

#[test]
fn a_port_that_passed_for_unused_is_named_once_it_is_expected() {
    for setup in SETUPS {
        let mut node = Machine::new(setup, "n1", 2, "");
        node.tree.port("mlx5_1", 1).state(DISABLED).file("lid", "0xffff");
        node.run_for(10);
        node.add_flags("--expect-ports 2");
        node.run_for(50);
        History::of(setup, [&node])
            .fires(15, lacks_a_port(&node, "mlx5_1 port 1: disabled"))
            .fires(59, lacks_a_port(&node, "mlx5_1 port 1: disabled"))
            .and_nothing_else();
    }
}

#[test]
fn a_spare_port_may_die_and_a_target_label_may_be_named_as_one_of_ours() {
    for setup in SETUPS {
        let mut node = Machine::new(setup, "n1", 3, "--expect-ports 2");
        node.target_labels.push(("source", "consul"));
        let node = changed(node, |tree| _ = tree.port("mlx5_2", 1).state(POLLING));
        History::of(setup, [&node]).gives(59, "port:infiniband_fault:info", &[]).and_nothing_else();
    }
}

#[test]
fn a_dead_subnet_manager_is_one_alert_for_the_fleet() {
    for setup in SETUPS {
        let node = |index: usize| {
            let flags = ["", "--expect-ports 2"][index % 2];
            changed(Machine::new(setup, &format!("n{index}"), 2, flags), |tree| {
                tree.port("mlx5_0", 1).state(if index == 0 { POLLING } else { INIT });
                tree.port("mlx5_1", 1).state(INIT);
            })
        };
        let fleet: Vec<_> = (0..20).map(node).collect();
        let summary = "20 nodes have links that no subnet manager brings up";
        let also_dead = "n0 lacks 2 healthy InfiniBand ports; \
            mlx5_0 port 1: down; mlx5_1 port 1: no subnet manager";
        History::of(setup, &fleet)
            .fires(25, critical("InfinibandSubnetManagerMissing", summary))
            .fires(25, critical(TOO_FEW, also_dead).on(&fleet[0]))
            .and_nothing_else();
    }
}

#[test]
fn a_burst_of_errors_fires_on_infiniband_roce_and_efa() {
    for setup in SETUPS {
        let burst = changed(Machine::new(setup, "burst", 1, ""), |tree| {
            tree.port("mlx5_0", 1).counter("symbol_error", 5000);
        });
        let roce = Machine::new(setup, "roce", 1, "");
        roce.tree.port("mlx5_0", 1).layer("Ethernet").hw_counter("rx_icrc_encapsulated", 0);
        let roce = changed(roce, |tree| {
            tree.port("mlx5_0", 1).hw_counter("rx_icrc_encapsulated", 7500);
        });
        let efa = Machine::new(setup, "efa", 0, "");
        let port = efa.tree.add_port("rdmap16s27", 1).layer("Unknown").without("counters");
        port.hw_counter("rx_bytes", 0).hw_counter("rx_drops", 0);
        let efa = changed(efa, |tree| _ = tree.port("rdmap16s27", 1).hw_counter("rx_drops", 3000));

        let errors = |machine: &Machine, count, counter| {
            let summary = format!(
                "{} mlx5_0 port 1 counted {count} link errors in 15 minutes, mostly {counter}",
                machine.name
            );
            warning("InfinibandErrorsRising", &summary).on(machine).port_of("mlx5_0")
        };
        let dropped = "efa rdmap16s27 port 1 dropped 3000 packets in 15 minutes, as rx_drops";
        let dropped = warning("InfinibandPacketsDropped", dropped).on(&efa).port_of("rdmap16s27");
        History::of(setup, [&burst, &roce, &efa])
            .fires(20, errors(&burst, 5000, "symbol_error"))
            .fires(20, errors(&roce, 7500, "rx_icrc_encapsulated"))
            .fires(26, dropped.with("counter", "rx_drops"))
            .stays_quiet(41, "InfinibandErrorsRising")
            .and_nothing_else();
    }
}

#[test]
fn a_link_that_drops_every_ten_minutes_pages_once_and_a_repair_only_warns() {
    for setup in SETUPS {
        let node = |name| Machine::new(setup, name, 1, "--expect-ports 1");
        let [mut counted, mut roce, mut repaired, mut init] =
            ["counted", "roce", "repaired", "init"].map(node);
        let interface = format!("devices/{}/net/ens0", pci_address(0));
        let port = roce.tree.port("mlx5_0", 1).layer("Ethernet").without("counters");
        port.file("gid_attrs/ndevs/0", "ens0");
        roce.tree.write(&format!("{interface}/dev_port"), "0\n");
        roce.tree.write(&format!("{interface}/ifindex"), "4\n");
        for downs in 0..4 {
            counted.tree.port("mlx5_0", 1).counter("link_downed", downs);
            counted.run_for(10);
            roce.tree.write(&format!("{interface}/carrier_down_count"), format!("{downs}\n"));
            roce.run_for(10);
            repaired.tree.port("mlx5_0", 1).counter("link_downed", downs);
            repaired.run_for(2);
            for (state, minutes) in [(ACTIVE, 2), (INIT, 1)] {
                init.tree.port("mlx5_0", 1).state(state);
                init.run_for(minutes);
            }
        }
        init.tree.port("mlx5_0", 1).state(ACTIVE);
        for machine in [&mut counted, &mut roce, &mut repaired, &mut init] {
            machine.run_for(80 - machine.scrapes.len());
        }
        let downs = "sum by (instance) (port:infiniband_link_downs:increase15m)";
        let expected = ["counted", "roce"].map(|name| (format!("{{instance={name:?}}}"), 2.0));
        let mut history = History::of(setup, [&counted, &roce, &repaired, &init])
            .gives(21, downs, &expected)
            .fires(29, flaps(&repaired).with("severity", "warning"))
            .stays_quiet(75, "InfinibandLinkFlapping");
        for step in [30, 60] {
            history = history.fires(step, flaps(&counted)).fires(step, flaps(&roce));
            history = history.fires(step, flaps(&repaired).with("severity", "warning"));
        }
        history.and_nothing_else();
    }
}

#[test]
fn a_port_is_held_to_the_rate_of_its_like_siblings() {
    for setup in SETUPS {
        let slow_from_boot = |name, slow: &[usize], change: &dyn Fn(&Scratch)| {
            let mut machine = Machine::new(setup, name, 8, "");
            for index in slow {
                machine.tree.port(&format!("mlx5_{index}"), 1).file("rate", HALF_WIDTH);
            }
            change(&machine.tree);
            machine.stay_for(40);
            machine
        };
        let half = slow_from_boot("half", &[6], &|_| {});
        let unlike = slow_from_boot("unlike", &[0, 1], &|tree| {
            tree.port("mlx5_0", 1).layer("Ethernet");
            tree.write("class/infiniband/mlx5_1/board_id", "MT_0000000223\n");
        });
        let two_fabrics = slow_from_boot("two-fabrics", &[0, 1, 2, 3], &|_| {});
        let summary = "half mlx5_6 port 1 is slower than the node's similar ports, at 200 Gb/s";
        History::of(setup, [&half, &unlike, &two_fabrics])
            .fires(15, warning("InfinibandSlowerThanSiblings", summary).on(&half).port_of("mlx5_6"))
            .and_nothing_else();
    }
}

#[test]
fn a_lesser_pcie_link_warns_unless_it_is_expected() {
    for setup in SETUPS {
        let degrade = |tree: &Scratch| {
            tree.write(
                &format!("devices/{}/current_link_speed", pci_address(0)),
                "2.5 GT/s PCIe\n",
            );
            tree.write(&format!("devices/{}/current_link_width", pci_address(1)), "8\n");
        };
        let node = changed(Machine::new(setup, "n1", 2, ""), degrade);
        let flags = "--expect-pcie-width 8 --expect-pcie-speed gen1";
        let by_design = changed(Machine::new(setup, "by-design", 2, flags), degrade);
        let slow = warning("InfinibandPcieLinkSlow", "n1 mlx5_0 runs PCIe at 2.5 GT/s of 32");
        let narrow = warning("InfinibandPcieLinkNarrow", "n1 mlx5_1 runs on 8 PCIe lanes of 16");
        History::of(setup, [&node, &by_design])
            .stays_quiet(34, "InfinibandPcieLinkNarrow")
            .fires(35, slow.on(&node).with("device", "mlx5_0"))
            .fires(35, narrow.on(&node).with("device", "mlx5_1"))
            .and_nothing_else();
    }
}

#[test]
fn a_full_counter_warns_and_gives_no_rate() {
    for setup in SETUPS {
        let mut node = Machine::new(setup, "n1", 2, "");
        let port = node.tree.port("mlx5_1", 1).counter("symbol_error", 65535);
        port.counter("port_xmit_wait", u32::MAX.into()).counter("port_rcv_data", u32::MAX.into());
        for minute in 0..20 {
            // These words are a quarter and a half of what 400 Gb/s carry in a minute.
            let port =
                node.tree.port("mlx5_0", 1).counter("port_rcv_data", minute * 187_500_000_000);
            port.counter("port_xmit_data", minute * 375_000_000_000);
            node.run_for(1);
        }
        let full = |counter| {
            let summary =
                format!("{counter} of n1 mlx5_1 port 1 is full, and has stopped counting");
            let action =
                "Note its value, then clear it with perfquery -R -C mlx5_1 -P 1 on the node.";
            let alert = warning("InfinibandCounterSaturated", &summary).on(&node).port_of("mlx5_1");
            alert.with("counter", counter).saying("action", action)
        };
        let share = |way| format!("sum by (device) (port:infiniband_{way}_utilisation:ratio)");
        let of = |device: &str, share| (format!("{{device={device:?}}}"), share);
        History::of(setup, [&node])
            .stays_quiet(14, "InfinibandCounterSaturated")
            .fires(15, full("symbol_error"))
            .fires(15, full("port_rcv_data"))
            .gives(19, &share("receive"), &[of("mlx5_0", 0.25)])
            .gives(19, &share("transmit"), &[of("mlx5_0", 0.5), of("mlx5_1", 0.0)])
            .and_nothing_else();
    }
}

#[test]
fn the_switch_port_is_named_after_the_link_went_down_and_follows_the_cable() {
    for setup in SETUPS {
        let states = [("healthy", 5), ("down", 60), ("moved", 2), ("down", 10)];
        let node = with_peer(setup, "n1", &states);
        let down =
            |port| lacks_a_port(&node, &format!("sim0 port 1 to {}: down", switch_port(port)));
        History::of(setup, [&node]).fires(64, down(2)).fires(72, down(7)).and_nothing_else();
    }
}

#[test]
fn a_switch_port_that_works_under_another_device_name_is_not_blamed() {
    for setup in SETUPS {
        let page = peer_page(setup, "healthy");
        let mut node = Machine::new(setup, "n1", 0, "");
        node.serve(Metrics::parse(&page.replace("sim0", "sim1")), 5);
        node.switch_off_for(5);
        node.serve(Metrics::parse(page), 5);
        let devices = "count by (device) (port:infiniband_last_peer:timestamp)";
        History::of(setup, [&node])
            .gives(9, devices, &[("{device='sim1'}".into(), 1.0)])
            .gives(10, devices, &[("{device='sim0'}".into(), 1.0)])
            .holds();
    }
}

#[test]
fn the_far_end_is_judged_but_not_for_a_moved_cable_or_for_old_errors() {
    for setup in SETUPS {
        let errors = with_peer(setup, "errors", &[("healthy", 20), ("far-errors", 40)]);
        let half = with_peer(setup, "half", &[("always-half-width", 60)]);
        let moved = with_peer(setup, "moved", &[("healthy", 20), ("down", 1), ("moved", 39)]);

        let alert = |name, machine, summary| {
            warning(name, summary)
                .on(machine)
                .port_of("sim0")
                .saying("switch_port", &switch_port(2))
        };
        let rising = "The far end of errors sim0 port 1 counted 900 link errors in 15 minutes";
        let slow = "half sim0 port 1 runs at 50% of the rate that both ends allow";
        let full = "link_error_recovery at the far end of half sim0 port 1 \
            is full, and has stopped counting";
        let full = alert("InfinibandFarEndCounterSaturated", &half, full);
        History::of(setup, [&errors, &half, &moved])
            .fires(26, alert("InfinibandFarEndErrorsRising", &errors, rising))
            .fires(15, alert("InfinibandBelowBestRate", &half, slow))
            .fires(15, full.with("counter", "link_error_recovery"))
            .and_nothing_else();
    }
}

/// The lab's link at 2X HDR looks as an HDR100 adapter does on a switch port that is not split.
#[test]
fn half_of_the_best_rate_warns_only_if_the_adapter_can_do_more() {
    for setup in SETUPS {
        let hdr100 = with_peer(setup, "hdr100", &[("hdr100", 30)]);
        let strict = with_peer(setup, "strict", &[("half-width-refused", 30)]);
        let refused = format!("sim0 port 1 to {}: below best rate at 100 Gb/s", switch_port(2));
        let one_lane = with_peer(setup, "one-lane", &[("one-lane", 30)]);
        let mut other_board = Machine::new(setup, "other-board", 1, "");
        other_board.run_for(30);
        let slow = |machine: &Machine, percent| {
            let name = &machine.name;
            let summary =
                format!("{name} sim0 port 1 runs at {percent}% of the rate that both ends allow");
            let alert = warning("InfinibandBelowBestRate", &summary).on(machine).port_of("sim0");
            alert.saying("switch_port", &switch_port(2))
        };
        History::of(setup, [&hdr100, &strict, &one_lane, &other_board])
            .fires(15, lacks_a_port(&strict, &refused))
            .fires(15, slow(&one_lane, 25))
            .and_nothing_else();
    }
}

#[test]
fn a_plan_names_the_switch_port_the_missing_adapter_and_the_firmware() {
    for setup in SETUPS {
        let planned = |name: &str| {
            let mut machine = Machine::new(setup, name, 3, "");
            let rows = "mlx5_0,28.39.1002,leaf07,12,\nmlx5_1,,MF0;leaf08:MQM9700/U1,12,C7\n";
            let plan = machine
                .tree
                .write("plan.csv", format!("device,firmware,switch,switch_port,cable\n{rows}"));
            machine.add_flags(&format!("--plan {plan}"));
            machine
        };
        let dead = changed(planned("dead"), |tree| drop(tree.port("mlx5_1", 1).state(POLLING)));
        let mut missing = planned("missing");
        missing.tree.remove("class/infiniband/mlx5_0");
        missing.run_for(60);
        let old = changed(planned("old"), |tree| {
            drop(tree.write("class/infiniband/mlx5_0/fw_ver", "28.1.1\n"))
        });
        let firmware = warning(
            "InfinibandWrongFirmware",
            "old mlx5_0 has other firmware than planned: 28.1.1",
        );
        let mut shifted = Machine::new(setup, "shifted", 2, "");
        let rows = format!("pci_address\n{}\n{}\n", pci_address(0), pci_address(1));
        shifted.add_flags(&format!("--plan {}", shifted.tree.write("plan.csv", rows)));
        let shifted = changed(shifted, |tree| {
            tree.remove("class/infiniband/mlx5_0");
            tree.rename_device("mlx5_1", "mlx5_0");
        });
        History::of(setup, [&dead, &missing, &old, &shifted])
            .fires(25, lacks_a_port(&shifted, "0000:18:00.0 port 1: missing"))
            .fires(5, lacks_a_port(&missing, "mlx5_0 port 1 to leaf07 port 12: missing"))
            .fires(25, lacks_a_port(&missing, "mlx5_0 port 1 to leaf07 port 12: missing"))
            .fires(25, lacks_a_port(&dead, "mlx5_1 port 1 to leaf08 port 12, cable C7: down"))
            .fires(35, firmware.on(&old).with("device", "mlx5_0").with("problem", "wrong_firmware"))
            .holds();
    }
}

#[test]
fn a_cable_in_another_port_is_named_with_both() {
    for setup in SETUPS {
        let moved = with_peer(setup, "moved", &[("miscabled", 20)]);
        let summary = "moved sim0 port 1 does not lead to its planned switch port, leaf07 port 12";
        let alert = warning("InfinibandMiscabled", summary).on(&moved).port_of("sim0");
        let alert = alert.with("problem", "miscabled").saying("switch_port", &switch_port(2));
        History::of(setup, [&moved]).fires(15, alert).holds();
    }
}
