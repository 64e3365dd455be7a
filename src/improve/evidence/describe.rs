//! What a version ran with: its models, tool schemas and retrieval settings.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde_json::Value;

use super::record::VersionDescription;
use crate::config::Surface;
use crate::improve::gate::{TargetFinding, VisibleRuns, tool_of};
use crate::improve::harness::{Harness, HarnessFiles, SurfaceFile, names_a_secret, relative};
use crate::improve::traces::TraceReader;
use crate::tables::Summary;

/// An agent that offers other tools in every run would otherwise fill the record.
const MAX_SCHEMA_SETS: usize = 8;

pub fn describe_version(
    visible: &VisibleRuns,
    harness: &Harness,
    target: &TargetFinding,
    traces: &TraceReader,
) -> Result<VersionDescription> {
    let files = &visible.version.files;
    let surfaces = &harness.config.surfaces;
    let mut settings = BTreeMap::new();
    for surface in surfaces.max_empty_retrievals.iter().chain(&surfaces.tool_timeout) {
        settings.extend(settings_near(surface, files, harness, target).unwrap_or_default());
    }
    let schemas = tool_schemas(&visible.runs, traces)?;
    let model_uses = visible.runs.iter().flat_map(|run| &run.totals.models);
    Ok(VersionDescription {
        harness_version: visible.version.id.clone(),
        digest: files.digest(),
        models: model_uses.filter_map(|used| used.model.clone()).collect(),
        tool_schemas: if schemas.is_empty() { None } else { Some(schemas) },
        settings,
        visible: Some(visible.performance),
    })
}

/// The schemas of the tools that these runs offered to the model. It reads one run for each distinct set of them.
fn tool_schemas(runs: &[Summary], traces: &TraceReader) -> Result<Vec<Value>> {
    let mut seen_sets = HashSet::new();
    let mut schemas = Vec::new();
    for run in runs {
        if seen_sets.len() == MAX_SCHEMA_SETS {
            break;
        }
        let Some(set_digest) = run.totals.system.tool_schemas else { continue };
        if !seen_sets.insert(set_digest) {
            continue;
        }
        let Some((_, contents)) = traces.run_with_contents(&run.totals.run_id())? else { continue };
        let Some(text) = contents.tool_schemas else { continue };
        let mut tools = match serde_json::from_str(&text) {
            Ok(Value::Array(tools)) => tools,
            Ok(tool) => vec![tool],
            Err(_) => vec![Value::String(text)],
        };
        tools.retain(|tool| !schemas.contains(tool));
        schemas.extend(tools);
    }
    Ok(schemas)
}

/// The surface's value and the others in its table, without secrets. `None` when the file is gone or cannot be
/// parsed: an editor is free to remove it.
fn settings_near(
    surface: &Surface,
    files: &HarnessFiles,
    harness: &Harness,
    target: &TargetFinding,
) -> Option<BTreeMap<String, String>> {
    let path = relative(&surface.file).ok()?;
    let text = std::str::from_utf8(files.content(&path)?).ok()?;
    let key = surface.key_for(tool_of(target.subject.as_deref()))?;
    let file = SurfaceFile::parse(&surface.file, text).ok()?;
    let shown = file.siblings(&key).filter(|(key, _)| !names_a_secret(key));
    Some(shown.map(|(key, value)| (key.to_owned(), harness.secrets.hide(value))).collect())
}
