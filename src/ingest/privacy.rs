//! The store remembers its privacy settings, so that a writer which has lost them stops before it stores anything.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::mask::Masker;
use crate::config::{self, Config, Content};
use crate::store::{PRIVACY_FILE, Store};

/// What to do when a writer's settings hide less than the store's.
#[derive(Clone, Copy, PartialEq)]
pub enum WeakerPrivacy {
    Refuse,
    Allow,
}

/// A pattern may spell out the very name that it hides, so only keyed hashes of the rules are kept.
#[derive(Default, Serialize, Deserialize)]
struct StoredPrivacy {
    content: Content,
    mask: BTreeSet<String>,
    mask_keys: BTreeSet<String>,
    /// The keys themselves, which the stored spans show anyway.
    #[serde(default)]
    keep_attributes: BTreeSet<String>,
    /// The hash of the empty text. It differs if the store's key has changed since the rules were hashed.
    key_check: String,
    /// The file that last changed them.
    settings_file: Option<String>,
}

/// Makes the writer's privacy settings the store's.
pub fn remember_privacy(store: &Store, config: &Config, weaker: WeakerPrivacy) -> Result<()> {
    // A rule that cannot be used must not become one that every later writer needs.
    Masker::new(&config.privacy, store.key())?;
    let new = StoredPrivacy::of(store, config);
    store.change_privacy(|json| {
        let old = match json {
            Some(json) => serde_json::from_slice(json).ok(),
            None => Some(StoredPrivacy::default()),
        };
        if old.as_ref().is_some_and(|old| old.hides_the_same_as(&new)) {
            return Ok(None);
        }
        if weaker == WeakerPrivacy::Refuse {
            refuse_if_weaker(store, old.as_ref(), &new)?;
        }
        Ok(Some(serde_json::to_vec(&new)?))
    })
}

/// `old` is `None` when the store's file is damaged.
fn refuse_if_weaker(store: &Store, old: Option<&StoredPrivacy>, new: &StoredPrivacy) -> Result<()> {
    let way_out = format!("pass --weaken-privacy once, or delete {}", store.name_of(PRIVACY_FILE));
    let Some(old) = old else {
        bail!("the store's privacy settings are damaged; check your own, and then {way_out}");
    };
    let lacking = old.lacking_in(new);
    if lacking.is_empty() {
        return Ok(());
    }
    if old.key_check != new.key_check {
        bail!(
            "the store has a new key, so its privacy rules cannot be compared; check your own, and then {way_out}"
        );
    }
    let old_file = old.settings_file.as_ref().map(|file| format!(" (using {file})")).unwrap_or_default();
    let does_not_ask = match &new.settings_file {
        Some(file) => format!("{file} does not ask for"),
        None => format!("this command does not ask for; it found no {}", config::FILE_NAME),
    };
    bail!(
        "the store {} was written with {}{old_file}, which {does_not_ask}.\nName the store's settings with --config \
         or --content. To hide less from now on, {way_out}",
        store.location(),
        lacking.join(" and "),
    )
}

/// What the store's privacy settings hide and a running writer's do not, in words. It changes nothing.
pub fn privacy_lacking(store: &Store, config: &Config) -> Result<Vec<String>> {
    let stored: StoredPrivacy = store.privacy()?.unwrap_or_default();
    Ok(stored.lacking_in(&StoredPrivacy::of(store, config)))
}

impl StoredPrivacy {
    fn of(store: &Store, config: &Config) -> Self {
        let hash = |rule: &str| format!("{:016x}", store.key().hash(rule.as_bytes()));
        // Case and separators do not count in a name.
        let letters = |name: &String| name.to_ascii_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let path = config.path.as_ref().and_then(|path| std::path::absolute(path).ok());
        Self {
            content: config.privacy.content,
            key_check: hash(""),
            mask: config.privacy.mask.iter().map(|pattern| hash(pattern)).collect(),
            mask_keys: config.privacy.mask_keys.iter().map(|name| hash(&letters(name))).collect(),
            keep_attributes: config.privacy.keep_attributes.iter().cloned().collect(),
            settings_file: path.map(|path| path.display().to_string()),
        }
    }

    fn hides_the_same_as(&self, other: &Self) -> bool {
        self.lacking_in(other).is_empty() && other.lacking_in(self).is_empty()
    }

    /// What these settings hide and `other` does not, in words.
    fn lacking_in(&self, other: &Self) -> Vec<String> {
        let mut lacking = Vec::new();
        if self.content == Content::None && other.content != Content::None {
            lacking.push("content = \"none\"".to_owned());
        } else if self.content == Content::None {
            let more_kept: Vec<_> = other
                .keep_attributes
                .difference(&self.keep_attributes)
                .map(|key| format!("{key:?}"))
                .collect();
            if !more_kept.is_empty() {
                lacking.push(format!("{} left out of privacy.keep_attributes", more_kept.join(", ")));
            }
        }
        for (key, ours, theirs) in
            [("mask", &self.mask, &other.mask), ("mask_keys", &self.mask_keys, &other.mask_keys)]
        {
            match ours.difference(theirs).count() {
                0 => {}
                1 => lacking.push(format!("a rule under privacy.{key}")),
                rules => lacking.push(format!("{rules} rules under privacy.{key}")),
            }
        }
        lacking
    }
}
