//! Finds a setting in TOML, YAML, JSON or text, and changes its bytes alone, so comments and layout stay.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::value::RawValue;

/// A file's text, and where each of its single values is written.
pub struct SurfaceFile<'a> {
    text: &'a str,
    syntax: Syntax,
    values: Vec<SurfaceValue>,
}

struct SurfaceValue {
    key: String,
    /// Includes any quotes.
    span: Range<usize>,
    /// A YAML `|` or `>` text, whose span starts at that sign.
    is_block: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Toml,
    Yaml,
    Json,
    Text,
}

/// No harness nests its settings deeper.
const MAX_DEPTH: usize = 32;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^["']?([+-]?\d[\d_]*(?:\.\d+)?(?:[eE][+-]?\d+)?)"#).expect("a valid pattern")
});
/// `MAX_EMPTY = 6`, `max_empty: int = 6`, `export const maxEmpty = 6;`, `max-empty: 6`
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?m)^[ \t]*(?:\w+[ \t]+)*["']?([\w.-]+)["']?"#;
    let value = r#"("""(?s:.*?)"""|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s,;#]+)"#;
    Regex::new(&format!(r"{name}[ \t]*(?::[^=\n#\x22]*=|[=:])[ \t]*{value}")).expect("a valid pattern")
});

impl<'a> SurfaceFile<'a> {
    pub fn parse(path: &Path, text: &'a str) -> Result<Self> {
        let syntax = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "toml" => Syntax::Toml,
            "yaml" | "yml" => Syntax::Yaml,
            "json" => Syntax::Json,
            _ => Syntax::Text,
        };
        Self::parse_as(syntax, text)
    }

    fn parse_as(syntax: Syntax, text: &'a str) -> Result<Self> {
        let body = text.trim_start_matches('\u{feff}');
        let mut values = Vec::new();
        match syntax {
            Syntax::Toml => toml_values(toml_edit::Document::parse(body)?.as_item(), &[], &mut values),
            Syntax::Json => json_values(body, serde_json::from_str(body)?, &[], &mut values),
            Syntax::Yaml => yaml_values(body, &mut values)?,
            Syntax::Text => values.extend(ASSIGNMENT.captures_iter(body).filter_map(|parts| {
                Some(SurfaceValue { key: parts[1].into(), span: parts.get(2)?.range(), is_block: false })
                    .filter(|_| !parts[2].starts_with('=') && parts[2] != parts[1])
            })),
        }
        let mark = text.len() - body.len();
        values.iter_mut().for_each(|value| value.span = value.span.start + mark..value.span.end + mark);
        Ok(Self { text, syntax, values })
    }

    fn find(&self, key: &str) -> Result<&SurfaceValue> {
        let mut found = self.values.iter().filter(|value| value.key == key);
        let Some(setting) = found.next() else {
            let keys: Vec<&str> = self.values.iter().map(|value| value.key.as_str()).take(12).collect();
            bail!("it has no value at the key {key:?}; add one, or name one of: {}", keys.join(", "));
        };
        if let Some(again) = found.next() {
            let [first, second] =
                [setting, again].map(|it| self.text[..it.span.start].matches('\n').count() + 1);
            bail!("it sets {key:?} more than once, in lines {first} and {second}; keep one");
        }
        Ok(setting)
    }

    /// The setting and those beside it, as they are written.
    pub fn around(&self, key: &str) -> impl Iterator<Item = (&str, &str)> {
        let table = |key: &str| key.rsplit_once('.').map(|(table, _)| table.to_owned());
        let is_near = move |other: &str| other == key || table(key).is_some() && table(other) == table(key);
        let near = self.values.iter().filter(move |value| is_near(&value.key));
        near.map(|value| (value.key.as_str(), &self.text[value.span.clone()]))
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
        let goes_on = self.text[span.end..].trim_start_matches([' ', '\t']);
        let is_formula = self.syntax == Syntax::Text
            && goes_on.starts_with(['*', '+', '-', '/'])
            && !goes_on.starts_with("//")
            && !goes_on.starts_with("/*");
        ensure!(
            !is_formula && !written[digits.end()..].contains(|c: char| c.is_ascii_digit()),
            "{key} is made of several numbers; write it as one"
        );
        let number = choose(digits.as_str().replace('_', "").parse().ok())?;
        let spelled = if digits.as_str().contains('.') { format!("{number:?}") } else { number.to_string() };
        Ok(self.splice(span.start + digits.start()..span.start + digits.end(), &spelled))
    }

    /// The text with a sentence after the string at `key`. The sentence holds nothing that needs escaping.
    pub fn with_sentence(&self, key: &str, sentence: &str) -> Result<String> {
        let setting = self.find(key)?;
        let written = &self.text[setting.span.clone()];
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| written.starts_with(quote));
        let quote = quote.filter(|_| !setting.is_block).unwrap_or_default();
        ensure!(
            !quote.is_empty() || self.syntax == Syntax::Yaml,
            "{key} is not a string; name the instructions"
        );
        let content = written.strip_suffix(quote).unwrap_or(written).trim_end();
        let end = setting.span.start + content.len();
        let addition = if setting.is_block {
            let line = content.lines().skip(1).find(|line| !line.trim().is_empty()).unwrap_or_default();
            let indent = &line[..line.len() - line.trim_start_matches(' ').len()];
            format!("{}{indent}{sentence}", newline(self.text))
        } else if quote.len() == 3 && content.contains('\n') {
            format!("{}{sentence}", newline(self.text))
        } else {
            format!(" {sentence}")
        };
        let edited = self.splice(end..end, &addition);
        let reread = SurfaceFile::parse_as(self.syntax, &edited)
            .ok()
            .filter(|new| new.values.len() == self.values.len());
        reread
            .with_context(|| format!("cannot add a sentence to {key} as it is written; put it in quotes"))?;
        Ok(edited)
    }

    fn splice(&self, span: Range<usize>, new: &str) -> String {
        [&self.text[..span.start], new, &self.text[span.end..]].concat()
    }
}

