//! One run as a tree for the terminal.

use super::{HitView, Node, RunView, StepView};
use crate::render::terminal::{BAD, BOLD, DIM, DOUBT, clip, count, counted, duration, known, plain, table};

/// Deeper spans are drawn at this depth.
const MAX_DEPTH: usize = 24;
const CLIP_CHARS: usize = 100;

/// With `full`, texts are whole and model inputs are shown.
pub fn text(view: &RunView, full: bool) -> String {
    let mut text = heading(view);
    for (label, words) in [("asked   ", view.input), ("answered", view.answer), ("error   ", view.error)] {
        text.extend(words.map(|words| quote("", label, words, full)));
    }
    text.push('\n');
    for (node, (branch, margin)) in view.tree.iter().zip(guides(&view.tree)) {
        let step = node.step.map(|at| &view.steps[at]);
        text += &format!("{DIM}{branch}{DIM:#}{}\n", line(node, step));
        text.extend(step.map(|step| words(step, &margin, full)));
        let own_error = node.error.as_deref().filter(|error| view.error != Some(error));
        text.extend(own_error.map(|error| quote(&margin, "err", error, full)));
    }
    if !view.hits.is_empty() {
        text += &format!(
            "\n{}",
            table(&["finding", "subject", "steps", "wasted"], view.hits.iter().map(hit_row))
        );
    }
    text
}

fn heading(view: &RunView) -> String {
    let run = &view.run;
    let mut about = vec![format!("agent {}", run.agent), format!("version {}", run.harness_version)];
    about.extend(run.task_id.map(|task| format!("task {task}")));
    about.extend(run.passed.map(|_| run.outcome().to_owned()));
    about.extend((run.state != "complete").then(|| format!("{} (its root span has not come)", run.state)));
    let mut figures = vec![format!("started {}", run.started_at)];
    figures.extend(run.duration_ms.map(|ms| format!("took {}", duration(ms))));
    figures.extend(run.llm_calls.map(|calls| counted(calls, "model call")));
    figures.extend(run.tool_calls.map(|calls| counted(calls, "tool call")));
    figures.extend(tokens(run.input_tokens, run.output_tokens));
    format!(
        "{BOLD}Run {}{BOLD:#}\n{}\n{}\n",
        plain(&run.run_id),
        plain(&about.join(", ")),
        figures.join(", ")
    )
}

fn tokens(input: Option<u64>, output: Option<u64>) -> Option<String> {
    input.or(output).map(|_| format!("{} → {} tokens", known(input.map(count)), known(output.map(count))))
}

/// For each node, the lines that lead to it and those that pass by below it.
fn guides(tree: &[Node]) -> Vec<(String, String)> {
    // Going backwards, it is known at each depth whether a sibling follows.
    let mut follows: Vec<bool> = Vec::new();
    let mut guides = Vec::new();
    for depth in tree.iter().rev().map(|node| node.depth.min(MAX_DEPTH)) {
        let has_children = follows.len() > depth + 1;
        follows.resize(depth + 1, false);
        let passing = |follows: &[bool]| {
            follows.iter().map(|&more| if more { "│  " } else { "   " }).collect::<String>()
        };
        let branch = match depth {
            0 => String::new(),
            _ => passing(&follows[1..depth]) + if follows[depth] { "├─ " } else { "└─ " },
        };
        guides.push((branch, passing(&follows[1..]) + &passing(&[has_children])));
        follows[depth] = true;
    }
    guides.reverse();
    guides
}

fn line(node: &Node, step: Option<&StepView>) -> String {
    let name = plain(&clip(&node.name, CLIP_CHARS)).into_owned();
    let mut parts = vec![node.step.map_or_else(|| name.clone(), |at| format!("{BOLD}{at}{BOLD:#} {name}"))];
    parts.extend(
        step.and_then(|step| step.name).filter(|own| !node.name.contains(own)).map(|own| plain(own).into()),
    );
    let figures =
        [node.duration_ms.map(duration), step.and_then(|step| tokens(step.input_tokens, step.output_tokens))];
    parts.extend(figures.into_iter().flatten().map(|figure| format!("{DIM}{figure}{DIM:#}")));
    let status =
        step.map_or(node.failed.then_some("error"), |step| step.status.filter(|status| *status != "ok"));
    let style = if node.failed { BAD } else { DOUBT };
    parts.extend(status.map(|status| format!("{style}{status}{style:#}")));
    let findings = step.map(|step| step.findings.join(", ")).filter(|kinds| !kinds.is_empty());
    parts.extend(findings.map(|kinds| format!("{DOUBT}◀ {kinds}{DOUBT:#}")));
    parts.join("  ")
}

fn words(step: &StepView, margin: &str, full: bool) -> String {
    let arguments = step.arguments.filter(|_| full || step.kind != "model");
    let result = step.result.filter(|result| step.error != Some(result));
    let texts = [("in ", arguments), ("out", result), ("err", step.error)];
    texts.into_iter().filter_map(|(label, words)| Some(quote(margin, label, words?, full))).collect()
}

fn quote(margin: &str, label: &str, words: &str, full: bool) -> String {
    let body = if full {
        let indent = format!("\n{DIM}{margin}{DIM:#}{} ", " ".repeat(label.len()));
        words.lines().map(plain).collect::<Vec<_>>().join(&indent)
    } else {
        let one_line = words.split_whitespace().take(CLIP_CHARS).collect::<Vec<_>>().join(" ");
        plain(&clip(&one_line, CLIP_CHARS)).into_owned()
    };
    format!("{DIM}{margin}{label}{DIM:#} {body}\n")
}

fn hit_row(hit: &HitView) -> Vec<String> {
    let steps: Vec<String> = hit.steps.iter().map(u32::to_string).collect();
    let wasted = [
        (hit.waste.calls > 0).then(|| counted(hit.waste.calls, "call")),
        hit.waste.tokens.filter(|&tokens| tokens > 0).map(|tokens| counted(tokens, "token")),
        hit.waste.duration_ms.map(duration),
    ];
    vec![
        hit.kind.into(),
        clip(hit.subject.unwrap_or_default(), 60).into(),
        clip(&steps.join(", "), 30).into(),
        wasted.into_iter().flatten().collect::<Vec<_>>().join(", "),
    ]
}
