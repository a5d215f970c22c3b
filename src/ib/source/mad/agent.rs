//! Reads one port's counters from a performance management agent (PMA), ours or the peer's.

use std::time::Instant;

use super::fault::Fault;
use super::packet::{Attribute, Data, Request, Target, Transport};
use crate::ib::counters::{Readings, Set, Width};
use crate::ib::read_time::ReadTime;
use crate::ib::source::pma::{Capabilities, SupportedCounters};

// The fields of ClassPortInfo. CapMask2 shares its four bytes with five other bits.
const CAP_MASK: usize = 2;
const CAP_MASK_2: usize = 4;
const HAS_WIDE_ERRORS: u64 = 0x2 << 5;

#[derive(Default)]
pub struct Agent {
    /// Cached from ClassPortInfo, which is queried only once.
    supported: Option<SupportedCounters>,
}

impl Agent {
    /// Returns the counters that could be read, and the fault if any could not.
    pub fn read(
        &mut self,
        transport: &mut dyn Transport,
        lid: u16,
        port: u8,
        wanted: Set,
    ) -> (Option<Readings>, Option<Fault>) {
        let request = |attribute| Request { target: Target::Lid(lid), attribute, port };
        let supported = match self.supported {
            Some(supported) => supported,
            None => match transport.get(request(Attribute::ClassPortInfo)) {
                Ok(data) => *self.supported.insert(decode_supported_counters(data)),
                Err(fault) => return (None, Some(fault)),
            },
        };
        let (mut readings, mut fault) = (Readings::default(), None);
        for (attribute, width, offered) in [
            (Attribute::PortCountersExtended, Width::Wide, supported.wide),
            (Attribute::PortCounters, Width::Narrow, supported.narrow),
        ] {
            let (counters, start) = (offered.intersection(wanted), Instant::now());
            if counters.is_empty() {
                continue;
            }
            readings.missing = readings.missing.union(counters);
            match transport.get(request(attribute)) {
                Ok(data) => store(data, counters, width, ReadTime::since(start), &mut readings),
                Err(new) => fault = Some(new),
            }
        }
        ((fault.is_none() || !readings.present.is_empty()).then_some(readings), fault)
    }
}

fn decode_supported_counters(class_port_info: Data) -> SupportedCounters {
    let has_wide_errors = class_port_info.number(CAP_MASK_2, 32) & HAS_WIDE_ERRORS != 0;
    Capabilities(class_port_info.number(CAP_MASK, 16)).supported(has_wide_errors)
}

fn store(data: Data, counters: Set, width: Width, time: ReadTime, readings: &mut Readings) {
    for counter in counters.iter() {
        let row = counter.row();
        let (offset, bits) = match width {
            Width::Narrow => (row.offsets.plain, row.bits),
            Width::Wide => (row.offsets.extended, 64),
        };
        if let Some(offset) = offset {
            readings.store(counter, data.bits(offset.into(), bits.into()), width, time);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::captures::{self, Replay};
    use super::*;
    use crate::ib::counters::Counter;

    #[test]
    fn values_are_those_that_perfquery_printed_for_the_same_replies() {
        for (capture, wanted, count) in
            [("peer-counters", Set::of_peers(), 13), ("wide-extended", Set::ALL, 21)]
        {
            let mut fabric = Replay::of(&[capture]);
            let (readings, fault) = Agent::default().read(&mut fabric, 1, 2, wanted);
            let readings = readings.unwrap();
            assert_eq!((fault, readings.present.len(), fabric.asked.len()), (None, count, 2));
            for (field, value) in captures::printed(capture) {
                if let Some(counter) =
                    Counter::from_field(field.as_bytes()).filter(|&c| wanted.contains(c))
                {
                    assert_eq!(readings.raw(counter), value.parse().ok(), "{field}");
                }
            }
        }
    }

    #[test]
    fn narrow_traffic_never_stands_in_for_wide_traffic() {
        // The capture has no PortCountersExtended reply, although its PMA claims to support that.
        let (readings, fault) =
            Agent::default().read(&mut Replay::of(&["peer-counters"]), 1, 2, Set::ALL);
        let readings = readings.unwrap();
        assert_eq!((fault, readings.missing.len()), (Some(Fault::Silent), 8));
        assert_eq!(readings.present.intersection(Set::traffic()), Set::EMPTY);
    }
}
