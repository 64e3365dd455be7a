//! The form above a view, which changes the runs that it is about.

use foldhash::HashSet;
use maud::{Markup, html};

use super::address::Address;
use super::widgets::short;
use crate::detect::KindInfo;
use crate::render::number::count;
use crate::service::VersionList;

/// A list offers the newest names only; any other can still be given in the address.
const MOST_CHOICES: usize = 200;

const QUERY_EXAMPLE: &str = r#"such as tool:refund passed:false score.thumbs:<1 "gift card""#;

/// The fields that runs are grouped by when the address names none.
pub const DEFAULT_GROUPING: &str = "version";

pub struct FilterForm<'a> {
    pub here: &'a Address,
    pub versions: &'a VersionList,
    pub kinds: &'a [KindInfo],
}

impl<'a> FilterForm<'a> {
    /// Nothing for an empty store, or for a view without filters.
    pub fn markup(&self) -> Markup {
        let here = self.here;
        if self.versions.versions.is_empty() {
            return html! {};
        }
        let parameters: &[&str] = match here.path {
            "/" | "/finding" | "/doctor" => &["agent", "harness_version", "since", "until"],
            "/runs" => &["agent", "harness_version", "since", "until", "finding", "task", "sort", "failed"],
            "/stats" => &["by", "agent", "harness_version", "since", "until"],
            "/compare" if here.compared_field().is_some() => {
                &["by", "baseline", "candidate", "agent", "harness_version", "since", "until"]
            }
            "/compare" => &["by", "baseline", "candidate", "agent", "since", "until"],
            "/report" => &["agent", "harness_version", "week"],
            _ => return html! {},
        };
        let narrows = |name: &&str| !["by", "sort"].contains(name) && here.get(name).is_some();
        let is_narrowed = here.path != "/compare" && parameters.iter().chain(&["where"]).any(narrows);
        html! {
            form.filters action=(here.path) aria-label="Filters" {
                (hidden(&here.only(&["id", "min_runs"])))
                label.query {
                    "Query"
                    input name="where" value=[here.get("where")] placeholder=(QUERY_EXAMPLE) spellcheck="false" autocapitalize="off";
                }
                @for name in parameters { (self.field(name)) }
                button { "Apply" }
                @if is_narrowed { a href=(here.only(&["id", "by", "sort"])) { "Clear" } }
            }
        }
    }

    fn field(&self, name: &str) -> Markup {
        let value = self.here.get(name);
        let agents = self.versions.of_agent(None).rev().map(|version| version.agent.as_str());
        let of_agent = self.versions.of_agent(self.here.get("agent"));
        let versions = of_agent.rev().map(|version| version.harness_version.as_str());
        let kinds = self.kinds.iter().map(|kind| kind.name.as_str());
        let input = |label: &str, hint: &str| {
            html! { label { (label) input name=(name) value=[value] placeholder=(hint) size="11" spellcheck="false"; } }
        };
        let compares_values = self.here.compared_field().is_some();
        match name {
            "by" => html! {
                label.fields { "By" input name=(name) value=[value] placeholder=(DEFAULT_GROUPING) spellcheck="false" autocapitalize="off"; }
            },
            "baseline" if compares_values => input("Baseline", "a value"),
            "candidate" if compares_values => input("Candidate", "another"),
            "agent" => self.select("Agent", name, Some("All"), agents),
            "harness_version" => self.select("Version", name, Some("All"), versions),
            "baseline" => self.select("Baseline", name, None, versions),
            "candidate" => self.select("Candidate", name, None, versions),
            "finding" => self.select("Finding", name, Some("Any or none"), kinds),
            "since" => input("Since", "7d or a date"),
            "until" => input("Until", "now"),
            "week" => input("Week", "YYYY-Www"),
            "task" => input("Task", "any"),
            "sort" => html! {
                label { "Order" select name=(name) {
                    option value="" { "Newest first" }
                    option value="risk" selected[value == Some("risk")] { "Riskiest first" }
                } }
            },
            _ => {
                html! { label.check { input type="checkbox" name=(name) value="true" checked[value == Some("true")]; "Failed" } }
            }
        }
    }

    /// A drop-down list of the distinct `values`. `no_filter` labels a first choice that leaves the parameter out.
    fn select(
        &self,
        label: &str,
        name: &str,
        no_filter: Option<&str>,
        values: impl Iterator<Item = &'a str>,
    ) -> Markup {
        let mut distinct = HashSet::default();
        let mut choices: Vec<&str> = values.filter(|value| distinct.insert(*value)).collect();
        choices.truncate(MOST_CHOICES);
        let chosen = self.here.get(name);
        if let Some(chosen) = chosen
            && !choices.contains(&chosen)
        {
            choices.push(chosen);
        }
        let left_out = distinct.len() - choices.iter().filter(|choice| distinct.contains(*choice)).count();
        html! {
            label {
                (label)
                select name=(name) {
                    @if let Some(no_filter) = no_filter { option value="" { (no_filter) } }
                    @for choice in choices { option value=(choice) selected[chosen == Some(choice)] { (short(choice)) } }
                    @if left_out > 0 { option disabled { (count(left_out)) " more: put " (name) "= in the address" } }
                }
            }
        }
    }
}

/// Carries an address's parameters through a form.
pub fn hidden(address: &Address) -> Markup {
    html! { @for (name, value) in &address.parameters { input type="hidden" name=(name) value=(value); } }
}
