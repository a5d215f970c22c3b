//! A few made-up nodes, each behind a real node_exporter, and a real Prometheus with the rules.
//!
//! | Node | Job | What happens once Prometheus has seen it |
//! |---|---|---|
//! | `cabled` | 4711 | Its switch port counts errors, and its link falls to half width. |
//! | `ailing` | 4711 | One port counts errors and downs, one dies, one slows, and its PCIe link degrades. Its cables are bad. |
//! | `roce` | 4712 | It is paused, and its first adapter is hot. Its links are sound. |
//! | `killed` | | Its file is an hour old. |
//! | `head` | | It has the Slurm collectors. |

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::machine::{Machine, pci_address};
use super::peer_pages::peer_page;
use super::setup::Setup;
use crate::support::compute_node::ComputeNode;
use crate::support::node::POLLING;
use crate::support::services::*;
use crate::support::*;

pub const NODES: [&str; 5] = ["cabled", "ailing", "roce", "killed", "head"];

pub struct Fleet {
    _prometheus: Process,
    hosts: [Host; 5],
    address: String,
    pub files: Scratch,
}

struct Host {
    exporter: NodeExporter,
    machine: Machine,
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

/// The page as if it had been written so many seconds ago.
fn aged(page: &str, seconds: u64) -> String {
    let line = |line: &str| match line.starts_with("hpc_textfile_collect_timestamp_seconds") {
        true => format!("{} {}\n", line.rsplit_once(' ').unwrap().0, now() - seconds),
        false => format!("{line}\n"),
    };
    page.lines().map(line).collect()
}

impl Host {
    fn start(machine: Machine) -> Self {
        let tree = &machine.tree;
        fs::create_dir_all(tree.path("textfiles")).unwrap();
        let exporter = NodeExporter::start(&format!(
            "--web.disable-exporter-metrics --collector.time --collector.hwmon --path.sysfs={tree} \
            --collector.textfile --collector.textfile.directory={tree}/textfiles"
        ));
        Self { exporter, machine }
    }

    fn publish(&self, name: &str, page: &str) {
        let tree = &self.machine.tree;
        fs::rename(tree.write("new", page), tree.path(&format!("textfiles/{name}.prom"))).unwrap();
    }

    fn collect(&self) {
        self.publish("ib", &self.machine.page());
    }

    fn run_job(&self, id: u64) {
        let node = ComputeNode::booted_at(now() - 86400);
        node.batch_job(&format!("job_{id}"), id, 1000);
        self.publish("jobs", &node.jobs().exits(0).stdout);
    }

