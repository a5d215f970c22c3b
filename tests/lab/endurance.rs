//! Faults that need root, or an optimised build.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::*;

#[test]
fn a_hundred_thousand_cycles_leave_memory_descriptors_and_threads_flat() {
    let tree = samples::adapters(1);
    let mut process = hpc(&format!("ib --sysfs {tree} --interval 0.000001 --timeout 60m"))
        .stdout(Stdio::piped())
        .start();
    let lines = BufReader::new(process.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut cycles = lines.filter(|line| line.starts_with("hpc_textfile_collect_success"));
    let mut figures_after = |count: usize| {
        assert!(cycles.by_ref().take(count).filter(|line| line.ends_with(" 1")).count() == count);
        // Left unread, the pipe fills and holds it still.
        std::thread::sleep(std::time::Duration::from_millis(500));
        (process.status("RssAnon"), process.status("Threads"), process.descriptors())
    };
    assert_eq!(figures_after(100), figures_after(100_000));
}

#[test]
fn two_gibibytes_are_read_and_one_more_byte_is_refused() {
    let stream = |size: u64| {
        let spaces = format!("head -c {} /dev/zero | tr '\\0' ' '", size - 12);
        let nodes = "ulimit -v 20000; $HPC nodes --input - --timeout 10m";
        shell(&format!("{{ printf '{{\"nodes\":[]}}'; {spaces}; }} | ({nodes})")).run()
    };
    stream(2 << 30).clean();
    stream((2 << 30) + 1).fails(&["limit", "2 GiB"]);
}

#[test]
fn a_full_or_read_only_disk_leaves_the_old_file_whole() {
    for (fault, cause) in [
        ("head -c 1M /dev/zero >disk/filler 2>/dev/null", "No space left"),
        ("mount -o remount,ro disk", "Read-only"),
    ] {
        let tree = Scratch::sysfs("mlx5");
        let script = tree.script(
            "script",
            &format!(
                "mkdir disk; mount -t tmpfs -o size=64k none disk; $HPC ib --sysfs . --textfile-dir disk; cp disk/hpc_ib.prom old
                {fault}; $HPC ib --sysfs . --textfile-dir disk; echo $?; cmp old disk/hpc_ib.prom; ls disk | grep prom"
            ),
        );
        let result =
            shell(&format!("unshare --mount {script}")).run().says(&["disk/hpc_ib.prom", cause]);
        assert_eq!(result.stdout, "1\nhpc_ib.prom\n");
    }
}

#[test]
fn an_ordinary_user_loses_only_what_is_forbidden() {
    let tree = Scratch::sysfs("mlx5");
    tree.sh("chmod -R a+rX .; chmod 600 class/infiniband/mlx5_0/ports/1/counters/link_downed; chmod 700 class/infiniband/mlx5_1/ports/1/hw_counters");
    let nobody = format!(
        "setpriv --reuid=65534 --regid=65534 --clear-groups {} ib --sysfs {tree}",
        crate::public_binary(&tree)
    );
    shell(&nobody).run().exits(0).says(&["link_downed: Permission denied", "hw_counters: Permission denied"]).metrics().expect(
        "hpc_textfile_collect_errors 2\ninfiniband_link_downed_total 3\ninfiniband_ports_healthy 1",
    );
    shell(&format!("{nobody} --textfile-dir {tree}"))
        .run()
        .exits(1)
        .says(&["Permission denied", "writable"]);
}
