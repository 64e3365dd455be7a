//! The orders by risk that readers are going through.

use std::collections::VecDeque;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use parking_lot::Mutex;

use crate::render::page::Address;
use crate::service::Ranking;

const MOST_KEPT: usize = 16;

#[derive(Default)]
pub struct Rankings(Mutex<VecDeque<KeptRanking>>);

#[derive(Clone)]
pub struct KeptRanking {
    selection: Vec<Option<String>>,
    /// The store's stamp from before the runs were ranked.
    pub stamp: String,
    pub made_at: DateTime<Utc>,
    pub ranking: Arc<Ranking>,
}

impl Rankings {
    /// The last one of this address's selection.
    pub fn get(&self, here: &Address) -> Option<KeptRanking> {
        let selection = selection_of(here);
        self.0.lock().iter().find(|kept| kept.selection == selection).cloned()
    }

    pub fn keep(&self, here: &Address, stamp: &str, ranking: Ranking) -> KeptRanking {
        let new = KeptRanking {
            selection: selection_of(here),
            stamp: stamp.into(),
            made_at: Utc::now(),
            ranking: Arc::new(ranking),
        };
        let mut all = self.0.lock();
        all.retain(|kept| kept.selection != new.selection);
        all.truncate(MOST_KEPT - 1);
        all.push_front(new.clone());
        new
    }
}

/// As it is spelled, since `since=7d` is another time at each request.
fn selection_of(here: &Address) -> Vec<Option<String>> {
    let names = ["where", "agent", "harness_version", "from", "to", "since", "until"];
    names.map(|name| here.get(name).map(String::from)).into()
}
