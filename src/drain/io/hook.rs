//! One run of the hook: reads the ports, judges them, updates Slurm, and saves the state for the next run.

use std::time::Duration;

use super::directory::{Directory, load_baseline, save_baseline};
use super::job_log::log_job;
use super::scontrol::Scontrol;
use super::syslog::{Log, Priority};
use crate::drain::rules::decision::needs_slurm;
use crate::drain::rules::faults::{Health, Occasion, Reading};
use crate::drain::rules::jobs::{Changes, Jobs};
use crate::drain::rules::limit::Run;
use crate::drain::rules::memory::{Contact, Memory, State};
use crate::drain::rules::options::{Options, Role};
use crate::drain::rules::reason;
use crate::error::{Cause, Error, Result, error};
use crate::ib::baseline::Baseline;
use crate::ib::check::line;
use crate::ib::history::boot_id;
use crate::ib::inspector::{Inspector, Setup};
use crate::ib::sample::Sample;
use crate::ib::verdict::{Assessment, Effect, Status};
use crate::os::crash;
use crate::os::deadline::Deadline;
use crate::os::tool::Tool;
use crate::run::Report;
use crate::text::{Message, message, put};

/// Reading the ports must end this long before the deadline, to leave time for scontrol.
const TIME_FOR_SLURM: Duration = Duration::from_secs(14);
/// Waiting for the lock and the links must end this long before the deadline, to leave
/// time to read the ports.
pub const TIME_AFTER_WAITS: Duration = Duration::from_secs(19);
const TIME_FOR_A_FILE: Duration = Duration::from_secs(2);

/// The hook's configuration, from the settings file and the environment.
pub struct Site {
    pub node: Vec<u8>,
    pub job: Option<u64>,
    /// The time for one reading, and the wait for the links after a boot.
    pub timeout: Duration,
    pub wait: Duration,
    pub options: Options,
    pub scontrol: Tool,
    /// An invalid setting that is reported, but does not stop the run.
    pub setting_error: Option<Error>,
}

/// What a run may do with the hook's files.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Locked,
    /// This is a dry run by hand. The next real run must still see all that it sees.
    ReadOnly,
    /// They cannot be written, so what they hold may be out of date.
    Broken,
}

pub struct Hook<'a> {
    pub site: &'a Site,
    pub directory: Directory,
    pub access: Access,
    pub end: Deadline,
    pub log: &'a mut Log,
    pub report: &'a mut Report,
}

pub struct Outcome {
    pub memory: Memory,
    pub summary: Message,
    pub fails_prolog: bool,
}

/// The error counters of the last run. Each reading moves them on.
struct Latest {
    baseline: Baseline,
    was_found: bool,
    /// A file that could not be read may hold the only record of some errors.
    may_be_replaced: bool,
    has_reset: bool,
}

