//! The packaged script as HealthCheckProgram, Prolog and Epilog of a live cluster.

use std::process::Command;

use crate::support::node::*;
use crate::support::*;
use crate::{public_binary, within};

const NODE: &str = "idle1";

fn slurm(program: &str, arguments: &[&str]) -> String {
    Command::new(program).args(arguments).run().exits(0).stdout.trim().to_owned()
}

/// The reason as wide as `sinfo` is asked to show it.
fn reason(format: &str) -> String {
    slurm("sinfo", &["-h", "-n", NODE, "-p", "batch", "-o", format])
}

#[track_caller]
fn await_reason(part: &str) {
    eventually(part, || reason("%E").contains(part).then_some(()));
}

fn update(change: &[&str]) {
    slurm("scontrol", &[&["update", &format!("NodeName={NODE}")], change].concat());
}

/// Waits until two more health checks have ended, so that one has run from start to end.
fn let_it_check(tree: &Scratch) {
    let checks = || tree.read("checks").lines().count();
    let before = checks();
    eventually("two health checks", || (checks() >= before + 2).then_some(()));
}

/// A made-up node, and the hook that lets the script see it. The cluster's other nodes get no check,
/// and comp1 keeps the endless Epilog that the cluster waits for.
fn site() -> Scratch {
    let tree = Scratch::new();
    ["mlx5_0", "mlx5_1"].iter().for_each(|device| drop(tree.add_port(device, 1)));
    public_binary(&tree);
    let options = format!("--sysfs {tree} --label rack=a --expect-ports 2");
    tree.write("settings", format!("IB_OPTIONS=\"{options}\"\nDRAIN_ON_WARNING=yes\n"));
    let script = project("dist/slurm/hpc-textfile-drain");
    tree.script("hook", &format!(
        "[ $SLURMD_NODENAME$SLURM_SCRIPT_CONTEXT != comp1epilog_slurmd ] || exec /bin/sleep 36000
        [ $SLURMD_NODENAME = {NODE} ] || exit 0
        PATH={tree} HPC_TEXTFILE_SETTINGS={tree}/settings HPC_TEXTFILE_BASELINES={tree}/baselines {script} || exit
        [ -n \"$SLURM_JOB_ID\" ] || echo >>checks"
    ));
    tree
}

#[test]
fn a_bad_node_is_drained_and_only_our_own_drains_for_its_state_are_undone() {
    // The test runs again inside the cluster, and there it takes over the first run's node.
    let tree = std::env::var("DRAIN_SITE").map_or_else(|_| site(), Scratch::of_another_process);
    let hooks =
        ["HealthCheckProgram", "Prolog", "Epilog"].map(|hook| format!("{hook}={tree}/hook\n"));
    let (configuration, path) = (hooks.concat() + "HealthCheckInterval=2", tree.to_string());
    within(
        "cluster.sh",
        &[("LAB_CONF", &configuration), ("LAB_ROLLUP", "0"), ("DRAIN_SITE", &path)],
        || {
            let configuration = format!("SLURM_CONF={}\n", std::env::var("SLURM_CONF").unwrap());
            tree.write("settings", tree.read("settings") + &configuration);
            let port = || tree.port("mlx5_1", 1);

            port().state(POLLING);
            await_reason("1 of 2 ports healthy");
            assert_eq!(
                (reason("%20E").as_str(), reason("%T").as_str()),
                ("mlx5_1/1 DOWN (Polli", "drained")
            );
            port().state(ACTIVE);
            await_reason("none");

            update(&["State=DRAIN", "Reason=new memory, ask before use"]);
            for state in [POLLING, ACTIVE] {
                port().state(state);
                let_it_check(&tree);
                assert_eq!(reason("%E"), "new memory, ask before use");
            }
            update(&["State=RESUME"]);

            let add_errors =
                format!("echo 40000 >{}", tree.path(&port().path("counters/symbol_error")));
            let job = slurm(
                "sbatch",
                &["--parsable", "-w", NODE, "-o", "/dev/null", "--wrap", &add_errors],
            );
            await_reason(&format!("new errors during job {job} "));
            let_it_check(&tree);
            assert!(reason("%E").starts_with("mlx5_1/1 added 40000 symbol_error"));
        },
    );
}
