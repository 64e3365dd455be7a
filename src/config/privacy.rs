//! What is masked or dropped before it reaches the disk.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Privacy {
    pub content: Content,
    /// Regular expressions to mask, besides the built-in ones.
    pub mask: Vec<String>,
    /// Attribute and JSON keys whose values are masked, besides the built-in ones.
    pub mask_keys: Vec<String>,
    /// The attributes that stay under `content = "none"`. A user id stays only if its key is among them.
    pub keep_attributes: Vec<String>,
}

/// Whether prompts, arguments and results are kept, or only their keyed hashes and shapes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    #[default]
    Full,
    None,
}

impl Privacy {
    /// Adds whatever `other` hides and these settings do not. True if there was any.
    pub fn add(&mut self, other: &Self) -> bool {
        let before = self.clone();
        if other.content == Content::None {
            match self.content {
                Content::None => self.keep_attributes.retain(|key| other.keep_attributes.contains(key)),
                Content::Full => self.keep_attributes.clone_from(&other.keep_attributes),
            }
            self.content = Content::None;
        }
        self.mask.extend(other.mask.iter().filter(|it| !before.mask.contains(it)).cloned());
        self.mask_keys.extend(other.mask_keys.iter().filter(|it| !before.mask_keys.contains(it)).cloned());
        *self != before
    }
}
