//! `--plan` on a simulated rack with planted faults, and its host lists and recipe beside the real Slurm.

use std::collections::BTreeMap;

use crate::datagrams::boot_on_fabric;
use crate::support::*;
use crate::within;

/// Each of the rails has one leaf. The last two are unmanaged, and so share a description.
const LEAVES: [&str; 4] = ["MF0;leaf0:MQM9700/U1", "MF0;leaf1:MQM9700/U1", UNMANAGED, UNMANAGED];
const UNMANAGED: &str = "Quantum-2 Mellanox Technologies";

/// From a node and its rail to a leaf and its port.
type Cables = BTreeMap<(usize, usize), (usize, usize)>;

fn guid(leaf: usize) -> String {
    format!("0x0002c9000001{leaf:02}00")
}

/// The fabric in the words of ibsim.
fn topology(cables: &Cables) -> String {
    let mut text =
        String::from("switchguid=0x100\nSwitch 9 \"spine\"\n[9] \"sm\"[1] # \"sm\" lid 2 4xEDR\n");
    text.extend(
        (0..4).map(|leaf| format!("[{}] \"leaf{leaf}\"[33] # \"x\" lid 0 4xHDR\n", leaf + 1)),
    );
    text += "\ncaguid=0x200\nCa 1 \"sm\"\n[1] \"spine\"[9] # lid 2 lmc 0 \"spine\" lid 1 4xEDR\n";
    for (leaf, name) in LEAVES.iter().enumerate() {
        text += &format!(
            "\nswitchguid={}\nSwitch 33 \"leaf{leaf}\" # \"{name}\" enhanced port 0 lid {} lmc 0\n",
            guid(leaf),
            10 + leaf
        );
        text += &format!("[33] \"spine\"[{}] # \"spine\" lid 1 4xHDR\n", leaf + 1);
        for ((node, rail), (_, port)) in cables.iter().filter(|(_, (to, _))| *to == leaf) {
            text += &format!("[{port}] \"n{node}-{rail}\"[1] # \"x\" lid 1{node}{rail} 4xHDR\n");
        }
    }
    for (node, rail) in (1..=7).flat_map(|node| (0..4).map(move |rail| (node, rail))) {
        text += &format!("\ncaguid=0x0002c900010{node}0{rail}00\nCa 1 \"n{node}-{rail}\"\n");
        if let Some((leaf, port)) = cables.get(&(node, rail)) {
            text += &format!(
                "[1] \"leaf{leaf}\"[{port}] # lid 1{node}{rail} lmc 0 \"x\" lid 1 4xHDR\n"
            );
        }
    }
    text
}

#[test]
fn each_planted_fault_is_named_with_its_planned_and_its_found_port() {
    let planned: Cables =
        (1..=7).flat_map(|node| (0..4).map(move |rail| ((node, rail), (rail, node)))).collect();
    let mut plan = String::from("host,device,rate,switch,switch_guid,switch_port,cable\n");
    for ((node, rail), &(leaf, port)) in &planned {
        let guid = if LEAVES[leaf] == UNMANAGED { guid(leaf) } else { String::new() };
        let port = if (*node, *rail) == (7, 0) { "1/4/1".into() } else { format!("Port {port}") };
        let cable = if (*node, *rail) == (6, 2) { "R7-C23" } else { "" };
        plan += &format!("n{node},mlx5_{rail},HDR,leaf{leaf},{guid},{port},{cable}\n");
    }
    let mut cables = planned.clone();
    for (a, b) in [((2, 0), (2, 1)), ((3, 2), (3, 3)), ((4, 1), (5, 1))] {
        cables.extend([(a, planned[&b]), (b, planned[&a])]);
    }
    // The guest also makes rail 0 of n6 slow, and leaves its rail 2 in INIT.
    cables.remove(&(6, 1));
    cables.insert((6, 2), (2, 30));
    let scratch = Scratch::new();
    let files = [("plan.csv", plan), ("topology", topology(&cables))]
        .map(|(name, text)| format!("{}:{name}", scratch.write(name, text)));
    let said = boot_on_fabric("rack", &[&files[0], &files[1]]).replace('\r', "");

    let miscabled =
        |rail, found, planned| format!("mlx5_{rail}/1 to {found} miscabled, planned {planned}; ");
    let warning = |host: &str, faults: &[String]| {
        format!("{host}: WARNING: {}4 of 4 ports healthy", faults.concat())
    };
    for line in [
        "n1: OK: 4 of 4 ports healthy".into(),
        warning("n2", &[miscabled(0, "leaf1 port 2", "leaf0 port 2"), miscabled(1, "leaf0 port 2", "leaf1 port 2")]),
        warning("n3", &[miscabled(2, "leaf3 port 3", "leaf2 port 3"), miscabled(3, "leaf2 port 3", "leaf3 port 3")]),
        warning("n4", &[miscabled(1, "leaf1 port 5", "leaf1 port 4")]),
        warning("n5", &[miscabled(1, "leaf1 port 4", "leaf1 port 5")]),
        "n6: CRITICAL: mlx5_0/1 to leaf0 port 6 at 100 Gb/s (2X HDR), expected 200; mlx5_1/1 to leaf1 port 6 DOWN (Polling); \
            mlx5_2/1 to leaf2 port 30 (cable R7-C23) INIT (no subnet manager); \
            mlx5_2/1 to leaf2 port 30 (cable R7-C23) miscabled, planned leaf2 port 6; \
            1 of 4 ports healthy".into(),
        "n7: OK: 4 of 4 ports healthy; mlx5_0/1 to leaf0 port 7 not confirmed, since the plan's switch_port is no number".into(),
        "own: OK: 4 of 4 ports healthy".into(),
        r#"metrics: infiniband_problem{device="mlx5_1",port="1",problem="miscabled"} 1"#.into(),
    ] {
        assert!(said.lines().any(|it| it == line), "no {line:?} in {said}");
    }
    for part in [
        &format!("names: UNKNOWN: mlx5_2/1 to {UNMANAGED} {} port 1, ", guid(2)),
        "so the plan needs its switch_guid",
        "miscabled, planned leaf0 port 2\ntable: ",
        &format!(",leaf0,{},1,0,0\n", guid(0)),
    ] {
        assert!(said.contains(part), "no {part:?} in {said}");
    }
}

