//! The rules for a port's error counters: those that are saturated, and those that rose since a baseline.

use super::{Effect, Gap, Inspection, NewErrors, Problem, Subject};
use crate::ib::baseline::{Baseline, Record};
use crate::ib::counters::{Class, Set};
use crate::ib::error_counters::{self, End};
use crate::ib::sample::{Counters, Device, Port};
use crate::text::Message;

/// What `--since` and `--save` add to a sample. The default is neither flag.
#[derive(Clone, Copy, Default)]
pub struct History<'a> {
    /// The error counters are compared or saved, so one that cannot be read may hide errors.
    pub is_kept: bool,
    pub baseline: Option<&'a Baseline>,
    pub allowance: Allowance,
    /// What went wrong outside the sample, such as a baseline that could not be loaded.
    pub notes: &'a [(Effect, Message)],
}

/// The new errors allowed per port before a warning. Transport errors and drops never warn, because they may
/// be another node's fault.
#[derive(Clone, Copy, Default)]
pub struct Allowance {
    pub link_errors: u64,
    pub link_downs: u64,
}

impl Inspection<'_> {
    pub(super) fn errors(&mut self, device: &Device, port: &Port, record: Option<&Record>) {
        let (warns_if_full, is_kept) = (self.expected.warn_saturated, self.history.is_kept);
        if warns_if_full {
            for counter in saturated_errors(port).iter() {
                self.report(Problem::Saturated(counter), self.if_judged(port, Effect::Warns));
            }
        }
        let mut has_counters = !warns_if_full || !matches!(port.counters, Counters::Absent);
        if let Some(record) = record {
            has_counters = false;
            End::Near.for_each(device, port, &mut |_| has_counters = true);
            // Both ends count the same link-down event, so compare each end with the allowance separately.
            End::BOTH.into_iter().for_each(|end| self.new_errors(device, port, end, record));
        }
        // A peer that does not answer is not reported here, because the reader already has a message for it.
        if (is_kept && error_counters::are_incomplete(device, port))
            || (warns_if_full && lacks_standard_errors(port))
        {
            let effect = self.if_judged(port, Effect::MayHideWarning);
            self.report(Problem::NotChecked(Gap::UnreadableCounters), effect);
        } else if !has_counters {
            self.report(Problem::NotChecked(Gap::NoCounters), Effect::Remark);
        }
    }

    fn new_errors(&mut self, device: &Device, port: &Port, end: End, record: &Record) {
        let mut risen: Vec<NewErrors> = Vec::new();
        let (mut lacks_baseline, mut has_stopped) = (false, false);
        record.compare(device, port, end, &mut |counter, added| {
            let (class, is_saturated) = (counter.class, counter.is_saturated);
            let is_judged = self.allowed(port, class).is_some();
            match added {
                None => lacks_baseline = true,
                Some(0) => has_stopped |= is_saturated && is_judged,
                Some(added) => {
                    let counter = counter.name.to_vec();
                    risen.push(NewErrors { class, end, counter, added, is_saturated, is_judged });
                }
            }
        });
        for errors in &risen {
            let of_class = || risen.iter().filter(|other| other.class == errors.class);
            // The true increase of a saturated counter is unknown, so it exceeds any allowance.
            let added = of_class().try_fold(0_u64, |sum, other| {
                sum.checked_add(other.added).filter(|_| !other.is_saturated)
            });
            let is_too_many = self
                .allowed(port, errors.class)
                .is_some_and(|allowed| added.is_none_or(|added| added > allowed));
            let effect = if is_too_many { Effect::Warns } else { Effect::Remark };
            self.report(Problem::NewErrors(errors.clone()), effect);
            if let (Class::Adapter, Subject::Port(device, _), Some(finding)) =
                (errors.class, self.subject, self.findings.last_mut())
            {
                (finding.subject, finding.far_end) = (Subject::Device(device), None);
            }
        }
        for (is_so, gap) in [(lacks_baseline, Gap::Baseline(end)), (has_stopped, Gap::Full(end))] {
            if is_so {
                self.report(Problem::NotChecked(gap), Effect::Remark);
            }
        }
    }

    /// Turns the effect into a remark for a port of another link layer. For example, errors on a management
    /// Ethernet port must not drain a node on which only InfiniBand is expected.
    fn if_judged(&self, port: &Port, effect: Effect) -> Effect {
        if self.expected.is_of_other_layer(port) { Effect::Remark } else { effect }
    }

    /// How many new errors are allowed. `None` for errors that are reported but never cause a warning.
    fn allowed(&self, port: &Port, class: Class) -> Option<u64> {
        match class {
            _ if self.expected.is_of_other_layer(port) => None,
            Class::Link => Some(self.history.allowance.link_errors),
            Class::LinkDown => Some(self.history.allowance.link_downs),
            Class::Adapter => Some(0),
            Class::Transport | Class::Drop => None,
        }
    }
}

/// The error counters that are saturated. Only standard counters have few enough bits for that.
pub fn saturated_errors(port: &Port) -> Set {
    port.counters
        .readings()
        .map_or(Set::EMPTY, |readings| readings.saturated().intersection(Set::errors()))
}

fn lacks_standard_errors(port: &Port) -> bool {
    match &port.counters {
        Counters::Absent => false,
        Counters::Unreadable(_) => true,
        Counters::Read(_, readings) => !readings.missing.intersection(Set::errors()).is_empty(),
    }
}
