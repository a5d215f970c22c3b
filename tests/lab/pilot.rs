//! The script for a pilot site, on made-up trees and on real umad devices.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::cached;
use crate::datagrams::boot_on_fabric;
use crate::mounts::with_private_mounts;
use crate::support::*;

const PYTHON: &str = "/usr/bin/python3";
const HOST: &str = "gpu-r17.hpc.example.org";

/// Python 3.6, where `.ci/install` had a way to install it. The guest has the system's.
fn oldest_python() -> String {
    Some(cached("oldest_python/env/bin/python3"))
        .filter(|path| Path::new(path).exists())
        .unwrap_or(PYTHON.into())
}

/// A visit to a made-up node. Its tools are stand-ins that fail, unless a test has written others.
struct Visit {
    run: Run,
    folder: Scratch,
}

impl Visit {
    fn to(tree: &Scratch) -> Self {
        Self::with(tree, &binary(), &[])
    }

    fn with(tree: &Scratch, collector: &str, flags: &[&str]) -> Self {
        for tool in ["perfquery", "ibstat"].into_iter().filter(|tool| tree.read(tool).is_empty()) {
            tree.script(tool, "echo \"$*\" >>asked; exit 1");
        }
        Self::with_tools_as_they_are(tree, collector, flags)
    }

    fn with_tools_as_they_are(tree: &Scratch, collector: &str, flags: &[&str]) -> Self {
        let folder = Scratch::new();
        let named = folder.script("named", &format!("hostname {HOST} && exec \"$@\""));
        let mut command = Command::new("unshare");
        command.args([
            "--uts",
            &named,
            &oldest_python(),
            &project("dist/pilot/hpc-textfile-pilot"),
        ]);
        command.args(["--binary", collector, "--sysfs", &tree.to_string()]).args(flags);
        let run = command.env("PATH", format!("{tree}:/usr/bin:/bin")).run();
        let visit = Self { run, folder };
        visit.tar(&["-x"]);
        visit
    }

    fn tar(&self, flags: &[&str]) -> String {
        let archive = self.folder.path("hpc-textfile-pilot.tar.gz");
        let mut command = Command::new("tar");
        command
            .args(flags)
            .args(["-zf", &archive, "-C", &self.folder.path("")])
            .run()
            .exits(0)
            .stdout
    }

    #[track_caller]
    fn reports(self, code: i32, lines: &[&str]) -> Self {
        let Run { stdout, stderr, .. } = &self.run;
        assert_eq!(self.run.code, code, "{stdout}{stderr}");
        lines.iter().for_each(|line| assert!(stdout.contains(line), "no {line:?} in: {stdout}"));
        self
    }

    fn read_back(&self) -> Run {
        run(&format!("ib --sysfs {}", self.folder.path("hpc-textfile-pilot/sys")))
    }

    /// The tar file with its headers, in lower case and without what separates the digits of an address.
    fn all_bytes(&self) -> String {
        let archive = self.folder.path("hpc-textfile-pilot.tar.gz");
        Command::new("zcat")
            .arg(archive)
            .run()
            .exits(0)
            .stdout
            .to_lowercase()
            .replace([':', '-'], "")
    }
}

/// The collector, with its output passed through a script of sed.
fn altered_collector(tree: &Scratch, edit: &str) -> String {
    tree.script("altered", &format!("'{}' \"$@\" | sed '{edit}'", binary()))
}

#[test]
fn every_drivers_tree_agrees_and_reads_back() {
    for trees in ["mlx5 mlx4 narrow hfi1 efa irdma switch", "vf"] {
        let tree = Scratch::sysfs(trees);
        let visit =
            Visit::to(&tree).reports(0, &["AGREE", "--source sysfs with sysfs", "a median of"]);
        assert!(!visit.run.stdout.contains("--source mad with"));
        assert_eq!(
            visit.read_back().clean().data(),
            run(&format!("ib --sysfs {tree}")).clean().data()
        );
    }
}

