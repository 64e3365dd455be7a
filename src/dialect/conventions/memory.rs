//! The GenAI conventions' operations on an agent's memory. A search is a retrieval, and a change is a tool call.

use crate::dialect::attributes::letters_of;
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::labels::{Nesting, Role};
use crate::dialect::origin::Convention;

pub fn read<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let attributes = &view.attributes;
    let operation = attributes.text("gen_ai.operation.name")?;
    let role = match letters_of(operation).as_str() {
        "searchmemory" => Role::Retrieval,
        "creatememory" | "updatememory" | "upsertmemory" | "deletememory" => Role::Tool,
        _ => return None,
    };
    let mut fields = SpanFields { tool: Some(operation.into()), ..SpanFields::new(Convention::GenAi, role) };
    if role == Role::Retrieval {
        fields.input = attributes.json(&["gen_ai.memory.query.text"]);
        fields.output = attributes.json(&["gen_ai.memory.records"]);
        fields.found = attributes.count(&["gen_ai.memory.record.count"]).map(|records| records > 0);
    } else {
        fields.input = attributes.json(&["gen_ai.memory.records", "gen_ai.memory.record.id"]);
        fields.output = attributes.json(&["gen_ai.memory.record.id", "gen_ai.memory.record.count"]);
        fields.nesting = Some(Nesting::Memory);
    }
    Some(fields)
}
