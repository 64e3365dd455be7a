//! A team's own attributes, as the settings map them. They outrank any convention.

use crate::config::Attributes as Mapping;
use crate::dialect::cost;
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::labels::Role;
use crate::dialect::origin::Convention;
use crate::dialect::usage::ReportedUsage;
use crate::json::Json;

pub fn apply<'a>(view: &SpanView<'a>, mapping: &Mapping, fields: &mut SpanFields<'a>) {
    let attributes = &view.attributes;
    let name = |key: &Option<String>| attributes.mapped_name(key);
    let count = |key: &Option<String>| attributes.count(&[key.as_deref()?]);
    let json = |key: &Option<String>| attributes.json(&[key.as_deref()?]);

    if let Some(role) = stated_role(view, mapping).or_else(|| implied_role(view, mapping, fields.role)) {
        fields.role = role;
        fields.convention = Convention::Mapped;
    }

    let is_tool = matches!(fields.role, Role::Tool | Role::Retrieval);
    let (input, output) =
        if is_tool { (&mapping.arguments, &mapping.result) } else { (&mapping.input, &mapping.output) };
    prefer(&mut fields.input, json(input));
    prefer(&mut fields.output, json(output));
    let agent = name(&mapping.agent);
    let conversation_id = name(&mapping.conversation_id);
    fields.mapped.agent = agent.is_some();
    fields.mapped.conversation_id = conversation_id.is_some();
    prefer(&mut fields.agent, agent);
    prefer(&mut fields.conversation_id, conversation_id);
    prefer(&mut fields.model, name(&mapping.model));
    prefer(&mut fields.tool, name(&mapping.tool));
    prefer(&mut fields.call_id, name(&mapping.call_id));
    prefer(&mut fields.error, json(&mapping.error).and_then(error_message).map(Into::into));
    let usage = ReportedUsage {
        input: count(&mapping.input_tokens),
        output: count(&mapping.output_tokens),
        cache_read: count(&mapping.cached_tokens),
        cache_write: count(&mapping.cache_write_tokens),
        reasoning: count(&mapping.reasoning_tokens),
        nano_usd: json(&mapping.cost).as_ref().and_then(cost::nano_usd),
        ..ReportedUsage::default()
    };
    fields.usage = usage.or(fields.usage);
}

pub fn gives_tokens(view: &SpanView, mapping: &Mapping) -> bool {
    [&mapping.input_tokens, &mapping.output_tokens]
        .into_iter()
        .flatten()
        .any(|key| view.attributes.count(&[key]).is_some())
}

fn stated_role(view: &SpanView, mapping: &Mapping) -> Option<Role> {
    let kind = match &mapping.kind {
        Some(key) => view.attributes.text(key)?,
        None => &view.span.name,
    };
    let fits =
        |pattern: &String| pattern.strip_suffix('*').map_or(pattern == kind, |start| kind.starts_with(start));
    let kinds = &mapping.kinds;
    [
        (&kinds.agent, Role::Agent),
        (&kinds.model, Role::Model),
        (&kinds.tool, Role::Tool),
        (&kinds.retrieval, Role::Retrieval),
    ]
    .into_iter()
    .find_map(|(patterns, role)| patterns.0.iter().any(fits).then_some(role))
}

/// Where the settings list no kinds of span, one that no convention knows as a step is known by its mapped keys.
fn implied_role(view: &SpanView, mapping: &Mapping, by_convention: Role) -> Option<Role> {
    if !mapping.kinds.is_empty() || !matches!(by_convention, Role::Other | Role::Chain) {
        return None;
    }
    let attributes = &view.attributes;
    let has_tokens = mapping.input_tokens.as_deref().is_some_and(|key| attributes.count(&[key]).is_some());
    if attributes.mapped_name(&mapping.tool).is_some() {
        Some(Role::Tool)
    } else if attributes.mapped_name(&mapping.model).is_some() || has_tokens {
        Some(Role::Model)
    } else {
        None
    }
}

/// The attribute may be a flag, or a message that is blank when all went well.
fn error_message(value: Json) -> Option<String> {
    let text = value.to_text();
    match text.trim().to_ascii_lowercase().as_str() {
        "" | "false" | "0" | "none" | "null" | "ok" | "success" => None,
        "true" | "1" => Some(String::new()),
        _ => Some(text.into_owned()),
    }
}

fn prefer<T>(place: &mut Option<T>, mapped: Option<T>) {
    if mapped.is_some() {
        *place = mapped;
    }
}
