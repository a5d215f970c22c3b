use crate::support::samples::{owned, queue_row};
use crate::support::*;

fn real() -> String {
    fixture_text("queue/24.11.5/squeue.txt")
}

fn pending(partitions: &str, tasks: &str, reason: &str) -> String {
    queue_row("PENDING", partitions, tasks, reason)
}

#[test]
fn totals_equal_those_of_scontrols_list_of_jobs() {
    for (release, flags, name) in
        [("22.05.8", "", "squeue"), ("24.11.5", "--owners", "squeue-owners")]
    {
        let ours =
            run(&format!("queue {flags} --input fixtures/queue/{release}/{name}.txt")).clean();
        let listing = fixture_text(&format!("queue/{release}/scontrol-show-jobs.txt"));
        let mut totals = slurm::queue_totals(&listing);
        totals.retain(|series, _| !flags.is_empty() || !series.starts_with("slurm_user_"));
        assert_eq!(slurm::comparable(&ours, &totals), totals, "{release}");
        let sdiag = fixture_text(&format!("queue/{release}/sdiag.txt"));
        assert!(
            sdiag.contains(&format!("Jobs pending:   {}\n", ours.number("slurm_queue_pending")))
        );
    }
}

#[test]
fn reasons_and_waits_of_a_real_queue() {
    feed("queue", real()).clean().expect(
        r#"slurm_queue_pending_dependency 1
        slurm_queue_pending_reason{reason="JobArrayTaskLimit"} 18
        slurm_queue_pending_reason{reason="ReqNodeNotAvail"} 4
        slurm_partition_jobs_pending_reason{partition="wide",reason="JobHeldUser"} 2
        slurm_queue_oldest_eligible_timestamp_seconds 1698212307
        slurm_partition_jobs_oldest_eligible_timestamp_seconds{partition="secret"} 1698212327
        slurm_queue_jobs{state="out_of_memory"} 0
        slurm_user_jobs_pending -"#,
    );
}

#[test]
fn an_empty_queue_has_zeros_and_says_nothing_of_gpus() {
    feed("queue", "").clean().expect(
        "slurm_queue_total 0\nslurm_queue_node_fail 0\nslurm_queue_pending_dependency 0
        slurm_queue_cpus_pending 0\nslurm_queue_gpus_pending -
        slurm_queue_oldest_eligible_timestamp_seconds -",
    );
}

#[test]
fn each_task_of_an_array_is_a_job() {
    let sparse: Vec<String> = (0..50_000).map(|task| (2 * task).to_string()).collect();
    for (tasks, jobs) in [
        ("7", 1),
        ("3-20%2", 18),
        ("0-30:3", 11),
        ("0-31:3", 11),
        ("1-2,4,8%1", 4),
        ("0-4000000", 4_000_001),
        (&sparse.join(","), 50_000),
    ] {
        feed("queue", pending("a", tasks, "Priority")).clean().expect(&format!(
            "slurm_queue_pending {jobs}\nslurm_partition_cpus_pending {}",
            2 * jobs
        ));
    }
}

#[test]
fn a_job_counts_once_in_each_partition_that_it_names() {
    let metrics = feed("queue", pending(",a,,b,a", "N/A", "Priority")).clean();
    assert_eq!(metrics.labels("slurm_partition_jobs_pending", "partition"), ["a", "b"]);
    assert_eq!(metrics.all("slurm_partition_jobs_pending_reason"), ["1", "1"]);
    metrics.expect("slurm_queue_pending 1\nslurm_partition_jobs_pending{partition=\"a\"} 1");
}

#[test]
fn free_text_is_never_a_reason_and_a_held_job_does_not_wait() {
    for (text, reason, waits_since) in [
        ("NextYearsReason", "NextYearsReason", "5"),
        ("ReqNodeNotAvail, UnavailableNodes:n[1-9]|\n", "ReqNodeNotAvail", "5"),
        ("Nodes required for job are DOWN, DRAINED or reserved", "Resources", "5"),
        ("Job's account not permitted to use this partition", "Other", "-"),
        ("uid 1500 not in group permitted to use this partition", "Other", "-"),
        ("Job's QOS not known, so it can't use this partition", "Other", "-"),
        ("burst_buffer/lua: slurm_bb_data_in: failed", "Other", "-"),
        ("waiting for the tape robot", "Other", "5"),
        ("launch failed requeued held", "JobHeldUser", "-"),
        ("launch failure limit exceeded requeued held", "JobHeldUser", "-"),
        ("JobHeldAdmin", "JobHeldAdmin", "-"),
    ] {
        feed("queue", pending("a", "N/A", text)).clean().expect(&format!(
            "slurm_queue_pending_reason{{reason=\"{reason}\"}} 1
            slurm_queue_oldest_eligible_timestamp_seconds {waits_since}"
        ));
    }
    feed("queue", pending("a", "N/A", "BeginTime").replace("|5|", "|99999999999|"))
        .clean()
        .expect("slurm_queue_oldest_eligible_timestamp_seconds -");
}

