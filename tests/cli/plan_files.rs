//! The forms in which people save a plan, and the plans that cannot be understood.

use crate::support::node::*;
use crate::support::*;

fn with_plan(text: impl AsRef<[u8]>) -> (Scratch, String) {
    let tree = Scratch::sysfs("mlx5");
    let flags = format!("--hostname n017 --plan {}", tree.write("plan.csv", text));
    (tree, flags)
}

#[test]
fn a_plan_reads_the_same_however_it_is_saved() {
    let plain = fixture_text("plan/rack.csv");
    let (header, rows) = plain.split_once('\n').unwrap();
    let quoted = |line: &str| {
        format!("\"{}\"\r\n", line.replace("\"split cable, 3 m\"", "").replace(',', "\",\""))
    };
    let forms = [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        plain.replace(',', ";").replace(";400;", ";400,0;"),
        plain.replace(',', "\t"),
        plain.replace(", 3", " 3").replace(',', " , ").replace("n017", "N017.example.org\u{a0}"),
        plain.lines().map(quoted).collect(),
        format!(
            "Rack 7 (19\" wide),,\nsep=,\n,,\n\n{}\n,,,\n{rows}\n\n",
            header.to_uppercase().replace('_', " ")
        ),
        plain
            .replace("n018", &format!("\u{feff}{header}\nn018"))
            .replace("n017,mlx5_1", &format!("{header}\nn017,mlx5_1")),
        plain
            .replace("switch_port", "\"switch\nport\"")
            .replace("replaced", "\"replaced,\n\n\"\"twice\"\"\""),
        format!("Date,2026-12-29,,\n{plain}Total: 6 cables,,\n"),
        plain
            .replace("n017,mlx5_1", &format!("rack,{header}\nr7,n017,mlx5_1"))
            .replace("\nn018", "\nr7,n018"),
        plain.replace('\n', ",,,\n").replace("replaced", "device"),
        plain
            .replace(",1,", ",1.0,")
            .replace(",400,", ",400 Gb/s,")
            .replace("0000:18", "18")
            .replace("0000:5e", "00000000:5e"),
        plain
            .replace("0x0002c90000000100", "0002:C900:0000:0100")
            .replace("n[001-064]", "\"login,n[001-008,017]\""),
        plain.replace('\n', "\r"),
        plain.replace('\n', "\r\r\n"),
        format!("HCA,ConnectX-7\n{}", plain.replace("host,device", "Node name,HCA")),
        plain.replace("rate", "Speed").replace(",400,", ",4X NDR,").replace(",100,", ",HDR100,"),
        plain.replace(",400,", ",4.00E+02,").replace(",12,", ",Port 12,"),
        plain
            .replace("n[001-064]", "*")
            .replace("_0,1,", "_0:1,,")
            .replace("mlx5_1,1", "Mlx5_1/1,"),
        plain.replace("n017,mlx", "N017,N017 mlx"),
        plain
            .lines()
            .map(|line| format!(",,{line}\n"))
            .collect::<String>()
            .replace(",,n016", ",\"a\nb1\",n016"),
        plain
            .replace("host", "hostname")
            .replace("note", "node")
            .replace(",400,", ",400 Gb/sec (4X NDR),"),
        format!("{header}\n,,,,Gb/s\n{rows}Total,,,,500\n"),
        plain.replace("note", "node").replace("replaced", "HCA"),
        plain.replace("n016", "Rack 8,,\nn016") + "Checked by:,J. Smith,,,2026-12-29\n* spare",
        plain.lines().map(|line| format!("r,{line}\n")).collect::<String>() + "Checked by,,\n",
    ];
    for form in [plain.clone()].into_iter().chain(forms) {
        let (tree, flags) = with_plan(&form);
        let result = run(&format!("ib --sysfs {tree} {flags}"));
        assert_eq!(result.stderr, "", "{form}");
        assert_eq!(result.metrics().all("infiniband_plan_info").len(), 2, "{form}");
        result.clean().expect(
            r#"infiniband_plan_info{device="mlx5_0",port="1",switch="leaf07",switch_port="12"} 1
            infiniband_plan_info{device="mlx5_1",port="1",switch="leaf08",switch_port="12"} 1
            infiniband_check_status 0"#,
        );
        tree.port("mlx5_0", 1).file("rate", "200 Gb/sec (2X NDR)");
        tree.check(&flags).has_status(CRITICAL).says("expected 400");
    }
}

