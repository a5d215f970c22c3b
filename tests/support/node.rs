//! Builds a node's sysfs piece by piece, for shapes that no fixture has.

use std::os::unix::fs::symlink;

use super::Scratch;

/// A logical and a physical state, as sysfs spells them.
pub type State = (&'static str, &'static str);

pub const ACTIVE: State = ("4: ACTIVE", "5: LinkUp");
pub const POLLING: State = ("1: DOWN", "2: Polling");
pub const DISABLED: State = ("1: DOWN", "3: Disabled");
pub const INIT: State = ("2: INIT", "5: LinkUp");

pub struct Port<'a> {
    tree: &'a Scratch,
    directory: String,
}

impl Scratch {
    /// A port that exists already.
    pub fn port(&self, device: &str, number: usize) -> Port<'_> {
        Port { tree: self, directory: format!("class/infiniband/{device}/ports/{number}") }
    }

    /// Adds an active InfiniBand port of 400 Gb/s, which has received 1000 words and has no errors.
    pub fn add_port(&self, device: &str, number: usize) -> Port<'_> {
        let port = self.port(device, number).state(ACTIVE).layer("InfiniBand");
        let port = port.file("rate", "400 Gb/sec (4X NDR)").file("lid", "0x7");
        port.counter("port_rcv_data", 1000).counter("symbol_error", 0).counter("link_downed", 0)
    }

    /// Puts the device on the function at `devices/FUNCTION`.
    pub fn attach(&self, device: &str, function: &str) {
        std::fs::create_dir_all(self.path(&format!("devices/{function}"))).unwrap();
        self.link(
            &format!("../../../devices/{function}"),
            &format!("class/infiniband/{device}/device"),
        );
    }

    /// Puts the device on a new virtual function of `parent`.
    pub fn attach_virtual(&self, device: &str, parent: &str) {
        self.attach(device, &format!("{parent}-{device}"));
        self.link(&format!("../{parent}"), &format!("devices/{parent}-{device}/physfn"));
    }

    /// Gives the adapter the verbs device with this number.
    pub fn add_verbs_device(&self, device: &str, number: usize) {
        self.write(&format!("class/infiniband_verbs/uverbs{number}/ibdev"), format!("{device}\n"));
    }

    /// Sets a PCIe port's link. Each pair is the current value and the maximum.
    pub fn pcie(&self, function: &str, gigatransfers: [u32; 2], lanes: [u32; 2]) {
        for (index, kind) in ["current", "max"].into_iter().enumerate() {
            let speed = format!("{}.0 GT/s PCIe\n", gigatransfers[index]);
            self.write(&format!("devices/{function}/{kind}_link_speed"), speed);
            self.write(&format!("devices/{function}/{kind}_link_width"), lanes[index].to_string());
        }
    }

    pub fn link(&self, target: &str, name: &str) {
        symlink(target, self.path(name)).unwrap();
    }

    pub fn rename_device(&self, from: &str, to: &str) {
        let path = |name: &str| self.path(&format!("class/infiniband/{name}"));
        std::fs::rename(path(from), path(to)).unwrap();
    }

    /// Removes a file, or a directory with all in it.
    pub fn remove(&self, name: &str) {
        let path = self.path(name);
        std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path)).unwrap();
    }

    /// Makes every open of the directory fail, for root too.
    pub fn break_directory(&self, name: &str) {
        self.remove(name);
        self.link(name.rsplit('/').next().unwrap(), name);
    }

    /// Opening a pipe without a writer blocks, as a read does in hung firmware.
    pub fn hang(&self, name: &str) {
        use rustix::fs::{CWD, FileType, Mode, mknodat};
        mknodat(CWD, self.path("new-pipe"), FileType::Fifo, Mode::from(0o644), 0).unwrap();
        std::fs::rename(self.path("new-pipe"), self.path(name)).unwrap();
    }
}

impl Port<'_> {
    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.directory)
    }

    pub fn file(self, name: &str, text: impl std::fmt::Display) -> Self {
        self.tree.write(&self.path(name), format!("{text}\n"));
        self
    }

    pub fn without(self, name: &str) -> Self {
        self.tree.remove(&self.path(name));
        self
    }

    pub fn state(self, (logical, physical): State) -> Self {
        self.file("state", logical).file("phys_state", physical)
    }

    /// As a port looks after its link has died: it still has its subnet manager's LID.
    pub fn dead(self) -> Self {
        self.state(POLLING).file("sm_lid", "0x1")
    }

    pub fn layer(self, name: &str) -> Self {
        self.file("link_layer", name)
    }

    pub fn guid(self, guid: u16) -> Self {
        self.file("gids/0", format!("fe80:0000:0000:0000:0002:c903:0000:{guid:04x}"))
    }

    pub fn counter(self, name: &str, value: u64) -> Self {
        self.file(&format!("counters/{name}"), value)
    }

    pub fn hw_counter(self, name: &str, value: u64) -> Self {
        self.file(&format!("hw_counters/{name}"), value)
    }
}
