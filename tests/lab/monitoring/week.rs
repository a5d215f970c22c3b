//! A real Prometheus that holds a made-up week of 10 nodes, as the collectors and the rules would have written it.
//!
//! All times are minutes before `NOW`. `questions.rs` shows that the real rules give these series.
//!
//! | Job | Nodes | What happens |
//! |---|---|---|
//! | 4711 | n017, n018 | It runs for 3 hours, over 6 days ago, and meets every kind of fault. |
//! | 4712, 4713 | n017 | They run over the same cable. Only the second has errors. |
//! | 4714 | n017 | It runs after that cable has been moved, and n019 has taken its switch port. |
//! | 4715 | n013, n014 | n014 has no data about its ports for the second half. |
//! | 4716 | n015 | All data about its node stops before its end. |
//! | 4717 | n016 | Its first half is more than a week ago. |
//! | 4718 | n012 | It runs for a minute, and its errors are read only after its end. |
//! | 4719 | n020 | Its node's file is stale for the second half. |
//! | 4720 | n019 | It still runs. |

use std::collections::BTreeMap;
use std::fmt::Write;
use std::process::Command;

use serde_json::Value;

use crate::support::services::*;
use crate::support::*;

pub const NOW: u32 = 1_700_000_100;
const START: u32 = 7 * 1440 + 200;
const NODES: std::ops::RangeInclusive<u32> = 11..=20;
/// Prometheus's default is 50 million. This fleet is 200 times smaller than one of 2,000 nodes.
const MAX_SAMPLES: u32 = 250_000;

/// The first minute, which is not part of it, and the last.
type Span = (u32, u32);

const ALWAYS: Span = (START, 0);
pub const JOB_4711: Span = (9600, 9420);

pub fn time_of(minutes_ago: u32) -> u32 {
    NOW - 60 * minutes_ago
}

