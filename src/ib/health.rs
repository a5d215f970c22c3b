//! Which ports are healthy. What could not be read makes a port neither healthy nor unhealthy.

use super::link::ACTIVE;
use super::sample::{Port, Sample};

#[derive(Clone, Copy, Default)]
pub struct Expectation {
    pub ports: Option<u64>,
    pub megabits: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Healthy,
    Inactive,
    Slow,
    Unknown,
}

/// The number of healthy ports lies between these.
pub struct Tally {
    pub least: u64,
    pub most: u64,
}

impl Expectation {
    pub fn judge(self, port: &Port) -> Health {
        match (port.link.state, port.link.megabits(), self.megabits) {
            (Some(state), _, _) if state != ACTIVE => Health::Inactive,
            (_, Some(found), Some(expected)) if found < expected => Health::Slow,
            (None, _, _) | (_, None, Some(_)) => Health::Unknown,
            _ => Health::Healthy,
        }
    }

    pub fn tally(self, sample: &Sample) -> Tally {
        let mut tally = Tally { least: 0, most: 0 };
        for (_, port) in sample.counted_ports() {
            let health = self.judge(port);
            tally.least += u64::from(health == Health::Healthy);
            tally.most += u64::from(matches!(health, Health::Healthy | Health::Unknown));
        }
        if !sample.has_all_ports() {
            // The unseen device may be the physical function that discounts the virtual ones.
            tally = Tally {
                least: if sample.only_virtual() { 0 } else { tally.least },
                most: u64::MAX,
            };
        }
        tally
    }
}

impl Tally {
    pub fn exact(&self) -> Option<u64> {
        (self.least == self.most).then_some(self.least)
    }
}
