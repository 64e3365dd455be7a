//! The weekly report: as a page, as Markdown, for the terminal and for a chat channel.

mod page;
mod slack;
mod tables;

use chrono::NaiveTime;

pub use self::{page::*, slack::slack};
use super::findings::{self, share};
use super::layout::{self, Block, Line, Look, Tone};
use super::number::{amount, listed, moment, percent};
use super::terminal::{count, counted};
use crate::analysis::findings::Finding;
use crate::analysis::report::{Entry, Period, Report, Status};

/// The opening sections name this many problems each; the last table has them all.
const MOST_ITEMS: usize = 5;
const NEXT_STEPS: usize = 3;
const TITLE_WIDTH: usize = 100;

/// One of the report's opening questions, and the problems that answer it.
struct Section<'a> {
    heading: &'static str,
    tone: Tone,
    /// Each is a finding, and the others with its status that fire on the same steps.
    problems: Vec<(&'a Entry, Vec<&'a Finding>)>,
}

pub fn markdown(report: &Report) -> String {
    super::markdown::markdown(&title(report), &blocks(report))
}

pub fn text(report: &Report) -> String {
    layout::text(&std::iter::once(Block::Heading(title(report))).chain(blocks(report)).collect::<Vec<_>>())
}

fn blocks(report: &Report) -> Vec<Block> {
    let mut blocks = vec![Block::Paragraph(format!("{}. {}", dates(report), summary(report)).into())];
    for section in sections(report).iter().filter(|section| !section.problems.is_empty()) {
        let item = |(entry, others): &(&Entry, Vec<&Finding>)| {
            let lines = [name(entry).plain(":"), story(entry).into()];
            Line::joined(
                lines.into_iter().chain(findings::same_steps(&entry.finding, others.iter().copied())),
                " ",
            )
        };
        let items = section.problems.iter().take(MOST_ITEMS).map(item).chain(section.more());
        blocks.extend([Block::Heading(section.heading.into()), Block::List(items.collect())]);
    }
    blocks.extend(priorities(report));
    blocks.extend(tables::usage(report));
    blocks.extend(closing(report));
    blocks
}

pub fn title(report: &Report) -> String {
    let agents = match &report.agents[..] {
        [only] => only.agent.as_str(),
        _ => "Agent",
    };
    let week = Period { since: report.since, until: report.until }.week_name();
    let last_day = (report.until - chrono::TimeDelta::nanoseconds(1)).date_naive();
    format!(
        "{agents} report, {}",
        week.unwrap_or_else(|| format!("{} to {last_day}", report.since.date_naive()))
    )
}

fn dates(report: &Report) -> String {
    stretch(report) + if report.has_ended { "" } else { ", not over yet" }
}

fn stretch(report: &Report) -> String {
    if [report.since, report.until].iter().any(|time| time.time() != NaiveTime::MIN) {
        return format!("{} to {}", moment(report.since), moment(report.until));
    }
    let last_day = report.until - chrono::TimeDelta::days(1);
    format!("{} to {}, UTC", report.since.format("%a %Y-%m-%d"), last_day.format("%a %Y-%m-%d"))
}

/// The whole report in a sentence or two, with no text from traces.
pub fn summary(report: &Report) -> String {
    if report.runs == 0 {
        let newest = report.newest_run.map(|time| format!(" The newest run started at {}.", moment(time)));
        return format!("There are no runs in this period.{}", newest.unwrap_or_default());
    }
    let [new, back, fixed] = sections(report).map(|section| section.problems.len());
    format!(
        "{}, against {} in the period before. Problems: {new} new, {back} back or worse, {fixed} fixed.",
        counted(report.runs, "run"),
        count(report.previous_runs)
    )
}

fn sections(report: &Report) -> [Section<'_>; 3] {
    let section = |heading, tone, status| Section {
        heading,
        tone,
        problems: problems(report, |entry| entry.standing.status == status),
    };
    [
        section("What is new", Tone::Doubt, Status::New),
        section("What came back or got worse", Tone::Bad, Status::Regressed),
        section("What was fixed", Tone::Good, Status::Fixed),
    ]
}

impl Section<'_> {
    fn more(&self) -> Option<Line> {
        let more = self.problems.len().checked_sub(MOST_ITEMS).filter(|more| *more > 0)?;
        Some(Line::of(format!("And {} more, under All findings.", count(more)), Look::Dim))
    }
}

