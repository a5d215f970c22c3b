//! Finds each record's port in a sample, or the reason why it is not there.

use super::record::{Identity, Record, Tier, Whereabouts};
use crate::ib::config::Filter;
use crate::ib::sample::{Device, Port, Sample};

type Fits = fn(&Identity, &Device, &Port) -> bool;

/// From the surest sign that a record is of a port to the weakest.
const SIGNS: [Fits; 4] = [
    |id, device, port| {
        let is_other = id.guid.zip(port.guid).is_some_and(|(old, new)| old != new);
        id.device == device.name && id.pci_address == device.pci_address && !is_other
    },
    |id, device, _| !id.pci_address.is_empty() && id.pci_address == device.pci_address,
    |id, _, port| id.guid.is_some() && id.guid == port.guid,
    |id, device, _| {
        id.device == device.name && (id.pci_address.is_empty() || device.pci_address.is_empty())
    },
];

pub fn locate(records: &mut [Record], sample: &Sample, filter: &dyn Filter) {
    for record in records.iter_mut() {
        record.whereabouts = Whereabouts::Gone;
    }
    for fits in SIGNS {
        if records.iter().any(|record| record.whereabouts == Whereabouts::Gone) {
            match_by(fits, records, sample);
        }
    }
    for record in records.iter_mut().filter(|record| record.whereabouts == Whereabouts::Gone) {
        record.whereabouts = absence(record, sample, filter);
    }
}

fn match_by(fits: Fits, records: &mut [Record], sample: &Sample) {
    for (device_index, device) in sample.devices.iter().enumerate() {
        for (port_index, port) in device.ports.iter().enumerate() {
            let here = Whereabouts::At(device_index, port_index);
            let tier = Tier::of(device, port);
            let is_it = |record: &Record| {
                record.whereabouts == Whereabouts::Gone
                    && (record.tier, record.id.number) == (tier, port.number)
                    && fits(&record.id, device, port)
            };
            if let Some(index) = records.iter().position(is_it)
                && records.iter().all(|record| record.whereabouts != here)
            {
                records[index].whereabouts = here;
            }
        }
    }
}

fn absence(record: &Record, sample: &Sample, filter: &dyn Filter) -> Whereabouts {
    let id = &record.id;
    let holds_it = |name: &[u8], pci_address: &[u8]| {
        if id.pci_address.is_empty() { id.device == name } else { id.pci_address == pci_address }
    };
    let is_lent =
        sample.bare_functions.iter().any(|it| it.is_lent && it.address == *id.pci_address);
    if sample.is_saved
        || is_lent
        || !filter.admits_port(&id.device, record.layer, record.tier == Tier::Shared)
    {
        return Whereabouts::OutOfSight;
    }
    match sample.devices.iter().find(|device| holds_it(&device.name, &device.pci_address)) {
        Some(device) if !device.port_list.is_complete() => Whereabouts::Unread,
        // The port is of another tier now, or has changed to a layer that is left out.
        Some(device)
            if device.ports.len() < device.port_count
                || (!id.pci_address.is_empty()
                    && device.ports.iter().any(|port| port.number == id.number)) =>
        {
            Whereabouts::OutOfSight
        }
        Some(_) => Whereabouts::Gone,
        None if !sample.device_list.is_complete() => Whereabouts::Unread,
        None if sample.listed.iter().any(|it| holds_it(&it.name, &it.pci_address)) => {
            Whereabouts::OutOfSight
        }
        None => Whereabouts::Gone,
    }
}
