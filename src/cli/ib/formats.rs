//! Sets up `--plan`, and the output formats other than Prometheus.

use std::time::Duration;

use super::flags::{FormatFlags, FormatName, PlanFlags};
use crate::cli::flags::Given;
use crate::cli::shared::Profile;
use crate::cli::values::{self, refuse};
use crate::error::{Result, error};
use crate::ib::formats::{Collectd, Csv, Format, Influx, Table};
use crate::ib::link::LinkLayer;
use crate::ib::plan::PlanConfig;
use crate::ib::verdict::Expectations;
use crate::os::output::Output;
use crate::os::process::{host_name, short_name, variable};
use crate::run::RunConfig;
use crate::text::Lossy;

const TABLE_WINDOW: Duration = Duration::from_secs(1);
/// The interval that we assume without `--interval`,
/// since a single run cannot know how often it is started.
const SINGLE_RUN_INTERVAL: Duration = Duration::from_secs(60);

pub fn profile(name: FormatName, has_interval: bool) -> Result<Profile> {
    let from_collectd = name == FormatName::Collectd && !has_interval;
    Ok(Profile {
        status: None,
        timeout: super::TIMEOUT,
        interval: if from_collectd { collectd_interval()? } else { None },
        labels_in_use: Influx::LABELS,
    })
}

pub fn refuse_flags_of_others(name: FormatName, given: &Given) -> Result<()> {
    use FormatName::{Collectd, Csv, Influx, Prometheus, Table};
    const RULES: &[(&str, &[FormatName])] = &[
        ("--prefix", &[Prometheus]),
        ("--lean", &[Prometheus]),
        ("--label", &[Prometheus, Influx]),
        ("--hostname", &[Collectd, Influx, Csv]),
        ("--short-hostname", &[Collectd, Influx, Csv]),
        ("--window", &[Influx, Table]),
        ("--peer", &[Prometheus, Table, Csv]),
        ("--plan", &[Prometheus, Table, Csv]),
        ("--sum", &[Influx]),
    ];
    RULES.iter().try_for_each(|&(flag, formats)| {
        let has_meaning = formats.contains(&name) || (flag == "--hostname" && given.has("--plan"));
        refuse(given.has(flag) && !has_meaning, flag, "has no meaning in this --format")
    })
}

pub fn format(
    name: FormatName,
    given: &Given,
    expectations: Expectations,
    run: &mut RunConfig,
) -> Result<Box<dyn Format>> {
    let flags: FormatFlags = given.parse()?;
    let host = host(given, variable("COLLECTD_HOSTNAME").filter(|_| name == FormatName::Collectd))?;
    let host = if flags.short_hostname { short_name(&host).to_vec() } else { host };
    let (interval, resident) =
        (run.interval.unwrap_or(SINGLE_RUN_INTERVAL), run.interval.is_some());
    run.window = flags.window.map(|span| span.0);
    Ok(match name {
        FormatName::Collectd => Box::new(Collectd { host, interval }),
        FormatName::Influx => {
            Box::new(Influx { sum: flags.sum, parts: Default::default(), interval, host })
        }
        FormatName::Csv => Box::new(Csv { host, expectations, assessment: Default::default() }),
        FormatName::Table | FormatName::Prometheus => {
            let on_stdout = matches!(run.output, Output::Stdout);
            run.quits_on_key = on_stdout && resident;
            run.window =
                run.window.or((!resident && !given.has("--input")).then_some(TABLE_WINDOW));
            Box::new(Table::new(expectations, on_stdout, resident))
        }
    })
}

pub fn plan(given: &Given, link_layer: Option<LinkLayer>) -> Result<Option<PlanConfig>> {
    let Some(path) = given.parse::<PlanFlags>()?.plan else { return Ok(None) };
    let hosts = vec![short_name(&host(given, None)?).to_vec()];
    Ok(Some(PlanConfig { path: path.0, hosts, link_layer }))
}

fn host(given: &Given, from_environment: Option<Vec<u8>>) -> Result<Vec<u8>> {
    let name = given.parse::<PlanFlags>()?.hostname.map(|name| name.0.as_bytes().to_vec());
    Ok(name.or(from_environment).unwrap_or_else(host_name))
}

/// Parses `COLLECTD_INTERVAL`, which collectd formats in its own locale: `10.000` or `60,000`.
fn collectd_interval() -> Result<Option<Duration>> {
    let Some(text) = variable("COLLECTD_INTERVAL") else { return Ok(None) };
    let dotted: Vec<u8> = text.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
    let refusal = || error!("COLLECTD_INTERVAL={}: expected seconds; use --interval", Lossy(&text));
    values::duration(&dotted).map(Some).ok_or_else(refusal)
}
