//! The cgroups and the processes of a compute node, as files in a scratch directory.

use std::collections::BTreeMap;
use std::fs;

use super::{Run, Scratch, fixture_text, run};

pub const SCOPE: &str = "system.slice/slurmstepd.scope";

pub struct ComputeNode(pub Scratch);

impl ComputeNode {
    pub fn booted_at(time: u64) -> Self {
        let node = Self(Scratch::in_memory());
        node.0.write("proc/stat", format!("cpu  1 2 3\nbtime {time}\nprocesses 9\n"));
        node.cgroup("");
        node
    }

    /// Rebuilds a node from its listings in `fixtures/jobs`. `start` is how their paths start.
    pub fn captured(start: &str) -> Self {
        let processes = fixture_text(&format!("jobs/{start}processes.txt"));
        let (processes, boot_time) = processes.split_once("btime ").unwrap();
        let node = Self::booted_at(boot_time.trim().parse().unwrap());
        for line in fixture_text(&format!("jobs/{start}cgroups.txt")).lines() {
            node.cgroup(line.split_once("/sys/fs/cgroup/").unwrap().1);
        }
        for record in format!("\n{processes}").split("\npid=").skip(1) {
            let (fields, rest) = record.split_once(" cmdline=").unwrap();
            let fields = format!("pid={fields}");
            let pairs = fields.split(' ').map(|field| field.split_once('=').unwrap());
            let fields: BTreeMap<_, u64> = pairs.map(|(k, v)| (k, v.parse().unwrap())).collect();
            let lines: Vec<&str> = rest.lines().collect();
            let cgroup = lines[1].split_once(':').unwrap().1.replace(':', "");
            let title = lines[0].replace('~', "\0");
            node.process(&cgroup, fields["pid"], fields["uid"], fields["start"], &title);
        }
        node
    }

    /// Makes a cgroup with no process in it, unless it is there.
    pub fn cgroup(&self, path: &str) {
        let list = format!("sys/fs/cgroup/{path}/cgroup.procs");
        self.0.write(&list, self.0.read(&list));
    }

    pub fn process(&self, cgroup: &str, pid: u64, uid: u64, start_ticks: u64, title: &str) {
        let list = format!("sys/fs/cgroup/{cgroup}/cgroup.procs");
        self.0.write(&list, format!("{}{pid}\n", self.0.read(&list)));
        let name = title.split([':', '\0']).next().unwrap();
        let ids = format!("Uid:\t{uid}\t{uid}\t{uid}\t{uid}\nGid:\t7\t7\t7\t7");
        self.0.write(&format!("proc/{pid}/status"), format!("Name:\t{name}\nPid:\t{pid}\n{ids}\n"));
        let stat = format!("{pid} ({name}) S {}{start_ticks} 5 6\n", "0 ".repeat(18));
        self.0.write(&format!("proc/{pid}/stat"), stat);
        self.0.write(&format!("proc/{pid}/cmdline"), title);
    }

    /// A batch job in the layout of cgroup v2. Its slurmstepd is process `10 * id`.
    pub fn batch_job(&self, cgroup_name: &str, id: u64, uid: u64) {
        let step = format!("{SCOPE}/{cgroup_name}/step_batch");
        self.process(
            &format!("{step}/slurm"),
            10 * id,
            0,
            500,
            &format!("slurmstepd: [{id}.batch]"),
        );
        self.process(&format!("{step}/user/task_0"), 10 * id + 1, uid, 600, "sleep");
        self.cgroup(&format!("{step}/user/task_special"));
    }

    pub fn end_process(&self, pid: u64) {
        fs::remove_dir_all(self.0.path(&format!("proc/{pid}"))).unwrap();
    }

    /// The command that reads this node.
    pub fn command(&self) -> String {
        format!("jobs --sysfs {0}/sys --procfs {0}/proc", self.0)
    }

    pub fn jobs(&self) -> Run {
        run(&self.command())
    }
}
