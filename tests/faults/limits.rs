//! At each limit the input works. Just past it, it is refused by name.

use crate::support::samples::*;
use crate::support::server::Server;
use crate::support::*;

/// Under caps of 256 MB of address space and 60 s of CPU time.
fn capped(arguments: &str, input: &str) -> Run {
    let script = format!(
        "ulimit -v 262144; ulimit -t 60; MALLOC_ARENA_MAX=1 exec $HPC {arguments} --timeout 10m"
    );
    shell(&script).feed(input.as_bytes())
}

/// `input` makes the input of a given size.
fn holds(arguments: &str, most: usize, name: &str, input: impl Fn(usize) -> String) -> Metrics {
    let arguments = format!("{arguments} --input -");
    capped(&arguments, &input(most + 1)).fails(&["limit", name]);
    capped(&arguments, &input(most)).clean()
}

#[test]
fn ports_in_sysfs() {
    let tree = Scratch::in_memory();
    (0..4096).for_each(|index| add_bare_port(&tree, &format!("d{}", index / 2), index % 2));
    capped(&format!("ib --sysfs {tree}"), "").clean().expect("infiniband_ports 4096");
    add_bare_port(&tree, "d0", 3);
    capped(&format!("ib --sysfs {tree}"), "").fails(&["limit", "4096 ports"]);
}

#[test]
fn ports_in_saved_output() {
    let block = |lid| format!("# Port counters: Lid {lid} port 1\nVL15Dropped:.1\n");
    holds("ib", 4096, "4096 ports", |size| (0..size).map(block).collect())
        .expect("infiniband_ports 4096");
}

#[test]
fn hw_counters_a_port() {
    let tree = Scratch::in_memory();
    add_bare_port(&tree, "d", 1);
    (0..1024).for_each(|index| {
        drop(tree.write(&format!("class/infiniband/d/ports/1/hw_counters/c{index}"), "1\n"))
    });
    assert_eq!(
        capped(&format!("ib --sysfs {tree}"), "").clean().all("infiniband_hw_stat_total").len(),
        1024
    );
    tree.write("class/infiniband/d/ports/1/hw_counters/lifespan", "1\n");
    let result =
        capped(&format!("ib --sysfs {tree}"), "").exits(1).says(&["limit", "1024 hw_counters"]);
    result.metrics().expect("infiniband_hw_stat_total -\ninfiniband_link_downed_total 7");
}

#[test]
fn nodes() {
    let list = |size| json_list((0..size).map(|index| json_node(&format!("n{index}"), "")));
    holds("nodes --no-per-node", 250_000, "250000 nodes", list).expect("slurm_nodes_total 250000");
}

/// `p0,p1,` and so on, each name between `before` and `after`.
fn names(count: usize, before: &str, after: &str) -> String {
    (0..count).map(|index| format!("{before}p{index}{after},")).collect()
}

