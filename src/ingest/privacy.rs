//! The store remembers its privacy settings, so that a writer which has lost them stops before it stores anything.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::mask::Masker;
use crate::config::{self, Config, Content};
use crate::store::{PRIVACY_FILE, Store};

/// What to do when a writer's settings hide less than the store's.
#[derive(Clone, Copy, PartialEq)]
pub enum Weaker {
    Refused,
    Allowed,
}

/// A pattern may spell out the very name that it hides, so only keyed hashes of the rules are kept.
#[derive(Default, Serialize, Deserialize)]
struct Remembered {
    content: Content,
    mask: BTreeSet<String>,
    mask_keys: BTreeSet<String>,
    /// The hash of the empty text. It differs if the store's key has changed since the rules were hashed.
    key_check: String,
    /// The file that last changed them.
    settings_file: Option<String>,
}

/// Makes the writer's privacy settings the store's.
pub fn remember_privacy(store: &Store, config: &Config, weaker: Weaker) -> Result<()> {
    // A rule that cannot be used must not become one that every later writer needs.
    Masker::new(&config.privacy, store.key())?;
    let new = Remembered::of(store, config);
    let way_out = format!("pass --weaken-privacy once, or delete {}", store.name_of(PRIVACY_FILE));
    store.change_privacy(|json| {
        match json.map_or(Ok(Remembered::default()), serde_json::from_slice) {
            Ok(old) if old.lacking_in(&new).is_empty() && new.lacking_in(&old).is_empty() => return Ok(None),
            _ if weaker == Weaker::Allowed => {}
            Ok(old) if old.lacking_in(&new).is_empty() => {}
            Ok(old) if old.key_check != new.key_check => bail!(
                "the store has a new key, so its privacy rules cannot be compared; check your own, and then {way_out}"
            ),
            Ok(old) => bail!(
                "the store {} was written with {}{}, which {}.\nName the store's settings with --config or \
                 --content. To hide less from now on, {way_out}",
                store.location(),
                old.lacking_in(&new).join(" and "),
                old.settings_file.as_ref().map(|file| format!(" (using {file})")).unwrap_or_default(),
                match &new.settings_file {
                    Some(file) => format!("{file} does not ask for"),
                    None => format!("this command does not ask for; it found no {}", config::FILE_NAME),
                },
            ),
            Err(_) => bail!("the store's privacy settings are damaged; check your own, and then {way_out}"),
        }
        Ok(Some(serde_json::to_vec(&new)?))
    })
}

/// What the store's privacy settings hide and a running writer's do not, in words. It changes nothing.
pub fn privacy_lacking(store: &Store, config: &Config) -> Result<Vec<String>> {
    let stored: Remembered = store.privacy()?.unwrap_or_default();
    Ok(stored.lacking_in(&Remembered::of(store, config)))
}

impl Remembered {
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
            settings_file: path.map(|path| path.display().to_string()),
        }
    }

    /// What these settings hide and `other` does not, in words.
    fn lacking_in(&self, other: &Self) -> Vec<String> {
        let mut lacking = Vec::new();
        if self.content == Content::None && other.content != Content::None {
            lacking.push("content = \"none\"".to_owned());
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
