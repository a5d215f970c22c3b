//! Reads chosen files of one directory in every cycle, with one system call per value.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use rustix::fs::{OFlags, Stat, fstat};
use rustix::io::{self, Errno};

use super::backoff::Backoff;
use super::file::{File, LONGEST_VALUE};
use super::net_files::NetItem;
use crate::error::{Cause, Error};
use crate::ib::counters::Counter;
use crate::ib::read_time::ReadTime;
use crate::ib::sample::{Device, FileName};
use crate::ib::source::context::ReadContext;
use crate::limits::Limit;
use crate::os::errno::Strerror;
use crate::os::fs::{self, CWD, Entry};
use crate::text::{Lossy, message, put};

/// What a file holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    Link(LinkItem),
    Gid,
    Netdev,
    Net(NetItem),
    Device(DeviceItem),
    Counter(Counter),
    /// The file of `hw_counters/` with this index in the `stats` of its port or device.
    HwCounter(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum LinkItem {
    Layer,
    State,
    PhysicalState,
    Rate,
    Lid,
    ManagerLid,
}

#[derive(Clone, Copy, PartialEq)]
pub enum DeviceItem {
    BoardId,
    Firmware,
    HcaType,
    Description,
    PcieLanes,
    PcieMaxLanes,
    PcieSpeed,
    PcieMaxSpeed,
}

/// The result of one read.
#[derive(Clone, Copy)]
pub enum Content<'a> {
    /// The text, without the white space around it.
    Text(&'a [u8], ReadTime),
    Failed,
    /// There is no such file, and it will not be looked for again.
    Absent,
}

/// Parses a file's content and stores it in the device. Returns false if the text is invalid.
pub type Store<'a> = dyn FnMut(&mut Device, Item, Content) -> bool + 'a;

pub struct Directory {
    path: Vec<u8>,
    /// Open while files are being opened, and kept open afterwards if the descriptor limit allows.
    descriptor: Option<OwnedFd>,
    stamp: Option<Stamp>,
    files: Vec<(File, Item)>,
    /// Why the directory cannot be used. This counts as one error per cycle, not one per file.
    fault: Option<Error>,
    backoff: Backoff,
    flags: OFlags,
}

/// A directory's inode, link count and ctime, which change when it is replaced, or gains or loses a
/// subdirectory. The kernel shows a new device before its ports are complete, so discovery may run too early.
/// It runs again when a stamp changes, or when a file that was kept open gives `ENODEV`.
#[derive(Clone, Copy, PartialEq)]
struct Stamp([u64; 4]);

impl Directory {
    /// Returns `None` if there is no such directory. One that cannot be opened has a fault.
    pub fn open(path: Vec<u8>, context: &ReadContext) -> Option<Self> {
        let opened = fs::open(CWD, &path, OFlags::PATH | OFlags::DIRECTORY);
        Self::from_opened(path, opened, OFlags::PATH, context)
    }

    /// Opens a subdirectory. Call this before `release`, which may close the descriptor.
    pub fn child(&self, name: &[u8], context: &ReadContext) -> Option<Self> {
        self.open_child(name, OFlags::PATH, context)
    }

    pub fn listable_child(&self, name: &[u8], context: &ReadContext) -> Option<Self> {
        self.open_child(name, OFlags::RDONLY, context)
    }

    fn open_child(&self, name: &[u8], flags: OFlags, context: &ReadContext) -> Option<Self> {
        let opened = fs::open(self.descriptor()?, name, flags | OFlags::DIRECTORY);
        Self::from_opened([&self.path[..], b"/", name].concat(), opened, flags, context)
    }

    fn from_opened(
        path: Vec<u8>,
        opened: io::Result<OwnedFd>,
        flags: OFlags,
        context: &ReadContext,
    ) -> Option<Self> {
        let (descriptor, fault) = match opened {
            Err(Errno::NOENT | Errno::NOTDIR) => return None,
            Err(errno) => (None, Some(errno.into())),
            Ok(descriptor) => (Some(descriptor), None),
        };
        let stamped = descriptor.as_ref().filter(|_| context.config.repeats);
        let stamp = stamped.and_then(|open| fstat(open).ok()).map(Stamp::of);
        Some(Self {
            path,
            descriptor,
            stamp,
            files: Vec::new(),
            fault,
            backoff: Backoff::default(),
            flags,
        })
    }

    pub fn path(&self) -> &[u8] {
        &self.path
    }

    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.descriptor.as_ref().map(AsFd::as_fd)
    }

    pub fn has_fault(&self) -> bool {
        self.fault.is_some()
    }

    /// Whether the directory has a fault other than EACCES.
    pub fn is_broken(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.cause() != Cause::System(Errno::ACCESS))
    }

    /// Closes the directory if there are too few file descriptors to keep it open.
    pub fn release(&mut self, context: &ReadContext) {
        self.descriptor.take_if(|open| open.as_raw_fd() >= context.keep_below);
    }

    pub fn has(&self, path: &[u8]) -> bool {
        self.descriptor().is_some_and(|own| fs::status(own, path).is_ok())
    }

    /// Returns the names that `keep` gives for the entries, or none if the listing fails or exceeds `limit`.
    pub fn list(
        &mut self,
        limit: &Limit,
        keep: &mut dyn FnMut(&Entry) -> Option<FileName>,
    ) -> Vec<FileName> {
        // Enough for an mlx5 port's counters. Growing the vector in steps makes musl map and unmap pages.
        let mut names = Vec::with_capacity(40);
        let Some(descriptor) = self.descriptor() else { return names };
        let listing = fs::list(descriptor, &mut |entry| {
            names.extend(keep(&entry));
            names.len() <= limit.max
        });
        if let Err(error) = listing.map_err(Error::from).and(limit.allow(names.len())) {
            self.fault = Some(error);
            names.clear();
        }
        names
    }

    pub fn has_changed(&mut self) -> bool {
        if let Some(Cause::System(_)) = self.fault.as_ref().map(Error::cause) {
            return self.backoff.is_due() && self.has_recovered();
        }
        // Walking the path costs as much as several values, so a kept descriptor is preferred.
        let status = self.descriptor().map_or_else(|| fs::status(CWD, &self.path), fstat);
        self.stamp.is_none() || status.ok().map(Stamp::of) != self.stamp
    }

    fn has_recovered(&mut self) -> bool {
        let result = fs::open(CWD, &self.path, self.flags | OFlags::DIRECTORY).and_then(|open| {
            if self.flags == OFlags::PATH { Ok(()) } else { fs::list(open.as_fd(), &mut |_| true) }
        });
        let has_recovered = matches!(result, Ok(()) | Err(Errno::NOENT | Errno::NOTDIR));
        self.backoff.note(has_recovered);
        has_recovered
    }

    /// Adds a file to be read. The file need not exist.
    pub fn add(&mut self, name: &'static str, item: Item) {
        self.add_owned(name.as_bytes().into(), item);
    }

    pub fn add_owned(&mut self, name: FileName, item: Item) {
        self.files.push((File::new(name), item));
    }

    pub fn reserve(&mut self, files: usize) {
        self.files.reserve_exact(files);
    }

    /// The items of the files that exist, as far as that is known.
    pub fn items(&self) -> impl Iterator<Item = Item> {
        self.files.iter().map(|&(_, item)| item)
    }

    /// Reads each file, or reports why the directory cannot be read.
    pub fn read(&mut self, context: &mut ReadContext, store: &mut Store) {
        self.report_fault(context);
        self.read_some(&|_| true, context, store);
        // A one-shot run does not need the descriptor again.
        self.descriptor.take_if(|_| !context.config.repeats);
    }

    /// Reads the files that `pick` selects. Returns true if all of them that exist gave a value in time.
    pub fn read_some(
        &mut self,
        pick: &dyn Fn(Item) -> bool,
        context: &mut ReadContext,
        store: &mut Store,
    ) -> bool {
        if self.fault.is_some() {
            return false;
        }
        let mut has_read_all = true;
        let Self { path, descriptor, files, .. } = self;
        let keep_below = if context.config.repeats { context.keep_below } else { 0 };
        let mut buffer = [0; LONGEST_VALUE + 1];
        files.retain_mut(|(file, item)| {
            if !pick(*item) || context.is_late() {
                return true;
            }
            let was_open = file.is_open();
            let result = file.read(path, descriptor, keep_below, &mut buffer);
            let (time, mut progress) = context.call_returned();
            let content = match result {
                Ok(length) => Content::Text(buffer[..length].trim_ascii(), time),
                Err(Errno::NOENT) if !file.exists => Content::Absent,
                // The kernel returns EINVAL if a GID has no interface, or an interface has no speed.
                Err(Errno::INVAL) if matches!(item, Item::Netdev | Item::Net(NetItem::Speed)) => {
                    Content::Text(b"", time)
                }
                Err(_) => Content::Failed,
            };
            let is_valid = store(&mut progress.device, *item, content);
            file.exists = !matches!(content, Content::Absent);
            if file.exists && (matches!(content, Content::Failed) || !is_valid) {
                has_read_all = false;
                // Once a device is removed, its open descriptors return ENODEV forever.
                context.is_stale |=
                    result == Err(Errno::NOENT) || (was_open && result == Err(Errno::NODEV));
                let message = progress.report.skip_values(1);
                put!(message, "{}/{}: ", Lossy(path), Lossy(&file.name));
                match result {
                    Ok(_) => put!(message, "empty or garbled; left out"),
                    Err(errno) => put!(message, "{}; left out", Strerror(errno)),
                }
            }
            file.exists
        });
        self.release(context);
        has_read_all && !context.is_late()
    }

    /// A failed system call only omits the directory's values. Too many entries fail the whole cycle.
    pub fn report_fault(&self, context: &ReadContext) {
        let Some(fault) = &self.fault else { return };
        let (report, path) = (&mut context.lock().report, Lossy(&self.path));
        match fault.cause() {
            Cause::System(_) => put!(report.skip_values(1), "{}: {}; left out", path, fault.text()),
            _ => report.fail(&message!("{}: {}", path, fault.text()).into()),
        }
    }
}

impl<'a> Content<'a> {
    pub fn text(self) -> Option<&'a [u8]> {
        match self {
            Self::Text(text, _) => Some(text),
            Self::Failed | Self::Absent => None,
        }
    }
}

impl Stamp {
    // The fields' types differ between architectures.
    #[allow(clippy::unnecessary_cast)]
    fn of(status: Stat) -> Self {
        let Stat { st_ino, st_nlink, st_ctime, st_ctime_nsec, .. } = status;
        Self([st_ino as u64, st_nlink as u64, st_ctime as u64, st_ctime_nsec as u64])
    }
}
