//! Sets up `--plan`, and the command `plan`.

use std::mem::ManuallyDrop;
use std::time::Duration;

use super::command::{Command, Subcommand};
use super::flags::{Flags, flags};
use super::values::{Text, flag_value, keep};
use super::words::Words;
use crate::error::{Result, error};
use crate::ib::link::LinkLayer;
use crate::ib::plan::PlanSource;
use crate::ib::plan::csv::{Column, PlanConfig, PlanFile, Rename, Repairs, Review};
use crate::os::deadline::Deadline;
use crate::os::input::{Input, file_name};
use crate::os::output::{Output, log_error};
use crate::os::process::{host_name, short_name};
use crate::run::{FAILURE, SUCCESS};
use crate::text::{message, plural};

pub const PLAN: Subcommand = Subcommand {
    name: "plan",
    about: "Check a whole cabling plan for --plan, and print it in its clean form.\n\
        FILE is a CSV file, or - for standard input. If any row is bad, it prints no plan,\n\
        names each bad row, and exits with 1.",
    groups: &[RepairFlags::GROUP],
    examples: &["plan.csv", "--column DestPort=switch_port --fill-down vendor.csv"],
    set_up,
};

/// A person may be typing the input, or reading the output in a pager.
const PATIENCE: Duration = Duration::from_secs(3600);

flags!(RepairFlags "Reading a spreadsheet" "FILE" {
    column: Vec<Rename> = option "FROM=TO", "read the column FROM as TO, or ignore it if TO is empty; repeatable";
    fill_down: bool = switch, "fill the empty cells that merged cells leave";
});

flag_value!(Rename, "a heading and a column of a plan, such as 'Dest Port=switch_port'", |text| {
    rename(text)
});

flags!(PlanFlags "" {
    plan: Option<Text> = option "FILE", "the ports, firmware and cabling in this CSV file";
    hostname: Option<Text> = option "NAME", "for --plan, csv, collectd, influx: this node's name (default: its own)";
});

impl PlanFlags {
    pub fn stated_host(&self) -> Option<Vec<u8>> {
        self.hostname.map(|name| name.0.as_bytes().to_vec())
    }

    /// `alias` is another name under which the plan may list this node.
    pub fn source(
        &self,
        link_layer: Option<LinkLayer>,
        alias: Option<&[u8]>,
    ) -> Option<Box<dyn PlanSource>> {
        let Text(path) = self.plan?;
        let host = self.stated_host().unwrap_or_else(host_name);
        let hosts =
            [&*host].into_iter().chain(alias).map(|name| short_name(name).to_vec()).collect();
        Some(Box::new(PlanFile::new(PlanConfig { path, hosts, link_layer })))
    }
}

fn rename(text: &str) -> Option<Rename> {
    let (from, to) = text.rsplit_once('=').filter(|(from, _)| !from.is_empty())?;
    let to = if to.is_empty() { None } else { Some(Column::named(to.as_bytes(), &[])?.0) };
    Some(Rename { from: keep(from), to })
}

fn set_up(words: &Words) -> Result<Command> {
    let RepairFlags { column, fill_down } = words.parse()?;
    let repairs = Repairs { renames: column, fills_down: fill_down };
    let path = words.operand.ok_or_else(|| error!("name the plan's file; see --help"))?;
    Ok(Command::Call(Box::new(move || match review(path, &repairs) {
        Ok(()) => SUCCESS,
        Err(error) => {
            log_error(error.text());
            FAILURE
        }
    })))
}

/// Prints no plan if a row is bad, since a plan without that row would pass for the whole.
fn review(path: &str, repairs: &Repairs) -> Result<()> {
    let name = file_name(path);
    let review = Input::file(path, Deadline::after(PATIENCE))
        .and_then(|mut input| Review::read(&mut |buffer| input.read(buffer), repairs))
        .map_err(|error| error.at(name))?;
    // The process ends soon, and freeing each row of a large plan takes long.
    let review = ManuallyDrop::new(review);
    for text in review.remarks().chain(review.faults()) {
        log_error(&message!("{}: {}", name, text));
    }
    match review.faults().len() {
        0 => Output::Stdout.publish(&|| Deadline::after(PATIENCE), &|out| review.write(out)),
        count => Err(error!("{}: {} bad row{}", name, count, plural(count))),
    }
}
