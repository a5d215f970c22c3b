//! Validates the flags that the three collectors share.

use std::time::Duration;

use super::flags::Shared;
use super::values::{self, refuse};
use crate::error::{Result, error};
use crate::exposition::{Label, is_valid_name};
use crate::os::output::Output;
use crate::os::tool::Tool;
use crate::run::RunConfig;
use crate::status::{self, Status};

/// What differs between the collectors.
pub struct Profile {
    pub status: Option<Status>,
    pub timeout: Duration,
    pub interval: Option<Duration>,
    pub labels_in_use: &'static [&'static str],
}

/// Also returns `--input`.
pub fn job(flags: Shared, profile: &Profile) -> Result<(RunConfig, Option<String>)> {
    let interval = values::duration("--interval", &flags.interval)?.or(profile.interval);
    let count = values::positive("--count", &flags.count)?;
    let input = values::text("--input", flags.input)?;
    refuse(count.is_some() && interval.is_none(), "--count", "needs --interval")?;
    let reads_once = input.as_deref() == Some("-");
    refuse(reads_once && interval.is_some(), "--interval", "cannot read standard input again")?;
    let job = RunConfig {
        output: output(flags.textfile_dir, flags.output, profile.status)?,
        labels: labels(&flags.label, profile)?,
        timeout: values::duration("--timeout", &flags.timeout)?.unwrap_or(profile.timeout),
        interval,
        count,
        window: None,
        status: profile.status,
    };
    Ok((job, input))
}

/// `flag` is `--` and the tool's usual name. `instead` is the flag that names another source.
pub fn tool(flag: &str, path: Option<String>, sudo: bool, instead: Option<&str>) -> Result<Tool> {
    if let Some(other) = instead.filter(|_| sudo || path.is_some()) {
        return Err(error!(
            "{} contradicts {}, which runs no tool",
            if sudo { "--sudo" } else { flag },
            other
        ));
    }
    let program =
        values::text(flag, path)?.unwrap_or_else(|| flag.trim_start_matches('-').to_owned());
    Ok(Tool { program, sudo })
}

fn output(
    directory: Option<String>,
    file: Option<String>,
    status: Option<Status>,
) -> Result<Output> {
    match (values::text("--textfile-dir", directory)?, values::text("--output", file)?, status) {
        (Some(_), Some(_), _) => Err(error!("--textfile-dir contradicts --output")),
        (Some(_), None, None) => {
            Err(error!("--textfile-dir needs --format prometheus; use --output"))
        }
        (Some(directory), None, Some(status)) => {
            let directory = directory.trim_end_matches('/');
            Ok(Output::Textfile([directory, "/hpc_", status.collector, ".prom"].concat()))
        }
        // Opened anew, standard output would be truncated if it is a log, and refused if a socket.
        (None, Some(file), _) if file != "-" && file != "/dev/stdout" => Ok(Output::File(file)),
        (None, ..) => Ok(Output::Stdout),
    }
}

fn labels(texts: &[String], profile: &Profile) -> Result<Vec<Label>> {
    let mut labels: Vec<Label> = Vec::new();
    for text in texts {
        let refusal = |fault: &str| error!("--label {}: {}", **text, fault);
        let (name, value) =
            values::split_at_equals(text).ok_or_else(|| refusal("expected NAME=VALUE"))?;
        if !is_valid_name(name) {
            return Err(refusal(
                "a name has letters, digits and _, and starts with no digit or __",
            ));
        }
        if profile.labels_in_use.contains(&name)
            || (profile.status.is_some() && status::LABELS.contains(&name))
            || labels.iter().any(|label| label.name == name)
        {
            return Err(refusal("that name is in use; choose another"));
        }
        labels.push(Label { name: name.to_owned(), value: value.to_owned() });
    }
    Ok(labels)
}
