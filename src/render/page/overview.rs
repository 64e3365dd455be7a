//! The first view: a sentence for each problem, and the runs over time.

use maud::{Markup, html};

use super::address::Address;
use super::view::View;
use super::widgets::{Pager, cost_notes, fix_badge, short};
use crate::analysis::concentration::Concentration;
use crate::analysis::findings::{Finding, Findings, Problem};
use crate::analysis::report::DailyFigures;
use crate::query::{both, term_for};
use crate::render::cut::joined_up_to;
use crate::render::escape::escape_controls;
use crate::render::findings::{self, ProblemGroup};
use crate::render::html::line;
use crate::render::layout::{Line, LinkTarget};
use crate::render::number::{count, counted, percent};
use crate::render::report::{Axis, trends_of_selection};
use crate::service::sentences::{qualifier, users};
use crate::service::{Fix, FixStatus, VersionChange};
use crate::tables::metric::COST;

const PROBLEMS_PER_PAGE: usize = 15;
/// Of a problem's symptoms, of the muted findings, and of the agents with blind spots.
const MOST_LISTED: usize = 8;
const NAME_CHARS: usize = 140;

/// One page of the problems of some runs.
pub struct Overview<'a> {
    found: &'a Findings,
    problems: Vec<ProblemGroup<'a>>,
    pager: Pager,
}

impl<'a> Overview<'a> {
    pub fn new(found: &'a Findings, page: usize) -> Self {
        let mut problems = ProblemGroup::all(&found.problems, &found.findings);
        // A failed check names nothing to mend, so it follows the harmful problems that do.
        problems.sort_by_key(|group| (group.problem.harmed_runs == 0, group.cause.is_outcome()));
        Self { found, pager: Pager::new(page, PROBLEMS_PER_PAGE, problems.len()), problems }
    }

    /// Those of this page's problems.
    pub fn causes(&self) -> Vec<&'a Finding> {
        self.problems[self.pager.range()].iter().map(|group| group.cause).collect()
    }
}

/// `daily` is of the same runs, `fixes` are those of [`Overview::causes`], and `change` is the newest change of version.
pub fn overview(
    here: &Address,
    overview: &Overview,
    daily: &DailyFigures,
    fixes: &[Option<Fix>],
    change: Option<VersionChange>,
) -> View {
    let Overview { found, problems, pager } = overview;
    let shows_cost = found.findings.iter().any(|finding| finding.waste.cost.is_some())
        || daily.days.iter().any(|day| day.usage.metric(COST).mean.is_some());
    let body = html! {
        div.heading {
            h1 { "What keeps going wrong" }
            @if let Some(VersionChange { older, newer }) = change {
                a href=(here.comparing(older, newer)) {
                    "Compare " (short(&older.harness_version)) " → " (short(&newer.harness_version))
                }
            }
        }
        (headline(here, overview))
        @for (group, fix) in problems[pager.range()].iter().zip(fixes) { (card(here, group, fix.as_ref(), daily, found.agents > 1)) }
        (pager.links(here, "Problems"))
        (what_is_not_listed(here, found))
        h2 { "Over time" }
        (trends_of_selection(daily))
        (cost_notes(&found.costs, shows_cost))
    };
    View::new("Problems", body).live()
}

fn headline(here: &Address, Overview { found, problems, .. }: &Overview) -> Markup {
    let runs = html! { a href=(here.to("/runs")) { (counted(found.runs, "run")) } };
    let unexplained = problems.iter().filter(|group| group.cause.is_outcome());
    let unexplained_runs: u64 = unexplained.map(|group| group.problem.runs).sum();
    html! {
        p.dim {
            @if problems.is_empty() {
                (line(&findings::headline(found), None)) " Read the " (runs) "."
            } @else {
                strong { (counted(problems.len(), "problem")) } " in " (runs) ". Of those with a known cause, the most harmful come first."
                @if unexplained_runs > 0 {
                    " No cause was found for " (count(unexplained_runs)) " of the " a href=(here.runs_with("passed", "false")) { "failed runs" } "."
                }
            }
        }
    }
}

