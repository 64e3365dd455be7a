//! The many ways in which an attribute says "passed" or "failed".

use crate::json::Json;

/// From a boolean, from 1 or 0, or from a word such as `pass` or `no`.
pub fn truth(value: &Json) -> Option<bool> {
    if let Json::Bool(flag) = value {
        return Some(*flag);
    }
    match value.as_number() {
        Some(1.0) => Some(true),
        Some(0.0) => Some(false),
        Some(_) => None,
        None => {
            let word = value.as_str()?;
            pass_or_fail(word).or_else(|| either(word, &["true", "yes"], &["false", "no"]))
        }
    }
}

pub fn pass_or_fail(word: &str) -> Option<bool> {
    either(word, &["pass", "passed", "success", "correct"], &["fail", "failed", "failure", "incorrect"])
}

fn either(word: &str, yes: &[&str], no: &[&str]) -> Option<bool> {
    let is_among = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word.trim()));
    if is_among(yes) {
        Some(true)
    } else if is_among(no) {
        Some(false)
    } else {
        None
    }
}
