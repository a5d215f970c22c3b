//! Has promtool run the rules over what some machines served, and compares what fired.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::{Value, json};

use super::machine::{Machine, Scrape};
use super::setup::Setup;
use crate::support::exposition::Labels;
use crate::support::*;

/// No clock of a node is right. These are an hour behind Prometheus's, which starts at 0.
const CLOCK_OFFSET: i64 = -3600;

pub struct History<'a> {
    setup: &'a Setup,
    machines: Vec<&'a Machine>,
    minutes_a_step: usize,
    /// All alerts of one name that fire at one step.
    alerts: BTreeMap<(String, usize), Vec<Value>>,
    queries: Vec<Value>,
}

/// An alert that must fire.
pub struct Alert {
    name: String,
    labels: Labels,
    annotations: BTreeMap<&'static str, String>,
    is_of_ib: bool,
}

pub fn critical(name: &str, summary: &str) -> Alert {
    let annotations = BTreeMap::from([("summary", summary.to_owned())]);
    let is_of_ib = name.starts_with("Infiniband");
    Alert { name: name.into(), labels: Labels::new(), annotations, is_of_ib }
        .with("severity", "critical")
}

pub fn warning(name: &str, summary: &str) -> Alert {
    critical(name, summary).with("severity", "warning")
}

impl Alert {
    pub fn with(mut self, label: &str, value: &str) -> Self {
        self.labels.insert(label.into(), value.into());
        self
    }

    pub fn on(self, machine: &Machine) -> Self {
        let labels = machine.target_labels.iter();
        labels
            .fold(self, |alert, (name, value)| alert.with(name, value))
            .with("instance", &machine.name)
    }

    /// It is about the first port of this device, whose far end and cable are not known.
    pub fn port_of(self, device: &str) -> Self {
        let alert = self.with("device", device).with("port", "1");
        alert.saying("switch_port", "unknown").saying("cable", "unknown")
    }

    pub fn of_ib_collector(self) -> Self {
        Self { is_of_ib: true, ..self.with("collector", "ib") }
    }

    pub fn saying(mut self, annotation: &'static str, text: &str) -> Self {
        self.annotations.insert(annotation, text.into());
        self
    }
}

impl<'a> History<'a> {
    /// A step is a minute.
    pub fn of(setup: &'a Setup, machines: impl IntoIterator<Item = &'a Machine>) -> Self {
        let machines = machines.into_iter().collect();
        let (alerts, queries) = Default::default();
        Self { setup, machines, minutes_a_step: 1, alerts, queries }
    }

    pub fn with_minutes_a_step(self, minutes_a_step: usize) -> Self {
        Self { minutes_a_step, ..self }
    }

    pub fn fires(mut self, step: usize, mut alert: Alert) -> Self {
        if alert.is_of_ib && alert.labels.contains_key("instance") {
            alert.labels.extend(owned(self.setup.own_labels));
        }
        let expected = json!({"exp_labels": alert.labels, "exp_annotations": alert.annotations});
        self.alerts.entry((alert.name, step)).or_default().push(expected);
        self
    }

    pub fn stays_quiet(mut self, step: usize, name: &str) -> Self {
        self.alerts.insert((name.into(), step), Vec::new());
        self
    }

    /// The query gives these series, each as its labels and its value.
    pub fn gives(mut self, step: usize, query: &str, series: &[(String, f64)]) -> Self {
        let samples =
            series.iter().map(|(labels, value)| json!({"labels": labels, "value": value}));
        let (time, samples) = (self.time(step), samples.collect::<Vec<_>>());
        self.queries.push(json!({"expr": query, "eval_time": time, "exp_samples": samples}));
        self
    }

    /// Also fails if, at any step, an alert fires that was not expected of its machine.
    #[track_caller]
    pub fn and_nothing_else(self) {
        let mut expected = BTreeSet::new();
        for ((name, _), alerts) in &self.alerts {
            for alert in alerts {
                let instance = alert["exp_labels"]["instance"].as_str();
                let instance = instance.map(|name| format!(", instance={name:?}"));
                expected.insert(format!("{{alertname={name:?}{}}}", instance.unwrap_or_default()));
            }
        }
        let steps = self.machines.iter().map(|machine| machine.scrapes.len()).min().unwrap();
        let ever_fired = format!(
            "group by (alertname, instance) (present_over_time(ALERTS{{alertstate='firing'}}[{}]))",
            self.time(steps)
        );
        let expected: Vec<_> = expected.into_iter().map(|labels| (labels, 1.0)).collect();
        self.gives(steps - 1, &ever_fired, &expected).holds();
    }

