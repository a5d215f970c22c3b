//! Sets up `ib` from its flags.

use std::time::Duration;

use super::command::{Command, Subcommand};
use super::flags::{arguments, flags};
#[cfg(feature = "full")]
use super::formats::{self, FormatFlags};
use super::node::{ExpectFlags, HistoryFlags, NodeFlags, PortFlags, TIMEOUT};
#[cfg(feature = "full")]
use super::plan::PlanFlags;
use super::shared::{InputFlags, OutputFlags, Profile, SudoFlags};
use super::values::{FormatName, flag_value, keep, refuse};
use crate::error::Result;
use crate::exposition::is_valid_name;
use crate::ib::Infiniband;
use crate::ib::config::SourceFlag;
use crate::ib::formats::{Format, Prometheus};
use crate::ib::verdict::Expectations;
use crate::os::output::Output;
use crate::os::process::random_span;
use crate::run::RunConfig;

/// The longest random delay before the first cycle, however long the interval is.
const MAX_STAGGER: Duration = Duration::from_secs(15);

pub const IB: Subcommand = Subcommand {
    name: "ib",
    about: "Write the link state and counters of InfiniBand and other RDMA ports.",
    groups: IbArgs::GROUPS,
    examples: if cfg!(feature = "full") {
        &[RESIDENT, "--format table --interval 1", "--format csv --peer"]
    } else {
        &[RESIDENT, "--expect-ports 8 --expect-rate 400"]
    },
    set_up: |words| IbArgs::parse(words)?.command(),
};

const RESIDENT: &str = "--textfile-dir /run/hpc-textfile --interval 15s --lean";

arguments!(IbArgs {
    output: OutputFlags,
    format: IbFlags,
    #[cfg(feature = "full")]
    other_formats: FormatFlags,
    expect: ExpectFlags,
    #[cfg(feature = "full")]
    plan: PlanFlags,
    history: HistoryFlags,
    ports: PortFlags,
    sudo: SudoFlags,
    input: InputFlags,
});

flags!(IbFlags "Format" {
    format: Option<FormatName> = option "FORMAT", "prometheus (default), table, csv, collectd or influx";
    lean: bool = switch, "prometheus: only what our alerts and dashboards use";
    prefix: Option<Prefix> = option "NAME", "prometheus: the start of each name (default: infiniband)";
});

#[derive(Clone, Copy)]
pub struct Prefix(pub &'static str);

// The prefix hpc_textfile_build is rejected, because it would give a second hpc_textfile_build_info.
flag_value!(Prefix, "a name like node_infiniband", |text| {
    (is_valid_name(text) && text != "hpc_textfile_build").then(|| Self(keep(text)))
});

impl IbArgs {
    fn command(self) -> Result<Command> {
        #[cfg(feature = "full")]
        let plan = self.plan.source(self.expect.layer(&self.ports), None);
        #[cfg(not(feature = "full"))]
        let plan = None;
        let expectations = self.expect.expectations(&self.ports, &self.history)?;
        let name = self.format.format.unwrap_or(FormatName::Prometheus);
        #[cfg(feature = "full")]
        self.refuse_flags_of_other_formats(name)?;
        let (format, run) = match name {
            FormatName::Prometheus => self.prometheus(expectations)?,
            #[cfg(feature = "full")]
            _ => formats::set_up(name, &self.other_formats, &self.plan, &self.output, &self.input)?,
            #[cfg(not(feature = "full"))]
            _ => return Err(super::command::not_built_in("this --format")),
        };
        let input = self.input.path();
        let Self { expect, history, ports, sudo, .. } = self;
        let mut setup =
            NodeFlags { expect, history, ports, sudo }.setup(format.wanted(), plan, input)?;
        let config = &mut setup.config;
        config.repeats = run.interval.is_some() || run.window.is_some();
        for (is_given, flag) in [
            (matches!(config.source, SourceFlag::Sysfs | SourceFlag::Mad), "this --source"),
            (run.window.is_some(), "--window"),
            (config.peer, "--peer"),
            (setup.plan.is_some(), "--plan"),
        ] {
            refuse(is_given && input.is_some(), flag, "contradicts --input")?;
        }
        let writes_file = !matches!(run.output, Output::Stdout);
        Ok(Command::Run(Box::new(Infiniband::new(setup, format, writes_file)), run))
    }

    fn prometheus(&self, expectations: Expectations) -> Result<(Box<dyn Format>, RunConfig)> {
        let profile = Profile {
            status: Some(Prometheus::STATUS),
            timeout: TIMEOUT,
            interval: None,
            labels_in_use: Prometheus::LABELS,
        };
        let mut run = self.output.run_config(self.input.path(), &profile)?;
        // Add a random delay. Otherwise hosts that start together would query their switch at
        // the same moment of every cycle, on the virtual lane that the subnet manager needs.
        let staggered = run.interval.filter(|_| self.ports.peer);
        run.delay = staggered.map(|interval| random_span(interval.min(MAX_STAGGER)));
        let prefix = self.format.prefix.map_or("infiniband", |prefix| prefix.0);
        let format = Prometheus::new(prefix, expectations, self.format.lean);
        run.reporter = Box::new(format.clone());
        Ok((Box::new(format), run))
    }

    #[cfg(feature = "full")]
    fn refuse_flags_of_other_formats(&self, name: FormatName) -> Result<()> {
        use FormatName::{Collectd, Csv, Influx, Prometheus, Table};
        let has_plan = self.plan.plan.is_some();
        let rules: [(bool, &str, &[FormatName]); _] = [
            (self.format.prefix.is_some(), "--prefix", &[Prometheus]),
            (self.format.lean, "--lean", &[Prometheus]),
            (!self.output.label.is_empty(), "--label", &[Prometheus, Influx]),
            (self.plan.hostname.is_some() && !has_plan, "--hostname", &[Collectd, Influx, Csv]),
            (self.other_formats.short_hostname, "--short-hostname", &[Collectd, Influx, Csv]),
            (self.other_formats.window.is_some(), "--window", &[Influx, Table]),
            (self.ports.peer, "--peer", &[Prometheus, Table, Csv]),
            (has_plan, "--plan", &[Prometheus, Table, Csv]),
            (self.other_formats.sum, "--sum", &[Influx]),
        ];
        for (is_given, flag, formats) in rules {
            refuse(is_given && !formats.contains(&name), flag, "has no meaning in this --format")?;
        }
        Ok(())
    }
}