impl Hook<'_> {
    pub fn run(&mut self, mut setup: Setup) -> Result<Outcome> {
        let Self { site, directory, .. } = *self;
        let options = &site.options;
        let boot_id = boot_id()?;
        let mut latest = self.load_latest(&boot_id);
        let (mut memory, run) = self.recall(&boot_id, &latest);

        setup.state_dir.get_or_insert(directory.0);
        let mut inspector = Inspector::new(setup);
        if self.access == Access::ReadOnly {
            inspector.leave_history_unsaved();
        }
        let verdict = self.read(&mut inspector, &mut latest, run)?;
        let jobs = self.jobs(run, &latest);
        let mut since_last_run = Assessment::default();
        if latest.was_found && latest.baseline.has_risen() {
            inspector.assess(Some(&latest.baseline), &[], &mut since_last_run);
        }
        let of_job = jobs
            .ending()
            .and_then(|job| assess_since(directory.job_file(job), &boot_id, &inspector));
        let judge = |inspector: &Inspector, verdict: &Assessment, run, memory: &mut Memory| {
            let reading = Reading {
                sample: inspector.sample(),
                stated: inspector.stated(),
                past: inspector.past(),
                verdict,
                since_last_run: &since_last_run.findings,
                of_job: of_job.as_ref().map_or(&[], |assessment| &assessment.findings),
                suspects: jobs.suspects(),
                run,
            };
            let mut health = Health::of(&reading, memory, options);
            // The setting may have been meant to hold the node for a warning.
            health.has_gaps |= site.setting_error.is_some();
            health
        };
        let health = judge(&inspector, &verdict, run, &mut memory);
        let mut line = self.line(&inspector, &verdict);
        self.log_status(&line, &health, jobs.suspects());
        if let Some(job) = jobs.ending() {
            let since_start = assess_since(directory.start_file(job), &boot_id, &inspector);
            let assessment = since_start.as_ref().or(of_job.as_ref());
            log_job(self.log, job, inspector.sample(), assessment, directory.had_reset(job));
        }

        let asks_slurm = needs_slurm(&health, &memory, options);
        if asks_slurm {
            // The errors must be in the state file before the baseline moves past them. With `Unsure`, the
            // next run asks for the outcome if this one is killed during a call to Slurm.
            let contact =
                if memory.contact == Contact::Sure { Contact::Unsure } else { memory.contact };
            self.save(&Memory { contact, ..memory.clone() }, &boot_id, &latest, inspector.sample());
        } else if self.access == Access::ReadOnly {
            // Someone who tries the hook by hand wants to know that scontrol works.
            memory.contact = Contact::NotYet;
        }
        let mut forgiven = None;
        let mut forgive = |memory: &mut Memory| {
            inspector.amend_history(&|history, _, now| history.forgive(now));
            let verdict = forgiven.insert(Assessment::default());
            inspector.assess(None, &[], verdict);
            judge(&inspector, verdict, Occasion::AfterResume, memory)
        };
        let mut exchange = Run {
            health,
            memory: &mut memory,
            options,
            slurm: &mut Scontrol { tool: &site.scontrol, node: &site.node, end: self.end },
            forgive: &mut forgive,
            events: Vec::new(),
            reason: Vec::new(),
        };
        let result = exchange.settle();
        let Run { health, events, reason, .. } = exchange;
        self.log.add_events(&events);
        let is_drained = self.check(result).is_some() && memory.state == State::Drained;
        let fails_prolog = options.fails_prolog
            && !options.is_dry_run
            && (options.role, health.status, is_drained) == (Role::Prolog, Status::Critical, true);
        if let Some(verdict) = &forgiven {
            line = self.line(&inspector, verdict);
        }

        let sample = inspector.sample();
        self.check_history(&inspector);
        if self.save(&memory, &boot_id, &latest, sample) {
            let may_start = !fails_prolog && sample.ports().next().is_some();
            self.change_jobs(jobs.changes(health.news, may_start), latest.baseline, sample);
        }
        Ok(Outcome {
            summary: reason::summary(memory.state, &reason, &events, health.status, &line),
            memory,
            fails_prolog,
        })
    }

    fn load_latest(&mut self, boot_id: &[u8]) -> Latest {
        let file = load_baseline(self.directory.file("latest"), boot_id, time_for_a_file());
        let may_be_replaced =
            file.as_ref().err().is_none_or(|error| error.cause() == Cause::Damaged);
        let baseline = self.check(file).flatten();
        Latest {
            was_found: baseline.is_some(),
            baseline: baseline.unwrap_or_else(|| Baseline::empty(boot_id.into())),
            may_be_replaced,
            has_reset: false,
        }
    }

    fn recall(&mut self, boot_id: &[u8], latest: &Latest) -> (Memory, Occasion) {
        let stored = self.directory.load_memory(boot_id, time_for_a_file());
        let stored = self.check(stored);
        // Without this trial, every run with a full disk would pass for the first of a boot, and skip the grace.
        if self.access == Access::Locked && !matches!(stored, Some(Some(_))) {
            self.save_memory(&Memory::default(), boot_id);
        }
        if self.access == Access::Broken {
            return (Memory::default(), Occasion::WithoutMemory);
        }
        let is_readable = stored.is_some();
        let memory = stored.flatten().unwrap_or_default();
        // Release 97222e6 had no state file, so a baseline alone also shows an earlier run in this boot.
        let is_first = is_readable && memory.last_run.is_none() && !latest.was_found;
        (memory, if is_first { Occasion::FirstOfBoot } else { Occasion::Usual })
    }

    /// Reads the ports, and waits for the links after a boot. Returns the verdict.
    fn read(
        &mut self,
        inspector: &mut Inspector,
        latest: &mut Latest,
        run: Occasion,
    ) -> Result<Assessment> {
        let Self { site, end, .. } = *self;
        let wait = if run == Occasion::FirstOfBoot { site.wait } else { Duration::ZERO };
        let end_of_wait = end.earlier_by(TIME_AFTER_WAITS).within(wait);
        let next_deadline = &|| end.earlier_by(TIME_FOR_SLURM).within(site.timeout);
        let mut verdict = Assessment::default();
        // The reader starts each reading with an empty report, which must not lose our own failures.
        let earlier = self.report.failure.take();
        inspector.read_until(end_of_wait, next_deadline, self.report, &mut |inspector| {
            latest.has_reset |= latest.baseline.advance(inspector.sample());
            inspector.assess(None, &[], &mut verdict);
            !verdict.may_mend()
        });
        self.report.failure = self.report.failure.max(earlier);
        inspector.mark_stuck_threads();
        // After a stop signal or a crash, the sample says nothing about the node.
        Deadline::after(Duration::ZERO).sleep()?;
        crash::happened().map_or(Ok(verdict), |crash| Err(Error::new(crash.text())))
    }

    fn jobs(&self, run: Occasion, latest: &Latest) -> Jobs {
        let directory = self.directory;
        let mut running = if self.access == Access::Broken { Vec::new() } else { directory.jobs() };
        for &job in running.iter().filter(|_| self.access == Access::Locked) {
            if run == Occasion::FirstOfBoot {
                directory.forget(job);
            } else if latest.has_reset {
                // A job's baseline cannot show a reset if the counters were zero at its start.
                directory.note_reset(job);
            }
        }
        running.retain(|_| run != Occasion::FirstOfBoot);
        Jobs { running, role: self.site.options.role, own: self.site.job }
    }

    /// The status and the line, as `check` prints them.
    fn line(&self, inspector: &Inspector, verdict: &Assessment) -> Message {
        let mut text =
            message!("{}: {}", verdict.status.name(), line::line(inspector.sample(), verdict));
        for message in self.report.messages() {
            put!(text, "; {}", message);
        }
        text
    }

    fn log_status(&mut self, line: &Message, health: &Health, suspects: &[u64]) {
        let mut text = line.clone();
        reason::name_jobs(if health.news.is_over_limit { suspects } else { &[] }, &mut text);
        match health.status {
            Status::Ok if health.news.is_over_limit => self.log.add(Priority::Notice, &text),
            Status::Ok => {}
            Status::Warning => self.log.add(Priority::Warning, &text),
            Status::Critical => self.log.add(Priority::Error, &text),
            Status::Unknown => {
                self.report.fail(&error!("UNKNOWN"));
                self.log.add(Priority::Error, &text);
            }
        }
    }

    fn check_history(&mut self, inspector: &Inspector) {
        let store = inspector.store();
        if self.access != Access::ReadOnly && !store.is_saved() {
            let mut text = Message::default();
            store.explain(&mut text);
            self.fail(&text.into());
        }
    }

    /// Saves the memory, and only then advances the baseline. Returns whether the memory was saved.
    fn save(&mut self, memory: &Memory, boot_id: &[u8], latest: &Latest, sample: &Sample) -> bool {
        if self.access == Access::Locked {
            self.save_memory(memory, boot_id);
        }
        if self.access == Access::Locked
            && latest.may_be_replaced
            && sample.ports().next().is_some()
        {
            self.check(save_baseline(
                self.directory.file("latest"),
                &latest.baseline,
                time_for_a_file(),
            ));
        }
        self.access == Access::Locked
    }

    fn save_memory(&mut self, memory: &Memory, boot_id: &[u8]) {
        if self.check(self.directory.save_memory(memory, boot_id, time_for_a_file())).is_none() {
            self.access = Access::Broken;
        }
    }

    fn change_jobs(&mut self, changes: Changes, mut baseline: Baseline, sample: &Sample) {
        let directory = self.directory;
        for &job in &changes.forget {
            directory.forget(job);
        }
        for &job in &changes.advance {
            directory.keep_start(job);
        }
        // The last values of a port that is absent are from before the job.
        baseline.records.truncate(sample.ports().count());
        let mut jobs = changes.start.into_iter().chain(changes.advance);
        self.check(jobs.try_for_each(|job| {
            save_baseline(directory.job_file(job), &baseline, time_for_a_file())
        }));
    }

    /// Logs an error and turns it into `None`, for failures that do not stop the run.
    fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.fail(error)).ok()
    }

    pub fn fail(&mut self, error: &Error) {
        self.report.fail(error);
        self.log.add(Priority::Error, error.text());
    }
}

/// Assesses the sample against the baseline in `path`. Returns `None` if that has no usable baseline.
fn assess_since(path: &str, boot_id: &[u8], inspector: &Inspector) -> Option<Assessment> {
    let mut baseline = load_baseline(path, boot_id, time_for_a_file()).ok()??;
    baseline.advance(inspector.sample());
    let note = |name| {
        (Effect::MayHideWarning, message!("{} was not found, so its errors are unknown", name))
    };
    let notes: Vec<_> = baseline.absent_ports(inspector.sample()).map(note).collect();
    let mut assessment = Assessment::default();
    inspector.assess(Some(&baseline), &notes, &mut assessment);
    Some(assessment)
}

/// The deadline for one file operation. It ignores stop signals, so that SIGTERM cannot interrupt a save.
fn time_for_a_file() -> Deadline {
    Deadline::grace(TIME_FOR_A_FILE)
}
