//! Sets up `check` from its flags and the settings file.

use std::time::Duration;

use argh::FromArgValue;

use super::command::{Command, Subcommand};
use super::flags::{arguments, flags};
use super::node::{ExpectFlags, PortFlags, TIMEOUT};
use super::shared::SudoFlags;
use super::values::{Span, Text, Whole, refuse};
use super::words::Words;
#[cfg(feature = "full")]
use super::{flags::Flags, ib::IbArgs, plan::PlanFlags, settings};
use crate::error::{Error, Result};
use crate::ib::check::{BaselineFiles, Check, CheckFormat, Criteria, Line};
use crate::ib::inspector::Setup;
use crate::ib::verdict::{Allowance, Status};
use crate::run::RunConfig;
use crate::text::Out;

pub const CHECK: Subcommand = Subcommand {
    name: "check",
    about: "Judge the ports, and exit with 0 OK, 1 WARNING, 2 CRITICAL or 3 UNKNOWN.\n\
        Without flags it expects one active port, and judges no errors.",
    groups: CheckArgs::GROUPS,
    examples: &[
        "--expect-ports 8 --expect-rate 400 --expect-link-layer infiniband",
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
    errors: ErrorFlags,
    caller: CallerFlags,
    timing: TimingFlags,
    ports: PortFlags,
    sudo: SudoFlags,
});

flags!(SettingsFlags "" {
    settings: Option<Text> = option "FILE", "also take the flags in IB_OPTIONS and CHECK_OPTIONS of this file";
});

flags!(ErrorFlags "New errors" {
    since: Option<Text> = option "FILE", "judge the errors added since this baseline was saved";
    save: Option<Text> = option "FILE", "save the counters as a baseline; may be the file of --since";
    max_link_errors: Option<Whole> = option "N", "warn of more new link errors on one port (default: 10)";
    max_link_downs: Option<Whole> = option "N", "warn of more new link downs on one port (default: 0)";
});

// Only the caller of `check` can choose these, so the settings do not.
flags!(CallerFlags "Output and timing" {
    format: Option<FormatFlag> = option "FORMAT", "line (default), json or nagios";
});

flags!(TimingFlags "" {
    wait: Option<Span> = option "D", "read again each second until the status is OK, for this long";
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
        let settings = settings::read(path)?;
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
    let of_ib =
        settings::words(settings, "IB_OPTIONS", &[IbArgs::GROUPS, CheckArgs::GROUPS].concat())?;
    let of_check = settings::words(settings, "CHECK_OPTIONS", CheckArgs::GROUPS)?;
    Ok(of_ib.overlaid(&of_check).without(CallerFlags::GROUP))
}

impl CheckArgs {
    fn command(self) -> Result<Command> {
        // A settings file may have these flags without --since, because it serves runs with and without one.
        let ErrorFlags { since, max_link_errors, max_link_downs, .. } = self.errors;
        let is_idle = since.is_none() && max_link_errors.or(max_link_downs).is_some();
        #[cfg(feature = "full")]
        let is_idle = is_idle && self.settings.settings.is_none();
        refuse(is_idle, "--max-link-errors or --max-link-downs", "needs --since")?;
        let format = self.caller.format.map_or(&Line as _, |flag| flag.0);
        let files = BaselineFiles {
            since: self.errors.since.map(|path| path.0),
            save: self.errors.save.map(|path| path.0),
        };
        let criteria = self.criteria(files.since.or(files.save).is_some());
        let run = RunConfig::once(criteria.longest_run(), Box::new(format));
        let check = Check::new(self.setup(&criteria, None)?, criteria, files, format);
        Ok(Command::Run(Box::new(check), run))
    }

    pub fn criteria(&self, keeps_baseline: bool) -> Criteria {
        Criteria {
            keeps_baseline,
            allowance: Allowance {
                link_errors: self.errors.max_link_errors.map_or(10, |count| count.0),
                link_downs: self.errors.max_link_downs.map_or(0, |count| count.0),
            },
            timeout: self.timing.timeout.map_or(TIMEOUT, |span| span.0),
            wait: self.timing.wait.map_or(Duration::ZERO, |span| span.0),
        }
    }

    /// `alias` is another name under which the plan may list this node.
    pub fn setup(self, criteria: &Criteria, alias: Option<&[u8]>) -> Result<Setup> {
        #[cfg(feature = "full")]
        let plan = self.plan.source(self.expect.layer(&self.ports), alias);
        #[cfg(not(feature = "full"))]
        let plan = alias.and(None);
        let expectations = self.expect.expectations(&self.ports, plan.is_some())?;
        let config = self.ports.config(&self.sudo, criteria.wanted(&expectations), false)?;
        Ok(Setup { config, input: None, expectations, plan })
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
