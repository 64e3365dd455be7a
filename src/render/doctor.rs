//! What `doctor` prints.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use super::cut;
use super::layout::{Block, Line, Look, Tone};
use super::number::{count, counted};
use crate::service::{AgentDiagnosis, DetectorCoverage, Diagnosis, RefusalNotice, TraceGap};

/// More versions than this are counted and not listed.
const LISTED_VERSIONS: usize = 4;
const MOST_AGENTS: usize = 30;

pub fn blocks(diagnosis: &Diagnosis) -> Vec<Block> {
    let mut blocks = Vec::new();
    let shown = cut::with_most_runs(&diagnosis.agents, MOST_AGENTS, |agent| agent.runs as u64);
    for one in &shown {
        blocks.extend(agent(one, &diagnosis.refused));
    }
    if let Some(rest) = cut::not_shown(diagnosis.agents.len() - shown.len(), "other agent") {
        let advice = " If the names hold ids, give each agent one name that is the same in every run.";
        blocks.push(Block::Paragraph(rest.plain(advice)));
    }
    blocks.extend(refusals(&diagnosis.refused));
    if diagnosis.has_damage() {
        blocks.push(Block::Heading("The store is damaged; the rest of it was read".into()));
        blocks
            .push(Block::List(diagnosis.damage.iter().flatten().map(|file| file.as_str().into()).collect()));
    }
    blocks
}

pub fn refusals(refused: &[RefusalNotice]) -> Vec<Block> {
    if refused.is_empty() {
        return Vec::new();
    }
    let line = |refusal: &RefusalNotice| {
        Line::from(refusal.message.as_str()).with(" Fix: ", Look::Dim).then(with_commands(refusal.fix))
    };
    vec![
        Block::Heading("Refused for good: what these held is in no figure".into()),
        Block::List(refused.iter().map(line).collect()),
    ]
}

/// `refused` is for the whole store, since a refused request may have come from any agent.
pub fn agent(agent: &AgentDiagnosis, refused: &[RefusalNotice]) -> Vec<Block> {
    let mut conventions = joined_or_none(&agent.conventions);
    if !agent.frameworks.is_empty() {
        conventions += &format!(", from {}", agent.frameworks.join(", "));
    }
    let versions = match agent.harness_versions.len() {
        0..=LISTED_VERSIONS => joined_or_none(&agent.harness_versions),
        many => count(many),
    };
    let mut facts = vec![labelled("Convention", conventions), labelled("Versions", versions)];
    if !agent.unpriced_models.is_empty() {
        let models = agent.unpriced_models.join(", ");
        facts.push(labelled("Cost", format!("unknown where [prices] has no price for {models}")));
    }
    let heading = format!("{}: {}", agent.agent, counted(agent.runs, "run"));
    let mut blocks = vec![Block::Heading(heading), Block::List(facts)];
    for gap in &agent.problems {
        blocks.extend(trace_gap(gap, agent.runs));
    }
    let fixes = detector_fixes(agent);
    if !fixes.is_empty() {
        blocks.push(Block::Heading("Detectors that a setting would let see more".into()));
        blocks.push(Block::List(fixes));
    } else if agent.problems.is_empty() && refused.is_empty() {
        blocks.push(Block::Paragraph(Line::of("Nothing to mend.", Look::Badge(Tone::Good))));
    }
    blocks.push(Block::Folded("What the detectors see".into(), vec![Block::List(detectors(agent))]));
    blocks
}

/// Each fix once, with the detectors that it helps, unless a problem has given it already.
fn detector_fixes(agent: &AgentDiagnosis) -> Vec<Line> {
    let mut kinds_by_fix = BTreeMap::<&str, Vec<&str>>::new();
    for detector in &agent.detectors {
        for fix in &detector.fixes {
            if !agent.problems.iter().any(|gap| gap.fixes.iter().any(|own| own == fix)) {
                kinds_by_fix.entry(fix).or_default().push(&detector.kind);
            }
        }
    }
    let line = |(fix, kinds): (&str, Vec<&str>)| {
        Line::of(format!("{}: ", kinds.join(", ")), Look::Dim).then(with_commands(fix))
    };
    kinds_by_fix.into_iter().map(line).collect()
}

fn detectors(agent: &AgentDiagnosis) -> Vec<Line> {
    let mut see_every_run = Vec::new();
    let mut see_some_runs = Vec::new();
    let mut blind_by_need = BTreeMap::<&str, Vec<&str>>::new();
    for DetectorCoverage { kind, eligible_runs, needs, .. } in &agent.detectors {
        match *eligible_runs {
            0 => blind_by_need.entry(needs).or_default().push(kind),
            runs if runs == agent.runs => see_every_run.push(kind.as_str()),
            runs => see_some_runs.push(format!("{kind} ({})", count(runs))),
        }
    }
    let mut lines = Vec::new();
    if !see_every_run.is_empty() {
        lines.push(labelled("Detectors that see every run", see_every_run.join(", ")));
    }
    if !see_some_runs.is_empty() {
        lines.push(labelled("Detectors that see some runs", see_some_runs.join(", ")));
    }
    for (needs, kinds) in blind_by_need {
        lines.push(labelled("Blind", format!("{}. Needs: {needs}", kinds.join(", "))));
    }
    lines
}

fn trace_gap(gap: &TraceGap, of_runs: usize) -> [Block; 2] {
    let heading = format!(
        "{} in {} of {}, such as {}",
        gap.problem,
        count(gap.runs),
        counted(of_runs, "run"),
        gap.example
    );
    let mut lines = vec![with_commands(&gap.message)];
    for fix in &gap.fixes {
        lines.push(Line::of("Fix: ", Look::Dim).then(with_commands(fix)));
    }
    [Block::Heading(heading), Block::List(lines)]
}

/// What stands between backticks is something to type, and is never broken across lines.
fn with_commands(text: &str) -> Line {
    let mut line = Line::default();
    for (at, piece) in text.split('`').enumerate() {
        line = if at % 2 == 1 { line.with(format!("`{piece}`"), Look::Command) } else { line.plain(piece) };
    }
    line
}

fn labelled(label: &str, text: String) -> Line {
    Line::of(format!("{label}: "), Look::Dim).plain(text)
}

fn joined_or_none(names: &[impl Borrow<str>]) -> String {
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
