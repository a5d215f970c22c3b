//! Validates the flags of `ib` and `check`.

mod flags;
#[cfg(feature = "formats")]
mod formats;

use std::time::Duration;

use self::flags::FormatName;
pub use self::flags::{CheckFlags, IbFlags};
use super::Command;
use super::groups::{PortFlags, SharedFlags};
use super::shared::{self, Profile};
use super::values::refuse;
use crate::error::Result;
use crate::ib::Infiniband;
use crate::ib::check::{Check, Criteria};
use crate::ib::config::{Config, SourceFlag, Wanted};
use crate::ib::counters::Set;
use crate::ib::formats::{Format, Prometheus};
use crate::ib::name_filter::NameFilter;
use crate::ib::plan::PlanConfig;
use crate::ib::sample::PcieRate;
use crate::ib::verdict::{Allowance, Expectations};
use crate::os::process::{host_name, random_span, short_name};
use crate::run::RunConfig;

const TIMEOUT: Duration = Duration::from_secs(10);
const TABLE_WINDOW: Duration = Duration::from_secs(1);
/// The first page waits no longer than this, however long the interval is.
const MAX_STAGGER: Duration = Duration::from_secs(15);

pub fn collector(mut flags: IbFlags) -> Result<Command> {
    let (ports, shared) = (flags.ports(), flags.shared());
    let name = flags.format.unwrap_or(FormatName::Prometheus);
    let profile = match name {
        FormatName::Prometheus => Profile {
            status: Some(Prometheus::STATUS),
            timeout: TIMEOUT,
            interval: None,
            labels_in_use: Prometheus::LABELS,
        },
        #[cfg(feature = "formats")]
        _ => formats::profile(name, shared.interval.is_some())?,
        #[cfg(not(feature = "formats"))]
        _ => return Err(super::not_built_in("this --format", "formats")),
    };
    refuse_flags_of_other_formats(name, &flags, &ports, &shared)?;

    let (mut run, input) = shared::run_config(shared, &profile)?;
    run.window = flags.window.take().map(|span| span.0);
    if input.is_some() {
        refuse(run.window.is_some(), "--window", "contradicts --input, which is one reading")?;
        refuse(ports.source == Some(SourceFlag::Sysfs), "--source sysfs", "contradicts --input")?;
        refuse(ports.source == Some(SourceFlag::Mad), "--source mad", "contradicts --input")?;
        refuse(ports.peer, "--peer", "contradicts --input")?;
        refuse(ports.plan.is_some(), "--plan", "contradicts --input")?;
    } else if name == FormatName::Table && run.interval.is_none() {
        run.window = run.window.or(Some(TABLE_WINDOW));
    } else if name == FormatName::Prometheus && ports.peer {
        run.delay = run.interval.map(stagger);
    }

    let (hw_counters, expectations) = (!flags.no_hw_counters, expectations(&ports));
    let format: Box<dyn Format> = match name {
        #[cfg(feature = "formats")]
        FormatName::Collectd => formats::collectd(flags, &ports, &run),
        #[cfg(feature = "formats")]
        FormatName::Influx => formats::influx(flags, &ports, &run),
        #[cfg(feature = "formats")]
        FormatName::Table => formats::table(expectations, &mut run),
        #[cfg(feature = "formats")]
        FormatName::Csv => formats::csv(flags, &ports, expectations),
        #[cfg(not(feature = "formats"))]
        FormatName::Collectd | FormatName::Influx | FormatName::Table | FormatName::Csv => {
            return Err(super::not_built_in("this --format", "formats"));
        }
        FormatName::Prometheus => {
            let prefix = flags.prefix.as_ref().map_or("infiniband", |prefix| prefix.0);
            let format = Prometheus::new(prefix, expectations, flags.lean);
            run.reporter = Box::new(format.clone());
            Box::new(format)
        }
    };
    let repeats = run.interval.is_some() || run.window.is_some();
    let config =
        Config { hw_counters, repeats, ..config(ports, format.wanted(), input.is_some())? };
    Ok(Command::Run(Box::new(Infiniband::new(config, input, format)), run))
}

pub fn check(flags: CheckFlags) -> Result<Command> {
    let has_allowance = flags.max_link_errors.is_some() || flags.max_link_downs.is_some();
    // A site's settings serve runs with and without a baseline.
    #[cfg(feature = "slurm")]
    let has_allowance = has_allowance && flags.settings.is_none();
    refuse(
        has_allowance && flags.since.is_none(),
        "--max-link-errors or --max-link-downs",
        "needs --since",
    )?;
    let format = flags.format.unwrap_or_default();
    let (config, criteria) = config_and_criteria(flags)?;
    let run = RunConfig::once(criteria.longest_run(), Box::new(format));
    Ok(Command::Run(Box::new(Check::new(config, criteria, format)), run))
}

