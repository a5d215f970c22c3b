//! Scans perfquery's output, of any age, into one event a line.

use crate::error::Result;
use crate::ib::counters::{Counter, Role};
use crate::scan::cursor::{Cursor, contains, number, split};
use crate::scan::lines::Lines;
use crate::scan::paste::Layout;
use crate::scan::window::Window;

const LAYOUT: Layout = Layout::new(&[":.", "counters:"]);

/// Either bit of the capability mask promises 64-bit traffic counters.
const EXTENDED_WIDTH: u64 = 0x200 | 0x400;
/// Without this one, the plain `PortXmitWait` is a made-up zero.
const TRANSMIT_WAIT: u64 = 0x1000;

/// `# Port extended counters: Lid 88 port 1 (CapMask: 0x5A00 CapMask2: 0x0000000)`
#[derive(Clone, Copy)]
pub struct Heading {
    pub lid: u32,
    pub port: u32,
    /// All of an extended block is 64 bits wide.
    pub extended: bool,
    /// Old versions do not show it.
    capabilities: Option<u64>,
}

pub enum Event<'a> {
    Block(Heading),
    Value(Heading, Counter, u64),
    /// A counter's line or a heading that makes no sense, with its name.
    Garbled(&'a [u8]),
    /// What an `iberror` line gives as the cause.
    Failure(&'a [u8]),
}

impl Heading {
    pub fn has_only_narrow_traffic(self) -> bool {
        self.capabilities.is_some_and(|mask| mask & EXTENDED_WIDTH == 0)
    }

    fn makes_up(self, counter: Counter) -> bool {
        !self.extended
            && counter.row().role == Role::Wait
            && self.capabilities.is_some_and(|mask| mask & TRANSMIT_WAIT == 0)
    }

    fn can_hold(self, counter: Counter, value: u64) -> bool {
        self.extended || counter.ceiling().is_none_or(|ceiling| value <= ceiling)
    }
}

pub fn scan(window: &mut Window, each: &mut dyn FnMut(Event) -> Result<()>) -> Result<()> {
    window.begin_text()?;
    let mut lines = Lines::of_tool(window, &LAYOUT);
    let mut block: Option<Heading> = None;
    while let Some(line) = lines.next()? {
        let text = line.text.trim_ascii();
        if let Some((_, cause)) = split(text, "iberror:") {
            block = None;
            each(Event::Failure(cause.trim_ascii()))?;
        } else if text.starts_with(b"#") || contains(text, "counters: Lid") {
            // Other kinds of block reuse some field names, so any heading ends the last one.
            block = None;
            if let Some((extended, address)) = counters_heading(text) {
                line.require_whole()?;
                block = heading(extended, address);
                each(block.map_or(Event::Garbled(b"a heading"), Event::Block))?;
            }
        } else if let Some(heading) = block
            && let Some((field, dots_and_value)) = split(text, ":")
            && let Some(counter) = Counter::from_field(field)
            && !heading.makes_up(counter)
        {
            line.require_whole()?;
            let mut cursor = Cursor::new(dots_and_value);
            cursor.take_while(|byte| byte == b'.');
            each(match number(cursor.skip_spaces().rest()) {
                Some(value) if heading.can_hold(counter, value) => {
                    Event::Value(heading, counter, value)
                }
                _ => Event::Garbled(field),
            })?;
        }
    }
    Ok(())
}

/// Whether the block is extended, and what follows its title. A prompt may run into the line.
fn counters_heading(text: &[u8]) -> Option<(bool, &[u8])> {
    let titled = |title: &str, extended: bool| Some((extended, split(text, title)?.1));
    titled("# Port counters:", false).or_else(|| titled("# Port extended counters:", true))
}

fn heading(extended: bool, address: &[u8]) -> Option<Heading> {
    let mut cursor = Cursor::new(address);
    let lid = cursor.skip_spaces().expect("Lid")?.skip_spaces().integer()?.try_into().ok()?;
    cursor.until(" port ")?;
    let port = number(cursor.word()?)?.try_into().ok()?;
    let capabilities = match cursor.until("CapMask:") {
        Some(_) => Some(cursor.skip_spaces().integer()?),
        None => None,
    };
    Some(Heading { lid, port, extended, capabilities })
}
