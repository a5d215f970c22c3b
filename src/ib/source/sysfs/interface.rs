//! Reads what an Ethernet port's network interface knows of its link.
//!
//! Some of these files wait for the kernel's lock on all interfaces. So they are found and read in the stages
//! of the rate and of `hw_counters/`, where a hang does not cost the port's state.

use super::net_files::{NetFiles, NetItem, Reading};
use super::wiring::Wiring;
use crate::ib::config::HwCounterSet;
use crate::ib::counters::{Class, Counter};
use crate::ib::interface::{Interface, Membership};
use crate::ib::link::{LinkLayer, ShortText};
use crate::ib::sample::{Counters, HwCounter, Port};
use crate::ib::source::context::ReadContext;
use crate::scan::cursor::Cursor;

const CRC_ERRORS: &str = "rx_crc_errors";
const CARRIER_DOWNS: &str = "carrier_down_count";

pub struct InterfaceFiles {
    /// The interface of the port's PCI function, or of a software device. It may be empty.
    pub claimed: ShortText,
    wiring: Option<Box<Wiring>>,
}

impl InterfaceFiles {
    pub fn new(claimed: ShortText) -> Self {
        Self { claimed, wiring: None }
    }

    /// Call this after the port's state and `netdev` have been read. `path` is the port's directory.
    pub fn read(&mut self, path: &[u8], index: usize, context: &mut ReadContext) {
        let progress = context.lock();
        let port = &progress.device.ports[index];
        let Some(layer) = port.link.layer else { return };
        let named = port.netdev.clone();
        let is_active = port.link.is_active();
        drop(progress);
        if layer != LinkLayer::Ethernet {
            self.wiring = None;
            return;
        }
        self.wiring.take_if(|wiring| wiring.has_changed(&named, context));
        let wiring = self.wiring.get_or_insert_with(|| {
            Box::new(Wiring::discover(path, &named, &self.claimed, context))
        });
        let interface = read_interface(wiring, is_active, context);
        context.lock().device.ports[index].interface = interface;
    }

    /// Call this as soon as the port's `rate` is stored, so that no sample shows one member's as the bond's.
    pub fn correct_rate(&self, port: &mut Port) {
        let files = self.wiring.as_ref().and_then(|wiring| wiring.bond.as_ref());
        let bond = port.interface.as_mut().and_then(|interface| interface.bond.as_mut());
        if let Some((files, bond)) = files.zip(bond) {
            port.link.rate = port.link.rate.take().and_then(|rate| files.rate(bond, rate));
        }
    }

    /// Puts the interface's error counters at the end of the port's `stats`. Call this after the port's own
    /// counters have been read, which shows whether it has a `link_downed`.
    pub fn read_errors(&mut self, index: usize, context: &mut ReadContext) {
        let config = context.config;
        let is_wanted = |name: &str| {
            config.wanted.stats != HwCounterSet::None && !config.skipped_counters.contains(&name)
        };
        let mut crc_errors = None;
        let mut carrier_downs = None;
        if let Some(wiring) = &mut self.wiring {
            if is_wanted(CRC_ERRORS) {
                crc_errors = match wiring.whole_bond() {
                    Some(bond) => bond.crc_errors(context),
                    None => wiring.interface().and_then(|it| it.count(NetItem::CrcErrors, context)),
                };
            }
            if is_wanted(CARRIER_DOWNS) && config.wanted.counters.contains(Counter::LINK_DOWNED) {
                let lacks_own = lacks_link_downed(&context.lock().device.ports[index]);
                carrier_downs = match wiring.whole_bond() {
                    // The port's own `link_downed` is that of one member.
                    Some(bond) => {
                        let counted = if lacks_own { &[][..] } else { &self.claimed };
                        bond.sum(NetItem::CarrierDowns, counted, context)
                    }
                    None if lacks_own => {
                        wiring.interface().and_then(|it| it.count(NetItem::CarrierDowns, context))
                    }
                    None => None,
                };
            }
        }
        let stats = &mut context.lock().device.ports[index].stats;
        while stats.pop_if(|stat| stat.interface.is_some()).is_some() {}
        for (name, class, count) in
            [(CRC_ERRORS, Class::Link, crc_errors), (CARRIER_DOWNS, Class::LinkDown, carrier_downs)]
        {
            stats.extend(count.map(|count| HwCounter {
                name: name.as_bytes().into(),
                family: None,
                class: Some(class),
                interface: Some(count.origin),
                value: count.value,
            }));
        }
    }
}

fn read_interface(
    wiring: &mut Wiring,
    is_active: bool,
    context: &mut ReadContext,
) -> Option<Interface> {
    let wanted = context.config.wanted;
    let files = wiring.interface()?;
    files.report_fault(context);
    let mut interface = Interface::default();
    if wanted.evidence {
        let flags =
            files.read(NetItem::Flags, context, |text| Cursor::whole(text, Cursor::integer));
        interface.is_up = flags.value().map(|flags| flags & libc::IFF_UP as u64 != 0);
        let mtu = files.number(NetItem::Mtu, context).value();
        interface.mtu = mtu.and_then(|mtu| mtu.try_into().ok());
        interface.had_carrier = is_active || has_counted_a_carrier(files, context);
    }
    match (&mut wiring.bond, &wiring.own) {
        (Some(bond), _) if wiring.is_whole_bond && (wanted.rate || wanted.evidence) => {
            interface.bond = bond.read(context);
        }
        (Some(bond), Some(own)) if !wiring.is_whole_bond && wanted.evidence => {
            let is_bond_live = bond.is_live(context);
            interface.member_of = Some(Membership { name: own.name.clone(), is_bond_live });
        }
        _ => {}
    }
    Some(interface)
}

fn has_counted_a_carrier(files: &mut NetFiles, context: &mut ReadContext) -> bool {
    match files.number(NetItem::CarrierUps, context) {
        // Before Linux 4.16 there is only the sum. Its first change is the driver's start without a carrier.
        Reading::Absent => files.number(NetItem::CarrierChanges, context).value() >= Some(2),
        ups => ups.value() > Some(0),
    }
}

/// A counter that is still zero may be one that the firmware never fills on Ethernet. This is false while that
/// is uncertain, since a link down must never be counted twice.
fn lacks_link_downed(port: &Port) -> bool {
    let may_be_standard = match &port.counters {
        Counters::Absent => false,
        Counters::Unreadable(_) => true,
        Counters::Read(_, readings) => {
            readings.present.union(readings.missing).contains(Counter::LINK_DOWNED)
                && readings.raw(Counter::LINK_DOWNED) != Some(0)
        }
    };
    let is_of_driver = |stat: &HwCounter| {
        stat.class == Some(Class::LinkDown) && stat.interface.is_none() && stat.value != Some(0)
    };
    !may_be_standard && port.stat_list.is_complete() && !port.stats.iter().any(is_of_driver)
}
