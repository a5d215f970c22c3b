//! Finds the network interfaces behind an Ethernet port: its own, and the bond that it is a part of.

use std::os::fd::AsFd;

use rustix::fs::OFlags;

use super::bond::BondFiles;
use super::net_files::NetFiles;
use super::netdev;
use crate::ib::link::ShortText;
use crate::ib::source::context::ReadContext;
use crate::os::fs::{self, CWD};
use crate::scan::cursor::number;
use crate::text::decimal;

pub struct Wiring {
    /// The interface that the port's GID named at the time.
    named: ShortText,
    listing_version: u64,
    /// Where the named interface would appear, if it was not found.
    awaited: Option<Vec<u8>>,
    pub own: Option<OwnInterface>,
    pub bond: Option<BondFiles>,
    /// The port stands for the whole bond, and not for one member.
    pub is_whole_bond: bool,
}

pub struct OwnInterface {
    pub name: ShortText,
    pub files: NetFiles,
}

impl Wiring {
    /// `port` is the port's directory. `claimed` is the interface of its PCI function, and may be empty.
    pub fn discover(
        port: &[u8],
        named: &ShortText,
        claimed: &ShortText,
        context: &mut ReadContext,
    ) -> Self {
        let mount = context.config.sysfs;
        let is_software = context.lock().device.is_software;
        let named_path = netdev::locate(port, named, mount);
        let named_bond = match &named_path {
            // The interface of a PCI function is neither a bond nor a VLAN.
            Some(path) if is_software || named != claimed => bond_at_or_below(path),
            _ => None,
        };
        let own = [claimed, named].into_iter().find_map(|name| {
            let path = netdev::locate(port, name, mount).filter(|path| !is_bond(path))?;
            Some(OwnInterface { name: name.clone(), files: NetFiles::open(path, context)? })
        });
        let is_bond_named = named_bond.is_some();
        // The GID that names a bond goes while its links are down, but `master` stays.
        let master = || Some([own.as_ref()?.files.path(), b"/master"].concat());
        let bond = named_bond.or_else(|| master().filter(|path| is_bond(path)));
        let bond = bond.and_then(|path| BondFiles::open(path, context));
        let is_whole_bond = match &bond {
            None => false,
            Some(_) if is_software => is_bond_named,
            Some(bond) => bond.member_names().filter(|name| has_rdma_port(name, mount)).count() < 2,
        };
        let awaited = (named_path.is_none() && !named.is_empty())
            .then(|| [mount.as_bytes(), b"/class/net/", named].concat());
        let listing_version = context.listing_version;
        Self { named: named.clone(), listing_version, awaited, own, bond, is_whole_bond }
    }

    pub fn has_changed(&mut self, named: &ShortText, context: &mut ReadContext) -> bool {
        // Another member of the bond may have gained or lost its RDMA device.
        let has_other_devices = self.listing_version != context.listing_version;
        *named != self.named
            || self.awaited.as_ref().is_some_and(|path| exists(path))
            || self.own.as_mut().is_some_and(|own| own.files.has_changed())
            || self.bond.as_mut().is_some_and(|bond| has_other_devices || bond.has_changed(context))
    }

    /// The interface whose state and link downs are the port's.
    pub fn interface(&mut self) -> Option<&mut NetFiles> {
        match &mut self.bond {
            Some(bond) if self.is_whole_bond => Some(&mut bond.master),
            _ => self.own.as_mut().map(|own| &mut own.files),
        }
    }

    pub fn whole_bond(&mut self) -> Option<&mut BondFiles> {
        self.bond.as_mut().filter(|_| self.is_whole_bond)
    }
}

fn exists(path: &[u8]) -> bool {
    fs::status(CWD, path).is_ok()
}

fn is_bond(interface: &[u8]) -> bool {
    exists(&[interface, b"/bonding"].concat())
}

/// A VLAN links to the interface below it as `lower_NAME`.
fn bond_at_or_below(interface: &[u8]) -> Option<Vec<u8>> {
    if is_bond(interface) {
        return Some(interface.to_vec());
    }
    find_in(interface, &|name, path| name.starts_with(b"lower_") && is_bond(path))
}

/// Whether any RDMA device, even one that a filter leaves out, has a port for this interface.
fn has_rdma_port(interface: &[u8], mount: &str) -> bool {
    let has_port = |_: &[u8], device: &[u8]| {
        let path = [device, b"/device/net/", interface].concat();
        exists(&path) && {
            let index = fs::read_short(CWD, &[&path[..], b"/dev_port"].concat());
            let port = index.ok().and_then(|text| number(&text)).unwrap_or(0).saturating_add(1);
            exists(&[device, b"/ports/", &decimal(port)].concat())
        }
    };
    find_in(&[mount.as_bytes(), b"/class/infiniband"].concat(), &has_port).is_some()
}

/// Returns the path of the first entry that `fits`, which is given the entry's name and path.
fn find_in(directory: &[u8], fits: &dyn Fn(&[u8], &[u8]) -> bool) -> Option<Vec<u8>> {
    let open = fs::open(CWD, directory, OFlags::RDONLY | OFlags::DIRECTORY).ok()?;
    let mut found = None;
    let listed = fs::list(open.as_fd(), &mut |entry| {
        found = Some([directory, b"/", entry.name].concat()).filter(|path| fits(entry.name, path));
        found.is_none()
    });
    listed.ok().and(found)
}
