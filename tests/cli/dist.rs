//! The files of `dist/` agree where they repeat each other.

use std::collections::BTreeSet;

use crate::support::project;

fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

/// The directives of a command's unit, with the command's name made neutral.
fn directives(command: &str, kind: &str) -> BTreeSet<String> {
    let unit = read(&format!("dist/systemd/hpc-textfile-{command}.{kind}"))
        .replace(&format!("hpc-textfile {command} "), "hpc-textfile COMMAND ")
        .replace(&format!("${}_OPTIONS", command.to_uppercase()), "$COMMAND_OPTIONS");
    let is_compared = |line: &&str| !line.starts_with('#') && !line.starts_with("Description=");
    unit.lines().filter(is_compared).map(String::from).collect()
}

/// What a unit lacks of the one of `queue`, behind `-`, and what it adds, behind `+`.
fn differences(command: &str, kind: &str) -> Vec<String> {
    let of_queue = directives("queue", kind);
    let own = directives(command, kind);
    let lacking = of_queue.difference(&own).map(|line| format!("-{line}"));
    lacking.chain(own.difference(&of_queue).map(|line| format!("+{line}"))).collect()
}

#[test]
fn the_slurm_services_differ_only_where_they_must() {
    assert_eq!(differences("scheduler", "service"), [""; 0]);
    assert_eq!(differences("slurmdbd", "service"), [""; 0]);
    assert_eq!(differences("nodes", "service"), ["-UnsetEnvironment=SLURM_JWT"]);
    assert_eq!(
        differences("jobs", "service"),
        [
            "-After=network.target munge.service",
            "-ProtectProc=invisible",
            "+PrivateNetwork=yes",
            "+RestrictAddressFamilies=AF_UNIX",
        ]
    );
}

#[test]
fn the_slurm_timers_differ_only_in_their_period() {
    assert_eq!(differences("scheduler", "timer"), [""; 0]);
    assert_eq!(differences("nodes", "timer"), [""; 0]);
    assert_eq!(
        differences("slurmdbd", "timer"),
        ["-OnUnitActiveSec=1min", "+OnUnitActiveSec=5min"]
    );
    assert_eq!(differences("jobs", "timer"), ["-OnUnitActiveSec=1min", "+OnUnitActiveSec=15s"]);
}

#[test]
fn the_unit_of_cables_never_kills_and_lacks_only_what_the_tool_forbids() {
    let own = directives("cables", "service");
    assert!(own.contains("SendSIGKILL=no"));
    let lacking: Vec<String> = directives("ib", "service").difference(&own).cloned().collect();
    assert_eq!(
        lacking,
        [
            "CapabilityBoundingSet=CAP_DAC_OVERRIDE",
            "PrivateDevices=yes",
            "PrivateTmp=yes",
            "ProtectClock=yes",
            "TimeoutStartSec=20s",
            "TimeoutStopSec=1s",
        ]
    );
}

#[test]
fn the_man_page_has_every_setting() {
    let (page, settings) = (read("dist/hpc-textfile.1"), read("dist/systemd/hpc-textfile.env"));
    let section = page.split_once(".SH SETTINGS\n").unwrap().1;
    let names =
        settings.lines().filter_map(|line| Some(line.strip_prefix('#')?.split_once('=')?.0));
    let names: Vec<&str> = names.filter(|name| !name.contains(' ')).collect();
    assert!(names.len() > 10);
    for name in names {
        assert!(section.split([' ', ',', '\n', '"']).any(|word| word == name), "{name}");
    }
}
