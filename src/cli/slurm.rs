//! The flags of the Slurm collectors. The comments on them are the text of `--help`.

use std::time::Duration;

use regex_lite::Regex;

use super::Command;
use super::groups::{SharedFlags, subcommand};
use super::shared::{self, Profile};
use super::values::{Positive, Span, Text, flag_value, keep, refuse};
use crate::error::Result;
use crate::exposition::{Label, is_valid_name};
use crate::run::RunConfig;
use crate::run::status::StatusSeries;
use crate::scan::cursor::number;
use crate::slurm::jobs::{self, Jobs};
use crate::slurm::nodes::{self, Nodes};
use crate::slurm::queue::{self, Queue};
use crate::slurm::rest::{Endpoint, Rest};
use crate::slurm::scheduler::{self, Scheduler};
use crate::slurm::{Program, Snapshot, Source, SourceCollector, dbd};

subcommand!([shared sudo]
    /// Rollup and RPC statistics of slurmdbd, from sacctmgr show stats.
    #[argh(subcommand, name = "slurmdbd")]
    SlurmdbdFlags {
        /// the sacctmgr program
        #[argh(option, arg_name = "PATH")]
        sacctmgr: Option<Text>,
    }
);

subcommand!([shared sudo]
    /// Slurm's node states, CPUs and GPUs, from scontrol or slurmrestd.
    #[argh(subcommand, name = "nodes")]
    NodesFlags {
        /// the scontrol program
        #[argh(option, arg_name = "PATH")]
        scontrol: Option<Text>,
        /// ask slurmrestd, at http://HOST:PORT or unix:PATH
        #[argh(option, arg_name = "URL")]
        url: Option<Text>,
        /// holds the JWT (default: $SLURM_JWT)
        #[argh(option, arg_name = "FILE")]
        token_file: Option<Text>,
        /// the token's user
        #[argh(option, arg_name = "NAME")]
        user: Option<Text>,
        /// such as v0.0.42 (default: the newest that answers)
        #[argh(option, arg_name = "VERSION")]
        api_version: Option<ApiVersion>,
        /// leave out features that match anywhere
        #[argh(option, arg_name = "RE")]
        ignore_features: Option<Pattern>,
        /// write only the totals
        #[argh(switch)]
        no_per_node: bool,
        /// also write each node's CPUs, memory and GRES
        #[argh(switch)]
        node_resources: bool,
    }
);

subcommand!([shared sudo]
    /// Slurm's jobs by state, partition and reason, from squeue.
    #[argh(subcommand, name = "queue")]
    QueueFlags {
        /// the squeue program
        #[argh(option, arg_name = "PATH")]
        squeue: Option<Text>,
        /// also write series by user and by account
        #[argh(switch)]
        owners: bool,
    }
);

subcommand!([shared sudo]
    /// Scheduling cycles and RPC statistics of slurmctld, from sdiag.
    #[argh(subcommand, name = "scheduler")]
    SchedulerFlags {
        /// the sdiag program
        #[argh(option, arg_name = "PATH")]
        sdiag: Option<Text>,
        /// also write series by user
        #[argh(switch)]
        owners: bool,
    }
);

subcommand!([shared]
    /// The Slurm jobs on this node, from its cgroups.
    #[argh(subcommand, name = "jobs")]
    JobsFlags {
        /// the sysfs mount (default: /sys)
        #[argh(option, arg_name = "DIR")]
        sysfs: Option<Text>,
        /// the proc mount (default: /proc)
        #[argh(option, arg_name = "DIR")]
        procfs: Option<Text>,
        /// the label for a job's id (default: jobid)
        #[argh(option, arg_name = "NAME")]
        job_label: Option<LabelName>,
    }
);

