//! A made-up machine on which things happen, and its sysfs.

use fastrand::Rng;

use crate::support::node::*;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Up,
    Slow,
    Dead,
    /// The card has fallen off the bus.
    Gone,
    NeverCabled,
}

#[derive(Debug)]
pub struct Function {
    /// The name ends in the function's index, so that a filter means the same function after a rename.
    pub name: String,
    pub link: Link,
    pub errors: u64,
    /// The link has been up since the driver was loaded, which the adapter shows.
    pub has_trace: bool,
}

#[derive(Debug)]
pub struct Machine {
    pub is_roce: bool,
    /// The first two are on one card. The last is a spare of another board.
    pub functions: Vec<Function>,
    /// The first two are members of a bond, and only the first has an RDMA device.
    pub is_bonded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Boot,
    Fault(usize, Link),
    Repair(usize),
    Errors(usize),
    Rename(usize),
    Reload,
    Bond,
}

impl Machine {
    pub fn random(random: &mut Rng) -> Self {
        let count = random.usize(2..6);
        let function = |index| {
            let link = if index == count { Link::NeverCabled } else { Link::Up };
            Function { name: format!("mlx5_{index}"), link, errors: 0, has_trace: index < count }
        };
        Self {
            is_roce: random.bool(),
            functions: (0..=count).map(function).collect(),
            is_bonded: false,
        }
    }

    /// Lets something happen, and returns what.
    pub fn advance(&mut self, random: &mut Rng) -> Event {
        let first = if self.is_bonded { 2 } else { 0 };
        let Some(index) = random.choice(first..self.functions.len() - 1) else {
            return self.restart(Event::Boot);
        };
        let is_sound = |function: &Function| function.link == Link::Up;
        let may_bond = self.is_roce && !self.is_bonded && self.functions[..2].iter().all(is_sound);
        let function = &mut self.functions[index];
        match random.u8(..16) {
            0 => self.restart(Event::Boot),
            1 => self.restart(Event::Reload),
            2 | 3 if may_bond => {
                self.is_bonded = true;
                self.functions[0].name = "mlx5_bond_0".into();
                Event::Bond
            }
            2..=4 => {
                function.name = format!("ibp{}_{index}", random.u8(..));
                Event::Rename(index)
            }
            5..=7 => {
                function.errors += random.u64(1..15);
                Event::Errors(index)
            }
            8..=10 if is_sound(function) => {
                function.link =
                    random.choice([Link::Slow, Link::Dead, Link::Dead, Link::Gone]).unwrap();
                Event::Fault(index, function.link)
            }
            _ => {
                (function.link, function.has_trace) = (Link::Up, true);
                Event::Repair(index)
            }
        }
    }

    fn restart(&mut self, event: Event) -> Event {
        self.is_bonded = false;
        for function in &mut self.functions {
            function.errors = 0;
            function.has_trace = matches!(function.link, Link::Up | Link::Slow);
        }
        event
    }

    pub fn has_device(&self, index: usize) -> bool {
        self.functions[index].link != Link::Gone && !(self.is_bonded && index == 1)
    }

    pub fn write_sysfs(&self, tree: &Scratch) {
        for directory in ["class", "devices", "bus"] {
            let _ = std::fs::remove_dir_all(tree.path(directory));
        }
        for directory in ["class/infiniband", "class/net", "bus/pci/devices"] {
            std::fs::create_dir_all(tree.path(directory)).unwrap();
        }
        if self.is_bonded {
            tree.write("class/net/bond0/bonding/slaves", "eth0 eth1\n");
        }
        for (index, function) in self.functions.iter().enumerate() {
            if function.link != Link::Gone {
                let address = format!("0000:{:02x}:00.{}", index.max(1), u8::from(index == 1));
                self.write_function(tree, index, &address);
                if self.has_device(index) {
                    self.write_device(tree, index, &address);
                }
            }
        }
    }

    fn write_function(&self, tree: &Scratch, index: usize, address: &str) {
        let (function, path) = (&self.functions[index], format!("devices/{address}"));
        tree.write(
            &format!("{path}/class"),
            if self.is_roce { "0x020000\n" } else { "0x020700\n" },
        );
        tree.link(&tree.path(&path), &format!("bus/pci/devices/{address}"));
        tree.link("../../bus/pci/drivers/mlx5_core", &format!("{path}/driver"));
        if !self.is_roce {
            return;
        }
        // Every interface is up, as under NetworkManager.
        let interface = format!("{path}/net/eth{index}");
        tree.write(&format!("{interface}/flags"), "0x1003\n");
        tree.write(&format!("{interface}/mtu"), "9000\n");
        tree.write(
            &format!("{interface}/carrier_up_count"),
            u8::from(function.has_trace).to_string(),
        );
        tree.link(&tree.path(&interface), &format!("class/net/eth{index}"));
        if self.is_bonded && index < 2 {
            tree.write(&format!("{interface}/bonding_slave/mii_status"), "up\n");
            tree.write(&format!("{interface}/speed"), "400000\n");
            tree.link(&tree.path("class/net/bond0"), &format!("{interface}/master"));
        }
    }

    fn write_device(&self, tree: &Scratch, index: usize, address: &str) {
        let Function { name, link, errors, has_trace } = &self.functions[index];
        let port = tree.add_port(name, 1).guid(index as u16 + 1).counter("symbol_error", *errors);
        tree.attach(name, address);
        let board = if *link == Link::NeverCabled { "spare" } else { "rail" };
        tree.write(&format!("class/infiniband/{name}/board_id"), board);
        let port = match link {
            Link::Slow => port.file("rate", "200 Gb/sec (2X NDR)"),
            Link::Dead if !self.is_roce => port.state(POLLING).file("rate", "10 Gb/sec (4X SDR)"),
            Link::Dead | Link::NeverCabled => {
                port.state(DISABLED).file("rate", "40 Gb/sec (4X QDR)")
            }
            Link::Up | Link::Gone => port,
        };
        if self.is_roce {
            let is_bond = self.is_bonded && index == 0;
            let interface = if is_bond { "bond0".into() } else { format!("eth{index}") };
            port.layer("Ethernet").file("gid_attrs/ndevs/0", interface);
        } else {
            port.file("sm_lid", if *has_trace { "0x1" } else { "0x0" });
        }
    }
}
