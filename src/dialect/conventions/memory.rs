//! The GenAI conventions' operations on an agent's memory. A search is a retrieval, and a change is a tool call.

use crate::dialect::attributes::letters_of;
use crate::dialect::reading::{Reading, View};
use crate::dialect::{Convention, Nesting, Role};

pub fn read<'a>(view: &View<'a>) -> Option<Reading<'a>> {
    let attributes = &view.attributes;
    let operation = attributes.text("gen_ai.operation.name")?;
    let role = match letters_of(operation).as_str() {
        "searchmemory" => Role::Retrieval,
        "creatememory" | "updatememory" | "upsertmemory" | "deletememory" => Role::Tool,
        _ => return None,
    };
    let mut reading = Reading { tool: Some(operation.into()), ..Reading::new(Convention::GenAi, role) };
    if role == Role::Retrieval {
        reading.input = attributes.json(&["gen_ai.memory.query.text"]);
        reading.output = attributes.json(&["gen_ai.memory.records"]);
        reading.found = attributes.count(&["gen_ai.memory.record.count"]).map(|records| records > 0);
    } else {
        reading.input = attributes.json(&["gen_ai.memory.records", "gen_ai.memory.record.id"]);
        reading.output = attributes.json(&["gen_ai.memory.record.id", "gen_ai.memory.record.count"]);
        reading.nesting = Some(Nesting::Memory);
    }
    Some(reading)
}
