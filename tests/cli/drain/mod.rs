//! The Slurm hook, with a stand-in for scontrol. `tests/lab/drain.rs` has the live cluster, and
//! `src/drain/tests` has the rules case by case.

mod faults;
mod jobs;
mod settings;
mod upgrade;
mod verdict;

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::node::*;
use crate::support::slurm::SCONTROL;
use crate::support::*;

/// Most tests do without the wait at boot, and without the limit and its pause.
const AT_ONCE: &str = "--wait 0 --limit 100%";

struct Node(Scratch);

impl Node {
    /// A node of two healthy ports. `TREE` in the settings stands for its sysfs.
    fn with(settings: &str) -> Self {
        let tree = Scratch::new();
        ["mlx5_0", "mlx5_1"].iter().for_each(|device| drop(tree.add_port(device, 1)));
        tree.script("scontrol", SCONTROL);
        tree.script("logger", r#"printf '%s\n' "$2 $6" >>syslog"#);
        let settings = settings.replace("TREE", &tree.to_string());
        tree.write("settings", format!("{settings}\nTEXTFILE_DIR={tree}\n"));
        Self(tree)
    }

    fn strict() -> Self {
        Self::strict_with(AT_ONCE)
    }

    fn strict_with(drain_options: &str) -> Self {
        let options = "IB_OPTIONS='--sysfs TREE --expect-ports 2'\nDRAIN_ON_WARNING=yes";
        Self::with(&format!("{options}\nDRAIN_OPTIONS={drain_options}"))
    }

    fn add_settings(&self, line: &str) {
        self.0.write("settings", self.0.read("settings") + line + "\n");
    }

    /// The program that slurm.conf names, as slurmd starts it.
    fn command(&self, context: &str, job: u32) -> Command {
        let (tree, binary) = (&self.0, binary());
        let mut command = Command::new(project("dist/slurm/hpc-textfile-drain"));
        command.stdin(Stdio::null()).env_clear().envs([
            ("PATH", format!("{tree}:{}", Path::new(&binary).parent().unwrap().display())),
            ("HPC_TEXTFILE_SETTINGS", tree.path("settings")),
            ("HPC_TEXTFILE_BASELINES", tree.path("baselines")),
            ("SLURMD_NODENAME", "n1".into()),
            ("SLURM_SCRIPT_CONTEXT", context.into()),
            ("SLURM_JOB_ID", job.to_string()),
        ]);
        command
    }

    /// Returns the node's reason after the hook, without its needs and its seal.
    fn hook(&self, context: &str, job: u32) -> String {
        self.command(context, job).run().exits(0);
        let reason = self.0.read("reason");
        let text = reason.rsplit_once(" [hpc-textfile ").map_or(&*reason, |(text, _)| text);
        text.rsplit_once("; needs ").map_or(text, |(text, _)| text).to_owned()
    }

    fn health_check(&self) -> String {
        self.hook("", 0)
    }

    fn prolog(&self, job: u32) -> String {
        self.hook("prolog_slurmd", job)
    }

    fn epilog(&self, job: u32) -> String {
        self.hook("epilog_slurmd", job)
    }

    fn port(&self) -> Port<'_> {
        self.0.port("mlx5_1", 1)
    }

    fn metrics(&self) -> Metrics {
        Metrics::parse(&self.0.read("hpc_drain.prom"))
    }

    #[track_caller]
    fn is(&self, state: &str, success: u8) {
        let series = format!("hpc_textfile_drain_state{{state=\"{state}\"}} 1");
        self.metrics().expect(&format!("{series}\nhpc_textfile_collect_success {success}"));
    }

    /// The hook's own files, which are beside the history under `--sysfs`.
    fn files(&self) -> Vec<String> {
        let mut names = self.0.names("baselines/n1");
        names.retain(|name| !name.starts_with("history"));
        names
    }

    /// A test cannot wait until errors have left the history, so this removes it.
    fn let_15_minutes_pass(&self) {
        self.0.remove("baselines/n1/history");
    }

    /// All that the hook keeps is in `/run`.
    fn reboot(&self) {
        self.0.remove("baselines");
    }

    /// Runs `check` with the hook's settings and history.
    fn check(&self, flags: &str) -> Run {
        let tree = &self.0;
        run(&format!("check --settings {tree}/settings --state-dir {tree}/baselines/n1 {flags}"))
    }