#[test]
fn a_plan_that_cannot_be_understood_is_unknown_with_the_row_and_the_cause() {
    let plain = fixture_text("plan/rack.csv");
    let changed = |from: &str, to: &str| plain.replacen(from, to, 1);
    for (text, words) in [
        (String::new(), "no header names a column device or pci_address"),
        (plain.replace(',', " "), "no header"),
        (plain.encode_utf16().flat_map(u16::to_le_bytes).map(char::from).collect(), "UTF-16"),
        (plain.replace("n0", "m0").replace("n[", "m["), "no row is for the host n017"),
        (changed("note", "Rate"), "row 1: two columns are named rate"),
        (changed("host", "box"), "row 5: it is for the same port as row 4, and differs"),
        (changed("host", "Source node"), "row 1: no column is named host; rename 'Source node'"),
        (changed("host,", "node,Node,"), "row 1: two columns are named host"),
        (changed("n018", ""), "row 7: host is empty below a filled one"),
        (format!("{plain}\nRack,Host,Device,Rate\nr1,n017,mlx5_7,400\n"), "row 9: it is a second"),
        (format!("{plain}Rack,Row,Node,HCA\nr1,a,n017,mlx5_7\n"), "row 8: it is a second header"),
        (format!("{plain}Rack,Host,Cable\nr1,n017,C1\n"), "row 8: it is a second header"),
        (changed("n016", "n001-n064"), "row 4: host is 'n001-n064'"),
        (changed("n016", "n001-064"), "row 4: host is 'n001-064'"),
        (changed("n016", "n001 to n064"), "row 4: host is 'n001 to n064'"),
        (changed("n016", "n001 thru n064"), "row 4: host is 'n001 thru n064'"),
        (changed("n016", "n001...n064"), "row 4: host is 'n001...n064'"),
        (changed("n016", "n001.lab-n064.lab"), "row 4: host is"),
        (changed("n016", "\"login[1-2],n001-n008 n010-n064\""), "row 4: host is"),
        (changed("n016", "\"n015,016,017\""), "row 4: host is 'n015,016,017'"),
        (changed("n016", "all nodes"), "row 4: host is 'all nodes'"),
        (format!("{plain},,,,,,Leaf 9,,1/2/1,\n"), "row 8: host is empty below"),
        ("rack,host,device,cable\nr1,n017,mlx5_0,A\nRack 1,,,B\n".into(), "row 3: host is empty"),
        (format!("{plain}Rack,Card,Box\nr1,mlx5_7,n017\n"), "row 9: its host is not in the column"),
        (format!("Box,Rack,Card\nn017,A,mlx5_7\n{plain}"), "row 2: it comes before the header"),
        ("Node,HCA,HCA 2\nn017,mlx5_0,mlx5_7\n".into(), "row 1: 'HCA 2' has more devices"),
        ("Name,HCA,Speed\nn016,mlx5_7,400\n".into(), "row 2: no column is named host"),
        (changed("n016,", "n016,n017 "), "row 4: device is 'n017 mlx5_0'"),
        ("device\nmlx5_0\nib0 ib1\n".into(), "row 3: only some devices have a host"),
        (changed("n017,mlx5_0", "n017,mlx5_0:2"), "row 5: port is '1', and must be the same"),
        (changed("n017,mlx5_0,1", "n017,mlx5_0,0"), "row 5: an adapter's ports count from 1"),
        ("device\nmlx5_0\nHCA 2\n".into(), "row 3: device is 'HCA 2'"),
        ("device,pcie_speed\nmlx5_0,4\n".into(), "row 2: pcie_speed is '4'"),
        (format!("n017,mlx5_9\n{plain}"), "row 1: it comes before the header"),
        (format!("title\n,mlx5_0,1,,800\n{plain}"), "row 2: it comes before the header"),
        (format!("{plain}host;device\nn017;mlx5_9\n"), "row 8: host is 'host;device'"),
        (format!("{plain}n016,n017,mlx5_9,1,,,,,,,x\n"), "row 8: it has more cells"),
        (
            changed(",11,", ",11,\"new").replace("replaced", "\"3 m, split\""),
            "row 4: a quote is not closed",
        ),
        (
            changed(",11,", ",11,\"new").replace("n017,", "\"n017\","),
            "row 4: a quote is not closed",
        ),
        (format!("{plain}Rack,Box,Card\nr1,n017,mlx5_7\n"), "row 9: its host is not in the column"),
        (
            "rack,host,device\nr1,n017,mlx5_0\nn017,mlx5_7\n".into(),
            "row 3: its host is not in the column",
        ),
        (changed("n016", "ALL"), "row 4: host is 'ALL'"),
        (changed("n016", "n0*"), "row 4: host is 'n0*'"),
        (changed("n016", "#REF!"), "row 4: host is '#REF!'"),
        (changed("n016", "n017\u{200b}"), "row 4: host is"),
        (format!("{plain}n016,ml"), "row 8: the file ends in the middle of it"),
        (changed("n017,mlx5_0", "n017,0000:18:00.0"), "row 5: device is '0000:18:00.0'"),
        (changed("n[001-064]", "n[001-008,017]"), "row 2: host is 'n[001-008'"),
        (changed("n[001-064]", "n[064-001]"), "row 2: host is"),
        (changed(",400,", ",2xNDR,"), "row 2: rate is '2xNDR'"),
        (changed(",400,", ",EDR400,"), "row 2: rate is 'EDR400'"),
        (changed(",400,", ",400000,"), "row 2: rate is '400000'"),
        (changed(",400,", ",1.600,"), "row 2: rate is '1.600'"),
        (changed("0000:18:00.0", "00:18:00"), "row 2: pci_address is '00:18:00'"),
        (changed("mlx5_1,1,", "mlx5_1,1.5,"), "row 3: port is '1.5'"),
        (changed(",12,", ",300,"), "row 5: switch_port is '300'"),
        (changed("0x0002c90000000100", "7.84E+14"), "row 6: switch_guid is '7.84E+14'"),
        (changed("n017,mlx5_0", "n017,"), "row 5: it has neither a device nor a pci_address"),
        (changed("replaced", "old, replaced"), "row 5: it has more cells than the header"),
        (changed(",11,", ",11,\"19 inch"), "row 4: a quote is not closed"),
        (changed(",13,", ",13,\""), "row 7: a quote is not closed"),
        (
            plain[..plain.find("400").unwrap() + 2].to_owned(),
            "row 2: the file ends in the middle of it",
        ),
        ("device,state\nmlx5_9,ACTVE\n".into(), "row 2: state is 'ACTVE'"),
        ("device,link layer\n\nmlx5_9,Infiband\n".into(), "row 3: link_layer is 'Infiband'"),
    ] {
        let (tree, flags) = with_plan(&text);
        tree.check(&flags).has_status(UNKNOWN).says(words);
        tree.check(&format!("{flags} --expect-ports 3")).has_status(CRITICAL).says(words);
    }
    let (tree, flags) = with_plan(changed(",11,", ",0,"));
    tree.check(&flags).has_status(OK).says("2 of 2");
    tree.check("--plan /no/such").has_status(UNKNOWN).says("/no/such: No such file");
    tree.hang("plan.csv");
    tree.port("mlx5_0", 1).state(POLLING);
    tree.check(&format!("{flags} --timeout 6 --expect-ports 2"))
        .has_status(CRITICAL)
        .says("plan.csv: timed out");
}

