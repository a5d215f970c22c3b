//! Parses the output of any version of perfquery into one event per line.

use crate::error::Result;
use crate::ib::counters::{Counter, Role, Width};
use crate::ib::source::pma::Capabilities;
use crate::scan::cursor::{Cursor, contains, number, split};
use crate::scan::lines::Lines;
use crate::scan::window::Window;

/// A line such as `# Port extended counters: Lid 88 port 1 (CapMask: 0x5A00 CapMask2: 0x0000000)`
#[derive(Clone, Copy)]
pub struct Heading {
    pub lid: u32,
    pub port: u32,
    /// `Wide` (64-bit) for a block of extended counters, and `Narrow` (up to 32 bits) for a plain one.
    pub width: Width,
    /// Old versions of perfquery do not print the CapMask.
    pub capabilities: Option<Capabilities>,
}

pub enum Event<'a> {
    Block(Heading),
    /// A counter's line. The value is `None` if it is garbled or may be truncated.
    Field(Heading, Counter, Option<u64>),
    /// A heading that cannot be parsed, or a last line that was truncated before its value.
    Garbled,
    /// What an `iberror` line gives as the cause.
    Failure(&'a [u8]),
}

impl Heading {
    fn is_placeholder(self, counter: Counter) -> bool {
        self.width == Width::Narrow
            && counter.row().role == Role::Wait
            && self.capabilities.is_some_and(|mask| !mask.has_transmit_wait())
    }

    /// A number with no newline after it may be truncated, so it is accepted only if no digit could follow.
    fn value(self, counter: Counter, text: &[u8], is_ended: bool) -> Option<u64> {
        let ceiling = counter.ceiling().filter(|_| self.width == Width::Narrow).unwrap_or(u64::MAX);
        let mut cursor = Cursor::new(text);
        cursor.take_while(|byte| byte == b'.');
        let value = number(cursor.skip_spaces().rest()).filter(|&value| value <= ceiling)?;
        (is_ended || value == 0 || value > ceiling / 10).then_some(value)
    }
}

pub fn scan(window: &mut Window, each: &mut dyn FnMut(Event) -> Result<()>) -> Result<()> {
    let mut lines = Lines::of_tool(window);
    let mut block: Option<Heading> = None;
    while let Some(line) = lines.next()? {
        let text = line.text.trim_ascii();
        let is_ended = line.ended || line.text.last().is_some_and(u8::is_ascii_whitespace);
        if let Some((_, cause)) = split(text, "iberror:") {
            block = None;
            each(Event::Failure(cause.trim_ascii()))?;
        } else if text.starts_with(b"#") || contains(text, "counters: Lid") {
            // Other kinds of block reuse some field names, so any heading ends the current block.
            block = None;
            if let Some((width, address)) = counters_heading(text) {
                line.require_whole()?;
                block = heading(width, address).filter(|_| line.ended);
                each(block.map_or(Event::Garbled, Event::Block))?;
            } else if !line.ended && text.starts_with(b"# P") {
                each(Event::Garbled)?;
            }
        } else if let Some(heading) = block
            && let Some((field, dots_and_value)) = split(text, ":")
            && let Some(counter) = Counter::from_field(field)
            && !heading.is_placeholder(counter)
        {
            line.require_whole()?;
            each(Event::Field(heading, counter, heading.value(counter, dots_and_value, is_ended)))?;
        } else if block.is_some() && !line.ended && begins_like_a_field(text) {
            each(Event::Garbled)?;
        }
    }
    Ok(())
}

/// Tells a field from a shell prompt: a field's name is one alphanumeric word that starts with a capital.
fn begins_like_a_field(text: &[u8]) -> bool {
    let name = split(text, ":").map_or(text, |(name, _)| name);
    name.first().is_some_and(u8::is_ascii_uppercase) && name.iter().all(u8::is_ascii_alphanumeric)
}

/// Returns the block's counter size and the text after its title. A shell prompt may precede the title.
fn counters_heading(text: &[u8]) -> Option<(Width, &[u8])> {
    let titled = |title: &str, width: Width| Some((width, split(text, title)?.1));
    titled("# Port counters:", Width::Narrow)
        .or_else(|| titled("# Port extended counters:", Width::Wide))
}

fn heading(width: Width, address: &[u8]) -> Option<Heading> {
    let mut cursor = Cursor::new(address);
    let lid = cursor.skip_spaces().expect("Lid")?.skip_spaces().integer()?.try_into().ok()?;
    cursor.until(" port ")?;
    let port = number(cursor.word()?)?.try_into().ok()?;
    let capabilities = match cursor.until("CapMask:") {
        Some(_) => Some(Capabilities(cursor.skip_spaces().integer()?)),
        None => None,
    };
    Some(Heading { lid, port, width, capabilities })
}
