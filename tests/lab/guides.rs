//! The commands of the guides, taken from their pages and run as they are written.
//!
//! Each test has the namespaces of `drain-cluster.sh` to itself. There, a made-up node takes the
//! place of `/sys/class`, and the product is in `/usr/bin`.

use std::collections::VecDeque;
use std::fs;
use std::process::Command;

use crate::support::node::*;
use crate::support::services::{daemon, request};
use crate::support::*;
use crate::within;

const SETTINGS: &str = "/etc/default/hpc-textfile";

/// A page of the manual, with the commands of its `console` blocks that have not yet been run.
struct Guide {
    text: String,
    steps: VecDeque<Step>,
}

#[derive(Debug)]
struct Step {
    command: String,
    shown: String,
}

impl Guide {
    fn open(name: &str) -> Self {
        let text = fs::read_to_string(project(&format!("docs/{name}"))).unwrap();
        let mut guide = Self { text, steps: VecDeque::new() };
        for line in guide.blocks("console").concat().lines() {
            match line.strip_prefix("$ ") {
                Some(command) => {
                    guide.steps.push_back(Step { command: command.into(), shown: String::new() })
                }
                None => guide.steps.back_mut().unwrap().shown += &format!("{line}\n"),
            }
        }
        guide
    }

    /// The code blocks of one language, without the indentation that they have in a list.
    fn blocks(&self, language: &str) -> Vec<String> {
        let body = |rest: &str| {
            let (body, indentation) = rest.split_once("```").unwrap().0.rsplit_once('\n').unwrap();
            let lines = body.lines().map(|line| line.strip_prefix(indentation).unwrap_or(line));
            lines.map(|line| format!("{line}\n")).collect()
        };
        self.text.split(&format!("```{language}\n")).skip(1).map(body).collect()
    }

    /// Takes the first command left that has this part, so that the test says which one it means.
    #[track_caller]
    fn take(&mut self, part: &str) -> Step {
        let index = self.steps.iter().position(|step| step.command.contains(part));
        self.steps.remove(index.unwrap_or_else(|| panic!("no command has {part:?}"))).unwrap()
    }

    /// Runs that command, which must print what the page shows.
    #[track_caller]
    fn run(&mut self, part: &str) {
        let Step { command, shown } = self.take(part);
        assert_eq!(output_of(&command), shown, "{command}");
    }

    #[track_caller]
    fn assert_all_has_run(self) {
        assert!(self.steps.is_empty(), "{:?}", self.steps);
    }
}

fn lab() -> Scratch {
    Scratch::of_another_process(std::env::var("LAB_TEST").unwrap())
}

/// What a terminal would show.
fn output_of(command: &str) -> String {
    let mut command = shell(&format!("exec 2>&1; {command}"));
    command.env("PATH", "/usr/sbin:/usr/bin").env("LC_ALL", "C.UTF-8").env("HOME", lab().path(""));
    command.current_dir(lab().path("")).run().stdout
}

fn add_eight_ports(tree: &Scratch) {
    (0..8).for_each(|number| {
        drop(tree.add_port(&format!("mlx5_{number}"), 1).counter("port_xmit_data", 1000))
    });
}

/// Runs the test as the node n17, which has the package's programs and eight healthy ports.
fn on_a_node(body: impl FnOnce(&Scratch)) {
    // The errors of a boot's first five minutes are not judged, and this machine's boot is the node's.
    let uptime = fs::read_to_string("/proc/uptime").unwrap();
    let uptime: u64 = uptime.split('.').next().unwrap().parse().unwrap();
    std::thread::sleep(std::time::Duration::from_secs(300_u64.saturating_sub(uptime)));
    within("drain-cluster.sh", &[("LAB_NODES", "17")], || {
        let tree = Scratch::of_another_process(lab().path("n17"));
        add_eight_ports(&tree);
        tree.sh(&format!(
            "set -e
            install -D -m 755 $HPC bin/hpc-textfile && install '{hook}' bin
            install -D -m 644 '{settings}' default/hpc-textfile
            mount -t overlay -o lowerdir=$PWD/bin:/usr/bin overlay /usr/bin
            mount --bind class /sys/class && mount --bind default /etc/default
            mount -t tmpfs tmpfs /sys/bus
            mount -t tmpfs -o mode=755 tmpfs /run && mkdir /run/hpc-textfile
            echo '127.0.0.1 n17' >>/etc/hosts && hostname n17",
            hook = project("dist/slurm/hpc-textfile-drain"),
            settings = project("dist/systemd/hpc-textfile.env"),
        ));
        body(&tree);
    });
}

/// systemd does not run here, so this starts the unit's command with the unit's variables.
fn start_service(name: &str) -> Process {
    let unit = fs::read_to_string(project(&format!("dist/systemd/{name}"))).unwrap();
    let value = |key| unit.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    shell(&format!("{}; . {SETTINGS}; exec {}", value("Environment="), value("ExecStart="))).start()
}

