//! Chooses devices by their whole names.

pub struct NameFilter {
    pub include: Vec<NamePattern>,
    pub exclude: Vec<NamePattern>,
}

pub struct NamePattern(Box<Matches>);

type Matches = dyn Fn(&[u8]) -> bool + Send + Sync;

impl NameFilter {
    pub const ADMITS_NONE: &str = "the device filters leave none of its devices; each is a regular \
        expression that must match a whole name, such as mlx5_.*";

    pub fn admits(&self, name: &[u8]) -> bool {
        let any_matches = |patterns: &[NamePattern]| patterns.iter().any(|one| one.0(name));
        (self.include.is_empty() || any_matches(&self.include)) && !any_matches(&self.exclude)
    }
}

impl NamePattern {
    pub fn new(matches: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Self {
        Self(Box::new(matches))
    }
}
