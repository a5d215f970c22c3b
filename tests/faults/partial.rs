//! One part of a port fails. That must cost its own values only, and falsify none.

use crate::support::samples::add_container_port;
use crate::support::*;

fn influx(tree: &Scratch, flags: &str) -> String {
    run(&format!("ib --sysfs {tree} --format influx {flags}")).exits(0).stdout
}

#[test]
fn narrow_traffic_files_never_stand_in_for_extended_ones() {
    let extended = "class/infiniband/mlx4_0/ports/1/counters_ext";
    let damages: [fn(&Scratch, &str); 3] = [
        |tree, directory| tree.break_directory(directory),
        |tree, directory| {
            tree.names(directory)
                .iter()
                .for_each(|name| drop(tree.write(&format!("{directory}/{name}"), "")))
        },
        |tree, directory| {
            tree.names(directory)
                .iter()
                .for_each(|name| drop(tree.write(&format!("{directory}/{name}"), "N/A (no PMA)\n")))
        },
    ];
    for damage in damages {
        let tree = Scratch::sysfs("mlx4");
        damage(&tree, extended);
        let output = influx(&tree, "");
        assert!(output.contains("port=2") && !output.contains("port=1"), "{output}");
        assert_eq!(influx(&tree, "--sum"), "");
    }
}

#[test]
fn extended_counters_that_come_and_go_give_no_dip_and_no_spike() {
    let tree = Scratch::sysfs("mlx4");
    let port = tree.port("mlx4_0", 1).counter("port_rcv_data", 1000);
    let (extended, away) = (tree.path(&port.path("counters_ext")), tree.path("away"));
    std::fs::rename(&extended, &away).unwrap();
    let _process = hpc(&format!("ib --sysfs {tree} --format influx --interval 20ms"))
        .stdout(std::fs::File::create(tree.path("out")).unwrap())
        .start();
    let values = |name: &str, port: &str| -> Vec<String> {
        let output = tree.read("out");
        let lines = output.lines().filter(|line| line.starts_with(name) && line.contains(port));
        lines.filter_map(|line| Some(line.split(' ').nth(1)?.to_owned())).collect()
    };
    let await_cycles = || {
        let before = values("ib_recv,", "port=2").len();
        eventually("cycles", || (values("ib_recv,", "port=2").len() > before + 3).then_some(()));
    };
    for (from, to) in [(&away, &extended), (&extended, &away), (&away, &extended)] {
        await_cycles();
        std::fs::rename(from, to).unwrap();
    }
    await_cycles();
    let (mut totals, mut rates) = (values("ib_recv,", "port=1"), values("ib_recv_bw,", "port=1"));
    totals.dedup();
    rates.dedup();
    assert_eq!(totals, ["value=4000", "value=36000000000"]);
    assert_eq!(rates, ["value=0"]);
}

#[test]
fn a_directory_that_cannot_be_opened_costs_no_other_ports_rates() {
    let tree = Scratch::sysfs("mlx4");
    tree.break_directory(&tree.port("mlx4_0", 2).path("counters_ext"));
    let output = influx(&tree, "--interval 0.2 --count 5");
    assert_eq!(
        output
            .lines()
            .filter(|line| line.starts_with("ib_recv_bw,") && line.contains("port=1"))
            .count(),
        4
    );
}

#[test]
fn a_directory_that_can_be_opened_again_is_read_again() {
    let tree = Scratch::sysfs("narrow");
    let counters = tree.port("mthca0", 1).path("counters");
    tree.break_directory(&counters);
    let _process = tree.resident("");
    tree.await_value("hpc_textfile_collect_errors", "1").expect("infiniband_state_id 4");
    tree.remove(&counters);
    tree.write("sound/link_downed", "3\n");
    std::fs::rename(tree.path("sound"), tree.path(&counters)).unwrap();
    tree.await_value("infiniband_link_downed_total", "3");
}

const WIDE: &str = "# Port extended counters: Lid 8 port 1 (CapMask: 0x5A00 CapMask2: 0x0000002)
PortRcvData:..9000000000000\nLinkDownedCounter:..300\nSymbolErrorCounter:..7\n";
const NARROW: &str = "# Port counters: Lid 8 port 1 (CapMask: 0x5A00)
PortRcvData:..4294967295\nLinkDownedCounter:..255\nSymbolErrorCounter:..7\n";

#[test]
fn an_unanswered_extended_query_leaves_a_gap_and_no_dip() {
    let tree = Scratch::new();
    add_container_port(&tree, "mlx5_0", 1, "0x8");
    tree.write("wide", WIDE);
    tree.write("narrow", NARROW);
    let second_x_fails =
        "[ $1 = -x ] || exec cat narrow; echo >>calls; [ $(wc -l <calls) != 2 ] && cat wide";
    let tool = tree.script("perfquery", second_x_fails);
    let output = run(&format!("ib --sysfs {tree} --perfquery {tool} --interval 1ms --count 3"))
        .exits(0)
        .stdout;
    let values = |name: &str| -> Vec<&str> {
        output
            .lines()
            .filter(|line| line.starts_with(name))
            .map(|line| line.rsplit_once(' ').unwrap().1)
            .collect()
    };
    assert_eq!(values("infiniband_link_downed_total"), ["300", "300"]);
    assert_eq!(values("hpc_textfile_collect_errors"), ["0", "3", "0"]);
}

