//! Writes `--help`. No line may be longer than 100 characters.

use super::command::Subcommand;
use crate::text::{Out, put};

/// The column in which a flag's help starts. That leaves 72 characters for each line of help.
const HELP_COLUMN: usize = 28;
const SUMMARY_COLUMN: usize = 13;

pub fn of_program(commands: &[Subcommand], out: &mut Out) {
    out.text(
        "Usage: hpc-textfile COMMAND [FLAGS]\n\n\
        Writes InfiniBand and Slurm metrics for node_exporter's textfile collector.\n\nCommands:\n",
    );
    for command in commands {
        row(command.name, SUMMARY_COLUMN, command.about.lines().next().unwrap_or_default(), out);
    }
    out.text("\nhpc-textfile COMMAND --help has a command's flags, and --version the version.\n");
    if cfg!(feature = "full") {
        out.text("For a live table of this node's ports, run hpc-textfile ib --format table --interval 1\n");
    }
}

pub fn of_command(command: &Subcommand, out: &mut Out) {
    put!(out, "Usage: hpc-textfile {} [FLAGS]", command.name);
    for operand in command.groups.iter().filter_map(|group| group.operand) {
        put!(out, " {}", operand);
    }
    put!(out, "\n\n{}\n", command.about);
    for group in command.groups {
        if !group.title.is_empty() {
            put!(out, "\n{}:\n", group.title);
        }
        for flag in group.flags {
            let name: String = flag.name().collect();
            let usage = ["--", &name, " ", flag.value_name.unwrap_or_default()].concat();
            row(&usage, HELP_COLUMN, flag.help, out);
        }
    }
    if command.groups.iter().flat_map(|group| group.flags).any(|it| it.value_name == Some("D")) {
        out.text("\nA duration D is in seconds, or has a unit: 250ms, 15s, 1m, 1h.\n");
    }
    out.text("\nExamples:\n");
    for flags in command.examples {
        put!(out, "  hpc-textfile {} {}\n", command.name, *flags);
    }
}

/// Writes an indented term, and then its text from `column` on.
fn row(term: &str, column: usize, text: &str, out: &mut Out) {
    let padding = " ".repeat(column.saturating_sub(2 + term.len()).max(1));
    put!(out, "  {}{}{}\n", term, padding.as_str(), text);
}
