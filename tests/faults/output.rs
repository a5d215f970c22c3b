use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::support::*;

const IB: &str = "ib --sysfs fixtures/sysfs/mlx5";

#[test]
fn a_thousand_kills_between_two_writers_leave_whole_files_and_no_litter() {
    let (tree, directory) = (samples::adapters(8), Scratch::in_memory());
    let arguments = format!("ib --sysfs {tree} --textfile-dir {directory}");
    run(&format!("{arguments} --label writer=0")).exits(0);
    let series = Metrics::parse(&directory.read("hpc_ib.prom")).series.len();
    let (done, seen) = (AtomicBool::new(false), &[(); 3].map(|()| AtomicBool::new(false)));
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            while !done.load(Relaxed) {
                let metrics = Metrics::parse(&directory.read("hpc_ib.prom"));
                let writers: Vec<&String> =
                    metrics.series.keys().map(|(_, labels)| &labels["writer"]).collect();
                assert!(
                    writers.len() == series && writers.iter().all(|&writer| writer == writers[0])
                );
                seen[writers[0].parse::<usize>().unwrap()].store(true, Relaxed);
            }
        });
        let writers = [1, 2].map(|writer| {
            let arguments = format!("{arguments} --interval 0.0001 --label writer={writer}");
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(writer as u64);
                for round in 0..500 {
                    let _killed_at_the_end = hpc(&arguments).start();
                    // However slow the machine, some kills must come after the start-up.
                    if round % 10 == 0 {
                        seen[writer].store(false, Relaxed);
                        eventually("its file", || seen[writer].load(Relaxed).then_some(()));
                    }
                    std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
                }
            })
        });
        let results = writers.map(|writer| writer.join());
        done.store(true, Relaxed);
        assert!(reader.join().is_ok() && results.iter().all(Result::is_ok));
    });
    // One draft a writer, and one more for the moment in which both clear the same one.
    assert!(directory.names("").len() <= 4, "{:?}", directory.names(""));
}

#[test]
fn racing_writers_all_succeed() {
    let directory = Scratch::in_memory();
    let arguments = format!("{IB} --textfile-dir {directory} --interval 0.0001 --count 200");
    let runs: Vec<_> =
        (0..6).map(|_| arguments.clone()).map(|a| std::thread::spawn(move || run(&a))).collect();
    runs.into_iter().for_each(|result| assert_eq!(result.join().unwrap().exits(0).stderr, ""));
    assert_eq!(directory.names(""), ["hpc_ib.prom"]);
}

#[test]
fn an_abandoned_draft_is_cleared() {
    let directory = Scratch::new();
    directory.write("hpc_ib.prom.tmp0", "half a fi");
    run(&format!("{IB} --textfile-dir {directory}")).exits(0);
    assert_eq!(directory.names(""), ["hpc_ib.prom"]);
}

