//! Judges the errors that were added since a baseline. It is pure.

use super::baseline::{self, Baseline};
use super::line::{Line, Rank};
use crate::ib::counters::Class;
use crate::ib::errors;
use crate::ib::sample::{Device, Port, Sample};
use crate::ib::verdict::Status;
use crate::text::{Lossy, Message, message, put};

/// More than this on one port is a warning. The other classes may be another node's fault.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub link_errors: u64,
    pub link_downs: u64,
}

/// What one port's counters have gained.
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
}

/// The error counters of this reading, to be saved.
pub fn baseline_of(sample: &Sample, boot_id: Vec<u8>) -> Baseline {
    let mut lines = Vec::new();
    for (device, port) in sample.ports() {
        errors::for_each(port, &mut |counter| {
            lines.extend(
                counter
                    .value
                    .map(|value| baseline::line(baseline::key(device, port, &counter), value)),
            );
        });
    }
    Baseline::new(boot_id, lines)
}

/// Returns OK, WARNING or UNKNOWN, and adds its reasons to the line.
pub fn judge(sample: &Sample, before: &Baseline, allowance: Allowance, line: &mut Line) -> Status {
    let (mut has_too_many, mut may_hide_some) = (false, !sample.has_all_ports());
    for (device, port) in sample.ports() {
        let growth = Growth::of(device, port, before);
        let is_too_many =
            growth.link_errors > allowance.link_errors || growth.link_downs > allowance.link_downs;
        let is_incomplete = errors::are_incomplete(port);
        (has_too_many, may_hide_some) =
            (has_too_many || is_too_many, may_hide_some || is_incomplete);
        let (judged, others) =
            (message!("added{}", growth.judged), message!("added{}", growth.others));
        for (is_so, rank, text) in [
            (
                !growth.judged.is_empty(),
                if is_too_many { Rank::Warning } else { Rank::Remark },
                &*judged,
            ),
            (!growth.others.is_empty(), Rank::Remark, &*others),
            (is_incomplete, Rank::Unreadable, "with unreadable error counters"),
            (growth.lacks_baseline, Rank::Remark, "with no baseline of the same source and width"),
            (
                growth.has_stopped,
                Rank::Remark,
                "with a saturated counter that can show no new errors",
            ),
            (
                growth.compared == 0 && !growth.lacks_baseline && !is_incomplete,
                Rank::Remark,
                "without error counters to compare",
            ),
        ] {
            if is_so {
                line.add(rank, device, Some(port), text);
            }
        }
    }
    match (has_too_many, may_hide_some) {
        (true, _) => Status::Warning,
        (false, true) => Status::Unknown,
        (false, false) => Status::Ok,
    }
}

impl Growth {
    fn of(device: &Device, port: &Port, baseline: &Baseline) -> Self {
        let mut growth = Self::default();
        errors::for_each(port, &mut |counter| {
            let Some(now) = counter.value else { return };
            let Some(before) = baseline.get(&baseline::key(device, port, &counter)) else {
                growth.lacks_baseline = true;
                return;
            };
            growth.compared += 1;
            let added = errors::growth(before, now);
            let (sum, text) = match counter.class {
                Class::Link => (Some(&mut growth.link_errors), &mut growth.judged),
                Class::LinkDown => (Some(&mut growth.link_downs), &mut growth.judged),
                Class::Transport | Class::Drop => (None, &mut growth.others),
            };
            if let Some(sum) = sum {
                *sum = sum.saturating_add(added);
                growth.has_stopped |= counter.is_saturated && added == 0;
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
