//! Finds the physical mlx5 functions in sysfs. Each of them has one port, and so one cable.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Mutex;

use rustix::fs::OFlags;
use rustix::io::Errno;

use crate::error::{Error, Result};
use crate::ib::history::open_lock;
use crate::ib::name_filter::NameFilter;
use crate::ib::reader_memory::ReaderMemory;
use crate::ib::sample::Doubt;
use crate::ib::source::sysfs::Ownership;
use crate::ib::source::sysfs::values::is_pci_address;
use crate::limits;
use crate::os::fs::{self, CWD};
use crate::run::Report;
use crate::text::{Lossy, message, put};

pub struct Selection {
    pub sysfs: &'static str,
    /// Where the runs that read this node's own adapters keep their lock.
    pub lock_directory: Option<&'static str>,
    pub names: NameFilter,
    pub include_managed: bool,
}

pub struct Function {
    /// The RDMA device's name, or the address if there is none, as for the second member of a bond.
    pub device: Vec<u8>,
    pub address: Vec<u8>,
}

/// A way to a function. Several devices may lead to the same one.
struct Candidate {
    function: Function,
    /// The link to the function's directory.
    path: Vec<u8>,
}

impl Selection {
    /// The functions with a device come first, in the order of their names.
    pub fn functions(
        &self,
        memory: &Mutex<ReaderMemory>,
        report: &mut Report,
    ) -> Result<Vec<Function>> {
        let remedy = "--sysfs takes the sysfs mount, such as /sys";
        fs::status(CWD, &self.path("/class"))
            .map_err(|errno| Error::from(errno).at(self.sysfs).remedy(remedy))?;
        let mut seen: Vec<Vec<u8>> = Vec::new();
        let mut functions = Vec::new();
        for candidate in self.candidates()? {
            let Function { device, address } = &candidate.function;
            if !seen.contains(address) {
                seen.push(address.clone());
                if self.names.admits(device)
                    && (self.include_managed || !candidate.is_managed(memory, report))
                {
                    functions.push(candidate.function);
                }
            }
        }
        if functions.is_empty() {
            let reason = if seen.is_empty() {
                "it has no physical mlx5 function"
            } else {
                NameFilter::ADMITS_NONE
            };
            put!(report.warn(), "{}: {}", self.sysfs, reason);
        }
        Ok(functions)
    }

    /// All runs that read these adapters lock the same file, whatever their `--state-dir` is. A directory of
    /// sysfs is the last resort, since any user could hold that lock.
    pub fn open_lock(&self) -> Result<OwnedFd> {
        let open = |directory| open_lock(directory, &[directory, "/cables.lock"].concat()).ok();
        match self.lock_directory.and_then(open) {
            Some(lock) => Ok(lock),
            None => Ok(fs::open(CWD, &self.path("/class"), OFlags::RDONLY | OFlags::DIRECTORY)?),
        }
    }

    pub fn path(&self, rest: &str) -> Vec<u8> {
        [self.sysfs, rest].concat().into_bytes()
    }

    fn candidates(&self) -> Result<Vec<Candidate>> {
        let class = self.path("/class/infiniband/");
        let driver = self.path("/bus/pci/drivers/mlx5_core/");
        let devices = sorted_names(&class)?;
        let mut candidates = Vec::new();
        // A sub-device or a representor shares its parent's function, and unlike the parent has no hw_counters/.
        for wants_counters in [true, false] {
            for name in &devices {
                let at = |rest: &[u8]| [&class, name, rest].concat();
                if fs::status(CWD, &at(b"/ports/1/hw_counters")).is_ok() == wants_counters {
                    candidates.extend(Candidate::at(at(b"/device"), name));
                }
            }
        }
        for name in sorted_names(&driver)? {
            candidates.extend(Candidate::at([&driver[..], &name].concat(), &name));
        }
        Ok(candidates)
    }
}

impl Function {
    /// The number of its only port.
    pub const PORT: &[u8] = b"1";

    /// Stands for the port of `--input`.
    pub fn saved() -> Self {
        Self { device: b"saved".to_vec(), address: Vec::new() }
    }
}

impl Candidate {
    fn at(path: Vec<u8>, name: &[u8]) -> Option<Self> {
        let address = fs::link_name(CWD, &path).filter(|address| is_pci_address(address))?;
        let link = |rest: &[u8]| fs::link_name(CWD, &[&path, rest].concat());
        let is_mlx5 = link(b"/driver").as_deref().unwrap_or(name).starts_with(b"mlx5");
        let function = Function { device: name.to_vec(), address };
        (is_mlx5 && link(b"/physfn").is_none()).then_some(Self { function, path })
    }

    fn is_managed(&self, memory: &Mutex<ReaderMemory>, report: &mut Report) -> bool {
        let mut ownership = Ownership::default();
        let directory = fs::open(CWD, &self.path, OFlags::PATH | OFlags::DIRECTORY);
        let is_managed =
            directory.is_ok_and(|pci| ownership.is_managed(pci.as_fd(), &self.path, memory));
        if matches!(ownership.doubt(), Some(Doubt::Unreadable)) {
            let remedy = "if this node has no NVSwitch, pass --include-managed";
            put!(report.skip_values(1), "{}/vpd cannot be read; {}", Lossy(&self.path), remedy);
        }
        is_managed
    }
}

/// In this order `mlx5_9` comes before `mlx5_10`. A directory that does not exist is empty.
fn sorted_names(path: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut names: Vec<Vec<u8>> = Vec::new();
    let listed = fs::open(CWD, path, OFlags::RDONLY | OFlags::DIRECTORY).and_then(|directory| {
        fs::list(directory.as_fd(), &mut |fs::Entry { name, .. }| {
            let place =
                names.partition_point(|other| (other.len(), &other[..]) < (name.len(), name));
            names.insert(place, name.to_vec());
            names.len() <= limits::PORTS.max
        })
    });
    let result = match listed {
        Ok(()) | Err(Errno::NOENT) => limits::PORTS.allow(names.len()),
        Err(errno) => Err(errno.into()),
    };
    result.map(|()| names).map_err(|error| error.at(&message!("{}", Lossy(path))))
}
