//! The metrics of `cables`.

use ufmt::uDisplay;

use crate::exposition::{Family, Label, Page, Type};
use crate::ib::cables::functions::Function;
use crate::ib::cables::reading::{Reading, Sensor, Stage};
use crate::ib::cables::survey::Port;
use crate::ib::cables::verdict::Verdict;
use crate::run::status::StatusSeries;
use crate::text::{Fixed, Out, decimal, message};

pub const STATUS: StatusSeries = StatusSeries { collector: "cables", slurm_exporter: false };
/// The names that `--label` rejects.
pub const LABELS: &[&str] = &["device", "port", "lane", "stage", "direction", "bound", "problem"];

struct Metric {
    kind: Type,
    name: &'static str,
    help: &'static str,
    write: fn(&mut Series, &Reading, &Verdict),
}

const METRICS: &[Metric] = &[
    Metric {
        kind: Type::Counter,
        name: "phy_symbol_errors_total",
        help: "Errors that were left after retransmission.",
        write: |series, reading, _| series.number(&[], reading.symbol_errors),
    },
    Metric {
        kind: Type::Counter,
        name: "phy_effective_errors_total",
        help: "Errors that were left after FEC.",
        write: |series, reading, _| series.number(&[], reading.effective_errors),
    },
    Metric {
        kind: Type::Counter,
        name: "phy_raw_errors_total",
        help: "Bit errors of a lane before FEC.",
        write: |series, reading, _| {
            for (lane, &count) in reading.lane_errors.iter().enumerate() {
                series.number(&[("lane", &decimal(lane as u64))], count);
            }
        },
    },
    Metric {
        kind: Type::Gauge,
        name: "phy_bit_error_ratio",
        help: "The average bit error ratio since the counters were cleared.",
        write: |series, reading, _| {
            for stage in Stage::ALL {
                series.number(&[("stage", stage.name().as_bytes())], reading.ratios.at(stage));
            }
        },
    },
    Metric {
        kind: Type::Gauge,
        name: "phy_counters_age_seconds",
        help: "The time since the counters were cleared.",
        write: |series, reading, _| {
            series.number(&[], reading.age.map(|age| Fixed::seconds(age, 3)))
        },
    },
    Metric {
        kind: Type::Gauge,
        name: "phy_status_code",
        help: "The firmware's diagnosis of the link; 0 is no issue.",
        write: |series, reading, _| series.number(&[], reading.status_code),
    },
    Metric {
        kind: Type::Gauge,
        name: "phy_info",
        help: "The link's mode of forward error correction.",
        write: |series, reading, _| series.info(&[("fec", &reading.fec)]),
    },
    Metric {
        kind: Type::Gauge,
        name: "cable_info",
        help: "The cable or transceiver that is plugged in.",
        write: |series, Reading { module, .. }, _| {
            series.info(&[
                ("type", &module.kind),
                ("vendor", &module.vendor),
                ("part_number", &module.part_number),
                ("serial_number", &module.serial_number),
                ("firmware_version", &module.firmware),
            ]);
        },
    },
    Metric {
        kind: Type::Gauge,
        name: "cable_temperature_celsius",
        help: "The module's temperature.",
        write: |series, reading, _| series.number(&[], reading.module.celsius()),
    },
    Metric {
        kind: Type::Gauge,
        name: "cable_temperature_limit_celsius",
        help: "The module's own alarm limits for its temperature.",
        write: |series, reading, _| series.limits(&[], &reading.module.temperature),
    },
    Metric {
        kind: Type::Gauge,
        name: "cable_power_dbm",
        help: "The optical power of a lane; -40 is darkness.",
        write: |series, reading, _| {
            for (direction, power) in reading.module.powers() {
                for (lane, &level) in power.levels.iter().enumerate() {
                    series.number(
                        &[("direction", direction.as_bytes()), ("lane", &decimal(lane as u64))],
                        level,
                    );
                }
            }
        },
    },
    Metric {
        kind: Type::Gauge,
        name: "cable_power_limit_dbm",
        help: "The module's own alarm limits for its optical power.",
        write: |series, reading, _| {
            for (direction, power) in reading.module.powers() {
                series.limits(&[("direction", direction.as_bytes())], power);
            }
        },
    },
    Metric {
        kind: Type::Gauge,
        name: "cable_problem",
        help: "1 for each problem of the link or its module.",
        write: |series, _, verdict| {
            for problem in verdict.problems() {
                series.info(&[("problem", problem.name().as_bytes())]);
            }
        },
    },
];

type Labels<'a> = [(&'a str, &'a [u8])];

/// Writes the samples of one port in one family.
struct Series<'s, 'f, 'o> {
    family: &'s mut Family<'f, 'o>,
    device: &'s [u8],
}

pub fn render(ports: &[Port], prefix: &str, labels: &[Label], out: &mut Out) {
    let mut page = Page::new(out, prefix, labels);
    for metric in METRICS {
        let mut family = page.family(metric.kind, metric.name, metric.help);
        for Port { function, judged } in ports {
            if let Some((reading, verdict)) = judged {
                (metric.write)(
                    &mut Series { family: &mut family, device: &function.device },
                    reading,
                    verdict,
                );
            }
        }
    }
}

impl Series<'_, '_, '_> {
    fn sample(&mut self, labels: &Labels, value: &str) {
        let labels = [&[("device", self.device), ("port", Function::PORT)], labels].concat();
        self.family.sample_text(&labels, value.as_bytes());
    }

    fn number(&mut self, labels: &Labels, value: Option<impl uDisplay>) {
        if let Some(value) = value {
            self.sample(labels, &message!("{}", value));
        }
    }

    /// Writes nothing if no label is known.
    fn info(&mut self, labels: &Labels) {
        if labels.iter().any(|(_, text)| !text.is_empty()) {
            self.sample(labels, "1");
        }
    }

    fn limits(&mut self, labels: &Labels, sensor: &Sensor) {
        let Some(limits) = sensor.limits else { return };
        for (bound, level) in [("low", limits.low), ("high", limits.high)] {
            self.number(&[labels, &[("bound", bound.as_bytes())]].concat(), Some(level));
        }
    }
}
