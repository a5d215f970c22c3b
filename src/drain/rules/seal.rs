//! The format of the reason that we give Slurm for a drain. Every later release must be able to read it.
//!
//! ```text
//! mlx5_0/1 added 900 symbol_error; 2 of 2 ports healthy; new errors during job 7; needs 2x400 IB [hpc-textfile 9c1e]
//! ```
//!
//! The bracket at the end, called the seal, holds a checksum of the text. It detects edits: a reason that
//! someone has changed is no longer ours. The marker `; new errors` means that only a person may resume
//! the node. The list after `; needs` may also have `3600s quiet` and `a person`, and is missing from the
//! reasons of older releases. All of this is in the reason because nothing else survives a reboot.

use std::time::Duration;

use super::needs::{Link, Needs};
use crate::limits;
use crate::scan::cursor::{Cursor, contains, number, split, split_last};
use crate::text::{Fixed, Lossy, Message, hexadecimal, message, put};

pub const MARKER: &str = "; new errors";
const NEEDS: &str = "; needs ";
const SEAL: &str = " [hpc-textfile ";

/// Some versions of Slurm keep the reason of a resumed node, and ignore an empty one. This replaces ours.
pub const NO_REASON: &str = "no longer drained by hpc-textfile";

/// Slurm may append these to any reason, each after ` : `.
const SUFFIXES: [&str; 5] = [
    "reboot issued",
    "reboot complete",
    "reboot timed out",
    "Not responding",
    "ResumeTimeout reached",
];

/// What a reason of ours says.
pub struct Contents<'a> {
    /// All before the needs.
    pub words: &'a [u8],
    pub has_errors: bool,
    pub needs: Needs,
    /// What stands in for the needs in the reason of an older release.
    pub implied_ports: Vec<Link>,
}

impl<'a> Contents<'a> {
    /// Returns `None` if the reason is not ours.
    pub fn of(reason: &'a [u8]) -> Option<Self> {
        let text = unsealed(reason)?;
        let parts = split_last(text, NEEDS).and_then(|(words, list)| Some((words, needs(list)?)));
        let implied = implied_count(text).filter(|_| parts.is_none()).unwrap_or(0);
        let implied_ports = vec![Link::default(); implied.min(limits::PORTS.max as u64) as usize];
        let (words, needs) = parts.unwrap_or((text, Needs::default()));
        Some(Self { words, has_errors: contains(words, MARKER), needs, implied_ports })
    }
}

/// The 8 of `7 of 8 ports healthy`. Older releases drained a node with no healthy port even if nothing was
/// expected of it, and then counted its spare ports too.
fn implied_count(text: &[u8]) -> Option<u64> {
    let (before, whole) = split_last(split(text, " ports healthy")?.0, " of ")?;
    let healthy = number(before.rsplit(|&byte| byte == b' ').next()?)?;
    number(whole).filter(|&whole| 0 < healthy && healthy < whole)
}

fn needs(list: &[u8]) -> Option<Needs> {
    let mut needs = Needs::default();
    let mut cursor = Cursor::new(list);
    loop {
        if cursor.eat("a person") {
            needs.is_after_crash = true;
        } else {
            let number = cursor.decimal()?;
            if cursor.eat("s quiet") {
                needs.quiet = Duration::from_secs(number);
            } else {
                let megabits = if cursor.expect("x")?.eat("any") { 0 } else { cursor.fixed(3)? };
                let link = Link { is_infiniband: cursor.eat(" IB"), megabits };
                let total = needs.ports.len().saturating_add(number.try_into().ok()?);
                needs.ports.resize(total.min(limits::PORTS.max), link);
            }
        }
        if !cursor.eat(", ") {
            return cursor.rest().is_empty().then_some(needs);
        }
    }
}

pub fn write_needs(needs: &Needs, text: &mut Message) {
    let mut separators = [NEEDS].into_iter().chain(std::iter::repeat(", "));
    let mut next = || separators.next().unwrap_or_default();
    for alike in needs.ports.chunk_by(Link::eq) {
        put!(text, "{}{}x", next(), alike.len());
        match alike[0].megabits {
            0 => put!(text, "any"),
            megabits => put!(text, "{}", Fixed::thousandths(megabits)),
        }
        put!(text, "{}", if alike[0].is_infiniband { " IB" } else { "" });
    }
    if !needs.quiet.is_zero() {
        put!(text, "{}{}s quiet", next(), needs.quiet.as_secs().max(1));
    }
    if needs.is_after_crash {
        put!(text, "{}a person", next());
    }
}

