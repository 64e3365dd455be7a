//! The served page. It has no script and no inline style: links, GET forms and `<details>` do everything.

mod address;
mod filters;
mod finding;
mod overview;
mod parts;
mod run;
mod runs;
mod step;
mod task;
mod wrapped;

use maud::{Markup, html};

pub use self::address::{Address, SELECTION};
pub use self::finding::finding;
pub use self::overview::{overview, welcome};
pub use self::run::{Focus, run};
pub use self::runs::runs;
pub use self::step::{run_texts, step_texts};
pub use self::task::{TRIALS, task};
pub use self::wrapped::{compare, doctor, report};
use super::html;
use super::refusals::Refusal;
use super::terminal::{clip, plain};
use crate::analysis::versions::Version;
use crate::detect::KindInfo;
use crate::store::RefusalCount;

/// It follows [`html::STYLESHEET`].
pub const STYLESHEET: &str = include_str!("page.css");
pub const ICON: &str = include_str!("icon.svg");

const MOST_WARNINGS: usize = 5;

/// Each section's name and its views' paths, the main one first.
const SECTIONS: [(&str, &[&str]); 5] = [
    ("Findings", &["/", "/finding"]),
    ("Runs", &["/runs", "/run"]),
    ("Compare", &["/compare", "/task"]),
    ("Report", &["/report"]),
    ("Doctor", &["/doctor"]),
];

pub struct View {
    title: String,
    body: Markup,
}

/// What surrounds a view: the sections, and the view's filters.
pub struct Frame<'a> {
    pub here: &'a Address,
    pub versions: &'a [Version],
    pub kinds: &'a [KindInfo],
    /// What every view has to leave out.
    pub damage: &'a [String],
    pub refused: &'a [RefusalCount],
}

impl Frame<'_> {
    pub fn around(&self, view: View) -> String {
        let head = html! {
            link rel="stylesheet" href="/style.css";
            link rel="icon" href="/icon.svg";
        };
        let body = html! {
            a.skip href="#view" { "Skip to the content" }
            header.top {
                a.brand href="/" { img src="/icon.svg" alt="" width="20" height="20"; "tracemend" }
                nav aria-label="Sections" {
                    @for (name, paths) in SECTIONS {
                        a href=(self.here.to(paths[0])) aria-current=[paths.contains(&self.here.path).then_some("page")] { (name) }
                    }
                }
                form action="/run" role="search" {
                    input type="search" name="id" required placeholder="Run or trace id" aria-label="Open a run by its id or trace id";
                }
            }
            main {
                @for damage in self.damage.iter().take(MOST_WARNINGS) { p.warning { (plain(damage)) } }
                @if !self.refused.is_empty() && self.here.path != "/doctor" {
                    p.warning {
                        "Not in these figures: "
                        @for refused in self.refused { (Refusal::new(refused).message) " " }
                        a href="/doctor" { "How to mend that" }
                    }
                }
                (filters::form(self))
                div #view { (view.body) }
            }
        };
        html::frame(&format!("{} · tracemend", clip(&view.title, 80)), head, body)
    }
}

/// `message` is worded as an error is; what stands between backticks is something to type.
pub fn notice(title: &str, message: &str) -> View {
    let mut letters = message.chars();
    let sentence: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    let body = html! {
        h1 { (title) }
        p {
            @for (at, piece) in plain(&sentence).split('`').enumerate() {
                @if at % 2 == 1 { code { (piece) } } @else { (piece) }
            }
            "."
        }
    };
    View { title: title.into(), body }
}
