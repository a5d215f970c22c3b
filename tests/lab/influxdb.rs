//! InfluxDB as the reader of the line protocol.

use serde_json::{Value, json};

use crate::support::services::*;
use crate::support::*;

#[test]
fn it_returns_our_values_and_tags() {
    let (tree, address) = (Scratch::sysfs("vf"), free_address());
    let configuration = format!(
        "reporting-disabled = true\nbind-address = '{}'\n[meta]\ndir = '{tree}/meta'\n\
        [data]\ndir = '{tree}/data'\nwal-dir = '{tree}/wal'\n[http]\nbind-address = '{address}'\n",
        free_address()
    );
    let _influxd =
        daemon(&format!("influxd -config {}", tree.write("influxdb.conf", configuration)));
    let query =
        |text: &str| request(&address, "POST /query?db=ib", &format!("q={}", url_encoded(text)));
    eventually("InfluxDB", || query("CREATE DATABASE ib"));

    tree.sh("mv class/infiniband/mlx5_0 'class/infiniband/a b,c=d'");
    let mut command =
        hpc(&format!("ib --sysfs {tree} --skip-vfs --format influx --window 10ms --label empty="));
    command.args([
        "--hostname",
        "n 1",
        "--label",
        "path=C:\\x\\",
        "--label",
        "note=\"two\nlines\"",
    ]);
    request(&address, "POST /write?db=ib", &command.run().exits(0).stdout)
        .expect("the lines are accepted");

    let answer: Value =
        serde_json::from_str(&query("SELECT value FROM /.*/ GROUP BY *").unwrap()).unwrap();
    let series = answer["results"][0]["series"].as_array().unwrap();
    let tags = json!({"hostname": "n 1", "type": "node", "device": "a b,c=d", "port": "1", "lid": "0x58",
        "path": "C:\\x\u{fffd}", "note": "\"two lines\""});
    assert!(series.len() == 12 && series.iter().all(|one| one["tags"] == tags), "{answer}");
    for (name, value) in
        [("ib_recv", 4000), ("ib_xmit", 8000), ("ib_total_pkts", 300), ("ib_total_bw", 0)]
    {
        assert_eq!(series.iter().find(|one| one["name"] == name).unwrap()["values"][0][1], value);
    }
}
