//! A decision and its evidence: the files of the folder, and what the terminal shows.

mod page;

use std::path::Path;

use anstyle::Style;
use anyhow::Result;

use super::layout::{self, Block, Line, Look, Tone};
use super::terminal::{BAD, BOLD, DIM, GOOD, clip, counted, plain};
use super::{compare, document, findings, prometheus};
use crate::analysis::compare::Verdict::Worse;
use crate::analysis::day::Day;
use crate::improve::ImproveOptions;
use crate::improve::evidence::{
    DECISION, DEMO_HARNESS, Decision, Evidence, GateOutcome, METRICS, PATCH, REPORT, STORE, Verification,
};
use crate::improve::gate::ConditionStatus;

/// The rest of a longer patch is in its file.
const MOST_PATCH_LINES: usize = 60;

/// The same for the same evidence, since `verify` renders them again.
pub fn files(decision: &Decision, days: &[Day]) -> Result<Vec<(&'static str, String)>> {
    Ok(vec![
        (DECISION, serde_json::to_string_pretty(&document(decision))? + "\n"),
        (METRICS, prometheus::stored(days)),
        (REPORT, page::report(decision)),
    ])
}

/// The finding, the edit, before and after, and the decision.
pub fn summary(decision: &Decision) -> String {
    let mut text = format!(
        "\n{}",
        layout::text(&[Block::Heading("Finding".into()), Block::Paragraph(finding(decision))])
    );
    if let Some(chosen) = decision.chosen() {
        let title =
            format!("Edit {} of {}, chosen on the visible tasks", chosen.number, decision.attempts.len());
        text += &format!("\n{BOLD}{title}{BOLD:#}\n{}", diff(&chosen.patch));
    }
    let mut blocks = Vec::new();
    if let Some(holdout) = &decision.holdout {
        let mut brief = holdout.clone();
        let target = format!("finding:{}", decision.finding.kind);
        let shown = ["pass_rate", "llm_calls", "tool_calls", "input_tokens", "duration_ms", &target];
        brief.metrics.retain(|metric| shown.contains(&metric.name.as_str()) || metric.verdict == Worse);
        // The gate's reasons say how many more tasks it would take.
        for metric in &mut brief.metrics {
            metric.tasks_needed = None;
        }
        let title = format!("Before and after, on {}", counted(holdout.tasks.common, "held-out task"));
        blocks.extend([Block::Heading(title), Block::Table(compare::metrics(&brief))]);
    }
    blocks.extend([
        Block::Paragraph(Line::of("Decision: ", Look::Strong).then(badge(decision))),
        reasons(decision),
    ]);
    text + "\n" + &layout::text(&blocks)
}

fn finding(decision: &Decision) -> Line {
    let finding = &decision.finding;
    let runs =
        format!(" in {} of {} on the visible tasks. ", finding.runs, counted(finding.eligible_runs, "run"));
    findings::named(&finding.kind, finding.subject.as_deref(), 80).plain(runs).plain(&finding.description)
}

fn badge(decision: &Decision) -> Line {
    Line::of(decision.decision.name(), Look::Badge(tone(decision.decision)))
}

fn tone(outcome: GateOutcome) -> Tone {
    match outcome {
        GateOutcome::Accepted => Tone::Good,
        GateOutcome::Inconclusive => Tone::Doubt,
        GateOutcome::Rejected | GateOutcome::Invalid => Tone::Bad,
    }
}

fn reasons(decision: &Decision) -> Block {
    Block::List(decision.reasons.iter().map(|reason| clip(&one_line(reason), 600).as_ref().into()).collect())
}

fn one_line(text: &str) -> String {
    text.lines().collect::<Vec<_>>().join(" | ")
}

fn standing(standing: ConditionStatus) -> Line {
    match standing {
        ConditionStatus::Met => Line::of("met", Look::Badge(Tone::Good)),
        ConditionStatus::Unclear => Line::of("unclear", Look::Badge(Tone::Doubt)),
        ConditionStatus::Broken => Line::of("broken", Look::Badge(Tone::Bad)),
    }
}

