//! What one address shows inside the page's shell.

use maud::{Markup, html};

use super::address::Address;
use super::widgets::short_id;
use crate::query::quoted_if_needed;
use crate::render::escape::escape_controls;

#[derive(Default)]
pub struct View {
    pub(super) title: String,
    pub(super) body: Markup,
    /// Its own fields of the search form.
    pub(super) controls: Markup,
    /// It is loaded again when spans or scores have come.
    pub(super) is_live: bool,
}

impl View {
    pub(super) fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, ..Self::default() }
    }

    pub fn live(self) -> Self {
        Self { is_live: true, ..self }
    }

    /// Says that a review has been stored, or that the list has been gone through, if the address tells of it.
    pub fn after_review(self, here: &Address) -> Self {
        let body = html! {
            @if here.get("reviewed").is_some() || here.get("end").is_some() {
                p.note data-volatile role="status" data-reviewed=[here.get("reviewed")] {
                    @if let Some(id) = here.get("reviewed") { "Your review of " a href=(here.run(id)) data-key=[(here.path() == "/run").then_some("k")] { "run " code { (short_id(id)) } } " is stored. " }
                    @if here.get("end").is_some() { "That was the last run of the list." }
                }
            }
            (self.body)
        };
        Self { body, ..self }
    }

    /// Puts what a query could not search above the view.
    pub fn with_notes(self, notes: &[String]) -> Self {
        let body = html! {
            @for note in notes { p.warning { (with_code(note)) } }
            (self.body)
        };
        Self { body, ..self }
    }
}

/// `message` says what is wrong, and its later lines point at the place.
pub fn query_error(here: &Address, message: &str) -> View {
    let title = "That cannot be read";
    let mut lines = message.lines().map(escape_controls);
    let body = html! {
        h1 { (title) }
        pre.fault tabindex="0" {
            span { (lines.next().unwrap_or_default()) }
            @for line in lines { "\n" (line) }
        }
        @if let Some(typed) = here.get("where") {
            p { a href=(here.to("/runs").with("where", quoted_if_needed(typed))) { "Search for these very words" } }
        }
    };
    View::new(title, body)
}

/// A view that only says something, and offers a wider selection. `message` is worded as an error is.
pub fn notice(here: &Address, title: &str, message: &str) -> View {
    let mut letters = message.chars();
    let sentence: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    let body = html! {
        h1 { (title) }
        p { (with_code(&sentence)) "." }
        (wider_selections(here))
    };
    View::new(title, body)
}

pub(super) fn wider_selections(here: &Address) -> Markup {
    let here = here.without(&["after", "page"]);
    let parts = [("agent", "Any agent"), ("harness_version", "Any version"), ("where", "Without the query")];
    html! {
        p.choices {
            @if here.has_dates() { a.button href=(here.at_any_time()) { "Any dates" } }
            @for (name, label) in parts {
                @if here.get(name).is_some() { a.button href=(here.without(&[name])) { (label) } }
            }
        }
    }
}

/// What stands between backticks is something to type.
pub(super) fn with_code(text: &str) -> Markup {
    html! {
        @for (at, piece) in escape_controls(text).split('`').enumerate() {
            @if at % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}
