//! Two versions, side by side.

use super::layout::{Block, Line, LinkTarget, Look, Table, Tone};
use super::number::{UNKNOWN, count, counted, duration, known};
use super::number::{amount, figure, listed, p_value, points};
use super::{chart, costs, cut, findings};
use crate::analysis::compare::{
    Change, Comparison, Design, FindingChange, MetricChange, SCORE_PREFIX, Side, TextDiff, ToolFigures,
    Verdict,
};
use crate::analysis::findings::OUTCOME_KIND;
use crate::tables::KIND_PREFIX;
use crate::tables::metric::{COST, Scale};
use crate::text::Name;

/// Longer lists are cut to this; JSON has them whole.
const MOST_ROWS: usize = 12;
const MOST_NAMES: usize = 20;

pub fn title(comparison: &Comparison) -> String {
    let values = format!("{} → {}", comparison.baseline.value, comparison.candidate.value);
    if comparison.is_by_version { values } else { format!("{}: {values}", comparison.by) }
}

/// Everything but the title.
pub fn blocks(comparison: &Comparison) -> Vec<Block> {
    let mut blocks = vec![
        Block::Paragraph(design(comparison)),
        Block::Paragraph(headline(comparison)),
        Block::Table(metrics(comparison)),
        Block::Paragraph(Line::of(legend(comparison), Look::Dim)),
        Block::Warnings(comparison.warnings.clone()),
    ];
    blocks.extend(comparison.diffs.iter().flat_map(diff));
    blocks.extend(details(comparison));
    blocks
}

/// The command, or on a page a link.
pub fn how_to_ask() -> Line {
    let link = Line::default().link("Compare", LinkTarget::View("/compare"));
    Line::default().advice(Line::of("tracemend compare", Look::Command), link)
}

fn diff(diff: &TextDiff) -> Vec<Block> {
    let mut blocks = vec![Block::Heading(diff_heading(diff))];
    blocks.extend(diff.note.as_deref().map(|note| Block::Paragraph(note.into())));
    blocks.extend(diff.patch.clone().map(Block::Patch));
    blocks
}

pub fn diff_heading(diff: &TextDiff) -> String {
    let change = match diff.changed {
        Some(true) => "changed",
        Some(false) => "are the same",
        None => "are unknown",
    };
    format!("The {} {change}", diff.what)
}

/// What follows the verdicts.
pub fn details(comparison: &Comparison) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut section = |title: &str, lines: Vec<Line>| {
        if !lines.is_empty() {
            blocks.extend([Block::Heading(title.into()), Block::List(lines)]);
        }
    };
    section("Scores", scored_runs(comparison));
    let tasks = [("worse", &comparison.tasks.worse), ("better", &comparison.tasks.better)];
    section(
        "Tasks",
        tasks
            .into_iter()
            .filter_map(|(change, ids)| task_line(change, ids, comparison.is_by_version))
            .collect(),
    );
    section("Findings gained", finding_lines(&comparison.findings.gained));
    section("Findings lost", finding_lines(&comparison.findings.lost));
    section("What else differs", changes(comparison));
    if !comparison.pass_k.is_empty() {
        blocks.extend([
            Block::Heading("Chance that k trials of a task all pass".into()),
            Block::Table(pass_k(comparison)),
        ]);
    }
    blocks.extend(tools(comparison));
    blocks
}

pub fn design(comparison: &Comparison) -> Line {
    let runs = |side: &Side| counted(side.compared_runs, "run");
    let design = match comparison.design {
        Design::Paired => format!("paired on {}", counted(comparison.tasks.common, "task")),
        Design::Unpaired => "unpaired".into(),
    };
    let sizes = format!(
        "{} of the baseline{} and {} of the candidate{}",
        runs(&comparison.baseline),
        dates(&comparison.baseline),
        runs(&comparison.candidate),
        dates(&comparison.candidate)
    );
    let (before, after) = (comparison.baseline.agent.as_str(), comparison.candidate.agent.as_str());
    let agents = if before == after {
        Line::from("Agent ")
    } else {
        Line::from("Agents ").with(before, Look::Name).plain(" and ")
    };
    let line = agents.with(after, Look::Name).plain(format!(", {design}: {sizes}."));
    match &comparison.query {
        Some(query) => line.plain(" Only runs that match ").with(query, Look::Name).plain(" are counted."),
        None => line,
    }
}

