//! Works out from evidence which ports are in use, and which of those are the node's fabric. This is pure:
//! all that it knows of the past is in the history.
//!
//! | A port is | When |
//! |---|---|
//! | In use | There is direct evidence that it has had a link. |
//! | Perhaps in use | Only the circumstances say that it should have one. |
//! | Unused | Otherwise |

#[cfg(test)]
mod tests;

use super::subject::Subject;
use crate::ib::history::{History, Kind, Record, Seen, Tier, Whereabouts};
use crate::ib::link::{LinkLayer, PortState};
use crate::ib::sample::{Device, Doubt, Port, Sample};

/// It takes this many like ports to outvote one.
const QUORUM: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// In use, and what the node's jobs need.
    Fabric,
    /// In use beside the fabric, such as a front end.
    Side,
    /// Perhaps in use, and then part of the fabric.
    PerhapsFabric,
    PerhapsSide,
    Unused,
    /// Its state could not be read, and nothing else tells.
    Unknown,
    /// It shares the link of a port that counts, or carries no RDMA.
    Uncounted,
}

/// What the evidence says of one port.
#[derive(Clone, Copy)]
pub struct Inference {
    /// `Node` for a port that only the history knows.
    pub subject: Subject,
    /// Its index in the history.
    pub record: Option<usize>,
    pub role: Role,
    /// The rate of the like ports that outvote it by being faster.
    pub faster_megabits: Option<u64>,
    /// It is an InfiniBand port with a cable, so the Ethernet ports that pass for the fabric may be front ends.
    pub may_be_real_fabric: bool,
    evidence: Evidence,
}

#[derive(Clone, Copy, Default)]
struct Evidence {
    usage: Usage,
    tier: Tier,
    layer: Option<LinkLayer>,
    kind: Option<Kind>,
    /// It is in INIT or ARMED.
    awaits_manager: bool,
    /// It is a virtual function that is gone. A cloud may take one away, and so may a container.
    is_taken_away: bool,
    is_retired: bool,
    /// The rate of an active port, and the best that any is known to have had.
    megabits: Option<u64>,
    best_megabits: Option<u64>,
    /// These two are of a RoCE port's interface.
    is_interface_up: Option<bool>,
    mtu: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Usage {
    InUse,
    /// In use, but only because it is outvoted. It has no vote of its own.
    Elected,
    Perhaps,
    #[default]
    Unused,
    Unknown,
    Uncounted,
}

/// Which ports count, and the link layer that a flag has chosen.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    pub layer: Option<LinkLayer>,
    /// No port has its own link, as in a virtual machine, so the ports that share one count.
    pub counts_shared_links: bool,
}

impl Scope {
    pub fn counts(self, device: &Device, port: &Port) -> bool {
        let is_only_way = self.counts_shared_links || device.stands_for_parent;
        !port.carries_no_rdma && (is_only_way || device.has_own_link(port))
    }

    fn excludes(self, layer: Option<LinkLayer>) -> bool {
        self.layer.zip(layer).is_some_and(|(chosen, own)| chosen != own)
    }
}

/// Overwrites `ports` with one entry for each port of the sample, and then one for each port of the history
/// that is gone or could not be read.
pub fn infer(sample: &Sample, history: &History, scope: Scope, ports: &mut Vec<Inference>) {
    gather(sample, history, scope, ports);
    for index in 0..ports.len() {
        ports[index].evidence.usage = usage_by_vote(&ports[index].evidence, ports);
        ports[index].faster_megabits = faster_majority(&ports[index].evidence, ports);
    }
    let fabric = Fabric::of(ports, scope);
    for index in 0..ports.len() {
        let Inference { subject, evidence, .. } = ports[index];
        let is_of_fabric = || fabric.includes(&evidence, ports);
        ports[index].role = match evidence.usage {
            Usage::Uncounted => Role::Uncounted,
            _ if evidence.is_taken_away => Role::Unused,
            Usage::InUse | Usage::Elected if is_of_fabric() => Role::Fabric,
            Usage::InUse | Usage::Elected => Role::Side,
            _ if evidence.is_retired || scope.excludes(evidence.layer) => Role::Unused,
            Usage::Unknown => Role::Unknown,
            Usage::Perhaps if is_of_fabric() => Role::PerhapsFabric,
            Usage::Perhaps => Role::PerhapsSide,
            // Without its real fabric, a node's front end would pass for one.
            Usage::Unused if fabric.may_stand_in_for(&evidence, subject, sample, ports) => {
                Role::PerhapsSide
            }
            Usage::Unused => Role::Unused,
        };
        ports[index].may_be_real_fabric = ports[index].role == Role::PerhapsSide
            && (evidence.usage, evidence.layer) == (Usage::Perhaps, Some(LinkLayer::InfiniBand));
    }
}

