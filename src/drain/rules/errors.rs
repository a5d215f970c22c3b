//! The faults that error counters give.
//!
//! A link that goes down adds errors, and so does its repair. Those are excused: they end when the verdict no
//! longer shows them. Other errors need a person. The verdict sees 15 minutes, so the counters are also
//! compared with those of the last run and of a job's start.

use super::faults::{Due, Ends, Fault, Occasion, Rank, Reading, once_known};
use super::jobs;
use super::memory::Memory;
use super::options::Options;
use super::reason::Words;
use crate::ib::counters::Class;
use crate::ib::error_counters::End;
use crate::ib::history::RECENT;
use crate::ib::tally::STEP;
use crate::ib::verdict::{Effect, Finding, NewErrors, Problem, Severity, Subject};

/// What the counters have added since the last run, or during the job that ends.
#[derive(Clone, Copy, Default)]
pub struct News {
    /// Some counter rose by more than its limit, for whatever cause.
    pub is_over_limit: bool,
    pub needs_person: bool,
    /// Some errors are excused, or a person has dealt with them.
    pub is_excused: bool,
}

struct Judge<'a> {
    reading: &'a Reading<'a>,
    memory: &'a mut Memory,
    faults: &'a mut Vec<Fault>,
    /// When errors drain the node. It is `Never` if they only put off a resume.
    due: Due,
    news: News,
}

/// `is_excused` says that all errors since the last run are, except those that the verdict still shows.
pub fn judge(
    reading: &Reading,
    is_excused: bool,
    memory: &mut Memory,
    options: &Options,
    faults: &mut Vec<Fault>,
) -> News {
    let drains = options.drains_on_warning && reading.run != Occasion::WithoutMemory;
    let due = if drains { once_known(reading.verdict.status) } else { Due::Never };
    let mut judge =
        Judge { reading, memory, faults, due, news: News { is_excused, ..News::default() } };
    for (subject, ..) in Subject::ports(reading.sample) {
        if judge.is_explained(reading.since_last_run, subject) {
            judge.memory.port(reading.name_of(subject)).excused_at = Some(reading.past.now);
        }
    }
    if !is_excused {
        judge.since_last_run();
        judge.of_job();
    }
    if drains {
        judge.of_verdict();
    }
    judge.note_faulty_links();
    if judge.news.needs_person {
        jobs::blame(reading.suspects, &mut judge.memory.blamed);
    }
    judge.news
}

