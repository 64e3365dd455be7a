//! Changes one setting in a file that `[surfaces]` names. Only that value's bytes change, so comments and layout stay.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;

use super::syntax::{Syntax, WrittenValue};

/// A file's text, and where each of its single values is written.
pub struct SurfaceFile<'a> {
    text: &'a str,
    syntax: Syntax,
    values: Vec<WrittenValue>,
}

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^["']?([+-]?\d[\d_]*(?:\.\d+)?(?:[eE][+-]?\d+)?)"#).expect("a valid pattern")
});
impl<'a> SurfaceFile<'a> {
    pub fn parse(path: &Path, text: &'a str) -> Result<Self> {
        let syntax = Syntax::of(path);
        Ok(Self { text, syntax, values: syntax.values_in(text)? })
    }

    fn find(&self, key: &str) -> Result<&WrittenValue> {
        let mut found = self.values.iter().filter(|value| value.key == key);
        let Some(setting) = found.next() else {
            let keys: Vec<&str> = self.values.iter().map(|value| value.key.as_str()).take(12).collect();
            bail!("it has no value at the key {key:?}; add one, or name one of: {}", keys.join(", "));
        };
        if let Some(again) = found.next() {
            let first = self.line_number(setting);
            let second = self.line_number(again);
            bail!("it sets {key:?} more than once, in lines {first} and {second}; keep one");
        }
        Ok(setting)
    }

    fn line_number(&self, value: &WrittenValue) -> usize {
        self.text[..value.span.start].matches('\n').count() + 1
    }

    /// The setting at `key` and the others of its table, each with its key and as it is written. A setting at the top
    /// of the file has no table, and stands alone.
    pub fn siblings(&self, key: &str) -> impl Iterator<Item = (&str, &str)> {
        let table = table_of(key);
        self.values
            .iter()
            .filter(move |value| value.key == key || (table.is_some() && table_of(&value.key) == table))
            .map(|value| (value.key.as_str(), &self.text[value.span.clone()]))
    }

    /// The text with another number at `key`. A unit or quotes, as in `"30s"`, stay; a value such as `null` goes.
    pub fn with_number(&self, key: &str, choose: impl FnOnce(Option<f64>) -> Result<f64>) -> Result<String> {
        let span = self.find(key)?.span.clone();
        let written = &self.text[span.clone()];
        let Some(digits) = NUMBER.captures(written).and_then(|parts| parts.get(1)) else {
            let is_unset =
                ["null", "~", "none", "nil", "false", "inf", ".inf"].contains(&&*written.to_lowercase());
            ensure!(is_unset, "{key} is {written:?}, where a number was expected; write one there");
            return Ok(self.splice(span, &choose(None)?.to_string()));
        };
        // `2 * 3` is a formula, and `2 // why` is a number with a comment.
        let rest = self.text[span.end..].trim_start_matches([' ', '\t']);
        let is_formula = self.syntax == Syntax::Text
            && rest.starts_with(['*', '+', '-', '/'])
            && !rest.starts_with("//")
            && !rest.starts_with("/*");
        ensure!(
            !is_formula && !written[digits.end()..].contains(|c: char| c.is_ascii_digit()),
            "{key} is made of several numbers; write it as one"
        );
        let number = choose(digits.as_str().replace('_', "").parse().ok())?;
        // A value that was written as a float stays one: 6.5 becomes 2.0.
        let spelled = if digits.as_str().contains('.') { format!("{number:?}") } else { number.to_string() };
        Ok(self.splice(span.start + digits.start()..span.start + digits.end(), &spelled))
    }

    /// The text with a sentence after the string at `key`. The sentence holds nothing that needs escaping.
    pub fn with_sentence(&self, key: &str, sentence: &str) -> Result<String> {
        let setting = self.find(key)?;
        let written = &self.text[setting.span.clone()];
        let quote = if setting.is_block { "" } else { opening_quote(written) };
        ensure!(
            !quote.is_empty() || self.syntax == Syntax::Yaml,
            "{key} is not a string; name the instructions"
        );
        let content = written.strip_suffix(quote).unwrap_or(written).trim_end();
        let end = setting.span.start + content.len();
        let addition = if setting.is_block {
            let line = content.lines().skip(1).find(|line| !line.trim().is_empty()).unwrap_or_default();
            let indent = &line[..line.len() - line.trim_start_matches(' ').len()];
            format!("{}{indent}{sentence}", line_ending(self.text))
        } else if quote.len() == 3 && content.contains('\n') {
            format!("{}{sentence}", line_ending(self.text))
        } else {
            format!(" {sentence}")
        };
        let edited = self.splice(end..end, &addition);
        let is_intact = self.syntax.values_in(&edited).is_ok_and(|values| values.len() == self.values.len());
        ensure!(is_intact, "cannot add a sentence to {key} as it is written; put it in quotes");
        Ok(edited)
    }

