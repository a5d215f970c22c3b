//! `check`'s one line: the faults from the worst down, the counts, and any remarks.

use super::format::{CheckFormat, Outcome, write_line};
use crate::ib::error_counters::End;
use crate::ib::name::Name;
use crate::ib::peer::FarEnd;
use crate::ib::sample::Sample;
use crate::ib::verdict::{Assessment, Count, Effect, Finding, Gap, Problem, Status, Subject};
use crate::text::{Lossy, Message, Out, message, plural, put};

/// A clause names no more ports than this, since a switchdev device may have hundreds.
const MAX_SUBJECTS: usize = 16;

/// Clauses are printed in this order, except that the ones that decided the status come first.
#[derive(Clone, Copy, PartialEq)]
enum Rank {
    /// A fault of the fabric.
    Failed,
    /// Any other port that is down or slow.
    Unhealthy,
    /// Ports that are not there, or not of the expected layer.
    Missing,
    Disabled,
    Unreadable,
    Warning,
    /// A remark does not change the status, and comes after the counts.
    Remark,
}

/// One part of the line: a text, and all the ports or devices that it applies to.
struct Clause {
    rank: Rank,
    subjects: Message,
    subject_count: usize,
    text: Message,
}

pub struct Line;

impl CheckFormat for Line {
    fn write(&self, outcome: &Outcome, out: &mut Out) {
        write(outcome, &mut |text| out.text(text));
        out.text("\n");
    }
}

/// Writes the status and the line.
pub(super) fn write(outcome: &Outcome, write: &mut dyn FnMut(&str)) {
    write_line(outcome.assessment.status, &line(outcome.sample, outcome.assessment), write);
}

/// The line, without its status.
pub fn line(sample: &Sample, assessment: &Assessment) -> Message {
    let clauses = clauses(sample, assessment);
    let with_rank = |rank: Rank| clauses.iter().filter(move |clause| clause.rank == rank);
    let first = match assessment.status {
        Status::Ok | Status::Critical => Rank::Failed,
        Status::Warning => Rank::Warning,
        Status::Unknown => Rank::Unreadable,
    };
    let rest = [
        Rank::Failed,
        Rank::Unhealthy,
        Rank::Missing,
        Rank::Disabled,
        Rank::Unreadable,
        Rank::Warning,
    ];
    let mut line = Message::default();
    for rank in [first].into_iter().chain(rest.into_iter().filter(|&rank| rank != first)) {
        for clause in with_rank(rank) {
            clause.write(&mut line);
            put!(line, "; ");
        }
    }
    counts(&assessment.count, &mut line);
    advise(assessment, &mut line);
    for clause in with_rank(Rank::Remark) {
        put!(line, "; ");
        clause.write(&mut line);
    }
    line
}

/// Names the flag that settles a suspicion.
fn advise(assessment: &Assessment, line: &mut Message) {
    let suspicions = assessment.findings.iter().filter(|it| it.effect == Effect::Suspects);
    let is_of_rate = |finding: &Finding| matches!(finding.problem, Problem::Slow(_));
    if suspicions
        .clone()
        .any(|it| !is_of_rate(it) && !matches!(it.problem, Problem::BondDegraded(_)))
    {
        match assessment.count.is_stated {
            true => put!(line, "; say with --expect-link-layer which is the fabric"),
            false => put!(line, "; say with --expect-ports how many should be up"),
        }
    }
    if suspicions.clone().any(is_of_rate) {
        put!(line, "; say with --expect-rate what is fast enough");
    }
}

/// Writes `7 of 8 ports healthy`.
pub fn counts(count: &Count, text: &mut Message) {
    let whole = count.whole();
    let bound = if count.healthy.exact().is_some() { "" } else { "at least " };
    put!(
        text,
        "{}{} of {} port{} healthy",
        bound,
        count.healthy.at_least,
        whole,
        plural(whole as usize)
    );
}

/// Describes a single finding, worded as in the line.
pub fn sentence(
    sample: &Sample,
    assessment: &Assessment,
    finding: &Finding,
    far_end: Option<FarEnd>,
) -> Message {
    let text = predicate(sample, std::slice::from_ref(finding));
    let mut clause = Clause::new(Rank::Remark, text);
    let mut sentence = Message::default();
    clause.add_subject(assessment.name_of(sample, finding.subject), far_end, "");
    clause.write(&mut sentence);
    // It comes last, since `sinfo -R` shows only the start of a reason.
    put!(sentence, "{}", cable(assessment, finding));
    sentence
}

