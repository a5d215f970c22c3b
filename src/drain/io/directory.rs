//! The hook's files for one node, which are in `/run/hpc-textfile/slurm/NODE` by default.
//!
//! | File | Holds |
//! |---|---|
//! | `lock` | Nothing. Hooks can start at the same time, and take turns by locking this file. |
//! | `state` | The [`Memory`] that one run passes to the next |
//! | `latest` | The error counters at the last run |
//! | `job.N` | The baseline with which job N's Epilog compares the counters |
//! | `start.N` | The counters at job N's start, if `job.N` was later advanced past handled errors |
//! | `reset.N` | Nothing. It exists if counters were reset during job N. |

use std::fs::DirBuilder;
use std::os::fd::AsFd;
use std::os::unix::fs::DirBuilderExt;

use rustix::fs::{OFlags, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::drain::rules::memory::Memory;
use crate::error::{Cause, Error, Result, error};
use crate::ib::baseline::Baseline;
use crate::ib::check::read_baseline;
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::fs::{self, CWD};
use crate::os::input::Input;
use crate::os::lock::Lock;
use crate::os::output::Output;
use crate::scan::cursor::number;
use crate::text::message;

#[derive(Clone, Copy)]
pub struct Directory(pub &'static str);

/// Returns `None` if the file is missing, or is from an earlier boot.
pub fn load_baseline(path: &str, boot_id: &[u8], deadline: Deadline) -> Result<Option<Baseline>> {
    let baseline = read_baseline(path, deadline).map_err(|error| error.at(path))?;
    Ok(baseline.filter(|baseline| baseline.boot_id == boot_id))
}

pub fn save_baseline(path: &'static str, baseline: &Baseline, deadline: Deadline) -> Result<()> {
    Output::Textfile(path).publish(&|| deadline, &|out| baseline.write(out))
}

impl Directory {
    pub fn file(self, name: &str) -> &'static str {
        [self.0, "/", name].concat().leak()
    }

    pub fn job_file(self, job: u64) -> &'static str {
        self.numbered_file("job", job)
    }

    pub fn start_file(self, job: u64) -> &'static str {
        self.numbered_file("start", job)
    }

    fn reset_file(self, job: u64) -> &'static str {
        self.numbered_file("reset", job)
    }

    fn numbered_file(self, kind: &str, job: u64) -> &'static str {
        self.file(&message!("{}.{}", kind, job))
    }

    pub fn lock(self, deadline: Deadline) -> Result<Lock> {
        let path = self.file("lock");
        // If the directory is really missing, the open below fails too, and names the cause.
        let _ = DirBuilder::new().recursive(true).mode(0o755).create(self.0);
        let file = fs::open(CWD, path.as_bytes(), OFlags::WRONLY | OFlags::CREATE);
        file.and_then(|file| Lock::take(file, deadline)).map_err(|errno| match errno {
            Errno::AGAIN => error!("another run has not ended in time").at(path),
            _ => Error::from(errno).at(path),
        })
    }

    /// Returns `None` if the state file is missing, or is from an earlier boot.
    pub fn load_memory(self, boot_id: &[u8], deadline: Deadline) -> Result<Option<Memory>> {
        let path = self.file("state");
        match Input::file(path, deadline).and_then(|file| file.read_all(&limits::BASELINE)) {
            Err(error) if error.cause() == Cause::System(Errno::NOENT) => Ok(None),
            text => {
                text.and_then(|text| Memory::parse(&text, boot_id)).map_err(|error| error.at(path))
            }
        }
    }

    /// If saving fails, the file is left empty. The old one might say that we have not drained the node, and
    /// then no later run would resume it. With none, a later run would pass for the first of a boot.
    pub fn save_memory(self, memory: &Memory, boot_id: &[u8], deadline: Deadline) -> Result<()> {
        let path = self.file("state");
        let text = memory.write(boot_id);
        let result = Output::Textfile(path).publish(&|| deadline, &|out| out.bytes(&text));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC | OFlags::NOFOLLOW;
        result.inspect_err(|_| drop(fs::open(CWD, path.as_bytes(), flags)))
    }

    /// Returns the jobs whose Prolog has run and whose Epilog has not, in ascending order.
    pub fn jobs(self) -> Vec<u64> {
        let mut jobs: Vec<u64> = Vec::new();
        let directory = fs::open(CWD, self.0.as_bytes(), OFlags::RDONLY | OFlags::DIRECTORY);
        let _ = directory.and_then(|directory| {
            fs::list(directory.as_fd(), &mut |entry| {
                jobs.extend(entry.name.strip_prefix(b"job.").and_then(number));
                true
            })
        });
        jobs.sort_unstable();
        jobs
    }

    /// Renames `job.N` to `start.N`, unless that exists. Call this before replacing the job's baseline.
    pub fn keep_start(self, job: u64) {
        let _ = renameat_with(
            CWD,
            self.job_file(job),
            CWD,
            self.start_file(job),
            RenameFlags::NOREPLACE,
        );
    }

    pub fn note_reset(self, job: u64) {
        let _ = fs::open(CWD, self.reset_file(job).as_bytes(), OFlags::WRONLY | OFlags::CREATE);
    }

    pub fn had_reset(self, job: u64) -> bool {
        fs::link_status(CWD, self.reset_file(job).as_bytes()).is_ok()
    }

    pub fn forget(self, job: u64) {
        remove(self.reset_file(job));
        remove(self.job_file(job));
        remove(self.start_file(job));
    }

    /// Removes the lock file, because a killed run that is stuck may never unlock it.
    /// The next run makes a new one.
    pub fn break_lock(self) -> Result<()> {
        Ok(rustix::fs::unlink(self.file("lock").as_bytes())?)
    }
}

fn remove(path: &str) {
    let _ = rustix::fs::unlink(path.as_bytes());
}