/// The names are from Slurm's `job_state_reason.c`. The two classes are model-labelled.
#[test]
fn a_job_that_can_never_start_is_pending_but_does_not_set_the_longest_wait() {
    let never = "PartitionNodeLimit PartitionTimeLimit PartitionConfig MaxMemPerLimit BadConstraints
        DependencyNeverSatisfied InvalidAccount InvalidQOS QOSNotAllowed AccountNotAllowed DeadLine
        ReservationDeleted ReservationInvalid BurstBufferOperation JobHoldMaxRequeue
        QOSMaxCpuPerJobLimit QOSMaxWallDurationPerJobLimit QOSMaxGRESMinutesPerJob QOSMaxMemoryPerNode
        QOSMinCpuNotSatisfied QOSMinGRES AssocMaxNodePerJobLimit AssocMaxMemPerNode";
    let later = "None Priority Resources Licenses Reservation ReqNodeNotAvail PartitionDown Constraints
        PartitionInactive JobArrayTaskLimit BurstBufferResources QOSGrpCpuLimit QOSGrpCPUMinutesLimit
        QOSMaxJobsPerUserLimit QOSMaxNodePerUserLimit MaxNodePerAccount AssocMaxJobsLimit AssocGrpGRES";
    for (reasons, oldest) in [(never, 9), (later, 5)] {
        for reason in reasons.split_whitespace() {
            let younger = pending("a", "N/A", "Resources").replace("|5|", "|9|");
            feed("queue", pending("a", "N/A", reason) + &younger).clean().expect(&format!(
                "slurm_queue_pending 2\nslurm_queue_oldest_eligible_timestamp_seconds {oldest}
                slurm_partition_jobs_oldest_eligible_timestamp_seconds {oldest}"
            ));
        }
    }
}

#[test]
fn one_partitions_limit_does_not_stop_a_job_that_names_another_too() {
    for (partitions, reason, oldest) in [
        ("long,short", "PartitionTimeLimit", "5"),
        ("short,,short", "PartitionTimeLimit", "-"),
        ("long,short", "DependencyNeverSatisfied", "-"),
    ] {
        let metrics = feed("queue", pending(partitions, "N/A", reason)).clean();
        metrics.expect(&format!("slurm_queue_oldest_eligible_timestamp_seconds {oldest}"));
    }
}

#[test]
fn saved_output_whose_padding_was_trimmed_is_refused_with_that_cause() {
    let trimmed = |row: &str| format!("{}|\n", row.trim_end_matches(['|', ' ']));
    feed(
        "queue",
        real().lines().map(trimmed).filter(|row| row.contains("None|")).collect::<String>(),
    )
    .fails(&["padding"]);
    let row = pending("a", "N/A", "Priority");
    let partly = feed("queue", row.clone() + &trimmed(row.trim_end())).exits(0).says(&["padding"]);
    partly.metrics().expect("slurm_queue_pending 1\nhpc_textfile_collect_errors 1");
}

#[test]
fn a_state_of_a_later_slurm_is_in_the_total() {
    feed("queue", queue_row("NEW_STATE", "a", "1-3", "None"))
        .clean()
        .expect("slurm_queue_jobs{state=\"new_state\"} 3\nslurm_queue_total 3");
}

#[test]
fn an_account_with_bars_and_newlines_stays_one_row() {
    run("queue --owners --input fixtures/queue/24.11.5/defaults-squeue-owners.txt")
        .clean()
        .expect("slurm_account_jobs_pending{account=\"a|b\\nc\"} 1\nslurm_user_gpus_running -");
    let imitation = "|\n1|RUNNING|a|N/A|4|5|cpu=2|None|\n";
    feed("queue --owners", owned(&pending("a", "N/A", "None"), "u", imitation))
        .clean()
        .expect("slurm_queue_total 1");
}