    fn splice(&self, span: Range<usize>, new: &str) -> String {
        [&self.text[..span.start], new, &self.text[span.end..]].concat()
    }
}

/// `retrieval` for `retrieval.max_empty`.
fn table_of(key: &str) -> Option<&str> {
    key.rsplit_once('.').map(|(table, _)| table)
}

/// Empty for a value without quotes.
fn opening_quote(written: &str) -> &'static str {
    ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| written.starts_with(quote)).unwrap_or_default()
}

/// The line ending that the text uses.
pub fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `«old|new»` marks the only bytes that may change.
    fn check(cases: &[(&str, &str, &str)], edit: impl Fn(&SurfaceFile<'_>, &str) -> Result<String>) {
        let mark = Regex::new("(?s)«(.*?)\\|(.*?)»").unwrap();
        for (file, key, marked) in cases {
            let (old, new) = (mark.replace(marked, "$1"), mark.replace(marked, "$2"));
            assert_eq!(edit(&SurfaceFile::parse(file.as_ref(), &old).unwrap(), key).unwrap(), new, "{file}");
        }
    }

    #[test]
    fn a_number_changes_and_nothing_else() {
        let cases = [
            ("a.toml", "r.max", "\u{feff}# é\r\nmax = 9\r\n[r]\r\nmax   = «6|2»  # why\r\n"),
            ("a.toml", "r.max", "r = { max = «6.5|2.0», k = 1 }"),
            ("a.toml", "tools.1.wait", "[[tools]]\nwait = 1\n[[tools]]\nwait = \"«30|2»s\"\n"),
            ("a.yaml", "r.max", "# é ü\nq: &a {max: 1}\ns: *a\nr:\n  list: [1, 2]\n  max: «6|2» # why\n"),
            ("a.yml", "tools.1.wait", "tools:\r\n- wait: 1\r\n- name: é\r\n  wait: «null|2»\r\n"),
            ("a.json", "r.max", "{\"é\": 6,\n\t\"r\" : {\"max\":«6|2» , \"k\": [6]}}"),
            ("a.py", "MAX", "# MAX = 1\nOTHER_MAX = 3\nMAX: int = «1_000|2»  # why\n"),
            ("a.py", "MAX", "MAX = «6|2»\nif MAX == 4:\n    go(\n        MAX=MAX,\n    )\n"),
            ("a.ts", "max", "export const max = «6|2» // why\n"),
            ("a.conf", "r.max", "r.max=«6|2»\n"),
        ];
        check(&cases, |settings, key| settings.with_number(key, |_| Ok(2.0)));
    }

    #[test]
    fn a_sentence_joins_a_string_in_its_own_style() {
        let cases = [
            ("a.toml", "p", "p = \"Be kind.«| Stop.»\" # why\n"),
            ("a.toml", "p", "p = '''\nBe kind.«|\nStop.»\n'''\n"),
            ("a.json", "a.p", "{\"a\": {\"p\": \"Be \\\"kind\\\".«| Stop.»\"}}"),
            ("a.yaml", "a.p", "a:\n  p: |\n    \"Be\" kind.\n      Very.«|\n    Stop.»\n\n  # why\n  q: 1\n"),
            ("a.yaml", "p", "p: 'It''s kind.«| Stop.»'  # it's why\n"),
            ("a.yaml", "p", "p: >- # why\r\n\r\n  Be kind.«|\r\n  Stop.»"),
            ("a.yaml", "p", "p: Be kind.«| Stop.»  # why\nq: 1\n"),
            ("a.py", "P", "P = \"\"\"\nBe kind.«|\nStop.»\n\"\"\"\n"),
        ];
        check(&cases, |settings, key| settings.with_sentence(key, "Stop."));
    }

    #[test]
    fn a_key_that_is_missing_repeated_or_no_number_is_refused() {
        for (file, text, message) in [
            ("a.toml", "[r]\nmax = 1", "one of: r.max"),
            ("a.py", "max = 1\nmax = 2", "more than once, in lines 1 and 2"),
            ("a.py", "max = 2 * 3", "several numbers"),
            ("a.yaml", "max: 1m30s", "several numbers"),
            ("a.py", "max = limit()", "a number was expected"),
        ] {
            let error =
                SurfaceFile::parse(file.as_ref(), text).unwrap().with_number("max", |_| Ok(2.0)).unwrap_err();
            assert!(error.to_string().contains(message), "{error}");
        }
    }
}
