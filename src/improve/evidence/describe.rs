//! What a version ran with: its models, tool schemas and retrieval settings.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde_json::Value;

use super::{Target, Version};
use crate::config::Surface;
use crate::improve::edit::{Settings, tool_of};
use crate::improve::harness::{Harness, Snapshot, names_a_secret, relative};
use crate::improve::search::Round;
use crate::query::Query;
use crate::run::contents;

/// An agent that offers other tools in every run would otherwise fill the record.
const MAX_SCHEMA_SETS: usize = 8;

pub fn describe(round: &Round, harness: &Harness, target: &Target, query: &Query) -> Result<Version> {
    let mut seen = HashSet::new();
    let offering =
        round.runs.iter().filter(|run| run.totals.system.tool_schemas.is_some_and(|it| seen.insert(it)));
    let mut schemas = Vec::new();
    for run in offering.take(MAX_SCHEMA_SETS) {
        let detail = query.run(&run.totals.run_id())?;
        if let Some(text) =
            detail.and_then(|detail| contents(&detail.run, &detail.records, &query.normaliser).tool_schemas)
        {
            let tools = match serde_json::from_str(&text).unwrap_or(Value::String(text)) {
                Value::Array(tools) => tools,
                other => vec![other],
            };
            let new: Vec<Value> = tools.into_iter().filter(|tool| !schemas.contains(tool)).collect();
            schemas.extend(new);
        }
    }
    let surfaces = &harness.config.surfaces;
    let files = &round.contender.files;
    let settings = [&surfaces.max_empty_retrievals, &surfaces.tool_timeout].into_iter().flatten();
    Ok(Version {
        harness_version: round.contender.version.clone(),
        digest: files.digest(),
        models: round
            .runs
            .iter()
            .flat_map(|run| &run.totals.models)
            .filter_map(|used| used.model.clone())
            .collect(),
        tool_schemas: (!schemas.is_empty()).then_some(schemas),
        settings: settings.filter_map(|surface| around(surface, files, harness, target)).flatten().collect(),
        visible: round.score,
    })
}

/// `None` when the file or its key is gone, which an editor is free to bring about.
fn around(
    surface: &Surface,
    files: &Snapshot,
    harness: &Harness,
    target: &Target,
) -> Option<BTreeMap<String, String>> {
    let text = std::str::from_utf8(files.content(&relative(&surface.file).ok()?)?).ok()?;
    let key = surface.key_for(tool_of(target.subject.as_deref()))?;
    let settings = Settings::parse(&surface.file, text).ok()?;
    let shown = settings.around(&key).filter(|(key, _)| !names_a_secret(key));
    Some(shown.map(|(key, value)| (key.to_owned(), harness.secrets.hide(value))).collect())
}