    /// Empties the file, and returns what it held.
    fn take(&self, name: &str) -> String {
        let text = self.0.read(name);
        self.0.write(name, "");
        text
    }
}

/// The seal as coreutils computes it.
fn sealed(text: &str) -> String {
    let output = Command::new("cksum").feed(text.as_bytes()).stdout;
    let checksum: u32 = output.split(' ').next().unwrap().parse().unwrap();
    format!("{text} [hpc-textfile {:04x}]", checksum % 65536)
}

#[test]
fn a_dead_port_drains_the_node_until_it_is_mended_and_all_of_that_is_told() {
    let node = Node::strict();
    node.health_check();
    node.port().state(POLLING);
    node.health_check();
    let reason = "mlx5_1/1 DOWN (Polling); 1 of 2 ports healthy";
    assert_eq!(node.0.read("reason"), sealed(&format!("{reason}; needs 2x400 IB")));
    assert_eq!(
        node.take("syslog"),
        format!("user.err CRITICAL: {reason}\nuser.warning drained: {reason}; needs 2x400 IB\n")
    );
    node.is("drained", 1);

    node.port().state(ACTIVE);
    assert_eq!(node.prolog(1), reason);
    assert_eq!(node.take("syslog"), "user.notice not resumed until the next health check\n");
    assert_eq!(node.health_check(), "");
    assert!(
        node.take("syslog")
            .starts_with("user.notice resumed; it had been drained for: mlx5_1/1 DOWN")
    );
    node.is("in_service", 1);
    node.metrics().expect(
        r#"hpc_textfile_drain_state{state="drained"} 0
        hpc_textfile_drain_actions_total{action="drain"} 1
        hpc_textfile_drain_actions_total{action="resume"} 1
        hpc_textfile_drain_actions_total{action="failed"} 0"#,
    );
}

#[test]
fn a_sound_node_asks_slurm_once_a_boot_and_never_in_a_prolog() {
    let node = Node::strict();
    node.prolog(1);
    assert_eq!(node.take("calls") + &node.take("syslog"), "");
    for job in 2..4 {
        node.health_check();
        node.prolog(job);
        node.epilog(job);
    }
    assert_eq!(node.take("calls"), "show node n1\n");
}

#[test]
fn the_first_run_of_a_boot_waits_for_the_links_and_later_ones_give_a_grace() {
    let node = Node::strict_with("--limit 100% --grace 1h");
    node.port().state(INIT);
    let mut hook = node.command("", 0).stdout(Stdio::null()).start();
    eventually("the lock", || Path::new(&node.0.path("baselines/n1/lock")).exists().then_some(()));
    node.port().state(ACTIVE);
    assert!(hook.0.wait().unwrap().success());
    node.is("in_service", 1);

    node.port().state(INIT).counter("link_downed", 1);
    assert_eq!(node.health_check(), "");
    node.is("waiting", 1);
    node.add_settings("DRAIN_OPTIONS=--limit 100% --grace 0");
    assert!(node.health_check().starts_with("mlx5_1/1 INIT (no subnet manager)"));
}

#[test]
fn the_limit_is_a_share_of_each_partition_with_its_sleeping_nodes() {
    let record = |count: usize, state: &str, partitions: &str, reason: &str| {
        let fields =
            format!("   State={state} ThreadsPerCore=1\n   Partitions={partitions} \n{reason}");
        format!("\nNodeName=other Arch=x86_64\n{fields}").repeat(count)
    };
    let reason = |text: &str| format!("   Reason={text} [root@2024-01-01T00:00:00]\n");
    let ours = sealed("mlx5_0/1 DOWN");
    // With the node that is added below, debug has 27 and allows 6. Batch allows more than it has drained.
    let others = [
        record(5, "IDLE", "batch,debug", ""),
        record(12, "IDLE+POWERED_DOWN", "batch,debug", ""),
        record(50, "IDLE", "batch", ""),
        record(9, "IDLE+DRAIN", "batch", &reason(&ours)),
        record(30, "IDLE+DRAIN", "cpu", &reason(&ours)),
        record(4, "IDLE+DRAIN+POWERED_DOWN", "batch,debug", &reason(&ours)),
        record(1, "DOWN+DRAIN+REBOOT_ISSUED", "debug", &reason(&format!("{ours} : reboot issued"))),
        record(1, "IDLE+DRAIN", "debug", &reason(&format!("ticket: {ours}"))),
        record(1, "IDLE+DRAIN", "debug", &(reason(&ours) + "          and a second line\n")),
        record(1, "IDLE+DRAIN", "debug", &format!("   Comment=it was\n{}", reason(&ours))),
    ]
    .concat();
    let one_more = record(1, "MIXED+DRAIN", "debug", &reason(&ours));
    std::thread::scope(|scope| {
        for (others, state, calls) in
            [(others.clone(), "drained", 5), (others + &one_more, "held_back", 2)]
        {
            scope.spawn(move || {
                let node = Node::strict_with("--wait 0 --fail-prolog");
                node.0.write("others", others);
                node.port().state(POLLING);
                node.command("prolog_slurmd", 1).run().exits((state == "drained").into());
                node.is(state, 1);
                assert_eq!(node.take("calls").lines().count(), calls);
            });
        }
    });
}

