//! One finding in full.

use super::findings::{MOST_IN_GROUP, ProblemGroup, TITLE_WIDTH, class, example, id, share, title, waste};
use super::layout::{Block, Line, LinkTarget, Look, Table};
use super::number::{count, counted, interval, known, moment, percent};
use super::{chart, costs, cut};
use crate::analysis::concentration::Segment;
use crate::analysis::findings::{Failures, Finding, Problem, Share};
use crate::service::FindingDetail;
use crate::service::sentences::describe_concentration;

pub const FIX_QUESTION: &str = "Has it been fixed?";
const MOST_VERSIONS: usize = 30;

pub fn full(detail: &FindingDetail) -> Vec<Block> {
    let finding = &detail.finding;
    let heading =
        title(finding, usize::MAX).plain("  ").then(class(finding.class)).plain("  ").then(id(finding));
    let mut facts = vec![
        Line::from(format!("Seen in {} of ", share(finding.share)))
            .with(finding.agent.as_str(), Look::Name)
            .plain(format!(", {} in all.", counted(finding.share.occurrences, "time"))),
        format!("First seen {}; last seen {}.", moment(finding.first_seen), moment(finding.last_seen)).into(),
    ];
    facts.extend(where_it_is(finding));
    facts.extend(waste(&finding.waste).map(|waste| format!("Wastes {waste}.").into()));
    facts.extend(costs::notes(&detail.costs, finding.waste.cost.is_some()).into_iter().map(Line::from));
    facts.extend(failures(finding).map(Line::from));
    facts.extend(causes_and_symptoms(detail));
    facts.extend(finding.muted.as_ref().map(|reason| format!("Muted: {reason}").into()));
    let mut blocks =
        vec![Block::Paragraph(heading), Block::Paragraph(in_short(detail).into()), Block::List(facts)];
    if let Some(fix) = &detail.fix {
        blocks.extend([Block::Heading(FIX_QUESTION.into()), Block::Paragraph(fix.summary.as_str().into())]);
    }
    blocks.extend([Block::Heading("By version".into()), Block::Table(by_version(finding))]);
    blocks.extend(older_versions_line(finding).map(Block::Paragraph));
    blocks.extend(caution_on_versions(detail).map(|caution| Block::Paragraph(Line::of(caution, Look::Dim))));
    blocks.extend([Block::Heading("Suggested edit".into()), Block::Paragraph(next_step(detail).into())]);
    if !finding.examples.is_empty() {
        let examples = finding.examples.iter().map(|run_id| example(finding, run_id));
        blocks.extend([Block::Heading("Example runs".into()), Block::List(examples.collect())]);
    }
    let next = Line::of("tracemend show RUN", Look::Command).plain(" prints a run, and ");
    let next = next.with(format!("tracemend explain {}", finding.kind), Look::Command);
    blocks.push(Block::Paragraph(next.plain(" says when this detector is wrong.")));
    blocks
}

fn own_problem(detail: &FindingDetail) -> Option<&Problem> {
    let finding = &detail.finding;
    detail.problems.iter().find(|problem| problem.finding == finding.id && problem.runs == finding.share.runs)
}

/// What happened, if it is a problem in all its runs; and what its detector finds.
pub fn in_short(detail: &FindingDetail) -> String {
    let summary = own_problem(detail).map(|problem| format!("{} ", problem.summary)).unwrap_or_default();
    format!("{summary}{}", detail.finding.description)
}

/// The suggested edit, after whatever the problem's time and runs suggest.
pub fn next_step(detail: &FindingDetail) -> String {
    if let Some(version) = detail.fix.as_ref().and_then(|fix| fix.version.as_ref()) {
        return format!("None, as long as {version} or a later version has the traffic.");
    }
    let edit = &detail.finding.suggested_edit;
    match own_problem(detail).map(|problem| &problem.next_step) {
        Some(step) if step.contains(edit) => step.clone(),
        Some(step) => format!("{step} The usual remedy for its kind: {edit}"),
        None => edit.clone(),
    }
}

/// A version that ran only during an outage has the higher rate, through no fault of its own.
pub fn caution_on_versions(FindingDetail { finding, fix, .. }: &FindingDetail) -> Option<&'static str> {
    let credits_a_version = fix.as_ref().is_some_and(|fix| fix.version.is_some());
    let blames_a_version =
        finding.concentration.iter().any(|found| matches!(found.segment, Segment::Version(_)));
    (finding.versions.len() > 1 && !blames_a_version && !credits_a_version).then_some(
        "Each rate covers that version's own days and users. No version was found to have clearly more than those that ran beside it.",
    )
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
            Line::value_of("version", &version.harness_version),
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

/// Its rate among its tool's callers, and where it concentrates.
pub fn where_it_is(finding: &Finding) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(callers) = &finding.among_callers {
        let share = share(Share::new(callers.runs, callers.calling_runs, 0));
        lines.push(
            Line::from(format!("Seen in {share} that called "))
                .then(Line::value_of("tool", &callers.tool))
                .plain("."),
        );
    }
    for found in &finding.concentration {
        lines.push(
            Line::from(describe_concentration(found) + " Query: ")
                .link(&found.query, LinkTarget::Runs { query: found.query.clone() }),
        );
    }
    lines
}

/// The problems that explain the finding, and the findings that it explains.
pub fn causes_and_symptoms(detail: &FindingDetail) -> Vec<Line> {
    let own_id = &detail.finding.id;
    let (mut causes, mut symptoms) = (Vec::new(), Vec::new());
    for group in ProblemGroup::all(&detail.problems, detail.related.iter().chain([&detail.finding])) {
        match group.problem.symptoms_with_runs().find(|(id, _)| *id == own_id) {
            Some((_, runs)) => causes.push((group.cause, runs)),
            None => symptoms = group.symptoms,
        }
    }
    let named = |(finding, runs): (&Finding, u64)| {
        title(finding, TITLE_WIDTH)
            .plain(" (")
            .then(id(finding))
            .plain(format!(") in {}", counted(runs, "run")))
    };
    let lists = [("A symptom of: ", causes), ("Its symptoms: ", symptoms)]
        .into_iter()
        .filter(|(_, list)| !list.is_empty());
    let line = |(label, list): (&str, Vec<_>)| {
        Line::from(label).then(cut::joined_up_to(MOST_IN_GROUP, list.into_iter().map(named))).plain(".")
    };
    lists.map(line).collect()
}
