use std::collections::BTreeMap;

use crate::support::samples::add_container_port;
use crate::support::*;

/// collectd's lines, without their times.
fn putvals(output: &str) -> Vec<String> {
    let without_time = |line: &str| {
        let (head, values) = line.rsplit_once(' ').unwrap();
        format!("{head} {}", values.split_once(':').unwrap().1)
    };
    output.lines().map(without_time).collect()
}

/// InfluxDB's series, with their values.
pub fn points(arguments: &str) -> BTreeMap<String, f64> {
    let output = run(&format!("{arguments} --format influx --hostname n1")).stdout;
    let point = |line: &str| {
        let (series, rest) = line.split_once(" value=").unwrap();
        let (value, time) = rest.split_once(' ').unwrap();
        assert_eq!(time.len(), 19, "nanoseconds");
        (series.replace(",hostname=n1,type=node", ""), value.parse().unwrap())
    };
    output.lines().map(point).collect()
}

/// A port whose two readings are `before` and `after`, each `RX TX`, in words.
fn moving_port(heading: &str, before: &str, after: &str) -> (Scratch, String) {
    let tree = Scratch::new();
    add_container_port(&tree, "mlx5_0", 1, "0xb");
    let body = format!(
        "case '{heading}'$1 in *'Port counters'*-x) exit 255;; esac
        if [ -e seen ]; then set -- {after}; else : >seen; set -- {before}; fi
        printf '%s\\n' '{heading}' PortRcvData:.$1 PortXmitData:.$2 SymbolErrorCounter:.0"
    );
    let arguments = format!("ib --sysfs {tree} --perfquery {}", tree.script("perfquery", &body));
    (tree, arguments)
}

const WIDE: &str = "# Port extended counters: Lid 11 port 1";
const NARROW: &str = "# Port counters: Lid 11 port 1 (CapMask: 0x1000)";

#[test]
fn collectd_has_six_types_in_their_order() {
    let mut command =
        hpc("ib --sysfs fixtures/sysfs/mlx5 --device-include mlx5_1 --format collectd --count 1");
    let output = command
        .env("COLLECTD_HOSTNAME", "n1")
        .env("COLLECTD_INTERVAL", "60,000")
        .run()
        .exits(0)
        .stdout;
    let expected = [
        ("octets", "4000000:8000000"),
        ("packets", "3000:4000"),
        ("linkerror", "1:2:3:10"),
        ("rcverror", "4:5:11"),
        ("pkgerror", "12:7"),
        ("speed", "50"),
    ];
    let line = |(kind, values)| {
        format!("PUTVAL n1/infiniband-mlx5_1/ib_{kind}-port1 interval=60 {values}")
    };
    assert_eq!(putvals(&output), expected.map(line));
}

#[test]
fn collectd_gets_no_total_that_has_stopped_or_is_incomplete() {
    let tree = Scratch::sysfs("narrow mlx4");
    tree.sh("cd class/infiniband/mthca0/ports/1; rm counters/link_downed counters/port_rcv_packets rate");
    let lines = putvals(&run(&format!("ib --sysfs {tree} --format collectd")).exits(0).stdout);
    let values = |device: &str| -> Vec<&str> {
        lines
            .iter()
            .filter(|line| line.contains(device))
            .map(|line| line.rsplit(' ').next().unwrap())
            .collect()
    };
    assert_eq!(values("mthca0"), ["65535:0:U:15", "0:0:0", "0:0", "U"]);
    assert_eq!(values("mlx4_0/ib_octets-port1"), ["36000000000:32000000000"]);
}

#[test]
fn influx_has_totals_and_without_a_window_no_rates() {
    let found = points("ib --sysfs fixtures/sysfs/vf --skip-vfs --label cluster=c");
    let expected = [
        ("recv", 4000),
        ("xmit", 8000),
        ("total", 12000),
        ("recv_pkts", 100),
        ("xmit_pkts", 200),
        ("total_pkts", 300),
    ];
    let point = |(name, value)| {
        (format!("ib_{name},device=mlx5_0,port=1,lid=0x58,cluster=c"), f64::from(value))
    };
    assert_eq!(found, expected.map(point).into());
}

