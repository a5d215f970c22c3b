//! collectd's exec plugin.

use crate::public_binary;
use crate::support::services::daemon;
use crate::support::*;

#[test]
fn all_six_types_arrive_for_two_adapters() {
    all_six_types_arrive(&stock_types());
}

/// Before 5.12, collectd had no type for InfiniBand.
#[test]
fn so_they_do_with_the_types_of_an_older_collectd() {
    let stock = stock_types();
    let older: String =
        stock.split_inclusive('\n').filter(|line| !line.starts_with("ib_")).collect();
    assert!(older.len() < stock.len());
    all_six_types_arrive(&older);
}

fn stock_types() -> String {
    std::fs::read_to_string("/usr/share/collectd/types.db").unwrap()
}

fn all_six_types_arrive(own_types: &str) {
    let tree = Scratch::sysfs("mlx5");
    let own_types = tree.write("types.db", own_types);
    tree.sh("cp -a class/infiniband/mlx5_1 'class/infiniband/odd \"name\"'; rm 'class/infiniband/odd \"name\"/ports/1/counters/VL15_dropped'");
    let (program, types) = (public_binary(&tree), project("dist/collectd/types.db"));
    let configuration = format!(
        r#"Hostname "n1"
        FQDNLookup false
        Interval 1
        BaseDir "{tree}"
        TypesDB "{own_types}" "{types}"
        LoadPlugin exec
        LoadPlugin csv
        <Plugin exec>
          Exec "nobody" "{program}" "ib" "--format" "collectd" "--sysfs" "{tree}"
        </Plugin>
        <Plugin csv>
          DataDir "{tree}/csv"
          StoreRates false
        </Plugin>
        "#
    );
    let mut collectd =
        daemon(&format!("collectd -f -C {}", tree.write("collectd.conf", configuration)));
    for (device, kind, expected) in [
        ("mlx5_0", "octets", &[324_938_271_560_492.0, 319_506_172_843_948.0][..]),
        ("mlx5_0", "packets", &[90_123_456_789.0, 88_765_432_101.0]),
        ("mlx5_0", "linkerror", &[0.0, 0.0, 1.0, 0.0]),
        ("mlx5_0", "rcverror", &[0.0; 3]),
        ("mlx5_0", "pkgerror", &[0.0; 2]),
        ("mlx5_0", "speed", &[100.0]),
        ("mlx5_1", "octets", &[4e6, 8e6]),
        ("mlx5_1", "packets", &[3000.0, 4000.0]),
        ("mlx5_1", "linkerror", &[1.0, 2.0, 3.0, 10.0]),
        ("mlx5_1", "rcverror", &[4.0, 5.0, 11.0]),
        ("mlx5_1", "pkgerror", &[12.0, 7.0]),
        ("mlx5_1", "speed", &[50.0]),
        ("odd*name*", "pkgerror", &[f64::NAN, 7.0]),
    ] {
        let second_row = eventually(&format!("{device} {kind}"), || {
            let rows = tree
                .sh(&format!("cat csv/n1/infiniband-{device}/ib_{kind}-port1-* 2>/dev/null || :"));
            rows.lines().nth(2).map(String::from)
        });
        let values: Vec<f64> =
            second_row.split(',').skip(1).map(|value| value.parse().unwrap()).collect();
        assert_eq!(format!("{values:?}"), format!("{expected:?}"), "{device} {kind}");
    }
    collectd.stop("TERM");
}
