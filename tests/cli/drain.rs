//! The Slurm script, with a stand-in for scontrol. `tests/lab/drain.rs` has the live cluster.

use std::path::Path;
use std::process::Command;

use crate::support::node::*;
use crate::support::*;

/// It keeps a node's reason in a file, and fails while there is a file called `outage`.
const SCONTROL: &str = r#"[ ! -e outage ] || exit 1
case $1$3 in
shown1) echo "   State=IDLE$(test -s reason && echo +DRAIN) ThreadsPerCore=1"
    [ ! -s reason ] || echo "   Reason=$(cat reason) [root@2024-01-01T00:00:00]" ;;
updateState=DRAIN) printf %s "${4#Reason=}" >reason ;;
updateState=RESUME) : >reason ;;
*) exit 1 ;;
esac"#;

struct Node(Scratch);

impl Node {
    /// A node of two healthy ports. `TREE` in the settings stands for its sysfs.
    fn with(settings: &str) -> Self {
        let tree = Scratch::new();
        ["mlx5_0", "mlx5_1"].iter().for_each(|device| drop(tree.add_port(device, 1)));
        tree.script("scontrol", SCONTROL);
        tree.write("settings", settings.replace("TREE", &tree.to_string()));
        Self(tree)
    }

    fn strict() -> Self {
        Self::with("IB_OPTIONS='--sysfs TREE --expect-ports 2 --timeout 2'\nDRAIN_ON_WARNING=yes\n")
    }

    /// Runs the script as Slurm does, and returns the node's reason after that.
    fn hook(&self, context: &str, job: u32) -> String {
        let (tree, binary) = (&self.0, binary());
        let mut command = Command::new(project("dist/slurm/hpc-textfile-drain"));
        command.env_clear().envs([
            ("PATH", format!("{tree}:{}", Path::new(&binary).parent().unwrap().display())),
            ("HPC_TEXTFILE_SETTINGS", tree.path("settings")),
            ("HPC_TEXTFILE_BASELINES", tree.path("baselines")),
            ("SLURMD_NODENAME", "n1".into()),
            ("SLURM_SCRIPT_CONTEXT", context.into()),
            ("SLURM_JOB_ID", job.to_string()),
        ]);
        command.run().exits(0);
        let reason = tree.read("reason");
        reason.rsplit_once(" [hpc-textfile ").map_or(&*reason, |(text, _)| text).to_owned()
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
}

/// Debian has mawk as its `awk`, and RHEL has gawk.
fn installed_awks() -> Vec<String> {
    let paths = ["awk", "gawk", "mawk"].map(|name| format!("/usr/bin/{name}"));
    paths.into_iter().filter(|path| Path::new(path).exists()).collect()
}

#[test]
fn the_units_options_serve_however_they_are_written() {
    let awks = installed_awks();
    assert!(!awks.is_empty());
    awks.iter().for_each(|awk| options_serve_with(awk));
}

fn options_serve_with(awk: &str) {
    for settings in [
        "\u{feff}IB_OPTIONS = \"--sysfs TREE --expect-ports 2\"\n",
        "IB_OPTIONS=\"--label rack=a --sysfs TREE --prefix=ib --no-hw-counters --expect-ports 2\"\n",
        "IB_OPTIONS='--sysfs TREE --device-include mlx5_\\\\d\n--expect-ports 2'\n",
        "IB_OPTIONS=\"--sysfs TREE --device-include mlx5_\\\\\\\\d --expect-ports 2\"\n",
        "IB_OPTIONS=--sysfs TREE --expect-ports=2\r\n#IB_OPTIONS=\"--expect-ports 1\r\n",
        "IB_OPTIONS=\"\"\nIB_OPTIONS=\"--sysfs TREE \\\n  --label 'note=a b'\n  --expect-ports 2\"",
    ] {
        let node = Node::with(settings);
        node.0.link(awk, "awk");
        assert_eq!(node.health_check(), "", "{awk}: {settings}");
        node.port().state(POLLING);
        assert_eq!(
            node.health_check(),
            "mlx5_1/1 DOWN (Polling); 1 of 2 ports healthy",
            "{awk}: {settings}"
        );
    }
}

#[test]
fn unknown_neither_drains_nor_resumes() {
    let node = Node::strict();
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
fn of_jobs_that_overlap_only_those_that_saw_the_errors_are_named() {
    let node = Node::strict();
    for job in [1, 12, 123] {
        node.prolog(job);
    }
    assert_eq!(node.epilog(1), "");
    node.port().counter("symbol_error", 500);
    let fault = "mlx5_1/1 added 500 symbol_error; 2 of 2 ports healthy; new errors during";
    assert_eq!(node.epilog(123), format!("{fault} job 123"));
    node.prolog(4);
    assert_eq!(node.epilog(4), format!("{fault} job 123"));
    assert_eq!(node.epilog(12), format!("{fault} job 123, job 12"));

    // Neither a fault that comes and goes nor a clean check resumes it.
    for state in [POLLING, ACTIVE] {
        node.port().state(state);
        assert!(node.health_check().starts_with(fault));
    }
    node.0.write("reason", "");
    assert_eq!(node.health_check(), "");
}

#[test]
fn errors_are_not_lost_while_the_controller_is_away() {
    let node = Node::strict();
    node.prolog(5);
    node.port().counter("symbol_error", 500);
    node.0.write("outage", "");
    assert_eq!(node.health_check(), "");
    node.0.remove("outage");
    assert!(node.health_check().ends_with("new errors during job 5"));
}

#[test]
fn errors_from_before_a_job_outlast_its_epilog_and_are_not_blamed_on_it() {
    let node = Node::strict();
    node.health_check();
    node.port().counter("symbol_error", 500);
    node.0.write("outage", "");
    node.prolog(5);
    node.0.remove("outage");
    assert_eq!(node.epilog(5), "");
    assert!(node.health_check().ends_with("; new errors"));
}

#[test]
fn errors_on_another_port_keep_a_mended_node_drained() {
    for is_down_meanwhile in [true, false] {
        let node = Node::strict();
        node.prolog(7);
        node.port().state(POLLING);
        node.health_check();
        node.port().state(if is_down_meanwhile { POLLING } else { ACTIVE });
        node.0.port("mlx5_0", 1).counter("symbol_error", 40_000);
        node.health_check();
        node.port().state(ACTIVE);
        assert!(node.health_check().ends_with("new errors during job 7"));
    }
}
