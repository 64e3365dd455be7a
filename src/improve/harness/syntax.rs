//! Finds where each single value of a TOML, YAML, JSON or text file is written.
//!
//! In `tools = [{ wait = "30s" }]` there is one value. Its key is `tools.0.wait`, and its span covers `"30s"`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::value::RawValue;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Toml,
    Yaml,
    Json,
    /// Any other file, such as a program. Its values are those of lines that look like assignments.
    Text,
}

pub struct WrittenValue {
    pub key: String,
    /// In bytes, with any quotes.
    pub span: Range<usize>,
    /// A YAML `|` or `>` text, whose span starts at that sign.
    pub is_block: bool,
}

/// No harness nests its settings deeper.
const MAX_DEPTH: usize = 32;

/// `MAX_EMPTY = 6`, `max_empty: int = 6`, `export const maxEmpty = 6;`, `max-empty: 6`
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?m)^[ \t]*(?:\w+[ \t]+)*["']?([\w.-]+)["']?"#;
    let value = r#"("""(?s:.*?)"""|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s,;#]+)"#;
    Regex::new(&format!(r"{name}[ \t]*(?::[^=\n#\x22]*=|[=:])[ \t]*{value}")).expect("a valid pattern")
});

impl Syntax {
    pub fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "toml" => Self::Toml,
            "yaml" | "yml" => Self::Yaml,
            "json" => Self::Json,
            _ => Self::Text,
        }
    }

    pub fn values_in(self, text: &str) -> Result<Vec<WrittenValue>> {
        // The parsers do not take a byte-order mark, but the spans must count it.
        let body = text.trim_start_matches('\u{feff}');
        let mark_bytes = text.len() - body.len();
        let mut values = Vec::new();
        match self {
            Self::Toml => toml_values(toml_edit::Document::parse(body)?.as_item(), &[], &mut values),
            Self::Json => json_values(body, serde_json::from_str(body)?, &[], &mut values),
            Self::Yaml => yaml_values(body, &mut values)?,
            Self::Text => assigned_values(body, &mut values),
        }
        for value in &mut values {
            value.span.start += mark_bytes;
            value.span.end += mark_bytes;
        }
        Ok(values)
    }
}

fn assigned_values(text: &str, values: &mut Vec<WrittenValue>) {
    for parts in ASSIGNMENT.captures_iter(text) {
        let name = &parts[1];
        let Some(value) = parts.get(2) else { continue };
        // `MAX == 4` compares, and `MAX=MAX` passes the value on to a function. Neither sets it.
        if !value.as_str().starts_with('=') && value.as_str() != name {
            values.push(WrittenValue { key: name.into(), span: value.range(), is_block: false });
        }
    }
}

fn child_path(path: &[String], name: impl ToString) -> Vec<String> {
    let mut child = path.to_vec();
    child.push(name.to_string());
    child
}

fn toml_values(item: &toml_edit::Item, path: &[String], values: &mut Vec<WrittenValue>) {
    if let Some(table) = item.as_table_like() {
        for (name, child) in table.iter() {
            toml_values(child, &child_path(path, name), values);
        }
    } else if item.is_array() || item.is_array_of_tables() {
        let mut index: usize = 0;
        while let Some(child) = item.get(index) {
            toml_values(child, &child_path(path, index), values);
            index += 1;
        }
    } else if let Some(span) = item.span() {
        values.push(WrittenValue { key: path.join("."), span, is_block: false });
    }
}

fn json_values(text: &str, raw: &RawValue, path: &[String], values: &mut Vec<WrittenValue>) {
    if path.len() > MAX_DEPTH {
        return;
    }
    if let Ok(object) = serde_json::from_str::<BTreeMap<String, &RawValue>>(raw.get()) {
        for (name, child) in object {
            json_values(text, child, &child_path(path, name), values);
        }
    } else if let Ok(list) = serde_json::from_str::<Vec<&RawValue>>(raw.get()) {
        for (index, child) in list.into_iter().enumerate() {
            json_values(text, child, &child_path(path, index), values);
        }
    } else {
        // A raw value borrows from the text, so its address gives its place.
        let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
        values.push(WrittenValue {
            key: path.join("."),
            span: start..start + raw.get().len(),
            is_block: false,
        });
    }
}

/// A mapping or sequence that has started and not yet ended.
struct YamlCollection {
    is_mapping: bool,
    /// How many of its nodes have been read. In a mapping, keys and values count alike, so a key comes next when
    /// this is even.
    nodes_read: usize,
    /// The key or index of the child that is being read.
    current_child: String,
}

/// The parser gives a flat stream of events. A value's key is the current child of each open collection, joined.
fn yaml_values(text: &str, values: &mut Vec<WrittenValue>) -> Result<()> {
    // The parser counts characters, and spans count bytes.
    let offsets: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
    let byte_offset = |index: usize| offsets.get(index).copied().unwrap_or(text.len());
    let mut open: Vec<YamlCollection> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event?;
        let is_key = open.last().is_some_and(|parent| parent.is_mapping && parent.nodes_read % 2 == 0);
        if let Some(parent) = open.last_mut()
            && !parent.is_mapping
        {
            parent.current_child = parent.nodes_read.to_string();
        }
        match event {
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                let is_mapping = matches!(event, Event::MappingStart(..));
                open.push(YamlCollection { is_mapping, nodes_read: 0, current_child: String::new() });
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                open.pop();
            }
            Event::Scalar(name, ..) if is_key => {
                if let Some(parent) = open.last_mut() {
                    parent.current_child = name.to_string();
                }
            }
            Event::Scalar(_, style, ..) => {
                let start = byte_offset(span.start.index());
                let written = &text[start..byte_offset(span.end.index())];
                let path: Vec<&str> =
                    open.iter().map(|collection| collection.current_child.as_str()).collect();
                values.push(WrittenValue {
                    key: path.join("."),
                    span: start..start + scalar_length(written, style),
                    is_block: matches!(style, ScalarStyle::Literal | ScalarStyle::Folded),
                });
            }
            Event::Alias(_) => {}
            _ => continue,
        }
        // A whole node has been read.
        if let Some(parent) = open.last_mut() {
            parent.nodes_read += 1;
        }
    }
    Ok(())
}

/// The parser's span of a quoted scalar also covers any comment that follows it.
fn scalar_length(written: &str, style: ScalarStyle) -> usize {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')"#).expect("a valid pattern")
    });
    if matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted)
        && let Some(quoted) = QUOTED.find(written)
    {
        return quoted.end();
    }
    written.len()
}