fn gather(sample: &Sample, history: &History, scope: Scope, ports: &mut Vec<Inference>) {
    let new = |subject: Subject, record: Option<usize>, evidence: Evidence| Inference {
        subject,
        record,
        role: Role::Unknown,
        faster_megabits: None,
        may_be_real_fabric: false,
        evidence,
    };
    ports.clear();
    let mut next = 0;
    for (subject, device, port) in Subject::ports(sample) {
        let index = history.find(subject.whereabouts(), &mut next);
        let mut evidence =
            Evidence::of_port(device, port, index.map(|index| &history.records[index]));
        if !scope.counts(device, port) {
            evidence.usage = Usage::Uncounted;
        }
        ports.push(new(subject, index, evidence));
    }
    let has_hardware =
        ports.iter().any(|it| it.evidence.is_hardware() && !scope.excludes(it.evidence.layer));
    for (index, record) in history.records.iter().enumerate() {
        let counts = match record.tier {
            Tier::Physical => true,
            Tier::Shared => scope.counts_shared_links,
            Tier::Software => !has_hardware,
        };
        if counts && matches!(record.whereabouts, Whereabouts::Gone | Whereabouts::Unread) {
            let mut evidence = Evidence::of_record(record);
            let mut bare = sample.bare_functions.iter().filter(|function| function.is_infiniband);
            if record.seen == Seen::NeverActive
                && bare.any(|it| it.address == *record.id.pci_address)
            {
                evidence.usage = Usage::Perhaps;
            }
            ports.push(new(Subject::Node, Some(index), evidence));
        }
    }
}

impl Evidence {
    fn of_record(record: &Record) -> Self {
        Self {
            usage: match record.seen {
                Seen::Active => Usage::InUse,
                Seen::Cabled => Usage::Perhaps,
                Seen::NeverActive | Seen::Retired => Usage::Unused,
            },
            tier: record.tier,
            layer: record.layer,
            kind: record.kind,
            is_taken_away: record.whereabouts == Whereabouts::Gone
                && (record.tier == Tier::Shared || record.is_removable),
            is_retired: record.seen == Seen::Retired,
            best_megabits: record.best_megabits,
            ..Self::default()
        }
    }

    fn of_port(device: &Device, port: &Port, record: Option<&Record>) -> Self {
        let past = record.map(Self::of_record).unwrap_or_default();
        let (link, interface) = (&port.link, port.interface.as_ref());
        let is_interface_up = interface.and_then(|interface| interface.is_up);
        let usage = match link.state {
            // Only root can tell whether this link leads to the NVSwitches, and not to the fabric.
            _ if device.doubt == Some(Doubt::LikelyManaged) => Usage::Unknown,
            Some(PortState::Active) => Usage::InUse,
            _ if past.is_retired => Usage::Unused,
            _ if past.usage == Usage::InUse || port.has_had_link() => Usage::InUse,
            None => Usage::Unknown,
            Some(_) if device.has_cable(port) => Usage::Perhaps,
            Some(_) => Usage::Unused,
        };
        // Without a link the rate is a placeholder, or on Ethernet the last real one.
        let last_megabits = port
            .single_link_megabits()
            .filter(|_| link.is_active() || !link.has_placeholder_rate());
        Self {
            usage,
            tier: Tier::of(device, port),
            layer: link.layer.or(past.layer),
            kind: Kind::of(device, port).or(past.kind),
            awaits_manager: link.is_up() && !link.is_active(),
            is_taken_away: false,
            is_retired: past.is_retired && !link.is_active(),
            megabits: last_megabits.filter(|_| link.is_active()),
            best_megabits: past.best_megabits.max(last_megabits),
            is_interface_up: is_interface_up.filter(|_| !link.is_active()),
            mtu: interface.and_then(|interface| interface.mtu),
        }
    }

    fn is_in_use(&self) -> bool {
        matches!(self.usage, Usage::InUse | Usage::Elected)
    }

    fn is_hardware(&self) -> bool {
        self.usage != Usage::Uncounted && self.tier != Tier::Software
    }

    /// The ports of the same kind, including this one.
    fn likes<'a>(&'a self, ports: &'a [Inference]) -> impl Iterator<Item = &'a Evidence> + Clone {
        let is_like = move |other: &&Evidence| {
            self.kind.is_some()
                && (other.kind, other.tier) == (self.kind, self.tier)
                && other.usage != Usage::Uncounted
        };
        ports.iter().map(|port| &port.evidence).filter(is_like)
    }

    /// Whether at least three like ports, and more than half of all, differ from this one in the same way.
    fn is_outvoted(&self, ports: &[Inference], differs: impl Fn(&Evidence) -> bool) -> bool {
        let votes = self.likes(ports).filter(|other| differs(other)).count();
        votes >= QUORUM && 2 * votes > self.likes(ports).count()
    }
}

