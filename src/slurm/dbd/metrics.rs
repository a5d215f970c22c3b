//! The metrics of slurmdbd. The names in microseconds are those that existing dashboards use.

use super::stats::{Figure, Period, Rollup, Scope, Stats};
use crate::exposition::{Page, Type};
use crate::text::Fixed;

/// A row without a period is for the internal rollup. A row with a period is for each cluster's rollup.
#[rustfmt::skip]
const IN_MICROSECONDS: [(Option<Period>, Figure, &str); 6] = [
    (None, Figure::Last, "internal_rollup_last_cycle"),
    (None, Figure::Mean, "internal_rollup_mean_cycle"),
    (Some(Period::Hour), Figure::Last, "cluster_rollup_hour_last_cycle"),
    (Some(Period::Hour), Figure::Mean, "cluster_rollup_hour_mean_cycle"),
    (Some(Period::Day), Figure::Last, "cluster_rollup_day_last_cycle"),
    (Some(Period::Day), Figure::Mean, "cluster_rollup_day_mean_cycle"),
];

/// The number in each row scales the value: 6 decimals turn microseconds into seconds.
#[rustfmt::skip]
const EVERY_ROLLUP: [(Figure, u8, Type, &str, &str); 6] = [
    (Figure::Last, 6, Type::Gauge, "rollup_last_duration_seconds", "Duration of the last rollup."),
    (Figure::Max, 6, Type::Gauge, "rollup_max_duration_seconds", "Duration of the longest rollup."),
    (Figure::Mean, 6, Type::Gauge, "rollup_mean_duration_seconds", "Mean duration of a rollup."),
    (Figure::Total, 6, Type::Counter, "rollup_duration_seconds_total", "Time spent on rollups."),
    (Figure::Cycles, 0, Type::Counter, "rollup_cycles_total", "Rollups counted."),
    (Figure::LastRun, 0, Type::Gauge, "rollup_last_run_timestamp_seconds", "When it last ran; for a cluster, the end of the period rolled up."),
];

pub fn render(stats: &Stats, page: &mut Page) {
    page.gauge("stats_since_timestamp_seconds", "When these statistics were reset.", stats.since);
    rollups_in_microseconds(stats, page);
    for (figure, decimals, kind, name, help) in EVERY_ROLLUP {
        let mut family = page.family(kind, name, help);
        for rollup in &stats.rollups {
            if let Some(value) = rollup.get(figure) {
                family.sample(&labels(stats, rollup), Fixed::new(value, decimals));
            }
        }
    }
    stats.rpcs.render_by_operation(page);
    stats.rpcs.render_by_user(page);
}

fn rollups_in_microseconds(stats: &Stats, page: &mut Page) {
    for (period, figure, name) in IN_MICROSECONDS {
        let help = match figure {
            Figure::Last => "Duration of the last such rollup, in microseconds.",
            _ => "Mean duration of such a rollup, in microseconds.",
        };
        let mut family = page.family(Type::Gauge, name, help);
        for rollup in stats.rollups.iter().filter(|rollup| rollup.period == period) {
            match (rollup.get(figure).map(Fixed::whole), rollup.scope, period) {
                (Some(value), Scope::Internal, None) => family.sample(&[], value),
                (Some(value), Scope::Cluster(index), _) => {
                    family.sample(&[("cluster", stats.clusters.get(index))], value);
                }
                _ => {}
            }
        }
    }
}

fn labels<'a>(stats: &'a Stats, rollup: &Rollup) -> heapless::Vec<(&'static str, &'a [u8]), 3> {
    let (scope, cluster) = match rollup.scope {
        Scope::Internal => ("internal", None),
        Scope::User => ("user", None),
        Scope::Cluster(index) => ("cluster", Some(stats.clusters.get(index))),
    };
    let period = rollup.period.map(|period| match period {
        Period::Hour => &b"hour"[..],
        Period::Day => b"day",
        Period::Month => b"month",
    });
    let all = [("scope", Some(scope.as_bytes())), ("cluster", cluster), ("period", period)];
    all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}
