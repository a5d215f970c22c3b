use crate::support::samples::*;
use crate::support::*;

fn saved(name: &str) -> Metrics {
    let path = format!("slurm/{name}");
    if name.ends_with(".http") {
        feed("nodes --node-resources", body(&path)).clean()
    } else {
        run(&format!("nodes --node-resources --input fixtures/{path}")).clean()
    }
}

#[test]
fn every_source_of_a_release_gives_the_same_series() {
    for (release, others) in [
        ("22.05.8", &["rest-nodes-v0.0.37.http", "rest-nodes-v0.0.38.http"][..]),
        (
            "24.11.5",
            &[
                "rest-nodes-v0.0.40.http",
                "rest-nodes-v0.0.42.http",
                "scontrol-show-nodes.json",
                "scontrol-show-nodes.txt",
            ],
        ),
    ] {
        let text = saved(&format!("{release}/scontrol-show-nodes-details.txt")).data();
        for other in others.iter().chain(&["scontrol-show-nodes-oneliner.txt"]) {
            let (mut expected, found) = (text.clone(), saved(&format!("{release}/{other}")).data());
            // Text that was made without -d does not show which GPUs are in use.
            let needs_details =
                |name: &str| name.ends_with("_by_type") || name.ends_with("_gres_used");
            expected.retain(|series, _| {
                found.contains_key(series) || !(other.ends_with(".txt") && needs_details(&series.0))
            });
            assert_eq!(found, expected, "{release}/{other}");
        }
    }
}

#[test]
fn totals_agree_with_slurms_own() {
    let ours = saved("26.05.5/rest-nodes-v0.0.43.http");
    let native = Metrics::parse_loosely(
        &String::from_utf8(body("slurm/26.05.5/native-metrics-nodes.http")).unwrap(),
    );
    for state in ["alloc", "down", "fail", "maint", "planned", "resv"] {
        let name = format!("slurm_nodes_{state}");
        assert_eq!(ours.number(&name), native.number(&name), "{name}");
    }
    for release in ["22.05.8", "24.11.5"] {
        let sinfo = fixture_text(&format!("slurm/{release}/sinfo-cpus-all.txt"));
        let allocated = sinfo.lines().last().unwrap().split('/').next();
        assert_eq!(
            saved(&format!("{release}/scontrol-show-nodes-details.txt")).get("slurm_cpus_alloc"),
            allocated
        );
    }
}

#[test]
fn states_overlap_and_statuses_add_up() {
    let metrics = saved("24.11.5/rest-nodes-v0.0.40.http");
    metrics.expect(
        r#"slurm_nodes_total 26
        slurm_nodes_unknown 2
        slurm_nodes_idle 14
        slurm_nodes_drain 7
        slurm_nodes_reboot 2
        slurm_nodes_invalid 1
        slurm_nodes_err 0
        slurm_cpus_total 208
        slurm_cpus_idle 107
        slurm_cpus_other 76
        slurm_node_state_info{node="dyn1",state="dynamic_norm"} 1
        slurm_node_down{node="noresp1",reason=""} 0
        slurm_node_down{node="drain1",reason="first line"} 1
        slurm_node_down{node="down1",reason="disk \"sda\" failed: C:\\temp\\new"} 1
        slurm_node_down{node="drain4",reason="latin-1 caf�, escape  [0m"} 1
        slurm_node_features_info{node="idle1",features="intel,avx512,rack-1"} 1"#,
    );
    let statuses = metrics.all("slurm_nodes_status");
    assert_eq!((statuses.len(), statuses.iter().map(|n| n.parse::<u64>().unwrap()).sum()), (9, 26));
}

#[test]
fn each_node_has_the_first_status_that_fits() {
    for (state, status) in [
        ("DOWN+REBOOT_ISSUED", "booting"),
        ("IDLE+POWERING_UP", "booting"),
        ("DOWN+POWERING_UP", "down"),
        ("IDLE*+DRAIN", "down"),
        ("ALLOCATED+DRAIN", "drain"),
        ("MIXED+RESERVED", "mixed"),
        ("MAINT", "reserved"),
        ("IDLE+POWER", "powered_down"),
        ("IDLE+POWERED_DOWN+NOT_RESPONDING", "powered_down"),
        ("IDLE+POWERING_DOWN+NOT_RESPONDING", "powered_down"),
        ("DOWN+POWERED_DOWN+NOT_RESPONDING", "down"),
        ("IDLE+NEXT_YEARS_FLAG", "idle"),
        ("FUTURE", "other"),
    ] {
        feed("nodes", text_node("n", state))
            .clean()
            .expect(&format!("slurm_nodes_status{{status=\"{status}\"}} 1"));
    }
}

