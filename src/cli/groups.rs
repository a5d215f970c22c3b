//! Flags that several commands have. The comments on them are the text of `--help`.

use super::values::{NamePattern, PcieSpeed, Positive, Span, Text, Thousandths, Whole};
use crate::exposition::Label;
use crate::ib::config::SourceFlag;
use crate::ib::link::LinkLayer;

/// The flags that the collectors share.
pub struct SharedFlags {
    pub textfile_dir: Option<Text>,
    pub output: Option<Text>,
    pub label: Vec<Label>,
    pub interval: Option<Span>,
    pub count: Option<Positive>,
    pub remove_on_exit: bool,
    pub timeout: Option<Span>,
    pub input: Option<Text>,
}

/// The flags that `ib` and `check` share.
pub struct PortFlags {
    pub sysfs: Option<Text>,
    pub device_include: Vec<NamePattern>,
    pub device_exclude: Vec<NamePattern>,
    pub link_layer: Option<LinkLayer>,
    pub skip_vfs: bool,
    pub include_managed: bool,
    pub source: Option<SourceFlag>,
    pub perfquery: Option<Text>,
    pub peer: bool,
    pub expect_ports: Option<Whole>,
    pub expect_rate: Option<Thousandths>,
    pub expect_best_rate: bool,
    pub expect_link_layer: Option<LinkLayer>,
    pub expect_pcie_width: Option<Whole>,
    pub expect_pcie_speed: Option<PcieSpeed>,
    pub warn_saturated: bool,
    pub plan: Option<Text>,
    pub hostname: Option<Text>,
    pub skip_counter: Vec<Text>,
    pub sudo: bool,
}

/// Declares a subcommand. argh has no groups of flags, so each group that is named in the brackets
/// adds its fields, and a method that moves them out together.
macro_rules! subcommand {
    ([shared $($group:ident)*] $(#[$meta:meta])* $name:ident { $($fields:tt)* }) => {
        subcommand!([$($group)*] $(#[$meta])* $name {
            $($fields)*
            /// replace DIR/hpc_<collector>.prom atomically
            #[argh(option, arg_name = "DIR")]
            textfile_dir: Option<Text>,
            /// replace this file atomically (default: standard output)
            #[argh(option, arg_name = "FILE")]
            output: Option<Text>,
            /// add this label to every series; repeatable
            #[argh(option, arg_name = "K=V")]
            label: Vec<Label>,
            /// stay resident, and collect this often: 10, 0.5, 250ms, 15s, 1m, 1h
            #[argh(option, arg_name = "D")]
            interval: Option<Span>,
            /// when resident, stop after N cycles
            #[argh(option, arg_name = "N")]
            count: Option<Positive>,
            /// when resident, remove the file on SIGTERM, SIGINT or SIGHUP
            #[argh(switch)]
            remove_on_exit: bool,
            /// deadline of a cycle (default: 10s for ib, 30s for Slurm)
            #[argh(option, arg_name = "D")]
            timeout: Option<Span>,
            /// parse saved tool output (-: standard input), and run no tool
            #[argh(option, arg_name = "FILE")]
            input: Option<Text>,
        });
        subcommand!(@take $name shared SharedFlags: textfile_dir output label interval count
            remove_on_exit timeout input);
    };
    ([ports $($group:ident)*] $(#[$meta:meta])* $name:ident { $($fields:tt)* }) => {
        subcommand!([$($group)*] $(#[$meta])* $name {
            /// the sysfs mount (default: /sys)
            #[argh(option, arg_name = "DIR")]
            sysfs: Option<Text>,
            /// only devices whose whole name matches; repeatable
            #[argh(option, arg_name = "RE")]
            device_include: Vec<NamePattern>,
            /// no devices whose whole name matches; repeatable
            #[argh(option, arg_name = "RE")]
            device_exclude: Vec<NamePattern>,
            /// only ports of this layer: infiniband, ethernet (or roce), unknown
            #[argh(option, arg_name = "LAYER")]
            link_layer: Option<LinkLayer>,
            /// leave out virtual functions, and other ports that share a link
            #[argh(switch)]
            skip_vfs: bool,
            /// also read functions owned by NVIDIA's Fabric Manager
            #[argh(switch)]
            include_managed: bool,
            /// sysfs, perfquery, mad (datagrams), or auto (default: the first that is there)
            #[argh(option, arg_name = "SOURCE")]
            source: Option<SourceFlag>,
            /// the perfquery program
            #[argh(option, arg_name = "PATH")]
            perfquery: Option<Text>,
            /// also ask the other end of each cable; not where there is an M_Key
            #[argh(switch)]
            peer: bool,
            /// expect at least N healthy ports
            #[argh(option, arg_name = "N")]
            expect_ports: Option<Whole>,
            /// a healthy port is at least this fast
            #[argh(option, arg_name = "GBPS")]
            expect_rate: Option<Thousandths>,
            /// with --peer: a healthy port is as fast as both ends allow
            #[argh(switch)]
            expect_best_rate: bool,
            /// only ports of this layer count as healthy
            #[argh(option, arg_name = "LAYER")]
            expect_link_layer: Option<LinkLayer>,
            /// warn of a PCIe link with fewer lanes
            #[argh(option, arg_name = "LANES")]
            expect_pcie_width: Option<Whole>,
            /// warn of a slower PCIe link: 32, or gen5
            #[argh(option, arg_name = "GTS")]
            expect_pcie_speed: Option<PcieSpeed>,
            /// warn of an error counter that is full
            #[argh(switch)]
            warn_saturated: bool,
            /// hold the node to its rows in this CSV file
            #[argh(option, arg_name = "FILE")]
            plan: Option<Text>,
            /// this node's name, in the plan and the output (default: the host name)
            #[argh(option, arg_name = "NAME")]
            hostname: Option<Text>,
            /// leave this counter's file unread; repeatable
            #[argh(option, arg_name = "NAME")]
            skip_counter: Vec<Text>,
            $($fields)*
        });
        subcommand!(@take $name ports PortFlags: sysfs device_include device_exclude link_layer skip_vfs
            include_managed source perfquery peer expect_ports expect_rate expect_best_rate
            expect_link_layer expect_pcie_width expect_pcie_speed warn_saturated plan hostname skip_counter sudo);
    };
    ([sudo $($group:ident)*] $(#[$meta:meta])* $name:ident { $($fields:tt)* }) => {
        subcommand!([$($group)*] $(#[$meta])* $name {
            $($fields)*
            /// run the tool through sudo -n
            #[argh(switch)]
            pub sudo: bool,
        });
    };
    ([] $(#[$meta:meta])* $name:ident { $($fields:tt)* }) => {
        #[derive(argh::FromArgs)]
        $(#[$meta])*
        #[argh(help_triggers("-h", "--help", "help"))]
        pub struct $name {
            $($fields)*
        }
    };
    (@take $name:ident $method:ident $group:ident: $($field:ident)*) => {
        impl $name {
            pub fn $method(&mut self) -> $group {
                $group { $($field: std::mem::take(&mut self.$field)),* }
            }
        }
    };
}

pub(super) use subcommand;