#[test]
fn planted_links_are_not_followed() {
    let directory = Scratch::new();
    directory.sh("echo keep >victim; ln -s victim hpc_ib.prom; ln -s victim hpc_ib.prom.tmp0
        ln -s absent hpc_ib.prom.tmp1; mkfifo hpc_ib.prom.tmp2; ln victim hpc_ib.prom.tmp3");
    run(&format!("{IB} --textfile-dir {directory}")).exits(0);
    assert_eq!(
        (directory.read("victim").as_str(), directory.read("absent").as_str()),
        ("keep\n", "")
    );
    directory.await_value("infiniband_ports", "2");
}

#[test]
fn the_mode_is_0644_whatever_the_umask() {
    let directory = Scratch::new();
    shell(&format!("umask 077; $HPC {IB} --textfile-dir {directory}")).run().exits(0);
    assert_eq!(
        std::fs::metadata(directory.path("hpc_ib.prom")).unwrap().permissions().mode() & 0o7777,
        0o644
    );
}

#[test]
fn a_failed_write_leaves_the_old_file_whole() {
    let directory = Scratch::new();
    directory.write("hpc_ib.prom", "old 1\n");
    shell(&format!("ulimit -f 2; $HPC {IB} --textfile-dir {directory}"))
        .run()
        .exits(1)
        .says(&["hpc_ib.prom", "too large"]);
    assert_eq!((directory.names("").len(), directory.read("hpc_ib.prom").as_str()), (1, "old 1\n"));
}

#[test]
fn a_vanished_directory_is_named_and_used_when_it_is_back() {
    let scratch = Scratch::new();
    let log = std::fs::File::create(scratch.path("log")).unwrap();
    scratch.sh("mkdir out");
    let _process =
        hpc(&format!("{IB} --textfile-dir {scratch}/out --interval 10ms")).stderr(log).start();
    let has_file = || (!scratch.read("out/hpc_ib.prom").is_empty()).then_some(());
    eventually("the file", has_file);
    scratch.sh("mv out gone");
    eventually("the message", || scratch.read("log").contains("must exist").then_some(()));
    scratch.sh("mkdir out");
    eventually("the file again", has_file);
}

#[test]
fn special_outputs_are_written_through() {
    let scratch = Scratch::new();
    run(&format!("{IB} --output /dev/null")).exits(0);
    run(&format!("{IB} --output /dev/full")).exits(1).says(&["/dev/full", "No space"]);
    let ib = format!("$HPC ib --sysfs '{}'", fixture("sysfs/mlx5"));
    scratch.sh(&format!(
        "test -c /dev/null && mkfifo pipe && ln -s target link && seq 99999 >target && echo first >log &&
        {{ {ib} --output pipe & }} && cat pipe >piped && wait && test -p pipe &&
        {ib} --output link && test -L link && {ib} --output /dev/stdout >>log"
    ));
    for text in [
        &scratch.read("piped"),
        &scratch.read("target"),
        scratch.read("log").strip_prefix("first\n").unwrap(),
    ] {
        Metrics::parse(text).expect("infiniband_ports 2");
    }
    run(&format!("{IB} --output {scratch}/pipe --timeout 0.3")).exits(1).says(&["nobody reads"]);
}

#[test]
fn a_closed_standard_output_is_a_failure_and_ends_a_resident_process() {
    shell(&format!("$HPC {IB} >&-")).run().exits(1).says(&["standard output"]);
    let script = format!("{{ $HPC {IB} --interval 1ms; echo exit $? >&2; }} | head -n 1");
    shell(&script).run().says(&["Broken pipe", "exit 1"]);
}

#[test]
fn a_reader_that_stalls_fails_those_cycles_and_gets_whole_lines() {
    let (reader, writer) = std::io::pipe().unwrap();
    let result = hpc(&format!("{IB} --interval 1ms --count 8 --timeout 0.5")).stdout(writer).run();
    result.exits(1).says(&["standard output", "timed out"]);
    assert!(std::io::read_to_string(reader).unwrap().ends_with('\n'));
}

#[test]
fn a_terminal_that_stalls_blocks_nothing() {
    use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let unread = openpt(flags).unwrap();
    unlockpt(&unread).unwrap();
    let (terminal, scratch) = (ioctl_tiocgptpeer(&unread, flags).unwrap(), Scratch::new());
    let log = std::fs::File::create(scratch.path("log")).unwrap();
    let mut process =
        hpc(&format!("{IB} --interval 1ms --timeout 0.5")).stdout(terminal).stderr(log).start();
    eventually("the deadline", || {
        scratch.read("log").contains("standard output: timed out").then_some(())
    });
    assert_eq!(process.stop("TERM"), 1);
}

#[test]
fn closed_streams_do_not_reach_the_file() {
    let tree = Scratch::sysfs("narrow");
    tree.write("class/infiniband/mthca0/ports/1/rate", "worth a message");
    tree.sh("$HPC ib --sysfs . --textfile-dir . --interval 1ms --count 3 <&- >&- 2>&-");
    tree.await_value("hpc_textfile_collect_errors", "1");
}
