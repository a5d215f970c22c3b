//! A number of ports that is not known exactly, because some could not be read.

use std::ops::{Add, AddAssign};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds {
    pub at_least: u64,
    pub at_most: u64,
}

impl Bounds {
    pub const ZERO: Self = Self::up_to(0);

    pub const fn up_to(at_most: u64) -> Self {
        Self { at_least: 0, at_most }
    }

    /// One port if all the conditions hold. A condition is `None` if it is unknown.
    pub fn one_if(conditions: &[Option<bool>]) -> Self {
        Self {
            at_least: conditions.iter().all(|holds| *holds == Some(true)).into(),
            at_most: (!conditions.contains(&Some(false))).into(),
        }
    }

    pub fn exact(self) -> Option<u64> {
        (self.at_least == self.at_most).then_some(self.at_least)
    }

    pub fn capped(self, limit: u64) -> Self {
        Self { at_least: self.at_least.min(limit), at_most: self.at_most.min(limit) }
    }
}

impl Add for Bounds {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            at_least: self.at_least.saturating_add(other.at_least),
            at_most: self.at_most.saturating_add(other.at_most),
        }
    }
}

impl AddAssign for Bounds {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
