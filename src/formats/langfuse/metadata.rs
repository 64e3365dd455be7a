//! A record's metadata. For a span that came as OTLP, Langfuse also keeps its resource, scope and attributes there:
//! nested, as JSON text, or under keys such as `resourceAttributes.service.name`.

use serde_json::Value;

use crate::formats::attributes::Attributes;
use crate::formats::reading::{Origin, scope_of};
use crate::formats::record::{Record, decoded};

/// These would have the span read by another convention, whose content Langfuse has moved to its own fields.
const KIND_KEYS: [&str; 2] = ["openinference.span.kind", "langsmith.span.kind"];

pub struct Metadata {
    /// What the team and its framework put there.
    pub own: Record,
    pub origin: Origin,
    /// The span's attributes, without those that the record's own fields stand for.
    pub sent: Attributes,
}

impl Metadata {
    pub fn of(record: &Record) -> Self {
        let mut own = record.object("metadata");
        // Exports give each value as text.
        for value in own.0.values_mut().filter(|value| value.is_string()) {
            *value = decoded(value).into_owned();
        }
        let mut resource = take_group(&mut own, "resourceAttributes");
        let is_unnamed =
            resource.text("service.name").is_some_and(|name| name.starts_with("unknown_service"));
        if is_unnamed {
            resource.0.shift_remove("service.name");
        }
        let scope = scope_of(&take_group(&mut own, "scope"));
        let mut sent = take_group(&mut own, "attributes");
        sent.0.retain(|key, _| !key.starts_with("langfuse.") && !KIND_KEYS.contains(&key.as_str()));
        Self { own, origin: Origin { resource: Attributes::of(resource), scope }, sent: Attributes::of(sent) }
    }
}

fn take_group(metadata: &mut Record, name: &str) -> Record {
    let mut group = Record::default();
    metadata.0.retain(|key, value| {
        match (key.strip_prefix(name), &mut *value) {
            (Some(""), Value::Object(fields)) => group.0.append(fields),
            (Some(rest), _) if rest.starts_with('.') => {
                drop(group.0.insert(rest[1..].to_owned(), value.take()))
            }
            _ => return true,
        }
        false
    });
    group.0.sort_keys();
    group
}
