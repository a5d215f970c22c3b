//! The flags that the collectors share.

use std::time::Duration;

use super::flags::flags;
use super::values::{Positive, Span, Text, refuse};
use crate::error::{Result, error};
use crate::exposition::Label;
use crate::os::output::Output;
use crate::os::tool::{Environment, Tool};
use crate::run::status::{self, StatusSeries};
use crate::run::{LogOnly, RunConfig};

flags!(OutputFlags "Output and timing" {
    textfile_dir: Option<Text> = option "DIR", "replace DIR/hpc_COMMAND.prom atomically (Prometheus's format only)";
    output: Option<Text> = option "FILE", "replace this file atomically (default: standard output)";
    label: Vec<Label> = option "NAME=VALUE", "add this label to every series; repeatable (Prometheus and influx)";
    interval: Option<Span> = option "D", "keep running, and collect this often (default: run once)";
    count: Option<Positive> = option "N", "with --interval: stop after N cycles";
    remove_on_exit: bool = switch, "with --interval: remove the file on SIGTERM, SIGINT or SIGHUP";
    timeout: Option<Span> = option "D", "give up a cycle after this long (default: ib 10s, cables 2m, else 30s)";
});

flags!(SudoFlags "" {
    sudo: bool = switch, "run the tool through sudo -n";
});

flags!(InputFlags "" {
    input: Option<Text> = option "FILE", "read saved output of the tool instead (- is standard input)";
});

/// The defaults and restrictions that differ between collectors.
pub struct Profile {
    /// The status series, or `None` for formats other than Prometheus.
    pub status: Option<StatusSeries>,
    pub timeout: Duration,
    pub interval: Option<Duration>,
    /// The names that `--label` rejects. Never add to this list: a name that one release accepted
    /// must stay valid. If a newer metric has a label of the same name, the metric's label wins.
    pub labels_in_use: &'static [&'static str],
}

impl InputFlags {
    pub fn path(&self) -> Option<&'static str> {
        self.input.map(|path| path.0)
    }
}

impl OutputFlags {
    /// `input` is the path of `--input`.
    pub fn run_config(&self, input: Option<&str>, profile: &Profile) -> Result<RunConfig> {
        let interval = self.interval.map(|span| span.0).or(profile.interval);
        refuse(self.count.is_some() && interval.is_none(), "--count", "needs --interval")?;
        let reads_once = input == Some("-");
        refuse(reads_once && interval.is_some(), "--interval", "cannot read standard input again")?;
        check_labels(&self.label, profile)?;
        let output = output(self.textfile_dir, self.output, profile.status)?;
        let has_file = interval.is_some() && !matches!(output, Output::Stdout);
        refuse(
            self.remove_on_exit && !has_file,
            "--remove-on-exit",
            "needs --interval and a file",
        )?;
        Ok(RunConfig {
            output,
            removes_on_stop: self.remove_on_exit,
            labels: self.label.iter().map(|&Label { name, value }| Label { name, value }).collect(),
            timeout: self.timeout.map_or(profile.timeout, |span| span.0),
            interval,
            count: self.count.map(|count| count.0),
            window: None,
            delay: None,
            quits_on_key: false,
            reporter: match profile.status {
                Some(status) => Box::new(status),
                None => Box::new(LogOnly),
            },
        })
    }
}

/// Sets up a tool from its flag, such as `--scontrol`, which also gives the default program name.
/// `instead` is a flag such as `--input`, if the user gave one that replaces the tool.
pub fn tool(
    flag: &'static str,
    path: Option<Text>,
    &SudoFlags { sudo }: &SudoFlags,
    instead: Option<&str>,
) -> Result<Tool> {
    if let Some(other) = instead.filter(|_| sudo || path.is_some()) {
        let given = if sudo { "--sudo" } else { flag };
        return Err(error!("{} contradicts {}, which runs no tool", given, other));
    }
    let program = path.map_or(flag.trim_start_matches('-'), |path| path.0);
    Ok(Tool { program, sudo, environment: Environment::default() })
}

fn output(
    directory: Option<Text>,
    file: Option<Text>,
    status: Option<StatusSeries>,
) -> Result<Output> {
    match (directory, file, status) {
        (Some(_), Some(_), _) => Err(error!("--textfile-dir contradicts --output")),
        (Some(_), None, None) => {
            Err(error!("--textfile-dir needs --format prometheus; use --output"))
        }
        (Some(Text(directory)), None, Some(status)) => {
            let directory = directory.trim_end_matches('/');
            Ok(Output::Textfile([directory, "/hpc_", status.collector, ".prom"].concat().leak()))
        }
        // Do not reopen /dev/stdout: that would truncate a log file, and fail on a socket.
        (None, Some(Text(file)), _) if file != "-" && file != "/dev/stdout" => {
            Ok(Output::File(file))
        }
        (None, ..) => Ok(Output::Stdout),
    }
}

fn check_labels(labels: &[Label], profile: &Profile) -> Result<()> {
    for (index, &Label { name, .. }) in labels.iter().enumerate() {
        if profile.labels_in_use.contains(&name)
            || (profile.status.is_some() && status::LABELS.contains(&name))
            || labels[..index].iter().any(|earlier| earlier.name == name)
        {
            return Err(error!("--label {}: that name is in use; choose another", name));
        }
    }
    Ok(())
}
