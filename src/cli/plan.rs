//! Sets up `--plan`.

use super::flags::flags;
use super::values::Text;
use crate::ib::link::LinkLayer;
use crate::ib::plan::PlanSource;
use crate::ib::plan::csv::{PlanConfig, PlanFile};
use crate::os::process::{host_name, short_name};

flags!(PlanFlags "" {
    plan: Option<Text> = option "FILE", "the ports, firmware and cabling in this CSV file";
    hostname: Option<Text> = option "NAME", "for --plan, csv, collectd, influx: this node's name (default: its own)";
});

impl PlanFlags {
    pub fn stated_host(&self) -> Option<Vec<u8>> {
        self.hostname.map(|name| name.0.as_bytes().to_vec())
    }

    /// `alias` is another name under which the plan may list this node.
    pub fn source(
        &self,
        link_layer: Option<LinkLayer>,
        alias: Option<&[u8]>,
    ) -> Option<Box<dyn PlanSource>> {
        let Text(path) = self.plan?;
        let host = self.stated_host().unwrap_or_else(host_name);
        let hosts =
            [&*host].into_iter().chain(alias).map(|name| short_name(name).to_vec()).collect();
        Some(Box::new(PlanFile::new(PlanConfig { path, hosts, link_layer })))
    }
}