    #[track_caller]
    pub fn holds(self) {
        let files = self.setup.installed_files();
        let rules = files.read("rules.yml");
        files.write("rules.yml", without_fixed_actions(&rules));
        let alerts = self.alerts.iter().map(|((name, step), alerts)| {
            json!({"alertname": name, "eval_time": self.time(*step), "exp_alerts": alerts})
        });
        let groups = rules.lines().filter_map(|line| line.strip_prefix("  - name: "));
        let series = self.machines.iter().flat_map(|machine| self.input_series(machine));
        let test = json!({
            "rule_files": ["rules.yml"],
            "evaluation_interval": self.time(1),
            "group_eval_order": groups.collect::<Vec<_>>(),
            "tests": [{
                "name": self.setup.flags,
                "interval": self.time(1),
                "input_series": series.collect::<Vec<_>>(),
                "alert_rule_test": alerts.collect::<Vec<_>>(),
                "promql_expr_test": self.queries,
            }],
        });
        let file = files.write("test.json", test.to_string());
        Command::new("promtool").args(["test", "rules", &file]).run().exits(0);
    }

    fn time(&self, step: usize) -> String {
        format!("{}m", step * self.minutes_a_step)
    }

    fn input_series(&self, machine: &Machine) -> Vec<Value> {
        let mut series: BTreeMap<String, BTreeMap<usize, String>> = BTreeMap::new();
        for (step, scrape) in machine.scrapes.iter().enumerate() {
            for ((name, mut labels), value) in self.samples(step, scrape.as_ref()) {
                for (label, text) in owned(&machine.target_labels) {
                    if let Some(own) = labels.insert(label.clone(), text) {
                        labels.insert(format!("exported_{label}"), own);
                    }
                }
                labels.insert("instance".into(), machine.name.clone());
                let known = labels.iter().filter(|(_, text)| !text.is_empty());
                let pairs: Vec<_> =
                    known.map(|(label, text)| format!("{label}={text:?}")).collect();
                series
                    .entry(format!("{name}{{{}}}", pairs.join(",")))
                    .or_default()
                    .insert(step, value);
            }
        }
        let to_json = |(name, values): (String, BTreeMap<usize, String>)| {
            let word = |step: usize| match values.get(&step) {
                Some(value) => value.as_str(),
                None if step > 0 && values.contains_key(&(step - 1)) => "stale",
                None => "_",
            };
            let words: Vec<_> = (0..machine.scrapes.len()).map(word).collect();
            json!({"series": name, "values": words.join(" ")})
        };
        series.into_iter().map(to_json).collect()
    }

    /// The page, with the time of its writing on the made-up clock, and what Prometheus and node_exporter add.
    fn samples(&self, step: usize, scrape: Option<&Scrape>) -> BTreeMap<(String, Labels), String> {
        let plain = |name: &str, value: i64| ((name.to_owned(), Labels::new()), value.to_string());
        let Some(scrape) = scrape else { return BTreeMap::from([plain("up", 0)]) };
        let clock = |step: usize| (60 * step * self.minutes_a_step) as i64 + CLOCK_OFFSET;
        let mut samples = scrape.page.series.clone();
        for ((name, _), value) in &mut samples {
            if name == "hpc_textfile_collect_timestamp_seconds" {
                *value = clock(scrape.written_at).to_string();
            }
        }
        samples.extend([
            plain("up", 1),
            plain("node_time_seconds", clock(step)),
            plain("node_boot_time_seconds", scrape.booted_at.map_or(-1_000_000, clock)),
        ]);
        samples
    }
}

fn owned(labels: &[(&str, &str)]) -> Labels {
    labels.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

/// promtool compares all annotations, and a test gains nothing by repeating a fixed text.
fn without_fixed_actions(rules: &str) -> String {
    let is_fixed_action = |line: &str| line.trim().starts_with("action:") && !line.contains("{{");
    rules.split_inclusive('\n').filter(|line| !is_fixed_action(line)).collect()
}
