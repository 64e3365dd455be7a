//! Two versions, as `compare` prints them, with links added.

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
    let mut pair = here.without(&["harness_version"]);
    if old.agent == new.agent {
        pair = pair.with("agent", &new.agent);
    }
    let link = |target: &LinkTarget| pair.link(target);
    let swapped = pair.with("baseline", &new.value).with("candidate", &old.value);
    let body = html! {
        div.heading {
            h1 { (short(&old.value)) " → " (short(&new.value)) }
            a href=(swapped) { "Swap" }
        }
        (html::blocks(&compare::blocks(comparison), Some(&link)))
        @if comparison.tasks.common > 0 {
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
