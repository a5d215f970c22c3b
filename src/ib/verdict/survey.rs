//! Puts the evidence, the flags and the plan together: it gives each port its standing, and counts them.

use super::assessment::{Assessment, Lost};
use super::bounds::Bounds;
use super::count::{Count, Links};
use super::inference::{self, Inference, Role, Scope};
use super::location::{self, Location, Planned};
use super::standing::{Period, Standing};
use super::subject::Subject;
use super::{Past, Stated};
use crate::ib::history::{Identity, Whereabouts};
use crate::ib::link::{LinkLayer, ShortText};
use crate::ib::peer::PeerName;
use crate::ib::sample::{Port, Sample};

impl Assessment {
    pub(super) fn survey(&mut self, sample: &Sample, stated: &Stated, past: &Past) {
        let expected = stated.expectations;
        let links = Links::of(sample, past.history, expected);
        self.scope =
            Scope { layer: expected.link_layer, counts_shared_links: links == Links::Shared };
        inference::infer(sample, past.history, self.scope, &mut self.inferences);
        self.planned.clear();
        for row in stated.plan.iter().flat_map(|plan| &plan.ports) {
            let location = location::locate(row, sample, expected, self.scope);
            self.planned.push(Planned { row: row.clone(), location });
        }
        let has_plan = !self.planned.is_empty();
        let is_stated =
            expected.ports.is_some() || stated.plan.is_some_and(|plan| plan.error.is_none());

        self.standings.clear();
        self.lost.clear();
        for index in 0..self.inferences.len() {
            self.add_port(self.inferences[index], is_stated, sample, stated, past);
        }
        self.add_bare_functions(sample, stated, past);
        let is_bare = self.standings.is_empty()
            && sample.listed.is_empty()
            && sample.device_list.is_complete();
        // Without an adapter, a node that the plan says nothing of may well need none.
        let needs_none = expected.ports.is_none()
            && stated.plan.is_some_and(|plan| !plan.needs_a_port.unwrap_or(!is_bare));
        let ports = is_stated.then_some(expected.ports.unwrap_or((!needs_none).into()));
        self.add_absent_rows(false);
        self.count = Count::of(&self.standings, sample, links, ports, has_plan);
        self.add_absent_rows(true);
        if needs_none {
            self.count.expected = 0;
        }
    }

    /// Adds the planned ports that were not found: either those that may be counted twice, or the others.
    fn add_absent_rows(&mut self, are_repeated: bool) {
        for (index, planned) in self.planned.iter().enumerate() {
            let health = match planned.location {
                Location::At(_) => continue,
                Location::Missing => Bounds::ZERO,
                Location::Unknown => Bounds::up_to(1),
            };
            if location::may_be_counted_twice(&self.planned, index) == are_repeated {
                let standing = Standing::absent(Subject::Planned(index), Role::Fabric);
                self.standings.push(Standing { health, ..standing });
            }
        }
    }

    fn add_port(
        &mut self,
        mut inference: Inference,
        is_stated: bool,
        sample: &Sample,
        stated: &Stated,
        past: &Past,
    ) {
        let subject = inference.subject;
        let planned = location::expectations_of(&self.planned, subject, stated.expectations);
        inference.role =
            if planned.is_some() { Role::Fabric } else { self.unless_planned(inference.role) };
        let record = inference.record.and_then(|index| past.history.records.get(index));
        if let Some((device, port)) = subject.device(sample).zip(subject.port(sample)) {
            // Its bond has another link, as while one switch of a pair is upgraded.
            if !is_stated && is_covered_by_bond(port) && inference.role == Role::Fabric {
                inference.role = Role::PerhapsFabric;
            }
            let expected = planned.as_ref().unwrap_or(stated.expectations);
            let period = Period { start: past.end_of_boot, now: past.now };
            return self.standings.push(Standing::of_port(
                &inference,
                (device, port),
                record,
                expected,
                period,
            ));
        }
        let Some(record) = record else { return };
        let Identity { pci_address, device, number, .. } = &record.id;
        if self.is_missed_by_plan(device, pci_address, Some(*number)) {
            return;
        }
        let subject = match record.whereabouts {
            Whereabouts::Gone => self.add_lost(device, pci_address, Some(*number), sample),
            _ => Subject::Node,
        };
        let is_of_other_layer = self.scope.layer.is_some_and(|layer| record.layer != Some(layer));
        self.standings
            .push(Standing { is_of_other_layer, ..Standing::of_absent(&inference, subject) });
    }

    /// A firmware crash leaves the function on the bus, so it shows even if no run has seen its device.
    fn add_bare_functions(&mut self, sample: &Sample, stated: &Stated, past: &Past) {
        for function in sample.bare_functions.iter().filter(|it| it.is_infiniband && !it.is_lent) {
            let address = &function.address;
            let layer = Some(LinkLayer::InfiniBand);
            if past.history.records.iter().any(|record| *address == *record.id.pci_address)
                || self.is_missed_by_plan(b"", address, None)
                || !stated.filter.admits_port(b"", layer, false)
            {
                continue;
            }
            let is_of_other_layer = self.scope.layer.is_some() && self.scope.layer != layer;
            let is_unused = is_of_other_layer || past.history.accepted.contains(address);
            let role =
                if is_unused { Role::Unused } else { self.unless_planned(Role::PerhapsFabric) };
            let subject = self.add_lost(b"", address, None, sample);
            self.standings.push(Standing { is_of_other_layer, ..Standing::absent(subject, role) });
        }
    }

    /// The role of a port that the plan does not list. A plan chooses the fabric's ports.
    fn unless_planned(&self, role: Role) -> Role {
        match role {
            Role::Fabric if !self.planned.is_empty() => Role::Side,
            Role::PerhapsFabric if !self.planned.is_empty() => Role::PerhapsSide,
            _ => role,
        }
    }

    /// Whether a row of the plan already stands for this absent port.
    fn is_missed_by_plan(&self, device: &[u8], pci_address: &[u8], number: Option<u32>) -> bool {
        let mut absent = self.planned.iter().filter(|it| !matches!(it.location, Location::At(_)));
        absent.any(|Planned { row, .. }| {
            let is_same = if row.pci_address.is_empty() {
                row.device == *device
            } else {
                row.pci_address == *pci_address
            };
            is_same && number.is_none_or(|number| number == row.number)
        })
    }

    /// Names shift when an adapter is missing, so its PCI address serves if another now has its name.
    fn add_lost(
        &mut self,
        device: &[u8],
        pci_address: &[u8],
        port: Option<u32>,
        sample: &Sample,
    ) -> Subject {
        let has_passed_on =
            sample.listed.iter().any(|it| it.name == device && it.pci_address != pci_address)
                || self.lost.iter().any(|it| it.name == *device && it.pci_address != *pci_address);
        let has_name = pci_address.is_empty() || !(device.is_empty() || has_passed_on);
        let name = if has_name { device } else { pci_address };
        self.lost.push(Lost {
            name: PeerName::from_slice(&name[..name.len().min(PeerName::new().capacity())])
                .unwrap_or_default(),
            pci_address: ShortText::from_slice(pci_address).unwrap_or_default(),
            port,
        });
        Subject::Lost(self.lost.len() - 1)
    }
}

/// Whether the port has no link, but is a member of a bond that has.
pub fn is_covered_by_bond(port: &Port) -> bool {
    let membership = port.interface.as_ref().and_then(|interface| interface.member_of.as_ref());
    port.link.state.is_some() && !port.link.is_up() && membership.is_some_and(|it| it.is_bond_live)
}
