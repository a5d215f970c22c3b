//! Cleans saved text that was copied from a web page or from a terminal's log.
//!
//! Such text may hold no-break spaces or ANSI escape codes, called marks here. They are invisible,
//! but would make a scanner miss a line or misread a name. A live tool's output is never cleaned.

use super::cursor::{Cursor, split, split_last};
use super::search::ascii_length;

/// Turns no-break spaces into spaces, and drops escape codes. Returns the line's new length.
/// `is_first_mark` says that the earlier lines had none.
pub fn clean(line: &mut [u8], is_first_mark: bool) -> usize {
    let mut from = ascii_length(line);
    // In otherwise plain text, a mark between `Reason=` and `[root@date]` is part of the node's reason.
    if from < line.len() && is_first_mark && is_plain_up_to_reason(line) {
        from = from.max(split_last(line, "]").map_or(0, |(start, _)| start.len()));
    }
    let mut to = from;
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
    if cursor.eat("\u{a0}") {
        return Some((2, Some(b' ')));
    }
    // SO and SI switch the character set. Under tmux and on the Linux console, SI follows a colour's end.
    if let [0x0e | 0x0f, ..] = text {
        return Some((1, None));
    }
    cursor.expect("\x1b")?;
    // ECMA-48 has three forms: a window's title, `ESC [` with parameters, and short codes like `ESC ( B`.
    let (body, last) = if cursor.eat("]") {
        (b' '..=0xff, 0x07..=0x07)
    } else if cursor.eat("[") {
        (b' '..=b'?', b'@'..=b'~')
    } else {
        (b' '..=b'/', b'0'..=b'~')
    };
    cursor.take_while(|byte| body.contains(&byte));
    let has_last = cursor.rest().first().is_some_and(|byte| last.contains(byte));
    Some((text.len() - cursor.rest().len() + usize::from(has_last), None))
}

#[cfg(test)]
mod tests {
    #[test]
    fn leaves_what_a_reader_sees() {
        for (pasted, seen) in [
            ("Last\u{a0}cycle:\u{a0}\u{a0}5", "Last cycle:  5"),
            ("\x1b[1mLast \x1b[01;31m\x1b[Kcycle: 5\x1b[0m", "Last cycle: 5"),
            ("\x1b[38:5:196mDRAIN\x1b(B\x1b[m", "DRAIN"),
            ("\x0eState=\x1b[31mDRAIN\x1b[m\x0f", "State=DRAIN"),
            ("\x1b[H\x1b[2J\x1b[?2004l\x1b]0;root@n1: ~\x07ID", "ID"),
            ("  Reason=a\u{a0}b [root@now]\x1b[K", "  Reason=a\u{a0}b [root@now]"),
            ("\u{a0} Reason=a\u{a0}b [root@now]", "  Reason=a b [root@now]"),
            ("für à \x1b[12", "für à "),
        ] {
            let mut line = pasted.as_bytes().to_vec();
            let length = super::clean(&mut line, true);
            assert_eq!(&line[..length], seen.as_bytes());
        }
    }
}
