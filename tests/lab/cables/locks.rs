//! Whatever ends our wait, the tool finishes its command and frees the adapter's locks.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::adapter::*;
use crate::mounts::with_private_mounts;
use crate::support::*;
use crate::{cached, kernel};

/// A node of two adapters. The first keeps the tool waiting, in the middle of a command.
fn slow_node() -> Node {
    let node = Node::with(&[SOUND; 2]);
    node.tree.write(&node.adapter(0).file("hold"), "");
    node
}

/// Call this once our process has ended. `flags` are those that it had.
fn the_tool_ends_alone_and_frees_the_locks(node: &Node, flags: &str) {
    node.cables(&format!("{flags} --timeout 0.3")).run().fails(&["still runs", "do not kill it"]);
    let [tool] = &node.starts()[..] else { panic!("{:?}", node.starts()) };
    assert!(is_running(tool));
    node.tree.remove(&node.adapter(0).file("hold"));
    eventually("the tool's end", || (!is_running(tool)).then_some(()));
    assert_eq!(node.adapter(0).locks(), [false; 2]);
    node.cables(&format!("{flags} --device-include mlx5_0"))
        .run()
        .clean()
        .expect("infiniband_cable_info 1");
}

/// Without this, the other tests could pass on an adapter that has no locks.
#[test]
fn a_killed_tool_would_leave_both_locks_held() {
    let node = slow_node();
    // Under nohup the tool would inherit an ignored SIGHUP.
    let arguments = ["--default-signal=HUP", &node.tree.path("mstlink"), "-d", "0000:18:00.0"];
    let mut tool = Command::new("env").args(arguments).start();
    node.await_command();
    tool.signal("HUP");
    eventually("its end", || tool.0.try_wait().unwrap());
    assert_eq!(node.adapter(0).locks(), [true; 2]);
}

#[test]
fn at_the_deadline_and_in_the_next_cycle() {
    let node = slow_node();
    let flags = format!("--state-dir {}", node.tree.path("state"));
    let resident =
        format!("{flags} --timeout 2 --interval 10ms --count 2 --textfile-dir {}", node.tree);
    node.cables(&resident).run().exits(1).says(&[
        "mlx5_0: ",
        "timed out",
        "left running",
        "still runs",
    ]);
    node.await_command();
    the_tool_ends_alone_and_frees_the_locks(&node, &flags);
}

#[test]
fn when_our_process_group_gets_a_signal() {
    for name in ["TERM", "KILL"] {
        let node = slow_node();
        let mut ours = node.cables("").process_group(0).stdout(Stdio::null()).start();
        node.await_command();
        Command::new("kill").args(["-s", name, "--", &format!("-{}", ours.0.id())]).run().exits(0);
        ours.0.wait().unwrap();
        the_tool_ends_alone_and_frees_the_locks(&node, "");
    }
}

#[test]
fn when_the_tool_itself_gets_the_signals_of_a_logout() {
    let node = slow_node();
    let mut ours = node.cables("").stdout(Stdio::null()).start();
    node.await_command();
    for name in ["HUP", "INT", "QUIT", "TERM"] {
        signal(name, &node.starts()[0]);
    }
    assert_eq!(ours.stop("TERM"), 1);
    the_tool_ends_alone_and_frees_the_locks(&node, "");
}

#[test]
fn when_the_terminal_closes() {
    let node = slow_node();
    let tree = &node.tree;
    let line = format!(
        "echo $$ >ours; exec $HPC cables --sysfs . --mlxlink {tree}/mstlink --format table"
    );
    tree.sh(&format!("tmux -S socket -f /dev/null new-session -d '{line}'"));
    node.await_command();
    tree.sh("tmux -S socket kill-server");
    eventually("our end", || (!is_running(&tree.read("ours"))).then_some(()));
    the_tool_ends_alone_and_frees_the_locks(&node, "");
}

/// The made-up tree stands at `/sys`, where the timer and the pilot look.
#[test]
fn on_the_nodes_own_adapters_the_lock_is_one_that_only_root_can_hold() {
    with_private_mounts(|| {
        let node = slow_node();
        let tree = &node.tree;
        tree.sh("mount --bind . /sys && mount -t tmpfs none /run");
        let cables = |flags: &str| {
            let line = format!("cables --mlxlink {tree}/mstlink {flags}");
            let mut command = Command::new("flock");
            command.args(["--close", "/sys/class", &binary()]).args(line.split(' '));
            command.run()
        };
        cables("--sysfs /sys --timeout 2").fails(&["left running"]);
        node.await_command();
        cables(&format!("--sysfs /sys/ --state-dir {tree}/state --timeout 0.3"))
            .fails(&["still runs"]);
        assert_eq!(tree.sh("stat -c %a /run/hpc-textfile/cables.lock"), "600\n");
        let [tool] = &node.starts()[..] else { panic!("{:?}", node.starts()) };
        tree.remove(&node.adapter(0).file("hold"));
        eventually("the tool's end", || (!is_running(tool)).then_some(()));
    });
}

#[test]
fn under_systemd() {
    let node = Node::with(&[SOUND]);
    let system = Scratch::new();
    let units = project("dist/systemd/hpc-textfile-cables");
    system.sh(&format!(
        "cp -a '{}' root &&
        cp -a '{}' root/srv/node && cp '{}' root/srv/node && cp '{units}'.* root/etc/systemd/system &&
        cp \"$HPC\" root/usr/bin/hpc-textfile && cp -rn --parents /usr/bin/mstlink /usr/share/mstflint root &&
        cp -Ln $(ldd /usr/bin/mstlink | grep -o '/lib/[^ ]*') root/usr/lib/x86_64-linux-gnu &&
        mke2fs -q -t ext4 -d root disk 1G",
        cached("debian/root"),
        node.tree,
        cached("fakehca.so"),
    ));
    kernel::boot("cables", &[], Some(&system.path("disk")));
}
