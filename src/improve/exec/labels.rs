//! The ids that an agent's traces are filed under.

use crate::otlp::{AnyValue, KeyValue, any_value::Value};

pub const RUN_ID: &str = "harness.run.id";
pub const VERSION: &str = "harness.version";

/// Those of one message's run.
pub struct RunLabels {
    pub run_id: String,
    pub task_id: String,
    pub version: String,
    pub conversation_id: String,
    /// False for a command's lone input. The agent is given a conversation id all the same, but its run is not.
    pub is_in_conversation: bool,
}

impl RunLabels {
    pub fn attributes(&self) -> Vec<(&'static str, &str)> {
        let mut attributes = vec![
            (VERSION, self.version.as_str()),
            (RUN_ID, &self.run_id),
            ("harness.task.id", &self.task_id),
        ];
        if self.is_in_conversation {
            attributes.push(("gen_ai.conversation.id", &self.conversation_id));
        }
        attributes
    }
}

/// Random, so that no agent can guess another execution's id and add spans to its run. Letters only, so that a
/// privacy mask for long numbers cannot hit it.
pub fn new_run_id() -> String {
    (0..20).map(|_| rand::random_range('a'..='z')).collect()
}

/// A UUID, since services often require one. Its random digits are letters too.
pub fn new_conversation_id() -> String {
    let fill = |place: char| if place == '_' { rand::random_range('a'..='f') } else { place };
    "________-____-4___-a___-____________".chars().map(fill).collect()
}

pub fn text_attribute(key: &str, value: &str) -> KeyValue {
    attribute(key, Value::StringValue(value.into()))
}

pub fn attribute(key: &str, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..Default::default() }
}
