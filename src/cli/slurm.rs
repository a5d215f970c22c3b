//! Sets up the Slurm collectors from their flags.

use std::time::Duration;

use super::command::{Command, Subcommand};
use super::flags::{arguments, flags};
use super::shared::{self, InputFlags, OutputFlags, Profile, SudoFlags};
use super::values::{Text, flag_value, keep, refuse};
use crate::error::Result;
use crate::exposition::is_valid_name;
use crate::run::RunConfig;
use crate::run::status::StatusSeries;
use crate::scan::cursor::number;
use crate::scan::pattern;
use crate::slurm::jobs::{self, Jobs};
use crate::slurm::nodes::{self, Nodes};
use crate::slurm::queue::{self, Privacy, Queue};
use crate::slurm::rest::{Endpoint, Rest};
use crate::slurm::scheduler::{self, Scheduler};
use crate::slurm::{Program, Snapshot, Source, SourceCollector, dbd};

pub const NODES: Subcommand = Subcommand {
    name: "nodes",
    about: "Write the states, CPUs and GPUs of Slurm's nodes, from scontrol or slurmrestd.",
    groups: NodesArgs::GROUPS,
    examples: &[
        "--textfile-dir /run/hpc-textfile --no-per-node",
        "--url http://head:6820 --token-file /etc/slurm/token",
    ],
    set_up: |words| nodes(NodesArgs::parse(words)?),
};

arguments!(NodesArgs {
    output: OutputFlags,
    flags: NodesFlags,
    sudo: SudoFlags,
    input: InputFlags,
});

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

pub const QUEUE: Subcommand = Subcommand {
    name: "queue",
    about: "Write Slurm's jobs by state, partition and reason, from squeue.",
    groups: QueueArgs::GROUPS,
    examples: EXAMPLES_WITH_OWNERS,
    set_up: |words| queue(QueueArgs::parse(words)?),
};

const EXAMPLES_WITH_OWNERS: &[&str] =
    &["--textfile-dir /run/hpc-textfile --interval 1m", "--owners"];

arguments!(QueueArgs {
    output: OutputFlags,
    flags: QueueFlags,
    sudo: SudoFlags,
    input: InputFlags,
});

flags!(QueueFlags "What to read" {
    owners: bool = switch, "also write series by user and by account";
    squeue: Option<Text> = option "PATH", "the squeue program";
});

pub const SCHEDULER: Subcommand = Subcommand {
    name: "scheduler",
    about: "Write slurmctld's scheduling cycles and RPC statistics, from sdiag.",
    groups: SchedulerArgs::GROUPS,
    examples: EXAMPLES_WITH_OWNERS,
    set_up: |words| scheduler(SchedulerArgs::parse(words)?),
};

arguments!(SchedulerArgs {
    output: OutputFlags,
    flags: SchedulerFlags,
    sudo: SudoFlags,
    input: InputFlags,
});

flags!(SchedulerFlags "What to read" {
    owners: bool = switch, "also write series by user";
    sdiag: Option<Text> = option "PATH", "the sdiag program";
});

pub const JOBS: Subcommand = Subcommand {
    name: "jobs",
    about: "Write the Slurm jobs that run on this node, from its cgroups.",
    groups: JobsArgs::GROUPS,
    examples: &["--textfile-dir /run/hpc-textfile --interval 15s", "--job-label hpc_job"],
    set_up: |words| jobs(JobsArgs::parse(words)?),
};

arguments!(JobsArgs { output: OutputFlags, flags: JobsFlags });

flags!(JobsFlags "What to read" {
    job_label: Option<LabelName> = option "NAME", "the label for a job's id (default: jobid)";
    sysfs: Option<Text> = option "DIR", "the sysfs mount (default: /sys)";
    procfs: Option<Text> = option "DIR", "the proc mount (default: /proc)";
});

pub const SLURMDBD: Subcommand = Subcommand {
    name: "slurmdbd",
    about: "Write slurmdbd's rollup and RPC statistics, from sacctmgr show stats.",
    groups: SlurmdbdArgs::GROUPS,
    examples: &["--textfile-dir /run/hpc-textfile --interval 5m", "--sudo"],
    set_up: |words| slurmdbd(SlurmdbdArgs::parse(words)?),
};

