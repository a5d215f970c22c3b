use crate::support::compute_node::{ComputeNode, SCOPE};
use crate::support::*;

const SLUID: &str = "sA59MAPWF01Q00";

fn node_with_job(cgroup_name: &str, uid: u64) -> ComputeNode {
    let node = ComputeNode::booted_at(1000);
    node.batch_job(cgroup_name, 7, uid);
    node
}

#[test]
fn each_captured_layout_gives_the_jobs_that_squeue_listed() {
    for layout in ["22.05.8-v1", "24.11.5", "26.05.5"] {
        let metrics = ComputeNode::captured(&format!("{layout}/")).jobs().clean();
        metrics.expect("slurm_node_jobs 3");
        let truth = fixture_text(&format!("jobs/{layout}/truth.txt"));
        for row in truth.lines().skip(1).map(|line| line.split('|').collect::<Vec<_>>()) {
            let [id, _, task, uid, _, start, _] = row[..] else { continue };
            // Beside job 1 and an array, there is an allocation that runs nothing and has no cgroup.
            if id != "1" && task == "N/A" {
                continue;
            }
            metrics.expect(&format!("slurm_node_job_info{{jobid=\"{id}\",uid=\"{uid}\"}} 1"));
            let ours = metrics
                .number(&format!("slurm_node_job_start_timestamp_seconds{{jobid=\"{id}\"}}"));
            assert!((0.0..10.0).contains(&(ours - start.parse::<f64>().unwrap())), "{layout} {id}");
        }
    }
}

#[test]
fn a_job_with_only_an_extern_step_is_not_taken_for_roots() {
    for (layout, uid) in [("22.05.8-v1", "61001"), ("24.11.5", ""), ("26.05.5", "")] {
        ComputeNode::captured(&format!("{layout}/contain-")).jobs().clean().expect(&format!(
            "slurm_node_jobs 1\nslurm_node_job_info{{jobid=\"5\",uid=\"{uid}\"}} 1"
        ));
    }
}

#[test]
fn a_job_is_roots_only_once_its_task_has_started() {
    node_with_job("job_7", 0).jobs().clean().expect("slurm_node_job_info{uid=\"0\"} 1");
    let node = node_with_job("job_7", 0);
    node.process(
        &format!("{SCOPE}/job_7/step_batch/user/task_0"),
        71,
        0,
        600,
        "slurmstepd: [7.batch]",
    );
    node.jobs().clean().expect("slurm_node_job_info{uid=\"\"} 1");
}

#[test]
fn a_users_process_is_not_believed() {
    let node = ComputeNode::booted_at(1000);
    for (pid, place) in [(1, "step_batch/slurm"), (2, "step_batch/user/task_0")] {
        node.process(&format!("{SCOPE}/{SLUID}/{place}"), pid, 61001, 1, "slurmstepd: [666.batch]");
    }
    node.process(&format!("user.slice/user-1.slice/{SCOPE}/job_667"), 3, 61001, 1, "sleep");
    node.jobs()
        .exits(0)
        .says(&["id of a job is unknown"])
        .metrics()
        .expect("slurm_node_jobs 1\nslurm_node_job_info -\nhpc_textfile_collect_errors 1");
    node.batch_job(SLUID, 7, 61001);
    node.jobs()
        .clean()
        .expect("slurm_node_job_info{jobid=\"7\"} 1\nslurm_node_job_start_timestamp_seconds 1005");
}

#[test]
fn a_job_that_ends_during_the_read_is_no_error() {
    let node = node_with_job(SLUID, 61001);
    node.end_process(71);
    // The kernel shows no title for a process that is exiting.
    node.0.write("proc/70/cmdline", "");
    node.jobs().clean().expect("slurm_node_jobs 0");
    node.end_process(70);
    node.jobs().clean().expect("slurm_node_jobs 0");
}

#[test]
fn a_leftover_cgroup_is_no_job() {
    let node = node_with_job("job_7", 61001);
    node.cgroup("freezer/slurm/uid_5/job_8");
    node.0.write(&format!("sys/fs/cgroup/{SCOPE}/job_9/cgroup.events"), "populated 0\nfrozen 0\n");
    assert_eq!(node.jobs().clean().labels("slurm_node_job_info", "jobid"), ["7"]);
}

#[test]
fn a_v1_job_needs_a_process_unless_none_can_be_seen() {
    let node = ComputeNode::booted_at(1000);
    node.process("freezer", 2, 0, 1, "kthreadd");
    for path in ["job_8", "job_8/step_batch", "job_9", "job_9/step_batch"] {
        node.cgroup(&format!("freezer/slurm/uid_5/{path}"));
    }
    node.process("freezer/slurm/uid_5/job_9/step_0", 90, 5, 600, "sleep");
    assert_eq!(node.jobs().clean().labels("slurm_node_job_info", "jobid"), ["9"]);
    for path in ["freezer", "freezer/slurm/uid_5/job_9/step_0"] {
        node.0.write(&format!("sys/fs/cgroup/{path}/cgroup.procs"), "");
    }
    node.jobs().exits(0).says(&["PID namespace"]).metrics().expect("slurm_node_jobs 2");
}

