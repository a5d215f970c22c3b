//! Prologs and Epilogs, and which job is named for which errors.

use super::*;

#[test]
fn of_jobs_that_overlap_only_those_that_saw_the_errors_are_named() {
    let node = Node::strict();
    for job in [1, 12, 123] {
        node.prolog(job);
    }
    assert_eq!(node.epilog(1), "");
    node.port().counter("symbol_error", 500);
    let fault = "mlx5_1/1 added 500 symbol_error; 2 of 2 ports healthy; new errors during";
    assert_eq!(node.epilog(123), format!("{fault} job 123"));
    node.prolog(4);
    assert_eq!(node.epilog(4), format!("{fault} job 123"));
    assert_eq!(node.epilog(12), format!("{fault} job 123, job 12"));

    // Neither a fault that comes and goes nor a clean check resumes it.
    node.port().state(POLLING);
    let both = "mlx5_1/1 DOWN (Polling); mlx5_1/1 added 500 symbol_error; 1 of 2 ports healthy; new errors";
    assert!(node.health_check().starts_with(both));
    node.port().state(ACTIVE);
    assert!(node.health_check().starts_with(fault));
    node.0.write("reason", "");
    assert_eq!(node.health_check(), "");
}

#[test]
fn errors_are_not_lost_while_the_controller_is_away() {
    let node = Node::strict();
    node.prolog(5);
    node.port().counter("symbol_error", 500);
    node.0.write("outage", "");
    assert_eq!(node.health_check(), "");
    node.0.remove("outage");
    assert!(node.health_check().ends_with("new errors during job 5"));
}

#[test]
fn errors_from_before_a_job_outlast_its_epilog_and_are_not_blamed_on_it() {
    let node = Node::strict();
    node.health_check();
    node.port().counter("symbol_error", 500);
    node.0.write("outage", "");
    node.prolog(5);
    node.0.remove("outage");
    assert_eq!(node.epilog(5), "");
    assert!(node.health_check().ends_with("; new errors"));
}

#[test]
fn errors_on_another_port_keep_a_mended_node_drained() {
    for is_down_meanwhile in [true, false] {
        let node = Node::strict();
        node.prolog(7);
        node.port().state(POLLING);
        node.health_check();
        node.port().state(if is_down_meanwhile { POLLING } else { ACTIVE });
        node.0.port("mlx5_0", 1).counter("symbol_error", 40_000);
        node.health_check();
        node.port().state(ACTIVE);
        assert!(node.health_check().ends_with("new errors during job 7"));
    }
}

#[test]
fn an_epilog_logs_all_that_its_job_added_and_judges_the_sum() {
    let node = Node::strict();
    node.prolog(7);
    node.port().counter("symbol_error", 3).counter("link_downed", 1);
    assert!(node.health_check().starts_with("mlx5_1/1 added 1 link_downed"));
    node.prolog(8);
    for errors in [9, 15] {
        node.let_15_minutes_pass();
        node.port().counter("symbol_error", errors);
        assert_eq!(node.health_check(), "");
    }
    node.prolog(9);
    node.take("syslog");
    node.epilog(9);
    assert_eq!(node.take("syslog"), "user.info job 9: no link errors or link downs\n");
    assert_eq!(
        node.epilog(7),
        "mlx5_1/1 added 12 symbol_error; 2 of 2 ports healthy; new errors during job 7"
    );
    let total = "user.notice job 7: mlx5_1/1 added 15 symbol_error; mlx5_1/1 added 1 link_downed\n";
    assert!(node.0.read("syslog").contains(total), "{}", node.0.read("syslog"));

    // A person's resume also forgives what job 8 has seen.
    node.0.write("reason", "");
    assert_eq!(node.epilog(8), "");
    assert_eq!(node.files(), ["latest", "lock", "state"]);
}

#[test]
fn each_job_counts_errors_from_its_own_start() {
    let node = Node::strict();
    node.health_check();
    node.prolog(1);
    node.prolog(2);
    node.port().counter("symbol_error", 3);
    node.prolog(3);
    node.port().counter("symbol_error", 7);
    for (job, added) in [(1, 7), (2, 7), (3, 4)] {
        node.epilog(job);
        assert_eq!(
            node.take("syslog"),
            format!("user.notice job {job}: mlx5_1/1 added {added} symbol_error\n")
        );
    }
}

#[test]
fn a_job_whose_adapter_vanished_is_not_logged_as_clean() {
    let node = Node::strict();
    node.prolog(5);
    node.prolog(6);
    node.0.remove("class/infiniband/mlx5_1");
    node.epilog(5);
    let log = node.take("syslog");
    let unknown = "was not found, so its errors are unknown";
    assert!(log.contains(&format!("user.notice job 5: mlx5_1/1 {unknown}\n")), "{log}");
    node.0.remove("class/infiniband/mlx5_0");
    node.epilog(6);
    let log = node.take("syslog");
    assert!(log.contains(&format!("job 6: mlx5_0/1 {unknown}; mlx5_1/1 {unknown}\n")), "{log}");
}

