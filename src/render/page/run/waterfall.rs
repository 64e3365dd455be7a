//! A run's spans on a common axis of time.

use maud::{Markup, html};

use crate::render::html::badge;
use crate::render::layout::Tone;
use crate::render::number::{duration, known};
use crate::render::page::steps::StepRows;
use crate::render::page::widgets::{Pager, short};
use crate::render::page::words::as_text;
use crate::service::wording::clip;
use crate::service::{RunDetail, RunSpan};

const SPANS_PER_PAGE: usize = 250;
/// Deeper spans are drawn at this depth; the stylesheet has a class for each.
const MAX_DEPTH: usize = 8;
const ERROR_CHARS: usize = 10_000;

/// Without a `page`, it shows the one that has the step in focus.
pub fn waterfall(rows: StepRows, detail: &RunDetail, page: Option<usize>) -> Markup {
    let has_focus = |span: &RunSpan| {
        span.step.is_some_and(|at| rows.open.focus.as_ref() == Some(&detail.steps[at].reading.key))
    };
    let pager =
        Pager::asked_or_at(page, detail.tree.iter().position(has_focus), SPANS_PER_PAGE, detail.tree.len());
    let rows = StepRows { rows_in_view: pager.range().len(), ..rows };
    let time_axis = TimeAxis::of(&detail.tree);
    html! {
        div.waterfall {
            div.row.axis aria-hidden="true" {
                span {} span {}
                span.ticks { span { "0" } span { (duration(time_axis.length_ms / 2.0)) } span { (duration(time_axis.length_ms)) } }
            }
            @for span in &detail.tree[pager.range()] { (row(&rows, detail, span, &time_axis)) }
        }
        (pager.links(rows.here, "Spans"))
    }
}

fn row(rows: &StepRows, detail: &RunDetail, span: &RunSpan, time_axis: &TimeAxis) -> Markup {
    let depth = format!("depth-{}", span.depth.min(MAX_DEPTH));
    if let Some(position) = span.step {
        let step = &detail.steps[position];
        let summary = html! { span.row { span.what.(depth) { (rows.label(position, step)) } (time_axis.timing(span, step.kind)) } };
        return rows.row(position, step, summary);
    }
    let row = html! {
        span.row {
            span.what.(depth) { span.dim { (short(&span.name)) } @if span.failed { (badge("error", Tone::Bad)) } }
            (time_axis.timing(span, "other"))
        }
    };
    html! {
        @match (&span.error, &span.span_id) {
            (Some(error), Some(id)) => details.step data-step=(id) open[rows.open.keys.contains(id)] {
                summary { (row) }
                div.words { div.text { span.label { "error" } pre { (as_text(&clip(error, ERROR_CHARS))) } } }
            },
            _ => (row),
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
