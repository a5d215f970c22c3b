//! Exposes each scanner as a function from bytes to metrics text, for the fuzzer and the property tests.
//!
//! This module is built only with the `fuzzing` feature, and is not part of the public interface.

use crate::error::Result;
use crate::exposition::{Page, Type};
use crate::limits;
use crate::run::Report;
use crate::run::fuzz_target::{Target, in_pieces, page, raw_in_pieces};
use crate::scan::settings::Settings;
use crate::scan::window::Window;

#[derive(Debug, PartialEq)]
pub struct Outcome {
    /// The metrics text, or `None` if the scanner rejected the input.
    pub page: Option<Vec<u8>>,
    pub errors: u64,
}

/// Runs the target called `name`, or returns `None` if there is none. The input is split into
/// reads, and `piece` returns the length of each.
pub fn scan(name: &str, input: &[u8], piece: &dyn Fn() -> usize) -> Option<Outcome> {
    let targets = crate::ib::fuzzing::TARGETS.iter().chain(&[("settings", settings as Target)]);
    #[cfg(feature = "full")]
    let targets =
        targets.chain(crate::slurm::fuzzing::TARGETS).chain(crate::ib::cables::fuzzing::TARGETS);
    let (_, target) = targets.into_iter().find(|(known, _)| *known == name)?;
    let mut report = Report::default();
    let scan = |window: &mut Window| target(window, &mut report);
    let page = match name {
        "bit-errors" | "datagrams" | "http" | "process" | "settings" | "sysfs" => {
            raw_in_pieces(input, piece, scan).ok()
        }
        _ => in_pieces(input, piece, scan).ok(),
    };
    Some(Outcome { errors: if page.is_some() { report.errors } else { 0 }, page })
}

/// Writes one series for each word of `IB_OPTIONS`, with the word's bytes as numbers in a label.
fn settings(window: &mut Window, _: &mut Report) -> Result<Vec<u8>> {
    let words = Settings::parse(window.peek_at_most(limits::TEXT.max)?).words("IB_OPTIONS");
    Ok(page(&|out| {
        let mut page = Page::new(out, "", &[]);
        let mut family = page.family(Type::Gauge, "word", "A word.");
        for (index, word) in words.iter().enumerate() {
            let (index, bytes) = (format!("{index:05}"), format!("{word:?}"));
            family.info(&[("index", index.as_bytes()), ("bytes", bytes.as_bytes())]);
        }
    }))
}