#[test]
fn saved_output_keeps_its_width_too() {
    let unanswered = format!("perfquery: iberror: failed: perfextquery\n{NARROW}");
    let only_what_is_not_full = "infiniband_link_downed_total -\ninfiniband_port_data_received_bytes_total -\ninfiniband_symbol_error_total 7";
    feed("ib", unanswered).exits(0).metrics().expect(only_what_is_not_full);
    let garbled = format!("{}{NARROW}", WIDE.replace("300", "3?0"));
    feed("ib", garbled).exits(0).metrics().expect("infiniband_link_downed_total -");

    let scratch = Scratch::new();
    let input = scratch.write("saved", WIDE);
    let _process =
        hpc(&format!("ib --input {input} --textfile-dir {scratch} --interval 20ms")).start();
    scratch.await_value("infiniband_link_downed_total", "300");
    std::fs::rename(scratch.write("next", NARROW), input).unwrap();
    scratch
        .await_value("hpc_textfile_collect_errors", "3")
        .expect("infiniband_link_downed_total -");
}

#[test]
fn a_number_that_may_be_cut_is_counted_and_left_out() {
    let cut = WIDE.split_once("00\nSymbol").unwrap().0;
    feed("ib", cut)
        .exits(0)
        .says(&["link_downed", "newline"])
        .metrics()
        .expect("infiniband_link_downed_total -\nhpc_textfile_collect_errors 1");
}

#[test]
fn each_failure_of_perfquery_has_its_own_remedy() {
    let tree = Scratch::new();
    add_container_port(&tree, "mlx5_0", 1, "0x8");
    let slow = tree.script("perfquery", "sleep 99");
    let result = run(&format!("ib --sysfs {tree} --perfquery {slow} --timeout 1")).exits(1);
    assert!(!result.says(&["raise --timeout"]).stderr.contains("infiniband-diags"));

    tree.port("mlx5_0", 1).layer("Ethernet");
    let roce = format!("ib --sysfs {tree} --perfquery {slow} --source perfquery");
    assert!(!run(&roce).exits(0).says(&["only InfiniBand ports"]).stderr.contains("container"));
    tree.port("mlx5_0", 1).counter("link_downed", 4);
    run(&roce)
        .clean()
        .expect("infiniband_link_downed_total 4\ninfiniband_port_info{source=\"sysfs\"} 1");
}

#[test]
fn a_hung_file_that_the_verdict_does_not_need_changes_no_status() {
    for file in [
        "ports/1/lid",
        "ports/1/rate",
        "device/max_link_width",
        "fw_ver",
        "ports/1/hw_counters/lifespan",
    ] {
        let tree = Scratch::sysfs("mlx5");
        tree.port("mlx5_1", 1).state(node::POLLING);
        tree.hang(&format!("class/infiniband/mlx5_0/{file}"));
        let _process = tree.resident("--expect-ports 2 --timeout 1");
        tree.await_value("hpc_textfile_collect_success", "0").expect("infiniband_check_status 2");
        // Later cycles leave out the stage that hangs, and read the others.
        tree.port("mlx5_0", 1).counter("link_downed", 77);
        tree.await_value("infiniband_link_downed_total{device=\"mlx5_0\"}", "77")
            .expect("infiniband_check_status 2");
    }
}

#[test]
fn a_summed_total_does_not_dip_while_a_device_is_away() {
    let tree = Scratch::new();
    ["a", "b"].iter().for_each(|device| drop(tree.add_port(device, 1)));
    let _process = hpc(&format!(
        "ib --sysfs {tree} --format influx --sum --interval 20ms --output {tree}/out"
    ))
    .start();
    let await_total = |total: Option<&str>| {
        eventually("the sum", || {
            let output = tree.read("out");
            let now = output
                .lines()
                .find(|line| line.starts_with("ib_recv,"))
                .and_then(|line| line.split(' ').nth(1));
            assert_ne!(now, Some("value=4000"));
            (now == total && output.contains("ib_recv_bw,")).then_some(())
        })
    };
    await_total(Some("value=8000"));
    std::fs::rename(tree.path("class/infiniband/b"), tree.path("away")).unwrap();
    await_total(None);
    std::fs::rename(tree.path("away"), tree.path("class/infiniband/b")).unwrap();
    await_total(Some("value=8000"));

    // A newcomer does not make up for it.
    std::fs::rename(tree.path("class/infiniband/b"), tree.path("class/infiniband/c")).unwrap();
    await_total(None);
    let spare = Scratch::new();
    spare.add_port("b", 1);
    std::fs::rename(spare.path("class/infiniband/b"), tree.path("class/infiniband/b")).unwrap();
    await_total(Some("value=12000"));
}

#[test]
fn a_width_is_remembered_across_a_hang() {
    let tree = Scratch::new();
    add_container_port(&tree, "mlx5_0", 1, "0x8");
    tree.write("wide", WIDE);
    tree.write("narrow", NARROW);
    let tool = tree.script("perfquery", "if [ $1 = -x ]; then cat wide; else cat narrow; fi");
    tree.write("class/infiniband/mlx5_0/fw_ver", "1\n");
    let _process = tree.resident(&format!("--perfquery {tool} --timeout 2"));
    tree.await_value("infiniband_link_downed_total", "300");
    tree.hang("class/infiniband/mlx5_0/fw_ver");
    tree.await_value("hpc_textfile_collect_success", "0");
    tree.remove("wide");
    // A process that had forgotten would take the narrow counter that is not full.
    tree.await_value("hpc_textfile_collect_errors", "4").expect("infiniband_symbol_error_total -");
}