#[test]
fn a_wrong_value_and_a_missing_one_are_reported() {
    let tree = Scratch::sysfs("mlx5");
    let edit = "/^infiniband_link_downed_total.*mlx5_1/s/3$/4/; /^infiniband_state_id.*mlx5_0/d";
    let lines = [
        "mlx5_1/1 link_downed_total: we have 4, not 3",
        "mlx5_0/1 state_id: we have no value, not 4",
        "DISAGREE: 2 of",
    ];
    Visit::with(&tree, &altered_collector(&tree, edit), &[]).reports(1, &lines);
}

#[test]
fn a_counter_may_move_between_the_readings() {
    // The collector finds 1100 words, and the reading after it this many.
    for (afterwards, code, line) in [
        (1200, 0, "AGREE"),
        (1050, 1, "we have 4400, not 4000 to 4200"),
        (7, 0, "port_data_received_bytes_total: it was reset"),
    ] {
        let tree = Scratch::new();
        let file = tree.add_port("mlx5_0", 1).path("counters/port_rcv_data");
        let body = format!(
            "[ $1 = ib ] || exec '{0}' \"$@\"\necho 1100 >{file}; '{0}' \"$@\"; echo {afterwards} >{file}",
            binary()
        );
        Visit::with(&tree, &tree.script("busy", &body), &[]).reports(code, &[line]);
    }
}

#[test]
fn nothing_compared_is_no_agreement() {
    let visit = Visit::to(&Scratch::new()).reports(3, &["UNKNOWN: no value was compared."]);
    assert!(!visit.run.stdout.to_lowercase().contains("agree"));
}

#[test]
fn without_the_tools_sysfs_is_still_compared() {
    with_private_mounts(|| {
        Command::new("mount").args(["-t", "tmpfs", "none", "/usr/sbin"]).run().exits(0);
        let lines = ["perfquery is not installed", "ibstat is not installed", "sysfs with sysfs"];
        let tree = Scratch::sysfs("mlx5");
        let visit = Visit::with_tools_as_they_are(&tree, &binary(), &[]).reports(0, &lines);
        assert_eq!(visit.run.stdout.matches(" agree\n").count(), 1);
    });
}

#[test]
fn fabric_managers_functions_are_not_read() {
    let tree = Scratch::sysfs("mlx5");
    tree.add_port("mlx5_10", 1);
    tree.write("class/infiniband/mlx5_1/device/vpd", "SN:MT2301X00042 SW_MNG");
    // Whoever reads this function is stuck, and the report would say so.
    tree.hang(&tree.port("mlx5_1", 1).path("state"));
    let visit = Visit::to(&tree)
        .reports(0, &["mlx5_1: Fabric Manager owns it", "ibstat mlx5_10: it might"]);
    assert!(!visit.run.stdout.contains("did not end"));
    let asked = tree.read("asked");
    assert!(asked.contains("-C mlx5_0") && !asked.split_whitespace().any(|word| word == "mlx5_1"));
    assert!(!visit.all_bytes().contains("mt2301x00042"));
    visit.read_back().clean().expect("infiniband_ports 2");

    // Where the mark cannot be read, the function may be one of them.
    tree.remove("class/infiniband/mlx5_1/device/vpd");
    fs::create_dir(tree.path("class/infiniband/mlx5_1/device/vpd")).unwrap();
    Visit::to(&tree).reports(0, &["mlx5_1: Fabric Manager may own it"]);
}

#[test]
fn what_hangs_or_cannot_be_read_is_named_and_the_rest_is_compared() {
    let tree = Scratch::sysfs("mlx5");
    tree.hang(&tree.port("mlx5_1", 1).path("counters/symbol_error"));
    tree.break_directory(&tree.port("mlx5_0", 1).path("counters/link_downed"));
    tree.script("ibstat", "[ -e slept ] || { : >slept; exec sleep 100; }");
    let lines = [
        "mlx5_1: reading class/infiniband/mlx5_1/ports/1/counters/symbol_error did not end",
        "mlx5_0/ports/1/counters/link_downed: Too many levels of symbolic links",
        "ibstat mlx5_0: it gave no answer in 4 s",
        "AGREE",
    ];
    let visit = Visit::with(&tree, &binary(), &["--timeout", "4"]).reports(0, &lines);
    let metrics = visit.read_back().exits(0).metrics();
    metrics.expect(
        "infiniband_ports 1\ninfiniband_link_downed_total -\nhpc_textfile_collect_errors 1",
    );
}

