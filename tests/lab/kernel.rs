//! A real kernel under QEMU. The checks are in `guest/`.

use std::process::Command;

use crate::cached;
use crate::support::*;

/// Boots, runs a script of `guest/`, and returns what it printed. `files` go into the initramfs.
pub fn boot(script: &str, files: &[&str], disk: Option<&str>) -> String {
    let scratch = Scratch::new();
    let guest = project("tests/lab/guest");
    scratch.sh(&format!("cat '{guest}/common.sh' '{guest}/{script}.sh' >script"));
    let mut command = Command::new(project("tests/lab/boot.sh"));
    command
        .args([cached("kernel"), scratch.path("script"), format!("{}:bin/hpc-textfile", binary())])
        .args(files);
    let result = command
        .env("TIMEOUT", "900")
        .env("MODULES", "bonding")
        .envs(disk.map(|disk| ("DISK", disk)))
        .run()
        .exits(0);
    println!("{}", result.stdout);
    result.stdout
}

#[test]
fn soft_roce_in_a_bare_initramfs() {
    let provider = shell("ls /usr/lib/*/libibverbs/librxe-*.so").run().exits(0).stdout;
    boot("soft-roce", &["/usr/bin/ibv_rc_pingpong", &format!("{0}:{0}", provider.trim())], None);
}

#[test]
fn a_driver_that_fails_and_blocks_and_a_containers_sysfs() {
    boot("mock-driver", &[&cached("mockhca/mockhca.ko:mockhca.ko"), "/usr/sbin/perfquery"], None);
}

#[test]
fn a_lost_carrier_a_lost_adapter_and_a_dead_bond_member_are_found_with_no_flags() {
    boot("verdict", &[&cached("mockhca/mockhca.ko:mockhca.ko")], None);
}

#[test]
fn the_memory_that_a_cgroup_is_charged() {
    boot("cgroup-memory", &[&cached("mockhca/mockhca.ko:mockhca.ko")], None);
}
