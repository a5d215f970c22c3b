//! The binary of `dist/build-static --minimal`.

use std::process::Command;

use crate::packages::built;
use crate::support::*;

pub fn path() -> String {
    built("minimal/x86_64-unknown-linux-musl/release/hpc-textfile")
}

fn minimal(arguments: &str) -> Run {
    Command::new(path()).args(arguments.split(' ')).run()
}

#[test]
fn it_reads_and_judges_as_the_full_binary_does() {
    let tree = Scratch::sysfs("mlx5 mlx4 narrow efa hfi1");
    let ports = format!("--sysfs {tree} --expect-ports 9 --device-exclude mlx5_1");
    for arguments in
        [format!("ib {ports}"), format!("ib --input {}", fixture("perfquery/saturated.txt"))]
    {
        assert_eq!(minimal(&arguments).clean().data(), run(&arguments).clean().data());
    }
    let check = format!("check {ports} --warn-saturated --save {tree}/baseline");
    assert_eq!(minimal(&check).exits(2).stdout, run(&check).stdout);
}

#[test]
fn it_names_what_it_lacks() {
    for command in commands().iter().filter(|name| !["ib", "check"].contains(&name.as_str())) {
        minimal(command).exits(2).says(&[command, "not built in", "feature full"]);
    }
    assert!(minimal("check --format json").exits(3).stdout.contains("not built in"));
    minimal("ib --device-exclude mlx5_.*").exits(2).says(&["not built in", "feature full"]);
    for format in ["collectd", "influx", "table"] {
        minimal(&format!("ib --format {format}")).exits(2).says(&["not built in", "feature full"]);
    }
}
