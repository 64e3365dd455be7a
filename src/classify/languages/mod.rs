//! One file for each language's words. A text is matched against all of them, so its language need not be known.
//!
//! To add a language, write its [`Vocabulary`], list it in [`LANGUAGES`], and raise `dialect::VERSION`.

mod english;

use regex::bytes::Regex;

use super::pattern::compile;
use super::vocabulary::Vocabulary;
use crate::secrets::is_among;

const LANGUAGES: &[Vocabulary] = &[english::VOCABULARY];

/// Matches wherever the chosen pattern of any language does.
pub fn pattern(choose: fn(&Vocabulary) -> &'static str) -> Regex {
    let alternatives: Vec<_> = LANGUAGES.iter().map(|words| format!("(?:{})", choose(words))).collect();
    compile(&alternatives.join("|"))
}

/// The words of the chosen list, in all languages.
pub fn words(choose: fn(&Vocabulary) -> &'static [&'static str]) -> impl Iterator<Item = &'static str> {
    LANGUAGES.iter().flat_map(choose).copied()
}

/// Whether the chosen list of any language has the word, in any letter case.
pub fn has_word(choose: fn(&Vocabulary) -> &'static [&'static str], word: &str) -> bool {
    LANGUAGES.iter().any(|words| is_among(choose(words), word.as_bytes()))
}

/// Every pattern and word as one text, without the names of the fields and the layout of the patterns.
#[cfg(test)]
pub fn all_words() -> String {
    let mut all = String::new();
    for language in LANGUAGES {
        for field in serde_json::to_value(language).unwrap().as_object().unwrap().values() {
            let text = field.as_str().map_or_else(|| field.to_string(), str::to_owned);
            all.extend(text.split_whitespace());
            all.push('\n');
        }
    }
    all
}
