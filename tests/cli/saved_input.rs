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
fn cr_alone_is_refused_by_name() {
    for (collector, path) in SAMPLES.iter().filter(|(_, path)| !path.ends_with(".json")) {
        feed(collector, fixture_text(path).replace('\n', "\r")).fails(&["CR alone"]);
    }
}

#[test]
fn no_break_spaces_and_colours_give_the_clean_result_or_are_refused_by_name() {
    for (collector, path) in SAMPLES.iter().filter(|(_, path)| !path.ends_with(".json")) {
        // One node's reason has a colour code of its own, which a pasted line would lose.
        let text = fixture_text(path).replace('\x1b', "");
        let expected = feed(collector, &text).clean().data();
        // This is how grep colours what it finds.
        let words = ["NodeName", "Gres=", "cpu=", "Remote", "VL15", "cycle"];
        let coloured = words.iter().fold(text.clone(), |text, word| {
            text.replace(word, &format!("\x1b[01;31m\x1b[K{word}\x1b[m\x1b[K"))
        });
        let indented: String = text.lines().map(|line| format!("  {line}\n")).collect();
        for pasted in [
            text.replace(' ', "\u{a0}"),
            indented.replace(' ', "\u{a0}"),
            // `tput sgr0` ends a colour like this in xterm, and like this in tmux or on the console.
            coloured.replace("\x1b[m", "\x1b(B\x1b[m"),
            coloured.replace("\x1b[m", "\x1b[m\x0f"),
            coloured,
            // These come from bash under `script`, and from `clear`.
            format!("\x1b[?2004h$ tool\r\n\x1b[?2004l\r{text}"),
            format!("\x1b[H\x1b[2J{text}"),
            text.replace('\n', "\x1b[K\n"),
        ] {
            if collector.starts_with("queue") {
                feed(collector, pasted).fails(&["no-break spaces or colour codes"]);
            } else {
                assert_eq!(feed(collector, pasted).clean().data(), expected, "{path}");
            }
        }
    }
}

#[test]
fn a_live_tools_output_is_not_cleaned() {
    let record = samples::text_node("n", "IDLE").replace("es=(null)\n   Ac", "es=a\u{a0}b\n   Ac");
    let scratch = Scratch::new();
    scratch.write("output", record);
    let scontrol = scratch.script("scontrol", "cat output");
    assert!(run(&format!("nodes --scontrol {scontrol}")).exits(0).stdout.contains("\"a\u{a0}b\""));
}

#[test]
fn a_missing_file_and_a_directory_are_named() {
    run("nodes --input /no/such").fails(&["/no/such: No such file"]);
    run("slurmdbd --input fixtures").fails(&["fixtures: Is a directory"]);
}
