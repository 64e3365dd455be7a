//! Takes secrets, or all content, out of an export before it reaches the disk.
//!
//! Each secret is replaced with a marker that holds its keyed digest, so that calls which differ only in a secret still
//! differ. Facts are derived afterwards, and so never hold a secret.

mod content;
mod markers;
mod patterns;
#[cfg(test)]
mod tests;
mod text;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

pub use self::content::{
    drop_log_content, drop_resource_content, drop_span_content, tool_name_may_be_content,
};
pub use self::text::TextMasker;
use crate::config::{Content, Privacy};
use crate::dialect::{DigestKey, KeptKeys};
use crate::otlp::any_value::Value;
use crate::otlp::{AnyValue, InstrumentationScope, KeyValue, LogRecord, Resource, Span};
use crate::secrets::{Secrecy, secret_in_literal};
use crate::text::Name;

/// These bound what is remembered for one export.
const MAX_KNOWN_KEYS: usize = 1024;
const MAX_REMEMBERED_BYTES: usize = 64 << 10;
const MAX_SHORT_TEXTS: usize = 1024;
const MAX_SHORT_TEXT_BYTES: usize = 64;

pub struct Masker {
    text: TextMasker,
    content: Content,
    keep_attributes: Vec<String>,
}

impl Masker {
    pub fn new(privacy: &Privacy, key: DigestKey) -> Result<Self> {
        Ok(Self {
            text: TextMasker::new(privacy, key)?,
            content: privacy.content,
            keep_attributes: privacy.keep_attributes.clone(),
        })
    }

    pub fn for_export(&self) -> ExportMasker<'_> {
        let texts = CachingMasker { masker: &self.text, clean_short_texts: HashSet::default() };
        ExportMasker { masker: self, known_keys: HashMap::default(), texts }
    }

    /// True under `--content none`.
    pub fn drops_content(&self) -> bool {
        self.content == Content::None
    }

    pub fn kept_keys(&self) -> KeptKeys<'_> {
        if self.drops_content() { KeptKeys::Only(&self.keep_attributes) } else { KeptKeys::All }
    }
}

/// Masks the parts of one export. Its spans repeat much of their text, so it remembers what held no secret.
pub struct ExportMasker<'a> {
    masker: &'a Masker,
    /// Attribute keys that need no masking themselves. The same few come in every span.
    known_keys: HashMap<Box<str>, KnownKey>,
    texts: CachingMasker<'a>,
}

struct KnownKey {
    secrecy: Option<Secrecy>,
    /// Its last value that held no secret. Instructions and tool schemas come again with every model call.
    last_clean_text: String,
}

