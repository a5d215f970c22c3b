//! Sets up `ib` and `check` from their flags.

mod flags;
#[cfg(feature = "full")]
mod formats;

use std::time::Duration;

use self::flags::*;
use super::flags::{Flags, Given};
use super::shared::{self, InputFlags, OutputFlags, Profile, SudoFlags};
use super::values::refuse;
use super::{Command, Subcommand};
use crate::error::Result;
use crate::ib::Infiniband;
use crate::ib::check::{Check, CheckFormat, Criteria};
use crate::ib::config::{Config, SourceFlag, Wanted};
use crate::ib::counters::Set;
use crate::ib::formats::{Format, Prometheus};
use crate::ib::name_filter::NameFilter;
use crate::ib::sample::PcieRate;
use crate::ib::verdict::{Allowance, Expectations};
use crate::os::process::random_span;
use crate::run::RunConfig;

const TIMEOUT: Duration = Duration::from_secs(10);
/// The longest random delay before the first cycle, however long the interval is.
const MAX_STAGGER: Duration = Duration::from_secs(15);

pub(super) const IB: Subcommand = Subcommand {
    name: "ib",
    about: "Write the link state and counters of InfiniBand and other RDMA ports.",
    groups: &[
        OutputFlags::GROUP,
        IbFlags::GROUP,
        #[cfg(feature = "full")]
        FormatFlags::GROUP,
        ExpectFlags::GROUP,
        #[cfg(feature = "full")]
        PlanFlags::GROUP,
        PortFlags::GROUP,
        SudoFlags::GROUP,
        InputFlags::GROUP,
    ],
    examples: if cfg!(feature = "full") {
        "--textfile-dir /run/hpc-textfile --interval 15s --lean\n--format table --interval 1\n--format csv --peer"
    } else {
        "--textfile-dir /run/hpc-textfile --interval 15s --lean\n--expect-ports 8 --expect-rate 400"
    },
    set_up: collector,
};

pub(super) const CHECK: Subcommand = Subcommand {
    name: "check",
    about: "Judge the ports, and exit with 0 OK, 1 WARNING, 2 CRITICAL or 3 UNKNOWN.\n\
        Without flags it expects one active port, and judges no errors.",
    groups: &[
        ExpectFlags::GROUP,
        #[cfg(feature = "full")]
        PlanFlags::GROUP,
        #[cfg(feature = "full")]
        SettingsFlags::GROUP,
        ErrorFlags::GROUP,
        CheckFlags::GROUP,
        PortFlags::GROUP,
        SudoFlags::GROUP,
    ],
    examples: "--expect-ports 8 --expect-rate 400 --expect-link-layer infiniband\n\
        --since /run/ib.baseline --save /run/ib.baseline",
    set_up: check,
};

fn collector(given: &Given) -> Result<Command> {
    let (flags, expectations): (IbFlags, _) = (given.parse()?, expectations(given)?);
    let name = flags.format.unwrap_or(FormatName::Prometheus);
    let profile = match name {
        FormatName::Prometheus => Profile {
            status: Some(Prometheus::STATUS),
            timeout: TIMEOUT,
            interval: None,
            labels_in_use: Prometheus::LABELS,
        },
        #[cfg(feature = "full")]
        _ => formats::profile(name, given.has("--interval"))?,
        #[cfg(not(feature = "full"))]
        _ => return Err(super::not_built_in("this --format")),
    };
    #[cfg(feature = "full")]
    formats::refuse_flags_of_others(name, given)?;

    let (mut run, input) = shared::run_config(given, &profile)?;
    let format: Box<dyn Format> = match name {
        #[cfg(feature = "full")]
        _ if name != FormatName::Prometheus => {
            formats::format(name, given, expectations, &mut run)?
        }
        _ => {
            // Add a random delay. Otherwise hosts that start together would query their switch at
            // the same moment of every cycle, on the virtual lane that the subnet manager needs.
            let staggered = run.interval.filter(|_| given.has("--peer"));
            run.delay = staggered.map(|interval| random_span(interval.min(MAX_STAGGER)));
            let prefix = flags.prefix.map_or("infiniband", |prefix| prefix.0);
            let format = Prometheus::new(prefix, expectations, flags.lean);
            run.reporter = Box::new(Prometheus::new(prefix, expectations, flags.lean));
            Box::new(format)
        }
    };
    let mut config = config(given, &expectations, format.wanted(), input.is_some())?;
    config.repeats = run.interval.is_some() || run.window.is_some();
    if input.is_some() {
        refuse(
            matches!(config.source, SourceFlag::Sysfs | SourceFlag::Mad),
            "this --source",
            "contradicts --input",
        )?;
        for flag in ["--window", "--peer", "--plan"] {
            refuse(given.has(flag), flag, "contradicts --input")?;
        }
    }
    Ok(Command::Run(Box::new(Infiniband::new(config, input, format)), run))
}

