//! Judges one port's reading. This is pure, and every format shows its findings.

use std::time::Duration;

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

use super::numbers::{Level, Ratio};
use super::reading::{AlarmLimits, Reading, Sensor, Stage, Stages};
use super::recent::{Rise, WINDOW};
use crate::text::Fixed;
use crate::uptime::Uptime;

/// NVIDIA's warning ratios for NDR. It gives none for raw errors, or for slower links.
const NDR_LIMITS: Stages<Option<Ratio>> =
    Stages { symbol: Some(Ratio::new(5, 15)), effective: Some(Ratio::new(5, 12)), raw: None };

#[derive(Clone, Copy, PartialEq)]
pub enum Problem {
    HighBer,
    Optics,
}

pub enum Finding {
    Errors {
        stage: Stage,
        count: u64,
        span: Duration,
        limit: Ratio,
    },
    /// The tool's own average, which serves where it gave no count.
    Average {
        stage: Stage,
        ratio: Ratio,
        limit: Ratio,
    },
    Temperature {
        level: Level,
        limits: AlarmLimits,
    },
    Power {
        direction: &'static str,
        lane: usize,
        level: Level,
        limits: AlarmLimits,
    },
}

#[derive(Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    /// A limit may apply to the link, but the reading lacks what it takes to tell.
    pub is_partial: bool,
    /// The link is up, but neither a default nor a flag limits its bit errors.
    pub has_no_limit: bool,
}

/// `rises` are the port's recent errors, oldest first. `stated` has the limits of the flags.
pub fn judge(
    reading: &Reading,
    rises: &[Rise],
    stated: &Stages<Option<Ratio>>,
    now: Uptime,
) -> Verdict {
    let mut verdict = Verdict::default();
    if !reading.is_up() {
        return verdict;
    }
    let gigabits = reading.gigabits();
    // A link of unknown speed may be faster than NDR. An old tool has no word for XDR.
    let is_speed_unknown =
        reading.speed.is_empty() || (reading.speed.starts_with(b"IB-") && gigabits.is_none());
    verdict.is_partial = is_speed_unknown && stated.symbol.and(stated.effective).is_none();
    verdict.has_no_limit = !is_speed_unknown
        && !reading.is_ndr_or_faster()
        && Stage::ALL.into_iter().all(|stage| stated.at(stage).is_none());
    for stage in Stage::ALL {
        let default = NDR_LIMITS.at(stage).filter(|_| reading.is_ndr_or_faster());
        let Some(limit) = stated.at(stage).or(default) else { continue };
        match (reading.counts().at(stage).and(reading.age).and(gigabits), reading.ratios.at(stage))
        {
            (Some(gigabits), _) => {
                verdict.findings.extend(excess(rises, stage, limit, gigabits, now))
            }
            (None, Some(ratio)) if ratio.exceeds(limit) => {
                verdict.findings.push(Finding::Average { stage, ratio, limit });
            }
            (None, Some(_)) => {}
            // Ethernet ports and older adapters count no symbol errors.
            (None, None) => verdict.is_partial |= stage != Stage::Symbol || default.is_some(),
        }
    }
    let module = &reading.module;
    if let Some(level) = module.celsius()
        && let Some(limits) = breached(&module.temperature, level)
    {
        verdict.findings.push(Finding::Temperature { level, limits });
    }
    for (direction, power) in module.powers() {
        for (lane, level) in reading.lanes_in_use(power) {
            if let Some(limits) = breached(power, level) {
                verdict.findings.push(Finding::Power { direction, lane, level, limits });
            }
        }
    }
    verdict
}

/// Adds up the rises from the newest back, and stops when they are more than the limit allows. A time shorter
/// than the window is allowed as much as the window, so that one early error is no high ratio.
fn excess(
    rises: &[Rise],
    stage: Stage,
    limit: Ratio,
    gigabits: u64,
    now: Uptime,
) -> Option<Finding> {
    let mut count = 0_u64;
    rises.iter().rev().find_map(|rise| {
        count = count.saturating_add(rise.added.at(stage));
        let span = now.since(rise.ended).saturating_add(rise.span);
        let bits = span.max(WINDOW).as_nanos().saturating_mul(gigabits.into());
        (u128::from(count) > limit.of(bits)).then_some(Finding::Errors {
            stage,
            count,
            span,
            limit,
        })
    })
}

fn breached(sensor: &Sensor, level: Level) -> Option<AlarmLimits> {
    sensor.limits.filter(|limits| level < limits.low || level > limits.high)
}

impl Verdict {
    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        let is_found = |problem: &Problem| self.findings.iter().any(|it| it.problem() == *problem);
        [Problem::HighBer, Problem::Optics].into_iter().filter(is_found)
    }
}

impl Problem {
    pub fn name(self) -> &'static str {
        match self {
            Self::HighBer => "high_ber",
            Self::Optics => "optics",
        }
    }
}

impl Finding {
    fn problem(&self) -> Problem {
        match self {
            Self::Errors { .. } | Self::Average { .. } => Problem::HighBer,
            Self::Temperature { .. } | Self::Power { .. } => Problem::Optics,
        }
    }
}

impl uDisplay for Finding {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        match *self {
            Self::Errors { stage, count, span, limit } => {
                let minutes = Fixed::new(span.as_secs() / 6, 1);
                uwrite!(
                    f,
                    "{} {} errors in {} minutes, above a BER of {}",
                    count,
                    stage.name(),
                    minutes,
                    limit
                )
            }
            Self::Average { stage, ratio, limit } => {
                uwrite!(f, "{} BER {}, above {}", stage.name(), ratio, limit)
            }
            Self::Temperature { level, limits } => {
                uwrite!(f, "temperature {} C, outside {} to {}", level, limits.low, limits.high)
            }
            Self::Power { direction, lane, level, limits } => {
                uwrite!(
                    f,
                    "{} lane {} at {} dBm, outside {} to {}",
                    direction,
                    lane,
                    level,
                    limits.low,
                    limits.high
                )
            }
        }
    }
}
