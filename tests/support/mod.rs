//! What the black-box tests share. Each test crate uses a part of it.

#![allow(dead_code, unused_imports)]

pub mod check;
pub mod compute_node;
pub mod error_classes;
pub mod exposition;
pub mod help;
pub mod node;
pub mod samples;
pub mod server;
pub mod services;
pub mod slurm;
pub mod stored;

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use check::{CRITICAL, OK, UNKNOWN, WARNING};
pub use exposition::Metrics;
pub use help::{Flag, commands, flags_of};

/// `HPC_TEXTFILE_BIN` points the tests at another build, such as the static one.
pub fn binary() -> String {
    std::env::var("HPC_TEXTFILE_BIN").unwrap_or(env!("CARGO_BIN_EXE_hpc-textfile").into())
}

pub fn project(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

pub fn fixture(path: &str) -> String {
    project(&format!("fixtures/{path}"))
}

pub fn fixture_bytes(path: &str) -> Vec<u8> {
    fs::read(fixture(path)).unwrap()
}

pub fn fixture_text(path: &str) -> String {
    String::from_utf8_lossy(&fixture_bytes(path)).into()
}

/// The sorted names in a directory.
pub fn names_in(directory: &str) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let mut names: Vec<String> =
        entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

/// The product, with arguments split at spaces.
pub fn hpc(arguments: &str) -> Command {
    let mut command = Command::new(binary());
    command.args(arguments.split_whitespace()).current_dir(project("")).stdin(Stdio::null());
    for name in
        ["COLLECTD_INTERVAL", "COLLECTD_HOSTNAME", "SLURM_JWT", "LC_ALL", "LC_CTYPE", "LANG"]
    {
        command.env_remove(name);
    }
    command
}

/// The product under one of prlimit's limits, such as `--nofile=64`.
pub fn limited(limit: &str, arguments: &str) -> Command {
    let mut command = Command::new("prlimit");
    command.args([limit, &binary()]).args(arguments.split_whitespace()).stdin(Stdio::null());
    command
}

/// The product, which finds a SIGTERM waiting when it starts.
pub fn already_stopped(arguments: &str) -> Command {
    let script = format!("kill -TERM $$; exec $HPC {arguments}");
    let mut command = Command::new("env");
    command.args(["--block-signal=TERM", "bash", "-c", &script]).env("HPC", binary());
    command
}

pub fn run(arguments: &str) -> Run {
    hpc(arguments).run()
}

/// Runs the product on saved input, through standard input.
pub fn feed(arguments: &str, input: impl AsRef<[u8]>) -> Run {
    hpc(arguments).args(["--input", "-"]).feed(input.as_ref())
}

/// A shell script, in which `$HPC` is the product.
pub fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).env("HPC", binary()).current_dir(project("")).stdin(Stdio::null());
    command
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let stderr = String::from_utf8_lossy(&output.stderr).into();
        let code = output.status.code().unwrap_or_else(|| panic!("{}: {stderr}", output.status));
        Self { code, stdout: String::from_utf8(output.stdout).expect("output is UTF-8"), stderr }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &[&str]) -> Self {
        assert!(!words.is_empty() && !words.contains(&""), "every output has the empty text");
        for word in words {
            assert!(self.stderr.contains(word), "no {word:?} in: {}", self.stderr);
        }
        self
    }

    pub fn metrics(&self) -> Metrics {
        Metrics::parse(&self.stdout)
    }

    /// The metrics of a run in which nothing went wrong.
    #[track_caller]
    pub fn clean(self) -> Metrics {
        let run = self.exits(0);
        assert_eq!(run.stderr, "");
        let metrics = run.metrics();
        metrics.expect("hpc_textfile_collect_success 1\nhpc_textfile_collect_errors 0");
        metrics
    }

    /// A failed run: one message with these words, and the status series alone.
    #[track_caller]
    pub fn fails(self, words: &[&str]) -> Metrics {
        let run = self.exits(1).says(words);
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
        let metrics = run.metrics();
        metrics.expect("hpc_textfile_collect_success 0");
        assert!(metrics.data().is_empty(), "{}", run.stdout);
        metrics
    }
}

pub trait Launch {
    fn run(&mut self) -> Run;
    fn feed(&mut self, input: &[u8]) -> Run;
    fn start(&mut self) -> Process;
}

