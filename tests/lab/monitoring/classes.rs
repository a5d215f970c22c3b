//! Ties the rules and the dashboards to the product's error classes, and to what `--lean` writes.

use std::collections::BTreeSet;

use super::history::History;
use super::machine::Machine;
use super::peer_pages::peer_page;
use super::setup::{DASHBOARDS, LEAN, SETUPS};
use crate::support::error_classes::classed_files;
use crate::support::*;

/// These have a class, but `--lean` leaves them out.
const LEFT_OUT: [&str; 10] = [
    "implied_nak_seq_err",
    "out_of_sequence",
    "duplicate_request",
    "req_rnr_retries_exceeded",
    "port_rcv_remote_physical_errors",
    "port_rcv_switch_relay_errors",
    "port_rcv_discards",
    "port_xmit_constraint_errors",
    "port_rcv_constraint_errors",
    "VL15_dropped",
];

/// Each name that starts with the default prefix, and is no part of a recording rule's name.
fn metrics_named_in(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != ':');
    words.filter(|word| word.starts_with("infiniband_")).map(String::from).collect()
}

#[test]
fn each_error_counter_counts_in_its_class_and_in_no_other() {
    let files = classed_files();
    let name = |path: &str| path.split_once('/').unwrap().1.to_owned();
    for setup in SETUPS {
        // Each counter has a device of its own, where it rises by one a second.
        let mut node = Machine::new(setup, "n1", 0, "");
        for minute in 0..17 {
            for (index, (path, _)) in files.iter().enumerate() {
                let device = format!("d{index}");
                if minute == 0 {
                    node.tree.add_port(&device, 1);
                }
                node.tree.port(&device, 1).file(path, 1000 + 60 * minute);
            }
            node.run_for(1);
        }
        let of_class = |wanted: &str, value: f64, is_by_counter: bool| {
            let members = files.iter().enumerate().filter(|(_, (path, class))| {
                let is_left_out = LEFT_OUT.contains(&name(path).as_str());
                *class == wanted && !(is_left_out && setup.flags.contains("--lean"))
            });
            let series = members.map(|(index, (path, _))| match is_by_counter {
                true => (format!("{{device='d{index}', counter={:?}}}", name(path)), value),
                false => (format!("{{device='d{index}'}}"), value),
            });
            series.collect::<Vec<_>>()
        };
        let rate =
            |record| format!("sum by (device, counter) (counter:infiniband_{record}:rate5m)");
        let increase = |record| format!("sum by (device) (port:infiniband_{record}) > 0");
        History::of(setup, [&node])
            .gives(16, &rate("link_errors"), &of_class("link_errors", 1.0, true))
            .gives(16, &rate("transport_errors"), &of_class("transport_errors", 1.0, true))
            .gives(16, &rate("drops"), &of_class("drops", 1.0, true))
            .gives(16, &increase("link_errors:increase15m"), &of_class("link_errors", 900.0, false))
            .gives(16, &increase("link_downs:increase15m"), &of_class("link_downs", 900.0, false))
            .gives(
                16,
                &format!("sgn({})", increase("link_downs:increase30m")),
                &of_class("link_downs", 1.0, false),
            )
            .holds();
    }
}

#[test]
fn what_bnxt_re_shows_twice_counts_once() {
    for setup in SETUPS {
        let mut node = Machine::new(setup, "n1", 1, "");
        for count in (0..17).map(|minute| 60 * minute) {
            let port = node.tree.port("mlx5_0", 1);
            let port = port.counter("port_rcv_errors", count).hw_counter("rx_roce_errors", count);
            let port =
                port.counter("port_xmit_discards", count).hw_counter("tx_roce_discards", count);
            port.counter("port_rcv_constraint_errors", count).hw_counter("rx_roce_discards", count);
            node.run_for(1);
        }
        History::of(setup, [&node])
            .gives(16, "sum(port:infiniband_link_errors:increase15m)", &[("{}".into(), 900.0)])
            .gives(16, "sum(counter:infiniband_link_errors:rate5m)", &[("{}".into(), 1.0)])
            .gives(16, "sum(counter:infiniband_drops:rate5m)", &[("{}".into(), 2.0)])
            .holds();
    }
}

#[test]
fn a_stale_file_does_not_repeat_its_errors() {
    let mut node = Machine::new(&LEAN, "n1", 1, "");
    for errors in [0, 300] {
        node.tree.port("mlx5_0", 1).counter("symbol_error", errors);
        node.run_for(1);
    }
    node.serve_old_file(15);
    let rate = "sum(counter:infiniband_link_errors:rate5m)";
    History::of(&LEAN, [&node]).gives(1, rate, &[("{}".into(), 1.0)]).gives(14, rate, &[]).holds();
}

#[test]
fn lean_writes_what_the_rules_and_dashboards_use_and_only_counters_besides() {
    let tree = Scratch::sysfs("mlx5 mlx4 narrow");
    for (path, _) in classed_files() {
        tree.port("mlx5_0", 1).file(path, 1);
    }
    let plan = "--plan fixtures/plan/rack.csv --hostname n017";
    let own = run(&format!("ib --sysfs {tree} --lean --expect-rate 1 {plan}")).stdout;
    let written = metrics_named_in(&(own + peer_page(&LEAN, "far-saturated")));
    let files = LEAN.installed_files();
    let dashboards = DASHBOARDS.map(|name| files.read(name)).concat();
    let used = metrics_named_in(&(files.read("rules.yml") + &dashboards));
    let of_cables = metrics_named_in(&run("cables --input fixtures/mlxlink/4.33-bad.json").stdout);
    let unwritten = used.difference(&written).filter(|name| !of_cables.contains(*name));
    assert_eq!(Vec::from_iter(unwritten), [""; 0]);
    let unused = written.difference(&used).filter(|name| !name.ends_with("_total"));
    assert_eq!(Vec::from_iter(unused), [""; 0]);
}
