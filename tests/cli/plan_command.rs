//! `plan`, which checks and cleans a whole plan.

use crate::support::node::*;
use crate::support::*;

fn plan(flags: &str, sheet: impl AsRef<[u8]>) -> Run {
    hpc(&format!("plan {flags} -")).feed(sheet.as_ref())
}

#[test]
fn the_guide_turns_its_vendors_sheet_into_its_plan() {
    let guide = std::fs::read_to_string(project("docs/accepting-a-rack.md")).unwrap();
    let block = guide.split("```").nth(1).unwrap().strip_prefix("console\n").unwrap();
    let scratch = Scratch::new();
    scratch.write("vendor.csv", fixture_bytes("plan/vendor.csv"));
    for step in block.split("$ ").skip(1) {
        let (command, shown) = step.split_once('\n').unwrap();
        let command = command.replace("hpc-textfile", "$HPC").replace("/shared/", "");
        assert_eq!(scratch.sh(&format!("exec 2>&1; {command}")), shown, "{command}");
    }
}

#[test]
fn a_file_of_ufm_becomes_a_working_plan() {
    let result = run("plan fixtures/plan/ufm.csv").exits(0);
    let result = result.says(&["the column 'LinkType' is ignored", "are ignored: 4-5\n"]);
    assert_eq!(
        result.stdout,
        "host,device,port,switch,switch_port
N01,ibp11s0f0,1,LEAF-A,7
N02,ibp11s0f0,1,LEAF-A,8
N01,mlx5_1,1,LEAF-B,7
"
    );
    let tree = Scratch::new();
    tree.add_port("ibp11s0f0", 1);
    for plan in [tree.write("plan.csv", result.stdout), fixture("plan/ufm.csv")] {
        tree.check(&format!("--plan {plan} --hostname n02")).has_status(OK).says("1 of 1");
        tree.check(&format!("--plan {plan} --hostname n01"))
            .has_status(CRITICAL)
            .says("mlx5_1/1 to LEAF-B port 7 missing");
    }
}

#[test]
fn a_list_that_ufm_made_from_the_fabric_keeps_its_adapters() {
    let list = "StartDevice,StartPort,EndDevice,EndPort,State,Domain
leaf1,Port 26,n01 mlx5_0,Port 1,Active,In-Scope
n02 mlx4_0,Port 2,leaf1,Port 27,Active,In-Scope
leaf1,Port 28,,,Disabled,Disconnected
leaf1,Port 29,spine1,Port 1,Active,In-Scope
leaf2,1/2/1,n01,n01 mlx5_1,Active,In-Scope
";
    assert_eq!(
        plan("", list).exits(0).says(&["are ignored: 4-5\n"]).stdout,
        "host,device,port,state,switch,switch_port
n01,mlx5_0,1,ACTIVE,leaf1,26
n02,mlx4_0,2,ACTIVE,leaf1,27
n01,mlx5_1,1,ACTIVE,leaf2,1/2/1
"
    );
    plan("", list.replace("mlx5_0", "HCA-1")).exits(1).says(&["row 2: device is 'HCA-1'"]);
}

#[test]
fn the_plan_of_the_first_guide_lets_a_login_node_pass() {
    let guide = std::fs::read_to_string(project("docs/getting-started.md")).unwrap();
    let text = guide.split("```").find_map(|block| block.strip_prefix("csv\n")).unwrap();
    assert_eq!(plan("", text).exits(0).stderr, "");
    let tree = Scratch::new();
    tree.write("class/net/lo/mtu", "65536\n");
    tree.check(&format!("--hostname login1 --plan {}", tree.write("plan.csv", text)))
        .has_status(OK);
}

#[test]
fn every_bad_row_is_named_and_no_plan_is_printed() {
    let rows = [
        ("n[1-2],mlx5_0,400,,,,", None),
        ("n1,mlx5_0,,,leaf1,0x100,1", None),
        ("n2,mlx5_0,,,LEAF1,,1", Some("LEAF1 port 1 also has a cable from n1, in row 3")),
        ("n3,mlx5_0,,,,0x100,1", Some("0x0000000000000100 port 1 also has a cable from n1")),
        ("n4,mlx5_0,,,leaf1,0x200,1", None),
        ("n[5-6],mlx5_0,,,leaf2,,1/1/2", Some("leaf2 port 1/1/2 also has a cable from n5")),
        ("n7,mlx5_[0-1],,,leaf3,,1", Some("leaf3 port 1 also has a cable from n7")),
        ("n001-n064,mlx5_0,,,,,", Some("host is 'n001-n064'")),
        ("n001..064,mlx5_0,,,,,", Some("host is 'n001..064'")),
        ("r1n01-r2n64,mlx5_0,,,,,", Some("host is 'r1n01-r2n64'")),
        ("GPU nodes,mlx5_0,,,,,", Some("host is 'GPU nodes'")),
        ("n1-2,mlx5_0,,,,,", Some("host is 'n1-2'")),
        ("n[2-1],mlx5_0,,,,,", Some("host is 'n[2-1]'")),
        ("\"n01,02\",mlx5_0,,,,,", Some("host is 'n01,02'")),
        ("n8,HCA-1,,,,,", Some("device is 'HCA-1'")),
        ("n8,mlx5_0,fast,,,,", Some("rate is 'fast'")),
        (",mlx5_1,,,,,", Some("host is empty below a filled one")),
        ("n9,mlx5_0,,,\"leaf4,,1", Some("a quote is not closed")),
        ("n9,mlx5_0:12,,,,,", Some("no adapter has a port 12")),
        ("n9,n8 mlx5_0,,,,,", Some("device is 'n8 mlx5_0'")),
        ("n10,mlx5_5,,1.0,,,", None),
        ("*,mlx5_5,,2.0,,,", Some("it is for the same port as row 22, and differs")),
        ("n11,mlx5_0,,,,,,x", Some("it has more cells")),
        ("host,device", Some("it is a second header")),
    ];
    let text: String = rows.iter().map(|(row, _)| format!("{row}\n")).collect();
    let header = "host,device,rate,firmware,switch,switch_guid,switch_port";
    let result = plan("", format!("{header}\n{text}")).exits(1);
    assert_eq!(result.stdout, "");
    let mut lines = result.stderr.lines().skip_while(|line| line.contains("is read as one"));
    for (index, (_, words)) in rows.iter().enumerate() {
        if let Some(words) = words {
            let start = format!("hpc-textfile: standard input: row {}: {words}", index + 2);
            assert!(lines.next().unwrap().starts_with(&start), "no {start} in {}", result.stderr);
        }
    }
    assert_eq!(lines.collect::<Vec<_>>(), ["hpc-textfile: standard input: 20 bad rows"]);
}

