//! The packaged hook as HealthCheckProgram, Prolog and Epilog of a live cluster. Each test runs on this
//! machine's Slurm, and then on that of the Debian root `LAB_NEWER_SLURM`, by default 24.11.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use crate::mounts::{Mount, with_private_mounts};
use crate::support::node::*;
use crate::support::*;
use crate::{cached, public_binary, within};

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
        let settings = settings.replace("TREE", &tree.to_string());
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

    /// Moves the hook's clock forward, and waits for a check at the new time.
    fn let_minutes_pass(&self, minutes: u64) {
        let ahead = self.tree.read("clock").parse().unwrap_or(0) + 60 * minutes;
        self.tree.sh(&format!("printf {ahead} >clock.new && mv clock.new clock"));
        self.let_it_check();
    }

    /// Waits until its health checks have ended. Only that of a boot still runs.
    fn stop_checks(&self) {
        self.tree.write("no-health-check", "");
        self.tree.sh("flock checking true");
    }

    fn is_in_service(&self) -> bool {
        self.shown("%T") == "idle"
    }

    #[track_caller]
    fn returns(&self) {
        let what = format!("{} to return; it was {:?}", self.name, self.shown("%T %E"));
        eventually(&what, || self.is_in_service().then_some(()));
    }

    /// The node comes back with empty `/run`, and with its port in this state.
    fn reboot(&mut self, flags: &str, state: State) {
        slurm(&format!("scontrol reboot {flags} {}", self.name));
        let mark = format!("../reboot.{}", self.name);
        eventually("the reboot", || Path::new(&self.tree.path(&mark)).exists().then_some(()));
        self.tree.remove(&mark);
        self.boot(state, 2);
    }

    /// The new boot time is at least this many seconds from now.
    fn boot(&mut self, state: State, seconds: u64) {
        self.slurmd.take().unwrap().stop("TERM");
        let stopped = SystemTime::now();
        self.tree.sh("flock checking rm -r run");
        self.port().state(state);
        // slurmctld takes the boot time to be its clock minus the node's uptime. Both are whole seconds,
        // so the result can be almost two seconds early. If it is before the request, slurmctld ignores
        // the registration and keeps waiting for a boot. No real node boots that fast.
        let is_late_enough = || stopped.elapsed().unwrap() >= Duration::from_secs(seconds);
        eventually("a boot time after the request", || is_late_enough().then_some(()));
        let checks = self.checks();
        self.tree.write("booting", "");
        self.start_slurmd(&["-b"]);
        eventually("the first check", || (self.checks() > checks).then_some(()));
        self.tree.remove("booting");
        eventually("the registration", || (!self.shown("%T").contains(['^', '*'])).then_some(()));
    }
}

/// A power down needs these, and the time keeps Slurm from starting one by itself.
const POWER_SAVING: &str = "SuspendProgram=/bin/true\nResumeProgram=/bin/true\nSuspendTime=100000";

/// Runs the test once all nodes are idle, and have had their first check.
fn with_nodes(count: usize, settings: &str, test: impl Fn(&mut [Node])) {
    if std::env::var_os("LAB_TEST").is_some() {
        return test(&mut start_nodes(count, settings));
    }
    for root in
        [String::new(), std::env::var("LAB_NEWER_SLURM").unwrap_or(cached("newer_slurm/root"))]
    {
        println!("with the Slurm of {root}/usr");
        let count = count.to_string();
        let cluster =
            [("LAB_NODES", &*count), ("LAB_SLURM", &root), ("LAB_SETTINGS", POWER_SAVING)];
        within("drain-cluster.sh", &cluster, || unreachable!("the script runs the test again"));
    }
}

