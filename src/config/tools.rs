//! `[tools]`: which tools change something and which only read, where their hints or names do not say so.

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    changes: ToolGlobs,
    reads: ToolGlobs,
}

impl Tools {
    /// `None` for a tool that neither list has. Where both have it, the longer pattern decides, so that
    /// `crm_get_*` can be an exception to `crm_*`.
    pub fn is_read_only(&self, tool: &str) -> Option<bool> {
        match (self.reads.longest_match(tool), self.changes.longest_match(tool)) {
            (None, None) => None,
            (reads, changes) => Some(reads > changes),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
struct ToolGlobs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl ToolGlobs {
    fn longest_match(&self, tool: &str) -> Option<usize> {
        if self.patterns.is_empty() {
            return None;
        }
        self.set.matches(tool).into_iter().map(|at| self.patterns[at].len()).max()
    }
}

impl TryFrom<Vec<String>> for ToolGlobs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let globs: Vec<Glob> =
            patterns.iter().map(|pattern| Glob::new(pattern.trim())).collect::<Result<_, _>>()?;
        Ok(Self { set: GlobSet::new(globs)?, patterns })
    }
}

impl From<ToolGlobs> for Vec<String> {
    fn from(globs: ToolGlobs) -> Self {
        globs.patterns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longer_pattern_decides() {
        let tools: Tools = toml::from_str("changes = ['crm_*']\nreads = ['crm_get_*']").unwrap();
        let said = ["crm_sync", "crm_get_lead", "refund"].map(|tool| tools.is_read_only(tool));
        assert_eq!(said, [Some(false), Some(true), None]);
    }

    #[test]
    fn a_broken_pattern_is_named() {
        let error = toml::from_str::<Tools>("reads = ['get_[']").unwrap_err();
        assert!(error.to_string().contains("error parsing glob 'get_['"), "{error}");
    }
}
