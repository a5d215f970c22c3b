//! The fields of the node that is being parsed. The text and JSON scanners share it, so their series agree.

use super::state::States;
use crate::scan::cursor::number;
use crate::slurm::gres::{cpus_in_tres, gpus_in_gres, gpus_in_tres};
use crate::text::push_clean;

/// A reason is truncated to this many bytes, because it becomes a label and some sites paste logs into it.
const LONGEST_REASON: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Name,
    State,
    Count(Count),
    Features,
    Partitions,
    Reason,
    Gres,
    GresUsed,
    /// The value is unused. The field shows that scontrol ran with `-d`,
    /// and would have listed any used GRES.
    GresDrain,
    Tres,
    TresUsed,
}

/// The fields that are plain numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Cpus,
    AllocatedCpus,
    EffectiveCpus,
    Memory,
    AllocatedMemory,
}

#[derive(Default)]
pub struct Record {
    pub name: Vec<u8>,
    pub states: States,
    pub features: Vec<u8>,
    pub reason: Vec<u8>,
    pub gres: Vec<u8>,
    pub garbled: bool,
    /// A field that cannot be truncated is longer than `limits::TEXT`.
    pub is_too_long: bool,
    gres_used: Vec<u8>,
    /// A comma follows each name.
    partitions: Vec<u8>,
    counts: Counts,
    seen: Vec<Field>,
}

/// Each count is `None` until its field has been parsed.
#[derive(Clone, Copy, Default)]
struct Counts {
    cpus: Option<u64>,
    allocated_cpus: Option<u64>,
    effective_cpus: Option<u64>,
    tres_cpus: Option<u64>,
    memory: Option<u64>,
    allocated_memory: Option<u64>,
    gres_gpus: Option<u64>,
    gres_gpus_used: Option<u64>,
    tres_gpus: Option<u64>,
    tres_gpus_used: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Cpus {
    pub total: u64,
    /// The CPUs that jobs can use, without those reserved for the system.
    pub effective: u64,
    pub allocated: u64,
}

/// Both figures are in MiB.
#[derive(Clone, Copy)]
pub struct Memory {
    pub total: u64,
    pub allocated: u64,
}

#[derive(Clone, Copy)]
pub struct Resource {
    pub total: u64,
    pub allocated: Option<u64>,
}

impl Record {
    pub fn clear(&mut self) {
        let Self { name, features, reason, gres, gres_used, partitions, .. } = self;
        for text in [name, features, reason, gres, gres_used, partitions] {
            text.clear();
        }
        self.states.clear();
        self.seen.clear();
        self.garbled = false;
        self.is_too_long = false;
        self.counts = Counts::default();
    }

    pub fn has(&self, field: Field) -> bool {
        self.seen.contains(&field)
    }

    /// Stores a field. States and partitions accumulate, and the other fields are replaced.
    pub fn set(&mut self, field: Field, text: &[u8]) {
        if !self.has(field) {
            self.seen.push(field);
        }
        match field {
            Field::Name => text.clone_into(&mut self.name),
            Field::State => self.garbled |= !self.states.add(text),
            Field::Count(count) => self.set_count(count, number(text)),
            // The builder passes features through its filter.
            Field::Features => {}
            Field::Partitions => {
                self.partitions.extend_from_slice(text);
                self.partitions.push(b',');
            }
            Field::Reason => self.set_reason(text),
            Field::Gres => {
                text.clone_into(&mut self.gres);
                self.counts.gres_gpus = self.checked(gpus_in_gres(text));
            }
            Field::GresUsed if matches!(text, b"" | b"(null)" | b"N/A") => {}
            Field::GresUsed => {
                text.clone_into(&mut self.gres_used);
                self.counts.gres_gpus_used = self.checked(gpus_in_gres(text));
            }
            Field::GresDrain => {}
            Field::Tres => {
                self.counts.tres_cpus = cpus_in_tres(text);
                self.counts.tres_gpus = self.checked(gpus_in_tres(text));
            }
            Field::TresUsed => self.counts.tres_gpus_used = self.checked(gpus_in_tres(text)),
        }
    }

    /// `value` is `None` if the field is not a whole number.
    pub fn set_count(&mut self, count: Count, value: Option<u64>) {
        match count {
            Count::Cpus => self.counts.cpus = self.checked(value),
            Count::AllocatedCpus => self.counts.allocated_cpus = self.checked(value),
            // The other three are optional, so a bad value does not invalidate the record.
            Count::EffectiveCpus => self.counts.effective_cpus = value,
            Count::Memory => self.counts.memory = value,
            Count::AllocatedMemory => self.counts.allocated_memory = value,
        }
    }

    /// Marks the record as garbled if the value is missing, or is too large for Slurm's 32 bits.
    /// That limit also keeps every sum from overflowing.
    fn checked(&mut self, value: Option<u64>) -> Option<u64> {
        self.garbled |= value.is_none_or(|value| value > u32::MAX.into());
        value
    }

    fn set_reason(&mut self, text: &[u8]) {
        let first_line = text.split(|&byte| byte == b'\n').find(|line| !line.is_empty());
        self.reason.clear();
        push_clean(&mut self.reason, first_line.unwrap_or_default().trim_ascii(), LONGEST_REASON);
    }

    /// Returns `None` if the record is garbled, lacks a name, state or CPU count,
    /// or has too many CPUs allocated.
    pub fn cpus(&self) -> Option<Cpus> {
        let total = self.counts.cpus?;
        let allocated = self.counts.allocated_cpus?;
        // Before API v0.0.40, only TRES shows the effective CPUs.
        let effective = self.counts.effective_cpus.or(self.counts.tres_cpus).unwrap_or(total);
        let cpus = Cpus { total, effective: effective.min(total), allocated };
        let is_valid = !self.garbled && !self.name.is_empty() && !self.states.is_empty();
        (is_valid && allocated <= total).then_some(cpus)
    }

    pub fn memory(&self) -> Option<Memory> {
        Some(Memory { total: self.counts.memory?, allocated: self.counts.allocated_memory? })
    }

    pub fn partitions(&self) -> impl Iterator<Item = &[u8]> {
        self.partitions.split(|&byte| byte == b',').filter(|name| !matches!(*name, b"" | b"(null)"))
    }

    /// Prefers GRES, which is always right.
    /// TRES lists GPUs only if the site has configured Slurm to track them.
    pub fn gpus(&self) -> Resource {
        let tracked = self.counts.tres_gpus.unwrap_or(0);
        let configured = self.counts.gres_gpus.filter(|&gpus| gpus > 0);
        let total = configured.unwrap_or(tracked);
        let allocated = match self.counts.gres_gpus_used {
            Some(used) if configured.is_some() => Some(used),
            _ if total == 0 || self.is_unused() => Some(0),
            _ => (tracked >= total).then(|| self.counts.tres_gpus_used.unwrap_or(0)),
        };
        Resource { total, allocated }
    }

    /// The list of the generic resources that are in use, if the input tells it.
    pub fn gres_in_use(&self) -> Option<&[u8]> {
        (!self.gres_used.is_empty() || self.is_unused()).then_some(&self.gres_used)
    }

    /// A node without jobs uses no GRES, even if the output of `scontrol -d` does not say so.
    fn is_unused(&self) -> bool {
        let has_details = self.has(Field::GresUsed) || self.has(Field::GresDrain);
        has_details && self.counts.allocated_cpus == Some(0)
    }
}
