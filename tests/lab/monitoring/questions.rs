//! A real Prometheus answers the queries of `docs/queries.md`, and those of every panel.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::dashboards::{panels, query_of, read_dashboard};
use super::fleet::{Fleet, NODES};
use super::history::History;
use super::machine::Machine;
use super::setup::{ADAPTED, DASHBOARDS, DEFAULT, LEAN, Setup, code_blocks};
use crate::support::compute_node::ComputeNode;
use crate::support::*;

/// The queries of the page, in its order, and two for which it points to the guide to a bad cable.
pub struct Queries {
    pub errors: String,
    pub link_downs: String,
    pub drops: String,
    pub far_end: String,
    pub coverage: String,
    pub faults: String,
    pub alerts: String,
    pub waits: String,
    pub utilisation: String,
    pub nodes_on_port: String,
    pub jobs_on_port: String,
    pub drains: String,
    pub gpus: String,
    pub corrected_bits: String,
    pub pauses: String,
    pub heat: String,
}

impl Queries {
    pub fn read(files: &Scratch) -> Self {
        let pages = files.read("queries.md");
        let commands = code_blocks(&pages, "console");
        let of_step = |step: usize| commands[step - 1].split('\'').nth(1).unwrap().to_owned();
        let mut blocks = code_blocks(&pages, "promql").into_iter();
        let mut next = || blocks.next().unwrap();
        let errors = next();
        let of_class = |matcher| errors.replace(r#"class="link""#, matcher);
        let queries = Self {
            link_downs: of_class(r#"class="link_down""#),
            drops: of_class(r#"class=~"drop|transport""#),
            errors,
            far_end: of_step(2),
            coverage: next(),
            faults: next(),
            alerts: next(),
            waits: next(),
            utilisation: next(),
            nodes_on_port: next(),
            jobs_on_port: of_step(3),
            drains: next(),
            gpus: next(),
            corrected_bits: next(),
            pauses: next(),
            heat: next(),
        };
        assert_eq!(blocks.next(), None, "this query has no test");
        queries
    }
}

/// Each series as the values of these labels, joined by spaces, and its own value.
fn rows(fleet: &Fleet, query: &str, labels: &str) -> BTreeMap<String, f64> {
    let row = |series: &Value| {
        let values = labels.split(' ').filter_map(|label| series["metric"][label].as_str());
        let value = series["value"][1].as_str().unwrap().parse().unwrap();
        (values.collect::<Vec<_>>().join(" "), value)
    };
    fleet.ask(query).expect(query).iter().map(row).collect()
}

/// Waits until just these rows are above 0, since the rules take their turns.
#[track_caller]
fn await_rows(fleet: &Fleet, query: &str, labels: &str, expected: &[&str]) -> Vec<f64> {
    let mut shown = Vec::new();
    eventually(query, || {
        let above_zero = rows(fleet, query, labels).into_iter().filter(|(_, value)| *value > 0.0);
        let (names, values): (Vec<_>, Vec<_>) = above_zero.unzip();
        if names != shown {
            println!("{names:?}");
            shown = names;
        }
        (shown == expected).then_some(values)
    })
}

fn the_manuals_questions_are_answered(fleet: &Fleet) {
    let queries = Queries::read(&fleet.files);
    let Queries { errors, drops, faults, alerts, utilisation, gpus, pauses, heat, .. } = &queries;
    let expected = [
        "ailing mlx5_0 near symbol_error",
        "cabled sim0 far link_error_recovery",
        "cabled sim0 far symbol_error",
    ];
    await_rows(fleet, errors, "instance device end counter", &expected);
    let expected = [
        "ailing mlx5_0 near local_ack_timeout_err",
        "ailing mlx5_0 near port_xmit_discards",
        "cabled sim0 far port_xmit_discards",
    ];
    await_rows(fleet, drops, "instance device end counter", &expected);
    let expected = ["ailing mlx5_1 down", "ailing mlx5_2 slow", "cabled sim0 slow"];
    await_rows(fleet, faults, "instance device problem", &expected);
    eventually(alerts, || {
        let shown = rows(fleet, alerts, "instance device alertname");
        let expected = [
            "ailing mlx5_0 InfinibandPcieLinkSlow",
            "cabled sim0 InfinibandFarEndCounterSaturated",
        ];
        expected.iter().all(|row| shown.contains_key(*row)).then_some(())
    });
    // The queries to the peer are traffic too.
    await_rows(fleet, utilisation, "instance device", &["ailing mlx5_0", "cabled sim0"]);
    let far_waits = queries.waits.replace("infiniband_", "infiniband_peer_");
    await_rows(fleet, &far_waits, "instance device", &["cabled sim0"]);
    await_rows(fleet, &queries.coverage, "instance", &["ailing", "cabled"]);
    let of_sound_job = |query: &str| rows(fleet, &query.replace("4711", "4712"), "instance device");
    assert!([errors, drops, faults, alerts].iter().all(|query| of_sound_job(query).is_empty()));
    eventually("its two ports", || (of_sound_job(utilisation).len() == 2).then_some(()));

    let of_our_cable = |query: &str| {
        let query = query.replace("n017:9100", "cabled").replace("mlx5_3", "sim0");
        query.replace("leaf07", "switch").replace("\"12\"", "\"2\"")
    };
    await_rows(fleet, &of_our_cable(&queries.far_end), "peer_name peer_port", &["switch 2"]);
    await_rows(fleet, &of_our_cable(&queries.nodes_on_port), "instance device", &["cabled sim0"]);
    await_rows(fleet, &of_our_cable(&queries.jobs_on_port), "jobid uid", &["4711 1000"]);
    await_rows(fleet, &queries.corrected_bits, "instance device netdev", &["roce mlx5_1 ens1"]);

    // In the capture only gpu3's two slices are unused, unshared and on a node that takes jobs.
    let free = await_rows(fleet, gpus, "partition type", &["batch 1g.5gb", "gpu 1g.5gb"]);
    assert_eq!(free, [2.0, 2.0]);
    await_rows(fleet, pauses, "instance device port netdev", &["roce mlx5_1 1 ens1"]);
    let degrees = await_rows(fleet, heat, "instance device", &["roce mlx5_0", "roce mlx5_1"]);
    assert_eq!(degrees, [97.0, 55.0]);
}

/// What Grafana would send, with this for `$instance`.
pub fn expanded(query: &str, instance: &str) -> String {
    let variables = [
        ("$instance", instance),
        ("$jobid", "4711"),
        ("$nodes", "(ailing|cabled)"),
        ("$__rate_interval", "5m"),
        ("$__range", "6h"),
    ];
    variables.iter().fold(query.to_owned(), |query, (name, value)| query.replace(name, value))
}

/// No one node has every kind of port, so a query of the node's dashboard must have data for any of them.
fn await_series(fleet: &Fleet, dashboard: &str, query: &str) -> Vec<Value> {
    let instances = if dashboard == "node.json" { &NODES[..] } else { &[".*"] };
    let ask = |instance: &&str| fleet.ask(&expanded(query, instance)).expect(query);
    eventually(query, || {
        let series: Vec<_> = instances.iter().flat_map(ask).collect();
        (!series.is_empty()).then_some(series)
    })
}

/// Waits for data in every panel, and returns the columns that were filled in no table.
fn empty_columns(fleet: &Fleet, name: &str) -> Vec<String> {
    let dashboard = read_dashboard(&fleet.files, name);
    // The first is no label, and the second needs a target label of the same name.
    let (mut columns, mut filled) =
        (BTreeSet::new(), BTreeSet::from(["Value", "exported_cluster"]));
    for panel in panels(&dashboard) {
        let shown = panel["transformations"][0]["options"]["include"]["names"].as_array();
        for target in panel["targets"].as_array().unwrap() {
            let series = await_series(fleet, name, target["expr"].as_str().unwrap());
            for column in shown.into_iter().flatten().map(|name| name.as_str().unwrap()) {
                columns.insert(column);
                if series.iter().any(|one| one["metric"][column].is_string()) {
                    filled.insert(column);
                }
            }
        }
    }
    columns.difference(&filled).map(|column| column.to_string()).collect()
}

fn every_panel_and_variable_has_data(fleet: &Fleet) {
    for name in DASHBOARDS {
        // A scrape may time out on a busy machine, and leave a column empty for a moment.
        eventually(name, || {
            let empty = empty_columns(fleet, name);
            println!("{name} has nothing in {empty:?}");
            empty.is_empty().then_some(())
        });
        let dashboard = read_dashboard(&fleet.files, name);
        let variables = dashboard["templating"]["list"].as_array().unwrap();
        for variable in variables.iter().filter(|variable| variable["type"] == "query") {
            let call = variable["query"].as_str().unwrap().strip_prefix("label_values(").unwrap();
            let (selector, label) = call.trim_end_matches(')').rsplit_once(", ").unwrap();
            assert!(await_series(fleet, name, selector)[0]["metric"][label].is_string(), "{call}");
        }
    }
}

fn a_fleet_gives_its_answers(setup: &Setup) {
    let fleet = Fleet::start(setup);
    the_manuals_questions_are_answered(&fleet);
    every_panel_and_variable_has_data(&fleet);
    assert_eq!(fleet.failing_rules(), [""; 0]);
}

#[test]
fn a_job_is_not_charged_with_errors_from_before_or_after_it() {
    let host = ComputeNode::booted_at(1);
    host.batch_job("job_4711", 4711, 1000);
    let job = host.jobs().clean();
    let mut node = Machine::new(&DEFAULT, "ailing", 4, "");
    // Each row is an adapter, its count of errors, whether the job runs, and for how many minutes.
    for (adapter, errors, runs, minutes) in [
        (0, 0, false, 10),
        (0, 13_209, false, 1),
        (1, 0, true, 10),
        (1, 1450, true, 10),
        (2, 70, true, 1),
        (3, 0, false, 2),
        (3, 9000, false, 10),
    ] {
        node.tree.port(&format!("mlx5_{adapter}"), 1).counter("symbol_error", errors);
        node.run_beside(&Vec::from_iter(runs.then_some(&job)), minutes);
    }
    let files = DEFAULT.installed_files();
    let charged = [("{device='mlx5_1'}".into(), 1450.0), ("{device='mlx5_2'}".into(), 70.0)];
    let of_panel = query_of(&files, "job.json", "Link errors while it ran", "");
    let mut history = History::of(&DEFAULT, [&node]);
    for query in [Queries::read(&files).errors, of_panel] {
        history = history.gives(43, &format!("sum by (device) ({query})"), &charged);
    }
    history.holds();
}

#[test]
fn by_default() {
    a_fleet_gives_its_answers(&DEFAULT);
}

#[test]
fn with_lean() {
    a_fleet_gives_its_answers(&LEAN);
}

#[test]
fn with_another_prefix_and_more_labels() {
    a_fleet_gives_its_answers(&ADAPTED);
}
