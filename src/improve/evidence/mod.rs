//! The evidence folder: what it holds, how it is sealed, and how it is checked.

mod describe;
mod record;
mod verify;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

pub use self::{describe::describe, record::*, verify::*};
use super::decision::{Decision, decide};
use super::harness::{digest, walk};
use super::measure::Stored;
use crate::analysis::day::Day;
use crate::config::Config;
use crate::query::Query;
use crate::store::{RESERVE_FILE, Store};

pub const DECISION: &str = "decision.json";
pub const PATCH: &str = "change.patch";
pub const METRICS: &str = "metrics.prom";
pub const REPORT: &str = "report.html";
pub const STORE: &str = "store";
/// Where `demo` puts its harness. It is the user's to change, so it is no evidence.
pub const DEMO_HARNESS: &str = "harness";
const RECORD: &str = "record.json";
const SUMS: &str = "SHA256SUMS";
const GITIGNORE: &str = ".gitignore";
/// The store's note of the record's digest.
const ANCHOR: &str = "record-digest";

pub struct Evidence {
    pub decision: Decision,
    /// The digest of `SHA256SUMS`, and so of all the evidence.
    pub seal: String,
}

/// Gives [`DECISION`], [`METRICS`] and [`REPORT`] with their content, from the decision and the store.
pub type Render = fn(&Decision, &[Day]) -> Result<Vec<(&'static str, String)>>;

/// An evidence folder being written. Unless it is sealed, it is left as it was found.
pub struct Folder {
    path: PathBuf,
    was_there: bool,
    is_sealed: bool,
}

impl Folder {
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
    pub fn seal(&mut self, record: Record, store: &Store, render: Render) -> Result<Evidence> {
        let text = serde_json::to_string_pretty(&record)? + "\n";
        // Nobody prunes evidence.
        let _ = fs::remove_file(self.path.join(STORE).join(RESERVE_FILE));
        store.add_note(ANCHOR, &digest(&text))?;
        let (decision, mut files) = derive(&record, store, render)?;
        files.push((RECORD, text));
        let write = |name: &str, content: &str| {
            let path = self.path.join(name);
            fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))
        };
        files.iter().try_for_each(|(name, content)| write(name, content))?;
        let sums = sums(&digests(&self.path)?);
        write(SUMS, &sums)?;
        self.is_sealed = true;
        Ok(Evidence { decision, seal: digest(sums) })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.is_sealed {
            return;
        }
        // The error that led here is the one to report.
        let _ = fs::remove_dir_all(self.path.join(STORE));
        for name in [DECISION, PATCH, METRICS, REPORT, RECORD, SUMS, GITIGNORE] {
            let _ = fs::remove_file(self.path.join(name));
        }
        if !self.was_there {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// The decision, and every file that follows from the record and the store.
fn derive(record: &Record, store: &Store, render: Render) -> Result<(Decision, Vec<(&'static str, String)>)> {
    let config = record.setup.config()?;
    let query = Query::new(store.clone(), config.clone())?.uncached();
    let decision = decide(record, &Stored::read(&query)?, &config)?;
    let mut files = render(&decision, &query.days()?)?;
    files.push((PATCH, decision.chosen().map(|chosen| chosen.patch.clone()).unwrap_or_default()));
    Ok((decision, files))
}

fn store_location(folder: &Path) -> Result<String> {
    let location = folder.join(STORE).into_os_string().into_string();
    location.ok().with_context(|| format!("the name of {} is not UTF-8; choose another", folder.display()))
}

/// Of every file of the evidence. Readers add to the store's cache and counters, which decide nothing.
fn digests(folder: &Path) -> Result<BTreeMap<String, String>> {
    let mut digests = BTreeMap::new();
    walk(folder, |path, file| {
        let name = path.to_string_lossy().into_owned();
        if file.is_file() && name != SUMS {
            let mut hash = Sha256::new();
            let read =
                fs::File::open(folder.join(path)).and_then(|mut file| std::io::copy(&mut file, &mut hash));
            read.with_context(|| format!("cannot read {name}"))?;
            digests.insert(name, hex::encode(hash.finalize()));
        } else if !file.is_dir() && !file.is_file() {
            digests.insert(name, "not a file".into());
        }
        let is_a_readers = ["cache", "counters"].iter().any(|name| path == Path::new(STORE).join(name));
        Ok(path != DEMO_HARNESS && !is_a_readers)
    })?;
    Ok(digests)
}

/// As `sha256sum` writes them.
fn sums(digests: &BTreeMap<String, String>) -> String {
    digests.iter().map(|(name, digest)| format!("{digest}  {name}\n")).collect()
}

/// The part of the user's settings that `verify` needs, to read the traces as they were read.
pub fn analysis_settings(config: &Config) -> Result<String> {
    let mut all: toml::Table =
        config.path.as_deref().map(crate::config::read_toml).transpose()?.unwrap_or_default();
    all.retain(|key, _| ["attributes", "detectors", "rule", "prices", "compare"].contains(&key));
    Ok(all.to_string())
}

impl Setup {
    pub fn config(&self) -> Result<Config> {
        toml::from_str(&self.analysis_settings)
            .map(Config::for_executions)
            .context("cannot use the recorded settings")
    }
}
