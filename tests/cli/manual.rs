//! Holds the manual true.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::*;

fn page(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

/// All pages of `docs/`.
fn manual() -> String {
    names_in(&project("docs")).iter().map(|name| page(&format!("docs/{name}"))).collect()
}

/// No peer can be asked here, so this replays one's replies.
fn metrics_of_a_peer() -> Metrics {
    let replies = fixture_bytes("umad/replies.bin");
    let outcome = hpc_textfile::fuzzing::scan("datagrams", &replies, &|| usize::MAX).unwrap();
    Metrics::parse(str::from_utf8(&outcome.page.unwrap()).unwrap())
}

/// The type and the labels of a metric.
type Shape = (String, BTreeSet<String>);

/// The metrics in the tables, sorted by name. A table's first heading has their type and shared labels.
fn listed_metrics(pages: &str) -> Vec<(String, Shape)> {
    fn first_cell(row: &str) -> &str {
        row.split('|').nth(1).unwrap().trim()
    }
    let labels = |text: &str| -> BTreeSet<String> {
        let braced = text.split(['{', '}']).nth(1);
        braced.into_iter().flat_map(|list| list.split(',')).map(String::from).collect()
    };
    let is_table = |block: &&str| block.starts_with("| Gauge") || block.starts_with("| Counter");
    let mut listed = Vec::new();
    for table in pages.split("\n\n").filter(is_table) {
        let heading = first_cell(table);
        let kind = heading.split(' ').next().unwrap().to_lowercase();
        for metric in table.lines().skip(2).flat_map(|row| first_cell(row).split(", ")) {
            let name = metric.split(['`', '{']).nth(1).unwrap();
            listed.push((name.to_owned(), (kind.clone(), &labels(heading) | &labels(metric))));
        }
    }
    listed.sort();
    listed
}

#[test]
fn the_manual_lists_every_metric_with_its_type_and_labels() {
    let tree = Scratch::sysfs("mlx5 mlx4 hfi1");
    tree.write("class/infiniband/mlx4_0/ports/1/counters/port_rcv_discards", "0\n");
    tree.write("class/infiniband/hfi1_0/ports/1/hw_counters/active_qps", "0\n");
    let plan = tree.write("plan.csv", "device,cable\nmlx5_0,R07-C12\n");
    let compute_node = compute_node::ComputeNode::captured("26.05.5/");
    let mut written: BTreeMap<String, Shape> = BTreeMap::new();
    let mut note = |Metrics { series, types }| {
        for (name, labels) in series.into_keys() {
            let kind = types[&name].clone();
            written.entry(name).or_insert((kind, BTreeSet::new())).1.extend(labels.into_keys());
        }
    };
    let with_history = format!("ib --sysfs {tree} --state-dir {tree}/state");
    run(&with_history).exits(0);
    tree.port("mlx5_0", 1).counter("symbol_error", 900);
    for arguments in [
        &with_history,
        &format!("ib --sysfs {tree} --expect-rate 1 --plan {plan}"),
        "cables --input fixtures/mlxlink/4.33-bad.json",
        "queue --owners --input fixtures/queue/24.11.5/squeue-owners.txt",
        "scheduler --owners --input fixtures/queue/24.11.5/sdiag.txt",
        &compute_node.command(),
        "slurmdbd --input fixtures/slurm/24.11.5/stats.txt",
        "nodes --node-resources --input fixtures/slurm/24.11.5/scontrol-show-nodes.json",
    ] {
        note(run(arguments).clean());
    }
    note(metrics_of_a_peer());
    note(feed("scheduler", samples::sdiag_with_pending_rpcs()).clean());
    for errors in [0, 1] {
        tree.port("mlx5_0", 1).counter("symbol_error", errors);
        note(run(&format!("ib --sysfs {tree} --state-dir {tree}/state")).clean());
    }
    let listed = listed_metrics(&(page("docs/metrics.md") + "\n" + &page("docs/slurm-metrics.md")));
    assert_eq!(Vec::from_iter(written), listed);
}

#[test]
fn the_manual_names_every_flag() {
    let (manual, man_page) = (manual(), page("dist/hpc-textfile.1").replace("\\-", "-"));
    for command in commands() {
        for Flag { name, .. } in flags_of(&command) {
            assert!(manual.contains(&name) && man_page.contains(&name), "{command} {name}");
        }
    }
}

/// The anchors that GitHub makes of a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let outside_code = page.split("```").step_by(2).flat_map(str::lines);
    let headings = outside_code.filter_map(|line| line.strip_prefix('#')?.split_once(' '));
    let is_kept = |letter: &char| letter.is_alphanumeric() || "-_".contains(*letter);
    headings
        .map(|(_, text)| text.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect())
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut pages = vec![("", "README.md".to_owned()), ("tests/lab/", "README.md".to_owned())];
    pages.push(("", "CHANGELOG.md".to_owned()));
    pages.extend(names_in(&project("docs")).into_iter().map(|name| ("docs/", name)));
    let mut broken = Vec::new();
    for (directory, name) in pages {
        let text = page(&format!("{directory}{name}"));
        let outside_code: String = text.split('`').step_by(2).collect();
        let links = outside_code.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { &name } else { file };
            let target = std::fs::read_to_string(project(&format!("{directory}{file}")));
            if !target.is_ok_and(|it| anchor.is_empty() || anchors(&it).contains(&anchor.into())) {
                broken.push(format!("{directory}{name}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readmes_first_example_prints_what_it_shows() {
    let readme = page("README.md");
    let example = readme.split_once("```console\n$ cargo run -q -- ").unwrap().1;
    let (arguments, shown) = example.split_once("```").unwrap().0.split_once('\n').unwrap();
    assert_eq!(run(arguments).exits(2).stdout, shown);
}

#[test]
fn the_readme_links_every_page() {
    let readme = page("README.md");
    for name in names_in(&project("docs")) {
        assert!(readme.contains(&format!("](docs/{name})")), "{name}");
    }
}

#[test]
fn the_rack_guides_filter_hides_only_a_node_that_was_fully_checked() {
    let guide = page("docs/accepting-a-rack.md");
    let filter = guide.lines().find_map(|line| line.strip_prefix("$ all_is_well=")).unwrap();
    let tree = Scratch::new();
    let port = tree.add_port("mlx5_0", 1).counter("port_xmit_discards", 0);
    let shown = |flags: &str| {
        let check = format!("$HPC check --sysfs . --plan plan.csv {flags}");
        tree.sh(&format!("{check} | sed 's/^/n01: /' | grep -vE {filter} || true"))
    };
    tree.write("plan.csv", "device,rate\nmlx5_0,400\n");
    assert!(shown("--since burn-in").contains("no baseline"));
    assert_eq!(shown("--save burn-in") + &shown("--since burn-in"), "");
    port.counter("port_xmit_discards", 60_000);
    assert!(shown("--since burn-in").contains("added 60000 port_xmit_discards"));
    tree.write("plan.csv", "device,state\nmlx5_0,unused\n");
    assert!(shown("").contains("expects no port"));
}
