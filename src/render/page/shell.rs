//! What surrounds every view: the sections, the warnings and the view's filters.

use maud::html;

use super::address::Address;
use super::filters::FilterForm;
use super::view::View;
use crate::detect::KindInfo;
use crate::render::escape::escape_controls;
use crate::render::html;
use crate::render::number::counted;
use crate::service::wording::clip;
use crate::service::{RefusalNotice, VersionList};

const MOST_WARNINGS: usize = 5;

/// Each section's name and its views' paths, the main one first.
const SECTIONS: [(&str, &[&str]); 6] = [
    ("Findings", &["/", "/finding"]),
    ("Runs", &["/runs", "/run"]),
    ("Stats", &["/stats"]),
    ("Compare", &["/compare", "/task"]),
    ("Report", &["/report"]),
    ("Doctor", &["/doctor"]),
];

pub struct PageShell<'a> {
    pub here: &'a Address,
    pub versions: &'a VersionList,
    pub kinds: &'a [KindInfo],
    /// The damaged files, which every view has to leave out.
    pub damage: &'a [String],
    pub refused: &'a [RefusalNotice],
}

impl PageShell<'_> {
    pub fn around(&self, view: View) -> String {
        let filters = FilterForm { here: self.here, versions: self.versions, kinds: self.kinds };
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
                @for damage in self.damage.iter().take(MOST_WARNINGS) { p.warning { (escape_controls(damage)) } }
                @if self.damage.len() > MOST_WARNINGS {
                    p.warning { "And " (counted(self.damage.len() - MOST_WARNINGS, "more damaged file")) "." }
                }
                @if !self.refused.is_empty() && self.here.path != "/doctor" {
                    p.warning {
                        "Not in these figures: "
                        @for refused in self.refused { (refused.message) " " }
                        a href="/doctor" { "How to mend that" }
                    }
                }
                (filters.markup())
                div #view { (view.body) }
            }
        };
        html::whole_page(&format!("{} · tracemend", clip(&view.title, 80)), head, body)
    }
}
