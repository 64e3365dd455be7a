//! The attributes that place a run: its version, its id, its task and its outcome.

use super::attributes::Attributes;
use super::json::Json;
use super::{Framework, Verdict, VersionSource};
use crate::config;
use crate::text::Name;

pub const EVALUATION_EVENT: &str = "gen_ai.evaluation.result";

/// What a resource or a span says about its run.
#[derive(Clone, Default)]
pub struct Harness {
    pub version: Option<(VersionSource, Name)>,
    pub revision: Option<Name>,
    pub run_id: Option<Name>,
    pub task_id: Option<Name>,
    pub passed: Option<bool>,
}

impl Harness {
    pub fn read(attributes: &Attributes, mapped: &config::Attributes) -> Self {
        let own = |key: &Option<String>| attributes.name(&[key.as_deref()?]);
        let version = |source, key| Some((source, attributes.name(&[key])?));
        let passed = |key| truth(&attributes.json(&[key])?);
        Self {
            version: (own(&mapped.version).map(|name| (VersionSource::Harness, name)))
                .or_else(|| version(VersionSource::Harness, "harness.version"))
                .or_else(|| version(VersionSource::Agent, "gen_ai.agent.version"))
                .or_else(|| version(VersionSource::Service, "service.version"))
                .or_else(|| version(VersionSource::Revision, "vcs.ref.head.revision")),
            revision: attributes.name(&["vcs.ref.head.revision"]),
            run_id: attributes.name(&["harness.run.id"]).or_else(|| own(&mapped.run_id)),
            task_id: own(&mapped.task_id).or_else(|| attributes.name(&["harness.task.id", "test.case.name"])),
            passed: (mapped.passed.as_deref().and_then(passed))
                .or_else(|| passed("harness.task.passed"))
                .or_else(|| passed("test.case.result.status")),
        }
    }

    /// A span's word goes before its resource's, but a better attribute before a worse one.
    pub fn over(self, resource: &Self) -> Self {
        let versions = [self.version, resource.version.clone()];
        Self {
            version: versions.into_iter().flatten().min_by_key(|(source, _)| *source),
            revision: self.revision.or_else(|| resource.revision.clone()),
            run_id: self.run_id.or_else(|| resource.run_id.clone()),
            task_id: self.task_id.or_else(|| resource.task_id.clone()),
            passed: self.passed.or(resource.passed),
        }
    }

    /// Notices a `service.version` that the framework wrote. Strands gives its scope no version to
    /// compare with, and always writes its own unless the user builds the tracer provider.
    pub fn doubt_version(&mut self, framework: Framework, scope_version: &str) {
        if let Some((source @ VersionSource::Service, version)) = &mut self.version {
            let is_a_release = version.split('.').map(|part| part.parse::<u16>().is_ok()).eq([true; 3]);
            if framework != Framework::Unknown && *version == scope_version
                || framework == Framework::Strands && scope_version.is_empty() && is_a_release
            {
                *source = VersionSource::Framework;
            }
        }
    }
}

/// An evaluation's name and verdict. Many measure something else, such as tone or toxicity: a bare 0
/// or 1 counts only from the evaluation that the settings name, or one whose name speaks of success.
pub fn evaluation(event: &Attributes, mapped: &config::Attributes) -> Option<(Name, Verdict)> {
    let name = event.name(&["gen_ai.evaluation.name"]).unwrap_or_default();
    let judges_the_task = match &mapped.evaluation {
        Some(chosen) if *chosen != name.as_str() => return None,
        Some(_) => true,
        None => {
            let name = name.to_lowercase();
            ["pass", "success", "correct", "accura", "solved", "complet", "outcome", "match"]
                .iter()
                .any(|word| name.contains(word))
        }
    };
    let label = event.json(&["gen_ai.evaluation.score.label"]);
    let scores = [label.clone(), event.json(&["gen_ai.evaluation.score.value"])];
    let passed = (label.as_ref().and_then(|label| pass_or_fail(label.as_str()?)))
        .or_else(|| scores.iter().flatten().find_map(truth).filter(|_| judges_the_task))?;
    Some((name, Verdict::Evaluated(passed)))
}

fn truth(value: &Json) -> Option<bool> {
    let word = value.as_str().unwrap_or_default();
    match (value, value.as_number()) {
        (Json::Bool(flag), _) => Some(*flag),
        (_, Some(number)) => {
            [(1.0, true), (0.0, false)].iter().find(|(is, _)| *is == number).map(|pair| pair.1)
        }
        _ => pass_or_fail(word).or_else(|| either(word, &["true", "yes"], &["false", "no"])),
    }
}

fn pass_or_fail(word: &str) -> Option<bool> {
    either(word, &["pass", "passed", "success", "correct"], &["fail", "failed", "failure", "incorrect"])
}

fn either(word: &str, yes: &[&str], no: &[&str]) -> Option<bool> {
    let is_among = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word.trim()));
    if is_among(yes) { Some(true) } else { is_among(no).then_some(false) }
}
