//! Stored files are valid for one boot, and end with a hash of their contents.

pub const OTHER_BOOT: &str = "00000000-1111-2222-3333-444444444444";

pub fn boot_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap().trim().to_owned()
}

/// The file as it would be in that boot. This does not work for a baseline of version 1.
pub fn of_boot(text: &str, boot: &str) -> String {
    let is_id = |word: &&str| word.len() == 36 && word.matches('-').count() == 4;
    let old = text.split_whitespace().find(is_id).unwrap();
    let body = text[..text.rfind("end ").unwrap()].replacen(old, boot, 1);
    format!("{body}{}", end_line(&body))
}

pub fn end_line(hashed: &str) -> String {
    let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(1_099_511_628_211);
    format!("end {:#018x}\n", hashed.bytes().fold(14_695_981_039_346_656_037, fnv))
}
