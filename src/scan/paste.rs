//! Refuses saved text that was copied from a web page or from a terminal's log.
//!
//! Such a copy holds no-break spaces or colour codes. They do not show, but they would make a
//! scanner miss a line or misread a name. A live tool's output is never checked: there, such marks
//! can only be part of someone's free text.

use super::cursor::{Cursor, contains};
use super::search::ascii_length;
use crate::error::{Result, error};

/// Tells where in a tool's output the marks would do harm.
pub struct Layout {
    /// Each line that the scanner reads holds one of these. Other lines, such as a coloured prompt,
    /// may hold any mark.
    pub keywords: &'static [&'static str],
    /// Whether free text, in which marks are data, follows this start of a line.
    pub precedes_free_text: fn(&[u8]) -> bool,
}

impl Layout {
    /// The layout of output that has no free text.
    pub const fn new(keywords: &'static [&'static str]) -> Self {
        Self { keywords, precedes_free_text: |_| false }
    }

    pub fn refuse_marks(&self, line: &[u8]) -> Result<()> {
        if ascii_length(line) == line.len() {
            return Ok(());
        }
        let (mut plain, mut is_marked) = (Vec::new(), false);
        let mut cursor = Cursor::new(line);
        while let Some(byte) = cursor.rest().first().copied() {
            let replacement = mark(&mut cursor);
            is_marked = is_marked || (replacement.is_some() && !(self.precedes_free_text)(&plain));
            match replacement {
                Some(text) => plain.extend_from_slice(text.as_bytes()),
                None => {
                    plain.push(byte);
                    cursor = Cursor::new(&cursor.rest()[1..]);
                }
            }
        }
        if is_marked && self.keywords.iter().any(|keyword| contains(&plain, keyword)) {
            return Err(error!("it has no-break spaces or colour codes; save it as plain text"));
        }
        Ok(())
    }
}

/// Consumes a mark, and returns the text that a reader sees in its place.
fn mark(cursor: &mut Cursor) -> Option<&'static str> {
    if cursor.eat("\u{a0}") {
        return Some(" ");
    }
    cursor.expect("\x1b[")?.take_while(|byte| byte.is_ascii_digit() || byte == b';');
    // These end the codes for a colour, and for erasing the rest of the line.
    let _ = cursor.eat("m") || cursor.eat("K");
    Some("")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_count_only_in_the_structure_of_a_line_that_is_read() {
        let layout = Layout {
            keywords: &["Last cycle"],
            precedes_free_text: |start| contains(start, "Note="),
        };
        for (line, is_refused) in [
            ("Last cycle: 5 für", false),
            ("Last\u{a0}cycle: 5", true),
            ("Last \x1b[01;31m\x1b[Kcycle: 5", true),
            ("Last cycle: 5\x1b[0m", true),
            ("Last cycle: 5 Note=a\u{a0}b", false),
            ("\x1b[1m$\x1b[0m\u{a0}tool", false),
        ] {
            assert_eq!(layout.refuse_marks(line.as_bytes()).is_err(), is_refused, "{line}");
        }
    }
}
