//! One run as a tree for the terminal.

use super::column::columns;
use super::costs;
use super::escape::escape_controls;
use super::number::{count, counted, duration, money};
use super::runs::{cost, one_line, outcome, tokens_in_and_out};
use super::terminal::{BAD, BOLD, DIM, DOUBT, table};
use crate::service::wording::clip;
use crate::service::{RunDetail, RunHit, RunRow, RunScore, RunSpan, RunStep};

/// Deeper spans are drawn at this depth.
const MAX_DEPTH: usize = 24;
const CLIP_CHARS: usize = 100;

/// With `full`, texts are whole and model inputs are shown.
pub fn text(detail: &RunDetail, full: bool) -> String {
    let currency = detail.run.currency.as_deref();
    let mut text = heading(&detail.run);
    text += &place_in_conversation(detail);
    text += &attributes(&detail.run, full);
    if let Some(instructions) = detail.instructions.as_ref().filter(|_| full) {
        text += &quote("", "system  ", instructions, full);
    }
    for (label, words) in
        [("asked   ", &detail.input), ("answered", &detail.answer), ("error   ", &detail.error)]
    {
        if let Some(words) = words {
            text += &quote("", label, words, full);
        }
    }
    text += &scores(&detail.score_details, full);
    text.push('\n');
    for (span, Indent { branch, margin }) in detail.tree.iter().zip(indents(&detail.tree)) {
        let step = span.step.map(|at| &detail.steps[at]);
        text += &format!("{DIM}{branch}{DIM:#}{}\n", line(span, step, currency));
        if let Some(step) = step {
            text += &step_texts(step, &margin, full);
        }
        // The run's own error stands at the top already.
        if let Some(error) = &span.error
            && span.error != detail.error
        {
            text += &quote(&margin, "err", error, full);
        }
    }
    if !detail.hits.is_empty() {
        text.push('\n');
        text += &table(
            &columns(&["finding", "subject", "steps", "wasted"]),
            detail.hits.iter().map(|hit| hit_row(hit, currency)),
        );
    }
    let notes = costs::notes(&detail.costs, detail.run.cost.is_some());
    if !notes.is_empty() {
        text += &format!("\n{DIM}{}{DIM:#}\n", escape_controls(&notes.join(" ")));
    }
    text
}

fn heading(run: &RunRow) -> String {
    let mut about = vec![format!("agent {}", run.agent), format!("version {}", run.harness_version)];
    if let Some(task) = &run.task_id {
        about.push(format!("task {task}"));
    }
    about.extend(run.user_id.as_ref().map(|user| format!("user {user}")));
    if run.passed.is_some() {
        about.push(outcome(run).to_owned());
    }
    if run.state != "complete" {
        about.push(format!("{} (its root span has not come)", run.state));
    }
    let mut figures = vec![format!("started {}", run.started_at_rfc3339())];
    figures.extend(run.duration_ms.map(|ms| format!("took {}", duration(ms))));
    figures.extend(run.llm_calls.map(|calls| counted(calls, "model call")));
    figures.extend(run.tool_calls.map(|calls| counted(calls, "tool call")));
    figures.extend(tokens_in_and_out(run.input_tokens, run.output_tokens));
    figures.extend(cost(run));
    format!(
        "{BOLD}Run {}{BOLD:#}\n{}\n{}\n",
        escape_controls(&run.run_id),
        escape_controls(&about.join(", ")),
        escape_controls(&figures.join(", "))
    )
}

fn place_in_conversation(detail: &RunDetail) -> String {
    let Some((id, place)) = detail.run.conversation_id.as_ref().zip(detail.conversation.as_ref()) else {
        return String::new();
    };
    let hint = if place.runs > 1 { "; --conversation prints it whole" } else { "" };
    format!(
        "run {} of {} in conversation {}{DIM}{hint}{DIM:#}\n",
        count(place.position),
        count(place.runs),
        escape_controls(id)
    )
}

/// They go on as many lines as they need.
fn attributes(run: &RunRow, full: bool) -> String {
    let mut lines: Vec<String> = Vec::new();
    for (key, value) in &run.attributes {
        let pair = format!("{key}={value}");
        let pair = if full { pair } else { one_line(&pair, CLIP_CHARS) };
        match lines.last_mut() {
            Some(line) if line.chars().count() + pair.chars().count() < CLIP_CHARS => {
                *line += &format!(", {pair}")
            }
            _ => lines.push(pair),
        }
    }
    let labels = std::iter::once("attr.   ").chain(std::iter::repeat("        "));
    labels
        .zip(lines)
        .map(|(label, line)| format!("{DIM}{label}{DIM:#} {}\n", escape_controls(&line)))
        .collect()
}