#[test]
fn getting_started() {
    on_a_node(|tree| {
        let mut guide = Guide::open("getting-started.md");
        tree.port("mlx5_3", 1).dead().file("rate", "10 Gb/sec (4X SDR)");
        // A busy machine may get no rates, so the columns of the traffic are not compared.
        let without_traffic = |table: &str| -> Vec<String> {
            let is_row = |line: &str| line.starts_with("PORT") || line.contains("/1  ");
            let words = |line| str::split_whitespace(line).take(if is_row(line) { 3 } else { 99 });
            table.lines().map(|line| words(line).collect::<Vec<_>>().join(" ")).collect()
        };
        let table = guide.take("--format table");
        let printed = output_of(&table.command);
        assert_eq!(without_traffic(&printed), without_traffic(&table.shown), "{printed}");
        guide.run("exit code");
        tree.add_port("mlx5_3", 1);
        tree.port("mlx5_5", 1).counter("symbol_error", 900);
        guide.run("hpc-textfile check");

        output_of("hpc-textfile check --forget");
        fs::write("/etc/default/hpc-textfile.csv", guide.blocks("csv").concat()).unwrap();
        guide.run("IB_OPTIONS");
        guide.run("--settings");
        let login =
            format!("hpc-textfile check --settings {SETTINGS} --hostname login1 --sysfs /mnt");
        assert!(output_of(&login).starts_with("OK"));

        let scripts = guide.blocks("sh").concat();
        let units: Vec<&str> =
            scripts.split_whitespace().filter(|word| word.starts_with("hpc-textfile-")).collect();
        let shipped = names_in(&project("dist/systemd"));
        assert!(units.iter().all(|unit| shipped.iter().any(|name| name == unit)), "{units:?}");
        let _collector = start_service(units[0]);
        let _exporter = daemon(&format!("prometheus-node-exporter {}", guide.blocks("text")[0]));
        eventually("our metrics", || {
            request("127.0.0.1:9100", "GET /metrics", "").filter(|page| page.contains("hpc_text"))
        });
        guide.run("curl");
        guide.run("hpc-textfile nodes");
        guide.assert_all_has_run();
    });
}

/// Debian has no NHC. This holds the line's pattern to what its command prints.
#[test]
fn the_line_for_nhc_refuses_a_critical_node_alone() {
    on_a_node(|tree| {
        let mut guide = Guide::open("nhc-icinga-ansible.md");
        let line = guide.blocks("text").remove(0);
        let pattern = line.split_once("'!/").unwrap().1.split_once("/'").unwrap().0;
        let command = line.split_once("'%L' ").unwrap().1.trim();
        let refusal = || output_of(&format!("{command} | grep -E '{pattern}'"));
        assert_eq!(refusal(), "");
        tree.port("mlx5_3", 1).file("rate", "200 Gb/sec (2X NDR)");
        assert!(refusal().starts_with("CRITICAL: mlx5_3/1 at 200 Gb/s"));
        tree.add_port("mlx5_3", 1).counter("link_downed", 255);
        assert_eq!(refusal(), "");
        output_of("rm /run/hpc-textfile/history");
        tree.add_port("mlx5_3", 1).dead();
        assert_eq!(refusal(), guide.take(command).shown);
    });
}

/// One node that checks itself when it is told to, and writes each notification to a file.
const ICINGA: &str = r#"
object CheckerComponent "checker" {}
object ExternalCommandListener "commands" {}
template Service "on demand" default { enable_active_checks = false }
object CheckCommand "up" { command = [ "true" ] }
object Host "n17" { check_command = "up"; vars.infiniband = true }
object NotificationComponent "notifier" {}
object User "admin" {}
object NotificationCommand "write" {
  command = "printenv TEXT >>/var/lib/icinga2/notifications"
  env.TEXT = "$service.state$ $service.output$| $service.perfdata$"
}
apply Notification "all" to Service { command = "write"; users = [ "admin" ]; assign where true }
"#;

/// Has Icinga check now, and returns the notification that follows.
fn next_notification() -> String {
    let all = || fs::read_to_string("/var/lib/icinga2/notifications").unwrap_or_default();
    let earlier = all();
    let pipe = "/run/icinga2/cmd/icinga2.cmd";
    eventually("Icinga's start", || fs::metadata(pipe).ok());
    fs::write(pipe, "[1] SCHEDULE_FORCED_SVC_CHECK;n17;infiniband;1\n").unwrap();
    eventually("a notification", || {
        all().strip_prefix(&earlier).filter(|new| new.ends_with('\n')).map(String::from)
    })
}

