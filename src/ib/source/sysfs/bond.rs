//! Reads a bond and its members, and works out the rate of the port that stands for it.

use super::net_files::{Count, NetFiles, NetItem, Reading};
use super::values;
use crate::ib::interface::{Bond, Member};
use crate::ib::link::{Rate, ShortText};
use crate::ib::source::context::ReadContext;
use crate::text::Fnv;

/// The numbers of the modes `active-backup` and `broadcast`.
const MODES_OF_ONE_LINK: [u64; 2] = [1, 3];

pub struct BondFiles {
    pub master: NetFiles,
    /// The hash of the list that `members` was made from, or `None` if that could not be read.
    list: Option<u64>,
    members: Vec<MemberFiles>,
}

struct MemberFiles {
    name: ShortText,
    files: Option<NetFiles>,
    speed: Reading<u64>,
    /// The counts of link failures and of carrier changes when `speed` was read.
    changes: [Reading<u64>; 2],
}

impl BondFiles {
    pub fn open(path: Vec<u8>, context: &mut ReadContext) -> Option<Self> {
        let mut master = NetFiles::open(path, context)?;
        let list = master.read(NetItem::BondMembers, context, |text| Some(text.to_vec())).value();
        let names = list.as_deref().unwrap_or_default().split(u8::is_ascii_whitespace);
        let members = names
            .filter(|name| !name.is_empty())
            .filter_map(|name| ShortText::from_slice(name).ok())
            .map(|name| MemberFiles::open(name, master.path(), context))
            .collect();
        Some(Self { master, list: list.as_deref().and_then(hash), members })
    }

    pub fn member_names(&self) -> impl Iterator<Item = &[u8]> {
        self.members.iter().map(|member| &*member.name)
    }

    /// If the list of members cannot be read, the last one is taken to hold.
    pub fn has_changed(&mut self, context: &mut ReadContext) -> bool {
        let mut members = self.members.iter_mut().flat_map(|member| &mut member.files);
        if self.master.has_changed() || members.any(NetFiles::has_changed) {
            return true;
        }
        let list = self.master.read(NetItem::BondMembers, context, hash).value();
        list.is_some() && list != self.list
    }

    /// Returns `None` if the members are unknown, or too many for the sample.
    pub fn read(&mut self, context: &mut ReadContext) -> Option<Bond> {
        self.list?;
        let mode = self.master.read(NetItem::BondMode, context, values::bond_mode).value();
        let adds_up = mode.is_none_or(|mode| !MODES_OF_ONE_LINK.contains(&mode));
        let mut bond = Bond { adds_up, ..Bond::default() };
        for member in &mut self.members {
            bond.members.push(member.read(context)).ok()?;
        }
        Some(bond)
    }

    pub fn is_live(&mut self, context: &mut ReadContext) -> bool {
        let status = self.master.read(NetItem::BondStatus, context, values::is_link_up).value();
        status.unwrap_or_else(|| {
            self.members.iter_mut().any(|member| member.is_live(context) == Some(true))
        })
    }

    pub fn crc_errors(&mut self, context: &mut ReadContext) -> Option<Count> {
        let sum = self.sum(NetItem::CrcErrors, b"", context);
        sum.or_else(|| self.master.count(NetItem::CrcErrors, context))
    }

    /// The sum of a counter over all members but `except`. Other members give another origin, since their sum
    /// is no continuation of the last one.
    pub fn sum(
        &mut self,
        item: NetItem,
        except: &[u8],
        context: &mut ReadContext,
    ) -> Option<Count> {
        let mut sum: Option<Count> = None;
        for MemberFiles { name, files, .. } in
            self.members.iter_mut().filter(|it| it.name != *except)
        {
            let Some(files) = files else { continue };
            let Some(count) = files.count(item, context) else { continue };
            let id = match files.index() {
                Some(index) => Fnv::START.add(&index.to_le_bytes()),
                None => Fnv::START.add(name),
            };
            let sum = sum.get_or_insert(Count { origin: 0, value: Some(0) });
            // The order of the members does not matter to a sum. The hash's low bits mix badly.
            sum.origin = sum.origin.wrapping_add((id.0.wrapping_mul(id.0) >> 32) as u32);
            sum.value = sum.value.zip(count.value).and_then(|(sum, more)| sum.checked_add(more));
        }
        sum
    }

    /// Turns the port's `rate` into the bond's. On mlx5 that file has the first member's rate alone, and
    /// 40 Gb/s while that member is down. Returns `None` if it is unknown which members are live.
    pub fn rate(&self, bond: &mut Bond, of_port: Rate) -> Option<Rate> {
        for (member, files) in bond.members.iter_mut().zip(&self.members) {
            if member.is_live == Some(true) && files.speed == Reading::Absent {
                member.megabits = Some(of_port.megabits);
            }
        }
        let Some(fastest) = bond.speeds().max() else { return Some(of_port) };
        if bond.members.iter().any(|member| member.is_live.is_none()) {
            return None;
        }
        let megabits =
            if bond.adds_up { bond.speeds().fold(0, u64::saturating_add) } else { fastest };
        if megabits == of_port.megabits {
            return Some(of_port);
        }
        let mut rate = Rate { megabits, lanes: None, ..of_port };
        if bond.speeds().all(|speed| speed == of_port.megabits) {
            let links = bond.speeds().count() as u8;
            rate.lanes = of_port.lanes.and_then(|lanes| lanes.checked_mul(links));
        } else {
            // The kernel's width and speed do not describe the live members.
            rate.width.clear();
            rate.speed.clear();
        }
        Some(rate)
    }
}

impl MemberFiles {
    fn open(name: ShortText, master: &[u8], context: &ReadContext) -> Self {
        let in_class = [context.config.sysfs.as_bytes(), b"/class/net/", &name].concat();
        let files = NetFiles::open(in_class, context)
            .or_else(|| NetFiles::open([master, b"/lower_", &name].concat(), context));
        Self { name, files, speed: Reading::Failed, changes: [Reading::Absent; 2] }
    }

    fn read(&mut self, context: &mut ReadContext) -> Member {
        let is_live = self.is_live(context);
        match &mut self.files {
            Some(files) if is_live == Some(true) => {
                let changes = [NetItem::MemberFailures, NetItem::CarrierChanges]
                    .map(|item| files.number(item, context));
                // The speed costs firmware commands, and changes only when the link trains again.
                if self.speed.value().is_none() || changes != self.changes {
                    self.changes = changes;
                    self.speed = match files.read(NetItem::Speed, context, values::net_megabits) {
                        Reading::Value(Some(megabits)) => Reading::Value(megabits),
                        Reading::Value(None) | Reading::Failed => Reading::Failed,
                        Reading::Absent => Reading::Absent,
                    };
                }
            }
            _ => self.speed = Reading::Failed,
        }
        Member { name: self.name.clone(), is_live, megabits: self.speed.value() }
    }

    fn is_live(&mut self, context: &mut ReadContext) -> Option<bool> {
        let files = self.files.as_mut()?;
        files.report_fault(context);
        if !files.read(NetItem::MemberStatus, context, values::is_link_up).value()? {
            return Some(false);
        }
        // A bond without a link monitor calls each member up for ever.
        let is_down = |text: &[u8]| Some(matches!(text, b"down" | b"lowerlayerdown"));
        Some(files.read(NetItem::OperationalState, context, is_down) != Reading::Value(true))
    }
}

fn hash(list: &[u8]) -> Option<u64> {
    Some(Fnv::START.add(list).0)
}
