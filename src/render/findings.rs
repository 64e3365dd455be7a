//! The list of findings, and the parts of a line about one.

use foldhash::{HashMap, HashSet};

use super::layout::{Block, Line, LinkTarget, Look, Table, Tone};
use super::number::{UNKNOWN, count, counted, duration, known};
use super::number::{compact, listed, money, percent};
use super::{costs, cut};
use crate::analysis::findings::{BlindSpot, Finding, Findings, OUTCOME_KIND, Problem, Rate, Share, Wasted};
use crate::detect::Class;
use crate::service::FindingList;
use crate::service::wording::clip;

/// In a table, a kind and its subject together get this many characters.
pub const TITLE_WIDTH: usize = 64;
/// With fewer runs, a fault that comes once in ten runs may well not have come twice.
const FEW_RUNS: u64 = 30;
/// The table has at most this many rows, and at most `MOST_IN_GROUP` of them under one finding.
const MOST_ROWS: usize = 100;
pub const MOST_IN_GROUP: usize = 12;
/// Of the muted findings, and of the agents with blind spots.
pub const MOST_LINES: usize = 30;
const MOST_CONCENTRATED: usize = 10;

/// The problems, each with its symptoms beneath it.
pub fn list(FindingList { found, is_examined, .. }: &FindingList) -> Vec<Block> {
    let (muted, active): (Vec<&Finding>, Vec<&Finding>) =
        found.findings.iter().partition(|finding| finding.muted.is_some());
    let groups = ProblemGroup::all(&found.problems, &found.findings);
    let mut blocks = vec![Block::Paragraph(headline(found))];
    if !groups.is_empty() {
        let (table, shown) = table(&groups);
        blocks.push(Block::Table(table));
        blocks.extend(cut::not_shown(active.len() - shown, "other finding").map(Block::Paragraph));
    }
    let concentrated =
        groups.iter().filter(|group| !group.problem.concentration.is_empty()).take(MOST_CONCENTRATED);
    let lines = Vec::from_iter(
        concentrated.map(|group| id(group.cause).plain(format!(": {}", group.problem.summary))),
    );
    if !lines.is_empty() {
        blocks.extend([Block::Heading("Where they concentrate".into()), Block::List(lines)]);
    }
    blocks.extend(muted_list(muted.into_iter()));

    let mut notes =
        cut::lines_up_to(MOST_LINES, found.blind_spots.iter().filter_map(blind_kinds), "other such agent");
    let has_few_runs_and_no_findings = groups.is_empty() && (1..FEW_RUNS).contains(&found.runs);
    if !notes.is_empty() || has_few_runs_and_no_findings {
        notes.push(ask_doctor());
    }
    if !groups.is_empty() {
        let shows_cost = active.iter().any(|finding| finding.waste.cost.is_some());
        notes.extend(costs::notes(&found.costs, shows_cost).into_iter().map(Line::from));
    }
    if found.below_min_runs > 0 {
        let more = format!("{} seen too seldom to list; ", counted(found.below_min_runs, "more finding"));
        notes.push(Line::from(more).with("--min-runs 1", Look::Command).plain(" shows all."));
    }
    // A failed outcome names no cause, so any other finding makes a better example.
    if let Some(example) = groups.iter().find(|group| !group.cause.is_outcome()).or(groups.first()) {
        let command = format!("tracemend findings {}", example.cause.id);
        let with =
            if *is_examined { "a suggested edit" } else { "where it concentrates, and a suggested edit" };
        notes.push(Line::of(command, Look::Command).plain(format!(" shows one in full, with {with}.")));
    }
    if !notes.is_empty() {
        blocks.push(Block::List(notes));
    }
    blocks
}

/// A heading and a list; nothing if no finding is muted.
pub fn muted_list<'a>(muted: impl Iterator<Item = &'a Finding>) -> Vec<Block> {
    let lines = cut::lines_up_to(MOST_LINES, muted.map(muted_line), "other muted finding");
    if lines.is_empty() { Vec::new() } else { vec![Block::Heading("Muted".into()), Block::List(lines)] }
}