#[test]
fn icinga_notifies_of_a_dead_port_and_of_one_burst_of_errors() {
    on_a_node(|tree| {
        let mut guide = Guide::open("nhc-icinga-ansible.md");
        lab().write("icinga2.conf", guide.blocks("icinga2").concat() + ICINGA);
        lab().sh("set -e; mkdir /run/icinga2
            for directory in /run /var/lib /var/cache /var/log /var/spool; do
                mount -t tmpfs -o uid=nagios tmpfs $directory/icinga2
            done; install -d -o nagios /run/icinga2/cmd");
        let _icinga =
            Command::new("icinga2").args(["daemon", "-c", &lab().path("icinga2.conf")]).start();
        tree.port("mlx5_3", 1).dead();
        let first = next_notification();
        assert!(first.starts_with("CRITICAL CRITICAL: mlx5_3/1 DOWN"), "{first}");

        tree.port("mlx5_3", 1).state(ACTIVE);
        tree.port("mlx5_5", 1).counter("symbol_error", 900);
        let by_hand = guide.take("sudo -u nagios");
        assert_eq!(output_of(&by_hand.command), by_hand.shown);
        assert_eq!(next_notification(), format!("WARNING {}", by_hand.shown));
        assert!(next_notification().starts_with("OK OK: 8 of 8 ports healthy | "));
    });
}

#[test]
fn ansible_fails_on_the_faulty_node_alone() {
    on_a_node(|tree| {
        let (mut guide, lab) = (Guide::open("nhc-icinga-ansible.md"), lab());
        tree.port("mlx5_3", 1).dead();
        // Both hosts are this machine. The Python of n16 sees a sysfs of its own.
        add_eight_ports(&Scratch::of_another_process(lab.path("n16")));
        let enter = "mount --bind n16/class /sys/class && mount -t tmpfs -o mode=755 tmpfs /run && exec python3 \"$@\"";
        let python =
            lab.script("python", &format!("exec unshare --mount sh -c '{enter}' - \"$@\""));
        let hosts = [("n16", &*python), ("n17", "/usr/bin/python3")].map(|(host, python)| {
            format!("{host} ansible_connection=local ansible_python_interpreter={python}\n")
        });
        lab.write("hosts.ini", hosts.concat());
        lab.write("ansible.cfg", format!("[defaults]\nremote_tmp = {lab}/remote\n"));
        lab.write("ib.yml", guide.blocks("yaml").concat());
        guide.run("ansible-playbook");
        guide.run("jq");

        tree.port("mlx5_3", 1).state(ACTIVE);
        let recap = output_of("ansible-playbook -i hosts.ini ib.yml");
        assert_eq!(recap.matches("ok=1    changed=0    unreachable=0    failed=0").count(), 2);
    });
}

fn state_in_slurm() -> String {
    output_of("sinfo -h -n n17 -o %T")
}

fn start_slurmd() -> Process {
    let slurmd = daemon("slurmd -D -N n17");
    eventually("the node's registration", || (state_in_slurm() == "idle\n").then_some(()));
    slurmd
}

#[test]
fn draining_from_the_dry_run_to_the_new_cable() {
    on_a_node(|tree| {
        let mut guide = Guide::open("draining.md");
        fs::write(SETTINGS, "DRAIN_OPTIONS='--wait 0'\nDRAIN_ON_WARNING=yes\n").unwrap();
        let _slurmd = start_slurmd();

        output_of("hpc-textfile check");
        tree.port("mlx5_3", 1).dead();
        guide.run("--dry-run");
        assert_eq!(state_in_slurm(), "idle\n");
        output_of("hpc-textfile-drain");
        guide.run("sinfo -R");

        guide.run("State=DRAIN");
        tree.port("mlx5_3", 1).state(ACTIVE);
        output_of("hpc-textfile-drain");
        assert!(state_in_slurm().starts_with("drain"), "the cable is not yet tested");
        // The technician seats the cable once more.
        tree.port("mlx5_3", 1).counter("link_downed", 3).counter("symbol_error", 70);
        guide.run("--forget");
        guide.run("--max-link-errors");
        guide.run("State=RESUME");
        assert!(output_of("hpc-textfile-drain").contains("in_service: OK"));
        assert!(state_in_slurm().starts_with("idle"));
        guide.assert_all_has_run();
    });
}

#[test]
fn the_changelog_finds_the_old_drains_that_need_a_person() {
    on_a_node(|_| {
        let mut guide = Guide::open("../CHANGELOG.md");
        let _slurmd = start_slurmd();
        // Release 0.1.0 gave this reason after one link down.
        let reason =
            "mlx5_1/1 added 1 link_downed; 2 of 2 ports healthy; new errors [hpc-textfile 21fb]";
        output_of(&format!("scontrol update NodeName=n17 State=DRAIN Reason='{reason}'"));
        guide.run("sinfo");
        assert!(
            output_of("hpc-textfile-drain").contains("\ndrained: mlx5_1/1 added 1 link_downed")
        );
        guide.run("State=RESUME");
        assert!(output_of("hpc-textfile-drain").contains("in_service: OK"));
        guide.assert_all_has_run();
    });
}

#[test]
fn the_examples_of_the_health_check() {
    on_a_node(|tree| {
        let mut guide = Guide::open("check.md");
        tree.port("mlx5_3", 1).dead();
        guide.run("hpc-textfile check");
        guide.run("--forget");
        tree.port("mlx5_3", 1).state(ACTIVE);
        guide.run("--save");
        tree.port("mlx5_0", 1).counter("symbol_error", 40000).counter("link_downed", 2);
        guide.run("--since");
        guide.assert_all_has_run();
    });
}
