//! The edit that a recipe would make for a finding, without running anything.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use super::edit::{Recipe, patch};
use super::harness::Harness;
use super::target::{Wanted, stored_findings};
use crate::detect::Detectors;
use crate::query::Filter;
use crate::text::Name;

#[derive(Serialize)]
pub struct Proposal {
    pub finding: Subject,
    /// What to change, in words.
    pub advice: String,
    /// What the patch does, or why there is none.
    pub summary: String,
    pub patch: Option<String>,
}

#[derive(Serialize)]
pub struct Subject {
    /// `None` for a kind that no stored run shows.
    pub id: Option<Name>,
    pub kind: Name,
    pub subject: Option<Name>,
}

pub fn propose(
    folder: Option<&Path>,
    settings: Option<&Path>,
    store: &str,
    mut filter: Filter,
    finding: Option<&str>,
) -> Result<Proposal> {
    let (root, config) = Harness::find(folder, settings)?;
    let wanted = Wanted::parse(finding, Some(store), &config)?;
    filter.agent = filter.agent.or(config.agent.clone());
    let stored = match &wanted {
        Wanted::Stored(finding) => vec![(**finding).clone()],
        // A kind is enough to go on, so the store only adds the tool's name.
        Wanted::Kind(_) => stored_findings(store, &config, &filter).unwrap_or_default(),
        Wanted::Costliest => {
            stored_findings(store, &config, &filter).context("no finding was named with --finding")?
        }
    };
    let finding = match wanted.pick(&stored, &config, false).or(wanted.pick(&stored, &config, true)) {
        Some(found) => {
            Subject { id: Some(found.id.clone()), kind: found.kind.clone(), subject: found.subject.clone() }
        }
        None => {
            let of = filter.agent.map(|agent| format!(" of the agent {agent:?}")).unwrap_or_default();
            let kind = wanted
                .kind()
                .with_context(|| format!("{store} has no finding{of}; name a kind with --finding"));
            Subject { id: None, kind: kind?.into(), subject: None }
        }
    };
    let detectors = Detectors::new(&config)?;
    let advice = detectors.kind_named(&finding.kind).map(|kind| detectors.about(kind).advice.clone());
    let harness = Harness::read(root, config, None)?;
    let (summary, patch) =
        match Recipe::for_finding(&harness.config.surfaces, &finding.kind, finding.subject.as_deref()) {
            Err(why) => (why.to_string(), None),
            Ok(recipe) => match recipe.suggestion(&harness)? {
                Some(edit) => (edit.summary, Some(patch::between(&harness.baseline, &edit.version))),
                None => ("the harness has the recipe's edits already".into(), None),
            },
        };
    Ok(Proposal { finding, advice: advice.unwrap_or_default(), summary, patch })
}
