use crate::damage::survives;
use crate::support::*;

#[test]
fn damaged_sysfs_values_and_perfquery_output_give_a_valid_page_or_none() {
    survives("sysfs", b"2.5 Gb/sec (1X SDR)");
    survives("sysfs", b"16.0 GT/s PCIe");
    survives("perfquery", &fixture_bytes("perfquery/session.txt"));
}
