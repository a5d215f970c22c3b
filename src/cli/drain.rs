//! Sets up `drain` from its flags, the settings file and Slurm's variables.

use std::time::Duration;

use rustix::io::Errno;

use super::check::{self, CheckArgs};
use super::command::{Command, Subcommand, print};
use super::flags::{Flags, flags};
use super::node::HistoryFlags;
use super::settings;
use super::values::{duration, flag_value, keep};
use super::words::Words;
use crate::drain::{Configuration, Directory, Drain, Limit, Options, Role, Site};
use crate::error::{Cause, Error, Result, error};
use crate::ib::inspector::Setup;
use crate::os::process::{host_name, short_name, variable};
use crate::os::tool::{Environment, Tool};
use crate::scan::cursor::number;
use crate::scan::settings::Settings;
use crate::text::{Lossy, message};

const WAIT: Duration = Duration::from_secs(30);

pub const DRAIN: Subcommand = Subcommand {
    name: "drain",
    about: "Drain this node in Slurm while its ports are faulty, and resume it afterwards.\n\
        Slurm runs it as hpc-textfile-drain. It reads IB_OPTIONS, CHECK_OPTIONS, DRAIN_OPTIONS and\n\
        DRAIN_ON_WARNING from /etc/default/hpc-textfile.",
    groups: &[DrainFlags::GROUP, HistoryFlags::GROUP],
    examples: &["--dry-run", "--dry-run --wait 0 --limit 50"],
    set_up: drain,
};

flags!(DrainFlags "Flags" {
    dry_run: bool = switch, "decide and log, but change nothing in Slurm";
    limit: Option<Limit> = option "N|P%", "keep at most N nodes, or P% of a partition, drained (default: 25%)";
    wait: Option<Delay> = option "D", "after a boot, wait this long for the links (default and most: 30s)";
    grace: Option<Delay> = option "D", "drain for a port in INIT only after this long (default: 10m)";
    drain_unreadable: bool = switch, "also drain when an adapter has been unreadable for --grace";
    fail_prolog: bool = switch, "fail the Prolog on a CRITICAL node, so that the job does not start";
});

/// The hook has no flags for the check itself, and takes those from the settings.
struct DrainArgs {
    flags: DrainFlags,
    check: CheckArgs,
}

impl DrainArgs {
    fn parse(settings: &Settings, words: &Words) -> Result<Self> {
        settings::refuse_wrong_lines(settings, |_| true)?;
        let merged = settings::words(settings, "DRAIN_OPTIONS", DRAIN.groups)?.overlaid(words);
        // This checks the flags of the history too, so that an error in them names the right setting.
        merged.parse::<HistoryFlags>().map_err(|error| error.at("DRAIN_OPTIONS"))?;
        // The hook has its own baselines.
        let of_check =
            check::words_of_settings(settings)?.without_flags(&["--since", "--save", "--settings"]);
        Ok(Self {
            flags: merged.parse().map_err(|error| error.at("DRAIN_OPTIONS"))?,
            check: CheckArgs::parse(&of_check.overlaid(&merged.without(DrainFlags::GROUP)))?,
        })
    }
}

/// A duration that may be zero.
pub struct Delay(Duration);

flag_value!(Delay, "a duration, such as 0, 10, 250ms, 15s, 1m or 1h", |text| match text {
    "0" | "0s" => Some(Self(Duration::ZERO)),
    _ => duration(text.as_bytes()).map(Self),
});
flag_value!(
    Limit,
    "a number of nodes, or a percentage such as 25%",
    |text| match text.as_bytes() {
        [digits @ .., b'%'] => number(digits).filter(|&percent| percent <= 100).map(Self::Percent),
        digits => number(digits).map(Self::Nodes),
    }
);

fn drain(words: &Words) -> Result<Command> {
    let role = match variable("SLURM_SCRIPT_CONTEXT").as_deref().unwrap_or_default() {
        b"prolog_slurmd" => Role::Prolog,
        b"epilog_slurmd" => Role::Epilog,
        // These hooks run on another host or as the job's user, so `drain` does nothing in them.
        context
            if ["_slurmctld", "_task", "_srun"]
                .iter()
                .any(|end| context.ends_with(end.as_bytes())) =>
        {
            return Ok(print(|_| {}));
        }
        _ => Role::HealthCheck,
    };
    let is_manual_dry_run = words.parse::<DrainFlags>()?.dry_run;
    let words = words.clone();
    Ok(command(is_manual_dry_run, move |settings, node| {
        let arguments = DrainArgs::parse(settings, &words);
        let site = arguments.and_then(|arguments| site(arguments, settings, role, node));
        site.map_err(|error| error.at(settings_path()))
    }))
}