#[test]
fn what_only_looks_like_a_fault_passes() {
    for rows in [
        "n1,mlx5_0,,leaf1,1\nn1,,18:00.0,leaf1,1",
        "n1,mlx5_0,,leaf1,1\nN1.lab,mlx5_0,,leaf1,1",
        "n1,mlx5_0,,Quantum Mellanox Technologies,1\nn2,mlx5_0,,Quantum Mellanox Technologies,1",
        "n1,mlx5_0,,,1\nn2,mlx5_0,,,1",
        "n99999999999999999999-n1,mlx5_0,,,",
        "n1.pod-2.lab,mlx5_0,,,\ngpu1-u12,mlx5_0,,,\nn1 n5 n9,mlx5_0,,,",
    ] {
        let result = plan("", format!("host,device,pci_address,switch,switch_port\n{rows}\n"));
        assert_eq!(result.exits(0).stderr, "");
    }
    plan("", "host,device\nc101-102,mlx5_0\nc101-103,mlx5_0\n")
        .exits(0)
        .says(&["'c101-102' is read as one host's name"]);
    plan("", "host,device\nn1,rail0\n").exits(0).says(&["no driver names a device 'rail0'"]);
}

#[test]
fn each_cell_is_written_in_one_form_and_stays_text() {
    let sheet = "Node\tHCA\tBDF\tRate (Gb/s)\tPCIe width\tPCIe speed\tLabel\tState\r\
        *\tMLX5_[0-1]/2\t\tHDR100\tx16\tGen4\t=cmd|x\t\r\
        \"n1,n2\"\t\t3B:00.0\t4.00E+02\t8\t2,5 GT/s\t\"a;\n\"\"b\"\"\"\tactive\r\
        login\t\t\t\t\t\t+1\tunused\r";
    assert_eq!(
        plan("", sheet).exits(0).stdout,
        "host,device,port,pci_address,state,rate,pcie_width,pcie_speed,cable
*,mlx5_0,2,,ACTIVE,100,16,16,'=cmd|x
*,mlx5_1,2,,ACTIVE,100,16,16,'=cmd|x
\"n1,n2\",,1,0000:3b:00.0,ACTIVE,400,8,2.5,\"a; \"\"b\"\"\"
login,,,,unused,,,,'+1
"
    );
}

#[test]
fn filling_down_carries_nothing_that_could_hide_a_port_or_misname_its_cable() {
    let sheet = "host,device,state,rate,switch,switch_port,cable
n1,mlx5_0,unused,400,leaf1,1,C1
,mlx5_1,,,,2,
n2,,,,,3,
,mlx5_2,,,,,
";
    assert_eq!(
        plan("--fill-down", sheet).exits(0).stdout,
        "host,device,port,state,rate,switch,switch_port,cable
n1,mlx5_0,,unused,400,leaf1,1,C1
n1,mlx5_1,1,ACTIVE,400,leaf1,2,
n2,mlx5_1,1,ACTIVE,,leaf1,3,
n2,mlx5_2,1,ACTIVE,,,,
"
    );
}

#[test]
fn a_renamed_column_replaces_one_of_that_name() {
    let sheet = "Box,Device,Card,Port,Speed\nn1,leaf1,mlx5_0,12,2 m/s\n";
    let flags = "--column box=host --column Card=device --column Port=switch_port --column Speed=";
    let result = plan(flags, sheet).exits(0).says(&["'Device' is", "'Speed' is"]);
    assert_eq!(result.stdout, "host,device,port,switch_port\nn1,mlx5_0,1,12\n");
    plan(&format!("{flags} --column Typo=rate"), sheet).exits(1).says(&["named 'Typo'"]);
}

#[test]
fn a_file_that_is_no_plan_fails() {
    run("plan /no/such").exits(1).says(&["/no/such: No such file"]);
    plan("", "a,b\n1,2\n").exits(1).says(&["no header"]);
    plan("", "host,device\n").exits(1).says(&["no rows"]);
    plan("", "host,device\nn[1-1000],mlx5_[0-4001]\n").exits(1).says(&["4000000 ports"]);
}

#[test]
fn the_clean_form_gives_the_same_line() {
    let tree = Scratch::sysfs("mlx5");
    let clean = tree.write("clean.csv", run("plan fixtures/plan/rack.csv").exits(0).stdout);
    tree.port("mlx5_0", 1).state(POLLING);
    for host in ["n016", "n017", "n064"] {
        let [before, after] = [&fixture("plan/rack.csv"), &clean].map(|plan| {
            run(&format!("check --sysfs {tree} --hostname {host} --plan {plan}")).exits(2).stdout
        });
        assert_eq!(before, after);
    }
}
