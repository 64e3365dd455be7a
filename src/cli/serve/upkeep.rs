//! What `serve` does beside answering: it keeps the tables current, takes up changed settings, warns if the store's
//! privacy settings become stricter than its own, and prunes under `--retain`.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use tracing::{debug, info, warn};

use crate::alert::Watcher;
use crate::cli::options::{Locations, PrivacyOptions};
use crate::ingest::{Ingest, WeakerPrivacy, privacy_lacking, remember_privacy};
use crate::render::prune;
use crate::server::Site;
use crate::service::{PruneQuestion, Service};
use crate::store::Store;

const READ_SETTINGS_EVERY: Duration = Duration::from_millis(250);
const READ_STORE_PRIVACY_EVERY: Duration = Duration::from_secs(10);
/// The shortest rest between two updates of the tables, and how often this collector's segments are looked at.
const UPDATE_TABLES_EVERY: Duration = Duration::from_secs(3);
/// While it has none, they still follow other writers, and open runs whose wait is over.
const UPDATE_IDLE_TABLES_EVERY: Duration = Duration::from_secs(60);
/// A rest also lasts this many times as long as the update took, so that a large store leaves time for collecting.
const REST_PER_UPDATE_TIME: u32 = 10;
/// A failed update may have resolved the whole store for nothing, as on a full disk.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(600);
/// The exit waits no longer for the last update. The next reader does whatever is left.
const WAIT_FOR_LAST_UPDATE: Duration = Duration::from_secs(3);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);

pub struct Upkeep {
    pub locations: Locations,
    pub privacy: PrivacyOptions,
    pub store: Store,
    pub ingest: Arc<Ingest>,
    pub site: Arc<Site>,
    pub alerts: Arc<Watcher>,
    /// It holds the settings in force.
    pub service: Mutex<Service>,
    /// Held during an update of the tables, so that the last one follows any that is under way.
    pub updating_tables: Mutex<()>,
}

/// The settings file at one moment.
#[derive(Clone, PartialEq)]
pub struct SettingsFile {
    /// `None` if there is no such file.
    path: Option<PathBuf>,
    /// `None` if it cannot be read.
    bytes: Option<Vec<u8>>,
}

impl SettingsFile {
    pub fn read(path: Option<PathBuf>) -> Self {
        let bytes = path.as_ref().and_then(|path| std::fs::read(path).ok());
        Self { path, bytes }
    }
}

impl Upkeep {
    /// Starts a thread for each job. The jobs survive a crash at any point, so the exit does not wait for them.
    pub fn start(self: &Arc<Self>, settings_file: SettingsFile, retain: Option<Duration>) {
        self.spawn(|upkeep| upkeep.follow_settings(settings_file));
        self.spawn(Self::watch_store_privacy);
        self.spawn(Self::keep_tables_current);
        if let Some(age) = retain {
            self.spawn(move |upkeep| upkeep.keep_pruning(age));
        }
    }

    /// Takes the last segments into the tables.
    pub fn finish(self: &Arc<Self>) {
        let (done, is_done) = mpsc::channel();
        self.spawn(move |upkeep| {
            let _ = done.send(upkeep.update_tables());
        });
        let _ = is_done.recv_timeout(WAIT_FOR_LAST_UPDATE);
    }

    fn spawn(self: &Arc<Self>, job: impl FnOnce(&Self) + Send + 'static) {
        let upkeep = self.clone();
        std::thread::spawn(move || job(&upkeep));
    }

    /// Looking at a bucket costs requests, so an idle collector seldom does.
    fn keep_tables_current(&self) {
        loop {
            let segment_bytes = self.ingest.health().segment_bytes;
            let rest = self.update_tables();
            let updated = Instant::now();
            std::thread::sleep(rest);
            while self.ingest.health().segment_bytes == segment_bytes
                && updated.elapsed() < UPDATE_IDLE_TABLES_EVERY
            {
                std::thread::sleep(UPDATE_TABLES_EVERY);
            }
        }
    }

    /// Gives the time to rest before the next update. A failure costs only time: a reader resolves what is missing,
    /// and reports whatever is wrong with the store.
    fn update_tables(&self) -> Duration {
        let _updating = self.updating_tables.lock();
        let started = Instant::now();
        match self.service().update_tables() {
            Ok(()) => UPDATE_TABLES_EVERY.max(started.elapsed() * REST_PER_UPDATE_TIME),
            Err(error) => {
                debug!("cannot update the tables: {error:#}");
                REST_AFTER_FAILURE
            }
        }
    }

    /// `in_force` is the file that the current settings came from.
    fn follow_settings(&self, mut in_force: SettingsFile) {
        let mut previous = in_force.clone();
        loop {
            std::thread::sleep(READ_SETTINGS_EVERY);
            let current = SettingsFile::read(self.locations.config_file().unwrap_or(None));
            // An editor may save in several steps, so a change counts once it has been seen twice.
            if current == previous && current != in_force {
                in_force = previous;
                if let Err(error) = self.take_up_settings() {
                    warn!("keeping the old settings: {error:#}");
                }
            }
            previous = current;
        }
    }

    fn take_up_settings(&self) -> Result<()> {
        let mut config = self.privacy.config(&self.locations)?;
        let was_weaker = config.privacy.add(&self.service().config().privacy);
        let service = Service::new(self.store.clone(), config.clone())?;
        service.check_alerts()?;
        // The new rules come first, since they must hold even while the store cannot be reached.
        self.ingest.change_settings(&config)?;
        self.site.answer_from(service.clone());
        self.alerts.change_settings(service.clone());
        *self.service.lock() = service;
        if let Err(error) = remember_privacy(&self.store, &config, WeakerPrivacy::Refuse) {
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
    fn watch_store_privacy(&self) {
        let mut told = Vec::new();
        loop {
            std::thread::sleep(READ_STORE_PRIVACY_EVERY);
            let Ok(lacking) = privacy_lacking(&self.store, self.service().config()) else { continue };
            if !lacking.is_empty() && lacking != told {
                warn!(
                    "another writer has given the store {}; this collector goes on without, and its next start will be refused",
                    lacking.join(" and ")
                );
            }
            told = lacking;
        }
    }

    fn keep_pruning(&self, age: Duration) {
        let age = TimeDelta::from_std(age).unwrap_or(TimeDelta::MAX);
        loop {
            let before = Utc::now().checked_sub_signed(age).unwrap_or_default().max(DateTime::UNIX_EPOCH);
            match self.service().prune(&PruneQuestion { before, dry_run: false }) {
                Ok(pruned) => {
                    for damage in &pruned.damaged {
                        warn!("old spans may remain: {damage}");
                    }
                    if pruned.records > 0 {
                        info!("{}", prune::summary(&pruned, before, false).replace('\n', " "));
                    }
                }
                Err(error) => warn!("cannot delete old spans, and will try again in an hour: {error:#}"),
            }
            std::thread::sleep(PRUNE_EVERY);
        }
    }

    /// The service under the settings now in force.
    fn service(&self) -> Service {
        self.service.lock().clone()
    }
}
