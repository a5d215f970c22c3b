//! Reads the jobs in the directories that `search` finds:
//!
//! ```text
//! v1  uid_U/job_J                       slurmstepd, under the freezer
//!              .../step_S[/task_N]      the tasks, and slurmstepd under other controllers
//! v2  slurmstepd.scope/JOB/step_S
//!              .../slurm                slurmstepd
//!              .../user/task_N          the tasks
//!              .../user/OTHER           containers that a task has started
//! ```
//!
//! A job's id is in the name of its cgroup. From Slurm 26.05 that name is a SLUID on v2, and the id comes from
//! the process title of slurmstepd. The owner is in the path on v1, and is that of the oldest task on v2.
//!
//! We trust only the cgroups in which nobody but root can create a directory or move a process.

use rustix::io::Errno;

use super::Job;
use super::directory::Directory;
use super::processes::Processes;
use super::search::{V1, search};
use super::values::{JobName, job_id_in_title, job_name};
use crate::error::{Error, Result, error};
use crate::os::deadline::{Deadline, Halt};
use crate::run::Report;
use crate::scan::cursor::{contains, number};
use crate::text::{Lossy, message, put};

/// Only this many bytes of `cgroup.procs` are read, because the first few processes are enough.
const PID_LIST_LENGTH: usize = 1024;

pub struct Walk<'a, 'p> {
    pub processes: &'a mut Processes<'p>,
    pub deadline: Deadline,
    pub report: &'a mut Report,
    /// Called for each job, with the job's id if that is known.
    pub each: &'a mut dyn FnMut(Option<u64>, Job) -> Result<()>,
}

/// What we have found so far in one job's cgroup.
#[derive(Default)]
struct Findings {
    id: Option<u64>,
    job: Job,
    /// The cgroup holds at least one process.
    is_alive: bool,
    /// The start time and the uid of the oldest process among the job's tasks.
    oldest_task: Option<(u64, u64)>,
    /// The kernel reports no process in the cgroup: the job has just begun, or the cgroup is a leftover.
    is_empty: bool,
}

/// A callback that gets a subdirectory and its name.
type Visit<'a> = dyn FnMut(&Directory, &[u8]) -> Result<()> + 'a;

impl Walk<'_, '_> {
    pub fn mount(&mut self, sysfs: &str) -> Result<()> {
        let path = message!("{}/fs/cgroup", sysfs);
        Directory::open(sysfs)
            .map_err(|error| error.at(sysfs))?
            .child(b"fs/cgroup")
            .and_then(|mount| self.cgroups(&mount.ok_or(Errno::NOENT)?))
            .map_err(|error| error.at(&path))
    }

    /// Reads all jobs. If there may be jobs that we cannot see, this fails instead of reporting zero jobs.
    fn cgroups(&mut self, mount: &Directory) -> Result<()> {
        let mut has_jobs = false;
        let outcome = search(mount, self.deadline, &mut |place, v1| {
            self.jobs(place, v1).map(|is_any_here| has_jobs |= is_any_here)
        })?;
        match outcome.first_error {
            Some(first_error) if has_jobs => {
                put!(self.report.skip_values(1), "cgroup {}", first_error.text())
            }
            Some(first_error) => return Err(first_error),
            None if has_jobs => {}
            None if outcome.is_subtree && !outcome.has_slurm => {
                return Err(error!(
                    "it shows only a container's cgroups, without Slurm's; mount the host's"
                ));
            }
            // slurmd creates its scope even if no plugin puts jobs there, so look for a slurmstepd too.
            None => match self.processes.owner_of_job_step() {
                Ok(Some(0)) => {
                    return Err(error!(
                        "slurmstepd runs, but has no cgroups here; use proctrack/cgroup"
                    ));
                }
                // Any user can fake that title, so it counts only where root runs no Slurm.
                Ok(Some(uid)) if !outcome.has_slurm => {
                    return Err(error!(
                        "slurmstepd runs as user {}; the jobs of a rootless slurmd cannot be trusted",
                        uid
                    ));
                }
                Err(error) if !outcome.has_slurm => {
                    return Err(error.at("Slurm has no cgroups here"));
                }
                _ => {}
            },
        }
        Ok(())
    }

    /// Reads the jobs in a directory, and returns whether there are any.
    fn jobs(&mut self, parent: &Directory, v1: Option<V1>) -> Result<bool> {
        let mut has_jobs = false;
        parent.each_child(&mut |name| {
            let mut found = Findings::default();
            match job_name(name) {
                Some(JobName::Id(id)) => found.id = Some(id),
                Some(JobName::Sluid) => {}
                None => return Ok(()),
            }
            if self.deadline.has_passed() {
                return Err(Error::from(Halt::TimedOut));
            }
            found.job.uid = v1.map(|v1| v1.uid);
            let result = parent.child(name).and_then(|cgroup| match (cgroup, v1) {
                (Some(cgroup), Some(v1)) => self.v1_job(&cgroup, v1, &mut found),
                (Some(cgroup), None) => self.v2_job(&cgroup, &mut found),
                (None, _) => Ok(()),
            });
            if let Err(error) = result {
                put!(self.report.skip_values(1), "cgroup {}: {}", Lossy(name), error.text());
                found.is_alive = true;
            }
            // A job that has ended leaves a SLUID with no process, or a cgroup that is empty or gone.
            let has_ended =
                !found.is_alive && (found.id.is_none() || found.is_empty || !parent.has(name));
            let uid = found.job.uid.or(found.oldest_task.map(|(_, uid)| uid));
            has_jobs |= !has_ended;
            if has_ended { Ok(()) } else { (self.each)(found.id, Job { uid, ..found.job }) }
        })?;
        Ok(has_jobs)
    }