/// The problems among the findings that are not muted and that `keep` picks, costliest first.
fn problems(report: &Report, keep: impl Fn(&Entry) -> bool) -> Vec<(&Entry, Vec<&Finding>)> {
    let entries: Vec<&Entry> =
        report.findings.iter().filter(|entry| entry.finding.muted.is_none() && keep(entry)).collect();
    let mut grouped = findings::problems(&entries.iter().map(|entry| &entry.finding).collect::<Vec<_>>())
        .into_iter()
        .peekable();
    let leading = entries
        .into_iter()
        .filter_map(|entry| Some((entry, grouped.next_if(|(first, _)| first.id == entry.finding.id)?.1)));
    leading.collect()
}

fn name(entry: &Entry) -> Line {
    let finding = &entry.finding;
    findings::title(finding, TITLE_WIDTH)
        .plain(" in ")
        .with(finding.agent.as_str(), Look::Name)
        .plain(" (")
        .then(findings::id(finding))
        .plain(")")
}

/// How the finding stands, and on what evidence.
fn story(entry: &Entry) -> String {
    let (finding, now) = (&entry.finding, share(entry.finding.share));
    let showing = || {
        listed(
            finding
                .versions
                .iter()
                .filter(|version| version.share.runs > 0)
                .map(|v| &v.harness_version)
                .take(MOST_ITEMS),
        )
    };
    let before = entry.previous.rate.rate.filter(|rate| *rate > 0.0);
    let from = |word: &str| before.map(|rate| format!(", {word} {}", percent(rate))).unwrap_or_default();
    match (entry.standing.status, &entry.standing.fixed_in) {
        (Status::New, fixed_in) => {
            let gone =
                fixed_in.as_ref().map(|version| format!(" Already gone in {version}.")).unwrap_or_default();
            format!("In {now}. First seen {} in {}.{gone}", finding.first_seen.date_naive(), finding.began_in)
        }
        (Status::Regressed, _) if entry.standing.came_back => {
            format!("Back after being fixed, in {now}; seen in {}.", showing())
        }
        (Status::Regressed, _) => format!("In {now}{}; seen in {}.", from("up from"), showing()),
        (Status::Fixed, Some(version)) if finding.share.runs > 0 => {
            format!(
                "Gone since {version}. The older {} still showed it, in {}.",
                showing(),
                counted(finding.share.runs, "run")
            )
        }
        (Status::Fixed, Some(version)) if finding.share.eligible_runs == 0 => {
            format!("Gone since {version}. Last seen {}.", finding.last_seen.date_naive())
        }
        (Status::Fixed, None) if finding.share.runs > 0 || finding.share.eligible_runs == 0 => format!(
            "Gone: last seen {}, and in none of the {} after that day.",
            finding.last_seen.date_naive(),
            counted(entry.standing.quiet_runs, "run")
        ),
        (Status::Fixed, version) => format!(
            "Gone{}: in none of {}{}. Last seen {}.",
            version.as_ref().map(|version| format!(" since {version}")).unwrap_or_default(),
            counted(finding.share.eligible_runs, "run"),
            from("down from"),
            finding.last_seen.date_naive()
        ),
        _ => format!("In {now}{}.", from("against")),
    }
}

/// What costs most, and what to do next.
fn priorities(report: &Report) -> Vec<Block> {
    let open = problems(report, |entry| entry.finding.share.runs > 0);
    let mut blocks = Vec::new();
    if !open.is_empty() {
        let costliest = open.iter().map(|(entry, _)| *entry).take(MOST_ITEMS);
        blocks.extend([
            Block::Heading("What costs most".into()),
            Block::Table(tables::costs(report, costliest)),
        ]);
    }
    blocks.extend([Block::Heading("What to do next".into()), Block::List(next_steps(report))]);
    blocks
}

