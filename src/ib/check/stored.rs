//! Loads and saves the baseline for `--since` and `--save`.
//!
//! Both run on a separate thread, so that a file on a dead mount cannot stop `check` from reporting CRITICAL.
//!
//! A file is replaced only if it was read, or is damaged. After any other failure it may still hold the only
//! record of errors that have not been reported yet.

use rustix::fs::FileType;
use rustix::io::Errno;

use crate::error::{Cause, Error, Result};
use crate::ib::baseline::Baseline;
use crate::ib::history::boot_id;
use crate::ib::inspector::Inspector;
use crate::ib::sample::Sample;
use crate::ib::verdict::{Assessment, Effect};
use crate::os::blocking;
use crate::os::deadline::Deadline;
use crate::os::fs::{self, CWD};
use crate::os::input::Input;
use crate::os::output::Output;
use crate::scan::window::{Buffer, Window};
use crate::text::{Message, message};

/// What the files of `--since` and `--save` held when the run began, and what the readings have added.
#[derive(Default)]
pub struct Stored {
    /// Empty if no baseline from this boot was found.
    baseline: Baseline,
    /// The baseline comes from `--since`, so the error counters are compared with it.
    is_compared: bool,
    /// The path of `--save`, unless that file must stay as it is.
    target: Option<&'static str>,
    notes: Vec<(Effect, Message)>,
}

impl Stored {
    pub fn load(
        since: Option<&'static str>,
        save: Option<&'static str>,
        deadline: Deadline,
    ) -> Self {
        let mut stored = Self { target: save, ..Self::default() };
        if since.or(save).is_none() {
            return stored;
        }
        match boot_id() {
            Ok(id) => stored.baseline = Baseline::empty(id),
            Err(error) => {
                stored.fail(Effect::HidesAnything, &error);
                return stored;
            }
        }
        if let Some(path) = since {
            match stored.adopt(load(path, false, deadline)) {
                Ok(None) => stored.is_compared = true,
                Ok(Some(why)) => {
                    stored.note(Effect::Remark, &message!("no baseline: {} {}", path, why))
                }
                Err(error) => stored.fail(Effect::HidesAnything, &error),
            }
        }
        if let Some(path) = stored.target.filter(|_| save != since)
            && let Err(error) = stored.adopt(load(path, true, deadline))
            && error.cause() != Cause::Damaged
        {
            stored.fail(Effect::MayHideWarning, &error.remedy("not saved"));
        }
        stored
    }

    pub fn is_compared(&self) -> bool {
        self.is_compared
    }

    pub fn baseline(&self) -> &Baseline {
        &self.baseline
    }

    /// Call this once for each reading.
    pub fn advance(&mut self, sample: &Sample) {
        if self.is_compared || self.target.is_some() {
            self.baseline.advance(sample);
        }
    }

    /// Puts into a baseline that will be saved which ports have been active.
    pub fn note_active_ports(&mut self, inspector: &Inspector) {
        if self.target.is_some() {
            self.baseline.active_ports =
                inspector.active_ports(self.is_compared.then_some(&self.baseline));
        }
    }

    pub fn assess(&self, inspector: &Inspector, assessment: &mut Assessment) {
        inspector.assess(self.is_compared.then_some(&self.baseline), &self.notes, assessment);
    }

    /// Writes `baseline` to the file of `--save`, unless the sample has no ports.
    pub fn save(&self, baseline: &Baseline, sample: &Sample, deadline: Deadline) -> Result<()> {
        let target = self.target.filter(|_| sample.ports().next().is_some());
        target.map_or(Ok(()), |path| save(baseline.clone(), path, deadline))
    }

    /// Adds a note if the node's history should have been saved, and was not.
    pub fn note_history(&mut self, inspector: &Inspector) {
        let store = inspector.store();
        if !store.is_saved() && !store.lacks_rights() {
            let mut text = Message::default();
            store.explain(&mut text);
            self.notes.push((Effect::Remark, text));
        }
    }

    pub fn note(&mut self, effect: Effect, text: &str) {
        self.notes.push((effect, message!("{}", text)));
    }

    /// Adopts a loaded baseline, unless one came from `--since`. Returns the reason if the file is unusable.
    fn adopt(&mut self, file: Result<Option<Baseline>>) -> Result<Option<&'static str>> {
        match file? {
            None => return Ok(Some("does not exist")),
            Some(old) if old.boot_id != self.baseline.boot_id => {
                return Ok(Some("is from another boot"));
            }
            Some(_) if self.is_compared => {}
            Some(old) => self.baseline = old,
        }
        Ok(None)
    }

    fn fail(&mut self, effect: Effect, error: &Error) {
        self.target.take_if(|_| error.cause() != Cause::Damaged);
        self.note(effect, error.text());
    }
}

/// Returns `None` if there is no such file, or if it is the target of `--save` and is a pipe or the like.
fn load(path: &'static str, is_target: bool, deadline: Deadline) -> Result<Option<Baseline>> {
    let load = move || {
        if is_target && (path == "-" || is_special(path)) {
            return Ok(None);
        }
        read_baseline(path, deadline)
    };
    blocking::run(deadline, Box::new(load)).map_err(|error| error.at(path))
}

/// Returns `None` if there is no such file. On a dead mount it never returns.
pub fn read_baseline(path: &str, deadline: Deadline) -> Result<Option<Baseline>> {
    let mut input = match Input::file(path, deadline) {
        Err(error) if error.cause() == Cause::System(Errno::NOENT) => return Ok(None),
        other => other?,
    };
    let mut fill = |buffer: &mut [u8]| input.read(buffer);
    match Window::saved(&mut Buffer::default(), &mut fill)
        .and_then(|mut text| Baseline::scan(&mut text))
    {
        Err(error) if error.cause() == Cause::Other => Err(error.with_cause(Cause::Damaged)),
        other => other.map(Some),
    }
}

fn save(baseline: Baseline, path: &'static str, deadline: Deadline) -> Result<()> {
    let save = move || {
        // Writing through a symlink to a file would not be atomic, so the symlink itself is replaced.
        let output = if is_special(path) { Output::File(path) } else { Output::Textfile(path) };
        output.publish(&|| deadline, &|out| baseline.write(out))
    };
    blocking::run(deadline, Box::new(save)).map_err(|error| match error.cause() {
        Cause::TimedOut => error.at(path),
        _ => error,
    })
}

fn is_special(path: &str) -> bool {
    fs::status(CWD, path.as_bytes())
        .is_ok_and(|status| fs::file_type(&status) != FileType::RegularFile)
}
