//! The calls that are pinned. Fixtures are found by listing, so a new one is pinned too.

use crate::support::{commands, fixture, names_in};

const IB_FORMATS: [&str; 5] = [
    "",
    " --format collectd --hostname n1",
    " --format influx --hostname n1",
    " --format influx --hostname n1 --sum",
    " --format table --expect-ports 2",
];

const CHECKS: [&str; 5] = [
    "",
    " --expect-ports 2",
    " --expect-rate 400",
    " --warn-saturated",
    " --expect-pcie-width 16 --expect-pcie-speed 32",
];

/// Flags that change what is written, and the ways to call the program wrongly.
const WITH_FLAGS: &str = "\
ib --sysfs fixtures/sysfs/vf --skip-vfs --prefix node_infiniband --label rack=a1 --expect-ports 1 --expect-rate 200
ib --sysfs fixtures/sysfs/mlx5 --link-layer ethernet --no-hw-counters --source sysfs --include-managed
ib --sysfs fixtures/sysfs/mlx5 --device-include mlx5_.* --device-exclude mlx5_1 --format influx --hostname n1 --label cluster=c
ib --sysfs fixtures/sysfs/switch --label guid=g --label problem=p --label netdev=n --label peer_name=s
ib --sysfs fixtures/sysfs/switch --format collectd --hostname n1 --interval 250ms --count 2 --timeout 1m
ib --sysfs fixtures/sysfs/mlx5 --lean
ib --sysfs fixtures/absent
check --sysfs fixtures/absent
check --sysfs fixtures/sysfs/mlx4 --expect-ports 2 --format json
check --sysfs fixtures/sysfs/narrow --warn-saturated --format json
check --sysfs fixtures/sysfs/mlx4 --format nagios
check --expect-ports many
nodes --input fixtures/slurm/24.11.5/scontrol-show-nodes.json --no-per-node --label partition=p --label type=t
nodes --input fixtures/slurm/24.11.5/scontrol-show-nodes.json --ignore-features amd|ib
nodes --input fixtures/slurm/24.11.5/scontrol-show-nodes.json --node-resources
nodes --input fixtures/absent
slurmdbd --input fixtures/absent
ib --frobnicate
ib --count 3
ib --format influx --prefix x
nodes --url https://h
frobnicate";

/// Each output that a plan changes.
const WITH_PLAN: [&str; 6] = [
    "check",
    "check --format json",
    "check --format nagios",
    "ib --lean",
    "ib --format table --window 1ms",
    "ib --format csv",
];

/// The name of each golden file, and its plans for the `mlx5` tree.
const PLANS: [(&str, &[&str]); 3] = [
    ("plan-sound", &["fixtures/plan/rack.csv"]),
    (
        "plan-faults",
        &[
            r"file:device,rate,firmware,switch,switch_port\nmlx5_0,800,,leaf07,12\nmlx5_1,,1.2,,",
            r"file:HCA,Speed,pcie_width,switch,switch_port,cable\nmlx5_0:1,XDR,,leaf07,1/12/2,R07-C12\nmlx5_1,,16,,,\nmlx5_7,,,,,R07-C13",
            r"file:device,switch_guid,switch_port\nmlx5_0,,\nmlx5_7,0x2c90000000100,3",
            r"file:pci_address,port,link_layer\n0000:18:00.0,2,\n0000:5e:00.0,1,InfiniBand\n0000:99:00.0,1,",
        ],
    ),
    (
        "plan-refused",
        &["fixtures/absent", r"file:device,rate\nmlx5_0,fast", r"file:host,device\nn1,mlx5_0"],
    ),
];

