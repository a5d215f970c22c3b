//! Parses the names of Slurm's cgroups, and the files of a process.

use crate::scan::cursor::{Cursor, number, split_last};

/// The name of a job's cgroup.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobName {
    Id(u64),
    /// Slurm 26.05 names the cgroup by a SLUID, which does not hold the job's id.
    Sluid,
}

/// Parses `job_12`, or a SLUID such as `sA59MAPWF01Q00`.
pub fn job_name(name: &[u8]) -> Option<JobName> {
    let is_digit = |byte: &u8| byte.is_ascii_digit() || byte.is_ascii_uppercase();
    match name {
        [b's', digits @ ..] if digits.len() == 13 && digits.iter().all(is_digit) => {
            Some(JobName::Sluid)
        }
        _ => number(name.strip_prefix(b"job_")?).map(JobName::Id),
    }
}

/// The job's id in a title such as `slurmstepd: [12.batch]`.
pub fn job_id_in_title(cmdline: &[u8]) -> Option<u64> {
    let mut cursor = Cursor::new(cmdline);
    let id = cursor.expect("slurmstepd: [")?.decimal()?;
    cursor.eat(".").then_some(id)
}

/// The real user id in `/proc/PID/status`. The kernel escapes newlines in the process's name, so no
/// process can forge this line.
pub fn uid(status: &[u8]) -> Option<u64> {
    let mut cursor = Cursor::new(status);
    cursor.until("\nUid:")?;
    number(cursor.word()?)
}

/// Whether `/proc/PID/status` is that of a slurmstepd, or of a task that it has yet to start.
pub fn is_slurmstepd(status: &[u8]) -> bool {
    status.starts_with(b"Name:\tslurmstepd\n")
}

/// The clock ticks from boot to the start of the process, in `/proc/PID/stat`.
pub fn start_ticks(stat: &[u8]) -> Option<u64> {
    // Field 2 is the name in brackets, which may hold any character. The start time is field 22.
    let mut cursor = Cursor::new(split_last(stat, ")")?.1);
    for _ in 3..22 {
        cursor.word()?;
    }
    number(cursor.word()?)
}

/// The Unix time of the boot, in `/proc/stat`.
pub fn boot_time(stat: &[u8]) -> Option<u64> {
    stat.split(|&byte| byte == b'\n').find_map(|line| number(line.strip_prefix(b"btime ")?))
}