/// Each line of a patch, made plain, with the tone of an addition or a removal, or neutral for a header.
fn patch_lines(patch: &str) -> impl Iterator<Item = (Option<Tone>, String)> {
    patch.lines().map(|line| {
        let is_header = ["--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null", "@@"]
            .iter()
            .any(|it| line.starts_with(it));
        let tone = match line.chars().next() {
            _ if is_header => Some(Tone::Neutral),
            Some('+') => Some(Tone::Good),
            Some('-') => Some(Tone::Bad),
            _ => None,
        };
        (tone, plain(&line.replace('\t', "    ")).into_owned())
    })
}

fn diff(patch: &str) -> String {
    let line = |(tone, line): (Option<Tone>, String)| {
        let style = match tone {
            Some(Tone::Good) => GOOD,
            Some(Tone::Bad) => BAD,
            Some(_) => DIM,
            None => Style::new(),
        };
        format!("{style}{}{style:#}\n", clip(&line, 200))
    };
    let rest = patch.lines().count().saturating_sub(MOST_PATCH_LINES);
    let rest = (rest > 0).then(|| format!("{DIM}… and {} in {PATCH}{DIM:#}\n", counted(rest, "more line")));
    patch_lines(patch).take(MOST_PATCH_LINES).map(line).chain(rest).collect()
}

/// Where the evidence is, and how to adopt an accepted edit.
pub fn handover(evidence: &Evidence, options: &ImproveOptions) -> String {
    let mut text =
        format!("\nEvidence: {}\n{DIM}Seal: {}{DIM:#}\n", word(&options.out.join(REPORT)), evidence.seal);
    if evidence.decision.decision == GateOutcome::Accepted {
        let patch = options.out.join(PATCH);
        text += &match &options.branch {
            Some(branch) => {
                format!("The patch is on the new branch {}; your work tree is unchanged.\n", plain(branch))
            }
            None => format!(
                "Your files are unchanged. To adopt the edit, run this in the harness's folder:\n  git apply {}\n",
                word(&patch.canonicalize().unwrap_or(patch))
            ),
        };
    }
    text
}

pub fn after_demo(out: &Path, program: &Path) -> String {
    let program = word(program);
    let (harness, again) =
        (word(&out.join(DEMO_HARNESS)), word(&out.components().as_path().with_added_extension("timeout")));
    let steps = [
        ("Open the report", word(&out.join(REPORT))),
        ("See all findings", format!("{program} findings --store {}", word(&out.join(STORE)))),
        ("Check the evidence", format!("{program} verify {}", word(out))),
        (
            "Mend another one",
            format!("{program} improve {harness} --finding tool-timeout --jobs 8 --out {again}"),
        ),
        ("Use your own agent", format!("{program} serve, and then {program} init")),
    ];
    let lines = steps.map(|(what, how)| format!("  {what:<19} {how}\n"));
    format!("\n{BOLD}Try next{BOLD:#}\n{}", lines.concat())
}

pub fn verification(verification: &Verification) -> String {
    match (verification.decision, &verification.problems[..]) {
        (Some(decision), []) => format!(
            "{GOOD}Verified:{GOOD:#} {} are unchanged, and they give the decision {BOLD}{}{BOLD:#}.\nSeal: {}\n",
            counted(verification.files, "file"),
            decision.name(),
            verification.seal
        ),
        (_, problems) => {
            let lines: String = problems.iter().map(|problem| format!("- {}\n", plain(problem))).collect();
            format!("{BAD}The evidence does not hold:{BAD:#}\n{lines}")
        }
    }
}

/// A path as one word of a shell command.
fn word(path: &Path) -> String {
    let text = plain(&path.to_string_lossy()).into_owned();
    let is_bare = text.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    if is_bare { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
