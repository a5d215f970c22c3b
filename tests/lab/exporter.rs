//! node_exporter as a second opinion, and as the reader of our files.

use crate::support::services::NodeExporter;
use crate::support::*;

#[test]
fn every_series_of_its_own_collector_equals_ours() {
    // It gives up on a tree with any of the other fixtures, which lack files that it demands.
    let tree = Scratch::sysfs("mlx5 mlx4 narrow");
    let theirs =
        NodeExporter::start(&format!("--collector.infiniband --path.sysfs={tree}")).scrape();
    let ours = run(&format!("ib --sysfs {tree} --prefix node_infiniband")).clean();
    let mut compared = 0;
    for (series, value) in
        theirs.series.iter().filter(|((name, _), _)| name.starts_with("node_infiniband_"))
    {
        // It rounds this one down to zero.
        if series.0 != "node_infiniband_lifespan_seconds" {
            assert_eq!(
                ours.series.get(series).map(|ours| ours.parse::<f64>()),
                Some(value.parse()),
                "{series:?}"
            );
            compared += 1;
        }
    }
    assert!(compared > 120, "{compared}");
}

#[test]
fn it_serves_all_files_beside_its_own_collector() {
    let (tree, odd_tree) =
        (Scratch::sysfs("mlx5 mlx4"), Scratch::sysfs("mlx5 mlx4 narrow hfi1 efa irdma switch"));
    let reasons = [
        &br#"{"nodes":[{"name":"odd","state":"DOWN","cpus":1,"alloc_cpus":0,"reason":"\"\\\t"#[..],
        b"\xff\\nmore\"}]}",
    ]
    .concat();
    let (files, compute_node) = (Scratch::new(), compute_node::ComputeNode::captured("26.05.5/"));
    for arguments in [
        format!(
            "queue --owners --input fixtures/queue/24.11.5/defaults-squeue-owners.txt --textfile-dir {files}"
        ),
        format!(
            "scheduler --owners --input fixtures/queue/24.11.5/sdiag.txt --textfile-dir {files}"
        ),
        format!("{} --textfile-dir {files}", compute_node.command()),
        format!("ib --sysfs {odd_tree} --textfile-dir {files}"),
        format!("slurmdbd --input fixtures/slurm/24.11.5/stats.txt --textfile-dir {files}"),
        format!(
            "nodes --node-resources --input fixtures/slurm/24.11.5/scontrol-show-nodes-details.txt --textfile-dir {files}"
        ),
    ] {
        run(&arguments).exits(0);
    }
    let mut second = hpc(&format!("nodes --input - --output {files}/second.prom --label"));
    second.arg("site=a\nb").feed(&reasons).exits(0);

    let exporter = NodeExporter::start(&format!(
        "--collector.infiniband --path.sysfs={tree} --collector.textfile --collector.textfile.directory={files}"
    ));
    let served = exporter.scrape();
    served.expect(
        r#"node_textfile_scrape_error 0
        promhttp_metric_handler_errors_total{cause="gathering"} 0
        node_infiniband_state_id{device="mlx5_0"} 4
        slurm_node_down{node="odd",reason="\"\\ �",site="a\nb"} 1"#,
    );
    for file in files.names("") {
        for ((name, mut labels), value) in Metrics::parse(&files.read(&file)).series {
            // It pads the series of a family with empty labels.
            labels.retain(|_, value| !value.is_empty());
            let found = served.series.iter().find(|((other, others), _)| {
                *other == name && others.iter().filter(|(_, value)| !value.is_empty()).eq(&labels)
            });
            assert_eq!(
                found.map(|(_, served)| served.parse::<f64>()),
                Some(value.parse()),
                "{name} {labels:?}"
            );
        }
    }
}

#[test]
fn promtool_objects_only_to_inherited_names() {
    let findings = |arguments: &str| {
        let result =
            shell("promtool check metrics").feed(run(arguments).exits(0).stdout.as_bytes());
        let names = result.stderr.lines().map(|line| line.split(' ').next().unwrap().to_owned());
        names.collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>()
    };
    let tree = Scratch::sysfs("mlx5 mlx4 narrow hfi1 efa irdma switch");
    assert_eq!(findings(&format!("ib --sysfs {tree} --expect-ports 1 --expect-rate 1")), [""; 0]);
    assert_eq!(
        findings("nodes --input fixtures/slurm/24.11.5/scontrol-show-nodes.json"),
        ["slurm_cpus_total", "slurm_gpus_total", "slurm_nodes_total", "slurm_partition_cpus_total"]
    );
    let inherited =
        ["rpc_stats_count", "rpc_stats_total_time", "user_rpc_stats", "user_rpc_stats_total_time"];
    assert_eq!(
        findings("slurmdbd --input fixtures/slurm/24.11.5/stats.txt"),
        inherited.map(|name| format!("slurm_dbd_{name}"))
    );
}
