//! Cleans saved text that was copied from a web page or from a terminal's log.
//!
//! Such text may hold no-break spaces or ANSI colour codes, called marks here. They are invisible,
//! but would make a scanner miss a line or misread a name. A live tool's output is never cleaned.

use super::cursor::{Cursor, split};
use super::search::ascii_length;

/// Turns no-break spaces into spaces, and drops colour codes. Returns the line's new length.
pub fn clean(line: &mut [u8]) -> usize {
    let mut from = ascii_length(line);
    let mut to = from;
    // If the line has no mark before `Reason=`, any later mark is part of the node's reason, and stays.
    if from == line.len() || is_plain_up_to_reason(line) {
        return line.len();
    }
    while let Some(&byte) = line.get(from) {
        let (length, shown) = mark(&line[from..]).unwrap_or((1, Some(byte)));
        if let Some(shown) = shown {
            line[to] = shown;
            to += 1;
        }
        from += length;
    }
    to
}

fn is_plain_up_to_reason(line: &[u8]) -> bool {
    split(line, "Reason=")
        .is_some_and(|(start, _)| (0..start.len()).all(|at| mark(&start[at..]).is_none()))
}

/// If the text starts with a mark, this returns its length and what a reader sees in its place.
pub fn mark(text: &[u8]) -> Option<(usize, Option<u8>)> {
    let mut cursor = Cursor::new(text);
    let shown = cursor.eat("\u{a0}").then_some(b' ');
    if shown.is_none() {
        cursor.expect("\x1b[")?.take_while(|byte| byte.is_ascii_digit() || byte == b';');
        // `m` ends a colour code, and `K` ends the code that erases the rest of the line.
        (cursor.eat("m") || cursor.eat("K")).then_some(())?;
    }
    Some((text.len() - cursor.rest().len(), shown))
}

#[cfg(test)]
mod tests {
    #[test]
    fn leaves_what_a_reader_sees() {
        for (pasted, seen) in [
            ("Last\u{a0}cycle:\u{a0}\u{a0}5", "Last cycle:  5"),
            ("\x1b[1mLast \x1b[01;31m\x1b[Kcycle: 5\x1b[0m", "Last cycle: 5"),
            ("  Reason=a\u{a0}b", "  Reason=a\u{a0}b"),
            ("\u{a0} Reason=a\u{a0}b", "  Reason=a b"),
            ("für à \x1b[12", "für à \x1b[12"),
        ] {
            let mut line = pasted.as_bytes().to_vec();
            let length = super::clean(&mut line);
            assert_eq!(&line[..length], seen.as_bytes());
        }
    }
}
