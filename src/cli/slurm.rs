//! Validates the flags of `slurmdbd` and `nodes`.

use std::time::Duration;

use super::flags;
use super::job::{self, Profile};
use super::values::{self, refuse};
use crate::error::Result;
use crate::run::Command;
use crate::slurm::Feed;
use crate::slurm::dbd::Slurmdbd;
use crate::slurm::nodes::{self, Endpoint, Nodes, Rest, Source};
use crate::status::Status;

pub fn slurmdbd(mut flags: flags::Slurmdbd) -> Result<Command> {
    let (job, input) = job::job(flags.shared(), &profile("slurmdbd", Slurmdbd::LABELS))?;
    let instead = input.as_ref().map(|_| "--input");
    let tool = job::tool("--sacctmgr", flags.sacctmgr, flags.sudo, instead)?;
    let feed = input.map_or(Feed::Tool(tool), Feed::Saved);
    Ok(Command::Collect(Box::new(Slurmdbd::new(feed)), job))
}

pub fn nodes(mut flags: flags::Nodes) -> Result<Command> {
    let (job, input) = job::job(flags.shared(), &profile("nodes", Nodes::LABELS))?;
    refuse(input.is_some() && flags.url.is_some(), "--url", "contradicts --input")?;
    for (flag, given) in [
        ("--token-file", &flags.token_file),
        ("--user", &flags.user),
        ("--api-version", &flags.api_version),
    ] {
        refuse(given.is_some() && flags.url.is_none(), flag, "needs --url")?;
    }
    let instead = input.as_ref().map(|_| "--input").or(flags.url.as_ref().map(|_| "--url"));
    let tool = job::tool("--scontrol", flags.scontrol, flags.sudo, instead)?;
    let source = match flags.url {
        None => Source::Feed(input.map_or(Feed::Tool(tool), Feed::Saved)),
        Some(url) => {
            let user = values::text("--user", flags.user)?;
            let adds_header =
                user.iter().flat_map(|name| name.bytes()).any(|b| b.is_ascii_control());
            refuse(adds_header, "--user", "holds a control character")?;
            Source::Rest(Rest::new(
                Endpoint::parse(url).map_err(|error| error.at("--url"))?,
                values::text("--token-file", flags.token_file)?,
                user,
                values::api_version("--api-version", &flags.api_version)?,
            ))
        }
    };
    let ignore = flags.ignore_features.map(|text| values::pattern("--ignore-features", &text));
    let options =
        nodes::Options { ignore_features: ignore.transpose()?, per_node: !flags.no_per_node };
    Ok(Command::Collect(Box::new(Nodes::new(source, options)), job))
}

fn profile(collector: &'static str, labels_in_use: &'static [&'static str]) -> Profile {
    let status = Some(Status { collector, slurm_exporter: true });
    Profile { status, timeout: Duration::from_secs(30), interval: None, labels_in_use }
}
