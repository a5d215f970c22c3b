//! Sets up the formats other than Prometheus's.

use std::time::Duration;

use super::flags::{FormatName, IbFlags};
use crate::cli::shared::Profile;
use crate::cli::values;
use crate::error::{Result, error};
use crate::ib::formats::{Collectd, Format, Influx, Table};
use crate::ib::verdict::Expectations;
use crate::os::output::Output;
use crate::os::process::{host_name, variable};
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

pub fn collectd(flags: IbFlags, run: &RunConfig) -> Box<dyn Format> {
    let host = host(flags, variable("COLLECTD_HOSTNAME"));
    let interval = run.interval.unwrap_or(SINGLE_RUN_INTERVAL);
    Box::new(Collectd { host, interval })
}

pub fn influx(flags: IbFlags, run: &RunConfig) -> Box<dyn Format> {
    let interval = run.interval.unwrap_or(SINGLE_RUN_INTERVAL);
    Box::new(Influx {
        sum: flags.sum,
        parts: Default::default(),
        interval,
        host: host(flags, None),
    })
}

pub fn table(expectations: Expectations, run: &mut RunConfig) -> Box<dyn Format> {
    let (on_stdout, resident) = (matches!(run.output, Output::Stdout), run.interval.is_some());
    run.quits_on_key = on_stdout && resident;
    Box::new(Table::new(expectations, on_stdout, resident))
}

fn host(flags: IbFlags, from_environment: Option<Vec<u8>>) -> Vec<u8> {
    let given = flags.hostname.map(|name| name.0.as_bytes().to_vec());
    let mut host = given.or(from_environment).unwrap_or_else(host_name);
    // Nodes that are named by their addresses would all get the same short name.
    let is_address = host.iter().all(|&byte| byte == b'.' || byte.is_ascii_digit());
    // A dot at the very start stays, since no reader takes an empty name.
    if flags.short_hostname
        && !is_address
        && let Some(dot @ 1..) = host.iter().position(|&byte| byte == b'.')
    {
        host.truncate(dot);
    }
    host
}

/// collectd writes it in its own locale: `10.000` or `60,000`.
fn collectd_interval() -> Result<Option<Duration>> {
    let Some(text) = variable("COLLECTD_INTERVAL") else { return Ok(None) };
    let dotted: Vec<u8> = text.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
    let refusal = || error!("COLLECTD_INTERVAL={}: expected seconds; use --interval", Lossy(&text));
    values::duration(&dotted).map(Some).ok_or_else(refusal)
}
