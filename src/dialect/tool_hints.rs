//! What the definitions of the tools on offer declare: MCP's `readOnlyHint` and `destructiveHint`.

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::text::Name;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolHint {
    pub tool: Name,
    pub is_read_only: bool,
}

impl ToolHint {
    /// Only the tools that declare something.
    pub(super) fn all_in(definitions: &Json) -> Vec<Self> {
        let mut hints = Vec::new();
        collect(definitions, &mut hints);
        hints
    }
}

fn collect(json: &Json, hints: &mut Vec<ToolHint>) {
    match json {
        // Definitions come with every model call, and few have hints. So text is parsed only if it has one.
        Json::Text(text)
            if ["Hint", "_hint"]
                .iter()
                .any(|word| memmem::find(text.as_bytes(), word.as_bytes()).is_some()) =>
        {
            if let Some(parsed) = Json::parse(text) {
                collect(&parsed, hints);
            }
        }
        Json::List(items) => items.iter().for_each(|item| collect(item, hints)),
        Json::Map(fields) => match json.get("function").unwrap_or(json).str("name") {
            Some(tool) => hints
                .extend(is_read_only(json).map(|is_read_only| ToolHint { tool: tool.into(), is_read_only })),
            None => fields.iter().for_each(|(_, value)| collect(value, hints)),
        },
        _ => {}
    }
}

/// Frameworks put the hints under `annotations`, under `metadata`, or under both.
fn is_read_only(definition: &Json) -> Option<bool> {
    let read_only = definition.find(&["readOnlyHint", "read_only_hint"]).map(Json::is_true);
    let is_destructive = definition.find(&["destructiveHint", "destructive_hint"]).is_some_and(Json::is_true);
    read_only.or(is_destructive.then_some(false))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_are_found_in_each_layout() {
        let definitions = r#"[
            {"name": "sync", "annotations": {"readOnlyHint": true, "destructiveHint": true}},
            {"type": "function", "function": {"name": "get_token", "annotations": {"readOnlyHint": false}}},
            {"tool": {"json_schema": "{\"name\": \"purge\", \"metadata\": {\"destructive_hint\": true}}"}},
            {"name": "refund", "annotations": {"readOnlyHint": null, "destructiveHint": false}}
        ]"#;
        let hints = ToolHint::all_in(&definitions.into());
        let hints = Vec::from_iter(hints.iter().map(|hint| (hint.tool.as_str(), hint.is_read_only)));
        assert_eq!(hints, [("sync", true), ("get_token", false), ("purge", false)]);
    }
}
