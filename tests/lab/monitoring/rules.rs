//! What holds for the file of rules as a whole.

use super::setup::{ADAPTED, project_text};

/// Sites' routes, silences and dashboards depend on these.
const RELEASED_NAMES: &[&str] = &[
    "port:infiniband_receive_bytes:rate5m",
    "port:infiniband_transmit_bytes:rate5m",
    "port:infiniband_receive_utilisation:ratio",
    "port:infiniband_transmit_utilisation:ratio",
    "port:infiniband_link_errors:increase15m",
    "port:infiniband_link_up:bool",
    "port:infiniband_link_downs:increase15m",
    "counter:infiniband_link_errors:rate5m",
    "counter:infiniband_transport_errors:rate5m",
    "counter:infiniband_drops:rate5m",
    "port:infiniband_last_peer:timestamp",
    "counter:infiniband_peer_events:rate5m",
    "counter:infiniband_peer_link_errors:rate5m",
    "instance:infiniband_ports_reached:count",
    "instance:infiniband_ports_best:timestamp",
    "instance:infiniband_ports_best:count",
    "port:infiniband_in_use:bool",
    "port:infiniband_fault:info",
    "instance:infiniband_ports_lacking:count",
    "fleet:infiniband_nodes_without_subnet_manager:count",
    "port:infiniband_active_rate:bytes_per_second",
    "collector:hpc_textfile_stale:seconds",
    "collector:hpc_textfile_last_seen:timestamp",
    "collector:hpc_textfile_vanished:seconds",
    "instance:hpc_textfile_just_booted:seconds",
    "port:infiniband_link_downs:increase30m",
    "InfinibandTooFewHealthyPorts",
    "InfinibandSubnetManagerMissing",
    "InfinibandLinkFlapping",
    "InfinibandErrorsRising",
    "InfinibandFarEndErrorsRising",
    "InfinibandPacketsDropped",
    "InfinibandSlowerThanSiblings",
    "InfinibandBelowBestRate",
    "InfinibandCounterSaturated",
    "InfinibandFarEndCounterSaturated",
    "InfinibandAdapterUnreadable",
    "InfinibandPcieLinkNarrow",
    "InfinibandPcieLinkSlow",
    "HpcTextfileCollectionFailed",
    "HpcTextfileValuesUnreadable",
    "HpcTextfileStale",
    "HpcTextfileVanished",
    "HpcTextfileNeverRan",
    "HpcTextfileRejected",
    "SlurmNodesDown",
    "SlurmNodesDrained",
    "SlurmRollupStalled",
];

#[test]
fn released_names_stay_also_under_another_prefix() {
    let rules = ADAPTED.installed_files().read("rules.yml");
    for name in RELEASED_NAMES {
        let is_defined = |kind| rules.contains(&format!("- {kind}: {name}\n"));
        assert!(is_defined("record") || is_defined("alert"), "{name}");
    }
}

#[test]
fn no_rule_reads_more_than_an_hour() {
    let rules = project_text("dist/prometheus/rules.yml");
    let bracketed = rules.split('[').skip(1).map(|rest| rest.split([']', ':']).next().unwrap());
    // A bare number is an argument's index in a template, and `^` starts a class in a regular expression.
    for window in bracketed.filter(|text| text.parse::<u8>().is_err() && !text.starts_with('^')) {
        assert!(["5m", "10m", "15m", "30m", "1h"].contains(&window), "{window}");
    }
}

#[test]
fn each_alert_has_an_action_and_a_row_in_the_manual() {
    let (rules, manual) =
        (project_text("dist/prometheus/rules.yml"), project_text("docs/alerts.md"));
    for alert in rules.split("- alert: ").skip(1) {
        let name = alert.lines().next().unwrap();
        assert!(alert.contains(" action: "), "{name}");
        assert!(manual.contains(&format!("\n| {name} |")), "{name}");
    }
}

/// A site may turn these intervals on. promtool ignores them, so no other test would notice such a delay.
#[test]
fn no_critical_alert_and_no_other_group_waits_for_a_slow_group() {
    let rules = project_text("dist/prometheus/rules.yml").replace("# interval: ", "interval: ");
    let (slow, others): (Vec<_>, Vec<_>) =
        rules.split("  - name: ").partition(|group| group.contains("\n    interval: "));
    assert_eq!(slow.len(), 2);
    // Comments and the lookups of annotations may name any record.
    let is_logic = |line: &&str| !line.trim_start().starts_with('#') && !line.contains("{{");
    let logic: String = others.iter().flat_map(|group| group.lines()).filter(is_logic).collect();
    for group in slow {
        assert!(group.contains("\n    interval: 3m\n") && !group.contains("severity: critical"));
        for record in group.lines().filter_map(|line| line.trim().strip_prefix("- record: ")) {
            assert!(!logic.contains(record), "{record}");
        }
    }
}
