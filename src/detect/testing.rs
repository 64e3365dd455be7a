//! Runs from one-line scripts, for the detectors' tests.

use super::{Attempt, Detectors, Health, Hit, Inspection, NormInputs, Norms};
use crate::classify::{Effect, StepOutcome};
use crate::config::Config;
use crate::dialect::DigestKey;
use crate::run::{Actions, Change, Run, Step, StepKind};

/// Turns are parted by `;` and parallel calls by `&`. A call is `tool(arguments) result`, and `?` is unknown.
/// Each turn starts with a model call, one more ends the run, and every step takes a second.
pub fn run(script: &str) -> Run {
    let digest = |text: &str| (text != "?").then(|| DigestKey::default().digest(text.as_bytes()));
    let mut run = Run::default();
    for (turn, calls) in (0..).zip(script.split_terminator(';').chain([""])) {
        let start_ns = u64::from(turn) * 2_000_000_000;
        let step = Step { turn, start_ns, duration_ms: Some(1000.0), ..Step::default() };
        let (name, input_tokens, output_tokens) = (Some("model".into()), Some(100), Some(10));
        run.steps.push(Step { name, input_tokens, output_tokens, ..step.clone() });
        for call in calls.split_terminator('&') {
            let (tool, rest) = call.split_once('(').unwrap();
            let (arguments, result) = rest.split_once(')').map(|(a, b)| (a, b.trim())).unwrap();
            run.steps.push(Step {
                kind: StepKind::Tool,
                name: Some(tool.trim().into()),
                start_ns: start_ns + 1_000_000_000,
                outcome: if result == "?" { StepOutcome::default() } else { StepOutcome::of_result(result) },
                arguments: digest(arguments),
                result: digest(result),
                ..step.clone()
            });
        }
    }
    let count = |kind| run.steps.iter().filter(|step| step.kind == kind).count() as u32;
    run.totals.llm_calls = Some(count(StepKind::Model));
    run.totals.tool_calls = Some(count(StepKind::Tool));
    run.totals.input_tokens = Some(100 * u64::from(count(StepKind::Model)));
    run
}

pub fn detectors(settings: &str) -> anyhow::Result<Detectors> {
    Detectors::new(&toml::from_str::<Config>(settings)?)
}

/// The hits of one kind; `None` when the run is not eligible.
pub fn of_kind(detectors: &Detectors, kind: &str, inspection: Inspection) -> Option<Vec<Hit>> {
    let kind = detectors.kind_named(kind).unwrap();
    inspection
        .eligible
        .contains(kind)
        .then(|| inspection.hits.into_iter().filter(|hit| hit.kind == kind).collect())
}

pub fn hits(kind: &str, run: &Run) -> Vec<Hit> {
    let detectors = detectors("").unwrap();
    of_kind(&detectors, kind, detectors.inspect(run)).unwrap()
}

/// The hits as `subject [steps]`, or `quiet`, or `not eligible`.
pub fn told(hits: Option<Vec<Hit>>) -> String {
    let tell = |hit: &Hit| format!("{} {:?}", hit.subject.as_deref().unwrap_or("-"), hit.steps);
    match hits.as_deref() {
        None => "not eligible".into(),
        Some([]) => "quiet".into(),
        Some(hits) => hits.iter().map(tell).collect::<Vec<_>>().join(", "),
    }
}

pub fn seen(kind: &str, run: &Run) -> String {
    let detectors = detectors("").unwrap();
    told(of_kind(&detectors, kind, detectors.inspect(run)))
}

pub fn seen_among(kind: &str, run: &Run, others: &[Run]) -> String {
    let sample: Vec<NormInputs> =
        others.iter().chain([run]).filter_map(|run| NormInputs::of(&run.totals)).collect();
    let detectors = detectors("").unwrap();
    let inspection = detectors.inspect_against_norms(&Norms::of(&sample), &run.totals);
    told(of_kind(&detectors, kind, inspection))
}

/// An attempt is its calls: `tool`, `tool:id`, or `tool!` for one that failed. `ASKS`, `HIT` or `FAILED` may end it.
fn attempt(script: &str) -> Attempt {
    let mut actions =
        Actions { can_read_reply: true, asks_user: script.contains("ASKS"), ..Actions::default() };
    let mut called = Vec::new();
    for call in script.split_whitespace().filter(|word| word.starts_with(char::is_lowercase)) {
        let (tool, id) =
            call.trim_end_matches('!').split_once(':').unwrap_or((call.trim_end_matches('!'), ""));
        called.push(tool.into());
        if Effect::of_tool(tool).is_change() && !call.ends_with('!') {
            let ids = Vec::from_iter((!id.is_empty()).then(|| DigestKey::default().digest(id.as_bytes())));
            actions.changes.push(Change { tool: tool.into(), ids, ..Change::default() });
        }
    }
    let mut attempt = Attempt::default();
    let health = match script.split(' ').next_back() {
        Some("FAILED") => Health::Failed,
        Some("HIT") => Health::LooksFailed,
        _ => Health::Healthy,
    };
    attempt.add(called, &actions, health);
    attempt
}

/// The subjects of the hits, or `quiet`, or `not eligible`.
pub fn among_attempts(kind: &str, own: &str, others: &[&str]) -> String {
    let detectors = detectors("").unwrap();
    let attempts = Vec::from_iter([&own].into_iter().chain(others).map(|script| attempt(script)));
    let found = detectors.compare_attempts(&attempts).swap_remove(0);
    match found.into_iter().find(|(own, _)| detectors.kind_named(kind) == Some(*own)) {
        None => "not eligible".into(),
        Some((_, subjects)) if subjects.is_empty() => "quiet".into(),
        Some((_, subjects)) => {
            Vec::from_iter(subjects.iter().map(|it| it.as_deref().unwrap_or("-"))).join(", ")
        }
    }
}

#[track_caller]
pub fn check(kind: &str, script: &str, expected: &str) {
    assert_eq!(seen(kind, &run(script)), expected, "{script}");
}
