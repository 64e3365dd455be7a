//! The first view: the problems, most harmful first, and trends.

use maud::{Markup, html};

use super::address::Address;
use super::view::View;
use super::widgets::{Pager, class_badge, cost_notes, short};
use crate::analysis::findings::{Finding, Findings};
use crate::analysis::report::DailyFigures;
use crate::detect::compares_tasks;
use crate::render::escape::escape_controls;
use crate::render::findings::{self, ProblemGroup};
use crate::render::html::line;
use crate::render::layout::LinkTarget;
use crate::render::number::percent;
use crate::render::number::{count, counted};
use crate::render::report::{Axis, trends};
use crate::service::VersionChange;
use crate::service::wording::clip;
use crate::tables::metric::COST;

const PROBLEMS_PER_PAGE: usize = 15;
/// Of a problem's symptoms, of the muted ones, and of the agents with blind spots.
const MOST_LISTED: usize = 8;

/// `daily` covers the same runs as `found`; `change` is the newest change of version.
pub fn overview(
    here: &Address,
    found: &Findings,
    daily: &DailyFigures,
    change: Option<VersionChange>,
    page: usize,
) -> View {
    let muted = Vec::from_iter(found.findings.iter().filter(|finding| finding.muted.is_some()));
    let problems = ProblemGroup::all(&found.problems, &found.findings);
    let several_agents = found.agents > 1;
    let pager = Pager::new(page, PROBLEMS_PER_PAGE, problems.len());
    let blind_spots: Vec<_> = found.blind_spots.iter().filter_map(findings::blind_kinds).collect();
    let link = |target: &LinkTarget| here.link(target);
    let shows_cost = found.findings.iter().any(|finding| finding.waste.cost.is_some())
        || daily.days.iter().any(|day| day.usage.metric(COST).mean.is_some());
    let body = html! {
        div.heading {
            h1 { "What keeps going wrong" }
            @if let Some(VersionChange { older, newer }) = change {
                a href=(here.comparing("/compare", older, newer)) {
                    "Compare " (short(&older.harness_version)) " → " (short(&newer.harness_version))
                }
            }
        }
        p.dim { (line(&findings::headline(found), None)) }
        @if !problems.is_empty() { (table(here, &problems[pager.range()], daily, several_agents)) }
        (pager.links(here, "Problems"))
        @if found.below_min_runs > 0 {
            p.dim {
                (counted(found.below_min_runs, "more finding")) " seen too seldom to list. "
                a href=(here.with("min_runs", 1)) { "Show all" }
            }
        }
        @for blind in blind_spots.iter().take(MOST_LISTED) {
            p.warning { (line(blind, None)) " " a href=(here.to("/doctor")) { "See what the traces lack" } }
        }
        @if blind_spots.len() > MOST_LISTED {
            p.dim { "And " (counted(blind_spots.len() - MOST_LISTED, "other such agent")) "." }
        }
        @if !muted.is_empty() {
            details {
                summary { "Muted: " (count(muted.len())) }
                ul { @for finding in muted.iter().take(MOST_LISTED) { li { (line(&findings::muted_line(finding), Some(&link))) } } }
                @if muted.len() > MOST_LISTED { p.dim { kbd { "tracemend findings --format json" } " lists them all." } }
            }
        }
        h2 { "Day by day" }
        div.whole { (trends(&daily.days, daily.since, daily.currency.as_deref())) }
        (cost_notes(&found.costs, shows_cost))
    };
    View { title: "Findings".into(), body }
}

