//! Draws lines of text: in colour and within the edges on a terminal, plainly elsewhere.

use crate::os::terminal::{Abilities, Size};
use crate::text::{Out, put};

/// The order matters: `Red` is more severe than `Yellow`, and a cell takes the maximum.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Colour {
    #[default]
    Plain,
    Bold,
    Faint,
    Cyan,
    Green,
    Yellow,
    Red,
}

const HOME: &str = "\x1b[H";
const CLEAR_LINE: &str = "\x1b[2K";
const CLEAR_BELOW: &str = "\x1b[J";

pub struct Screen<'p, 'o> {
    out: &'p mut Out<'o>,
    /// The size of the screen. A dimension without a limit is `usize::MAX`.
    page: Size,
    coloured: bool,
    redraws: bool,
    /// Whether to print a blank line after each frame, as when frames follow each other in a log.
    spaced: bool,
    colour: Colour,
    column: usize,
    row: usize,
    /// Pending spaces. They are written only if text follows, so that no line ends in spaces.
    spaces_due: usize,
}

impl<'p, 'o> Screen<'p, 'o> {
    pub fn new(
        out: &'p mut Out<'o>,
        size: Option<Size>,
        abilities: Abilities,
        resident: bool,
    ) -> Self {
        let redraws = resident && size.is_some() && abilities.escapes;
        let mut page = size.unwrap_or(Size { columns: usize::MAX, rows: 0 });
        if redraws {
            // The last frame is overwritten line by line, since clearing it all first would flicker.
            put!(out, "{}{}", HOME, CLEAR_LINE);
        } else {
            page.rows = usize::MAX;
        }
        let coloured = size.is_some() && abilities.colour;
        let (spaced, colour) = (resident && !redraws, Colour::Plain);
        Self { out, page, coloured, redraws, spaced, colour, column: 0, row: 0, spaces_due: 0 }
    }

    pub fn redraws(&self) -> bool {
        self.redraws
    }

    pub fn has_room(&self, width: usize) -> bool {
        self.column + self.spaces_due + width <= self.page.columns
    }

    pub fn space(&mut self, count: usize) {
        self.spaces_due += count;
    }

    /// Text beyond the edges of the screen is cut off.
    pub fn write(&mut self, text: &str, colour: Colour) {
        if text.is_empty() || self.is_below_page() {
            return;
        }
        for _ in 0..std::mem::take(&mut self.spaces_due) {
            self.character(' ');
        }
        self.set_colour(colour);
        text.chars().for_each(|character| self.character(character));
    }

    /// Writes the text and ends the line, wrapping where a word does not fit.
    pub fn write_wrapped(&mut self, text: &str, colour: Colour) {
        for word in text.split(' ') {
            if !self.has_room(word.len()) && self.column > 0 {
                self.end_line();
                self.space(2);
            }
            self.write(word, colour);
            self.space(1);
        }
        self.end_line();
    }

    pub fn write_labelled(&mut self, label: &str, text: &str, colour: Colour) {
        self.write(label, Colour::Bold);
        self.write(": ", Colour::Plain);
        self.write_wrapped(text, colour);
    }

    /// Whether some lines so far did not fit.
    pub fn has_overflowed(&self) -> bool {
        self.row >= self.page.rows
    }

    pub fn end_line(&mut self) {
        self.set_colour(Colour::Plain);
        if !self.is_below_page() {
            put!(self.out, "\n{}", if self.redraws { CLEAR_LINE } else { "" });
        }
        (self.column, self.spaces_due, self.row) = (0, 0, self.row + 1);
    }

    pub fn end_frame(&mut self) {
        if self.is_below_page() {
            let hidden = self.row + 1 - self.page.rows;
            if hidden > 0 {
                put!(self.out, "({} more lines)", hidden);
            }
        }
        put!(
            self.out,
            "{}",
            if self.redraws {
                CLEAR_BELOW
            } else if self.spaced {
                "\n"
            } else {
                ""
            }
        );
    }

    /// The last row stays free: a newline there would scroll the screen.
    fn is_below_page(&self) -> bool {
        self.row + 1 >= self.page.rows
    }

    fn character(&mut self, character: char) {
        self.column += columns(character);
        if self.column <= self.page.columns {
            self.out.character(character);
        }
    }

    fn set_colour(&mut self, colour: Colour) {
        if self.coloured && colour != std::mem::replace(&mut self.colour, colour) {
            let code = match colour {
                Colour::Plain => "",
                Colour::Bold => ";1",
                Colour::Faint => ";2",
                Colour::Cyan => ";36",
                Colour::Green => ";32",
                Colour::Yellow => ";33",
                Colour::Red => ";1;31",
            };
            put!(self.out, "\x1b[0{}m", code);
        }
    }
}

/// The width of a character in columns: two for the main East Asian blocks and for emoji. This is an
/// approximation, because the full Unicode table would be larger than this file.
pub fn columns(character: char) -> usize {
    1 + usize::from(matches!(u32::from(character), 0x2e80..=0xd7a3 | 0x1f300..=0x3ffff))
}
