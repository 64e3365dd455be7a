//! What each kind of finding means.

use serde::Serialize;
use serde_json::{Map, Value};

use super::terminal::{BOLD, DIM, plain, table};
use crate::config::Thresholds;
use crate::detect::{Class, KindInfo};

const WIDTH: usize = 92;

#[derive(Serialize)]
pub struct Kinds<'a> {
    pub kinds: Vec<Explanation<'a>>,
}

#[derive(Serialize)]
pub struct Explanation<'a> {
    pub kind: &'a str,
    pub class: Class,
    pub finds: &'a str,
    pub matters: &'a str,
    pub wrong_when: &'a str,
    pub needs: &'a str,
    pub advice: &'a str,
    /// The values in force, by their keys under `[detectors.KIND]`.
    pub thresholds: Map<String, Value>,
}

impl<'a> Explanation<'a> {
    pub fn new(about: &'a KindInfo, thresholds: &Thresholds) -> Self {
        let all = serde_json::to_value(thresholds).unwrap_or_default();
        Self {
            kind: &about.name,
            class: about.class,
            finds: &about.finds,
            matters: &about.matters,
            wrong_when: &about.wrong_when,
            needs: &about.needs,
            advice: &about.advice,
            thresholds: all[&about.name].as_object().cloned().unwrap_or_default(),
        }
    }
}

pub fn list(all: &Kinds) -> String {
    let rows = all.kinds.iter().map(|it| vec![it.kind.into(), class(it.class).0.into(), it.finds.into()]);
    format!("{}\n{DIM}More on one: tracemend explain KIND{DIM:#}\n", table(&["kind", "class", "finds"], rows))
}

pub fn one(it: &Explanation) -> String {
    let (class, meaning) = class(it.class);
    let mut text = format!("{BOLD}{}{BOLD:#} ({class}: {meaning})\n", it.kind);
    for (heading, body) in [
        ("What it finds", it.finds),
        ("Why it matters", it.matters),
        ("When it is wrong", it.wrong_when),
        ("What it needs", it.needs),
        ("What to try", it.advice),
    ] {
        text += &format!("\n{BOLD}{heading}{BOLD:#}\n{}", paragraph(body));
    }
    if !it.thresholds.is_empty() {
        text +=
            &format!("\n{BOLD}Thresholds{BOLD:#} (set them in tracemend.toml)\n  [detectors.{}]\n", it.kind);
        text.extend(it.thresholds.iter().map(|(key, value)| format!("  {key} = {value}\n")));
    }
    text
}

fn class(class: Class) -> (&'static str, &'static str) {
    match class {
        Class::Failure => ("failure", "the run probably did not do its job"),
        Class::Waste => ("waste", "it costs calls or time"),
        Class::Risk => ("risk", "it deserves a look"),
    }
}

fn paragraph(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace().map(plain) {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => line.extend([" ", &word]),
            None => lines.push(format!("  {word}")),
        }
    }
    lines.join("\n") + "\n"
}
