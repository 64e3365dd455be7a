//! The list of findings, and one finding in full.

use super::chart;
use super::layout::{Block, Line, Look, Table, Target, Tone};
use super::number::{compact, interval, listed, moment, percent};
use super::terminal::{clip, count, counted, duration, known};
use crate::analysis::findings::{BlindSpot, Failures, Finding, Findings, OUTCOME_KIND, Share, Wasted};
use crate::detect::Class;

/// In a table, a kind and its subject together get this many characters.
const TITLE_WIDTH: usize = 64;
/// With fewer runs, a fault that comes once in ten runs may well not have come twice.
const FEW_RUNS: u64 = 30;

/// The findings as problems: each with the other kinds that fire on its steps beneath it.
pub fn list(found: &Findings) -> Vec<Block> {
    let (muted, active): (Vec<&Finding>, Vec<&Finding>) =
        found.findings.iter().partition(|f| f.muted.is_some());
    let problems = problems(&active);
    let mut blocks = vec![Block::Paragraph(headline(found, &problems))];
    if !problems.is_empty() {
        blocks.push(Block::Table(table(&problems)));
    }
    if !muted.is_empty() {
        blocks.extend([
            Block::Heading("Muted".into()),
            Block::List(muted.into_iter().map(muted_line).collect()),
        ]);
    }
    let mut notes: Vec<Line> = found.blind_spots.iter().filter_map(blind_kinds).collect();
    if !notes.is_empty() || problems.is_empty() && (1..FEW_RUNS).contains(&found.runs) {
        notes.push(ask_doctor());
    }
    if found.below_min_runs > 0 {
        let more = format!("{} seen too seldom to list; ", counted(found.below_min_runs, "more finding"));
        notes.push(Line::from(more).with("--min-runs 1", Look::Command).plain(" shows all."));
    }
    if let Some((first, _)) = problems.iter().min_by_key(|(finding, _)| finding.is_outcome()) {
        let command = format!("tracemend findings {}", first.id);
        notes.push(Line::of(command, Look::Command).plain(" shows one in full, with a suggested edit."));
    }
    blocks.extend((!notes.is_empty()).then_some(Block::List(notes)));
    blocks
}

pub fn headline(found: &Findings, problems: &[Problem]) -> Line {
    let runs = counted(found.runs, "run");
    if !problems.is_empty() {
        let summary = format!("{} in {runs}", counted(problems.len(), "problem"));
        return Line::of(summary, Look::Strong).plain(", costliest first");
    }
    Line::from(match (found.runs, found.has_little_to_go_on()) {
        (0, _) => "There are no runs to look at.".into(),
        (_, true) => format!(
            "There is too little to go on: the traces of these {runs} hide much of what can go wrong."
        ),
        (..FEW_RUNS, _) => {
            format!("There is too little to go on: {runs} can show only the commonest faults.")
        }
        _ => format!("Nothing recurs in {runs}, among the faults that their traces can show."),
    })
}

/// A finding, and those that fire on the same steps.
pub type Problem<'a> = (&'a Finding, Vec<&'a Finding>);

/// A finding whose costlier partner is not among `findings` stands alone.
pub fn problems<'a>(findings: &[&'a Finding]) -> Vec<Problem<'a>> {
    let mut problems: Vec<Problem> = Vec::new();
    for &finding in findings {
        let leader = finding
            .shown_with
            .as_ref()
            .and_then(|id| problems.iter_mut().find(|(leader, _)| leader.id == *id));
        match leader {
            Some((_, others)) => others.push(finding),
            None => problems.push((finding, Vec::new())),
        }
    }
    problems
}

fn table(problems: &[Problem]) -> Table {
    let several_agents = problems.iter().any(|(finding, _)| finding.agent != problems[0].0.agent);
    let row = |finding: &Finding, lead: Line| {
        let [calls, tokens, time] = waste_cells(finding.waste);
        vec![
            id(finding),
            lead.then(title(finding, TITLE_WIDTH)),
            Line::of(if several_agents { finding.agent.as_str() } else { "" }, Look::Name),
            class(finding.class),
            count(finding.share.runs).into(),
            known(finding.share.rate.rate.map(percent)).into(),
            calls,
            tokens,
            time,
        ]
    };
    let rows = problems.iter().flat_map(|(first, others)| {
        std::iter::once(row(first, Line::default()))
            .chain(others.iter().map(|other| row(other, Line::of("└ ", Look::Dim))))
    });
    let headings = ["id", "finding", "agent", "class", ">runs", ">rate", ">wasted calls", ">tokens", ">time"];
    Table::new(&headings, rows).without_unknown_columns()
}

