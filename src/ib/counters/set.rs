//! A set of standard counters, one bit each.

use super::{COUNT, Counter, CounterSpec, Role};

type Bits = u64;
const _: () = assert!(COUNT <= Bits::BITS as usize, "the table has outgrown Bits; widen that");

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Set(Bits);

impl Set {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self(Bits::MAX >> (Bits::BITS as usize - COUNT));

    pub fn matching(fits: impl Fn(&CounterSpec) -> bool) -> Self {
        Counter::all().filter(|counter| fits(counter.row())).collect()
    }

    pub fn errors() -> Self {
        Self::matching(|row| matches!(row.role, Role::Error(_)))
    }

    /// The counters that are read from a peer. Its traffic is left out, because it only mirrors ours.
    pub fn of_peers() -> Self {
        Self::matching(|row| matches!(row.role, Role::Error(_) | Role::Wait))
    }

    pub fn traffic() -> Self {
        Self::matching(|row| matches!(row.role, Role::Data | Role::Packets))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn set(&mut self, counter: Counter, is_member: bool) {
        self.0 = self.0 & !(1 << counter.0) | Bits::from(is_member) << counter.0;
    }

    pub fn contains(self, counter: Counter) -> bool {
        self.0 >> counter.0 & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = Counter> {
        Counter::all().filter(move |&counter| self.contains(counter))
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }
}

impl FromIterator<Counter> for Set {
    fn from_iter<I: IntoIterator<Item = Counter>>(counters: I) -> Self {
        Self(counters.into_iter().fold(0, |bits, counter| bits | 1 << counter.0))
    }
}