#[test]
fn a_million_rows_are_the_limit() {
    let rows = format!("host,device\nn017,mlx5_0\n{}", "a,\n".repeat(999_999));
    let (tree, flags) = with_plan(&rows);
    tree.check(&format!("{flags} --timeout 10m")).has_status(OK);
    tree.write("plan.csv", rows + "a,\n");
    tree.check(&format!("{flags} --timeout 10m"))
        .has_status(UNKNOWN)
        .says("more than 1000000 rows");
}

#[test]
fn a_cell_that_can_be_no_devices_name_is_no_missing_port() {
    for cell in [
        "HCA-1",
        "NIC1",
        "tbd",
        "n/a",
        "-",
        "7",
        "Port 1",
        "mlx5_0-7",
        "mlx5 0",
        "mlx5_0:a",
        "mlx5_[0-",
        "mlx5_0 (ib0)",
        "mlx5_*",
        "port1",
        "nic1",
        "hca_0",
        "slot a1",
    ] {
        let (tree, flags) = with_plan(format!("host,device\nn017,{cell}\n"));
        tree.check(&flags)
            .has_status(UNKNOWN)
            .says(&format!("plan.csv: row 2: device is '{cell}'"));
        // Beside an address, the name is not needed.
        tree.write("plan.csv", format!("host,device,pci_address\nn017,{cell},18:00.0\n"));
        tree.check(&flags).has_status(OK).says("1 of 1");
    }
}

