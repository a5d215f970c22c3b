//! The ways in which a site may run `ib`. Each test of the rules and the dashboards holds for all.

use std::fs;

use crate::support::*;

pub struct Setup {
    /// The flags of `ib` alone.
    pub flags: &'static str,
    pub prefix: &'static str,
    /// What `flags` adds to each series.
    pub own_labels: &'static [(&'static str, &'static str)],
    /// What Prometheus adds to each series.
    pub target_labels: &'static [(&'static str, &'static str)],
}

/// Its flag only spells out a default, so that it has a line in `guest/peer-pages.sh`'s list.
pub const DEFAULT: Setup = Setup {
    flags: "--source auto",
    prefix: "infiniband",
    own_labels: &[],
    target_labels: &[("job", "node")],
};
pub const LEAN: Setup = Setup { flags: "--lean", ..DEFAULT };
pub const ADAPTED: Setup = Setup {
    flags: "--lean --prefix node_infiniband --label rack=r7",
    prefix: "node_infiniband",
    own_labels: &[("rack", "r7")],
    target_labels: &[("job", "node"), ("cluster", "north")],
};
pub const SETUPS: [&Setup; 3] = [&DEFAULT, &LEAN, &ADAPTED];

pub const DASHBOARDS: [&str; 4] = ["fabric.json", "job.json", "node.json", "slurm.json"];

pub fn project_text(path: &str) -> String {
    fs::read_to_string(project(path)).unwrap()
}

/// The code blocks of one language on a page of the manual.
pub fn code_blocks(page: &str, language: &str) -> Vec<String> {
    let starts =
        page.split(&format!("```{language}\n")).skip(1).map(String::from).collect::<Vec<_>>();
    starts.iter().map(|rest| rest.split_once("```").unwrap().0.to_owned()).collect()
}

impl Setup {
    /// A copy of the rules, the dashboards and the queries, after the manual's command if the prefix needs it.
    pub fn installed_files(&self) -> Scratch {
        let files = Scratch::new();
        files.write("rules.yml", project_text("dist/prometheus/rules.yml"));
        let pages = ["docs/queries.md", "docs/finding-a-bad-cable.md"].map(project_text);
        files.write("queries.md", pages.concat());
        for name in DASHBOARDS {
            files.write(name, project_text(&format!("dist/grafana/{name}")));
        }
        if self.prefix != DEFAULT.prefix {
            // The command is given the queries as one more file.
            let command = &code_blocks(&project_text("docs/alerts.md"), "sh")[0];
            files.sh(&format!("{} queries.md", command.trim()));
        }
        files
    }
}