fn dates(side: &Side) -> String {
    match (side.since.map(|time| time.date_naive()), side.until.map(|time| time.date_naive())) {
        (Some(first), Some(last)) if first == last => format!(" ({first})"),
        (Some(first), Some(last)) => format!(" ({first} to {last})"),
        _ => String::new(),
    }
}

pub fn headline(comparison: &Comparison) -> Line {
    let names = |verdict: Verdict| {
        let labels =
            comparison.with_verdict(verdict).filter(is_worth_showing).map(|metric| metric.label.as_str());
        let (kinds, figures): (Vec<&str>, Vec<&str>) =
            labels.partition(|label| label.starts_with(KIND_PREFIX));
        let many = format!("{} kinds of finding", kinds.len());
        listed(figures.into_iter().chain(if kinds.len() > 2 { vec![many.as_str()] } else { kinds }))
    };
    let mut said = Vec::new();
    for verdict in [Verdict::Worse, Verdict::Better] {
        let names = names(verdict);
        if !names.is_empty() {
            said.push(badge(verdict).plain(format!(" on {names}")));
        }
    }
    let inconclusive = comparison.with_verdict(Verdict::Inconclusive).filter(is_measured).count();
    if !said.is_empty() {
        Line::from("The candidate is ").then(Line::joined(said, "; and ")).plain(".")
    } else if inconclusive == 0 && comparison.with_verdict(Verdict::Same).next().is_some() {
        "Every measured difference lies inside its margin.".into()
    } else {
        "No difference is clear, which does not show that there is none.".into()
    }
}

/// The failed outcome only mirrors the pass rate.
fn is_worth_showing(metric: &&MetricChange) -> bool {
    metric.name.strip_prefix(KIND_PREFIX) != Some(OUTCOME_KIND)
}

/// At least one version shows it.
fn is_measured(metric: &&MetricChange) -> bool {
    metric.baseline.is_some() || metric.candidate.is_some()
}

/// The before and after table. A metric that neither version shows is left out.
pub fn metrics(comparison: &Comparison) -> Table {
    let shown = comparison.metrics.iter().filter(is_worth_showing);
    let shown = shown.filter(is_measured);
    let currency = comparison.costs.currency.as_deref();
    let row = |metric: &MetricChange| {
        let signed = |value: f64| signed(metric.scale, value, currency);
        let value =
            |value: Option<f64>| Line::from(known(value.map(|value| figure(metric.scale, value, currency))));
        let ends = metric.ci_low.zip(metric.ci_high);
        let drawing = match (ends, metric.difference, metric.margin, metric.verdict) {
            (Some((low, high)), Some(difference), Some(margin), Some(verdict)) => {
                chart::difference_range(difference, low..=high, margin, tone(verdict)).into()
            }
            _ => Line::default(),
        };
        let unit = if metric.scale == Scale::Rate { " pts" } else { "" };
        vec![
            metric.label.as_str().into(),
            value(metric.baseline),
            value(metric.candidate),
            known(metric.difference.map(|difference| signed(difference) + unit)).into(),
            known(ends.map(|(low, high)| format!("{} to {}", signed(low), signed(high)))).into(),
            drawing,
            known(metric.p_value.map(p_value)).into(),
            verdict_cell(metric),
            Line::of(metric.tasks_needed.map(count).unwrap_or_default(), Look::Dim),
        ]
    };
    let needed = if comparison.design == Design::Paired { ">tasks to settle" } else { ">runs to settle" };
    let headings =
        ["metric", ">baseline", ">candidate", ">difference", ">95% interval", "~", ">p", "verdict", needed];
    Table::new(&headings, shown.map(row)).without_unknown_columns()
}

