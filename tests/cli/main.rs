//! The command as a user meets it. Wanted no root and no service.

#[path = "../support/mod.rs"]
mod support;

mod adapters;
mod baseline;
mod cables;
mod check;
mod check_formats;
mod datagrams;
mod dist;
mod drain;
mod drivers;
mod error_classes;
mod formats;
mod hints;
mod history;
mod jobs;
mod lean;
mod manual;
mod nodes;
mod partitions;
mod pci_functions;
mod pcie;
mod perfquery;
mod plan;
mod plan_command;
mod plan_files;
mod queue;
mod resident;
mod rest;
mod roce;
mod saved_input;
mod scheduler;
mod shared_links;
mod slurmdbd;
mod sysfs;
mod usage;
mod verdict;
mod wait;
