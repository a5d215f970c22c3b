use crate::support::*;

fn stats(name: &str) -> Metrics {
    run(&format!("slurmdbd --input fixtures/slurm/{name}.txt")).clean()
}

fn real() -> String {
    fixture_text("slurm/24.11.5/stats.txt")
}

#[test]
fn no_rollup_overwrites_another() {
    stats("24.11.5/stats").expect(
        r#"slurm_dbd_internal_rollup_last_cycle 109
        slurm_dbd_internal_rollup_mean_cycle 109
        slurm_dbd_cluster_rollup_day_last_cycle{cluster="alpha"} 33650
        slurm_dbd_cluster_rollup_day_mean_cycle{cluster="beta"} 23226
        slurm_dbd_cluster_rollup_hour_last_cycle{cluster="beta"} 1500528
        slurm_dbd_cluster_rollup_hour_mean_cycle{cluster="alpha"} 1423196
        slurm_dbd_rollup_last_duration_seconds{scope="cluster",cluster="alpha",period="month"} 0.000874
        slurm_dbd_rollup_max_duration_seconds{scope="user"} 1.526642
        slurm_dbd_rollup_mean_duration_seconds{scope="user"} 0.768098
        slurm_dbd_rollup_duration_seconds_total{scope="user"} 1.536197
        slurm_dbd_rollup_cycles_total{scope="user"} 2
        slurm_dbd_rollup_last_run_timestamp_seconds{cluster="beta",period="hour"} 1709258400
        slurm_dbd_stats_since_timestamp_seconds 1798198530
        slurm_exporter_collect_error{collector="slurmdbd"} 0
        slurm_exporter_collect_timeout{collector="slurmdbd"} 0"#,
    );
}

#[test]
fn names_stay_whole_and_equal_names_add_up() {
    stats("24.11.5/stats").expect(
        r#"slurm_dbd_user_rpc_stats{user="bob"} 12
        slurm_dbd_user_rpc_stats_total_time{user="bob"} 16942
        slurm_dbd_user_rpc_stats_avg_time{user="bob"} 1411
        slurm_dbd_user_rpc_stats_total_time{user="EXAMPLE\\jane doe (ext)"} 6709
        slurm_dbd_user_rpc_stats_avg_time{user="jürgen"} 655
        slurm_dbd_user_rpc_stats{user="first.last-2"} 6
        slurm_dbd_rpc_stats_count{operation="DBD_FINI"} 51
        slurm_dbd_rpc_stats_avg_time{operation="DBD_ROLL_USAGE"} 768144
        slurm_dbd_rpc_stats_total_time{operation="DBD_NODE_STATE"} 174659"#,
    );
}

#[test]
fn every_row_of_22_05_is_in_the_sums() {
    let text = fixture_text("slurm/22.05.8/stats.txt");
    let counts = text.split("count:").skip(1).map(|rest| rest.split(' ').next().unwrap());
    let metrics = stats("22.05.8/stats");
    let ours = [metrics.all("slurm_dbd_rpc_stats_count"), metrics.all("slurm_dbd_user_rpc_stats")]
        .concat();
    let number = |text: &str| text.parse::<u64>().unwrap();
    assert_eq!(ours.into_iter().map(number).sum::<u64>(), counts.map(number).sum::<u64>());
}

#[test]
fn an_uncounted_rollup_has_no_last_max_or_mean() {
    stats("24.11.5/stats-after-first-rollup").expect(
        r#"slurm_dbd_cluster_rollup_hour_last_cycle -
        slurm_dbd_cluster_rollup_hour_mean_cycle -
        slurm_dbd_rollup_max_duration_seconds{scope="cluster"} -
        slurm_dbd_rollup_duration_seconds_total{cluster="alpha",period="hour"} 0.005137
        slurm_dbd_rollup_cycles_total{cluster="alpha",period="hour"} 0"#,
    );
    stats("24.11.5/stats-after-clear").expect("slurm_dbd_internal_rollup_last_cycle -");
    stats("24.11.5/stats-after-slurmdbd-restart")
        .expect("slurm_dbd_rollup_cycles_total{scope=\"cluster\"} -");
}

#[test]
fn the_layout_before_20_02_has_internal_rollups_by_period() {
    stats("19.05/stats").expect(
        r#"slurm_dbd_rollup_cycles_total{scope="internal",period="hour"} 8
        slurm_dbd_rollup_mean_duration_seconds{period="hour"} 0.15
        slurm_dbd_rollup_max_duration_seconds{period="day"} 0.04
        slurm_dbd_rollup_duration_seconds_total{period="hour"} 1.2
        slurm_dbd_rollup_mean_duration_seconds{period="month"} -
        slurm_dbd_rollup_last_duration_seconds -
        slurm_dbd_rpc_stats_count{operation="MsgType=1499"} 2"#,
    );
}

#[test]
fn one_bad_row_costs_that_row() {
    let result =
        feed("slurmdbd", real().replace("count:51 ", "count:5x ")).exits(0).says(&["line 62"]);
    assert_eq!(result.metrics().data().len(), stats("24.11.5/stats").data().len() - 3);
    result.metrics().expect("hpc_textfile_collect_errors 1");
}

#[test]
fn blocks_under_an_unreadable_heading_go_to_nobody() {
    let text =
        real().replace("Cluster 'beta'", "Klaster 'beta'").replacen("Month last", "Year last", 1);
    feed("slurmdbd", text).exits(0).metrics().expect(
        r#"slurm_dbd_cluster_rollup_day_last_cycle{cluster="alpha"} 33650
        slurm_dbd_rollup_cycles_total{period="month"} -"#,
    );
}

#[test]
fn a_row_that_lost_digits_is_left_out() {
    let text = real();
    feed("slurmdbd", &text[..text.len() - 2])
        .exits(0)
        .metrics()
        .expect("slurm_dbd_user_rpc_stats{user=\"jürgen\"} -");
}

#[test]
fn a_report_that_is_cut_between_two_users_counts_a_loss() {
    let text = real();
    let result = feed("slurmdbd", &text[..text.rfind("\tbob").unwrap()]).exits(0);
    result.says(&["cut off"]).metrics().expect("hpc_textfile_collect_errors 1");
}

#[test]
fn other_input_fails() {
    feed("slurmdbd", real().replace("sacctmgr show stats output", "sdiag output"))
        .fails(&["sdiag"]);
    feed("slurmdbd", "").fails(&["no RPC statistics"]);
    feed("slurmdbd", &real()[..2500]).exits(1).says(&["cut off"]);
    feed("slurmdbd", real().repeat(2)).exits(1).says(&["one whole report"]);
    run("slurmdbd --sacctmgr /no/such")
        .fails(&["/no/such show stats", "install"])
        .expect("slurm_exporter_collect_error 1\nslurm_exporter_collect_timeout 0");
}
