//! The report's opening: what went wrong and what to do about it, and what was fixed.

use foldhash::{HashMap, HashSet};

use super::notices::notices;
use super::sentences::{how_it_went, label, status_look};
use crate::analysis::report::{Report, ReportedFinding, ReportedProblem, Status};
use crate::render::findings;
use crate::render::layout::{Line, LinkTarget, Look};
use crate::render::number::{count, counted, moment};
use crate::service::sentences::what_happened;
use crate::service::wording::clip;
use crate::text::Name;

/// The last table, All findings, has this many at most.
pub const MOST_ROWS: usize = 200;
const MOST_HARMFUL: usize = 5;
/// Of each of the other sections.
const MOST_OTHERS: usize = 3;

pub struct Opening<'a> {
    /// The problem that did most harm, with what is new or rising first.
    pub lead: Option<Item<'a>>,
    /// What a reader must know besides the problems.
    pub notices: Vec<Line>,
    /// Those that have any item.
    pub sections: Vec<Section<'a>>,
}

pub struct Section<'a> {
    pub heading: &'static str,
    pub items: Vec<Item<'a>>,
    /// Counts the items that were left out.
    pub more: Option<Line>,
}

/// One problem, for a reader who has never run tracemend.
pub struct Item<'a> {
    pub cause: &'a ReportedFinding,
    pub status: Status,
    /// What happened.
    pub summary: String,
    /// False where other problems explain some of the cause's runs, so that its chart is not this problem's.
    pub has_all_runs: bool,
    pub details: Vec<String>,
    pub request: Option<Line>,
    pub next_step: Option<String>,
    /// The kind, the agent and the id.
    pub label: Line,
}

impl Item<'_> {
    pub fn badge(&self) -> Line {
        let (word, tone) = status_look(self.status);
        Line::of(if self.status == Status::Regressed { "worse" } else { word }, Look::Badge(tone))
    }

    pub fn head(&self) -> Line {
        self.badge().plain(": ").with(self.summary.as_str(), Look::Strong)
    }

    /// All but the head.
    pub fn lines(self) -> Vec<Line> {
        let mut lines = Vec::from_iter((!self.details.is_empty()).then(|| self.details.join(" ").into()));
        lines.extend(
            self.next_step.map(|step| Line::of("What to do:", Look::Strong).plain(format!(" {step}"))),
        );
        lines.extend(self.request);
        lines.push(self.label);
        lines
    }
}

/// The whole report in a sentence or two, with no text from traces.
pub fn summary(report: &Report) -> String {
    let mut only = String::new();
    only.extend(
        report.harness_version.as_ref().map(|version| format!("Only runs of {version} are counted. ")),
    );
    only.extend(report.query.as_ref().map(|query| format!("Only runs that match {query} are counted. ")));
    if report.runs == 0 {
        let newest = report.newest_run.map(|time| format!(" The newest run started at {}.", moment(time)));
        return format!("{only}There are no runs in this period.{}", newest.unwrap_or_default());
    }
    let with_status = |status| count(report.problems.iter().filter(|entry| entry.status == status).count());
    format!(
        "{only}{}, against {} in the period before. {}: {} new, {} back or worse. {} fixed.",
        counted(report.runs, "run"),
        count(report.previous_runs),
        counted(report.problems.len(), "problem"),
        with_status(Status::New),
        with_status(Status::Regressed),
        count(report.fixed.len()),
    )
}

