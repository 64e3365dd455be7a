//! The one search box, and the other fields that say which runs a view is about.

use foldhash::HashSet;
use maud::{Markup, html};

use super::address::Address;
use super::widgets::short;
use crate::render::number::count;
use crate::service::VersionList;

/// A list offers the first names only; any other can still be typed into the box.
const MOST_CHOICES: usize = 200;
/// What a run's time can be.
const FIRST_DAY: &str = "1970-01-01";
const LAST_DAY: &str = "2261-12-31";

/// The server turns what it sends into the address of a view. `on` tells it where the reader was.
pub fn search_form(here: &Address, versions: &VersionList, controls: &Markup) -> Markup {
    let agents = versions.of_agent(None).rev().map(|version| version.agent.as_str());
    let of_agent = versions.of_agent(here.get("agent")).rev().map(|version| version.harness_version.as_str());
    let compares_versions = ["/compare", "/task"].contains(&here.path()) && here.compared_field().is_none();
    let cleared = here.at_any_time().without(&["where", "agent", "harness_version", "after", "page"]);
    let is_narrowed =
        here.has_dates() || ["where", "agent", "harness_version"].iter().any(|name| here.get(name).is_some());
    html! {
        // Without `autocomplete`, going back would fill in values that the view does not have.
        form.search.reading[here.path() == "/run"].only-box[["/task", "/pair"].contains(&here.path())] action="/search" role="search" autocomplete="off" {
            input type="hidden" name="on" value=(here);
            div.box {
                input #query name="where" value=[here.get("where")] data-key="/" spellcheck="false" autocapitalize="off"
                    aria-label="Search the runs" placeholder=r#"Words, an id, or a query: tool:refund passed:false "gift card""#;
                button { "Search" }
            }
            div.filters {
                (select(here, "Agent", "agent", Some("All"), agents))
                @if !compares_versions { (select(here, "Version", "harness_version", Some("All"), of_agent)) }
                @for (label, name) in [("From", "from"), ("To", "to")] {
                    label { (label) input type="date" name=(name) value=[here.get(name)] min=(FIRST_DAY) max=(LAST_DAY); }
                }
                @for name in ["since", "until"] {
                    @if let Some(time) = here.get(name) {
                        a.chip href=(here.without(&[name])) title="Remove" { (name) " " (short(time)) " ×" }
                    }
                }
                (controls)
                @if is_narrowed { a href=(cleared) { "Clear" } }
            }
        }
    }
}

/// A drop-down list of the distinct `values`. `no_filter` labels a first choice that leaves the parameter out.
pub fn select<'a>(
    here: &'a Address,
    label: &str,
    name: &str,
    no_filter: Option<&str>,
    values: impl Iterator<Item = &'a str>,
) -> Markup {
    let chosen = here.get(name);
    let mut seen = HashSet::default();
    let mut values = values.filter(|value| seen.insert(*value));
    let mut choices: Vec<&str> = values.by_ref().take(MOST_CHOICES).collect();
    let left_out = values.count();
    choices.extend(chosen.filter(|chosen| !choices.contains(chosen)));
    html! {
        label {
            (label)
            select name=(name) {
                @if let Some(no_filter) = no_filter { option value="" { (no_filter) } }
                @for choice in choices { option value=(choice) selected[chosen == Some(choice)] { (short(choice)) } }
                @if left_out > 0 { option disabled { (count(left_out)) " more: search for them" } }
            }
        }
    }
}
