use crate::support::*;

#[test]
fn follows_values_and_devices() {
    let tree = Scratch::sysfs("narrow");
    let mut process = tree.resident("");
    let downed = |device: &str, value: &str| {
        tree.await_value(&format!("infiniband_link_downed_total{{device=\"{device}\"}}"), value)
    };
    downed("mthca0", "254");
    tree.write("class/infiniband/mthca0/ports/1/counters/link_downed", "9\n");
    downed("mthca0", "9");
    tree.sh("cp -a class/infiniband/mthca0 new; mv new class/infiniband/added");
    downed("added", "9");
    tree.sh("mv class/infiniband/added class/infiniband/renamed");
    downed("renamed", "9").expect("infiniband_state_id{device=\"added\"} -");
    tree.sh("cp -a class/infiniband/renamed new; echo 0 >new/ports/1/counters/link_downed; rm -r class/infiniband/renamed; mv new class/infiniband/renamed");
    downed("renamed", "0");
    tree.sh("rm -r class");
    tree.await_value("infiniband_ports", "0");
    assert_eq!(process.stop("TERM"), 0);
}

#[test]
fn two_devices_that_swap_names_swap_values() {
    let tree = samples::adapters(2);
    tree.write("class/infiniband/mlx5_1/ports/1/counters/link_downed", "9\n");
    let process = tree.resident("");
    tree.await_value("infiniband_link_downed_total{device=\"mlx5_1\"}", "9");
    process.signal("STOP");
    tree.sh("cd class/infiniband; mv mlx5_0 spare; mv mlx5_1 mlx5_0; mv spare mlx5_1");
    process.signal("CONT");
    tree.await_value("infiniband_link_downed_total{device=\"mlx5_0\"}", "9");
}

#[test]
fn a_device_seen_half_built_is_seen_again() {
    let tree = Scratch::new();
    tree.sh("mkdir -p class/infiniband/late");
    let _process = tree.resident("");
    tree.await_value("infiniband_info", "1");
    tree.write("class/infiniband/late/ports/1/state", "4: ACTIVE\n");
    tree.await_value("infiniband_state_id", "4");
    tree.write("class/infiniband/late/ports/1/counters/link_downed", "7\n");
    tree.await_value("infiniband_link_downed_total", "7");
}

#[test]
fn a_standing_fault_is_said_once_and_counted_always() {
    let tree = Scratch::sysfs("narrow");
    tree.sh("cd class/infiniband/mthca0/ports/1/counters; rm link_downed; mkdir link_downed");
    let result = run(&format!("ib --sysfs {tree} --interval 1ms --count 30")).exits(0);
    assert_eq!(result.stderr.lines().count(), 1, "{}", result.stderr);
    assert_eq!(
        result.stdout.matches("hpc_textfile_collect_errors{collector=\"ib\"} 1\n").count(),
        30
    );
}

#[test]
fn outlives_failures_and_exits_as_its_last_cycle() {
    let tree = Scratch::new();
    let arguments = format!("ib --sysfs {tree}/sys --textfile-dir {tree} --interval 20ms");
    run(&format!("{arguments} --count 2")).exits(1);
    let mut process = hpc(&arguments).stderr(std::process::Stdio::null()).start();
    tree.sh("rm hpc_ib.prom");
    tree.await_value("hpc_textfile_collect_success", "0");
    tree.sh("mkdir sys");
    tree.await_value("hpc_textfile_collect_success", "1");
    assert_eq!(process.stop("INT"), 0);
    assert_eq!(tree.names(""), ["hpc_ib.prom", "sys"]);
}

#[test]
fn a_long_interval_does_not_delay_the_stop() {
    let tree = Scratch::sysfs("narrow");
    let mut process =
        hpc(&format!("ib --sysfs {tree} --textfile-dir {tree} --interval 60m")).start();
    tree.await_value("infiniband_ports", "1");
    assert_eq!(process.stop("TERM"), 0);
}

#[test]
fn missed_ticks_are_skipped_and_not_made_up() {
    let tree = Scratch::new();
    let stats = fixture("slurm/24.11.5/stats.txt");
    let tool =
        tree.script("tool", &format!("[ -e slow ] || {{ : >slow; sleep 0.7; }}; cat '{stats}'"));
    let output =
        run(&format!("slurmdbd --sacctmgr {tool} --interval 200ms --count 4")).exits(0).stdout;
    let lines = output.lines().filter(|line| line.starts_with("hpc_textfile_collect_timestamp"));
    let times: Vec<f64> =
        lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
    // Three more ticks span two whole intervals at least; made up, they would come at once.
    assert!(times[3] - times[0] > 0.39, "{times:?}");
}

#[test]
fn remove_on_exit_removes_the_file_at_a_signal_only() {
    let tree = Scratch::sysfs("narrow");
    for signal in ["TERM", "INT", "HUP"] {
        // Under nohup the product would inherit an ignored SIGHUP, and rightly go on.
        let flags =
            format!("--sysfs {tree} --textfile-dir {tree} --interval 20ms --remove-on-exit");
        let mut process = shell(&format!("exec env --default-signal $HPC ib {flags}")).start();
        tree.await_value("infiniband_ports", "1");
        assert_eq!(process.stop(signal), 0);
        assert!(!tree.names("").iter().any(|name| name.starts_with("hpc_")), "{signal}");
    }
    let flags = format!("ib --sysfs {tree} --remove-on-exit");
    run(&format!("{flags} --textfile-dir {tree} --interval 1ms --count 2")).exits(0);
    tree.await_value("infiniband_ports", "1");
    for lacking in [format!("--textfile-dir {tree}"), "--interval 1".into()] {
        run(&format!("{flags} {lacking}")).exits(2).says(&["needs --interval and a file"]);
    }
}

#[test]
fn remove_on_exit_spares_what_is_only_written_through() {
    let tree = Scratch::sysfs("narrow");
    std::os::unix::fs::symlink(tree.path("target"), tree.path("link")).unwrap();
    let arguments =
        format!("ib --sysfs {tree} --output {tree}/link --interval 1h --remove-on-exit");
    let mut process = hpc(&arguments).start();
    eventually("the output", || tree.read("link").contains("build_info{").then_some(()));
    assert_eq!(process.stop("TERM"), 0);
    assert!(tree.read("link").contains("infiniband_ports 1"));
}