/// The name of each golden file, and its calls.
pub fn by_file() -> Vec<(String, Vec<String>)> {
    let each = |call: String, flags: &[&str]| -> Vec<String> {
        flags.iter().map(|flags| format!("{call}{flags}")).collect()
    };
    let mut files = vec![("flags".to_owned(), WITH_FLAGS.lines().map(String::from).collect())];
    files.push(("usage".to_owned(), listed(include_str!("usage.calls"))));
    files.push(("settings".to_owned(), listed(include_str!("settings.calls"))));
    let helps = commands().into_iter().map(|command| format!("{command} --help"));
    files.push(("help".to_owned(), ["--help".to_owned()].into_iter().chain(helps).collect()));
    for (name, plans) in PLANS {
        let calls = plans.iter().flat_map(|plan| {
            let flags = format!("--sysfs fixtures/sysfs/mlx5 --hostname n017 --plan {plan}");
            WITH_PLAN.map(|output| format!("{output} {flags}"))
        });
        files.push((name.to_owned(), calls.collect()));
    }
    let sheets = ["rack.csv", "ufm.csv", "vendor.csv", "vendor.csv --fill-down"];
    files.push(("plan-command".to_owned(), each("plan fixtures/plan/".to_owned(), &sheets)));
    files.push(("csv".to_owned(), csv_calls()));
    for tree in names_in(&fixture("sysfs")) {
        let sysfs = format!("--sysfs fixtures/sysfs/{tree}");
        let mut calls = each(format!("ib {sysfs}"), &IB_FORMATS);
        calls.last_mut().unwrap().push_str(" --window 1ms");
        calls.extend(each(format!("check {sysfs}"), &CHECKS));
        files.push((format!("sysfs-{tree}"), calls));
    }
    for name in names_in(&fixture("perfquery")) {
        let calls = each(format!("ib --input fixtures/perfquery/{name}"), &IB_FORMATS);
        files.push((format!("perfquery-{}", name.trim_end_matches(".txt")), calls));
    }
    let replies = names_in(&fixture("mlxlink"));
    let cables = replies.iter().flat_map(|name| {
        let formats = ["", " --format table", " --format csv --hostname n1"];
        each(format!("cables --input fixtures/mlxlink/{name}"), &formats)
    });
    files.push(("cables".to_owned(), cables.collect()));
    for release in names_in(&fixture("slurm")) {
        let folder = format!("slurm/{release}");
        let names = names_in(&fixture(&folder));
        let calls = names.iter().map(|name| slurm_call(&format!("fixtures/{folder}/{name}")));
        files.push((format!("slurm-{release}"), calls.collect()));
    }
    for release in names_in(&fixture("queue")) {
        let names = names_in(&fixture(&format!("queue/{release}")));
        let calls =
            names.iter().filter_map(|name| queue_call(&format!("fixtures/queue/{release}/{name}")));
        files.push((format!("queue-{release}"), calls.collect()));
    }
    let layouts = names_in(&fixture("jobs"));
    let jobs = layouts.iter().flat_map(|layout| {
        [format!("jobs node:{layout}/"), format!("jobs --job-label hpc_job node:{layout}/contain-")]
    });
    files.push(("jobs".to_owned(), jobs.collect()));
    files
}

/// The calls of a file that has one on each line, and comments.
fn listed(text: &str) -> Vec<String> {
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(String::from)
        .collect()
}

fn csv_calls() -> Vec<String> {
    let mut sources = Vec::new();
    for tree in names_in(&fixture("sysfs")) {
        sources.push(format!("--sysfs fixtures/sysfs/{tree}"));
    }
    for name in names_in(&fixture("perfquery")) {
        sources.push(format!("--input fixtures/perfquery/{name}"));
    }
    sources.push(
        "--sysfs fixtures/sysfs/mlx5 --short-hostname --expect-link-layer infiniband".to_owned(),
    );
    sources
        .iter()
        .map(|source| format!("ib --format csv --hostname n1.example.org {source}"))
        .collect()
}

/// The other files beside the output of squeue and sdiag are there to check it against.
fn queue_call(path: &str) -> Option<String> {
    let tools =
        [("squeue-owners", "queue --owners"), ("squeue", "queue"), ("sdiag", "scheduler --owners")];
    let (_, command) = tools.iter().find(|(tool, _)| path.contains(tool))?;
    Some(format!("{command} --input {path}"))
}

fn slurm_call(path: &str) -> String {
    if path.ends_with(".http") {
        format!("nodes --url serve:{path}")
    } else if path.contains("/stats") {
        format!("slurmdbd --input {path}")
    } else {
        format!("nodes --input {path}")
    }
}