/// Returns the first `length` characters, changed so that they can neither forge a part of the format nor
/// break the seal. Names of switches and devices come from outside.
pub fn harmless(words: &str, length: usize) -> Message {
    let mut text = Message::default();
    for (index, character) in words.char_indices().take(length) {
        let safe = match character {
            ';' if [MARKER, NEEDS].iter().any(|mark| words[index..].starts_with(mark)) => ',',
            // scontrol strips double quotes.
            '"' => '\'',
            ' '..='~' => character,
            _ => '?',
        };
        put!(text, "{}", safe);
    }
    text
}

pub fn sealed(text: &[u8]) -> Message {
    let checksum = hexadecimal((cksum(text) % 65536).into(), 4);
    message!("{}{}{}]", Lossy(text), SEAL, Lossy(&checksum[2..]))
}

/// Returns the text before the seal, or `None` if the seal is missing or its checksum does not match.
pub fn unsealed(reason: &[u8]) -> Option<&[u8]> {
    let reason = without_suffixes(reason);
    let (text, _) = split_last(reason, SEAL)?;
    (sealed(text).as_bytes() == reason).then_some(text)
}

/// Whether `scontrol reboot` leaves this reason on a node that was in service.
pub fn is_of_reboot(reason: &[u8]) -> bool {
    let reason = without_suffixes(reason);
    ["reboot requested", "Reboot ASAP", NO_REASON].iter().any(|known| known.as_bytes() == reason)
}

/// Whether `scontrol reboot` has rebooted the node since the reason was set.
pub fn has_seen_reboot(reason: &[u8]) -> bool {
    contains(&reason[without_suffixes(reason).len()..], "reboot")
}

fn without_suffixes(mut reason: &[u8]) -> &[u8] {
    while let Some((rest, last)) = split_last(reason, " : ")
        && SUFFIXES.iter().any(|suffix| suffix.as_bytes() == last)
    {
        reason = rest;
    }
    reason
}

/// The CRC that POSIX specifies for `cksum`. It covers the text, and then the text's length.
fn cksum(text: &[u8]) -> u32 {
    let length = text.len().to_le_bytes();
    let length = &length[..length.len() - text.len().leading_zeros() as usize / 8];
    let mut crc = 0_u32;
    for &byte in text.iter().chain(length) {
        crc ^= u32::from(byte) << 24;
        for _ in 0..8 {
            crc = (crc << 1) ^ ((crc >> 31) * 0x04c1_1db7);
        }
    }
    !crc
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_is_that_of_coreutils() {
        let cases =
            [("", 4_294_967_295), ("123456789", 930_766_865), (&"x".repeat(300), 3_786_917_833)];
        for (text, expected) in cases {
            assert_eq!(cksum(text.as_bytes()), expected);
        }
    }

    #[test]
    fn only_slurms_own_suffixes_leave_a_reason_ours() {
        let ours = sealed(b"a/1 DOWN : Not responding");
        for (before, after, is_ours) in [
            ("", "", true),
            ("", " : reboot issued", true),
            ("", " : Not responding : reboot issued : reboot timed out", true),
            ("", " : reboot complete", true),
            ("", " : ResumeTimeout reached", true),
            ("", " : ticket 7", false),
            ("", " : ticket 7 : reboot issued", false),
            ("", " ", false),
            ("ticket 7: ", "", false),
        ] {
            let reason = format!("{before}{}{after}", &*ours);
            assert_eq!(unsealed(reason.as_bytes()).is_some(), is_ours, "{reason}");
        }
    }

    #[test]
    fn outside_text_can_forge_neither_the_marker_nor_the_needs() {
        let text = harmless("a/1 DOWN, cabled to \"é\"; new errors; needs a person", 400);
        assert_eq!(&*text, "a/1 DOWN, cabled to '?', new errors, needs a person");
        let reason = sealed(text.as_bytes());
        let contents = Contents::of(reason.as_bytes()).unwrap();
        assert!(!contents.has_errors && contents.needs == Needs::default());
    }

    #[test]
    fn needs_are_read_as_they_are_written() {
        let link = |megabits, is_infiniband| Link { megabits, is_infiniband };
        let ports =
            vec![link(400_000, true), link(400_000, true), link(2500, false), link(0, false)];
        let needs = Needs { ports, quiet: Duration::from_secs(3600), is_after_crash: true };
        let mut text = message!("a/1 DOWN");
        write_needs(&needs, &mut text);
        assert_eq!(&*text, "a/1 DOWN; needs 2x400 IB, 1x2.5, 1xany, 3600s quiet, a person");
        let reason = sealed(text.as_bytes());
        let contents = Contents::of(reason.as_bytes()).unwrap();
        assert_eq!((contents.words, contents.needs), (&b"a/1 DOWN"[..], needs));
    }
}
