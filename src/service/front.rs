//! The [`Service`] itself: opening it, and what the answers to all questions share.

use std::sync::Arc;

use anyhow::{Result, bail};
use chrono::{DateTime, Utc};

use super::answers::refusal::RefusalNotice;
use super::cancellation::Cancellation;
use super::error::QuestionError;
use crate::config::{Config, Mute};
use crate::detect::{Detectors, KindInfo};
use crate::query::Filter;
use crate::store::Store;
use crate::tables::rollup::Rollup;
use crate::tables::{Selection, Tables};

/// Answers questions about one store, under one set of settings. It is cheap to clone.
///
/// Every method blocks, and sees each span that was acknowledged before it was called.
#[derive(Clone)]
pub struct Service {
    tables: Arc<Tables>,
    cancellation: Cancellation,
}

impl Service {
    pub fn new(store: Store, config: Config) -> Result<Self> {
        Ok(Self::reading(Tables::new(store, config)?))
    }

    /// Opens a store, or a folder of exported tables.
    pub fn open(location: &str, config: Config) -> Result<Self> {
        Ok(Self::reading(Tables::open(location, config)?))
    }

    fn reading(tables: Tables) -> Self {
        Self { tables: Arc::new(tables), cancellation: Cancellation::default() }
    }

    /// The same service for one asker. Once that has cancelled, work stops before its next step.
    pub fn cancelled_by(&self, cancellation: Cancellation) -> Self {
        Self { tables: self.tables.clone(), cancellation }
    }

    pub fn config(&self) -> &Config {
        &self.tables.config
    }

    /// The store's folder or URL.
    pub fn location(&self) -> &str {
        self.tables.location()
    }

    /// The built-in kinds of finding, and the user's rules.
    pub fn kinds(&self) -> &[KindInfo] {
        self.detectors().kinds()
    }

    /// The damage that the latest answer met. It reads nothing.
    pub fn known_damage(&self) -> Vec<String> {
        self.tables.known_damage()
    }

    /// What collectors refused for good in the filter's time. Nobody knows whose spans those were.
    pub fn refusals(&self, filter: &Filter) -> Result<Vec<RefusalNotice>> {
        Ok(self.tables()?.refusals(filter)?.iter().map(RefusalNotice::new).collect())
    }

    pub(super) fn detectors(&self) -> &Detectors {
        &self.tables.detectors
    }

    /// Every read of the store starts here, so none starts for an asker that has gone.
    pub(super) fn tables(&self) -> Result<&Tables, QuestionError> {
        self.stop_if_cancelled()?;
        Ok(&self.tables)
    }

    /// Call this between a read and the analysis of what was read.
    pub(super) fn stop_if_cancelled(&self) -> Result<(), QuestionError> {
        self.cancellation.check()
    }

    /// The stored runs that pass the filter.
    pub(super) fn select(&self, filter: &Filter) -> Result<Selection> {
        let selection = self.tables()?.select(filter)?;
        self.stop_if_cancelled()?;
        Ok(selection)
    }

    /// Of all days. It can be narrowed exactly at the times in `cuts`.
    pub(super) fn rollup(&self, cuts: &[DateTime<Utc>]) -> Result<Rollup> {
        let rollup = self.tables()?.rollup(cuts)?;
        self.stop_if_cancelled()?;
        Ok(rollup)
    }

    /// The mutes that hold today.
    pub(super) fn mutes(&self) -> Result<Vec<Mute>> {
        let mutes = &self.config().mutes;
        for kind in mutes.kinds() {
            if self.detectors().kind_named(kind).is_none() {
                bail!(
                    "a [[mute]] names the kind {kind:?}, which does not exist; `tracemend explain` lists the kinds"
                );
            }
        }
        Ok(mutes.holding_today())
    }
}
