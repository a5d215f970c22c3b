//! A node's base state and flags. States that we do not know are listed, but do not affect any count.

use crate::text::push_clean;

/// A bit set of the states that we know.
pub type Mask = u32;

macro_rules! states {
    ($($constant:ident $name:literal)*) => {
        const NAMES: &[&str] = &[$($name),*];
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Place { $($constant),* }
        $(pub const $constant: Mask = 1 << Place::$constant as u32;)*
    };
}

states! {
    IDLE "idle" ALLOCATED "allocated" MIXED "mixed" DOWN "down" UNKNOWN "unknown" ERROR "error"
    INVALID "invalid" DRAIN "drain" FAIL "fail" COMPLETING "completing" PLANNED "planned"
    NOT_RESPONDING "not_responding" INVALID_REG "invalid_reg" MAINTENANCE "maintenance"
    RESERVED "reserved" REBOOT_REQUESTED "reboot_requested" REBOOT_ISSUED "reboot_issued"
    POWERING_UP "powering_up" POWERING_DOWN "powering_down" POWERED_DOWN "powered_down"
    POWER_DOWN "power_down"
}

/// Slurm 20.11 and earlier use these words and suffixes. Each is paired with its current name.
const OLD_WORDS: [(&str, &str); 3] =
    [("maint", "maintenance"), ("reboot", "reboot_requested"), ("power", "powered_down")];
const OLD_SIGNS: [(u8, &str); 6] = [
    (b'*', "not_responding"),
    (b'$', "maintenance"),
    (b'@', "reboot_requested"),
    (b'#', "powering_up"),
    (b'%', "powering_down"),
    (b'~', "powered_down"),
];

/// Each gauge counts the nodes that have one of its states, so the gauges overlap.
#[rustfmt::skip]
pub const STATE_GAUGES: [(Mask, &str, &str); 14] = [
    (ALLOCATED, "nodes_alloc", "Nodes that are ALLOCATED."),
    (COMPLETING, "nodes_comp", "Nodes that are COMPLETING."),
    (DOWN, "nodes_down", "Nodes that are DOWN."),
    (DRAIN, "nodes_drain", "Nodes that are drained or draining."),
    (ERROR, "nodes_err", "Nodes in ERROR."),
    (FAIL, "nodes_fail", "Nodes that are failed or failing."),
    (IDLE, "nodes_idle", "Nodes that are IDLE, drained ones too."),
    (INVALID | INVALID_REG, "nodes_invalid", "Nodes with an invalid registration."),
    (MAINTENANCE, "nodes_maint", "Nodes in MAINTENANCE."),
    (MIXED, "nodes_mix", "Nodes that are MIXED."),
    (PLANNED, "nodes_planned", "Nodes that are PLANNED."),
    (REBOOT_REQUESTED | REBOOT_ISSUED, "nodes_reboot", "Nodes with a reboot requested or issued."),
    (RESERVED, "nodes_resv", "Nodes that are RESERVED."),
    (UNKNOWN, "nodes_unknown", "Nodes whose base state is UNKNOWN."),
];

/// A node's status is the first entry that matches one of the node's states.
pub const STATUSES: [(&str, Mask); 9] = [
    ("booting", REBOOT_ISSUED | POWERING_UP),
    STATUS_DOWN,
    ("drain", DRAIN),
    ("allocated", ALLOCATED),
    ("mixed", MIXED),
    ("reserved", RESERVED | MAINTENANCE),
    ("powered_down", POWERED_DOWN | POWERING_DOWN),
    ("idle", IDLE),
    ("other", 0),
];

const STATUS_DOWN: (&str, Mask) = ("down", DOWN | ERROR | FAIL | INVALID_REG | NOT_RESPONDING);

/// Slurm keeps a node's state in 32 bits, so a list of more words than this is garbled.
const MAX_WORDS: usize = 64;
/// Separates the words in a list. Text from `push_clean` never contains this byte.
const SEPARATOR: u8 = 0;

#[derive(Default)]
pub struct States {
    pub mask: Mask,
    /// Each state is here once, in lower case, and followed by the separator.
    list: Vec<u8>,
    count: usize,
}

impl States {
    pub fn clear(&mut self) {
        self.list.clear();
        self.mask = 0;
        self.count = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Returns the states as one string, which [`words`] splits.
    pub fn list(&self) -> &[u8] {
        &self.list
    }

    /// Adds `IDLE+DRAIN`, or a single word. Returns false if there are more than a node can have.
    pub fn add(&mut self, joined: &[u8]) -> bool {
        for word in joined.split(|&byte| byte == b'+') {
            let sign = OLD_SIGNS.iter().find(|(sign, _)| word.last() == Some(sign));
            let word = &word[..word.len() - usize::from(sign.is_some())];
            let renamed =
                OLD_WORDS.iter().find(|(old, _)| word.eq_ignore_ascii_case(old.as_bytes()));
            self.add_word(renamed.map_or(word, |(_, new)| new.as_bytes()));
            self.add_word(sign.map_or(&[], |(_, name)| name.as_bytes()));
        }
        self.count <= MAX_WORDS
    }

    fn add_word(&mut self, word: &[u8]) {
        if word.is_empty() || self.count > MAX_WORDS {
            return;
        }
        let start = self.list.len();
        push_clean(&mut self.list, word, usize::MAX);
        let (earlier, word) = self.list.split_at_mut(start);
        word.make_ascii_lowercase();
        if words(earlier).any(|other| other == word) {
            return self.list.truncate(start);
        }
        self.mask |= NAMES.iter().position(|name| name.as_bytes() == word).map_or(0, |at| 1 << at);
        self.list.push(SEPARATOR);
        self.count += 1;
    }

    /// Whether someone or something has taken the node out of service.
    pub fn is_down(&self) -> bool {
        self.mask & (DOWN | DRAIN | FAIL | INVALID_REG) != 0
    }

    /// Whether `sinfo` calls the node's spare CPUs "other". It does not do so for FAIL.
    pub fn is_down_for_sinfo(&self) -> bool {
        self.mask & (DOWN | DRAIN) != 0
    }

    pub fn takes_jobs(&self) -> bool {
        !self.is_down() && STATUSES[self.status()] != STATUS_DOWN
    }

    /// Returns an index into [`STATUSES`].
    pub fn status(&self) -> usize {
        let mut mask = self.mask;
        // A node that is down and powering up has failed to come up.
        if mask & DOWN != 0 {
            mask &= !POWERING_UP;
        }
        // A powered-down node is not expected to respond. Slurm sets NOT_RESPONDING when it is resumed.
        if mask & (POWERED_DOWN | POWERING_DOWN) != 0 {
            mask &= !NOT_RESPONDING;
        }
        STATUSES.iter().position(|(_, states)| mask & states != 0).unwrap_or(STATUSES.len() - 1)
    }
}

pub fn words(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == SEPARATOR).filter(|word| !word.is_empty())
}
