//! Sequences of `check --since F --save F` on a node where things go wrong in between.

use fastrand::Rng;
use serde_json::Value;

use crate::support::*;

/// It answers for the LID that it is given, unless the wide query is to be lost.
const PERFQUERY: &str = r#"for word; do case $last in -C) device=$word ;; esac; last=$word; done
case "$*" in
*-x*) [ ! -e narrow ] || exit 255; echo '# Port extended counters: Lid 7 port 1 (CapMask: 0x5A00 CapMask2: 0x0000002)' ;;
*) echo '# Port counters: Lid 7 port 1 (CapMask: 0x5A00)' ;;
esac
echo "SymbolErrorCounter:....$(cat class/infiniband/$device/ports/1/counters/symbol_error)""#;

struct Adapter {
    name: String,
    errors: u64,
    /// The errors that no check has accounted for yet.
    untold: u64,
    /// The errors that were said to be unjudged. A source that was used before may still tell them.
    skipped: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    None,
    FailedLoad,
    FailedSave,
    Stop,
    Damage,
    GarbledCounter,
    AdapterAway,
    NoAdapters,
}

#[test]
fn each_error_is_told_exactly_once_or_is_said_to_be_unjudged() {
    use Mishap::*;
    let (mut told, mut unjudged) = (0, 0);
    for seed in 0..6 {
        let (mut random, tree) = (Rng::with_seed(seed), Scratch::in_memory());
        let mut adapters = [1, 2, 3].map(|guid| {
            tree.add_port(&format!("d{guid}"), 1).guid(guid);
            Adapter { name: format!("d{guid}"), errors: 0, untold: 0, skipped: 0 }
        });
        let perfquery =
            format!("--source perfquery --perfquery {}", tree.script("perfquery", PERFQUERY));
        let files = format!("--since {tree}/baseline --save {tree}/baseline");
        let (mut source, mut sources_seen) = ("", [Some(""); 3]);
        run(&format!("check --sysfs {tree} {files}")).exits(0);

        for step in 0..60 {
            for adapter in &mut adapters {
                let added = random.u64(..3) * random.u64(..100);
                (adapter.errors, adapter.untold) = (adapter.errors + added, adapter.untold + added);
                tree.port(&adapter.name, 1).counter("symbol_error", adapter.errors);
            }
            if random.u8(..3) == 0 {
                rename(&tree, &mut adapters, &mut random, step);
            }
            if random.u8(..8) == 0 {
                source = random.choice(["", "wide", "narrow"]).unwrap();
                tree.sh(if source == "narrow" { ": >narrow" } else { "rm -f narrow" });
            }
            let mishaps =
                [FailedLoad, FailedSave, Stop, Damage, GarbledCounter, AdapterAway, NoAdapters];
            let mishap = if random.bool() { None } else { random.choice(mishaps).unwrap() };
            let flags = format!("{files} {}", if source.is_empty() { "" } else { &perfquery });
            let result = check(&tree, &flags, mishap, &adapters[0].name);
            let context = format!("seed {seed}, step {step}, {mishap:?}: {}", result.stdout);
            if mishap == Stop {
                assert_eq!((result.code, &*result.stdout), (3, ""), "{context}");
                continue;
            }
            let verdict: Value = serde_json::from_str(&result.stdout).unwrap();
            let line = verdict["line"].as_str().unwrap();
            if mishap == Damage {
                sources_seen = [Option::None; 3];
            }
            for (index, adapter) in adapters.iter_mut().enumerate() {
                let findings = verdict["findings"].as_array().unwrap().iter();
                let own: Vec<&Value> = findings.filter(|it| it["device"] == adapter.name).collect();
                let added: u64 = own.iter().filter_map(|finding| finding["added"].as_u64()).sum();
                let is_unread = matches!(mishap, FailedLoad | NoAdapters)
                    || (index == 0 && matches!(mishap, GarbledCounter | AdapterAway));
                if is_unread {
                    assert!(added == 0 && result.code >= 1, "{context}");
                    continue;
                }
                if sources_seen[index] == Some(source) {
                    assert_eq!(added, adapter.untold, "{context}");
                    assert!(added <= 10 || result.code != 0, "{context}");
                    told += usize::from(added > 0);
                } else if let Some(old) = added.checked_sub(adapter.untold) {
                    assert!(old <= adapter.skipped, "{context}");
                } else {
                    let is_said = own.iter().any(|finding| finding["problem"] == "not_checked");
                    assert!(added == 0 && (is_said || line.contains("damaged")), "{context}");
                    unjudged += 1;
                }
                // After a failed save the next check tells the same errors again, and the line says why.
                if mishap == FailedSave {
                    assert!(line.contains("cannot write") && result.code != 0, "{context}");
                } else {
                    adapter.skipped = adapter.skipped + adapter.untold - added;
                    (adapter.untold, sources_seen[index]) = (0, Some(source));
                }
            }
        }
    }
    assert!(told > 200 && unjudged > 50, "{told} {unjudged}");
}

/// Swaps the names of two adapters, or gives one a new name.
fn rename(tree: &Scratch, adapters: &mut [Adapter; 3], random: &mut Rng, step: usize) {
    let (first, second, mut name) = (random.usize(..3), random.usize(..3), format!("new{step}"));
    for index in [first, second, first].into_iter().take(if first == second { 1 } else { 3 }) {
        tree.rename_device(&adapters[index].name, &name);
        std::mem::swap(&mut adapters[index].name, &mut name);
    }
}

/// Runs one check with this mishap, which lasts no longer than that. `first` is the adapter it hits.
fn check(tree: &Scratch, flags: &str, mishap: Mishap, first: &str) -> Run {
    let arguments = format!("check --format json --expect-ports 3 --sysfs {tree} {flags}");
    let moved_aside = |name: &str, stand_in: &str| {
        tree.sh(&format!("mv {name} aside; {stand_in}"));
        let result = run(&arguments);
        // What has taken the stand-in's place was written by the check.
        tree.sh(&format!("[ -f {name} -a ! -L {name} -a {name} = baseline ] || {{ rm -rf {name}; mv aside {name}; }}"));
        result
    };
    let counter = tree.port(first, 1).path("counters/symbol_error");
    match mishap {
        Mishap::None => run(&arguments),
        Mishap::FailedLoad => moved_aside("baseline", "ln -s /proc/self/mem baseline"),
        Mishap::FailedSave => limited("--fsize=20", &arguments).run(),
        Mishap::Stop => already_stopped(&arguments).run(),
        Mishap::Damage => {
            tree.write("baseline", tree.read("baseline").replacen("port 0x", "port 0x1", 1));
            run(&arguments)
        }
        Mishap::GarbledCounter => moved_aside(&counter, &format!("echo garbled >{counter}")),
        Mishap::AdapterAway => moved_aside(&format!("class/infiniband/{first}"), ""),
        Mishap::NoAdapters => moved_aside("class/infiniband", ""),
    }
}
