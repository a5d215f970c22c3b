//! One row a port, for a person.

mod cells;
mod screen;

use self::cells::{Cell, Column};
use self::screen::{Colour, Screen};
use super::{Format, View};
use crate::ib::config::Wanted;
use crate::ib::counters::{Role, Set};
use crate::ib::health::Expectation;
use crate::ib::sample::{Device, Port, Sample};
use crate::os::terminal::{self, Abilities, Size};
use crate::text::{Out, plural, put};

const COLUMNS: [Column; 6] =
    [Column::Port, Column::State, Column::Rate, Column::Receive, Column::Transmit, Column::Errors];
const GAP: usize = 2;
/// What a bar adds to its column beside itself: a space before it, and ` 100%` after it.
const BAR_TRIM: usize = 6;
const SHORTEST_BAR: usize = 4;
const LONGEST_BAR: usize = 20;
/// Notes get a column where this much is left for them, and else lines below the table.
const NOTES_WIDTH: usize = 56;
/// The layout of output that goes to no terminal.
const PAGE_WIDTH: usize = 160;

pub struct Table {
    pub expectation: Expectation,
    /// The output is standard output, which may be a terminal.
    pub on_stdout: bool,
    pub resident: bool,
    pub abilities: Abilities,
    /// The size of the terminal in this cycle, if the output is one.
    pub size: Option<Size>,
}

struct Layout {
    widths: [usize; COLUMNS.len()],
    /// Zero for no bars.
    bar: usize,
    /// The room for notes in a row. Zero for none.
    notes: usize,
}

impl Format for Table {
    fn wanted(&self) -> Wanted {
        let counters =
            Set::traffic().union(Set::errors()).union(Set::matching(|row| row.role == Role::Wait));
        Wanted { state: true, rate: true, counters, rates: true, ..Wanted::default() }
    }

    fn prepare(&mut self, _: &Sample) {
        self.size = self.on_stdout.then(terminal::size).flatten();
    }

    fn render(&self, view: &View, out: &mut Out) {
        let View { sample, cycle, .. } = *view;
        let size = self.size;
        let layout = self.lay_out(view, size.map_or(PAGE_WIDTH, |size| size.columns));
        let screen = &mut Screen::new(out, size, self.abilities, self.resident);
        if sample.ports().next().is_some() {
            heading(&layout, screen);
            sample.ports().for_each(|(device, port)| self.row(view, device, port, &layout, screen));
            screen.end_line();
        }
        for (device, port) in sample.ports() {
            let notes = self.notes(port);
            if notes.width() > layout.notes {
                screen.write(&self.cell(view, Column::Port, device, port).text, Colour::Bold);
                screen.write(": ", Colour::Plain);
                screen.write_wrapped(&notes.text, notes.colour);
            }
        }
        self.summary(sample, screen);
        if screen.redraws() {
            // The next frame would wipe them from standard error.
            cycle.report.messages().iter().for_each(|text| screen.write_wrapped(text, Colour::Red));
        }
        screen.end_frame();
    }
}

impl Table {
    fn lay_out(&self, view: &View, room: usize) -> Layout {
        let sample = view.sample;
        let mut widths = COLUMNS.map(Column::least_width);
        for (device, port) in sample.ports() {
            for (width, column) in widths.iter_mut().zip(COLUMNS) {
                *width = self.cell(view, column, device, port).width().max(*width);
            }
        }
        let spare = room.saturating_sub(widths.iter().sum::<usize>() + GAP * (COLUMNS.len() - 1));
        let has_notes = spare >= NOTES_WIDTH + 2 * (BAR_TRIM + 2 * SHORTEST_BAR);
        let for_bars = if has_notes { spare - NOTES_WIDTH } else { spare };
        let bar = (for_bars / 2).saturating_sub(BAR_TRIM).min(LONGEST_BAR);
        let bar = if bar < SHORTEST_BAR { 0 } else { bar };
        Layout {
            widths,
            bar,
            notes: if has_notes { spare - 2 * (bar + BAR_TRIM) - GAP } else { 0 },
        }
    }

    fn row(&self, view: &View, device: &Device, port: &Port, layout: &Layout, screen: &mut Screen) {
        for (column, width) in COLUMNS.into_iter().zip(layout.widths) {
            place(&self.cell(view, column, device, port), column, width, screen);
            if column.has_bar() && layout.bar > 0 {
                bar(
                    cells::utilisation(column, view.rates_of(device, port), port),
                    layout.bar,
                    self.abilities.utf8,
                    screen,
                );
            }
            screen.space(GAP);
        }
        let notes = self.notes(port);
        if notes.width() <= layout.notes {
            screen.write(&notes.text, notes.colour);
        } else if layout.notes > 0 {
            screen.write("see below", notes.colour);
        }
        screen.end_line();
    }

    fn summary(&self, sample: &Sample, screen: &mut Screen) {
        let (ports, tally) = (sample.ports().count(), self.expectation.tally(sample));
        let mut line = Cell::default();
        put!(line, "{} port{}", ports, plural(ports));
        if let Some(healthy) = tally.exact() {
            put!(line, ", {} healthy", healthy);
        }
        if let Some(expected) = self.expectation.ports {
            put!(line, ", {} expected", expected);
        }
        let is_short = !sample.has_all_ports() || self.expectation.ports > Some(tally.most);
        if !sample.has_all_ports() {
            put!(line, "; not every device could be read");
        }
        screen.write_wrapped(&line.text, if is_short { Colour::Red } else { Colour::Faint });
    }
}

fn heading(layout: &Layout, screen: &mut Screen) {
    for (column, width) in COLUMNS.into_iter().zip(layout.widths) {
        place(&Cell::new(column.title(), Colour::Bold), column, width, screen);
        screen.space(
            GAP + if column.has_bar() && layout.bar > 0 { layout.bar + BAR_TRIM } else { 0 },
        );
    }
    if layout.notes > 0 {
        screen.write("NOTES", Colour::Bold);
    }
    screen.end_line();
}

fn place(cell: &Cell, column: Column, width: usize, screen: &mut Screen) {
    let padding = width.saturating_sub(cell.width());
    let before = if column.is_number() { padding } else { 0 };
    screen.space(before);
    // A number that is cut at the edge would be another number.
    if screen.has_room(cell.width()) || !column.is_number() {
        screen.write(&cell.text, cell.colour);
    } else {
        screen.space(cell.width());
    }
    screen.space(padding - before);
}

fn bar(per_mille: Option<usize>, length: usize, utf8: bool, screen: &mut Screen) {
    let Some(per_mille) = per_mille else { return screen.space(length + BAR_TRIM) };
    let (full, empty) = if utf8 { ("█", "░") } else { ("#", ".") };
    let filled = (per_mille.min(1000) * length + 500) / 1000;
    screen.space(1);
    for place in 0..length {
        let (glyph, colour) =
            if place < filled { (full, Colour::Cyan) } else { (empty, Colour::Faint) };
        screen.write(glyph, colour);
    }
    let mut percent = Cell::default();
    put!(percent, "{}%", ((per_mille + 5) / 10).min(999));
    place(&percent, Column::Errors, BAR_TRIM - 1, screen);
}
