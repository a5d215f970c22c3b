//! Text output: sanitising untrusted bytes, formatting numbers, messages and the output buffer.

mod clean;
mod hash;
mod line;
mod number;
mod out;

pub use clean::{Lossy, characters, is_plain, look_alike, push_clean, write_escaped};
pub use hash::Fnv;
pub use line::Message;
pub use number::{Fixed, Hexadecimal, decimal, hexadecimal, since_epoch};
pub use out::{Out, whole_lines};

/// `ufmt::uwrite!` for writers that cannot fail.
macro_rules! put {
    ($writer:expr, $($format:tt)*) => {{
        let Ok(()) = ufmt::uwrite!($writer, $($format)*);
    }};
}

macro_rules! message {
    ($($format:tt)*) => {{
        let mut message = $crate::text::Message::default();
        $crate::text::put!(message, $($format)*);
        message
    }};
}

pub(crate) use {message, put};

/// The plural suffix for a noun after this count: "s" or nothing.
pub fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
