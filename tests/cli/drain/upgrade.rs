//! What earlier releases have left in Slurm and in the node's directory.

use super::*;
use crate::support::stored::boot_id;

const BOOT_OF_THE_FIXTURES: &str = "5b1f6a0e-7c52-4d0b-9f3e-2a6c8d4e1b77";

fn install(node: &Node, fixture: &str, name: &str) {
    let text = fixture_text(&format!("drain/{fixture}")).replace(BOOT_OF_THE_FIXTURES, &boot_id());
    node.0.write(&format!("baselines/n1/{name}"), text);
}

/// It was drained while job 7 ran, by release 97222e6 unless the test names another.
fn drained_for(kind: &str) -> Node {
    let node = Node::strict();
    ["latest", "job.7"].iter().for_each(|name| install(&node, &format!("{kind}/{name}"), name));
    node.0.write("reason", fixture_text(&format!("drain/{kind}/reason")).trim_end());
    node
}

#[test]
fn a_drain_for_a_dead_port_ends_when_the_port_is_mended() {
    let node = drained_for("state");
    node.port().state(POLLING).counter("link_downed", 1);
    assert_eq!(node.health_check(), "mlx5_1/1 DOWN (Polling); 1 of 2 ports healthy");
    node.port().state(ACTIVE);
    assert_eq!(node.health_check(), "");
    assert_eq!(node.epilog(7), "");
}

#[test]
fn dropping_the_expectations_with_the_upgrade_resumes_no_node_whose_card_is_gone() {
    for has_state_file in [false, true] {
        let node = drained_for("state");
        if has_state_file {
            let state = format!("hpc-textfile drain 1 {}\nnode 2 2 1 0 1 0 0:\nend:\n", boot_id());
            node.0.write("baselines/n1/state", state);
        }
        node.add_settings(&format!("IB_OPTIONS=--sysfs {}", node.0));
        node.0.remove("class/infiniband/mlx5_1");
        assert!(node.health_check().starts_with("mlx5_1/1 DOWN"));
        assert!(node.0.read("reason").contains("; needs 1x400 IB, 1xany ["));
        node.0.add_port("mlx5_1", 1);
        assert_eq!(node.health_check(), "");
    }
}

#[test]
fn errors_from_the_repair_of_that_port_only_put_off_the_resume() {
    let node = drained_for("state");
    node.port().counter("link_downed", 1).counter("symbol_error", 500);
    assert!(node.health_check().starts_with("mlx5_1/1 DOWN"));
    assert_eq!([node.health_check(), node.epilog(7)], ["", ""]);
}

#[test]
fn the_old_baseline_still_shows_what_was_added_since() {
    let node = drained_for("errors");
    node.0.write("reason", "");
    node.port().counter("symbol_error", 570);
    assert_eq!(
        node.health_check(),
        "mlx5_1/1 added 70 symbol_error; 2 of 2 ports healthy; new errors during job 7"
    );
}

#[test]
fn a_drain_for_errors_stays_until_a_person_ends_it() {
    let node = drained_for("errors");
    node.port().counter("symbol_error", 500);
    let reason = "mlx5_1/1 added 500 symbol_error; 2 of 2 ports healthy; new errors during job 7";
    assert_eq!([node.health_check(), node.epilog(7), node.health_check()], [reason; 3]);
    assert_eq!(node.take("calls").matches("update").count(), 1);
    assert_eq!(node.0.read("reason"), sealed(&format!("{reason}; needs 2x400 IB")));

    node.0.port("mlx5_0", 1).state(POLLING);
    assert!(
        node.health_check().starts_with(
            "mlx5_0/1 DOWN (Polling); 1 of 2 ports healthy; earlier: mlx5_1/1 added 500"
        )
    );
    node.0.port("mlx5_0", 1).state(ACTIVE);
    assert_eq!(node.health_check(), reason);
    node.0.write("reason", "");
    assert_eq!(node.health_check(), "");
}

#[test]
fn version_1_of_the_state_file_is_read() {
    let node = Node::strict();
    install(&node, "state-1", "state");
    node.0.write("reason", sealed("anything"));
    assert_eq!(
        node.health_check(),
        "mlx5_0/1 added 900 symbol_error; 2 of 2 ports healthy; new errors during job 4711"
    );
    node.metrics().expect(r#"hpc_textfile_drain_actions_total{action="drain"} 1"#);
}

/// These are the files of release c96cb4c. The long window covers them whatever this machine's uptime is.
#[test]
fn a_drain_for_flapping_lasts_for_its_window_and_the_job_keeps_its_start() {
    let node = drained_for("flapping");
    ["state", "start.7"].iter().for_each(|name| install(&node, &format!("flapping/{name}"), name));
    node.port().counter("link_downed", 3);
    node.add_settings("CHECK_OPTIONS=--flaps 3/87600h");
    assert_eq!(
        [node.health_check(), node.epilog(7)],
        ["mlx5_1/1 flapping; 2 of 2 ports healthy"; 2]
    );
    assert!(node.take("syslog").contains("job 7: mlx5_1/1 added 3 link_downed\n"));
    node.add_settings("CHECK_OPTIONS=--flaps off");
    assert_eq!(node.health_check(), "");
}

#[test]
fn a_reason_with_needs_is_read() {
    let node = Node::strict();
    let reason = fixture_text("drain/reason-with-needs");
    node.0.write("reason", reason.trim_end());
    node.health_check();
    assert_eq!(node.0.read("reason"), reason.trim_end());
    node.is("drained", 1);
}
