//! The report's tables.

use super::page::spark;
use super::{note, status};
use crate::analysis::report::{Entry, Report, TwoPeriods, Usage};
use crate::render::findings;
use crate::render::layout::{Block, Line, Look, Table};
use crate::render::number::{amount, percent};
use crate::render::terminal::{UNKNOWN, count, duration, known};

const TITLE_WIDTH: usize = 60;
const MOST_ROWS: usize = 200;

pub fn costs<'a>(report: &Report, entries: impl Iterator<Item = &'a Entry>) -> Table {
    let row = |entry: &Entry| {
        let mut row = leading_cells(report, entry);
        row.extend([
            count(entry.finding.share.runs).into(),
            known(entry.finding.share.rate.rate.map(percent)).into(),
        ]);
        row.extend(findings::waste_cells(entry.finding.waste));
        row
    };
    let headings = ["status", "finding", "agent", ">runs", ">rate", ">wasted calls", ">tokens", ">time"];
    Table::new(&headings, entries.map(row)).without_unknown_columns()
}

pub fn all_findings(report: &Report) -> [Block; 2] {
    let row = |entry: &Entry| {
        let mut row = leading_cells(report, entry);
        row.extend([
            findings::id(&entry.finding),
            count(entry.finding.share.runs).into(),
            change(entry.previous.rate.rate, entry.finding.share.rate.rate, percent),
            spark(report, entry).into(),
            Line::of(note(entry), Look::Dim),
        ]);
        row
    };
    let headings = ["status", "finding", "agent", "id", ">runs", ">rate", "~by day", "note"];
    let table = Table::new(&headings, report.findings.iter().take(MOST_ROWS).map(row));
    let heading = match report.findings.len() {
        ..=MOST_ROWS => "All findings".into(),
        all => format!("All findings: the {MOST_ROWS} costliest of {}; JSON has them all", count(all)),
    };
    [Block::Heading(heading), Block::Table(table.without_unknown_columns())]
}

fn leading_cells(report: &Report, entry: &Entry) -> Vec<Line> {
    let ((word, tone), finding) = (status(entry.status), &entry.finding);
    let agent =
        if report.agents.len() == 1 && report.agents[0].agent == finding.agent { "" } else { &finding.agent };
    vec![
        Line::of(word, Look::Badge(tone)),
        findings::title(finding, TITLE_WIDTH),
        Line::of(agent, Look::Name),
    ]
}

/// Each agent, with its versions beneath it.
pub fn usage(report: &Report) -> Vec<Block> {
    let mut rows = Vec::new();
    for agent in &report.agents {
        let name = Line::of(agent.agent.as_str(), Look::Strong);
        if let [only] = &agent.versions[..] {
            rows.push(usage_row(
                name.plain(" ").with(only.harness_version.as_str(), Look::Name),
                agent.usage,
            ));
            continue;
        }
        rows.push(usage_row(name, agent.usage));
        for version in &agent.versions {
            let name = Line::of("└\u{a0}", Look::Dim).with(version.harness_version.as_str(), Look::Name);
            rows.push(usage_row(name, version.usage));
        }
    }
    if rows.is_empty() {
        return Vec::new();
    }
    let headings = [
        "agent, version",
        ">runs",
        ">pass rate",
        ">model calls",
        ">tool calls",
        ">tool errors",
        ">input tokens",
        ">latency",
    ];
    let legend = Line::of("Means per run, the period before → this one. They are not tested; ", Look::Dim)
        .with("tracemend compare", Look::Command)
        .with(" tests two versions.", Look::Dim);
    vec![
        Block::Heading("By agent and version".into()),
        Block::Table(Table::new(&headings, rows).without_unknown_columns()),
        Block::Paragraph(legend),
    ]
}

fn usage_row(name: Line, TwoPeriods { previous, current }: TwoPeriods) -> Vec<Line> {
    let cell = |read: fn(Usage) -> Option<f64>, show| change(read(previous), read(current), show);
    vec![
        name,
        cell(|usage| Some(usage.runs as f64), |runs| count(runs as u64)),
        cell(|usage| usage.pass_rate, percent),
        cell(|usage| usage.llm_calls, amount),
        cell(|usage| usage.tool_calls, amount),
        cell(|usage| usage.tool_errors, amount),
        cell(|usage| usage.input_tokens, amount),
        cell(|usage| usage.duration_ms, duration),
    ]
}

fn change(before: Option<f64>, after: Option<f64>, show: fn(f64) -> String) -> Line {
    let before = before.map(|before| format!("{} → ", show(before)));
    Line::of(before.unwrap_or_default(), Look::Dim).plain(after.map_or(UNKNOWN.into(), show))
}
