//! The packaged hook as HealthCheckProgram, Prolog and Epilog of a live cluster.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use crate::support::node::*;
use crate::support::*;
use crate::{public_binary, within};

fn slurm(command: &str) -> String {
    shell(command).run().exits(0).stdout.trim().to_owned()
}

/// A made-up node of two ports, with a real slurmd.
struct Node {
    name: String,
    tree: Scratch,
    slurmd: Option<Process>,
}

impl Node {
    fn new(lab: &Scratch, number: usize, settings: &str) -> Self {
        let name = format!("n{number}");
        let tree = Scratch::of_another_process(lab.path(&name));
        ["mlx5_0", "mlx5_1"].iter().for_each(|device| drop(tree.add_port(device, 1)));
        let (options, configuration) =
            (format!("--sysfs {tree} --expect-ports 2"), lab.path("slurm.conf"));
        let paths = format!("SLURM_CONF={configuration}\nTEXTFILE_DIR={tree}");
        tree.write("settings", format!("IB_OPTIONS={options}\n{paths}\n{settings}\n"));
        let mut node = Self { name, tree, slurmd: None };
        node.start_slurmd(&[]);
        node
    }

    fn start_slurmd(&mut self, flags: &[&str]) {
        let mut slurmd = Command::new("slurmd");
        slurmd.args(["-D", "-N", &self.name]).args(flags).env("LAB_NODE", &self.name);
        self.slurmd = Some(slurmd.stdout(Stdio::null()).stderr(Stdio::null()).start());
    }

    fn port(&self) -> Port<'_> {
        self.tree.port("mlx5_1", 1)
    }

    /// In a format of `sinfo`: `%T` is the state, and `%E` the reason.
    fn shown(&self, format: &str) -> String {
        slurm(&format!("sinfo -h -n {} -o '{format}'", self.name))
    }

    #[track_caller]
    fn becomes(&self, start: &str) {
        let what = format!("{} to be {start:?}; it was {:?}", self.name, self.shown("%T %E"));
        eventually(&what, || self.shown("%T %E").starts_with(start).then_some(()));
    }

    fn is_in_state(&self, state: &str) -> bool {
        self.tree.read("hpc_drain.prom").contains(&format!("{{state=\"{state}\"}} 1"))
    }

    fn checks(&self) -> usize {
        self.tree.read("checks").lines().count()
    }

    /// Waits until a health check has run from its start to its end.
    fn let_it_check(&self) {
        let now = slurm("date +%s%N").parse::<u64>().unwrap();
        let has_started_since = |start: &str| start.parse::<u64>().unwrap() > now;
        eventually("a health check", || {
            self.tree.read("checks").lines().any(has_started_since).then_some(())
        });
    }

    fn update(&self, change: &str) {
        slurm(&format!("scontrol update NodeName={} {change}", self.name));
    }

    /// The node comes back with empty `/run`, and with its port in this state.
    fn reboot(&mut self, flags: &str, state: State) {
        slurm(&format!("scontrol reboot {flags} {}", self.name));
        let mark = format!("../reboot.{}", self.name);
        eventually("the reboot", || Path::new(&self.tree.path(&mark)).exists().then_some(()));
        let requested = SystemTime::now();
        self.slurmd.take().unwrap().stop("TERM");
        self.tree.sh(&format!("flock run/{}/lock rm -r run {mark}", self.name));
        self.port().state(state);
        // slurmctld takes the boot time to be its clock minus the node's uptime. Both are whole seconds,
        // so the result can be almost two seconds early. If it is before the request, slurmctld ignores
        // the registration and keeps waiting for a boot. No real node boots that fast.
        let is_late_enough = || requested.elapsed().unwrap() >= Duration::from_secs(2);
        eventually("a boot time after the request", || is_late_enough().then_some(()));
        let checks = self.checks();
        self.tree.write("booting", "");
        self.start_slurmd(&["-b"]);
        eventually("the first check", || (self.checks() > checks).then_some(()));
        self.tree.remove("booting");
        eventually("the registration", || (!self.shown("%T").contains(['^', '*'])).then_some(()));
    }
}

