//! How the rules search a text.

use regex::bytes::{Regex, RegexBuilder};

use super::accents::{with_umlauts_as, without_accents};

/// Any words of the same clause. The point in `Nr. 7`, `3. Mai` or `bo@shop.de` ends none.
const REST_OF_CLAUSE: &str = r"(?: [^.,;:!?\n] | [.,]\w | (?:\d|nr)\. )*";

/// Compiles a pattern of a `Vocabulary`, which may have accents and `…`, for a text that has lost its accents.
pub fn compile_words(source: &str) -> Regex {
    compile(&without_accents(&with_umlauts_as(source, "e?").replace('…', REST_OF_CLAUSE)))
}

/// Compiles a pattern that ignores the case of ASCII letters and its own white space: write `\s` for a space.
/// It works on bytes, because without Unicode classes it compiles and runs far faster.
pub fn compile(source: &str) -> Regex {
    let mut builder = RegexBuilder::new(source);
    builder.unicode(false).case_insensitive(true).ignore_whitespace(true);
    builder.build().expect("the patterns are constants, and tests run each one")
}

/// At most `bytes` from the start of `text`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most `bytes` from the end of `text`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
