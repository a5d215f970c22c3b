//! Turns a node's features into a label, without those that `--ignore-features` matches.

use crate::error::{Error, Result};
use crate::limits;
use crate::os::deadline::{Deadline, Halt};
use crate::scan::pattern::Pattern;
use crate::slurm::names::Table;
use crate::text::push_clean;

pub struct FeatureFilter {
    ignored: Option<Pattern>,
    /// Caches the result for each feature during a cycle,
    /// because matching is slow and nodes share features.
    is_ignored: Table<Option<bool>>,
}

impl FeatureFilter {
    pub fn new(ignored: Option<Pattern>) -> Self {
        Self { ignored, is_ignored: Table::default() }
    }

    pub fn clear(&mut self) {
        self.is_ignored.clear();
    }

    /// Adds the wanted features of a comma-separated list to the label.
    pub fn append(&mut self, label: &mut Vec<u8>, list: &[u8], deadline: Deadline) -> Result<()> {
        for feature in list.split(|&byte| byte == b',').filter(|f| !matches!(*f, b"" | b"(null)")) {
            let before = label.len();
            if before > 0 {
                label.push(b',');
            }
            let start = label.len();
            push_clean(label, feature, usize::MAX);
            if self.ignores(&label[start..], deadline)? {
                label.truncate(before);
            }
        }
        Ok(())
    }

    fn ignores(&mut self, feature: &[u8], deadline: Deadline) -> Result<bool> {
        let Some(pattern) = &self.ignored else { return Ok(false) };
        let known = self.is_ignored.entry(&[feature], &limits::INPUT)?;
        if known.is_none() && deadline.has_passed() {
            return Err(Error::from(Halt::TimedOut).at("while matching --ignore-features"));
        }
        let matches = || str::from_utf8(feature).is_ok_and(|text| pattern.is_match(text));
        Ok(*known.get_or_insert_with(matches))
    }
}
