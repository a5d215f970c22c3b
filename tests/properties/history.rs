//! `ib`, `check` and `drain` take turns on a machine that breaks and is mended, with no expectations.

use fastrand::Rng;
use serde_json::Value;

use crate::machine::{Event, Link, Machine};
use crate::support::slurm::SCONTROL;
use crate::support::stored::{OTHER_BOOT, of_boot};
use crate::support::*;

/// What the runs of this boot have seen of one function.
#[derive(Clone, Copy, Default)]
struct Seen {
    was_up: bool,
    was_fast: bool,
    errors: Option<u64>,
    added: u64,
}

/// What one run leaves out.
#[derive(Debug)]
struct Filter {
    function: Option<usize>,
    skips_errors: bool,
}

impl Filter {
    fn flags(&self, tree: &Scratch) -> String {
        let function = self.function.map(|index| format!("--device-exclude .*_{index}"));
        let counter = if self.skips_errors { "--skip-counter symbol_error" } else { "" };
        format!(
            "--sysfs {tree} --state-dir {tree}/state {} {counter}",
            function.unwrap_or_default()
        )
    }
}

#[test]
fn the_commands_agree_miss_no_dead_port_and_use_up_no_error() {
    let (mut statuses, mut bonds, mut bursts) = ([0; 4], 0, 0);
    for seed in 0..10 {
        let (mut random, tree) = (Rng::with_seed(seed), Scratch::in_memory());
        let mut machine = Machine::random(&mut random);
        let mut seen = vec![Seen::default(); machine.functions.len()];
        let mut events = Vec::new();
        tree.script("scontrol", SCONTROL);
        tree.script("logger", ":");
        for _ in 0..30 {
            for _ in 0..random.usize(1..3) {
                events.push(machine.advance(&mut random));
                if events.last() == Some(&Event::Boot) {
                    seen.fill(Seen::default());
                    reboot(&tree);
                }
            }
            machine.write_sysfs(&tree);
            let filter = Filter {
                function: Some(random.usize(..3 * seen.len())).filter(|&it| it < seen.len()),
                skips_errors: random.u8(..5) == 0,
            };
            let read: Vec<usize> =
                (0..seen.len()).filter(|&it| filter.function != Some(it)).collect();
            for &index in read.iter().filter(|&&index| machine.has_device(index)) {
                seen[index].take_in(&machine, index, &filter);
            }

            let context = format!("seed {seed}: {events:?}\n{machine:?}\n{filter:?}");
            let mut order = ["ib", "check", "drain"];
            random.shuffle(&mut order);
            let mut outcomes: Vec<Outcome> = Vec::new();
            for command in &order[..random.usize(1..=3)] {
                outcomes.push(Outcome::of(command, &tree, &filter.flags(&tree)));
            }
            let context = format!("{context}\n{outcomes:#?}");
            let least = read.iter().map(|&it| seen[it].least_status(&machine, it)).max().unwrap();
            let is_sound = read.iter().all(|&index| {
                matches!(machine.functions[index].link, Link::Up | Link::NeverCabled)
            });
            let has_link = read.iter().any(|&it| machine.has_device(it) && seen[it].was_up);
            for outcome in &outcomes {
                let possible = &outcome.statuses;
                assert!(possible.iter().any(|&status| status >= least), "{context}");
                assert!(!(is_sound && has_link) || possible != &[CRITICAL], "{context}");
                let agrees =
                    |other: &Outcome| other.statuses.iter().any(|it| possible.contains(it));
                assert!(outcomes.iter().all(agrees), "{context}");
                let Some(added) = &outcome.added else { continue };
                let expected =
                    read.iter().filter(|&&it| machine.has_device(it) && !filter.skips_errors);
                let expected =
                    expected.map(|&it| (machine.functions[it].name.clone(), seen[it].added));
                let mut expected: Vec<_> = expected.filter(|(_, added)| *added > 0).collect();
                expected.sort();
                assert_eq!(*added, expected, "{context}");
                statuses[possible[0] as usize] += 1;
                bursts += added.len();
                bonds += usize::from(machine.is_bonded);
            }
        }
    }
    assert!(statuses[..3].iter().all(|&count| count > 15), "{statuses:?}");
    assert!(statuses[3] == 0 && bonds > 10 && bursts > 50, "{statuses:?} {bonds} {bursts}");
}

