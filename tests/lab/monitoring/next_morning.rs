//! The questions about the past, asked of a whole week with no more samples than a large fleet may load.

use super::dashboards::{panels, read_dashboard};
use super::guide::follow_with_prometheus;
use super::questions::{Queries, expanded};
use super::setup::DEFAULT;
use super::week::{JOB_4711, NOW, Week, time_of};

const PORT: &str = "instance device end counter problem alertname";

fn of_job(query: &str, id: u32) -> String {
    query.replace("4711", &id.to_string())
}

/// Each count is the planted rate times its length.
fn a_jobs_faults_are_found_and_no_others(week: &Week, queries: &Queries) {
    let errors = [
        ("n017:9100 mlx5_3 near symbol_error", 1800.0),
        ("n017:9100 mlx5_3 far port_rcv_errors", 300.0),
    ];
    week.gives(&queries.errors, PORT, &errors);
    week.gives(
        &of_job(&queries.errors, 4713),
        PORT,
        &[("n017:9100 mlx5_3 near symbol_error", 2400.0)],
    );
    week.gives(
        &of_job(&queries.errors, 4718),
        PORT,
        &[("n012:9100 mlx5_0 near symbol_error", 120.0)],
    );
    let drops = [
        ("n018:9100 mlx5_0 near out_of_buffer", 3600.0),
        ("n018:9100 mlx5_0 far port_xmit_discards", 180.0),
        ("n018:9100 mlx5_4 near packet_seq_err", 90.0),
    ];
    week.gives(&queries.drops, PORT, &drops);
    let faults = [("n018:9100 mlx5_1 slow", 1.0)];
    week.gives(&queries.faults, PORT, &faults);
    week.gives(&queries.link_downs, PORT, &[("n017:9100 mlx5_3 near link_downed", 1.0)]);
    week.gives(&queries.alerts, PORT, &[("n018:9100 mlx5_5 InfinibandPcieLinkSlow", 1.0)]);
    for query in [&queries.errors, &queries.drops, &queries.faults, &queries.alerts] {
        week.gives(&of_job(query, 4712), PORT, &[]);
    }
}

fn congestion_and_traffic_are_those_of_the_jobs_time(week: &Week, queries: &Queries) {
    let at_its_end = |query: &str| week.rows(query, time_of(JOB_4711.1), PORT).expect(query);
    let far_waits = queries.waits.replace("infiniband_", "infiniband_peer_");
    for (query, usual, highest, ports) in [
        (&queries.waits, 100.0, ("n018:9100 mlx5_2", 5000.0), 15),
        (&far_waits, 200.0, ("n018:9100 mlx5_2", 10000.0), 15),
        (&queries.utilisation, 0.5, ("n017:9100 mlx5_0", 0.9), 16),
    ] {
        let mut rows = at_its_end(query);
        assert_eq!(rows.contains_key("n018:9100 mlx5_7"), ports == 16, "its counter was full");
        assert_eq!(rows.remove(highest.0), Some(highest.1), "{query}");
        assert_eq!(rows.into_values().collect::<Vec<_>>(), vec![usual; ports - 1], "{query}");
    }
}

fn a_job_that_the_data_covers_in_part_is_shown_so(week: &Week, queries: &Queries) {
    let shares = |id, expected: &[(&str, f64)]| {
        week.gives(&of_job(&queries.coverage, id), "instance", expected);
    };
    shares(4711, &[("n017:9100", 1.0), ("n018:9100", 1.0)]);
    shares(4715, &[("n013:9100", 1.0), ("n014:9100", 0.5)]);
    shares(4716, &[("n015:9100", 0.0)]);
    shares(4717, &[("n016:9100", 0.5)]);
    shares(4718, &[("n012:9100", 1.0)]);
    shares(4719, &[("n020:9100", 0.5)]);
    shares(4720, &[("n019:9100", 1.0)]);
    shares(4799, &[]);
}

fn a_moved_cable_is_where_it_was_at_the_time(week: &Week, queries: &Queries) {
    let switch = "peer_name peer_port";
    week.gives(&queries.far_end, switch, &[("leaf07 12", 1.0)]);
    week.gives(&of_job(&queries.far_end, 4714), switch, &[("leaf07 30", 1.0)]);
    week.gives(
        &queries.nodes_on_port,
        PORT,
        &[("n017:9100 mlx5_3", 1.0), ("n019:9100 mlx5_3", 1.0)],
    );
    week.gives(&queries.jobs_on_port, "jobid", &[("4711", 180.0), ("4712", 60.0), ("4713", 45.0)]);
}

/// n011 was drained before the night, and n012 was down and back before it.
fn last_nights_drains(unit: f64) -> [(&'static str, f64); 2] {
    [
        ("n017 mlx5_3/1 DOWN [hpc-textfile 9c1e]", unit * f64::from(time_of(500))),
        ("n018 Kill task failed", unit * f64::from(time_of(300))),
    ]
}

fn the_dashboards_show_the_same(week: &Week) {
    let files = DEFAULT.installed_files();
    let (job, slurm) = (read_dashboard(&files, "job.json"), read_dashboard(&files, "slurm.json"));
    let query = |dashboard, title: &str, range, nodes| {
        let panel = panels(dashboard).into_iter().find(|panel| panel["title"] == title).unwrap();
        let query = panel["targets"][0]["expr"].as_str().unwrap();
        expanded(&query.replace("$__range", range).replace("$nodes", nodes), ".*")
    };
    let drains = query(&slurm, "Drained or down in this time range", "16h", "");
    week.gives(&drains, "node reason", &last_nights_drains(1000.0));

    let of_week = |title| query(&job, title, "7d", "n01[78]:9100");
    for panel in panels(&job) {
        let query = of_week(panel["title"].as_str().unwrap());
        assert!(week.rows(&query, NOW, "").is_some(), "{query}");
    }
    let errors = [("near symbol_error", 1800.0), ("far port_rcv_errors", 300.0)];
    week.gives(&of_week("Link errors while it ran"), "end counter", &errors);
    week.gives(&of_week("Busiest link"), "", &[("", 0.9)]);
    let share = "Share of the job with data";
    week.gives(&of_week(share), "", &[("", 1.0)]);
    week.gives(&of_job(&query(&job, share, "7d", "n01[34]:9100"), 4715), "", &[("", 0.5)]);
    // This time range starts in the middle of the job.
    week.gives(&query(&job, share, "9510m", "n01[78]:9100"), "", &[("", 0.5)]);
}

#[test]
fn any_job_of_the_week_and_last_nights_drains_are_found() {
    let (week, queries) = (Week::start(), Queries::read(&DEFAULT.installed_files()));
    let week_of_every_port = "count_over_time(port:infiniband_far_end:info[7d:1m])";
    assert_eq!(week.rows(week_of_every_port, NOW, ""), None, "the limit on samples is too wide");

    a_jobs_faults_are_found_and_no_others(&week, &queries);
    congestion_and_traffic_are_those_of_the_jobs_time(&week, &queries);
    a_job_that_the_data_covers_in_part_is_shown_so(&week, &queries);
    a_moved_cable_is_where_it_was_at_the_time(&week, &queries);
    week.gives(&queries.drains, "node reason", &last_nights_drains(1.0));
    let in_billionths = format!("1e9 * ({})", queries.corrected_bits);
    week.gives(&in_billionths, "device netdev", &[("mlx5_0 ib0", 10.0)]);
    the_dashboards_show_the_same(&week);
    follow_with_prometheus(&week);
}
