//! Sets up the Slurm collectors from their flags.

use std::time::Duration;

use super::flags::{Flags, Given, flags};
use super::shared::{self, InputFlags, OutputFlags, Profile, SudoFlags};
use super::values::{Text, flag_value, keep, refuse};
use super::{Command, Subcommand};
use crate::error::Result;
use crate::exposition::is_valid_name;
use crate::run::RunConfig;
use crate::run::status::StatusSeries;
use crate::scan::cursor::number;
use crate::scan::pattern;
use crate::slurm::jobs::{self, Jobs};
use crate::slurm::nodes::{self, Nodes};
use crate::slurm::queue::{self, Queue};
use crate::slurm::rest::{Endpoint, Rest};
use crate::slurm::scheduler::{self, Scheduler};
use crate::slurm::{Program, Snapshot, Source, SourceCollector, dbd};

pub(super) const NODES: Subcommand = Subcommand {
    name: "nodes",
    about: "Write the states, CPUs and GPUs of Slurm's nodes, from scontrol or slurmrestd.",
    groups: &[OutputFlags::GROUP, NodesFlags::GROUP, SudoFlags::GROUP, InputFlags::GROUP],
    examples: "--textfile-dir /run/hpc-textfile --no-per-node\n--url http://head:6820 --token-file /etc/slurm/token",
    set_up: nodes,
};

flags!(NodesFlags "What to read" {
    no_per_node: bool = switch, "write only the totals";
    node_resources: bool = switch, "also write each node's CPUs, memory and GRES";
    ignore_features: Option<Pattern> = option "RE", "leave out features that match anywhere";
    url: Option<Text> = option "URL", "ask slurmrestd at http://HOST:PORT or unix:PATH, not scontrol";
    token_file: Option<Text> = option "FILE", "with --url: the file of the JWT (default: $SLURM_JWT)";
    user: Option<Text> = option "NAME", "with --url: the token's user";
    api_version: Option<ApiVersion> = option "VERSION", "with --url: such as v0.0.42 (default: the newest that answers)";
    scontrol: Option<Text> = option "PATH", "the scontrol program";
});

pub(super) const QUEUE: Subcommand = Subcommand {
    name: "queue",
    about: "Write Slurm's jobs by state, partition and reason, from squeue.",
    groups: &[OutputFlags::GROUP, QueueFlags::GROUP, SudoFlags::GROUP, InputFlags::GROUP],
    examples: EXAMPLES_WITH_OWNERS,
    set_up: queue,
};

const EXAMPLES_WITH_OWNERS: &str = "--textfile-dir /run/hpc-textfile --interval 1m\n--owners";

flags!(QueueFlags "What to read" {
    owners: bool = switch, "also write series by user and by account";
    squeue: Option<Text> = option "PATH", "the squeue program";
});

pub(super) const SCHEDULER: Subcommand = Subcommand {
    name: "scheduler",
    about: "Write slurmctld's scheduling cycles and RPC statistics, from sdiag.",
    groups: &[OutputFlags::GROUP, SchedulerFlags::GROUP, SudoFlags::GROUP, InputFlags::GROUP],
    examples: EXAMPLES_WITH_OWNERS,
    set_up: scheduler,
};

flags!(SchedulerFlags "What to read" {
    owners: bool = switch, "also write series by user";
    sdiag: Option<Text> = option "PATH", "the sdiag program";
});

pub(super) const JOBS: Subcommand = Subcommand {
    name: "jobs",
    about: "Write the Slurm jobs that run on this node, from its cgroups.",
    groups: &[OutputFlags::GROUP, JobsFlags::GROUP],
    examples: "--textfile-dir /run/hpc-textfile --interval 15s\n--job-label hpc_job",
    set_up: jobs,
};

flags!(JobsFlags "What to read" {
    job_label: Option<LabelName> = option "NAME", "the label for a job's id (default: jobid)";
    sysfs: Option<Text> = option "DIR", "the sysfs mount (default: /sys)";
    procfs: Option<Text> = option "DIR", "the proc mount (default: /proc)";
});

pub(super) const SLURMDBD: Subcommand = Subcommand {
    name: "slurmdbd",
    about: "Write slurmdbd's rollup and RPC statistics, from sacctmgr show stats.",
    groups: &[OutputFlags::GROUP, SlurmdbdFlags::GROUP, SudoFlags::GROUP, InputFlags::GROUP],
    examples: "--textfile-dir /run/hpc-textfile --interval 5m\n--sudo",
    set_up: slurmdbd,
};

flags!(SlurmdbdFlags "What to read" {
    sacctmgr: Option<Text> = option "PATH", "the sacctmgr program";
});

