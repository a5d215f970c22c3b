//! Sets up `cables` from its flags.

use std::time::Duration;

use super::command::{Command, Subcommand};
use super::flags::{arguments, flags};
use super::ib::Prefix;
use super::node::STATE_DIR;
use super::shared::{InputFlags, OutputFlags, Profile};
use super::values::{Text, flag_value, refuse};
use crate::error::Result;
use crate::ib::cables::formats::{self, Format};
use crate::ib::cables::{Cables, LinkTool, Ratio, Selection, Source, Stages};
use crate::ib::name_filter::{NameFilter, NamePattern};
use crate::os::process::{host_name, short_name};

/// A port takes about a second, but one on a locked adapter takes half a minute to fail.
const TIMEOUT: Duration = Duration::from_secs(120);

pub const CABLES: Subcommand = Subcommand {
    name: "cables",
    about: "Write each link's bit error rates, optics and serial number, from mlxlink or mstlink.",
    groups: CablesArgs::GROUPS,
    examples: &["--format table", "--textfile-dir /run/hpc-textfile --max-raw-ber 1e-5"],
    set_up: |words| CablesArgs::parse(words)?.command(),
};

arguments!(CablesArgs {
    output: OutputFlags,
    format: CableFormatFlags,
    limits: LimitFlags,
    ports: AdapterFlags,
    input: InputFlags,
});

flags!(CableFormatFlags "Format" {
    format: Option<FormatName> = option "FORMAT", "prometheus (default), table or csv";
    prefix: Option<Prefix> = option "NAME", "prometheus: the start of each name (default: infiniband)";
    hostname: Option<Text> = option "NAME", "csv: this node's name (default: its own)";
    short_hostname: bool = switch, "csv: cut the host name at its first dot";
});

flags!(LimitFlags "The highest bit error ratio of a sound link" {
    max_symbol_ber: Option<Ratio> = option "BER", "after retransmission (default: 5e-15 on NDR or faster, else none)";
    max_effective_ber: Option<Ratio> = option "BER", "after FEC (default: 5e-12 on NDR or faster, else none)";
    max_raw_ber: Option<Ratio> = option "BER", "before FEC (default: none)";
});

flags!(AdapterFlags "Which ports to read, and how" {
    device_include: Vec<NamePattern> = option "RE", "only adapters (HCAs) whose whole name matches; repeatable";
    device_exclude: Vec<NamePattern> = option "RE", "no adapters whose whole name matches; repeatable";
    include_managed: bool = switch, "also read the functions of NVIDIA's Fabric Manager";
    sysfs: Option<Text> = option "DIR", "the sysfs mount (default: /sys)";
    state_dir: Option<Text> = option "DIR", "keep readings and serial numbers here (default: /run/hpc-textfile)";
    mlxlink: Option<Text> = option "PATH", "the mlxlink or mstlink program";
});

#[derive(Clone, Copy, PartialEq)]
pub enum FormatName {
    Prometheus,
    Table,
    Csv,
}

flag_value!(FormatName, "prometheus|table|csv", |text| match text {
    "prometheus" => Some(Self::Prometheus),
    "table" => Some(Self::Table),
    "csv" => Some(Self::Csv),
    _ => None,
});

flag_value!(Ratio, "a ratio from 0 to 1, such as 5e-12", |text| Self::parse(text.as_bytes()));

impl CablesArgs {
    fn command(self) -> Result<Command> {
        let format = self.format()?;
        let status = matches!(format, Format::Prometheus { .. }).then_some(formats::STATUS);
        let profile =
            Profile { status, timeout: TIMEOUT, interval: None, labels_in_use: formats::LABELS };
        let input = self.input.path();
        let run = self.output.run_config(input, &profile)?;
        let AdapterFlags {
            device_include,
            device_exclude,
            include_managed,
            sysfs,
            state_dir,
            mlxlink,
        } = self.ports;
        let is_of_this_node = sysfs.is_none() && input.is_none();
        let state_directory = state_dir.map(|path| path.0).or(is_of_this_node.then_some(STATE_DIR));
        for (value, flag) in [(mlxlink, "--mlxlink"), (state_dir, "--state-dir")] {
            let reason = "contradicts --input, which judges one reply alone";
            refuse(input.is_some() && value.is_some(), flag, reason)?;
        }
        let source = match input {
            Some(path) => Source::Saved(path),
            None => {
                let names = NameFilter { include: device_include, exclude: device_exclude };
                let sysfs = sysfs.map_or("/sys", |path| path.0);
                let lock_directory = (sysfs.trim_end_matches('/') == "/sys").then_some(STATE_DIR);
                let selection = Selection { sysfs, lock_directory, names, include_managed };
                Source::Adapters(selection, LinkTool::new(mlxlink.map(|path| path.0)))
            }
        };
        let limits = Stages {
            symbol: self.limits.max_symbol_ber,
            effective: self.limits.max_effective_ber,
            raw: self.limits.max_raw_ber,
        };
        Ok(Command::Run(Box::new(Cables::new(source, state_directory, limits, format)), run))
    }

    fn format(&self) -> Result<Format> {
        let CableFormatFlags { format, prefix, hostname, short_hostname } = self.format;
        let name = format.unwrap_or(FormatName::Prometheus);
        for (is_given, flag, own_format) in [
            (prefix.is_some(), "--prefix", FormatName::Prometheus),
            (!self.output.label.is_empty(), "--label", FormatName::Prometheus),
            (hostname.is_some(), "--hostname", FormatName::Csv),
            (short_hostname, "--short-hostname", FormatName::Csv),
        ] {
            refuse(is_given && name != own_format, flag, "has no meaning in this --format")?;
        }
        Ok(match name {
            FormatName::Prometheus => Format::Prometheus {
                prefix: [prefix.map_or("infiniband", |prefix| prefix.0), "_"].concat(),
            },
            FormatName::Table => Format::Table,
            FormatName::Csv => {
                let host = hostname.map_or_else(host_name, |name| name.0.into());
                Format::Csv { host: if short_hostname { short_name(&host).to_vec() } else { host } }
            }
        })
    }
}
