//! Validates the flags of `ib` and `check`.

use std::time::Duration;

use super::flags::{self, Ports};
use super::job::{self, Profile};
use super::values::{self, refuse};
use crate::error::{Result, error};
use crate::exposition::is_valid_name;
use crate::ib::Infiniband;
use crate::ib::check::{Check, Criteria};
use crate::ib::config::{Config, NameFilter, Sources, Wanted};
use crate::ib::formats::{Collectd, Format, Influx, Prometheus, Table};
use crate::ib::health::Expectation;
use crate::ib::model::LinkLayer;
use crate::os::output::Output;
use crate::os::{process, terminal};
use crate::run::{Command, RunConfig};
use crate::status::Status;
use crate::text::Lossy;

const TIMEOUT: Duration = Duration::from_secs(10);
const TABLE_WINDOW: Duration = Duration::from_secs(1);
/// What a single run states as its interval when collectd has not set one.
const COLLECTD_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Prometheus,
    Collectd,
    Influx,
    Table,
}

pub fn collector(mut flags: flags::Ib) -> Result<Command> {
    let (ports, shared) = (flags.ports(), flags.shared());
    let place = values::choice("--format", &flags.format, "prometheus|collectd|influx|table")?;
    let style =
        [Style::Prometheus, Style::Collectd, Style::Influx, Style::Table][place.unwrap_or(0)];
    for (flag, given, styles) in [
        ("--prefix", flags.prefix.is_some(), [Style::Prometheus; 2]),
        ("--label", !shared.label.is_empty(), [Style::Prometheus, Style::Influx]),
        ("--hostname", flags.hostname.is_some(), [Style::Collectd, Style::Influx]),
        ("--window", flags.window.is_some(), [Style::Influx, Style::Table]),
        ("--sum", flags.sum, [Style::Influx; 2]),
    ] {
        refuse(given && !styles.contains(&style), flag, "has no meaning in this --format")?;
    }

    let from_collectd = style == Style::Collectd && shared.interval.is_none();
    let profile = Profile {
        status: (style == Style::Prometheus)
            .then_some(Status { collector: "ib", slurm_exporter: false }),
        timeout: TIMEOUT,
        interval: if from_collectd { collectd_interval()? } else { None },
        labels_in_use: if style == Style::Influx { Influx::LABELS } else { Prometheus::LABELS },
    };
    let (mut job, input) = job::job(shared, &profile)?;
    job.window = values::duration("--window", &flags.window)?;
    if input.is_some() {
        refuse(job.window.is_some(), "--window", "contradicts --input, which is one reading")?;
        refuse(ports.source.as_deref() == Some("sysfs"), "--source sysfs", "contradicts --input")?;
    } else if style == Style::Table && job.interval.is_none() {
        job.window = job.window.or(Some(TABLE_WINDOW));
    }

    let hw_counters = !flags.no_hw_counters;
    let format = format(style, flags, expectation(&ports)?, &job)?;
    let repeats = job.interval.is_some() || job.window.is_some();
    let config = Config { hw_counters, repeats, ..config(ports, format.needs(), input.is_some())? };
    Ok(Command::Collect(Box::new(Infiniband::new(config, input, format)), job))
}

pub fn check(mut flags: flags::Check) -> Result<Command> {
    let ports = flags.ports();
    let criteria = Criteria {
        expectation: expectation(&ports)?,
        warn_saturated: flags.warn_saturated,
        pcie_lanes: values::whole("--expect-pcie-width", &flags.expect_pcie_width)?,
        pcie_megatransfers: values::thousandths("--expect-pcie-speed", &flags.expect_pcie_speed)?,
    };
    let timeout = values::duration("--timeout", &flags.timeout)?.unwrap_or(TIMEOUT);
    let config = config(ports, criteria.needs(), false)?;
    Ok(Command::Check(Box::new(Check { config, criteria, timeout })))
}

fn format(
    style: Style,
    flags: flags::Ib,
    expectation: Expectation,
    job: &RunConfig,
) -> Result<Box<dyn Format>> {
    let given_host = values::text("--hostname", flags.hostname)?.map(String::into_bytes);
    Ok(match style {
        Style::Prometheus => {
            let prefix = flags.prefix.as_deref().unwrap_or("infiniband");
            // That one would give a second family called hpc_textfile_build_info.
            let is_usable = is_valid_name(prefix) && prefix != "hpc_textfile_build";
            refuse(!is_usable, "--prefix", "must be a name like node_infiniband")?;
            Box::new(Prometheus { prefix: [prefix, "_"].concat(), expectation })
        }
        Style::Collectd => {
            let host = given_host.or_else(|| process::variable("COLLECTD_HOSTNAME"));
            let interval = job.interval.unwrap_or(COLLECTD_INTERVAL);
            Box::new(Collectd { host: host.unwrap_or_else(process::host_name), interval })
        }
        Style::Influx => {
            Box::new(Influx { host: given_host.unwrap_or_else(process::host_name), sum: flags.sum })
        }
        Style::Table => {
            let on_stdout = matches!(job.output, Output::Stdout);
            Box::new(Table {
                expectation,
                on_stdout,
                resident: job.interval.is_some(),
                abilities: terminal::abilities(),
                size: None,
            })
        }
    })
}

fn expectation(flags: &Ports) -> Result<Expectation> {
    Ok(Expectation {
        ports: values::whole("--expect-ports", &flags.expect_ports)?,
        megabits: values::thousandths("--expect-rate", &flags.expect_rate)?,
    })
}

fn config(flags: Ports, needs: Wanted, has_input: bool) -> Result<Config> {
    let layer = values::choice("--link-layer", &flags.link_layer, "infiniband|ethernet")?;
    let source = values::choice("--source", &flags.source, "auto|sysfs|perfquery")?;
    Ok(Config {
        sysfs: values::text("--sysfs", flags.sysfs)?.unwrap_or_else(|| "/sys".to_owned()),
        names: NameFilter {
            include: values::whole_name_patterns("--device-include", &flags.device_include)?,
            exclude: values::whole_name_patterns("--device-exclude", &flags.device_exclude)?,
        },
        link_layer: layer.map(|place| [LinkLayer::InfiniBand, LinkLayer::Ethernet][place]),
        skip_virtual: flags.skip_vfs,
        include_managed: flags.include_managed,
        hw_counters: false,
        sources: [Sources::Auto, Sources::Sysfs, Sources::Perfquery][source.unwrap_or(0)],
        perfquery: job::tool(
            "--perfquery",
            flags.perfquery,
            flags.sudo,
            has_input.then_some("--input"),
        )?,
        needs,
        repeats: false,
    })
}

/// collectd writes it in its own locale: `10.000` or `60,000`.
fn collectd_interval() -> Result<Option<Duration>> {
    let Some(text) = process::variable("COLLECTD_INTERVAL") else { return Ok(None) };
    let dotted: Vec<u8> = text.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
    let refusal = || error!("COLLECTD_INTERVAL={}: expected seconds; use --interval", Lossy(&text));
    values::nanoseconds(&dotted).map(Some).ok_or_else(refusal)
}
