//! One run of the hook: reads the ports, assesses them, updates Slurm,
//! and saves the state for the next run.

use std::time::Duration;

use super::action::{Controller, Run};
use super::decision::needs_slurm;
use super::directory::Directory;
use super::health::{Health, Reading};
use super::job_log::log_job;
use super::log::{Log, Priority};
use super::memory::{Contact, Memory, State};
use super::options::{Options, Role};
use super::reason;
use super::scontrol::Scontrol;
use crate::error::{Error, Result, error};
use crate::ib::check::{Stored, line};
use crate::ib::history::boot_id;
use crate::ib::inspector::{Inspector, Setup};
use crate::ib::sample::Sample;
use crate::ib::verdict::{Assessment, Status};
use crate::os::crash;
use crate::os::deadline::Deadline;
use crate::os::tool::Tool;
use crate::run::Report;
use crate::text::{Message, message, put};
use crate::uptime::Uptime;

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
    /// `--dry-run` is on the command line.
    /// Nothing is saved, so that the next real run still sees new errors.
    pub is_manual_dry_run: bool,
    /// An invalid setting that is reported, but does not stop the run.
    pub setting_error: Option<Error>,
}

pub struct Hook<'a> {
    pub site: &'a Site,
    pub directory: Directory,
    pub end: Deadline,
    pub log: &'a mut Log,
    pub report: &'a mut Report,
}

pub struct Outcome {
    pub memory: Memory,
    /// The status line, as `check` prints it.
    pub line: Message,
    pub fails_prolog: bool,
}

