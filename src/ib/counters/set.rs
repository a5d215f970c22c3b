//! A set of counters, one bit each.

use super::{COUNT, Counter, Folder, Role, TRAFFIC, TRAFFIC_64};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Set(u64);

impl Set {
    pub const ALL: Self = Self(u64::MAX >> (64 - COUNT));

    pub fn with_role(role: Role) -> Self {
        Self::default().plus(Counter::all().filter(|counter| counter.row().role == role))
    }

    pub fn in_folder(folder: Folder) -> Self {
        Self::default().plus(Counter::all().filter(|counter| counter.row().folder == folder))
    }

    pub fn traffic() -> Self {
        Self::default().plus(TRAFFIC).plus(TRAFFIC_64)
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn plus(mut self, counters: impl IntoIterator<Item = Counter>) -> Self {
        counters.into_iter().for_each(|counter| self.set(counter, true));
        self
    }

    pub fn set(&mut self, counter: Counter, member: bool) {
        self.0 = self.0 & !(1 << counter.0) | u64::from(member) << counter.0;
    }

    pub fn contains(self, counter: Counter) -> bool {
        self.0 >> counter.0 & 1 == 1
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn iter(self) -> Members {
        Members(self)
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

pub struct Members(Set);

impl Iterator for Members {
    type Item = Counter;

    #[inline(always)]
    fn next(&mut self) -> Option<Counter> {
        let Self(Set(bits)) = self;
        let lowest = (*bits != 0).then(|| Counter(bits.trailing_zeros() as u8))?;
        *bits &= *bits - 1;
        Some(lowest)
    }
}
