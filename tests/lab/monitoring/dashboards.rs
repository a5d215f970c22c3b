//! The dashboards as files, and what their panels say of a collector that has died.

use std::process::Command;

use serde_json::Value;

use super::history::History;
use super::machine::Machine;
use super::setup::{DASHBOARDS, DEFAULT, SETUPS, project_text};
use crate::cached;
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
        let total = |name, title: &str, instance| {
            let dashboard = read_dashboard(&files, name);
            let panel =
                panels(&dashboard).into_iter().find(|panel| panel["title"] == title).unwrap();
            let query = panel["targets"][0]["expr"].as_str().unwrap();
            format!("sum({})", query.replace("$instance", instance))
        };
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
