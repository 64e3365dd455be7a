//! Writes the evidence folder and seals it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::checksums::{file_digests, format_sums};
use super::decision::{Decision, decide};
use super::layout::{
    DECISION, DEMO_HARNESS, GITIGNORE, METRICS, PATCH, RECORD, RECORD_DIGEST_TOPIC, REPORT, STORE, SUMS,
    store_location,
};
use super::record::EvidenceRecord;
use crate::analysis::metrics::Family;
use crate::improve::gate::RunsById;
use crate::improve::harness::digest;
use crate::improve::harness::walk;
use crate::improve::traces::TraceReader;
use crate::store::{RESERVE_FILE, Store, create_private_dir};

pub struct Evidence {
    pub decision: Decision,
    /// The digest of `SHA256SUMS`, and so of all the evidence.
    pub seal: String,
}

/// Gives [`DECISION`], [`METRICS`] and [`REPORT`] with their content, from the decision and the store.
pub type RenderFiles = fn(&Decision, &[Family]) -> Result<Vec<(&'static str, String)>>;

/// An evidence folder being written. If it is dropped before it is sealed, all that was written is removed.
pub struct EvidenceFolder {
    path: PathBuf,
    was_there: bool,
    is_sealed: bool,
}

impl EvidenceFolder {
    /// It must be new or empty, but for the demo's harness.
    pub fn claim(path: &Path, harness: &Path) -> Result<Self> {
        let was_there = path.exists();
        fs::create_dir_all(path).with_context(|| format!("cannot create the folder {}", path.display()))?;
        let is_harness = |entry: &Path| {
            entry.ends_with(DEMO_HARNESS) && entry.canonicalize().is_ok_and(|it| it == harness)
        };
        ensure!(
            fs::read_dir(path)?.flatten().all(|entry| is_harness(&entry.path())),
            "{} is not empty; give --out a new folder, so that no evidence is overwritten",
            path.display()
        );
        // The folder often lies in the user's repository, where an editor would find the held-out tasks.
        let ignored = format!("# The evidence shows the held-out tasks.\n/*\n!/{DEMO_HARNESS}/\n");
        fs::write(path.join(GITIGNORE), ignored)
            .with_context(|| format!("cannot write in {}", path.display()))?;
        Ok(Self { path: path.into(), was_there, is_sealed: false })
    }

    pub fn create_store(&self) -> Result<Store> {
        Store::open_or_create(&store_location(&self.path)?)
    }

    /// Decides, and writes all the files. Nothing may write to `store` any more.
    pub fn seal(&mut self, record: EvidenceRecord, store: &Store, render: RenderFiles) -> Result<Evidence> {
        let text = serde_json::to_string_pretty(&record)? + "\n";
        // The reserve is disk space for pruning a full store, and evidence is never pruned.
        let _ = fs::remove_file(self.path.join(STORE).join(RESERVE_FILE));
        store.add_note(RECORD_DIGEST_TOPIC, &digest(&text))?;
        let (decision, mut files) = derive_files(&record, store, render)?;
        files.push((RECORD, text));
        let write = |name: &str, content: &str| {
            let path = self.path.join(name);
            fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))
        };
        for (name, content) in &files {
            write(name, content)?;
        }
        let sums = format_sums(&file_digests(&self.path)?);
        write(SUMS, &sums)?;
        self.is_sealed = true;
        Ok(Evidence { decision, seal: digest(sums) })
    }
}

impl Drop for EvidenceFolder {
    fn drop(&mut self) {
        if self.is_sealed {
            return;
        }
        // Errors are ignored here: the one that stopped `improve` is the one to report.
        let _ = fs::remove_dir_all(self.path.join(STORE));
        for name in [DECISION, PATCH, METRICS, REPORT, RECORD, SUMS, GITIGNORE] {
            let _ = fs::remove_file(self.path.join(name));
        }
        if !self.was_there {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// Copies the store of the evidence in `folder` to a new folder.
pub fn copy_store(folder: &Path, to: &Path) -> Result<()> {
    let store = folder.join(STORE);
    create_private_dir(to)?;
    walk(&store, |path, entry| {
        if entry.is_dir() {
            create_private_dir(&to.join(path))?;
        } else {
            fs::copy(store.join(path), to.join(path))?;
        }
        Ok(true)
    })
}

/// The decision, and every file that follows from the record and the store.
pub fn derive_files(
    record: &EvidenceRecord,
    store: &Store,
    render: RenderFiles,
) -> Result<(Decision, Vec<(&'static str, String)>)> {
    let config = record.setup.config()?;
    let traces = TraceReader::uncached(store, config.clone())?;
    let decision = decide(record, &RunsById::new(traces.all_runs()?, traces.detectors()), &config)?;
    let mut files = render(&decision, &traces.metrics()?)?;
    files.push((PATCH, decision.chosen().map(|chosen| chosen.patch.clone()).unwrap_or_default()));
    Ok((decision, files))
}
