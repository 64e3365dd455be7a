//! What each kind of finding means.

use super::column::columns;
use super::escape::escape_controls;
use super::terminal::{BOLD, DIM, table};
use crate::detect::Class;
use crate::service::{Explanation, ExplanationList};

const WIDTH: usize = 92;

pub fn list(all: &ExplanationList) -> String {
    let rows = all
        .kinds
        .iter()
        .map(|it| vec![it.kind.clone(), class_and_meaning(it.class).0.into(), it.finds.clone()]);
    format!(
        "{}\n{DIM}More on one: tracemend explain KIND{DIM:#}\n",
        table(&columns(&["kind", "class", "finds"]), rows)
    )
}

pub fn one(it: &Explanation) -> String {
    let (class, meaning) = class_and_meaning(it.class);
    let mut text = format!("{BOLD}{}{BOLD:#} ({class}: {meaning})\n", it.kind);
    for (heading, body) in [
        ("What it finds", &it.finds),
        ("Why it matters", &it.matters),
        ("When it is wrong", &it.wrong_when),
        ("What it needs", &it.needs),
        ("What to try", &it.advice),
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

fn class_and_meaning(class: Class) -> (&'static str, &'static str) {
    match class {
        Class::Failure => ("failure", "the run probably did not do its job"),
        Class::Waste => ("waste", "it costs calls or time"),
        Class::Risk => ("risk", "it deserves a look"),
    }
}

fn paragraph(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace().map(escape_controls) {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => line.extend([" ", &word]),
            None => lines.push(format!("  {word}")),
        }
    }
    lines.join("\n") + "\n"
}
