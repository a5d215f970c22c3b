//! Scans `scontrol show nodes`, with or without `-o`.
//!
//! Slurm does not escape free text (reason, comment, extra), so that text can look like fields. But
//! it comes after all the real fields of a record, so we stop parsing fields where free text starts.
//!
//! In saved text, a cut cannot be detected after a record's `CurrentWatts=` line, in its last value, or inside a
//! comment or a reason's further lines. A down or drained last node without a reason counts as an error.

use super::builder::ClusterBuilder;
use super::reason;
use super::record::{Count, Field};
use crate::error::{Result, error};
use crate::scan::cursor::{Cursor, contains, split, split_last};
use crate::scan::lines::{Line, Lines};
use crate::scan::window::Window;

const FIELDS: &[(&str, Field)] = &[
    ("NodeName", Field::Name),
    ("State", Field::State),
    ("CPUTot", Field::Count(Count::Cpus)),
    ("CPUAlloc", Field::Count(Count::AllocatedCpus)),
    ("CPUEfctv", Field::Count(Count::EffectiveCpus)),
    ("RealMemory", Field::Count(Count::Memory)),
    ("AllocMem", Field::Count(Count::AllocatedMemory)),
    ("Partitions", Field::Partitions),
    ("AvailableFeatures", Field::Features),
    ("Gres", Field::Gres),
    ("GresUsed", Field::GresUsed),
    ("GresDrain", Field::GresDrain),
    ("CfgTRES", Field::Tres),
    ("AllocTRES", Field::TresUsed),
];

/// A record that lacks one of these fields is damaged, or is free text that looks like a record.
const IN_EVERY_RECORD: [Field; 2] = [Field::Features, Field::Gres];

/// Continuation lines of a reason are indented by this much, and fields by less.
pub const REASON_INDENT: usize = 10;

/// Another key always follows each of these on its line, so a line that ends with one was truncated.
const NEVER_LAST: [&[u8]; 4] =
    [b"CurrentWatts", b"LowestJoules", b"ExtSensorsJoules", b"ExtSensorsWatts"];

/// The part of a record that the scanner is in.
#[derive(Clone, Copy, Default, PartialEq)]
enum Part {
    #[default]
    Fields,
    /// The reason has begun on a line of its own, so further lines of it may follow.
    Reason,
    /// A comment or `Extra` has begun. Its further lines may look like anything.
    Comment,
    /// The record was on one line (`-o`), which ended with a reason.
    End,
}

/// What is known about the record that is being scanned.
#[derive(Default)]
struct Progress {
    indent: usize,
    /// The number of blank lines between the record's lines. Some editors double each newline.
    spacing: usize,
    part: Part,
    /// The previous record has a comment, so this record may really be part of that comment.
    follows_comment: bool,
    /// `CurrentWatts` is the last field that every record has.
    saw_watts: bool,
    /// The input has ended in the middle of a line.
    is_cut: bool,
}

/// The window is at the first `NodeName=`, which was indented by `indent`.
pub fn scan(window: &mut Window, indent: usize, builder: &mut ClusterBuilder) -> Result<()> {
    let is_saved = window.is_saved();
    let mut lines = Lines::of_tool(window);
    let mut progress = Progress { indent, ..Progress::default() };
    let mut is_first = true;
    let mut blank_lines = 0;
    let mut is_closed = false;
    while let Some(line) = lines.next()? {
        let text = line.text.trim_ascii_start();
        let indent = line.text[..line.text.len() - text.len()].iter().map(width).sum::<usize>();
        let continues_reason = progress.part == Part::Reason
            && indent >= progress.indent + REASON_INDENT
            && blank_lines <= progress.spacing;
        if continues_reason {
            blank_lines = 0;
        } else if text.is_empty() {
            // A blank line does not end a record: a comment may hold one, and editors add them.
            blank_lines += 1;
        } else {
            let is_second_line = text.starts_with(b"CPUAlloc=");
            let lost_its_name = builder.record().has(Field::Count(Count::Cpus))
                && (is_second_line || (progress.part != Part::Fields && is_one_line_record(text)));
            if (text.starts_with(b"NodeName=") && !is_first) || lost_its_name {
                end_record(&progress, builder)?;
                let follows_comment = progress.part == Part::Comment;
                progress = Progress { indent, follows_comment, ..Progress::default() };
            }
            if is_second_line {
                progress.spacing = blank_lines;
            }
            progress.scan_line(line, indent, builder)?;
            blank_lines = 0;
        }
        let was_one_line = line.ended && text.starts_with(b"NodeName=") && progress.saw_watts;
        is_first = false;
        is_closed = line.text.is_empty() || was_one_line;
    }
    // Only saved text needs a check for truncation. A live tool's exit status shows that it finished.
    if is_saved && !is_closed {
        if !progress.saw_watts || progress.is_cut {
            return Err(builder.about_node(error!("cut off in the middle of a node's record")));
        }
        builder.warn_if_reason_missing();
    }
    end_record(&progress, builder)
}

/// Whether the line has the fields of a whole record, however it starts.
fn is_one_line_record(text: &[u8]) -> bool {
    !text.starts_with(b"Comment=") && contains(text, "CPUAlloc=") && contains(text, "CurrentWatts=")
}