/// `score    thumbs = 0 (human): wrong order`
pub(super) fn scores(scores: &[RunScore], full: bool) -> String {
    let line = |score: &RunScore| {
        let author = score.author.as_ref().map(|author| format!(", {author}")).unwrap_or_default();
        let comment = score.comment.as_ref().map(|comment| format!(": {comment}")).unwrap_or_default();
        let words = format!("{} = {} ({}{author}){comment}", score.name, score.value, score.source);
        // A comment is what the reader came for, so only a very long one is cut.
        quote("", "score   ", &words, full || words.len() <= 5 * CLIP_CHARS)
    };
    scores.iter().map(line).collect()
}

/// The tree's lines at the left of one span.
struct Indent {
    /// Before the span's own line.
    branch: String,
    /// Before the texts under it.
    margin: String,
}

/// Each span's [`Indent`].
///
/// ```text
/// agent
/// ├─ plan          the branch "├─ ", since a sibling follows
/// │  └─ search     the branch "│  └─ "
/// │        out []  the margin "│        "
/// └─ reply
/// ```
///
/// A span's lines depend on the spans after it, so this goes through the tree backwards.
fn indents(tree: &[RunSpan]) -> Vec<Indent> {
    let upright = |continues: &bool| if *continues { "│  " } else { "   " };
    // For each depth down to the current span: whether another span with the same parent comes later.
    let mut sibling_follows: Vec<bool> = Vec::new();
    let mut indents = Vec::new();
    for span in tree.iter().rev() {
        let depth = span.depth.min(MAX_DEPTH);
        let has_children = sibling_follows.len() > depth + 1;
        sibling_follows.resize(depth + 1, false);
        let mut branch = String::new();
        if depth > 0 {
            branch.extend(sibling_follows[1..depth].iter().map(upright));
            branch += if sibling_follows[depth] { "├─ " } else { "└─ " };
        }
        let margin = sibling_follows[1..].iter().chain([&has_children]).map(upright).collect();
        indents.push(Indent { branch, margin });
        sibling_follows[depth] = true;
    }
    indents.reverse();
    indents
}

fn line(span: &RunSpan, step: Option<&RunStep>, currency: Option<&str>) -> String {
    let name = escape_controls(&clip(&span.name, CLIP_CHARS)).into_owned();
    let mut parts = vec![match span.step {
        Some(position) => format!("{BOLD}{position}{BOLD:#} {name}"),
        None => name,
    }];
    if let Some(step_name) = step.and_then(|step| step.name.as_deref())
        && !span.name.contains(step_name)
    {
        parts.push(escape_controls(step_name).into());
    }
    if let Some(ms) = span.duration_ms {
        parts.push(format!("{DIM}{}{DIM:#}", duration(ms)));
    }
    if let Some(step) = step {
        if let Some(tokens) = tokens_in_and_out(step.input_tokens, step.output_tokens) {
            parts.push(format!("{DIM}{tokens}{DIM:#}"));
        }
        if let Some(cost) = step.cost {
            parts.push(format!("{DIM}{}{DIM:#}", escape_controls(&money(cost, currency))));
        }
        if let Some(status) = step.status
            && status != "ok"
        {
            let style = if span.failed { BAD } else { DOUBT };
            parts.push(format!("{style}{status}{style:#}"));
        }
        if !step.findings.is_empty() {
            parts.push(format!("{DOUBT}◀ {}{DOUBT:#}", step.findings.join(", ")));
        }
    } else if span.failed {
        parts.push(format!("{BAD}error{BAD:#}"));
    }
    parts.join("  ")
}

fn step_texts(step: &RunStep, margin: &str, full: bool) -> String {
    let mut text = String::new();
    if let Some(arguments) = &step.arguments
        && (full || step.kind != "model")
    {
        text += &quote(margin, "in ", arguments, full);
    }
    if let Some(result) = step.result_besides_error() {
        text += &quote(margin, "out", result, full);
    }
    if let Some(error) = &step.error {
        text += &quote(margin, "err", error, full);
    }
    text
}

pub(super) fn quote(margin: &str, label: &str, words: &str, full: bool) -> String {
    let body = if full {
        let indent = format!("\n{DIM}{margin}{DIM:#}{} ", " ".repeat(label.len()));
        words.lines().map(escape_controls).collect::<Vec<_>>().join(&indent)
    } else {
        escape_controls(&one_line(words, CLIP_CHARS)).into_owned()
    };
    format!("{DIM}{margin}{label}{DIM:#} {body}\n")
}

fn hit_row(hit: &RunHit, currency: Option<&str>) -> Vec<String> {
    let steps: Vec<String> = hit.steps.iter().map(u32::to_string).collect();
    let wasted = [
        (hit.waste.calls > 0).then(|| counted(hit.waste.calls, "call")),
        hit.waste.tokens.filter(|&tokens| tokens > 0).map(|tokens| counted(tokens, "token")),
        hit.waste.cost.filter(|&cost| cost > 0.0).map(|cost| money(cost, currency)),
        hit.waste.duration_ms.map(duration),
    ];
    vec![
        hit.kind.to_string(),
        clip(hit.subject.as_deref().unwrap_or_default(), 60).into(),
        clip(&steps.join(", "), 30).into(),
        wasted.into_iter().flatten().collect::<Vec<_>>().join(", "),
    ]
}
