//! What an ordinary user gets, who cannot read every file and may not kill root's tools.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::mounts::with_private_mounts;
use crate::public_binary;
use crate::support::node::*;
use crate::support::*;

const NOBODY: u32 = 65534;
const DOUBT: &str = "may belong to Fabric Manager, which only root can tell";

fn as_nobody(scratch: &Scratch, arguments: &str) -> Run {
    let mut command = Command::new(public_binary(scratch));
    command.args(arguments.split(' ')).current_dir("/").uid(NOBODY).gid(NOBODY).run()
}

/// Adds a ConnectX-7 function with an active port. As in sysfs, only root may read its `vpd`.
fn add_function(tree: &Scratch, device: &str, address: &str, vpd: &str) {
    tree.add_port(device, 1);
    tree.attach(device, address);
    tree.write(&format!("devices/{address}/vendor"), "0x15b3\n");
    tree.write(&format!("devices/{address}/device"), "0x1021\n");
    let vpd = tree.write(&format!("devices/{address}/vpd"), vpd);
    fs::set_permissions(vpd, fs::Permissions::from_mode(0o600)).unwrap();
}

fn two_adapters() -> Scratch {
    let tree = Scratch::new();
    add_function(&tree, "mlx5_4", "0000:18:00.0", "adapter");
    add_function(&tree, "mlx5_5", "0000:18:00.1", "adapter");
    tree
}

#[test]
fn fabric_managers_functions_do_not_make_up_for_a_dead_port() {
    let tree = two_adapters();
    for number in 0..4 {
        add_function(&tree, &format!("mlx5_{number}"), &format!("0000:05:00.{number}"), "SW_MNG");
    }
    let check = format!("check --sysfs {tree} --expect-ports 2");
    as_nobody(&tree, &check).exits(0);
    tree.port("mlx5_5", 1).state(POLLING);
    run(&check).exits(2);
    let line = as_nobody(&tree, &check).exits(3).stdout;
    assert!(
        line.starts_with(&format!("UNKNOWN: mlx5_0, mlx5_1, mlx5_2, mlx5_3 {DOUBT}")),
        "{line}"
    );
    let flags = format!("ib --sysfs {tree} --expect-ports 2 --interval 10ms --count 3");
    let pages = as_nobody(&tree, &flags).exits(0).stdout;
    assert_eq!(pages.matches("\ninfiniband_check_status 3\n").count(), 3);
    assert!(!pages.contains("\ninfiniband_ports_healthy"));
    as_nobody(&tree, &format!("{check} --device-exclude mlx5_[0-3]")).exits(2);
}

#[test]
fn an_ordinary_adapter_keeps_its_status_and_the_line_has_the_doubt() {
    let tree = two_adapters();
    // Virtual functions take the next numbers, and must not make it look like the bridge.
    tree.write("devices/0000:18:00.3/physfn", "");
    let check = format!("check --sysfs {tree} --expect-ports 2");
    let line = as_nobody(&tree, &check).exits(0).stdout;
    assert_eq!(line, format!("OK: 2 of 2 ports healthy; mlx5_4, mlx5_5 {DOUBT}\n"));
    let line = as_nobody(&tree, &format!("{check} --include-managed")).exits(0).stdout;
    assert_eq!(line, "OK: 2 of 2 ports healthy\n");
    as_nobody(&tree, &format!("ib --sysfs {tree}")).clean().expect("infiniband_ports_healthy 2");
}

/// The manual gives this wrapper, since only root may kill root's tool.
#[test]
fn behind_sudo_a_wrapper_ends_a_tool_that_ignores_term() {
    with_private_mounts(|| {
        let scratch = Scratch::new();
        let stubborn = scratch.script("sdiag", "trap '' TERM HUP; echo $$ >pid; exec sleep 100");
        let tool = scratch.script("wrapper", &format!("exec timeout -s KILL 8 {stubborn} \"$@\""));
        let example = fs::read_to_string(project("dist/sudoers")).unwrap();
        let rules = example.replace("monitor ALL", "nobody ALL").replace("/usr/bin/sdiag", &tool);
        let rules = scratch.write("sudoers.d/rules", rules + "Defaults !pam_acct_mgmt, !fqdn\n");
        fs::set_permissions(rules, fs::Permissions::from_mode(0o440)).unwrap();
        let folder = scratch.path("sudoers.d");
        Command::new("mount").args(["--bind", &folder, "/etc/sudoers.d"]).run().exits(0);

        as_nobody(&scratch, &format!("scheduler --sudo --sdiag {tool} --timeout 4"))
            .fails(&["timed out"]);
        let pid =
            eventually("the tool", || Some(scratch.read("pid")).filter(|pid| !pid.is_empty()));
        eventually("its end", || (!is_running(&pid)).then_some(()));
    });
}
