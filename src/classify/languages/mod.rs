//! One file for each language's words.
//!
//! To add a language, write its [`Vocabulary`], list it in [`LANGUAGES`], and raise `dialect::VERSION`.

mod english;
mod french;
mod german;
mod spanish;

use super::vocabulary::Vocabulary;

pub const LANGUAGES: &[Vocabulary] =
    &[english::VOCABULARY, german::VOCABULARY, french::VOCABULARY, spanish::VOCABULARY];

/// Its position in [`LANGUAGES`].
pub const ENGLISH: usize = 0;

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
