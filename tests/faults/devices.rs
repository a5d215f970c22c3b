use std::io::Write;

use crate::support::samples::{adapters, add_bare_port};
use crate::support::*;

fn hang(tree: &Scratch, device: &str) {
    tree.hang(&tree.port(device, 1).path("counters/link_downed"));
}

#[test]
fn the_devices_behind_stuck_ones_are_published_by_the_deadline() {
    let tree = adapters(8);
    ["mlx5_0", "mlx5_1", "mlx5_5"].iter().for_each(|device| hang(&tree, device));
    let result = run(&format!("ib --sysfs {tree} --timeout 2"))
        .exits(1)
        .says(&["mlx5_0:", "mlx5_1:", "mlx5_5:", "deadline"]);
    let metrics = result.metrics();
    assert_eq!(
        metrics.labels("infiniband_link_downed_total", "device"),
        ["mlx5_2", "mlx5_3", "mlx5_4", "mlx5_6", "mlx5_7"]
    );
    metrics.expect(
        "hpc_textfile_collect_success 0\nhpc_textfile_collect_errors 3\ninfiniband_ports_healthy 8",
    );
    run(&format!("ib --sysfs {tree} --device-exclude mlx5_[015]")).clean();
}

#[test]
fn many_stuck_devices_do_not_starve_the_last_one() {
    let tree = Scratch::in_memory();
    (0..=70).for_each(|index| add_bare_port(&tree, &format!("d{index}"), 1));
    (0..70).for_each(|index| hang(&tree, &format!("d{index}")));
    let metrics = limited("--nofile=4096", &format!("ib --sysfs {tree} --timeout 4"))
        .run()
        .exits(1)
        .metrics();
    assert_eq!(metrics.labels("infiniband_link_downed_total", "device"), ["d70"]);
}

/// Gives the port counters that answer one after the other, so slowly that they outlast any test's timeout.
fn slow_down(tree: &Scratch, device: &str) -> Process {
    let directory = tree.path(&tree.port(device, 1).path("hw_counters"));
    std::fs::create_dir(&directory).unwrap();
    (1000..1400)
        .for_each(|file| tree.hang(&tree.port(device, 1).path(&format!("hw_counters/{file}"))));
    let script = "for file in *; do sleep 0.02; echo 1 >$file; done";
    shell(script).current_dir(directory).start()
}

#[test]
fn a_slow_device_does_not_keep_stuck_workers_from_being_replaced() {
    let tree = Scratch::in_memory();
    (0..25).for_each(|index| add_bare_port(&tree, &format!("d{index}"), 1));
    let _writer = slow_down(&tree, "d0");
    (1..=17).for_each(|index| hang(&tree, &format!("d{index}")));
    let mut command = limited("--nofile=1024", &format!("ib --sysfs {tree} --timeout 6"));
    assert_eq!(
        command.run().exits(1).metrics().labels("infiniband_link_downed_total", "device"),
        ["d0", "d18", "d19", "d20", "d21", "d22", "d23", "d24"]
    );
}

#[test]
fn a_stuck_device_costs_one_thread_and_comes_back() {
    let tree = adapters(3);
    hang(&tree, "mlx5_0");
    let mut process = tree.resident("--timeout 1");
    tree.await_value("hpc_textfile_collect_success", "0");
    for value in 100..130 {
        tree.write("class/infiniband/mlx5_2/ports/1/counters/symbol_error", value.to_string());
        tree.await_value("infiniband_symbol_error_total{device=\"mlx5_2\"}", &value.to_string())
            .expect("infiniband_state_id{device=\"mlx5_0\"} 4");
    }
    // They are the watchdog, the runner, the stuck worker and one more.
    eventually("four threads", || (process.status("Threads") == 4).then_some(()));
    assert_eq!(tree.read("stderr").matches("mlx5_0: no answer").count(), 1);

    tree.sh(
        "cd class/infiniband/mlx5_0/ports/1/counters; mv link_downed pipe; echo 5 >link_downed",
    );
    let mut pipe =
        std::fs::File::create(tree.path("class/infiniband/mlx5_0/ports/1/counters/pipe")).unwrap();
    pipe.write_all(b"99\n").unwrap();
    tree.await_value("infiniband_link_downed_total{device=\"mlx5_0\"}", "5");
    eventually("three threads", || (process.status("Threads") == 3).then_some(()));
    process.stop("TERM");
}

#[test]
fn a_stop_does_not_wait_for_a_stuck_device() {
    let tree = adapters(1);
    hang(&tree, "mlx5_0");
    let mut process = tree.resident("--timeout 60m");
    eventually("its worker", || (process.status("Threads") == 3).then_some(()));
    assert_eq!(process.stop("TERM"), 0);
    assert_eq!(tree.read("hpc_ib.prom"), "");
}

#[test]
fn a_thousand_ports_are_read_with_64_descriptors() {
    let tree = Scratch::in_memory();
    (0..1024).for_each(|index| add_bare_port(&tree, &format!("d{}", index / 4), index % 4 + 1));
    let output =
        tree.sh("ulimit -n 64; $HPC ib --sysfs . --timeout 60 --interval 1ms --count 3 2>&1");
    assert_eq!(output.matches("\ninfiniband_link_downed_total{").count(), 3 * 1024);
    assert_eq!(output.matches("collect_errors{collector=\"ib\"} 0").count(), 3);
}

#[test]
fn devices_that_come_and_go_never_give_a_false_value() {
    let tree = adapters(3);
    let truth = run(&format!("ib --sysfs {tree}")).clean().data();
    tree.sh("cp -a $(readlink -f class/infiniband/mlx5_1) copy");
    let churn =
        "real=$(readlink -f class/infiniband/mlx5_1); rm class/infiniband/mlx5_1; rm -r $real
        cp -a copy new; mv new $real; ln -s $real class/infiniband/mlx5_1";
    let output = std::thread::scope(|scope| {
        let reader =
            scope.spawn(|| run(&format!("ib --sysfs {tree} --interval 1ms --count 400")).stdout);
        while !reader.is_finished() {
            tree.sh(churn);
        }
        reader.join().unwrap()
    });
    let mut cycles_without_it = 0;
    for page in output.split_inclusive(concat!("version=\"", env!("CARGO_PKG_VERSION"), "\"} 1\n"))
    {
        let metrics = Metrics::parse(page);
        metrics.expect("infiniband_state_id{device=\"mlx5_2\"} 4");
        cycles_without_it +=
            usize::from(metrics.get("infiniband_state_id{device=\"mlx5_1\"}").is_none());
        for (series, value) in metrics.data() {
            // Counts follow the devices, and labels that could not be read are empty.
            let may_change = series.0.starts_with("infiniband_ports") || series.0.ends_with("info");
            // A device that is being deleted really cannot be read.
            let is_going = series.0 == "infiniband_problem"
                && (&*series.1["device"], &*series.1["problem"]) == ("mlx5_1", "unreadable");
            let is_gone = series.0 == "infiniband_problem"
                && (&*series.1["device"], &*series.1["problem"]) == ("mlx5_1", "missing");
            if !may_change && !is_going && !is_gone {
                assert_eq!(Some(&value), truth.get(&series), "{series:?}");
            }
        }
    }
    assert!((1..400).contains(&cycles_without_it), "{cycles_without_it}");
}
