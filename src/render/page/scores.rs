//! A run's scores, with their comments.

use maud::{Markup, html};

use super::widgets::short;
use crate::render::escape::escape_controls;
use crate::render::number::moment;
use crate::service::RunScore;

pub fn list(scores: &[RunScore]) -> Markup {
    html! {
        ul.scores { @for score in scores { li {
            (short(&score.name)) " " strong { (escape_controls(&score.value.to_string())) }
            span.dim {
                " · " (score.source)
                @if let Some(author) = &score.author { " · " (short(author)) }
                " · " (moment(score.at))
            }
            @if let Some(comment) = &score.comment {
                blockquote { @for line in comment.lines() { (escape_controls(line)) "\n" } }
            }
        } } }
    }
}