pub fn headline(found: &Findings) -> Line {
    let runs = counted(found.runs, "run");
    if !found.problems.is_empty() {
        let summary = format!("{} in {runs}", counted(found.problems.len(), "problem"));
        return Line::of(summary, Look::Strong).plain(", most harmful first");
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

/// A problem, with its findings.
pub struct ProblemGroup<'a> {
    pub problem: &'a Problem,
    pub cause: &'a Finding,
    /// Each with the runs in which the problem explains it.
    pub symptoms: Vec<(&'a Finding, u64)>,
}

impl<'a> ProblemGroup<'a> {
    pub fn all(
        problems: impl IntoIterator<Item = &'a Problem>,
        findings: impl IntoIterator<Item = &'a Finding>,
    ) -> Vec<Self> {
        let by_id: HashMap<_, _> = findings.into_iter().map(|finding| (&finding.id, finding)).collect();
        let group = |problem: &'a Problem| {
            let symptom = |(id, runs)| Some((*by_id.get(id)?, runs));
            let symptoms = problem.symptoms_with_runs().filter_map(symptom).collect();
            Some(Self { problem, cause: by_id.get(&problem.finding)?, symptoms })
        };
        problems.into_iter().filter_map(group).collect()
    }
}

/// The rate and the waste of some of a finding's runs. Its waste is known only for all of them together.
pub fn figures_of(finding: &Finding, runs: u64) -> (Line, [Line; 4]) {
    let rate = Rate::of(runs as f64, finding.share.eligible_runs).rate;
    let waste =
        if runs == finding.share.runs { waste_cells(&finding.waste) } else { [UNKNOWN; 4].map(Line::from) };
    (known(rate.map(percent)).into(), waste)
}

/// Also gives how many findings it shows.
fn table(groups: &[ProblemGroup]) -> (Table, usize) {
    let several_agents = groups.iter().any(|group| group.cause.agent != groups[0].cause.agent);
    let mut shown = HashSet::default();
    let mut row = |finding: &Finding, lead: Line, runs: u64, harmed_runs: Option<u64>| {
        shown.insert(finding.id.clone());
        let (rate, waste) = figures_of(finding, runs);
        let mut cells = vec![
            id(finding),
            lead.then(title(finding, TITLE_WIDTH)),
            Line::of(if several_agents { finding.agent.as_str() } else { "" }, Look::Name),
            class(finding.class),
            harmed_runs.map(count).unwrap_or_default().into(),
            count(runs).into(),
            rate,
        ];
        cells.extend(waste);
        cells
    };
    let mut rows = Vec::new();
    for ProblemGroup { problem, cause, symptoms } in groups {
        if rows.len() >= MOST_ROWS {
            break;
        }
        rows.push(row(cause, Line::default(), problem.runs, Some(problem.harmed_runs)));
        for (symptom, runs) in symptoms.iter().take(MOST_IN_GROUP.min(MOST_ROWS - rows.len())) {
            rows.push(row(symptom, Line::of("└ ", Look::Dim), *runs, None));
        }
    }
    let headings = [
        "id",
        "finding",
        "agent",
        "class",
        ">harmed",
        ">runs",
        ">rate",
        ">wasted calls",
        ">tokens",
        ">cost",
        ">time",
    ];
    (Table::new(&headings, rows).without_unknown_columns(), shown.len())
}

/// The kind and the subject, in about `width` characters.
pub fn title(finding: &Finding, width: usize) -> Line {
    named(&finding.kind, finding.subject.as_deref(), width)
}

/// As [`title`], and on a page a link to the finding.
pub fn linked_title(finding: &Finding, width: usize) -> Line {
    let link = Line::default()
        .link(title(finding, width).text(), LinkTarget::Finding { id: finding.id.to_string() });
    Line::default().advice(title(finding, width), link)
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
    Line::default().link(finding.id.as_str(), LinkTarget::Finding { id: finding.id.to_string() })
}

pub fn example(finding: &Finding, run_id: &str) -> Line {
    Line::default()
        .link(run_id, LinkTarget::Example { run_id: run_id.into(), finding_id: finding.id.to_string() })
}

pub fn class(class: Class) -> Line {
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
pub fn waste(waste: &Wasted) -> Option<String> {
    let explained = |total: String, runs_without: u64| match runs_without {
        0 => total,
        runs => format!("{} (unknown in {})", at_least(total, runs), counted(runs, "run")),
    };
    let mut parts = Vec::new();
    if waste.calls > 0 {
        parts.push(counted(waste.calls, "call"));
    }
    if let Some(tokens) = waste.tokens
        && tokens > 0
    {
        parts.push(explained(format!("{} tokens", compact(tokens)), waste.runs_without_tokens));
    }
    if let Some(cost) = waste.cost
        && cost > 0.0
    {
        parts.push(explained(money(cost, waste.currency.as_deref()), waste.runs_without_cost));
    }
    if let Some(ms) = waste.duration_ms
        && ms > 0.0
    {
        parts.push(explained(duration(ms), waste.runs_without_duration));
    }
    if parts.is_empty() { None } else { Some(listed(parts)) }
}

pub fn waste_cells(waste: &Wasted) -> [Line; 4] {
    let tokens = waste.tokens.map(|tokens| at_least(compact(tokens), waste.runs_without_tokens));
    let time = waste.duration_ms.map(|ms| at_least(duration(ms), waste.runs_without_duration));
    let cost =
        waste.cost.map(|cost| at_least(money(cost, waste.currency.as_deref()), waste.runs_without_cost));
    [compact(waste.calls), known(tokens), known(cost), known(time)].map(Line::from)
}

/// A total, and how many runs it leaves out.
pub fn at_least(total: String, runs_without: u64) -> String {
    if runs_without > 0 { format!("at least {total}") } else { total }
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
    if spot.kinds.iter().all(|kind| kind == OUTCOME_KIND) {
        return None;
    }
    let agent = Line::from("Most runs of ").with(spot.agent.as_str(), Look::Name);
    Some(agent.plain(format!(" could not be checked for {}.", listed(&spot.kinds))))
}

pub fn ask_doctor() -> Line {
    let says = " says what the traces lack, and which setting adds it.";
    let link = Line::default().link("Doctor", LinkTarget::View("/doctor"));
    Line::default().advice(Line::of("tracemend doctor", Look::Command), link).plain(says)
}
