//! The alerts about the collectors themselves, and about Slurm.

use super::history::{History, critical, warning};
use super::machine::Machine;
use super::setup::{ADAPTED, DEFAULT, LEAN, SETUPS, Setup, code_blocks, project_text};
use crate::support::services::NodeExporter;
use crate::support::*;

/// What a real node_exporter serves from a directory with these files.
fn exported(files: &[&str]) -> Metrics {
    let directory = Scratch::new();
    for (index, text) in files.iter().enumerate() {
        directory.write(&format!("{index}.prom"), text);
    }
    scrape(&exporter_of(&directory))
}

fn exporter_of(directory: &Scratch) -> NodeExporter {
    NodeExporter::start(&format!("--collector.textfile --collector.textfile.directory={directory}"))
}

fn scrape(exporter: &NodeExporter) -> Metrics {
    let mut page = exporter.scrape();
    page.series.retain(|(name, _), _| !name.starts_with("go_"));
    page
}

/// It serves slurmdbd's report for four hours. The report's statistics start at Prometheus's time 0.
fn database_host(setup: &Setup, name: &str, report: &str) -> Machine {
    let mut page = feed("slurmdbd", report).clean();
    let start = page.number("slurm_dbd_stats_since_timestamp_seconds");
    for ((name, _), value) in &mut page.series {
        if name.ends_with("_timestamp_seconds") {
            *value = (value.parse::<f64>().unwrap() - start).to_string();
        }
    }
    let mut machine = Machine::new(setup, name, 0, "");
    machine.serve(page, 240);
    machine
}

#[test]
fn a_collector_that_is_killed_fails_or_loses_its_file_is_named() {
    for setup in SETUPS {
        let node = |name| {
            let mut machine = Machine::new(setup, name, 1, "");
            machine.run_for(5);
            machine
        };
        let [mut killed, mut vanished, mut failing, mut partial, mut off, mut relabelled] =
            ["killed", "vanished", "failing", "partial", "off", "relabelled"].map(node);
        killed.serve_old_file(55);
        vanished.serve_no_file(55);
        failing.tree.break_directory("class/infiniband");
        failing.run_for(55);
        partial.tree.port("mlx5_0", 1).file("counters/symbol_error", "garbage");
        partial.run_for(55);
        off.switch_off_for(55);
        relabelled.add_flags("--label row=b");
        relabelled.run_for(55);
        let mut recovered = node("recovered");
        let page = Metrics::parse(&recovered.page());
        recovered.serve(Metrics::parse(&failing.page()), 2);
        recovered.serve(page, 53);

        let alert = |name, machine, summary| warning(name, summary).on(machine).of_ib_collector();
        let (old, gone) = (
            "killed serves ib metrics that are 14m 0s old",
            "vanished has served no ib metrics for 11m 0s",
        );
        let unreadable = "The ib collector on partial cannot read 1 of its values";
        History::of(setup, [&killed, &vanished, &failing, &partial, &off, &relabelled, &recovered])
            .stays_quiet(14, "HpcTextfileVanished")
            .stays_quiet(34, "HpcTextfileValuesUnreadable")
            .stays_quiet(17, "HpcTextfileStale")
            .fires(18, alert("HpcTextfileStale", &killed, old))
            .fires(15, alert("HpcTextfileVanished", &vanished, gone))
            .fires(
                15,
                alert("HpcTextfileCollectionFailed", &failing, "The ib collector fails on failing"),
            )
            .fires(35, alert("HpcTextfileValuesUnreadable", &partial, unreadable))
            .and_nothing_else();
    }
}

#[test]
fn a_vanished_file_is_remembered_for_a_week() {
    let (minutes_a_step, day) = (20, 72);
    let mut node = Machine::new(&LEAN, "n1", 1, "");
    node.run_for(2);
    node.serve_no_file(8 * day);
    let alert = warning("HpcTextfileVanished", "n1 has served no ib metrics for 6d 23h 40m 0s");
    History::of(&LEAN, [&node])
        .with_minutes_a_step(minutes_a_step)
        .fires(7 * day, alert.on(&node).of_ib_collector())
        .stays_quiet(7 * day + 2, "HpcTextfileVanished")
        .and_nothing_else();
}

#[test]
fn a_node_that_the_site_marks_must_run_the_collector() {
    for setup in SETUPS {
        let [mut forgotten, mut running, mut unmarked] =
            ["forgotten", "running", "unmarked"].map(|name| Machine::new(setup, name, 1, ""));
        forgotten.target_labels.push(("rdma", "true"));
        forgotten.serve_no_file(40);
        running.target_labels.push(("rdma", "true"));
        running.run_for(40);
        unmarked.serve_no_file(40);
        let summary = "forgotten should have InfiniBand, but serves no ib metrics";
        History::of(setup, [&forgotten, &running, &unmarked])
            .fires(30, warning("HpcTextfileNeverRan", summary).on(&forgotten))
            .and_nothing_else();
    }
}