impl Judge<'_> {
    fn since_last_run(&mut self) {
        let findings = self.reading.since_last_run;
        for of_subject in findings.chunk_by(|a, b| a.subject == b.subject) {
            let subject = of_subject[0].subject;
            let is_explained = self.is_explained(findings, subject);
            let mut unexcused = Vec::new();
            for (finding, new) in new_errors(of_subject) {
                let is_excused = is_explained && may_be_excused(new);
                self.news.is_excused |= is_excused;
                if finding.effect != Effect::Warns {
                    continue;
                }
                self.news.is_over_limit = true;
                let is_unexcused = !is_link_down(new) && !is_excused;
                let due = if is_link_down(new) { self.due_of_link(subject) } else { Due::Never };
                // Errors that are kept are named by the memory.
                let is_named = is_unexcused && self.due == Due::Never;
                let rank = if is_named { Rank::Errors } else { Rank::Aside };
                self.add(finding, rank, due, Ends::AfterCleanCheck);
                if is_unexcused && !is_named {
                    unexcused.push(finding);
                }
            }
            self.news.needs_person |= self.keep(&unexcused);
        }
    }

    /// The run that first saw a link down has dealt with it, so only errors are summed over a job.
    fn of_job(&mut self) {
        let findings = self.reading.of_job;
        for of_subject in findings.chunk_by(|a, b| a.subject == b.subject) {
            let is_explained = self.is_explained(findings, of_subject[0].subject);
            let unexcused: Vec<&Finding> = too_many(of_subject)
                .filter(|(_, new)| !(is_link_down(new) || (is_explained && may_be_excused(new))))
                .map(|(finding, _)| finding)
                .collect();
            self.news.is_over_limit |= !unexcused.is_empty();
            if self.due != Due::Never {
                self.news.needs_person |= self.keep(&unexcused);
            }
        }
    }

    /// Errors that drip may pass the limit in 15 minutes, though never between two runs.
    fn of_verdict(&mut self) {
        let reading = self.reading;
        for of_subject in reading.verdict.findings.chunk_by(|a, b| a.subject == b.subject) {
            let subject = of_subject[0].subject;
            let of_node = self.memory.excused_at;
            let port = self.memory.port(reading.name_of(subject));
            if port.errors.is_some() {
                continue;
            }
            let of_link =
                port.excused_at.max(reading.standing(subject).and_then(|it| it.last_down));
            let mut unexcused = Vec::new();
            for (finding, new) in too_many(of_subject) {
                let excused_at = of_node.max(of_link.filter(|_| may_be_excused(new)));
                // The history dates errors that come close together at the last of them.
                if excused_at.is_some_and(|time| new.first <= time.after(STEP)) {
                    self.add(
                        finding,
                        Rank::Errors,
                        self.due_of_link(subject),
                        Ends::AfterQuiet(RECENT),
                    );
                } else {
                    unexcused.push(finding);
                }
            }
            let has_risen = new_errors(reading.since_last_run).any(|(it, _)| it.subject == subject);
            self.news.needs_person |= self.keep(&unexcused) && has_risen;
        }
    }

    /// A link that went down counts as faulty until the subnet manager has brought it up again.
    fn note_faulty_links(&mut self) {
        let reading = self.reading;
        for (subject, _, port) in Subject::ports(reading.sample) {
            let known = self.memory.port(reading.name_of(subject));
            let is_coming_up =
                known.in_init_since.is_some() && (known.was_faulty || went_down(reading, subject));
            known.was_faulty = is_faulty(&reading.verdict.findings, subject)
                || is_coming_up
                || (known.was_faulty && port.link.state.is_none());
        }
    }

    fn is_explained(&mut self, findings: &[Finding], subject: Subject) -> bool {
        self.memory.port(self.reading.name_of(subject)).was_faulty
            || is_faulty(&self.reading.verdict.findings, subject)
            || link_downs(findings, subject).next().is_some()
    }

    /// The grace of a port that awaits the subnet manager covers its link downs, and what came with them.
    fn due_of_link(&self, subject: Subject) -> Due {
        let mut problems = self.reading.verdict.states_of(subject);
        if problems.any(|it| *it == Problem::NoSubnetManager) { Due::Never } else { self.due }
    }

    fn add(&mut self, finding: &Finding, rank: Rank, due: Due, ends: Ends) {
        self.faults.push(Fault { rank, due, ends, words: Words::of(self.reading, finding) });
    }

    /// Remembers the errors of one subject until a person resumes the node. Returns whether there are any.
    fn keep(&mut self, findings: &[&Finding]) -> bool {
        let Some(first) = findings.first() else { return false };
        let port = self.memory.port(self.reading.name_of(first.subject));
        port.errors.get_or_insert_with(|| Words::of_all(self.reading, findings));
        true
    }
}

/// Whether our end of the link went down since the last run. The peer may show the same one a run later.
pub fn went_down(reading: &Reading, subject: Subject) -> bool {
    link_downs(reading.since_last_run, subject).any(|new| new.end == End::Near)
}

fn new_errors(findings: &[Finding]) -> impl Iterator<Item = (&Finding, &NewErrors)> {
    findings.iter().filter_map(|finding| match &finding.problem {
        Problem::NewErrors(new) => Some((finding, new)),
        _ => None,
    })
}

fn too_many(findings: &[Finding]) -> impl Iterator<Item = (&Finding, &NewErrors)> {
    new_errors(findings).filter(|(finding, _)| finding.effect == Effect::Warns)
}

fn link_downs(findings: &[Finding], subject: Subject) -> impl Iterator<Item = &NewErrors> {
    let own = new_errors(findings).filter(move |(finding, _)| finding.subject == subject);
    own.map(|(_, new)| new).filter(|new| new.class == Class::LinkDown && new.is_judged)
}

/// A counter that has just filled hides all later errors, so nothing excuses it.
fn may_be_excused(new: &NewErrors) -> bool {
    new.class == Class::Link && !new.is_saturated
}

fn is_link_down(new: &NewErrors) -> bool {
    new.class == Class::LinkDown && !new.is_saturated
}

/// A slow port on a node that has enough others stays in use, so its errors are not excused.
fn is_faulty(findings: &[Finding], subject: Subject) -> bool {
    findings.iter().filter(|finding| finding.subject == subject).any(|finding| {
        match finding.problem {
            Problem::Down | Problem::Disabled => true,
            Problem::NoSubnetManager | Problem::Flapping(_) => false,
            _ => finding.severity == Severity::Critical,
        }
    })
}
