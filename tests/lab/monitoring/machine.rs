//! A made-up node whose sysfs changes, and what Prometheus would scrape from it at each step.

use std::fs;
use std::process::Command;
use std::rc::Rc;

use super::setup::Setup;
use crate::support::*;

/// A step on the node's own clock. It is a little over a minute, so that no reading is on the edge of a window.
const SECONDS_A_STEP: usize = 62;
const LONG_AGO: usize = 1_000_000;

pub struct Machine {
    pub name: String,
    pub tree: Scratch,
    pub target_labels: Vec<(&'static str, &'static str)>,
    /// A step has none while the machine is off.
    pub scrapes: Vec<Option<Scrape>>,
    flags: String,
    booted_at: Option<usize>,
}

#[derive(Clone)]
pub struct Scrape {
    pub page: Rc<Metrics>,
    /// These two are steps. There is no boot if it was long before the first step.
    pub written_at: usize,
    pub booted_at: Option<usize>,
}

/// Adds a ConnectX-7 with one healthy port, in a slot that suits it.
pub fn add_adapter(tree: &Scratch, index: usize) {
    let (device, function) = (format!("mlx5_{index}"), pci_address(index));
    let port = tree.add_port(&device, 1).counter("port_xmit_data", 1000);
    port.counter("port_xmit_wait", 0).counter("port_xmit_discards", 0);
    tree.write(&format!("class/infiniband/{device}/board_id"), "MT_0000000838\n");
    tree.write(&format!("class/infiniband/{device}/fw_ver"), "28.39.1002\n");
    tree.write(&format!("class/infiniband/{device}/hca_type"), "MT4129\n");
    tree.write(&format!("class/infiniband/{device}/node_desc"), format!("node {device}\n"));
    tree.attach(&device, &function);
    for which in ["current", "max"] {
        tree.write(&format!("devices/{function}/{which}_link_width"), "16\n");
        tree.write(&format!("devices/{function}/{which}_link_speed"), "32.0 GT/s PCIe\n");
    }
}

pub fn pci_address(index: usize) -> String {
    format!("0000:{:02x}:00.0", 0x18 + index)
}

impl Machine {
    pub fn new(setup: &Setup, name: &str, adapters: usize, flags: &str) -> Self {
        let tree = Scratch::in_memory();
        (0..adapters).for_each(|index| add_adapter(&tree, index));
        Self {
            name: name.into(),
            flags: format!("--state-dir {tree}/state {} {flags}", setup.flags),
            tree,
            target_labels: setup.target_labels.into(),
            scrapes: Vec::new(),
            booted_at: None,
        }
    }

    pub fn add_flags(&mut self, flags: &str) {
        self.flags += &format!(" {flags}");
    }

    /// What `ib` writes for the tree as it is now. A time namespace gives it the uptime of this step.
    pub fn page(&self) -> String {
        let steps = self.scrapes.len() - self.booted_at.unwrap_or(0);
        let uptime = SECONDS_A_STEP * steps + self.booted_at.map_or(LONG_AGO, |_| 30);
        let ours = fs::read_to_string("/proc/uptime").unwrap();
        let offset = uptime as i64 - ours.split('.').next().unwrap().parse::<i64>().unwrap();
        let (tree, flags) = (&self.tree, &self.flags);
        let script = match self.booted_at {
            None => format!("exec $0 ib --sysfs {tree} {flags}"),
            // Only a node's own `/sys` has a boot whose errors are not judged.
            Some(_) => format!("mount -B {tree} /sys; mount -t tmpfs run /run; exec $0 ib {flags}"),
        };
        let mut command = Command::new("unshare");
        command.args(["--mount", "--time", "--fork", &format!("--boottime={offset}")]);
        command.args(["sh", "-ec", &script, &binary()]).run().stdout
    }

    /// What `cables` writes if the tool gives this reply for each adapter.
    pub fn cables_page(&self, setup: &Setup, reply: &str) -> String {
        self.tree.write("reply", reply);
        let tool = self.tree.script("mlxlink", "cat reply");
        let mut command = hpc(&format!(
            "cables --sysfs {} --mlxlink {tool} --prefix {}",
            self.tree, setup.prefix
        ));
        command
            .args(setup.own_labels.iter().map(|(name, value)| format!("--label={name}={value}")));
        command.run().exits(0).stdout
    }

    /// The tree stays as it is for these steps.
    pub fn run_for(&mut self, steps: usize) {
        self.run_beside(&[], steps);
    }

    /// The same, with the series of other collectors beside those of `ib`.
    pub fn run_beside(&mut self, others: &[&Metrics], steps: usize) {
        for _ in 0..steps {
            let mut page = Metrics::parse(&self.page());
            page.series.extend(others.iter().flat_map(|other| other.series.clone()));
            self.serve(page, 1);
        }
    }

    /// Like `run_for` with one run of `ib`, for a fault that time does not change.
    pub fn stay_for(&mut self, steps: usize) {
        self.serve(Metrics::parse(&self.page()), steps);
    }

    /// The collector writes this page anew at each step.
    pub fn serve(&mut self, page: Metrics, steps: usize) {
        let (page, booted_at, now) = (Rc::new(page), self.booted_at, self.scrapes.len());
        let scrape = |written_at| Some(Scrape { page: page.clone(), written_at, booted_at });
        self.scrapes.extend((now..now + steps).map(scrape));
    }

    /// The collector is dead, and its last file is still served.
    pub fn serve_old_file(&mut self, steps: usize) {
        let last = self.scrapes.last().unwrap().clone();
        self.scrapes.extend(vec![last; steps]);
    }

    pub fn serve_no_file(&mut self, steps: usize) {
        self.serve(Metrics::default(), steps);
    }

    pub fn miss_a_scrape(&mut self) {
        self.scrapes.push(None);
    }

    /// The machine boots after these steps.
    pub fn switch_off_for(&mut self, steps: usize) {
        self.scrapes.extend(vec![None; steps]);
        self.booted_at = Some(self.scrapes.len());
        self.tree.sh("rm -rf state");
    }
}