fn verdict_cell(metric: &MetricChange) -> Line {
    let Some(verdict) = metric.verdict else { return Line::of("not tested", Look::Dim) };
    if metric.difference.is_none() {
        "not comparable".into()
    } else if metric.reason.is_some() {
        badge(verdict).with(" (runs lack it)", Look::Dim)
    } else {
        badge(verdict)
    }
}

pub fn legend(comparison: &Comparison) -> String {
    // Most models report no cached or reasoning tokens, and nothing is lost by that.
    let unknown = comparison.metrics.iter().filter(|metric| metric.verdict.is_some() && !is_measured(metric));
    // A label is no number, and a cost may only lack its price. Other lines say so.
    let has_unpriced = !comparison.costs.unpriced_models.is_empty();
    let unknown =
        unknown.filter(|metric| metric.scored_runs.is_none() && !(metric.name == COST && has_unpriced));
    let unknown = listed(unknown.map(|metric| metric.label.as_str()));
    let unknown = if unknown.is_empty() { unknown } else { format!(" The traces do not show {unknown}.") };
    let partial = note_on_partial_means(comparison);
    let shows_cost = comparison.metric(COST).is_some_and(|cost| is_measured(&cost));
    let mut notes = costs::notes(&comparison.costs, shows_cost);
    notes.retain(|note| !comparison.warnings.contains(note));
    let prices: String = notes.iter().map(|note| format!(" {note}")).collect();
    let is_unsettled =
        comparison.metrics.iter().filter(is_worth_showing).any(|metric| metric.tasks_needed.is_some());
    let units = if comparison.design == Design::Paired { "tasks in all" } else { "runs of each side" };
    let settle = match is_unsettled {
        true => format!(" “To settle” is about how many {units} it would take to get a clear verdict."),
        false => String::new(),
    };
    let primary = comparison.metrics.iter().filter(|metric| metric.is_primary);
    let primary = listed(primary.map(|metric| metric.label.as_str()));
    format!(
        "Figures are per run. p is uncorrected; verdicts on all but {primary} use Holm's correction.{settle}{unknown}{partial}{prices}"
    )
}

/// How many runs have each score. Without that, a mean of feedback would pass for one of all runs.
fn scored_runs(comparison: &Comparison) -> Vec<Line> {
    let line = |metric: &MetricChange| {
        let (name, runs) = metric.name.strip_prefix(SCORE_PREFIX).zip(metric.scored_runs)?;
        let coverage = format!(
            " is on {} of the baseline's {} and {} of the candidate's {}.",
            count(runs.baseline),
            counted(comparison.baseline.compared_runs, "run"),
            count(runs.candidate),
            count(comparison.candidate.compared_runs)
        );
        let advice = if metric.verdict.is_none() {
            " It gets a verdict once [scores] says which way is better."
        } else {
            ""
        };
        Some(Line::of(name, Look::Name).plain(coverage).with(advice, Look::Dim))
    };
    comparison.metrics.iter().filter_map(line).collect()
}

/// Only for the untested metrics. A tested one says in its verdict when missing runs matter.
fn note_on_partial_means(comparison: &Comparison) -> String {
    let untested = comparison.metrics.iter().filter(|metric| metric.verdict.is_none() && is_measured(metric));
    let untested = untested.filter(|metric| metric.scored_runs.is_none());
    let partial = untested.filter(|metric| metric.missing_runs.baseline + metric.missing_runs.candidate > 0);
    let labels = listed(partial.map(|metric| metric.label.as_str()));
    if labels.is_empty() {
        return String::new();
    }
    format!(" Only some runs report {labels}; the means leave the others out.")
}

fn signed(scale: Scale, value: f64, currency: Option<&str>) -> String {
    let size = if scale == Scale::Rate { points(value) } else { figure(scale, value, currency) };
    if value > 0.0 { format!("+{size}") } else { size }
}

fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Better => Tone::Good,
        Verdict::Worse => Tone::Bad,
        Verdict::Same => Tone::Neutral,
        Verdict::Inconclusive => Tone::Doubt,
    }
}

fn badge(verdict: Verdict) -> Line {
    Line::of(verdict.name(), Look::Badge(tone(verdict)))
}

