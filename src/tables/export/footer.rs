//! What each exported file says of the export that it belongs to.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, SecondsFormat, Utc};
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::detect::Detectors;
use crate::dialect::DigestKey;
use crate::query::Filter;
use crate::text::Name;

pub const FOOTER_KEY: &str = "tracemend.tables";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Footer {
    format: u32,
    /// The exporter's kinds, in order. The `summary` column names a kind by its position here.
    #[serde(default)]
    pub kinds: Vec<String>,
    /// The export's filters, as options. Shards that differ in them do not add up to any one selection.
    #[serde(default)]
    selection: String,
    /// Tells stores apart, wherever they are mounted.
    #[serde(default)]
    store: u32,
    /// That of the costs.
    #[serde(default)]
    pub currency: Option<Name>,
    #[serde(default)]
    pub with_personal: bool,
}

impl Footer {
    pub fn of(detectors: &Detectors, filter: &Filter, key: DigestKey, with_personal: bool) -> Self {
        let time = |time: DateTime<Utc>| time.to_rfc3339_opts(SecondsFormat::AutoSi, true);
        let options = [
            ("--agent", filter.agent.clone()),
            ("--harness-version", filter.harness_version.clone()),
            ("--since", filter.since.map(time)),
            ("--until", filter.until.map(time)),
            // A query may name a user, so only its digest is kept.
            (
                "--where",
                filter
                    .query
                    .as_ref()
                    .map(|query| format!("#{:08x}", key.digest(query.to_string().as_bytes()).0)),
            ),
        ];
        let options: Vec<_> =
            options.into_iter().filter_map(|(name, value)| Some(format!("{name} {}", value?))).collect();
        Self {
            format: FORMAT,
            with_personal,
            currency: detectors.currency.clone(),
            store: key.digest(FOOTER_KEY.as_bytes()).0,
            kinds: detectors.kinds().iter().map(|about| about.name.clone()).collect(),
            selection: if options.is_empty() { "no filter".into() } else { options.join(" ") },
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let file = open(path).with_context(|| unreadable(path))?;
        let mut pairs = file.metadata().file_metadata().key_value_metadata().into_iter().flatten();
        let json = pairs.find(|pair| pair.key == FOOTER_KEY).and_then(|pair| pair.value.as_deref());
        let footer = json.and_then(|json| serde_json::from_str::<Self>(json).ok());
        let footer =
            footer.with_context(|| format!("{} was not written by `tracemend export`", path.display()))?;
        ensure!(footer.format <= FORMAT, "{} is from a newer tracemend; upgrade to read it", path.display());
        Ok(footer)
    }
}

pub fn open(path: &Path) -> Result<SerializedFileReader<File>> {
    Ok(SerializedFileReader::new(File::open(path)?)?)
}

pub fn unreadable(path: &Path) -> String {
    format!("cannot read {}; export it again", path.display())
}

pub fn warn_of_differences(shards: &[Footer], detectors: &Detectors) {
    if let Some((index, other)) =
        shards.iter().enumerate().find(|(_, footer)| footer.selection != shards[0].selection)
    {
        warn!(
            "shard 0 was exported with {} and shard {index} with {}, so the figures mix selections; \
             export all shards with the same filters, and with dates in place of ages",
            shards[0].selection, other.selection
        );
    }
    if let Some(index) = shards.iter().position(|footer| footer.store != shards[0].store) {
        warn!("shards 0 and {index} are from different stores, so the figures are those of neither");
    }
    let kinds: BTreeSet<_> = shards.iter().flat_map(|footer| &footer.kinds).collect();
    for name in kinds.into_iter().filter(|name| detectors.kind_named(name).is_none()) {
        warn!("the tables were exported with a rule named {name}, which is left out; give the same --config");
    }
}
