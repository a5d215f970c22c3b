//! A live cluster: munge, MariaDB, slurmdbd, slurmctld, slurmd and slurmrestd.

use std::io::Write;

use crate::support::*;
use crate::{public_binary, within};

const GPUS: &str = "slurm_gpus_total 15\nslurm_gpus_alloc 4\nslurm_gpus_idle 4\nslurm_gpus_other 7";

const AS_NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups";

fn lab(name: &str) -> String {
    std::env::var(format!("LAB_{name}")).unwrap()
}

fn output(script: &str) -> String {
    shell(script).run().exits(0).stdout
}

fn signal_daemon(name: &str, daemon: &str) {
    signal(name, &std::fs::read_to_string(format!("{}/pid/{daemon}", lab("DIR"))).unwrap());
}

/// scontrol, the unix socket, and TCP with a token.
fn sources() -> [String; 3] {
    [
        "nodes".into(),
        format!("nodes --url unix:{}", lab("REST_SOCKET")),
        format!(
            "nodes --url {} --token-file {} --user monitor",
            lab("REST_URL"),
            lab("TOKEN_FILE")
        ),
    ]
}

fn as_user(user: &str, arguments: &str) -> Run {
    let scratch = Scratch::new();
    let program = public_binary(&scratch);
    shell(&format!(
        "cd /; setpriv --reuid={user} --regid={user} --clear-groups {program} {arguments}"
    ))
    .run()
}

/// Hides a directory behind an empty one, in the cluster's mount namespace.
fn cover(directory: &str) {
    let arguments = ["-t", "tmpfs", "-o", "mode=755", "none", directory];
    std::process::Command::new("mount").args(arguments).run().exits(0);
}

/// The cluster lives, and its scheduler may change a flag between two looks.
fn agreed_nodes() -> Metrics {
    eventually("all sources to agree", || {
        let [text, unix, tcp] =
            sources().map(|source| run(&format!("{source} --node-resources")).clean());
        (text.data() == unix.data() && text.data() == tcp.data()).then_some(text)
    })
}

#[test]
fn the_sources_agree_with_each_other_and_with_slurm() {
    within("cluster.sh", &[], || {
        let nodes = agreed_nodes();
        nodes.expect(GPUS);
        // sinfo leaves out dyn1, which is in no partition, so its nodes are compared one by one.
        let listed = output("sinfo -a -h -N -o '%N %c %T' | sort -u");
        let mut cpus = 0.0;
        for line in listed.lines() {
            let [name, count, state] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let is_down = ["down", "drain", "fail", "inval", "reboot"]
                .iter()
                .any(|word| state.starts_with(word));
            nodes.expect(&format!("slurm_node_down{{node=\"{name}\"}} {}", u8::from(is_down)));
            cpus += count.parse::<f64>().unwrap();
        }
        let unlisted = nodes.number("slurm_nodes_total") - listed.lines().count() as f64;
        assert_eq!(unlisted, nodes.all("slurm_node_down{node=\"dyn1\"}").len() as f64);
        assert_eq!(nodes.number("slurm_cpus_total"), cpus + 8.0 * unlisted);
        let running: f64 =
            output("squeue -h -t running -o %C").lines().map(|n| n.parse::<f64>().unwrap()).sum();
        assert_eq!(nodes.number("slurm_cpus_alloc"), running);

        let stats = run("slurmdbd").clean();
        stats.expect("slurm_dbd_rpc_stats_count{operation=\"DBD_ADD_CLUSTERS\"} 2\nslurm_dbd_rollup_cycles_total{scope=\"user\"} 1");
        assert_eq!(
            stats.labels("slurm_dbd_rollup_cycles_total", "scope"),
            ["cluster", "internal", "user"]
        );
    });
}

