//! What `doctor` prints, one card for each agent.

use maud::html;

use super::address::Address;
use super::view::View;
use super::widgets::Pager;
use crate::render::layout::LinkTarget;
use crate::render::{doctor, html};
use crate::service::Diagnosis;

const AGENTS_PER_PAGE: usize = 10;

pub fn doctor(here: &Address, diagnosis: &Diagnosis, page: usize) -> View {
    let Diagnosis { agents, refused, .. } = diagnosis;
    let pager = Pager::new(page, AGENTS_PER_PAGE, agents.len());
    let link = |target: &LinkTarget| here.link(target);
    let body = html! {
        h1 { "What the traces lack" }
        @if !refused.is_empty() { section.card.checkup { (html::blocks(&doctor::refusals(refused), None)) } }
        @for agent in &agents[pager.range()] {
            section.card.checkup {
                (html::blocks(&doctor::agent(agent, refused), Some(&link)))
                @if !agent.problems.is_empty() {
                    p.dim {
                        "Open an example:"
                        @for gap in &agent.problems { " " a.chip href=(here.run(&gap.example)) { (gap.problem) } }
                    }
                }
            }
        }
        (pager.links(here, "Agents"))
        p.dim.small { "This view does not look for damaged files. The command " code { "tracemend doctor" } " does." }
    };
    View::new("Doctor", body)
}
