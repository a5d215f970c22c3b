//! The flags of `ib` and `check` as they are typed. The comments on them are the text of `--help`.

use crate::cli::groups::{PortFlags, SharedFlags, subcommand};
use crate::cli::values::{
    NamePattern, PcieSpeed, Positive, Span, Text, Thousandths, Whole, flag_value, keep,
};
use crate::exposition::{Label, is_valid_name};
use crate::ib::check::Plugin;
use crate::ib::config::SourceFlag;
use crate::ib::link::LinkLayer;

subcommand!([ports shared sudo]
    /// InfiniBand and RDMA link state and counters, from sysfs, perfquery or datagrams.
    #[argh(subcommand, name = "ib")]
    IbFlags {
        /// leave hw_counters/ unread
        #[argh(switch)]
        pub no_hw_counters: bool,
        /// prometheus (default), collectd, influx, table or csv
        #[argh(option, arg_name = "FORMAT")]
        pub format: Option<FormatName>,
        /// prometheus: the start of each name (default: infiniband)
        #[argh(option, arg_name = "NAME")]
        pub prefix: Option<Prefix>,
        /// prometheus: only what the shipped rules and dashboards use
        #[argh(switch)]
        pub lean: bool,
        /// collectd, influx, csv: cut the host at its first dot
        #[argh(switch)]
        pub short_hostname: bool,
        /// influx, table: take rates from two readings this far apart
        #[argh(option, arg_name = "D")]
        pub window: Option<Span>,
        /// influx: one line a metric for the whole node
        #[argh(switch)]
        pub sum: bool,
    }
);

subcommand!([ports sudo]
    /// Judge the ports: exits 0 OK, 1 WARNING, 2 CRITICAL or 3 UNKNOWN.
    #[argh(subcommand, name = "check")]
    CheckFlags {
        /// judge the errors that were added since this baseline was saved
        #[argh(option, arg_name = "FILE")]
        pub since: Option<Text>,
        /// save the error counters as a baseline; may be the file of --since
        #[argh(option, arg_name = "FILE")]
        pub save: Option<Text>,
        /// warn of more new link errors than this on one port (default: 10)
        #[argh(option, arg_name = "N")]
        pub max_link_errors: Option<Whole>,
        /// warn of more new link downs than this on one port (default: 0)
        #[argh(option, arg_name = "N")]
        pub max_link_downs: Option<Whole>,
        /// leave hw_counters/ unread
        #[argh(switch)]
        pub no_hw_counters: bool,
        /// line (default), json or nagios
        #[argh(option, arg_name = "FORMAT")]
        pub format: Option<Plugin>,
        /// read again each second, until the status is OK or this has passed
        #[argh(option, arg_name = "D")]
        pub wait: Option<Span>,
        /// take further flags from IB_OPTIONS and CHECK_OPTIONS in this file
        #[cfg(feature = "slurm")]
        #[argh(option, arg_name = "FILE")]
        pub settings: Option<Text>,
        /// deadline of one reading (default: 10s)
        #[argh(option, arg_name = "D")]
        pub timeout: Option<Span>,
    }
);

#[derive(Clone, Copy, PartialEq)]
pub enum FormatName {
    Prometheus,
    Collectd,
    Influx,
    Table,
    Csv,
}

pub struct Prefix(pub &'static str);

flag_value!(FormatName, "prometheus|collectd|influx|table|csv", |text| match text {
    "prometheus" => Some(Self::Prometheus),
    "collectd" => Some(Self::Collectd),
    "influx" => Some(Self::Influx),
    "table" => Some(Self::Table),
    "csv" => Some(Self::Csv),
    _ => None,
});

impl argh::FromArgValue for Plugin {
    fn from_arg_value(text: &str) -> Result<Self, String> {
        match text {
            "line" => Ok(Self::Line),
            #[cfg(feature = "formats")]
            "json" => Ok(Self::Json),
            #[cfg(feature = "formats")]
            "nagios" => Ok(Self::Nagios),
            #[cfg(not(feature = "formats"))]
            "json" | "nagios" => Err(crate::cli::not_built_in("it", "formats").text().to_owned()),
            _ => Err("expected line|json|nagios".to_owned()),
        }
    }
}

flag_value!(SourceFlag, "auto|sysfs|perfquery|mad", |text| match text {
    "auto" => Some(Self::Auto),
    "sysfs" => Some(Self::Sysfs),
    "perfquery" => Some(Self::Perfquery),
    "mad" => Some(Self::Mad),
    _ => None,
});

flag_value!(LinkLayer, "infiniband|ethernet|roce|unknown", |text| Self::named(text.as_bytes()));

// The excluded name would give a second family called hpc_textfile_build_info.
flag_value!(Prefix, "a name like node_infiniband", |text| {
    (is_valid_name(text) && text != "hpc_textfile_build").then(|| Self(keep(text)))
});
