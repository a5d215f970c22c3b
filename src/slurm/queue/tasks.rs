//! Counts the tasks of an array, such as `1-2,4,8`, `0-30:3` or `3-20%2`, without expanding them.

use crate::error::Result;
use crate::limits;
use crate::scan::cursor::Cursor;
use crate::scan::window::Window;

/// One range with its step and throttle is never longer than this.
const LONGEST_RANGE: usize = 64;

struct Range {
    first: u64,
    last: u64,
    step: u64,
}

/// Consumes the field and its `|`. Returns `None` if it is garbled.
///
/// The list can have any length, so it is counted range by range as it streams through the window.
pub fn count(window: &mut Window) -> Result<Option<u64>> {
    if let [b'N', b'/', b'A', b'|', ..] = window.peek(4)? {
        window.skip(4);
        return Ok(Some(1));
    }
    let mut tasks = 0;
    let mut previous = None;
    loop {
        let text = window.peek_at_most(LONGEST_RANGE)?;
        let mut cursor = Cursor::new(text);
        let Some(range) = Range::parse(&mut cursor).filter(|range| Some(range.first) > previous)
        else {
            return Ok(None);
        };
        let is_last = cursor.eat("|");
        if !is_last && !cursor.eat(",") {
            return Ok(None);
        }
        let length = text.len() - cursor.rest().len();
        window.skip(length);
        tasks += range.tasks();
        previous = Some(range.last);
        if is_last {
            limits::TASKS.allow(tasks as usize)?;
            return Ok(Some(tasks));
        }
    }
}

impl Range {
    fn parse(cursor: &mut Cursor) -> Option<Self> {
        let first = cursor.decimal()?;
        let last = if cursor.eat("-") { cursor.decimal()? } else { first };
        let step = if cursor.eat(":") { cursor.decimal()? } else { 1 };
        // The throttle says how many tasks may run at once, which changes no count.
        if cursor.eat("%") {
            cursor.decimal()?;
        }
        (first <= last && last <= u32::MAX.into() && step > 0).then_some(Self { first, last, step })
    }

    fn tasks(&self) -> u64 {
        (self.last - self.first) / self.step + 1
    }
}
