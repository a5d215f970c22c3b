//! `assess` on made-up nodes. The tests of which ports are in use are beside `inference`.

pub mod node;
mod recent;

use self::node::{Node, pcie};
use super::*;
use crate::ib::interface::{Bond, Member, Membership};
use crate::ib::link::{LinkLayer, ShortText};
use crate::ib::sample::{Device, Function, Pcie, PcieRate, Uplink};
use crate::text::message;

fn expecting(ports: u64, cards: &str) -> Node {
    let mut node = Node::of(cards);
    node.expected.ports = Some(ports);
    node
}

/// The status, then each finding with its severity.
fn summary(node: &Node) -> String {
    let mut node = node.clone();
    node.read();
    let assessment = node.assess(None);
    let findings = assessment.findings.iter().map(|finding| {
        let name = finding.subject.device(&node.sample).map_or(&b"node"[..], |device| &device.name);
        format!("; {} {} {:?}", name.escape_ascii(), finding.problem.name(), finding.severity)
    });
    assessment.status.name().to_owned() + &findings.collect::<String>()
}

fn lanes(count: u64) -> PcieRate {
    PcieRate { lanes: Some(count), megatransfers: None }
}

#[test]
fn a_ports_severity_depends_on_whether_the_node_needs_it() {
    for (expected, text) in [
        (1, "OK; d1 down Info; d2 no_subnet_manager Info; d3 unreadable Info"),
        (2, "UNKNOWN; d1 down Info; d2 no_subnet_manager Info; d3 unreadable Undecided"),
        (3, "CRITICAL; d1 down Critical; d2 no_subnet_manager Critical; d3 unreadable Unchecked"),
    ] {
        assert_eq!(
            summary(&expecting(expected, "A:ib400 A:ib-died A:ib-init A:ib-unreadable")),
            text
        );
    }
    assert_eq!(summary(&expecting(2, "A:ib400")), "CRITICAL; node missing Critical");
}

#[test]
fn a_sample_that_nobody_filled_in_is_unknown() {
    assert_eq!(summary(&Node::default()), "UNKNOWN; node unreadable Undecided");
    let mut node = Node::of("");
    node.sample.devices.push(Device::default());
    assert_eq!(summary(&node), "UNKNOWN;  no_answer Undecided");
}

#[test]
fn a_warning_outranks_a_hidden_one_but_not_an_open_count() {
    let mut node = expecting(2, "2xA:ib400 A:ib-unreadable");
    node.expected.pcie = lanes(16);
    node.sample.devices[1].pcie = Pcie::default();
    assert!(summary(&node).starts_with("UNKNOWN; d1 unreadable Unchecked"));
    node.sample.devices[0].pcie.current = lanes(8);
    assert!(summary(&node).starts_with("WARNING; d0 pcie_narrow Warning"));
    node.expected.ports = Some(3);
    assert!(summary(&node).starts_with("UNKNOWN; d0 pcie_narrow Warning"));
}

#[test]
fn an_open_count_always_has_a_finding() {
    // If the dead port is InfiniBand, only that port counts. If not, the virtual function counts.
    let mut node = expecting(1, "A:ib-disabled vf:ib400");
    node.port(0).link.layer = None;
    node.expected.link_layer = Some(LinkLayer::InfiniBand);
    assert_eq!(summary(&node), "UNKNOWN; d0 disabled Info; node unreadable Undecided");
}

#[test]
fn a_baseline_that_cannot_be_loaded_outranks_a_warning_and_a_failed_save_does_not() {
    for (effect, status) in
        [(Effect::HidesAnything, Status::Unknown), (Effect::MayHideWarning, Status::Warning)]
    {
        for (cards, status) in [("A:ib400", status), ("A:ib-died", Status::Critical)] {
            let (mut node, mut assessment) = (Node::of(cards), Assessment::default());
            node.expected.pcie = lanes(32);
            node.read();
            let past = Past { notes: &[(effect, message!("failed"))], ..node.past() };
            assess(&node.sample, &node.stated(), &past, &mut assessment);
            assert_eq!(assessment.status, status);
        }
    }
}

#[test]
fn an_unreadable_adapter_counts_for_as_many_ports_as_the_largest_readable_one() {
    let mut node = Node::of("A:ib400 A:ib-died");
    let reading = node.sample.device_list;
    node.sample.devices.push(Device { name: b"d2".into(), reading, ..Device::default() });
    let with = |node: &Node, ports| {
        summary(&Node { expected: Expectations { ports, ..node.expected }, ..node.clone() })
    };
    for (expected, text) in [
        (None, "CRITICAL; d1 down Critical; d2 unreadable Undecided"),
        (Some(2), "UNKNOWN; d1 down Info; d2 unreadable Undecided"),
        (Some(3), "CRITICAL; d1 down Critical; d2 unreadable Unchecked"),
        (Some(4), "CRITICAL; d1 down Critical; d2 unreadable Unchecked; node missing Critical"),
    ] {
        assert_eq!(with(&node, expected), text);
    }
    // A filter has left out the second port.
    node.sample.devices[1].port_count = 2;
    assert!(with(&node, Some(3)).starts_with("UNKNOWN"));
    node.sample.devices[2].port_count = 4;
    assert!(with(&node, Some(5)).starts_with("UNKNOWN"));
    for device in &mut node.sample.devices[..2] {
        device.function = Function::Virtual(None);
    }
    assert!(with(&node, Some(1000)).starts_with("UNKNOWN"));
}

