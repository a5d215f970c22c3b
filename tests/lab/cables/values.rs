//! Each value agrees with the register that it comes from.

use super::adapter::*;
use crate::support::*;

const BAD: Link = Link {
    status_code: 15,
    celsius: -11,
    rx_dbm: [1, 0, -15, -1],
    symbol_errors: 7,
    effective_errors: 123_456_789_012,
    lane_errors: [1, 2, 3, 1 << 40],
    raw_ber: [5, 2],
    effective_ber: [9, 3],
    symbol_ber: [14, 4],
    ..SOUND
};

/// Also checks that the tool only read, and left the adapter unlocked.
fn metrics_of(link: Link) -> Metrics {
    let node = Node::with(&[link]);
    let metrics = node.cables("").run().clean();
    let log = node.tree.read(&node.adapter(0).file("log"));
    // These two commands ask for the firmware's version and its capabilities.
    let only_reads = |line: &&str| {
        line.starts_with("GET ") || ["COMMAND icmd8007", "COMMAND icmd8400"].contains(line)
    };
    assert!(log.contains("GET 5031.03"));
    assert_eq!(log.lines().find(|line| !only_reads(line)), None);
    assert_eq!(node.adapter(0).locks(), [false; 2]);
    metrics
}

#[test]
fn the_log_would_show_a_flag_that_clears_the_counters() {
    let node = Node::with(&[SOUND]);
    node.tree.sh("./mstlink -d 0000:18:00.0 --pc");
    let log = node.tree.read(&node.adapter(0).file("log"));
    assert!(log.contains("SET 5008") || log.contains("CLEAR 5008"), "{log}");
}

