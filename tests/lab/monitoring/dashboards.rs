//! The dashboards as files, and what their panels say of faults and of a collector that has died.

use std::process::Command;

use serde_json::Value;

use super::history::History;
use super::machine::{Machine, pci_address};
use super::questions::expanded;
use super::setup::{ADAPTED, DASHBOARDS, DEFAULT, SETUPS, project_text};
use crate::cached;
use crate::support::compute_node::ComputeNode;
use crate::support::*;

pub fn read_dashboard(files: &Scratch, name: &str) -> Value {
    serde_json::from_str(&files.read(name)).unwrap()
}

/// All but the rows, and with those that a folded row holds.
pub fn panels(parent: &Value) -> Vec<&Value> {
    let children = parent["panels"].as_array().unwrap().iter();
    children
        .flat_map(|child| if child["type"] == "row" { panels(child) } else { vec![child] })
        .collect()
}

/// The first query of a panel, as Grafana would send it.
pub fn query_of(files: &Scratch, name: &str, title: &str, instance: &str) -> String {
    let dashboard = read_dashboard(files, name);
    let panel = panels(&dashboard).into_iter().find(|panel| panel["title"] == title).unwrap();
    expanded(panel["targets"][0]["expr"].as_str().unwrap(), instance)
}

/// Has TypeScript check the dashboards against Grafana's types, and each panel against those of its kind.
fn check_schema(dashboards: &[Value]) -> Run {
    let mut program = project_text("tests/lab/monitoring/schema.ts");
    for dashboard in dashboards {
        program += &format!("dashboard({dashboard:#});\n");
        for panel in panels(dashboard) {
            program +=
                &format!("{}({panel});\n", panel["type"].as_str().unwrap().replace('-', "_"));
        }
    }
    let scratch = Scratch::new();
    scratch.link(&cached("grafana_schema/node_modules"), "node_modules");
    let mut compiler = Command::new(scratch.path("node_modules/.bin/tsc"));
    compiler.args([
        "--noEmit",
        "--strict",
        "--skipLibCheck",
        "--target",
        "es2022",
        "--module",
        "preserve",
    ]);
    compiler.arg(scratch.write("dashboards.ts", program)).current_dir(scratch.path("")).run()
}

#[test]
fn the_files_are_what_their_source_makes() {
    let made = Scratch::new();
    let source = project("dist/grafana/source/dashboards.jsonnet");
    Command::new("jsonnet").args(["-S", "-m", &made.path(""), &source]).run().exits(0);
    assert_eq!(made.names(""), DASHBOARDS);
    for name in DASHBOARDS {
        let is_current = made.read(name) == project_text(&format!("dist/grafana/{name}"));
        assert!(is_current, "{name} is out of date; the top of {source} has the command");
    }
}

#[test]
fn they_pass_grafanas_schema_and_a_wrong_one_does_not() {
    let files = DEFAULT.installed_files();
    let mut dashboards = DASHBOARDS.map(|name| read_dashboard(&files, name));
    check_schema(&dashboards).exits(0);

    let stat = &mut dashboards[0]["panels"][1];
    stat["options"]["graphMode"] = "sideways".into();
    stat["gridPos"]["depth"] = 1.into();
    let refusal = check_schema(&dashboards[..1]).exits(2).stdout;
    assert!(refusal.contains("sideways") && refusal.contains("depth"), "{refusal}");
}

#[test]
fn released_uids_stay() {
    let files = ADAPTED.installed_files();
    for name in ["fabric", "slurm"] {
        let dashboard = read_dashboard(&files, &format!("{name}.json"));
        assert_eq!(dashboard["uid"], format!("hpc-textfile-{name}"));
    }
}

#[test]
fn each_links_to_the_others() {
    let files = DEFAULT.installed_files();
    for name in DASHBOARDS {
        for other in DASHBOARDS.into_iter().filter(|other| *other != name) {
            let link = format!("/d/{}?", read_dashboard(&files, other)["uid"].as_str().unwrap());
            assert!(files.read(name).contains(&link), "{name} lacks {link}");
        }
    }
}

