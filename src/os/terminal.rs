//! What standard output can show.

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

pub fn understands_escapes() -> bool {
    variable(c"TERM") != Some(b"dumb")
}

pub fn wants_colour() -> bool {
    understands_escapes() && variable(c"NO_COLOR").is_none()
}

pub fn speaks_utf8() -> bool {
    let locale = [c"LC_ALL", c"LC_CTYPE", c"LANG"].into_iter().find_map(variable);
    locale.unwrap_or_default().windows(3).any(|part| part.eq_ignore_ascii_case(b"utf"))
}