impl Hook<'_> {
    /// The caller holds the lock.
    pub fn run(&mut self, mut setup: Setup) -> Result<Outcome> {
        let (Site { options, is_manual_dry_run, .. }, directory) = (self.site, self.directory);
        let (boot_id, path) = (boot_id()?, Some(directory.file("latest")));
        let mut latest = Stored::load(path, path, self.time_for_a_file());
        let stored = directory.load_memory(&boot_id, self.time_for_a_file());
        // Older releases had no state file, so a baseline alone also shows an earlier run in this boot.
        let is_first_of_boot = matches!(stored, Ok(None)) && !latest.is_compared();
        let mut memory = self.check(stored).flatten().unwrap_or_default();

        setup.state_dir.get_or_insert(directory.0);
        setup.state_dir.take_if(|_| *is_manual_dry_run);
        let mut inspector = Inspector::new(setup);
        let (assessment, line) = self.read(&mut inspector, &mut latest, is_first_of_boot)?;
        let sample = inspector.sample();

        let mut jobs = directory.jobs();
        if is_first_of_boot && !is_manual_dry_run {
            jobs.drain(..).for_each(|job| directory.forget(job));
        }
        // A job's baseline cannot show a reset if the counters were zero at its start.
        if latest.has_reset {
            jobs.iter().for_each(|&job| directory.note_reset(job));
        }
        let ending_job =
            self.site.job.filter(|job| options.role == Role::Epilog && jobs.contains(job));
        let of_job =
            ending_job.and_then(|job| self.assess_since(directory.job_file(job), &inspector));
        let reading = Reading {
            sample,
            stated: inspector.stated(),
            past: inspector.past(),
            assessment: &assessment,
            of_job: of_job.as_ref().map_or(&[], |assessment| &assessment.findings),
            suspects: if ending_job.is_some() { ending_job.as_slice() } else { &jobs },
            is_first_of_boot,
            now: Uptime::now(),
        };
        let mut health = Health::of(&reading, &mut memory, options);
        self.log_status(&line, &health, reading.suspects);
        if let Some(job) = ending_job {
            let since_start = self.assess_since(directory.start_file(job), &inspector);
            let assessment = since_start.as_ref().or(of_job.as_ref());
            log_job(self.log, job, sample, assessment, directory.had_reset(job));
        }

        // Save the errors in the state file before the baseline advances past them. Save `Unsure` too,
        // so that if this run is killed during a call to Slurm, the next run asks for the outcome.
        let asks_slurm = needs_slurm(&health, &memory, options);
        let mut is_saved = true;
        if asks_slurm && !is_manual_dry_run {
            let contact = memory.contact;
            if contact == Contact::Sure {
                memory.contact = Contact::Unsure;
            }
            is_saved = self.save(&memory, &boot_id, &latest, sample);
            memory.contact = contact;
        } else if *is_manual_dry_run && !asks_slurm {
            // Force a query, because someone who tries the hook by hand wants to know that scontrol works.
            memory.contact = Contact::NotYet;
        }
        let had_new_errors = health.has_new_errors;
        let slurm: &mut dyn Controller =
            &mut Scontrol { tool: &self.site.scontrol, node: &self.site.node, end: self.end };
        let result =
            Run { health: &mut health, memory: &mut memory, options, slurm, log: self.log }
                .settle();
        let is_drained = self.check(result).is_some() && memory.state == State::Drained;
        let fails_prolog = options.fails_prolog
            && !options.is_dry_run
            && (options.role, health.status, is_drained) == (Role::Prolog, Status::Critical, true);

        if !is_manual_dry_run && is_saved && self.save(&memory, &boot_id, &latest, sample) {
            // Advance the jobs' baselines, so that no Epilog reports errors that were already handled.
            // Errors that an Epilog found are the exception, so that every job that saw them is named.
            let is_dealt_with = health.has_excused_errors
                || (had_new_errors && !(ending_job.is_some() && health.has_found_errors));
            self.update_jobs(
                if is_dealt_with { &jobs } else { &[] },
                !fails_prolog && sample.ports().next().is_some(),
                &latest,
                sample,
            );
        }
        Ok(Outcome { memory, line, fails_prolog })
    }

    /// Reads the ports, and waits for the links after a boot.
    /// Returns the last assessment and its status line.
    fn read(
        &mut self,
        inspector: &mut Inspector,
        latest: &mut Stored,
        is_first_of_boot: bool,
    ) -> Result<(Assessment, Message)> {
        let (criteria, end) = (self.site, self.end);
        let wait = if is_first_of_boot { criteria.wait } else { Duration::ZERO };
        let end_of_wait = end.earlier_by(TIME_AFTER_WAITS).within(wait);
        let next_deadline = &|| end.earlier_by(TIME_FOR_SLURM).within(criteria.timeout);
        let mut assessment = Assessment::default();
        inspector.read_until(end_of_wait, next_deadline, self.report, &mut |inspector| {
            latest.advance(inspector.sample());
            latest.assess(inspector, &mut assessment);
            !assessment.may_mend()
        });
        let mut line = message!("{}: ", assessment.status.name());
        put!(line, "{}", line::line(inspector.sample(), &assessment));
        self.report.messages().iter().for_each(|text| put!(line, "; {}", text));
        inspector.mark_stuck_threads();
        // After a stop signal or a crash, the sample says nothing about the node.
        Deadline::after(Duration::ZERO).sleep()?;
        crash::happened().map_or(Ok((assessment, line)), |crash| Err(Error::new(crash.text())))
    }

    /// Assesses the sample against the baseline in `path`. Returns `None` if that has no usable baseline.
    fn assess_since(&self, path: &'static str, inspector: &Inspector) -> Option<Assessment> {
        let (mut stored, mut assessment) =
            (Stored::load(Some(path), None, self.time_for_a_file()), Assessment::default());
        stored.is_compared().then_some(())?;
        stored.advance(inspector.sample());
        stored.note_absent_ports(inspector.sample());
        stored.assess(inspector, &mut assessment);
        Some(assessment)
    }

    fn log_status(&mut self, line: &Message, health: &Health, suspects: &[u64]) {
        let mut text = line.clone();
        reason::name_jobs(if health.has_new_errors { suspects } else { &[] }, &mut text);
        match health.status {
            Status::Ok => {}
            Status::Warning => self.log.add(Priority::Warning, text),
            Status::Critical => self.log.add(Priority::Error, text),
            Status::Unknown => {
                self.report.fail(&error!("UNKNOWN"));
                self.log.add(Priority::Error, text);
            }
        }
    }

    /// Saves the memory, and only then advances the baseline. Returns whether the memory was saved.
    fn save(&mut self, memory: &Memory, boot_id: &[u8], latest: &Stored, sample: &Sample) -> bool {
        let result = self.directory.save_memory(memory, boot_id, self.time_for_a_file());
        let is_saved = self.check(result).is_some();
        if is_saved {
            self.check(latest.save(latest.baseline(), sample, self.time_for_a_file()));
        }
        is_saved
    }

    /// Advances the baselines of `jobs` to the current counters,
    /// and records the start or end of our own job.
    fn update_jobs(&mut self, jobs: &[u64], may_start: bool, latest: &Stored, sample: &Sample) {
        let directory = self.directory;
        let starting =
            self.site.job.filter(|_| self.site.options.role == Role::Prolog && may_start);
        jobs.iter().for_each(|&job| directory.keep_start(job));
        // A job that is requeued starts again under the same number.
        if let Some(job) = self.site.job.filter(|_| self.site.options.role != Role::HealthCheck) {
            directory.forget(job);
        }
        for &job in jobs.iter().filter(|&&job| Some(job) != self.site.job).chain(&starting) {
            self.check(latest.save_for_job(
                directory.job_file(job),
                sample,
                self.time_for_a_file(),
            ));
        }
    }

    /// Logs an error and turns it into `None`, for failures that do not stop the run.
    fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.fail(error)).ok()
    }

    pub fn fail(&mut self, error: &Error) {
        self.report.fail(error);
        self.log.add(Priority::Error, message!("{}", error.text()));
    }

    /// The deadline for one file operation.
    /// It ignores stop signals, so that SIGTERM cannot interrupt a save.
    fn time_for_a_file(&self) -> Deadline {
        Deadline::grace(TIME_FOR_A_FILE)
    }
}