#[test]
fn a_killed_collector_is_shown_as_stale_and_its_ports_not_as_healthy() {
    for setup in SETUPS {
        let mut running = Machine::new(setup, "running", 2, "--expect-ports 2");
        running.run_for(20);
        let mut killed = Machine::new(setup, "killed", 8, "--expect-ports 8");
        killed.run_for(3);
        killed.serve_old_file(17);

        let files = setup.installed_files();
        let total =
            |name, title, instance| format!("sum({})", query_of(&files, name, title, instance));
        let of_fabric = |title| total("fabric.json", title, ".*");
        let value = |number| [("{}".to_owned(), number)];
        History::of(setup, [&running, &killed])
            .gives(2, &of_fabric("Healthy ports"), &value(10.0))
            .gives(2, &of_fabric("Stale collectors"), &value(0.0))
            .gives(2, &total("node.json", "Status", "killed"), &value(0.0))
            .gives(19, &of_fabric("Healthy ports"), &value(2.0))
            .gives(19, &of_fabric("Stale collectors"), &value(1.0))
            .gives(19, &of_fabric("Stale and vanished collectors"), &value(17.0 * 60.0))
            .gives(19, &total("node.json", "Status", "killed"), &[])
            .holds();
    }
}

#[test]
fn no_graph_of_a_node_or_of_slurm_goes_on_after_its_collector_was_killed() {
    let mut node = Machine::new(&DEFAULT, "n1", 1, "");
    node.tree.port("mlx5_0", 1).hw_counter("np_cnp_sent", 5).hw_counter("rp_cnp_handled", 5);
    let scheduler = feed("scheduler", fixture_bytes("queue/24.11.5/sdiag.txt")).clean();
    let slurmdbd = feed("slurmdbd", fixture_bytes("slurm/24.11.5/stats.txt")).clean();
    node.run_beside(&[&scheduler, &slurmdbd], 3);
    node.serve_old_file(17);

    let (files, mut history) = (DEFAULT.installed_files(), History::of(&DEFAULT, [&node]));
    for name in ["node.json", "slurm.json"] {
        let dashboard = read_dashboard(&files, name);
        for panel in panels(&dashboard).into_iter().filter(|panel| panel["type"] == "timeseries") {
            for target in panel["targets"].as_array().unwrap() {
                history = history.gives(19, &expanded(target["expr"].as_str().unwrap(), "n1"), &[]);
            }
        }
    }
    history.holds();
}

#[test]
fn faults_that_need_no_flag_are_shown_for_the_fabric_the_node_and_the_job() {
    for setup in SETUPS {
        let host = ComputeNode::booted_at(1);
        host.batch_job("job_4711", 4711, 1000);
        let job = host.jobs().clean();
        let mut node = Machine::new(setup, "ailing", 5, "");
        node.tree.port("mlx5_1", 1).file("rate", "200 Gb/sec (2X NDR)");
        node.tree.write(&format!("devices/{}/current_link_width", pci_address(2)), "8\n");
        node.run_beside(&[&job], 2);
        node.tree.remove("class/infiniband/mlx5_3");
        node.run_beside(&[&job], 2);

        let files = setup.installed_files();
        let shown = |name, title| {
            let query = query_of(&files, name, title, "ailing");
            format!("group by (device, problem, alertname) ({query})")
        };
        let rows = |labels: &[&str]| -> Vec<_> {
            labels.iter().map(|labels| (format!("{{{labels}}}"), 1.0)).collect()
        };
        let faults = rows(&[
            "device='mlx5_1', problem='slow'",
            "device='mlx5_2', problem='pcie_narrow'",
            "device='mlx5_3', problem='missing'",
        ]);
        let alerts = rows(&[
            "alertname='InfinibandTooFewHealthyPorts'",
            "device='mlx5_1', alertname='InfinibandSlowerThanSiblings'",
            "device='mlx5_2', alertname='InfinibandPcieLinkNarrow'",
        ]);
        History::of(setup, [&node])
            .gives(3, &shown("fabric.json", "Slow links"), &rows(&["device='mlx5_1'"]))
            .gives(3, &shown("fabric.json", "Narrow PCIe links"), &rows(&["device='mlx5_2'"]))
            .gives(3, &shown("node.json", "Problems"), &faults)
            .gives(3, &shown("job.json", "Faults while it ran"), &faults)
            .gives(3, &shown("job.json", "Alerts while it ran"), &alerts)
            .holds();
    }
}
