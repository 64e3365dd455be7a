//! A request's body, and which of its optional parameters a server takes.

use serde_json::{Value, json};

use crate::config::Llm;

#[derive(Clone)]
pub struct Prompt {
    pub system: String,
    pub user: String,
    /// A JSON Schema for the reply. A server may ignore or refuse it, so the prompt must describe the reply too.
    pub schema: Option<Value>,
}

impl Prompt {
    pub fn bytes(&self) -> usize {
        self.system.len() + self.user.len()
    }
}

/// Servers differ in what they take, and tell only by refusing a request.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Parameters {
    temperature: bool,
    response_format: bool,
    system_role: bool,
    /// The name under which the reply's length is limited.
    pub token_limit: Option<&'static str>,
}

impl Parameters {
    pub const ALL: Self =
        Self { temperature: true, response_format: true, system_role: true, token_limit: Some("max_tokens") };

    pub fn body(self, settings: &Llm, prompt: &Prompt) -> Value {
        let Prompt { system, user, schema } = prompt;
        let messages = if self.system_role {
            json!([{"role": "system", "content": system}, {"role": "user", "content": user}])
        } else {
            json!([{"role": "user", "content": format!("{system}\n\n{user}")}])
        };
        let mut body = json!({"model": settings.model, "messages": messages});
        if self.temperature {
            body["temperature"] = 0.into();
        }
        if let Some(name) = self.token_limit {
            body[name] = settings.max_tokens.into();
        }
        if let Some(schema) = schema.as_ref().filter(|_| self.response_format) {
            let format = json!({"name": "reply", "strict": true, "schema": schema});
            body["response_format"] = json!({"type": "json_schema", "json_schema": format});
        }
        body
    }

    /// Without the parameter that a refusal names, if it names one that is still sent.
    pub fn without_named(mut self, refusal: &str) -> Option<Self> {
        let refusal = refusal.to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| refusal.contains(word));
        if self.temperature && names(&["temperature"]) {
            self.temperature = false;
        } else if self.response_format && names(&["response_format", "response format", "schema", "grammar"])
        {
            self.response_format = false;
        } else if self.token_limit == Some("max_tokens") && names(&["max_tokens"]) {
            self.token_limit = Some("max_completion_tokens");
        } else if self.token_limit == Some("max_completion_tokens") && names(&["max_completion_tokens"]) {
            self.token_limit = None;
        } else if self.system_role && names(&["system", "roles must alternate"]) {
            self.system_role = false;
        } else {
            return None;
        }
        Some(self)
    }

    /// For a refusal that names nothing. The limit on tokens stays, since a budget rests on it.
    pub fn plainer(self) -> Option<Self> {
        let plain = Self { temperature: false, response_format: false, ..self };
        (plain != self).then_some(plain)
    }
}
