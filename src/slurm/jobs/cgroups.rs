//! Finds the jobs in Slurm's cgroups, below `fs/cgroup` of the sysfs mount:
//!
//! ```text
//! v1  freezer/slurm[_NODE]/uid_U/job_J              slurmstepd
//!                               .../step_S          the tasks
//! v2  *.slice/[NODE_]slurmstepd.scope/JOB/step_S
//!                               .../slurm           slurmstepd
//!                               .../user/task_N     the tasks
//! ```
//!
//! Only root can make a directory or move a process in the places that are believed.

use super::Job;
use super::directory::Directory;
use super::processes::Processes;
use super::values::{JobName, job_id_in_title, job_name};
use crate::error::{Error, Result};
use crate::os::deadline::{Deadline, Halt};
use crate::run::Report;
use crate::scan::cursor::{contains, number};
use crate::text::{Lossy, message, put};

/// Only this much of a `cgroup.procs` is read. Its first processes tell all that is needed.
const PID_LIST_LENGTH: usize = 1024;

pub struct Walk<'a, 'p> {
    pub processes: &'a mut Processes<'p>,
    pub deadline: Deadline,
    pub report: &'a mut Report,
    /// This takes each job, with its id if that is known.
    pub each: &'a mut dyn FnMut(Option<u64>, Job) -> Result<()>,
}

/// What the cgroup of a job has shown so far.
#[derive(Default)]
struct Findings {
    id: Option<u64>,
    job: Job,
    /// Some process is in it.
    is_alive: bool,
    /// Root runs a task in it. Unless another user does too, it is a job of root.
    has_root_task: bool,
    /// The kernel says that no process is in it: it has just begun, or is a leftover.
    is_empty: bool,
}

/// Takes a subdirectory, and its name.
type Visit<'a> = dyn FnMut(&Directory, &[u8]) -> Result<()> + 'a;

impl Walk<'_, '_> {
    /// A mount without cgroups, or without Slurm's, is a node with no jobs.
    pub fn mount(&mut self, sysfs: &str) -> Result<()> {
        let mount = Directory::open(sysfs).map_err(|error| error.at(sysfs))?;
        self.hierarchies(&mount).map_err(|error| error.at(&message!("{}/fs/cgroup", sysfs)))
    }

    fn hierarchies(&mut self, mount: &Directory) -> Result<()> {
        let Some(root) = mount.child(b"fs/cgroup")? else { return Ok(()) };
        if let Some(freezer) = root.child(b"freezer")? {
            let is_slurms = |name: &[u8]| name == b"slurm" || name.starts_with(b"slurm_");
            visit(&freezer, is_slurms, &mut |slurm, _| {
                visit(slurm, |name| uid(name).is_some(), &mut |user, name| {
                    self.jobs(user, uid(name))
                })
            })?;
        }
        visit(&root, |name| name.ends_with(b".slice"), &mut |slice, _| {
            let is_slurms = |name: &[u8]| name.ends_with(b"slurmstepd.scope");
            visit(slice, is_slurms, &mut |scope, _| self.jobs(scope, None))
        })
    }

    /// Reads the jobs in a directory. Only in v1 does that directory name their owner.
    fn jobs(&mut self, parent: &Directory, v1_owner: Option<u64>) -> Result<()> {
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
            found.job.uid = v1_owner;
            let result = parent.child(name).and_then(|cgroup| match (cgroup, v1_owner) {
                (Some(cgroup), Some(_)) => self.v1_job(&cgroup, &mut found),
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
            let uid = found.job.uid.or(found.has_root_task.then_some(0));
            if has_ended { Ok(()) } else { (self.each)(found.id, Job { uid, ..found.job }) }
        })
    }

    fn v1_job(&mut self, job: &Directory, found: &mut Findings) -> Result<()> {
        let mut buffer = [0; PID_LIST_LENGTH];
        let Some(list) = job.read_start(b"cgroup.procs", &mut buffer)? else { return Ok(()) };
        self.step_daemons(list, found);
        if !list.is_empty() {
            return Ok(());
        }
        // Processes of another PID namespace are not listed at all. On the host, the root of the
        // hierarchy always holds the kernel's threads.
        if job.read_start(b"../../../cgroup.procs", &mut buffer)?.is_some_and(<[u8]>::is_empty) {
            self.processes.note_other_namespace();
            return Ok(());
        }
        found.is_empty = true;
        visit(job, |name| name.starts_with(b"step_"), &mut |step, _| {
            found.is_empty &=
                step.read_start(b"cgroup.procs", &mut buffer)?.is_none_or(<[u8]>::is_empty);
            Ok(())
        })
    }

    fn v2_job(&mut self, job: &Directory, found: &mut Findings) -> Result<()> {
        let mut buffer = [0; PID_LIST_LENGTH];
        visit(job, |name| name.starts_with(b"step_"), &mut |step, name| {
            let list = step.read_start(b"slurm/cgroup.procs", &mut buffer)?;
            self.step_daemons(list.unwrap_or_default(), found);
            if found.job.uid.is_none()
                && let Some(user) = step.child(b"user")?
            {
                user.each_child(&mut |task| {
                    // The extern step keeps a process of root, whoever owns the job.
                    self.tasks(&user, task, name != b"step_extern", found)
                })?;
            }
            Ok(())
        })?;
        if !found.is_alive {
            let events = job.read_start(b"cgroup.events", &mut buffer)?;
            found.is_empty = events.is_some_and(|text| contains(text, "populated 0"));
        }
        Ok(())
    }

    /// Takes the job's start and id from the processes of root. Anyone can imitate a title.
    fn step_daemons(&mut self, list: &[u8], found: &mut Findings) {
        for pid in pids(list) {
            let Some(identity) = self.processes.identity(pid) else {
                // It has ended, unless processes cannot be read at all.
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

    /// Takes the job's owner from the first task that is not root's.
    fn tasks(
        &mut self,
        user: &Directory,
        task: &[u8],
        may_be_roots: bool,
        found: &mut Findings,
    ) -> Result<()> {
        if found.job.uid.is_some() {
            return Ok(());
        }
        let Some(task) = user.child(task)? else { return Ok(()) };
        let mut buffer = [0; PID_LIST_LENGTH];
        for pid in pids(task.read_start(b"cgroup.procs", &mut buffer)?.unwrap_or_default()) {
            let Some(identity) = self.processes.identity(pid) else { continue };
            found.is_alive = true;
            if identity.uid != 0 {
                found.job.uid = Some(identity.uid);
                break;
            }
            // A task is a copy of slurmstepd, and root's, until it has started.
            found.has_root_task |= may_be_roots && !identity.is_slurmstepd;
        }
        Ok(())
    }
}

/// A last number without its newline was cut by the buffer, and is left out.
fn pids(list: &[u8]) -> impl Iterator<Item = u64> {
    list.split_inclusive(|&byte| byte == b'\n').filter_map(|line| number(line.strip_suffix(b"\n")?))
}

fn uid(name: &[u8]) -> Option<u64> {
    number(name.strip_prefix(b"uid_")?)
}

/// Opens each subdirectory that is wanted, unless it is gone by then.
fn visit(parent: &Directory, is_wanted: fn(&[u8]) -> bool, visit: &mut Visit) -> Result<()> {
    parent.each_child(&mut |name| {
        let child = if is_wanted(name) { parent.child(name)? } else { None };
        child.map_or(Ok(()), |child| visit(&child, name))
    })
}