#[test]
fn a_loaded_queue_is_counted_as_scontrol_sinfo_and_sdiag_count_it() {
    within("cluster.sh", &[], || {
        output(&project("tests/lab/queue.sh"));
        let misleading = [
            ("SQUEUE_USERS", "olga"),
            ("SQUEUE_PARTITION", "gpu"),
            ("SQUEUE_ARRAY", "1"),
            ("SQUEUE_FORMAT", "%i"),
            ("SLURM_CLUSTERS", "beta"),
        ];
        // The scheduler goes on working, so a comparison counts only if nothing changed during it.
        let (totals, queue, sinfo, nodes) = eventually("a steady cluster", || {
            let look = || {
                let jobs = slurm::queue_totals(&output("SLURM_BITSTR_LEN=0 scontrol -a show jobs"));
                (jobs, output("sinfo -a -h -o %R,%C"))
            };
            let before = look();
            let queue = hpc("queue --owners").envs(misleading).run().clean();
            let nodes = agreed_nodes();
            (look() == before).then_some((before.0, queue, before.1, nodes))
        });
        assert!(totals["slurm_queue_pending"] > 80, "{totals:?}");
        assert_eq!(slurm::comparable(&queue, &totals), totals);
        queue.expect("slurm_account_jobs_pending{account=\"a|b\\nc\"} 1");
        slurm::assert_partitions_equal(&nodes, &sinfo);

        let scheduler = hpc("scheduler --owners").envs(misleading).run().clean();
        let started =
            format!("Jobs started:   {}\n", scheduler.number("slurm_scheduler_jobs_started_total"));
        assert!(output("sdiag").contains(&started), "{started}");
        assert!(scheduler.number("slurm_user_rpc_stats{user=\"alice\"}") > 0.0);
    });
}

#[test]
fn jobs_that_slurm_will_never_start_do_not_set_the_longest_wait() {
    within("cluster.sh", &[], || {
        let submit = |flags: &str, reason: &str| {
            let sbatch = "sbatch --parsable --chdir=/ --output=/dev/null --mem=100 --wrap=true";
            let id = output(&format!("{sbatch} -p small {flags}"));
            let field = |name| {
                output(&format!("SLURM_TIME_FORMAT=%s squeue -h -j {} -O {name}:0", id.trim()))
            };
            eventually(reason, || field("Reason").starts_with(reason).then_some(()));
            field("EligibleTime")
        };
        let oldest = "slurm_partition_jobs_oldest_eligible_timestamp_seconds{partition=\"small\"}";
        output("scontrol create partitionname=small nodes=idle1,down1 maxtime=10 maxnodes=1");
        submit("--time=20", "PartitionTimeLimit");
        submit("--time=5 --nodes=2", "PartitionNodeLimit");
        let pending = "slurm_partition_jobs_pending{partition=\"small\"}";
        run("queue").clean().expect(&format!("{pending} 2\n{oldest} -"));
        let eligible = submit("--time=5 --nodelist=down1", "ReqNodeNotAvail");
        run("queue").clean().expect(&format!("{pending} 3\n{oldest} {}", eligible.trim()));
    });
}

#[test]
fn rpcs_that_wait_for_a_stopped_node_are_those_that_sdiag_shows() {
    within("cluster.sh", &[], || {
        signal_daemon("STOP", "slurmd-mix1");
        let job = output("squeue -h -t running -w mix1 -o %A | head -n 1");
        let theirs = || output("sdiag | sed -n '/^Pending RPC stat/,$s/.*SUSPEND_INT.*count://p'");
        // Each of these messages holds threads of slurmctld, until no more can be sent.
        let toggle = format!("scontrol suspend {0}; scontrol resume {0}", job.trim());
        let (count, ours) = eventually("pending RPCs", || {
            output(&format!("for _ in $(seq 70); do {toggle}; done"));
            let (before, ours) = (theirs(), run("scheduler").clean());
            (!before.is_empty() && before == theirs()).then_some((before, ours))
        });
        ours.expect(&format!(
            "slurm_rpc_pending{{operation=\"REQUEST_SUSPEND_INT\"}} {}",
            count.trim()
        ));
    });
}

