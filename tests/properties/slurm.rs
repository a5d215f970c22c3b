use serde_json::Value;

use crate::damage::survives;
use crate::prefixes::{unnoticed_cuts, whole};
use crate::support::*;

fn json_body() -> Vec<u8> {
    let reply = fixture_bytes("slurm/22.05.8/rest-nodes-v0.0.38.http");
    let mut list: Value =
        serde_json::from_str(String::from_utf8_lossy(&reply).split_once("\r\n\r\n").unwrap().1)
            .unwrap();
    list["nodes"].as_array_mut().unwrap().retain(|node| node["gres"] != "");
    serde_json::to_vec_pretty(&list).unwrap()
}

#[test]
fn damaged_output_gives_a_valid_page_or_none() {
    let body = json_body();
    let chunks = body
        .chunks(200)
        .flat_map(|part| [format!("{:x}\r\n", part.len()).as_bytes(), part, b"\r\n"].concat());
    let chunked = [
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n".to_vec(),
        chunks.collect(),
        b"0\r\n\r\n".to_vec(),
    ];
    survives("json", &body);
    survives("http", &chunked.concat());
    for (target, path) in [
        ("sacctmgr", "24.11.5/stats.txt"),
        ("sacctmgr", "19.05/stats.txt"),
        ("scontrol", "24.11.5/scontrol-show-nodes-time-format-env.txt"),
        ("scontrol", "24.11.5/scontrol-show-node-multiline-comment-oneliner.txt"),
    ] {
        survives(target, &fixture_bytes(&format!("slurm/{path}")));
    }
}

#[test]
fn any_prefix_of_a_report_or_of_json_is_right_or_noticed() {
    let reply = b"HTTP/1.1 200 OK\r\n\r\n".to_vec();
    for (target, sample) in [
        ("json", json_body()),
        ("http", [reply, json_body()].concat()),
        ("sacctmgr", fixture_bytes("slurm/22.05.8/stats.txt")),
        ("sacctmgr", fixture_bytes("slurm/24.11.5/stats.txt")),
        ("sdiag", fixture_bytes("queue/24.11.5/sdiag.txt")),
    ] {
        let right = whole(target, &sample);
        for cut in unnoticed_cuts(target, &sample) {
            assert_eq!(cut.metrics, right, "{target}: {}", cut.last_line());
        }
    }
}

#[test]
fn any_prefix_of_scontrols_text_is_noticed_unless_it_ends_as_a_whole_list_may() {
    for path in [
        "22.05.8/scontrol-show-nodes-details.txt",
        "22.05.8/scontrol-show-nodes-oneliner.txt",
        "24.11.5/scontrol-show-nodes-details.txt",
        "24.11.5/scontrol-show-nodes-oneliner.txt",
    ] {
        let sample = fixture_bytes(&format!("slurm/{path}"));
        let right = whole("scontrol", &sample);
        for cut in unnoticed_cuts("scontrol", &sample) {
            let line = cut.last_line();
            let is_free_text = ["Reason=", "Comment=", "Extra=", "ReservationName=", "          "]
                .iter()
                .any(|start| line.contains(start));
            let ends_fields =
                ["AveWatts=0", "Temp=n/s"].iter().any(|end| line.trim_end().ends_with(end));
            assert!(cut.is_between_lines() || is_free_text || ends_fields, "{path}: {line}");
            // The reason of drain2 imitates a signature, behind which a cut cannot be told.
            let of_nodes =
                cut.metrics.series.iter().filter(|((_, labels), _)| {
                    labels.get("node").is_some_and(|node| node != "drain2")
                });
            for (series, value) in of_nodes {
                assert_eq!(right.series.get(series), Some(value), "{path}: {series:?} at {line}");
            }
        }
    }
}

#[test]
fn damaged_rows_reports_and_process_files_give_a_valid_page_or_none() {
    survives("squeue", &fixture_bytes("queue/22.05.8/squeue.txt"));
    survives("squeue-owners", &fixture_bytes("queue/24.11.5/defaults-squeue-owners.txt"));
    survives("sdiag", &fixture_bytes("queue/22.05.8/sdiag-after-reset.txt"));
    survives("process", b"slurmstepd: [12.batch]\nUid:\t0\t0\nbtime 5\n");
    survives("process", format!("9 (a) b) S {}", "12 ".repeat(30)).as_bytes());
}

#[test]
fn any_prefix_of_the_queue_has_whole_rows_or_is_noticed() {
    let sample = fixture_bytes("queue/24.11.5/defaults-squeue-owners.txt");
    let right = whole("squeue-owners", &sample);
    for cut in unnoticed_cuts("squeue-owners", &sample) {
        assert!(cut.is_between_lines(), "{}", cut.last_line());
        let jobs = |metrics: &Metrics| metrics.number("slurm_queue_total");
        assert_eq!(jobs(&cut.metrics) + jobs(&whole("squeue-owners", cut.lost)), jobs(&right));
    }
}

#[test]
fn any_set_of_tasks_is_counted_as_if_it_were_expanded() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let (mut ranges, mut tasks, mut first) = (Vec::new(), 0, random.usize(..3));
        for _ in 0..random.usize(1..30) {
            let (last, step) = (first + random.usize(..40), random.usize(1..5));
            tasks += (first..=last).step_by(step).count();
            ranges.push(match (last - first, step) {
                (0, _) => format!("{first}"),
                (_, 1) => format!("{first}-{last}"),
                _ => format!("{first}-{last}:{step}"),
            });
            first = last + random.usize(1..9);
        }
        let row = samples::queue_row("PENDING", "a", &ranges.join(","), "None");
        whole("squeue", row.as_bytes()).expect(&format!("slurm_queue_pending {tasks}"));
    }
}

#[test]
fn no_name_of_a_process_changes_its_start_time() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..300 {
        let name: String =
            (0..15).map(|_| random.choice([')', '(', ' ', '1', '\n']).unwrap()).collect();
        let fields: String = (3..=52).map(|number| format!(" {number}")).collect();
        whole("process", format!("1 ({name}){fields}\n").as_bytes()).expect("start_ticks 22");
    }
}
