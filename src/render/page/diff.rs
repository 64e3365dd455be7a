//! How a text changed, line by line. Within changed lines the words are marked, since a prompt may be one long line.

use maud::{Markup, html};
use similar::{ChangeTag, DiffTag, TextDiff as Diff};

use super::words::as_text;
use crate::analysis::compare::{DIFF_TIME, TextDiff};
use crate::render::compare::diff_heading;
use crate::render::escape::escape_controls;

const LINES_AROUND: usize = 3;

pub fn diff(diff: &TextDiff) -> Markup {
    html! {
        @if let Some([before, after]) = &diff.texts {
            h2 { (diff_heading(diff)) }
            @if let Some(note) = &diff.note { p.dim { (escape_controls(note)) } }
            (changed_lines(before, after))
        } @else {
            p.dim {
                @if diff.changed == Some(false) { (diff_heading(diff)) ". " }
                (escape_controls(diff.note.as_deref().unwrap_or_default()))
            }
        }
    }
}

fn changed_lines(before: &str, after: &str) -> Markup {
    let lines = Diff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    html! {
        div.diff tabindex="0" {
            @for (at, hunk) in lines.grouped_ops(LINES_AROUND).iter().enumerate() {
                @if at > 0 { pre.dim { "…" } }
                @for (tag, old, new) in hunk.iter().map(|operation| operation.as_tag_tuple()) {
                    @let (old, new) = (lines.old_slices()[old].concat(), lines.new_slices()[new].concat());
                    @match tag {
                        DiffTag::Equal => pre { (as_text(&old)) },
                        DiffTag::Delete => pre.bad { del { (as_text(&old)) } },
                        DiffTag::Insert => pre.good { ins { (as_text(&new)) } },
                        DiffTag::Replace => (changed_words(&old, &new)),
                    }
                }
            }
        }
    }
}

fn changed_words(before: &str, after: &str) -> Markup {
    let words = Diff::configure().timeout(DIFF_TIME).diff_words(before, after);
    let side = |own: ChangeTag| {
        html! {
            @for change in words.iter_all_changes() {
                @let text = as_text(change.value());
                @match change.tag() {
                    ChangeTag::Equal => (text),
                    tag if tag != own => {}
                    ChangeTag::Delete => del { (text) },
                    ChangeTag::Insert => ins { (text) },
                }
            }
        }
    };
    html! {
        pre.bad { (side(ChangeTag::Delete)) }
        pre.good { (side(ChangeTag::Insert)) }
    }
}
