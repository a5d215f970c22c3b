//! Tools and servers that misbehave.

use std::io::{Read, Write};
use std::process::Command;
use std::time::Duration;

use crate::support::server::Server;
use crate::support::*;

const TIMED_OUT: &str = "slurm_exporter_collect_timeout 1\nslurm_exporter_collect_error 0";

/// The stand-in has `stats` at hand. Memory is capped, so that no flood can be kept.
fn with_tool(body: &str, timeout: &str) -> (Scratch, Run) {
    let scratch = Scratch::new();
    scratch.write("stats", fixture_text("slurm/24.11.5/stats.txt"));
    let tool = scratch.script("sacctmgr", body);
    let result =
        shell(&format!("ulimit -v 100000; $HPC slurmdbd --sacctmgr {tool} --timeout {timeout}"))
            .run();
    (scratch, result)
}

fn await_end(scratch: &Scratch) {
    let pids = scratch.read("pids");
    assert!(!pids.is_empty());
    eventually("the end of the tool", || {
        pids.split_whitespace().all(|pid| !is_running(pid)).then_some(())
    });
}

#[test]
fn a_tool_that_ignores_term_is_killed_with_its_children() {
    let (scratch, result) =
        with_tool("trap '' TERM; sleep 999 & echo $$ $! >pids; cat stats; wait", "1");
    result.fails(&["timed out"]).expect(TIMED_OUT);
    await_end(&scratch);
}

#[test]
fn a_tool_that_closes_its_streams_and_stays_meets_the_deadline() {
    with_tool("cat stats; exec sleep 999 >&- 2>&-", "1").1.fails(&["timed out"]).expect(TIMED_OUT);
}

#[test]
fn a_grandchild_that_holds_the_pipe_delays_nothing() {
    let (scratch, result) = with_tool("sleep 999 & echo $! >pids; cat stats", "500");
    result.clean().expect("slurm_dbd_internal_rollup_last_cycle 109");
    await_end(&scratch);
}

#[test]
fn floods_end_at_the_deadline_and_block_nothing() {
    for flood in ["exec yes", "exec yes >&2", "yes | tr -d '\\n'"] {
        let result = with_tool(flood, "0.5").1;
        assert!(result.stderr.len() < 1000);
        result.fails(&["sacctmgr"]);
    }
    with_tool("head -c 20000000 /dev/zero >&2; cat stats", "50").1.clean();
}

#[test]
fn good_output_does_not_count_if_the_tool_then_fails() {
    let result =
        with_tool("cat stats; exec >&-; sleep 0.2; printf 'lost\\nit \\033[2J' >&2; exit 7", "50")
            .1;
    result.fails(&["exit status 7: lost it  [2J"]).expect("slurm_exporter_collect_error 1");
}

#[test]
fn the_exit_status_is_seen_even_if_sigchld_was_ignored() {
    let scratch = Scratch::new();
    let tool = scratch.script("scontrol", "echo No nodes in the system; exit 1");
    shell(&format!("bash -c \"trap '' CHLD; exec $HPC nodes --scontrol {tool}\""))
        .run()
        .fails(&["exit status 1"]);
}

/// The product, started by `env` with this option for SIGHUP.
fn with_hangups(option: &str, arguments: &str) -> Command {
    let mut command = Command::new("env");
    command.args([format!("{option}=HUP"), binary()]).args(arguments.split(' '));
    command
}

#[test]
fn a_hangup_that_was_ignored_at_the_start_stays_ignored() {
    let tree = Scratch::sysfs("narrow");
    let arguments = format!("ib --sysfs {tree} --textfile-dir {tree} --interval 20ms");
    let mut process = with_hangups("--ignore-signal", &arguments).start();
    tree.await_value("infiniband_ports", "1");
    process.signal("HUP");
    for value in ["8", "9"] {
        tree.write("class/infiniband/mthca0/ports/1/counters/link_downed", value);
        tree.await_value("infiniband_link_downed_total", value);
    }
    assert_eq!(process.stop("TERM"), 0);
}

#[test]
fn a_stop_takes_the_tool_along_and_keeps_the_old_file() {
    for (collector, signal) in [
        ("slurmdbd --sacctmgr", "TERM"),
        ("ib --sysfs . --perfquery", "TERM"),
        ("nodes --scontrol", "HUP"),
    ] {
        let scratch = Scratch::new();
        samples::add_container_port(&scratch, "mlx5_0", 1, "0xb");
        let (tool, old) = (
            scratch.script("tool", "echo $$ >pids; exec sleep 999"),
            scratch.write("old", "old 1\n"),
        );
        let mut command = with_hangups(
            "--default-signal",
            &format!("{collector} {tool} --timeout 60m --output {old}"),
        );
        let mut process = command.current_dir(scratch.path("")).start();
        eventually("the tool", || scratch.read("pids").ends_with('\n').then_some(()));
        assert_eq!(process.stop(signal), 1);
        await_end(&scratch);
        assert_eq!(scratch.read("old"), "old 1\n");
    }
}

#[test]
fn input_that_never_comes_meets_the_deadline() {
    let scratch = Scratch::new();
    scratch.sh("mkfifo pipe");
    run(&format!("nodes --input {scratch}/pipe --timeout 0.3"))
        .fails(&["timed out"])
        .expect(TIMED_OUT);
}

#[test]
fn a_silent_or_dripping_server_meets_the_deadline() {
    let silent = Server::with(|_, stream| drop(stream.read(&mut [0])));
    let dripping = Server::with(|_, stream| {
        let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n{\"nodes\":[");
        while stream.write_all(b" ").is_ok() {
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    for server in [silent, dripping] {
        run(&format!("nodes --url {} --timeout 0.5", server.url))
            .fails(&["timed out"])
            .expect(TIMED_OUT);
    }
}

#[test]
fn a_frozen_server_with_a_full_queue_is_a_timeout() {
    let scratch = Scratch::new();
    let listener = std::os::unix::net::UnixListener::bind(scratch.path("socket")).unwrap();
    rustix::net::listen(&listener, 0).unwrap();
    for _ in 0..3 {
        run(&format!("nodes --url unix:{scratch}/socket --timeout 0.2"))
            .fails(&["timed out"])
            .expect(TIMED_OUT);
    }
}

#[test]
fn a_reply_that_ends_early_or_is_malformed_gives_no_data() {
    let ok = "HTTP/1.1 200 OK\r\n";
    for (reply, cause) in [
        (String::new(), "closed before"),
        (format!("{ok}Content-Le"), "closed before"),
        (format!("{ok}Content-Length: 99\r\n\r\n{{\"nodes\":[]}}"), "closed before"),
        (
            format!("{ok}Transfer-Encoding: chunked\r\n\r\nc\r\n{{\"nodes\":[]}}\r\n"),
            "closed before",
        ),
        (format!("{ok}Transfer-Encoding: chunked\r\n\r\nzz\r\n"), "chunk size"),
        (format!("{ok}Content-Length: 1\r\nContent-Length: 2\r\n\r\n"), "Content-Length"),
        (format!("{ok}Content-Encoding: gzip\r\n\r\n"), "compressed"),
        (format!("{ok}{}", "A: b\r\n".repeat(2000)), "too many headers"),
        (format!("{ok}\r\n<html>Sign in</html>"), "HTML"),
        ("HTTP/1.1 302 Found\r\n\r\n{\"nodes\":[]}".into(), "HTTP 302"),
        ("SSH-2.0-OpenSSH\r\n".into(), "not HTTP"),
    ] {
        run(&format!("nodes --url {}", Server::replying(reply).url)).fails(&[cause]);
    }
}
