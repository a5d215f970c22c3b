//! Errors and link downs over time.

use std::time::Duration;

use super::node::{Node, minutes, set};
use crate::ib::baseline::Baseline;
use crate::ib::check::line::line;
use crate::ib::config::NoFilter;
use crate::ib::history::Timing;
use crate::ib::sample::{Counters, Source};
use crate::ib::verdict::Flaps;

const OK: &str = "OK: 1 of 1 port healthy";

fn running(cards: &str) -> Node {
    let mut node = Node::of(cards);
    node.wait(minutes(60));
    node.read();
    node
}

fn after(node: &mut Node, span: u64, counter: &str, count: u64) -> String {
    node.wait(minutes(span));
    node.add(0, counter, count);
    node.check()
}

#[test]
fn link_errors_add_up_for_fifteen_minutes() {
    let node = &mut running("A:ib400");
    assert_eq!(after(node, 1, "symbol_error", 10), format!("{OK}; d0/1 added 10 symbol_error"));
    let both = "WARNING: d0/1 added 10 symbol_error, 1 port_rcv_errors; 1 of 1 port healthy";
    assert_eq!(after(node, 10, "port_rcv_errors", 1), both);
    assert_eq!(after(node, 4, "symbol_error", 0), both);
    assert_eq!(after(node, 1, "symbol_error", 0), format!("{OK}; d0/1 added 1 port_rcv_errors"));
    assert_eq!(
        after(node, 10, "port_xmit_discards", 999),
        format!("{OK}; d0/1 added 999 port_xmit_discards")
    );
}

#[test]
fn the_errors_of_a_side_port_and_of_the_boot_are_only_named() {
    let node = &mut running("B:eth100 A:ib400");
    assert_eq!(after(node, 1, "symbol_error", 900), format!("{OK}; d0/1 added 900 symbol_error"));

    let node = &mut Node::of("A:ib400");
    node.end_of_boot = node.now.after(minutes(5));
    node.read();
    node.add(0, "link_downed", 5);
    assert_eq!(
        after(node, 4, "symbol_error", 900),
        format!("{OK}; d0/1 added 900 symbol_error, 5 link_downed")
    );
    assert!(after(node, 2, "symbol_error", 10).starts_with(OK));
    assert!(after(node, 1, "symbol_error", 1).starts_with("WARNING: d0/1 added 11 symbol_error;"));
}

#[test]
fn errors_of_unknown_age_are_named_and_a_full_counter_warns() {
    let mut node = Node::of("A:ib400");
    node.add(0, "symbol_error", 900);
    node.add(0, "link_downed", 2);
    assert_eq!(node.clone().check(), format!("{OK}; d0/1 not judged for errors of unknown age"));
    set(node.port(0), "symbol_error", 65535);
    set(node.port(0), "port_xmit_discards", 65535);
    assert_eq!(node.check(), "WARNING: d0/1 symbol_error saturated; 1 of 1 port healthy");
    node.expected.warn_saturated = true;
    assert!(node.check().contains("port_xmit_discards saturated"));
}

#[test]
fn flapping_is_critical_once_it_outlasts_a_repair() {
    let node = &mut running("A:ib400");
    assert!(after(node, 1, "link_downed", 2).starts_with(OK));
    assert!(
        after(node, 10, "link_downed", 6)
            .starts_with("WARNING: d0/1 flapping; 1 of 1 port healthy")
    );
    assert!(
        after(node, 1, "link_downed", 1)
            .starts_with("CRITICAL: d0/1 flapping; 0 of 1 port healthy")
    );
    assert!(after(node, 48, "link_downed", 0).starts_with("CRITICAL"));
    assert!(after(node, 1, "link_downed", 0).starts_with("WARNING"));
    assert_eq!(after(node, 10, "link_downed", 0), OK);

    // Another run may look further back, or not at all.
    node.expected.limits.flaps = Some(Flaps { downs: 9, window: minutes(120) });
    assert!(node.check().starts_with("CRITICAL"));
    node.expected.limits.flaps = None;
    assert_eq!(node.check(), OK);
}