#[test]
fn a_job_of_several_slurmds_is_one_job_in_any_slice() {
    let node = node_with_job("job_7", 61001);
    node.process(
        "hpc.slice/n2_slurmstepd.scope/job_7/step_0/slurm",
        5,
        0,
        200,
        "slurmstepd: [7.0]",
    );
    node.jobs().clean().expect(
        "slurm_node_jobs 1\nslurm_node_job_info{uid=\"61001\"} 1\nslurm_node_job_start_timestamp_seconds 1002",
    );
}

#[test]
fn hidden_processes_cost_their_values_and_are_counted() {
    let node = node_with_job("job_7", 61001);
    [70, 71].into_iter().for_each(|pid| node.end_process(pid));
    node.0.write("proc/self/status", "");
    node.jobs().exits(0).says(&["hidepid"]).metrics().expect(
        "slurm_node_job_info{jobid=\"7\",uid=\"\"} 1\nslurm_node_job_start_timestamp_seconds -
        hpc_textfile_collect_errors 1",
    );
}

#[test]
fn jobs_outside_our_pid_namespace_are_still_jobs() {
    let node = ComputeNode::booted_at(1000);
    for name in [SLUID, "job_8"] {
        node.0.write(&format!("sys/fs/cgroup/{SCOPE}/{name}/step_0/slurm/cgroup.procs"), "0\n");
    }
    node.jobs().exits(0).says(&["PID namespace"]).metrics().expect(
        "slurm_node_jobs 2\nslurm_node_job_info{jobid=\"8\"} 1\nhpc_textfile_collect_errors 2",
    );
}

#[test]
fn the_scope_is_found_below_any_container() {
    for container in [
        "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12_34.slice/cri-containerd-ab.scope",
        "kubepods/besteffort/pod12-34/ab",
        "system.slice/docker-ab.scope",
        "lxc.payload.n1",
    ] {
        let node = ComputeNode::booted_at(1000);
        (0..2000).for_each(|number| node.cgroup(&format!("system.slice/{number}.service")));
        let step = format!("{container}/{SCOPE}/job_41/step_batch");
        node.process(&format!("{step}/slurm"), 100, 0, 500, "slurmstepd: [41.batch]");
        node.process(&format!("{step}/user/task_0"), 101, 1500, 600, "sleep");
        let expected = "slurm_node_jobs 1\nslurm_node_job_info{jobid=\"41\",uid=\"1500\"} 1";
        node.jobs().clean().expect(expected);
    }
}

#[test]
fn on_v1_any_controller_shows_the_jobs_and_each_counts_once() {
    // Each controller has slurmstepd and the task in places of its own.
    let layouts = [
        ("cpuset/slurm_n1", "/step_0", "/step_0"),
        ("cpu,cpuacct/slurm", "/step_0", "/step_0/task_0"),
        ("memory/docker/ab/slurm", "/step_0", "/step_0/task_0"),
        ("freezer/slurm", "", "/step_0"),
    ];
    for controllers in layouts.chunks(1).chain([&layouts[..]]) {
        let node = ComputeNode::booted_at(1000);
        for (slurm, daemon, task) in controllers {
            let job = format!("{slurm}/uid_5/job_9");
            node.cgroup(&job);
            node.process(&format!("{job}{daemon}"), 90, 0, 500, "slurmstepd: [9.0]");
            node.process(&format!("{job}{task}"), 91, 5, 900, "sleep");
            node.cgroup(&format!("{slurm}/uid_5/job_8"));
        }
        node.jobs().clean().expect(
            "slurm_node_jobs 1\nslurm_node_job_info{jobid=\"9\",uid=\"5\"} 1
            slurm_node_job_start_timestamp_seconds 1005",
        );
    }
}

#[test]
fn the_user_of_a_container_does_not_own_the_job() {
    for owner in [1500, 0] {
        let (node, user) = (ComputeNode::booted_at(1000), format!("{SCOPE}/job_7/step_0/user"));
        // Docker's containers get cgroups beside the task. A rootless one stays in the task's own.
        for pid in 100..120 {
            node.process(&format!("{user}/{pid:064x}"), pid, 999, 700, "server");
        }
        node.process(&format!("{user}/task_0"), 3, 100_999, 700, "server");
        node.process(&format!("{user}/task_0"), 72, owner, 600, "podman");
        node.jobs().clean().expect(&format!("slurm_node_job_info{{uid=\"{owner}\"}} 1"));
        [3, 72].into_iter().for_each(|pid| node.end_process(pid));
        node.jobs().clean().expect("slurm_node_job_info{uid=\"\"} 1");
    }
}

