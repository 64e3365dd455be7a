//! What `doctor` prints.

use std::collections::BTreeMap;

use serde::Serialize;

use super::layout::{Block, Line, Look, Tone};
use super::refusals::Refusal;
use super::terminal::{count, counted};
use crate::analysis::doctor::{Checkup, Problem, Sight};
use crate::store::RefusalCount;

/// More versions than this are counted and not listed.
const LISTED_VERSIONS: usize = 4;

#[derive(Serialize)]
pub struct Diagnosis<'a> {
    agents: Vec<Agent<'a>>,
    damage: &'a [String],
    refused: Vec<Refusal>,
}

#[derive(Serialize)]
struct Agent<'a> {
    agent: &'a str,
    runs: usize,
    conventions: Vec<&'a str>,
    frameworks: Vec<&'a str>,
    harness_versions: Vec<&'a str>,
    detectors: Vec<Detector<'a>>,
    problems: Vec<Gap<'a>>,
}

#[derive(Serialize)]
struct Detector<'a> {
    kind: &'a str,
    eligible_runs: usize,
    fixes: &'a [&'a str],
}

#[derive(Serialize)]
struct Gap<'a> {
    problem: &'a str,
    runs: usize,
    message: &'a str,
    fixes: &'a [&'a str],
    example: &'a str,
}

impl<'a> Diagnosis<'a> {
    pub fn new(checkups: &'a [Checkup], damage: &'a [String], refused: &[RefusalCount]) -> Self {
        let gap = |Problem { name, runs, says, fixes, example }: &'a Problem| Gap {
            problem: name,
            runs: *runs,
            message: says,
            fixes,
            example,
        };
        let agent = |it: &'a Checkup| Agent {
            agent: it.agent,
            runs: it.runs,
            conventions: it.conventions.iter().copied().collect(),
            frameworks: it.frameworks.iter().copied().collect(),
            harness_versions: it.versions.iter().map(|version| version.as_str()).collect(),
            detectors: (it.detectors.iter())
                .map(|sight| Detector {
                    kind: &sight.about.name,
                    eligible_runs: sight.eligible_runs,
                    fixes: &sight.fixes,
                })
                .collect(),
            problems: it.problems.iter().map(gap).collect(),
        };
        Self {
            agents: checkups.iter().map(agent).collect(),
            damage,
            refused: refused.iter().map(Refusal::new).collect(),
        }
    }
}

pub fn blocks(checkups: &[Checkup], damage: &[String], refused: &[RefusalCount]) -> Vec<Block> {
    let mut blocks: Vec<_> = checkups.iter().flat_map(|checkup| agent(checkup, refused)).collect();
    blocks.extend(refusals(refused));
    if !damage.is_empty() {
        blocks.push(Block::Heading("The store is damaged; the rest of it was read".into()));
        blocks.push(Block::List(damage.iter().map(|file| file.as_str().into()).collect()));
    }
    blocks
}

pub fn refusals(refused: &[RefusalCount]) -> Vec<Block> {
    if refused.is_empty() {
        return Vec::new();
    }
    let line = |refusal: Refusal| {
        Line::from(refusal.message.as_str())
            .then(Line::of(" Fix: ", Look::Dim))
            .then(with_commands(refusal.fix))
    };
    vec![
        Block::Heading("Refused for good: what these held is in no figure".into()),
        Block::List(refused.iter().map(Refusal::new).map(line).collect()),
    ]
}

/// `refused` is for the whole store, since a refused request may have come from any agent.
pub fn agent(it: &Checkup, refused: &[RefusalCount]) -> Vec<Block> {
    let mut speaks = listed(it.conventions.iter().copied());
    if !it.frameworks.is_empty() {
        speaks += &format!(", from {}", listed(it.frameworks.iter().copied()));
    }
    let versions = match it.versions.len() {
        0..=LISTED_VERSIONS => listed(it.versions.iter().map(|version| version.as_str())),
        many => count(many),
    };
    let mut facts = vec![labelled("Convention", speaks), labelled("Versions", versions)];
    facts.extend(detectors(it));
    let mut blocks =
        vec![Block::Heading(format!("{}: {}", it.agent, counted(it.runs, "run"))), Block::List(facts)];
    blocks.extend(it.problems.iter().flat_map(|found| problem(found, it.runs)));
    let cures = cures(it);
    if !cures.is_empty() {
        blocks.extend([
            Block::Heading("Detectors that a setting would let see more".into()),
            Block::List(cures),
        ]);
    } else if it.problems.is_empty() && refused.is_empty() {
        blocks.push(Block::Paragraph(Line::of("Nothing to mend.", Look::Badge(Tone::Good))));
    }
    blocks
}

/// Each fix once, with the detectors that it helps, unless a problem has given it already.
fn cures(it: &Checkup) -> Vec<Line> {
    let mut kinds_by_fix = BTreeMap::<&str, Vec<&str>>::new();
    for sight in &it.detectors {
        for fix in sight.fixes.iter().filter(|fix| !it.problems.iter().any(|found| found.fixes.contains(fix)))
        {
            kinds_by_fix.entry(fix).or_default().push(&sight.about.name);
        }
    }
    let line = |(fix, kinds): (&str, Vec<&str>)| {
        Line::of(format!("{}: ", kinds.join(", ")), Look::Dim).then(with_commands(fix))
    };
    kinds_by_fix.into_iter().map(line).collect()
}

fn detectors(it: &Checkup) -> Vec<Line> {
    let (mut all, mut some, mut none) = (Vec::new(), Vec::new(), BTreeMap::<&str, Vec<&str>>::new());
    for Sight { about, eligible_runs, .. } in &it.detectors {
        match *eligible_runs {
            0 => none.entry(&about.needs).or_default().push(&about.name),
            runs if runs == it.runs => all.push(about.name.clone()),
            runs => some.push(format!("{} ({})", about.name, count(runs))),
        }
    }
    let seeing = [("Detectors that see every run", all), ("Detectors that see some runs", some)];
    let seeing = seeing.into_iter().filter(|(_, kinds)| !kinds.is_empty());
    let blind =
        none.iter().map(|(needs, kinds)| labelled("Blind", format!("{}. Needs: {needs}", kinds.join(", "))));
    seeing.map(|(label, kinds)| labelled(label, kinds.join(", "))).chain(blind).collect()
}

fn problem(it: &Problem, of_runs: usize) -> [Block; 2] {
    let share = format!(" in {} of {}, such as {}", count(it.runs), counted(of_runs, "run"), it.example);
    let fixes = it.fixes.iter().map(|fix| Line::of("Fix: ", Look::Dim).then(with_commands(fix)));
    [
        Block::Heading(format!("{}{share}", it.name)),
        Block::List([with_commands(it.says)].into_iter().chain(fixes).collect()),
    ]
}

/// What stands between backticks is something to type, and is never broken across lines.
fn with_commands(text: &str) -> Line {
    let pieces = text.split('`').zip([false, true].into_iter().cycle());
    pieces.fold(Line::default(), |line, (piece, is_command)| {
        if is_command { line.with(format!("`{piece}`"), Look::Command) } else { line.plain(piece) }
    })
}

fn labelled(label: &str, text: String) -> Line {
    Line::of(format!("{label}: "), Look::Dim).plain(text)
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(String::from).reduce(|all, name| format!("{all}, {name}")).unwrap_or("none".into())
}
