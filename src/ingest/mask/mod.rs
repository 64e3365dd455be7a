//! Takes secrets, or all content, out of an export before it reaches the disk.

mod content;
mod patterns;
#[cfg(test)]
mod tests;
mod text;

use anyhow::Result;
use foldhash::HashMap;

pub use self::content::{drop_log_content, drop_span_content, is_wording_of};
pub use self::text::TextMasker;
use crate::config::{Content, Privacy};
use crate::dialect::DigestKey;
use crate::otlp::any_value::Value;
use crate::otlp::{AnyValue, InstrumentationScope, KeyValue, LogRecord, Resource, Span};
use crate::secrets::{Secrecy, secret_in_literal};

/// These bound what is remembered for one export.
const MAX_KNOWN_KEYS: usize = 1024;
const MAX_REMEMBERED_BYTES: usize = 64 << 10;

pub struct Masker {
    text: TextMasker,
    content: Content,
}

impl Masker {
    pub fn new(privacy: &Privacy, key: DigestKey) -> Result<Self> {
        Ok(Self { text: TextMasker::new(privacy, key)?, content: privacy.content })
    }

    /// A pass replaces each secret with a marker that holds its keyed digest, so that calls which differ
    /// only in a secret still differ. Facts are derived afterwards, and so never hold a secret.
    pub fn pass(&self) -> Pass<'_> {
        Pass { masker: self, known_keys: HashMap::default() }
    }

    /// True under `--content none`.
    pub fn drops_content(&self) -> bool {
        self.content == Content::None
    }
}

/// One walk over an export.
pub struct Pass<'a> {
    masker: &'a Masker,
    /// Attribute keys that need no masking themselves. The same few come in every span.
    known_keys: HashMap<Box<str>, KnownKey>,
}

struct KnownKey {
    secrecy: Option<Secrecy>,
    /// Its last text that held no secret. Instructions and tool schemas come again with every model call.
    clean_text: String,
}

impl Pass<'_> {
    pub fn resource(&mut self, resource: &mut Resource) {
        if self.masker.drops_content() {
            content::drop_command_line(resource);
        }
        self.attributes(&mut resource.attributes, None);
        for entity in &mut resource.entity_refs {
            let keys = entity.id_keys.iter_mut().chain(&mut entity.description_keys);
            keys.chain([&mut entity.schema_url, &mut entity.r#type]).for_each(|text| self.text(text));
        }
    }

    pub fn scope(&mut self, scope: &mut InstrumentationScope) {
        self.text(&mut scope.name);
        self.text(&mut scope.version);
        self.attributes(&mut scope.attributes, None);
    }

    pub fn span(&mut self, span: &mut Span) {
        self.text(&mut span.name);
        self.text(&mut span.trace_state);
        self.attributes(&mut span.attributes, None);
        if let Some(status) = &mut span.status {
            self.text(&mut status.message);
        }
        for event in &mut span.events {
            self.text(&mut event.name);
            self.attributes(&mut event.attributes, None);
        }
        for link in &mut span.links {
            self.text(&mut link.trace_state);
            self.attributes(&mut link.attributes, None);
        }
    }

    pub fn log(&mut self, log: &mut LogRecord) {
        self.text(&mut log.event_name);
        self.text(&mut log.severity_text);
        self.attributes(&mut log.attributes, None);
        if let Some(body) = &mut log.body {
            self.value(body, None);
        }
    }

    fn attributes(&mut self, attributes: &mut [KeyValue], inherited: Option<Secrecy>) {
        // A map may hold a name and its value apart: `{name: "X-Api-Key", value: "…"}`.
        let mut named = None;
        for attribute in attributes {
            let inherited =
                match (attribute.key.as_str(), attribute.value.as_ref().and_then(|any| any.value.as_ref())) {
                    ("name" | "key", Some(Value::StringValue(name))) => {
                        named = self.masker.text.finder.secrecy(name);
                        inherited
                    }
                    ("value", _) => named.or(inherited),
                    _ => inherited,
                };
            let known = self.known_keys.get_mut(attribute.key.as_str());
            let value = attribute.value.as_mut().and_then(|any| any.value.as_mut());
            let secrecy = match (known, value, inherited) {
                (Some(KnownKey { secrecy: None, clean_text }), Some(Value::StringValue(text)), None) => {
                    mask_unless_known(&self.masker.text, text, clean_text);
                    continue;
                }
                (Some(known), ..) => known.secrecy,
                (None, ..) => self.new_key(&mut attribute.key),
            };
            if let Some(value) = &mut attribute.value {
                self.value(value, secrecy.max(inherited));
            }
        }
    }

    fn new_key(&mut self, key: &mut String) -> Option<Secrecy> {
        let secrecy = self.masker.text.finder.secrecy(key);
        if let Some(masked) = self.masker.text.mask(key) {
            *key = masked;
        } else if self.known_keys.len() < MAX_KNOWN_KEYS {
            self.known_keys.insert(key.as_str().into(), KnownKey { secrecy, clean_text: String::new() });
        }
        secrecy
    }

    /// Decoding has bounded the depth.
    fn value(&mut self, any: &mut AnyValue, secrecy: Option<Secrecy>) {
        let masker = &self.masker.text;
        let is_secret =
            |bytes: &[u8]| secrecy.is_some_and(|secrecy| secret_in_literal(bytes, secrecy).is_some());
        match &mut any.value {
            Some(Value::StringValue(text)) => {
                if let Some(masked) = masker.mask_under(text, secrecy) {
                    *text = masked;
                }
            }
            Some(Value::BytesValue(bytes)) if is_secret(bytes) => *bytes = masker.marker(bytes).into(),
            Some(Value::BytesValue(bytes)) => masker.mask_bytes(bytes),
            Some(Value::IntValue(number))
                if secrecy.is_some_and(|it| it.covers_digits(number.to_string().len())) =>
            {
                any.value = Some(Value::StringValue(masker.marker(number.to_string().as_bytes())));
            }
            Some(Value::ArrayValue(array)) => self.items(&mut array.values, secrecy),
            Some(Value::KvlistValue(list)) => self.attributes(&mut list.values, secrecy),
            _ => {}
        }
    }

    /// In a command line, `--api-key` names the item after it.
    fn items(&mut self, items: &mut [AnyValue], inherited: Option<Secrecy>) {
        let mut named = None;
        for item in items {
            let option = match &item.value {
                Some(Value::StringValue(text)) if text.starts_with("--") => Some(text.as_str()),
                _ => None,
            };
            let secrecy = named.filter(|_| option.is_none()).or(inherited);
            named = option
                .filter(|name| !name.contains('='))
                .and_then(|name| self.masker.text.finder.secrecy(name));
            self.value(item, secrecy);
        }
    }

    fn text(&self, text: &mut String) {
        if let Some(masked) = self.masker.text.mask(text) {
            *text = masked;
        }
    }
}

fn mask_unless_known(masker: &TextMasker, text: &mut String, clean_text: &mut String) {
    if text == clean_text {
        return;
    }
    match masker.mask(text) {
        Some(masked) => *text = masked,
        None if text.len() <= MAX_REMEMBERED_BYTES => clean_text.clone_from(text),
        None => {}
    }
}