/// The history stays, but is of another boot. The node starts in service.
fn reboot(tree: &Scratch) {
    let history = tree.read("state/history");
    if !history.is_empty() {
        tree.write("state/history", of_boot(&history, OTHER_BOOT));
    }
    tree.sh("rm -rf reason hook");
}

impl Seen {
    fn take_in(&mut self, machine: &Machine, index: usize, filter: &Filter) {
        let function = &machine.functions[index];
        self.was_up |= function.has_trace;
        self.was_fast |= function.link == Link::Up;
        if !filter.skips_errors {
            let growth = |old| function.errors.checked_sub(old).unwrap_or(function.errors);
            self.added += self.errors.map_or(0, growth);
            self.errors = Some(function.errors);
        }
    }

    fn least_status(&self, machine: &Machine, index: usize) -> i32 {
        let function = &machine.functions[index];
        let has_evidence = match function.link {
            Link::Up | Link::NeverCabled => false,
            Link::Slow => self.was_fast,
            Link::Dead | Link::Gone => self.was_up,
        };
        match has_evidence {
            false => OK,
            // An Ethernet port that nobody has seen at the full rate may be a front end.
            true if machine.is_roce && !self.was_fast => WARNING,
            true => CRITICAL,
        }
    }
}

#[derive(Debug)]
struct Outcome {
    /// The statuses that fit what the command did.
    statuses: Vec<i32>,
    /// Each device's recent symbol errors, sorted, if the command shows them.
    added: Option<Vec<(String, u64)>>,
    #[allow(dead_code)] // A failure prints it.
    text: String,
}

impl Outcome {
    fn of(command: &str, tree: &Scratch, flags: &str) -> Self {
        let mut outcome = match command {
            "ib" => Self::of_ib(flags),
            "check" => Self::of_check(flags),
            _ => Self::of_drain(tree, flags),
        };
        outcome.added.iter_mut().for_each(|added| added.sort());
        outcome
    }

    fn of_ib(flags: &str) -> Self {
        let metrics = run(&format!("ib {flags}")).exits(0).metrics();
        let recent = metrics.series.iter().filter(|((name, labels), _)| {
            name == "infiniband_recent_errors" && labels["window"] == "15m"
        });
        let added =
            recent.map(|((_, labels), value)| (labels["device"].clone(), value.parse().unwrap()));
        let statuses = vec![metrics.number("infiniband_check_status") as i32];
        Self {
            statuses,
            added: Some(added.collect()),
            text: format!("{:?}", metrics.all("infiniband_finding")),
        }
    }

    fn of_check(flags: &str) -> Self {
        let result = run(&format!("check --format json {flags}"));
        let verdict: Value = serde_json::from_str(&result.stdout).unwrap();
        let findings = verdict["findings"].as_array().unwrap().iter();
        let added = findings
            .filter_map(|it| Some((it["device"].as_str()?.to_owned(), it["added"].as_u64()?)));
        Self {
            statuses: vec![result.code],
            added: Some(added.collect()),
            text: verdict["line"].to_string(),
        }
    }

    fn of_drain(tree: &Scratch, flags: &str) -> Self {
        let settings =
            format!("IB_OPTIONS='{flags}'\nTEXTFILE_DIR={tree}\nSCONTROL={tree}/scontrol\n");
        let was_drained = !tree.read("reason").is_empty();
        hpc("drain --wait 0 --limit 100%")
            .env("PATH", format!("{tree}:/usr/bin:/bin"))
            .env("HPC_TEXTFILE_SETTINGS", tree.write("settings", settings))
            .env("HPC_TEXTFILE_BASELINES", tree.path("hook"))
            .env("SLURMD_NODENAME", "n1")
            .run()
            .exits(0);
        let text = tree.read("reason");
        // A node stays drained until it has all its ports again, also those that this run leaves out.
        let statuses = match (was_drained, text.is_empty()) {
            (_, true) => vec![OK, WARNING],
            (false, false) => vec![CRITICAL],
            (true, false) => vec![OK, WARNING, CRITICAL],
        };
        Self { statuses, added: None, text }
    }
}
