//! Fits the columns to the screen, and draws the heading and the rows.

use super::cells::{Cell, Column};
use super::row::Row;
use super::screen::{Colour, Screen};
use crate::text::put;

const GAP: usize = 2;
/// The width that a bar needs besides its own: a space before it, and ` 100%` after it.
const BAR_MARGIN: usize = 6;
const SHORTEST_BAR: usize = 4;
const LONGEST_BAR: usize = 20;
/// Notes get a column if this much width is left. Otherwise they are printed below the table.
const NOTES_WIDTH: usize = 56;

pub struct Layout {
    /// The columns that are shown, each with its width.
    columns: heapless::Vec<(Column, usize), { Column::ALL.len() }>,
    /// The length of a bar, which is zero if there is no room for any.
    bar: usize,
    /// The width of the notes column, or zero if there is none.
    notes: usize,
    utf8: bool,
}

impl Layout {
    pub fn new<'a>(
        is_shown: impl Fn(Column) -> bool,
        rows: impl Iterator<Item = Row<'a>>,
        room: usize,
        utf8: bool,
    ) -> Self {
        let shown = Column::ALL.into_iter().filter(|&column| is_shown(column));
        let columns = shown.map(|column| (column, column.min_width())).collect();
        let mut layout = Self { columns, bar: 0, notes: 0, utf8 };
        for row in rows {
            for (column, width) in &mut layout.columns {
                *width = row.cell(*column).width().max(*width);
            }
        }
        let spare =
            (room + GAP).saturating_sub(layout.columns.iter().map(|(_, width)| width + GAP).sum());
        let has_notes = spare >= NOTES_WIDTH + 2 * (BAR_MARGIN + 2 * SHORTEST_BAR);
        let for_bars = if has_notes { spare - NOTES_WIDTH } else { spare };
        let bar = (for_bars / 2).saturating_sub(BAR_MARGIN).min(LONGEST_BAR);
        layout.bar = if bar < SHORTEST_BAR { 0 } else { bar };
        layout.notes = if has_notes { spare - 2 * (bar + BAR_MARGIN) - GAP } else { 0 };
        layout
    }

    pub fn heading(&self, screen: &mut Screen) {
        for &(column, width) in &self.columns {
            place(&Cell::new(column.title(), Colour::Bold), column, width, screen);
            screen.space(
                GAP + if column.has_bar() && self.bar > 0 { self.bar + BAR_MARGIN } else { 0 },
            );
        }
        if self.notes > 0 {
            screen.write("NOTES", Colour::Bold);
        }
        screen.end_line();
    }

    pub fn row(&self, row: &Row, screen: &mut Screen) {
        for &(column, width) in &self.columns {
            place(&row.cell(column), column, width, screen);
            if column.has_bar() && self.bar > 0 {
                bar(row.utilisation(column), self.bar, self.utf8, screen);
            }
            screen.space(GAP);
        }
        let notes = row.notes();
        if notes.width() <= self.notes {
            screen.write(&notes.text, notes.colour);
        } else if self.notes > 0 {
            screen.write("see below", notes.colour);
        }
        screen.end_line();
    }

    /// Writes the notes that did not fit into their row.
    pub fn footnote(&self, row: &Row, screen: &mut Screen) {
        let notes = row.notes();
        if notes.width() > self.notes {
            screen.write_labelled(&row.cell(Column::Port).text, &notes.text, notes.colour);
        }
    }
}

fn place(cell: &Cell, column: Column, width: usize, screen: &mut Screen) {
    let padding = width.saturating_sub(cell.width());
    let before = if column.is_number() { padding } else { 0 };
    screen.space(before);
    // Omit a number that does not fit, because a truncated one would read as a different number.
    if screen.has_room(cell.width()) || !column.is_number() {
        screen.write(&cell.text, cell.colour);
    } else {
        screen.space(cell.width());
    }
    screen.space(padding - before);
}

fn bar(per_mille: Option<usize>, length: usize, utf8: bool, screen: &mut Screen) {
    let Some(per_mille) = per_mille else { return screen.space(length + BAR_MARGIN) };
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
    place(&percent, Column::Errors, BAR_MARGIN - 1, screen);
}
