//! Prices, margins and muted findings.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// By model name. A name that ends in `*` stands for every model that starts with the rest.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Prices(BTreeMap<String, Price>);

/// For a million tokens, in any one currency.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: Amount,
    /// For reading the cache, and for writing to it. Each is the price of `input` when it is not given.
    pub cached_input: Option<Amount>,
    pub cache_write: Option<Amount>,
    pub output: Amount,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Amount(pub f64);

impl Prices {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The exact name wins, and then the longest pattern.
    pub fn of(&self, model: &str) -> Option<&Price> {
        let fits = |name: &str| name.strip_suffix('*').is_some_and(|start| model.starts_with(start));
        let pattern = || self.0.iter().filter(|(name, _)| fits(name)).max_by_key(|(name, _)| name.len());
        self.0.get(model).or_else(|| Some(pattern()?.1))
    }
}

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        let fits = (0.0..=1e12).contains(&amount);
        fits.then_some(Self(amount)).ok_or("a price is a number from 0 to 1e12, for a million tokens")
    }
}

/// A difference inside its margin counts as none.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Margins {
    /// In the rate's own units.
    #[serde(deserialize_with = "share")]
    pub rate_margin: f64,
    /// As a share of the baseline's mean.
    #[serde(deserialize_with = "share")]
    pub mean_margin: f64,
}

impl Default for Margins {
    fn default() -> Self {
        Self { rate_margin: 0.02, mean_margin: 0.05 }
    }
}

fn share<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    let share = f64::deserialize(from)?;
    let fits = (0.0..1.0).contains(&share);
    fits.then_some(share).ok_or_else(|| Error::custom("a margin is a share from 0 to below 1; 5% is 0.05"))
}

/// Sets aside the findings that match all of the keys given.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "MuteAsWritten")]
pub struct Mute {
    pub id: Option<String>,
    pub kind: Option<String>,
    pub agent: Option<String>,
    /// The whole subject, or its start followed by `*`.
    pub subject: Option<String>,
    pub reason: String,
    /// The last day on which it holds.
    pub until: Option<NaiveDate>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MuteAsWritten {
    id: Option<String>,
    kind: Option<String>,
    agent: Option<String>,
    subject: Option<String>,
    reason: String,
    /// A TOML date, or one in quotes.
    until: Option<toml::Value>,
}

impl TryFrom<MuteAsWritten> for Mute {
    type Error = &'static str;

    fn try_from(
        MuteAsWritten { id, kind, agent, subject, reason, until }: MuteAsWritten,
    ) -> Result<Self, Self::Error> {
        if id.is_none() && kind.is_none() {
            return Err("a mute needs the finding's `id` or a `kind`; `tracemend findings` shows both");
        }
        if reason.trim().is_empty() {
            return Err("a mute needs a `reason`, for whoever reads the report");
        }
        let date = |value: toml::Value| {
            let text = value.as_datetime().map(ToString::to_string).or_else(|| Some(value.as_str()?.into()));
            text.and_then(|text| text.parse().ok()).ok_or("`until` is a date such as 2027-06-30")
        };
        let id = id.map(|id| id.trim().to_lowercase());
        if id.as_ref().is_some_and(|id| id.len() != 10 || hex::decode(id).is_err()) {
            return Err(
                "a mute's `id` is all 10 hex digits that `tracemend findings` shows; name a kind with `kind`",
            );
        }
        Ok(Self { id, kind, agent, subject, reason, until: until.map(date).transpose()? })
    }
}

impl Mute {
    pub fn holds_on(&self, day: NaiveDate) -> bool {
        self.until.is_none_or(|until| day <= until)
    }

    pub fn covers(&self, id: &str, kind: &str, agent: &str, subject: Option<&str>) -> bool {
        let is =
            |wanted: &Option<String>, value: &str| wanted.as_deref().is_none_or(|wanted| wanted == value);
        let subject = subject.unwrap_or_default();
        let starts =
            |wanted: &String| wanted.strip_suffix('*').is_some_and(|start| subject.starts_with(start));
        is(&self.id, id)
            && is(&self.kind, kind)
            && is(&self.agent, agent)
            && (is(&self.subject, subject) || self.subject.as_ref().is_some_and(starts))
    }
}
