//! Holds the lists of counters in `dist/prometheus/rules.yml` to the error classes of the binary.
//!
//! The tables in `src/ib/counters` are the one source of those lists. After a change to them,
//! `RENEW_GOLDEN=1 cargo test --test rules` writes the lines below each `# Generated:` again.

#[path = "support/mod.rs"]
mod support;
#[path = "lab/monitoring/tables.rs"]
mod tables;

use support::*;

const MARK: &str = "# Generated: ";
/// The family of the files of `hw_counters/` that have no metric of their own.
const SHARED_FAMILY: &str = "infiniband_hw_stat_total";

/// An error counter that `ib --lean` writes. The rules use no others.
struct Counter {
    file: String,
    class: String,
    is_standard: bool,
    metric: String,
}

/// Asks the binary for each counter's metric. Each counter has a value of its own, by which it is found.
fn counters() -> Vec<Counter> {
    let (tree, files) = (Scratch::new(), tables::classed_files());
    let value = |index: usize| (70_000 + index).to_string();
    for (index, (path, _)) in files.iter().enumerate() {
        tree.add_port(&format!("d{index}"), 1).file(path, value(index));
    }
    let page = run(&format!("ib --lean --sysfs {tree}")).clean();
    let counter = |(index, (path, class)): (usize, (String, String))| {
        let ((metric, _), _) = page.series.iter().find(|(_, text)| **text == value(index))?;
        let (folder, file) = path.split_once('/').unwrap();
        let is_standard = folder == "counters";
        Some(Counter { file: file.into(), class, is_standard, metric: metric.clone() })
    };
    files.into_iter().enumerate().filter_map(counter).collect()
}

/// Each file of `hw_counters/` that repeats a standard counter, and that counter's file.
fn repeated_files() -> Vec<(String, String)> {
    let pair = |line: &str| {
        let quoted: Vec<&str> = line.split('"').collect();
        line.contains("\", Counter::named(").then(|| (quoted[1].into(), quoted[3].into()))
    };
    let pairs: Vec<_> = tables::source("hardware.rs").lines().filter_map(pair).collect();
    assert!(!pairs.is_empty(), "the table has another layout");
    pairs
}

/// Selects these files of the shared family. A long list is split, to keep the lines short.
fn shared_selectors(files: &[&str]) -> Vec<String> {
    let selector = |files: &[&str]| {
        let operator = if files.len() == 1 { "=" } else { "=~" };
        format!("{SHARED_FAMILY}{{port!=\"\", counter{operator}\"{}\"}}", files.join("|"))
    };
    files.chunks(6).map(selector).collect()
}

/// Applies `function` to each counter, and gives each result its file's name in the label `counter`.
///
/// Only counters that rise get a series, because `label_replace` on all the others would cost more than
/// reading them. `keeps_zero` picks the exceptions.
fn terms(
    counters: &[&Counter],
    function: impl Fn(&str) -> String,
    keeps_zero: impl Fn(&Counter) -> bool,
) -> Vec<String> {
    let filter = |counter: &Counter| if keeps_zero(counter) { "" } else { " > 0" };
    let (mut shared, own): (Vec<&Counter>, Vec<&Counter>) =
        counters.iter().partition(|counter| counter.metric == SHARED_FAMILY);
    let (mut terms, mut last, repeated) = (Vec::new(), None, repeated_files());
    for counter in own {
        let mut term = function(&counter.metric);
        // bnxt_re shows some counters twice. The copy counts only on a port that lacks the standard one.
        if let Some((copy, _)) = repeated.iter().find(|(_, standard)| *standard == counter.file) {
            shared.retain(|other| other.file != *copy);
            let fallback = function(&shared_selectors(&[copy])[0]);
            term = format!("({term}\n  or ignoring (counter) {fallback})");
        }
        let (file, filter) = (&counter.file, filter(counter));
        if counter.is_standard && filter.is_empty() {
            // Every port has this series, so it costs least if it comes last and gets no label.
            last = Some(term);
        } else {
            terms.push(format!(
                r#"label_replace({term}{filter}, "counter", "{file}", "counter", "")"#
            ));
        }
    }
    let files: Vec<&str> = shared.iter().map(|counter| counter.file.as_str()).collect();
    for selector in shared_selectors(&files) {
        terms.push(function(&selector) + filter(shared[0]));
    }
    terms.extend(last);
    terms
}

/// The PromQL for what follows a mark, such as `Link rate`.
fn generate(request: &str, counters: &[Counter]) -> String {
    let (class, form) = request.split_once(' ').unwrap();
    // The far end has only the standard counters.
    let is_wanted = |counter: &&Counter| {
        counter.class == class && (counter.is_standard || !form.starts_with("peer"))
    };
    let members: Vec<_> = counters.iter().filter(is_wanted).collect();
    assert!(!members.is_empty(), "no counter has the class {class}");
    let rate = |selector: &str| format!("rate({selector}[5m])");
    let terms = match form {
        "rate" => terms(&members, rate, |_| false),
        // A port without errors has a sum of 0. All drivers that have `counters/` have port_rcv_errors.
        "increase" => terms(
            &members,
            |selector| format!("increase({selector}[15m])"),
            |counter| counter.file == "port_rcv_errors" || !counter.is_standard,
        ),
        "peer rate" => {
            let term = |Counter { file, metric, .. }: &&Counter| {
                let rate = rate(&metric.replace("infiniband_", "infiniband_peer_"));
                format!(r#"label_replace({rate} > 0, "counter", "{file}", "", "")"#)
            };
            members.iter().map(term).collect()
        }
        "peer saturated" => {
            let files: Vec<_> = members.iter().map(|counter| counter.file.as_str()).collect();
            vec![format!("infiniband_peer_saturated{{counter=~\"{}\"}}", files.join("|"))]
        }
        _ => panic!("{form} is no form of a list"),
    };
    terms.join("\nor ")
}

/// Replaces the lines below each mark, up to the first that is indented less than the mark.
fn renewed(rules: &str, counters: &[Counter]) -> String {
    let (mut text, mut lines) = (String::new(), rules.lines().peekable());
    while let Some(line) = lines.next() {
        text += &format!("{line}\n");
        if let Some(request) = line.trim_start().strip_prefix(MARK) {
            let indent = line.split_once(MARK).unwrap().0;
            while lines.next_if(|old| old.starts_with(indent)).is_some() {}
            text.extend(generate(request, counters).lines().map(|new| format!("{indent}{new}\n")));
        }
    }
    text
}

#[test]
fn the_rules_list_the_error_classes_of_the_binary() {
    let (path, counters) = (project("dist/prometheus/rules.yml"), counters());
    let mut rules = std::fs::read_to_string(&path).unwrap();
    let expected = renewed(&rules, &counters);
    if std::env::var_os("RENEW_GOLDEN").is_some() {
        std::fs::write(&path, &expected).unwrap();
        rules.clone_from(&expected);
    }
    let difference = rules.lines().zip(expected.lines()).find(|(is, wanted)| is != wanted);
    assert_eq!(difference, None, "run RENEW_GOLDEN=1 cargo test --test rules");

    // Link downs and adapter errors have too few counters for a generated list.
    for Counter { file, metric, .. } in counters.iter() {
        let spellings = match metric.as_str() {
            SHARED_FAMILY => ["\"\"", "\"|", "||", "|\""]
                .map(|ends| format!("{}{file}{}", &ends[..1], &ends[1..]))
                .to_vec(),
            _ => vec![format!("({metric}[")],
        };
        assert!(spellings.iter().any(|text| rules.contains(text)), "no rule reads {file}");
    }
}
