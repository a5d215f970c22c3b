//! Properties of the reader, on random plans with the faults that spreadsheets have.

use fastrand::Rng;

use super::cells::Cells;
use super::own::{self, OwnRows};
use super::sheet::{self, Rows};
use super::*;
use crate::error::{Error, Result};
use crate::run::fuzz_target::{page, pieces};

const HOSTS: [&str; 6] = ["n1", "n2", "n3", "n10", "login", "other"];

/// Each column's headings, its good cells and its bad ones.
const COLUMNS: [(&str, &str, &str); 13] = [
    (
        "host|Node|#StartDevice",
        "n1|n2|N3.lab|n[1-3]|n1,n10|n2 n3|*|login",
        "|n[1|n1-n3|n1-3|n*|-|host",
    ),
    (
        "device|HCA|StartPort",
        "mlx5_0|mlx5_1:1|MLX5_2/2|mlx5_[3-4]|ib0|front",
        "|n1|n1 mlx5_0|n2 ib0|HCA-1|tbd|Port 3|device|mlx5_[|0000:18:00.0",
    ),
    ("port", "|||1|1.0", "0|2|x|12"),
    ("PCI address", "|||||18:00.0|0000:5E:00.0", "18:00"),
    ("state", "|||ACTIVE|unused|DOWN", "up"),
    ("link_layer", "|||IB", "Ethernet|x"),
    ("rate|Speed", "|400|NDR200|2,5|4.00E+02", "fast|1.600"),
    ("FW", "|||28.39.1002", "1.2|a\nb"),
    ("pcie_speed", "|gen5|2.5", "5x"),
    ("switch|EndDevice", "||leaf1|MF0;leaf1:MQM9700/U1", "leaf2|n1|=x"),
    ("switch_port|EndPort", "|||||1|Port 2|1/12/2", "300|Port 9"),
    ("cable", "|C1|=1+1|'@x|'a|a, \"b\"|two\nlines|\"q\"|-|B\u{fc}ro", "cable"),
    ("notes|Rack", "|r7|HCA|Switch|a, b|see\nabove", "n1|mlx5_9|device"),
];
const OTHER_LINES: [&str; 12] = [
    "",
    ",,,",
    "Checked by",
    "Checked by:,J. Smith",
    "Total: 6 cables",
    "Rack 8,,",
    "Rack,Host,Device,Rate",
    "r1,n1,mlx5_7,400",
    "host;device",
    "n2,\"open",
    "* spare",
    "n2,n1,mlx5_0,,,,,,,,,,,,x",
];

fn one_of(texts: &'static str, random: &mut Rng) -> &'static str {
    random.choice(texts.split('|').collect::<Vec<_>>()).unwrap()
}

fn random_plan(random: &mut Rng) -> String {
    let separator = one_of(",|,|;|\t", random);
    let rarity = random.choice([8, 40, 1000]).unwrap();
    let is_chosen = |&index: &usize| index == 1 || random.u8(..10) < if index == 0 { 9 } else { 4 };
    let mut columns: Vec<_> = (0..COLUMNS.len()).filter(is_chosen).map(|it| COLUMNS[it]).collect();
    let mut lines = Vec::new();
    for index in 0..random.usize(2..8) {
        let is_header = index == 0 || random.u32(..rarity) == 0;
        if is_header {
            random.shuffle(&mut columns);
        }
        if random.u32(..rarity.min(20)) == 0 {
            lines.push(random.choice(OTHER_LINES).unwrap().to_owned());
        }
        let cells = columns.iter().map(|&(headings, good, bad)| {
            let is_bad = random.u32(..rarity) == 0;
            let cell = one_of(
                if is_header {
                    headings
                } else if is_bad {
                    bad
                } else {
                    good
                },
                random,
            );
            if cell.contains(separator) || cell.contains(['"', '\n']) || random.u8(..40) == 0 {
                format!("\"{}\"", cell.replace('"', "\"\""))
            } else {
                cell.to_owned()
            }
        });
        lines.push(cells.collect::<Vec<_>>().join(separator));
    }
    let end = one_of("\n|\n|\r\n|\r", random);
    lines.join(end) + if random.u8(..10) == 0 { "" } else { end }
}

fn config(host: &str) -> PlanConfig {
    PlanConfig { path: "", hosts: vec![host.into()], link_layer: None }
}

fn read(text: &[u8], host: &str, piece: usize) -> Plan {
    own::read(&mut pieces(text, &|| piece), &config(host))
}

/// The same reader without its fast path.
struct Slow<'a>(OwnRows<'a>);

impl Rows for Slow<'_> {
    fn wants(&mut self, hosts: &[u8]) -> Option<bool> {
        self.0.wants(hosts)
    }

    fn take(&mut self, number: usize, cells: &Cells) -> Result<()> {
        self.0.take(number, cells)
    }

    fn refuse(&mut self, number: usize, error: Error) -> Result<()> {
        self.0.refuse(number, error)
    }

    fn allows_fast_path(&self) -> bool {
        false
    }
}

#[test]
fn the_fast_path_and_the_full_reader_give_the_same_rows() {
    let mut random = Rng::with_seed(28);
    let mut with_ports = 0;
    for _ in 0..750 {
        let text = random_plan(&mut random);
        for host in &HOSTS[..2] {
            let config = config(host);
            let mut slow = Slow(OwnRows::new(&config));
            let source = &mut pieces(text.as_bytes(), &|| usize::MAX);
            let result = sheet::read(source, &Repairs::default(), &mut slow);
            let plans =
                [slow.0.into_plan(result.err()), read(text.as_bytes(), host, random.usize(1..50))];
            let [full, fast] = plans.map(|plan| {
                (plan.ports, plan.needs_a_port, plan.error.map(|it| it.text().to_owned()))
            });
            assert!(full == fast, "{host}: {:?} and {:?} for {text:?}", full.2, fast.2);
            with_ports += usize::from(!full.0.is_empty());
        }
    }
    assert!(with_ports > 250, "{with_ports}");
}

fn clean_form(text: &[u8]) -> Option<Vec<u8>> {
    let review = Review::read(&mut pieces(text, &|| usize::MAX), &Repairs::default()).ok()?;
    (review.faults().len() == 0).then(|| page(&|out| review.write(out)))
}

/// The verdict is a function of what is compared here.
#[test]
fn the_clean_form_tells_each_host_the_same() {
    let mut random = Rng::with_seed(29);
    let mut passed = 0;
    for _ in 0..750 {
        let text = random_plan(&mut random);
        let Some(clean) = clean_form(text.as_bytes()) else { continue };
        // This may be one host's name, which only the hosts in that range can doubt.
        if text.contains("n1-3") {
            continue;
        }
        passed += 1;
        assert!(clean_form(&clean).as_ref() == Some(&clean), "{text:?}");
        for host in HOSTS {
            let [before, after] = [text.as_bytes(), &clean].map(|text| {
                let mut plan = read(text, host, usize::MAX);
                plan.ports.iter_mut().for_each(|port| port.row = 0);
                (
                    plan.ports,
                    plan.needs_a_port,
                    plan.error.map(|it| it.text().rsplit(": ").next().unwrap().to_owned()),
                )
            });
            assert!(before == after, "{host}: {:?} and {:?} for {text:?}", before.2, after.2);
            // A plan that has passed has no bad row, unless a host without rows has the name of a device.
            let is_fine = |error: &String| {
                error.starts_with("no row is") || error.starts_with("its host is not")
            };
            assert!(before.2.as_ref().is_none_or(is_fine), "{host}: {:?} for {text:?}", before.2);
        }
    }
    assert!(passed > 100, "{passed}");
}
