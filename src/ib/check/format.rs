//! What the formats of `check` have in common. Each prints one line of standard output, whatever went wrong,
//! and UNKNOWN for the program's own failures, as a monitoring plugin does.

use crate::ib::sample::Sample;
use crate::ib::verdict::{Assessment, Status};
use crate::run::{Cycle, Reporter};
use crate::text::Out;

pub trait CheckFormat: Sync {
    fn write(&self, outcome: &Outcome, out: &mut Out);

    /// Writes a failure that left nothing to assess. `problem` is its name in JSON. This must not allocate,
    /// because memory may have run out.
    fn write_failure(&self, _problem: &str, text: &str, out: &mut Out) {
        write_line(Status::Unknown, text, &mut |text| out.text(text));
        out.text("\n");
    }
}

/// Everything that a format needs to print the result of one check.
pub struct Outcome<'a> {
    pub sample: &'a Sample,
    pub assessment: &'a Assessment,
    /// `None` without `--since`, and false if that file gave no usable baseline.
    pub has_baseline: Option<bool>,
}

impl Reporter for &'static dyn CheckFormat {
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
    for character in text.chars() {
        // Nagios would read anything after a `|` as performance data.
        write(if character == '|' { '/' } else { character }.encode_utf8(&mut [0; 4]));
    }
}