#[test]
fn host_lists_agree_with_scontrol() {
    within("drain-cluster.sh", &[], || {
        let (tree, mut random) = (Scratch::sysfs("mlx5"), fastrand::Rng::with_seed(19));
        let mut range = || {
            let (first, width) = (random.u32(..13), random.usize(1..4));
            let last = format!("-{:0width$}", first + random.u32(..4));
            format!("{first:0width$}{}", if random.bool() { &last } else { "" })
        };
        let mut lists: Vec<String> = Vec::new();
        for _ in 0..10 {
            lists.push(format!("n[{},{}]", range(), range()));
            lists.push(format!("n1[{}],n{}", range(), range().split('-').next().unwrap()));
            lists.push(format!("n[{}]x[{}]", range(), range()));
            lists.push(format!("n[{}][{}]", range(), range()));
        }
        let named = |list: &String| {
            shell(&format!("scontrol show hostnames '{list}'")).run().exits(0).stdout
        };
        let named: Vec<String> = lists.iter().map(named).collect();
        let rows =
            lists.iter().enumerate().map(|(index, list)| format!("\"{list}\",list{index}\n"));
        let plan = tree.write("plan.csv", format!("host,device\n{}", rows.collect::<String>()));
        for host in named.iter().flat_map(|names| names.lines()) {
            let page = run(&format!("ib --sysfs {tree} --plan {plan} --hostname {host}")).clean();
            let mut ours = page.labels("infiniband_plan_info", "device");
            let with_host =
                (0..lists.len()).filter(|&index| named[index].lines().any(|name| name == host));
            let mut slurms: Vec<String> = with_host.map(|index| format!("list{index}")).collect();
            ours.sort();
            slurms.sort();
            assert_eq!(ours, slurms, "{host} in {lists:?}");
        }
    });
}

#[test]
fn the_guides_recipe_gives_slurmctld_its_leaves() {
    within("drain-cluster.sh", &[("LAB_NODES", "4")], || {
        let lab = Scratch::of_another_process(std::env::var("LAB_TEST").unwrap());
        let header = run("ib --sysfs fixtures/sysfs/mlx5 --format csv")
            .stdout
            .lines()
            .next()
            .unwrap()
            .to_owned();
        let inventory = |node: usize| {
            let row = |rail: usize| {
                format!(
                    "n{node}.lab,mlx5_{rail},1,,,InfiniBand,ACTIVE,400,,\"a, b\",{},{node},0,0\n",
                    guid(2 * rail + node / 3)
                )
            };
            format!("{header}\nn{node}.lab,eth0,1,,,Ethernet,ACTIVE,25,,,,,,\n{}{}", row(0), row(1))
        };
        lab.write("rack07.csv", (1..=4).map(inventory).collect::<String>());
        let guide = std::fs::read_to_string(project("docs/accepting-a-rack.md")).unwrap();
        let recipe = guide.split("```sh\n").last().unwrap().split("```").next().unwrap();
        lab.sh(recipe);

        let pid = lab.read("state/pid");
        signal("TERM", &pid);
        eventually("the end of slurmctld", || (!is_running(&pid)).then_some(()));
        lab.sh("echo TopologyPlugin=topology/tree >>slurm.conf && slurmctld");
        let shown = eventually("the topology", || {
            Some(shell("scontrol show topology").run().stdout).filter(|text| !text.is_empty())
        });
        for part in [
            "Level=0 LinkSpeed=1 Nodes=n1,n2\n",
            "Level=0 LinkSpeed=1 Nodes=n3,n4\n",
            "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-4]",
        ] {
            assert!(shown.contains(part) && shown.lines().count() == 3, "{shown}");
        }
    });
}
