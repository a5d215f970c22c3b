//! File systems that are slow, fail or never answer, made with FUSE.

use std::process::Command;

use crate::support::*;

/// Runs the current test again in a mount namespace of its own, so that no mount outlives it.
pub fn with_private_mounts(body: impl FnOnce()) {
    if std::env::var_os("LAB_TEST").is_some() {
        return body();
    }
    let (scratch, test) = (Scratch::new(), std::thread::current().name().unwrap().to_owned());
    let mut command = Command::new("unshare");
    command.arg("--mount").arg(std::env::current_exe().unwrap()).args(["--exact", &test]);
    let result = command.env("LAB_TEST", "1").env("TMPDIR", scratch.path("")).run();
    assert!(result.exits(0).stdout.contains("1 passed"));
}

/// It is unmounted when it is dropped, and whatever waits for it then gets an error.
pub struct Mount {
    pub path: String,
    _server: Process,
}

impl Mount {
    /// Covers the directory with a file system that never answers, like NFS without its server.
    pub fn dead(path: &str) -> Self {
        Self::serve(path, "deadmount.py", &[path, "600"])
    }

    fn serve(path: &str, script: &str, arguments: &[&str]) -> Self {
        let server = Command::new("python3")
            .arg(project(&format!("tests/lab/{script}")))
            .args(arguments)
            .start();
        let mounts = || std::fs::read_to_string("/proc/self/mounts").unwrap();
        eventually("the mount", || mounts().contains(&format!(" {path} fuse")).then_some(()));
        Self { path: path.to_owned(), _server: server }
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        Command::new("umount")
            .args(["--lazy", "--no-canonicalize", "--internal-only", &self.path])
            .run();
    }
}

/// A sysfs tree, seen through a file system that delays or fails chosen reads.
pub struct SlowSysfs {
    pub mount: Mount,
    /// The real files, and a place for output.
    pub tree: Scratch,
}

impl SlowSysfs {
    pub fn of(tree: Scratch) -> Self {
        let (path, rules) = (tree.path("slow"), tree.write("rules", ""));
        std::fs::create_dir(&path).unwrap();
        Self { mount: Mount::serve(&path, "slowfs.py", &[&tree.to_string(), &path, &rules]), tree }
    }

    /// Each line is a pattern of paths and what happens to their reads: see `slowfs.py`.
    pub fn rule(&self, lines: &str) {
        std::fs::rename(self.tree.write("next-rules", lines), self.tree.path("rules")).unwrap();
    }

    pub fn reads_of(&self, part: &str) -> usize {
        self.tree.read("rules.log").lines().filter(|line| line.contains(part)).count()
    }

    pub fn ib(&self, flags: &str) -> String {
        format!("ib --sysfs {} {flags}", self.mount.path)
    }
}
