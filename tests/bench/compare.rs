//! Measures the static binary beside other programs, in one run. `docs/performance.md` has the method.
//!
//! The contestants of a comparison take turns, and each figure is the median of the rounds.

#![allow(unsafe_code)]

#[path = "../support/mod.rs"]
mod support;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use support::services::{NodeExporter, daemon};
use support::*;

const ROUNDS: usize = 9;
const CYCLE: Duration = Duration::from_millis(10);
const QUIET: &str = "--web.disable-exporter-metrics";

/// Microseconds of CPU time that one run of the command takes, in all its threads.
fn cpu_of_runs(command: &mut Command, runs: usize) -> f64 {
    let children = || {
        // SAFETY: all zeros is a valid `rusage`, and the pointer is valid for writing.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime]
            .iter()
            .map(|t| t.tv_sec as f64 * 1e6 + t.tv_usec as f64)
            .sum::<f64>()
    };
    let before = children();
    for _ in 0..runs {
        assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}");
    }
    (children() - before) / runs as f64
}

/// Microseconds of CPU time that a running process takes for each of the units that `work` reports.
fn cpu_of(process: &Process, work: impl FnOnce() -> f64) -> f64 {
    let used = || {
        let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: both pointers are valid for writing.
        unsafe {
            assert_eq!(libc::clock_getcpuclockid(process.0.id() as i32, &mut clock), 0);
            libc::clock_gettime(clock, &mut time);
        }
        time.tv_sec as f64 * 1e6 + time.tv_nsec as f64 / 1e3
    };
    let before = used();
    let units = work();
    (used() - before) / units
}

/// The process runs only while it is measured.
fn cpu_of_cycles(process: &Process) -> f64 {
    process.signal("CONT");
    std::thread::sleep(10 * CYCLE);
    let cpu = cpu_of(process, || {
        let start = std::time::Instant::now();
        std::thread::sleep(100 * CYCLE);
        start.elapsed().div_duration_f64(CYCLE)
    });
    process.signal("STOP");
    cpu
}

/// At the same pace as the cycles, so that both find the caches equally cold.
fn cpu_of_scrapes(exporter: &NodeExporter) -> f64 {
    let scrape = |_| {
        std::thread::sleep(CYCLE);
        exporter.text()
    };
    cpu_of(&exporter.process, || (0..60).map(scrape).collect::<Vec<_>>().len() as f64)
}

fn medians<const N: usize>(mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let mut rounds: Vec<[f64; N]> = (0..ROUNDS).map(|_| round()).collect();
    std::array::from_fn(|index| {
        rounds.sort_by(|a, b| a[index].total_cmp(&b[index]));
        rounds[ROUNDS / 2][index]
    })
}

fn build_floor(tree: &Scratch) -> usize {
    let listing = tree.sh(&format!(
        "find -L {tree}/class/infiniband/* \\( -name infiniband -o -name net \\) -prune -o -type f -print 2>/dev/null | sort"
    ));
    let mut paths: Vec<(&str, &str)> =
        listing.lines().map(|path| path.rsplit_once('/').unwrap()).collect();
    paths.sort();
    let row = |(index, (directory, name)): (usize, &(&str, &str))| {
        let is_first = index == 0 || paths[index - 1].0 != *directory;
        let first = if is_first { format!("\"{directory}\"") } else { "0".into() };
        format!("{{{first}, \"{name}\"}},\n")
    };
    tree.write("files.h", paths.iter().enumerate().map(row).collect::<String>());
    tree.sh(&format!("musl-gcc -O2 -static -s -I. -o floor '{}'", project("tests/bench/floor.c")));
    paths.len()
}

