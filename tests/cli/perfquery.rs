//! With saved output and stand-ins. `tests/lab/fabric.rs` runs the real tool.

use crate::support::samples::add_container_port;
use crate::support::*;

fn capture(name: &str) -> String {
    fixture_text(&format!("perfquery/{name}.txt"))
}

/// A tree with one port, and a tool that logs its calls and then does one of these.
fn container(extended: &str, plain: &str) -> (Scratch, String) {
    let tree = Scratch::new();
    add_container_port(&tree, "mlx5_0", 1, "0xb");
    tree.sh(&format!("cp '{}'/* .", fixture("perfquery")));
    let body = format!("echo \"$*\" >>calls; if [ $1 = -x ]; then {extended}; else {plain}; fi");
    let arguments = format!("ib --sysfs {tree} --perfquery {}", tree.script("perfquery", &body));
    (tree, arguments)
}

#[test]
fn the_wider_reading_wins_in_either_order() {
    let (wide, narrow) = (capture("x-huge-values"), capture("saturated"));
    let metrics = feed("ib", format!("{wide}{narrow}")).clean();
    assert_eq!(metrics.data(), feed("ib", format!("{narrow}{wide}")).clean().data());
    assert_eq!(metrics.all("infiniband_saturated").len(), 13);
    metrics.expect(
        r#"infiniband_symbol_error_total{device="lid-12",port="1"} 65535
        infiniband_saturated{counter="port_xmit_data"} -
        infiniband_port_info{lid="0xc",source="perfquery"} 1
        infiniband_ports_healthy -"#,
    );
}

#[test]
fn a_pasted_session_gives_its_ports_and_counts_its_errors() {
    let metrics = run("ib --input fixtures/perfquery/session.txt").exits(0).metrics();
    assert_eq!(metrics.labels("infiniband_port_info", "device"), ["lid-11", "lid-12"]);
    assert_eq!(metrics.all("infiniband_saturated{device=\"lid-11\"}").len(), 5);
    assert_eq!(metrics.all("infiniband_saturated{device=\"lid-12\"}").len(), 5);
    metrics.expect("hpc_textfile_collect_errors 2");
}

#[test]
fn old_field_names_read_like_the_new() {
    let mut old = capture("C-P").replace(" (CapMask: 0x1200)", "");
    for (new_name, old_name) in [
        ("SymbolErrorCounter", "SymbolErrors"),
        ("LinkErrorRecoveryCounter", "LinkRecovers"),
        ("LinkDownedCounter", "LinkDowned"),
        ("PortRcvRemotePhysicalErrors", "RcvRemotePhysErrors"),
        ("PortRcvSwitchRelayErrors", "RcvSwRelayErrors"),
        ("LocalLinkIntegrityErrors", "LinkIntegrityErrors"),
        ("ExcessiveBufferOverrunErrors", "ExcBufOverrunErrors"),
        ("PortXmit", "Xmt"),
        ("PortRcv", "Rcv"),
    ] {
        old = old.replace(new_name, old_name);
    }
    let expected = feed("ib", capture("C-P")).clean().data();
    assert_eq!(feed("ib", &old).clean().data(), expected);
    assert_eq!(feed("ib", old.replace("Data:", "Bytes:")).clean().data(), expected);
}

#[test]
fn a_switchs_sum_is_left_out_beside_its_ports() {
    let (sum, ports) = (capture("switch-all-ports"), capture("switch-loop"));
    assert_eq!(feed("ib", &sum).clean().labels("infiniband_port_info", "port"), ["255"]);
    assert_eq!(feed("ib", sum + &ports).clean().labels("infiniband_port_info", "port"), ["1", "2"]);
}

#[test]
fn made_up_and_foreign_values_are_left_out() {
    let text = capture("saturated").replace("0x1200", "0x0200").replace("....255\n", "....256\n")
        + "# PortXmitDiscardDetails: Lid 12 port 1\nVL15Dropped:....1\n";
    feed("ib", text).exits(0).metrics().expect(
        "infiniband_port_transmit_wait_total -
        infiniband_link_downed_total -
        infiniband_vl15_dropped_total 65535
        hpc_textfile_collect_errors 4",
    );
}

#[test]
fn input_without_a_block_fails() {
    feed("ib", capture("ibportstate-hdr")).fails(&["standard input", "Port counters"]);
    feed("ib", "").fails(&["Port counters"]);
}

#[test]
fn two_runs_fill_a_port_and_none_resets() {
    let (tree, arguments) = container("cat x-C-P.txt", "cat saturated.txt");
    run(&arguments).clean().expect(
        r#"infiniband_port_data_transmitted_bytes_total{device="mlx5_0",port="1"} 4000000000004
        infiniband_link_downed_total 255
        infiniband_port_info{source="perfquery",lid="0xb"} 1"#,
    );
    assert_eq!(tree.read("calls"), "-x -C mlx5_0 -P 1\n-C mlx5_0 -P 1\n");
}

