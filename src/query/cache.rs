//! Resolved runs, kept by the day they started, and brought up to date before every question.
//!
//! Only the traces that a new segment or log touches are resolved again, wherever their other
//! spans lie. Deleting the cache, or failing to write it, changes no answer.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, NaiveDate};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::frames::{Packed, Packer};
use super::resolve::{Conditions, Resolver, Sink, hints, run_key};
use super::sample::Sample;
use crate::analysis::Summary;
use crate::analysis::day::DAY_NS;
use crate::detect::Detectors;
use crate::run::{Run, RunState, StoreHints};
use crate::store::{self, Damage, Projection, Record, Snapshot, TraceKey};

const STATE_FILE: &str = "state";
/// The caches of other settings and other releases are deleted once unused for this long.
const UNUSED_FOR: Duration = Duration::from_secs(8 * 86_400);

/// The cache holds something unreadable; start it afresh.
#[derive(Debug, thiserror::Error)]
#[error("the cache is damaged")]
pub struct Spoiled;

#[derive(Default)]
pub struct Cache {
    /// The folder and its lock; `None` when the cache lives in memory only.
    home: Option<(PathBuf, File)>,
    pub contents: Contents,
    /// The days that changed since the cache was loaded.
    unsaved: BTreeMap<NaiveDate, Packed>,
    pub changed: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Contents {
    writers: BTreeMap<String, (u64, u64)>,
    /// The ids of the sources that are accounted for.
    covered: BTreeSet<String>,
    hints: StoreHints,
    pub damage: Damage,
    /// The runs that are open, and until when.
    open: Vec<(TraceKey, u64)>,
    pub sample: Sample,
    /// Each day's checksum, which names its file, and its number of runs.
    days: BTreeMap<NaiveDate, (u32, usize)>,
    /// Each day's figures as JSON, after a note of what else they were worked out from.
    pub figures: BTreeMap<NaiveDate, (String, String)>,
}

impl Cache {
    /// Waits for other users of the folder, so that one does the work and the rest find it done.
    pub fn open(folder: Option<&Path>) -> Self {
        let Some(folder) = folder else { return Self::default() };
        let lock = store::create_private_dir(folder).and_then(|()| store::lock(&folder.join("lock")));
        let Ok(lock) = lock.inspect_err(|error| debug!("no cache in {}: {error}", folder.display())) else {
            return Self::default();
        };
        let read = || -> Option<Contents> {
            let file = fs::read(folder.join(STATE_FILE)).ok()?;
            let (checksum, state) = file.split_first_chunk()?;
            postcard::from_bytes(state).ok().filter(|_| crc32fast::hash(state).to_le_bytes() == *checksum)
        };
        let _ = lock.set_modified(std::time::SystemTime::now());
        Self { home: Some((folder.into(), lock)), contents: read().unwrap_or_default(), ..Self::default() }
    }

    pub fn exists_in(folder: &Path) -> bool {
        folder.join(STATE_FILE).exists()
    }

    pub fn clear(&mut self) {
        (self.contents, self.unsaved) = Default::default();
    }

    pub fn dates(&self) -> impl Iterator<Item = NaiveDate> {
        self.contents.days.keys().copied()
    }

    /// The packed runs that started on a date.
    pub fn day(&self, date: NaiveDate) -> Result<Packed> {
        let (None, Some((checksum, runs)), Some((folder, _))) =
            (self.unsaved.get(&date), self.contents.days.get(&date), &self.home)
        else {
            return Ok(self.unsaved.get(&date).cloned().unwrap_or_default());
        };
        let frames = fs::read(folder.join(day_file(date, *checksum))).context(Spoiled)?;
        ensure!(crc32fast::hash(&frames) == *checksum, Spoiled);
        Ok(Packed { frames, runs: *runs })
    }

    pub fn refresh(
        &mut self,
        snapshot: &Snapshot,
        detectors: &Detectors,
        conditions: Conditions,
    ) -> Result<()> {
        let hints = hints(snapshot)?;
        let only_grew = |(writer, (epoch, generation)): (&String, &(u64, u64))| {
            snapshot.writers.get(writer).is_some_and(|now| now.0 == *epoch && now.1 >= *generation)
        };
        if !self.contents.writers.iter().all(only_grew) || self.contents.hints != hints {
            self.clear();
        }
        let started_empty = self.contents.covered.is_empty();
        self.take_in(snapshot, detectors, conditions)?;
        // Runs that were resolved before the damage must lose what every other reader loses.
        if !started_empty
            && snapshot.damage().keys().any(|message| !self.contents.damage.contains_key(message))
        {
            self.clear();
            self.take_in(snapshot, detectors, conditions)?;
        }
        let contents = &mut self.contents;
        let covered: BTreeSet<_> = snapshot.sources.iter().map(|source| source.id.clone()).collect();
        let mut damage = snapshot.damage();
        let still_there =
            |(_, source): &(_, Option<String>)| source.as_ref().is_some_and(|id| covered.contains(id));
        damage.extend(contents.damage.clone().into_iter().filter(still_there));
        self.changed |= (&covered, &damage, &snapshot.writers)
            != (&contents.covered, &contents.damage, &contents.writers);
        (contents.covered, contents.damage, contents.writers) = (covered, damage, snapshot.writers.clone());
        contents.hints = hints;
        Ok(())
    }