/// What a check reads, and what it holds that to.
pub fn config_and_criteria(mut flags: CheckFlags) -> Result<(Config, Criteria)> {
    let ports = flags.ports();
    let criteria = Criteria {
        expectations: expectations(&ports),
        since: flags.since.map(|path| path.0),
        save: flags.save.map(|path| path.0),
        allowance: Allowance {
            link_errors: flags.max_link_errors.map_or(10, |count| count.0),
            link_downs: flags.max_link_downs.map_or(0, |count| count.0),
        },
        timeout: flags.timeout.map_or(TIMEOUT, |span| span.0),
        wait: flags.wait.map_or(Duration::ZERO, |span| span.0),
    };
    let config =
        Config { hw_counters: !flags.no_hw_counters, ..config(ports, criteria.wanted(), false)? };
    Ok((config, criteria))
}

/// A random pause before the first cycle. Hosts that start together would otherwise query their
/// switch in the same instant of every cycle, on the lane that the subnet manager needs.
fn stagger(interval: Duration) -> Duration {
    random_span(interval.min(MAX_STAGGER))
}

fn refuse_flags_of_other_formats(
    name: FormatName,
    flags: &IbFlags,
    ports: &PortFlags,
    shared: &SharedFlags,
) -> Result<()> {
    use FormatName::{Collectd, Csv, Influx, Prometheus, Table};
    let rules: [(&str, bool, &[FormatName]); _] = [
        ("--prefix", flags.prefix.is_some(), &[Prometheus]),
        ("--lean", flags.lean, &[Prometheus]),
        ("--label", !shared.label.is_empty(), &[Prometheus, Influx]),
        ("--hostname", ports.hostname.is_some() && ports.plan.is_none(), &[Collectd, Influx, Csv]),
        ("--short-hostname", flags.short_hostname, &[Collectd, Influx, Csv]),
        ("--window", flags.window.is_some(), &[Influx, Table]),
        ("--peer", ports.peer, &[Prometheus, Table, Csv]),
        ("--plan", ports.plan.is_some(), &[Prometheus, Table, Csv]),
        ("--sum", flags.sum, &[Influx]),
    ];
    rules.iter().try_for_each(|(flag, is_given, formats)| {
        refuse(*is_given && !formats.contains(&name), flag, "has no meaning in this --format")
    })
}

fn expectations(flags: &PortFlags) -> Expectations {
    Expectations {
        ports: flags.expect_ports.as_ref().map(|count| count.0),
        megabits: flags.expect_rate.as_ref().map(|rate| rate.0),
        best_rate: flags.expect_best_rate,
        link_layer: flags.expect_link_layer,
        pcie: PcieRate {
            lanes: flags.expect_pcie_width.as_ref().map(|lanes| lanes.0),
            megatransfers: flags.expect_pcie_speed.as_ref().map(|speed| speed.0),
        },
        warn_saturated: flags.warn_saturated,
        has_plan: cfg!(feature = "formats") && flags.plan.is_some(),
    }
}

fn config(flags: PortFlags, mut wanted: Wanted, has_input: bool) -> Result<Config> {
    refuse(flags.expect_best_rate && !flags.peer, "--expect-best-rate", "needs --peer")?;
    if flags.peer {
        wanted = Wanted { link_layer: true, state: true, rate: true, lid: true, ..wanted };
    }
    let plan = match flags.plan {
        Some(_) if !cfg!(feature = "formats") => {
            return Err(super::not_built_in("--plan", "formats"));
        }
        Some(path) => {
            let host = flags.hostname.map_or_else(host_name, |name| name.0.into());
            let hosts = vec![short_name(&host).to_vec()];
            Some(PlanConfig { path: path.0, hosts, link_layer: flags.expect_link_layer })
        }
        None => None,
    };
    let source = flags.source.unwrap_or(SourceFlag::Auto);
    let skipped_counters: Vec<&'static str> =
        flags.skip_counter.into_iter().map(|name| name.0).collect();
    wanted.counters =
        wanted.counters.without(Set::matching(|row| skipped_counters.contains(&row.file)));
    let instead = has_input.then_some("--input");
    Ok(Config {
        sysfs: flags.sysfs.map_or("/sys", |path| path.0),
        names: NameFilter { include: flags.device_include, exclude: flags.device_exclude },
        link_layer: flags.link_layer,
        skip_shared: flags.skip_vfs,
        include_managed: flags.include_managed,
        hw_counters: true,
        skipped_counters,
        source,
        is_perfquery_optional: source == SourceFlag::Auto
            && flags.perfquery.is_none()
            && !flags.sudo,
        peer: flags.peer,
        peer_records: None,
        plan,
        perfquery: shared::tool("--perfquery", flags.perfquery, flags.sudo, instead)?,
        wanted,
        repeats: false,
    })
}
