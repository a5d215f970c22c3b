//! The script for a pilot site, on made-up trees and on real umad devices.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::cables::adapter::{Link, Medium, Node, SOUND};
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

/// The script on a made-up node, whose tools come first in `PATH`. `wrapper` is a command that starts it.
fn pilot(wrapper: &[&str], tree: &Scratch, collector: &str) -> Command {
    let mut command = Command::new("env");
    command.args(wrapper).arg(oldest_python()).arg(project("dist/pilot/hpc-textfile-pilot"));
    command.args(["--binary", collector, "--sysfs", &tree.to_string()]);
    command.env("PATH", format!("{tree}:/usr/bin:/bin"));
    command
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
        add_failing_tools(tree);
        Self::launched(&format!("hostname {HOST} && exec"), tree, collector, flags)
    }

    /// `launcher` is the start of a shell's line, which the script's own command ends.
    fn launched(launcher: &str, tree: &Scratch, collector: &str, flags: &[&str]) -> Self {
        let folder = Scratch::new();
        let named = folder.script("named", &format!("{launcher} \"$@\""));
        let run = pilot(&["unshare", "--uts", &named], tree, collector).args(flags).run();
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

fn add_failing_tools(tree: &Scratch) {
    for tool in ["perfquery", "ibstat", "ethtool", "mlxlink"]
        .into_iter()
        .filter(|tool| tree.read(tool).is_empty())
    {
        tree.script(tool, "echo \"$*\" >>asked; exit 1");
    }
}

/// The collector, with its output passed through a script of sed.
fn altered_collector(tree: &Scratch, edit: &str) -> String {
    tree.script(
        "altered",
        &format!("'{}' \"$@\" >page; status=$?; sed '{edit}' page; exit $status", binary()),
    )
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
fn each_family_is_compared_or_named_as_not_compared() {
    let tree = Scratch::sysfs("mlx5 mlx4 narrow hfi1 efa irdma");
    let edit = "/^infiniband_/s/$/7/";
    let visit = Visit::with(&tree, &altered_collector(&tree, edit), &[]).reports(
        1,
        &[
            "the node's ports: we have 87, not 8",
            "rdmap16s27/1 port_data_received_bytes_total: we have",
            "only we have these: check_status, finding, hw_level, lifespan_seconds, pci_address, ports_healthy, problem, saturated, source\n",
        ],
    );
    let page = run(&format!("ib --sysfs {tree}")).stdout;
    let names = page.lines().filter_map(|line| line.strip_prefix("# TYPE infiniband_"));
    for name in
        names.filter_map(|line| line.split(' ').next()).filter(|name| !name.ends_with("info"))
    {
        assert!(visit.run.stdout.contains(&format!(" {name}")), "{name}");
    }
}

#[test]
fn the_rate_of_a_bond_is_not_held_against_that_of_one_member() {
    let tree = Scratch::new();
    tree.add_port("mlx5_bond_0", 1).layer("Ethernet").file("gid_attrs/ndevs/0", "bond0");
    tree.write("class/net/bond0/bonding/slaves", "eth0 eth1\n");
    for member in ["eth0", "eth1"] {
        tree.write(&format!("class/net/{member}/bonding_slave/mii_status"), "up\n");
    }
    Visit::to(&tree).reports(0, &["AGREE", "mlx5_bond_0/1: a bond's rate"]);
}

#[test]
fn traffic_that_is_added_up_from_hw_counters_is_compared() {
    let tree = Scratch::new();
    let port = tree.add_port("ionic_0", 1).layer("Ethernet").without("counters");
    port.hw_counter("rx_rdma_ucast_bytes", 7000).hw_counter("rx_rdma_mcast_bytes", 300);
    Visit::to(&tree).reports(0, &["AGREE"]);
    Visit::with(&tree, &altered_collector(&tree, "s/ 7300$/ 7000/"), &[])
        .reports(1, &["port_data_received_bytes_total: we have 7000, not 7300"]);
}

#[test]
fn the_four_traffic_series_of_each_driver_agree() {
    let drivers = [
        ("efa_0", "rx_bytes tx_bytes rx_pkts tx_pkts"),
        ("erdma_0", "rx_bytes_cnt tx_bytes_cnt rx_packets_cnt tx_packets_cnt tx_reqs_cnt"),
        ("erdma_1", "hw_rx_bytes_cnt hw_tx_bytes_cnt hw_rx_packets_cnt hw_tx_packets_cnt"),
        (
            "ionic_0",
            "rx_rdma_ucast_bytes tx_rdma_ucast_bytes rx_rdma_ucast_pkts tx_rdma_ucast_pkts
            rx_rdma_mcast_bytes tx_rdma_mcast_bytes rx_rdma_mcast_pkts tx_rdma_mcast_pkts",
        ),
        (
            "irdma0",
            "ip4InOctets ip4OutOctets ip4InPkts ip4OutPkts ip4InMcastOctets
            ip6InOctets ip6OutOctets ip6InPkts ip6OutPkts ip6OutMcastPkts",
        ),
    ];
    let tree = Scratch::new();
    for (device, files) in drivers {
        tree.add_port(device, 1).layer("Ethernet").without("counters");
        for (index, file) in files.split_whitespace().enumerate() {
            tree.port(device, 1).hw_counter(file, 1000 << index);
        }
    }
    Visit::to(&tree).reports(0, &["AGREE"]);
    let edit = r"/^infiniband_port_\(data\|packets\)_/s/$/7/";
    Visit::with(&tree, &altered_collector(&tree, edit), &[]).reports(
        1,
        &["irdma0/1 port_data_received_bytes_total: we have 330007, not 33000", "DISAGREE: 20 of"],
    );
}

#[test]
fn a_value_that_sysfs_lacks_is_reported() {
    let tree = Scratch::new();
    tree.add_port("mlx5_0", 1).file("state", "").without("counters/symbol_error");
    Visit::to(&tree).reports(0, &["AGREE"]);
    let edit = r#"/^infiniband_link_downed/{p; s/link_downed/symbol_error/p; s/symbol_error_total/state_id/}"#;
    let lines = [
        "mlx5_0/1 symbol_error_total: we have 0, where sysfs has no value",
        "mlx5_0/1 state_id: we have 0, where sysfs has no value",
    ];
    Visit::with(&tree, &altered_collector(&tree, edit), &[]).reports(1, &lines);
}

#[test]
fn a_collector_that_fails_with_the_right_values_is_no_agreement() {
    for (pattern, end, line) in [
        ("*source?sysfs", "exit 1", "it failed: it ended with status 1"),
        ("*source?mad", "kill -KILL $$", "it failed: "),
        ("*--interval*", "exit 1", "it failed when resident"),
    ] {
        let tree = Scratch::sysfs("narrow");
        let body = format!(
            "'{}' \"$@\"; status=$?; case $* in {pattern}) {end};; esac; exit $status",
            binary()
        );
        Visit::with(&tree, &tree.script("failing", &body), &[]).reports(1, &[line]);
    }
}

#[test]
fn what_a_tool_prints_for_lack_of_a_value_is_not_held_against_us() {
    let tree = Scratch::new();
    tree.add_port("mlx4_0", 1).file("rate", "");
    tree.script("ibstat", r#"printf "CA 'mlx4_0'\n\tPort 1:\n\t\tState: Active\n\t\tRate: 0\n""#);
    Visit::to(&tree).reports(0, &["--source sysfs with ibstat: 1 of 1 agree"]);

    // The port has wide traffic counters, so its narrow ones are no reference.
    let plain = fixture("perfquery/C-P.txt");
    tree.script("perfquery", &format!("[ $1 != -x ] && cat '{plain}'"));
    Visit::to(&tree).reports(1, &["--source perfquery with perfquery: 13 of 13 agree"]);
}

#[test]
fn dead_counters_of_bnxt_re_read_back_as_on_the_node() {
    let tree = Scratch::new();
    let port = tree.add_port("bnxt_re0", 1).layer("Ethernet").hw_counter("rx_bytes", 5_000_000);
    let paths = ["port_rcv_data", "symbol_error", "link_downed"]
        .map(|name| format!("-P {}", tree.path(&port.path(&format!("counters/{name}")))));
    let strace = "exec strace -f -qq -o /dev/null -e inject=read,pread64:error=EINVAL";
    add_failing_tools(&tree);
    let visit = Visit::launched(&format!("{strace} {}", paths.join(" ")), &tree, &binary(), &[])
        .reports(0, &["bnxt_re0: its counters/ refuses every read"]);
    visit.read_back().clean().expect("infiniband_port_data_received_bytes_total 5000000");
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
            "[ $1 = ib ] || exec '{0}' \"$@\"
            echo 1100 >{file}; '{0}' \"$@\"; status=$?; echo {afterwards} >{file}; exit $status",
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
        let visit = Visit::launched("exec", &tree, &binary(), &[]).reports(0, &lines);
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
    tree.script("ibstat", "echo $1 >>slept; exec sleep 100");
    let lines = [
        "mlx5_1: reading class/infiniband/mlx5_1/ports/1/counters/symbol_error did not end",
        "mlx5_0/ports/1/counters/link_downed: Too many levels of symbolic links",
        "ibstat mlx5_0: it gave no answer in 4 s",
        "AGREE",
    ];
    let visit = Visit::with(&tree, &binary(), &["--timeout", "4"]).reports(0, &lines);
    assert_eq!(tree.read("slept"), "mlx5_0\n");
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
    tree.port("gpu-r17_ib0", 1).file("gid_attrs/ndevs/0", "gpu-r17ib0");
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
fn ethtool_asks_each_interface_and_mlxlink_only_physical_functions() {
    let tree = Scratch::new();
    for (device, function, vendor) in [
        ("mlx5_0", "0000:18:00.0", "0x15b3"),
        ("mlx5_1", "0000:18:00.1", "0x15b3"),
        ("mlx5_2", "0000:19:00.0", "0x15b3"),
        ("irdma0", "0000:20:00.0", "0x8086"),
    ] {
        tree.add_port(device, 1).file("gid_attrs/ndevs/0", format!("if-{device}"));
        tree.attach(device, function);
        tree.write(&format!("devices/{function}/vendor"), format!("{vendor}\n"));
    }
    tree.sh("ln -s ../0000:18:00.0 devices/0000:18:00.1/physfn");
    tree.write("devices/0000:19:00.0/vpd", "SW_MNG");
    tree.script("ethtool", "echo \"$*\" >>ethtool-calls; echo '  rx_corrected_bits_phy: 4711'");
    tree.script("mlxlink", "echo \"$*\" >>mlxlink-calls; exit 1");

    let visit = Visit::to(&tree).reports(0, &["AGREE", "mlxlink -d 0000:18:00.0 -m -c: "]);
    assert_eq!(tree.read("ethtool-calls"), "-S if-irdma0\n-S if-mlx5_0\n-S if-mlx5_1\n");
    assert_eq!(tree.read("mlxlink-calls"), "-d 0000:18:00.0 -m -c\n");
    let saved = visit.folder.read("hpc-textfile-pilot/link/ethtool-mlx5_0-1.txt");
    assert_eq!(saved, "  rx_corrected_bits_phy: 4711\n");
}

/// A node with the real mstlink, under the name that the script looks for first.
fn cabled_node(links: &[Link]) -> Node {
    let node = Node::with(links);
    node.tree.link("mstlink", "mlxlink");
    node
}

#[test]
fn cables_agree_with_the_real_tools_text_and_no_serial_number_is_kept() {
    let node = cabled_node(&[
        Link { vendor: b"Some Maker", ..SOUND },
        Link { medium: Medium::Copper, ..SOUND },
    ]);
    let visit = Visit::to(&node.tree).reports(0, &["cables with mlxlink: 47 of 47 agree"]);
    let saved = visit.all_bytes();
    assert!(saved.contains("raw physical ber") && saved.contains("infiniband_cable_info"));
    assert!(!saved.contains("fake0"));
}

#[test]
fn wrong_missing_and_made_up_values_of_cables_are_reported() {
    let node = cabled_node(&[SOUND]);
    let edit = "s/ 2e-9/ 2e-8/; s/} -3$/} 3/; s/FAKE00/FAKE99/; /^infiniband_phy_status/d; s/lane=\"3\"} 400/lane=\"4\"} 400/";
    let visit = Visit::with(&node.tree, &altered_collector(&node.tree, edit), &[]).reports(
        1,
        &[
            "phy_bit_error_ratio raw: we have 2E-8, not 2E-9",
            "cable_power_dbm rx 3: we have 3, not -3",
            "serial_number: ours is another",
            "phy_status_code: we have no value, not 0",
            "phy_raw_errors_total 4: we have 400, not no value",
        ],
    );
    assert!(!visit.all_bytes().contains("0000fake"));
}

#[test]
fn a_slow_mlxlink_is_left_running_and_no_other_is_started() {
    let node = cabled_node(&[SOUND; 2]);
    let hold = node.adapter(0).file("hold");
    node.tree.write(&hold, "");
    let visit = Visit::with(&node.tree, &binary(), &["--timeout", "0.5"]);
    assert!(visit.run.stdout.contains("is left running"), "{}", visit.run.stdout);
    node.await_command();
    let [tool] = &node.starts()[..] else { panic!("{:?}", node.starts()) };
    signal("HUP", tool);
    node.tree.remove(&hold);
    eventually("the tool's end", || (!is_running(tool)).then_some(()));
    assert_eq!(node.adapter(0).locks(), [false; 2]);
}

#[test]
fn a_host_that_is_named_like_a_word_of_the_archive_does_not_spoil_it() {
    let tree = Scratch::sysfs("mlx5");
    add_failing_tools(&tree);
    for host in ["ndr.ib", "ethernet.sys"] {
        let visit = Visit::launched(&format!("hostname {host} && exec"), &tree, &binary(), &[]);
        let saved = Metrics::parse(&visit.folder.read("hpc-textfile-pilot/sysfs/ib.prom"));
        let on_node = run(&format!("ib --sysfs {tree}")).clean().data();
        assert_eq!(visit.read_back().clean().data(), on_node, "{host}");
        assert_eq!(saved.data(), on_node, "{host}");
    }
}

#[test]
fn a_visit_that_is_cut_short_or_cannot_be_saved_leaves_no_archive() {
    let (tree, folder) = (Scratch::sysfs("mlx5"), Scratch::new());
    add_failing_tools(&tree);
    let visit = |body: &str| {
        tree.script("ibstat", body);
        let mut command = pilot(&[], &tree, &binary());
        command.args(["--output", &folder.path("archives/pilot.tar.gz")]).output().unwrap()
    };
    fs::create_dir(folder.path("archives")).unwrap();
    assert_eq!(visit("kill $PPID").status.code(), None);
    assert!(folder.names("archives").is_empty());

    let unsaved = Run::from(visit(&format!("rm -rf {}", folder.path("archives"))));
    assert!(unsaved.exits(2).says(&["cannot write"]).stdout.contains("AGREE: all"));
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
    let files =
        [&python, &library, &script, &modules[0], &modules[1], &modules[2], "/sbin/ethtool"];
    boot_on_fabric("pilot", &files);
}
