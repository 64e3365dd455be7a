//! The attributes that place a run: its version, its id, its task, its user and its outcome.

use super::attribute_keys::KeptKeys;
use super::attributes::AttributeLookup;
use super::labels::{Mapped, VersionSource};
use super::origin::Framework;
use super::truth::truth;
use super::user;
use crate::config;
use crate::text::Name;

/// What a resource or a span says about its run.
#[derive(Clone, Default)]
pub struct HarnessAttributes {
    pub version: Option<(VersionSource, Name)>,
    pub revision: Option<Name>,
    pub run_id: Option<Name>,
    pub task_id: Option<Name>,
    pub user_id: Option<Name>,
    pub passed: Option<bool>,
    pub mapped: Mapped,
}

impl HarnessAttributes {
    pub fn read(attributes: &AttributeLookup, mapping: &config::Attributes, kept: KeptKeys) -> Self {
        let passed = |key| truth(&attributes.json(&[key])?);
        let mapped_run_id = attributes.mapped_name(&mapping.run_id);
        let mapped_task_id = attributes.mapped_name(&mapping.task_id);
        let mapped_passed = mapping.passed.as_deref().and_then(passed);
        let mapped_user_id = mapping.user_id.as_deref().and_then(|key| user::mapped(attributes, key, kept));
        Self {
            mapped: Mapped {
                run_id: mapped_run_id.is_some(),
                task_id: mapped_task_id.is_some(),
                passed: mapped_passed.is_some(),
                user_id: mapped_user_id.is_some(),
                ..Mapped::default()
            },
            version: version(attributes, mapping),
            revision: attributes.name(&["vcs.ref.head.revision"]),
            run_id: mapped_run_id.or_else(|| attributes.name(&["harness.run.id"])),
            task_id: mapped_task_id.or_else(|| attributes.name(&["harness.task.id", "test.case.name"])),
            user_id: mapped_user_id.or_else(|| user::built_in(attributes, kept)),
            passed: mapped_passed
                .or_else(|| passed("harness.task.passed"))
                .or_else(|| passed("test.case.result.status")),
        }
    }

    /// Combines a span's attributes with its resource's. The span's win, unless the resource has a better key:
    /// `harness.version` on the resource goes before `service.version` on the span.
    pub fn with_resource(mut self, resource: &Self) -> Self {
        if let Some((source, _)) = &resource.version
            && self.version.as_ref().is_none_or(|(own_source, _)| source < own_source)
        {
            self.version = resource.version.clone();
        }
        self.revision = self.revision.or_else(|| resource.revision.clone());
        inherit(&mut self.run_id, &mut self.mapped.run_id, &resource.run_id, resource.mapped.run_id);
        inherit(&mut self.task_id, &mut self.mapped.task_id, &resource.task_id, resource.mapped.task_id);
        inherit(&mut self.user_id, &mut self.mapped.user_id, &resource.user_id, resource.mapped.user_id);
        inherit(&mut self.passed, &mut self.mapped.passed, &resource.passed, resource.mapped.passed);
        self
    }

    /// Notices a `service.version` that the framework wrote. Strands gives its scope no version to
    /// compare with, and always writes its own unless the user builds the tracer provider.
    pub fn note_framework_version(&mut self, framework: Framework, scope_version: &str) {
        if let Some((source @ VersionSource::Service, version)) = &mut self.version {
            let is_a_release = version.split('.').map(|part| part.parse::<u16>().is_ok()).eq([true; 3]);
            let equals_frameworks = framework != Framework::Unknown && *version == scope_version;
            let looks_like_strands =
                framework == Framework::Strands && scope_version.is_empty() && is_a_release;
            if equals_frameworks || looks_like_strands {
                *source = VersionSource::Framework;
            }
        }
    }
}

/// The version from the best key that is set.
fn version(attributes: &AttributeLookup, mapping: &config::Attributes) -> Option<(VersionSource, Name)> {
    const KEYS: [(VersionSource, &str); 5] = [
        (VersionSource::Harness, "harness.version"),
        (VersionSource::Agent, "gen_ai.agent.version"),
        (VersionSource::Service, "service.version"),
        (VersionSource::Release, "langfuse.release"),
        (VersionSource::Revision, "vcs.ref.head.revision"),
    ];
    if let Some(version) = attributes.mapped_name(&mapping.version) {
        return Some((VersionSource::Mapped, version));
    }
    for (source, key) in KEYS {
        if let Some(version) = attributes.name(&[key]) {
            return Some((source, version));
        }
    }
    None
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
