//! Runs the commands of `docs/finding-a-bad-cable.md`, which must print what the page shows.

use std::fs;
use std::process::{Command, Stdio};

use super::setup::{code_blocks, project_text};
use super::week::{NOW, Week};
use crate::support::*;
use crate::{public_binary, within};

/// The commands below a heading, each with its output. An indented line continues a command.
fn steps(heading: &str) -> Vec<(String, String)> {
    let page = project_text("docs/finding-a-bad-cable.md");
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let mut steps: Vec<(String, String)> = Vec::new();
    for line in code_blocks(section, "console").concat().lines() {
        if let Some(command) = line.strip_prefix("$ ") {
            steps.push((command.into(), String::new()));
            continue;
        }
        let (command, shown) = steps.last_mut().unwrap();
        match line.starts_with("  ") && shown.is_empty() {
            true => *command += &format!("\n{line}"),
            false => *shown += &format!("{line}\n"),
        }
    }
    assert!(steps.len() > 3);
    steps
}

fn output(script: &str) -> String {
    shell(script).run().exits(0).stdout
}

pub fn follow_with_prometheus(week: &Week) {
    // The made-up week ends at a fixed time.
    let mut script = format!("promtool() {{ command promtool \"$@\" --time {NOW}; }}\n");
    let mut expected = String::new();
    for (command, shown) in steps("With Prometheus") {
        script += &format!("{}\n", command.replace("localhost:9090", &week.address));
        expected += &shown;
    }
    assert_eq!(output(&format!("set -e\n{script}")), expected);
}

/// The words of each line, without sacct's times.
fn without_times(text: &str) -> Vec<Vec<&str>> {
    let is_time = |word: &str| word.len() == 19 && &word[10..11] == "T" && &word[13..14] == ":";
    let mask = |word| if is_time(word) { "TIME" } else { word };
    text.lines().map(|line| line.split_whitespace().map(mask).collect()).collect()
}

/// Makes the hook the Prolog and the Epilog. In place of a log server, `logger` writes to `/var/log/syslog`.
fn install_hook(lab: &Scratch) {
    public_binary(lab);
    lab.sh("mount -t tmpfs tmpfs /var/log");
    lab.script(
        "logger",
        r#"echo "$(/bin/cat /var/log/clock) $SLURMD_NODENAME $4: $6" >>/var/log/syslog"#,
    );
    let hook = lab.script(
        "etc/epilog",
        &format!(
            "home={lab}/$SLURMD_NODENAME
        [ -d $home ] || exit 0
        PATH={lab} HPC_TEXTFILE_SETTINGS=$home/settings HPC_TEXTFILE_BASELINES=$home/run {}",
            project("dist/slurm/hpc-textfile-drain")
        ),
    );
    lab.sh(&format!("echo Prolog={hook} >>etc/slurm.conf"));
}

fn start_node(lab: &Scratch, name: &str, setting: &str) -> Process {
    let tree = Scratch::of_another_process(lab.path(name));
    (0..4).for_each(|number| drop(tree.add_port(&format!("mlx5_{number}"), 1)));
    let plan = tree.write("plan.csv", "device,switch,switch_port\nmlx5_3,leaf07,12\n");
    let (options, configuration) =
        (format!("--sysfs {tree} --expect-ports 4 --plan {plan}"), lab.path("etc/slurm.conf"));
    let paths = format!("SLURM_CONF={configuration}\nTEXTFILE_DIR={tree}");
    tree.write("settings", format!("IB_OPTIONS={options}\n{setting}\n{paths}\n"));
    fs::create_dir(lab.path(&format!("spool/{name}"))).unwrap();
    let mut slurmd = Command::new("slurmd");
    slurmd.args(["-D", "-N", name]).stdout(Stdio::null()).stderr(Stdio::null()).start()
}

#[test]
fn syslog_and_sacct_lead_to_the_cable_and_to_its_jobs() {
    let configuration = "FirstJobId=4690
        PrologFlags=Alloc
        NodeName=n[017-018] NodeHostname=lab NodeAddr=127.0.0.1 Port=[17217-17218] CPUs=2
        PartitionName=rack Nodes=n[017-018]";
    within("cluster.sh", &[("LAB_CONF", configuration), ("LAB_ROLLUP", "0")], || {
        let lab = Scratch::of_another_process(std::env::var("LAB_DIR").unwrap());
        install_hook(&lab);
        let _slurmds = [("n017", "DRAIN_ON_WARNING=yes"), ("n018", "DRAIN_OPTIONS=--dry-run")]
            .map(|(name, setting)| start_node(&lab, name, setting));
        let submit = |flags: &str| {
            let id = output(&format!("sbatch --parsable -p rack -D / -o /dev/null {flags}"));
            id.trim().parse::<u32>().unwrap()
        };
        while submit("--hold --wrap true") < 4708 {}

        let counter = lab.path("n017/class/infiniband/mlx5_3/ports/1/counters/symbol_error");
        lab.sh(&format!("chmod a+w {counter}"));
        for (id, user, nodes, errors, clock) in [
            (4709, "alice", "n017", 0, "Mar  9 21:40:12"),
            (4710, "olga", "n017", 4, "Mar  9 23:05:48"),
            (4711, "bob", "n017,n018", 1804, "Mar 10 02:14:09"),
        ] {
            fs::write("/var/log/clock", clock).unwrap();
            // The guide's jobs are hours apart, so the history no longer has the errors of the one before.
            lab.sh("rm -f n017/run/n017/history");
            let flags = format!("--uid {user} --gid {user} -w {nodes}");
            assert_eq!(submit(&format!("{flags} --wrap 'echo {errors} 1<>{counter}'")), id);
            // A job stays in the queue until its Epilogs have ended. slurmdbd may call a short job
            // COMPLETED some seconds before it learns the job's partition and all of its nodes.
            let state = format!("squeue -h -j {id}; sacct -r rack -n -X -j {id} -o State");
            eventually("the job's end", || (output(&state).trim() == "COMPLETED").then_some(()));
        }

        let steps = steps("With only syslog");
        // The cluster has gained a node while its own jobs ran, after which `sacct -N` misplaces those.
        let run =
            |command| output(&format!("sacct() {{ command sacct -r rack \"$@\"; }}; {command}"));
        let printed: String = steps.iter().map(|(command, _)| run(command)).collect();
        let shown: String = steps.into_iter().map(|(_, shown)| shown).collect();
        assert!(without_times(&printed) == without_times(&shown), "it printed:\n{printed}");
    });
}
