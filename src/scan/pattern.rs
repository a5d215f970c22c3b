//! Compiles the regular expressions that are given in flags.

use regex_lite::Regex;

pub type Pattern = Regex;

pub fn compile(text: &str) -> Result<Pattern, String> {
    Regex::new(text).map_err(|cause| cause.to_string())
}
