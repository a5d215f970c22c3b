//! What holds for the file of rules as a whole.

use super::setup::{ADAPTED, project_text};

/// The manual of a release has named these, so sites' routes, silences and dashboards depend on them.
const RELEASED_NAMES: &[&str] = &[
    "port:infiniband_receive_bytes:rate5m",
    "port:infiniband_transmit_bytes:rate5m",
    "port:infiniband_receive_utilisation:ratio",
    "port:infiniband_transmit_utilisation:ratio",
    "port:infiniband_link_errors:increase15m",
    "port:infiniband_link_downs:increase15m",
    "port:infiniband_link_downs:increase30m",
    "counter:infiniband_link_errors:rate5m",
    "counter:infiniband_transport_errors:rate5m",
    "counter:infiniband_drops:rate5m",
    "counter:infiniband_peer_events:rate5m",
    "counter:infiniband_peer_link_errors:rate5m",
    "port:infiniband_last_peer:timestamp",
    "port:infiniband_far_end:info",
    "port:infiniband_fault:info",
    "instance:infiniband_ports_reached:count",
    "collector:hpc_textfile_stale:seconds",
    "InfinibandTooFewHealthyPorts",
    "InfinibandSubnetManagerMissing",
    "InfinibandLinkFlapping",
    "InfinibandFarEndErrorsRising",
    "InfinibandPacketsDropped",
    "InfinibandMiscabled",
    "InfinibandWrongFirmware",
    "InfinibandCounterSaturated",
    "InfinibandFarEndCounterSaturated",
    "InfinibandAdapterUnreadable",
    "InfinibandAdapterErrorsRising",
    "InfinibandPcieLinkSlow",
    "InfinibandErrorsRising",
    "InfinibandSlowerThanSiblings",
    "InfinibandBelowBestRate",
    "InfinibandPcieLinkNarrow",
    "HpcTextfileCollectionFailed",
    "HpcTextfileDrainHeldBack",
    "HpcTextfileValuesUnreadable",
    "HpcTextfileStale",
    "HpcTextfileVanished",
    "HpcTextfileNeverRan",
    "HpcTextfileRejected",
    "SlurmNodesDown",
    "SlurmNodesDrained",
    "SlurmDbdQueueGrowing",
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
