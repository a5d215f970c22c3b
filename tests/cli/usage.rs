use crate::support::*;

#[test]
fn help_and_version_go_to_standard_output() {
    assert!(
        run("--version")
            .exits(0)
            .stdout
            .starts_with(concat!("hpc-textfile ", env!("CARGO_PKG_VERSION")))
    );
    for command in commands().into_iter().chain([String::new()]) {
        for flag in ["-h", "--help"] {
            let help = run(&format!("{command} {flag}")).exits(0).stdout;
            assert!(help.starts_with(format!("Usage: hpc-textfile {command}").trim()), "{help}");
            assert_eq!(help.lines().find(|line| line.len() > 100), None);
            assert_eq!(run(&format!("{flag} {command}")).stdout, help);
        }
    }
}

#[test]
fn each_example_in_the_help_has_only_the_commands_flags() {
    for command in commands() {
        let help = run(&format!("{command} --help")).stdout;
        let examples: Vec<&str> = help.split_once("Examples:\n").unwrap().1.lines().collect();
        assert!((2..=3).contains(&examples.len()), "{help}");
        for example in examples {
            // The flags are split before help is given, and nothing is run.
            run(&format!("{} --help", example.trim_start_matches("  hpc-textfile "))).exits(0);
        }
    }
}

#[test]
fn wrong_usage_is_one_line_and_touches_nothing() {
    let directory = Scratch::new();
    for (arguments, named) in [
        ("ib --frobnicate", "--frobnicate"),
        ("ib --interval 0", "--interval"),
        ("ib --interval 5x", "--interval"),
        ("ib --timeout -1", "--timeout"),
        ("ib --timeout 99999999999999m", "--timeout"),
        ("ib --count 3", "--interval"),
        ("ib --interval 1 --count 0", "--count"),
        ("ib --output x", "--output"),
        ("ib --format influx", "--textfile-dir"),
        ("ib --format xml", "prometheus|collectd"),
        ("ib --sum", "--sum"),
        ("ib --window 1", "--window"),
        ("ib --sysfs=", "empty"),
        ("ib --skip-vfs=no", "no value"),
        ("ib --prefix 9a", "--prefix"),
        ("ib --prefix hpc_textfile_build", "--prefix"),
        ("ib --label a", "NAME=VALUE"),
        ("ib --label __a=b", "--label"),
        ("ib --label a-b=c", "--label"),
        ("ib --label port=1", "in use"),
        ("ib --label collector=x", "in use"),
        ("ib --label a=1 --label a=2", "in use"),
        ("ib --device-include (", "--device-include"),
        ("ib --device-exclude a)|(b", "--device-exclude"),
        ("ib --input - --interval 1", "standard input"),
        ("ib --input x --sudo", "--sudo"),
        ("slurmdbd --label cluster=a", "in use"),
        ("nodes --url https://h", "curl"),
        ("nodes --url ftp://h", "http://"),
        ("nodes --url http://h:99999", "http://"),
        ("nodes --url http://h --input x", "contradicts"),
        ("nodes --url http://h --scontrol x", "contradicts"),
        ("nodes --url http://h --api-version v0.0.36", "v0.0.37"),
        ("nodes --token-file x", "--url"),
    ] {
        let result =
            run(&format!("{arguments} --textfile-dir {directory}")).exits(2).says(&[named]);
        assert_eq!((result.stdout.as_str(), result.stderr.lines().count()), ("", 1), "{arguments}");
    }
    run("").exits(2).says(&["name a command"]);
    shell("$HPC ib --sysfs \"$(printf '\\377')\"").run().exits(2).says(&["UTF-8"]);
    assert!(directory.names("").is_empty());
}

#[test]
fn labels_reach_every_series_escaped() {
    let mut command = hpc("ib --sysfs=fixtures/sysfs/mlx5 --label=rack=a=1 --label");
    let metrics = command.arg("note=\"x\\\n\ty").run().clean();
    assert!(metrics.series.len() > 100);
    for (_, labels) in metrics.series.keys() {
        assert_eq!((labels["rack"].as_str(), labels["note"].as_str()), ("a=1", "\"x\\\n y"));
    }
}

#[test]
fn any_flag_may_stand_before_one_with_an_equals_sign() {
    for command in commands() {
        for flag in flags_of(&command).iter().filter(|flag| !flag.takes_value) {
            let result = run(&format!("{command} {} --no-such-flag=x", flag.name));
            let text = result.stdout + &result.stderr;
            assert!(text.contains("Unrecognized argument: --no-such-flag;"), "{text}");
            let result = run(&format!("{command} {}=yes", flag.name));
            assert!((result.stdout + &result.stderr).contains("takes no value"), "{}", flag.name);
        }
    }
}

#[test]
fn each_collector_has_its_own_file() {
    let directory = Scratch::new();
    for arguments in [
        "ib --sysfs fixtures/sysfs/mlx5",
        "slurmdbd --input fixtures/slurm/24.11.5/stats.txt",
        "nodes --input fixtures/slurm/24.11.5/scontrol-show-nodes.json",
    ] {
        assert_eq!(run(&format!("{arguments} --textfile-dir {directory}")).exits(0).stdout, "");
    }
    assert_eq!(directory.names(""), ["hpc_ib.prom", "hpc_nodes.prom", "hpc_slurmdbd.prom"]);
}

#[test]
fn the_forms_that_a_new_user_tries_work() {
    assert_eq!(run("-V").exits(0).stdout, run("--version").stdout);
    assert!(run("--help").stdout.contains("hpc-textfile ib --format table --interval 1"));
    let hourly = run("ib --sysfs fixtures/sysfs/vf --format collectd --interval 1h --count 1");
    assert!(hourly.exits(0).stdout.contains(" interval=3600 "));
    let missing = run("ib --timeout").exits(2).stderr;
    assert!(missing.ends_with("'--timeout'; see --help\n"), "{missing}");
    let refused = run("check --frobnicate").exits(3);
    assert_eq!((refused.stdout.matches("--frobnicate").count(), refused.stderr.as_str()), (1, ""));
}
