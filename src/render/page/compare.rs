//! Two versions or two values of a field, as `compare` prints them, with links added.

use maud::html;

use super::address::Address;
use super::filters;
use super::view::View;
use super::widgets::short;
use crate::render::layout::LinkTarget;
use crate::render::{compare, html};
use crate::service::Comparison;

pub fn compare(here: &Address, comparison: &Comparison) -> View {
    let old = &comparison.baseline;
    let new = &comparison.candidate;
    let mut pair = if comparison.is_by_version { here.without(&["harness_version"]) } else { here.clone() };
    if old.agent == new.agent {
        pair = pair.with("agent", &new.agent);
    }
    let link = |target: &LinkTarget| pair.link(target);
    let swapped = pair.with("baseline", &new.value).with("candidate", &old.value);
    let body = html! {
        div.heading {
            h1 {
                @if !comparison.is_by_version { (short(&comparison.by)) ": " }
                (short(&old.value)) " → " (short(&new.value))
            }
            a href=(swapped) { "Swap" }
        }
        (html::blocks(&compare::blocks(comparison), Some(&link)))
        @if comparison.is_by_version && comparison.tasks.common > 0 {
            h2 { "One task in both versions" }
            form.filters action="/task" {
                (filters::hidden(&pair.without(&["id"])))
                label { "Task id" input name="id" required; }
                button { "Open" }
            }
        }
    };
    View { title: compare::title(comparison), body }
}

/// For an address that names a field, but not two of its values.
pub fn choose_values(here: &Address, field: &str) -> View {
    let title = "Choose two values";
    let body = html! {
        h1 { (title) }
        p {
            "Give a baseline and a candidate above. "
            a href=(here.to("/stats").with("by", field)) { "See the values of " code { (short(field)) } }
        }
    };
    View { title: title.into(), body }
}