    fn v1_job(&mut self, job: &Directory, v1: V1, found: &mut Findings) -> Result<()> {
        let mut buffer = [0; PID_LIST_LENGTH];
        let Some(list) = job.read_start(b"cgroup.procs", &mut buffer)? else { return Ok(()) };
        self.step_daemons(list, found);
        if !list.is_empty() {
            return Ok(());
        }
        found.is_empty = true;
        visit(job, b"step_", &mut |step, _| {
            self.v1_tasks(step, found)?;
            visit(step, b"task_", &mut |task, _| self.v1_tasks(task, found))
        })?;
        if found.is_empty && v1.hides_processes {
            self.processes.note_other_namespace();
            found.is_empty = false;
        }
        Ok(())
    }

    /// Any process in the cgroup shows that the job is running, but only a slurmstepd gives its start time.
    fn v1_tasks(&mut self, cgroup: &Directory, found: &mut Findings) -> Result<()> {
        let mut buffer = [0; PID_LIST_LENGTH];
        for pid in pids(cgroup.read_start(b"cgroup.procs", &mut buffer)?.unwrap_or_default()) {
            found.is_empty = false;
            if self.processes.is_step_daemon(pid) {
                found.job.merge(Job { uid: None, started: self.processes.start_time(pid) });
            }
        }
        Ok(())
    }

    fn v2_job(&mut self, job: &Directory, found: &mut Findings) -> Result<()> {
        let mut buffer = [0; PID_LIST_LENGTH];
        visit(job, b"step_", &mut |step, name| {
            let list = step.read_start(b"slurm/cgroup.procs", &mut buffer)?;
            self.step_daemons(list.unwrap_or_default(), found);
            if let Some(user) = step.child(b"user")? {
                // The extern step has a process of root, whoever owns the job.
                let may_be_roots = name != b"step_extern";
                visit(&user, b"task_", &mut |task, _| self.task(task, may_be_roots, found))?;
            }
            Ok(())
        })?;
        if !found.is_alive {
            let events = job.read_start(b"cgroup.events", &mut buffer)?;
            found.is_empty = events.is_some_and(|text| contains(text, "populated 0"));
        }
        Ok(())
    }

    /// Gets the job's start time and id from root's processes only,
    /// since any user can fake a process title.
    fn step_daemons(&mut self, list: &[u8], found: &mut Findings) {
        for pid in pids(list) {
            let Some(identity) = self.processes.identity(pid) else {
                // The process has exited, unless /proc cannot be read at all.
                found.is_alive |= self.processes.fault().is_some();
                continue;
            };
            if identity.uid == 0 {
                if found.id.is_none() {
                    let Some(title) = self.processes.title(pid) else { continue };
                    found.id = job_id_in_title(title);
                }
                found.job.merge(Job { uid: None, started: self.processes.start_time(pid) });
            }
            found.is_alive = true;
        }
    }

    /// Gets the job's owner from the oldest process of all its tasks, which is one that Slurm
    /// started. Later processes may belong to a container, and run as any user.
    fn task(&mut self, task: &Directory, may_be_roots: bool, found: &mut Findings) -> Result<()> {
        let mut buffer = [0; PID_LIST_LENGTH];
        for pid in pids(task.read_start(b"cgroup.procs", &mut buffer)?.unwrap_or_default()) {
            let Some(identity) = self.processes.identity(pid) else { continue };
            found.is_alive = true;
            // Until a task has started, it is a fork of slurmstepd that runs as root.
            if identity.uid == 0 && (identity.is_slurmstepd || !may_be_roots) {
                continue;
            }
            let start = self.processes.start_ticks(pid).unwrap_or(u64::MAX);
            if found.oldest_task.is_none_or(|(earliest, _)| start < earliest) {
                found.oldest_task = Some((start, identity.uid));
            }
        }
        Ok(())
    }
}

/// Parses `cgroup.procs`. A last pid without a newline was truncated by the buffer, and is skipped.
fn pids(list: &[u8]) -> impl Iterator<Item = u64> {
    list.split_inclusive(|&byte| byte == b'\n').filter_map(|line| number(line.strip_suffix(b"\n")?))
}

/// Calls `visit` for each subdirectory whose name begins with `start`, unless it has vanished.
fn visit(parent: &Directory, start: &[u8], visit: &mut Visit) -> Result<()> {
    parent.each_child(&mut |name| {
        let child = if name.starts_with(start) { parent.child(name)? } else { None };
        child.map_or(Ok(()), |child| visit(&child, name))
    })
}
