//! Writes `--help`. No line may be longer than 100 characters.

use super::flags::before;
use super::{COMMANDS, Subcommand};
use crate::text::{Out, put};

/// The column in which a flag's help starts. That leaves 72 characters for each line of help.
const HELP_COLUMN: usize = 28;

pub fn of_program(out: &mut Out) {
    out.text(
        "Usage: hpc-textfile COMMAND [FLAGS]\n\n\
        Writes InfiniBand and Slurm metrics for node_exporter's textfile collector.\n\nCommands:\n",
    );
    for command in COMMANDS {
        put!(out, "  {}", command.name);
        column(2 + command.name.len(), 13, before(command.about, b'\n').0, out);
    }
    out.text("\nhpc-textfile COMMAND --help has a command's flags, and --version the version.\n");
    if cfg!(feature = "full") {
        out.text("For a live table of this node's ports, run hpc-textfile ib --format table --interval 1\n");
    }
}

pub fn of_command(command: &Subcommand, out: &mut Out) {
    put!(out, "Usage: hpc-textfile {} [FLAGS]\n\n{}\n", command.name, command.about);
    for group in command.groups {
        if !group.title().is_empty() {
            put!(out, "\n{}:\n", group.title());
        }
        for flag in group.definitions() {
            out.text("  --");
            flag.name().for_each(|byte| out.bytes(&[byte]));
            put!(out, " {}", flag.value_name);
            column(5 + flag.field.len() + flag.value_name.len(), HELP_COLUMN, flag.help, out);
        }
    }
    out.text("\nA duration D is in seconds, or has a unit: 250ms, 15s, 1m, 1h.\n\nExamples:\n");
    let mut rest = command.examples;
    while !rest.is_empty() {
        let flags;
        (flags, rest) = before(rest, b'\n');
        put!(out, "  hpc-textfile {} {}\n", command.name, flags);
    }
}

/// Writes each line of `text` indented to `column`. The first line already has `used` characters.
fn column(mut used: usize, column: usize, mut text: &str, out: &mut Out) {
    while !text.is_empty() {
        let line;
        (line, text) = before(text, b'\n');
        (std::mem::take(&mut used).min(column - 1)..column).for_each(|_| out.text(" "));
        put!(out, "{}\n", line);
    }
}
