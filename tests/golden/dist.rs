//! Makes the files of `dist/` that would otherwise repeat another file, or the help.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{commands, project, run};

/// A command, what it writes, its period, and where else its service differs from that of `queue`.
type Unit = (&'static str, &'static str, &'static str, &'static [(&'static str, &'static str)]);

#[rustfmt::skip]
const UNITS: [Unit; 4] = [
    ("scheduler", "Slurm scheduler metrics", "1min", &[]),
    ("slurmdbd", "slurmdbd statistics", "5min", &[]),
    ("nodes", "Slurm node metrics", "1min", &[
        ("# A token in that file is meant for nodes --url, but Slurm's tools would obey it too.\n", ""),
        ("UnsetEnvironment=SLURM_JWT\n", ""),
        ("own the directory.", "own the directory, and slurm the token file."),
    ]),
    ("jobs", "this node's Slurm jobs", "15s", &[
        ("After=network.target munge.service\n", ""),
        (", but Slurm's tools would obey it too", ""),
        (", since Slurm trusts the user id that munge reports", " only to write the file. ProtectProc would hide the jobs' processes"),
        ("ProtectProc=invisible\n", ""),
        ("PrivateTmp=yes\n", "PrivateTmp=yes\nPrivateNetwork=yes\nRestrictAddressFamilies=AF_UNIX\n"),
    ]),
];

const START_OF_COMMANDS: &str =
    ".\\\" From here to SETTINGS, RENEW_GOLDEN=1 cargo test makes this from --help.\n";

fn read(path: &str) -> String {
    fs::read_to_string(project(path)).unwrap()
}

fn expect_file(path: &str, text: &str) {
    if std::env::var_os("RENEW_GOLDEN").is_some() {
        fs::write(project(path), text).unwrap();
    }
    assert!(read(path) == text, "{path} is made by a test: renew it with RENEW_GOLDEN=1");
}

#[test]
fn the_slurm_units_follow_those_of_queue() {
    for (command, subject, period, differences) in UNITS {
        let path =
            |command: &str, kind: &str| format!("dist/systemd/hpc-textfile-{command}.{kind}");
        let like_queue =
            |kind: &str| read(&path("queue", kind)).replace("Slurm queue metrics", subject);
        let mut service = like_queue("service")
            .replace("hpc-textfile queue", &format!("hpc-textfile {command}"))
            .replace("$QUEUE", &format!("${}", command.to_uppercase()));
        for (theirs, own) in differences {
            assert!(service.contains(theirs), "the service of queue no longer has {theirs:?}");
            service = service.replace(theirs, own);
        }
        expect_file(&path(command, "service"), &service);
        expect_file(&path(command, "timer"), &like_queue("timer").replace("1min", period));
    }
}

/// A flag that an earlier command has too is only named.
fn section_of(command: &str, described: &mut BTreeSet<String>) -> String {
    let help = run(&format!("{command} --help")).exits(0).stdout;
    let (body, examples) = help.split_once("Examples:\n").unwrap();
    let mut text = format!(".SS {command}\n{}\n", body.split("\n\n").nth(1).unwrap());
    let mut repeated = Vec::new();
    for line in body.lines().filter_map(|line| line.strip_prefix("  --")) {
        let (usage, meaning) = line.split_once("  ").unwrap();
        if described.insert(line.to_owned()) {
            text += &format!(".IP \"\\fB--{usage}\\fP\"\n{}\n", meaning.trim());
        } else {
            repeated.push(format!("--{}", usage.split(' ').next().unwrap()));
        }
    }
    if !repeated.is_empty() {
        text += &format!(".PP\nIt also takes these, as above: {}.\n", repeated.join(", "));
    }
    format!("{text}.PP\n.EX\n{examples}.EE\n").replace('-', "\\-")
}

#[test]
fn the_man_page_has_the_help_of_each_command() {
    let (page, mut described) = (read("dist/hpc-textfile.1"), BTreeSet::new());
    let head = page.split_once(START_OF_COMMANDS).unwrap().0;
    let tail = page.split_once(".SH SETTINGS\n").unwrap().1;
    let sections: String = commands().iter().map(|name| section_of(name, &mut described)).collect();
    expect_file(
        "dist/hpc-textfile.1",
        &format!("{head}{START_OF_COMMANDS}{sections}.SH SETTINGS\n{tail}"),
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
