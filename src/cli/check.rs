//! Sets up `check` from its flags and the settings file.

use std::time::Duration;

use argh::FromArgValue;

use super::command::{Command, Subcommand};
use super::flags::{arguments, flags};
use super::node::{ExpectFlags, HistoryFlags, NodeFlags, PortFlags, TIMEOUT};
use super::shared::SudoFlags;
use super::values::{Span, Text, Whole, refuse};
use super::words::Words;
#[cfg(feature = "full")]
use super::{flags::Flags, ib::IbArgs, plan::PlanFlags, settings};
use crate::error::{Error, Result};
use crate::ib::check::{Check, CheckFormat, Line, Options};
use crate::ib::config::Wanted;
use crate::ib::inspector::Setup;
use crate::ib::verdict::Status;
use crate::run::RunConfig;
use crate::text::Out;

pub const CHECK: Subcommand = Subcommand {
    name: "check",
    about: "Judge the ports, and exit with 0 OK, 1 WARNING, 2 CRITICAL or 3 UNKNOWN.\n\
        Without flags it works out which ports are in use, and what they should run at.",
    groups: CheckArgs::GROUPS,
    examples: &[
        "--wait 2m",
        "--expect-ports 8 --expect-rate 400",
        "--since /run/ib.baseline --save /run/ib.baseline",
    ],
    set_up,
};

arguments!(CheckArgs {
    expect: ExpectFlags,
    #[cfg(feature = "full")]
    plan: PlanFlags,
    #[cfg(feature = "full")]
    settings: SettingsFlags,
    history: HistoryFlags,
    baseline: BaselineFlags,
    caller: CallerFlags,
    timing: TimingFlags,
    ports: PortFlags,
    sudo: SudoFlags,
});

flags!(SettingsFlags "" {
    settings: Option<Text> = option "FILE", "also take the flags in IB_OPTIONS and CHECK_OPTIONS of this file";
});

flags!(BaselineFlags "" {
    since: Option<Text> = option "FILE", "judge the errors added since this baseline, not those of 15 minutes";
    save: Option<Text> = option "FILE", "save the counters as a baseline; may be the file of --since";
    max_link_downs: Option<Whole> = option "N", "with --since: warn of more link downs on one port (default: 0)";
});

// Only the caller of `check` can choose these, so the settings do not.
flags!(CallerFlags "Output and timing" {
    forget: bool = switch, "accept the node as it is now, as after a repair";
    format: Option<FormatFlag> = option "FORMAT", "line (default), json or nagios";
});

flags!(TimingFlags "" {
    wait: Option<Span> = option "D", "read again each second while that may help, for this long";
    timeout: Option<Span> = option "D", "give up a reading after this long (default: 10s)";
});

#[derive(Clone, Copy)]
pub struct FormatFlag(&'static dyn CheckFormat);

impl FromArgValue for FormatFlag {
    fn from_arg_value(text: &str) -> std::result::Result<Self, String> {
        match text {
            "line" => Ok(Self(&Line)),
            #[cfg(feature = "full")]
            "json" => Ok(Self(&crate::ib::check::json::Json)),
            #[cfg(feature = "full")]
            "nagios" => Ok(Self(&crate::ib::check::nagios::Nagios)),
            #[cfg(not(feature = "full"))]
            "json" | "nagios" => Err(super::command::not_built_in("it").text().to_owned()),
            _ => Err("expected line|json|nagios".to_owned()),
        }
    }
}

fn set_up(words: &Words) -> Result<Command> {
    #[cfg(feature = "full")]
    if let Some(Text(path)) = words.parse::<SettingsFlags>()?.settings {
        let settings = settings::read(path, crate::os::deadline::Deadline::after(TIMEOUT))?;
        let merged = words_of_settings(&settings).map(|of_site| of_site.overlaid(words));
        let command = merged.and_then(|merged| CheckArgs::parse(&merged)?.command());
        return command.map_err(|error| error.at(path));
    }
    CheckArgs::parse(words)?.command()
}

/// The flags of `IB_OPTIONS` and `CHECK_OPTIONS`. The latter wins on a conflict. Flags that only `ib` has are
/// ignored, because they are in none of `check`'s groups.
#[cfg(feature = "full")]
pub fn words_of_settings(settings: &crate::scan::settings::Settings) -> Result<Words> {
    settings::refuse_wrong_lines(settings, settings::may_be_of_check)?;
    let of_ib =
        settings::words(settings, "IB_OPTIONS", &[IbArgs::GROUPS, CheckArgs::GROUPS].concat())?;
    let of_check = settings::words(settings, "CHECK_OPTIONS", CheckArgs::GROUPS)?;
    Ok(of_ib.overlaid(&of_check).without(CallerFlags::GROUP))
}

impl CheckArgs {
    fn command(self) -> Result<Command> {
        // A settings file may have this flag without --since, because it serves runs with and without one.
        let is_idle = self.baseline.since.is_none() && self.baseline.max_link_downs.is_some();
        #[cfg(feature = "full")]
        let is_idle = is_idle && self.settings.settings.is_none();
        refuse(is_idle, "--max-link-downs", "needs --since")?;
        let options = Options {
            since: self.baseline.since.map(|path| path.0),
            save: self.baseline.save.map(|path| path.0),
            timeout: self.timeout(),
            wait: self.timing.wait.map_or(Duration::ZERO, |span| span.0),
            forgets: self.caller.forget,
            format: self.caller.format.map_or(&Line as _, |flag| flag.0),
        };
        let setup = self.setup(None)?;
        refuse(
            options.forgets && setup.state_dir.is_none(),
            "--forget",
            "with --sysfs needs --state-dir",
        )?;
        let run = RunConfig::once(options.longest_run(), Box::new(options.format));
        Ok(Command::Run(Box::new(Check::new(setup, options)), run))
    }

    pub fn timeout(&self) -> Duration {
        self.timing.timeout.map_or(TIMEOUT, |span| span.0)
    }

    /// `alias` is another name under which the plan may list this node.
    pub fn setup(self, alias: Option<&[u8]>) -> Result<Setup> {
        #[cfg(feature = "full")]
        let plan = self.plan.source(self.expect.layer(&self.ports), alias);
        #[cfg(not(feature = "full"))]
        let plan = alias.and(None);
        let Self { expect, history, ports, sudo, baseline, .. } = self;
        let mut setup =
            NodeFlags { expect, history, ports, sudo }.setup(Wanted::for_verdict(), plan, None)?;
        if let Some(Whole(count)) = baseline.max_link_downs {
            setup.expectations.limits.link_downs = count;
        }
        Ok(setup)
    }
}

/// Monitoring systems show only standard output, so a usage error goes there, in the format that the
/// arguments seem to ask for.
pub fn refusal(arguments: &[&[u8]], error: Error) -> Command {
    let stated = arguments.iter().enumerate().find_map(|(index, word)| {
        let name = match word.strip_prefix(b"--format")? {
            [b'=', name @ ..] => name,
            [] => arguments.get(index + 1)?,
            _ => return None,
        };
        FormatFlag::from_arg_value(str::from_utf8(name).ok()?).ok()
    });
    let FormatFlag(format) = stated.unwrap_or(FormatFlag(&Line));
    let render = move |out: &mut Out| format.write_failure("usage", error.text(), out);
    Command::Print { render: Box::new(render), code: Status::Unknown as u8 }
}