#[test]
fn a_rejected_file_matters_only_where_we_run() {
    for setup in SETUPS {
        let [mut ours, mut foreign] =
            ["ours", "foreign"].map(|name| Machine::new(setup, name, 1, ""));
        let page = ours.page();
        ours.serve(exported(&[&page]), 5);
        ours.serve(exported(&[&page[..page.len() - 4]]), 25);
        foreign.serve(exported(&["backup_size{ 12\n"]), 30);
        let summary = "node_exporter on ours drops a textfile or some of its series";
        History::of(setup, [&ours, &foreign])
            .stays_quiet(14, "HpcTextfileRejected")
            .fires(15, warning("HpcTextfileRejected", summary).on(&ours))
            .holds();
    }
}

#[test]
fn series_that_two_files_hold_warn_only_while_they_do() {
    let [mut twice, mut mended] = ["twice", "mended"].map(|name| Machine::new(&LEAN, name, 1, ""));
    let directory = Scratch::new();
    directory.write("first.prom", twice.page());
    directory.write("second.prom", twice.page());
    let exporter = exporter_of(&directory);
    (0..20).for_each(|_| twice.serve(scrape(&exporter), 1));
    directory.remove("second.prom");
    mended.serve(scrape(&exporter), 20);
    let summary = "node_exporter on twice drops a textfile or some of its series";
    History::of(&LEAN, [&twice, &mended])
        .fires(19, warning("HpcTextfileRejected", summary).on(&twice).with("cause", "gathering"))
        .and_nothing_else();
}

#[test]
fn down_and_drained_slurm_nodes_warn() {
    let capture = fixture_text("slurm/24.11.5/scontrol-show-nodes-oneliner.txt");
    let idle = capture
        .lines()
        .find(|line| line.contains(" State=IDLE ") && !line.contains("Reason="))
        .unwrap();
    let fields = idle.split_once(' ').unwrap().1;
    let record = |name: &str, state: &str| {
        format!("NodeName={name} {}\n", fields.replace(" State=IDLE ", &format!(" State={state} ")))
    };
    let controller = |name, states: &[&str]| {
        let records = states.iter().enumerate().map(|(n, state)| record(&format!("c{n}"), state));
        let mut machine = Machine::new(&ADAPTED, name, 0, "");
        machine.serve(feed("nodes", records.collect::<String>()).clean(), 70);
        machine
    };
    let ill = controller("ill", &["DOWN", "DOWN", "IDLE+DRAIN", "IDLE"]);
    let well =
        controller("well", &[&["IDLE+DRAIN", "IDLE+POWERING_UP"][..], &["IDLE"; 48]].concat());
    History::of(&ADAPTED, [&ill, &well])
        .stays_quiet(14, "SlurmNodesDown")
        .stays_quiet(59, "SlurmNodesDrained")
        .fires(
            15,
            warning("SlurmNodesDown", "2 Slurm nodes are down").on(&ill).with("status", "down"),
        )
        .fires(60, warning("SlurmNodesDrained", "25% of the Slurm nodes are drained").on(&ill))
        .and_nothing_else();
}

#[test]
fn a_queue_for_slurmdbd_warns_while_it_grows_or_is_full() {
    let report = fixture_text("queue/24.11.5/sdiag.txt");
    let controller = |name, size_at: fn(i64) -> i64| {
        let mut machine = Machine::new(&ADAPTED, name, 0, "");
        for minute in 0..60 {
            let line = format!("DBD Agent queue size: {}", size_at(minute).max(0));
            machine.serve(
                feed("scheduler", report.replace("DBD Agent queue size: 0", &line)).clean(),
                1,
            );
        }
        machine
    };
    let growing = controller("growing", |minute| 20 * (minute - 10));
    let full = controller("full", |minute| (1000 * (minute - 10)).min(9999));
    let burst = controller("burst", |minute| if minute < 15 { 0 } else { 12_000 - 200 * minute });
    let purged = controller("purged", |minute| (minute - 11) % 12 * 800 + 20 * (minute - 11));
    let busy = controller("busy", |minute| minute % 7 * 40);
    let waiting = |machine: &Machine, size| {
        let summary = format!("{size} messages wait for slurmdbd, as seen from {}", machine.name);
        warning("SlurmDbdQueueGrowing", &summary).on(machine)
    };
    History::of(&ADAPTED, [&growing, &full, &purged, &burst, &busy])
        .stays_quiet(25, "SlurmDbdQueueGrowing")
        .fires(59, waiting(&growing, 980))
        .fires(59, waiting(&purged, 960))
        .fires(59, waiting(&full, 9999))
        .and_nothing_else();
}