/// One finding. `others` are those that fire on the same steps.
pub fn full(finding: &Finding, others: &[Finding]) -> Vec<Block> {
    let heading =
        title(finding, usize::MAX).plain("  ").then(class(finding.class)).plain("  ").then(id(finding));
    let mut facts = vec![
        Line::from(format!("Seen in {} of ", share(finding.share)))
            .with(finding.agent.as_str(), Look::Name)
            .plain(format!(", {} in all.", counted(finding.share.occurrences, "time"))),
        Line::from(format!("First seen {}, in version ", moment(finding.first_seen)))
            .with(finding.began_in.as_str(), Look::Name)
            .plain(format!("; last seen {}.", moment(finding.last_seen))),
    ];
    facts.extend(waste(finding.waste).map(|waste| format!("Wastes {waste}.").into()));
    facts.extend(failures(finding).map(Line::from));
    facts.extend(same_steps(finding, others));
    facts.extend(finding.muted.as_ref().map(|reason| format!("Muted: {reason}").into()));
    let mut blocks = vec![
        Block::Paragraph(heading),
        Block::Paragraph(finding.description.as_str().into()),
        Block::List(facts),
        Block::Heading("By version".into()),
        Block::Table(by_version(finding)),
        Block::Heading("Suggested edit".into()),
        Block::Paragraph(finding.suggested_edit.as_str().into()),
        Block::Heading("Example runs".into()),
        Block::List(finding.examples.iter().map(|run_id| example(finding, run_id)).collect()),
    ];
    let next = Line::of("tracemend show RUN", Look::Command).plain(" prints a run, and ");
    let next = next.with(format!("tracemend explain {}", finding.kind), Look::Command);
    blocks.push(Block::Paragraph(next.plain(" says when this detector is wrong.")));
    blocks
}

pub fn by_version(finding: &Finding) -> Table {
    let highest =
        finding.versions.iter().filter_map(|version| version.share.rate.ci_high).fold(0.0, f64::max);
    let rows = finding.versions.iter().map(|version| {
        let share = version.share;
        vec![
            Line::of(version.harness_version.as_str(), Look::Name),
            count(share.runs).into(),
            count(share.eligible_runs).into(),
            known(share.rate.rate.map(percent)).into(),
            interval(share.rate).into(),
            chart::rate_range(share.rate, highest).into(),
            count(share.occurrences).into(),
        ]
    });
    Table::new(&["version", ">runs", ">eligible", ">rate", ">95% interval", "~", ">occurrences"], rows)
}

/// The kind and the subject, in about `width` characters.
pub fn title(finding: &Finding, width: usize) -> Line {
    named(&finding.kind, finding.subject.as_deref(), width)
}

pub fn named(kind: &str, subject: Option<&str>, width: usize) -> Line {
    let kind_line = Line::of(kind, Look::Strong);
    match subject {
        Some(subject) => {
            kind_line.plain(" ").with(clip(subject, width.saturating_sub(kind.len() + 1).max(16)), Look::Name)
        }
        None => kind_line,
    }
}

pub fn id(finding: &Finding) -> Line {
    Line::default().link(finding.id.as_str(), Target::Finding { id: finding.id.to_string() })
}

pub fn example(finding: &Finding, run_id: &str) -> Line {
    Line::default()
        .link(run_id, Target::Example { run_id: run_id.into(), finding_id: finding.id.to_string() })
}

fn class(class: Class) -> Line {
    let (name, tone) = class_look(class);
    Line::of(name, Look::Badge(tone))
}

pub fn class_look(class: Class) -> (&'static str, Tone) {
    match class {
        Class::Failure => ("failure", Tone::Bad),
        Class::Waste => ("waste", Tone::Doubt),
        Class::Risk => ("risk", Tone::Neutral),
    }
}

