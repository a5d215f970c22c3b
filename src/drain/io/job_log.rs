//! The line that an Epilog logs about its job.

use super::syslog::{Log, Priority};
use crate::ib::check::line;
use crate::ib::counters::Class;
use crate::ib::sample::Sample;
use crate::ib::verdict::{Assessment, Effect, Gap, Problem};
use crate::text::{message, put};

/// Logs the errors that the job added, even those below the limits, and what could not be counted.
pub fn log_job(
    log: &mut Log,
    job: u64,
    sample: &Sample,
    assessment: Option<&Assessment>,
    had_reset: bool,
) {
    let mut text = message!(
        "{}",
        if had_reset { "counters were reset, so errors may be missing" } else { "" }
    );
    for (assessment, finding) in
        assessment.iter().flat_map(|all| all.findings.iter().map(move |it| (all, it)))
    {
        let is_logged = match &finding.problem {
            Problem::NewErrors(new) => matches!(new.class, Class::Link | Class::LinkDown),
            Problem::NotChecked(gap) => {
                matches!(gap, Gap::Baseline(_) | Gap::Full(_) | Gap::UnreadableCounters)
            }
            _ => finding.effect == Effect::MayHideWarning,
        };
        if is_logged {
            put!(
                text,
                "{}{}",
                if text.is_empty() { "" } else { "; " },
                line::sentence(sample, assessment, finding, assessment.end_of(finding))
            );
        }
    }
    let (priority, text) = match assessment {
        None => (Priority::Notice, "its baseline could not be read"),
        Some(_) if text.is_empty() => (Priority::Info, "no link errors or link downs"),
        Some(_) => (Priority::Notice, &*text),
    };
    log.add_about(priority, message!("job {}: ", job), text);
}
