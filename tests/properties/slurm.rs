use serde_json::Value;

use crate::damage::survives;
use crate::support::*;

fn json_body() -> Vec<u8> {
    let reply = fixture_bytes("slurm/22.05.8/rest-nodes-v0.0.38.http");
    let mut list: Value =
        serde_json::from_str(String::from_utf8_lossy(&reply).split_once("\r\n\r\n").unwrap().1)
            .unwrap();
    list["nodes"].as_array_mut().unwrap().retain(|node| node["gres"] != "");
    serde_json::to_vec_pretty(&list).unwrap()
}

#[test]
fn damaged_output_gives_a_valid_page_or_none() {
    let body = json_body();
    let chunks = body
        .chunks(200)
        .flat_map(|part| [format!("{:x}\r\n", part.len()).as_bytes(), part, b"\r\n"].concat());
    let chunked = [
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n".to_vec(),
        chunks.collect(),
        b"0\r\n\r\n".to_vec(),
    ];
    survives("json", &body);
    survives("http", &chunked.concat());
    for (target, path) in [
        ("sacctmgr", "24.11.5/stats.txt"),
        ("sacctmgr", "19.05/stats.txt"),
        ("scontrol", "24.11.5/scontrol-show-nodes-time-format-env.txt"),
        ("scontrol", "24.11.5/scontrol-show-node-multiline-comment-oneliner.txt"),
    ] {
        survives(target, &fixture_bytes(&format!("slurm/{path}")));
    }
}
