//! One finding: whether it has been fixed, what to do next, and its figures.

use maud::{Markup, html};

use super::address::Address;
use super::runs;
use super::view::View;
use super::widgets::{class_badge, command, cost_notes, fix_badge, short};
use crate::analysis::findings::Finding;
use crate::analysis::report::DailyFigures;
use crate::detect::KindInfo;
use crate::query::Marks;
use crate::render::escape::escape_controls;
use crate::render::html::{blocks, line, tile};
use crate::render::layout::{Block, LinkTarget, Tone};
use crate::render::number::{compact, count, counted, duration, interval, known, moment, money, percent};
use crate::render::report::Axis;
use crate::render::{finding as in_full, findings};
use crate::service::wording::clip;
use crate::service::{FindingDetail, Fix, FixStatus, RunRow, VersionList};

pub struct FindingPage<'a> {
    pub detail: &'a FindingDetail,
    /// Newest first.
    pub examples: &'a [RunRow],
    /// Of the same runs as the finding.
    pub daily: &'a DailyFigures,
    pub kinds: &'a [KindInfo],
    pub versions: &'a VersionList,
    /// Its folder or URL, for commands.
    pub store: &'a str,
}

pub fn finding(here: &Address, page: &FindingPage) -> View {
    let FindingPage { detail, examples, daily, .. } = page;
    let finding = &detail.finding;
    let link = |target: &LinkTarget| here.link(target);
    let all_runs = here.runs_with("finding", &finding.id);
    let shows_cost = finding.waste.cost.is_some() || examples.iter().any(|run| run.cost.is_some());
    let facts =
        Vec::from_iter(in_full::where_it_is(finding).into_iter().chain(in_full::causes_and_symptoms(detail)));
    let axis = Axis::of_selection(daily, Some(&finding.agent));
    let body = html! {
        h1 {
            (escape_controls(&finding.kind))
            @if let Some(subject) = &finding.subject { " " code { (escape_controls(&clip(subject, 300))) } }
        }
        p.dim {
            (class_badge(finding.class)) " in " a href=(here.runs_with("agent", &finding.agent)) { (short(&finding.agent)) }
            " · first seen " (moment(finding.first_seen)) " · last seen " (moment(finding.last_seen))
        }
        p { (escape_controls(&in_full::in_short(detail))) @if let Some(failures) = in_full::failures(finding) { " " (failures) } }
        @if let Some(reason) = &finding.muted { p.warning { "Muted: " (escape_controls(reason)) } }
        div.columns { (answer_and_next_step(here, page)) div.whole { (axis.trend(&axis.titled("Rate"), daily.rates_of(finding), percent).curve()) } }
        (tiles(finding))
        @if !facts.is_empty() { ul { @for fact in &facts { li { (line(fact, Some(&link))) } } } }
        @if !examples.is_empty() {
            div.heading {
                h2 { "Example runs" }
                a href=(all_runs) { "All " (counted(finding.share.runs, "run")) }
            }
            // Each example opens within the finding's runs, so that the next one has it too.
            (runs::list(&all_runs, examples.iter(), &Marks::default()))
        }
        h2 { "By version" }
        (blocks(&[Block::Table(in_full::by_version(finding))], Some(&link)))
        @if let Some(caution) = in_full::caution_on_versions(detail) { p.dim { (caution) } }
        @if let older @ 1.. = in_full::older_versions(finding) { p.dim { "Not shown: " (counted(older, "older version")) ". Choose one above." } }
        (cost_notes(&detail.costs, shows_cost))
    };
    View::new(format!("{} {}", finding.kind, finding.subject.as_deref().unwrap_or(&finding.agent)), body)
        .live()
}

fn answer_and_next_step(here: &Address, page: &FindingPage) -> Markup {
    let finding = &page.detail.finding;
    let fix = page.detail.fix.as_ref();
    let about = page.kinds.iter().find(|kind| kind.name == finding.kind);
    html! {
        section.card.advice {
            @if let Some(fix) = fix {
                h2 { (in_full::FIX_QUESTION) " " (fix_badge(fix)) }
                p { (escape_controls(&fix.summary)) " " span.dim { "This is over all the agent's runs, as of now." } }
            }
            h2 { "Next" }
            @match fix.and_then(|fix| compare_next(here, page, fix)) {
                Some(comparison) => (comparison),
                None => {
                    p { (escape_controls(&in_full::next_step(page.detail))) }
                    p.dim { "To try an edit on held-out tasks, run this in the agent's folder, after " code { "tracemend init" } ":" }
                    (command("improve", &[], &[("finding", &finding.id), ("out", "evidence"), ("store", page.store)]))
                }
            }
            @if let Some(about) = about {
                @for (heading, text) in [("Why it matters", &about.matters), ("When this finding is wrong", &about.wrong_when)] {
                    details { summary { (heading) } p { (escape_controls(text)) } }
                }
            }
            details {
                summary { "Mute it" }
                p { "Add this to " code { "tracemend.toml" } ". It holds at once." }
                pre { "[[mute]]\nid = \"" (finding.id) "\"\nreason = \"why it can wait\"" }
            }
        }
    }
}

/// Once a version is clean, what is left to do is to see what else it changed.
fn compare_next(here: &Address, page: &FindingPage, fix: &Fix) -> Option<Markup> {
    let agent = &page.detail.finding.agent;
    let versions = Vec::from_iter(page.versions.of_agent(Some(agent)));
    let &[older, newer] =
        versions.array_windows().find(|[_, newer]| newer.harness_version == fix.judged_version)?;
    (fix.status == FixStatus::Fixed).then(|| {
        let (before, after) = (&older.harness_version, &newer.harness_version);
        html! {
            p { a href=(here.at_any_time().comparing(older, newer)) { "See what else " (short(after)) " changed" } ", or run:" }
            (command("compare", &[before, after], &[("diff", ""), ("agent", agent), ("store", page.store)]))
        }
    })
}

fn tiles(Finding { share, waste, .. }: &Finding) -> Markup {
    let tile = |label, value: String, note: String| tile(label, &value, &note, Tone::Neutral);
    let total = |label, total: String, runs_without: u64| {
        let note = match runs_without {
            0 => "in all".into(),
            _ => format!("known for {} of {}", count(share.runs - runs_without), counted(share.runs, "run")),
        };
        tile(label, findings::at_least(total, runs_without), note)
    };
    html! {
        div.tiles {
            (tile("Runs", count(share.runs), format!("of {} eligible", count(share.eligible_runs))))
            (tile("Rate", known(share.rate.rate.map(percent)), interval(share.rate)))
            @if share.occurrences > share.runs { (tile("Occurrences", count(share.occurrences), "steps that show it".into())) }
            @if waste.calls > 0 { (tile("Wasted calls", compact(waste.calls), "model and tool".into())) }
            @if let Some(tokens) = waste.tokens.filter(|&tokens| tokens > 0) { (total("Wasted tokens", compact(tokens), waste.runs_without_tokens)) }
            @if let Some(cost) = waste.cost.filter(|&cost| cost > 0.0) {
                (total("Wasted money", money(cost, waste.currency.as_deref()), waste.runs_without_cost))
            }
            @if let Some(ms) = waste.duration_ms.filter(|&ms| ms > 0.0) { (total("Wasted time", duration(ms), waste.runs_without_duration)) }
        }
    }
}