/// Eight adapters with all the files that we read on a real mlx5 node.
fn realistic_tree() -> Scratch {
    let tree = samples::adapters(8);
    for index in 0..8 {
        let device = format!("mlx5_{index}");
        tree.port(&device, 1).guid(index + 1);
        tree.add_verbs_device(&device, index.into());
        tree.write(&format!("class/infiniband/{device}/node_desc"), format!("n017 {device}\n"));
        tree.write(&format!("class/infiniband/{device}/device/vendor"), "0x15b3\n");
        tree.write(
            &format!("class/infiniband/{device}/device/vpd"),
            "ConnectX-7 adapter card ".repeat(14),
        );
        tree.write(&format!("class/infiniband/{device}/device/net/ib{index}/dev_port"), "0\n");
        tree.link(
            "../../../bus/pci/drivers/mlx5_core",
            &format!("class/infiniband/{device}/device/driver"),
        );
        tree.port(&device, 1).file("sm_lid", "0x1");
    }
    // A server with two sockets has some 300 PCI functions.
    tree.sh("mkdir -p bus/pci/devices && for pci in devices/pci0000:00/*; do
            echo 0x020700 >$pci/class; echo 0x1021 >$pci/device
        done
        for n in $(seq 8 299); do
            pci=devices/pci0000:00/0001:$(printf %02x:%02x $((n / 32)) $((n % 32))).0
            mkdir $pci; echo 0x088000 >$pci/class
        done
        for pci in devices/pci0000:00/*; do ln -s ../../../$pci bus/pci/devices; done");
    tree
}

/// The new binary's CPU time as a share of that of the release in `HPC_TEXTFILE_RELEASE`.
fn release() {
    let binaries = [binary(), std::env::var("HPC_TEXTFILE_RELEASE").unwrap()];
    let tree = realistic_tree();
    let out = Scratch::in_memory();
    let both = |arguments: &str| {
        binaries.each_ref().map(|binary| {
            let mut command = Command::new(binary);
            command.args(arguments.split(' ')).args(["--textfile-dir", &out.to_string()]);
            // The release has no history.
            if arguments.starts_with("ib") && *binary == binaries[0] {
                command.args(["--state-dir", &out.to_string()]);
            }
            command
        })
    };
    let report = |name: &str, [new, old]: [f64; 2]| {
        println!("{name}: {new:.0} us, the release {old:.0} us: {:.2}", new / old)
    };
    write_rows(&out.path("queue"), 1_000_000);
    for (name, arguments, runs) in [
        ("one-shot", format!("ib --sysfs {tree}"), 200),
        (
            "nodes, JSON",
            format!("nodes --input {}", out.write("nodes", samples::indented_nodes(10_000))),
            10,
        ),
        ("queue", format!("queue --input {out}/queue"), 2),
    ] {
        let mut commands = both(&arguments);
        report(name, medians(|| commands.each_mut().map(|command| cpu_of_runs(command, runs))));
    }
    let residents = both(&format!("ib --sysfs {tree} --interval {}", CYCLE.as_secs_f64()))
        .map(|mut command| command.start());
    for process in &residents {
        process.signal("STOP");
    }
    report("resident cycle", medians(|| residents.each_ref().map(cpu_of_cycles)));
    let [new, old] = residents.each_ref().map(|process| process.status("VmHWM"));
    println!("peak resident memory: {new} KiB, the release {old} KiB");
}

fn one_shot() {
    let tree = realistic_tree();
    let files = build_floor(&tree);
    let mut floor = Command::new(tree.path("floor"));
    floor.arg("out").current_dir(tree.path(""));
    let mut ours = Command::new(binary());
    ours.args(["ib", "--sysfs", &tree.path(""), "--textfile-dir", ".", "--state-dir", "state"])
        .current_dir(tree.path(""));
    let [ours, floor] = medians(|| [cpu_of_runs(&mut ours, 200), cpu_of_runs(&mut floor, 200)]);
    println!("one-shot, {files} files: {ours:.0} us");
    println!("  floor {floor:.0} us: {:.2} times it", ours / floor);
}

/// Our resident process, and a node_exporter that serves its file.
struct Pipeline {
    collector: Process,
    exporter: NodeExporter,
    series: usize,
    _directory: Scratch,
}

impl Pipeline {
    fn start(tree: &Scratch, flags: &str, exporter: &str) -> Self {
        let (out, interval) = (Scratch::in_memory(), CYCLE.as_secs_f64());
        let collector = hpc(&format!(
            "ib --sysfs {tree} --textfile-dir {out} --state-dir {out} --interval {interval} {flags}"
        ))
        .start();
        let series = out.await_value("infiniband_ports", "8").series.len();
        collector.signal("STOP");
        let exporter = NodeExporter::start_build(
            exporter,
            &format!("{QUIET} --collector.textfile --collector.textfile.directory={out}"),
        );
        assert_eq!(exporter.scrape().all("infiniband_state_id").len(), 8);
        Self { collector, exporter, series, _directory: out }
    }

    fn report(&self, name: &str, cycle: f64, parse: f64, scrape: f64) {
        let memory = self.collector.status("VmHWM");
        println!(
            "  {name}, {} series: {cycle:.0} us, {memory} KiB: 1/{:.1} of it",
            self.series,
            scrape / cycle
        );
        println!(
            "    with node_exporter's {parse:.0} us for our file: {:.2} times it",
            (cycle + parse) / scrape
        );
    }
}

/// Compares our cycle and the parsing of our file with a scrape of that build's own collector.
fn beside_node_exporter(tree: &Scratch, program: &str) {
    let variants = ["", "--lean"];
    let pipelines = variants.map(|flags| Pipeline::start(tree, flags, program));
    let flags = format!("{QUIET} --collector.infiniband --path.sysfs={tree}");
    let own = NodeExporter::start_build(program, &flags);
    let page = own.scrape();
    assert_eq!(page.all("node_infiniband_state_id").len(), 8);
    let [scrape, ours @ ..] = medians(|| {
        let [[a, b], [c, d]] = pipelines
            .each_ref()
            .map(|it| [cpu_of_cycles(&it.collector), cpu_of_scrapes(&it.exporter)]);
        [cpu_of_scrapes(&own), a, b, c, d]
    });
    println!(
        "a scrape of node_exporter {}'s collector, {} series: {scrape:.0} us, {} KiB",
        page.labels("node_exporter_build_info", "version").concat(),
        page.series.keys().filter(|(name, _)| name.starts_with("node_infiniband")).count(),
        own.process.status("VmHWM")
    );
    for ((pipeline, flags), times) in pipelines.iter().zip(variants).zip(ours.chunks(2)) {
        pipeline.report(&format!("our cycle {flags}"), times[0], times[1], scrape);
    }
}

fn node_exporter() {
    let tree = realistic_tree();
    beside_node_exporter(&tree, &std::env::var("NODE_EXPORTER").unwrap());
    beside_node_exporter(&tree, NodeExporter::INSTALLED);
}

fn resident() {
    let (tree, out) = (realistic_tree(), Scratch::in_memory());
    build_floor(&tree);
    let floor = Command::new(tree.path("floor"))
        .args(["out", "resident"])
        .current_dir(tree.path(""))
        .start();
    let flags =
        format!("--textfile-dir {out} --state-dir {out} --interval {}", CYCLE.as_secs_f64());
    let processes =
        [hpc(&format!("ib --sysfs {tree} {flags}")).start(), floor, start_collectd(&tree)];
    for process in &processes {
        process.signal("STOP");
    }
    let [cycle, least, plugin] = medians(|| processes.each_ref().map(cpu_of_cycles));
    let [ours, _, collectd] = processes.each_ref().map(|process| process.status("VmHWM"));
    println!("a resident cycle: {cycle:.0} us, {ours} KiB");
    println!("  collectd's plugin {plugin:.0} us, {collectd} KiB: 1/{:.1} of it", plugin / cycle);
    println!("  floor with kept descriptors {least:.0} us: {:.2} times it", cycle / least);
}

/// Its plugin reads only /sys, so it gets a mount namespace. It drops the values, which favours it.
fn start_collectd(tree: &Scratch) -> Process {
    tree.sh("for port in class/infiniband/*/ports/1; do (cd $port; echo 0x2651e848 >cap_mask; echo 0x2 >sm_lid; echo 0 | tee sm_sl >lid_mask_count); done");
    let common = format!(
        "Hostname n\nFQDNLookup false\nBaseDir \"{tree}\"\nInterval {}\nLoadPlugin infiniband\n",
        CYCLE.as_secs_f64()
    );
    tree.write("measured.conf", format!("{common}<Chain PreCache>\nTarget stop\n</Chain>\n"));
    tree.write(
        "proof.conf",
        format!("{common}LoadPlugin csv\n<Plugin csv>\nDataDir \"{tree}/csv\"\n</Plugin>\n"),
    );
    let script = tree.script("collectd", "mount --bind . /sys && exec collectd -f -C $1.conf");
    let start = |name: &str| daemon(&format!("unshare --map-root-user --mount {script} {name}"));
    let _proof = start("proof");
    eventually("collectd's values", || {
        tree.sh("ls csv/n 2>&1 || :").contains("mlx5_7").then_some(())
    });
    let measured = start("measured");
    std::thread::sleep(50 * CYCLE);
    measured
}

fn nodes() {
    let scratch = Scratch::in_memory();
    let [small, large] = [10_000, 100_000]
        .map(|count| scratch.write(&count.to_string(), samples::indented_nodes(count)));
    let ours = |path: &str| hpc(&format!("nodes --input {path} --textfile-dir {scratch}"));
    let mut jq = Command::new("jq");
    jq.args([".nodes | length", &small]);
    let [ours_small, ours_large, jq] = medians(|| {
        [
            cpu_of_runs(&mut ours(&small), 10),
            cpu_of_runs(&mut ours(&large), 1),
            cpu_of_runs(&mut jq, 1),
        ]
    });
    let peak = peak_memory(&mut ours(&small), &scratch, "hpc_nodes.prom");
    assert!(scratch.read("hpc_nodes.prom").contains("slurm_nodes_total 10000\n"));
    let megabytes = std::fs::metadata(&small).unwrap().len() as f64 / 1e6;
    println!("10,000 nodes, {megabytes:.1} MB: {:.1} ms, {} KiB", ours_small / 1e3, peak);
    println!("  jq {:.0} ms: 1/{:.1} of it", jq / 1e3, jq / ours_small);
    println!(
        "  100,000 nodes {:.0} ms: {:.1} times as much",
        ours_large / 1e3,
        ours_large / ours_small
    );
}

/// Rows of a real queue, over and over. They go to a file in pieces, since they are many.
fn write_rows(path: &str, count: usize) {
    let real = fixture_text("queue/24.11.5/squeue.txt");
    let mut file = BufWriter::new(File::create(path).unwrap());
    for (id, row) in real.lines().cycle().take(count).enumerate() {
        writeln!(file, "{id}|{}", row.split_once('|').unwrap().1).unwrap();
    }
}

fn queue() {
    let scratch = Scratch::new();
    let [small, large] = [1_000_000, 10_000_000].map(|count| {
        let path = scratch.path(&count.to_string());
        write_rows(&path, count);
        path
    });
    let [one, array] = ["N/A", "0-4000000"].map(|tasks| {
        scratch.write(&tasks.len().to_string(), samples::queue_row("PENDING", "a", tasks, "None"))
    });
    let ours = |path: &str| hpc(&format!("queue --input {path} --textfile-dir {scratch}"));
    let mut mawk = Command::new("mawk");
    mawk.args([
        "-F|",
        "{ jobs[$2]++ } END { for (state in jobs) print state, jobs[state] }",
        &small,
    ]);
    let [ours_small, ours_large, mawk, one, array] = medians(|| {
        [
            cpu_of_runs(&mut ours(&small), 1),
            cpu_of_runs(&mut ours(&large), 1),
            cpu_of_runs(&mut mawk, 1),
            cpu_of_runs(&mut ours(&one), 100),
            cpu_of_runs(&mut ours(&array), 100),
        ]
    });
    let peak = peak_memory(&mut ours(&small), &scratch, "hpc_queue.prom");
    println!("1,000,000 queue rows: {:.0} ms, {peak} KiB", ours_small / 1e3);
    println!("  mawk {:.0} ms: {:.2} times it", mawk / 1e3, ours_small / mawk);
    println!(
        "  10,000,000 rows {:.0} ms: {:.1} times as much",
        ours_large / 1e3,
        ours_large / ours_small
    );
    println!("  an array of 4,000,001 tasks {array:.0} us: {:.2} times one job", array / one);
}

/// KiB of a resident process, once it has written its file.
fn peak_memory(command: &mut Command, scratch: &Scratch, file: &str) -> u64 {
    std::fs::remove_file(scratch.path(file)).unwrap();
    let resident = command.args(["--interval", "60m"]).start();
    eventually("the file", || (!scratch.read(file).is_empty()).then_some(()));
    resident.status("VmHWM")
}

/// The jobs are named by SLUIDs, which cost the most. The processes are real, since the kernel makes
/// their files at each read.
fn jobs() {
    let node = compute_node::ComputeNode::booted_at(0);
    let titled =
        |uid: u32, title: &str| Command::new("sleep").arg0(title).arg("3600").uid(uid).start();
    let mut processes = Vec::new();
    for id in 0..200 {
        let step = format!("{}/sA59MAPW{id:06}/step_batch", compute_node::SCOPE);
        let title = format!("slurmstepd: [{id}.batch]");
        for (cgroup, process) in
            [("slurm", titled(0, &title)), ("user/task_0", titled(65534, "sleep"))]
        {
            node.0.write(
                &format!("sys/fs/cgroup/{step}/{cgroup}/cgroup.procs"),
                format!("{}\n", process.0.id()),
            );
            processes.push(process);
        }
        node.cgroup(&format!("{step}/user/task_special"));
    }
    let mut ours = hpc(&format!("jobs --sysfs {0}/sys --textfile-dir {0}", node.0));
    let mut find = Command::new("find");
    find.arg(node.0.path("sys/fs/cgroup"));
    let [ours, find] = medians(|| [cpu_of_runs(&mut ours, 20), cpu_of_runs(&mut find, 20)]);
    let written = Metrics::parse(&node.0.read("hpc_jobs.prom"));
    assert_eq!(written.all("slurm_node_job_info{uid=\"65534\"}").len(), 200);
    println!("200 jobs on a node: {:.1} ms", ours / 1e3);
    println!("  find {:.1} ms: {:.2} times it", find / 1e3, ours / find);
}

/// The plans are what `ib --format csv --peer` prints on each node, one behind the other.
fn plan() {
    let tree = samples::adapters(8);
    let own = run(&format!("ib --sysfs {tree} --format csv --hostname HOST")).exits(0).stdout;
    let [small, large] = [64, 20_000].map(|nodes| {
        let rows = (0..nodes).map(|node| {
            (0..8).fold(own.replace("HOST", &format!("n{node:05}")), |rows, rail| {
                let (leaf, port) = (node / 32 * 8 + rail, node % 32 + 1);
                rows.replacen(",,,,", &format!(",l{leaf:04},0x0002c90000{leaf:04x}00,{port},"), 1)
            })
        });
        tree.write(&format!("{nodes}.csv"), rows.collect::<String>())
    });
    let ours = |command: &str, plan: &str| {
        hpc(&format!("{command} --sysfs {tree} --hostname n00017 --plan {plan}"))
    };
    let mut mawk = Command::new("mawk");
    mawk.args(["-F,", "$1 == \"n00017\"", &large]);
    let mut review = hpc(&format!("plan {large}"));
    review.stderr(std::process::Stdio::null());
    let [of_review, of_small, of_large, mawk] = medians(|| {
        [
            cpu_of_runs(&mut review, 1),
            cpu_of_runs(&mut ours("check", &small), 20),
            cpu_of_runs(&mut ours("check", &large), 20),
            cpu_of_runs(&mut mawk, 5),
        ]
    });
    let [small_peak, large_peak] = [&small, &large].map(|plan| {
        tree.write("hpc_ib.prom", "");
        peak_memory(&mut ours(&format!("ib --textfile-dir {tree}"), plan), &tree, "hpc_ib.prom")
    });
    let megabytes = std::fs::metadata(&large).unwrap().len() as f64 / 1e6;
    println!(
        "check with a plan of 20,000 nodes, {megabytes:.1} MB: {:.1} ms; ib with it {large_peak} KiB",
        of_large / 1e3
    );
    println!("  of 64 nodes: {:.1} ms; {small_peak} KiB", of_small / 1e3);
    println!("  mawk {:.1} ms: {:.2} times it", mawk / 1e3, of_large / mawk);
    println!("  plan {:.0} ms: {:.1} times mawk", of_review / 1e3, of_review / mawk);
}

/// The tool's stand-in only copies a reply. Its time counts as ours, since we start it.
fn cables() {
    let tree = realistic_tree();
    let reply = fixture("mlxlink/4.33-bad.json");
    tree.write(
        "tool.c",
        format!(
            "#include <fcntl.h>\n#include <sys/sendfile.h>\n\
            int main(void) {{ return sendfile(1, open(\"{reply}\", O_RDONLY), 0, 65536) < 1; }}\n"
        ),
    );
    tree.sh("musl-gcc -O2 -static -s -o tool tool.c");
    let ours = || {
        hpc(&format!(
            "cables --sysfs {tree} --state-dir {tree}/state --mlxlink {tree}/tool --textfile-dir {tree}"
        ))
    };
    let alone = || 8.0 * cpu_of_runs(&mut Command::new(tree.path("tool")), 50);
    let [both, tool] = medians(|| [cpu_of_runs(&mut ours(), 50), alone()]);
    assert_eq!(Metrics::parse(&tree.read("hpc_cables.prom")).all("infiniband_cable_info").len(), 8);
    let peak = peak_memory(&mut ours(), &tree, "hpc_cables.prom");
    println!(
        "cables, 8 adapters: {:.1} ms and {peak} KiB; 8 starts of the tool's stand-in alone: {:.1} ms; ratio {:.2}",
        both / 1e3,
        tool / 1e3,
        both / tool
    );
}

fn main() {
    let size = std::fs::metadata(binary()).unwrap().len();
    println!("{}: {size} bytes, {:.1} KiB", run("--version").stdout.trim(), size as f64 / 1024.0);
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, part) in [
        ("release", release as fn()),
        ("one-shot", one_shot),
        ("resident", resident),
        ("node-exporter", node_exporter),
        ("nodes", nodes),
        ("queue", queue),
        ("jobs", jobs),
        ("plan", plan),
        ("cables", cables),
    ] {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            part();
        }
    }
}