/// The line ending that the text uses.
pub fn newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn below(path: &[String], name: impl ToString) -> Vec<String> {
    path.iter().cloned().chain([name.to_string()]).collect()
}

fn toml_values(item: &toml_edit::Item, path: &[String], values: &mut Vec<SurfaceValue>) {
    if let Some(table) = item.as_table_like() {
        table.iter().for_each(|(name, item)| toml_values(item, &below(path, name), values));
    } else if item.is_array() || item.is_array_of_tables() {
        let items = (0_usize..).map_while(|at| Some((at, item.get(at)?)));
        items.for_each(|(at, item)| toml_values(item, &below(path, at), values));
    } else if let Some(span) = item.span() {
        values.push(SurfaceValue { key: path.join("."), span, is_block: false });
    }
}

fn json_values(text: &str, raw: &RawValue, path: &[String], values: &mut Vec<SurfaceValue>) {
    if path.len() > MAX_DEPTH {
        return;
    }
    if let Ok(object) = serde_json::from_str::<BTreeMap<String, &RawValue>>(raw.get()) {
        object.iter().for_each(|(name, raw)| json_values(text, raw, &below(path, name), values));
    } else if let Ok(list) = serde_json::from_str::<Vec<&RawValue>>(raw.get()) {
        list.iter().enumerate().for_each(|(at, raw)| json_values(text, raw, &below(path, at), values));
    } else {
        // A raw value borrows from the text, so its address gives its place.
        let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
        values.push(SurfaceValue {
            key: path.join("."),
            span: start..start + raw.get().len(),
            is_block: false,
        });
    }
}

/// One open mapping or sequence.
struct YamlCollection {
    is_mapping: bool,
    /// Keys and values alike.
    nodes: usize,
    name: String,
}

fn yaml_values(text: &str, values: &mut Vec<SurfaceValue>) -> Result<()> {
    // The parser counts characters.
    let offsets: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
    let offset = |index: usize| offsets.get(index).copied().unwrap_or(text.len());
    let mut levels: Vec<YamlCollection> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event?;
        let is_key = levels.last().is_some_and(|level| level.is_mapping && level.nodes % 2 == 0);
        if let Some(level) = levels.last_mut().filter(|level| !level.is_mapping) {
            level.name = level.nodes.to_string();
        }
        match event {
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                let is_mapping = matches!(event, Event::MappingStart(..));
                levels.push(YamlCollection { is_mapping, nodes: 0, name: String::new() });
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => drop(levels.pop()),
            Event::Scalar(name, ..) if is_key => {
                levels.last_mut().into_iter().for_each(|l| l.name = name.to_string())
            }
            Event::Scalar(_, style, ..) => {
                let span = offset(span.start.index())..offset(span.end.index());
                values.push(SurfaceValue {
                    key: levels.iter().map(|level| level.name.as_str()).collect::<Vec<_>>().join("."),
                    span: span.start..span.start + scalar_length(&text[span], style),
                    is_block: matches!(style, ScalarStyle::Literal | ScalarStyle::Folded),
                });
            }
            Event::Alias(_) => {}
            _ => continue,
        }
        levels.last_mut().into_iter().for_each(|level| level.nodes += 1);
    }
    Ok(())
}

/// The parser's span of a quoted scalar runs on over any comment behind it.
fn scalar_length(written: &str, style: ScalarStyle) -> usize {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')"#).expect("a valid pattern")
    });
    let is_quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
    QUOTED.find(written).filter(|_| is_quoted).map_or(written.len(), |quoted| quoted.end())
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
