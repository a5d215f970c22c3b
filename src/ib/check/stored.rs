//! Loads and saves the baseline for `--since` and `--save`.
//!
//! Both run on a separate thread, so that a file on a dead mount cannot stop `check` from reporting CRITICAL.
//!
//! A file is replaced only if it was read, or is damaged. After any other failure it may still hold the only
//! record of errors that have not been reported yet.

use rustix::fs::FileType;
use rustix::io::Errno;

use crate::error::{Cause, Error, Result, error};
use crate::ib::baseline::{Baseline, is_boot_id};
use crate::ib::sample::Sample;
use crate::ib::verdict::Effect;
use crate::os::blocking;
use crate::os::deadline::Deadline;
use crate::os::fs::{self, CWD};
use crate::os::input::Input;
use crate::os::output::Output;
use crate::scan::window::{Buffer, Window};
use crate::text::{Message, message};

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// What the files of `--since` and `--save` held when the run began.
#[derive(Default)]
pub struct Stored {
    /// Empty if no baseline from this boot was found.
    baseline: Baseline,
    /// The baseline comes from `--since`, so the error counters are compared with it.
    is_compared: bool,
    /// The path of `--save`, unless that file must stay as it is.
    target: Option<&'static str>,
    pub notes: Vec<(Effect, Message)>,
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

    pub fn baseline_to_compare(&self) -> Option<&Baseline> {
        self.is_compared.then_some(&self.baseline)
    }

    /// Saves nothing if the sample has no ports.
    pub fn save(&self, sample: &Sample, deadline: Deadline) -> Result<()> {
        let target = self.target.filter(|_| sample.ports().next().is_some());
        target.map_or(Ok(()), |path| save(self.baseline.advanced_to(sample), path, deadline))
    }

    /// Saves a job's baseline. It leaves out absent ports, whose last values are from before the job.
    pub fn save_for_job(
        &self,
        path: &'static str,
        sample: &Sample,
        deadline: Deadline,
    ) -> Result<()> {
        save(self.baseline.of_present_ports(sample), path, deadline)
    }

    /// Adds a note for each port that is in the baseline but not in the sample.
    pub fn note_absent_ports(&mut self, sample: &Sample) {
        self.baseline.for_each_absent_port(sample, &mut |name| {
            let text = message!("{} was not found, so its errors are unknown", name);
            self.notes.push((Effect::MayHideWarning, text));
        });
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

/// Counters restart from zero at boot, so a baseline is valid only for the boot that saved it.
pub fn boot_id() -> Result<Vec<u8>> {
    let id = fs::read_short(CWD, BOOT_ID.as_bytes()).map_err(Error::from);
    id.and_then(|id| if is_boot_id(&id) { Ok(id) } else { Err(error!("garbled")) })
        .map_err(|error| error.at(BOOT_ID))
}

/// Returns `None` if there is no such file, or if it is the target of `--save` and is a pipe or the like.
fn load(path: &'static str, is_target: bool, deadline: Deadline) -> Result<Option<Baseline>> {
    let load = move || {
        if is_target && (path == "-" || is_special(path)) {
            return Ok(None);
        }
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
    };
    blocking::run(deadline, Box::new(load)).map_err(|error| error.at(path))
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
