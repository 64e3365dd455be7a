//! The words of a message, as templates see them.

/// What stands for a value in a template. There is one mark for every kind of value, so that the ids `123` and
/// `a7f` give the same template.
pub const HOLE: &str = "<*>";

/// A word without the punctuation around it; `name()` keeps its brackets.
pub fn bare(word: &str) -> &str {
    let word = word.trim_start_matches(['(', '[']);
    let bare = word.trim_end_matches([')', ']', ',', '.', ':', ';', '!', '?']);
    match word.get(..=bare.len()) {
        Some(call) if call.ends_with("()") => call,
        _ => bare,
    }
}
