//! The assignments in a `.env` file.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::paths::is_env_file;

/// The groups are the name, and then the value in double quotes, in single quotes, or bare.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^[ \t]*(?:export\s+)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*))"#)
        .expect("a valid pattern")
});

pub struct Assignment<'a> {
    pub name: &'a str,
    /// Without its quotes or comment.
    pub value: String,
    /// Where it stands in the text.
    pub bytes: Range<usize>,
}

/// True of `.env`, `.env.local` and `production.env`.
pub fn holds_variables(path: &Path) -> bool {
    is_env_file(path) || path.extension().is_some_and(|end| end == "env")
}

pub fn assignments(text: &str) -> impl Iterator<Item = Assignment<'_>> {
    ASSIGNMENT.captures_iter(text).filter_map(|parts| {
        let value = match parts.get(2).or(parts.get(3)) {
            Some(quoted) => quoted.as_str().replace("\\n", "\n").replace("\\\"", "\""),
            None => parts[4].split(" #").next().unwrap_or_default().to_owned(),
        };
        Some(Assignment { name: parts.get(1)?.as_str(), value, bytes: parts.get(0)?.range() })
    })
}
