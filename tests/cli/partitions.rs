//! What `nodes` says of partitions, available CPUs, GPU types and each node's resources.

use crate::support::samples::*;
use crate::support::*;

/// The metrics of a busy node with these generic resources.
fn with_gres(configured: &str, used: &str) -> Metrics {
    let fields = format!(
        r#","alloc_cpus":1,"real_memory":9,"alloc_memory":0,"gres":"{configured}","gres_used":"{used}""#
    );
    feed("nodes --node-resources", json_list([json_node("n", &fields)])).clean()
}

/// The allocated, shared, available and unavailable GPUs of a type.
fn gpus(metrics: &Metrics, kind: &str) -> String {
    let count = |status| {
        let selector = format!("slurm_gpus_by_type{{type=\"{kind}\",status=\"{status}\"}}");
        metrics.get(&selector).unwrap_or("-")
    };
    ["allocated", "shared", "available", "unavailable"].map(count).join("/")
}

#[test]
fn partitions_equal_sinfos() {
    for release in ["22.05.8", "24.11.5"] {
        let nodes = run(&format!("nodes --input fixtures/queue/{release}/scontrol-show-nodes.txt"));
        let sinfo = fixture_text(&format!("queue/{release}/sinfo-partitions.txt"));
        slurm::assert_partitions_equal(&nodes.clean(), &sinfo);
    }
}

#[test]
fn each_gpu_of_a_real_cluster_counts_once() {
    for release in ["22.05.8", "24.11.5"] {
        let path = format!("fixtures/slurm/{release}/scontrol-show-nodes-details.txt");
        let metrics = run(&format!("nodes --node-resources --input {path}")).clean();
        // These follow from the nodes and the jobs of tests/lab/cluster.sh.
        assert_eq!(
            ["a100", "1g.5gb", ""].map(|kind| gpus(&metrics, kind)),
            ["3/1/1/4", "0/0/2/0", "1/0/0/3"]
        );
        metrics.expect(
            r#"slurm_partition_gpus_by_type{partition="gpu",type="",status="unavailable"} 1
            slurm_partition_gpus_by_type{partition="batch",type="",status="unavailable"} 3
            slurm_partition_gpus_by_type{partition="secret"} -
            slurm_partition_nodes_status{partition="gpu",status="mixed"} 2
            slurm_node_cpu_alloc{node="mix1"} 2
            slurm_node_mem_total{node="mix1"} 16000
            slurm_node_gres_used{node="gpu1",gres_type="gpu:a100"} 3
            slurm_node_gres_total{node="gpu4",gres_type="bandwidth:lustre"} 4294967296"#,
        );
        let shards = metrics.get(r#"slurm_node_gres_used{gres_type="shard:a100"}"#);
        assert_eq!(shards, (release != "22.05.8").then_some("2"));
    }
}

#[test]
fn gres_in_all_its_forms() {
    for (configured, used, kind, expected) in [
        ("gpu:intel(r)_max:6(S:0-1)", "gpu:intel(r)_max:2(IDX:0,3)", "intel(r)_max", "2/0/4/0"),
        ("gpu:4090:8(S:0-1)", "gpu:4090:3(IDX:0-2)", "4090", "3/0/5/0"),
        ("gpu:a:2(S:0),gpu:b:1,gpu:a:2(S:1)", "gpu:a:1(IDX:0),gpu:b:1(IDX:2)", "a", "1/0/3/0"),
        ("gpu:no_consume:2", "gpu:0", "", "0/0/2/0"),
        ("gpu:1K", "gpu:(null):5(IDX:0-4)", "", "5/0/1019/0"),
        ("gpu:a:4", "gpu:3", "a", "3/0/1/0"),
        ("gpu:2(S:0),mps:200,tmp:2T", "gpu:0(IDX:N/A),mps:50(50/100,0/100),tmp:0", "", "0/1/1/0"),
        ("gpu:t:2,shard:t:8", "gpu:t:0(IDX:N/A),shard:t:8(4/4,4/4)", "t", "0/2/0/0"),
        ("gpu:t:4,shard:16", "gpu:t:1(IDX:2),shard:t:3(IDX:0-1,3)", "t", "1/3/0/0"),
        // In the last two, Slurm does not say which GPUs are meant.
        ("gpu:a:2,gpu:b:2", "gpu:1", "a", "-/-/-/-"),
        ("gpu:t:2,shard:8", "gpu:t:0,shard:2", "t", "-/-/-/-"),
    ] {
        assert_eq!(gpus(&with_gres(configured, used), kind), expected, "{used}");
    }
}

#[test]
fn available_cpus_are_those_that_a_job_could_get() {
    for (state, fields, available) in [
        ("IDLE", "CPUAlloc=0 CPUEfctv=8", 8),
        ("MIXED", "CPUAlloc=2 CPUEfctv=6", 4),
        ("ALLOCATED", "CPUAlloc=6 CPUEfctv=6", 0),
        ("IDLE+NOT_RESPONDING", "CPUAlloc=0 CPUEfctv=8", 0),
        ("MIXED+DRAIN", "CPUAlloc=2 CPUEfctv=8", 0),
        ("IDLE+POWERED_DOWN+NOT_RESPONDING", "CPUAlloc=0 CPUEfctv=8", 8),
    ] {
        let record = text_node("n", state);
        feed("nodes", record.replace("CPUAlloc=0 CPUEfctv=8", fields)).clean().expect(&format!(
            "slurm_cpus_available {available}\nslurm_partition_cpus_available {available}"
        ));
    }
}

#[test]
fn a_node_counts_once_in_each_of_its_partitions() {
    let record = text_node("n", "IDLE").replace("Partitions=secret", "Partitions=a b,c,a b");
    let metrics = feed("nodes --no-per-node", record).clean();
    assert_eq!(metrics.labels("slurm_partition_cpus_total", "partition"), ["a b", "c"]);
    assert_eq!(metrics.all("slurm_partition_cpus_total"), ["8", "8"]);
}

#[test]
fn unreadable_memory_costs_only_the_memory() {
    let record = text_node("n", "IDLE").replace("RealMemory=16000", "RealMemory=?");
    feed("nodes", &record).clean();
    feed("nodes --node-resources", &record)
        .exits(0)
        .says(&["node n", "memory"])
        .metrics()
        .expect("slurm_node_mem_total -\nslurm_node_cpu_total 8\nhpc_textfile_collect_errors 1");
}

#[test]
fn a_label_with_the_name_of_a_later_one_yields_to_it() {
    feed("nodes --label partition=site", text_node("n", "IDLE")).clean().expect(
        "slurm_cpus_total{partition=\"site\"} 8\nslurm_partition_cpus_total{partition=\"secret\"} 8",
    );
}