#[test]
fn a_device_may_have_a_name_like_a_label() {
    for name in ["IB0", "rail.0", "nic0", "MLX_0"] {
        let (tree, flags) = with_plan(format!("device\n{name}\n"));
        tree.check(&flags).has_status(UNKNOWN);
        tree.add_port(name, 1);
        tree.check(&flags).has_status(OK).says("1 of 1");
        tree.write("plan.csv", format!("device\n{name}\nIB1\n"));
        tree.check(&flags).has_status(CRITICAL).says("IB1/1 missing");
    }
}

#[test]
fn a_range_troubles_only_the_hosts_in_it() {
    for (range, inside, outside) in [
        ("r1n01-r2n64", "r1n70", "r2n65"),
        ("r1n01-n64", "r1n17", "r2n17"),
        ("gpu-01-ib - gpu-64-ib", "gpu-17-ib", "gpu-17"),
        ("c101-102", "c102", "c101-103"),
    ] {
        let (tree, flags) = with_plan(format!("host,device\n*,mlx5_0\n{range},mlx5_7\n"));
        tree.check(&flags.replace("n017", inside)).has_status(UNKNOWN).says(range);
        tree.check(&flags.replace("n017", outside)).has_status(OK);
    }
}

#[test]
fn columns_about_the_card_do_not_change_which_port_a_row_names() {
    for text in [
        "device,HCA port,BDF,Server model\nmlx5_0,1,18:00,R760\nmlx5_1,2,5e:00,R760\n",
        "pci_address,Adapter\n18:00.0,cx7\n5e:00.0,cx7\n",
    ] {
        let (tree, flags) = with_plan(text);
        tree.check(&flags).has_status(OK).says("2 of 2");
    }
}

#[test]
fn a_rates_name_stands_for_what_the_kernel_shows() {
    for (name, rate) in [
        ("QDR", 40),
        ("FDR10", 40),
        ("FDR", 56),
        ("EDR", 100),
        ("HDR100", 100),
        ("hdr", 200),
        ("NDR-200", 200),
        ("NDR 400G", 400),
        ("XDR", 800),
    ] {
        let (tree, flags) = with_plan(format!("device,rate\nmlx5_0,{name}\n"));
        tree.port("mlx5_0", 1).file("rate", "10 Gb/sec (4X SDR)");
        tree.check(&flags).has_status(CRITICAL).says(&format!("expected {rate};"));
    }
}

#[test]
fn two_rows_that_come_to_one_name_give_one_series() {
    let (tree, flags) = with_plan(
        "device,pci_address,link_layer\nmlx5_1,,InfiniBand\n,0000:5e:00.0,\nmlx5_0,,\n,0000:18:00.0,\n",
    );
    let metrics = run(&format!("ib --sysfs {tree} {flags}")).clean();
    assert_eq!(metrics.labels("infiniband_plan_info", "device"), ["mlx5_0", "mlx5_1"]);
}
