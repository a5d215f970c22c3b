//! Each scanner as a function from bytes to a page, for the fuzzer and the property tests.
//!
//! Only the `fuzzing` feature builds this, and it is no part of the public interface.

use crate::error::Result;
use crate::exposition::{Page, Type};
use crate::limits;
use crate::run::Report;
use crate::run::fuzz_target::{Target, in_pieces, page};
use crate::scan::settings::Settings;
use crate::scan::window::Window;

#[derive(Debug, PartialEq)]
pub struct Outcome {
    /// There is no page if the input was refused.
    pub page: Option<Vec<u8>>,
    pub errors: u64,
}

/// Gives the input to a target in reads of the lengths that `piece` returns. `None` means that no
/// target has this name.
pub fn scan(name: &str, input: &[u8], piece: &dyn Fn() -> usize) -> Option<Outcome> {
    let targets = crate::ib::fuzzing::TARGETS.iter().chain(&[("settings", settings as Target)]);
    #[cfg(feature = "slurm")]
    let targets = targets.chain(crate::slurm::fuzzing::TARGETS);
    let (_, target) = targets.into_iter().find(|(known, _)| *known == name)?;
    let mut report = Report::default();
    let page = in_pieces(input, piece, |window| target(window, &mut report)).ok();
    Some(Outcome { errors: if page.is_some() { report.errors } else { 0 }, page })
}

/// Each word of `IB_OPTIONS` is a series, whose label has the word's bytes as numbers.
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
