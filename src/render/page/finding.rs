//! One finding.

use maud::{Markup, html};

use super::address::Address;
use super::runs;
use super::view::View;
use super::widgets::{class_badge, cost_notes, short};
use crate::analysis::findings::Finding;
use crate::analysis::report::DailyFigures;
use crate::detect::KindInfo;
use crate::render::escape::escape_controls;
use crate::render::html::{blocks, line, tile};
use crate::render::layout::{Block, LinkTarget, Tone};
use crate::render::number::{compact, interval, moment, money, percent};
use crate::render::number::{count, counted, duration, known};
use crate::render::report::Axis;
use crate::render::{finding as in_full, findings};
use crate::service::wording::clip;
use crate::service::{FindingDetail, RunRow};

/// `examples` come newest first, and `daily` covers the same runs as the finding.
pub fn finding(
    here: &Address,
    detail: &FindingDetail,
    examples: &[RunRow],
    daily: &DailyFigures,
    kinds: &[KindInfo],
) -> View {
    let finding = &detail.finding;
    let link = |target: &LinkTarget| here.link(target);
    let all_runs = here.to("/runs").with("finding", &finding.id);
    let shows_cost = finding.waste.cost.is_some() || examples.iter().any(|run| run.cost.is_some());
    let body = html! {
        h1 {
            (escape_controls(&finding.kind))
            @if let Some(subject) = &finding.subject { " " code { (escape_controls(&clip(subject, 300))) } }
        }
        p.dim {
            (class_badge(finding.class)) " in " code { (short(&finding.agent)) }
            " · first seen " (moment(finding.first_seen))
            " · last seen " (moment(finding.last_seen))
        }
        p { (escape_controls(&in_full::in_short(detail))) @if let Some(failures) = in_full::failures(finding) { " " (failures) } }
        @for fact in in_full::where_it_is(finding).iter().chain(&in_full::causes_and_symptoms(detail)) { p { (line(fact, Some(&link))) } }
        @if let Some(reason) = &finding.muted { p.warning { "Muted: " (escape_controls(reason)) } }
        (tiles(finding))
        div.columns.whole { (advice(detail, kinds)) (chart(finding, daily)) }
        div.heading {
            h2 { "Example runs" }
            a href=(all_runs) { "All " (counted(finding.share.runs, "run")) }
        }
        (runs::table(&all_runs, examples.iter()))
        h2 { "By version" }
        (by_version(finding))
        (cost_notes(&detail.costs, shows_cost))
    };
    View { title: format!("{} {}", finding.kind, finding.subject.as_deref().unwrap_or(&finding.agent)), body }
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
            (tile("Occurrences", count(share.occurrences), "steps that show it".into()))
            @if waste.calls > 0 { (tile("Wasted calls", compact(waste.calls), "model and tool".into())) }
            @if let Some(tokens) = waste.tokens.filter(|&tokens| tokens > 0) { (total("Wasted tokens", compact(tokens), waste.runs_without_tokens)) }
            @if let Some(cost) = waste.cost.filter(|&cost| cost > 0.0) {
                (total("Wasted money", money(cost, waste.currency.as_deref()), waste.runs_without_cost))
            }
            @if let Some(ms) = waste.duration_ms.filter(|&ms| ms > 0.0) { (total("Wasted time", duration(ms), waste.runs_without_duration)) }
        }
    }
}

fn advice(detail: &FindingDetail, kinds: &[KindInfo]) -> Markup {
    let finding = &detail.finding;
    let about = kinds.iter().find(|kind| kind.name == finding.kind);
    html! {
        section.card.advice {
            h2 { "Suggested edit" }
            p { (escape_controls(&in_full::next_step(detail))) }
            p.dim { "To try an edit on held-out tasks:" }
            pre { "tracemend improve --finding " (finding.id) " --out evidence" }
            @if let Some(about) = about {
                @for (heading, text) in [("Why it matters", &about.matters), ("When this finding is wrong", &about.wrong_when)] {
                    details { summary { (heading) } p { (escape_controls(text)) } }
                }
            }
        }
    }
}

fn chart(finding: &Finding, daily: &DailyFigures) -> Markup {
    let axis = Axis::of(&daily.days, daily.since, Some(&finding.agent));
    axis.trend("Rate by day", daily.rates_of(finding), percent).curve()
}

fn by_version(finding: &Finding) -> Markup {
    let table = in_full::by_version(finding);
    let older = in_full::older_versions(finding);
    html! {
        (blocks(&[Block::Table(table)], None))
        @if let Some(caution) = in_full::caution_on_versions(finding) { p.dim { (caution) } }
        @if older > 0 { p.dim { "Not shown: " (counted(older, "older version")) ". Choose one above." } }
    }
}
