//! What surrounds every view: the sections, the search form and the warnings.

use maud::html;

use super::address::Address;
use super::search_form::search_form;
use super::view::View;
use crate::render::escape::escape_controls;
use crate::render::html;
use crate::render::number::counted;
use crate::service::wording::clip;
use crate::service::{RefusalNotice, VersionList};

const MOST_WARNINGS: usize = 5;

/// Each section's name and its views' paths, the main one first.
const SECTIONS: [(&str, &[&str]); 6] = [
    ("Problems", &["/", "/finding"]),
    ("Runs", &["/runs", "/run", "/pair"]),
    ("Stats", &["/stats"]),
    ("Compare", &["/compare", "/task"]),
    ("Report", &["/report"]),
    ("Doctor", &["/doctor"]),
];

pub struct PageShell<'a> {
    pub here: &'a Address,
    pub versions: &'a VersionList,
    /// The damaged files, which every view has to leave out.
    pub damage: &'a [String],
    pub refused: &'a [RefusalNotice],
    /// The store's stamp from before the view was made. The script compares it with `/stamp` to notice new data.
    pub stamp: &'a str,
}

impl PageShell<'_> {
    pub fn around(&self, view: View) -> String {
        let here = self.here;
        let head = html! {
            link rel="stylesheet" href="/style.css";
            link rel="icon" href="/icon.svg";
            script type="module" src="/script.js" {}
        };
        let body = html! {
            a.skip href="#view" { "Skip to the content" }
            header.top {
                a.brand href=(here.to("/")) { img src="/icon.svg" alt="" width="20" height="20"; "tracemend" }
                nav aria-label="Sections" {
                    @for (name, paths) in SECTIONS {
                        a href=(here.to(paths[0])) aria-current=[paths.contains(&here.path()).then_some("page")] { (name) }
                    }
                }
            }
            main {
                @if !self.versions.versions.is_empty() { (search_form(here, self.versions, &view.controls)) }
                @for damage in self.damage.iter().take(MOST_WARNINGS) { p.warning { (escape_controls(damage)) } }
                @if self.damage.len() > MOST_WARNINGS {
                    p.warning { "And " (counted(self.damage.len() - MOST_WARNINGS, "more damaged file")) "." }
                }
                @if !self.refused.is_empty() && here.path() != "/doctor" {
                    p.warning {
                        "Not in these figures: "
                        @for refused in self.refused { (refused.message) " " }
                        a href=(here.to("/doctor").at_any_time()) { "How to mend that" }
                    }
                }
                div #view data-stamp=[view.is_live.then_some(self.stamp)] { (view.body) }
            }
        };
        html::whole_page(&format!("{} · tracemend", clip(&view.title, 80)), head, body)
    }
}
