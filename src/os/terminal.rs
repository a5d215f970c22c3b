//! Detects the size and the capabilities of the terminal on standard output.

use rustix::stdio::stdout;
use rustix::termios::tcgetwinsize;

use super::process::variable;

#[derive(Clone, Copy)]
pub struct Size {
    pub columns: usize,
    pub rows: usize,
}

/// The size of standard output at this moment, if it is a terminal.
pub fn size() -> Option<Size> {
    let size = tcgetwinsize(stdout()).ok()?;
    // A serial console reports zeros.
    let or = |stated: u16, usual: usize| if stated == 0 { usual } else { stated.into() };
    Some(Size { columns: or(size.ws_col, 80), rows: or(size.ws_row, 24) })
}

/// What the environment says about the terminal.
#[derive(Clone, Copy)]
pub struct Abilities {
    pub escapes: bool,
    pub colour: bool,
    pub utf8: bool,
}

pub fn abilities() -> Abilities {
    let escapes = variable("TERM").is_none_or(|name| name != b"dumb");
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_default();
    Abilities {
        escapes,
        colour: escapes && variable("NO_COLOR").is_none(),
        utf8: locale.windows(3).any(|part| part.eq_ignore_ascii_case(b"utf")),
    }
}