/// A task's page sets two versions side by side, so other comparisons have no links.
fn task_line(change: &str, ids: &[Name], has_links: bool) -> Option<Line> {
    if ids.is_empty() {
        return None;
    }
    let link = |id: &Name| {
        if has_links {
            Line::default().link(id.as_str(), LinkTarget::Task { id: id.to_string() })
        } else {
            Line::of(id.as_str(), Look::Name)
        }
    };
    let names = cut::joined_up_to(MOST_NAMES, ids.iter().map(link));
    Some(Line::from(format!("{} got {change}: ", count(ids.len()))).then(names))
}

fn finding_lines(changes: &[FindingChange]) -> Vec<Line> {
    let line = |change: &FindingChange| {
        let shares =
            format!("): {} → {}", findings::share(change.baseline), findings::share(change.candidate));
        findings::named(&change.kind, change.subject.as_deref(), 80)
            .plain(" (")
            .link(change.id.as_str(), LinkTarget::Finding { id: change.id.to_string() })
            .plain(shares)
            .with(if change.clear { "" } else { ", too few to be sure" }, Look::Dim)
    };
    let recurs = |change: &&FindingChange| change.baseline.runs + change.candidate.runs > 1;
    let (mut shown, mut rest): (Vec<_>, Vec<_>) = changes.iter().partition(recurs);
    rest.splice(..0, shown.split_off(shown.len().min(MOST_ROWS)));
    let mut lines: Vec<Line> = shown.into_iter().map(line).collect();
    if !rest.is_empty() {
        let label = counted(rest.len(), if lines.is_empty() { "rare finding" } else { "rarer finding" });
        let in_json = Line::from(format!("{label}, listed by ")).with("--format json", Look::Command);
        lines.push(Line::default().advice(in_json, cut::folded(label, rest.into_iter().map(line))));
    }
    lines
}

fn changes(comparison: &Comparison) -> Vec<Line> {
    let values = |what: &str, names: &[String]| {
        let value = |name: &String| match what {
            "model" | "version" => Line::value_of(what, name),
            _ => Line::of(name, Look::Name),
        };
        cut::joined_up_to(MOST_NAMES, names.iter().map(value))
    };
    let has_no_diff = |change: &&Change| {
        !comparison.diffs.iter().any(|diff| diff.what == change.what && diff.patch.is_some())
    };
    let lines = comparison.changes.iter().filter(has_no_diff).map(|change| {
        Line::from(format!("{}: ", change.what))
            .then(values(change.what, &change.baseline))
            .plain(" → ")
            .then(values(change.what, &change.candidate))
    });
    lines.collect()
}

fn pass_k(comparison: &Comparison) -> Table {
    let rows = comparison.pass_k.iter().map(|row| {
        let chance = |chance: Option<f64>| Line::from(known(chance.map(|chance| format!("{chance:.4}"))));
        vec![format!("pass^{}", row.k).into(), chance(row.baseline), chance(row.candidate)]
    });
    Table::new(&["k", ">baseline", ">candidate"], rows)
}

fn tools(comparison: &Comparison) -> Option<Block> {
    let rows = comparison.tools.iter().take(MOST_ROWS).map(|tool| {
        let both =
            |read: fn(&ToolFigures) -> Option<String>| match (read(&tool.baseline), read(&tool.candidate)) {
                (None, None) => Line::from(UNKNOWN),
                (before, after) => format!("{} → {}", known(before), known(after)).into(),
            };
        vec![
            Line::value_of("tool", &tool.tool),
            both(|figures| figures.calls_per_run.map(amount)),
            both(|figures| figures.errors_per_run.map(amount)),
            both(|figures| figures.ms_per_call.map(duration)),
        ]
    });
    let table = Table::new(&["tool", ">calls per run", ">errors per run", ">time per call"], rows);
    let title = match comparison.tools.len() {
        0 => return None,
        1..=MOST_ROWS => "By tool".into(),
        all => format!("By tool: the {MOST_ROWS} of {all} that changed most"),
    };
    Some(Block::Folded(title, vec![Block::Table(table.without_unknown_columns())]))
}
