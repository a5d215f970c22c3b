//! Made-up nodes: the three views of the verdict agree, and no harm to a port improves it.

use fastrand::Rng;

use crate::support::node::*;
use crate::support::*;

const OK: i32 = 0;
const WARNING: i32 = 1;
const CRITICAL: i32 = 2;
const UNKNOWN: i32 = 3;
const GARBLED: &str = "garbled";

/// Returns the node and its ports.
fn random_node(random: &mut Rng) -> (Scratch, Vec<(String, usize)>) {
    let (tree, mut ports) = (Scratch::in_memory(), Vec::new());
    for index in 0..random.usize(1..5) {
        let (device, parent) = (format!("d{index}"), format!("pci{}", random.usize(..=index)));
        for number in 1..=random.usize(1..3) {
            let state = random
                .choice([ACTIVE, ACTIVE, ACTIVE, ACTIVE, ACTIVE, POLLING, DISABLED, INIT])
                .unwrap();
            let port = tree.add_port(&device, number).state(state);
            let port = port
                .layer(random.choice(["InfiniBand", "InfiniBand", "Ethernet", "Unknown"]).unwrap());
            let files = [
                "state",
                "phys_state",
                "rate",
                "link_layer",
                "counters/link_downed",
                "counters/port_rcv_data",
            ];
            match random.u8(..8) {
                0 => port.file("rate", "100 Gb/sec (1X NDR)"),
                1 => port.counter("link_downed", 255),
                2 | 3 => port.file(random.choice(files).unwrap(), GARBLED),
                _ => port,
            };
            ports.push((device.clone(), number));
        }
        match random.u8(..7) {
            0 => tree.attach_virtual(&device, &parent),
            1 => tree.attach(&device, &format!("{parent}/mlx5_core.sf.{index}")),
            2 => tree.attach(&device, &parent),
            _ => tree.attach(&device, &format!("pci{index}")),
        }
        let lanes = random.choice(["16", "16", "16", "8", "0", GARBLED]).unwrap();
        tree.write(&format!("class/infiniband/{device}/device/current_link_width"), lanes);
    }
    (tree, ports)
}

fn random_flags(random: &mut Rng) -> String {
    let optional = [
        "--expect-rate 400",
        "--expect-link-layer infiniband",
        "--expect-pcie-width 16",
        "--warn-saturated",
        "--skip-vfs",
        "--link-layer infiniband",
    ];
    let chosen: Vec<&str> = optional.into_iter().filter(|_| random.u8(..3) == 0).collect();
    format!("--expect-ports {} {}", random.choice([1, 1, 2, 3]).unwrap(), chosen.join(" "))
}

/// The status, on which `check`, the metrics and the table must agree.
fn status(tree: &Scratch, flags: &str) -> i32 {
    let arguments = format!("--sysfs {tree} --source sysfs {flags}");
    let check = run(&format!("check {arguments}"));
    let metrics = run(&format!("ib {arguments}")).metrics();
    let table = run(&format!("ib {arguments} --format table --window 1ms")).stdout;
    let summary = table.lines().last().unwrap();
    let context = format!("{flags}\n{}{table}", check.stdout);
    assert_eq!(metrics.number("infiniband_check_status"), f64::from(check.code), "{context}");
    let word = summary.split_once(": ").map_or("OK", |(word, _)| word);
    assert!(check.stdout.starts_with(&format!("{word}: ")), "{context}");
    match metrics.get("infiniband_ports_healthy") {
        Some(count) => assert!(
            summary.contains(&format!(" {count} healthy"))
                && check.stdout.contains(&format!(" {count} of ")),
            "{context}"
        ),
        None => {
            assert!(!summary.contains("healthy") && check.stdout.contains("at least"), "{context}")
        }
    }
    check.code
}

#[test]
fn the_views_agree_and_a_worse_port_never_gives_a_better_status() {
    let (mut random, mut seen) = (Rng::with_seed(11), [0; 4]);
    for _ in 0..150 {
        let ((tree, ports), flags) = (random_node(&mut random), random_flags(&mut random));
        let before = status(&tree, &flags);
        seen[before as usize] += 1;
        let (device, number) = random.choice(&ports).unwrap();
        let (port, harm) = (tree.port(device, *number), random.u8(..4));
        let was_active = tree.read(&port.path("state")).contains("ACTIVE");
        match harm {
            0 => port.state(POLLING),
            1 => port.file("rate", "2.5 Gb/sec (1X SDR)"),
            2 => port.counter("symbol_error", 65535),
            _ if was_active => port.file("state", GARBLED),
            _ => continue,
        };
        // UNKNOWN stands for any status but OK, so it may turn into either of the other two.
        let allowed: &[i32] = match before {
            OK => &[OK, WARNING, CRITICAL, UNKNOWN],
            WARNING | UNKNOWN => &[WARNING, CRITICAL, UNKNOWN],
            _ => &[CRITICAL],
        };
        let after = status(&tree, &flags);
        assert!(allowed.contains(&after), "{before} to {after} by harm {harm} under {flags}");
    }
    assert!(seen.iter().all(|&count| count >= 8), "{seen:?}");
}
