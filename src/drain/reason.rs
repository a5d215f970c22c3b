//! Builds and parses the reason that we give Slurm for a drain.
//!
//! ```text
//! mlx5_0/1 added 40000 symbol_error; 2 of 2 ports healthy; new errors during job 7 [hpc-textfile 9c1e]
//! ```
//!
//! The bracket at the end, called the seal, holds a checksum of the text. It detects edits: a reason that
//! someone has changed is no longer ours. The marker `; new errors` means that only a person may resume
//! the node. Both are in the reason because nothing else survives a reboot. Never change their format.

use crate::scan::cursor::{contains, split_last};
use crate::text::{Lossy, Message, hexadecimal, message, put};

const MARKER: &str = "; new errors";
const SEAL: &str = " [hpc-textfile ";
/// The faults (in characters) and the jobs are truncated, so that no reason floods `sinfo` or the database.
const MAX_FAULTS: usize = 400;
const MAX_JOBS: usize = 8;

/// Slurm may append these to any reason, each after ` : `.
const SUFFIXES: [&str; 5] = [
    "reboot issued",
    "reboot complete",
    "reboot timed out",
    "Not responding",
    "ResumeTimeout reached",
];

/// Returns the reason without its seal. `jobs` is `Some` if only a person may resume the node.
pub fn compose(faults: &str, jobs: Option<&[u64]>) -> Message {
    let mut text = Message::default();
    for (index, character) in faults.char_indices().take(MAX_FAULTS) {
        let safe = match character {
            // A switch's or a device's name must not forge the marker.
            ';' if faults[index..].starts_with(MARKER) => ',',
            // scontrol strips double quotes, which would break the seal.
            '"' => '\'',
            ' '..='~' => character,
            _ => '?',
        };
        put!(text, "{}", safe);
    }
    if let Some(jobs) = jobs {
        put!(text, "{}", MARKER);
        name_jobs(jobs, &mut text);
    }
    text
}

/// Appends text such as ` during job 7, job 12`.
pub fn name_jobs(jobs: &[u64], text: &mut Message) {
    for (index, job) in jobs.iter().take(MAX_JOBS).enumerate() {
        put!(text, "{} job {}", if index == 0 { " during" } else { "," }, *job);
    }
    if jobs.len() > MAX_JOBS {
        put!(text, " and others");
    }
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

pub fn needs_person(text: &[u8]) -> bool {
    contains(text, MARKER)
}

/// Whether this is the default reason that Slurm sets for `scontrol reboot`.
pub fn is_of_reboot(reason: &[u8]) -> bool {
    matches!(without_suffixes(reason), b"reboot requested" | b"Reboot ASAP")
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
    fn outside_text_cannot_forge_the_marker_or_crowd_it_out() {
        let forged = compose("a/1 DOWN, cabled to \"é\"; new errors port 1", None);
        assert_eq!(&*forged, "a/1 DOWN, cabled to '?', new errors port 1");
        assert!(!needs_person(forged.as_bytes()));
        let long = compose(&"x".repeat(9000), Some(&[u32::MAX.into(); 100]));
        assert!(needs_person(long.as_bytes()) && long.len() < 600);
    }
}