#[test]
fn gpus_are_right_with_and_without_tres() {
    for name in [
        "22.05.8/no-gpu-tres-scontrol-show-nodes-details.txt",
        "24.11.5/no-gpu-tres-scontrol-show-nodes-details.txt",
        "24.11.5/no-gpu-tres-rest-nodes-v0.0.42.http",
        "24.11.5/scontrol-show-nodes.txt",
        "26.05.5/rest-nodes-v0.0.43.http",
    ] {
        saved(name).expect(
            "slurm_gpus_total 15\nslurm_gpus_alloc 4\nslurm_gpus_idle 4\nslurm_gpus_other 7",
        );
    }
    let result = run("nodes --input fixtures/slurm/24.11.5/no-gpu-tres-scontrol-show-nodes.txt");
    result.exits(0).says(&["-d"]).metrics().expect(
        "slurm_gpus_total 15\nslurm_gpus_alloc -\nslurm_gpus_idle -\nslurm_gpus_other -\nhpc_textfile_collect_errors 1",
    );
}

#[test]
fn a_node_without_jobs_needs_no_used_gres_in_detailed_output() {
    let text = text_node("n", "DOWN").replace("Gres=(null)", "Gres=gpu:4");
    let json = json_list([json_node("n", r#","state":["DOWN"],"gres":"gpu:4","gres_used":"""#)]);
    for input in [text, json] {
        feed("nodes", input).clean().expect("slurm_gpus_alloc 0\nslurm_gpus_other 4");
    }
}

#[test]
fn free_text_is_never_taken_for_a_node() {
    for form in ["", "-oneliner"] {
        let path = format!("fixtures/slurm/24.11.5/scontrol-show-node-multiline-comment{form}.txt");
        let metrics = run(&format!("nodes --input {path}")).exits(0).says(&["ghost"]).metrics();
        metrics.expect("slurm_nodes_total 2\nslurm_nodes_down 0\nhpc_textfile_collect_errors 1");
    }
    saved("24.11.5/scontrol-show-nodes-time-format-env.txt")
        .expect("slurm_node_down{reason=\"first line\"} 1");
}

#[test]
fn a_reason_is_its_first_line_cut_at_a_characters_edge() {
    let reason = format!(r#","reason":"\n\nab{}\nsecond""#, "温".repeat(100));
    let metrics = feed("nodes", json_list([json_node("n", &reason)])).clean();
    assert_eq!(metrics.labels("slurm_node_down", "reason"), [format!("ab{}", "温".repeat(84))]);
}

#[test]
fn features_and_per_node_series_can_be_left_out() {
    let input = "nodes --input fixtures/slurm/24.11.5/scontrol-show-nodes.json";
    run(&format!("{input} --ignore-features ^int|ck-"))
        .clean()
        .expect("slurm_node_features_info{node=\"idle1\",features=\"avx512\"} 1");
    let totals = run(&format!("{input} --no-per-node")).clean();
    assert!(totals.series.keys().all(|(_, labels)| !labels.contains_key("node")));
    totals.expect("slurm_nodes_total 26");
}

#[test]
fn new_fields_and_shapes_are_tolerated() {
    let extra = r#","new":{"name":"x","nodes":[[{"cpus":1}]]},"cpus":{"set":true,"infinite":false,"number":4},"reason":null"#;
    feed("nodes", json_list([json_node("n", extra)]))
        .clean()
        .expect("slurm_cpus_total 4\nslurm_node_down{node=\"n\"} 0");
}

#[test]
fn one_bad_row_costs_that_row() {
    let extras = [
        r#","cpus":"many""#,
        r#","cpus":-1"#,
        r#","alloc_cpus":9"#,
        r#","state":[]"#,
        r#","gres":"gpu:a:b""#,
    ];
    let bad_rows = extras
        .map(|extra| json_node("bad", extra))
        .into_iter()
        .chain(["7".into(), json_node("a", "")]);
    for bad in bad_rows {
        let metrics = feed("nodes", json_list([json_node("a", ""), bad, json_node("b", "")]))
            .exits(0)
            .metrics();
        metrics.expect("slurm_nodes_total 2\nslurm_cpus_total 16\nhpc_textfile_collect_errors 1");
    }
    let text = text_node("a", "IDLE").replace("CPUTot=8", "CPUTot=?") + &text_node("b", "IDLE");
    feed("nodes", text)
        .exits(0)
        .metrics()
        .expect("slurm_nodes_total 1\nhpc_textfile_collect_errors 1");
}

#[test]
fn a_record_that_lost_its_first_line_is_counted_and_harms_no_other() {
    let nameless = text_node("b", "DOWN").replacen("NodeName", "Node", 1);
    for ending in ["\n\n", "\n   Reason=why [root@now]\n\n"] {
        let text = text_node("a", "IDLE").replace("\n\n", ending) + &nameless;
        let metrics = feed("nodes", text).exits(0).metrics();
        metrics.expect("slurm_nodes_idle 1\nslurm_nodes_total 1\nhpc_textfile_collect_errors 1");
    }
}

/// The record of an idle node, with more lines at its end.
fn node_ending_in(name: &str, lines: &str) -> String {
    text_node(name, "IDLE").replace("\n\n", &format!("\n   {lines}\n\n"))
}

/// A record as `scontrol -o` prints it.
fn on_one_line(record: &str) -> String {
    record.trim_end().replace("\n   ", " ") + "\n"
}

#[test]
fn an_indented_record_is_read_whatever_comes_before_it() {
    for ending in ["Comment=rack 4", "Reason=why [root@now]", "Reason=a [root@now]\n          b"] {
        for indent in [" ", "\t", "            "] {
            let indented: String =
                text_node("b", "IDLE").lines().map(|line| format!("{indent}{line}\n")).collect();
            let text = node_ending_in("a", ending) + &indented + &text_node("c", "IDLE");
            feed("nodes", text).clean().expect("slurm_nodes_total 3");
        }
    }
}

#[test]
fn a_first_record_that_lost_its_start_is_counted() {
    let text = text_node("a", "IDLE") + &text_node("b", "IDLE");
    for damaged in [&text[20..], &format!("$ {text}")] {
        let metrics = feed("nodes", damaged).exits(0).says(&["without a name"]).metrics();
        metrics.expect("slurm_nodes_total 1\nhpc_textfile_collect_errors 1");
    }
}

#[test]
fn a_one_line_record_that_lost_its_start_is_counted_behind_free_text_too() {
    for ending in ["Comment=rack 4", "Reason=why [root@now]"] {
        let text =
            on_one_line(&node_ending_in("a", ending)) + &on_one_line(&text_node("b", "IDLE"))[4..];
        let metrics = feed("nodes", text).exits(0).says(&["after node a"]).metrics();
        metrics.expect("slurm_nodes_total 1\nhpc_textfile_collect_errors 1");
    }
}

#[test]
fn a_feature_keeps_its_spaces_and_is_never_a_field() {
    let record = text_node("n", "IDLE").replace("Features=(null)", "Features=big mem,x State=DOWN");
    for text in [on_one_line(&record), record] {
        feed("nodes", text).clean().expect(
            "slurm_node_features_info{features=\"big mem,x State=DOWN\"} 1\nslurm_nodes_down 0",
        );
    }
}

#[test]
fn a_reason_may_have_any_length() {
    let long = "r".repeat(70_000);
    let record = node_ending_in("a", &format!("Reason={long} [root@now]"));
    let in_json = json_node("a", &format!(r#","reason":"{long}\n{long}""#));
    for input in [
        on_one_line(&record) + &on_one_line(&text_node("b", "IDLE")),
        record + &text_node("b", "IDLE"),
        json_list([in_json, json_node("b", "")]),
    ] {
        let metrics = feed("nodes", input).clean();
        assert_eq!(metrics.labels("slurm_node_down", "reason"), ["", &long[..256]]);
    }
}

#[test]
fn no_comment_costs_a_node() {
    let (scratch, long) = (Scratch::new(), "x".repeat(70_000));
    let scontrol = scratch.script("scontrol", "cat output");
    for comment in [
        format!("a\nNodeName={long}"),
        format!("a\rb{long}"),
        "a\nNodeName=b CPUTot=1".into(),
        "a\n   CPUAlloc=1\nNodeN".into(),
    ] {
        let [a, b] = ["a", "b"].map(|name| node_ending_in(name, &format!("Comment={comment}")));
        for output in [on_one_line(&a) + &on_one_line(&b), a + &b] {
            scratch.write("output", output);
            let metrics = run(&format!("nodes --scontrol {scontrol}")).exits(0).metrics();
            metrics.expect("slurm_nodes_total 2\nslurm_cpus_total 16");
        }
    }
}

#[test]
fn a_slow_pattern_ends_at_the_deadline() {
    let node = |n| json_node(&format!("n{n}"), &format!(r#","features":"{n:0200}""#));
    feed("nodes --timeout 0.5 --ignore-features ((.?){100}){100}!", json_list((0..9000).map(node)))
        .fails(&["timed out"])
        .expect("slurm_exporter_collect_timeout 1");
}

#[test]
fn a_feature_that_all_nodes_share_is_matched_once() {
    // If each node's were matched, this pattern would take many times the default timeout.
    let node = |n| json_node(&format!("n{n}"), &format!(r#","features":"{:050}""#, 0));
    feed("nodes --ignore-features ((.?){100}){100}!", json_list((0..20_000).map(node)))
        .clean()
        .expect("slurm_nodes_total 20000");
}

#[test]
fn an_empty_cluster_is_a_success() {
    for input in [r#"{"errors": [], "nodes": []}"#, "No nodes in the system\n"] {
        feed("nodes", input)
            .clean()
            .expect("slurm_nodes_total 0\nslurm_nodes_status{status=\"idle\"} 0");
    }
}

#[test]
fn what_is_no_whole_node_list_gives_no_data() {
    let (json, record) = (body("slurm/24.11.5/rest-nodes-v0.0.42.http"), text_node("n", "IDLE"));
    let two = text_node("m", "IDLE") + &record;
    for (input, cause) in [
        (&b" \n"[..], "empty"),
        (&json[..json.len() / 2], "cut off"),
        (&json[..json.trim_ascii_end().len() - 1], "cut off"),
        (b"<html><body>502 Bad Gateway</body></html>", "HTML"),
        (&std::fs::read(fixture("slurm/24.11.5/sinfo.json")).unwrap(), "no \"nodes\" list"),
        (&body("slurm/22.05.8/rest-nodes-v0.0.36.http"), "v0.0.37"),
        (&body("slurm/22.05.8/rest-error-bad-token.http"), "Unspecified error"),
        (br#"{"nodes":[],"errors":[{}]}"#, "reports an error"),
        (br#"{"nodes":[]}{"nodes":[]}"#, "follows the end"),
        (fixture_text("slurm/24.11.5/stats.txt").as_bytes(), "not a list of nodes"),
        (&record.as_bytes()[..record.find(" ThreadsPer").unwrap()], "middle of a node"),
        (&two.as_bytes()[..two.rfind("CurrentWatts").unwrap()], "middle of a node"),
        (&record.as_bytes()[..record.find("   CurrentWatts").unwrap()], "middle of a node"),
        (format!("{}\n   Reas", record.trim_end()).as_bytes(), "middle of a node"),
        (&two.as_bytes()[..two.rfind("AveWatts").unwrap()], "node n: cut off"),
        (&two.as_bytes()[..two.rfind("Watts=0").unwrap()], "node n: cut off"),
        (format!("{record}NodeN").as_bytes(), "middle of a node"),
        (
            format!("{}   Reason=bad dis", record.trim_end().to_owned() + "\n").as_bytes(),
            "middle of a node",
        ),
    ] {
        let result = feed("nodes", input).exits(1).says(&[cause]);
        assert!(result.metrics().data().is_empty(), "{cause}");
    }
}