#[test]
fn link_downs_between_readings_that_are_far_apart_are_spread_over_that_time() {
    let node = &mut running("A:ib400");
    assert!(after(node, 450, "link_downed", 8).starts_with(OK));
    assert!(after(node, 1, "link_downed", 1).starts_with(OK));
    assert!(after(node, 1, "link_downed", 1).starts_with("WARNING: d0/1 flapping"));
    node.forget();
    assert_eq!(node.check(), OK);
    assert!(after(node, 70, "link_downed", 80).starts_with("WARNING: d0/1 flapping"));
}

#[test]
fn a_reading_that_another_run_has_overtaken_is_no_reset() {
    let node = &mut running("A:ib400");
    node.add(0, "symbol_error", 5000);
    node.forget();
    node.wait(minutes(1));
    let (started, earlier) = (node.now, node.sample.clone());
    after(node, 1, "symbol_error", 3);
    node.history.update(
        &earlier,
        &NoFilter,
        Timing { started, now: node.now, slack: Duration::ZERO },
    );
    assert_eq!(node.check(), format!("{OK}; d0/1 added 3 symbol_error"));

    // Nor do values from before a reset count as new errors after it.
    node.wait(minutes(20));
    let (started, earlier) = (node.now, node.sample.clone());
    set(node.port(0), "symbol_error", 0);
    after(node, 1, "symbol_error", 0);
    node.history.update(
        &earlier,
        &NoFilter,
        Timing { started, now: node.now, slack: Duration::ZERO },
    );
    assert_eq!(node.check(), OK);
}

#[test]
fn runs_with_different_sources_count_a_burst_once() {
    let node = &mut running("A:ib400");
    for (source, added, total) in
        [(Source::Mad, 0, 0), (Source::Sysfs, 50, 50), (Source::Mad, 0, 50), (Source::Mad, 7, 57)]
    {
        let readings = node.port(0).counters.readings().unwrap().clone();
        node.port(0).counters = Counters::Read(source, readings);
        let line = after(node, 1, "symbol_error", added);
        assert_eq!(
            line.starts_with(&format!("WARNING: d0/1 added {total} symbol_error")),
            total > 0,
            "{line}"
        );
    }
}

#[test]
fn since_a_baseline_each_class_has_its_own_limit() {
    for ([symbols, received, downs, discards], text) in [
        (
            [5, 5, 0, 999],
            "OK: 1 of 1 port healthy; d0/1 added 5 symbol_error, 5 port_rcv_errors, 999 port_xmit_discards",
        ),
        (
            [5, 6, 0, 0],
            "WARNING: d0/1 added 5 symbol_error, 6 port_rcv_errors; 1 of 1 port healthy",
        ),
        (
            [5, 0, 1, 0],
            "WARNING: d0/1 added 1 link_downed; 1 of 1 port healthy; d0/1 added 5 symbol_error",
        ),
    ] {
        let (mut node, mut file) = (running("A:ib400"), Baseline::default());
        file.advance(&node.sample);
        file.records[0].tally.forget_rises();
        for (counter, count) in [
            ("symbol_error", symbols),
            ("port_rcv_errors", received),
            ("link_downed", downs),
            ("port_xmit_discards", discards),
        ] {
            node.add(0, counter, count);
        }
        node.read();
        file.advance(&node.sample);
        let assessment = node.assess(Some(&file));
        assert_eq!(
            format!("{}: {}", assessment.status.name(), &*line(&node.sample, &assessment)),
            text
        );
    }
}

#[test]
fn a_forgotten_port_that_comes_up_and_dies_between_two_readings_is_in_use_again() {
    let node = &mut running("A:ib-died A:ib400");
    after(node, 1, "link_downed", 1);
    node.forget();
    assert!(after(node, 1, "link_downed", 0).starts_with(OK));
    assert!(after(node, 1, "link_downed", 1).starts_with("CRITICAL: d0/1 DOWN"));
}
