//! Daily counts of what collectors refused for good: one file for each day and process.

use anyhow::Result;
use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::handle::Store;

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
    /// A span with an unusable id. This cause is counted in spans, and the others in requests.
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

    /// The total for each cause. A day's count is included in full if its first and last refusal overlap the period.
    pub fn refusals(
        &self,
        since: Option<DateTime<Utc>>,
        until: Option<DateTime<Utc>>,
    ) -> Result<Vec<RefusalCount>> {
        let since = since.unwrap_or(DateTime::<Utc>::MIN_UTC);
        let until = until.unwrap_or(DateTime::<Utc>::MAX_UTC);
        let mut totals = Vec::new();
        for (date, path) in self.refusal_files()? {
            if date < since.date_naive() || date > until.date_naive() {
                continue;
            }
            let counts: Vec<RefusalCount> = self.document(&path)?.unwrap_or_default();
            for count in counts {
                if count.last_at >= since && count.first_at < until {
                    count.add_to(&mut totals);
                }
            }
        }
        totals.sort_by_key(|total| total.cause);
        Ok(totals)
    }

    pub fn delete_refusals(&self, before: NaiveDate) -> Result<()> {
        for (date, path) in self.refusal_files()? {
            if date < before {
                self.objects.delete(&path)?;
            }
        }
        Ok(())
    }

    /// The day and the path of each file.
    fn refusal_files(&self) -> Result<Vec<(NaiveDate, String)>> {
        let mut files = Vec::new();
        for (name, _) in self.objects.files(FOLDER)? {
            if let Some((date, _process)) = name.split_once('_')
                && let Ok(date) = date.parse()
            {
                files.push((date, format!("{FOLDER}/{name}")));
            }
        }
        Ok(files)
    }
}