fn check(given: &Given) -> Result<Command> {
    #[cfg(feature = "full")]
    if let Some(path) = given.parse::<SettingsFlags>()?.settings {
        let of_site = super::settings::read(path.0)?;
        let command = super::settings::flags_of_check(&of_site)
            .and_then(|flags| run_check(&flags.overlaid(given)));
        return command.map_err(|error| error.at(path.0));
    }
    // A settings file may have these flags without --since, because it serves runs with and without one.
    let has_allowance = given.has("--max-link-errors") || given.has("--max-link-downs");
    refuse(
        has_allowance && !given.has("--since"),
        "--max-link-errors or --max-link-downs",
        "needs --since",
    )?;
    run_check(given)
}

fn run_check(given: &Given) -> Result<Command> {
    let (config, criteria, format) = parts_of_check(given)?;
    let run = RunConfig::once(criteria.longest_run(), Box::new(format));
    Ok(Command::Run(Box::new(Check::new(config, criteria, format)), run))
}

/// Returns what `check` reads, the criteria that it applies, and its output format.
pub fn parts_of_check(given: &Given) -> Result<(Config, Criteria, CheckFormat)> {
    let (errors, flags): (ErrorFlags, CheckFlags) = (given.parse()?, given.parse()?);
    let criteria = Criteria {
        expectations: expectations(given)?,
        since: errors.since.map(|path| path.0),
        save: errors.save.map(|path| path.0),
        allowance: Allowance {
            link_errors: errors.max_link_errors.map_or(10, |count| count.0),
            link_downs: errors.max_link_downs.map_or(0, |count| count.0),
        },
        timeout: flags.timeout.map_or(TIMEOUT, |span| span.0),
        wait: flags.wait.map_or(Duration::ZERO, |span| span.0),
    };
    let config = config(given, &criteria.expectations, criteria.wanted(), false)?;
    Ok((config, criteria, flags.format.unwrap_or_default()))
}

fn expectations(given: &Given) -> Result<Expectations> {
    let flags: ExpectFlags = given.parse()?;
    refuse(flags.expect_best_rate && !given.has("--peer"), "--expect-best-rate", "needs --peer")?;
    Ok(Expectations {
        ports: flags.expect_ports.map(|count| count.0),
        megabits: flags.expect_rate.map(|rate| rate.0),
        best_rate: flags.expect_best_rate,
        link_layer: flags.expect_link_layer,
        pcie: PcieRate {
            lanes: flags.expect_pcie_width.map(|lanes| lanes.0),
            megatransfers: flags.expect_pcie_speed.map(|speed| speed.0),
        },
        warn_saturated: flags.warn_saturated,
        has_plan: cfg!(feature = "full") && given.has("--plan"),
    })
}

#[cfg_attr(not(feature = "full"), allow(unused_variables))]
fn config(
    given: &Given,
    expected: &Expectations,
    mut wanted: Wanted,
    has_input: bool,
) -> Result<Config> {
    let flags: PortFlags = given.parse()?;
    if flags.peer {
        wanted = Wanted { link_layer: true, state: true, rate: true, lid: true, ..wanted };
    }
    let source = flags.source.unwrap_or(SourceFlag::Auto);
    let skipped_counters: Vec<&'static str> =
        flags.skip_counter.into_iter().map(|name| name.0).collect();
    wanted.counters =
        wanted.counters.without(Set::matching(|row| skipped_counters.contains(&row.file)));
    Ok(Config {
        sysfs: flags.sysfs.map_or("/sys", |path| path.0),
        names: NameFilter { include: flags.device_include, exclude: flags.device_exclude },
        link_layer: flags.link_layer,
        skip_shared: flags.skip_vfs,
        include_managed: flags.include_managed,
        hw_counters: !flags.no_hw_counters,
        skipped_counters,
        source,
        is_perfquery_optional: source == SourceFlag::Auto
            && flags.perfquery.is_none()
            && !given.has("--sudo"),
        peer: flags.peer,
        peer_records: None,
        #[cfg(feature = "full")]
        plan: formats::plan(given, expected.link_layer.or(flags.link_layer))?,
        perfquery: shared::tool(
            "--perfquery",
            flags.perfquery,
            given,
            has_input.then_some("--input"),
        )?,
        wanted,
        repeats: false,
    })
}
