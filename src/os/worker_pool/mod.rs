//! Runs tasks that may block for good, on as few threads as will do.
//!
//! One worker takes the tasks in turn, and `policy` says when another is needed. A worker that finds
//! no task ends itself, unless it is the only idle one.

mod policy;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use self::policy::{Observation, Policy};
use super::deadline::{Deadline, Halt};
use super::event_fd::EventFd;
use super::thread::{self, lock};
use crate::error::Result;

/// After a request to stop, tasks have this long to end their child processes.
const STOP_GRACE: Duration = Duration::from_millis(250);

pub trait Task: Send + 'static {
    fn run(&mut self, calls: &CallCounter);
}

/// Tasks report each blocking call here, which is how the pool tells slow from stuck.
#[derive(Default)]
pub struct CallCounter {
    returned: AtomicU64,
    longest_microseconds: AtomicU64,
}

pub struct WorkerPool<T> {
    state: Arc<State<T>>,
    max_workers: usize,
}

struct State<T> {
    queue: Mutex<Queue<T>>,
    calls: CallCounter,
    work_posted: Condvar,
    round_finished: EventFd,
}

struct Queue<T> {
    next_round: Vec<Box<T>>,
    waiting: VecDeque<Box<T>>,
    returned: Vec<Box<T>>,
    round: u64,
    /// The number of this round's tasks that have not returned.
    unfinished: usize,
    /// This includes workers that are still stuck in an earlier round.
    workers: usize,
    has_idle_worker: bool,
}

impl CallCounter {
    pub fn note(&self, duration: Duration) {
        self.returned.fetch_add(1, Relaxed);
        self.longest_microseconds.fetch_max(duration.as_micros() as u64, Relaxed);
    }
}

impl<T: Task> WorkerPool<T> {
    /// A round gets one worker even if `max_workers` are stuck.
    pub fn new(max_workers: usize) -> Result<Self> {
        let queue = Mutex::new(Queue {
            next_round: Vec::new(),
            waiting: VecDeque::new(),
            returned: Vec::new(),
            round: 0,
            unfinished: 0,
            workers: 0,
            has_idle_worker: false,
        });
        let state = State {
            queue,
            calls: CallCounter::default(),
            work_posted: Condvar::new(),
            round_finished: EventFd::new()?,
        };
        Ok(Self { state: Arc::new(state), max_workers })
    }

    /// Queues a task for the next round.
    pub fn add(&self, task: Box<T>) {
        lock(&self.state.queue).next_round.push(task);
    }

    /// Runs one round, which ends when all its tasks have returned, or at the deadline.
    pub fn run(&self, deadline: Deadline) -> Result<()> {
        self.state.calls.returned.store(0, Relaxed);
        self.state.calls.longest_microseconds.store(0, Relaxed);
        let mut queue = lock(&self.state.queue);
        let Queue { next_round, waiting, .. } = &mut *queue;
        waiting.extend(next_round.drain(..));
        queue.unfinished = queue.waiting.len();
        let (count, has_worker) = (queue.unfinished, queue.has_idle_worker);
        drop(queue);
        let result = if count == 0 { Ok(()) } else { self.supervise(count, has_worker, deadline) };

        let mut queue = lock(&self.state.queue);
        queue.withdraw_waiting();
        if queue.unfinished > 0 {
            thread::note_left_behind();
        }
        queue.round += 1;
        result
    }

    /// Hands back the tasks that no worker holds, those of earlier rounds too.
    pub fn take_back(&self, each: impl FnMut(Box<T>)) {
        lock(&self.state.queue).returned.drain(..).for_each(each);
    }

    fn supervise(&self, count: usize, has_worker: bool, deadline: Deadline) -> Result<()> {
        if has_worker {
            self.state.work_posted.notify_one();
        } else {
            self.spawn_worker()?;
        }
        let (start, mut policy) = (Instant::now(), Policy::new(count as u64, deadline.remaining()));
        loop {
            if self.state.round_finished.wait(deadline.within(policy.tick)) == Err(Halt::Stopped) {
                self.wind_down();
                return Err(Halt::Stopped.into());
            }
            let queue = lock(&self.state.queue);
            if queue.unfinished == 0 || deadline.has_passed() {
                return Ok(());
            }
            let wanted = policy.workers_to_add(Observation {
                elapsed: start.elapsed(),
                waiting: queue.waiting.len() as u64,
                calls: self.state.calls.returned.load(Relaxed),
                longest_call: Duration::from_micros(
                    self.state.calls.longest_microseconds.load(Relaxed),
                ),
            });
            let room = self.max_workers.saturating_sub(queue.workers);
            drop(queue);
            for _ in 0..room.min(wanted as usize) {
                // If no thread can be had, the tasks that do finish still count.
                let _ = self.spawn_worker();
            }
        }
    }

    fn wind_down(&self) {
        let mut queue = lock(&self.state.queue);
        queue.withdraw_waiting();
        if queue.unfinished > 0 {
            drop(queue);
            let _ = self.state.round_finished.wait(Deadline::grace(STOP_GRACE));
        }
    }

    fn spawn_worker(&self) -> Result<()> {
        let state = Arc::clone(&self.state);
        thread::start(Box::new(move || state.work()))
    }
}

impl<T> Queue<T> {
    fn withdraw_waiting(&mut self) {
        self.unfinished -= self.waiting.len();
        self.returned.extend(self.waiting.drain(..));
    }
}

impl<T: Task> State<T> {
    fn work(&self) {
        let mut queue = lock(&self.queue);
        queue.workers += 1;
        loop {
            if let Some(mut task) = queue.waiting.pop_front() {
                let round = queue.round;
                drop(queue);
                task.run(&self.calls);
                queue = lock(&self.queue);
                queue.returned.push(task);
                if queue.round == round {
                    queue.unfinished -= 1;
                    if queue.unfinished == 0 {
                        self.round_finished.notify();
                    }
                }
            } else if queue.has_idle_worker {
                queue.workers -= 1;
                return;
            } else {
                queue.has_idle_worker = true;
                queue = self.work_posted.wait(queue).unwrap_or_else(PoisonError::into_inner);
                queue.has_idle_worker = false;
            }
        }
    }
}
