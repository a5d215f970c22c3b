//! The regular expressions that flags give.

use regex_lite::Regex;

/// It lasts as long as the process, so the binary needs no code to free it.
pub type Pattern = &'static Regex;

pub fn compile(text: &str) -> Result<Pattern, String> {
    Regex::new(text).map(|regex| &*Box::leak(Box::new(regex))).map_err(|cause| cause.to_string())
}
