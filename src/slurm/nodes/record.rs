//! One node while it is being scanned. Both scanners fill it, so both give the same series.

use regex_lite::Regex;

use super::state::States;
use crate::scan::cursor::number;
use crate::slurm::gres::{gpus_in_gres, gpus_in_tres};
use crate::text::push_clean;

/// A reason is a label, and some sites paste whole logs into it.
const LONGEST_REASON: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Name,
    State,
    Cpus,
    AllocatedCpus,
    Features,
    Reason,
    Gres,
    GresUsed,
    /// Tells only that scontrol was asked for details, and would have shown used GRES.
    GresDrain,
    Tres,
    TresUsed,
}

#[derive(Default)]
pub struct Record {
    pub name: Vec<u8>,
    pub states: States,
    pub features: Vec<u8>,
    pub reason: Vec<u8>,
    pub garbled: bool,
    /// The CPUs, or the GPUs that the field names.
    counts: [Option<u64>; Field::TresUsed as usize + 1],
    seen: u16,
}

pub struct Resource {
    pub total: u64,
    pub allocated: Option<u64>,
}

impl Record {
    pub fn clear(&mut self) {
        self.name.clear();
        self.states.clear();
        self.features.clear();
        self.reason.clear();
        (self.garbled, self.counts, self.seen) = (false, [None; _], 0);
    }

    pub fn has(&self, field: Field) -> bool {
        self.seen >> field as u16 & 1 == 1
    }

    /// States and features add up; the other fields are replaced.
    pub fn set(&mut self, field: Field, text: &[u8], ignored_features: Option<&Regex>) {
        self.seen |= 1 << field as u16;
        match field {
            Field::Name => text.clone_into(&mut self.name),
            Field::State => self.garbled |= !self.states.add(text),
            Field::Features => self.add_features(text, ignored_features),
            Field::Reason => {
                let first_line = text.split(|&byte| byte == b'\n').find(|line| !line.is_empty());
                self.reason.clear();
                push_clean(
                    &mut self.reason,
                    first_line.unwrap_or_default().trim_ascii(),
                    LONGEST_REASON,
                );
            }
            Field::Cpus | Field::AllocatedCpus => self.set_count(field, number(text)),
            Field::GresUsed if matches!(text, b"" | b"(null)" | b"N/A") => {}
            Field::GresDrain => {}
            Field::Gres | Field::GresUsed => self.set_count(field, gpus_in_gres(text)),
            Field::Tres | Field::TresUsed => self.set_count(field, gpus_in_tres(text)),
        }
    }

    /// `None` garbles the record. So does a number too large for Slurm, and so no sum can overflow.
    pub fn set_count(&mut self, field: Field, count: Option<u64>) {
        self.counts[field as usize] = count;
        self.garbled |= count.is_none_or(|count| count > u32::MAX.into());
    }

    fn add_features(&mut self, list: &[u8], ignored: Option<&Regex>) {
        for feature in list.split(|&byte| byte == b',').filter(|f| !matches!(*f, b"" | b"(null)")) {
            let before = self.features.len();
            if before > 0 {
                self.features.push(b',');
            }
            let start = self.features.len();
            push_clean(&mut self.features, feature, usize::MAX);
            let matches = |pattern: &Regex| {
                str::from_utf8(&self.features[start..]).is_ok_and(|text| pattern.is_match(text))
            };
            if ignored.is_some_and(matches) {
                self.features.truncate(before);
            }
        }
    }

    /// `None` unless the record is sound and has what every real one has.
    pub fn cpus(&self) -> Option<Resource> {
        let (total, allocated) = (self.count(Field::Cpus)?, self.count(Field::AllocatedCpus)?);
        let is_sound = !self.garbled && !self.name.is_empty() && !self.states.is_empty();
        (is_sound && allocated <= total).then_some(Resource { total, allocated: Some(allocated) })
    }

    /// GRES is right under any settings. TRES names GPUs only where the site has it track them.
    pub fn gpus(&self) -> Resource {
        let tracked = self.count(Field::Tres).unwrap_or(0);
        let configured = self.count(Field::Gres).filter(|&gpus| gpus > 0);
        let total = configured.unwrap_or(tracked);
        // A node without jobs uses no GPU, even where detailed output leaves that unsaid.
        let has_details = self.has(Field::GresUsed) || self.has(Field::GresDrain);
        let is_unused = has_details && self.count(Field::AllocatedCpus) == Some(0);
        let allocated = match self.count(Field::GresUsed) {
            Some(used) if configured.is_some() => Some(used),
            _ if total == 0 || is_unused => Some(0),
            _ => (tracked >= total).then(|| self.count(Field::TresUsed).unwrap_or(0)),
        };
        Resource { total, allocated }
    }

    fn count(&self, field: Field) -> Option<u64> {
        self.counts[field as usize]
    }
}
