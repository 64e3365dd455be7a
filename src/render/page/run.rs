//! One run as a waterfall.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::address::{Address, FOCUS};
use super::view::View;
use super::widgets::{Pager, class_badge, cost_notes, outcome_badge, short};
use super::{conversation, scores, step};
use crate::analysis::versions::Version;
use crate::render::escape::escape_controls;
use crate::render::html::badge;
use crate::render::layout::Tone;
use crate::render::number::{count, counted, duration, known};
use crate::render::runs::cost;
use crate::service::wording::clip;
use crate::service::{RunDetail, RunHit, RunRow, RunSpan, VersionList};

const SPANS_PER_PAGE: usize = 100;
/// Deeper spans are drawn at this depth; the stylesheet has a class for each.
const MAX_DEPTH: usize = 8;
const MOST_HITS: usize = 20;
const MOST_STEP_LINKS: usize = 12;

/// Where the run opens: at `step`, or else at the first step at fault, unless a page is named.
pub struct Focus {
    /// The steps of the hits that the address asks for.
    steps_at_fault: BTreeSet<usize>,
    step: Option<usize>,
    page: Option<usize>,
}

impl Focus {
    pub fn new(detail: &RunDetail, step: Option<usize>, page: Option<usize>) -> Self {
        let hits = detail.hits.iter().filter(|hit| hit.is_asked_for);
        let steps_at_fault = hits.flat_map(|hit| &hit.steps).map(|&position| position as usize).collect();
        Self { steps_at_fault, step, page }
    }

    fn open_step(&self) -> Option<usize> {
        self.step.or(self.steps_at_fault.first().copied())
    }
}

pub fn run(here: &Address, detail: &RunDetail, focus: &Focus, versions: &VersionList) -> View {
    let run = &detail.run;
    let opened = focus.open_step().and_then(|at| detail.tree.iter().position(|node| node.step == Some(at)));
    let page = focus.page.unwrap_or(opened.unwrap_or(0) / SPANS_PER_PAGE + 1);
    let pager = Pager::new(page, SPANS_PER_PAGE, detail.tree.len());
    let shows_cost = run.cost.is_some() || detail.steps.iter().any(|step| step.cost.is_some());
    let body = html! {
        h1 { "Run " code { (escape_controls(&clip(&run.run_id, 200))) } " " (outcome_badge(run)) }
        (facts(detail, versions))
        (attributes(run))
        (conversation::place(detail))
        (step::texts(&Address::run(&run.run_id), step::run_texts(detail)))
        @if !detail.score_details.is_empty() {
            h2 { "Scores" }
            (scores::list(&detail.score_details))
        }
        @if !detail.hits.is_empty() {
            h2 { "Findings" }
            ul.hits { @for it in detail.hits.iter().take(MOST_HITS) { li { (hit(detail, it)) } } }
            @if detail.hits.len() > MOST_HITS { p.dim { "And " (count(detail.hits.len() - MOST_HITS)) " more." } }
        }
        h2 { "Steps" }
        (waterfall(detail, &detail.tree[pager.range()], focus))
        (pager.links(here, "Spans"))
        (conversation::whole(detail))
        (cost_notes(&detail.costs, shows_cost))
    };
    View { title: format!("Run {}", run.run_id), body }
}

fn facts(detail: &RunDetail, versions: &VersionList) -> Markup {
    let run = &detail.run;
    let of_agent = Address::of("/runs").with("agent", &run.agent);
    let figures = [
        run.duration_ms.map(duration),
        run.llm_calls.map(|calls| counted(calls, "model call")),
        run.tool_calls.map(|calls| counted(calls, "tool call")),
        run.input_tokens
            .map(|input| format!("{} → {} tokens", count(input), known(run.output_tokens.map(count)))),
        cost(run),
        Some(counted(run.spans, "span")),
    ];
    // Its version and the one before it; for the oldest version, the one after.
    let own: Vec<&Version> = versions.of_agent(Some(&run.agent)).collect();
    let change = own.windows(2).find(|pair| pair.iter().any(|it| it.harness_version == run.harness_version));
    html! {
        p.dim {
            "Agent " a href=(of_agent) { (short(&run.agent)) }
            " · version " a href=(of_agent.with("harness_version", &run.harness_version)) { (short(&run.harness_version)) }
            @if let Some(task) = &run.task_id {
                " · task " a href=(of_agent.with("task", task)) { (short(task)) }
                @if let Some(&[old, new]) = change {
                    @let other = if old.harness_version == run.harness_version { new } else { old };
                    " (" a href=(of_agent.comparing("/task", old, new).with("id", task)) { "beside " (short(&other.harness_version)) } ")"
                }
            }
            @if let Some(user) = &run.user_id { " · user " a href=(Address::runs_with("user", user)) { (short(user)) } }
            " · " time datetime=(run.started_at_rfc3339()) { (run.started_at.format("%Y-%m-%d %H:%M:%S%.3f UTC")) }
            br;
            (figures.into_iter().flatten().collect::<Vec<_>>().join(" · "))
        }
    }
}