#[test]
fn one_run_serves_where_the_extended_form_has_the_errors() {
    let (tree, arguments) =
        container("sed 's/Port counters/Port extended counters/' saturated.txt", "exit 9");
    run(&arguments).clean().expect("infiniband_link_downed_total 255\ninfiniband_saturated -");
    assert_eq!(tree.read("calls").lines().count(), 1);
}

#[test]
fn narrow_traffic_is_taken_only_from_narrow_hardware() {
    let unanswered = "cat fail-extended-unanswered.txt; exit 255";
    let (_tree, arguments) = container(unanswered, "cat saturated.txt");
    run(&arguments).exits(0).says(&["perfextquery"]).metrics().expect(
        "infiniband_port_data_received_bytes_total -\ninfiniband_link_downed_total -\ninfiniband_saturated -\nhpc_textfile_collect_errors 17",
    );
    let (_tree, arguments) = container(unanswered, "sed s/0x1200/0x1000/ saturated.txt");
    run(&arguments).clean().expect("infiniband_port_data_received_bytes_total 17179869180");
}

#[test]
fn only_infiniband_ports_with_a_lid_and_without_counters_are_asked() {
    let (tree, arguments) = container("cat x-C-P.txt", "cat C-P.txt");
    for (device, lid) in
        [("a", "0x0"), ("b", "0xffff"), ("c", "0xc000"), ("d", "0x5"), ("e", "0x6")]
    {
        add_container_port(&tree, device, 1, lid);
    }
    tree.write("class/infiniband/d/ports/1/link_layer", "Ethernet\n");
    tree.write("class/infiniband/e/ports/1/counters/link_downed", "1\n");
    let asked = |flags: &str| {
        run(&format!("{arguments} {flags}"))
            .clean()
            .all("infiniband_port_info{source=\"perfquery\"}")
            .len()
    };
    assert_eq!([asked(""), asked("--source sysfs"), asked("--source perfquery")], [1, 0, 2]);
}

#[test]
fn a_port_without_an_answer_fails_the_cycle_and_hides_nothing() {
    for (action, cause) in [
        (
            "cat fail-bad-ca.txt; echo \"ibwarn: [$$] can't open UMAD port\" >&2; exit 255",
            "ibwarn: can't open UMAD",
        ),
        ("echo nonsense", "no counters"),
        ("cat x-C-P.txt; exit 3", "exit status 3"),
        ("kill -SEGV $$", "signal 11"),
    ] {
        let (tree, arguments) = container(action, action);
        tree.sh(&format!("cp -a '{}/.' .", fixture("sysfs/narrow")));
        let words = ["mlx5_0 port 1", "perfquery", cause, "umad", "--sysfs"];
        run(&arguments).exits(1).says(&words).metrics().expect(
            r#"hpc_textfile_collect_success 0
            infiniband_state_id{device="mlx5_0"} 4
            infiniband_port_packets_received_total{device="mlx5_0"} -
            infiniband_link_downed_total{device="mthca0"} 254"#,
        );
    }
    let (tree, _) = container(":", ":");
    run(&format!("ib --sysfs {tree} --perfquery /no/such"))
        .exits(1)
        .says(&["/no/such", "port 1", "umad"]);
}

#[test]
fn slow_ports_do_not_starve_the_later_ones() {
    let (tree, arguments) =
        container("case $3$5 in mlx5_42) cat x-C-P.txt;; *) sleep 99;; esac", "cat C-P.txt");
    (1..=4).for_each(|index| add_container_port(&tree, &format!("mlx5_{index}"), 1, "0xb"));
    add_container_port(&tree, "mlx5_4", 2, "0xc");
    let metrics = run(&format!("{arguments} --timeout 3")).exits(1).says(&["timed out"]).metrics();
    metrics
        .expect("infiniband_port_packets_received_total{device=\"mlx5_4\",port=\"2\"} 40000000004");
    assert_eq!(metrics.all("infiniband_state_id").len(), 6);
}

#[test]
fn tools_run_in_the_c_locale_through_sudo_without_input() {
    let (tree, _) = container("cat; [ $LC_ALL = C ] && cat x-C-P.txt", "cat C-P.txt");
    tree.script("sudo", "echo \"$*\" >>sudo.calls; shift; exec \"$@\"");
    let mut command = hpc(&format!("ib --sysfs {tree} --sudo"));
    command
        .env("PATH", format!("{tree}:{}", std::env::var("PATH").unwrap()))
        .env("LC_ALL", "de_DE");
    command.feed(b"iberror: this must not reach the tool\n").clean();
    assert!(
        tree.read("sudo.calls").starts_with(&format!("-n {tree}/perfquery -x -C mlx5_0 -P 1\n"))
    );
}