pub struct LabelName(&'static str);

flag_value!(LabelName, "a name of letters, digits and _ that starts with no digit or __", |text| {
    is_valid_name(text).then(|| Self(keep(text)))
});

/// A regular expression that may match anywhere.
pub struct Pattern(pattern::Pattern);

impl argh::FromArgValue for Pattern {
    fn from_arg_value(text: &str) -> std::result::Result<Self, String> {
        pattern::compile(text).map(Self)
    }
}

/// The N of `v0.0.N`.
pub struct ApiVersion(u64);

flag_value!(ApiVersion, "v0.0.37 or later", |text| {
    let version = text.strip_prefix("v0.0.").and_then(|digits| number(digits.as_bytes()));
    version.filter(|&version| version >= 37).map(Self)
});

fn slurmdbd(given: &Given) -> Result<Command> {
    let flags: SlurmdbdFlags = given.parse()?;
    let (config, input) = run_config(given, "slurmdbd", dbd::LABELS)?;
    let source = tool_or_saved(&dbd::SACCTMGR, flags.sacctmgr, given, input)?;
    Ok(command(source, Box::<dbd::Stats>::default(), config))
}

fn nodes(given: &Given) -> Result<Command> {
    let flags: NodesFlags = given.parse()?;
    let (config, input) = run_config(given, "nodes", nodes::LABELS)?;
    for flag in ["--token-file", "--user", "--api-version"] {
        refuse(given.has(flag) && flags.url.is_none(), flag, "needs --url")?;
    }
    let source = match flags.url {
        None => tool_or_saved(&nodes::SCONTROL, flags.scontrol, given, input)?,
        Some(Text(url)) => {
            refuse(input.is_some(), "--url", "contradicts --input")?;
            shared::tool(nodes::SCONTROL.flag, flags.scontrol, given, Some("--url"))?;
            let user = flags.user.map(|name| name.0);
            let adds_header =
                user.iter().flat_map(|name| name.bytes()).any(|b| b.is_ascii_control());
            refuse(adds_header, "--user", "holds a control character")?;
            Source::Rest(Box::new(Rest::new(
                // Parse the URL here, because argh's error would quote it, including any password.
                Endpoint::parse(url).map_err(|error| error.at("--url"))?,
                flags.token_file.map(|path| path.0),
                user,
                flags.api_version.map(|version| version.0),
            )))
        }
    };
    refuse(
        flags.no_per_node && flags.node_resources,
        "--node-resources",
        "contradicts --no-per-node",
    )?;
    let detail = nodes::Detail { states: !flags.no_per_node, resources: flags.node_resources };
    let snapshot = Nodes::new(detail, flags.ignore_features.map(|pattern| pattern.0));
    Ok(command(source, Box::new(snapshot), config))
}

fn queue(given: &Given) -> Result<Command> {
    let flags: QueueFlags = given.parse()?;
    let (config, input) = run_config(given, "queue", queue::LABELS)?;
    let program = if flags.owners { &queue::SQUEUE_WITH_OWNERS } else { &queue::SQUEUE };
    let source = tool_or_saved(program, flags.squeue, given, input)?;
    Ok(command(source, Box::new(Queue::new(flags.owners)), config))
}

fn scheduler(given: &Given) -> Result<Command> {
    let flags: SchedulerFlags = given.parse()?;
    let (config, input) = run_config(given, "scheduler", scheduler::LABELS)?;
    let source = tool_or_saved(&scheduler::SDIAG, flags.sdiag, given, input)?;
    Ok(command(source, Box::new(Scheduler::new(flags.owners)), config))
}

fn jobs(given: &Given) -> Result<Command> {
    let flags: JobsFlags = given.parse()?;
    let (config, _) = run_config(given, "jobs", jobs::LABELS)?;
    let job_label = flags.job_label.map_or("jobid", |name| name.0);
    let is_taken = jobs::LABELS.contains(&job_label)
        || config.labels.iter().any(|label| label.name == job_label);
    refuse(is_taken, job_label, "is in use; choose another --job-label or --label")?;
    let sysfs = flags.sysfs.map_or("/sys", |path| path.0);
    let procfs = flags.procfs.map_or("/proc", |path| path.0);
    Ok(Command::Run(Box::new(Jobs::new(jobs::Config { sysfs, procfs, job_label })), config))
}

/// Returns the configuration, and the path of `--input`.
fn run_config(
    given: &Given,
    collector: &'static str,
    labels_in_use: &'static [&'static str],
) -> Result<(RunConfig, Option<&'static str>)> {
    let status = Some(StatusSeries { collector, slurm_exporter: true });
    let timeout = Duration::from_secs(30);
    shared::run_config(given, &Profile { status, timeout, interval: None, labels_in_use })
}

fn tool_or_saved(
    program: &'static Program,
    path: Option<Text>,
    given: &Given,
    input: Option<&'static str>,
) -> Result<Source> {
    let mut tool = shared::tool(program.flag, path, given, input.as_ref().map(|_| "--input"))?;
    tool.environment = program.environment;
    Ok(input.map_or(Source::Tool(tool, program), Source::Saved))
}

fn command(source: Source, snapshot: Box<dyn Snapshot>, config: RunConfig) -> Command {
    Command::Run(Box::new(SourceCollector::new(source, snapshot)), config)
}
