//! A strict reader of the Prometheus text format, written apart from the product's writer.

use std::collections::{BTreeMap, BTreeSet};

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metrics {
    /// Values stay text, so that no digit of a large one is lost.
    pub series: BTreeMap<(String, Labels), String>,
    pub types: BTreeMap<String, String>,
}

impl Metrics {
    /// Panics unless the text keeps every rule that our files promise.
    pub fn parse(text: &str) -> Self {
        assert!(text.is_empty() || text.ends_with('\n'), "no final newline");
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "a control character");
        let (mut metrics, mut helped, mut family) = (Self::default(), BTreeSet::new(), "");
        for line in text.lines() {
            if let Some(rest) = line.strip_prefix("# HELP ") {
                family = rest.split_once(' ').expect(line).0;
                assert!(helped.insert(family), "a family comes twice: {line}");
            } else if let Some(rest) = line.strip_prefix("# TYPE ") {
                let (name, kind) = rest.split_once(' ').expect(line);
                assert!(name == family && ["gauge", "counter"].contains(&kind), "{line}");
                assert!(metrics.types.insert(name.into(), kind.into()).is_none(), "{line}");
            } else {
                let (key, value) = line.rsplit_once(' ').expect(line);
                let key = series(key);
                assert!(key.0 == family && metrics.types.contains_key(family), "astray: {line}");
                let is_level = family.ends_with("_dbm") || family.ends_with("_celsius");
                let digits = match value.split_once("e-") {
                    Some((coefficient, _)) if family.ends_with("_bit_error_ratio") => coefficient,
                    _ => value.strip_prefix('-').filter(|_| is_level).unwrap_or(value),
                };
                assert!(
                    value.parse::<f64>().is_ok() && !digits.contains(['e', '-', 'N']),
                    "{line}"
                );
                assert!(metrics.series.insert(key, value.into()).is_none(), "twice: {line}");
            }
        }
        metrics
    }

    /// For other programs' output.
    pub fn parse_loosely(text: &str) -> Self {
        let samples = text.lines().filter(|line| !line.starts_with('#') && !line.is_empty());
        let pairs = samples.map(|line| line.rsplit_once(' ').expect(line));
        Self {
            series: pairs.map(|(key, value)| (series(key), value.into())).collect(),
            ..Self::default()
        }
    }

    /// The values of the series that have this name and at least these labels.
    pub fn all(&self, selector: &str) -> Vec<&str> {
        let (name, wanted) = series(selector);
        let fits =
            |labels: &Labels| wanted.iter().all(|(key, value)| labels.get(key) == Some(value));
        let found = self.series.iter().filter(|((n, labels), _)| *n == name && fits(labels));
        found.map(|(_, value)| value.as_str()).collect()
    }

    pub fn get(&self, selector: &str) -> Option<&str> {
        let values = self.all(selector);
        assert!(values.len() <= 1, "{selector} selects {values:?}");
        values.first().copied()
    }

    pub fn number(&self, selector: &str) -> f64 {
        self.get(selector).unwrap_or_else(|| panic!("no {selector}")).parse().unwrap()
    }

    /// Each line is a selector and its value, or `-` for a series that must be absent.
    #[track_caller]
    pub fn expect(&self, lines: &str) {
        assert!(!lines.trim().is_empty(), "no series is named");
        for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (selector, value) = line.rsplit_once(' ').unwrap();
            assert_eq!(self.get(selector).unwrap_or("-"), value, "{selector}");
        }
    }

    /// Without the status series.
    pub fn data(&self) -> BTreeMap<(String, Labels), String> {
        let is_status = |name: &str| {
            ["hpc_textfile_", "slurm_exporter_", "infiniband_check_status", "infiniband_finding"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        self.series.clone().into_iter().filter(|((name, _), _)| !is_status(name)).collect()
    }

    /// The distinct values of a label within a family.
    pub fn labels(&self, name: &str, label: &str) -> Vec<&str> {
        let family = self.series.keys().filter(|(n, _)| n == name);
        let values: BTreeSet<&str> = family.map(|(_, labels)| labels[label].as_str()).collect();
        values.into_iter().collect()
    }
}

fn series(text: &str) -> (String, Labels) {
    let (name, mut rest) = text.split_once('{').unwrap_or((text, "}"));
    let mut labels = Labels::new();
    assert!(is_name(name), "{text}");
    while rest != "}" {
        let (label, quoted) = rest.split_once("=\"").expect(text);
        let (mut value, mut characters) = (String::new(), quoted.chars());
        loop {
            value.push(match characters.next().expect(text) {
                '"' => break,
                '\\' => match characters.next().expect(text) {
                    'n' => '\n',
                    itself @ ('"' | '\\') => itself,
                    _ => panic!("an unknown escape: {text}"),
                },
                other => other,
            });
        }
        assert!(is_name(label) && labels.insert(label.into(), value).is_none(), "{text}");
        rest = characters.as_str();
        assert!(rest == "}" || rest.starts_with(','), "{text}");
        rest = rest.strip_prefix(',').unwrap_or(rest);
    }
    (name.into(), labels)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && !text.starts_with("__")
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