#[test]
fn failures_name_cause_and_remedy_and_leave_only_the_status() {
    within("cluster.sh", &[], || {
        let [scontrol, unix, tcp] = sources();
        as_user("bob", "slurmdbd").fails(&["privilege", "AdminLevel=Admin"]);
        as_user("alice", "slurmdbd").clean();
        as_user("bob", &unix).fails(&["unix:", "slurmrestd"]);
        let with_token = |token: &str| {
            hpc(&format!("nodes --url {} --user monitor", lab("REST_URL")))
                .env("SLURM_JWT", token)
                .run()
        };
        with_token("not.a.token").fails(&["HTTP 5", "token"]);
        with_token("").fails(&["HTTP 401", "--token-file"]);

        ["slurmctld", "slurmdbd"].iter().for_each(|daemon| signal_daemon("STOP", daemon));
        for arguments in [&scontrol, &unix, &tcp, "slurmdbd", "queue", "scheduler"] {
            let metrics =
                run(&format!("{arguments} --timeout 1")).fails(&["timed out", "--timeout"]);
            metrics.expect("slurm_exporter_collect_timeout 1\nslurm_exporter_collect_error 0");
        }

        ["slurmctld", "slurmdbd", "slurmrestd-unix"]
            .iter()
            .for_each(|daemon| signal_daemon("KILL", daemon));
        for (arguments, cause, remedy) in [
            (scontrol.as_str(), "Unable to contact", "slurmctld is running"),
            ("queue", "Unable to contact", "slurmctld is running"),
            (&tcp, "HTTP 50", "slurmctld is running"),
            (&unix, "refused", "slurmrestd is running"),
            ("slurmdbd", "refused", "slurmdbd is running"),
        ] {
            run(arguments)
                .fails(&[cause, remedy])
                .expect("slurm_exporter_collect_timeout 0\nslurm_exporter_collect_error 1");
        }
    });
}

#[test]
fn gpus_are_right_without_gpu_tres() {
    within("cluster.sh", &[("LAB_GPU_TRES", "0")], || {
        assert!(!output("scontrol show node gpu1").contains("gres/gpu"));
        agreed_nodes().expect(GPUS);
    });
}

#[test]
fn an_ordinary_user_gets_the_queue_unless_the_jobs_are_private() {
    within("drain-cluster.sh", &[], || {
        output("sbatch -D / -o /dev/null --hold --wrap true");
        let as_nobody = || {
            let scratch = Scratch::new();
            let program = public_binary(&scratch);
            shell(&format!("cd /; {AS_NOBODY} {program} queue")).run()
        };
        as_nobody().clean().expect("slurm_queue_total 1");
        output("echo PrivateData=jobs >>$SLURM_CONF; scontrol reconfigure");
        eventually("the new setting", || {
            output("scontrol show config").contains("= jobs\n").then_some(())
        });
        assert_eq!(output(&format!("cd /; {AS_NOBODY} squeue -h")), "");
        as_nobody().fails(&["PrivateData", "operator"]);
    });
}

#[test]
fn a_job_of_a_rootless_slurmd_is_not_counted_as_none() {
    within("drain-cluster.sh", &[], || {
        // A second cluster, all of which one user runs.
        let own = Scratch::new();
        own.sh(&format!(
            "mkdir -p state spool sys/fs/cgroup; touch sys/fs/cgroup/cgroup.procs
            cp $(dirname $SLURM_CONF)/cgroup.conf .
            grep -vE '^(Health|Prolog|Epilog)' $SLURM_CONF | sed -E 's,=/.*/(state|spool),={own}/\\1,' |
                sed 's/^SlurmUser=.*/SlurmUser=nobody\\nSlurmdUser=nobody\\nSlurmctldPort=7817/' >slurm.conf
            chown -R nobody ."
        ));
        let as_its_user = format!("export SLURM_CONF={own}/slurm.conf; cd /; exec {AS_NOBODY}");
        let _daemons = ["slurmctld -D -i", "slurmd -D -N n1"]
            .map(|daemon| shell(&format!("{as_its_user} {daemon} 2>/dev/null")).start());
        let jobs = || run(&format!("jobs --sysfs {own}/sys"));
        jobs().clean().expect("slurm_node_jobs 0");
        let submit = format!("{as_its_user} sbatch -w n1 -o /dev/null --wrap 'sleep 3600'");
        eventually("slurmctld", || (shell(&submit).run().code == 0).then_some(()));
        eventually("the job", || (shell("pgrep -x sleep").run().code == 0).then_some(()));
        jobs().fails(&["user 65534", "rootless"]);
    });
}

