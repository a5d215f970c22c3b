//! What to read, and from where.

use regex_lite::Regex;

use super::counters::Set;
use super::model::{LinkLayer, Port};
use crate::os::tool::Tool;

pub struct Config {
    /// The sysfs mount.
    pub sysfs: String,
    pub names: NameFilter,
    pub link_layer: Option<LinkLayer>,
    pub skip_virtual: bool,
    pub include_managed: bool,
    pub hw_counters: bool,
    pub sources: Sources,
    pub perfquery: Tool,
    pub needs: Wanted,
    /// There will be more than one reading, so descriptors are worth keeping.
    pub repeats: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sources {
    /// perfquery for the ports that have no counters in sysfs.
    Auto,
    Sysfs,
    Perfquery,
}

/// What the output uses. On mlx5 each read is a firmware command, so nothing else is read.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub state: bool,
    pub rate: bool,
    pub lid: bool,
    /// The current link; its maximum goes with `everything`.
    pub pcie: bool,
    pub counters: Set,
    /// Identity, link layer, and each file of `hw_counters/`.
    pub everything: bool,
}

/// Patterns for whole device names.
pub struct NameFilter {
    pub include: Vec<Regex>,
    pub exclude: Vec<Regex>,
}

impl Config {
    pub fn falls_back_on_perfquery(&self, port: &Port) -> bool {
        !port.has_counters && self.sources != Sources::Sysfs && !self.needs.counters.is_empty()
    }
}

impl NameFilter {
    pub fn admits(&self, name: &[u8]) -> bool {
        let name = String::from_utf8_lossy(name);
        let any_matches = |patterns: &[Regex]| patterns.iter().any(|re| re.is_match(&name));
        (self.include.is_empty() || any_matches(&self.include)) && !any_matches(&self.exclude)
    }
}
