//! Adapters that answer slowly, fail for a while, or hang in one place.

use std::time::{Duration, SystemTime};

use crate::mounts::{SlowSysfs, with_private_mounts};
use crate::support::samples::adapters;
use crate::support::*;

/// `count` devices whose ports have 21 counters each. All but the last are virtual functions.
fn crowd(count: usize) -> SlowSysfs {
    let tree = Scratch::in_memory();
    let names = names_in(&fixture("sysfs/mlx5/class/infiniband/mlx5_0/ports/1/counters"));
    for index in 0..count {
        let device = format!("mlx5_{index}");
        names.iter().for_each(|name| drop(tree.port(&device, 1).counter(name, 1)));
        tree.add_port(&device, 1);
        if index + 1 < count {
            tree.attach_virtual(&device, "pf")
        } else {
            tree.attach(&device, "pf")
        }
    }
    SlowSysfs::of(tree)
}

#[test]
fn slow_devices_are_all_read_within_the_usual_limit_on_descriptors() {
    with_private_mounts(|| {
        let sysfs = crowd(136);
        sysfs.rule("*/counters/* 0.01");
        let arguments = sysfs.ib("--timeout 20 --interval 1ms --count 2");
        let result = limited("--nofile=1024", &arguments).run().exits(0);
        assert_eq!(
            (
                result.stdout.matches("\ninfiniband_vl15_dropped_total{").count(),
                result.stderr.as_str()
            ),
            (2 * 136, "")
        );
    });
}

#[test]
fn in_one_firmware_queue_few_reads_are_wasted_and_the_physical_function_comes_first() {
    with_private_mounts(|| {
        let sysfs = crowd(129);
        sysfs.rule("*/counters/* q0.01");
        let result = run(&sysfs.ib("--expect-ports 1")).exits(1).says(&["too slow"]);
        assert!(!result.stderr.contains("hangs"), "{}", result.stderr);
        let metrics = result.metrics();
        metrics.expect(
            "infiniband_vl15_dropped_total{device=\"mlx5_128\"} 1\ninfiniband_check_status 0",
        );
        // VL15_dropped is the last counter to be read.
        let (finished, reads) =
            (metrics.all("infiniband_vl15_dropped_total").len(), sysfs.reads_of("/counters/"));
        assert!(3 * finished * 21 >= 2 * reads, "{finished} devices from {reads} reads");
    });
}

#[test]
fn a_hung_file_costs_neither_the_link_state_nor_the_stages_before_it() {
    with_private_mounts(|| {
        let sysfs = SlowSysfs::of(adapters(2));
        sysfs.rule("*mlx5_1/*/out_of_buffer hang");
        let _process =
            hpc(&sysfs.ib(&format!("--textfile-dir {} --timeout 2 --interval 0.1", sysfs.tree)))
                .start();
        for count in 5..8 {
            sysfs.tree.port("mlx5_1", 1).counter("link_downed", count);
            sysfs
                .tree
                .await_value("infiniband_link_downed_total{device=\"mlx5_1\"}", &count.to_string())
                .expect(
                    r#"infiniband_ports_healthy 2
                infiniband_out_of_buffer_drops_total{device="mlx5_1"} -
                infiniband_problem{device="mlx5_1",problem="no_answer"} 1
                hpc_textfile_collect_success 0"#,
                );
        }
        assert_eq!(sysfs.reads_of("mlx5_1/ports/1/hw_counters/out_of_buffer"), 1);
        sysfs.rule("");
        sysfs.tree.await_value("hpc_textfile_collect_success", "1");
    });
}

/// The Unix time of each line of `mlx5_0` that holds bytes received.
fn times_of_traffic(output: &str) -> Vec<f64> {
    let time = |line: &str| match line.rsplit_once(' ').unwrap().1.split_once(':') {
        Some((seconds, _)) => seconds.parse().unwrap(),
        None => line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap() / 1e9,
    };
    let is_wanted = |line: &&str| {
        line.contains("mlx5_0") && (line.contains("ib_octets") || line.starts_with("ib_recv,"))
    };
    output.lines().filter(is_wanted).map(time).collect()
}

#[test]
fn a_line_has_the_time_of_its_own_reading_or_is_left_out() {
    with_private_mounts(|| {
        let sysfs = SlowSysfs::of(adapters(2));
        for format in ["collectd", "influx"] {
            let arguments = sysfs.ib(&format!("--format {format} --interval 5 --count 1"));
            sysfs.rule("*mlx5_1/*/port_rcv_data 3\n*mlx5_0/*/port_xmit_packets 2");
            let times = times_of_traffic(&run(&arguments).exits(0).stdout);
            let before_the_delays = SystemTime::now() - Duration::from_secs(3);
            let limit =
                before_the_delays.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs_f64();
            assert!(times.len() == 1 && times[0] < limit + 0.5, "{times:?} {limit}");

            sysfs.rule("*mlx5_0/*/port_rcv_data 2");
            assert!(times_of_traffic(&run(&arguments).exits(0).stdout).is_empty());
        }
    });
}

#[test]
fn a_failed_read_of_vpd_is_counted_and_tried_again_but_only_for_mellanox() {
    with_private_mounts(|| {
        let tree = adapters(3);
        for (device, vendor) in [("mlx5_1", "0x15b3\n"), ("mlx5_2", "0x8086\n")] {
            tree.write(&format!("class/infiniband/{device}/device/vpd"), "SW_MNG");
            tree.write(&format!("class/infiniband/{device}/device/vendor"), vendor);
        }
        // Only a function that looks like the NVSwitch bridge needs its VPD.
        for function in ["0", "3"] {
            tree.write(&format!("devices/pci0000:00/0000:01:00.{function}/device"), "0x1021\n");
        }
        let sysfs = SlowSysfs::of(tree);
        sysfs.rule("*/vpd eio");
        let _process =
            hpc(&sysfs.ib(&format!("--textfile-dir {} --interval 20ms", sysfs.tree))).start();
        sysfs.tree.await_value("hpc_textfile_collect_errors", "1").expect("infiniband_ports 3");
        sysfs.rule("");
        sysfs.tree.await_value("infiniband_ports", "2").expect("hpc_textfile_collect_errors 0");
        assert_eq!(sysfs.reads_of("02:00.0/vpd"), 0);
    });
}