#[test]
fn a_bad_ndr_link() {
    let metrics = metrics_of(BAD);
    metrics.expect(
        r#"infiniband_phy_symbol_errors_total{device="mlx5_0",port="1"} 7
        infiniband_phy_effective_errors_total 123456789012
        infiniband_phy_bit_error_ratio{stage="raw"} 2e-5
        infiniband_phy_bit_error_ratio{stage="effective"} 3e-9
        infiniband_phy_bit_error_ratio{stage="symbol"} 4e-14
        infiniband_phy_counters_age_seconds 6000
        infiniband_phy_status_code 15
        infiniband_phy_info{fec="Standard_RS-FEC - (544,514)"} 1
        infiniband_cable_info{type="Optical Module (separated)",vendor="NVIDIA",part_number="MMA4Z00-NS400",serial_number="MT0000FAKE00"} 1
        infiniband_cable_temperature_celsius -11
        infiniband_cable_temperature_limit_celsius{bound="low"} -10
        infiniband_cable_temperature_limit_celsius{bound="high"} 80
        infiniband_cable_power_limit_dbm{direction="rx",bound="low"} -10
        infiniband_cable_power_limit_dbm{direction="rx",bound="high"} 6
        infiniband_cable_power_limit_dbm{direction="tx",bound="low"} -6
        infiniband_cable_power_limit_dbm{direction="tx",bound="high"} 5"#,
    );
    assert_eq!(metrics.all("infiniband_phy_raw_errors_total"), ["1", "2", "3", "1099511627776"]);
    assert_eq!(
        metrics.all(r#"infiniband_cable_power_dbm{direction="rx"}"#),
        ["1", "0", "-15", "-1"]
    );
    assert_eq!(metrics.all(r#"infiniband_cable_power_dbm{direction="tx"}"#), ["1"; 4]);
    assert_eq!(metrics.labels("infiniband_cable_problem", "problem"), ["high_ber", "optics"]);
}

#[test]
fn sound_links_of_each_speed_and_medium_raise_nothing() {
    for speed in [Speed::Ndr, Speed::Hdr, Speed::Edr, Speed::Ethernet400] {
        for medium in [Medium::Optical, Medium::Copper] {
            let metrics = metrics_of(Link { speed, medium, ..SOUND });
            metrics.expect(
                r#"infiniband_cable_problem -
                infiniband_cable_info{serial_number="MT0000FAKE00"} 1
                infiniband_phy_bit_error_ratio{stage="raw"} 2e-9
                infiniband_phy_bit_error_ratio{stage="effective"} 0"#,
            );
            assert_eq!(
                metrics.all("infiniband_phy_raw_errors_total"),
                ["100", "200", "300", "400"]
            );
            let has_symbols = matches!(speed, Speed::Ndr | Speed::Hdr);
            assert_eq!(
                metrics.get("infiniband_phy_symbol_errors_total"),
                has_symbols.then_some("0")
            );
            let is_optical = medium == Medium::Optical;
            assert_eq!(
                metrics.get("infiniband_cable_temperature_celsius"),
                is_optical.then_some("54")
            );
            let received: &[&str] = if is_optical { &["1", "0", "-2", "-3"] } else { &[] };
            assert_eq!(metrics.all(r#"infiniband_cable_power_dbm{direction="rx"}"#), received);
        }
    }
}

#[test]
fn slower_links_are_judged_only_by_a_stated_limit() {
    let noisy =
        |speed| Link { speed, celsius: 54, rx_dbm: SOUND.rx_dbm, symbol_errors: 1 << 40, ..BAD };
    let node = Node::with(&[Speed::Hdr, Speed::Edr, Speed::Ethernet400].map(noisy));
    node.cables("").run().clean().expect("infiniband_cable_problem -");
    let judged = node.cables("--max-effective-ber 1e-12").run().clean();
    assert_eq!(judged.all(r#"infiniband_cable_problem{problem="high_ber"}"#), ["1"; 3]);
}

#[test]
fn a_link_that_is_down_has_its_module_and_no_counters() {
    let down = Link { is_up: false, status_code: 2, rx_dbm: [-40, -40, -20, -40], ..BAD };
    let metrics = metrics_of(down);
    metrics.expect(
        r#"infiniband_phy_status_code 2
        infiniband_cable_info{serial_number="MT0000FAKE00"} 1
        infiniband_cable_power_dbm{direction="rx",lane="0"} -40
        infiniband_cable_problem -"#,
    );
    assert_eq!(metrics.types.keys().filter(|name| name.contains("_phy_")).count(), 1);

    let unplugged = metrics_of(Link { medium: Medium::Unplugged, status_code: 1024, ..down });
    unplugged.expect("infiniband_phy_status_code 1024");
    assert_eq!(unplugged.data().len(), 1);
}

#[test]
fn a_link_of_two_lanes_has_half_the_allowance_and_spare_lanes() {
    let narrow =
        |symbol_errors| Link { lanes: 2, rx_dbm: [0, 0, -30, -30], symbol_errors, ..SOUND };
    let metrics = Node::with(&[narrow(7), narrow(8)]).cables("").run().clean();
    metrics.expect(r#"infiniband_cable_problem{device="mlx5_1",problem="high_ber"} 1"#);
    assert_eq!(metrics.all("infiniband_cable_problem").len(), 1);
}

#[test]
fn a_burst_on_an_old_link_shows_only_with_an_earlier_reading() {
    let old = Link { age_in_minutes: 100_000, ..SOUND };
    let node = Node::with(&[old]);
    let remembering = format!("--state-dir {}", node.tree.path("state"));
    node.cables(&remembering).run().clean().expect("infiniband_cable_problem -");
    node.adapter(0).set_counters(&Link { symbol_errors: 16, ..old });
    node.cables("").run().clean().expect("infiniband_cable_problem -");
    node.cables(&remembering)
        .run()
        .clean()
        .expect(r#"infiniband_cable_problem{problem="high_ber"} 1"#);
}

#[test]
fn a_vendors_odd_bytes_stay_text() {
    let metrics = metrics_of(Link { vendor: b"=A\"q\\\xff\x1b[0m", ..SOUND });
    let vendor = metrics.labels("infiniband_cable_info", "vendor")[0];
    assert!(vendor.starts_with("=A\"q\\\u{fffd}"), "{vendor}");
}
