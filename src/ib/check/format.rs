//! Prints `check`'s result as a monitoring plugin does: on one line of standard output, whatever
//! went wrong, and with UNKNOWN for its own failures.

use super::line;
#[cfg(feature = "full")]
use super::{json, performance};
use crate::ib::sample::Sample;
use crate::ib::verdict::{Assessment, Status};
use crate::run::{Cycle, Reporter};
use crate::text::Out;

/// What `--format` asks for.
#[derive(Clone, Copy, Default)]
pub enum CheckFormat {
    #[default]
    Line,
    #[cfg(feature = "full")]
    Nagios,
    #[cfg(feature = "full")]
    Json,
}

/// Everything that a format needs to print the result of one check.
pub struct Outcome<'a> {
    pub sample: &'a Sample,
    pub assessment: &'a Assessment,
    /// `None` without `--since`, and false if that file gave no usable baseline.
    pub has_baseline: Option<bool>,
}

impl CheckFormat {
    pub(super) fn write(self, outcome: &Outcome, out: &mut Out) {
        let Outcome { sample, assessment, .. } = *outcome;
        let line = line::line(sample, assessment);
        match self {
            Self::Line => write_line(assessment.status, &line, &mut |text| out.text(text)),
            #[cfg(feature = "full")]
            Self::Nagios => {
                write_line(assessment.status, &line, &mut |text| out.text(text));
                performance::write(outcome, out);
            }
            #[cfg(feature = "full")]
            Self::Json => json::write(outcome, &line, out),
        }
        out.text("\n");
    }

    /// Writes a failure that left nothing to assess. `problem` is its name in JSON. This function must not
    /// allocate, because memory may have run out.
    #[cfg_attr(not(feature = "full"), allow(unused_variables))]
    pub fn write_failure(self, problem: &str, text: &str, out: &mut Out) {
        match self {
            #[cfg(feature = "full")]
            Self::Json => json::write_failure(problem, text, out),
            _ => write_line(Status::Unknown, text, &mut |text| out.text(text)),
        }
        out.text("\n");
    }
}

impl Reporter for CheckFormat {
    fn render_alone(&self, cycle: &Cycle, out: &mut Out) {
        let text = cycle.report.messages().first().map_or("", |text| text);
        self.write_failure("not_checked", text, out);
    }

    fn failure_code(&self) -> u8 {
        Status::Unknown as u8
    }

    fn logs_messages(&self) -> bool {
        false
    }
}

pub(super) fn write_line(status: Status, text: &str, write: &mut dyn FnMut(&str)) {
    write(status.name());
    write(": ");
    // Nagios would read anything after a `|` as performance data.
    text.chars().for_each(|c| write(if c == '|' { '/' } else { c }.encode_utf8(&mut [0; 4])));
}
