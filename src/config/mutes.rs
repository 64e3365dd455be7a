//! `[[mute]]`: findings that a team has set aside.

use chrono::{NaiveDate, Utc};
use serde::{Deserialize, Serialize};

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

    fn try_from(written: MuteAsWritten) -> Result<Self, Self::Error> {
        let MuteAsWritten { id, kind, agent, subject, reason, until } = written;
        if id.is_none() && kind.is_none() {
            return Err("a mute needs the finding's `id` or a `kind`; `tracemend findings` shows both");
        }
        if reason.trim().is_empty() {
            return Err("a mute needs a `reason`, for whoever reads the report");
        }
        let id = id.map(|id| id.trim().to_lowercase());
        if id.as_ref().is_some_and(|id| id.len() != 10 || hex::decode(id).is_err()) {
            return Err(
                "a mute's `id` is all 10 hex digits that `tracemend findings` shows; name a kind with `kind`",
            );
        }
        Ok(Self { id, kind, agent, subject, reason, until: until.map(date).transpose()? })
    }
}

fn date(value: toml::Value) -> Result<NaiveDate, &'static str> {
    const EXPECTED: &str = "`until` is a date such as 2027-06-30";
    let text = match value {
        toml::Value::Datetime(date) => date.to_string(),
        toml::Value::String(text) => text,
        _ => return Err(EXPECTED),
    };
    text.parse().map_err(|_| EXPECTED)
}

/// All the mutes of the settings. Only those that still hold can be had from it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Mutes(Vec<Mute>);

impl Mutes {
    pub fn holding_today(&self) -> Vec<Mute> {
        let today = Utc::now().date_naive();
        self.0.iter().filter(|mute| mute.until.is_none_or(|until| today <= until)).cloned().collect()
    }

    /// The kinds that they name, expired or not.
    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|mute| mute.kind.as_deref())
    }
}

impl Mute {
    pub fn covers(&self, id: &str, kind: &str, agent: &str, subject: Option<&str>) -> bool {
        self.id.as_deref().is_none_or(|wanted| wanted == id)
            && self.kind.as_deref().is_none_or(|wanted| wanted == kind)
            && self.agent.as_deref().is_none_or(|wanted| wanted == agent)
            && self.covers_subject(subject.unwrap_or_default())
    }

    fn covers_subject(&self, subject: &str) -> bool {
        let Some(wanted) = &self.subject else { return true };
        match wanted.strip_suffix('*') {
            Some(start) => subject.starts_with(start),
            None => subject == wanted,
        }
    }
}
