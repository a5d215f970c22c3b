//! What holds for the file of rules as a whole.

use super::setup::{ADAPTED, project_text};

/// Sites' routes, silences and dashboards depend on these.
const RELEASED_NAMES: [&str; 19] = [
    "port:infiniband_receive_bytes:rate5m",
    "port:infiniband_transmit_bytes:rate5m",
    "port:infiniband_receive_utilisation:ratio",
    "port:infiniband_transmit_utilisation:ratio",
    "port:infiniband_link_errors:increase15m",
    "port:infiniband_link_downs:increase15m",
    "InfinibandTooFewHealthyPorts",
    "InfinibandLinkFlapping",
    "InfinibandErrorsRising",
    "InfinibandCounterSaturated",
    "InfinibandPcieLinkNarrow",
    "HpcTextfileCollectionFailed",
    "HpcTextfileValuesUnreadable",
    "HpcTextfileStale",
    "HpcTextfileVanished",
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
    // A bare number is an argument's index in a template.
    for window in bracketed.filter(|text| text.parse::<u8>().is_err()) {
        assert!(["5m", "10m", "15m", "30m", "1h"].contains(&window), "{window}");
    }
}

#[test]
fn each_alert_has_an_action_a_row_in_the_manual_and_a_test() {
    let (rules, manual) =
        (project_text("dist/prometheus/rules.yml"), project_text("docs/alerts.md"));
    let tests = [include_str!("alerts.rs"), include_str!("collection_alerts.rs")].concat();
    for alert in rules.split("- alert: ").skip(1) {
        let name = alert.lines().next().unwrap();
        assert!(alert.contains(" action: "), "{name}");
        assert!(manual.contains(&format!("\n| {name} |")), "{name}");
        assert!(tests.contains(&format!("\"{name}\"")), "{name}");
    }
}
