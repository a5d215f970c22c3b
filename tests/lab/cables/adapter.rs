//! Made-up adapters for the real mstlink. `fakehca.c` answers it from the registers that are written here.

use std::process::Command;

use crate::cached;
use crate::support::*;

/// A node whose `mstlink` is the real one, on made-up adapters. The file `starts` gets a line for each run.
pub struct Node {
    pub tree: Scratch,
}

pub struct Adapter<'a> {
    tree: &'a Scratch,
    address: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Speed {
    Edr,
    Hdr,
    Ndr,
    Ethernet400,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Optical,
    Copper,
    Unplugged,
}

/// What the registers of a port hold.
#[derive(Clone, Copy)]
pub struct Link {
    pub speed: Speed,
    pub lanes: u16,
    pub is_up: bool,
    pub status_code: u32,
    pub medium: Medium,
    pub vendor: &'static [u8],
    pub celsius: i16,
    /// Release 4.21 asks for whole dBm.
    pub rx_dbm: [i16; 4],
    pub age_in_minutes: u64,
    pub symbol_errors: u64,
    pub effective_errors: u64,
    pub lane_errors: [u64; 4],
    /// Each ratio is a negative exponent and a coefficient.
    pub raw_ber: [u8; 2],
    pub effective_ber: [u8; 2],
    pub symbol_ber: [u8; 2],
}

pub const SOUND: Link = Link {
    speed: Speed::Ndr,
    lanes: 4,
    is_up: true,
    status_code: 0,
    medium: Medium::Optical,
    vendor: b"NVIDIA",
    celsius: 54,
    rx_dbm: [1, 0, -2, -3],
    age_in_minutes: 100,
    symbol_errors: 0,
    effective_errors: 0,
    lane_errors: [100, 200, 300, 400],
    raw_ber: [9, 2],
    effective_ber: [255, 15],
    symbol_ber: [255, 15],
};

/// The start of a page of PDDR or PPCNT.
const PAGE: usize = 8;

impl Node {
    /// The adapters are `mlx5_0` and up, and their cables are `MT0000FAKE00` and up.
    pub fn with(links: &[Link]) -> Self {
        let node = Self { tree: Scratch::new() };
        let library = cached("fakehca.so");
        let body = format!(
            "echo $$ >>starts\nFAKEHCA=$PWD/$2 LD_PRELOAD={library} exec /usr/bin/mstlink \"$@\""
        );
        node.tree.script("mstlink", &body);
        for (index, link) in links.iter().enumerate() {
            let device = format!("mlx5_{index}");
            let adapter = node.adapter(index);
            node.tree.add_port(&device, 1);
            node.tree.attach(&device, &adapter.address);
            node.tree.write(&format!("devices/{}/vendor", adapter.address), "0x15b3\n");
            adapter.identify(link.speed);
            adapter.set_link(link);
            adapter.set_module(link, &format!("MT0000FAKE{index:02}"));
            adapter.set_counters(link);
        }
        node
    }

    pub fn adapter(&self, index: usize) -> Adapter<'_> {
        Adapter { tree: &self.tree, address: format!("0000:{:02x}:00.0", 0x18 + index) }
    }

    /// It finds the tool on `PATH`, where there is no mlxlink.
    pub fn cables(&self, flags: &str) -> Command {
        let mut command = hpc(&format!("cables --sysfs {} {flags}", self.tree));
        command.env("PATH", self.tree.to_string());
        command
    }

    /// Waits until the first adapter holds the tool in the middle of a command.
    pub fn await_command(&self) {
        let held = self.adapter(0).file("held");
        eventually("a command", || (!self.tree.read(&held).is_empty()).then_some(()));
        assert_eq!(self.adapter(0).locks(), [true; 2]);
    }

    /// The process id of each run of the tool.
    pub fn starts(&self) -> Vec<String> {
        self.tree.read("starts").lines().map(String::from).collect()
    }
}

