//! The hook, `check` and the node's history together.

use super::*;

fn without_expectations(settings: &str) -> Node {
    let node =
        Node::with(&format!("IB_OPTIONS='--sysfs TREE'\nDRAIN_OPTIONS={AT_ONCE}\n{settings}"));
    node.health_check();
    node
}

#[test]
fn a_lost_adapter_holds_the_node_across_a_reboot_until_someone_accepts_that() {
    let releases: [&dyn Fn(&Node); 3] = [
        &|node| drop(node.check("--forget").exits(0)),
        &|node| node.add_settings("CHECK_OPTIONS=--expect-ports 1"),
        &|node| drop(node.0.write("reason", "")),
    ];
    for release in releases {
        let node = without_expectations("");
        node.0.remove("class/infiniband/mlx5_1");
        let reason = "mlx5_1/1 missing; 1 of 2 ports healthy";
        assert_eq!(node.health_check(), reason);
        node.reboot();
        let said = node.command("", 0).run().stdout;
        assert!(said.starts_with(&format!("drained: {reason}; needs 2x400 IB; not resumed until")));
        assert!(said.ends_with("as it is; the check says OK: 1 of 1 port healthy\n"), "{said}");
        assert_eq!(node.health_check(), reason);
        release(&node);
        assert_eq!([node.health_check(), node.health_check()], ["", ""]);
    }
}

#[test]
fn lost_settings_resume_no_node_but_a_new_filter_does() {
    let node = Node::strict();
    node.add_settings("CHECK_OPTIONS=--expect-rate 800");
    assert!(node.health_check().starts_with("mlx5_0/1 at 400 Gb/s"));
    node.add_settings("CHECK_OPTIONS=");
    assert!(node.health_check().starts_with("mlx5_0/1 at 400 Gb/s"));

    let node = without_expectations("");
    node.port().state(POLLING);
    assert!(node.health_check().starts_with("mlx5_1/1 DOWN"));
    node.add_settings("CHECK_OPTIONS=--device-exclude mlx5_1");
    assert_eq!(node.health_check(), "");
}

#[test]
fn a_persons_resume_forgives_errors_and_flaps_for_check_too() {
    for reason in [None, Some("new cable")] {
        let node = without_expectations("DRAIN_ON_WARNING=yes");
        node.port().counter("symbol_error", 500).counter("link_downed", 4);
        node.health_check();
        let ours = node.0.read("reason");
        assert!(ours.contains("500 symbol_error") && ours.contains("flapping"), "{ours}");
        assert!(ours.contains("; needs 2x400 IB, 3600s quiet ["), "{ours}");
        node.0.write("reason", reason.unwrap_or(&ours));
        node.health_check();
        node.check("").exits(1);
        node.0.write("reason", "");
        assert_eq!(node.health_check(), "");
        assert_eq!(node.check("").exits(0).stdout, "OK: 2 of 2 ports healthy\n");
    }
}

#[test]
fn a_dry_run_by_hand_sees_the_history() {
    let node = without_expectations("");
    node.0.remove("class/infiniband/mlx5_1");
    node.command("", 0).arg("--dry-run").run().says(&["would drain: mlx5_1/1 missing"]);
}

#[test]
fn the_reason_starts_with_a_dead_rail_and_not_with_a_slower_front_end() {
    let flags = "--expect-ports 2 --expect-rate 400 --expect-link-layer ethernet";
    let node = Node::with(&format!("IB_OPTIONS=--sysfs TREE {flags}\nDRAIN_OPTIONS={AT_ONCE}"));
    node.0.add_port("front", 1).layer("Ethernet").file("rate", "100 Gb/sec (4X EDR)");
    node.0.write("class/infiniband/front/board_id", "another");
    node.0.port("mlx5_0", 1).layer("Ethernet");
    node.port().layer("Ethernet");
    assert_eq!(node.health_check(), "");
    node.port().state(DISABLED);
    assert!(node.health_check().starts_with("mlx5_1/1 DOWN"));
}

#[test]
fn after_a_reboot_no_other_port_stands_in_for_a_planned_one_that_is_slow() {
    let node = without_expectations("");
    node.add_settings(&format!(
        "CHECK_OPTIONS=--plan {}",
        node.0.write("plan", "device\nmlx5_1\n")
    ));
    node.port().file("rate", "200 Gb/sec (2X NDR)");
    let reason = node.health_check();
    node.reboot();
    assert!(reason.contains("was 400") && node.health_check() == reason, "{reason}");
    node.port().file("rate", "400 Gb/sec (4X NDR)");
    assert_eq!(node.health_check(), "");
}

#[test]
fn a_port_that_only_other_runs_read_does_not_make_up_for_a_lost_one() {
    let node = without_expectations("CHECK_OPTIONS=--device-exclude storage");
    node.0.add_port("storage", 1);
    node.0.remove("class/infiniband/mlx5_1");
    let reason = node.health_check();
    node.reboot();
    node.health_check();
    node.check("--device-exclude none").exits(0);
    assert!(reason.contains("missing") && node.health_check() == reason, "{reason}");
}

#[test]
fn an_ethernet_port_that_leaves_does_not_excuse_a_lost_infiniband_card() {
    let node = Node::with(&format!("IB_OPTIONS='--sysfs TREE'\nDRAIN_OPTIONS={AT_ONCE}"));
    node.0.port("mlx5_0", 1).layer("Ethernet");
    node.0.add_port("front", 1).layer("Ethernet");
    node.health_check();
    node.0.remove("class/infiniband/mlx5_1");
    let reason = node.health_check();
    node.reboot();
    node.health_check();
    node.add_settings("CHECK_OPTIONS=--device-exclude front");
    assert!(reason.contains("missing") && node.health_check() == reason, "{reason}");
}
