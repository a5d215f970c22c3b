//! The hook's own files, its tools and its binary fail.

use super::*;

#[test]
fn a_damaged_state_file_is_told_and_no_node_stays_drained_for_it() {
    let node = Node::strict();
    node.port().state(POLLING);
    node.health_check();
    let state = node.0.read("baselines/n1/state");
    node.0.write("baselines/n1/state", &state[..state.len() - 5]);
    node.port().state(ACTIVE);
    assert_eq!(node.health_check(), "");
    assert!(node.take("syslog").contains("state: damaged"));
    node.is("in_service", 0);
    node.health_check();
    node.is("in_service", 1);
}

#[test]
fn errors_are_not_used_up_while_the_state_cannot_be_saved() {
    let node = Node::strict();
    node.health_check();
    node.0.sh("rm baselines/n1/state; mkdir baselines/n1/state; touch outage");
    node.port().counter("symbol_error", 500);
    assert_eq!(node.health_check(), "");
    node.0.sh("rmdir baselines/n1/state; rm outage");
    assert!(node.health_check().starts_with("mlx5_1/1 added 500"));
}

#[test]
fn a_job_gets_its_own_baseline_while_the_latest_one_cannot_be_read() {
    let node = Node::strict();
    node.health_check();
    node.0.write("baselines/n1/latest", "hpc-textfile baseline 99\n");
    node.port().counter("symbol_error", 500);
    node.prolog(5);
    node.port().counter("symbol_error", 503);
    node.epilog(5);
    let log = node.0.read("syslog");
    assert!(log.contains("job 5: mlx5_1/1 added 3 symbol_error\n"), "{log}");
    assert_eq!(node.0.read("baselines/n1/latest"), "hpc-textfile baseline 99\n");
}

#[test]
fn a_run_that_is_killed_while_it_drains_leaves_no_node_drained_for_good() {
    let node = Node::strict();
    node.health_check();
    let killer = node.0.script("killer", r#"./scontrol "$@"; [ $1 = show ] || kill -KILL $PPID"#);
    node.add_settings(&format!("SCONTROL={killer}"));
    node.port().state(POLLING);
    assert!(node.health_check().contains("DOWN"));
    assert!(node.take("syslog").contains("user.err crashed, or was killed"));
    node.metrics().expect("hpc_textfile_collect_success 0");

    node.add_settings("SCONTROL=");
    node.port().state(ACTIVE);
    assert_eq!(node.health_check(), "");
}

#[test]
fn a_controller_that_fails_is_told_and_counted() {
    let node = Node::strict();
    node.0.write("outage", "");
    node.port().state(POLLING);
    node.health_check();
    assert!(node.take("syslog").contains("user.err scontrol show node n1: exit status 1"));
    node.is("waiting", 0);
    node.metrics().expect(r#"hpc_textfile_drain_actions_total{action="failed"} 1"#);
}

#[test]
fn a_binary_that_cannot_run_fails_no_prolog() {
    let node = Node::strict();
    for code in [2, 127, 139] {
        node.0.script("hpc-textfile", &format!("exit {code}"));
        node.prolog(1);
        assert!(node.take("syslog").starts_with("user.err cannot run: hpc-textfile drain"));
    }
}

#[test]
fn hooks_that_run_at_once_count_each_link_down_once() {
    let node = Node::strict();
    node.health_check();
    node.port().counter("link_downed", 1);
    let mut hooks: Vec<Process> = (1..9)
        .map(|job| {
            node.command("prolog_slurmd", job).stdout(Stdio::null()).stderr(Stdio::null()).start()
        })
        .collect();
    assert!(hooks.iter_mut().all(|hook| hook.0.wait().unwrap().success()));
    assert_eq!(node.take("calls").matches("State=DRAIN").count(), 1);
    assert_eq!(node.health_check(), "");
}

#[test]
fn a_node_that_is_held_back_asks_once_and_stays_so_when_a_run_fails() {
    let node = Node::strict_with("--wait 0 --limit 0");
    node.port().state(POLLING);
    node.prolog(1);
    node.take("calls");
    node.prolog(2);
    assert_eq!(node.take("calls"), "show nodes\n");

    node.0.sh("rm baselines/n1/lock; mkdir baselines/n1/lock");
    node.epilog(1);
    node.is("held_back", 0);
    assert_eq!(node.files(), ["job.2", "latest", "lock", "state"]);
}

#[test]
fn without_its_files_the_hook_drains_for_a_dead_port_and_skips_no_grace() {
    for name in ["lock", "state"] {
        let node = Node::strict();
        node.0.sh(&format!("mkdir -p baselines/n1/{name}"));
        node.port().state(INIT);
        assert_eq!([node.health_check(), node.health_check()], ["", ""]);
        node.is("waiting", 0);
        node.port().state(POLLING);
        assert!(node.health_check().starts_with("mlx5_1/1 DOWN"));
        node.port().state(ACTIVE);
        assert_eq!(node.health_check(), "");
    }
}

#[test]
fn a_long_line_reaches_syslog_whole() {
    let node = Node::strict();
    let devices: Vec<String> = (2..40).map(|index| format!("mlx5_{index}")).collect();
    devices.iter().for_each(|device| drop(node.0.add_port(device, 1)));
    node.prolog(4711);
    devices.iter().for_each(|device| drop(node.0.port(device, 1).counter("symbol_error", 9000)));
    node.epilog(4711);
    let log = node.take("syslog");
    assert!(log.lines().all(|line| line.len() < 900), "{log}");
    for device in devices {
        let clause = format!("{device}/1 added 9000 symbol_error");
        assert!(log.lines().any(|line| line.contains("job 4711: ") && line.contains(&clause)));
    }
}