pub struct LabelName(&'static str);

flag_value!(LabelName, "a name of letters, digits and _ that starts with no digit or __", |text| {
    is_valid_name(text).then(|| Self(keep(text)))
});

/// A regular expression that may match anywhere.
pub struct Pattern(Regex);

impl argh::FromArgValue for Pattern {
    fn from_arg_value(text: &str) -> std::result::Result<Self, String> {
        Regex::new(text).map(Self).map_err(|cause| cause.to_string())
    }
}

/// The N of `v0.0.N`.
pub struct ApiVersion(u64);

flag_value!(ApiVersion, "v0.0.37 or later", |text| {
    let version = text.strip_prefix("v0.0.").and_then(|digits| number(digits.as_bytes()));
    version.filter(|&version| version >= 37).map(Self)
});

pub fn slurmdbd(mut flags: SlurmdbdFlags) -> Result<Command> {
    let (config, input) = run_config(flags.shared(), "slurmdbd", dbd::LABELS)?;
    let source = tool_or_saved(&dbd::SACCTMGR, flags.sacctmgr, flags.sudo, input)?;
    Ok(command(source, Box::<dbd::Stats>::default(), config))
}

pub fn nodes(mut flags: NodesFlags) -> Result<Command> {
    let (config, input) = run_config(flags.shared(), "nodes", nodes::LABELS)?;
    for (flag, is_given) in [
        ("--token-file", flags.token_file.is_some()),
        ("--user", flags.user.is_some()),
        ("--api-version", flags.api_version.is_some()),
    ] {
        refuse(is_given && flags.url.is_none(), flag, "needs --url")?;
    }
    let source = match flags.url {
        None => tool_or_saved(&nodes::SCONTROL, flags.scontrol, flags.sudo, input)?,
        Some(Text(url)) => {
            refuse(input.is_some(), "--url", "contradicts --input")?;
            shared::tool(nodes::SCONTROL.flag, flags.scontrol, flags.sudo, Some("--url"))?;
            let user = flags.user.map(|name| name.0);
            let adds_header =
                user.iter().flat_map(|name| name.bytes()).any(|b| b.is_ascii_control());
            refuse(adds_header, "--user", "holds a control character")?;
            Source::Rest(Box::new(Rest::new(
                // argh would quote a URL that it refuses, and with it any password.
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

pub fn queue(mut flags: QueueFlags) -> Result<Command> {
    let (config, input) = run_config(flags.shared(), "queue", queue::LABELS)?;
    let program = if flags.owners { &queue::SQUEUE_WITH_OWNERS } else { &queue::SQUEUE };
    let source = tool_or_saved(program, flags.squeue, flags.sudo, input)?;
    Ok(command(source, Box::new(Queue::new(flags.owners)), config))
}

pub fn scheduler(mut flags: SchedulerFlags) -> Result<Command> {
    let (config, input) = run_config(flags.shared(), "scheduler", scheduler::LABELS)?;
    let source = tool_or_saved(&scheduler::SDIAG, flags.sdiag, flags.sudo, input)?;
    Ok(command(source, Box::new(Scheduler::new(flags.owners)), config))
}

pub fn jobs(mut flags: JobsFlags) -> Result<Command> {
    let (config, input) = run_config(flags.shared(), "jobs", jobs::LABELS)?;
    refuse(input.is_some(), "--input", "has no meaning for jobs; use --sysfs and --procfs")?;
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
    flags: SharedFlags,
    collector: &'static str,
    labels_in_use: &'static [&'static str],
) -> Result<(RunConfig, Option<&'static str>)> {
    let status = Some(StatusSeries { collector, slurm_exporter: true });
    let timeout = Duration::from_secs(30);
    shared::run_config(flags, &Profile { status, timeout, interval: None, labels_in_use })
}

fn tool_or_saved(
    program: &'static Program,
    path: Option<Text>,
    sudo: bool,
    input: Option<&'static str>,
) -> Result<Source> {
    let mut tool = shared::tool(program.flag, path, sudo, input.as_ref().map(|_| "--input"))?;
    tool.environment = program.environment;
    Ok(input.map_or(Source::Tool(tool, program), Source::Saved))
}

fn command(source: Source, snapshot: Box<dyn Snapshot>, config: RunConfig) -> Command {
    Command::Run(Box::new(SourceCollector::new(source, snapshot)), config)
}