/// Runs `body` while these adapters are out of sysfs.
fn without(node: &Node, adapters: &str, body: impl FnOnce()) {
    node.0.sh(&format!("mkdir away; mv class/infiniband/{adapters} away"));
    body();
    node.0.sh("mv away/* class/infiniband; rmdir away");
}

/// Ends the job, and returns what its Epilog logged about it.
fn line_of(node: &Node, job: u32) -> String {
    node.take("syslog");
    node.epilog(job);
    let (log, start) = (node.take("syslog"), format!(" job {job}: "));
    log.lines().filter_map(|line| Some(line.split_once(&start)?.1)).collect()
}

#[test]
fn a_port_that_is_absent_at_a_jobs_start_has_no_baseline_for_that_job() {
    for (adapters, line) in
        [("mlx5_1", "mlx5_1/1 with no baseline of the same source and width"), ("*", "")]
    {
        let node = Node::strict();
        node.health_check();
        node.port().counter("symbol_error", 5);
        without(&node, adapters, || drop(node.prolog(2)));
        assert_eq!(line_of(&node, 2), line);
    }
}

#[test]
fn a_port_that_left_before_a_job_is_not_missed_by_it() {
    let node = Node::strict();
    node.0.add_port("spare", 1);
    node.health_check();
    node.0.remove("class/infiniband/spare");
    node.prolog(1);
    assert_eq!(line_of(&node, 1), "no link errors or link downs");
}

#[test]
fn a_running_job_is_remembered_while_all_adapters_are_absent() {
    let node = Node::strict();
    node.prolog(1);
    node.0.write("reason", "repair");
    without(&node, "*", || drop(node.health_check()));
    node.port().counter("symbol_error", 5);
    assert_eq!(line_of(&node, 1), "mlx5_1/1 added 5 symbol_error");
}

#[test]
fn a_job_whose_errors_were_cleared_is_not_logged_as_clean() {
    for (errors, later_checks) in [(500, 0), (500, 2), (5, 2)] {
        let node = Node::strict();
        node.prolog(1);
        node.port().counter("symbol_error", errors);
        node.health_check();
        node.0.write("reason", "repair");
        node.port().counter("symbol_error", 0);
        (0..later_checks).for_each(|_| drop(node.health_check()));
        node.prolog(2);
        assert_eq!(line_of(&node, 1), "counters were reset, so errors may be missing");
        assert_eq!(line_of(&node, 2), "no link errors or link downs");
        assert_eq!(node.files(), ["latest", "lock", "state"]);
    }
}

#[test]
fn a_prolog_fails_only_if_asked_and_only_for_a_critical_node_that_it_has_drained() {
    let prolog = |options: &str, change: &dyn Fn(&Node)| {
        let node = Node::strict_with(&format!("{AT_ONCE} {options}"));
        node.health_check();
        change(&node);
        let code = node.command("prolog_slurmd", 1).run().code;
        node.command("epilog_slurmd", 1).run().exits(0);
        code
    };
    let dies = |node: &Node| drop(node.port().state(POLLING));
    assert_eq!(prolog("--fail-prolog", &dies), 1);
    assert_eq!(prolog("", &dies), 0);
    assert_eq!(prolog("--fail-prolog --dry-run", &dies), 0);
    assert_eq!(prolog("--fail-prolog --misspelt", &dies), 0);
    assert_eq!(prolog("--fail-prolog", &|node| drop(node.port().state(INIT))), 0);
    assert_eq!(prolog("--fail-prolog", &|node| drop(node.port().counter("symbol_error", 99))), 0);
    let dies_in_an_outage = |node: &Node| {
        dies(node);
        node.0.write("outage", "");
    };
    assert_eq!(prolog("--fail-prolog", &dies_in_an_outage), 0);
}

#[test]
fn hooks_that_run_elsewhere_or_as_the_user_do_nothing() {
    let node = Node::strict();
    node.port().state(POLLING);
    for context in ["prolog_slurmctld", "epilog_task", "prolog_srun"] {
        assert_eq!(node.hook(context, 1), "");
    }
    assert_eq!(node.0.read("calls") + &node.0.read("hpc_drain.prom"), "");
}

#[test]
fn jobs_whose_epilog_never_ran_do_not_pile_up_or_hide_the_running_one() {
    let node = Node::strict();
    node.prolog(1);
    let baseline = node.0.read("baselines/n1/job.1");
    (2..1100).for_each(|job| drop(node.0.write(&format!("baselines/n1/job.{job}"), &baseline)));
    node.prolog(4711);
    assert_eq!(node.files().iter().filter(|name| name.starts_with("job.")).count(), 500);
    node.port().counter("symbol_error", 900);
    assert!(node.health_check().ends_with("job 1099, job 4711 and others"));
}
