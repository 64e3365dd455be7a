//! What `serve` does beside answering: it takes up changed settings, warns if the store's privacy settings become
//! stricter than its own, and prunes under `--retain`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use tracing::{info, warn};

use crate::cli::options::{Keeping, Place};
use crate::ingest::{Ingest, Weaker, privacy_lacking, remember_privacy};
use crate::query::Query;
use crate::render::prune;
use crate::server::Site;
use crate::store::Store;

const LOOK_EVERY: Duration = Duration::from_millis(250);
const ASK_STORE_EVERY: Duration = Duration::from_secs(10);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);

pub struct Upkeep {
    pub place: Place,
    pub keeping: Keeping,
    pub store: Store,
    pub ingest: Arc<Ingest>,
    pub site: Arc<Site>,
    /// It holds the settings in force.
    pub query: Mutex<Query>,
}

/// Which file the settings come from, and its bytes if it can be read.
#[derive(Clone, PartialEq)]
pub struct SettingsFile(Option<(PathBuf, Option<Vec<u8>>)>);

impl SettingsFile {
    pub fn of(place: &Place) -> Self {
        Self(place.config_file().ok().flatten().map(|path| (path.clone(), std::fs::read(path).ok())))
    }
}

impl Upkeep {
    /// `used` is the file as it was before the settings in force were read.
    pub fn follow_settings(&self, mut used: SettingsFile) {
        let mut seen = used.clone();
        loop {
            std::thread::sleep(LOOK_EVERY);
            let earlier = std::mem::replace(&mut seen, SettingsFile::of(&self.place));
            // An editor may save in several steps, so a change counts once it has been seen twice.
            if seen == earlier && seen != used {
                used = earlier;
                if let Err(error) = self.take_up_settings() {
                    warn!("keeping the old settings: {error:#}");
                }
            }
        }
    }

    fn take_up_settings(&self) -> Result<()> {
        let mut config = self.keeping.config(&self.place)?;
        let was_weaker = config.privacy.add(&self.query().config.privacy);
        let query = Query::new(self.store.clone(), config.clone())?;
        // The new rules come first, since they must hold even while the store cannot be reached.
        self.ingest.change_settings(&config)?;
        self.site.read_through(query.clone());
        *self.query.lock().unwrap_or_else(PoisonError::into_inner) = query;
        if let Err(error) = remember_privacy(&self.store, &config, Weaker::Refused) {
            warn!("the store does not remember the new privacy settings: {error:#}");
        }
        match &config.path {
            Some(path) => info!("took up the settings in {}", path.display()),
            None => info!("the settings file is gone; using the defaults"),
        }
        if was_weaker {
            warn!("the earlier privacy settings still hold too; to hide less, restart with --weaken-privacy");
        }
        Ok(())
    }

    /// Another writer may make the store's settings stricter. To follow it unasked could lose content, so this only warns.
    pub fn watch_store_privacy(&self) {
        let mut told = Vec::new();
        loop {
            std::thread::sleep(ASK_STORE_EVERY);
            let Ok(lacking) = privacy_lacking(&self.store, &self.query().config) else { continue };
            if !lacking.is_empty() && lacking != told {
                warn!(
                    "another writer has given the store {}; this collector goes on without, and its next start will be refused",
                    lacking.join(" and ")
                );
            }
            told = lacking;
        }
    }

    pub fn keep_pruning(&self, age: Duration) {
        let age = TimeDelta::from_std(age).unwrap_or(TimeDelta::MAX);
        loop {
            let before = Utc::now().checked_sub_signed(age).unwrap_or_default().max(DateTime::UNIX_EPOCH);
            match self.query().prune(before) {
                Ok(pruned) => {
                    pruned.damaged.iter().for_each(|damage| warn!("old spans may remain: {damage}"));
                    if pruned.records > 0 {
                        info!("{}", prune::summary(&pruned, before, false).replace('\n', " "));
                    }
                }
                Err(error) => warn!("cannot delete old spans, and will try again in an hour: {error:#}"),
            }
            std::thread::sleep(PRUNE_EVERY);
        }
    }

    fn query(&self) -> Query {
        self.query.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