arguments!(SlurmdbdArgs {
    output: OutputFlags,
    flags: SlurmdbdFlags,
    sudo: SudoFlags,
    input: InputFlags,
});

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

fn slurmdbd(SlurmdbdArgs { output, flags, sudo, input }: SlurmdbdArgs) -> Result<Command> {
    let config = run_config(&output, input.path(), "slurmdbd", dbd::LABELS)?;
    let source = tool_or_saved(&dbd::SACCTMGR, flags.sacctmgr, &sudo, input.path())?;
    Ok(command(source, Box::<dbd::Stats>::default(), config))
}

fn nodes(NodesArgs { output, flags, sudo, input }: NodesArgs) -> Result<Command> {
    let config = run_config(&output, input.path(), "nodes", nodes::LABELS)?;
    for (is_given, flag) in [
        (flags.token_file.is_some(), "--token-file"),
        (flags.user.is_some(), "--user"),
        (flags.api_version.is_some(), "--api-version"),
    ] {
        refuse(is_given && flags.url.is_none(), flag, "needs --url")?;
    }
    let source = match flags.url {
        None => tool_or_saved(&nodes::SCONTROL, flags.scontrol, &sudo, input.path())?,
        Some(Text(url)) => {
            refuse(input.path().is_some(), "--url", "contradicts --input")?;
            shared::tool(nodes::SCONTROL.flag, flags.scontrol, &sudo, Some("--url"))?;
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

fn queue(QueueArgs { output, flags, sudo, input }: QueueArgs) -> Result<Command> {
    let config = run_config(&output, input.path(), "queue", queue::LABELS)?;
    let program = if flags.owners { &queue::SQUEUE_WITH_OWNERS } else { &queue::SQUEUE };
    let source = tool_or_saved(program, flags.squeue, &sudo, input.path())?;
    let privacy = if let Source::Tool(squeue, _) = &source { Privacy::of(squeue) } else { None };
    Ok(command(source, Box::new(Queue::new(flags.owners).with_privacy(privacy)), config))
}

fn scheduler(SchedulerArgs { output, flags, sudo, input }: SchedulerArgs) -> Result<Command> {
    let config = run_config(&output, input.path(), "scheduler", scheduler::LABELS)?;
    let source = tool_or_saved(&scheduler::SDIAG, flags.sdiag, &sudo, input.path())?;
    Ok(command(source, Box::new(Scheduler::new(flags.owners)), config))
}

fn jobs(JobsArgs { output, flags }: JobsArgs) -> Result<Command> {
    let config = run_config(&output, None, "jobs", jobs::LABELS)?;
    let job_label = flags.job_label.map_or("jobid", |name| name.0);
    let is_taken = jobs::LABELS.contains(&job_label)
        || config.labels.iter().any(|label| label.name == job_label);
    refuse(is_taken, job_label, "is in use; choose another --job-label or --label")?;
    let sysfs = flags.sysfs.map_or("/sys", |path| path.0);
    let procfs = flags.procfs.map_or("/proc", |path| path.0);
    Ok(Command::Run(Box::new(Jobs::new(jobs::Config { sysfs, procfs, job_label })), config))
}

fn run_config(
    output: &OutputFlags,
    input: Option<&str>,
    collector: &'static str,
    labels_in_use: &'static [&'static str],
) -> Result<RunConfig> {
    let status = Some(StatusSeries { collector, slurm_exporter: true });
    let timeout = Duration::from_secs(30);
    output.run_config(input, &Profile { status, timeout, interval: None, labels_in_use })
}

fn tool_or_saved(
    program: &'static Program,
    path: Option<Text>,
    sudo: &SudoFlags,
    input: Option<&'static str>,
) -> Result<Source> {
    let mut tool = shared::tool(program.flag, path, sudo, input.map(|_| "--input"))?;
    tool.environment = program.environment;
    Ok(input.map_or(Source::Tool(tool, program), Source::Saved))
}

fn command(source: Source, snapshot: Box<dyn Snapshot>, config: RunConfig) -> Command {
    Command::Run(Box::new(SourceCollector::new(source, snapshot)), config)
}