#[test]
fn the_archive_names_no_host_and_no_address() {
    let tree = Scratch::new();
    let roce = "rocex0c42a1030017c079";
    tree.add_port("gpu-r17_ib0", 1).file("gids/0", "fec0:0000:00ab:cd12:0c42:a103:0017:c078");
    let port =
        tree.add_port(roce, 1).layer("Ethernet").file("gid_attrs/ndevs/0", "enx0c42a117c079");
    // The second is a counter, though it has as many digits as a GUID.
    port.file("gids/0", "fe80:0000:0000:0000:0e42:a1ff:fe17:c079")
        .counter("port_rcv_packets", 1234567890123456);
    tree.attach(roce, "0000:18:00.0");
    for (file, text) in [
        ("class/infiniband/gpu-r17_ib0/node_desc", "alias-of-\"this\"-node HCA-1"),
        ("class/infiniband/gpu-r17_ib0/node_guid", "0c42:a103:0017:c078"),
        ("class/infiniband/gpu-r17_ib0/sys_image_guid", "b859:9f03:00d4:5e6a"),
        ("class/infiniband/gpu-r17_ib0/serial", "MT2301X00042"),
        ("devices/0000:18:00.0/vpd", "SN:MT2301X00042"),
        ("devices/0000:18:00.0/net/enx0c42a117c079/address", "0c:42:a1:17:c0:79"),
    ] {
        tree.write(file, format!("{text}\n"));
    }
    let spellings =
        "0x0C42A1030017C078 b8599f0300d45e6a 0c:42:a1:17:c0:79 0c-42-a1-17-c0-78 GPU-R17";
    tree.script("ibstat", &format!("echo 'failed on {HOST}: {spellings}' >&2; exit 1"));

    let visit = Visit::to(&tree).reports(0, &["gpu-r17_ib0"]);
    let bytes = visit.all_bytes();
    assert!(bytes.contains("failed on host"));
    let scratch_name = tree.to_string().to_lowercase().replace('-', "");
    for secret in [
        "gpur17",
        "example",
        "alias",
        "17c07",
        "0c42a1",
        "0e42a1",
        "d45e6a",
        "abcd12",
        "mt2301",
        &scratch_name,
    ] {
        assert!(!bytes.contains(secret), "{secret}");
    }
    assert!(visit.tar(&["-tv"]).lines().all(|line| line.contains(" 0/0 ")));

    // The replacements are the same in the tree as in the collector's saved output.
    let metrics = visit.read_back().clean();
    let saved = Metrics::parse(&visit.folder.read("hpc-textfile-pilot/sysfs/ib.prom"));
    assert_eq!(metrics.data(), saved.data());
    metrics.expect("infiniband_ports 2\ninfiniband_port_packets_received_total 1234567890123456");
    let guids = metrics.labels("infiniband_port_identity_info", "guid");
    assert!(guids[0] != guids[1] && guids.iter().all(|guid| guid.len() == 18), "{guids:?}");
}

#[test]
fn an_archive_is_not_overwritten() {
    let folder = Scratch::new();
    let archive = folder.write("old.tar.gz", "kept");
    let mut command = Command::new(project("dist/pilot/hpc-textfile-pilot"));
    command.args(["--binary", &binary(), "--sysfs", &folder.path(""), "--output", &archive]);
    command.run().exits(2).says(&["File exists"]);
    assert_eq!(folder.read("old.tar.gz"), "kept");
}

#[test]
fn on_real_umad_devices_all_sources_agree_and_no_subnet_query_is_sent() {
    let python = format!("{PYTHON}:usr/bin/python3");
    let library = cached("guest_python/library.zip:usr/lib/python311.zip");
    let modules = ["resource", "_decimal", "_json"].map(|name| {
        let file =
            format!("/usr/lib/python3.11/lib-dynload/{name}.cpython-311-x86_64-linux-gnu.so");
        format!("{file}:{file}")
    });
    let script = project("dist/pilot/hpc-textfile-pilot");
    boot_on_fabric("pilot", &[&python, &library, &script, &modules[0], &modules[1], &modules[2]]);
}
