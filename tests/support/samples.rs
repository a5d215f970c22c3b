//! Input of any size, made from the fixtures.

use super::{Scratch, fixture, fixture_text};

/// The body of a captured HTTP reply.
pub fn body(path: &str) -> Vec<u8> {
    let reply = std::fs::read(fixture(path)).unwrap();
    reply[reply.windows(4).position(|part| part == b"\r\n\r\n").unwrap() + 4..].to_vec()
}

/// Indented JSON: the nodes of a real reply, over and over under new names.
pub fn indented_nodes(count: usize) -> String {
    let real = String::from_utf8_lossy(&body("slurm/26.05.5/rest-nodes-v0.0.43.http")).into_owned();
    let (head, rest) = real.split_once("\n    {\n").unwrap();
    let (nodes, tail) = rest.split_once("\n    }\n  ]").unwrap();
    let nodes = nodes.split("\n    },\n    {\n").cycle().take(count).enumerate();
    let renamed: Vec<String> = nodes
        .map(|(index, node)| node.replace("\"name\": \"", &format!("\"name\": \"{index}")))
        .collect();
    format!("{head}\n    {{\n{}\n    }}\n  ]{tail}", renamed.join("\n    },\n    {\n"))
}

/// The least that JSON can say of an idle node with 8 CPUs. `extra` adds or overrides fields.
pub fn json_node(name: &str, extra: &str) -> String {
    let state = if extra.contains("\"state\"") { "" } else { r#","state":["IDLE"]"# };
    format!(r#"{{"name":"{name}","cpus":8,"alloc_cpus":0{state}{extra}}}"#)
}

pub fn json_list(nodes: impl IntoIterator<Item = String>) -> String {
    format!(r#"{{"nodes":[{}]}}"#, nodes.into_iter().collect::<Vec<_>>().join(","))
}

/// The real record of an idle node, with this name and state.
pub fn text_node(name: &str, state: &str) -> String {
    let all = fixture_text("slurm/24.11.5/scontrol-show-nodes-details.txt");
    let record = all.split("\n\n").find(|record| record.starts_with("NodeName=hidden1 ")).unwrap();
    format!(
        "{}\n\n",
        record.replace("hidden1", name).replace("State=IDLE", &format!("State={state}"))
    )
}

/// A tree of `count` one-port mlx5 adapters, behind links as in the real sysfs.
pub fn adapters(count: usize) -> Scratch {
    let (tree, real) = (Scratch::in_memory(), fixture("sysfs/mlx5"));
    tree.sh(&format!(
        "mkdir -p class/infiniband && for n in $(seq 0 {}); do
            pci=devices/pci0000:00/0000:$(printf %02x $n):00.0
            mkdir -p $pci/infiniband && cp '{real}'/devices/0000:18:00.0/*link* $pci &&
            cp -a '{real}'/class/infiniband/mlx5_0 $pci/infiniband/mlx5_$n &&
            ln -sfn ../../../${{pci##*/}} $pci/infiniband/mlx5_$n/device &&
            ln -s ../../$pci/infiniband/mlx5_$n class/infiniband/mlx5_$n || exit
        done",
        count - 1
    ));
    tree
}

/// A port with only a state and one counter.
pub fn add_bare_port(tree: &Scratch, device: &str, port: usize) {
    tree.write(&format!("class/infiniband/{device}/ports/{port}/state"), "4: ACTIVE\n");
    tree.write(&format!("class/infiniband/{device}/ports/{port}/counters/link_downed"), "7\n");
}

/// An InfiniBand port as a container sees it: without counters.
pub fn add_container_port(tree: &Scratch, device: &str, port: usize, lid: &str) {
    for (file, text) in [
        ("state", "4: ACTIVE"),
        ("phys_state", "5: LinkUp"),
        ("rate", "200 Gb/sec (4X HDR)"),
        ("link_layer", "InfiniBand"),
        ("lid", lid),
    ] {
        tree.write(&format!("class/infiniband/{device}/ports/{port}/{file}"), format!("{text}\n"));
    }
}

/// A row of `queue`'s call of squeue, for a job of two CPUs that has been eligible since second 5.
pub fn queue_row(state: &str, partitions: &str, tasks: &str, reason: &str) -> String {
    format!("7|{state}|{partitions}|{tasks}|4|5|cpu=2,node=1|{reason:40.40}|\n")
}

/// The same row, with the columns of `--owners`.
pub fn owned(row: &str, user: &str, account: &str) -> String {
    format!("{}{user}|{account:40.40}|\n", row.trim_end())
}

/// A real report of sdiag, with pending RPCs in the layout of Slurm's `sdiag.c`.
pub fn sdiag_with_pending_rpcs() -> String {
    let row = |name: &str, id: u32, count: u32| format!("\t{name:40}({id:5}) count:{count:<6}\n");
    let table = row("REQUEST_TERMINATE_JOB", 6011, 739) + &row("REQUEST_PING", 1008, 2);
    let list = format!("\nPending RPCs\n\t 1: {:36} n[1-4]\n", "REQUEST_TERMINATE_JOB");
    super::fixture_text("queue/24.11.5/sdiag.txt").replace("\tNo pending RPCs\n", &(table + &list))
}
