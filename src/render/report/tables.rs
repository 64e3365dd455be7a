//! The report's tables.

use foldhash::{HashMap, HashSet};

use super::charts::spark;
use super::opening::MOST_ROWS;
use super::sentences::{note, status_look};
use crate::analysis::report::{
    AgentUsage, MetricMean, Report, ReportedFinding, ScoreUsage, TwoPeriods, Usage,
};
use crate::render::layout::{Block, Line, Look, Table};
use crate::render::number::{amount, figure, percent};
use crate::render::number::{count, known};
use crate::render::{compare, costs, cut, findings};
use crate::tables::metric::{COST, InReport, METRICS, Metric};

const TITLE_WIDTH: usize = 60;
const MOST_COSTLY: usize = 5;
/// The table by agent and version has the agents with the most runs, and the newest versions of each.
const MOST_AGENTS: usize = 30;
const MOST_VERSIONS: usize = 20;
/// Marks a mean over only some of the runs.
const PARTIAL: &str = "†";

/// The problems that wasted most. One that is also a symptom is left out, since its waste is partly that of its causes.
pub fn costs(report: &Report) -> Vec<Block> {
    let own_runs: HashMap<_, _> =
        report.problems.iter().map(|entry| (&entry.problem.finding, entry.problem.runs)).collect();
    let is_cause =
        |entry: &&ReportedFinding| own_runs.get(&entry.finding.id) == Some(&entry.finding.share.runs);
    let entries = Vec::from_iter(report.findings.iter().filter(is_cause).take(MOST_COSTLY));
    if entries.is_empty() {
        return Vec::new();
    }
    let row = |entry: &ReportedFinding| {
        let mut row = leading_cells(report, entry);
        row.extend([
            count(entry.finding.share.runs).into(),
            known(entry.finding.share.rate.rate.map(percent)).into(),
        ]);
        row.extend(findings::waste_cells(&entry.finding.waste));
        row
    };
    let headings =
        ["status", "finding", "agent", ">runs", ">rate", ">wasted calls", ">tokens", ">cost", ">time"];
    let table = Table::new(&headings, entries.into_iter().map(row)).without_unknown_columns();
    vec![Block::Heading("What costs most".into()), Block::Table(table)]
}

