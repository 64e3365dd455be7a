//! What one address shows inside the page's shell.

use maud::{Markup, html};

use crate::render::escape::escape_controls;

pub struct View {
    pub(super) title: String,
    pub(super) body: Markup,
}

impl View {
    /// Puts what a query could not search above the view.
    pub fn with_notes(self, notes: &[String]) -> Self {
        let body = html! {
            @for note in notes { p.warning { (escape_controls(note)) } }
            (self.body)
        };
        Self { title: self.title, body }
    }
}

/// `message` says what is wrong, and its later lines point at the place.
pub fn query_error(message: &str) -> View {
    let title = "That cannot be read";
    let mut lines = message.lines().map(escape_controls);
    let body = html! {
        h1 { (title) }
        pre.fault tabindex="0" {
            span { (lines.next().unwrap_or_default()) }
            @for line in lines { "\n" (line) }
        }
    };
    View { title: title.into(), body }
}

/// A view that only says something.
/// `message` is worded as an error is; what stands between backticks is something to type.
pub fn notice(title: &str, message: &str) -> View {
    let mut letters = message.chars();
    let sentence: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    let body = html! {
        h1 { (title) }
        p {
            @for (at, piece) in escape_controls(&sentence).split('`').enumerate() {
                @if at % 2 == 1 { code { (piece) } } @else { (piece) }
            }
            "."
        }
    };
    View { title: title.into(), body }
}