fn table(here: &Address, problems: &[ProblemGroup], daily: &DailyFigures, several_agents: bool) -> Markup {
    html! {
        div.scroll tabindex="0" { table.problems {
            thead { tr {
                th scope="col" { "finding" }
                th.wide scope="col" { "class" }
                th.number scope="col" { "harmed" }
                th.number.wide scope="col" { "runs" }
                th.number scope="col" { "rate" }
                th.drawing scope="col" { "rate by day" }
                @for heading in ["wasted calls", "tokens", "cost", "time"] { th.number.wide scope="col" { (heading) } }
                th.wide scope="col" { "example" }
            } }
            tbody { @for ProblemGroup { problem, cause: finding, symptoms } in problems { tr {
                @let (rate, waste) = findings::figures_of(finding, problem.runs);
                td { (name(here, finding, symptoms, several_agents)) }
                td.wide { (class_badge(finding.class)) }
                td.number { (count(problem.harmed_runs)) }
                td.number.wide { a href=(here.to("/runs").with("finding", &finding.id)) { (count(problem.runs)) } }
                td.number { (line(&rate, None)) }
                td.drawing { @if problem.runs == finding.share.runs { (spark(finding, daily)) } }
                @for cell in waste { td.number.wide { (line(&cell, None)) } }
                td.wide { @if let Some(run_id) = finding.examples.first() {
                    a href=(Address::run(run_id).with("finding", &finding.id).focused()) { "newest run" }
                } }
            }
            @if !problem.concentration.is_empty() {
                tr.continued { td.also colspan="11" { (escape_controls(&problem.summary)) } }
            } } }
        } }
    }
}

fn name(here: &Address, finding: &Finding, others: &[(&Finding, u64)], with_agent: bool) -> Markup {
    let address = |finding: &Finding| here.to("/finding").with("id", &finding.id);
    html! {
        a.kind href=(address(finding)) { (escape_controls(&finding.kind)) }
        @if let Some(subject) = &finding.subject { " " code { (escape_controls(&clip(subject, 120))) } }
        @if with_agent { span.dim { " in " (short(&finding.agent)) } }
        @if !others.is_empty() {
            div.also {
                "leads to "
                @for (at, (other, _)) in others.iter().take(MOST_LISTED).enumerate() {
                    @if at > 0 { ", " }
                    a href=(address(other)) { (escape_controls(&other.kind)) }
                    @if let Some(subject) = other.subject.as_ref().filter(|_| compares_tasks(&other.kind)) {
                        " (" (short(subject)) ")"
                    }
                }
                @if others.len() > MOST_LISTED { " and " (count(others.len() - MOST_LISTED)) " more" }
            }
        }
    }
}

fn spark(finding: &Finding, daily: &DailyFigures) -> Markup {
    let axis = Axis::of(&daily.days, daily.since, Some(&finding.agent));
    axis.trend("Rate by day", daily.rates_of(finding), percent).spark(findings::class_look(finding.class).1)
}

/// For an empty store. `origin` is this server's address.
pub fn welcome(origin: &str) -> View {
    let body = html! {
        h1 { "Connect an agent" }
        p.dim { "No runs have arrived yet. Any agent that sends OpenTelemetry traces will do." }
        div.card {
            h2 { "1. Send its traces here" }
            pre tabindex="0" {
                "export OTEL_EXPORTER_OTLP_ENDPOINT=" (origin) "\n"
                "export OTEL_RESOURCE_ATTRIBUTES=harness.version=v1\n"
                "export OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=10000"
            }
            p {
                "This address takes both gRPC and HTTP. Change " code { "harness.version" }
                " with each edit, so that versions can be compared."
            }
            p.dim {
                "If the server has a sending token, also set "
                code { "OTEL_EXPORTER_OTLP_HEADERS=\"authorization=Bearer%20$TRACEMEND_TOKEN\"" } "."
            }
        }
        div.card {
            h2 { "2. Run it, then " a href="/" { "reload" } }
            p { "A fault that comes in two runs becomes a finding. Doctor says what the traces lack, and which setting adds it." }
        }
        div.card {
            h2 { "No agent at hand?" }
            p { kbd { "tracemend import traces.json" } " reads OTLP, and exports of Jaeger, Langfuse and others." }
            p { kbd { "tracemend demo" } " runs the whole loop on a built-in agent." }
        }
    };
    View { title: "Connect an agent".into(), body }
}
