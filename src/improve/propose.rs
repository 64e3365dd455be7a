//! The edit that a recipe would make for a finding, without running anything.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::edit::{FindingSelector, Recipe, patch};
use super::harness::Harness;
use super::traces::stored_findings;
use crate::config::Config;
use crate::detect::Detectors;
use crate::query::Filter;
use crate::text::Name;

#[derive(Serialize)]
pub struct Proposal {
    pub finding: ProposedFinding,
    /// What to change, in words.
    pub advice: String,
    /// What the patch does, or why there is none.
    pub summary: String,
    pub patch: Option<String>,
}

#[derive(Serialize)]
pub struct ProposedFinding {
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
    let selector = FindingSelector::parse(finding, Some(store), &config)?;
    filter.agent = filter.agent.or(config.agent.clone());
    let finding = select_finding(&selector, store, &config, &filter)?;
    let detectors = Detectors::new(&config)?;
    let advice = match detectors.kind_named(&finding.kind) {
        Some(kind) => detectors.about(kind).advice.clone(),
        None => String::new(),
    };

    let harness = Harness::read(root, config, None)?;
    harness.check_editable()?;
    let recipe =
        match Recipe::for_finding(&harness.config.surfaces, &finding.kind, finding.subject.as_deref()) {
            Ok(recipe) => recipe,
            Err(why) => return Ok(Proposal { finding, advice, summary: why.to_string(), patch: None }),
        };
    let Some(edit) = recipe.suggestion(&harness)? else {
        let summary = "the harness has the recipe's edits already".into();
        return Ok(Proposal { finding, advice, summary, patch: None });
    };
    let patch = patch::between(&harness.baseline, &edit.files);
    Ok(Proposal { finding, advice, summary: edit.summary, patch: Some(patch) })
}

fn select_finding(
    selector: &FindingSelector,
    store: &str,
    config: &Config,
    filter: &Filter,
) -> Result<ProposedFinding> {
    let findings = match selector {
        FindingSelector::ById(finding) => vec![finding.as_ref().clone()],
        // A kind is enough to go on. The store only adds the tool's name, so it need not exist.
        FindingSelector::Kind(_) => stored_findings(store, config, filter).unwrap_or_default(),
        FindingSelector::Costliest => {
            stored_findings(store, config, filter).context("no finding was named with --finding")?
        }
    };
    // A finding that has a recipe gives a patch. Any other still gives advice.
    let with_recipe = selector.select(&findings, config, false);
    if let Some(found) = with_recipe.or_else(|| selector.select(&findings, config, true)) {
        return Ok(ProposedFinding {
            id: Some(found.id.clone()),
            kind: found.kind.clone(),
            subject: found.subject.clone(),
        });
    }
    let Some(kind) = selector.kind() else {
        let of_agent =
            filter.agent.as_ref().map(|agent| format!(" of the agent {agent:?}")).unwrap_or_default();
        bail!("{store} has no finding{of_agent}; name a kind with --finding");
    };
    Ok(ProposedFinding { id: None, kind: kind.into(), subject: None })
}
