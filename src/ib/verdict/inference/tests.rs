//! Which ports are in use, for real nodes and for the layouts that must not drain a fleet.

use crate::ib::link::LinkLayer;
use crate::ib::verdict::Expectations;
use crate::ib::verdict::tests::node::{Node, minutes};

/// `readings` are the node's cards at each reading, between bars. The result has the last status, and a
/// letter for each port: Fabric, Side, Perhaps or Unused. A capital letter is a port that is blamed.
fn verdict(readings: &str, expected: Expectations) -> String {
    let mut node = Node { expected, ..Node::default() };
    for cards in readings.split('|') {
        match cards.trim() {
            "forget" => node.forget(),
            _ => node.change_to(cards),
        }
        node.wait(minutes(1));
        node.read();
    }
    let assessment = node.assess(None);
    let letters = assessment.standings.iter().map(|standing| {
        let letter = standing.role.name().chars().next().unwrap_or('-');
        let mut findings = assessment.findings.iter().filter(|it| it.subject == standing.subject);
        let is_blamed = findings.any(|it| it.severity > crate::ib::verdict::Severity::Info);
        if is_blamed { letter.to_ascii_uppercase() } else { letter }
    });
    format!("{} {}", assessment.status.name(), letters.collect::<String>())
}

#[track_caller]
fn check(expected: Expectations, table: &[(&str, &str)]) {
    let results =
        table.iter().map(|&(readings, right)| (readings, right, verdict(readings, expected)));
    let wrong: Vec<_> = results.filter(|(_, right, found)| right != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[rustfmt::skip]
fn real_nodes_need_no_flags() {
    check(Expectations::default(), &[
        // H100 nodes on InfiniBand and on RoCE.
        ("8xA:ib400 B:eth100+eth-off B:eth-off+eth-off",     "OK ffffffffsuuu"),
        ("8xA:ib400 B:eth100+eth-spare B:eth-spare+eth-spare", "OK ffffffffsuuu"),
        ("8xA:eth400 2xB:eth100+eth100",                     "OK ffffffffssss"),
        ("6xA:eth400 2xA:eth-idle 2xB:eth100+eth100",        "CRITICAL ffffffFFssss"),
        ("6xA:eth400 2xA:eth-off 2xB:eth100+eth100",         "WARNING ffffffPPssss"),
        ("6xA:eth400 2xA:eth-hidden 2xB:eth100+eth100",      "WARNING ffffffPPssss"),
        // Two of three do not outvote.
        ("2xA:ib200+eth-off A:ib-disabled+eth-off",          "OK fufuuu"),
        ("2xA:ib200+ib-disabled B:ib100 C:eth100",           "OK fufufs"),
        ("2xA:ib-polling+ib-disabled B:ib100 C:eth100",      "WARNING PuPufs"),
        ("4xA:efa100",                                       "OK ffff"),
    ]);
}

#[test]
#[rustfmt::skip]
fn these_layouts_are_never_critical() {
    check(Expectations::default(), &[
        ("8xA:ib400 A:ib200",                                "WARNING ffffffffF"),
        ("8xA:ib400 A:ib-disabled",                          "WARNING ffffffffP"),
        ("8xA:eth400 A:eth100",                              "WARNING ffffffffF"),
        ("8xA:eth400 A:eth-off",                             "WARNING ffffffffP"),
        ("8xA:eth400 A:eth-spare",                           "WARNING ffffffffP"),
        ("4xA:eth400+eth-spare",                             "OK fufufufu"),
        ("2xA:eth100 B:eth-spare+eth-spare",                 "WARNING ffPP"),
        ("mlx4:ib56+ib-polling",                             "OK fu"),
        ("vfA:ib200 vfB:eth50 | vfA:ib200 vfB:gone",         "OK fu"),
        ("vfA:eth100 vfB:eth50 | vfA:gone vfB:eth50",        "OK fu"),
        ("A:ib200 4xvf:ib200 | A:ib200",                     "OK f"),
        ("A:ib200 rxe:eth10 | A:ib200",                      "OK f"),
        ("A:eth25 rxe:eth100 | A:eth25 rxe:eth-died",        "WARNING fS"),
        ("2xA:ib400 | A:ib400 A:lent",                       "OK f"),
        ("2xA:eth100 | A:eth100 A:eth-off",                  "WARNING fP"),
        ("2xguest:eth100 | guest:eth100 guest:gone",         "OK fu"),
    ]);
}

#[test]
#[rustfmt::skip]
fn direct_evidence_is_critical_and_the_circumstances_only_warn() {
    check(Expectations::default(), &[
        ("A:ib400 7xA:ib-died",                              "CRITICAL fFFFFFFF"),
        ("A:ib400 7xA:ib-polling",                           "WARNING fPPPPPPP"),
        ("2xA:ib400 | A:ib400 A:ib-disabled",                "CRITICAL fF"),
        ("2xA:ib400 | A:ib400 A:ib-init",                    "CRITICAL fF"),
        ("A:ib400 A:ib-init",                                "WARNING fP"),
        ("2xA:ib400 | A:ib400 A:gone",                       "CRITICAL fF"),
        ("2xA:ib400 | A:ib400 A:bare",                       "CRITICAL fF"),
        ("A:ib400 A:bare",                                   "WARNING fP"),
        ("A:ib400 A:ib-disabled | A:ib400 A:gone",           "OK fu"),
        ("2xA:ib400 | A:ib400 A:ib200",                      "CRITICAL fF"),
        ("2xA:ib200 | A:ib200 A:ib400 | A:ib200 A:ib400",    "OK ff"),
        ("A:ib400 A:ib200",                                  "OK ff"),
        ("A:eth100 A:eth-died",                              "CRITICAL fF"),
        ("2xA:eth100 | A:eth100 A:eth-hidden",               "CRITICAL fF"),
        ("4xA:eth400 | 3xA:eth400 A:eth-off",                "CRITICAL fffF"),
        ("2xrxe:eth10 | rxe:eth10 rxe:eth-died",             "CRITICAL fF"),
        ("2xA:ib400 | A:ib400 A:ib-unreadable",              "UNKNOWN fF"),
        ("A:ib400 A:ib-unreadable",                          "UNKNOWN f-"),
        // A fault that gets worse is never OK.
        ("A:ib400 A:ib-died | A:ib400 A:gone",               "CRITICAL fF"),
        ("A:ib400 A:ib-died | A:ib400 A:ib-disabled",        "CRITICAL fF"),
        ("A:eth100 A:eth-died | A:eth100 A:gone",            "CRITICAL fF"),
        ("A:ib400 A:ib-init | A:ib400 A:gone",               "WARNING fP"),
        ("A:ib400 A:ib-disabled | A:ib400 A:bare",           "WARNING fP"),
        ("8xA:eth400 | 4xA:eth400 4xA:eth-off",              "WARNING ffffPPPP"),
        ("2xA:eth400 B:eth100 | 2xA:eth-off B:eth100",       "WARNING PPf"),
        ("2xguest:ib400 | guest:ib400 guest:gone",           "CRITICAL fF"),
        // A port that changes its link layer starts afresh.
        ("A:ib400+ib400 | A:ib400+eth-off",                  "OK fu"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_front_end_neither_drains_a_node_nor_hides_its_fabric() {
    check(Expectations::default(), &[
        ("A:ib100 B:eth200 | A:ib100 B:eth-died",            "WARNING fS"),
        ("A:ib100 B:eth200 | A:ib100 B:gone",                "WARNING fS"),
        ("A:ib100 B:eth200 | A:ib100 B:eth25",               "OK fs"),
        ("A:ib-died B:eth100",                               "CRITICAL Fs"),
        ("A:ib-init B:eth100",                               "CRITICAL Ps"),
        ("A:ib100 B:eth200 | A:gone B:eth200",               "CRITICAL sF"),
        ("vfA:ib200 vfB:eth50 | vfA:gone vfB:eth50",         "CRITICAL sU"),
        ("A:ib-disabled B:eth100",                           "WARNING Pf"),
        ("2xA:eth400 B:eth100 | 2xA:eth-died B:eth100",      "CRITICAL FFs"),
        ("2xA:eth400 B:eth100 | 2xA:eth100 B:eth100",        "CRITICAL FFs"),
        // With no history, nothing shows that these were the faster ports.
        ("2xA:eth-died B:eth100",                            "WARNING SSf"),
        ("2xA:eth-idle B:eth100",                            "WARNING PPf"),
        ("2xA:ib-disabled",                                  "CRITICAL UU"),
        ("",                                                 "CRITICAL "),
    ]);
}

#[test]
#[rustfmt::skip]
fn forgetting_accepts_the_node_until_a_port_is_active_again() {
    check(Expectations::default(), &[
        ("8xA:ib400 | 7xA:ib400 A:ib-died | forget",         "OK fffffffu"),
        ("8xA:eth400 | 7xA:eth400 A:eth-died | forget",      "OK fffffffu"),
        ("2xA:ib400 | A:ib400 A:gone | forget",              "OK fu"),
        ("A:ib400 A:bare | forget",                          "OK fu"),
        ("2xA:ib400 | A:ib400 A:ib200 | forget",             "OK ff"),
        ("A:ib-died B:eth100 | forget",                      "OK uf"),
        ("2xA:eth400 B:ib-init | forget",                    "OK ffu"),
        ("A:ib-died | forget",                               "CRITICAL U"),
        ("A:ib400 A:ib-died | forget | 2xA:ib400 | A:ib400 A:ib-died", "CRITICAL fF"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_flag_replaces_the_inference_only_for_what_it_names() {
    let ports = |count| Expectations { ports: Some(count), ..Expectations::default() };
    check(ports(8), &[
        ("8xA:ib400 A:ib-polling",                           "OK ffffffffp"),
        ("8xA:ib400 A:ib-died B:eth-died",                   "OK fffffffffs"),
        ("8xA:ib400 A:ib200",                                "OK fffffffff"),
        ("7xA:ib400 A:ib200",                                "WARNING fffffffF"),
        ("8xA:ib400 | 7xA:ib400 A:ib200",                    "CRITICAL fffffffF"),
        ("7xA:ib400 A:ib-died B:eth100+eth-off",             "CRITICAL fffffffFsu"),
        ("7xA:eth400 A:eth-died B:eth100+eth100",            "CRITICAL fffffffFss"),
        ("7xA:eth400 A:eth-off B:eth100+eth100",             "WARNING fffffffPss"),
        ("7xA:ib400 A:ib-polling B:eth-off",                 "CRITICAL fffffffPu"),
    ]);
    check(ports(2), &[
        ("A:ib400 B:eth100",                                 "OK fs"),
        ("A:ib400 B:eth-died",                               "CRITICAL fS"),
        ("2xA:ib-polling B:eth100+eth100",                   "WARNING PPff"),
        ("A:ib-disabled B:eth100+eth100",                    "OK pff"),
        ("A:ib-died B:eth100+eth100",                        "CRITICAL Fss"),
    ]);
    check(ports(0), &[("", "OK "), ("A:bare", "OK p"), ("A:ib400 | A:ib-died", "OK f")]);
    check(Expectations { megabits: Some(200_000), ..Expectations::default() }, &[
        ("8xA:ib400 | 7xA:ib400 A:ib200",                    "OK ffffffff"),
        ("A:ib200 A:ib100 B:eth25",                          "CRITICAL fFs"),
        ("A:ib200 A:ib-died",                                "CRITICAL fF"),
    ]);
    check(Expectations { link_layer: Some(LinkLayer::Ethernet), ..Expectations::default() }, &[
        ("2xA:eth400 B:ib-polling C:eth25",                  "OK ffus"),
        ("A:eth400 A:eth-died B:ib100",                      "CRITICAL fFs"),
        ("2xA:eth400 B:ib-died",                             "WARNING ffS"),
    ]);
}

#[test]
fn a_port_that_the_boot_switches_off_is_unused() {
    let mut node = Node::of("2xA:eth100");
    node.end_of_boot = node.now.after(minutes(5));
    node.read();
    node.change_to("A:eth100 A:eth-off");
    node.read();
    node.wait(minutes(10));
    assert_eq!(node.check(), "OK: 1 of 1 port healthy; d1/1 DOWN (Disabled)");
}
