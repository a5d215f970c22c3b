//! Chooses devices by their whole names.

#[cfg(feature = "full")]
use crate::scan::pattern::{Pattern, compile};

pub struct NameFilter {
    pub include: Vec<NamePattern>,
    pub exclude: Vec<NamePattern>,
}

/// A regular expression that must match a whole name.
#[cfg(feature = "full")]
pub struct NamePattern(Pattern);

/// A plain name, which means the same as it would as a regular expression.
#[cfg(not(feature = "full"))]
pub struct NamePattern(String);

impl NameFilter {
    pub const ADMITS_NONE: &str = "the device filters leave none of its devices; each is a regular \
        expression that must match a whole name, such as mlx5_.*";

    pub fn admits(&self, name: &[u8]) -> bool {
        let any_matches = |patterns: &[NamePattern]| patterns.iter().any(|one| one.matches(name));
        (self.include.is_empty() || any_matches(&self.include)) && !any_matches(&self.exclude)
    }
}

#[cfg(feature = "full")]
impl NamePattern {
    pub fn new(text: &str) -> Result<Self, String> {
        // Compile the pattern alone first, because the invalid `a)|(b` would become valid inside the group.
        compile(text)?;
        compile(&["^(?:", text, ")$"].concat()).map(Self)
    }

    fn matches(&self, name: &[u8]) -> bool {
        self.0.is_match(&String::from_utf8_lossy(name))
    }
}

#[cfg(not(feature = "full"))]
impl NamePattern {
    pub fn new(text: &str) -> Result<Self, String> {
        if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')) {
            return Ok(Self(text.to_owned()));
        }
        Err("regular expressions are not built in; repeat the flag with plain names, or use a \
            binary that has the Cargo feature full"
            .to_owned())
    }

    fn matches(&self, name: &[u8]) -> bool {
        self.0.as_bytes() == name
    }
}
