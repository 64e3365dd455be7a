//! The list of findings, and one finding in full.

use foldhash::HashMap;

use super::layout::{Block, Line, LinkTarget, Look, Table, Tone};
use super::number::{compact, interval, listed, moment, money, percent};
use super::number::{count, counted, duration, known};
use super::{chart, costs, cut};
use crate::analysis::findings::{BlindSpot, Failures, Finding, Findings, OUTCOME_KIND, Share, Wasted};
use crate::detect::Class;
use crate::service::FindingDetail;
use crate::service::wording::clip;

/// In a table, a kind and its subject together get this many characters.
const TITLE_WIDTH: usize = 64;
/// With fewer runs, a fault that comes once in ten runs may well not have come twice.
const FEW_RUNS: u64 = 30;
/// The table has at most this many rows, and at most `MOST_IN_GROUP` of them under one finding.
const MOST_ROWS: usize = 100;
const MOST_IN_GROUP: usize = 12;
/// Of the muted findings, and of the agents with blind spots.
pub const MOST_LINES: usize = 30;
const MOST_VERSIONS: usize = 30;

/// The findings in groups: each with the others that fire on its steps beneath it.
pub fn list(found: &Findings) -> Vec<Block> {
    let (muted, active): (Vec<&Finding>, Vec<&Finding>) =
        found.findings.iter().partition(|finding| finding.muted.is_some());
    let groups = group_by_steps(active.iter().copied(), |finding| finding);
    let mut blocks = vec![Block::Paragraph(headline(found, &groups))];
    if !groups.is_empty() {
        let table = table(&groups);
        let left_out = active.len() - table.rows.len();
        blocks.push(Block::Table(table));
        blocks.extend(cut::not_shown(left_out, "other finding").map(Block::Paragraph));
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
    if let Some(example) = groups.iter().find(|group| !group.leader.is_outcome()).or(groups.first()) {
        let command = format!("tracemend findings {}", example.leader.id);
        notes.push(Line::of(command, Look::Command).plain(" shows one in full, with a suggested edit."));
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

pub fn headline(found: &Findings, groups: &[FindingGroup]) -> Line {
    let runs = counted(found.runs, "run");
    if !groups.is_empty() {
        let summary = format!("{} in {runs}", counted(groups.len(), "problem"));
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

/// The costliest of the findings that fire on the same steps, and the others. The reader sees it as one problem.
pub struct FindingGroup<'a, Leader = Finding> {
    pub leader: &'a Leader,
    pub others: Vec<&'a Finding>,
}

/// `items` come costliest first. A finding whose costlier partner is not among them leads a group of its own.
pub fn group_by_steps<'a, T>(
    items: impl Iterator<Item = &'a T>,
    finding_of: fn(&T) -> &Finding,
) -> Vec<FindingGroup<'a, T>> {
    let mut groups: Vec<FindingGroup<T>> = Vec::new();
    let mut position_by_leader_id = HashMap::<&str, usize>::default();
    for item in items {
        let finding = finding_of(item);
        match finding.shown_with.as_deref().and_then(|id| position_by_leader_id.get(id)) {
            Some(&position) => groups[position].others.push(finding),
            None => {
                position_by_leader_id.insert(&finding.id, groups.len());
                groups.push(FindingGroup { leader: item, others: Vec::new() });
            }
        }
    }
    groups
}

fn table(groups: &[FindingGroup]) -> Table {
    let several_agents = groups.iter().any(|group| group.leader.agent != groups[0].leader.agent);
    let row = |finding: &Finding, lead: Line| {
        let [calls, tokens, cost, time] = waste_cells(&finding.waste);
        vec![
            id(finding),
            lead.then(title(finding, TITLE_WIDTH)),
            Line::of(if several_agents { finding.agent.as_str() } else { "" }, Look::Name),
            class(finding.class),
            count(finding.share.runs).into(),
            known(finding.share.rate.rate.map(percent)).into(),
            calls,
            tokens,
            cost,
            time,
        ]
    };
    let mut rows = Vec::new();
    for group in groups {
        if rows.len() >= MOST_ROWS {
            break;
        }
        rows.push(row(group.leader, Line::default()));
        for other in group.others.iter().take(MOST_IN_GROUP) {
            rows.push(row(other, Line::of("└ ", Look::Dim)));
        }
    }
    rows.truncate(MOST_ROWS);
    let headings =
        ["id", "finding", "agent", "class", ">runs", ">rate", ">wasted calls", ">tokens", ">cost", ">time"];
    Table::new(&headings, rows).without_unknown_columns()
}

pub fn full(detail: &FindingDetail) -> Vec<Block> {
    let finding = &detail.finding;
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
    facts.extend(waste(&finding.waste).map(|waste| format!("Wastes {waste}.").into()));
    facts.extend(costs::notes(&detail.costs, finding.waste.cost.is_some()).into_iter().map(Line::from));
    facts.extend(failures(finding).map(Line::from));
    facts.extend(same_steps(finding, detail.on_same_steps.iter()));
    facts.extend(finding.muted.as_ref().map(|reason| format!("Muted: {reason}").into()));
    let mut blocks = vec![
        Block::Paragraph(heading),
        Block::Paragraph(finding.description.as_str().into()),
        Block::List(facts),
        Block::Heading("By version".into()),
        Block::Table(by_version(finding)),
    ];
    blocks.extend(older_versions_line(finding).map(Block::Paragraph));
    blocks.extend([
        Block::Heading("Suggested edit".into()),
        Block::Paragraph(finding.suggested_edit.as_str().into()),
        Block::Heading("Example runs".into()),
        Block::List(finding.examples.iter().map(|run_id| example(finding, run_id)).collect()),
    ]);
    let next = Line::of("tracemend show RUN", Look::Command).plain(" prints a run, and ");
    let next = next.with(format!("tracemend explain {}", finding.kind), Look::Command);
    blocks.push(Block::Paragraph(next.plain(" says when this detector is wrong.")));
    blocks
}

fn older_versions_line(finding: &Finding) -> Option<Line> {
    if finding.versions_left_out == 0 {
        return cut::not_shown(older_versions(finding), "older version");
    }
    let line = Line::from(format!("Not shown: {}. ", counted(older_versions(finding), "older version")));
    Some(line.with("--format json", Look::Command).plain(" has all those in which it fired."))
}

/// How many of its versions [`by_version`] leaves out.
pub fn older_versions(finding: &Finding) -> usize {
    finding.versions.len().saturating_sub(MOST_VERSIONS) + finding.versions_left_out as usize
}

/// Its rate in each of the newest versions.
pub fn by_version(finding: &Finding) -> Table {
    let newest = &finding.versions[finding.versions.len().saturating_sub(MOST_VERSIONS)..];
    let highest = newest.iter().filter_map(|version| version.share.rate.ci_high).fold(0.0, f64::max);
    let rows = newest.iter().map(|version| {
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
    Line::default().link(finding.id.as_str(), LinkTarget::Finding { id: finding.id.to_string() })
}

pub fn example(finding: &Finding, run_id: &str) -> Line {
    Line::default()
        .link(run_id, LinkTarget::Example { run_id: run_id.into(), finding_id: finding.id.to_string() })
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

/// Says nothing of the finding that is the failed outcome itself.
pub fn failures(finding: &Finding) -> Option<String> {
    if finding.is_outcome() {
        return None;
    }
    let rates = finding.failure_rate?;
    let part = |side: Failures| {
        Some(format!("{} ({} of {})", percent(side.rate.rate?), count(side.failed), count(side.runs)))
    };
    let without =
        part(rates.without).map(|part| format!(", against {part} of those without")).unwrap_or_default();
    Some(format!("Of the runs with it, {} failed their check{without}.", part(rates.with)?))
}

/// Names the other findings that fire on this one's steps; `None` if there are none.
pub fn same_steps<'a>(finding: &Finding, others: impl ExactSizeIterator<Item = &'a Finding>) -> Option<Line> {
    if others.len() == 0 {
        return None;
    }
    let name = |other: &Finding| {
        let mut line = Line::from(other.kind.as_str());
        // A subject is repeated only where it says more than this finding's own, as an error's message does.
        if let Some(subject) = other.subject.as_deref()
            && !finding.subject.as_ref().is_some_and(|own| own.starts_with(subject))
        {
            line = line.plain(" ").with(clip(subject, 100), Look::Name);
        }
        line.plain(" (").then(id(other)).plain(")")
    };
    Some(
        Line::from("On the same steps: ").then(cut::joined_up_to(MOST_IN_GROUP, others.map(name))).plain("."),
    )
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
    Line::of("tracemend doctor", Look::Command)
        .plain(" says what the traces lack, and which setting adds it.")
}
