//! The flags of `ib` and `check`.

use crate::cli::flags::flags;
use crate::cli::values::{
    NamePattern, PcieSpeed, Span, Text, Thousandths, Whole, flag_value, keep,
};
use crate::exposition::is_valid_name;
use crate::ib::check::CheckFormat;
use crate::ib::config::SourceFlag;
use crate::ib::link::LinkLayer;

flags!(ExpectFlags "What a healthy node has" {
    expect_ports: Option<Whole> = option "N", "at least N healthy ports";
    expect_rate: Option<Thousandths> = option "GBPS", "a healthy port is active at this many Gb/s or more";
    expect_best_rate: bool = switch, "with --peer: a healthy port is as fast as both ends allow";
    expect_link_layer: Option<LinkLayer> = option "TYPE", "only such ports count: infiniband, ethernet or unknown (EFA)";
    expect_pcie_width: Option<Whole> = option "N", "warn of a PCIe link with fewer than N lanes";
    expect_pcie_speed: Option<PcieSpeed> = option "GTS", "warn of a PCIe link below this many GT/s, such as 32 or gen5";
    warn_saturated: bool = switch, "warn of an error counter that is full";
});

#[cfg(feature = "full")]
flags!(PlanFlags "" {
    plan: Option<Text> = option "FILE", "the ports, firmware and cabling in this CSV file";
    hostname: Option<Text> = option "NAME", "for --plan, csv, collectd, influx: this node's name (default: its own)";
});

flags!(PortFlags "Which ports to read, and how" {
    device_include: Vec<NamePattern> = option "RE", "only adapters (HCAs) whose whole name matches; repeatable";
    device_exclude: Vec<NamePattern> = option "RE", "no adapters whose whole name matches; repeatable";
    link_layer: Option<LinkLayer> = option "TYPE", "only such ports: infiniband, ethernet or unknown (EFA)";
    skip_vfs: bool = switch, "skip virtual functions, and other ports that share a link";
    include_managed: bool = switch, "also read the functions of NVIDIA's Fabric Manager";
    no_hw_counters: bool = switch, "do not read hw_counters/";
    skip_counter: Vec<Text> = option "NAME", "do not read this counter's file; repeatable";
    peer: bool = switch, "also query the switch port of each cable; not with an M_Key";
    source: Option<SourceFlag> = option "SOURCE", "read counters by sysfs, perfquery or mad (default: auto)";
    sysfs: Option<Text> = option "DIR", "the sysfs mount (default: /sys)";
    perfquery: Option<Text> = option "PATH", "the perfquery program";
});

flags!(IbFlags "Format" {
    format: Option<FormatName> = option "FORMAT", "prometheus (default), table, csv, collectd or influx";
    lean: bool = switch, "prometheus: only what our alerts and dashboards use";
    prefix: Option<Prefix> = option "NAME", "prometheus: the start of each name (default: infiniband)";
});

#[cfg(feature = "full")]
flags!(FormatFlags "" {
    window: Option<Span> = option "D", "table, influx: measure rates over this long (table's default: 1s)";
    short_hostname: bool = switch, "csv, collectd, influx: cut the host name at its first dot";
    sum: bool = switch, "influx: one line a metric for the whole node";
});

flags!(ErrorFlags "New errors" {
    since: Option<Text> = option "FILE", "judge the errors added since this baseline was saved";
    save: Option<Text> = option "FILE", "save the counters as a baseline; may be the file of --since";
    max_link_errors: Option<Whole> = option "N", "warn of more new link errors on one port (default: 10)";
    max_link_downs: Option<Whole> = option "N", "warn of more new link downs on one port (default: 0)";
});

flags!(CheckFlags "Output and timing" {
    format: Option<CheckFormat> = option "FORMAT", "line (default), json or nagios";
    wait: Option<Span> = option "D", "read again each second until the status is OK, for this long";
    timeout: Option<Span> = option "D", "give up a reading after this long (default: 10s)";
});

#[cfg(feature = "full")]
flags!(SettingsFlags "" {
    settings: Option<Text> = option "FILE", "also take the flags in IB_OPTIONS and CHECK_OPTIONS of this file";
});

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

impl argh::FromArgValue for CheckFormat {
    fn from_arg_value(text: &str) -> Result<Self, String> {
        match text {
            "line" => Ok(Self::Line),
            #[cfg(feature = "full")]
            "json" => Ok(Self::Json),
            #[cfg(feature = "full")]
            "nagios" => Ok(Self::Nagios),
            #[cfg(not(feature = "full"))]
            "json" | "nagios" => Err(crate::cli::not_built_in("it").text().to_owned()),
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

// The prefix hpc_textfile_build is rejected, because it would give a second hpc_textfile_build_info.
flag_value!(Prefix, "a name like node_infiniband", |text| {
    (is_valid_name(text) && text != "hpc_textfile_build").then(|| Self(keep(text)))
});
