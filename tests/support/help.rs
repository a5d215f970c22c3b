//! The commands and flags that `--help` names, so that no test keeps a list of them.

use super::run;

pub struct Flag {
    pub name: String,
    pub takes_value: bool,
}

pub fn commands() -> Vec<String> {
    let help = run("--help").exits(0).stdout;
    let section = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap();
    // A description goes on in lines that are indented further.
    let first_lines = section.lines().filter(|line| !line.starts_with("   "));
    let names: Vec<String> =
        first_lines.map(|line| line.split_whitespace().next().unwrap().to_owned()).collect();
    assert!(names.len() >= 2, "{help}");
    names
}

pub fn flags_of(command: &str) -> Vec<Flag> {
    let help = run(&format!("{command} --help")).exits(0).stdout;
    let flag = |line: &str| {
        let mut words = line.strip_prefix("  --")?.split(' ');
        Some(Flag { name: format!("--{}", words.next()?), takes_value: !words.next()?.is_empty() })
    };
    let flags: Vec<Flag> = help.lines().filter_map(flag).collect();
    assert!(flags.len() > 1, "{help}");
    flags
}
