//! The advice that follows a Slurm collector's failure.

use crate::support::server::Server;
use crate::support::*;

/// The command, its tool, and the daemon that the tool asks.
const TOOLS: &[(&str, &str, &str)] = &[
    ("slurmdbd", "sacctmgr", "slurmdbd"),
    ("nodes", "scontrol", "slurmctld"),
    ("queue", "squeue", "slurmctld"),
    ("scheduler", "sdiag", "slurmctld"),
];

/// What follows the last semicolon of the one message.
fn hint(result: Run) -> String {
    let message = result.stderr.clone();
    result.fails(&["hpc-textfile: "]);
    message.trim_end().rsplit_once("; ").map_or("", |(_, hint)| hint).to_owned()
}

fn hint_for_complaint(command: &str, tool: &str, complaint: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("complaint", complaint);
    let path = scratch.script(tool, "cat complaint >&2; exit 1");
    hint(run(&format!("{command} --{tool} {path}")))
}

#[test]
fn each_tool_names_its_own_daemon_and_flag() {
    for (command, tool, daemon) in TOOLS {
        for complaint in ["error: Connection refused", "Unable to contact slurm controller"] {
            let expected = format!("check that {daemon} is running and can be reached");
            assert_eq!(hint_for_complaint(command, tool, complaint), expected);
        }
        let slow = format!("check that {daemon} responds, or raise --timeout");
        assert_eq!(hint_for_complaint(command, tool, "Socket timed out on send/recv"), slow);
        let scratch = Scratch::new();
        let hanging = scratch.script(tool, "exec sleep 60");
        assert_eq!(hint(run(&format!("{command} --{tool} {hanging} --timeout 0.3"))), slow);
        let missing = hint(run(&format!("{command} --{tool} /no/such")));
        assert!(missing.ends_with(&format!("give the path by --{tool}")), "{missing}");
    }
}

#[test]
fn denied_access_names_the_right_that_this_tool_needs() {
    let denied = "Access/permission denied";
    assert!(hint_for_complaint("slurmdbd", "sacctmgr", denied).contains("AdminLevel=Admin"));
    assert!(hint_for_complaint("nodes", "scontrol", denied).contains("PrivateData"));
}

#[test]
fn only_slurms_own_words_choose_a_hint() {
    let scratch = Scratch::new();
    let path = scratch.script("timed out", "exit 1");
    assert_eq!(hint(hpc("nodes --scontrol").arg(path).run()), "");
    let server = Server::replying("HTTP/1.1 418 No\r\n\r\n");
    assert_eq!(hint(run(&format!("nodes --url {}/authentication", server.url))), "");
    let server = Server::replying("HTTP/1.1 200 OK\r\n\r\n{\"errors\":[\"permission denied\"]}");
    assert!(hint(run(&format!("nodes --url {}", server.url))).contains("PrivateData"));
}

#[test]
fn an_unreadable_token_file_is_not_blamed_on_its_content() {
    let (scratch, server) = (Scratch::new(), Server::replying(""));
    let hint_for =
        |file: &str| hint(run(&format!("nodes --url {} --token-file {file}", server.url)));
    for unreadable in [scratch.path("absent"), scratch.path("")] {
        assert!(hint_for(&unreadable).contains("can read"));
    }
    assert!(hint_for(&scratch.write("token", "two words")).contains("output of scontrol token"));
}
