//! What one reply of the tool says about a port. Whatever it left out or called `N/A` is `None` or empty.

use std::time::Duration;

use super::numbers::{Level, Ratio};
use crate::scan::cursor::{Cursor, number};

/// One value for each point at which errors are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stages<T> {
    /// After retransmission.
    pub symbol: T,
    /// After forward error correction (FEC).
    pub effective: T,
    /// Before FEC.
    pub raw: T,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Symbol,
    Effective,
    Raw,
}

#[derive(Default)]
pub struct Reading {
    pub state: Vec<u8>,
    /// The tool's word, such as `IB-NDR` or `400G`.
    pub speed: Vec<u8>,
    pub width: Option<u64>,
    pub fec: Vec<u8>,
    pub status_code: Option<u64>,
    /// The time since the counters were cleared, which the counts and the ratios cover.
    pub age: Option<Duration>,
    pub symbol_errors: Option<u64>,
    pub effective_errors: Option<u64>,
    pub lane_errors: Vec<Option<u64>>,
    pub ratios: Stages<Option<Ratio>>,
    pub module: Module,
}

/// The cable or the transceiver.
#[derive(Default)]
pub struct Module {
    pub kind: Vec<u8>,
    pub vendor: Vec<u8>,
    pub part_number: Vec<u8>,
    pub serial_number: Vec<u8>,
    pub firmware: Vec<u8>,
    pub temperature: Sensor,
    pub rx_power: Sensor,
    pub tx_power: Sensor,
}

#[derive(Default)]
pub struct Sensor {
    /// One for each lane, or one for the whole module.
    pub levels: Vec<Option<Level>>,
    pub limits: Option<AlarmLimits>,
}

#[derive(Clone, Copy)]
pub struct AlarmLimits {
    pub low: Level,
    pub high: Level,
}

impl Stage {
    pub const ALL: [Self; 3] = [Self::Symbol, Self::Effective, Self::Raw];

    pub fn name(self) -> &'static str {
        match self {
            Self::Symbol => "symbol",
            Self::Effective => "effective",
            Self::Raw => "raw",
        }
    }
}

impl<T: Copy> Stages<T> {
    pub fn from_fn(mut value: impl FnMut(Stage) -> T) -> Self {
        Self {
            symbol: value(Stage::Symbol),
            effective: value(Stage::Effective),
            raw: value(Stage::Raw),
        }
    }

    pub fn at(&self, stage: Stage) -> T {
        match stage {
            Stage::Symbol => self.symbol,
            Stage::Effective => self.effective,
            Stage::Raw => self.raw,
        }
    }
}

impl Reading {
    /// The second state is that of a link which no subnet manager has brought up yet.
    pub fn is_up(&self) -> bool {
        self.state == b"Active" || self.state == b"Physical LinkUp"
    }

    /// Whether a cable is plugged in. The tool gives no values for an empty port, nor for a module that it
    /// could not read.
    pub fn has_cable(&self) -> bool {
        let Module { kind, vendor, part_number, serial_number, .. } = &self.module;
        self.is_up() || [kind, vendor, part_number, serial_number].iter().any(|it| !it.is_empty())
    }

    pub fn counts(&self) -> Stages<Option<u64>> {
        let raw = self.lane_errors.iter().flatten().copied().reduce(u64::saturating_add);
        Stages { symbol: self.symbol_errors, effective: self.effective_errors, raw }
    }

    pub fn is_ndr_or_faster(&self) -> bool {
        self.lane_gigabits().is_some_and(|rate| rate >= 100)
    }

    /// The link's nominal rate in Gb/s.
    pub fn gigabits(&self) -> Option<u64> {
        match self.lane_gigabits() {
            Some(rate) => rate.checked_mul(self.width?),
            None => Cursor::new(&self.speed).until("G").and_then(number),
        }
    }

    fn lane_gigabits(&self) -> Option<u64> {
        Some(match self.speed.strip_prefix(b"IB-")? {
            b"SDR" => 2,
            b"DDR" => 4,
            b"QDR" => 8,
            b"FDR10" => 10,
            b"FDR" => 14,
            b"EDR" => 25,
            b"HDR" => 50,
            b"NDR" => 100,
            b"XDR" => 200,
            _ => return None,
        })
    }

    /// The power of each lane that carries the link, with the lane's number. No link is up over a dark lane,
    /// so such a lane is spare, as in a module with fewer lasers than the port has lanes.
    pub fn lanes_in_use<'a>(
        &self,
        power: &'a Sensor,
    ) -> impl Iterator<Item = (usize, Level)> + use<'a> {
        let lanes =
            if self.is_up() { self.width.map_or(usize::MAX, |width| width as usize) } else { 0 };
        power.lanes().filter(move |&(lane, level)| lane < lanes && level > Level::DARK)
    }
}

impl Module {
    pub fn powers(&self) -> [(&'static str, &Sensor); 2] {
        [("rx", &self.rx_power), ("tx", &self.tx_power)]
    }

    pub fn celsius(&self) -> Option<Level> {
        *self.temperature.levels.first()?
    }
}

impl Sensor {
    pub fn lanes(&self) -> impl Iterator<Item = (usize, Level)> {
        self.levels.iter().enumerate().filter_map(|(lane, level)| Some((lane, (*level)?)))
    }
}
