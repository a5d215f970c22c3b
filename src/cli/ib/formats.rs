//! Sets up the formats other than Prometheus's.

use std::time::Duration;

use super::flags::{FormatName, IbFlags};
use crate::cli::groups::PortFlags;
use crate::cli::shared::Profile;
use crate::cli::values;
use crate::error::{Result, error};
use crate::ib::formats::{Collectd, Csv, Format, Influx, Table};
use crate::ib::verdict::Expectations;
use crate::os::output::Output;
use crate::os::process::{host_name, short_name, variable};
use crate::run::RunConfig;
use crate::text::Lossy;

/// A single run cannot know how often it is started, and assumes this.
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

pub fn collectd(flags: IbFlags, ports: &PortFlags, run: &RunConfig) -> Box<dyn Format> {
    let host = host(flags, ports, variable("COLLECTD_HOSTNAME"));
    let interval = run.interval.unwrap_or(SINGLE_RUN_INTERVAL);
    Box::new(Collectd { host, interval })
}

pub fn influx(flags: IbFlags, ports: &PortFlags, run: &RunConfig) -> Box<dyn Format> {
    let interval = run.interval.unwrap_or(SINGLE_RUN_INTERVAL);
    Box::new(Influx {
        sum: flags.sum,
        parts: Default::default(),
        interval,
        host: host(flags, ports, None),
    })
}

pub fn table(expectations: Expectations, run: &mut RunConfig) -> Box<dyn Format> {
    let (on_stdout, resident) = (matches!(run.output, Output::Stdout), run.interval.is_some());
    run.quits_on_key = on_stdout && resident;
    Box::new(Table::new(expectations, on_stdout, resident))
}

pub fn csv(flags: IbFlags, ports: &PortFlags, expectations: Expectations) -> Box<dyn Format> {
    Box::new(Csv { host: host(flags, ports, None), expectations, assessment: Default::default() })
}

fn host(flags: IbFlags, ports: &PortFlags, from_environment: Option<Vec<u8>>) -> Vec<u8> {
    let given = ports.hostname.as_ref().map(|name| name.0.as_bytes().to_vec());
    let host = given.or(from_environment).unwrap_or_else(host_name);
    if flags.short_hostname { short_name(&host).to_vec() } else { host }
}

/// collectd writes it in its own locale: `10.000` or `60,000`.
fn collectd_interval() -> Result<Option<Duration>> {
    let Some(text) = variable("COLLECTD_INTERVAL") else { return Ok(None) };
    let dotted: Vec<u8> = text.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
    let refusal = || error!("COLLECTD_INTERVAL={}: expected seconds; use --interval", Lossy(&text));
    values::duration(&dotted).map(Some).ok_or_else(refusal)
}
