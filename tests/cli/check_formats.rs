//! `check --format json` and `--format nagios`. serde_json is the independent parser.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::stored::{boot_id, of_boot};
use crate::support::*;

/// The one line of JSON, whose status must be that of the exit code and of its worst finding.
#[track_caller]
fn parsed(run: Run) -> Value {
    assert_eq!((run.stdout.lines().count(), &*run.stderr), (1, ""), "{}", run.stdout);
    let value: Value = serde_json::from_str(&run.stdout).unwrap();
    let status = ["OK", "WARNING", "CRITICAL", "UNKNOWN"][run.code as usize];
    assert_eq!(value["status"], status);
    assert!(value["line"].as_str().unwrap().starts_with(&format!("{status}: ")));
    let mut findings = value["findings"].as_array().unwrap().iter();
    assert!(run.code == 0 || findings.any(|it| it["severity"] == status.to_lowercase()), "{value}");
    value
}

fn host_name() -> String {
    shell("uname -n").run().stdout.trim().into()
}

/// The fixture's ports, of which the first has gone down.
fn node_with_baseline(switch: &str) -> (Scratch, String) {
    let tree = Scratch::new();
    let port = tree.add_port("mlx5_0", 1).guid(0x10).dead();
    port.counter("link_downed", 2).counter("symbol_error", 15);
    tree.add_port("mlx5_1", 1).hw_counter("CRC errors", 47);
    let stored = fixture_text("baseline/version-2.txt").replace("MF0;leaf07:MQM9700/U1", switch);
    let since = tree.write("baseline", of_boot(&stored, &boot_id()));
    let arguments = format!("check --sysfs {tree} --expect-ports 3 --since {since}");
    (tree, arguments)
}

/// Programs rely on these keys and words. Add to them, and never change them.
#[test]
fn the_keys_are_a_promise() {
    let (_tree, arguments) = node_with_baseline("leaf07");
    let peer = json!({"guid": "0x0002c90000000100", "name": "leaf07", "port": 12});
    let expected = json!({
        "version": 1, "hostname": host_name(), "status": "CRITICAL", "healthy": 1, "expected": 3,
        "line": run(&arguments).stdout.trim_end(),
        "findings": [
            {"problem": "down", "severity": "critical", "device": "mlx5_0", "port": 1, "peer": peer,
                "text": "mlx5_0/1 to leaf07 port 12 DOWN (Polling)"},
            {"problem": "link_errors", "severity": "info", "device": "mlx5_0", "port": 1, "peer": peer,
                "end": "near", "counter": "symbol_error", "added": 3,
                "text": "mlx5_0/1 to leaf07 port 12 added 3 symbol_error"},
            {"problem": "link_downs", "severity": "warning", "device": "mlx5_0", "port": 1, "peer": peer,
                "end": "near", "counter": "link_downed", "added": 1,
                "text": "mlx5_0/1 to leaf07 port 12 added 1 link_downed"},
            {"problem": "link_errors", "severity": "warning", "device": "mlx5_1", "port": 1,
                "end": "near", "counter": "CRC errors", "added": 40,
                "text": "mlx5_1/1 added 40 CRC errors"},
            {"problem": "missing", "severity": "critical", "text": "1 port missing"},
        ],
    });
    assert_eq!(parsed(run(&format!("{arguments} --format json"))), expected);
}

#[test]
fn hostile_names_stay_text() {
    let switch = r#"MF0;"}],\u0000 | é\"#;
    let (tree, arguments) = node_with_baseline(switch);
    let class = std::path::PathBuf::from(tree.path("class/infiniband"));
    let name = OsStr::from_bytes(b"a\"\\\n\x1b[2J\xff|,\"status\":\"OK\"");
    std::fs::rename(class.join("mlx5_0"), class.join(name)).unwrap();
    let value = parsed(run(&format!("{arguments} --format=json")).exits(2));
    assert_eq!(value["findings"][0]["device"], "a\"\\\n [2J\u{fffd}|,\"status\":\"OK\"");
    assert_eq!(value["findings"][0]["peer"]["name"], switch);
    assert_eq!(value["line"], run(&arguments).stdout.trim_end());
    let line = run(&format!("{arguments} --format nagios")).stdout;
    assert_eq!((line.lines().count(), line.matches('|').count()), (1, 1), "{line}");
}

#[test]
fn wrong_usage_is_json_wherever_the_flag_stands() {
    for flags in
        ["--format json --bogus", "--expect-ports \" --format=json", "--peer=1 --format json"]
    {
        let value = parsed(run(&format!("check {flags}")).exits(3));
        assert_eq!((&value["healthy"], value.get("expected")), (&Value::Null, None));
        assert_eq!(value["findings"][0]["problem"], "usage");
    }
    assert!(
        run("check --format xml")
            .exits(3)
            .stdout
            .contains("line|json|nagios".replace('|', "/").as_str())
    );
}

#[test]
fn a_timeout_and_a_crash_are_json() {
    let tree = Scratch::new();
    tree.hang(&tree.add_port("a", 1).path("state"));
    let arguments = format!("check --sysfs {tree} --format json --timeout");
    let value = parsed(run(&format!("{arguments} 0.3")).exits(3));
    assert_eq!(
        (&value["healthy"], &value["findings"][0]["problem"]),
        (&Value::Null, &json!("no_answer"))
    );

    let mut process = hpc(&format!("{arguments} 1h")).stdout(Stdio::piped()).start();
    eventually("its worker", || (process.status("Threads") == 3).then_some(()));
    let code = process.stop("ABRT");
    let stdout = std::io::read_to_string(process.0.stdout.take().unwrap()).unwrap();
    let value = parsed(Run { code, stdout, stderr: String::new() }.exits(3));
    assert!(value["findings"][0]["text"].as_str().unwrap().contains("crashed"));
}

#[test]
fn performance_data_has_no_number_that_is_not_known() {
    let (tree, arguments) = node_with_baseline("leaf07");
    let data = |arguments: &str| {
        let nagios = run(&format!("{arguments} --format nagios")).stdout;
        let (line, data) = nagios.trim_end().split_once(" | ").unwrap();
        assert_eq!(line, run(arguments).stdout.trim_end());
        data.to_owned()
    };
    assert_eq!(data(&format!("check --sysfs {tree}")), "healthy_ports=1");
    assert_eq!(data(&arguments), "healthy_ports=1 link_errors=43 link_downs=1");
    assert_eq!(data(&format!("{arguments}.new")), "healthy_ports=1 link_errors=U link_downs=U");
    tree.port("mlx5_1", 1).counter("symbol_error", 65535);
    assert_eq!(data(&arguments), "healthy_ports=1 link_errors=U link_downs=U");
    tree.port("mlx5_1", 1).file("state", "?").file("counters/symbol_error", "?");
    assert_eq!(data(&arguments), "healthy_ports=U link_errors=U link_downs=U");
}