#[test]
fn a_sum_adds_virtual_functions_and_needs_all_its_parts() {
    assert_eq!(points("ib --sysfs fixtures/sysfs/vf --sum")["ib_recv"], 4040.0);
    assert_eq!(
        points("ib --sysfs fixtures/sysfs/vf --sum --device-include mlx5_2")["ib_recv"],
        40.0
    );
    let tree = Scratch::sysfs("hfi1 switch irdma");
    assert_eq!(points(&format!("ib --sysfs {tree} --sum"))["ib_recv"], 44000.0);
    tree.write("class/infiniband/switch0/ports/0/counters/port_rcv_data", "?");
    let names: Vec<String> = points(&format!("ib --sysfs {tree} --sum")).into_keys().collect();
    assert_eq!(names, ["ib_recv_pkts", "ib_total_pkts", "ib_xmit", "ib_xmit_pkts"]);
    add_container_port(&tree, "mlx5_0", 1, "garbled");
    assert!(points(&format!("ib --sysfs {tree} --sum")).is_empty());
    assert!(points("ib --input fixtures/perfquery/session.txt --sum").is_empty());
}

#[test]
fn a_rate_is_growth_over_the_time_between_readings() {
    let (_tree, arguments) = moving_port(WIDE, "0 0", "1000 3000");
    let start = std::time::Instant::now();
    let found = points(&format!("{arguments} --window 2 --sum"));
    let slowest = 4000.0 / start.elapsed().as_secs_f64();
    assert!((slowest..=4000.0 / 2.0).contains(&found["ib_recv_bw"]), "{found:?}");
    assert!((found["ib_total_bw"] / found["ib_recv_bw"] - 4.0).abs() < 0.001, "{found:?}");
}

#[test]
fn a_counter_that_fell_or_is_saturated_gives_no_rate() {
    for (heading, before, after) in [(WIDE, "9000 0", "5 10"), (NARROW, "9000 0", "4294967295 10")]
    {
        let (_tree, arguments) = moving_port(heading, before, after);
        let found = points(&format!("{arguments} --interval 2 --count 2 --sum"));
        let rates: Vec<&String> = found.keys().filter(|name| name.ends_with("_bw")).collect();
        assert_eq!(rates, ["ib_xmit_bw"]);
    }
}

#[test]
fn a_stalled_reading_gives_no_rate() {
    let (_tree, arguments) = moving_port(WIDE, "0 0; sleep 1", "1000 3000");
    let found = points(&format!("{arguments} --window 0.1 --sum"));
    assert!(found["ib_recv"] == 4000.0 && !found.contains_key("ib_recv_bw"), "{found:?}");
}

#[test]
fn the_table_is_aligned_and_names_the_problems() {
    let tree = Scratch::sysfs("narrow vf");
    tree.write("class/infiniband/mlx5_2/ports/1/state", "1: DOWN\n");
    tree.write("class/infiniband/mlx5_2/ports/1/phys_state", "2: Polling\n");
    let output = run(&format!("ib --sysfs {tree} --format table --window 1ms --expect-ports 2"))
        .exits(0)
        .stdout;
    let lines: Vec<&str> = output.lines().collect();
    let end_of_errors = lines[0].find("ERRORS").unwrap() + 6;
    assert!(
        lines[1].starts_with("mlx5_0/1  ACTIVE   400") && lines[1].len() == end_of_errors,
        "{output}"
    );
    assert!(lines[2].contains("DOWN") && lines[2].ends_with("  Polling"), "{output}");
    assert!(lines[3][..end_of_errors].ends_with("65.8k+"), "{output}");
    assert!(output.contains("symbol_error saturated") && !output.contains('\x1b'), "{output}");
    assert_eq!(lines.last(), Some(&"WARNING: 3 ports, 2 healthy, 2 expected"));
}

#[test]
fn the_tables_bar_follows_the_traffic() {
    let (_tree, arguments) = moving_port(WIDE, "0 0", "0 9000000000000");
    let output = run(&format!("{arguments} --format table --window 2")).exits(0).stdout;
    let bars: Vec<&str> =
        output.lines().nth(1).unwrap().split(' ').filter(|word| word.len() > 9).collect();
    assert_eq!(bars, [".".repeat(20), "#".repeat(20)], "{output}");
}

#[test]
fn short_hostname_cuts_at_the_first_dot() {
    let ib = "ib --sysfs fixtures/sysfs/narrow --short-hostname --format";
    for (name, short) in
        [("n1.rack.example", "n1"), ("n1", "n1"), (".n1", ".n1"), ("10.1.2.3", "10.1.2.3")]
    {
        let influx = run(&format!("{ib} influx --hostname {name}")).exits(0).stdout;
        assert!(influx.contains(&format!(",hostname={short},")), "{influx}");
        let collectd = hpc(&format!("{ib} collectd")).env("COLLECTD_HOSTNAME", name).run().stdout;
        assert!(collectd.starts_with(&format!("PUTVAL {short}/")), "{collectd}");
    }
    run(&format!("{ib} prometheus")).exits(2).says(&["--short-hostname"]);
}