pub fn opening(report: &Report) -> Opening<'_> {
    let by_id: HashMap<&Name, &ReportedFinding> =
        report.findings.iter().map(|entry| (&entry.finding.id, entry)).collect();
    let open = |did_harm: bool| {
        let is_wanted = move |entry: &&ReportedProblem| {
            entry.status != Status::Fixed && (entry.problem.harmed_runs > 0) == did_harm
        };
        report
            .problems
            .iter()
            .filter(is_wanted)
            .map(|entry| problem_item(entry, by_id[&entry.problem.finding]))
    };
    // One run makes no problem, but is worth a line if the finding had been fixed.
    let told: HashSet<&Name> = report.problems.iter().flat_map(|entry| entry.problem.finding_ids()).collect();
    let is_back_once = |entry: &&ReportedFinding| {
        let is_back = entry.details.came_back && entry.details.status == Status::Regressed;
        is_back && entry.finding.share.runs == 1 && !told.contains(&entry.finding.id)
    };
    let back_once = report.findings.iter().filter(is_back_once).map(finding_item);
    let next_steps: HashMap<&Name, &String> =
        report.problems.iter().map(|entry| (&entry.problem.finding, &entry.problem.next_step)).collect();
    let fixed = report.fixed.iter().map(|fixed| {
        let entry = by_id[&fixed.finding];
        let needs_step = entry.details.lingers && entry.details.fixed_in.is_some();
        let next_step = next_steps.get(&fixed.finding).filter(|_| needs_step).map(|step| (*step).clone());
        Item { next_step, ..finding_item(entry) }
    });
    let mut harmful = open(true);
    let lead = harmful.next();
    let mut sections = vec![
        section(report, "What else went wrong", MOST_HARMFUL - 1, harmful),
        section(report, "What recurs, with no harm seen", MOST_OTHERS, open(false)),
        section(report, "What was seen again, once", MOST_OTHERS, back_once),
        section(report, "What was fixed", MOST_HARMFUL, fixed),
    ];
    sections.retain(|section| !section.items.is_empty());
    let mut opening = Opening { lead, notices: notices(report), sections };
    if report.agents.len() > 1 {
        for item in
            opening.lead.iter_mut().chain(opening.sections.iter_mut().flat_map(|section| &mut section.items))
        {
            item.summary = format!("{}: {}", clip(&item.cause.finding.agent, 64), item.summary);
        }
    }
    opening
}

fn section<'a>(
    report: &Report,
    heading: &'static str,
    most: usize,
    mut all: impl Iterator<Item = Item<'a>>,
) -> Section<'a> {
    let items = all.by_ref().take(most).collect();
    let place =
        if report.findings.len() <= MOST_ROWS { "under All findings" } else { "in the report's JSON" };
    let more = Some(all.count()).filter(|more| *more > 0);
    Section {
        heading,
        items,
        more: more.map(|more| Line::of(format!("And {} more, {place}.", count(more)), Look::Dim)),
    }
}

fn problem_item<'a>(
    ReportedProblem { problem, status }: &ReportedProblem,
    cause: &'a ReportedFinding,
) -> Item<'a> {
    let mut details = problem.details.clone();
    // The cause's own history and waste are those of the problem only if nothing explains any of its runs.
    let has_all_runs = problem.runs == cause.finding.share.runs;
    if has_all_runs {
        details.extend(how_it_went(cause));
        details.extend(
            findings::waste(&cause.finding.waste)
                .filter(|_| problem.harmed_runs == 0)
                .map(|waste| format!("It wasted {waste}.")),
        );
    }
    let quoted = |(request, run_id): (&String, &String)| {
        let target = LinkTarget::Example { run_id: run_id.clone(), finding_id: problem.finding.to_string() };
        let error = problem.error.as_ref().map(|error| format!(" Its error: “{error}”")).unwrap_or_default();
        Line::from("One of the requests: ").link(format!("“{request}”"), target).plain(error)
    };
    Item {
        cause,
        status: *status,
        summary: problem.summary.clone(),
        has_all_runs,
        details,
        request: problem.request.as_ref().zip(problem.example.as_ref()).map(quoted),
        next_step: Some(problem.next_step.clone()),
        label: label(&cause.finding),
    }
}

fn finding_item(entry: &ReportedFinding) -> Item<'_> {
    Item {
        cause: entry,
        status: entry.details.status,
        summary: what_happened(&entry.finding) + ".",
        has_all_runs: true,
        details: Vec::from_iter(how_it_went(entry)),
        request: None,
        next_step: None,
        label: label(&entry.finding),
    }
}
