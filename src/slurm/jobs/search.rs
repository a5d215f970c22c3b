//! Searches the cgroups for the directories in which Slurm keeps its jobs:
//!
//! ```text
//! v1  CONTROLLER/.../slurm[_NODE]/uid_U
//! v2  .../[NODE_]slurmstepd.scope
//! ```
//!
//! Slurm creates these below the cgroup of its container or pod, so they can be at any depth.

use super::directory::Directory;
use crate::error::{Error, Result, error};
use crate::limits;
use crate::os::deadline::{Deadline, Halt};
use crate::scan::cursor::number;
use crate::text::{Lossy, message};

/// What the path to a directory of jobs says about them on cgroup v1.
#[derive(Clone, Copy)]
pub struct V1 {
    pub uid: u64,
    /// We are in another PID namespace, where cgroup v1 omits the host's processes. An empty root
    /// cgroup shows this, because on the host it always holds the kernel's threads.
    pub hides_processes: bool,
}

/// A callback that gets a directory whose subdirectories are jobs.
type EachPlace<'a> = dyn FnMut(&Directory, Option<V1>) -> Result<()> + 'a;

#[derive(Default)]
pub struct Outcome {
    /// Slurm's cgroups are there, with or without jobs.
    pub has_slurm: bool,
    /// The mount shows one cgroup and its children, as in a container.
    pub is_subtree: bool,
    /// The error for the first cgroup that could not be searched.
    pub first_error: Option<Error>,
}

struct Search<'a> {
    each: &'a mut EachPlace<'a>,
    deadline: Deadline,
    /// The owner of the mount. That is root, except in a copy or a user namespace.
    owner: u32,
    hides_processes: bool,
    cgroups: usize,
    outcome: Outcome,
}

/// `mount` is `/sys/fs/cgroup`.
pub fn search<'a>(
    mount: &Directory,
    deadline: Deadline,
    each: &'a mut EachPlace<'a>,
) -> Result<Outcome> {
    let owner = mount.owner()?;
    let outcome = Outcome::default();
    let mut search = Search { each, deadline, owner, hides_processes: false, cgroups: 0, outcome };
    // The true root of cgroup v2 is the only cgroup without this file.
    search.outcome.is_subtree = mount.has(b"cgroup.type");
    search.below(mount, 0)?;
    if search.cgroups == 0 && !mount.has(b"cgroup.procs") {
        return Err(error!("no cgroups are mounted here"));
    }
    Ok(search.outcome)
}

impl Search<'_> {
    fn below(&mut self, parent: &Directory, depth: usize) -> Result<()> {
        parent.each_child(&mut |name| {
            self.cgroups += 1;
            limits::CGROUPS.allow(self.cgroups)?;
            if self.deadline.has_passed() {
                return Err(Error::from(Halt::TimedOut));
            }
            // Skip user.slice, where users can create cgroups that imitate Slurm's.
            if name == b"user.slice" {
                return Ok(());
            }
            let is_scope = name.ends_with(b"slurmstepd.scope");
            let uid = name.strip_prefix(b"uid_").and_then(number);
            let holds_jobs = is_scope || uid.is_some();
            match self.open(parent, name, depth, holds_jobs) {
                Ok(Some(cgroup)) if holds_jobs => {
                    self.outcome.has_slurm |= is_scope;
                    let hides_processes = self.hides_processes;
                    (self.each)(&cgroup, uid.map(|uid| V1 { uid, hides_processes }))
                }
                Ok(Some(cgroup)) => {
                    self.outcome.has_slurm |= name == b"slurm"
                        || (name.starts_with(b"slurm_") && !name.ends_with(b".service"));
                    self.below(&cgroup, depth + 1)
                }
                Ok(None) => Ok(()),
                Err(error) => {
                    self.outcome.first_error.get_or_insert(error.at(&message!("{}", Lossy(name))));
                    Ok(())
                }
            }
        })
    }

    fn open(
        &mut self,
        parent: &Directory,
        name: &[u8],
        depth: usize,
        holds_jobs: bool,
    ) -> Result<Option<Directory>> {
        limits::CGROUP_DEPTH.allow(depth + 1)?;
        let Some(cgroup) = parent.child(name)? else { return Ok(None) };
        if holds_jobs && ![0, self.owner].contains(&cgroup.owner()?) {
            return Err(error!("root does not own it, so its jobs are not trusted"));
        }
        // On cgroup v1, this is the root of a controller's hierarchy.
        if depth == 0 {
            self.outcome.is_subtree |=
                cgroup.has(b"notify_on_release") && !cgroup.has(b"release_agent");
            self.hides_processes =
                cgroup.read_start(b"cgroup.procs", &mut [0])?.is_some_and(<[u8]>::is_empty);
        }
        Ok(Some(cgroup))
    }
}
