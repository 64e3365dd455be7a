//! Checks an evidence folder offline: its digests, and then that its decision follows from its record and traces.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tracing::warn;

use super::checksums::{file_digests, format_sums};
use super::decision::GateOutcome;
use super::folder::{RenderFiles, derive_files};
use super::layout::{DECISION, PATCH, RECORD, RECORD_DIGEST_TOPIC, SUMS, store_location};
use super::record::EvidenceRecord;
use crate::improve::gate::RulesEdition;
use crate::improve::harness::digest;
use crate::store::Store;

#[derive(serde::Serialize)]
pub struct Verification {
    /// Empty when the evidence holds.
    pub problems: Vec<String>,
    /// As recomputed; `None` when the evidence is too damaged for that.
    pub decision: Option<GateOutcome>,
    pub seal: String,
    pub files: usize,
}

pub fn verify(folder: &Path, wanted_seal: Option<&str>, render: RenderFiles) -> Result<Verification> {
    ensure!(
        [DECISION, RECORD, SUMS].iter().any(|name| folder.join(name).exists()),
        "{} holds no evidence; name the folder that `improve --out` or `demo` wrote",
        folder.display()
    );
    ensure!(
        wanted_seal.is_none_or(|seal| seal.trim().len() == digest("").len()),
        "give --seal the whole seal, all 64 digits"
    );
    let found = file_digests(folder)?;
    let sums = fs::read(folder.join(SUMS)).ok();
    let mut problems = match &sums {
        Some(sums) => differences(&String::from_utf8_lossy(sums), &found),
        None => vec![format!("{SUMS} was removed")],
    };
    let seal = digest(sums.unwrap_or_default());
    if let Some(wanted) = wanted_seal
        && !seal.eq_ignore_ascii_case(wanted.trim())
    {
        problems.push(format!("the seal is {seal}, not {wanted}"));
    }
    let mut decision = None;
    // Files that are known to be changed are not worth reading.
    if problems.is_empty() {
        match recompute(folder, render, &mut problems) {
            Ok(outcome) => decision = Some(outcome),
            Err(error) => problems.push(format!("the decision cannot be recomputed: {error:#}")),
        }
    }
    Ok(Verification { problems, decision, seal, files: found.len() })
}

fn differences(sums: &str, found: &BTreeMap<String, String>) -> Vec<String> {
    let sealed: BTreeMap<&str, &str> =
        sums.lines().filter_map(|line| line.split_once("  ")).map(|(digest, name)| (name, digest)).collect();
    let names: BTreeSet<&str> = sealed.keys().copied().chain(found.keys().map(String::as_str)).collect();
    let mut problems = Vec::new();
    for name in names {
        match (sealed.get(name), found.get(name)) {
            (None, _) => problems.push(format!("{name} was added")),
            (_, None) => problems.push(format!("{name} was removed")),
            (Some(was), Some(is)) if was != is => problems.push(format!("{name} was changed")),
            (Some(_), Some(_)) => {}
        }
    }
    if problems.is_empty() && sums != format_sums(found) {
        problems.push(format!("{SUMS} was changed"));
    }
    problems
}

/// Derives the decision and the files again. That catches someone who changed a file and then rewrote `SHA256SUMS`.
fn recompute(folder: &Path, render: RenderFiles, problems: &mut Vec<String>) -> Result<GateOutcome> {
    let read =
        |name: &str| fs::read_to_string(folder.join(name)).with_context(|| format!("cannot read {name}"));
    let text = read(RECORD)?;
    let record: EvidenceRecord =
        serde_json::from_str(&text).with_context(|| format!("cannot use {RECORD}"))?;
    let store = Store::open(&store_location(folder)?)?;
    if store.notes::<String>(RECORD_DIGEST_TOPIC)? != [digest(&text)] {
        problems.push(format!("{RECORD} was changed: it is not the record that the store was closed with"));
    }
    let (decision, mut files) = derive_files(&record, &store, render)?;
    let stated: serde_json::Value = serde_json::from_str(&read(DECISION)?)?;
    let stated = &stated["decision"];
    let derived = decision.decision.name();
    if stated != derived {
        problems.push(format!("{DECISION} says {stated}, but the evidence gives \"{derived}\""));
    }
    let written_by = &record.setup.tracemend_version;
    let has_older_rules = record.setup.rules_edition != RulesEdition::Current;
    if written_by != env!("CARGO_PKG_VERSION") || has_older_rules {
        warn!(
            "tracemend {written_by} wrote this, so only its verdict and patch are recomputed, not its wording."
        );
        files.retain(|(name, _)| *name == PATCH);
    }
    if has_older_rules && decision.decision == GateOutcome::Accepted {
        warn_of_todays_verdict(record, &store, render)?;
    }
    for (name, content) in files {
        if read(name)? != content {
            problems.push(format!("{name} was changed: it does not follow from the record and the traces"));
        }
    }
    Ok(decision.decision)
}

/// Evidence holds if it gives the verdict that it was given. But its reader should know if the gate has since learned to
/// object to it.
fn warn_of_todays_verdict(mut record: EvidenceRecord, store: &Store, render: RenderFiles) -> Result<()> {
    record.setup.rules_edition = RulesEdition::Current;
    let (today, _) = derive_files(&record, store, render)?;
    if today.decision != GateOutcome::Accepted {
        warn!(
            "It was accepted under older rules. Today's would make it {}: {}",
            today.decision.name(),
            today.reasons.join(" ")
        );
    }
    Ok(())
}
