//! What Slurm's other commands say, as an independent check of our series.

use super::Metrics;

/// `sinfo` is the output of `sinfo -a -h -o %R,%C`.
#[track_caller]
pub fn assert_partitions_equal(nodes: &Metrics, sinfo: &str) {
    let line = |partition: &str| {
        let cpus = ["allocated", "idle", "other", "total"].map(|kind| {
            nodes.get(&format!("slurm_partition_cpus_{kind}{{partition=\"{partition}\"}}")).unwrap()
        });
        format!("{partition},{}", cpus.join("/"))
    };
    let partitions = nodes.labels("slurm_partition_cpus_total", "partition");
    let mut expected: Vec<&str> = sinfo.lines().collect();
    expected.sort();
    assert_eq!(partitions.into_iter().map(line).collect::<Vec<_>>(), expected);
}
