//! The form in which a person marks a run good or bad.

use maud::{Markup, html};

use crate::render::page::address::Address;
use crate::render::page::widgets::short;
use crate::service::RunDetail;

/// A review is a score of this name, by a person, with the value `good` or `bad`.
pub const REVIEW_SCORE: &str = "review";

#[derive(Clone, Copy)]
pub struct ReviewRights {
    /// False until the reader has given the sending token, where the server has one.
    pub may_review: bool,
    /// False under `--content none`.
    pub keeps_comments: bool,
    /// `[scores.review]` is in the settings.
    pub is_declared: bool,
}

/// `here` names the run by its whole id.
pub fn review(here: &Address, detail: &RunDetail, rights: ReviewRights) -> Markup {
    if !rights.may_review {
        return html! {
            form.card.review method="post" action=(here.at("/unlock").without(&["wrong_token"])) {
                h2 { "Review" }
                @if here.get("wrong_token").is_some() { p.warning { "That is not the sending token." } }
                p.dim.small { "A review writes a score, so it takes the server's sending token." }
                input type="password" name="token" required aria-label="Sending token" placeholder="Sending token" autocomplete="off";
                div.choices { button { "Let me review" } }
            }
        };
    }
    let given =
        detail.score_details.iter().find(|score| score.name == REVIEW_SCORE && score.source == "human");
    let is_given = |value: &str| given.is_some_and(|score| score.value.to_string() == value);
    html! {
        form.card.review method="post" action=(here.at("/review")) data-run=(detail.run.run_id) autocomplete="off" {
            h2 { "Review" }
            @if let Some(score) = given {
                p.small {
                    "Marked " (short(&score.value.to_string())) @if let Some(author) = &score.author { " by " (short(author)) } ". "
                    span.dim { "A new review takes its place." }
                }
            }
            @if rights.keeps_comments {
                textarea name="comment" rows="2" maxlength="10000" data-key="c" aria-label="Comment" placeholder="Comment"
                    data-given=[given.and_then(|score| score.comment.as_deref())] data-given-by=[given.and_then(|score| score.author.as_deref())] {}
            } @else {
                p.dim.small { "The store keeps no content, and so no comments." }
            }
            // Enter in a field presses a form's first button, unless that is disabled. It must not pass a verdict.
            button disabled hidden {}
            div.choices {
                @for (value, label, key) in [("good", "Good", "g"), ("bad", "Bad", "b")] {
                    button.(value) name="value" value=(value) data-key=(key) aria-pressed=(is_given(value)) { (label) kbd.keys { (key) } }
                }
                @if given.is_some() { button name="value" value="none" { "Remove" } }
                input name="author" maxlength="256" size="8" aria-label="Your name, if you like" placeholder="Your name";
            }
            p.dim.small { "Either leads to the next run." span.keys { " " kbd { "c" } " goes to the comment, and " kbd { "Esc" } " leaves it." } }
            @if given.is_some() && !rights.is_declared {
                details.small {
                    summary { "Count reviews as outcomes" }
                    p { "With this in " code { "tracemend.toml" } ", a bad review fails a run that states no outcome, and risk learns from it." }
                    pre { "[scores.review]\nbetter = \"high\"\nfails_on = [\"bad\"]" }
                }
            }
        }
    }
}
