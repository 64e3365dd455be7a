//! Runs in groups, as `stats` prints them.

use maud::html;

use super::address::Address;
use super::view::View;
use super::widgets::short;
use crate::render::number::listed;
use crate::render::{html, stats};
use crate::service::Stats;

/// These are one click away. Any other field can be typed.
const USUAL_FIELDS: [&str; 7] = ["version", "agent", "day", "model", "tool", "finding", "user"];

pub fn stats(here: &Address, stats: &Stats) -> View {
    let title = match &stats.by[..] {
        [] => "All runs".into(),
        fields => format!("Runs by {}", listed(fields.iter().map(|field| short(field)))),
    };
    let body = html! {
        h1 { (title) }
        p.dim {
            "Group by"
            @for field in USUAL_FIELDS {
                " " a.chip href=(here.with("by", field)) aria-current=[(stats.by == [field]).then_some("true")] { (field) }
            }
            " or type fields such as " code { "day,attr.customer.tier" } " above."
        }
        div.groups { (html::blocks(&stats::blocks(stats), None)) }
    };
    View { title, body }
}