    /// No interface here has these counters, so this stands in for node_exporter's ethtool collector.
    fn publish_ethtool(&self, count: u64) {
        let family = |counter| {
            let name = format!("node_ethtool_received_{counter}");
            format!("{name}{{device=\"ens0\"}} 0\n{name}{{device=\"ens1\"}} {count}\n")
        };
        self.publish(
            "ethtool",
            &["prio3_pause_duration", "corrected_bits_phy"].map(family).concat(),
        );
    }
}

fn roce_machine(setup: &Setup) -> Machine {
    let machine = Machine::new(setup, "roce", 0, "");
    let tree = &machine.tree;
    fs::create_dir_all(tree.path("class/hwmon")).unwrap();
    for (index, millidegrees) in [(0, 97_000), (1, 55_000)] {
        let (device, function) =
            (format!("mlx5_{index}"), format!("pci0000:17/{}", pci_address(index)));
        let port = tree.add_port(&device, 1).layer("Ethernet").counter("port_xmit_data", 0);
        let port = port.file("gid_attrs/ndevs/0", format!("ens{index}"));
        port.hw_counter("np_cnp_sent", 0).hw_counter("rp_cnp_handled", 0);
        tree.attach(&device, &function);
        tree.write(&format!("devices/{function}/net/ens{index}/dev_port"), "0\n");
        let hwmon = format!("devices/{function}/hwmon/hwmon{index}");
        tree.write(&format!("{hwmon}/name"), "mlx5\n");
        tree.write(&format!("{hwmon}/temp1_input"), format!("{millidegrees}\n"));
        tree.write(&format!("{hwmon}/temp2_input"), "40000\n");
        tree.link("../..", &format!("{hwmon}/device"));
        tree.link(&format!("../../{hwmon}"), &format!("class/hwmon/hwmon{index}"));
    }
    machine
}

fn ailing_machine(setup: &Setup) -> Machine {
    let machine = Machine::new(setup, "ailing", 3, "--expect-ports 3 --expect-rate 400");
    machine.tree.port("mlx5_0", 1).hw_counter("local_ack_timeout_err", 0);
    machine
}

fn fall_ill(tree: &Scratch) {
    let port = tree.port("mlx5_0", 1).counter("symbol_error", 5000).counter("link_downed", 4);
    let port = port.counter("port_xmit_discards", 30).hw_counter("local_ack_timeout_err", 20);
    port.counter("port_xmit_data", 1 << 36);
    tree.port("mlx5_1", 1).state(POLLING);
    tree.port("mlx5_2", 1).file("rate", "200 Gb/sec (2X NDR)");
    tree.write(&format!("devices/{}/current_link_width", pci_address(0)), "8\n");
    tree.write(&format!("devices/{}/current_link_speed", pci_address(0)), "2.5 GT/s PCIe\n");
}

impl Fleet {
    /// Returns once the rules have seen all that happens.
    pub fn start(setup: &Setup) -> Self {
        let (before, after) = (peer_page(setup, "healthy"), peer_page(setup, "half-width"));
        let plain = |name| Machine::new(setup, name, 1, "");
        let machines = [
            plain("cabled"),
            ailing_machine(setup),
            roce_machine(setup),
            plain("killed"),
            plain("head"),
        ];
        let hosts = machines.map(Host::start);
        let [cabled, ailing, roce, killed, head] = &hosts;
        cabled.publish("ib", &aged(before, 0));
        ailing.collect();
        ailing.publish(
            "cables",
            &ailing.machine.cables_page(setup, &fixture_text("mlxlink/4.33-bad.json")),
        );
        roce.collect();
        roce.publish_ethtool(0);
        killed.publish("ib", &aged(&killed.machine.page(), 3600));
        for (host, job) in [(cabled, 4711), (ailing, 4711), (roce, 4712)] {
            host.run_job(job);
        }
        for (collector, input) in [
            ("nodes", "queue/24.11.5/scontrol-show-nodes.txt"),
            ("queue", "queue/24.11.5/squeue.txt"),
            ("slurmdbd", "slurm/24.11.5/stats.txt"),
        ] {
            head.publish(collector, &feed(collector, fixture_bytes(input)).exits(0).stdout);
        }
        let sdiag = samples::sdiag_with_pending_rpcs();
        head.publish("scheduler", &feed("scheduler", sdiag).exits(0).stdout);

        let (files, address) = (setup.installed_files(), free_address());
        let configuration = files.write("prometheus.yml", configuration(setup, &hosts).to_string());
        let prometheus = daemon(&format!(
            "prometheus --config.file={configuration} --storage.tsdb.path={files}/db \
            --web.listen-address={address}"
        ));
        let fleet = Self { _prometheus: prometheus, hosts, address, files };
        let [cabled, ailing, roce, ..] = &fleet.hosts;
        fleet.await_series("sum(instance:infiniband_most_ports:count) == 7");
        fleet.await_series("count(sum_over_time(up[5m]) > 1) == 5");

        cabled.publish("ib", &aged(after, 0));
        fall_ill(&ailing.machine.tree);
        ailing.collect();
        roce.publish_ethtool(2_000_000);
        for record in ["link_errors:rate5m", "peer_link_errors:rate5m"] {
            fleet.await_series(&format!("counter:infiniband_{record}"));
        }
        fleet.await_series("port:infiniband_fault:info");
        fleet
    }

    /// It shortens the steps of subqueries to a minute and asks a minute ahead, so that one step saw the changes.
    pub fn ask(&self, query: &str) -> Option<Vec<Value>> {
        let query = query.replace(":3m]", ":1m]").replace(":5m]", ":1m]");
        let body = format!("time={}&query={}", now() + 61, url_encoded(&query));
        let reply = request(&self.address, "POST /api/v1/query", &body)?;
        serde_json::from_str::<Value>(&reply).unwrap()["data"]["result"].as_array().cloned()
    }

    #[track_caller]
    pub fn await_series(&self, query: &str) -> Vec<Value> {
        eventually(query, || self.ask(query).filter(|series| !series.is_empty()))
    }

    /// Each rule whose last evaluation failed, with its message.
    pub fn failing_rules(&self) -> Vec<String> {
        let reply = request(&self.address, "GET /api/v1/rules", "").unwrap();
        let reply: Value = serde_json::from_str(&reply).unwrap();
        let groups = reply["data"]["groups"].as_array().unwrap();
        let rules = groups.iter().flat_map(|group| group["rules"].as_array().unwrap());
        let failing = rules.filter(|rule| rule["health"] == "err");
        failing.map(|rule| format!("{}: {}", rule["name"], rule["lastError"])).collect()
    }
}

fn configuration(setup: &Setup, hosts: &[Host]) -> Value {
    let target = |host: &Host| {
        let mut labels = json!({"instance": host.machine.name});
        setup.target_labels.iter().for_each(|&(name, value)| labels[name] = value.into());
        json!({"targets": [host.exporter.address], "labels": labels})
    };
    json!({
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [{"job_name": "node", "static_configs": hosts.iter().map(target).collect::<Vec<_>>()}],
    })
}
