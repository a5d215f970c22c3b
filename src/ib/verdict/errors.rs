//! The rules for a port's error counters: those that are full, and those that rose lately or since a baseline.

use super::inference::Role;
use super::standing::Standing;
use super::{Effect, Gap, Inspection, NewErrors, Problem};
use crate::ib::counters::{Class, Set};
use crate::ib::error_counters::{self, End};
use crate::ib::history::RECENT;
use crate::ib::sample::{Counters, Device, Port};
use crate::ib::tally::{Tallied, Tally};
use crate::uptime::Uptime;

/// One port's counters, and the part of their past that is looked at.
#[derive(Clone, Copy)]
struct Errors<'a> {
    device: &'a Device,
    port: &'a Port,
    tally: &'a Tally,
    is_judged: bool,
    /// The tally is that of `--since`.
    is_of_baseline: bool,
}

impl Inspection<'_> {
    /// `of_baseline` is the port's tally since the file of `--since`, which replaces that of the history.
    pub(super) fn errors(
        &mut self,
        device: &Device,
        port: &Port,
        standing: &Standing,
        of_baseline: Option<&Tally>,
    ) {
        // Errors on a management port must not drain a node.
        let is_judged = matches!(standing.role, Role::Fabric | Role::Unknown);
        let if_judged = |effect: Effect| if is_judged { effect } else { Effect::Remark };
        if standing.role == Role::Uncounted && of_baseline.is_none() {
            return;
        }
        for counter in saturated_errors(port).iter() {
            if self.expected.warn_saturated || (is_judged && hides_cable_faults(counter.class())) {
                self.report(Problem::Saturated(counter), if_judged(Effect::Warns));
            }
        }
        let record = self.record(standing);
        if let Some(tally) = of_baseline.or(record.map(|record| &record.tally)) {
            let errors =
                Errors { device, port, tally, is_judged, is_of_baseline: of_baseline.is_some() };
            // Both ends count the same link down, so each end is held to the limits separately.
            for end in End::BOTH {
                self.new_errors(errors, end);
                self.unknown_errors(errors, end);
            }
        }
        let mut has_counters =
            !self.expected.warn_saturated || !matches!(port.counters, Counters::Absent);
        if of_baseline.is_some() {
            has_counters = false;
            End::Near.for_each(device, port, &mut |_| has_counters = true);
        }
        // A peer that does not answer is not reported here, because the reader already has a message for it.
        if error_counters::are_incomplete(device, port) {
            self.report(
                Problem::NotChecked(Gap::UnreadableCounters),
                if_judged(Effect::MayHideWarning),
            );
        } else if !has_counters {
            self.report(Problem::NotChecked(Gap::NoCounters), Effect::Remark);
        }
    }

    fn new_errors(&mut self, errors: Errors, end: End) {
        let filter = self.filter;
        let (start, judged_start) = match errors.is_of_baseline {
            true => (Uptime::BOOT, Uptime::BOOT),
            false => (
                self.past.now.before(RECENT),
                self.past.now.before(RECENT).max(self.past.end_of_boot),
            ),
        };
        let risen = errors.tally.counters.iter().filter(|counter| {
            counter.added_since(start) > 0
                && counter.end() == end
                && filter.admits_counter(&counter.name, counter.place)
        });
        for counter in risen.clone() {
            let Some(class) = counter.class else { continue };
            // The true increase of a saturated counter is unknown, so it exceeds any limit.
            let of_class = risen.clone().filter(|other| other.class == counter.class).try_fold(
                0_u64,
                |sum, other| {
                    let added = other.added_since(judged_start);
                    sum.checked_add(added).filter(|_| added == 0 || !errors.is_saturated(other))
                },
            );
            let limit = self.limit(errors, class);
            let is_too_many = limit.is_some_and(|limit| of_class.is_none_or(|added| added > limit));
            let from = if is_too_many && counter.added_since(judged_start) > 0 {
                judged_start
            } else {
                start
            };
            let new = NewErrors {
                class,
                end,
                counter: counter.name.clone(),
                added: counter.added_since(from),
                first: counter.rises_since(from).next().map_or(from, |rise| rise.at),
                is_saturated: errors.is_saturated(counter),
                is_judged: limit.is_some(),
            };
            let effect =
                if is_too_many && from == judged_start { Effect::Warns } else { Effect::Remark };
            self.report(Problem::NewErrors(new), effect);
            if let (Class::Adapter, Some(finding)) = (class, self.findings.last_mut()) {
                finding.subject = finding.subject.of_device();
                finding.far_end = None;
            }
        }
    }

    /// Says where errors may have gone unseen.
    fn unknown_errors(&mut self, errors: Errors, end: End) {
        let mut has_stopped = false;
        end.for_each(errors.device, errors.port, &mut |counter| {
            has_stopped |= counter.is_saturated && hides_cable_faults(Some(counter.class));
        });
        if has_stopped && errors.is_judged {
            // A full counter at our own end has its warning already.
            let effect = if end == End::Near { Effect::Repeat } else { Effect::Remark };
            self.report(Problem::NotChecked(Gap::Full(end)), effect);
        }
        let counters = errors.tally.counters.iter().filter(|counter| counter.end() == end);
        if errors.is_of_baseline {
            if counters.clone().any(|counter| counter.first_value.is_some()) {
                self.report(Problem::NotChecked(Gap::Baseline(end)), Effect::Remark);
            }
            return;
        }
        let is_above_limit = |counter: &Tallied| {
            let of_class = counters.clone().filter(|other| other.class == counter.class);
            let total = of_class.filter_map(|other| other.first_value).fold(0, u64::saturating_add);
            let flaps = self.expected.limits.flaps.filter(|_| errors.is_judged);
            let limit = match counter.class {
                Some(Class::LinkDown) => flaps.map(|flaps| flaps.downs - 1),
                class => class.and_then(|class| self.limit(errors, class)),
            };
            limit.is_some_and(|limit| total > limit) && !errors.is_saturated(counter)
        };
        if counters.clone().any(|it| it.first_value > Some(0) && is_above_limit(it)) {
            self.report(Problem::NotChecked(Gap::Undated(end)), Effect::Remark);
        }
    }

    /// How many new errors are allowed. `None` for errors that are only named. Transport errors and drops may
    /// be another node's fault, and without a baseline `--flaps` judges the link downs.
    fn limit(&self, errors: Errors, class: Class) -> Option<u64> {
        let limits = &self.expected.limits;
        match class {
            _ if !errors.is_judged => None,
            Class::Link => Some(limits.link_errors),
            Class::LinkDown => errors.is_of_baseline.then_some(limits.link_downs),
            Class::Adapter => Some(0),
            Class::Transport | Class::Drop => None,
        }
    }
}

impl Errors<'_> {
    fn is_saturated(&self, tallied: &Tallied) -> bool {
        let mut is_saturated = false;
        tallied.end().for_each(self.device, self.port, &mut |counter| {
            is_saturated |= counter.is_saturated && tallied.name == *counter.name;
        });
        is_saturated
    }
}

fn hides_cable_faults(class: Option<Class>) -> bool {
    matches!(class, Some(Class::Link | Class::LinkDown))
}

/// The error counters that are saturated. Only standard counters have few enough bits for that.
pub fn saturated_errors(port: &Port) -> Set {
    let saturated = port.counters.readings().map_or(Set::EMPTY, |readings| readings.saturated());
    saturated.iter().filter(|counter| counter.class().is_some()).collect()
}
