//! Which jobs are blamed for errors, and what becomes of their baselines.

use super::errors::News;
use super::options::Role;

/// A job whose Epilog never ran stays until the reboot, so the oldest are dropped beyond this number.
const MOST_RUNNING: usize = 500;
/// A reason names this many.
pub const MOST_NAMED: usize = 8;

pub struct Jobs {
    /// The jobs whose Prolog has run and whose Epilog has not, from the oldest to the newest.
    pub running: Vec<u64>,
    pub role: Role,
    /// The job of this Prolog or Epilog.
    pub own: Option<u64>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Changes {
    pub forget: Vec<u64>,
    /// These jobs' baselines move to the present, so that no Epilog reports errors that were already handled.
    pub advance: Vec<u64>,
    pub start: Option<u64>,
}

impl Jobs {
    pub fn ending(&self) -> Option<u64> {
        self.own.filter(|job| self.role == Role::Epilog && self.running.contains(job))
    }

    /// An Epilog blames only its own job. Any other that saw the errors is blamed by its own Epilog.
    pub fn suspects(&self) -> &[u64] {
        if self.ending().is_some() { self.own.as_slice() } else { &self.running }
    }

    /// `may_start` is false if the Prolog fails, or found no counters.
    pub fn changes(&self, news: News, may_start: bool) -> Changes {
        // A job that is requeued starts again under the same number.
        let own = self.own.filter(|_| self.role != Role::HealthCheck);
        let start = own.filter(|_| self.role == Role::Prolog && may_start);
        let mut others: Vec<u64> =
            self.running.iter().copied().filter(|&job| Some(job) != own).collect();
        let too_many = (others.len() + usize::from(start.is_some())).saturating_sub(MOST_RUNNING);
        let forget = others.drain(..too_many).chain(own).collect();
        let is_left_to_epilogs = self.ending().is_some() && news.needs_person;
        let is_handled =
            news.is_excused || ((news.is_over_limit || news.needs_person) && !is_left_to_epilogs);
        Changes { forget, advance: if is_handled { others } else { Vec::new() }, start }
    }
}

/// One more job is kept than is named, to tell that there were others.
pub fn blame(suspects: &[u64], blamed: &mut Vec<u64>) {
    for job in &suspects[suspects.len().saturating_sub(MOST_NAMED + 1)..] {
        if !blamed.contains(job) {
            blamed.push(*job);
        }
    }
    blamed.drain(..blamed.len().saturating_sub(MOST_NAMED + 1));
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: News = News { is_over_limit: false, needs_person: false, is_excused: false };
    const BURST: News = News { is_over_limit: true, needs_person: true, ..NONE };

    #[test]
    fn errors_move_the_other_baselines_unless_an_epilog_found_them() {
        let changes = |role, own, news| {
            let Changes { forget, advance, start } =
                Jobs { running: vec![1, 2], role, own: Some(own) }.changes(news, true);
            (forget, advance, start)
        };
        assert_eq!(changes(Role::Prolog, 3, NONE), (vec![3], vec![], Some(3)));
        assert_eq!(changes(Role::Prolog, 2, BURST), (vec![2], vec![1], Some(2)));
        assert_eq!(changes(Role::HealthCheck, 2, BURST), (vec![], vec![1, 2], None));
        assert_eq!(changes(Role::Epilog, 2, BURST), (vec![2], vec![], None));
        assert_eq!(changes(Role::Epilog, 9, BURST), (vec![9], vec![1, 2], None));
        let excused = News { is_excused: true, ..BURST };
        assert_eq!(changes(Role::Epilog, 2, excused), (vec![2], vec![1], None));
    }

    #[test]
    fn the_oldest_jobs_make_room_and_the_newest_are_blamed() {
        let jobs = Jobs { running: (1..=502).collect(), role: Role::Prolog, own: Some(4711) };
        assert_eq!(jobs.changes(NONE, true).forget, [1, 2, 3, 4711]);
        let mut blamed = vec![5];
        blame(jobs.suspects(), &mut blamed);
        assert_eq!(blamed, Vec::from_iter(494..=502));
    }
}
