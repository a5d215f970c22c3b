//! Pure rules for reading a port's performance management agent (PMA), shared by perfquery and MADs.
//!
//! The PMA has two attributes. PortCountersExtended ("extended") has 64-bit ("wide") counters, on many HCAs
//! only for traffic. PortCounters ("plain") has traffic and error counters of 4 to 32 bits ("narrow").
//!
//! If both have a counter, the wide one wins. When the extended query gets no answer, a resident process omits all
//! that it has ever shown. A single run omits traffic and every full counter, unless the CapMask rules out wide ones.

use crate::ib::counters::{Readings, Role, Set};

/// The PMA's CapMask, from ClassPortInfo.
#[derive(Clone, Copy)]
pub struct Capabilities(pub u64);

/// Which counters to read from PortCountersExtended, and which from PortCounters. None is in both sets.
#[derive(Clone, Copy)]
pub struct SupportedCounters {
    pub wide: Set,
    pub narrow: Set,
}

/// The PMA's reply for one attribute. Garbled counters are in `counters.missing`.
#[derive(Clone, Default)]
pub struct Answer {
    pub counters: Readings,
    /// Old versions of perfquery do not print the CapMask.
    pub capabilities: Option<Capabilities>,
}

/// Remembers which of a port's counters are 64-bit, so that we never fall back to their smaller forms. A
/// fallback would look like a counter reset, followed by a burst of new events.
#[derive(Clone, Copy, Default)]
pub struct Widths {
    /// `None` until PortCountersExtended has been read once.
    wide: Option<Set>,
}

impl Capabilities {
    pub fn has_extended_attribute(self) -> bool {
        self.0 & (0x200 | 0x400) != 0
    }

    /// Without this capability, `PortXmitWait` in PortCounters is a meaningless zero.
    pub fn has_transmit_wait(self) -> bool {
        self.0 & 0x1000 != 0
    }

    /// For the MAD source, which reads CapMask2 before it queries counters. With perfquery, [`Widths`] learns
    /// the same from the fields that are printed.
    pub fn supported(self, has_wide_errors: bool) -> SupportedCounters {
        let wide = Set::matching(|row| {
            let is_filled = match row.role {
                Role::Data | Role::Packets => true,
                Role::Error(_) | Role::Wait => has_wide_errors,
                Role::Other => self.0 & 0x200 != 0,
            };
            self.has_extended_attribute() && row.offsets.extended.is_some() && is_filled
        });
        let narrow = Set::matching(|row| {
            row.offsets.plain.is_some() && (row.role != Role::Wait || self.has_transmit_wait())
        });
        SupportedCounters { wide, narrow: narrow.without(wide) }
    }
}

impl Answer {
    fn offered(&self) -> Set {
        self.counters.present.union(self.counters.missing)
    }
}

impl Widths {
    /// For a port whose PortCountersExtended was never queried.
    pub const ALL_NARROW: Self = Self { wide: Some(Set::EMPTY) };

    pub fn is_known(self) -> bool {
        self.wide.is_some()
    }

    /// Whether PortCounters must be queried too, given this reply for PortCountersExtended.
    pub fn needs_plain(extended: Option<&Answer>, wanted: Set) -> bool {
        let errors = wanted.intersection(Set::errors());
        extended.is_none_or(|answer| {
            !errors.is_empty() && answer.offered().intersection(errors).is_empty()
        })
    }

    /// Merges the two replies into one reading. A reply is `None` if its query failed or was not sent.
    pub fn merge(
        &mut self,
        extended: Option<&Answer>,
        plain: Option<&Answer>,
        wanted: Set,
    ) -> Readings {
        let mut merged = extended.map(|answer| answer.counters.clone()).unwrap_or_default();
        if let Some(answer) = extended {
            self.wide = Some(answer.offered().union(self.wide.unwrap_or_default()));
        }
        let mut existing = self.wide.unwrap_or_default();
        if let Some(plain) = plain {
            merged.copy_from(&plain.counters, self.usable(plain));
            existing = existing.union(plain.offered());
        } else if Self::needs_plain(extended, wanted) {
            existing =
                existing.union(Set::errors().without(Set::matching(|row| row.fields.is_empty())));
        }
        merged.missing = existing.intersection(wanted).without(merged.present);
        merged
    }

