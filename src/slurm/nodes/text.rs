//! Scans `scontrol show nodes`, with or without `-o`.
//!
//! Slurm escapes nothing. But the free text of a record (reason, comment, extra) comes after all its
//! fields, so nothing that follows the start of free text is taken for a field.

use super::cluster::ClusterBuilder;
use super::record::{Count, Field};
use crate::error::{Result, error};
use crate::scan::cursor::{Cursor, contains, split, split_last};
use crate::scan::lines::{Line, Lines};
use crate::scan::paste::Layout;
use crate::scan::window::Window;

pub const LAYOUT: Layout = Layout {
    keywords: &[
        "NodeName=",
        "CPUAlloc=",
        "Features=",
        "Gres=",
        "GresUsed=",
        "RealMemory=",
        "State=",
        "Partitions=",
        "TRES=",
        "Watts=",
        "Reason=",
    ],
    precedes_free_text: |start| {
        let last_word = split_last(start, " ").map_or(start, |(_, word)| word);
        contains(last_word, "Features=")
            || ["Reason=", "Comment=", "Extra="].iter().any(|key| contains(start, key))
    },
};

/// A record that lacks one of these is an imitation, or damaged.
const IN_EVERY_RECORD: [Field; 2] = [Field::Features, Field::Gres];

/// The further lines of a reason are indented by more.
const FIELD_INDENT: usize = 3;

#[derive(Default)]
struct Progress {
    in_free_text: bool,
    /// The last of the lines that every record has.
    saw_watts: bool,
    /// The input ended in the middle of a reason or a key.
    is_cut: bool,
}

/// The window is at the first `NodeName=`, which was indented by `indent`.
pub fn scan(window: &mut Window, indent: usize, builder: &mut ClusterBuilder) -> Result<()> {
    let mut lines = Lines::of_tool(window, &LAYOUT);
    let mut progress = Progress::default();
    let (mut is_first, mut is_closed) = (true, false);
    while let Some(line) = lines.next()? {
        let text = line.text.trim_ascii_start();
        let depth = (line.text.len() - text.len()).saturating_sub(indent);
        // Blank lines do not end a record: a comment may hold them, and editors add them.
        let begins_record = depth == 0 && text.starts_with(b"NodeName=");
        let lost_its_name = depth <= FIELD_INDENT && text.starts_with(b"CPUAlloc=");
        if (begins_record && !is_first)
            || (lost_its_name && builder.record().has(Field::Count(Count::Cpus)))
        {
            end_record(builder)?;
            progress = Progress::default();
        }
        let is_half_a_key = (depth > 0 && !progress.in_free_text && !text.contains(&b'='))
            || b"NodeName=".starts_with(text);
        progress.is_cut |= !line.ended && !text.is_empty() && is_half_a_key;
        if !progress.in_free_text && !text.starts_with(b"OS=") {
            fields(line, &mut progress, builder)?;
        }
        (is_first, is_closed) = (false, line.text.is_empty());
    }
    if !is_closed && (!progress.saw_watts || progress.is_cut) {
        return Err(error!("cut off in the middle of a node's record"));
    }
    end_record(builder)
}

/// Reads on to the end, where the source reports whether the tool succeeded.
pub fn scan_empty(window: &mut Window) -> Result<()> {
    let mut lines = Lines::new(window);
    while let Some(line) = lines.next()? {
        if line.text.starts_with(b"NodeName=") {
            return Err(error!("lists nodes after saying that there are none"));
        }
    }
    Ok(())
}

fn end_record(builder: &mut ClusterBuilder) -> Result<()> {
    let record = builder.record();
    record.garbled |= !IN_EVERY_RECORD.iter().all(|&field| record.has(field));
    record.garbled |= record.has(Field::Tres) != record.has(Field::TresUsed);
    builder.end_record()
}

fn fields(line: Line, progress: &mut Progress, builder: &mut ClusterBuilder) -> Result<()> {
    let mut cursor = Cursor::new(line.text);
    let mut is_used = false;
    loop {
        let rest = cursor.skip_spaces().rest();
        let Some(word) = cursor.word() else { break };
        let Some((key, value)) = split(word, "=") else { continue };
        progress.saw_watts |= key == b"CurrentWatts";
        progress.in_free_text = matches!(key, b"Reason" | b"Comment" | b"Extra");
        if key == b"Reason" {
            let (text, is_one_line) = (&rest["Reason=".len()..], is_used);
            let signed =
                if is_one_line { reason_among_fields(text) } else { without_signature(text) };
            progress.is_cut = signed.is_none() && !line.ended;
            builder
                .set(Field::Reason, signed.unwrap_or_else(|| unsigned_reason(text, is_one_line)))?;
            return line.require_whole();
        } else if progress.in_free_text {
            // All that is needed came before it, so the line may go on for any length.
            return Ok(());
        }
        if let Some(field) = field(key) {
            // Twice in one record means that the next one has lost its first line.
            let record = builder.record();
            record.garbled |= record.has(field);
            builder.set(field, value)?;
            is_used = true;
        }
    }
    if is_used { line.require_whole() } else { Ok(()) }
}

fn field(key: &[u8]) -> Option<Field> {
    Some(match key {
        b"NodeName" => Field::Name,
        b"State" => Field::State,
        b"CPUTot" => Field::Count(Count::Cpus),
        b"CPUAlloc" => Field::Count(Count::AllocatedCpus),
        b"AvailableFeatures" => Field::Features,
        b"Gres" => Field::Gres,
        b"GresUsed" => Field::GresUsed,
        b"GresDrain" => Field::GresDrain,
        b"CfgTRES" => Field::Tres,
        b"AllocTRES" => Field::TresUsed,
        _ => return None,
    })
}

/// The text before the ` [user@time]` that ends it.
fn without_signature(text: &[u8]) -> Option<&[u8]> {
    let (reason, signature) = split_last(text.trim_ascii_end().strip_suffix(b"]")?, " [")?;
    contains(signature, "@").then_some(reason)
}

/// With `-o`, a signature is followed by the reason's indented next line, a field, or nothing.
fn reason_among_fields(text: &[u8]) -> Option<&[u8]> {
    let mut cursor = Cursor::new(text);
    loop {
        let start = text.len() - cursor.rest().len();
        cursor.until("]")?;
        let (end, mut after) = (text.len() - cursor.rest().len(), cursor);
        let ends_line = cursor.rest().starts_with(b"  ")
            || after.skip_spaces().rest().is_empty()
            || (after.take_while(|byte| byte.is_ascii_alphabetic()).len() > 3 && after.eat("="));
        if ends_line && let Some(last_part) = without_signature(&text[start..end]) {
            return Some(&text[..start + last_part.len()]);
        }
    }
}

/// A reason from `slurm.conf` may have no signature.
fn unsigned_reason(text: &[u8], is_one_line: bool) -> &[u8] {
    let later_fields =
        [" Comment=", " Extra=", " ReservationName="].into_iter().filter(|_| is_one_line);
    later_fields.fold(text, |text, key| split(text, key).map_or(text, |(before, _)| before))
}
