//! What one address shows inside the page's shell.

use maud::{Markup, html};

use crate::render::escape::escape_controls;

pub struct View {
    pub(super) title: String,
    pub(super) body: Markup,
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