fn card(
    here: &Address,
    group: &ProblemGroup,
    fix: Option<&Fix>,
    daily: &DailyFigures,
    with_agent: bool,
) -> Markup {
    let ProblemGroup { problem, cause, symptoms } = group;
    let link = |target: &LinkTarget| here.link(target);
    // Where other problems explain some of the cause's runs, its waste and its chart are not this problem's.
    let has_all_runs = problem.runs == cause.share.runs;
    let symptom = |(finding, runs): &(&Finding, u64)| {
        findings::linked_title(finding, NAME_CHARS).plain(format!(" in {}", count(*runs)))
    };
    let place = |found: &Concentration| {
        let runs = LinkTarget::Runs { query: both(&term_for("finding", &cause.id), &found.query) };
        Line::default().link(format!("runs {}", qualifier(&found.segment)), runs)
    };
    let places = problem.concentration.iter().map(place);
    html! {
        article.card.charted.problem {
            div {
                h2.lead {
                    @if let Some(fix) = fix.filter(|fix| matches!(fix.status, FixStatus::Fixed | FixStatus::Stopped)) { (fix_badge(fix)) " " }
                    a href=(here.finding(&cause.id)) {
                        @if with_agent { (short(&cause.agent)) ": " }
                        (escape_controls(&problem.summary))
                    }
                }
                @if !has_all_runs {
                    p.dim.small { "In " (counted(cause.share.runs - problem.runs, "more run")) " it is part of another problem, and is counted there." }
                }
                dl.facts {
                    dt { "Harm" } dd { (harm(problem)) }
                    @if let Some(waste) = findings::waste(&cause.waste).filter(|_| has_all_runs) { dt { "Cost" } dd { (waste) } }
                    @if !problem.concentration.is_empty() { dt { "Where" } dd { (line(&Line::joined(places, ", "), Some(&link))) } }
                    @if !symptoms.is_empty() {
                        dt { "Symptoms" } dd { (line(&joined_up_to(MOST_LISTED, symptoms.iter().map(symptom)), Some(&link))) }
                    }
                }
                p.dim.small {
                    (line(&findings::title(cause, NAME_CHARS), None)) " · "
                    a href=(here.runs_with("finding", &cause.id)) { (counted(cause.share.runs, "run")) " with it" }
                    @if let Some(run_id) = cause.examples.first() {
                        " · " a href=(here.run(run_id).with("finding", &cause.id)) { "The newest" }
                    }
                }
            }
            @if has_all_runs { div.drawing { (spark(cause, daily)) } }
        }
    }
}

/// A run is harmed if it shows a failure and did not pass, so it need not have an outcome.
fn harm(problem: &Problem) -> String {
    if problem.harmed_runs == 0 {
        return format!("none known, in its {}", counted(problem.runs, "run"));
    }
    let whom =
        problem.harmed_users.map(|known| format!(", for {}", users(known, problem.harmed_runs_without_user)));
    format!(
        "a failure in {} of its {}{}",
        count(problem.harmed_runs),
        counted(problem.runs, "run"),
        whom.unwrap_or_default()
    )
}

fn spark(finding: &Finding, daily: &DailyFigures) -> Markup {
    let axis = Axis::of_selection(daily, Some(&finding.agent));
    axis.trend("Its rate over time", daily.rates_of(finding), percent)
        .spark(findings::class_look(finding.class).1)
}

fn what_is_not_listed(here: &Address, found: &Findings) -> Markup {
    let link = |target: &LinkTarget| here.link(target);
    let muted = Vec::from_iter(found.findings.iter().filter(|finding| finding.muted.is_some()));
    let blind_spots = Vec::from_iter(found.blind_spots.iter().filter_map(findings::blind_kinds));
    html! {
        @if found.below_min_runs > 0 {
            p.dim {
                (counted(found.below_min_runs, "more finding")) " seen too seldom to list. "
                a href=(here.with("min_runs", 1)) { "Show all" }
            }
        }
        @if !muted.is_empty() {
            details {
                summary { "Muted: " (count(muted.len())) }
                (line(&joined_up_to(MOST_LISTED, muted.into_iter().map(findings::muted_line)), Some(&link)))
            }
        }
        @if !blind_spots.is_empty() {
            div.warning {
                @for blind in blind_spots.iter().take(MOST_LISTED) { (line(blind, None)) " " }
                @if blind_spots.len() > MOST_LISTED { "The same goes for " (counted(blind_spots.len() - MOST_LISTED, "other agent")) ". " }
                a href=(here.to("/doctor")) { "See what the traces lack" }
            }
        }
    }
}
