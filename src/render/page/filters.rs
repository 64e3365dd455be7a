//! The form above a view, which changes the runs that it is about.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::parts::short;
use super::{Address, Frame};

/// A list offers the newest names only; any other can still be given in the address.
const MOST_CHOICES: usize = 200;

pub fn form(frame: &Frame) -> Markup {
    let here = frame.here;
    let fields: &[&str] = match here.path {
        _ if frame.versions.is_empty() => return html! {},
        "/" | "/finding" | "/doctor" => &["agent", "harness_version", "since", "until"],
        "/runs" => &["agent", "harness_version", "since", "until", "finding", "task", "failed"],
        "/compare" => &["agent", "baseline", "candidate", "since", "until"],
        "/report" => &["agent", "harness_version", "week"],
        _ => return html! {},
    };
    let is_narrowed = here.path != "/compare" && fields.iter().any(|name| here.get(name).is_some());
    html! {
        form.filters action=(here.path) aria-label="Filters" {
            (hidden(&here.only(&["id", "min_runs"])))
            @for name in fields { (field(frame, name)) }
            button { "Apply" }
            @if is_narrowed { a href=(here.only(&["id"])) { "Clear" } }
        }
    }
}

pub fn hidden(address: &Address) -> Markup {
    html! { @for (name, value) in &address.parameters { input type="hidden" name=(name) value=(value); } }
}

fn field(&Frame { here, versions, kinds, .. }: &Frame, name: &str) -> Markup {
    let value = here.get(name);
    let newest = || versions.iter().rev();
    let versions = || {
        let of_agent = newest().filter(|it| here.get("agent").is_none_or(|agent| it.agent == agent));
        of_agent.map(|it| it.harness_version.as_str())
    };
    let input = |label: &str, hint: &str| {
        html! { label { (label) input name=(name) value=[value] placeholder=(hint) size="11" spellcheck="false"; } }
    };
    match name {
        "agent" => select("Agent", name, value, Some("All"), newest().map(|it| it.agent.as_str())),
        "harness_version" => select("Version", name, value, Some("All"), versions()),
        "baseline" => select("Baseline", name, value, None, versions()),
        "candidate" => select("Candidate", name, value, None, versions()),
        "finding" => {
            select("Finding", name, value, Some("Any or none"), kinds.iter().map(|it| it.name.as_str()))
        }
        "since" => input("Since", "7d or a date"),
        "until" => input("Until", "now"),
        "week" => input("Week", "YYYY-Www"),
        "task" => input("Task", "any"),
        _ => {
            html! { label.check { input type="checkbox" name=(name) value="true" checked[value == Some("true")]; "Failed" } }
        }
    }
}

fn select<'a>(
    label: &str,
    name: &str,
    chosen: Option<&'a str>,
    any: Option<&str>,
    names: impl Iterator<Item = &'a str>,
) -> Markup {
    let mut seen = BTreeSet::new();
    let mut choices: Vec<&str> = names.filter(|name| seen.insert(*name)).take(MOST_CHOICES).collect();
    choices.extend(chosen.filter(|chosen| !choices.contains(chosen)));
    html! {
        label {
            (label)
            select name=(name) {
                @if let Some(any) = any { option value="" { (any) } }
                @for choice in choices { option value=(choice) selected[chosen == Some(choice)] { (short(choice)) } }
            }
        }
    }
}
