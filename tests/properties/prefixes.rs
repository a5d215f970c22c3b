//! Saved output that was cut off.

use fastrand::Rng;
use hpc_textfile::fuzzing::scan;

use crate::support::Metrics;

/// A start of a sample that was read with no error and no refusal.
pub struct Unnoticed<'a> {
    pub kept: &'a [u8],
    pub lost: &'a [u8],
    pub metrics: Metrics,
}

impl Unnoticed<'_> {
    /// Whether only blanks lie between the cut and the start or the end of its line.
    pub fn is_between_lines(&self) -> bool {
        let is_blank = |part: Option<&[u8]>| part.is_none_or(|part| part.trim_ascii().is_empty());
        is_blank(self.kept.rsplit(|&byte| byte == b'\n').next())
            || is_blank(self.lost.split(|&byte| byte == b'\n').next())
    }

    pub fn last_line(&self) -> String {
        String::from_utf8_lossy(self.kept).rsplit('\n').next().unwrap().to_owned()
    }
}

/// Cuts the sample at each byte of its end, at each line's end, and at seeded places in between.
pub fn unnoticed_cuts<'a>(target: &str, sample: &'a [u8]) -> Vec<Unnoticed<'a>> {
    let mut random = Rng::with_seed(6);
    let line_ends = (0..sample.len()).filter(|&at| sample[at] == b'\n').map(|at| at + 1);
    let mut cuts: Vec<usize> = line_ends.rev().take(100).collect();
    cuts.extend(sample.len().saturating_sub(300)..=sample.len());
    cuts.extend((0..400).map(|_| random.usize(..sample.len())));
    let unnoticed = cuts.into_iter().filter_map(|at| {
        let (kept, lost) = sample.split_at(at);
        let outcome = scan(target, kept, &|| usize::MAX).unwrap();
        let page = outcome.page.filter(|_| outcome.errors == 0)?;
        Some(Unnoticed { kept, lost, metrics: Metrics::parse(str::from_utf8(&page).unwrap()) })
    });
    unnoticed.collect()
}

/// The metrics of a whole sample, which must be read with no error.
pub fn whole(target: &str, sample: &[u8]) -> Metrics {
    let (metrics, errors) = crate::invariant::check(target, sample).expect("no refusal");
    assert_eq!(errors, 0);
    metrics
}
