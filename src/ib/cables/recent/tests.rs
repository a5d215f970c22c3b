use std::time::Duration;

use super::Recent;
use crate::ib::cables::reading::{Module, Reading, Stages};
use crate::ib::cables::verdict::judge;
use crate::uptime::Uptime;

/// An NDR link of 400 Gb/s, which is allowed 15 symbol errors in 125 minutes.
#[derive(Default)]
struct Link {
    recent: Recent,
    serial_number: &'static str,
    raw_errors: Option<u64>,
    /// How much later than the full minute it is read.
    delay: Duration,
}

impl Link {
    /// The times are in minutes. Each reading passes through the stored format.
    fn is_bad(&mut self, now: u64, age: u64, symbol_errors: impl Into<Option<u64>>) -> bool {
        let reading = Reading {
            state: b"Active".into(),
            speed: b"IB-NDR".into(),
            width: Some(4),
            age: Some(Duration::from_secs(60 * age)),
            symbol_errors: symbol_errors.into(),
            lane_errors: vec![self.raw_errors],
            module: Module { serial_number: self.serial_number.into(), ..Module::default() },
            ..Reading::default()
        };
        let now = Uptime::from_millis(60_000 * now).after(self.delay);
        self.recent = Recent::from_file(&self.recent.to_file(b"boot"), b"boot").unwrap();
        let rises = self.recent.add(b"0000:18:00.0", &reading, now);
        !judge(&reading, rises, &Stages::default(), now).findings.is_empty()
    }

    /// The minutes at which it is bad, if it is read every five and its counters are `age` older than the boot.
    fn bad_minutes(age: u64, count: impl Fn(u64) -> u64) -> Vec<u64> {
        let mut link = Self::default();
        (0..600).step_by(5).filter(|&now| link.is_bad(now, age + now, count(now))).collect()
    }
}

fn every_five(minutes: std::ops::Range<u64>) -> Vec<u64> {
    minutes.step_by(5).collect()
}

#[test]
fn a_first_reading_is_allowed_its_age_and_at_least_the_window() {
    for (age, allowed) in [(1, 15), (125, 15), (1250, 150)] {
        assert!(!Link::default().is_bad(0, age, allowed), "{age}");
        assert!(Link::default().is_bad(0, age, allowed + 1), "{age}");
    }
}

#[test]
fn a_burst_on_an_old_link_is_bad_for_one_window() {
    let burst = |size| move |now| if now >= 50 { size } else { 0 };
    assert_eq!(Link::bad_minutes(1_000_000, burst(16)), every_five(50..175));
    assert_eq!(Link::bad_minutes(1_000_000, burst(15)), [0_u64; 0]);
}

#[test]
fn a_steady_trickle_is_bad_only_above_the_limit() {
    assert_eq!(Link::bad_minutes(0, |now| now / 10), [0_u64; 0]);
    assert_eq!(Link::bad_minutes(0, |now| now / 5), every_five(80..600));
}

#[test]
fn errors_from_before_the_first_reading_count_until_the_window_is_covered() {
    assert_eq!(Link::bad_minutes(1000, |_| 5000), every_five(0..125));
}

#[test]
fn errors_add_up_across_a_clearing_even_if_the_count_does_not_fall() {
    for (age, count) in [(2, 6), (4, 10), (4, 12)] {
        let mut link = Link::default();
        assert!(!link.is_bad(10, 3, 10));
        assert!(link.is_bad(15, age, count), "{age} {count}");
    }
    let mut link = Link::default();
    assert!(!link.is_bad(10, 3, 10));
    assert!(!link.is_bad(15, 8, 12));
}

#[test]
fn a_rounded_age_does_not_count_the_first_errors_twice() {
    let mut link = Link::default();
    assert!(!link.is_bad(10, 0, 10));
    link.delay = Duration::from_secs(2);
    assert!(!link.is_bad(15, 5, 10));
}

#[test]
fn a_count_that_falls_alone_does_not_make_old_errors_new() {
    let mut link = Link { raw_errors: Some(400), ..Link::default() };
    assert!(!link.is_bad(0, 90_000, 100));
    assert!(!link.is_bad(5, 90_005, 100));
    link.raw_errors = Some(200);
    assert!(!link.is_bad(10, 90_010, 115));
    assert!(link.is_bad(15, 90_015, 116));
}

#[test]
fn a_count_that_is_unreadable_once_loses_no_error() {
    let mut link = Link::default();
    assert!(!link.is_bad(0, 90_000, 100));
    assert!(!link.is_bad(5, 90_005, 110));
    assert!(!link.is_bad(10, 90_010, None));
    assert!(link.is_bad(15, 90_015, 116));
    link.raw_errors = Some(400);
    assert!(link.is_bad(20, 90_020, 116));
}

#[test]
fn a_gap_between_readings_is_allowed_its_length() {
    for (count, is_bad) in [(150, false), (151, true)] {
        let mut link = Link::default();
        assert!(!link.is_bad(0, 10, 0));
        assert_eq!(link.is_bad(1250, 1260, count), is_bad);
    }
}

#[test]
fn only_another_serial_number_starts_afresh() {
    for (serial_number, is_bad) in [("A", true), ("", true), ("B", false)] {
        let mut link = Link { serial_number: "A", ..Link::default() };
        assert!(link.is_bad(10, 10, 100));
        link.serial_number = serial_number;
        assert_eq!(link.is_bad(15, 1, 0), is_bad, "{serial_number}");
    }
}

#[test]
fn a_new_cable_is_not_blamed_for_counters_that_were_not_cleared() {
    let mut link = Link { serial_number: "A", ..Link::default() };
    assert!(link.is_bad(10, 10, 100));
    link.serial_number = "B";
    assert!(!link.is_bad(15, 15, 200));
    assert!(!link.is_bad(20, 20, 215));
    assert!(link.is_bad(25, 25, 216));
}

#[test]
fn frequent_readings_keep_the_list_short_and_lose_no_error() {
    let mut link = Link::default();
    let first_bad = (0..1000).filter(|&now| link.is_bad(now, now, now)).min();
    assert_eq!(first_bad, Some(16));
    assert!(link.recent.links[0].rises.len() < 50);
}