#[test]
fn no_slurm_is_no_jobs_but_a_place_that_cannot_be_seen_is_a_failure() {
    ComputeNode::booted_at(1000).jobs().clean().expect("slurm_node_jobs 0");
    run("jobs --sysfs /no/such").fails(&["/no/such: No such file"]);
    let unmounted = Scratch::new();
    run(&format!("jobs --sysfs {unmounted}")).fails(&["fs/cgroup: No such file"]);
    std::fs::create_dir_all(unmounted.path("fs/cgroup")).unwrap();
    run(&format!("jobs --sysfs {unmounted}")).fails(&["no cgroups are mounted"]);

    // These files show that the top of the mount is not the root of the cgroups.
    for file in ["cgroup.type", "freezer/notify_on_release"] {
        let node = ComputeNode::booted_at(1000);
        node.0.write(&format!("sys/fs/cgroup/{file}"), "");
        node.jobs().fails(&["only a container's cgroups"]);
        node.cgroup(SCOPE);
        node.jobs().clean().expect("slurm_node_jobs 0");
    }

    let node = ComputeNode::booted_at(1000);
    node.process("system.slice/slurmd.service", 60, 61001, 500, "slurmstepd: [666.batch]");
    node.process("system.slice/slurmd.service", 70, 0, 500, "slurmstepd: [7.batch]");
    node.jobs().fails(&["slurmstepd runs", "proctrack/cgroup"]);

    let node = ComputeNode::booted_at(1000);
    node.cgroup("system.slice/slurm_exporter.service");
    node.0.write("proc/self/status", "");
    node.jobs().fails(&["Slurm has no cgroups here", "hidepid"]);
}

#[test]
fn a_rootless_slurmds_job_is_no_zero_and_its_imitation_fails_no_real_node() {
    let node = ComputeNode::booted_at(1000);
    let scope = format!("user.slice/user-61001.slice/user@61001.service/libpod-1.scope/{SCOPE}");
    node.process(&format!("{scope}/system"), 60, 61001, 400, "slurmstepd\0infinity");
    node.jobs().clean().expect("slurm_node_jobs 0");
    node.process(
        &format!("{scope}/job_7/step_batch/slurm"),
        70,
        61001,
        500,
        "slurmstepd: [7.batch]",
    );
    node.jobs().fails(&["user 61001", "rootless"]);
    node.cgroup(SCOPE);
    node.jobs().clean().expect("slurm_node_jobs 0");
}

#[test]
fn a_scope_without_jobs_is_no_proof_that_none_runs() {
    // With proctrack/linuxproc, slurmd still makes its scope, and keeps all its slurmstepds in one cgroup.
    let (node, system) = (ComputeNode::booted_at(1000), format!("{SCOPE}/system"));
    node.process(&system, 60, 0, 400, "slurmstepd\0infinity");
    node.jobs().clean().expect("slurm_node_jobs 0");
    node.process(&system, 70, 0, 500, "slurmstepd: [7.batch]");
    node.jobs().fails(&["slurmstepd runs", "proctrack/cgroup"]);
}

#[test]
fn a_leftover_container_in_another_step_does_not_own_the_job() {
    for owner in [1500, 0] {
        let node = node_with_job("job_7", owner);
        for step in 0..6 {
            node.process(
                &format!("{SCOPE}/job_7/step_{step}/user/task_0"),
                80 + step,
                999,
                900,
                "server",
            );
        }
        node.jobs().clean().expect(&format!("slurm_node_job_info{{uid=\"{owner}\"}} 1"));
    }
}

#[test]
fn a_cgroup_that_cannot_be_searched_is_counted_and_never_gives_zero_jobs() {
    let node = ComputeNode::booted_at(1000);
    node.cgroup(&"deep/".repeat(32));
    node.jobs().clean().expect("slurm_node_jobs 0");
    node.cgroup(&"deep/".repeat(33));
    node.jobs().fails(&["32 levels of cgroups"]);
    node.cgroup(SCOPE);
    node.jobs().fails(&["32 levels of cgroups"]);
    node.batch_job("job_7", 7, 61001);
    let metrics = node.jobs().exits(0).says(&["32 levels of cgroups"]).metrics();
    metrics.expect("slurm_node_jobs 1\nhpc_textfile_collect_errors 1");
}

#[test]
fn the_label_of_the_id_can_be_renamed() {
    let node = node_with_job("job_7", 61001);
    run(&format!("{} --job-label hpc_job", node.command())).clean().expect(
        "slurm_node_job_info{hpc_job=\"7\"} 1\nslurm_node_job_start_timestamp_seconds{hpc_job=\"7\"} 1005",
    );
    for flags in ["--job-label uid", "--job-label a-b", "--label jobid=1", "--input saved"] {
        run(&format!("{} {flags}", node.command())).exits(2);
    }
}