impl Launch for Command {
    fn run(&mut self) -> Run {
        self.output().unwrap_or_else(|error| panic!("{self:?}: {error}")).into()
    }

    fn feed(&mut self, input: &[u8]) -> Run {
        let piped = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // The reader may refuse the input before its end.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap().into()
        })
    }

    fn start(&mut self) -> Process {
        Process(self.spawn().unwrap_or_else(|error| panic!("{self:?}: {error}")))
    }
}

/// Killed when the test ends.
pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, name: &str) {
        signal(name, &self.0.id().to_string());
    }

    /// Sends the signal, and returns the exit code.
    pub fn stop(&mut self, name: &str) -> i32 {
        self.signal(name);
        eventually("its exit", || self.0.try_wait().unwrap()).code().expect("an exit code")
    }

    /// A figure of `/proc/PID/status`.
    pub fn status(&self, field: &str) -> u64 {
        let text = fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
        let line = text.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    pub fn descriptors(&self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.0.id())).unwrap().count()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn signal(name: &str, pid: &str) {
    shell(&format!("kill -{name} {}", pid.trim())).run().exits(0);
}

/// False for a zombie too.
pub fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A scratch directory. It shows as its path.
pub struct Scratch {
    path: PathBuf,
    _owned: Option<tempfile::TempDir>,
}

impl std::fmt::Display for Scratch {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.path.display().fmt(f)
    }
}

impl Scratch {
    pub fn new() -> Self {
        Self::within(&std::env::temp_dir())
    }

    /// A directory that another process has made, and will remove.
    pub fn of_another_process(path: String) -> Self {
        Self { path: path.into(), _owned: None }
    }

    pub fn in_memory() -> Self {
        let tmpfs = Path::new("/dev/shm");
        if tempfile::tempfile_in(tmpfs).is_ok() { Self::within(tmpfs) } else { Self::new() }
    }

    fn within(parent: &Path) -> Self {
        // collectd refuses to write below a name that starts with a dot, as the default does.
        let directory = tempfile::TempDir::with_prefix_in("hpc-", parent).unwrap();
        fs::set_permissions(directory.path(), fs::Permissions::from_mode(0o755)).unwrap();
        Self { path: directory.path().into(), _owned: Some(directory) }
    }

    /// Holds a copy of these trees of `fixtures/sysfs`, merged.
    pub fn sysfs(trees: &str) -> Self {
        let scratch = Self::new();
        for tree in trees.split(' ') {
            scratch.sh(&format!("cp -a '{}/.' .", fixture(&format!("sysfs/{tree}"))));
        }
        scratch
    }

    pub fn path(&self, name: &str) -> String {
        format!("{self}/{name}")
    }

    /// In place, as sysfs changes.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        shell(script).current_dir(&self.path).run().exits(0).stdout
    }

    /// An executable script that starts in this directory.
    pub fn script(&self, name: &str, body: &str) -> String {
        // Written by another process: if a thread here forked while the file was open for
        // writing, running it would fail as busy.
        let text = format!("#!/bin/sh\ncd '{self}'\n{body}\n");
        let path = self.path(name);
        shell(&format!("cat >'{path}' && chmod +x '{path}'")).feed(text.as_bytes()).exits(0);
        path
    }

    pub fn names(&self, directory: &str) -> Vec<String> {
        names_in(&self.path(directory))
    }

    /// Starts a resident `ib` on this tree, writing `hpc_ib.prom` and `stderr` beside it.
    pub fn resident(&self, flags: &str) -> Process {
        let mut command =
            hpc(&format!("ib --sysfs {self} --textfile-dir {self} --interval 20ms {flags}"));
        command.stderr(fs::File::create(self.path("stderr")).unwrap()).start()
    }

    /// Waits until `hpc_ib.prom` has this value, or `-` for none.
    #[track_caller]
    pub fn await_value(&self, selector: &str, value: &str) -> Metrics {
        eventually(&format!("{selector} {value}"), || {
            let metrics = Metrics::parse(&self.read("hpc_ib.prom"));
            let is_there =
                !metrics.series.is_empty() && metrics.get(selector).unwrap_or("-") == value;
            is_there.then_some(metrics)
        })
    }
}
