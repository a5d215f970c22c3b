//! Reads from `/proc` what the cgroups do not show. A process that has exited is not an error.

use super::directory::Directory;
use super::values;
use crate::error::{Error, Result, error};
use crate::scan::cursor::number;
use crate::text::decimal;

/// The unit of times in `/proc` (`USER_HZ`). It is the same on every architecture that we build for.
const TICKS_PER_SECOND: u64 = 100;

pub struct Processes<'a> {
    path: &'a str,
    /// Opened on first use, because a node without jobs does not need it.
    procfs: Option<Procfs>,
    /// The first error. It may leave some values unknown, but the jobs are still listed.
    fault: Option<Error>,
    buffer: [u8; 1024],
}

struct Procfs {
    directory: Directory,
    boot_time: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Identity {
    pub uid: u64,
    /// Based on the process's name, so trust it only for a process of root.
    pub is_slurmstepd: bool,
}

impl<'a> Processes<'a> {
    pub fn new(path: &'a str) -> Self {
        Self { path, procfs: None, fault: None, buffer: [0; _] }
    }

    pub fn fault(&self) -> Option<&Error> {
        self.fault.as_ref()
    }

    /// Records that the cgroups hold processes that have no pid in our PID namespace.
    pub fn note_other_namespace(&mut self) {
        self.fault.get_or_insert_with(|| error!("the jobs are in another PID namespace"));
    }

    pub fn identity(&mut self, pid: u64) -> Option<Identity> {
        // Inside a container, cgroup v2 lists a process of the host as pid 0.
        if pid == 0 {
            self.note_other_namespace();
            return None;
        }
        let status = self.read(pid, "/status")?;
        let is_slurmstepd = values::is_slurmstepd(status);
        let uid = values::uid(status);
        Some(Identity { uid: self.expect(uid)?, is_slurmstepd })
    }

    /// Returns the process's command line, or `None` if that is empty because the process is exiting.
    pub fn title(&mut self, pid: u64) -> Option<&[u8]> {
        self.read(pid, "/cmdline").filter(|title| !title.is_empty())
    }

    /// Whether the process is a slurmstepd of root.
    pub fn is_step_daemon(&mut self, pid: u64) -> bool {
        self.identity(pid).is_some_and(|identity| identity.uid == 0 && identity.is_slurmstepd)
    }

    /// The lowest uid that runs the slurmstepd of a job, which is root's if root runs one.
    /// An idle node has a slurmstepd too, but with no job id.
    pub fn owner_of_job_step(&self) -> Result<Option<u64>> {
        let mut all = Self::new(self.path);
        let mut lowest = None;
        let mut owner_of = |pid: u64| {
            let identity = all.identity(pid).filter(|identity| identity.is_slurmstepd)?;
            values::job_id_in_title(all.title(pid)?).map(|_| identity.uid)
        };
        let search = Self::new(self.path).open().and_then(|()| {
            Directory::open(self.path)?.each_child(&mut |name| {
                lowest = lowest.into_iter().chain(number(name).and_then(&mut owner_of)).min();
                Ok(())
            })
        });
        search.map(|()| lowest).map_err(|error| error.at(self.path))
    }

    /// The clock ticks from the boot to the start of the process.
    pub fn start_ticks(&mut self, pid: u64) -> Option<u64> {
        let ticks = values::start_ticks(self.read(pid, "/stat")?);
        self.expect(ticks)
    }

    /// The Unix time at which the process started.
    pub fn start_time(&mut self, pid: u64) -> Option<u64> {
        let seconds = self.start_ticks(pid)? / TICKS_PER_SECOND;
        self.procfs.as_ref()?.boot_time?.checked_add(seconds)
    }

    fn expect(&mut self, value: Option<u64>) -> Option<u64> {
        if value.is_none() {
            self.fault.get_or_insert_with(|| error!("a file of a process is garbled"));
        }
        value
    }

    fn read(&mut self, pid: u64, file: &str) -> Option<&[u8]> {
        if self.procfs.is_none() && self.fault.is_none() {
            self.fault = self.open().err();
        }
        let mut path = heapless::Vec::<u8, 32>::new();
        path.extend_from_slice(&decimal(pid)).ok()?;
        path.extend_from_slice(file.as_bytes()).ok()?;
        let text = self.procfs.as_ref()?.directory.read_start(&path, &mut self.buffer);
        text.unwrap_or_else(|error| {
            self.fault.get_or_insert(error);
            None
        })
    }

    /// Opens `/proc` and reads the boot time. After an error, the directory may still be open and usable.
    fn open(&mut self) -> Result<()> {
        let directory = Directory::open(self.path)?;
        let Procfs { directory, boot_time } =
            self.procfs.insert(Procfs { directory, boot_time: None });
        // With hidepid=2, other users' processes seem to have exited.
        // Detect that by pid 1, which never exits.
        if directory.has(b"self") && !directory.has(b"1") {
            return Err(error!(
                "hidepid hides the jobs' processes; run in the mount's group (gid=)"
            ));
        }
        let stat = directory.read_all(b"stat").map_err(|error| error.at("stat"))?;
        *boot_time = Some(values::boot_time(&stat).ok_or_else(|| error!("stat has no btime"))?);
        Ok(())
    }
}