pub fn all_findings(report: &Report) -> [Block; 2] {
    let mut symptoms: HashSet<_> = report.problems.iter().flat_map(|entry| &entry.problem.symptoms).collect();
    for entry in &report.problems {
        symptoms.remove(&entry.problem.finding);
    }
    let row = |entry: &ReportedFinding| {
        let mut notes = vec![note(entry)];
        notes.extend(symptoms.contains(&entry.finding.id).then(|| "only a symptom".into()));
        notes.retain(|note| !note.is_empty());
        let mut row = leading_cells(report, entry);
        row.extend([
            findings::id(&entry.finding),
            count(entry.finding.share.runs).into(),
            change(entry.previous.rate.rate.map(percent), entry.finding.share.rate.rate.map(percent)),
            spark(report, entry).into(),
            Line::of(notes.join("; "), Look::Dim),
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

fn leading_cells(report: &Report, entry: &ReportedFinding) -> Vec<Line> {
    let finding = &entry.finding;
    let (word, tone) = status_look(entry.details.status);
    let agent =
        if report.agents.len() == 1 && report.agents[0].agent == finding.agent { "" } else { &finding.agent };
    vec![
        Line::of(word, Look::Badge(tone)),
        findings::linked_title(finding, TITLE_WIDTH),
        if agent.is_empty() { Line::default() } else { Line::value_of("agent", agent) },
    ]
}

/// Each agent, with its versions beneath it.
pub fn usage(report: &Report) -> Vec<Block> {
    let mut rows = Vec::new();
    let mut older_versions = 0;
    let currency = report.costs.currency.as_deref();
    let runs = |agent: &AgentUsage| agent.usage.previous.runs + agent.usage.current.runs;
    let agents = cut::with_most_runs(&report.agents, MOST_AGENTS, runs);
    for agent in &agents {
        let name = Line::of(agent.agent.as_str(), Look::Strong);
        if let [only] = &agent.versions[..] {
            rows.push(usage_row(
                name.plain(" ").then(Line::value_of("version", &only.harness_version)),
                &agent.usage,
                currency,
            ));
            continue;
        }
        rows.push(usage_row(name, &agent.usage, currency));
        let older = agent.versions.len().saturating_sub(MOST_VERSIONS);
        older_versions += older;
        for version in &agent.versions[older..] {
            let name =
                Line::of("└\u{a0}", Look::Dim).then(Line::value_of("version", &version.harness_version));
            rows.push(usage_row(name, &version.usage, currency));
        }
    }
    if rows.is_empty() {
        return Vec::new();
    }
    let metric_headings: Vec<String> = shown_metrics().map(|metric| format!(">{}", metric.label)).collect();
    let mut headings = vec!["agent, version", ">runs"];
    headings.extend(metric_headings.iter().map(String::as_str));
    let legend = Line::of("Means per run, the period before → this one. They are not tested; ", Look::Dim)
        .then(compare::how_to_ask())
        .with(" tests two versions.", Look::Dim);
    let has_partial_mean = rows.iter().flat_map(|row| &row[1..]).any(|cell| cell.text().contains(PARTIAL));
    let partial = format!(" {PARTIAL} Some runs do not show this figure, and are left out of it.");
    let mut blocks = vec![
        Block::Heading("By agent and version".into()),
        Block::Table(Table::new(&headings, rows).without_unknown_columns()),
        Block::Paragraph(legend.with(if has_partial_mean { &partial } else { "" }, Look::Dim)),
    ];
    let shows_cost =
        |usage: &TwoPeriods| usage.previous.metric(COST).mean.or(usage.current.metric(COST).mean).is_some();
    let notes = costs::notes(&report.costs, agents.iter().any(|agent| shows_cost(&agent.usage)));
    blocks.extend(notes.into_iter().map(|note| Block::Paragraph(Line::of(note, Look::Dim))));
    blocks.extend(cut::not_shown(report.agents.len() - agents.len(), "other agent").map(Block::Paragraph));
    blocks.extend(cut::not_shown(older_versions, "older version").map(Block::Paragraph));
    blocks.extend(scores(&agents));
    blocks
}

/// Each agent's scores, and beneath each those of its versions.
fn scores(agents: &[&AgentUsage]) -> Vec<Block> {
    let mut rows = Vec::new();
    for agent in agents {
        for score in &agent.usage.scores {
            let name = Line::of(score.name.as_str(), Look::Strong);
            rows.push(score_row(name, Line::of(agent.agent.as_str(), Look::Name), score, &agent.usage));
            if agent.versions.len() == 1 {
                continue;
            }
            for version in &agent.versions[agent.versions.len().saturating_sub(MOST_VERSIONS)..] {
                if let Some(score) = version.usage.scores.iter().find(|own| own.name == score.name) {
                    let name = Line::of("└\u{a0}", Look::Dim)
                        .then(Line::value_of("version", &version.harness_version));
                    rows.push(score_row(Line::default(), name, score, &version.usage));
                }
            }
        }
    }
    if rows.is_empty() {
        return Vec::new();
    }
    let left_out = rows.len().saturating_sub(MOST_ROWS);
    rows.truncate(MOST_ROWS);
    let legend = "The period before → this one. Runs that get a score are no random sample, so a mean need not hold for the rest.";
    let mut blocks = vec![
        Block::Heading("Scores".into()),
        Block::Table(
            Table::new(&["score", "agent, version", ">runs that have it", ">mean"], rows)
                .without_unknown_columns(),
        ),
        Block::Paragraph(Line::of(legend, Look::Dim)),
    ];
    blocks.extend(cut::not_shown(left_out, "further row").map(Block::Paragraph));
    blocks
}

fn score_row(name: Line, whose: Line, score: &ScoreUsage, usage: &TwoPeriods) -> Vec<Line> {
    let coverage = |scored: u64, all: u64| (all > 0).then(|| format!("{} of {}", count(scored), count(all)));
    vec![
        name,
        whose,
        change(
            coverage(score.previous.runs, usage.previous.runs),
            coverage(score.current.runs, usage.current.runs),
        ),
        change(score.previous.mean.map(amount), score.current.mean.map(amount)),
    ]
}

fn shown_metrics() -> impl Iterator<Item = &'static Metric> {
    METRICS.iter().filter(|metric| metric.in_report == InReport::TableAndJson)
}

fn usage_row(
    name: Line,
    TwoPeriods { previous, current, .. }: &TwoPeriods,
    currency: Option<&str>,
) -> Vec<Line> {
    let mut row = vec![name, change(Some(count(previous.runs)), Some(count(current.runs)))];
    for metric in shown_metrics() {
        let shown = |usage: &Usage| {
            let MetricMean { mean, missing_runs } = usage.metric(metric.name);
            mean.map(|mean| {
                figure(metric.scale, mean, currency) + if missing_runs > 0 { PARTIAL } else { "" }
            })
        };
        row.push(change(shown(previous), shown(current)));
    }
    row
}

fn change(before: Option<String>, after: Option<String>) -> Line {
    let before = before.map(|before| format!("{before} → "));
    Line::of(before.unwrap_or_default(), Look::Dim).plain(known(after))
}