fn usage_by_vote(port: &Evidence, ports: &[Inference]) -> Usage {
    let is_switched_off = port.is_interface_up == Some(false);
    let is_open = match port.usage {
        Usage::InUse => is_switched_off,
        Usage::Perhaps | Usage::Unused => !port.is_retired,
        Usage::Elected | Usage::Unknown | Usage::Uncounted => false,
    };
    if !is_open {
        return port.usage;
    }
    let votes =
        |other: &Evidence| other.usage == Usage::InUse && other.is_interface_up != Some(false);
    if !port.is_outvoted(ports, votes) {
        // Somebody may have switched off a port that was in use on purpose, or by mistake.
        return if port.usage == Usage::InUse { Usage::Perhaps } else { port.usage };
    }
    // NetworkManager brings a spare interface up too, but nobody has given it the MTU of the rails.
    let is_set_up_alike = port.likes(ports).any(|other| votes(other) && other.mtu == port.mtu);
    match port.usage {
        Usage::InUse => Usage::Elected,
        _ if port.is_interface_up == Some(true) && is_set_up_alike => Usage::Elected,
        _ => Usage::Perhaps,
    }
}

/// The lowest rate among the like ports that outvote this one by being faster.
fn faster_majority(port: &Evidence, ports: &[Inference]) -> Option<u64> {
    let own = port.megabits.filter(|_| port.usage == Usage::InUse)?;
    let is_faster = |other: &Evidence| other.megabits > Some(own);
    let lowest = port
        .likes(ports)
        .filter(|other| is_faster(other))
        .filter_map(|other| other.megabits)
        .min()?;
    port.is_outvoted(ports, is_faster).then_some(lowest)
}

/// Which ports the node's jobs run on.
struct Fabric {
    /// `None` if any layer but InfiniBand will do.
    layer: Option<LinkLayer>,
    is_stated: bool,
    /// Without InfiniBand, the fabric is the kinds of port that have a link as fast as this.
    fastest: Option<(u64, Option<LinkLayer>)>,
    has_hardware: bool,
}

impl Fabric {
    fn of(ports: &[Inference], scope: Scope) -> Self {
        let ports =
            ports.iter().map(|port| &port.evidence).filter(|port| !scope.excludes(port.layer));
        let has_hardware = ports.clone().any(|port| port.is_hardware());
        let ports = ports
            .filter(|port| port.is_hardware() || (port.usage != Usage::Uncounted && !has_hardware));
        let has_infiniband = ports.clone().any(|port| {
            port.layer == Some(LinkLayer::InfiniBand)
                && (port.is_in_use() || (port.awaits_manager && !port.is_retired))
        });
        let voters = ports.filter(|port| port.is_in_use() && !port.is_taken_away);
        Self {
            layer: scope.layer.or(has_infiniband.then_some(LinkLayer::InfiniBand)),
            is_stated: scope.layer.is_some(),
            fastest: voters
                .filter_map(|port| Some((port.best_megabits?, port.layer)))
                .max_by_key(|&(rate, _)| rate),
            has_hardware,
        }
    }

    fn includes(&self, port: &Evidence, ports: &[Inference]) -> bool {
        let is_of_other_layer =
            self.layer.zip(port.layer).is_some_and(|(chosen, own)| chosen != own);
        if is_of_other_layer || (self.has_hardware && port.tier == Tier::Software) {
            return false;
        }
        let Some((fastest, _)) = self.fastest.filter(|_| self.layer != Some(LinkLayer::InfiniBand))
        else {
            return true;
        };
        let of_kind = port.likes(ports).chain([port]).filter(|other| other.is_in_use());
        match of_kind.filter_map(|other| other.best_megabits).max() {
            Some(best) => best >= fastest,
            // An active port whose rate is unknown may be as fast as any.
            None => port.usage == Usage::InUse && port.is_interface_up.is_none(),
        }
    }

    /// Whether the fabric is Ethernet, and this unused port may be what the node should have instead.
    fn may_stand_in_for(
        &self,
        port: &Evidence,
        subject: Subject,
        sample: &Sample,
        ports: &[Inference],
    ) -> bool {
        let Some(device) = subject.device(sample) else { return false };
        let layer = self.layer.or(self.fastest.and_then(|(_, layer)| layer));
        let is_on_card = |other: &&Inference| {
            other.subject.device(sample).is_some_and(|it| it.shares_card_with(device))
        };
        layer == Some(LinkLayer::Ethernet)
            && ((port.layer == Some(LinkLayer::InfiniBand) && !self.is_stated)
                || (port.is_interface_up == Some(true)
                    && !ports.iter().filter(is_on_card).any(|other| other.evidence.is_in_use())))
    }
}

impl Role {
    /// The word in the table's column.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fabric => "fabric",
            Self::Side => "side",
            Self::PerhapsFabric | Self::PerhapsSide => "perhaps",
            Self::Unused => "unused",
            Self::Unknown | Self::Uncounted => "",
        }
    }
}
