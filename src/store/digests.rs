//! How a [`SpanDetail`] is stored: its variants share three columns, and the record's role tells them apart.
//!
//! ```text
//!              call_id   arguments      result
//! ToolCall     call_id   arguments      result
//! ModelCall              instructions   tool_schemas
//! Evaluation   name
//! ```

use crate::dialect::{Digest, Role, SpanDetail};

/// The three columns of one record, in a log or in a segment.
#[derive(Clone, Copy, Default)]
pub struct DigestColumns {
    pub call_id: Option<Digest>,
    pub arguments: Option<Digest>,
    pub result: Option<Digest>,
}

impl DigestColumns {
    pub fn pack(detail: SpanDetail) -> Self {
        match detail {
            SpanDetail::None => Self::default(),
            SpanDetail::ToolCall { call_id, arguments, result } => Self { call_id, arguments, result },
            SpanDetail::ModelCall { instructions, tool_schemas } => {
                Self { call_id: None, arguments: instructions, result: tool_schemas }
            }
            SpanDetail::Evaluation { name } => Self { call_id: Some(name), ..Self::default() },
        }
    }

    pub fn unpack(self, role: Role) -> SpanDetail {
        let Self { call_id, arguments, result } = self;
        if matches!(role, Role::Tool | Role::Retrieval) {
            SpanDetail::ToolCall { call_id, arguments, result }
        } else if let Some(name) = call_id {
            SpanDetail::Evaluation { name }
        } else if role == Role::Model || arguments.is_some() || result.is_some() {
            // A log record that was written in a model call has no role of its own.
            SpanDetail::ModelCall { instructions: arguments, tool_schemas: result }
        } else {
            SpanDetail::None
        }
    }
}
