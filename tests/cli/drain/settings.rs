//! The settings file, the command line and the dry run.

use super::*;

#[test]
fn the_units_options_serve_however_they_are_written() {
    for settings in [
        "\u{feff}IB_OPTIONS = \"--sysfs TREE --expect-ports 2\"\n",
        "IB_OPTIONS=\"--label rack=a --sysfs TREE --prefix=ib --no-hw-counters --expect-ports 2\"\n",
        "IB_OPTIONS='--sysfs TREE --device-include mlx5_\\\\d\n--expect-ports 2'\n",
        "IB_OPTIONS=\"--sysfs TREE --device-include mlx5_\\\\\\\\d --expect-ports 2\"\n",
        "IB_OPTIONS=--sysfs TREE --expect-ports=2\r\n#IB_OPTIONS=\"--expect-ports 1\r\n",
        "IB_OPTIONS=\"\"\nIB_OPTIONS=\"--sysfs TREE \\\n  --label 'note=a b'\n  --expect-ports 2\"",
        "IB_OPTIONS=\"--sysfs TREE --skip-counter 'CRC errors' --expect-ports 2\"",
        "IB_OPTIONS=--sysfs TREE --expect-ports 9\nCHECK_OPTIONS=--expect-ports 2 --max-link-errors 5",
        "IB_OPTIONS=--sysfs TREE\nCHECK_OPTIONS=--since a --since b --save '' --settings= --settings c",
        "IB_OPTIONS=--sysfs TREE\nIB_WAIT=1m\n; a comment\nOUR_OWN='a b'",
    ] {
        let node = Node::with(settings);
        node.add_settings(&format!("DRAIN_OPTIONS={AT_ONCE}"));
        assert_eq!(node.health_check(), "", "{settings}");
        node.port().state(POLLING);
        assert_eq!(
            node.health_check(),
            "mlx5_1/1 DOWN (Polling); 1 of 2 ports healthy",
            "{settings}"
        );
    }
}

#[test]
fn wrong_settings_and_arguments_change_nothing_and_are_told() {
    for (setting, argument, words) in [
        ("IB_OPTIONS=--expect-prots 2", "--wait=0", "--expect-prots"),
        ("CHECK_OPTIONS=--expect-best-rate", "--wait=0", "--expect-best-rate needs --peer"),
        ("DRAIN_OPTIONS=--limit 101%", "--wait=0", "DRAIN_OPTIONS: Error parsing option '--limit'"),
        ("DRAIN_OPTIONS=--flaps 0/1h", "--wait=0", "such as 3/1h"),
        ("DRAIN_OPTIONS=--help", "--wait=0", "DRAIN_OPTIONS: "),
        ("", "--dryrun", "--dryrun"),
        (
            "DRAIN_OPTION=--dry-run",
            "--wait=0",
            "line 5: DRAIN_OPTION=--dry-run: there is no setting",
        ),
        ("drain_options=--dry-run", "--wait=0", "line 5: drain_options"),
        (
            "DRAIN_OPTIONS+=--dry-run",
            "--wait=0",
            "line 5: DRAIN_OPTIONS+=--dry-run: this is neither",
        ),
        ("\n# DRAIN_OPTIONS=\n  --dry-run", "--wait=0", "line 7: --dry-run: this is neither"),
        ("\u{a0}DRAIN_OPTIONS=--dry-run", "--wait=0", "line 5: "),
        ("export DRAIN_OPTIONS=--dry-run", "--wait=0", "remove that word"),
        ("DRAIN_OPTIONS='--dry-run", "--wait=0", "a quote is not closed"),
        ("DRAIN_OPTIONS=--state-dir '/run/x --dry-run", "--wait=0", "a quote is not closed"),
        (
            "JOBS_OPTIONS=\"--x\nDRAIN_OPTIONS=\"--dry-run\"",
            "--wait=0",
            "takes in the next setting",
        ),
        ("JOBS_OPTIONS=--x \\\nDRAIN_OPTIONS=--dry-run", "--wait=0", "line 5: JOBS_OPTIONS"),
    ] {
        let node = Node::strict();
        node.port().state(POLLING);
        node.add_settings(setting);
        node.command("prolog_slurmd", 1).arg(argument).run().exits(0).says(&[words]);
        let syslog = node.take("syslog");
        assert!(syslog.starts_with("user.err ") && syslog.contains(words), "{syslog}");
        assert_eq!(node.take("calls"), "");
        node.metrics().expect("hpc_textfile_collect_success 0\nhpc_textfile_drain_state -");
    }
}

#[test]
fn a_plan_may_name_the_node_as_slurm_does() {
    let node = Node::strict();
    let plan = node.0.write(
        "plan.csv",
        "host,device,switch,switch_port,cable\nn[1-4],mlx5_1,leaf07,12,R07-C12\n",
    );
    node.add_settings(&format!("CHECK_OPTIONS=--expect-ports 1 --plan {plan}"));
    node.port().state(POLLING);
    assert_eq!(
        node.health_check(),
        "mlx5_1/1 DOWN (Polling) (cable R07-C12), cabled to leaf07 port 12; 0 of 1 port healthy"
    );
}