/// Runs the test once all nodes are idle, and have had their first check.
fn with_nodes(count: usize, settings: &str, test: impl FnOnce(&mut [Node])) {
    within("drain-cluster.sh", &[("LAB_NODES", &count.to_string())], || {
        let lab = Scratch::of_another_process(std::env::var("LAB_TEST").unwrap());
        public_binary(&lab);
        lab.script("logger", r#"echo "$2 $6" >>$SLURMD_NODENAME/syslog"#);
        lab.script("hook", &format!(
            "start=$(/bin/date +%s%N) home={lab}/$SLURMD_NODENAME
            [ ! -e $home/no-health-check ] || [ -n \"$SLURM_JOB_ID\" ] || [ -e $home/booting ] || exit 0
            PATH={lab} HPC_TEXTFILE_SETTINGS=$home/settings HPC_TEXTFILE_BASELINES=$home/run {} || exit
            [ -n \"$SLURM_JOB_ID\" ] || echo $start >>$home/checks",
            project("dist/slurm/hpc-textfile-drain")
        ));
        let mut nodes: Vec<Node> =
            (1..=count).map(|number| Node::new(&lab, number, settings)).collect();
        nodes.iter().for_each(|node| node.becomes("idle none"));
        nodes.iter().for_each(Node::let_it_check);
        test(&mut nodes);
    });
}

#[test]
fn a_bad_node_is_drained_and_only_our_own_drains_for_its_state_are_undone() {
    with_nodes(2, "DRAIN_ON_WARNING=yes", |nodes| {
        let node = &nodes[0];
        node.port().state(POLLING);
        node.becomes("drained mlx5_1/1 DOWN (Polling); 1 of 2 ports healthy [hpc-textfile ");
        assert_eq!(node.shown("%20E"), "mlx5_1/1 DOWN (Polli");
        node.port().state(ACTIVE);
        node.becomes("idle none");

        node.update("State=DRAIN 'Reason=new memory, ask before use'");
        for state in [POLLING, ACTIVE] {
            node.port().state(state);
            node.let_it_check();
            assert_eq!(node.shown("%E"), "new memory, ask before use");
        }
        node.update("State=RESUME");

        let counter = node.tree.path(&node.port().path("counters/symbol_error"));
        let job = slurm(&format!(
            "sbatch --parsable -w n1 -o /dev/null --wrap 'echo 40000 1<>{counter}'"
        ));
        let reason = format!(
            "mlx5_1/1 added 40000 symbol_error; 2 of 2 ports healthy; new errors during job {job} "
        );
        node.becomes(&format!("drained {reason}"));
        node.let_it_check();
        assert!(node.shown("%E").starts_with(&reason));
    });
}

#[test]
fn a_lost_subnet_manager_drains_nobody_and_a_dead_switch_no_more_than_the_limit() {
    with_nodes(12, "DRAIN_ON_WARNING=yes", |nodes| {
        let drained = || slurm("sinfo -h -N -t drain -o %N").lines().count();
        let change_all = |state| nodes.iter().for_each(|node| drop(node.port().state(state)));
        change_all(INIT);
        nodes.iter().for_each(Node::let_it_check);
        assert!(drained() == 0 && nodes.iter().all(|node| node.is_in_state("waiting")));

        // A drain may exceed the limit until its node has counted again, so this looks at a still moment.
        change_all(POLLING);
        let has_decided =
            |node: &Node| node.is_in_state("drained") || node.is_in_state("held_back");
        eventually("a decision on each node", || nodes.iter().all(has_decided).then_some(()));
        nodes.iter().for_each(|node| drop(node.tree.write("no-health-check", "")));
        eventually("the last hooks", || {
            (shell("pgrep -x hpc-textfile").run().code == 1).then_some(())
        });
        assert!((1..=4).contains(&drained()), "{} are drained", drained());
        assert_eq!(nodes.iter().filter(|node| node.is_in_state("drained")).count(), drained());

        change_all(ACTIVE);
        nodes.iter().for_each(|node| node.tree.remove("no-health-check"));
        nodes.iter().for_each(|node| node.becomes("idle none"));
    });
}

#[test]
fn a_reboot_ends_with_a_sound_node_in_service_and_a_broken_one_drained() {
    with_nodes(8, "DRAIN_OPTIONS=--wait 1 --limit 8", |nodes| {
        std::thread::scope(|scope| {
            for (case, node) in nodes.iter_mut().enumerate() {
                let flags = ["", "ASAP nextstate=RESUME"][case & 1];
                let (was_dead, stays_dead) = (case & 2 > 0, case & 4 > 0);
                scope.spawn(move || {
                    if was_dead {
                        node.port().state(POLLING);
                        node.becomes("drained mlx5_1/1 DOWN");
                    }
                    // Only the check before the node registers can keep the first job off a dead port.
                    node.tree.write("no-health-check", "");
                    node.reboot(flags, if stays_dead { POLLING } else { ACTIVE });
                    if stays_dead {
                        node.becomes("drained mlx5_1/1 DOWN");
                        node.port().state(ACTIVE);
                    }
                    node.tree.remove("no-health-check");
                    node.becomes("idle none");
                });
            }
        });
    });
}

#[test]
fn a_drain_for_errors_outlasts_the_reboot_of_a_rolling_update() {
    with_nodes(2, "DRAIN_ON_WARNING=yes", |nodes| {
        let node = &mut nodes[0];
        node.port().counter("symbol_error", 4000);
        node.becomes("drained mlx5_1/1 added 4000");
        node.reboot("ASAP", ACTIVE);
        node.let_it_check();
        node.becomes("drained mlx5_1/1 added 4000");
    });
}

#[test]
fn under_fail_prolog_no_job_runs_on_a_dead_port() {
    with_nodes(2, "DRAIN_OPTIONS=--fail-prolog", |nodes| {
        let node = &nodes[0];
        node.tree.write("no-health-check", "");
        eventually("the last check", || {
            (shell("pgrep -x hpc-textfile").run().code == 1).then_some(())
        });
        node.port().state(POLLING);
        let mark = node.tree.path("ran");
        let job = slurm(&format!("sbatch --parsable -w n1 -o /dev/null --wrap 'touch {mark}'"));
        let is_held = || slurm(&format!("squeue -h -j {job} -o '%T %r'")).contains("held");
        eventually("the job's requeue", || is_held().then_some(()));
        node.becomes("drained mlx5_1/1 DOWN");
        assert!(!Path::new(&mark).exists());

        node.port().state(ACTIVE);
        node.tree.remove("no-health-check");
        node.becomes("idle none");
    });
}

#[test]
fn with_a_hung_adapter_and_a_silent_controller_each_of_several_hooks_returns_before_slurm_kills_it()
{
    with_nodes(2, "", |nodes| {
        let node = &mut nodes[0];
        node.slurmd.take().unwrap().stop("TERM");
        node.tree.sh("flock run/n1/lock rm -r run");
        node.tree.hang(&node.tree.port("mlx5_0", 1).path("state"));
        node.port().state(POLLING);
        signal("STOP", &node.tree.read("../state/pid"));
        let start = Instant::now();
        let hook = |context| {
            let variables = [
                ("SLURMD_NODENAME", "n1"),
                ("SLURM_SCRIPT_CONTEXT", context),
                ("SLURM_JOB_ID", "1"),
            ];
            Command::new(node.tree.path("../hook")).env_clear().envs(variables).start()
        };
        for mut hook in ["", "prolog_slurmd", "epilog_slurmd", "prolog_slurmd", ""].map(hook) {
            assert!(hook.0.wait().unwrap().success());
        }
        assert!(start.elapsed() < Duration::from_secs(55), "{:?}", start.elapsed());
        let syslog = node.tree.read("syslog");
        assert!(
            syslog.contains("scontrol show node n1: ") && syslog.contains("has not ended in time"),
            "{syslog}"
        );
    });
}