/// Reports wrong arguments of a Slurm hook like wrong settings:
/// in the log and the metrics, with exit code 0.
pub fn refusal(error: Error) -> Command {
    command(false, move |_, _| Err(Error::new(error.text())))
}

/// `site` builds the hook's configuration from the settings and the node's name.
fn command(
    is_manual_dry_run: bool,
    site: impl Fn(&Settings, &[u8]) -> Result<(Site, Setup)> + 'static,
) -> Command {
    let node = variable("SLURMD_NODENAME").unwrap_or_else(|| short_name(&host_name()).to_vec());
    let baselines =
        text_or(variable("HPC_TEXTFILE_BASELINES").as_deref(), "/run/hpc-textfile/slurm");
    let directory = Directory(keep(&message!("{}/{}", baselines, Lossy(&node))));
    let configure = Box::new(move |deadline| {
        let settings = match settings::read(settings_path(), deadline) {
            Err(error) if error.cause() == Cause::System(Errno::NOENT) => Ok(Settings::default()),
            other => other,
        };
        let textfile_dir = settings.as_ref().ok().map(|settings| settings.value("TEXTFILE_DIR"));
        let metrics_file =
            [text_or(textfile_dir, "/run/hpc-textfile"), "/hpc_drain.prom"].concat().leak();
        Configuration { site: settings.and_then(|settings| site(&settings, &node)), metrics_file }
    });
    let drain = Drain { configure, directory, is_hook: is_hook(), is_manual_dry_run };
    Command::Call(Box::new(|| drain.run()))
}

fn settings_path() -> &'static str {
    text_or(variable("HPC_TEXTFILE_SETTINGS").as_deref(), "/etc/default/hpc-textfile")
}

/// Whether Slurm started this process. Slurm takes any exit code but 0 to mean that the node is broken.
pub fn is_hook() -> bool {
    variable("SLURMD_NODENAME").is_some() || variable("SLURM_SCRIPT_CONTEXT").is_some()
}

fn site(
    DrainArgs { flags, check }: DrainArgs,
    settings: &Settings,
    role: Role,
    node: &[u8],
) -> Result<(Site, Setup)> {
    let on_warning = settings.value("DRAIN_ON_WARNING");
    let drains_on_warning = matches!(on_warning, b"yes" | b"true" | b"1");
    let setting_error = (!drains_on_warning
        && !matches!(on_warning, b"" | b"no" | b"false" | b"0"))
    .then(|| {
        error!("DRAIN_ON_WARNING is '{}', which counts as no; write yes or no", Lossy(on_warning))
    });
    let default = Options::default();
    let options = Options {
        role,
        is_dry_run: flags.dry_run,
        limit: flags.limit.unwrap_or(default.limit),
        grace: flags.grace.map_or(default.grace, |grace| grace.0),
        drains_on_warning,
        drains_unreadable: flags.drain_unreadable,
        fails_prolog: flags.fail_prolog,
    };

    let timeout = check.timeout();
    let wait = flags.wait.map_or(WAIT, |wait| wait.0.min(WAIT));
    let setup = check.setup(Some(node))?;

    // With this format, scontrol prints a node's boot time as a number.
    let mut set = vec!["SLURM_TIME_FORMAT=%s"];
    if let path @ [_, ..] = settings.value("SLURM_CONF") {
        set.push(keep(&message!("SLURM_CONF={}", Lossy(path))));
    }
    let program = text_or(Some(settings.value("SCONTROL")), "scontrol");
    // Remove the user's SCONTROL_* variables, because they change scontrol's output.
    let scontrol = Tool {
        program,
        sudo: false,
        environment: Environment { set: set.leak(), remove: &["SCONTROL_", "SLURM_CLUSTERS="] },
    };
    let job = variable("SLURM_JOB_ID").and_then(|id| number(&id));
    Ok((Site { node: node.to_vec(), job, timeout, wait, options, scontrol, setting_error }, setup))
}

fn text_or(text: Option<&[u8]>, default: &'static str) -> &'static str {
    text.filter(|text| !text.is_empty()).map_or(default, |text| keep(&message!("{}", Lossy(text))))
}
