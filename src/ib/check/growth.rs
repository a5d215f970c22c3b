//! Judges the errors that were added since a baseline. It is pure.

use super::baseline::{self, Baseline};
use super::line::{Line, Rank};
use crate::ib::counters::Class;
use crate::ib::error_counters::{self, End};
use crate::ib::sample::{Device, Port, Sample};
use crate::ib::verdict::Status;
use crate::text::{Lossy, Message, message, put};

/// More than this on one port is a warning. The other classes may be another node's fault.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub link_errors: u64,
    pub link_downs: u64,
}

/// What the counters at one end of a cable have gained.
#[derive(Default)]
struct Growth {
    link_errors: u64,
    link_downs: u64,
    /// These two name each counter that rose: those that are judged, and the others.
    judged: Message,
    others: Message,
    compared: usize,
    lacks_baseline: bool,
    /// A counter that is judged was full already, so it can show nothing new.
    has_stopped: bool,
    /// A counter that is judged has become full, so nobody knows how much it would have gained.
    has_filled_up: bool,
}

/// The error counters of this reading, to be saved.
pub fn baseline_of(sample: &Sample, boot_id: Vec<u8>) -> Baseline {
    let mut lines = Vec::new();
    for (device, port) in sample.ports() {
        for end in End::BOTH {
            end.for_each(port, &mut |counter| {
                let key = baseline::key(device, port, &counter);
                lines.extend(counter.value.map(|value| baseline::line(key, value)));
            });
        }
    }
    Baseline::new(boot_id, lines)
}

/// Returns OK, WARNING or UNKNOWN, and adds its reasons to the line.
pub fn judge(sample: &Sample, before: &Baseline, allowance: Allowance, line: &mut Line) -> Status {
    let mut has_too_many = false;
    for (device, port) in sample.ports() {
        // Both ends count the same link down, so each is held to the allowance by itself.
        let [near, far] = End::BOTH.map(|end| Growth::of(device, port, end, before));
        for (growth, place) in [(&near, ""), (&far, " at the far end")] {
            let is_too_many = growth.link_errors > allowance.link_errors
                || growth.link_downs > allowance.link_downs
                || growth.has_filled_up;
            has_too_many |= is_too_many;
            growth.explain(is_too_many, &mut |rank, text| {
                line.add(rank, device, Some(port), &message!("{}{}", text, place))
            });
        }
        if near.compared == 0 && !near.lacks_baseline && !error_counters::are_incomplete(port) {
            line.add(Rank::Remark, device, Some(port), "without error counters to compare");
        }
    }
    match (has_too_many, !is_complete(sample, line)) {
        (true, _) => Status::Warning,
        (false, true) => Status::Unknown,
        (false, false) => Status::Ok,
    }
}

/// Whether all error counters were read. The ports that lack some are added to the line.
/// A peer that does not answer is no gap here: the reader's message names it.
pub fn is_complete(sample: &Sample, line: &mut Line) -> bool {
    let mut is_complete = sample.has_all_ports();
    for (device, port) in sample.ports().filter(|(_, port)| error_counters::are_incomplete(port)) {
        line.add(Rank::Unreadable, device, Some(port), "with unreadable error counters");
        is_complete = false;
    }
    is_complete
}

impl Growth {
    fn explain(&self, is_too_many: bool, say: &mut dyn FnMut(Rank, &str)) {
        let judged_rank = if is_too_many { Rank::Warning } else { Rank::Remark };
        for (rank, counters) in [(judged_rank, &self.judged), (Rank::Remark, &self.others)] {
            if !counters.is_empty() {
                say(rank, &message!("added{}", counters));
            }
        }
        if self.lacks_baseline {
            say(Rank::Remark, "with no baseline of the same source and width");
        }
        if self.has_stopped {
            say(Rank::Remark, "with a saturated counter that can show no new errors");
        }
    }

    fn of(device: &Device, port: &Port, end: End, baseline: &Baseline) -> Self {
        let mut growth = Self::default();
        end.for_each(port, &mut |counter| {
            let Some(now) = counter.value else { return };
            let Some(before) = baseline.get(&baseline::key(device, port, &counter)) else {
                growth.lacks_baseline = true;
                return;
            };
            growth.compared += 1;
            let added = error_counters::growth(before, now);
            let (sum, text) = match counter.class {
                Class::Link => (Some(&mut growth.link_errors), &mut growth.judged),
                Class::LinkDown => (Some(&mut growth.link_downs), &mut growth.judged),
                Class::Transport | Class::Drop => (None, &mut growth.others),
            };
            if let Some(sum) = sum {
                *sum = sum.saturating_add(added);
                growth.has_stopped |= counter.is_saturated && added == 0;
                growth.has_filled_up |= counter.is_saturated && added > 0;
            }
            if added > 0 {
                let separator = if text.is_empty() { " " } else { ", " };
                put!(
                    text,
                    "{}{}{} {}",
                    separator,
                    added,
                    if counter.is_saturated { "+" } else { "" },
                    Lossy(counter.name)
                );
            }
        });
        growth
    }
}