fn node(number: u32) -> String {
    format!(r#"job="node",instance="n{number:03}:9100""#)
}

fn port(number: u32, device: u32) -> String {
    format!(r#"{},device="mlx5_{device}",port="1""#, node(number))
}

/// The samples, in OpenMetrics.
#[derive(Default)]
struct Samples(String);

impl Samples {
    /// A long series has a sample only every 4 minutes, which queries cannot tell from more.
    fn vary(&mut self, name: &str, labels: &str, (from, to): Span, value: impl Fn(u32) -> f64) {
        let step = if from - to > 300 { 4 } else { 1 };
        for minute in (to..from).step_by(step).rev() {
            // No sample is on the edge of a window, where Prometheus's versions differ.
            let (value, time) = (value(minute), time_of(minute) - 10);
            writeln!(self.0, "{name}{{{labels}}} {value} {time}").unwrap();
        }
    }

    fn add(&mut self, name: &str, labels: &str, span: Span, value: f64) {
        self.vary(name, labels, span, |_| value);
    }

    /// The counter adds `rate` a second. A file cannot hold the mark with which Prometheus ends a series, so
    /// this ends with a 0.
    fn errors(&mut self, port: &str, kind: &str, (from, to): Span, rate: f64) {
        let [end, class, counter] = kind.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let labels =
            format!(r#"{port},end="{end}",class="{class}",counter="{counter}",window="5m""#);
        let in_window = |now: u32| (now..now + 5).filter(|it| (to..from).contains(it)).count();
        let added = |now| 60.0 * rate * in_window(now) as f64;
        self.vary("infiniband_recent_errors", &labels, (from, to.saturating_sub(5)), added);
    }

    fn job(&mut self, id: u32, nodes: &[u32], span: Span) {
        for &number in nodes {
            let labels = format!(r#"{},jobid="{id}""#, node(number));
            self.add("slurm_node_job_info", &format!(r#"{labels},uid="1000""#), span, 1.0);
            self.add(
                "slurm_node_job_start_timestamp_seconds",
                &labels,
                span,
                time_of(span.0).into(),
            );
        }
    }

    fn cable(&mut self, number: u32, device: u32, switch_port: u32, span: Span) {
        let (near, leaf) = (port(number, device), device + 4);
        let far =
            format!(r#"peer_name="leaf{leaf:02}",peer_port="{switch_port}",peer_guid="0x{leaf}""#);
        self.add("port:infiniband_far_end:info", &format!("{near},{far}"), span, 1.0);
    }

    /// The series that every node and port has, which are what can exhaust a query.
    fn fleet(&mut self) {
        for number in NODES {
            let with_gap = [(START, 2943), (2800, 0)];
            for &span in if matches!(number, 14 | 15) { &with_gap[..] } else { &[ALWAYS] } {
                self.add("instance:infiniband_fabric_ports:count", &node(number), span, 8.0);
            }
            for &span in if number == 15 { &with_gap[..] } else { &[ALWAYS] } {
                self.add("slurm_node_jobs", &node(number), span, 1.0);
            }
            for device in 0..8 {
                self.link(number, device);
            }
        }
        for id in 1..=5 {
            self.job(id, &[11, 12, 13, 14, 16, 18, 19, 20], ALWAYS);
        }
        // At 2,000 nodes, this stands for 200 links that have errors and drops all week.
        self.errors(&port(11, 0), "near link symbol_error", ALWAYS, 1.0);
        self.errors(&port(11, 0), "near drop out_of_buffer", ALWAYS, 1.0);
    }

    fn link(&mut self, number: u32, device: u32) {
        let labels = port(number, device);
        let moved_to = match (number, device) {
            (17, 3) => Some(30),
            (19, 3) => Some(12),
            _ => None,
        };
        self.cable(number, device, number - 5, (START, moved_to.map_or(0, |_| 2000)));
        moved_to.inspect(|&switch_port| self.cable(number, device, switch_port, (1900, 0)));

        let ticks = if (number, device) == (18, 2) { 5000.0 } else { 100.0 };
        for (end, ticks) in [("", ticks), ("peer_", 2.0 * ticks)] {
            let total = |minute| 60.0 * ticks * f64::from(START - minute);
            self.vary(&format!("infiniband_{end}port_transmit_wait_total"), &labels, ALWAYS, total);
        }
        let waits = format!(r#"{labels},counter="port_xmit_wait""#);
        self.add("counter:infiniband_peer_events:rate5m", &waits, ALWAYS, 2.0 * ticks);
        let share = |minute| match (number, device, minute) {
            (17, 0, 9500..9510) => 0.9,
            (_, _, 9000..9010) => 1.0,
            _ => 0.5,
        };
        self.vary("port:infiniband_transmit_utilisation:ratio", &labels, ALWAYS, share);
    }

    fn job_4711(&mut self) {
        self.job(4711, &[17, 18], JOB_4711);
        let (bad, full) = (port(17, 3), format!(r#"{},counter="port_xmit_wait""#, port(18, 7)));
        self.errors(&bad, "near link symbol_error", (9550, 9520), 1.0);
        self.errors(&bad, "far link port_rcv_errors", (9550, 9540), 0.5);
        self.errors(&bad, "near link_down link_downed", (9540, 9539), 1.0 / 60.0);
        self.errors(&port(18, 0), "near drop out_of_buffer", (9540, 9510), 2.0);
        self.errors(&port(18, 0), "far drop port_xmit_discards", (9540, 9537), 1.0);
        self.errors(&port(18, 4), "near transport packet_seq_err", (9540, 9534), 0.25);
        let slow = format!(r#"{},problem="slow""#, port(18, 1));
        self.add("port:infiniband_fault:info", &slow, (9503, 9502), 1.0);
        let alert = format!(r#"{},device="mlx5_5",alertname="InfinibandPcieLinkSlow""#, node(18));
        self.add("ALERTS", &alert, (9503, 9502), 1.0);
        self.add("infiniband_saturated", &full, (9430, 9400), 1.0);
        self.add("infiniband_peer_saturated", &full, (9430, 9400), 1.0);
    }

    fn other_jobs(&mut self) {
        self.job(4712, &[17], (9000, 8940));
        self.job(4713, &[17], (5030, 4985));
        self.errors(&port(17, 3), "near link symbol_error", (5010, 5000), 4.0);
        self.job(4714, &[17], (600, 540));
        self.job(4715, &[13, 14], (3000, 2880));
        self.job(4716, &[15], (3000, 2943));
        self.job(4717, &[16], (10200, 9960));
        self.job(4718, &[12], (703, 702));
        self.errors(&port(12, 0), "near link symbol_error", (702, 701), 2.0);
        self.job(4719, &[20], (3000, 2880));
        let stale = format!(r#"{},collector="ib""#, node(20));
        self.add("collector:hpc_textfile_stale:seconds", &stale, (2940, 2800), 700.0);
        self.job(4720, &[19], (60, 0));
    }

    /// n017's first port is at 400 Gb/s, and corrects 4000 bits a second. Its second has a counter that stays 0.
    fn corrected_bits(&mut self) {
        for (device, bits) in [(0, 4000.0), (1, 0.0)] {
            let (port, span) = (port(17, device), (20, 0));
            let identity = format!(r#"{port},netdev="ib{device}""#);
            self.add("infiniband_port_identity_info", &identity, span, 1.0);
            self.add("infiniband_rate_bytes_per_second", &port, span, 50e9);
            let interface = format!(r#"{},device="ib{device}""#, node(17));
            let total = |minute| 60.0 * bits * f64::from(START - minute);
            self.vary("node_ethtool_received_corrected_bits_phy", &interface, span, total);
        }
    }

    fn drains(&mut self) {
        for (name, reason, span) in [
            ("n011", "waits for a new fan", (3000, 0)),
            ("n012", "Not responding", (1200, 1100)),
            ("n017", "mlx5_3/1 DOWN [hpc-textfile 9c1e]", (501, 400)),
            ("n018", "Kill task failed", (301, 0)),
        ] {
            let labels = format!(r#"job="node",instance="head",node="{name}",reason="{reason}""#);
            self.add("slurm_node_down", &labels, span, 1.0);
        }
        for number in NODES {
            let labels = format!(r#"job="node",instance="head",node="c{number}""#);
            self.add("slurm_node_down", &labels, ALWAYS, 0.0);
        }
    }
}

pub struct Week {
    _prometheus: Process,
    _files: Scratch,
    pub address: String,
}

impl Week {
    pub fn start() -> Self {
        let mut samples = Samples::default();
        samples.fleet();
        samples.job_4711();
        samples.other_jobs();
        samples.corrected_bits();
        samples.drains();
        let (files, address) = (Scratch::new(), free_address());
        let input = files.write("samples", samples.0 + "# EOF\n");
        let arguments = ["tsdb", "create-blocks-from", "--max-block-duration=500h", "openmetrics"];
        Command::new("promtool").args(arguments).args([input, files.path("db")]).run().exits(0);
        let prometheus = daemon(&format!(
            "prometheus --config.file=/dev/null --storage.tsdb.path={files}/db \
            --web.listen-address={address} --query.max-samples={MAX_SAMPLES}"
        ));
        eventually("Prometheus", || request(&address, "GET /-/ready", ""));
        Self { _prometheus: prometheus, _files: files, address }
    }

    /// Each series as the values of these labels, joined by spaces, and its own value to one decimal.
    /// There is none if Prometheus refuses the query.
    pub fn rows(&self, query: &str, time: u32, labels: &str) -> Option<BTreeMap<String, f64>> {
        let body = format!("time={time}&query={}", url_encoded(query));
        let reply = request(&self.address, "POST /api/v1/query", &body)?;
        let reply: Value = serde_json::from_str(&reply).unwrap();
        let row = |series: &Value| {
            let values = labels.split(' ').filter_map(|label| series["metric"][label].as_str());
            let value: f64 = series["value"][1].as_str().unwrap().parse().unwrap();
            (values.collect::<Vec<_>>().join(" "), (10.0 * value).round() / 10.0)
        };
        Some(reply["data"]["result"].as_array().unwrap().iter().map(row).collect())
    }

    #[track_caller]
    pub fn gives(&self, query: &str, labels: &str, expected: &[(&str, f64)]) {
        let expected = expected.iter().map(|&(row, value)| (row.to_owned(), value)).collect();
        assert_eq!(self.rows(query, NOW, labels), Some(expected), "{query}");
    }
}
