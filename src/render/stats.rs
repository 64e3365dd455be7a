//! Groups of runs, as a table.

use super::layout::{Block, Line, LinkTarget, Look, Table};
use super::number::{count, counted, figure, known, listed, money};
use super::{costs, cut};
use crate::analysis::compare::SCORE_PREFIX;
use crate::query::{parse_query, quoted_if_needed, term_for};
use crate::service::wording::{clip, clip_middle};
use crate::service::{Stats, StatsGroup};
use crate::tables::metric::{COST, PASS_RATE};
use crate::value::PlainValue;

/// JSON has all groups, and all metrics.
const MOST_GROUPS: usize = 100;
const MOST_SCORES: usize = 4;
const SHOWN_METRICS: [&str; 8] = [
    PASS_RATE,
    "llm_calls",
    "tool_calls",
    "tool_errors",
    "input_tokens",
    COST,
    "duration_p50_ms",
    "duration_p95_ms",
];
/// Marks a mean over only some of a group's runs.
const PARTIAL: &str = "†";

pub fn blocks(stats: &Stats) -> Vec<Block> {
    if stats.groups.is_empty() {
        return vec![Block::Paragraph("No run matches.".into())];
    }
    let table = table(stats);
    let mut legend =
        vec![format!("{}. Figures are per run, and are not tested.", counted(stats.runs, "run"))];
    if stats.groups_overlap {
        legend.push(format!("A run counts whole in each of its groups by {}.", listed(&stats.by)));
    }
    if table.rows.iter().flat_map(|row| &row[stats.by.len()..]).any(|cell| cell.text().contains(PARTIAL)) {
        legend.push(format!("{PARTIAL} Some runs do not show this figure, and are left out of it."));
    }
    legend.extend(costs::notes(&stats.costs, stats.groups.iter().any(|group| group.total_cost.is_some())));
    let left_out = stats.groups.len() - table.rows.len() + stats.left_out.unwrap_or(0);
    let mut blocks = vec![Block::Table(table), Block::Paragraph(Line::of(legend.join(" "), Look::Dim))];
    blocks.extend(cut::not_shown(left_out, "other group").map(Block::Paragraph));
    blocks
}

fn table(stats: &Stats) -> Table {
    let named = |is_wanted: fn(&str) -> bool| {
        (0..stats.metrics.len()).filter(move |&at| is_wanted(&stats.metrics[at].name))
    };
    let scores = named(|name| name.starts_with(SCORE_PREFIX)).take(MOST_SCORES);
    let shown: Vec<usize> = named(|name| SHOWN_METRICS.contains(&name)).chain(scores).collect();

    let mut headings = stats.by.clone();
    headings.push(">runs".into());
    headings.extend(shown.iter().map(|&at| format!(">{}", stats.metrics[at].label)));
    headings.push(">total cost".into());
    let row = |group: &StatsGroup| {
        let mut row: Vec<Line> = group.key.iter().map(|(_, value)| key_cell(group, value)).collect();
        row.push(count(group.runs).into());
        row.extend(shown.iter().map(|&at| Line::from(metric_cell(stats, group, at))));
        row.push(total_cost_cell(stats, group).into());
        row
    };
    let headings: Vec<&str> = headings.iter().map(String::as_str).collect();
    Table::new(&headings, stats.groups.iter().take(MOST_GROUPS).map(row)).without_unknown_columns()
}

/// On a page it leads to the group's runs.
fn key_cell(group: &StatsGroup, value: &Option<PlainValue>) -> Line {
    let (name, look) =
        value.as_ref().map_or(("(none)".into(), Look::Dim), |value| (value.to_string(), Look::Name));
    let cell = Line::of(clip(&name, 48), look);
    match query_of(group) {
        Some(query) => Line::default()
            .advice(cell, Line::default().link(clip_middle(&name, 120), LinkTarget::Runs { query })),
        None => cell,
    }
}

/// It selects the group's runs. `None` for a field that no query can give one value, such as a time.
pub fn query_of(group: &StatsGroup) -> Option<String> {
    let term = |(field, value): &(String, Option<PlainValue>)| match value {
        Some(value) => term_for(field, &value.to_string()),
        None => format!("-{}:*", quoted_if_needed(field)),
    };
    let query = Vec::from_iter(group.key.iter().map(term)).join(" ");
    parse_query(&query).is_ok().then_some(query)
}

pub fn metric_cell(stats: &Stats, group: &StatsGroup, at: usize) -> String {
    let metric = &stats.metrics[at];
    let (value, runs) = (group.metrics[at].1, group.known_runs[at].1);
    let value = value.map(|value| figure(metric.scale, value, stats.costs.currency.as_deref()));
    if metric.name.starts_with(SCORE_PREFIX) && runs > 0 {
        return format!("{} in {}", value.as_deref().unwrap_or("labels"), counted(runs, "run"));
    }
    known(value.map(|value| value + if runs < group.runs { PARTIAL } else { "" }))
}

fn total_cost_cell(stats: &Stats, group: &StatsGroup) -> String {
    let is_partial = group.known_runs.iter().any(|(name, runs)| name == COST && *runs < group.runs);
    let total = group.total_cost.map(|total| money(total, stats.costs.currency.as_deref()));
    known(total.map(|total| total + if is_partial { PARTIAL } else { "" }))
}