impl ExportMasker<'_> {
    pub fn mask_resource(&mut self, resource: &mut Resource) {
        if self.masker.drops_content() {
            content::drop_command_line(resource);
        }
        self.mask_attributes(&mut resource.attributes, None);
        for entity in &mut resource.entity_refs {
            for key in entity.id_keys.iter_mut().chain(&mut entity.description_keys) {
                self.texts.mask(key);
            }
            self.texts.mask(&mut entity.schema_url);
            self.texts.mask(&mut entity.r#type);
        }
    }

    pub fn mask_scope(&mut self, scope: &mut InstrumentationScope) {
        self.texts.mask(&mut scope.name);
        self.texts.mask(&mut scope.version);
        self.mask_attributes(&mut scope.attributes, None);
    }

    pub fn mask_span(&mut self, span: &mut Span) {
        self.texts.mask(&mut span.name);
        self.texts.mask(&mut span.trace_state);
        self.mask_attributes(&mut span.attributes, None);
        if let Some(status) = &mut span.status {
            self.texts.mask(&mut status.message);
        }
        for event in &mut span.events {
            self.texts.mask(&mut event.name);
            self.mask_attributes(&mut event.attributes, None);
        }
        for link in &mut span.links {
            self.texts.mask(&mut link.trace_state);
            self.mask_attributes(&mut link.attributes, None);
        }
    }

    pub fn mask_log(&mut self, log: &mut LogRecord) {
        self.texts.mask(&mut log.event_name);
        self.texts.mask(&mut log.severity_text);
        self.mask_attributes(&mut log.attributes, None);
        if let Some(body) = &mut log.body {
            self.mask_value(body, None);
        }
    }

    /// `inherited` is the secrecy of the key that this whole map stands under.
    fn mask_attributes(&mut self, attributes: &mut [KeyValue], inherited: Option<Secrecy>) {
        // A map may hold a name and its value apart: `{name: "X-Api-Key", value: "…"}`.
        let mut of_name_entry = None;
        for attribute in attributes {
            if matches!(attribute.key.as_str(), "name" | "key")
                && let Some(AnyValue { value: Some(Value::StringValue(name)) }) = &attribute.value
            {
                of_name_entry = self.masker.text.finder.secrecy(name);
            }
            let inherited = if attribute.key == "value" { of_name_entry.or(inherited) } else { inherited };
            self.mask_attribute(attribute, inherited);
        }
    }

    fn mask_attribute(&mut self, attribute: &mut KeyValue, inherited: Option<Secrecy>) {
        let Some(known) = self.known_keys.get_mut(attribute.key.as_str()) else {
            let secrecy = self.mask_new_key(&mut attribute.key);
            if let Some(value) = &mut attribute.value {
                self.mask_value(value, secrecy.max(inherited));
            }
            return;
        };
        let secrecy = known.secrecy.max(inherited);
        match &mut attribute.value {
            Some(AnyValue { value: Some(Value::StringValue(text)) }) if secrecy.is_none() => {
                if *text == known.last_clean_text {
                    return;
                }
                let held_a_secret = self.texts.mask(text);
                if !held_a_secret && text.len() <= MAX_REMEMBERED_BYTES {
                    known.last_clean_text.clone_from(text);
                }
            }
            Some(value) => self.mask_value(value, secrecy),
            None => {}
        }
    }

    /// Gives the secrecy that the key lends its value.
    fn mask_new_key(&mut self, key: &mut String) -> Option<Secrecy> {
        let secrecy = self.masker.text.finder.secrecy(key);
        if let Some(masked) = self.masker.text.mask(key) {
            *key = masked;
        } else if self.known_keys.len() < MAX_KNOWN_KEYS {
            self.known_keys.insert(key.as_str().into(), KnownKey { secrecy, last_clean_text: String::new() });
        }
        secrecy
    }

    /// It recurses into lists and maps, whose depth decoding has bounded.
    fn mask_value(&mut self, any: &mut AnyValue, secrecy: Option<Secrecy>) {
        let masker = &self.masker.text;
        match &mut any.value {
            Some(Value::StringValue(text)) => {
                if let Some(masked) = masker.mask_under(text, secrecy) {
                    *text = masked;
                }
            }
            Some(Value::BytesValue(bytes)) => {
                if secrecy.is_some_and(|secrecy| secret_in_literal(bytes, secrecy).is_some()) {
                    *bytes = masker.markers.marker(bytes).into();
                } else {
                    masker.mask_bytes(bytes);
                }
            }
            Some(Value::IntValue(number)) => {
                let Some(secrecy) = secrecy else { return };
                let digits = number.to_string();
                if secrecy.makes_number_secret(digits.len()) {
                    any.value = Some(Value::StringValue(masker.markers.marker(digits.as_bytes())));
                }
            }
            Some(Value::ArrayValue(array)) => self.mask_items(&mut array.values, secrecy),
            Some(Value::KvlistValue(list)) => self.mask_attributes(&mut list.values, secrecy),
            _ => {}
        }
    }

    /// In a command line, an option names the item after it: `["--api-key", "…"]`.
    fn mask_items(&mut self, items: &mut [AnyValue], inherited: Option<Secrecy>) {
        let mut of_last_option = None;
        for item in items {
            let secrecy = match &item.value {
                Some(Value::StringValue(option)) if option.starts_with("--") => {
                    let has_own_value = option.contains('=');
                    of_last_option =
                        if has_own_value { None } else { self.masker.text.finder.secrecy(option) };
                    inherited
                }
                _ => of_last_option.take().or(inherited),
            };
            self.mask_value(item, secrecy);
        }
    }
}

/// Masks texts that stand under no sensitive name. The names of spans, tools and models take turns, and looking one up
/// is several times quicker than searching it again.
struct CachingMasker<'a> {
    masker: &'a TextMasker,
    clean_short_texts: HashSet<Name>,
}

impl CachingMasker<'_> {
    /// True if the text held a secret.
    fn mask(&mut self, text: &mut String) -> bool {
        let is_short = text.len() <= MAX_SHORT_TEXT_BYTES;
        if text.is_empty() || (is_short && self.clean_short_texts.contains(text.as_str())) {
            return false;
        }
        if let Some(masked) = self.masker.mask(text) {
            *text = masked;
            return true;
        }
        if is_short && self.clean_short_texts.len() < MAX_SHORT_TEXTS {
            self.clean_short_texts.insert(text.as_str().into());
        }
        false
    }
}