fn start_nodes(count: usize, settings: &str) -> Vec<Node> {
    let lab = Scratch::of_another_process(std::env::var("LAB_TEST").unwrap());
    public_binary(&lab);
    lab.script("logger", r#"echo "$2 $6" >>$SLURMD_NODENAME/syslog"#);
    lab.script(
        "hook",
        &format!(
            "export PATH={lab}:/usr/bin
        start=$(date +%s%N) home={lab}/$SLURMD_NODENAME
        [ -n \"$SLURM_JOB_ID\" ] || {{ exec 9>$home/checking && flock --shared 9; }}
        [ ! -e $home/no-health-check ] || [ -n \"$SLURM_JOB_ID\" ] || [ -e $home/booting ] || exit 0
        [ ! -e $home/clock ] || clock=\"unshare --time --fork --boottime $(cat $home/clock)\"
        HPC_TEXTFILE_SETTINGS=$home/settings HPC_TEXTFILE_BASELINES=$home/run $clock {} 9>&- || exit
        [ -n \"$SLURM_JOB_ID\" ] || echo $start >>$home/checks",
            project("dist/slurm/hpc-textfile-drain")
        ),
    );
    let nodes: Vec<Node> = (1..=count).map(|number| Node::new(&lab, number, settings)).collect();
    nodes.iter().for_each(Node::returns);
    nodes.iter().for_each(Node::let_it_check);
    nodes
}

/// Gives each node to the case of the same index, and runs them all at once.
fn side_by_side(nodes: &mut [Node], cases: &[fn(&mut Node)]) {
    assert_eq!(nodes.len(), cases.len());
    std::thread::scope(|scope| {
        for (node, case) in nodes.iter_mut().zip(cases) {
            scope.spawn(move || case(node));
        }
    });
}

#[test]
fn without_expectations_lasting_faults_drain_a_node_and_passing_ones_do_not() {
    let dies = |node: &mut Node| {
        node.port().dead();
        node.becomes("drained mlx5_1/1 DOWN (Polling); 1 of 2 ports healthy; needs 2x400 IB [");
        node.port().file("lid", "0xffff").file("sm_lid", "0x0");
        node.reboot("ASAP nextstate=RESUME", DISABLED);
        node.let_it_check();
        node.becomes("drained mlx5_1/1 DOWN");
        node.port().state(ACTIVE);
        node.returns();
    };
    let slows_down = |node: &mut Node| {
        node.port().file("rate", "200 Gb/sec (2X NDR)");
        node.becomes("drained mlx5_1/1 at 200 Gb/s (2X NDR), was 400");
        node.reboot("", ACTIVE);
        node.let_it_check();
        node.becomes("drained mlx5_1/1 at 200 Gb/s");
        node.port().file("rate", "400 Gb/sec (4X NDR)");
        node.returns();
    };
    let keeps_flapping = |node: &mut Node| {
        for downs in 1..=3 {
            node.let_minutes_pass(6);
            assert!(node.is_in_service());
            node.port().counter("link_downed", downs);
            node.let_it_check();
        }
        node.becomes("drained mlx5_1/1 flapping");
        node.let_minutes_pass(55);
        node.becomes("drained mlx5_1/1 flapping");
        node.let_minutes_pass(5);
        node.returns();
    };
    let leaf_restarts = |node: &mut Node| {
        node.port().dead().counter("link_downed", 2).counter("symbol_error", 700);
        node.becomes("drained mlx5_1/1 DOWN");
        node.port().state(INIT).counter("link_downed", 3);
        node.let_it_check();
        node.port().state(ACTIVE);
        node.returns();
    };
    let has_a_spare_port = |node: &mut Node| {
        node.stop_checks();
        node.tree.add_port("mlx5_2", 1).state(POLLING).file("lid", "0xffff");
        node.reboot("", ACTIVE);
        node.tree.remove("no-health-check");
        node.let_it_check();
        node.returns();
        assert!(!node.tree.read("syslog").contains("drained"));
    };
    let loses_its_manager = |node: &mut Node| {
        node.port().state(INIT);
        node.let_it_check();
        node.let_minutes_pass(5);
        assert!(node.is_in_service() && node.is_in_state("waiting"));
        node.let_minutes_pass(5);
        node.becomes("drained mlx5_1/1 INIT");
        node.port().state(ACTIVE);
        node.returns();
    };
    let settings = "IB_OPTIONS=--sysfs TREE\nDRAIN_OPTIONS=--wait 1 --limit 6";
    let cases =
        [dies, slows_down, keeps_flapping, leaf_restarts, has_a_spare_port, loses_its_manager];
    with_nodes(6, settings, |nodes| side_by_side(nodes, &cases));
}

#[test]
fn what_people_and_slurm_have_decided_stands() {
    let is_resumed_with_a_dead_port = |node: &mut Node| {
        node.update("State=DRAIN 'Reason=new cable'");
        node.update("State=RESUME");
        node.port().state(POLLING);
        node.becomes("drained mlx5_1/1 DOWN");
    };
    let is_forgiven_and_rebooted = |node: &mut Node| {
        node.port().counter("symbol_error", 900);
        node.becomes("drained mlx5_1/1 added 900");
        node.let_it_check();
        node.stop_checks();
        node.update("State=RESUME");
        node.tree.remove("no-health-check");
        node.let_it_check();
        assert!(!node.shown("%E").contains("symbol_error"));
        node.reboot("ASAP", ACTIVE);
        node.let_it_check();
        node.returns();
    };
    let is_to_power_down = |node: &mut Node| {
        slurm(&format!("sbatch -w {} -o /dev/null --wrap 'sleep 600'", node.name));
        node.becomes("mixed");
        node.port().state(POLLING);
        node.becomes("draining mlx5_1/1 DOWN");
        node.let_it_check();
        node.update("State=POWER_DOWN_ASAP");
        node.port().state(ACTIVE);
        node.let_it_check();
        node.becomes("draining! mlx5_1/1 DOWN");
    };
    let crashes_and_its_link_is_late = |node: &mut Node| {
        node.stop_checks();
        node.boot(POLLING, 8);
        node.port().state(ACTIVE);
        node.tree.remove("no-health-check");
        node.let_it_check();
        node.let_it_check();
        assert!(!node.is_in_service());
        node.update("State=RESUME");
        node.let_it_check();
        node.returns();
    };
    let cases = [
        is_resumed_with_a_dead_port,
        is_forgiven_and_rebooted,
        is_to_power_down,
        crashes_and_its_link_is_late,
    ];
    let settings = "DRAIN_ON_WARNING=yes\nDRAIN_OPTIONS=--wait 1";
    with_nodes(4, settings, |nodes| side_by_side(nodes, &cases));
}

#[test]
fn a_full_disk_neither_stops_a_drain_nor_makes_a_later_run_skip_the_grace() {
    with_nodes(2, "", |nodes| {
        let node = &nodes[0];
        node.stop_checks();
        node.tree.sh("mount -t tmpfs -o size=64k tmpfs run && ! cat /dev/zero >run/filler");
        node.port().state(POLLING);
        node.tree.remove("no-health-check");
        node.becomes("drained mlx5_1/1 DOWN");
        node.port().state(ACTIVE);
        node.returns();
        node.port().state(INIT);
        node.let_it_check();
        node.tree.remove("run/filler");
        node.let_it_check();
        assert!(node.is_in_service() && node.is_in_state("waiting"));
    });
}

#[test]
fn settings_on_a_dead_mount_hold_up_neither_the_hook_nor_check() {
    with_private_mounts(|| {
        let (scratch, shares) = (Scratch::new(), [(); 2].map(|()| Scratch::new()));
        let mounts = shares.each_ref().map(|share| Mount::dead(&share.to_string()));
        let [of_check, of_hook] = mounts.each_ref().map(|dead| format!("{}/settings", dead.path));
        assert!(run(&format!("check --settings {of_check}")).exits(3).stdout.contains("timed out"));
        let mut hook = hpc("drain --dry-run");
        hook.env("HPC_TEXTFILE_SETTINGS", of_hook).env("PATH", scratch.to_string());
        hook.run().exits(1).says(&["settings: timed out"]);
    });
}

#[test]
fn a_bad_node_is_drained_and_only_our_own_drains_for_its_state_are_undone() {
    with_nodes(2, "DRAIN_ON_WARNING=yes", |nodes| {
        let node = &nodes[0];
        node.port().state(POLLING);
        node.becomes("drained mlx5_1/1 DOWN (Polling); 1 of 2 ports healthy; needs 2x400 IB [");
        assert_eq!(node.shown("%20E"), "mlx5_1/1 DOWN (Polli");
        node.port().state(ACTIVE);
        node.returns();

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
            "mlx5_1/1 added 40000 symbol_error; 2 of 2 ports healthy; new errors during job {job}; "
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
        nodes.iter().for_each(Node::stop_checks);
        assert!((1..=4).contains(&drained()), "{} are drained", drained());
        assert_eq!(nodes.iter().filter(|node| node.is_in_state("drained")).count(), drained());

        change_all(ACTIVE);
        nodes.iter().for_each(|node| node.tree.remove("no-health-check"));
        nodes.iter().for_each(Node::returns);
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
                    node.stop_checks();
                    node.reboot(flags, if stays_dead { POLLING } else { ACTIVE });
                    if stays_dead {
                        node.becomes("drained mlx5_1/1 DOWN");
                        node.port().state(ACTIVE);
                    }
                    node.tree.remove("no-health-check");
                    node.returns();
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
        node.stop_checks();
        node.port().state(POLLING);
        let mark = node.tree.path("ran");
        let job = slurm(&format!("sbatch --parsable -w n1 -o /dev/null --wrap 'touch {mark}'"));
        let is_held = || slurm(&format!("squeue -h -j {job} -o '%T %r'")).contains("held");
        eventually("the job's requeue", || is_held().then_some(()));
        node.becomes("drained mlx5_1/1 DOWN");
        assert!(!Path::new(&mark).exists());

        node.port().state(ACTIVE);
        node.tree.remove("no-health-check");
        node.returns();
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
