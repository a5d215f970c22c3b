use crate::support::*;

fn real(release: &str) -> String {
    fixture_text(&format!("queue/{release}/sdiag.txt"))
}

#[test]
fn each_scheduler_keeps_its_own_figures() {
    feed("scheduler", real("24.11.5")).clean().expect(
        r#"slurm_scheduler_stats_since_timestamp_seconds 1798212306
        slurm_scheduler_threads 1
        slurm_scheduler_jobs_submitted_total 115
        slurm_scheduler_last_cycle 277
        slurm_scheduler_max_cycle_seconds 0.001556
        slurm_scheduler_cycle_per_minute 18
        slurm_scheduler_backfill_last_cycle 670
        slurm_scheduler_backfill_mean_cycle_seconds 0.000744
        slurm_scheduler_backfill_last_depth_cycle 9
        slurm_scheduler_backfill_last_depth_cycle_try_sched 8
        slurm_scheduler_backfill_last_run_timestamp_seconds 1798212367
        slurm_scheduler_backfilled_heterogeneous_total 2
        slurm_rpc_stats_count{operation="ACCOUNTING_UPDATE_MSG"} 3
        slurm_rpc_stats_total_time{operation="REQUEST_FED_INFO"} 4827
        slurm_user_rpc_stats -"#,
    );
    feed("scheduler --owners", real("24.11.5")).clean().expect(
        "slurm_user_rpc_stats{user=\"bob\"} 11\nslurm_user_rpc_stats_avg_time{user=\"bob\"} 1592",
    );
}

#[test]
fn a_line_that_is_not_printed_has_no_series() {
    let after_reset = fixture_text("queue/22.05.8/sdiag-after-reset.txt");
    let never_run = after_reset.replace("when: Fri Dec 25 15:26:12 2026 (1798212372)", "when: N/A");
    feed("scheduler", never_run).clean().expect(
        "slurm_scheduler_last_cycle 385\nslurm_scheduler_mean_cycle -
        slurm_scheduler_backfill_mean_cycle -\nslurm_scheduler_backfill_last_run_timestamp_seconds -",
    );
}

#[test]
fn a_busy_controller_reads_as_a_quiet_one() {
    let busy = real("24.11.5")
        .replace("Backfilling stats", "Backfilling stats (WARNING: data obtained in a cycle.)")
        .replace(
            "total_time:4827",
            "total_time:4827  queued:0  cycle_last:1  cycle_max:2  dropped:0",
        );
    let [busy, quiet] =
        [busy, real("24.11.5")].map(|text| feed("scheduler --owners", text).clean());
    assert_eq!(busy.data(), quiet.data());
}

#[test]
fn each_reason_for_the_end_of_a_cycle_is_counted_for_its_scheduler() {
    let text = real("24.11.5")
        .replace("max_rpc_cnt: 0", "max_rpc_cnt:4317")
        .replace("(bf_max_time): 0", "(bf_max_time): 7\n\tSome later cause: 3");
    let metrics = feed("scheduler", text).clean();
    metrics.expect(
        r#"slurm_scheduler_cycle_exits_total{scheduler="main",reason="max_rpc_cnt"} 4317
        slurm_scheduler_cycle_exits_total{scheduler="main",reason="end_of_job_queue"} 18
        slurm_scheduler_cycle_exits_total{scheduler="backfill",reason="end_of_job_queue"} 61
        slurm_scheduler_cycle_exits_total{scheduler="backfill",reason="bf_node_space_size"} 0
        slurm_scheduler_cycle_exits_total{scheduler="backfill",reason="bf_max_time"} 7
        slurm_scheduler_cycle_exits_total{scheduler="backfill",reason="some_later_cause"} 3"#,
    );
    assert_eq!(metrics.all("slurm_scheduler_cycle_exits_total").len(), 13);
    feed("scheduler", real("22.05.8")).clean().expect("slurm_scheduler_cycle_exits_total -");

    for garbled in ["max_rpc_cnt: x", "max_rpc_cnt:"] {
        let text = real("24.11.5").replace("max_rpc_cnt: 0", garbled);
        let metrics = feed("scheduler", text).exits(0).says(&["garbled"]).metrics();
        assert_eq!(metrics.all("slurm_scheduler_cycle_exits_total").len(), 11);
    }
}

#[test]
fn pending_rpcs_are_counted_by_kind_unless_the_count_is_cut() {
    feed("scheduler", real("24.11.5")).clean().expect("slurm_rpc_pending -");
    let busy = samples::sdiag_with_pending_rpcs();
    feed("scheduler --owners", &busy).clean().expect(
        r#"slurm_rpc_pending{operation="REQUEST_TERMINATE_JOB"} 739
        slurm_rpc_pending{operation="REQUEST_PING"} 2
        slurm_user_rpc_stats{user="REQUEST_PING"} -"#,
    );
    let cut = &busy[..busy.find("count:739").unwrap() + "count:73".len()];
    feed("scheduler", cut).exits(0).says(&["garbled"]).metrics().expect("slurm_rpc_pending -");
}

#[test]
fn an_empty_table_of_rpcs_is_no_error() {
    let (text, heading) = (real("24.11.5"), "\nRemote Procedure Call statistics by");
    let figures = &text[..text.find(heading).unwrap()];
    let empty =
        format!("{figures}{heading} message type\n\tNo RPCs recorded yet.\n{heading} user\n");
    feed("scheduler", empty).clean().expect("slurm_rpc_stats_count -\nslurm_scheduler_threads 1");
}

#[test]
fn one_garbled_line_costs_that_value() {
    let text = real("22.05.8").replace("Last cycle:   385", "Last cycle:   3x5");
    feed("scheduler", text).exits(0).says(&["line 22"]).metrics().expect(
        "slurm_scheduler_last_cycle -\nslurm_scheduler_backfill_last_cycle 885\nhpc_textfile_collect_errors 1",
    );
}

#[test]
fn figures_under_a_lost_heading_go_to_nobody() {
    let without_main_mean = real("22.05.8").replace("\tMean cycle:   304\n", "");
    for heading in ["", "Another scheduler"] {
        feed("scheduler", without_main_mean.replace("Backfilling stats", heading))
            .exits(0)
            .says(&["garbled"])
            .metrics()
            .expect("slurm_scheduler_mean_cycle -\nslurm_scheduler_backfill_mean_cycle -");
    }
}

#[test]
fn each_report_is_refused_by_the_other_command() {
    for release in ["19.05", "24.11.5"] {
        feed("scheduler", fixture_text(&format!("slurm/{release}/stats.txt"))).fails(&["sacctmgr"]);
    }
    feed("slurmdbd", real("22.05.8")).fails(&["sdiag"]);
    let whole = real("24.11.5");
    feed("slurmdbd", &whole[whole.find("Backfill exit").unwrap()..]).fails(&["sdiag"]);
    feed("scheduler", "").fails(&["expected the text of sdiag"]);
    feed("scheduler", real("22.05.8").repeat(2)).exits(1).says(&["one whole report"]);
}