#[test]
fn a_name_from_outside_neither_hides_errors_nor_forges_the_marker() {
    let node = Node::strict();
    let name = "x; new errors \"DOWN\" healthy";
    node.0.rename_device("mlx5_1", name);
    node.0.port(name, 1).state(POLLING);
    assert_eq!(
        node.health_check(),
        "x, new errors 'DOWN' healthy/1 DOWN (Polling); 1 of 2 ports healthy"
    );
    node.0.port(name, 1).state(ACTIVE);
    assert_eq!(node.health_check(), "");
    node.0.port(name, 1).counter("symbol_error", 40_000);
    assert!(node.health_check().ends_with("40000 symbol_error; 2 of 2 ports healthy; new errors"));
}

#[test]
fn unknown_neither_drains_nor_resumes() {
    let node = Node::strict();
    node.add_settings("CHECK_OPTIONS=--timeout 2");
    node.0.hang(&node.port().path("state"));
    assert_eq!(node.health_check(), "");
    node.port().without("state").state(POLLING);
    let reason = node.health_check();
    node.port().file("state", "garbled");
    assert!(reason.contains("DOWN") && node.health_check() == reason);
}

#[test]
fn a_warning_drains_only_if_the_site_asks() {
    let node = Node::with("IB_OPTIONS='--sysfs TREE'\n");
    node.prolog(7);
    node.port().counter("symbol_error", 500);
    assert_eq!(node.epilog(7), "");
}

#[test]
fn a_mended_link_returns_once_it_adds_no_more_errors() {
    let node = Node::strict();
    node.prolog(3);
    node.port().state(POLLING).counter("link_downed", 1);
    assert!(node.health_check().starts_with("mlx5_1/1 DOWN"));
    node.port().state(ACTIVE).counter("link_downed", 2);
    assert!(node.health_check().starts_with("mlx5_1/1 DOWN"));
    assert_eq!(node.health_check(), "");
    assert_eq!(node.epilog(3), "");
}

#[test]
fn a_reason_that_someone_has_edited_is_theirs() {
    let node = Node::strict();
    node.port().state(POLLING);
    node.health_check();
    let edited = format!("ticket 7: {}", node.0.read("reason"));
    node.0.write("reason", &edited);
    for state in [INIT, ACTIVE] {
        node.port().state(state);
        node.health_check();
        assert_eq!(node.0.read("reason"), edited);
    }
}

#[test]
fn a_boot_that_is_later_than_our_reason_was_a_crash() {
    let node = Node::strict();
    let scontrol = SCONTROL
        .replace("batch,debug", "batch\n   BootTime=1700000900 SlurmdStartTime=1700000950")
        .replace("2024-01-01T00:00:00", "1700000000")
        .replace("*) exit 1", "*) printf 'Configuration\\nReturnToService         = 1\\n'")
        .replace("$1$3", "$1${3-$2}")
        .replace("show)", "shownodes)");
    node.0.script("scontrol", &scontrol);
    node.0.write("reason", sealed("mlx5_1/1 DOWN; needs 2x400 IB"));
    node.0.write("outage", "");
    node.health_check();
    node.0.remove("outage");
    assert_eq!(node.health_check(), "unexpectedly rebooted; 2 of 2 ports healthy");
}