fn next_steps(report: &Report) -> Vec<Line> {
    let is_open = |Entry { finding, standing, .. }: &Entry| match standing.fixed_in {
        _ if finding.share.runs == 0 => false,
        Some(_) => standing.lingers,
        None => standing.status != Status::Fixed,
    };
    let mut open: Vec<&Entry> = problems(report, is_open).into_iter().map(|(entry, _)| entry).collect();
    // What came back has a recent cause; a failed outcome names none; a fix that exists needs only shipping.
    open.sort_by_key(|entry| {
        (
            entry.finding.is_outcome(),
            entry.standing.fixed_in.is_some(),
            entry.standing.status != Status::Regressed,
        )
    });
    let mut steps: Vec<Line> = open.into_iter().take(NEXT_STEPS).map(next_step).collect();
    if report.runs == 0 {
        steps.push(
            Line::from("Check that the agents still send traces, or choose a week that has runs with ")
                .with("--week", Look::Command)
                .plain("."),
        );
    } else if report.blind_spots.iter().any(|spot| spot.severe) {
        steps.push(
            Line::from("Make the traces show more: they hide much of what can go wrong. ")
                .then(findings::ask_doctor()),
        );
    } else if steps.is_empty() {
        steps.push("Nothing that the traces can show needs attention.".into());
    }
    steps
}

fn next_step(entry: &Entry) -> Line {
    let finding = &entry.finding;
    let step = name(entry).plain(": ");
    match (&entry.standing.fixed_in, finding.examples.first()) {
        (Some(version), _) => step
            .plain("Move the remaining traffic to ")
            .with(version.as_str(), Look::Name)
            .plain(" or later."),
        (None, Some(run_id)) => step
            .plain(format!("{} See run ", finding.suggested_edit))
            .then(findings::example(finding, run_id))
            .plain("."),
        (None, None) => step.plain(&finding.suggested_edit),
    }
}

/// Every finding, the muted ones' reasons, and what the traces could not show.
fn closing(report: &Report) -> Vec<Block> {
    let mut blocks = Vec::new();
    if !report.findings.is_empty() {
        blocks.extend(tables::all_findings(report));
    }
    let muted = report.findings.iter().map(|entry| &entry.finding).filter(|finding| finding.muted.is_some());
    let muted: Vec<Line> = muted.map(findings::muted_line).collect();
    if !muted.is_empty() {
        blocks.extend([Block::Heading("Muted".into()), Block::List(muted)]);
    }
    let mut gaps = Vec::new();
    for spot in &report.blind_spots {
        let missing = Line::from("Most runs of ")
            .with(spot.agent.as_str(), Look::Name)
            .plain(format!(" have no {}.", spot.missing.join(", no ")));
        gaps.extend(
            (!spot.missing.is_empty()).then_some(missing).into_iter().chain(findings::blind_kinds(spot)),
        );
    }
    gaps.extend((!gaps.is_empty()).then(findings::ask_doctor));
    gaps.push("A wrong answer that looks healthy shows only in a recorded outcome: the detectors read a run's structure.".into());
    blocks.extend([Block::Heading("What the traces could not show".into()), Block::List(gaps)]);
    blocks
}

/// What is left to say of an entry in the table of all findings.
fn note(entry: &Entry) -> String {
    let [before, now] = [entry.previous, entry.finding.share]
        .map(|it| it.occurrences as f64 / it.eligible_runs.max(1) as f64);
    match (entry.standing.status, entry.standing.runs_needed, &entry.standing.fixed_in) {
        (Status::TooEarly, Some(0), _) => {
            format!("needs {}", counted(entry.standing.days_needed.unwrap_or_default(), "more day"))
        }
        (Status::TooEarly, Some(runs), _) => format!("needs {}", counted(runs, "more run")),
        (.., Some(version)) => format!("gone since {version}"),
        (status @ (Status::Improved | Status::Ongoing), ..)
            if before > 0.0 && (status == Status::Improved || now >= 2.0 * before) =>
        {
            format!("{} → {} a run", amount(before), amount(now))
        }
        (Status::New, ..) if entry.finding.muted.is_some() => "muted".into(),
        _ => String::new(),
    }
}

fn status(status: Status) -> (&'static str, Tone) {
    match status {
        Status::New => ("new", Tone::Doubt),
        Status::Ongoing => ("ongoing", Tone::Neutral),
        Status::Regressed => ("regressed", Tone::Bad),
        Status::Improved => ("improved", Tone::Good),
        Status::Fixed => ("fixed", Tone::Good),
        Status::TooEarly => ("too-early", Tone::Neutral),
        Status::Muted => ("muted", Tone::Neutral),
    }
}