fn node_with(partitions: usize, gpu_types: usize) -> String {
    let (partitions, gres) = (names(partitions, "", ""), names(gpu_types, "gpu:", ":1"));
    let fields = format!(r#","partitions":"{partitions}","gres":"{gres}","gres_used":"""#);
    json_list([json_node("n", &fields)])
}

#[test]
fn partitions_and_gpu_types() {
    holds("nodes", 10_000, "10000 partitions", |size| node_with(size, 1))
        .expect("slurm_partition_cpus_total{partition=\"p9999\"} 8");
    holds("nodes", 1000, "1000 GPU types", |size| node_with(1, size))
        .expect("slurm_gpus_by_type{type=\"p999\",status=\"available\"} 1");
    capped("nodes --input -", &node_with(1001, 1000)).fails(&["limit", "1000000 pairs"]);
}

#[test]
fn the_queues_tasks_partitions_users_and_accounts() {
    let row = |partitions: &str, tasks: &str| queue_row("PENDING", partitions, tasks, "None");
    holds("queue", 4_000_001, "4000001 tasks", |size| row("a", &format!("1-{size}")));
    holds("queue", 10_000, "10000 partitions", |size| row(&names(size, "", ""), "N/A"));
    let rows = |size: usize, users: usize| {
        let each = |n: usize| owned(&row("a", "N/A"), &format!("u{}", n % users), &format!("a{n}"));
        (0..size).map(each).collect::<String>()
    };
    capped("queue --owners --input -", &rows(100_001, 1)).fails(&["limit", "100000 accounts"]);
    capped("queue --owners --input -", &rows(100_001, 100_001)).fails(&["limit", "100000 users"]);
    let at_the_limit = capped("queue --owners --input -", &rows(100_000, 100_000)).exits(0);
    assert!(at_the_limit.stdout.contains("slurm_user_jobs_pending{user=\"u99999\"} 1\n"));
}

#[test]
fn jobs_on_a_node() {
    let node = compute_node::ComputeNode::booted_at(1000);
    let add_job = |id: usize| node.cgroup(&format!("{}/job_{id}", compute_node::SCOPE));
    (0..10_000).for_each(add_job);
    capped(&node.command(), "").clean().expect("slurm_node_jobs 10000");
    add_job(10_000);
    capped(&node.command(), "").fails(&["limit", "10000 jobs"]);
}

#[test]
fn rpc_rows() {
    let report = |size| {
        let rows: String = (0..size)
            .map(|id| format!("\tu{}({id}) count:1 ave_time:1 total_time:1\n", id % 1000))
            .collect();
        format!(
            "Remote Procedure Call statistics by message type\nRemote Procedure Call statistics by user\n{rows}"
        )
    };
    holds("slurmdbd", 100_000, "100000 RPC rows", report)
        .expect("slurm_dbd_user_rpc_stats{user=\"u7\"} 100");
}

#[test]
fn lines_and_strings_that_are_used() {
    let refusal = "node n: past the limit: more than 64 KiB";
    let json =
        |size| json_list([json_node("n", &format!(r#","features":"{}""#, "\\/".repeat(size)))]);
    holds("nodes", 65536, refusal, json).expect("slurm_nodes_total 1");
    let key = "   AvailableFeatures=";
    let text = |size: usize| {
        text_node("n", "IDLE")
            .replace(&format!("{key}(null)"), &format!("{key}{}\r", "f".repeat(size - key.len())))
    };
    holds("nodes", 65536, refusal, text).expect("slurm_nodes_total 1");
}

#[test]
fn text_that_is_not_used_may_be_longer() {
    let long = "x".repeat(1 << 20);
    let json = json_list([json_node("n", &format!(r#","comment":"{long}""#))]);
    let text = text_node("m", "IDLE").replace("\n\n", &format!("\n   Comment={long}\n\n"))
        + &text_node("n", "IDLE");
    for input in [json, text] {
        capped("nodes --input -", &input).clean().expect("slurm_node_down{node=\"n\"} 0");
    }
}

#[test]
fn json_depth() {
    let nested = |depth: usize| {
        format!(r#"{{"nodes":[],"x":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1))
    };
    holds("nodes", 64, "64 levels", nested);
    capped("nodes --input -", &nested(1_000_000)).fails(&["64 levels"]);
}

/// `tests/lab/endurance.rs` streams the 2 GiB, which takes an optimised build.
#[test]
fn input_that_is_known_to_be_too_large_is_not_read() {
    let scratch = Scratch::new();
    std::fs::File::create(scratch.path("large")).unwrap().set_len((2 << 30) + 1).unwrap();
    capped(&format!("nodes --input {scratch}/large"), "").fails(&["limit", "2 GiB"]);
    let server = Server::replying("HTTP/1.1 200 OK\r\nContent-Length: 2147483649\r\n\r\n");
    capped(&format!("nodes --url {}", server.url), "").fails(&["limit", "2 GiB"]);
}
