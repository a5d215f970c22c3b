//! What Slurm's other commands say, as an independent check of our series, and a stand-in for scontrol.

use std::collections::{BTreeMap, BTreeSet};

use super::exposition::{Labels, Metrics};

/// A stand-in for scontrol, as a script.
/// It keeps the node's reason in a file, and lists its calls. The file `others` has more records.
/// It fails while there is a file called `outage`, and never answers while there is one called `silence`.
pub const SCONTROL: &str = r#"echo "$*" >>calls
[ ! -e outage ] || exit 1
[ ! -e silence ] || exec sleep 600
case $1$3 in
shown1 | show) echo "NodeName=n1 Arch=x86_64
   State=IDLE$(test -s reason && echo +DRAIN) ThreadsPerCore=1
   Partitions=batch,debug"
    [ ! -s reason ] || echo "   Reason=$(cat reason) [root@2024-01-01T00:00:00]"
    [ "$3" ] || [ ! -e others ] || cat others ;;
updateState=DRAIN) printf %s "${4#Reason=}" >reason ;;
updateState=RESUME | updateState=UNDRAIN) : >reason ;;
*) exit 1 ;;
esac"#;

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

/// The series of `queue --owners` that are not zero, worked out from `scontrol -a show jobs`.
pub fn queue_totals(listing: &str) -> BTreeMap<String, u64> {
    let mut totals = BTreeMap::new();
    for record in listing.split("\n\n").filter(|record| record.starts_with("JobId=")) {
        let field = |key: &str| {
            let value = record.split_whitespace().find_map(|word| word.strip_prefix(key));
            value.filter(|value| !["", "(null)"].contains(value))
        };
        let tasks = field("ArrayTaskId=").map_or(1, |list| expanded(list).len() as u64);
        let state = field("JobState=").unwrap().to_lowercase();
        let tres = field("AllocTRES=").or(field("ReqTRES=")).or(field("TRES=")).unwrap();
        let each_task = |key: &str| {
            tres.split(',')
                .find_map(|item| item.strip_prefix(key))
                .map_or(0, |n| n.parse().unwrap())
        };
        let mut add = |series: String, amount: u64| {
            if amount > 0 {
                *totals.entry(format!("slurm_{series}")).or_default() += amount * tasks;
            }
        };
        add("queue_total".into(), 1);
        add(format!("queue_jobs{{state=\"{state}\"}}"), 1);
        if !["pending", "running", "suspended"].contains(&state.as_str()) {
            continue;
        }
        let user = field("UserId=").unwrap().split('(').next().unwrap();
        let partitions: BTreeSet<&str> = field("Partition=").unwrap().split(',').collect();
        add(format!("queue_{state}"), 1);
        add(format!("user_jobs_{state}{{user=\"{user}\"}}"), 1);
        for name in &partitions {
            add(format!("partition_jobs_{state}{{partition=\"{name}\"}}"), 1);
        }
        for (resource, amount) in [("cpus", each_task("cpu=")), ("gpus", each_task("gres/gpu="))] {
            match state.as_str() {
                "running" => add(format!("user_{resource}_running{{user=\"{user}\"}}"), amount),
                "pending" => add(format!("queue_{resource}_pending"), amount),
                _ => continue,
            }
            for name in &partitions {
                add(format!("partition_{resource}_{state}{{partition=\"{name}\"}}"), amount);
            }
        }
    }
    totals
}

/// Each task of a list such as `1-2,4` or `0-30:3%2`.
fn expanded(list: &str) -> Vec<usize> {
    let range = |text: &str| {
        let numbers: Vec<usize> = text.split(['-', ':']).map(|n| n.parse().unwrap()).collect();
        (numbers[0]..=*numbers.get(1).unwrap_or(&numbers[0])).step_by(*numbers.get(2).unwrap_or(&1))
    };
    list.split('%').next().unwrap().split(',').flat_map(range).collect()
}

/// The series of `metrics` that are not zero, in the families that `totals` has.
pub fn comparable(metrics: &Metrics, totals: &BTreeMap<String, u64>) -> BTreeMap<String, u64> {
    let families: BTreeSet<&str> = totals.keys().filter_map(|key| key.split('{').next()).collect();
    let series = metrics.series.iter();
    let wanted = series.filter(|((name, _), value)| families.contains(&**name) && *value != "0");
    let entry = |((name, labels), value): (&(String, Labels), &String)| {
        let labels: String = labels.iter().map(|(k, v)| format!("{{{k}=\"{v}\"}}")).collect();
        (format!("{name}{labels}"), value.parse().unwrap())
    };
    wanted.map(entry).collect()
}