    /// The counters of a PortCounters reply that are safe to publish, because no 64-bit form can differ.
    fn usable(self, plain: &Answer) -> Set {
        let is_narrow_only = plain.capabilities.is_some_and(|mask| !mask.has_extended_attribute());
        match self.wide {
            Some(wide) if is_narrow_only || wide.is_empty() => Set::ALL.without(wide),
            None if is_narrow_only => Set::ALL,
            Some(wide) => Set::ALL.without(wide).without(Set::traffic()),
            // Until it saturates, a small error counter equals its 64-bit form, if it has one.
            None => Set::ALL.without(plain.counters.saturated()).without(Set::traffic()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::ib::counters::{Counter, Width};
    use crate::ib::read_time::ReadTime;

    const DATA: Counter = Counter::named("port_rcv_data");
    const DOWNED: Counter = Counter::named("link_downed");
    const SYMBOL: Counter = Counter::named("symbol_error");

    fn answer(width: Width, mask: u64, values: &[(Counter, u64)]) -> Answer {
        let mut counters = Readings::default();
        for &(counter, value) in values {
            counters.store(counter, value, width, ReadTime::since(Instant::now()));
        }
        Answer { counters, capabilities: Some(Capabilities(mask)) }
    }

    fn plain(mask: u64) -> Answer {
        answer(Width::Narrow, mask, &[(DATA, 5), (DOWNED, 255), (SYMBOL, 7)])
    }

    fn values(
        widths: &mut Widths,
        extended: Option<&Answer>,
        plain: Option<&Answer>,
    ) -> [Option<u64>; 3] {
        let wanted = [DATA, DOWNED, SYMBOL];
        let merged = widths.merge(extended, plain, wanted.into_iter().collect());
        assert!(wanted.iter().all(|&c| merged.missing.contains(c) == merged.raw(c).is_none()));
        wanted.map(|counter| merged.raw(counter))
    }

    #[test]
    fn a_counter_that_was_wide_once_is_never_taken_narrow() {
        let (mut widths, plain) = (Widths::default(), plain(0x200));
        let wide = answer(Width::Wide, 0x200, &[(DATA, 900), (DOWNED, 300), (SYMBOL, 7)]);
        assert!(!Widths::needs_plain(Some(&wide), Set::ALL));
        assert_eq!(values(&mut widths, Some(&wide), None), [Some(900), Some(300), Some(7)]);
        assert_eq!(values(&mut widths, None, Some(&plain)), [None; 3]);
    }

    #[test]
    fn a_full_counter_is_taken_only_once_it_is_known_to_be_narrow() {
        let (mut widths, plain) = (Widths::default(), plain(0x200));
        let wide = answer(Width::Wide, 0x200, &[(DATA, 900)]);
        assert_eq!(values(&mut widths, None, Some(&plain)), [None, None, Some(7)]);
        assert_eq!(values(&mut widths, Some(&wide), Some(&plain)), [Some(900), Some(255), Some(7)]);
        assert_eq!(values(&mut widths, None, Some(&plain)), [None, Some(255), Some(7)]);
        assert_eq!(values(&mut widths, Some(&wide), None), [Some(900), None, None]);
    }

    #[test]
    fn an_offer_has_each_counter_in_its_widest_form() {
        for (mask, has_wide_errors, wide, narrow) in [
            (0x0000, false, 0, 16),
            (0x1000, true, 0, 17),
            (0x0400, false, 4, 12),
            (0x5a00, false, 8, 13),
            (0x5a00, true, 21, 0),
        ] {
            let supported = Capabilities(mask).supported(has_wide_errors);
            assert_eq!((supported.wide.len(), supported.narrow.len()), (wide, narrow), "{mask:x}");
        }
    }

    #[test]
    fn hardware_without_wide_counters_gives_all_its_narrow_ones() {
        assert_eq!(
            values(&mut Widths::default(), None, Some(&plain(0x1000))),
            [Some(5), Some(255), Some(7)]
        );
    }
}
