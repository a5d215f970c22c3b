//! The flags that say which ports to read and what to expect of them. `ib`, `check` and `drain` share them.

use std::time::Duration;

use argh::FromArgValue;

use super::flags::flags;
use super::shared::{self, SudoFlags};
use super::values::{PcieSpeed, Text, Thousandths, Whole, flag_value, refuse};
use crate::error::Result;
use crate::ib::config::{Config, SourceFlag, Wanted};
use crate::ib::counters::Set;
use crate::ib::link::LinkLayer;
use crate::ib::name_filter::{NameFilter, NamePattern};
use crate::ib::sample::PcieRate;
use crate::ib::verdict::Expectations;

/// The default time for one reading.
pub const TIMEOUT: Duration = Duration::from_secs(10);

flags!(ExpectFlags "What a healthy node has" {
    expect_ports: Option<Whole> = option "N", "at least N healthy ports";
    expect_rate: Option<Thousandths> = option "GBPS", "a healthy port is active at this many Gb/s or more";
    expect_best_rate: bool = switch, "with --peer: a healthy port is as fast as both ends allow";
    expect_link_layer: Option<LinkLayer> = option "TYPE", "only such ports count: infiniband, ethernet or unknown (EFA)";
    expect_pcie_width: Option<Whole> = option "N", "warn of a PCIe link with fewer than N lanes";
    expect_pcie_speed: Option<PcieSpeed> = option "GTS", "warn of a PCIe link below this many GT/s, such as 32 or gen5";
    warn_saturated: bool = switch, "warn of an error counter that is full";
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

flag_value!(SourceFlag, "auto|sysfs|perfquery|mad", |text| match text {
    "auto" => Some(Self::Auto),
    "sysfs" => Some(Self::Sysfs),
    "perfquery" => Some(Self::Perfquery),
    "mad" => Some(Self::Mad),
    _ => None,
});

flag_value!(LinkLayer, "infiniband|ethernet|roce|unknown", |text| Self::named(text.as_bytes()));

impl FromArgValue for NamePattern {
    #[cfg(feature = "full")]
    fn from_arg_value(text: &str) -> std::result::Result<Self, String> {
        use crate::scan::pattern::compile;
        // Compile the pattern alone first, because the invalid `a)|(b` would become valid inside the group.
        compile(text)?;
        let pattern = compile(&["^(?:", text, ")$"].concat())?;
        Ok(Self::new(move |name| pattern.is_match(&String::from_utf8_lossy(name))))
    }

    /// Takes only a plain name, which means the same as it would as a regular expression.
    #[cfg(not(feature = "full"))]
    fn from_arg_value(text: &str) -> std::result::Result<Self, String> {
        if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')) {
            let text = text.to_owned();
            return Ok(Self::new(move |name| text.as_bytes() == name));
        }
        Err("regular expressions are not built in; repeat the flag with plain names, or use a \
            binary that has the Cargo feature full"
            .to_owned())
    }
}

impl ExpectFlags {
    pub fn expectations(&self, ports: &PortFlags, has_plan: bool) -> Result<Expectations> {
        refuse(self.expect_best_rate && !ports.peer, "--expect-best-rate", "needs --peer")?;
        Ok(Expectations {
            ports: self.expect_ports.map(|count| count.0),
            megabits: self.expect_rate.map(|rate| rate.0),
            best_rate: self.expect_best_rate,
            link_layer: self.expect_link_layer,
            pcie: PcieRate {
                lanes: self.expect_pcie_width.map(|lanes| lanes.0),
                megatransfers: self.expect_pcie_speed.map(|speed| speed.0),
            },
            warn_saturated: self.warn_saturated,
            has_plan,
        })
    }

    /// The only link layer that matters, if a flag names one.
    pub fn layer(&self, ports: &PortFlags) -> Option<LinkLayer> {
        self.expect_link_layer.or(ports.link_layer)
    }
}

impl PortFlags {
    pub fn config(self, sudo: &SudoFlags, mut wanted: Wanted, has_input: bool) -> Result<Config> {
        if self.peer {
            wanted = Wanted { link_layer: true, state: true, rate: true, lid: true, ..wanted };
        }
        let source = self.source.unwrap_or(SourceFlag::Auto);
        let skipped_counters: Vec<&'static str> =
            self.skip_counter.iter().map(|name| name.0).collect();
        wanted.counters =
            wanted.counters.without(Set::matching(|row| skipped_counters.contains(&row.file)));
        Ok(Config {
            sysfs: self.sysfs.map_or("/sys", |path| path.0),
            names: NameFilter { include: self.device_include, exclude: self.device_exclude },
            link_layer: self.link_layer,
            skip_shared: self.skip_vfs,
            include_managed: self.include_managed,
            hw_counters: !self.no_hw_counters,
            skipped_counters,
            source,
            is_perfquery_optional: source == SourceFlag::Auto
                && self.perfquery.is_none()
                && !sudo.sudo,
            peer: self.peer,
            memory: Default::default(),
            perfquery: shared::tool(
                "--perfquery",
                self.perfquery,
                sudo,
                has_input.then_some("--input"),
            )?,
            wanted,
            repeats: false,
        })
    }
}
