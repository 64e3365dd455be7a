//! Daily counts of what collectors refused for good: one file for each day and process.

use anyhow::Result;
use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::Store;

const FOLDER: &str = "refusals";

/// Why a sender lost data that it will not send again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCause {
    TooLarge,
    Malformed,
    Unsupported,
    Unauthenticated,
    Forbidden,
    /// It counts spans, where the others count requests.
    BadId,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RefusalCount {
    pub cause: RefusalCause,
    pub count: u64,
    pub first_at: DateTime<Utc>,
    pub last_at: DateTime<Utc>,
}

impl RefusalCount {
    /// `totals` has one entry for each cause.
    pub fn add_to(self, totals: &mut Vec<Self>) {
        match totals.iter_mut().find(|total| total.cause == self.cause) {
            Some(total) => {
                total.count += self.count;
                total.first_at = total.first_at.min(self.first_at);
                total.last_at = total.last_at.max(self.last_at);
            }
            None => totals.push(self),
        }
    }
}

impl Store {
    pub fn put_refusals(&self, date: NaiveDate, process: &str, refused: &[RefusalCount]) -> Result<()> {
        self.objects.put(&format!("{FOLDER}/{date}_{process}.json"), serde_json::to_vec(refused)?)
    }

    /// The total for each cause. A day's count goes in whole if it reaches into the time.
    pub fn refusals(
        &self,
        since: Option<DateTime<Utc>>,
        until: Option<DateTime<Utc>>,
    ) -> Result<Vec<RefusalCount>> {
        let (since, until) =
            (since.unwrap_or(DateTime::<Utc>::MIN_UTC), until.unwrap_or(DateTime::<Utc>::MAX_UTC));
        let mut totals = Vec::new();
        for (date, path) in self.refusal_files()? {
            if (since.date_naive()..=until.date_naive()).contains(&date) {
                let day: Vec<RefusalCount> = self.document(&path)?.unwrap_or_default();
                let in_time =
                    day.into_iter().filter(|refused| refused.last_at >= since && refused.first_at < until);
                in_time.for_each(|refused| refused.add_to(&mut totals));
            }
        }
        totals.sort_by_key(|total| total.cause);
        Ok(totals)
    }

    pub fn delete_refusals(&self, before: NaiveDate) -> Result<()> {
        let old = self.refusal_files()?.into_iter().filter(|(date, _)| *date < before);
        old.into_iter().try_for_each(|(_, path)| self.objects.delete(&path))
    }

    fn refusal_files(&self) -> Result<Vec<(NaiveDate, String)>> {
        let dated = |(name, _): (String, _)| {
            Some((name.split_once('_')?.0.parse().ok()?, format!("{FOLDER}/{name}")))
        };
        Ok(self.objects.files(FOLDER)?.into_iter().filter_map(dated).collect())
    }
}