/// Gives ` (cable R07-C12, serial MT2319FT012)`, as far as the plan and the history know these.
fn cable(assessment: &Assessment, finding: &Finding) -> Message {
    match (
        assessment.cable_of(finding).map(Lossy),
        assessment.serial_of(finding.subject).map(Lossy),
    ) {
        (Some(label), Some(serial)) => message!(" (cable {}, serial {})", label, serial),
        (Some(label), None) => message!(" (cable {})", label),
        (None, Some(serial)) => message!(" (serial {})", serial),
        (None, None) => Message::default(),
    }
}

fn clauses(sample: &Sample, assessment: &Assessment) -> Vec<Clause> {
    let mut clauses: Vec<Clause> = Vec::new();
    for group in assessment.findings.chunk_by(are_listed_together) {
        let Some(finding) = group.first() else { continue };
        let Some(rank) = Rank::of(finding) else { continue };
        let text = predicate(sample, group);
        let is_same = |clause: &Clause| clause.rank == rank && clause.text == text;
        let index = clauses.iter().position(is_same).unwrap_or_else(|| {
            clauses.push(Clause::new(rank, text));
            clauses.len() - 1
        });
        clauses[index].add_subject(
            assessment.name_of(sample, finding.subject),
            assessment.end_of(finding),
            &cable(assessment, finding),
        );
    }
    clauses
}

/// New errors of one port share one verb: `added 900 symbol_error, 2 link_downed`.
fn are_listed_together(a: &Finding, b: &Finding) -> bool {
    matches!((&a.problem, &b.problem), (Problem::NewErrors(x), Problem::NewErrors(y)) if x.end == y.end)
        && (a.subject, a.effect) == (b.subject, b.effect)
}

/// The text that follows the port's or device's name, for a group of findings that are listed together.
fn predicate(sample: &Sample, group: &[Finding]) -> Message {
    let mut text = Message::default();
    let [first, others @ ..] = group else { return text };
    if (first.subject, &first.problem) == (Subject::Node, &Problem::Unreadable) {
        put!(text, "some ports ");
    }
    first.problem.describe(first.subject.port(sample), &mut text);
    for other in others {
        if let Problem::NewErrors(errors) = &other.problem {
            put!(text, ", ");
            errors.describe(&mut text);
        }
    }
    if first.problem.end() == Some(End::Far) {
        put!(text, " at the far end");
    }
    text
}

impl Rank {
    fn of(finding: &Finding) -> Option<Self> {
        Some(match (finding.effect, &finding.problem) {
            (Effect::Repeat, _) => return None,
            (_, Problem::Missing(_) | Problem::NotChecked(Gap::OtherLayer(_))) => Self::Missing,
            (Effect::Remark, _) => Self::Remark,
            (Effect::Fails, _) => Self::Failed,
            (Effect::CostsPort, Problem::Disabled) => Self::Disabled,
            (Effect::CostsPort, _) => Self::Unhealthy,
            (Effect::Warns | Effect::Suspects, _) => Self::Warning,
            (Effect::MayCostPort | Effect::MayHideWarning | Effect::HidesAnything, _) => {
                Self::Unreadable
            }
        })
    }
}

impl Clause {
    fn new(rank: Rank, text: Message) -> Self {
        Self { rank, subjects: Message::default(), subject_count: 0, text }
    }

    fn add_subject(&mut self, name: Option<Name>, far_end: Option<FarEnd>, cable: &str) {
        let Some(name) = name else { return };
        self.subject_count += 1;
        if self.subject_count > MAX_SUBJECTS {
            return;
        }
        let separator = if self.subject_count > 1 { ", " } else { "" };
        put!(self.subjects, "{}{}", separator, name);
        if let Some(far_end) = far_end {
            put!(self.subjects, " to {}", far_end);
        }
        put!(self.subjects, "{}", cable);
    }

    fn write(&self, line: &mut Message) {
        if self.subject_count > 0 {
            put!(line, "{} ", self.subjects);
        }
        if self.subject_count > MAX_SUBJECTS {
            put!(line, "and {} more ", self.subject_count - MAX_SUBJECTS);
        }
        put!(line, "{}", self.text);
    }
}