/// Each leads to the runs that share it.
fn attributes(run: &RunRow) -> Markup {
    html! {
        @if !run.attributes.is_empty() {
            p.attributes {
                @for (key, value) in &run.attributes {
                    @let value = value.to_string();
                    a.chip href=(Address::runs_with(&format!("attr.{key}"), &value)) {
                        span.dim { (escape_controls(key)) } " " (escape_controls(&value))
                    }
                    " "
                }
            }
        }
    }
}

fn hit(detail: &RunDetail, hit: &RunHit) -> Markup {
    let id = &hit.finding_id;
    let in_run = Address::run(&detail.run.run_id).with("finding", id);
    html! {
        (class_badge(hit.class)) " "
        a.kind href=(Address::of("/finding").with("id", id)) { (escape_controls(&hit.kind)) }
        @if let Some(subject) = &hit.subject { " " code { (escape_controls(&clip(subject, 120))) } }
        @if !hit.steps.is_empty() {
            span.dim {
                @if hit.steps.len() == 1 { " at step" } @else { " at steps" }
                @for at in hit.steps.iter().take(MOST_STEP_LINKS) { " " a.chip href=(in_run.with("step", at).focused()) { (at) } }
                @if hit.steps.len() > MOST_STEP_LINKS { " and " (count(hit.steps.len() - MOST_STEP_LINKS)) " more" }
            }
        }
    }
}

fn waterfall(detail: &RunDetail, nodes: &[RunSpan], focus: &Focus) -> Markup {
    let time_axis = TimeAxis::of(&detail.tree);
    html! {
        div.waterfall {
            div.row.axis aria-hidden="true" {
                span {} span {}
                span.ticks { span { "0" } span { (duration(time_axis.length_ms / 2.0)) } span { (duration(time_axis.length_ms)) } }
            }
            @for node in nodes {
                @let depth = format!("depth-{}", node.depth.min(MAX_DEPTH));
                @if let Some(at) = node.step {
                    @let it = &detail.steps[at];
                    @let opens = focus.open_step() == Some(at);
                    details.guilty[focus.steps_at_fault.contains(&at)].flagged[!it.findings.is_empty()] open[opens] {
                        summary.row id=[opens.then_some(FOCUS)] {
                            span.what.(depth) { (step::label(at, it, detail.run.currency.as_deref())) }
                            (time_axis.timing(node, it.kind))
                        }
                        (step::body(&detail.run.run_id, at, it))
                    }
                } @else {
                    @let row = html! {
                        span.what.(depth) {
                            span.call.dim { (short(&node.name)) }
                            @if node.failed { (badge("error", Tone::Bad)) }
                        }
                        (time_axis.timing(node, "other"))
                    };
                    @if let Some(error) = &node.error {
                        details { summary.row { (row) } (step::span_error(error)) }
                    } @else {
                        div.row { (row) }
                    }
                }
            }
        }
    }
}

/// The stretch of time that the bars share, counted from the start of the run.
struct TimeAxis {
    from_ms: f64,
    length_ms: f64,
}

impl TimeAxis {
    /// A span without a duration may have no start either, so it does not stretch the axis.
    fn of(nodes: &[RunSpan]) -> Self {
        let timed = nodes.iter().filter_map(|node| Some((node.start_ms, node.start_ms + node.duration_ms?)));
        let (from_ms, to_ms) = timed.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        Self { from_ms, length_ms: to_ms - from_ms }
    }

    fn timing(&self, node: &RunSpan, kind: &str) -> Markup {
        const THINNEST: f64 = 0.4;
        let share = |ms: f64| 100.0 * ms / self.length_ms.max(f64::EPSILON);
        let x = share(node.start_ms - self.from_ms).clamp(0.0, 100.0 - THINNEST);
        html! {
            span.number { (known(node.duration_ms.map(duration))) }
            svg.lane height="10" aria-hidden="true" {
                @if let Some(ms) = node.duration_ms {
                    rect.bar.(if node.failed { "bad" } else { kind }) x=(format!("{x:.2}%"))
                        width=(format!("{:.2}%", share(ms).max(THINNEST))) height="10" rx="2" {}
                }
            }
        }
    }
}
