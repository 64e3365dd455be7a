//! The report's section on releases: each one's summary, and a small table.

use crate::analysis::compare::{MetricChange, Side, Verdict};
use crate::analysis::releases::{Release, ReleaseComparison};
use crate::render::compare;
use crate::render::layout::{Block, Line, Look, Table, Tone};
use crate::render::number::{count, counted, figure, known};
use crate::service::wording::clip;

const MAX_HEADING_CHARS: usize = 24;
/// A table is cut to this many metrics; JSON has them all.
const MOST_ROWS: usize = 12;

/// With its heading, or nothing if no version began.
pub fn blocks(releases: &[Release], left_out: u64) -> Vec<Block> {
    if releases.is_empty() {
        return Vec::new();
    }
    let mut blocks = vec![Block::Heading("Releases".into())];
    for release in releases {
        blocks.push(Block::Paragraph(release.summary.as_str().into()));
        blocks.extend(release.comparison.as_ref().map(table).map(Block::Table));
    }
    if left_out > 0 {
        let line = Line::of(
            format!("Not compared: {}, with no more runs than these. ", counted(left_out, "other release")),
            Look::Dim,
        );
        blocks.push(Block::Paragraph(
            line.then(compare::how_to_ask()).with(" takes any two versions.", Look::Dim),
        ));
    }
    blocks
}

fn table(comparison: &ReleaseComparison) -> Table {
    let ReleaseComparison { baseline, candidate, .. } = comparison;
    let heading = |side: &Side| format!(">{}", clip(&side.value, MAX_HEADING_CHARS));
    let runs = |side: &Side| Line::from(count(side.compared_runs));
    let mut rows = vec![vec!["runs compared".into(), runs(baseline), runs(candidate), Line::default()]];

    let mut metrics = Vec::from_iter(&comparison.metrics);
    metrics.sort_by_key(|metric| match metric.verdict {
        Some(Verdict::Worse) => 0,
        Some(Verdict::Better) => 1,
        _ => 2,
    });
    for metric in metrics.into_iter().take(MOST_ROWS) {
        let value = |value: Option<f64>| {
            Line::from(known(
                value.map(|value| figure(metric.scale, value, comparison.costs.currency.as_deref())),
            ))
        };
        rows.push(vec![
            metric.label.as_str().into(),
            value(metric.baseline),
            value(metric.candidate),
            verdict(metric),
        ]);
    }
    Table::new(&["per run", &heading(baseline), &heading(candidate), "verdict"], rows)
}

fn verdict(metric: &MetricChange) -> Line {
    match metric.verdict {
        Some(Verdict::Worse) => Line::of("worse", Look::Badge(Tone::Bad)),
        Some(Verdict::Better) => Line::of("better", Look::Badge(Tone::Good)),
        Some(Verdict::Same) => Line::of("same", Look::Badge(Tone::Neutral)),
        Some(Verdict::Inconclusive) if metric.reason.is_some() => {
            Line::of("none: some runs lack it", Look::Dim)
        }
        Some(Verdict::Inconclusive) => Line::of("no clear change", Look::Dim),
        None => Line::of("not tested", Look::Dim),
    }
}