#[test]
fn a_word_that_is_neither_yes_nor_no_is_told_and_a_dead_port_still_drains() {
    let node = Node::strict();
    node.add_settings("DRAIN_ON_WARNING=yes # strict");
    node.port().state(POLLING);
    assert!(node.health_check().contains("DOWN"));
    assert!(node.take("syslog").contains("user.err DRAIN_ON_WARNING is 'yes # strict'"));
    node.is("drained", 0);
}

#[test]
fn help_changes_nothing() {
    let node = Node::strict();
    node.port().state(POLLING);
    assert!(node.command("", 0).arg("--help").run().exits(0).stdout.contains("--dry-run"));
    assert_eq!(node.0.read("calls") + &node.0.read("hpc_drain.prom"), "");
}

#[test]
fn a_dry_run_uses_up_errors_only_if_it_is_a_setting() {
    let node = Node::strict();
    node.health_check();
    node.port().counter("symbol_error", 500);
    let files = || node.0.sh("ls -i hpc_drain.prom baselines/n1/*; cat baselines/n1/*");
    let before = files();
    let said = node
        .command("", 0)
        .arg("--dry-run")
        .run()
        .exits(0)
        .says(&["dry run: would drain: mlx5_1/1 added 500"]);
    assert!(said.stdout.starts_with("would_drain: WARNING: mlx5_1/1 added 500"), "{}", said.stdout);
    assert_eq!(files(), before);

    node.add_settings("DRAIN_OPTIONS=--dry-run");
    for state in ["would_drain", "in_service"] {
        node.health_check();
        node.is(state, 1);
        node.let_15_minutes_pass();
    }
    assert!(!node.take("calls").contains("update"));
}

#[test]
fn the_command_line_wins_and_slurms_paths_are_settings() {
    let node = Node::strict_with("--wait 0 --limit 0");
    let other =
        node.0.script("other-scontrol", r#"echo "$SLURM_CONF" >seen; exec ./scontrol "$@""#);
    node.add_settings(&format!("SCONTROL={other}\nSLURM_CONF='/opt/my slurm.conf'"));
    node.port().state(POLLING);
    node.command("", 0).arg("--limit=100%").run().exits(0);
    node.is("drained", 1);
    assert_eq!(node.0.read("seen"), "/opt/my slurm.conf\n");
}

#[test]
fn the_manual_lists_the_hooks_metrics() {
    let node = Node::strict();
    node.health_check();
    let guide = std::fs::read_to_string(project("docs/draining.md")).unwrap();
    for (name, labels) in
        node.metrics().series.into_keys().filter(|(name, _)| name.contains("_drain_"))
    {
        let mut words = labels.into_values().map(|value| format!("`{value}`")).chain([name]);
        assert_eq!(words.find(|word| !guide.contains(word)), None);
    }
}

#[test]
fn a_wrong_line_makes_check_unknown_only_if_it_may_be_its_own() {
    for (line, code) in [
        ("IB_OPTION=--expect-ports 4", 3),
        ("IB_OPTIONS+=' --expect-ports 4'", 3),
        ("--expect-ports 4", 3),
        ("NODES_OPTIONS='--no-per-node\nCHECK_OPTIONS='--expect-ports 4'", 3),
        ("C\0H\0E\0C\0K\0_\0", 3),
        ("DRAIN_OPTION=--dry-run", 0),
        ("export NODES_OPTIONS=--no-per-node", 0),
        ("QUEUE_OPTIONS='--owners", 0),
    ] {
        let node = Node::strict();
        node.add_settings(line);
        let said = node.check("").exits(code).stdout;
        assert_eq!(said.contains("line 5: "), code == 3, "{said}");
    }
}

#[test]
fn a_link_to_settings_that_are_gone_is_not_taken_for_no_settings() {
    let node = Node::strict();
    node.0.sh("rm settings; ln -s gone settings");
    node.command("", 0).arg("--dry-run").run().says(&["a link to a file that does not exist"]);
    assert_eq!(node.take("calls"), "");
}

#[test]
fn a_dry_run_under_another_name_does_not_become_a_real_one() {
    let node = Node::strict();
    node.add_settings("DRIAN_OPTIONS=--dry-run");
    node.port().state(POLLING);
    assert_eq!(node.health_check(), "");
    assert!(node.take("syslog").contains("--dry-run works only in DRAIN_OPTIONS"));
    node.check("").exits(2);
}

#[test]
fn a_garbled_drain_on_warning_resumes_no_node() {
    let node = Node::strict();
    node.port().counter("symbol_error", 65_535);
    let reason = node.health_check();
    node.add_settings("DRAIN_ON_WARNING=yes # since May");
    assert!(!reason.is_empty() && node.health_check() == reason, "{reason}");
    node.add_settings("DRAIN_ON_WARNING=no");
    assert_eq!(node.health_check(), "");
}
