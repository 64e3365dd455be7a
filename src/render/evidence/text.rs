//! What `improve`, `demo` and `verify` print.

use std::path::Path;

use super::parts::{badge, finding, reasons, without_tasks_needed};
use crate::analysis::compare::Verdict::Worse;
use crate::improve::ImproveOptions;
use crate::improve::evidence::{DEMO_HARNESS, Decision, Evidence, GateOutcome, PATCH, REPORT, Verification};
use crate::render::compare;
use crate::render::escape::escape_controls;
use crate::render::layout::{self, Block, Line, Look, patch_line, patch_lines};
use crate::render::number::counted;
use crate::render::terminal::{BAD, BOLD, DIM, GOOD};
use crate::service::wording::clip;
use crate::store::DEFAULT_STORE;
use crate::tables::kind_column;

/// The rest of a longer patch is in its file.
const MOST_PATCH_LINES: usize = 60;

/// The finding, the edit, before and after, and the decision.
pub fn summary(decision: &Decision) -> String {
    let mut text = String::new();
    if let Some(target) = &decision.finding {
        text += "\n";
        text += &layout::text(&[Block::Heading("Finding".into()), Block::Paragraph(finding(target))]);
    }
    if let Some(chosen) = decision.chosen() {
        let title =
            format!("Edit {} of {}, chosen on the visible tasks", chosen.number, decision.attempts.len());
        text += &format!("\n{BOLD}{title}{BOLD:#}\n{}", diff(&chosen.patch));
    }
    let mut blocks = Vec::new();
    if let (Some(holdout), Some(target)) = (&decision.holdout, &decision.finding) {
        let mut abridged = without_tasks_needed(holdout);
        let target = kind_column(&target.kind);
        let shown = ["pass_rate", "llm_calls", "tool_calls", "input_tokens", "cost", "duration_ms", &target];
        abridged
            .metrics
            .retain(|metric| shown.contains(&metric.name.as_str()) || metric.verdict == Some(Worse));
        let title = format!("Before and after, on {}", counted(holdout.tasks.common, "held-out task"));
        blocks.extend([Block::Heading(title), Block::Table(compare::metrics(&abridged))]);
    }
    blocks.extend([
        Block::Paragraph(Line::of("Decision: ", Look::Strong).then(badge(decision))),
        reasons(decision),
    ]);
    let is_no_reason = |text: &String| !decision.reasons.iter().any(|reason| reason.contains(text));
    let harms: Vec<String> =
        decision.harm.iter().map(|harm| harm.text.clone()).filter(is_no_reason).collect();
    if !harms.is_empty() {
        blocks.push(Block::Warnings(harms));
    }
    text + "\n" + &layout::text(&blocks)
}

fn diff(patch: &str) -> String {
    let mut text = String::new();
    for (tone, line) in patch_lines(patch).take(MOST_PATCH_LINES) {
        text += &patch_line(tone, &clip(&line, 200));
    }
    let rest = patch.lines().count().saturating_sub(MOST_PATCH_LINES);
    if rest > 0 {
        text += &format!("{DIM}… and {} in {PATCH}{DIM:#}\n", counted(rest, "more line"));
    }
    text
}

/// Where the evidence is, and how to adopt an accepted edit.
pub fn handover(evidence: &Evidence, options: &ImproveOptions) -> String {
    let mut text = format!(
        "\nEvidence: {}\n{DIM}Seal: {}{DIM:#}\n",
        shell_word(&options.out.join(REPORT)),
        evidence.seal
    );
    if evidence.decision.decision == GateOutcome::Accepted {
        let patch = options.out.join(PATCH);
        text += &match &options.branch {
            Some(branch) => {
                format!(
                    "The patch is on the new branch {}; your work tree is unchanged.\n",
                    escape_controls(branch)
                )
            }
            None => format!(
                "Your files are unchanged. To adopt the edit, run this in the harness's folder:\n  git apply {}\n",
                shell_word(&patch.canonicalize().unwrap_or(patch))
            ),
        };
    }
    text
}

pub fn after_demo(decision: &Decision, out: &Path, program: &Path) -> String {
    let program = shell_word(program);
    let harness = shell_word(&out.join(DEMO_HARNESS));
    // Going through the components drops a trailing slash: `demo/` gives `demo.timeout`.
    let again = shell_word(&out.components().as_path().with_added_extension("timeout"));
    let store = shell_word(&out.join(DEMO_HARNESS).join(DEFAULT_STORE));
    let steps = [
        ("Open the report", shell_word(&out.join(REPORT))),
        ("See all findings", format!("{program} findings --store {store}")),
        ("Check the evidence", format!("{program} verify {}", shell_word(out))),
        (
            "Mend another one",
            format!("{program} improve {harness} --finding tool-timeout --jobs 8 --out {again}"),
        ),
        ("Use your own agent", format!("{program} serve, and then {program} init")),
    ];
    let lines = steps.map(|(what, how)| format!("  {what:<19} {how}\n"));
    // The edits that were tried and dropped are newer versions, which the page would compare on its own.
    let view = decision.candidate.as_ref().map_or(String::new(), |candidate| {
        let (baseline, candidate) = (&decision.baseline.harness_version, &candidate.harness_version);
        format!("compare?baseline={baseline}&candidate={candidate}")
    });
    format!(
        "\n{BOLD}Try next{BOLD:#}\n{}\n{BOLD}Read these runs on the page{BOLD:#}, at http://127.0.0.1:4318/{view}\n  {program} serve --store {store}\n",
        lines.concat()
    )
}

pub fn verification(verification: &Verification) -> String {
    if let Some(decision) = verification.decision
        && verification.problems.is_empty()
    {
        return format!(
            "{GOOD}Verified:{GOOD:#} {} are unchanged, and they give the decision {BOLD}{}{BOLD:#}.\nSeal: {}\n",
            counted(verification.files, "file"),
            decision.name(),
            verification.seal
        );
    }
    let lines: String =
        verification.problems.iter().map(|problem| format!("- {}\n", escape_controls(problem))).collect();
    format!("{BAD}The evidence does not hold:{BAD:#}\n{lines}")
}

/// A path as one word of a shell command.
fn shell_word(path: &Path) -> String {
    let text = escape_controls(&path.to_string_lossy()).into_owned();
    let is_bare = text.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    if is_bare { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
