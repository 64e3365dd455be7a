//! A team's own attributes, as the settings map them. They outrank any convention.

use crate::config::Attributes as Mapping;
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::usage::ReportedUsage;
use crate::dialect::{Convention, Role};
use crate::json::Json;

pub fn apply<'a>(view: &SpanView<'a>, mapping: &Mapping, fields: &mut SpanFields<'a>) {
    let attributes = &view.attributes;
    let name = |key: &Option<String>| attributes.name(&[key.as_deref()?]);
    let count = |key: &Option<String>| attributes.count(&[key.as_deref()?]);
    let json = |key: &Option<String>| attributes.json(&[key.as_deref()?]);

    let stated = stated_role(view, mapping);
    let implied = || {
        let is_model = name(&mapping.model).is_some() || count(&mapping.input_tokens).is_some();
        name(&mapping.tool).map(|_| Role::Tool).or(is_model.then_some(Role::Model))
    };
    let may_imply = mapping.kinds.is_empty() && matches!(fields.role, Role::Other | Role::Chain);
    if let Some(role) = stated.or_else(|| may_imply.then(implied)?) {
        (fields.role, fields.convention) = (role, Convention::Mapped);
    }

    let is_tool = matches!(fields.role, Role::Tool | Role::Retrieval);
    let (input, output) =
        if is_tool { (&mapping.arguments, &mapping.result) } else { (&mapping.input, &mapping.output) };
    prefer(&mut fields.input, json(input));
    prefer(&mut fields.output, json(output));
    let (agent, conversation_id) = (name(&mapping.agent), name(&mapping.conversation_id));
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