#[test]
fn a_garbled_or_cut_row_is_counted_and_is_in_no_total() {
    let (sound, row) = (pending("a", "N/A", "Priority"), pending("b", "1-4", "Resources"));
    let expected = feed("queue", sound.repeat(2)).clean().data();
    let changes = [
        ("7|", "x|"),
        ("PENDING", "pend ing"),
        ("|b|", "|b\x01|"),
        ("1-4", "4-1"),
        ("1-4", "1-4:0"),
        ("1-4", "1,1"),
        ("1-4", "1,2,..."),
        ("|5|", "|soon|"),
        ("cpu=2", "cpu=x"),
        ("node=1", "gres/gpu=x"),
        ("Resources ", "Resources"),
        ("|\n", "|more\n"),
    ];
    let cuts = [1, 12, 30, row.len() - 2].map(|length| format!("{}\n", &row[..length]));
    for bad in changes.map(|(from, to)| row.replacen(from, to, 1)).iter().chain(&cuts) {
        for text in [format!("{bad}{sound}{sound}"), format!("{sound}{sound}{}", bad.trim_end())] {
            let metrics = feed("queue", text).exits(0).says(&["1 garbled or cut row"]).metrics();
            metrics.expect("hpc_textfile_collect_errors 1");
            assert_eq!(metrics.data(), expected, "{bad}");
        }
    }
}

#[test]
fn a_row_that_is_cut_anywhere_never_swallows_the_next() {
    let (sound, row) = (pending("a", "N/A", "Priority"), pending("b", "1-4", "Resources"));
    for length in 1..row.len() - 1 {
        feed("queue", format!("{}\n{sound}", &row[..length]))
            .exits(0)
            .metrics()
            .expect("slurm_queue_total 1\nhpc_textfile_collect_errors 1");
    }
}

#[test]
fn another_layout_is_refused_by_name() {
    for other in [
        "JOBID PARTITION NAME USER ST TIME NODES\n   1     batch wrap  bob  R 0:01     1\n".into(),
        "slurm_load_jobs error: Unable to contact slurm controller\n".into(),
        real().replace("|16982123", "|2023-10-25T05:38:"),
        fixture_text("queue/24.11.5/sdiag.txt"),
    ] {
        feed("queue", other).fails(&["another layout", "squeue --Format", "SLURM_TIME_FORMAT"]);
    }
    feed("queue --owners", real()).fails(&["another layout", "--owners"]);
}

#[test]
fn the_command_or_a_header_may_stand_above_the_rows() {
    let expected = feed("queue", real()).clean().data();
    for above in ["\x1b[1m$\x1b[0m squeue '--Format=JobID:0|,Reason:40|'", "JOBID|STATE|REASON  |"]
    {
        assert_eq!(feed("queue", format!("{above}\n{}", real())).clean().data(), expected);
    }
}

#[test]
fn squeue_is_called_as_the_manual_and_sudoers_say_whatever_the_environment() {
    let scratch = Scratch::new();
    let squeue = scratch.script("squeue", "echo \"$@\" >arguments; env >environment");
    let manual = std::fs::read_to_string(project("docs/slurm.md")).unwrap().replace('\'', "");
    let sudoers = std::fs::read_to_string(project("dist/sudoers")).unwrap().replace('\\', "");
    for flags in ["", "--owners"] {
        let ours = [("SQUEUE_USERS", "bob"), ("SLURM_CLUSTERS", "b"), ("SLURM_TIME_FORMAT", "%c")];
        hpc(&format!("queue --squeue {squeue} {flags}")).envs(ours).run().clean();
        let (arguments, environment) = (scratch.read("arguments"), scratch.read("environment"));
        for word in arguments.split_whitespace() {
            assert!(manual.contains(word) && sudoers.contains(word), "{word}");
        }
        let is_slurms = |line: &&str| line.starts_with("SLURM_") || line.starts_with("SQUEUE_");
        let mut variables: Vec<&str> = environment.lines().filter(is_slurms).collect();
        variables.sort();
        assert_eq!(variables, ["SLURM_BITSTR_LEN=0", "SLURM_TIME_FORMAT=%s"]);
    }
}

#[test]
fn a_tool_that_fails_after_its_rows_leaves_only_the_status() {
    let scratch = Scratch::new();
    scratch.write("rows", real());
    let squeue = scratch.script("squeue", "cat rows; exit 1");
    run(&format!("queue --squeue {squeue}")).fails(&["exit status 1"]);
}
