//! A tool, an input or the output is on a mount whose server has gone.

use std::fs::File;

use crate::mounts::{Mount, with_private_mounts};
use crate::support::*;

const NODES: &str = "slurm/24.11.5/scontrol-show-nodes-details.txt";

#[track_caller]
fn await_success(scratch: &Scratch, value: &str) -> Metrics {
    eventually(&format!("success {value}"), || {
        Some(Metrics::parse(&scratch.read("out")))
            .filter(|page| page.get("hpc_textfile_collect_success") == Some(value))
    })
}

/// `call` has `NFS` in the place of the mount, which is also all of `PATH`.
fn fails_until_the_mount_is_back(call: &str) {
    let (scratch, nfs) = (Scratch::new(), Scratch::sysfs("mlx5"));
    nfs.script("scontrol", &format!("exec /bin/cat {}", nfs.write("saved", fixture_bytes(NODES))));
    nfs.write("token", "secret\n");
    let call = call.replace("NFS", &nfs.to_string());
    let mut command = hpc(&format!("{call} --output {scratch}/out --interval 0.1 --timeout 1"));
    let log = File::create(scratch.path("log")).unwrap();
    let mut process = command.env("PATH", nfs.to_string()).stderr(log).start();
    await_success(&scratch, "1");

    let dead = Mount::dead(&nfs.to_string());
    for _ in 0..3 {
        await_success(&scratch, "0").expect("slurm_nodes_total -\ninfiniband_ports -");
        scratch.remove("out");
    }
    assert!(process.status("Threads") <= 4 && scratch.read("log").contains("timed out"), "{call}");
    drop(dead);
    await_success(&scratch, "1");

    let _dead_again = Mount::dead(&nfs.to_string());
    await_success(&scratch, "0");
    assert_eq!(process.stop("TERM"), 1, "{call}");
}

#[test]
fn a_dead_input_is_published_as_a_failure_until_it_is_back() {
    with_private_mounts(|| {
        let server =
            server::Server::replying(fixture_bytes("slurm/24.11.5/rest-nodes-v0.0.42.http"));
        let with_token = format!("nodes --url {} --token-file NFS/token", server.url);
        std::thread::scope(|scope| {
            for call in [
                "nodes",
                "nodes --scontrol NFS/scontrol",
                "nodes --input NFS/saved",
                &with_token,
                "ib --sysfs NFS",
            ] {
                scope.spawn(move || fails_until_the_mount_is_back(call));
            }
        });
    });
}

/// Each process has a mount of its own. FUSE would make a second one wait for the first, unkillably.
#[test]
fn a_dead_output_is_said_and_never_outlasts_a_stop() {
    with_private_mounts(|| {
        let (scratch, directories) = (Scratch::new(), [(); 3].map(|()| Scratch::new()));
        let mounts = directories.each_ref().map(|directory| Mount::dead(&directory.to_string()));
        let [once, resident, patient] = mounts
            .each_ref()
            .map(|dead| format!("ib --sysfs fixtures/sysfs/mlx5 --textfile-dir {}", dead.path));
        let log = File::create(scratch.path("log")).unwrap();
        let mut resident =
            hpc(&format!("{resident} --timeout 1 --interval 10ms")).stderr(log).start();
        let mut patient = hpc(&format!("{patient} --timeout 1h")).start();
        run(&format!("{once} --timeout 2"))
            .exits(1)
            .says(&["cannot write", "hpc_ib.prom: timed out"]);
        eventually("the message", || scratch.read("log").contains("timed out").then_some(()));
        assert_eq!(patient.stop("TERM"), 1);
        assert!(resident.status("Threads") <= 4);
        assert_eq!((resident.stop("TERM"), scratch.read("log").lines().count()), (1, 1));
    });
}

#[test]
fn check_answers_whatever_is_dead() {
    with_private_mounts(|| {
        let nfs = Scratch::new();
        let _dead = Mount::dead(&nfs.to_string());
        let check = |flags: &str| run(&format!("check --timeout 2 {flags}"));
        assert!(check(&format!("--sysfs {nfs}")).exits(3).stdout.starts_with("UNKNOWN: "));
        let files = format!("--sysfs fixtures/sysfs/mlx5 --since {nfs}/a --save {nfs}/a");
        check(&files).exits(3);
        check(&format!("{files} --expect-ports 3")).exits(2);
    });
}
