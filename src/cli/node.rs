//! The flags that say which ports to read and what to expect of them. `ib`, `check` and `drain` share them.

use std::time::Duration;

use argh::FromArgValue;

use super::flags::flags;
use super::shared::{self, SudoFlags};
use super::values::duration;
use super::values::{PcieSpeed, Text, Thousandths, Whole, flag_value, refuse};
use crate::error::Result;
use crate::ib::config::{Config, SourceFlag, Wanted};
use crate::ib::counters::Set;
use crate::ib::inspector::Setup;
use crate::ib::link::LinkLayer;
use crate::ib::name_filter::{NameFilter, NamePattern};
use crate::ib::plan::PlanSource;
use crate::ib::sample::PcieRate;
use crate::ib::tally::MAX_LINK_DOWNS;
use crate::ib::verdict::{Expectations, Flaps, Limits};
use crate::scan::cursor::Cursor;

/// The default time for one reading.
pub const TIMEOUT: Duration = Duration::from_secs(10);

pub const STATE_DIR: &str = "/run/hpc-textfile";

flags!(ExpectFlags "What a healthy node has (default: worked out from its ports and their history)" {
    expect_ports: Option<Whole> = option "N", "at least N healthy ports";
    expect_rate: Option<Thousandths> = option "GBPS", "a healthy port is active at this many Gb/s or more";
    expect_best_rate: bool = switch, "with --peer: a healthy port is as fast as both ends allow";
    expect_link_layer: Option<LinkLayer> = option "TYPE", "only such ports count: infiniband, ethernet or unknown (EFA)";
    expect_pcie_width: Option<Whole> = option "N", "warn of a PCIe link with fewer than N lanes";
    expect_pcie_speed: Option<PcieSpeed> = option "GTS", "warn of a PCIe link below this many GT/s, such as 32 or gen5";
    warn_saturated: bool = switch, "warn of any full error counter, not only one of the link";
});

flags!(HistoryFlags "Errors and history" {
    max_link_errors: Option<Whole> = option "N", "warn of more link errors on one port in 15 minutes (default: 10)";
    flaps: Option<FlapsFlag> = option "N/D", "N link downs within D are flapping; or off (default: 3/1h)";
    state_dir: Option<Text> = option "DIR", "keep the node's history here (default: /run/hpc-textfile)";
});

#[derive(Clone, Copy)]
pub struct FlapsFlag(Option<Flaps>);

flag_value!(FlapsFlag, "1 to 1000 link downs and a duration, such as 3/1h, or off", |text| {
    match text {
        "off" => Some(Self(None)),
        _ => flaps(text).map(Some).map(Self),
    }
});

fn flaps(text: &str) -> Option<Flaps> {
    let mut cursor = Cursor::new(text.as_bytes());
    let downs = cursor.decimal().filter(|downs| (1..=MAX_LINK_DOWNS as u64).contains(downs))?;
    Some(Flaps { downs, window: duration(cursor.expect("/")?.rest())? })
}

/// The groups of flags that say what the node should have, and how to read it.
pub struct NodeFlags {
    pub expect: ExpectFlags,
    pub history: HistoryFlags,
    pub ports: PortFlags,
    pub sudo: SudoFlags,
}

impl NodeFlags {
    pub fn setup(
        self,
        wanted: Wanted,
        plan: Option<Box<dyn PlanSource>>,
        input: Option<&'static str>,
    ) -> Result<Setup> {
        // A trial on a made-up tree must neither use nor change what this node has seen.
        let is_this_node = self.ports.sysfs.is_none() && input.is_none();
        let state_dir = self.history.state_dir.map(|path| path.0);
        Ok(Setup {
            expectations: self.expect.expectations(&self.ports, &self.history)?,
            config: self.ports.config(&self.sudo, wanted, input.is_some())?,
            input,
            plan,
            state_dir: state_dir.or(is_this_node.then_some(STATE_DIR)),
            is_this_node,
        })
    }
}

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
    pub fn expectations(&self, ports: &PortFlags, history: &HistoryFlags) -> Result<Expectations> {
        let default = Limits::default();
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
            limits: Limits {
                link_errors: history.max_link_errors.map_or(default.link_errors, |count| count.0),
                flaps: history.flaps.map_or(default.flaps, |flaps| flaps.0),
                ..default
            },
        })
    }

    /// The only link layer that matters, if a flag names one.
    pub fn layer(&self, ports: &PortFlags) -> Option<LinkLayer> {
        self.expect_link_layer.or(ports.link_layer)
    }
}

impl PortFlags {
    fn config(self, sudo: &SudoFlags, mut wanted: Wanted, has_input: bool) -> Result<Config> {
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
