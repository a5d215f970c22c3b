//! The inventory: one row for each port that the health check counts. `--plan` can read it back.

use super::{Format, View};
use crate::ib::config::Wanted;
use crate::ib::counters::Class;
use crate::ib::error_counters::{self, End};
use crate::ib::link::LinkLayer;
use crate::ib::peer::Peer;
use crate::ib::sample::{Device, Port};
use crate::ib::verdict::Subject;
use crate::scan::csv::write_row;
use crate::text::{Fixed, Out, hexadecimal};

const COLUMNS: [&str; 14] = [
    "host",
    "device",
    "port",
    "pci_address",
    "guid",
    "link_layer",
    "state",
    "rate",
    "firmware",
    "switch",
    "switch_guid",
    "switch_port",
    "link_errors",
    "link_downs",
];

pub struct Csv {
    pub host: Vec<u8>,
}

impl Format for Csv {
    fn wanted(&self) -> Wanted {
        Wanted::for_verdict()
    }

    fn render(&self, &View { sample, assessment, .. }: &View, out: &mut Out) {
        write_row(&mut COLUMNS.into_iter().map(str::as_bytes), out);
        for (device, port) in
            sample.ports().filter(|(device, port)| assessment.counts(device, port))
        {
            let found = port.peer.as_ref().map(Peer::far_end);
            let far_end = assessment.shown_end(Subject::Node, found.as_ref()).unwrap_or_default();
            let guid = |guid: Option<u64>| {
                guid.filter(|&guid| guid != 0).map(|guid| hexadecimal(guid, 16)).unwrap_or_default()
            };
            let number = |value: Option<Fixed>| value.map(Fixed::digits).unwrap_or_default();
            let row: [&[u8]; COLUMNS.len()] = [
                &self.host,
                &device.name,
                &port.label,
                &device.pci_address,
                &guid(port.guid),
                port.link.layer.map_or("", LinkLayer::name).as_bytes(),
                port.link.state.map_or("", |_| port.link.state_name()).as_bytes(),
                &number(port.link.megabits().map(Fixed::thousandths)),
                &device.identity.firmware,
                &far_end.short_name(),
                &guid(Some(far_end.guid)),
                &number(port.peer.as_ref().map(|peer| Fixed::whole(peer.id.port))),
                &number(total(device, port, Class::Link)),
                &number(total(device, port, Class::LinkDown)),
            ];
            write_row(&mut row.into_iter(), out);
        }
    }
}

/// Sums the counters of one class. `None` if the port has none, or if any error counter is unreadable.
fn total(device: &Device, port: &Port, class: Class) -> Option<Fixed> {
    let mut sum: Option<u128> = None;
    End::Near.for_each(device, port, &mut |counter| {
        if let Some(value) = counter.value.filter(|_| counter.class == class) {
            *sum.get_or_insert(0) += u128::from(value);
        }
    });
    sum.filter(|_| !error_counters::are_incomplete(device, port)).map(Fixed::whole)
}