/// The width in columns of a space or a tab.
pub fn width(blank: &u8) -> usize {
    if *blank == b'\t' { 8 } else { 1 }
}

/// Handles "No nodes in the system". Reads to the end, where the source reports whether the tool succeeded.
pub fn scan_empty(window: &mut Window) -> Result<()> {
    let mut lines = Lines::new(window);
    while let Some(line) = lines.next()? {
        if line.text.starts_with(b"NodeName=") {
            return Err(error!("lists nodes after saying that there are none"));
        }
    }
    Ok(())
}

fn end_record(progress: &Progress, builder: &mut ClusterBuilder) -> Result<()> {
    let record = builder.record();
    record.garbled |= !IN_EVERY_RECORD.iter().all(|&field| record.has(field));
    record.garbled |= record.has(Field::Tres) != record.has(Field::TresUsed);
    // Text in a comment must not fail the collection, so an overlong field here only garbles the record.
    if progress.follows_comment {
        record.garbled |= std::mem::take(&mut record.is_too_long);
    }
    builder.end_record()
}

impl Progress {
    fn scan_line(&mut self, line: Line, indent: usize, builder: &mut ClusterBuilder) -> Result<()> {
        let text = line.text.trim_ascii();
        if self.part == Part::Fields && !text.starts_with(b"OS=") {
            self.scan_fields(line, builder)?;
        } else if text.starts_with(b"Comment=") || text.starts_with(b"Extra=") {
            self.part = Part::Comment;
        }
        if !line.ended {
            // Any other line may be a prompt below the output.
            let is_in_record = indent > self.indent || text.starts_with(b"NodeName=");
            let ends_in_field = match self.part {
                Part::Fields => true,
                Part::Reason => !text.starts_with(b"Reason="),
                Part::Comment | Part::End => false,
            };
            self.is_cut |= b"NodeName=".starts_with(text)
                || (is_in_record && ends_in_field && !can_end_line(text));
        }
        Ok(())
    }

    fn scan_fields(&mut self, line: Line, builder: &mut ClusterBuilder) -> Result<()> {
        let mut cursor = Cursor::new(line.text);
        let mut is_used = false;
        while !cursor.skip_spaces().rest().is_empty() {
            let key = cursor.take_while(|byte| byte != b'=' && !byte.is_ascii_whitespace());
            if !cursor.eat("=") {
                continue;
            }
            // All the fields that we need come before the free text, so the free text may have any length.
            if key == b"Reason" {
                return self.scan_reason(cursor.rest(), is_used, line, builder);
            } else if matches!(key, b"Comment" | b"Extra") {
                self.part = Part::Comment;
                return Ok(());
            }
            self.saw_watts |= key == b"CurrentWatts";
            let value = value(key, &mut cursor);
            if let Some(&(_, field)) = FIELDS.iter().find(|(known, _)| known.as_bytes() == key) {
                // A field comes twice if the next record has lost its first line.
                let record = builder.record();
                record.garbled |= record.has(field);
                builder.set(field, value)?;
                is_used = true;
            }
        }
        builder.record().is_too_long |= is_used && line.require_whole().is_err();
        Ok(())
    }

    fn scan_reason(
        &mut self,
        text: &[u8],
        is_one_line: bool,
        line: Line,
        builder: &mut ClusterBuilder,
    ) -> Result<()> {
        let has_comment = is_one_line && (contains(text, " Comment=") || contains(text, " Extra="));
        self.part = match (is_one_line, has_comment) {
            (false, _) => Part::Reason,
            (true, true) => Part::Comment,
            (true, false) => Part::End,
        };
        let signed = reason::signed(text, is_one_line);
        self.is_cut = signed.is_none() && !line.ended;
        builder.set(Field::Reason, signed.unwrap_or_else(|| reason::unsigned(text, is_one_line)))
    }
}

/// Consumes the value of `key`. A list may hold spaces, so it extends to the key that Slurm prints next.
fn value<'a>(key: &[u8], cursor: &mut Cursor<'a>) -> &'a [u8] {
    let next_key = match key {
        b"AvailableFeatures" if contains(cursor.rest(), " ActiveFeatures=") => " ActiveFeatures=",
        b"AvailableFeatures" | b"ActiveFeatures" => " Gres=",
        b"Gres" | b"GresUsed" | b"Partitions" => "=",
        _ => return cursor.take_while(|byte| !byte.is_ascii_whitespace()),
    };
    let rest = cursor.rest();
    let key_start = split(rest, next_key).map(|(before, _)| before.len() + 1);
    let value = key_start.and_then(|start| split_last(&rest[..start], " "));
    let (value, later) = rest.split_at(value.map_or(rest.len(), |(value, _)| value.len()));
    *cursor = Cursor::new(later);
    value.trim_ascii_end()
}

/// Whether a complete line of fields can end as `text` does. If not, the line was truncated.
fn can_end_line(text: &[u8]) -> bool {
    let last_word = split_last(text, " ").map_or(text, |(_, word)| word);
    split(last_word, "=").is_some_and(|(key, value)| {
        // `n` and `n/` are the truncated forms of `n/a` and `n/s`, which stand for a missing number.
        !matches!(value, b"" | b"n" | b"n/") && !NEVER_LAST.contains(&key)
    })
}
