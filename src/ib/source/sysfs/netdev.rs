//! Finds the network interface of each RDMA port, and detects switchdev representors.

use super::directory::Directory;
use crate::ib::link::ShortText;
use crate::ib::source::context::ReadContext;
use crate::limits;
use crate::os::fs::{self, CWD};
use crate::scan::cursor::{contains, number};

/// The entries of `device/net`. Nothing else links an InfiniBand port to its IPoIB interface.
pub struct Netdevs {
    directory: Directory,
    found: Vec<Netdev>,
}

struct Netdev {
    name: ShortText,
    path: Vec<u8>,
    port: u64,
}

impl Netdevs {
    pub fn discover(bus_device: &Directory, context: &ReadContext) -> Option<Self> {
        let mut directory = bus_device.listable_child(b"net", context)?;
        let mut found = Vec::new();
        for name in directory.list(&limits::PORTS, &mut |entry| Some(entry.name.to_vec().into())) {
            let path = [directory.path(), b"/", &name].concat();
            let is_child = fs::status(CWD, &[&path[..], b"/parent"].concat()).is_ok();
            let index = fs::read_short(CWD, &[&path[..], b"/dev_port"].concat())
                .ok()
                .and_then(|text| number(&text));
            if let (Ok(name), false) = (ShortText::from_slice(&name), is_child) {
                found.push(Netdev { name, path, port: index.unwrap_or(0).saturating_add(1) });
            }
        }
        directory.release(context);
        Some(Self { directory, found })
    }

    /// Returns an empty name unless exactly one interface has a `dev_port` that matches the port.
    pub fn of_port(&self, port: u32) -> ShortText {
        let mut claims = self.found.iter().filter(|netdev| netdev.port == u64::from(port));
        claims
            .next()
            .filter(|_| claims.next().is_none())
            .map(|netdev| netdev.name.clone())
            .unwrap_or_default()
    }

    /// Renaming an interface does not change the directory's stamp, so each name is looked up.
    pub fn has_changed(&mut self) -> bool {
        self.directory.has_changed()
            || self.found.iter().any(|netdev| fs::status(CWD, &netdev.path).is_err())
    }
}

/// The sysfs directory of the interface with this name. `port` is the directory of its RDMA port.
pub fn locate(port: &[u8], name: &[u8], mount: &str) -> Option<Vec<u8>> {
    if name.is_empty() {
        return None;
    }
    let beside_device = [port, b"/../../device/net/", name].concat();
    let in_class = [mount.as_bytes(), b"/class/net/", name].concat();
    [beside_device, in_class].into_iter().find(|path| fs::status(CWD, path).is_ok())
}

/// The interface that a software device runs on. Only rxe has this file.
pub fn of_software_device(root: &Directory) -> Option<ShortText> {
    ShortText::from_slice(&fs::read_short(root.descriptor()?, b"parent").ok()?).ok()
}

/// Call this only for an mlx5 device that has several ports or shares its PCI function. The answer comes from
/// the `phys_port_name` of the port's interface, and is false if the port names no interface.
pub fn is_representor(port: &Directory, mount: &str) -> bool {
    let name = port.descriptor().and_then(|own| fs::read_short(own, b"gid_attrs/ndevs/0").ok());
    let Some(netdev) = name.and_then(|name| locate(port.path(), &name, mount)) else {
        return false;
    };
    // An uplink is `p0`. A representor is `pf0`, `pf0vf1` or `c1pf0sf2`.
    fs::read_short(CWD, &[&netdev[..], b"/phys_port_name"].concat())
        .is_ok_and(|name| contains(&name, "pf"))
}
