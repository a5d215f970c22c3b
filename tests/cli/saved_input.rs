//! Tool output as people paste and save it.

use crate::support::*;

const SAMPLES: [(&str, &str); 8] = [
    ("queue", "queue/24.11.5/squeue.txt"),
    ("queue --owners", "queue/24.11.5/squeue-owners.txt"),
    ("scheduler --owners", "queue/24.11.5/sdiag.txt"),
    ("ib", "perfquery/switch-loop.txt"),
    ("slurmdbd", "slurm/24.11.5/stats.txt"),
    ("nodes", "slurm/24.11.5/scontrol-show-nodes-details.txt"),
    ("nodes", "slurm/22.05.8/scontrol-show-nodes-oneliner.txt"),
    ("nodes", "slurm/24.11.5/scontrol-show-nodes.json"),
];

#[test]
fn harmless_changes_give_the_clean_result() {
    for (collector, path) in SAMPLES {
        let text = fixture_text(path);
        let expected = feed(collector, &text).clean().data();
        for (change, variant) in [
            ("CRLF", text.replace('\n', "\r\n")),
            ("BOM", format!("\u{feff}{text}")),
            ("blank lines", format!("\n\n{}", text.replace('\n', "\n\n"))),
            ("spaces for tabs", text.replace('\t', " ")),
            ("trailing spaces", text.replace('\n', "  \n")),
            ("indented", text.lines().map(|line| format!("    {line}\n")).collect()),
            ("no final newline", text.trim_end().into()),
            ("a prompt above", format!("[root@n1 ~]# tool --flag\n{text}")),
            ("a coloured prompt above", format!("\x1b[1m#\x1b[0m tool\r\n{text}")),
        ] {
            assert_eq!(feed(collector, variant).clean().data(), expected, "{path}: {change}");
        }
    }
}

#[test]
fn utf16_is_refused_by_name() {
    for (collector, path) in SAMPLES {
        for mark in ["\u{feff}", ""] {
            let text = format!("{mark}{}", fixture_text(path));
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
                feed(collector, bytes).fails(&["UTF-16", "UTF-8"]);
            }
        }
    }
}

#[test]
fn cr_alone_no_break_spaces_and_colours_are_refused_by_name() {
    for (collector, path) in SAMPLES.iter().filter(|(_, path)| !path.ends_with(".json")) {
        feed(collector, fixture_text(path).replace('\n', "\r")).fails(&["CR alone"]);
        feed(collector, fixture_text(path).replace(' ', "\u{a0}")).fails(&["no-break spaces"]);
        let coloured = fixture_text(path)
            .replace("Gres=", "\x1b[1mGres=")
            .replace("|cpu=", "|\x1b[1mcpu=")
            .replace("\nRemote", "\n\x1b[1mRemote")
            .replace("\nVL15", "\n\x1b[1mVL15");
        feed(collector, coloured).fails(&["colour codes"]);
    }
}

#[test]
fn one_marked_line_is_enough_for_a_refusal() {
    let text = fixture_text("slurm/24.11.5/stats.txt");
    feed("slurmdbd", text.replace("Internal DBD", "Internal\u{a0}DBD")).fails(&["no-break spaces"]);
    let text = fixture_text("slurm/24.11.5/scontrol-show-nodes-details.txt");
    feed("nodes", format!("\x1b[1m{text}")).fails(&["colour codes"]);
}

#[test]
fn marks_in_free_text_and_in_a_live_tools_output_are_data() {
    let node = |comment: &str| {
        let record =
            samples::text_node("n", "IDLE").replace("es=(null)\n   Ac", "es=a\u{a0}b\n   Ac");
        record.replace("\n\n", &format!("\n   Comment={comment}\n\n"))
    };
    feed("nodes", node("State=\u{a0}\x1b[1m")).clean().expect("slurm_nodes_total 1");

    // Behind a comment, a marked line may be more of that comment, or may be the next record.
    let marked = samples::text_node("m", "IDLE").replacen(' ', "\u{a0}", 1);
    for text in [node("ticket 7\nNodeName=idle1\u{a0}CPUs=8"), node("x") + &marked] {
        let metrics = feed("nodes", text).exits(0).metrics();
        metrics.expect("slurm_nodes_total 1\nhpc_textfile_collect_errors 1");
    }

    let scratch = Scratch::new();
    scratch.write("output", node("x").replace("=secret", "=top\u{a0}secret"));
    let scontrol = scratch.script("scontrol", "cat output");
    run(&format!("nodes --scontrol {scontrol}")).clean().expect("slurm_nodes_total 1");
}

#[test]
fn a_missing_file_and_a_directory_are_named() {
    run("nodes --input /no/such").fails(&["/no/such: No such file"]);
    run("slurmdbd --input fixtures").fails(&["fixtures: Is a directory"]);
}