#[test]
fn a_rollup_that_stalls_or_never_ends_is_named() {
    for (setup, cluster_label) in [(&DEFAULT, "cluster"), (&ADAPTED, "exported_cluster")] {
        let never =
            database_host(setup, "never", &fixture_text("slurm/24.11.5/stats-after-clear.txt"));
        // The internal rollup ran two hours after the start. Cluster alpha's got as far as the start, and beta's an hour further.
        let report = fixture_text("slurm/24.11.5/stats.txt")
            .replace("(1798198530)\n\tLast", "(1798205730)\n\tLast")
            .replacen("(1709258400)", "(1798198530)", 1)
            .replace("(1709258400)", "(1798202130)");
        let behind = database_host(setup, "behind", &report);
        // Only the internal rollup is behind. One that a user asked for is as old, and is not judged.
        let report =
            fixture_text("slurm/24.11.5/stats.txt").replace("(1709258400)", "(1798205730)");
        let internal = database_host(setup, "internal", &report);
        let stalled = |machine: &Machine, which| {
            let summary = format!(
                "slurmdbd on {} has ended no usage rollup {which}for 3h 20m 0s",
                machine.name
            );
            warning("SlurmRollupStalled", &summary).on(machine)
        };
        let of_cluster = stalled(&behind, "of cluster alpha ").with(cluster_label, "alpha");
        History::of(setup, [&never, &behind, &internal])
            .stays_quiet(190, "SlurmRollupStalled")
            .fires(200, stalled(&never, ""))
            .fires(200, stalled(&internal, "").with("scope", "internal"))
            .fires(200, of_cluster.with("scope", "cluster").with("period", "hour"))
            .and_nothing_else();
    }
}

/// Runs the hook with these flags on a machine that has one healthy port, and serves its file for some steps.
fn run_hook(machine: &mut Machine, expected_ports: &str, flags: &str, steps: usize) {
    let tree = &machine.tree;
    tree.script("scontrol", "echo NodeName=n1; echo '   State=IDLE'");
    tree.script("logger", "");
    let options = format!("IB_OPTIONS=--sysfs {tree} --expect-ports {expected_ports}");
    tree.write("settings", format!("{options}\nDRAIN_OPTIONS={flags}\nTEXTFILE_DIR={tree}"));
    let variables = "SLURMD_NODENAME=n1 HPC_TEXTFILE_SETTINGS=settings HPC_TEXTFILE_BASELINES=run";
    tree.sh(&format!("PATH={tree} {variables} $HPC drain --wait 0"));
    machine.serve(Metrics::parse(&tree.read("hpc_drain.prom")), 1);
    machine.serve_old_file(steps - 1);
}

#[test]
fn the_draining_guides_queries_find_faulty_nodes_and_hooks_that_do_not_work() {
    // The hook runs every five minutes, each time with the next of these expectations.
    let machine = |name: &str, runs: &[&str]| {
        let mut machine = Machine::new(&DEFAULT, name, 1, "");
        machine.serve_no_file(1);
        runs.iter().for_each(|ports| run_hook(&mut machine, ports, "--dry-run --limit 100%", 5));
        machine.serve_old_file(25 - 5 * runs.len());
        machine
    };
    let machines = [
        machine("sound", &["1"; 5]),
        machine("was-faulty", &["1", "2", "1", "1", "1"]),
        machine("had-failed", &["1", "misspelt", "1", "1", "1"]),
        machine("stopped", &["1"]),
        machine("never-ran", &[]),
    ];
    let queries = code_blocks(&project_text("docs/draining.md").replace("\n   ", "\n"), "promql");
    let names_in = |query: &str| format!("group by (instance) ({query})");
    let named = |name: &str| (format!("{{instance={name:?}}}"), 1.0);
    History::of(&DEFAULT, &machines)
        .gives(25, &names_in(&queries[0]), &[named("was-faulty")])
        .gives(25, &names_in(&queries[1]), &["had-failed", "stopped", "never-ran"].map(named))
        .holds();
}

#[test]
fn a_node_that_is_held_back_pages_and_a_hook_that_runs_rarely_does_not() {
    let after_a_hook = |name: &str, expected_ports: &str| {
        let mut machine = Machine::new(&DEFAULT, name, 1, "");
        run_hook(&mut machine, expected_ports, "--limit 0", 31);
        machine
    };
    let (held_back, mut rebooted) = (after_a_hook("held-back", "2"), after_a_hook("rebooted", "1"));
    rebooted.serve_no_file(30);
    let summary =
        "held-back is faulty and still takes jobs, since too many nodes are drained already";
    let alert =
        critical("HpcTextfileDrainHeldBack", summary).on(&held_back).with("state", "held_back");
    History::of(&DEFAULT, [&held_back]).fires(0, alert).holds();
    History::of(&DEFAULT, [&rebooted]).holds();
}