    /// Resolves the groups that new sources touch and the runs whose wait is over, and files them by day.
    fn take_in(&mut self, snapshot: &Snapshot, detectors: &Detectors, conditions: Conditions) -> Result<()> {
        let now_s = conditions.now.timestamp() as u64;
        let Contents { covered, open, .. } = &self.contents;
        let is_new = |source: &store::Source| !covered.contains(&source.id);
        let due = || open.iter().filter(|(_, until_s)| *until_s <= now_s).map(|(key, _)| key);
        if !snapshot.sources.iter().any(is_new) && due().next().is_none() {
            return Ok(());
        }
        let resolver = Resolver::new(snapshot, conditions)?;
        let new_keys =
            resolver.sources().filter(|(source, _)| is_new(source)).flat_map(|(_, index)| &index.keys);
        let stale: Option<HashSet<_>> =
            (!covered.is_empty()).then(|| new_keys.chain(due()).map(|key| resolver.group_of(*key)).collect());
        let is_stale = |key| stale.as_ref().is_none_or(|stale| stale.contains(&resolver.group_of(key)));

        let all = Mutex::new(Resolved::<Packed>::default());
        let new_sink = || Filer { detectors, resolved: Resolved::default() };
        resolver.resolve(is_stale, Projection::Facts, new_sink, |filer| filer.hand_in(&all))?;
        let resolved = all.into_inner().unwrap_or_else(PoisonError::into_inner);

        for (date, mut packed) in resolved.days {
            let mut kept = Packer::default();
            self.day(date)?.unpack(|run| {
                if !is_stale(run_key(&run.totals)) {
                    kept.add(&run);
                }
            })?;
            kept.finish_into(&mut packed)?;
            self.contents.figures.remove(&date);
            self.contents.days.remove(&date);
            self.unsaved.remove(&date);
            if packed.runs > 0 {
                self.contents.days.insert(date, (crc32fast::hash(&packed.frames), packed.runs));
                self.unsaved.insert(date, packed);
            }
        }
        self.contents.open.retain(|(key, _)| !is_stale(*key));
        self.contents.open.extend(resolved.open);
        if !self.contents.sample.replace(is_stale, resolved.sample) {
            let mut sample = Sample::default();
            self.dates().try_for_each(|date| self.day(date)?.unpack(|run| sample.add(&run.totals)))?;
            self.contents.sample = sample;
        }
        self.changed = true;
        Ok(())
    }

    pub fn save(&self) {
        if let (true, Some((folder, _))) = (self.changed, &self.home) {
            let _ = self.write(folder).inspect_err(|error| debug!("cannot save the cache: {error:#}"));
        }
    }

    fn write(&self, folder: &Path) -> Result<()> {
        let mut wanted = BTreeSet::from(["lock".into(), STATE_FILE.into()]);
        for (date, (checksum, _)) in &self.contents.days {
            let name = day_file(*date, *checksum);
            if let Some(packed) = self.unsaved.get(date) {
                store::write_private(&folder.join(&name), &packed.frames)?;
            }
            wanted.insert(std::ffi::OsString::from(name));
        }
        let state = postcard::to_stdvec(&self.contents)?;
        store::write_private(
            &folder.join(STATE_FILE),
            &[&crc32fast::hash(&state).to_le_bytes()[..], &state].concat(),
        )?;
        for file in fs::read_dir(folder)?.flatten().filter(|file| !wanted.contains(&file.file_name())) {
            fs::remove_file(file.path())?;
        }
        for other in fs::read_dir(folder.parent().unwrap_or(folder))?.flatten() {
            if fs::metadata(other.path().join("lock"))?
                .modified()?
                .elapsed()
                .is_ok_and(|age| age > UNUSED_FOR)
            {
                fs::remove_dir_all(other.path())?;
            }
        }
        Ok(())
    }
}

fn day_file(date: NaiveDate, checksum: u32) -> String {
    format!("{date}-{checksum:08x}.runs")
}

#[derive(Default)]
struct Resolved<D> {
    /// Has an entry for every day on which one of these runs may have been filed before.
    days: BTreeMap<NaiveDate, D>,
    open: Vec<(TraceKey, u64)>,
    sample: Sample,
}

struct Filer<'a> {
    detectors: &'a Detectors,
    resolved: Resolved<Packer>,
}

impl Sink for Filer<'_> {
    fn take(&mut self, run: Option<Run>, records: &[Record]) {
        let mut last_day = None;
        for time_ns in records.iter().flat_map(|record| [record.start_ns, record.end_ns]) {
            if last_day.replace(time_ns / DAY_NS) != Some(time_ns / DAY_NS) {
                let time = DateTime::from_timestamp_nanos(i64::try_from(time_ns).unwrap_or(i64::MAX));
                self.resolved.days.entry(time.date_naive()).or_default();
            }
        }
        let Some(run) = run else { return };
        let run = summary(run, self.detectors);
        if let RunState::Open { until_s } = run.totals.state {
            self.resolved.open.push((run_key(&run.totals), until_s));
        }
        self.resolved.sample.add(&run.totals);
        self.resolved.days.entry(run.day()).or_default().add(&run);
    }
}

impl Filer<'_> {
    fn hand_in(self, all: &Mutex<Resolved<Packed>>) -> Result<()> {
        let mut days = BTreeMap::<_, Packed>::new();
        for (date, packer) in self.resolved.days {
            packer.finish_into(days.entry(date).or_default())?;
        }
        let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
        days.into_iter().for_each(|(date, packed)| all.days.entry(date).or_default().append(packed));
        all.open.extend(self.resolved.open);
        all.sample.absorb(self.resolved.sample);
        Ok(())
    }
}

/// Without the hits that depend on the agent's norms.
pub fn summary(run: Run, detectors: &Detectors) -> Summary {
    let inspection = detectors.inspect(&run);
    Summary { totals: run.totals, hits: inspection.hits, eligible: inspection.eligible }
}