impl Adapter<'_> {
    /// A file of the adapter's folder, as a name in the node's tree.
    pub fn file(&self, name: &str) -> String {
        format!("{}/{name}", self.address)
    }

    pub fn locks(&self) -> [bool; 2] {
        let state = std::fs::read(self.tree.path(&self.file("state"))).unwrap();
        [0, 4].map(|start| state[start..start + 4] != [0; 4])
    }

    /// The firmware answers this register with an error.
    pub fn refuse(&self, register: &str) {
        self.tree.write(&self.file(&format!("reg/{register}")), [4]);
    }

    /// Each field is its offset and its bytes.
    fn register(&self, name: &str, fields: &[(usize, &[u8])]) {
        let mut bytes = [0; 256];
        for (offset, field) in fields {
            bytes[*offset..][..field.len()].copy_from_slice(field);
        }
        self.tree.write(&self.file(&format!("reg/{name}")), bytes);
    }

    /// The adapter is a ConnectX-5, -6 or -7, to suit the speed.
    fn identify(&self, speed: Speed) {
        let (pci_id, hardware_id, firmware, process, serdes): (u16, u16, u16, u16, u8) = match speed
        {
            Speed::Edr => (0x1017, 525, 16, 3, 1),
            Speed::Hdr => (0x101b, 527, 20, 3, 3),
            Speed::Ndr | Speed::Ethernet400 => (0x1021, 536, 28, 4, 4),
        };
        let pci = self.file(&format!("sys/bus/pci/devices/{}", self.address));
        let mut config = [0; 256];
        config[..4].copy_from_slice(&[0x15b3, pci_id].map(u16::to_le_bytes).concat());
        config[0x34] = 0xc0;
        config[0xc0..0xc3].copy_from_slice(&[9, 0, 0x18]);
        self.tree.write(&format!("{pci}/config"), config);
        self.tree.write(&format!("{pci}/vendor"), "0x15b3\n");
        self.tree.write(&format!("{pci}/device"), format!("{pci_id:#x}\n"));
        self.tree.write(&format!("{pci}/numa_node"), "0\n");
        self.tree.write(&self.file("tmp/mstflint_lockfiles/.keep"), "");
        self.register("hwid", &[(2, &halves([hardware_id]))]);
        self.register("icmd8400", &[(0, &[0xff; 8])]);
        self.register("icmd8007", &[(0, &halves([firmware, 0, 43, 1000]))]);
        let identity = halves([0, pci_id, 1, process << 11, 0, hardware_id]);
        self.register("9020", &[(0, &identity), (0x44, &words([firmware.into(), 43, 1000]))]);
        for name in ["5027", "5028"] {
            self.register(name, &[(0, &[serdes])]);
        }
        for capabilities in ["507f", "907f"] {
            self.register(capabilities, &[(8, &[0xff; 16]), (0x28, &[0xff; 16])]);
        }
    }

    pub fn set_link(&self, link: &Link) {
        let mask: u16 = match link.speed {
            Speed::Edr => 0x20,
            Speed::Hdr => 0x40,
            Speed::Ndr | Speed::Ethernet400 => 0x80,
        };
        let active = halves([link.lanes, if link.is_up { mask } else { 0 }]);
        let is_ethernet = link.speed == Speed::Ethernet400;
        self.register(
            "5031.00",
            &[
                (PAGE, &words([if is_ethernet { 4 << 20 } else { 1 << 20 }])),
                (PAGE + 4, if link.is_up { &[3, 0, 7] } else { &[2, 0, 2] }),
                (PAGE + 8, &words([mask.into(); 3])),
                (PAGE + 20, &active),
                (PAGE + 28, &halves([if link.speed == Speed::Edr { 0 } else { 7 }])),
            ],
        );
        let ethernet = words([u32::from(is_ethernet) << 16]);
        let able = halves([4, mask]);
        let speeds: [(usize, &[u8]); 6] = [
            (8, &ethernet),
            (0x10, &able),
            (0x14, &ethernet),
            (0x1c, &able),
            (0x20, &ethernet),
            (0x28, &active),
        ];
        self.register("5004", &speeds);
        self.register("5002", &[(3, &[4]), (4, &words([0, 1 << 16, 2 << 16, 3 << 16]))]);
        self.register(
            "5031.01",
            &[(PAGE + 4, &words([link.status_code])), (PAGE + 12, b"Some advice")],
        );
    }

    /// Its limits are -10 to 80 degrees, -10 to 6 dBm received and -6 to 5 dBm sent. Each lane sends 1 dBm.
    pub fn set_module(&self, link: &Link, serial_number: &str) {
        let signed = |levels: &[i16]| -> Vec<u8> {
            levels.iter().flat_map(|level| level.to_be_bytes()).collect()
        };
        let kind = match link.medium {
            Medium::Optical => 0x20,
            Medium::Copper => 0x30,
            Medium::Unplugged => 0x40,
        };
        let head = [kind, 3, if link.speed == Speed::Edr { 0 } else { 8 }];
        let temperature = signed(&[link.celsius * 256]);
        let received = signed(&link.rx_dbm);
        let sent = signed(&[1; 4]);
        let limits = signed(&[80 * 256, -10 * 256, 0, 0, 6, -10, 5, -6]);
        let fields: [(usize, &[u8]); 9] = [
            (PAGE + 4, &head),
            (PAGE + 0x14, link.vendor),
            (PAGE + 0x24, b"MMA4Z00-NS400"),
            (PAGE + 0x3c, serial_number.as_bytes()),
            (PAGE + 0x4c, &temperature),
            (PAGE + 0x50, &received),
            (PAGE + 0x60, &sent),
            (PAGE + 0x80, &limits),
            (PAGE + 0x94, &halves([3 << 13])),
        ];
        let known = match link.medium {
            Medium::Optical => &fields[..],
            Medium::Copper => &fields[..4],
            Medium::Unplugged => &fields[..1],
        };
        self.register("5031.03", known);
        self.register("5012", &[(2, &[1, if link.medium == Medium::Unplugged { 2 } else { 1 }])]);
    }

    pub fn set_counters(&self, link: &Link) {
        let age = (60_000 * link.age_in_minutes).to_be_bytes();
        self.register(
            "5008.16",
            &[
                (PAGE, &age),
                (PAGE + 0x10, &link.symbol_errors.to_be_bytes()),
                (PAGE + 0x20, &link.lane_errors.map(u64::to_be_bytes).concat()),
                (PAGE + 0x62, &link.raw_ber),
                (PAGE + 0x66, &link.effective_ber),
                (PAGE + 0x6a, &link.symbol_ber),
                (PAGE + 0x7c, &link.effective_errors.to_be_bytes()),
            ],
        );
        self.register("5008.12", &[(PAGE, &age)]);
    }
}

fn halves<const N: usize>(values: [u16; N]) -> Vec<u8> {
    values.map(u16::to_be_bytes).concat()
}

fn words<const N: usize>(values: [u32; N]) -> Vec<u8> {
    values.map(u32::to_be_bytes).concat()
}