#[test]
fn an_adapter_that_hangs_is_not_lost_and_its_front_end_does_not_change_tothe_fabric() {
    let mut node = Node::of("A:ib400 B:eth100");
    node.check();
    node.sample.devices[0] = node.sample.devices[0].bare();
    node.sample.devices[0].pci_address = b"0000:00:00.0".into();
    node.port(1).link = node::port("eth-died").link;
    assert_eq!(
        node.check(),
        "UNKNOWN: d0 gave no answer in time; d1/1 DOWN (no carrier); at least 0 of 1 port healthy"
    );
}

#[test]
fn an_uplink_is_held_to_its_own_ends_and_to_the_flag_or_the_ports_rate() {
    for (current, maxima, flag, port, text) in [
        (8, [8, 16], Some(16), "ib400", "OK"),
        (8, [16, 16], None, "ib200", "OK; d0 pcie_narrow Info"),
        (8, [16, 16], None, "ib400", "WARNING; d0 pcie_narrow Warning"),
        (8, [16, 16], Some(8), "ib400", "OK; d0 pcie_narrow Info"),
        (8, [16, 16], Some(16), "ib200", "WARNING; d0 pcie_narrow Warning"),
    ] {
        let mut node = Node::of(&format!("A:{port}"));
        let uplink = Uplink {
            bridge: Default::default(),
            current: pcie(current, 32),
            maxima: maxima.map(|lanes| pcie(lanes, 32)),
        };
        node.sample.devices[0].pcie.path.uplinks.extend([uplink]);
        node.expected.pcie = flag.map(lanes).unwrap_or_default();
        assert_eq!(summary(&node), text);
    }
}

#[test]
fn a_pcie_link_warns_only_if_it_could_be_better_and_limits_the_fabric() {
    for (cards, current, slot, text) in [
        ("A:ib400", pcie(16, 16), pcie(16, 32), "WARNING; d0 pcie_slow Warning"),
        ("A:ib200", pcie(16, 16), pcie(16, 32), "OK; d0 pcie_slow Info"),
        ("A:ib400", pcie(16, 16), pcie(16, 16), "OK"),
        ("B:eth400 A:ib100", pcie(4, 32), pcie(16, 32), "OK; d0 pcie_narrow Info"),
    ] {
        let mut node = Node::of(cards);
        node.sample.devices[0].pcie.current = current;
        node.sample.devices[0].pcie.path.slot_maximum = slot;
        assert_eq!(summary(&node), text);
    }
}

/// Makes the first port a bond. A member of speed 0 is dead.
fn bond(node: &mut Node, gigabits: [u64; 2]) {
    let member = |(name, gigabits): (&str, u64)| Member {
        name: ShortText::from_slice(name.as_bytes()).unwrap(),
        is_live: Some(gigabits > 0),
        megabits: Some(1000 * gigabits),
    };
    let members = ["eth0", "eth1"].into_iter().zip(gigabits).map(member).collect();
    node.port(0).interface.as_mut().unwrap().bond = Some(Bond { adds_up: true, members });
    node.port(0).link.rate.as_mut().unwrap().megabits = 1000 * (gigabits[0] + gigabits[1]);
}

#[test]
fn a_bond_is_slow_only_if_a_live_member_is() {
    const DEGRADED: &str = "WARNING: d0/1 bond member eth1 is down; 1 of 1 port healthy";
    for (members, rate, line) in [
        ([200, 200], None, "OK: 1 of 1 port healthy"),
        ([200, 200], Some(200_000), "OK: 1 of 1 port healthy"),
        ([200, 200], Some(400_000), "OK: 1 of 1 port healthy"),
        ([200, 0], None, DEGRADED),
        ([200, 0], Some(400_000), DEGRADED),
        ([200, 100], None, "CRITICAL: d0/1 has a member at 100 Gb/s, was 200; 0 of 1 port healthy"),
        (
            [200, 100],
            Some(400_000),
            "CRITICAL: d0/1 has a member at 100 Gb/s, expected 400; 0 of 1 port healthy",
        ),
    ] {
        let mut node = Node::of("A:eth200+eth200");
        node.expected.megabits = rate;
        node.read();
        node.change_to("A:eth200+lent");
        bond(&mut node, members);
        assert_eq!(node.check(), line);
        node.change_to("A:eth200+eth200");
        node.expected.megabits = None;
        assert_eq!(node.check(), "OK: 2 of 2 ports healthy");
    }
}

#[test]
fn a_member_with_its_own_port_only_degrades_its_bond() {
    for (is_bond_live, line) in [
        (true, "WARNING: d1/1 bond member eth1 is down; 1 of 2 ports healthy"),
        (false, "CRITICAL: d1/1 DOWN (no carrier); 1 of 2 ports healthy"),
    ] {
        let mut node = Node::of("A:eth200+eth200");
        node.read();
        node.change_to("A:eth200+eth-died");
        let name = ShortText::from_slice(b"eth1").unwrap();
        node.port(1).interface.as_mut().unwrap().member_of =
            Some(Membership { name, is_bond_live });
        assert_eq!(node.check(), line);
    }
}

#[test]
fn a_lost_adapter_is_named_by_its_address_once_another_has_its_name() {
    let mut node = Node::of("3xA:ib400");
    node.read();
    node.sample.devices.remove(1);
    assert_eq!(node.check(), "CRITICAL: d1/1 missing from 0000:01:00.0; 2 of 3 ports healthy");
    node.sample.devices[1].name = b"d1".into();
    assert_eq!(node.check(), "CRITICAL: 0000:01:00.0/1 missing; 2 of 3 ports healthy");
}

#[test]
fn a_suspicion_names_the_flag_that_settles_it() {
    assert_eq!(
        Node::of("4xA:ib400 A:ib200 A:ib-polling").check(),
        "WARNING: d4/1 at 200 Gb/s, others at 400; d5/1 DOWN (Polling); 5 of 6 ports healthy; \
        say with --expect-ports how many should be up; say with --expect-rate what is fast enough"
    );
}
