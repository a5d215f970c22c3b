//! Sets up the output formats of `ib` other than Prometheus's.

use std::time::Duration;

use super::flags::flags;
use super::node::TIMEOUT;
use super::plan::PlanFlags;
use super::shared::{InputFlags, OutputFlags, Profile};
use super::values::{self, FormatName, Span};
use crate::error::{Result, error};
use crate::ib::formats::Format;
use crate::ib::formats::collectd::Collectd;
use crate::ib::formats::csv::Csv;
use crate::ib::formats::influx::Influx;
use crate::ib::formats::table::Table;
use crate::os::output::Output;
use crate::os::process::{host_name, short_name, variable};
use crate::run::RunConfig;
use crate::text::Lossy;

const TABLE_WINDOW: Duration = Duration::from_secs(1);
/// The interval that we assume without `--interval`,
/// since a single run cannot know how often it is started.
const SINGLE_RUN_INTERVAL: Duration = Duration::from_secs(60);

flags!(FormatFlags "" {
    window: Option<Span> = option "D", "table, influx: measure rates over this long (table's default: 1s)";
    short_hostname: bool = switch, "csv, collectd, influx: cut the host name at its first dot";
    sum: bool = switch, "influx: one line a metric for the whole node";
});

pub fn set_up(
    name: FormatName,
    flags: &FormatFlags,
    plan: &PlanFlags,
    output: &OutputFlags,
    input: &InputFlags,
) -> Result<(Box<dyn Format>, RunConfig)> {
    let is_collectd = name == FormatName::Collectd;
    let profile = Profile {
        status: None,
        timeout: TIMEOUT,
        interval: if is_collectd && output.interval.is_none() {
            collectd_interval()?
        } else {
            None
        },
        labels_in_use: Influx::LABELS,
    };
    let mut run = output.run_config(input.path(), &profile)?;
    run.window = flags.window.map(|span| span.0);
    let host = plan.stated_host().or(variable("COLLECTD_HOSTNAME").filter(|_| is_collectd));
    let host = host.unwrap_or_else(host_name);
    let host = if flags.short_hostname { short_name(&host).to_vec() } else { host };
    let interval = run.interval.unwrap_or(SINGLE_RUN_INTERVAL);
    let format: Box<dyn Format> = match name {
        FormatName::Collectd => Box::new(Collectd { host, interval }),
        FormatName::Influx => {
            Box::new(Influx { sum: flags.sum, parts: Default::default(), interval, host })
        }
        FormatName::Csv => Box::new(Csv { host }),
        FormatName::Table | FormatName::Prometheus => {
            let on_stdout = matches!(run.output, Output::Stdout);
            let is_resident = run.interval.is_some();
            run.quits_on_key = on_stdout && is_resident;
            if !is_resident && input.path().is_none() {
                run.window.get_or_insert(TABLE_WINDOW);
            }
            Box::new(Table::new(on_stdout, is_resident))
        }
    };
    Ok((format, run))
}

/// Parses `COLLECTD_INTERVAL`, which collectd formats in its own locale: `10.000` or `60,000`.
fn collectd_interval() -> Result<Option<Duration>> {
    let Some(text) = variable("COLLECTD_INTERVAL") else { return Ok(None) };
    let dotted: Vec<u8> = text.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
    let refusal = || error!("COLLECTD_INTERVAL={}: expected seconds; use --interval", Lossy(&text));
    values::duration(&dotted).map(Some).ok_or_else(refusal)
}
