//! Compiles the regular expressions that are given in flags.

use regex_lite::Regex;

/// A pattern is leaked, so that the binary needs no code to free it.
pub type Pattern = &'static Regex;

pub fn compile(text: &str) -> Result<Pattern, String> {
    Regex::new(text).map(|regex| &*Box::leak(Box::new(regex))).map_err(|cause| cause.to_string())
}