/// `12 of 200 runs (6.0%)`
pub fn share(share: Share) -> String {
    let rate = share.rate.rate.map(|rate| format!(" ({})", percent(rate))).unwrap_or_default();
    format!("{} of {}{rate}", count(share.runs), counted(share.eligible_runs, "run"))
}

/// `40 calls, at least 12.3k tokens (unknown in 3 runs) and 4.5 min`; `None` when nothing is known to be wasted.
pub fn waste(waste: Wasted) -> Option<String> {
    let explained = |total: String, runs_without: u64| match runs_without {
        0 => total,
        runs => format!("{} (unknown in {})", at_least(total, runs), counted(runs, "run")),
    };
    let calls = (waste.calls > 0).then(|| counted(waste.calls, "call"));
    let tokens = (waste.tokens.filter(|&tokens| tokens > 0))
        .map(|tokens| explained(format!("{} tokens", compact(tokens)), waste.runs_without_tokens));
    let time = (waste.duration_ms.filter(|&ms| ms > 0.0))
        .map(|ms| explained(duration(ms), waste.runs_without_duration));
    Some(listed([calls, tokens, time].into_iter().flatten())).filter(|text| !text.is_empty())
}

pub fn waste_cells(waste: Wasted) -> [Line; 3] {
    let tokens = waste.tokens.map(|tokens| at_least(compact(tokens), waste.runs_without_tokens));
    let time = waste.duration_ms.map(|ms| at_least(duration(ms), waste.runs_without_duration));
    [compact(waste.calls), known(tokens), known(time)].map(Line::from)
}

/// A total, and how many runs it leaves out.
pub fn at_least(total: String, runs_without: u64) -> String {
    if runs_without > 0 { format!("at least {total}") } else { total }
}

/// Says nothing of the finding that is the failed outcome itself.
pub fn failures(finding: &Finding) -> Option<String> {
    let rates = finding.failure_rate.filter(|_| !finding.is_outcome())?;
    let part = |side: Failures| {
        Some(format!("{} ({} of {})", percent(side.rate.rate?), count(side.failed), count(side.runs)))
    };
    let without =
        part(rates.without).map(|part| format!(", against {part} of those without")).unwrap_or_default();
    Some(format!("Of the runs with it, {} failed their check{without}.", part(rates.with)?))
}

/// A subject is repeated only where it says more, as an error's message does.
pub fn same_steps<'a>(finding: &Finding, others: impl IntoIterator<Item = &'a Finding>) -> Option<Line> {
    let name = |other: &Finding| {
        let subject = other
            .subject
            .as_deref()
            .filter(|subject| !finding.subject.as_ref().is_some_and(|own| own.starts_with(subject)));
        let subject = subject.map(|subject| Line::from(" ").with(clip(subject, 100), Look::Name));
        Line::from(other.kind.as_str())
            .then(subject.unwrap_or_default())
            .plain(" (")
            .then(id(other))
            .plain(")")
    };
    let names: Vec<Line> = others.into_iter().map(name).collect();
    (!names.is_empty()).then(|| Line::from("On the same steps: ").then(Line::joined(names, ", ")).plain("."))
}

pub fn muted_line(finding: &Finding) -> Line {
    let reason = finding.muted.as_deref().unwrap_or_default();
    title(finding, TITLE_WIDTH)
        .plain(" (")
        .then(id(finding))
        .plain(format!("), in {}: {reason}", share(finding.share)))
}

/// Live traffic seldom has outcomes, and saying so every time would bury the gaps that can be mended.
pub fn blind_kinds(spot: &BlindSpot) -> Option<Line> {
    let agent = Line::from("Most runs of ").with(spot.agent.as_str(), Look::Name);
    (spot.kinds.iter().any(|kind| kind != OUTCOME_KIND))
        .then(|| agent.plain(format!(" could not be checked for {}.", listed(&spot.kinds))))
}

pub fn ask_doctor() -> Line {
    Line::of("tracemend doctor", Look::Command)
        .plain(" says what the traces lack, and which setting adds it.")
}
