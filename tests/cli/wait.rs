//! `check --wait`.

use std::process::Stdio;

use crate::support::node::*;
use crate::support::*;

/// Starts a check, and returns once its first reading has seen that the link is down. The state is a
/// pipe for that reading, which shows when it happens.
fn waiting(tree: &Scratch, flags: &str) -> Process {
    let state = tree.port("a", 1).path("state");
    tree.hang(&state);
    let arguments = format!("check --sysfs {tree} --wait 1h --timeout 1h {flags}");
    let process = hpc(&arguments).stdout(Stdio::piped()).start();
    tree.sh(&format!("exec 3>{state}; echo '1: DOWN' >new; mv new {state}; echo '1: DOWN' >&3"));
    process
}

fn output(mut process: Process) -> String {
    std::io::read_to_string(process.0.stdout.take().unwrap()).unwrap()
}

#[test]
fn it_ends_once_the_links_are_up_and_tells_only_of_the_last_reading() {
    let tree = Scratch::new();
    tree.add_port("a", 1);
    let process = waiting(&tree, &format!("--expect-ports 2 --save {tree}/baseline"));
    tree.add_port("late", 1).counter("link_downed", 2);
    assert_eq!(tree.read("baseline"), "");
    tree.port("a", 1).state(ACTIVE);
    assert_eq!(output(process), "OK: 2 of 2 ports healthy\n");
    assert!(tree.read("baseline").contains("link_downed 2\n"));
}

#[test]
fn errors_from_the_whole_wait_are_reported_at_its_end() {
    let tree = Scratch::new();
    let port = tree.add_port("a", 1);
    let flags = format!("--since {tree}/baseline --save {tree}/baseline --wait 1.2");
    tree.check(&flags).has_status(OK).says("no baseline");
    port.state(INIT).counter("symbol_error", 50);
    tree.check(&flags)
        .has_status(CRITICAL)
        .says("a/1 INIT (no subnet manager); a/1 added 50 symbol_error; 0 of 1");
}

#[test]
fn a_stop_ends_it_and_saves_nothing() {
    let tree = Scratch::new();
    tree.add_port("a", 1);
    let mut process = waiting(&tree, &format!("--save {tree}/baseline"));
    assert_eq!(process.stop("TERM"), 3);
    assert_eq!(output(process) + &tree.read("baseline"), "");
}
