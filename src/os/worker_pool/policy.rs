//! Decides when another worker is worth starting. It is pure: times are spans since the round began.
//!
//! There are two reasons. If no call returns, the workers may be stuck, and one more takes over.
//! If calls return but too slowly, the workers are doubled for as long as that speeds them up. Where
//! all calls wait in one queue it does not, and more workers would only leave more tasks half done.

use std::time::Duration;

/// A shorter silence is more likely a busy machine than a stuck call.
const MIN_TICK: Duration = Duration::from_millis(20);

/// The state of a round at one moment.
#[derive(Clone, Copy, Default)]
pub struct Observation {
    pub elapsed: Duration,
    /// The tasks that no worker has taken yet.
    pub waiting: u64,
    /// The blocking calls that have returned.
    pub calls: u64,
    pub longest_call: Duration,
}

pub struct Policy {
    time_allowed: Duration,
    /// How often the policy wants an observation.
    pub tick: Duration,
    /// The workers that are thought to be moving.
    width: u64,
    last_progress: Observation,
    last_doubling: Observation,
    /// The calls a minute before the last doubling.
    earlier_speed: u64,
}

impl Policy {
    pub fn new(tasks: u64, time_allowed: Duration) -> Self {
        let start = Observation { waiting: tasks, ..Observation::default() };
        // It takes up to two ticks to notice that a worker is stuck. So even if every task gets
        // stuck, the last one starts in the first quarter of the time.
        let tick = (time_allowed / (8 * tasks.max(1) as u32)).max(MIN_TICK);
        Self {
            time_allowed,
            tick,
            width: 1,
            last_progress: start,
            last_doubling: start,
            earlier_speed: 0,
        }
    }

    pub fn workers_to_add(&mut self, now: Observation) -> u64 {
        if now.calls > self.last_progress.calls {
            self.last_progress = now;
        }
        let silence = now.elapsed - self.last_progress.elapsed;
        if silence >= self.allow_for(2 * now.longest_call).max(self.tick) {
            self.last_progress = now;
            return now.waiting.min(1);
        }
        let span = now.elapsed - self.last_doubling.elapsed;
        let is_measured = span >= self.allow_for(4 * now.longest_call).max(self.time_allowed / 50);
        let speed =
            (now.calls - self.last_doubling.calls) * 60_000 / (span.as_millis() as u64).max(1);
        let has_helped = 10 * speed > 13 * self.earlier_speed;
        if !(is_measured && has_helped && self.is_behind(now, span)) {
            return 0;
        }
        let added = self.width.min(now.waiting);
        (self.width, self.last_doubling, self.earlier_speed) = (self.width + added, now, speed);
        // The tasks that the new workers take at once say nothing about the pace.
        self.last_doubling.waiting -= added;
        added
    }

    /// Slow calls lengthen a wait, but never so far that it uses up the round.
    fn allow_for(&self, span: Duration) -> Duration {
        span.min(self.time_allowed / 8)
    }

    /// Whether at this pace the waiting tasks would take more than a third of the remaining time.
    fn is_behind(&self, now: Observation, span: Duration) -> bool {
        let taken = self.last_doubling.waiting.saturating_sub(now.waiting).max(1);
        let needed = span.as_millis() as u64 * now.waiting / taken;
        needed > self.time_allowed.saturating_sub(now.elapsed).as_millis() as u64 / 3
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALLS_A_TASK: u64 = 21;

    /// Plays a round of 10 s in steps of 1 ms, and returns the finished tasks and the workers.
    /// `call_time` gives the milliseconds of a task's call, from its number and the busy workers.
    fn play(tasks: u64, call_time: impl Fn(u64, u64) -> u64) -> (u64, usize) {
        let mut policy = Policy::new(tasks, Duration::from_secs(10));
        let mut now = Observation { waiting: tasks, ..Observation::default() };
        // Each worker has a task, its calls so far, and the age and length of its current call.
        let mut workers: Vec<Option<(u64, u64, u64, u64)>> = vec![None];
        let mut finished = 0;
        for millisecond in 1..=10_000 {
            now.elapsed = Duration::from_millis(millisecond);
            let busy = workers.iter().flatten().count().max(1) as u64;
            for worker in &mut workers {
                if worker.is_none() && now.waiting > 0 {
                    *worker = Some((tasks - now.waiting, 0, 0, 0));
                    now.waiting -= 1;
                }
                let Some((task, calls, age, length)) = worker else { continue };
                if *age == 0 {
                    *length = call_time(*task, busy);
                }
                *age += 1;
                if *age >= *length {
                    now.longest_call = now.longest_call.max(Duration::from_millis(*age));
                    (now.calls, *calls, *age) = (now.calls + 1, *calls + 1, 0);
                }
                finished +=
                    u64::from(worker.take_if(|(_, calls, ..)| *calls == CALLS_A_TASK).is_some());
            }
            if millisecond % policy.tick.as_millis() as u64 == 0 {
                workers.extend((0..policy.workers_to_add(now)).map(|_| None));
            }
        }
        (finished, workers.len())
    }

    #[test]
    fn quick_tasks_share_one_worker() {
        assert_eq!(play(129, |_, _| 1), (129, 1));
    }

    #[test]
    fn each_stuck_task_costs_one_worker() {
        assert_eq!(play(8, |task, _| if task < 7 { u64::MAX } else { 1 }), (1, 8));
    }

    #[test]
    fn slow_independent_tasks_all_finish() {
        for (tasks, call_time) in [(129, 5), (129, 50), (8, 100), (2, 300)] {
            assert_eq!(play(tasks, |_, _| call_time).0, tasks, "{call_time} ms");
        }
    }

    #[test]
    fn a_shared_queue_finishes_nearly_what_a_plain_loop_would() {
        for call_time in [5, 20, 50] {
            let (finished, workers) = play(129, |_, busy| call_time * busy);
            let plain = 10_000 / (call_time * CALLS_A_TASK);
            assert!(
                finished + 5 >= plain && workers <= 6,
                "{finished} of {plain}, {workers} workers"
            );
        }
    }
}