#[test]
fn the_sudoers_example_gives_rights_and_no_more() {
    within("cluster.sh", &[("LAB_CONF", "PrivateData=nodes,jobs")], || {
        as_user("monitor", "nodes").fails(&["permission denied", "PrivateData"]);
        // The cluster has a mount namespace of its own, and its users have no shadow entries.
        output(
            "mount -t tmpfs -o mode=755 none /etc/sudoers.d && install -m 440 dist/sudoers /etc/sudoers.d/a &&
            echo 'Defaults !pam_acct_mgmt' >/etc/sudoers.d/b",
        );
        cover("/etc/default");
        let configuration = format!("SLURM_CONF={}\n", std::env::var("SLURM_CONF").unwrap());
        std::fs::write("/etc/default/hpc-textfile-sudo", configuration).unwrap();
        as_user("monitor", "nodes --sudo").clean().expect(GPUS);
        as_user("monitor", "slurmdbd --sudo").clean();
        as_user("monitor", "scheduler --sudo").clean();
        shell("sudo -l -U monitor /usr/bin/sdiag --reset").run().exits(1);
        // squeue shows the first nothing, and the second all, which are his own.
        for user in ["monitor", "bob"] {
            as_user(user, "queue").fails(&["PrivateData", "operator"]);
        }
        for (user, arguments, jobs) in [
            ("slurm", "queue", 9),
            ("alice", "queue --squeue /usr/bin/squeue", 9),
            ("olga", "queue", 9),
            ("monitor", "queue --sudo", 9),
            ("monitor", "queue --sudo --owners", 9),
        ] {
            as_user(user, arguments).clean().expect(&format!("slurm_queue_total {jobs}"));
        }
        as_user("bob", "slurmdbd --sudo").fails(&["sudo -n sacctmgr", "sudoers"]);
        for (arguments, code) in
            [("-x -C mlx5_0 -P 1", 0), ("-C mlx5_1 -P 1", 0), ("-C mlx5_0 -P 1 -R", 1)]
        {
            shell(&format!("sudo -l -U monitor /usr/sbin/perfquery {arguments}")).run().exits(code);
        }

        signal_daemon("STOP", "slurmdbd");
        as_user("monitor", "slurmdbd --sudo --timeout 1").fails(&["timed out"]);
        // Left alone, it would wait for 45 s.
        output(
            "for _ in $(seq 100); do grep -qsx sacctmgr /proc/[0-9]*/comm || exit 0; sleep 0.1; done; exit 1",
        );
    });
}

/// Only an optimised build reads this many rows in reasonable time.
#[test]
fn the_limit_of_queue_rows_holds() {
    let row = samples::queue_row("FAILED", "a", "N/A", "None");
    let count = |rows: usize| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let (thousand, rest) = (row.repeat(1000), row.repeat(rows % 1000));
        std::thread::spawn(move || {
            (0..rows / 1000).try_for_each(|_| writer.write_all(thousand.as_bytes()))?;
            writer.write_all(rest.as_bytes())
        });
        hpc("queue --input - --timeout 10m").stdin(reader).run()
    };
    count(10_000_000).clean().expect("slurm_queue_total 10000000");
    count(10_000_001).fails(&["limit", "10000000 queue rows"]);
}
