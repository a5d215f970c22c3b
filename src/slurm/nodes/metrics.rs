//! The metrics of the nodes.

use super::cluster::{Cluster, NodeResources};
use super::inventory::Amounts;
use super::state::{self, STATE_GAUGES, STATUSES};
use super::totals::{Gpus, Pool, Totals};
use crate::exposition::{Family, Page, Type};
use crate::slurm::names::{Table, labels};
use crate::text::Fixed;

/// A gauge's name, its help, and a function that returns its value.
type Gauge<T> = (&'static str, &'static str, fn(&T) -> Option<u64>);

#[rustfmt::skip]
const OF_CLUSTER: &[Gauge<Totals>] = &[
    ("cpus_total", "CPUs of all nodes.", |all| Some(all.cpus.total)),
    ("cpus_alloc", "CPUs allocated to jobs.", |all| Some(all.cpus.allocated)),
    ("cpus_idle", "Spare CPUs on nodes that take jobs.", |all| Some(all.cpus.idle)),
    ("cpus_other", "Spare CPUs on down or drained nodes.", |all| Some(all.cpus.other)),
    ("cpus_available", AVAILABLE, |all| Some(all.cpus_available)),
    ("gpus_total", "GPUs of all nodes.", |all| Some(all.gpus.total)),
    ("gpus_alloc", "GPUs allocated to jobs.", |all| Some(known(&all.gpus)?.allocated)),
    ("gpus_idle", "Spare GPUs on nodes that take jobs.", |all| Some(known(&all.gpus)?.idle)),
    ("gpus_other", "Spare GPUs on down or drained nodes.", |all| Some(known(&all.gpus)?.other)),
];

#[rustfmt::skip]
const OF_PARTITION: &[Gauge<Totals>] = &[
    ("partition_cpus_total", "CPUs of all nodes.", |all| Some(all.cpus.total)),
    ("partition_cpus_allocated", "CPUs allocated to jobs.", |all| Some(all.cpus.allocated)),
    ("partition_cpus_idle", "Spare CPUs that sinfo calls idle.", |all| Some(all.cpus.idle)),
    ("partition_cpus_other", "Spare CPUs on down or drained nodes.", |all| Some(all.cpus.other)),
    ("partition_cpus_available", AVAILABLE, |all| Some(all.cpus_available)),
];

#[rustfmt::skip]
const OF_NODE: &[Gauge<NodeResources>] = &[
    ("node_cpu_total", "A node's CPUs.", |node| Some(node.cpus.total)),
    ("node_cpu_alloc", "CPUs allocated to jobs.", |node| Some(node.cpus.allocated)),
    ("node_mem_total", "A node's memory, in MiB.", |node| Some(node.memory?.total)),
    ("node_mem_alloc", "Memory allocated to jobs, in MiB.", |node| Some(node.memory?.allocated)),
];

const OF_GRES: &[Gauge<Amounts>] = &[
    ("node_gres_total", "A node's generic resources.", |amounts| Some(amounts.total)),
    ("node_gres_used", "Generic resources allocated to jobs.", |amounts| amounts.used),
];

const AVAILABLE: &str = "CPUs that a job could be given now.";
const BY_STATUS: &str = "Nodes by status; each counts once.";
const BY_TYPE: &str = "GPUs by type and status; each counts once.";

pub fn render(cluster: &Cluster, page: &mut Page) {
    whole_cluster(&cluster.totals, page);
    let mut family = page.family(Type::Gauge, "gpus_by_type", BY_TYPE);
    gpus(&cluster.gpus_by_type, &["type"], &mut family);
    each_partition(cluster, page);
    states_of_each_node(cluster, page);
    resources_of_each_node(cluster, page);
}

fn known(pool: &Pool) -> Option<&Pool> {
    (!pool.use_unknown).then_some(pool)
}

fn whole_cluster(totals: &Totals, page: &mut Page) {
    page.gauge("nodes_total", "Nodes listed.", Some(totals.nodes));
    for ((_, name, help), &count) in STATE_GAUGES.iter().zip(&totals.by_state) {
        page.gauge(name, help, Some(count));
    }
    let mut family = page.family(Type::Gauge, "nodes_status", BY_STATUS);
    for ((status, _), &count) in STATUSES.iter().zip(&totals.by_status) {
        family.sample(&[("status", status.as_bytes())], Fixed::whole(count));
    }
    for (name, help, value) in OF_CLUSTER {
        page.gauge(name, help, value(totals));
    }
}

fn each_partition(cluster: &Cluster, page: &mut Page) {
    let mut family = page.family(Type::Gauge, "partition_nodes_status", BY_STATUS);
    for (name, partition) in cluster.partitions.iter() {
        for ((status, _), &count) in STATUSES.iter().zip(&partition.totals.by_status) {
            let labels = [("partition", name), ("status", status.as_bytes())];
            family.sample(&labels, Fixed::whole(count));
        }
    }
    for (name, help, value) in OF_PARTITION {
        let mut family = page.family(Type::Gauge, name, help);
        for (name, partition) in cluster.partitions.iter() {
            family.sample_if_known(&[("partition", name)], value(&partition.totals));
        }
    }
    let mut family = page.family(Type::Gauge, "partition_gpus_by_type", BY_TYPE);
    gpus(&cluster.gpus_by_partition_and_type, &["partition", "type"], &mut family);
}

fn gpus(table: &Table<Gpus>, label_names: &[&str], family: &mut Family) {
    for (key, gpus) in table.iter() {
        for (status, count) in gpus.by_status().iter().flatten() {
            let mut labels = labels(label_names, key);
            labels.extend([("status", status.as_bytes())]);
            family.sample(&labels, Fixed::whole(*count));
        }
    }
}

fn states_of_each_node(cluster: &Cluster, page: &mut Page) {
    let mut family =
        page.family(Type::Gauge, "node_state_info", "A node's base state, and each flag.");
    for (name, node) in cluster.states() {
        for state in state::words(cluster.text(node.states)) {
            family.info(&[("node", name), ("state", state)]);
        }
    }
    let mut family =
        page.family(Type::Gauge, "node_down", "1 for DOWN, DRAIN, FAIL or INVALID_REG.");
    for (name, node) in cluster.states() {
        let labels = [("node", name), ("reason", cluster.text(node.reason))];
        family.sample(&labels, Fixed::whole(node.is_down));
    }
    let mut family = page.family(Type::Gauge, "node_features_info", "A node's available features.");
    for (name, node) in cluster.states() {
        family.info(&[("node", name), ("features", cluster.text(node.features))]);
    }
}

fn resources_of_each_node(cluster: &Cluster, page: &mut Page) {
    for (name, help, value) in OF_NODE {
        let mut family = page.family(Type::Gauge, name, help);
        for (name, node) in cluster.resources() {
            family.sample_if_known(&[("node", name)], value(node));
        }
    }
    for (name, help, value) in OF_GRES {
        let mut family = page.family(Type::Gauge, name, help);
        for (key, amounts) in cluster.gres_by_node.iter() {
            family.sample_if_known(&labels(&["node", "gres_type"], key), value(amounts));
        }
    }
}
