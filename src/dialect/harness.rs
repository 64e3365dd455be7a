//! The attributes that place a run: its version, its id, its task and its outcome.

use super::attributes::Attributes;
use super::{Framework, Mapped, VersionSource};
use crate::config;
use crate::json::Json;
use crate::text::Name;

/// What a resource or a span says about its run.
#[derive(Clone, Default)]
pub struct Harness {
    pub version: Option<(VersionSource, Name)>,
    pub revision: Option<Name>,
    pub run_id: Option<Name>,
    pub task_id: Option<Name>,
    pub passed: Option<bool>,
    pub mapped: Mapped,
}

impl Harness {
    pub fn read(attributes: &Attributes, mapping: &config::Attributes) -> Self {
        let own = |key: &Option<String>| attributes.name(&[key.as_deref()?]);
        let version = |source, key| Some((source, attributes.name(&[key])?));
        let passed = |key| truth(&attributes.json(&[key])?);
        let (own_run_id, own_task_id) = (own(&mapping.run_id), own(&mapping.task_id));
        let own_passed = mapping.passed.as_deref().and_then(passed);
        Self {
            mapped: Mapped {
                run_id: own_run_id.is_some(),
                task_id: own_task_id.is_some(),
                passed: own_passed.is_some(),
                ..Mapped::default()
            },
            version: (own(&mapping.version).map(|name| (VersionSource::Mapped, name)))
                .or_else(|| version(VersionSource::Harness, "harness.version"))
                .or_else(|| version(VersionSource::Agent, "gen_ai.agent.version"))
                .or_else(|| version(VersionSource::Service, "service.version"))
                .or_else(|| version(VersionSource::Release, "langfuse.release"))
                .or_else(|| version(VersionSource::Revision, "vcs.ref.head.revision")),
            revision: attributes.name(&["vcs.ref.head.revision"]),
            run_id: own_run_id.or_else(|| attributes.name(&["harness.run.id"])),
            task_id: own_task_id.or_else(|| attributes.name(&["harness.task.id", "test.case.name"])),
            passed: own_passed
                .or_else(|| passed("harness.task.passed"))
                .or_else(|| passed("test.case.result.status")),
        }
    }

    /// A span's word goes before its resource's, but a better attribute before a worse one.
    pub fn over(mut self, resource: &Self) -> Self {
        let versions = [self.version, resource.version.clone()];
        self.version = versions.into_iter().flatten().min_by_key(|(source, _)| *source);
        self.revision = self.revision.or_else(|| resource.revision.clone());
        inherit(&mut self.run_id, &mut self.mapped.run_id, &resource.run_id, resource.mapped.run_id);
        inherit(&mut self.task_id, &mut self.mapped.task_id, &resource.task_id, resource.mapped.task_id);
        inherit(&mut self.passed, &mut self.mapped.passed, &resource.passed, resource.mapped.passed);
        self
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

/// Takes the resource's value where the span has none, or where only the resource's key is a mapped one.
pub fn inherit<T: Clone>(
    own: &mut Option<T>,
    is_mapped: &mut bool,
    resources: &Option<T>,
    resource_is_mapped: bool,
) {
    if own.is_none() || (resource_is_mapped && !*is_mapped) {
        own.clone_from(resources);
        *is_mapped = resource_is_mapped;
    }
}

pub fn truth(value: &Json) -> Option<bool> {
    let word = value.as_str().unwrap_or_default();
    match (value, value.as_number()) {
        (Json::Bool(flag), _) => Some(*flag),
        (_, Some(number)) => {
            [(1.0, true), (0.0, false)].iter().find(|(is, _)| *is == number).map(|pair| pair.1)
        }
        _ => pass_or_fail(word).or_else(|| either(word, &["true", "yes"], &["false", "no"])),
    }
}

pub fn pass_or_fail(word: &str) -> Option<bool> {
    either(word, &["pass", "passed", "success", "correct"], &["fail", "failed", "failure", "incorrect"])
}

fn either(word: &str, yes: &[&str], no: &[&str]) -> Option<bool> {
    let is_among = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word.trim()));
    if is_among(yes) { Some(true) } else { is_among(no).then_some(false) }
}
